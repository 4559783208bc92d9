"""Teaches Numba a layout: to read an attribute, to call a method, and to follow a link."""

import inspect
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import from_dtype, typeof, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate, signature
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
)

from ts_gym.engine import faults, functions
from ts_gym.engine.kernel import Link
from ts_gym.engine.layout import Array, Struct, size_of

WORD = ir.IntType(64)
ENTRY_ARGUMENTS = (types.int64, types.int64)  # the address of the words, and the round


class KernelType(types.Type):
    def __init__(self, layout: Struct) -> None:
        self.layout = layout
        self.places: dict[str, tuple[int, Any]] = {}
        offset = 0
        for name, kind in layout.fields:
            self.places[name] = offset, kind
            offset += size_of(kind)
        super().__init__(f"{layout.cls.__name__}_{abs(hash(layout)):x}")

    @property
    def key(self) -> Struct:
        return self.layout


class MethodType(types.Callable):
    """A method bound to a kernel or, with no owner, a link."""

    def __init__(self, owner: KernelType | None = None, function: Any = None) -> None:
        self.owner = owner
        self.function = function
        super().__init__(f"{owner}.{function.__name__}" if function else "link")

    @property
    def key(self) -> tuple[Any, Any]:
        return self.owner, self.function

    def get_call_type(self, context: Any, args: Any, keywords: Any) -> Any:
        if self.owner is None:
            return signature(types.none, *[types.int64] * len(args), recvr=self)
        faults.check_written(self.owner.layout.cls, self.function)
        parameters = inspect.signature(self.function)
        parameters = parameters.replace(parameters=list(parameters.parameters.values())[1:])
        kinds = _in_order(self, parameters, args, dict(keywords))
        result = _result(self.function, (self.owner, *kinds))
        return signature(result, *kinds, recvr=self).replace(pysig=parameters)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, _: Any) -> type:
        return MethodType


def _in_order(method: Any, parameters: Any, args: Any, keywords: Any) -> list[Any]:
    """The type of each parameter, whether it is given by position, by keyword or not at all."""
    try:
        given = parameters.bind(*args, **keywords).arguments
    except TypeError as error:
        raise faults.bad_call(method.owner.layout.cls, method.function, error) from None
    return [
        types.unliteral(given[name]) if name in given else typeof(parameter.default)
        for name, parameter in parameters.parameters.items()
    ]


def _result(function: Any, kinds: Any) -> Any:
    """The type that a function returns, which must be of use to whoever calls it."""
    result = functions.signature_of(function, kinds).return_type
    if kinds and isinstance(kinds[0], KernelType):
        certain = not isinstance(result, types.Optional)
        faults.check_result(kinds[0].layout.cls, function, result != types.none, certain)
    return result


@register_model(KernelType)
@register_model(MethodType)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


def numba_type(kind: Any) -> Any:
    if isinstance(kind, Struct):
        return KernelType(kind)
    if isinstance(kind, Array):
        return types.Array(from_dtype(kind.dtype), kind.ndim, "C")
    return {float: types.float64, int: types.int64, Link: MethodType()}[kind]


@infer_getattr
class _Attributes(AttributeTemplate):
    key = KernelType

    def generic_resolve(self, kernel: KernelType, name: str) -> Any:
        if name in kernel.places:
            return numba_type(kernel.places[name][1])
        function = inspect.getattr_static(kernel.layout.cls, name, None)
        return MethodType(kernel, function) if inspect.isfunction(function) else None


def _word(builder: Any, words: Any, offset: int) -> Any:
    word = builder.load(builder.gep(words, [WORD(offset)]))
    word.set_metadata("invariant.load", builder.module.add_metadata([]))
    return word


def make_array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """A C-contiguous array that owns nothing. Numba's own builder takes far longer to compile."""
    strides = [WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    model = context.data_model_manager[kind]
    array = context.get_constant_null(kind)
    for name, value in (
        ("data", data),
        ("itemsize", strides[-1]),
        ("nitems", reduce(builder.mul, shape)),
    ):
        array = builder.insert_value(array, value, model.get_field_position(name))
    for name, values in (("shape", shape), ("strides", strides)):
        for axis, value in enumerate(values):
            array = builder.insert_value(array, value, [model.get_field_position(name), axis])
    return array


@lower_getattr_generic(KernelType)
def read_field(context: Any, builder: Any, kernel: KernelType, words: Any, name: str) -> Any:
    if name not in kernel.places:
        return words
    offset, kind = kernel.places[name]
    if kind is Link or isinstance(kind, Struct):
        return builder.gep(words, [WORD(offset)])
    first, *shape = (_word(builder, words, offset + i) for i in range(size_of(kind)))
    if not isinstance(kind, Array):
        return builder.bitcast(first, ir.DoubleType()) if kind is float else first
    if kind.one_lane:
        shape[-1] = WORD(1)
    array = numba_type(kind)
    data = builder.inttoptr(first, context.get_data_type(array.dtype).as_pointer())
    return make_array(context, builder, array, data, shape)


@lower_builtin(MethodType, MethodType, types.VarArg(types.Any))
def _call_method(context: Any, builder: Any, called: Any, values: Any) -> Any:
    method, *kinds = called.args
    if method.owner is not None:
        return functions.call(context, builder, method.function, (method.owner, *kinds), values)
    link = values[0]
    t = values[1] if kinds else WORD(0)
    entry = context.call_conv.get_function_type(types.none, ENTRY_ARGUMENTS)
    code = builder.inttoptr(_word(builder, link, 0), entry.as_pointer())
    status, _ = context.call_conv.call_function(
        builder, code, types.none, ENTRY_ARGUMENTS, (_word(builder, link, 1), t)
    )
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return context.get_dummy_value()


def entry_point(function: Any, arguments: Struct) -> Callable[[int, int], None]:
    """`function` on the arguments stored at an address, and on the round if it takes one more."""
    holder = KernelType(arguments)
    takes_round = function.__code__.co_argcount > len(holder.places)
    kinds = [numba_type(kind) for _, kind in arguments.fields]
    if takes_round:
        kinds.append(types.int64)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        words = builder.inttoptr(values[0], WORD.as_pointer())
        stored = [read_field(context, builder, holder, words, name) for name in holder.places]
        if takes_round:
            stored.append(values[1])
        functions.call(context, builder, function, kinds, stored)
        return context.get_dummy_value()

    @intrinsic
    def run(_: Any, address: Any, t: Any) -> Any:
        _result(function, kinds)
        return types.none(*ENTRY_ARGUMENTS), generate

    def entry(address: int, t: int) -> None:
        run(address, t)

    return entry


@intrinsic
def call_python(_: Any, identity: Any, t: Any) -> Any:
    """Call the Python object with this `id` on the round, and pass on what it raises."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        api = context.get_python_api(builder)
        lock = api.gil_ensure()
        number = api.long_from_longlong(values[1])
        result = api.call_function_objargs(builder.inttoptr(values[0], api.pyobj), [number])
        api.decref(number)
        api.decref(result)
        api.gil_release(lock)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(*ENTRY_ARGUMENTS), generate
