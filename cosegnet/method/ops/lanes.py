"""Eight float32 values in one register, for numba kernels.

LLVM vectorises only long loops by itself, and keeps what they carry along in memory.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _Lanes(types.Type):
    pass


_LANES = _Lanes("lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


def emit_load(code: Any, pointer: Any) -> Any:
    return code.load(code.bitcast(pointer, VECTOR.as_pointer()), align=4)


def emit_store(code: Any, value: Any, pointer: Any) -> None:
    code.store(value, code.bitcast(pointer, VECTOR.as_pointer()), align=4)


def emit_spread(code: Any, number: Any, vector: Any = VECTOR) -> Any:
    one = code.insert_element(vector(None), number, ir.IntType(32)(0))
    return code.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), vector.count)(None))


def emit_choice(code: Any, a: Any, sign: str, b: Any) -> Any:
    """The lesser for "<", and the greater for ">"."""
    return code.select(code.fcmp_ordered(sign, a, b), a, b)


def _pointer(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, code, arguments[0])
    return code.gep(array.data, [arguments[1]])


@intrinsic
def load(typing: Any, array: Any, index: Any) -> tuple[Any, Any]:
    """From a contiguous float32 array, starting at a flat index. No bounds are checked."""
    return _LANES(array, types.intp), lambda *call: emit_load(call[1], _pointer(*call))


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> tuple[Any, Any]:
    signature = types.void(array, types.intp, _LANES)
    return signature, lambda *call: emit_store(call[1], call[3][2], _pointer(*call))


@intrinsic
def spread(typing: Any, number: Any) -> tuple[Any, Any]:
    """One number in every lane."""
    return _LANES(types.float32), lambda _, code, __, values: emit_spread(code, *values)


@intrinsic
def plus(typing: Any, a: Any, b: Any) -> tuple[Any, Any]:
    return _LANES(_LANES, _LANES), lambda _, code, __, values: code.fadd(*values)


@intrinsic
def minus(typing: Any, a: Any, b: Any) -> tuple[Any, Any]:
    return _LANES(_LANES, _LANES), lambda _, code, __, values: code.fsub(*values)


@intrinsic
def times(typing: Any, a: Any, b: Any) -> tuple[Any, Any]:
    return _LANES(_LANES, _LANES), lambda _, code, __, values: code.fmul(*values)


@intrinsic
def least(typing: Any, a: Any, b: Any) -> tuple[Any, Any]:
    return _LANES(_LANES, _LANES), lambda _, code, __, v: emit_choice(code, v[0], "<", v[1])


@intrinsic
def greatest(typing: Any, a: Any, b: Any) -> tuple[Any, Any]:
    return _LANES(_LANES, _LANES), lambda _, code, __, v: emit_choice(code, v[0], ">", v[1])


@intrinsic
def if_greater(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> tuple[Any, Any]:
    def emit(_: Any, code: Any, __: Any, values: Any) -> Any:
        return code.select(code.fcmp_ordered(">", *values[:2]), *values[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), emit


def _emit_bits(context: Any, code: Any, flags: Any) -> Any:
    return code.zext(code.bitcast(flags, ir.IntType(LANES)), context.get_value_type(types.intp))


@intrinsic
def greater_bits(typing: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """An integer whose bit i is set if `a` is greater in lane i."""

    def emit(context: Any, code: Any, _: Any, values: Any) -> Any:
        return _emit_bits(context, code, code.fcmp_ordered(">", *values))

    return types.intp(_LANES, _LANES), emit


@intrinsic
def gather(typing: Any, array: Any, indices: Any, start: Any) -> tuple[Any, Any]:
    """The values of a 32-bit array at eight of the uint32 `indices`, from `start` on."""

    def emit(context: Any, code: Any, signature: Any, values: Any) -> Any:
        source, places = (
            context.make_array(signature.args[i])(context, code, values[i]).data for i in (0, 1)
        )
        source = code.bitcast(source, VECTOR.element.as_pointer())
        places, result = code.gep(places, [values[2]]), VECTOR(None)
        # Single loads: many processors' own gather is slower.
        for lane in map(ir.IntType(32), range(LANES)):
            index = code.zext(code.load(code.gep(places, [lane])), values[2].type)
            result = code.insert_element(result, code.load(code.gep(source, [index])), lane)
        return result

    return _LANES(array, indices, types.intp), emit


def _llvm_function(name: str) -> Any:
    def emit(_: Any, code: Any, __: Any, values: Any) -> Any:
        kind, full_name = ir.FunctionType(VECTOR, [VECTOR]), f"llvm.{name}.v{LANES}f32"
        return code.call(cgutils.get_or_insert_function(code.module, kind, full_name), values)

    return intrinsic(lambda typing, a: (_LANES(_LANES), emit))


absolute, floor, square_root = map(_llvm_function, ("fabs", "floor", "sqrt"))


@intrinsic
def to_integers(typing: Any, a: Any) -> tuple[Any, Any]:
    """Truncate to int32. Such lanes can be stored, chosen, and given to the functions below."""
    return _LANES(_LANES), lambda _, code, __, v: code.bitcast(code.fptosi(*v, _INTEGERS), VECTOR)


def _on_integers(instruction: str) -> Any:
    def emit(_: Any, code: Any, __: Any, values: Any) -> Any:
        integers = (code.bitcast(value, _INTEGERS) for value in values)
        return code.bitcast(getattr(code, instruction)(*integers), VECTOR)

    return intrinsic(lambda typing, a, b: (_LANES(_LANES, _LANES), emit))


wrapping_plus, wrapping_times, shifted_right = map(_on_integers, ("add", "mul", "lshr"))


@intrinsic
def unequal_bits(typing: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """An integer whose bit i is set if the integers in lane i differ."""

    def emit(context: Any, code: Any, _: Any, values: Any) -> Any:
        integers = (code.bitcast(value, _INTEGERS) for value in values)
        return _emit_bits(context, code, code.icmp_unsigned("!=", *integers))

    return types.intp(_LANES, _LANES), emit


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    """Let an operator take lanes on its left, and lanes or a number on its right."""

    def result_type(a: Any, b: Any) -> Any:
        return _LANES if a == _LANES and isinstance(b, _Lanes | types.Number) else None

    def emit(context: Any, code: Any, signature: Any, values: Any) -> Any:
        (a, b), kind = values, signature.args[1]
        if kind != _LANES:
            b = emit_spread(code, context.cast(code, b, kind, types.float32))
        return getattr(code, instruction)(a, b, flags=("contract",))

    type_callable(function)(lambda _: result_type)
    lower_builtin(function, _Lanes, types.Any)(emit)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
