"""Arithmetic that maps to single instructions, which Numba's own does not."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable


def polynomial(x: Any, coefficients: tuple[Any, ...]) -> Any:
    """Horner's rule, highest power first, in the precision of `x`."""
    total = type(x)(0)
    for coefficient in coefficients:
        total = total * x + type(x)(coefficient)
    return total


@type_callable(polynomial)
def _type_polynomial(_: Any) -> Any:
    return lambda x, coefficients: x


@lower_builtin(polynomial, types.Float, types.UniTuple)
def _fused_horner(context: Any, builder: Any, called: Any, values: Any) -> Any:
    precision, coefficients = called.args
    total, *rest = (
        context.cast(builder, builder.extract_value(values[1], i), coefficients.dtype, precision)
        for i in range(coefficients.count)
    )
    for coefficient in rest:
        total = builder.fma(total, values[0], coefficient)
    return total


def larger(a: Any, b: Any) -> Any:
    """`max` for numbers that are not NaN. It is one instruction, and vectorises well."""
    return a if a > b else b


def smaller(a: Any, b: Any) -> Any:
    """`min` for numbers that are not NaN, likewise."""
    return a if a < b else b


def _lower_choice(function: Any, comparison: str, instruction: str) -> None:
    type_callable(function)(lambda context: lambda a, b: context.unify_types(a, b))

    @lower_builtin(function, types.Number, types.Number)
    def _(context: Any, builder: Any, called: Any, values: Any) -> Any:
        kind = called.return_type
        a, b = (
            context.cast(builder, *pair, kind) for pair in zip(values, called.args, strict=True)
        )
        if isinstance(kind, types.Integer):
            return builder.select(builder.icmp_signed(comparison, a, b), a, b)
        prototype = ir.FunctionType(a.type, [a.type, a.type])
        declared = builder.module.declare_intrinsic(instruction, [a.type], prototype)
        return builder.call(declared, [a, b], fastmath=("nnan", "nsz"))


_lower_choice(larger, ">", "llvm.maxnum")
_lower_choice(smaller, "<", "llvm.minnum")
