"""The notation `name(key=value, ...)` for agents and adversaries. Reading it runs no code."""

import ast
import inspect
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from ts_gym.common import checks


def parse(text: str) -> tuple[str, dict[str, Any]]:
    """Split "tsg(epsilon=0.001)" into its name and parameters."""
    name, bracket, rest = text.strip().partition("(")
    try:
        call = ast.parse(f"f({rest if bracket else ')'}", mode="eval").body
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)) or call.args:
            raise SyntaxError
    except SyntaxError:
        raise ValueError(f"cannot read {text!r}: write name or name(key=value, ...)") from None
    values = (ast.unparse(keyword.value).replace(" / ", "/") for keyword in call.keywords)
    return name.strip(), {
        str(k.arg): literal(v) for k, v in zip(call.keywords, values, strict=True)
    }


def literal(text: str) -> Any:
    """A Python literal's value; any other text stands for itself, so words need no quotes."""
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text.strip())
    return {"true": True, "false": False, "inf": math.inf}.get(text, text)


def spell(name: str, parameters: Mapping[str, Any]) -> str:
    """The inverse of `parse`."""
    plain = {key: np.asarray(value).tolist() for key, value in parameters.items()}
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in plain.items())})"


def keywords(function: Callable[..., Any]) -> list[str]:
    """The names of a function's optional parameters."""
    return list(_keywords(function))


@cache
def _keywords(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [parameter.name for parameter in parameters if parameter.default is not parameter.empty]


def check_keywords(kind: str, given: Iterable[str], known: list[str]) -> None:
    try:
        for name in given:
            checks.one_of(kind, name, known)
    except ValueError as error:
        raise TypeError(str(error)) from None
