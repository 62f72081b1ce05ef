"""Vectors as values inside kernels.

numba vectorises simple loops but keeps their results in memory. These vectors stay in registers,
and LLVM splits them into whatever the processor has: AVX-512, AVX2 or NEON. Offsets count
elements of a C-contiguous array and are not checked.

numba's cache does not see edits to this file: run `make clean` after one.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

ROW_BYTES = 128


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _element(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A pointer into the first argument, at the offset that is the second."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(data, [args[1]])


def _pointer(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> Any:
    start = _element(context, builder, signature, args)
    return builder.bitcast(start, context.get_value_type(vector).as_pointer())


def _convert(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    """Cast a vector lane by lane, or spread a scalar over all lanes."""
    result = context.get_value_type(target)
    if not isinstance(source, Vector):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(result(ir.Undefined), scalar, ir.IntType(32)(0))
        zeros = ir.VectorType(ir.IntType(32), target.lanes)(None)
        return builder.shuffle_vector(first, first, zeros)
    if source == target:
        return value
    if isinstance(source.dtype, types.Float):
        narrows = target.dtype.bitwidth < source.dtype.bitwidth
        return (builder.fptrunc if narrows else builder.fpext)(value, result)
    if isinstance(target.dtype, types.Float):
        return (builder.sitofp if source.dtype.signed else builder.uitofp)(value, result)
    return (builder.sext if source.dtype.signed else builder.zext)(value, result)


def _loader(array: Any, lanes: int, *more: Any) -> Any:
    vector = Vector(array.dtype, lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, vector), align=1)

    return (vector(array, types.intp, *more), generate) if array.layout == "C" else None


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """`lanes` elements from `offset` on. `lanes` is a constant."""
    return _loader(array, lanes.literal_value, lanes)


@intrinsic
def load_row(typing: Any, array: Any, offset: Any) -> Any:
    """As many elements as fill ROW_BYTES."""
    return _loader(array, 8 * ROW_BYTES // array.dtype.bitwidth)


@intrinsic
def load_like(typing: Any, array: Any, offset: Any, other: Any) -> Any:
    """As many elements as the vector `other` has."""
    return _loader(array, other.lanes, other)


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector from `offset` on, converted to the array's type."""
    stored = Vector(array.dtype, vector.lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = _convert(context, builder, args[2], vector, stored)
        builder.store(value, _pointer(context, builder, signature, args, stored), align=1)

    return (types.none(array, types.intp, vector), generate) if array.layout == "C" else None


@intrinsic
def whole(typing: Any, vector: Any) -> Any:
    """Floats cut to int32, which must hold them."""
    result = Vector(types.int32, vector.lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fptosi(args[0], context.get_value_type(result))

    return result(vector), generate


@intrinsic
def take(typing: Any, array: Any, offset: Any, places: Any) -> Any:
    """The element at each of a vector's places, counted from `offset`."""
    result = Vector(array.dtype, places.lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        taken = context.get_value_type(result)(ir.Undefined)
        start = _element(context, builder, signature, args)
        for lane in map(ir.IntType(32), range(places.lanes)):
            place = builder.zext(builder.extract_element(args[2], lane), ir.IntType(64))
            taken = builder.insert_element(taken, builder.load(builder.gep(start, [place])), lane)
        return taken

    return result(array, types.intp, places), generate


def _lanewise(on_floats: Callable, on_integers: Callable | None = None) -> Any:
    """An operation on a vector and a vector or scalar, done in the wider of their types."""

    @intrinsic
    def operation(typing: Any, left: Any, right: Any) -> Any:
        kinds = left.dtype, getattr(right, "dtype", right)
        widest = max(kinds, key=lambda kind: (isinstance(kind, types.Float), kind.bitwidth))
        result = Vector(widest, left.lanes)
        emit = on_floats if isinstance(widest, types.Float) else on_integers

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            assert emit is not None
            first = _convert(context, builder, args[0], left, result)
            return emit(builder, first, _convert(context, builder, args[1], right, result))

        return result(left, right), generate

    return operation


@overload(len)
def _lanes(vector):  # type: ignore[no-untyped-def]
    if isinstance(vector, Vector):
        lanes = vector.lanes
        return lambda vector: lanes


def _as_operator(symbol: Callable, operation: Any) -> None:
    @overload(symbol)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        return (lambda left, right: operation(left, right)) if isinstance(left, Vector) else None


def _copy_sign(builder: Any, values: Any, signs: Any) -> Any:
    kind = values.type
    name = f"llvm.copysign.v{kind.count}{kind.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * 2), name
    )
    return builder.call(function, [values, signs])


_as_operator(operator.add, _lanewise(ir.IRBuilder.fadd, ir.IRBuilder.add))
_as_operator(operator.sub, _lanewise(ir.IRBuilder.fsub))
_as_operator(operator.mul, _lanewise(ir.IRBuilder.fmul))
larger = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
with_sign = _lanewise(_copy_sign)
