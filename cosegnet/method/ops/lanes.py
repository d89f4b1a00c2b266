"""Eight float32 values in one register, for numba kernels.

LLVM vectorises only long loops by itself, and keeps what they carry along in memory.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 8
VECTOR = ir.VectorType(ir.FloatType(), LANES)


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
