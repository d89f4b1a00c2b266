"""One convolution over a run of pixels, written straight in vector instructions.

Channels are last in memory, and padded to whole registers.
"""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from cosegnet.method.ops.lanes import emit_choice, emit_spread

# Those that numba compiles for, and by which it keeps its cache.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
HAS_REGISTERS = "+avx2" in _FEATURES and "+fma" in _FEATURES
WIDTH = 16 if "+avx512f" in _FEATURES else 8  # float32 values in a register
LINEAR, RELU, HARDSWISH = range(3)
# At `start` in one flat array lie the biases, and then the weights as (outputs / WIDTH, terms,
# WIDTH). A term is a row, a column and an input. A filter without outputs is skipped.
FILTER = np.dtype(
    [(name, np.intp) for name in ("start", "outputs", "terms", "activation", "is_depthwise")]
)
# For a number of registers of channels, the pixels whose sums fit into 16 registers, or into 32.
_TILE_PIXELS = {1: 8, 2: 6, 3: 4} if WIDTH == 8 else {1: 8, 2: 8, 3: 6}
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


@njit(cache=True, nogil=True)
def filter_pixels(
    layer: Any,
    weights: np.ndarray,
    source: np.ndarray,
    offsets: np.ndarray,
    step: int,
    target: np.ndarray,
) -> None:
    """Pixel x of (w, C) `target` has its terms at `x * step + offsets` in the flat `source`."""
    first, count = 0, layer.outputs // WIDTH
    while first < count:
        vectors = 2 if count - first == 4 else min(count - first, 3)  # one alone is the slowest
        numbers = step, first, layer.start, layer.terms, layer.activation
        _filter_channels(
            (source, offsets, weights, target), (vectors, layer.is_depthwise, *numbers)
        )
        first += vectors


@intrinsic
def _filter_channels(typing: Any, arrays: Any, numbers: Any) -> tuple[Any, Any]:
    """`filter_pixels` for `vectors` registers of channels from the `first`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = cgutils.unpack_tuple(builder, arguments[0])
        parts = [
            context.make_array(t)(context, builder, v) for t, v in zip(arrays, values, strict=True)
        ]
        vectors, is_depthwise, *rest = cgutils.unpack_tuple(builder, arguments[1])
        for count, flag in product(_TILE_PIXELS, (0, 1)):
            asked = (
                builder.icmp_signed("==", v, v.type(n))
                for v, n in ((vectors, count), (is_depthwise, flag))
            )
            with builder.if_then(builder.and_(*asked)):
                _emit_tiles(builder, parts, rest, count, bool(flag))

    return types.void(arrays, types.UniTuple(types.intp, len(numbers))), generate


def _emit_tiles(
    code: Any, arrays: list[Any], numbers: list[Any], vectors: int, is_depthwise: bool
) -> None:
    source, offsets, values, target = (array.data for array in arrays)
    step, first, start, terms, activation = numbers
    width, channels = cgutils.unpack_tuple(code, arrays[3].shape)
    index, pixels = step.type, _TILE_PIXELS[vectors]
    lanes = [code.mul(code.add(first, index(v)), index(WIDTH)) for v in range(vectors)]
    sums = {cell: cgutils.alloca_once(code, _VECTOR) for cell in np.ndindex(pixels, vectors)}

    def at(pointer: Any, *distances: Any) -> Any:
        for distance in distances:
            pointer = code.gep(pointer, [distance])
        return pointer

    def register_at(*place: Any) -> Any:
        return code.bitcast(at(*place), _VECTOR.as_pointer())

    def bounded(value: Any, sign: str, bound: float) -> Any:
        return emit_choice(code, value, sign, _VECTOR([bound] * WIDTH))

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return code.fadd(code.fmul(a, b, flags=["contract"]), c, flags=["contract"])

    weights = [at(values, start, channels, code.mul(lane, terms)) for lane in lanes]
    with cgutils.for_range_slice(code, index(0), width, index(pixels)) as (left, _):
        # A tile that reaches past the row's end does the last pixel several times.
        xs = [code.add(left, index(p)) for p in range(pixels)]
        xs = [
            code.select(code.icmp_signed("<", x, width), x, code.sub(width, index(1))) for x in xs
        ]
        starts = [at(source, code.mul(x, step)) for x in xs]
        for (_, v), total in sums.items():
            code.store(code.load(register_at(values, start, lanes[v]), align=4), total)
        with cgutils.for_range(code, terms) as term:
            offset, place = code.load(at(offsets, term.index)), code.mul(term.index, index(WIDTH))
            factors = [code.load(register_at(own, place), align=4) for own in weights]
            for (p, v), total in sums.items():
                if is_depthwise:
                    value = code.load(register_at(starts[p], offset, lanes[v]), align=4)
                else:
                    value = emit_spread(code, code.load(at(starts[p], offset)), _VECTOR)
                code.store(multiply_add(value, factors[v], code.load(total)), total)
        with code.if_then(code.icmp_signed("==", activation, index(RELU))):
            for total in sums.values():
                code.store(bounded(code.load(total), ">", 0.0), total)
        with code.if_then(code.icmp_signed("==", activation, index(HARDSWISH))):
            for total in sums.values():
                value = code.load(total)
                gate = multiply_add(value, _VECTOR([1 / 6] * WIDTH), _VECTOR([0.5] * WIDTH))
                code.store(code.fmul(value, bounded(bounded(gate, ">", 0.0), "<", 1.0)), total)
        for (p, v), total in sums.items():
            place = register_at(target, code.mul(xs[p], channels), lanes[v])
            code.store(code.load(total), place, align=4)
