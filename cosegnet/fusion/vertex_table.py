"""A hash table from the 32-bit keys of the lattice's vertices to their numbers.

It is uint32 (N, 2), with linear probing, and N is a power of two. A key's top bits are its home
slot. Keys are looked up `BATCH` at a time, without branches, and the few that are not at home are
then searched for one by one.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from cosegnet.fusion.kernels import allocating, inlined, part
from cosegnet.method.ops.lanes import (
    LANES,
    gather,
    load,
    shifted_right,
    spread,
    store,
    to_integers,
    unequal_bits,
    wrapping_plus,
)

KEY_BITS = 32
BATCH = 6 * LANES
MISSING = 0  # Vertex 0 stands for every absent vertex.

_KEY, _VERTEX = range(2)


@allocating
def grown(keys: np.ndarray, count: int, needed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a table of the first `count` keys with `needed` slots or more, and room for keys."""
    size = 2
    while size < needed:
        size *= 2
    table, new_keys = np.zeros((size, 2), np.uint32), np.empty(size // 2 + BATCH, np.uint32)
    table[0, _KEY] = 2**KEY_BITS - 1  # A free slot must not seem to hold a key that belongs there.
    for vertex in range(1, count):
        key = new_keys[vertex] = keys[vertex]
        slot = _find_slot(key, table)
        table[slot, _KEY], table[slot, _VERTEX] = key, vertex
    return table, new_keys


@part
def find_or_add(
    wanted: np.ndarray, table: np.ndarray, vertices: np.ndarray, keys: np.ndarray, count: int
) -> int:
    """Write the `vertices` of the `wanted` keys, add new ones to `keys`, and return the count."""
    _note_homes(wanted, table, vertices)
    for start in range(0, len(wanted), BATCH):
        missed = _look_at_homes(wanted, table, vertices, start)
        while missed:
            place = np.uintp(start + trailing_zeros(missed))
            missed &= missed - 1
            key = keys[np.uintp(count)] = wanted[place]
            home, slot = _home_slot(key, table), _find_slot(key, table)
            is_new = table[slot, _VERTEX] == MISSING
            vertices[place] = vertex = table[slot, _VERTEX] + is_new * count
            count += is_new
            # The next pixels will want this key too, so it changes places with the one at home.
            table[slot, _KEY], table[slot, _VERTEX] = table[home, _KEY], table[home, _VERTEX]
            table[home, _KEY], table[home, _VERTEX] = key, vertex
    return count


@part
def find(wanted: np.ndarray, table: np.ndarray, vertices: np.ndarray) -> None:
    """Write the `vertices` of the `wanted` keys, or `MISSING`."""
    _note_homes(wanted, table, vertices)
    for start in range(0, len(wanted), BATCH):
        missed, taken = _look_at_homes(wanted, table, vertices, start), 0
        for first in range(0, BATCH, LANES):
            taken |= unequal_bits(load(vertices, start + first), spread(MISSING)) << first
        missed &= taken
        while missed:
            place = np.uintp(start + trailing_zeros(missed))
            missed &= missed - 1
            vertices[place] = table[_find_slot(wanted[place], table), _VERTEX]


@inlined
def _note_homes(wanted: np.ndarray, table: np.ndarray, vertices: np.ndarray) -> None:
    """Write the flat index of each key's home where its vertex will go."""
    shift = to_integers(spread(KEY_BITS - trailing_zeros(len(table))))
    for place in range(0, len(wanted), LANES):
        homes = shifted_right(load(wanted, place), shift)
        store(vertices, place, wrapping_plus(homes, homes))


@inlined
def _look_at_homes(wanted: np.ndarray, table: np.ndarray, vertices: np.ndarray, start: int) -> int:
    """Replace a batch's homes with the vertices there, and return a bit for each wrong key."""
    missed = 0
    for first in range(0, BATCH, LANES):
        place = start + first
        found = gather(table[0, _KEY:], vertices, place)
        store(vertices, place, gather(table[0, _VERTEX:], vertices, place))
        missed |= unequal_bits(found, load(wanted, place)) << first
    return missed


@inlined
def _home_slot(key: np.uint32, table: np.ndarray) -> np.uint64:
    return np.uint64(key) * np.uint64(len(table)) >> np.uint64(KEY_BITS)


@inlined
def _find_slot(key: np.uint32, table: np.ndarray) -> np.uint64:
    """Return the slot that holds `key`, or the free one where it belongs."""
    slot = _home_slot(key, table)
    # One test for both endings, since either alone is hard to predict.
    while min(table[slot, _KEY] ^ key, table[slot, _VERTEX]):
        slot = (slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot
