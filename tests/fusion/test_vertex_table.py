import numpy as np
from numba import njit

from cosegnet.fusion.vertex_table import BATCH, MISSING, find, find_or_add, grown


@njit
def number_and_find(added, wanted):
    table, keys = grown(added, 1, 4 * len(added))
    numbers, found = np.empty_like(added), np.empty_like(wanted)
    count = find_or_add(added, table, numbers, keys, 1)
    find(wanted, table, found)
    found_after_growing = np.empty_like(wanted)
    find(wanted, grown(keys, count, 2 * len(table))[0], found_after_growing)
    return numbers, found, found_after_growing


def test_keys_that_share_a_home_keep_their_own_numbers():
    # Small keys all belong in the first slot, and large ones wrap around from the last.
    wanted = np.arange(-BATCH, BATCH).astype(np.uint32)
    for chosen in (wanted[::2], wanted[1::2]):
        added = np.random.default_rng(0).permutation(chosen.repeat(3))
        numbers, *results = number_and_find(added, wanted)
        known = dict(zip(added.tolist(), numbers.tolist(), strict=True))
        assert sorted(known.values()) == list(range(1, BATCH + 1))
        assert numbers.tolist() == [known[key] for key in added.tolist()]
        for found in results:
            assert found.tolist() == [known.get(key, MISSING) for key in wanted.tolist()]
