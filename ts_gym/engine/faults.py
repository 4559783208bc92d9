"""What is wrong with a user's compiled code: a few lines with the place and the way out."""

import dis
import inspect
import linecache
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from numba.core.errors import TypingError

from ts_gym.common.origin import is_ours
from ts_gym.engine.functions import is_compiled
from ts_gym.engine.kernel import Kernel

RANDOM = (
    "a global random generator ignores the seed. Make self.dice = Dice(keys.take()) in start, and "
    "draw with self.dice.uniform(lane), below(lane, n), normal(lane) or beta(lane, a, b)"
)
ASSIGNMENT = (
    "compiled code cannot assign to .{0}. Return a new belief, or write into an array, as in "
    "self.{0}[lane] += 1 after self.{0} = np.zeros(len(keys)) in start"
)
SUPER = (
    "compiled code has no super(). Name the parent's method in the class body, as in "
    "`inherited = Parent.{0}`, and call self.inherited(...)"
)
UNREADABLE = (
    "compiled code cannot read .{0}. It sees only numbers and NumPy arrays that tune or start put "
    "on self, and private ones only from a @compiled method: make a list an np.array, and copy "
    "there what you need from other objects"
)
UNSTARTED = "{0} has no .{1}, which its base class needs: its start must call super().start(keys)"
MISFIT = "a score must be one number, and a belief must have the fields of the first belief"
UNTYPED = (
    "compiled code cannot use {0}. Mark a function of your own @compiled, and make a list or a "
    "dict an np.array; other libraries' functions cannot be called"
)


class Fault(TypeError):
    """It says all that there is to say, so it needs none of the compiler's traceback."""


def is_users(function: Any) -> bool:
    return is_compiled(function) and not is_ours(function)


def fault(function: Any, line: int | None, cause: str) -> TypeError:
    code = function.__code__
    line = line or code.co_firstlineno
    while linecache.getline(code.co_filename, line).lstrip().startswith("@"):
        line += 1
    shown = linecache.getline(code.co_filename, line).strip()
    place = f'File "{code.co_filename}", line {line}, in {function.__qualname__}'
    quoted = f"    {shown}\n" if shown else ""
    return Fault(f"{place}:\n{quoted}{cause}.")


def vet(function: Any) -> None:
    """Refuse what Numba would run wrongly, or explain at great length."""
    for step, value in _steps(function):
        line = step.positions and step.positions.lineno
        if step.opname == "STORE_ATTR":
            raise fault(function, line, ASSIGNMENT.format(step.argval))
        if value is super:
            raise fault(function, line, SUPER.format(function.__name__))
        if _is_random(value):
            raise fault(function, line, RANDOM)


def _steps(function: Any) -> Iterator[tuple[dis.Instruction, Any]]:
    """Each instruction, with the global object that it loads, if any."""
    names = function.__builtins__ | function.__globals__
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it is not yet set
            names[name] = cell.cell_contents
    codes = [function.__code__]
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
        value = None
        for step in dis.get_instructions(code):
            if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
                value = names.get(step.argval)
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and inspect.ismodule(value):
                value = getattr(value, step.argval, None)
            else:
                value = None
            yield step, value


def _is_random(value: Any) -> bool:
    if inspect.ismethod(value) or inspect.isbuiltin(value):
        value = value.__self__
    home = value.__name__ if inspect.ismodule(value) else type(value).__module__
    return home.startswith("numpy.random") or home == "random"


def check_result(cls: type, function: Any, returns: bool, certain: bool) -> None:
    """An override must return a value if and only if the method that it replaces does."""
    if not is_users(function):
        return
    name = function.__name__
    model = _model(cls, function)
    if model is None:
        return
    if returns and model.__annotations__["return"] is None:
        line = _line_of(function, r"\s*return\s+\S")
        job = (inspect.getdoc(model) or "Write into arrays.").partition("\n")[0].rstrip(".")
        raise fault(function, line, f"nothing uses what {name} returns. {job}")
    if not (returns and certain) and model.__annotations__["return"] is not None:
        raise fault(function, None, f"{name} must return a value, on every path")


def _model(cls: type, function: Any) -> Any:
    """The method of ours that this one replaces, if any."""
    bases = (getattr(base, function.__name__, None) for base in cls.__mro__ if is_ours(base))
    return next(filter(is_compiled, bases), None)


def _heading(function: Any) -> str:
    return f"{function.__name__}({', '.join(inspect.signature(function).parameters)})"


def check_written(cls: type, function: Any) -> None:
    """Refuse a formula that a user's class has left out, whose result the library would use."""
    is_blank = is_ours(function) and "NotImplementedError" in function.__code__.co_names
    if is_blank and function.__annotations__["return"] is not None:
        raise Fault(f"{cls.__name__} must write a compiled {_heading(function)}")


def _line_of(function: Any, pattern: str) -> int | None:
    code = function.__code__
    lines = sorted({line for *_, line in code.co_lines() if line})
    return next(
        (n for n in lines if re.match(pattern, linecache.getline(code.co_filename, n))), None
    )


def bad_call(cls: type, function: Any, error: TypeError) -> Exception:
    """The fault is in an override that takes the wrong arguments, or else in the caller."""
    model = _model(cls, function)
    if is_users(function) and model is not None and _heading(model) != _heading(function):
        return fault(function, None, f"it must be {_heading(model)}")
    return TypingError(f"{_heading(function)} is called with other arguments: {error}")


def refuse_shadows(kernel: Kernel) -> None:
    """Refuse an attribute that hides a method which the library calls."""
    cls = type(kernel)
    for name, value in kernel.__getstate__().items():
        method = getattr(cls, name, None)
        if inspect.isfunction(method) and (is_compiled(method) or not callable(value)):
            cause = f"self.{name} hides the method {method.__qualname__}: give it another name"
            raise _at_assignment(cls, name, cause)


def refuse_taken(kernel: Kernel, names: Collection[str]) -> None:
    """Refuse an attribute that the library is about to overwrite."""
    for name in kernel.__getstate__():
        if name in names:
            cause = f"the base class has a self.{name} of its own: give yours another name"
            raise _at_assignment(type(kernel), name, cause)


@cache
def names_set_by_us(cls: Any, prefix: str) -> frozenset[str]:
    """The attributes that are assigned in our base classes' methods whose names start so."""
    members = (pair for base in filter(is_ours, cls.__mro__) for pair in base.__dict__.items())
    methods = (method for name, method in members if name.startswith(prefix))
    return frozenset(step.argval for method in methods for step in _assignments(method))


def _assignments(function: Any) -> Iterator[dis.Instruction]:
    return (step for step in dis.get_instructions(function) if step.opname == "STORE_ATTR")


def _at_assignment(cls: type, name: str, cause: str) -> TypeError:
    for _, function in inspect.getmembers(cls, inspect.isfunction):
        for step in _assignments(function):
            if step.argval == name and not is_ours(function):
                return fault(function, step.positions and step.positions.lineno, cause)
    return TypeError(cause)


def unstarted(message: str) -> TypeError | None:
    """For an error in our own code: the part of it that a user's `start` has left unmade."""
    unknown = re.search(r"Unknown attribute '(\w+)' of type (\w+)_[0-9a-f]+\b", message)
    return Fault(UNSTARTED.format(unknown[2], unknown[1])) if unknown else None


def explain(function: Any, message: str) -> TypeError:
    """The heart of Numba's message about a function, which starts with its innermost error."""
    message = re.sub(r"\x1b\[\d*m", "", message)
    file = re.escape(function.__code__.co_filename)
    own = {line for *_, line in function.__code__.co_lines()}
    found = re.findall(rf"{file}\W+(?:line )?(\d+)", message)
    found += re.findall(r'File "[^"]*", line (\d+)', message)
    line = next((int(number) for number in found if int(number) in own), None)
    if unknown := re.search(r"Unknown attribute '(\w+)' of type \w+_[0-9a-f]+\b", message):
        return fault(function, line, UNREADABLE.format(unknown[1]))
    if untyped := re.search(r"Untyped global name '(\w+)'", message):
        return fault(function, line, UNTYPED.format(untyped[1]))
    if MISFIT in message:
        return fault(function, line, MISFIT)
    innermost = re.split(r"Failed in nopython mode pipeline.*\n", message)[-1]
    heart = " ".join(re.split(r"\n\s*(?:There are|File |During|raised)", innermost)[0].split())
    advice = "Set NUMBA_DISABLE_JIT=1 to run it as Python"
    return fault(function, line, f"Numba cannot compile it: {heart.rstrip('.'):.300}. {advice}")
