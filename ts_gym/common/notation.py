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
    if not bracket:
        return name, {}
    unreadable = ValueError(f"cannot read {text!r}: write name or name(key=value, ...)")
    try:
        call = ast.parse(f"f({rest}", mode="eval").body
    except SyntaxError:
        raise unreadable from None
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)) or call.args:
        raise unreadable
    parameters = {}
    for keyword in call.keywords:
        if keyword.arg is None:
            raise unreadable
        if keyword.arg in parameters:
            raise ValueError(f"cannot read {text!r}: {keyword.arg} is given twice")
        parameters[keyword.arg] = _value_of(keyword.value)
    return name.strip(), parameters


def _value_of(node: ast.expr) -> Any:
    text = ast.unparse(node)
    if isinstance(node, ast.BinOp):  # a path with no quotes, which Python takes for a division
        text = text.replace(" / ", "/")
    return literal(text)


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
