"""SIMD vectors for Numba, and the few operations that work on them and on scalars alike.

Shared arithmetic is written against these operations and has no branch that depends on one lane.
The CPU drivers pass `Lanes` of 8 or 16 float32 values; a CUDA thread passes one float32.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_model,
    type_callable,
)

Real = Any  # a float32, or Lanes of them
INT = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, width: int, mask: bool = False) -> None:
        self.width, self.mask = width, mask
        self.vector = ir.VectorType(ir.IntType(1) if mask else ir.FloatType(), width)
        super().__init__(f"Lanes({width}, {mask})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, kind.vector)


def select(condition: Any, yes: Real, no: Real) -> Real:
    return yes if condition else no


def lesser(a: Real, b: Real) -> Real:
    return a if a < b else b


def greater(a: Real, b: Real) -> Real:
    return a if a > b else b


def anywhere(condition: Any) -> bool:
    return condition


def total(value: Real) -> Real:
    """The sum over lanes."""
    return value


def _register_scalar(function: Callable[..., Any]) -> None:
    def choose(*arguments: Any) -> Any:
        return None if any(isinstance(kind, Lanes) for kind in arguments) else function

    overload(function, strict=False, target="generic")(choose)


def _splat(context: Any, builder: Any, kind: Any, value: Any, width: int) -> Any:
    if isinstance(kind, Lanes):
        return value
    empty = Lanes(width).vector(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, types.float32), INT(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(INT, width)(None))


def _register(function: Any, arity: int, emit: Callable[..., Any], result: Any = None) -> None:
    """Define `function` on lanes. `result` is "mask", a scalar type, or None for like-for-like."""

    def result_type(*kinds: Any) -> Any:
        vectors = [kind for kind in kinds if isinstance(kind, Lanes)]
        if not vectors:
            return None
        if result in (None, "mask"):
            return Lanes(vectors[0].width, result == "mask")
        return result

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        width = next(kind.width for kind in signature.args if isinstance(kind, Lanes))
        pairs = zip(signature.args, values, strict=True)
        return emit(builder, *(_splat(context, builder, *pair, width) for pair in pairs))

    typers = (
        lambda a: result_type(a),
        lambda a, b: result_type(a, b),
        lambda a, b, c: result_type(a, b, c),
    )
    type_callable(function)(lambda context: typers[arity - 1])
    lower_builtin(function, Lanes, *[types.Any] * (arity - 1))(lower)
    if arity == 2:
        lower_builtin(function, types.Number, Lanes)(lower)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        signature = ir.FunctionType(value.type, [value.type])
        full_name = f"llvm.{name}.v{value.type.count}f32"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, full_name), [value]
        )

    return emit


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _compare(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


def _choose(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _any(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(mask.type.count))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _sum(builder: Any, value: Any) -> Any:
    while (half := value.type.count // 2) > 0:
        picks = (ir.VectorType(INT, half)(list(range(i, i + half))) for i in (0, half))
        value = builder.fadd(*(builder.shuffle_vector(value, value, pick) for pick in picks))
    return builder.extract_element(value, INT(0))


def _register_all() -> None:
    for function in (select, lesser, greater, anywhere, total):
        _register_scalar(function)
    for name, instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul")):
        _register(getattr(operator, name), 2, _arithmetic(instruction))
    for name, sign in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")):
        _register(getattr(operator, name), 2, _compare(sign), "mask")
    _register(operator.truediv, 2, _arithmetic("fdiv"))
    _register(operator.neg, 1, lambda builder, a: builder.fneg(a))
    _register(operator.and_, 2, lambda builder, a, b: builder.and_(a, b), "mask")
    _register(abs, 1, _llvm("fabs"))
    for name in ("sqrt", "floor", "ceil"):
        _register(getattr(math, name), 1, _llvm(name))
    _register(select, 3, lambda builder, *values: builder.select(*values))
    _register(lesser, 2, _choose("<"))
    _register(greater, 2, _choose(">"))
    _register(anywhere, 1, _any, types.boolean)
    _register(total, 1, _sum, types.float32)


_register_all()


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(array.data, [values[1]]), vector.as_pointer())


def _is_dense(array: Any) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32 and array.layout == "C"


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, offset: Any, width: Any) -> Any:
    """`width` values of a contiguous float32 array, from a flat offset. Bounds are not checked."""
    if not (_is_dense(array) and isinstance(width, types.IntegerLiteral)):
        return None
    kind = Lanes(width.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, kind.vector), align=4)

    return kind(array, types.intp, width), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values, value.vector), 4)

    return (types.void(array, types.intp, value), emit) if _is_dense(array) else None


@intrinsic
def lane(typing: Any, value: Any, index: Any) -> Any:
    return types.float32(value, types.intp), lambda _, builder, __, v: builder.extract_element(*v)


@intrinsic(prefer_literal=True)
def ramp(typing: Any, width: Any) -> Any:
    """0, 1, ..., width - 1."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    kind = Lanes(width.literal_value)
    return kind(width), lambda *_: kind.vector([float(i) for i in range(kind.width)])


@intrinsic
def gather(typing: Any, array: Any, rows: Any) -> Any:
    """`array[rows]` for a float32 vector and lanes that hold whole numbers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        result = rows.vector(ir.Undefined)
        for k in range(rows.width):
            row = builder.fptosi(builder.extract_element(values[1], INT(k)), ir.IntType(64))
            pointer = cgutils.get_item_pointer(context, builder, array, source, [row])
            result = builder.insert_element(result, builder.load(pointer), INT(k))
        return result

    return rows(array, rows), emit
