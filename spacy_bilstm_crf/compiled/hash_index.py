"""An open-addressing hash table from 64-bit keys to row indices, with linear probing."""

import numpy as np

from .jit import jit
from .simd import allocate_zeros

MISSING_ROW = -1


class HashIndex:
    """A fixed-capacity table for uniformly distributed keys. Thread-safe, since its methods hold the GIL."""

    def __init__(self, capacity: int) -> None:
        # (slot_count, 2): key, row + 1. A load factor of at most 0.5 keeps probe sequences short.
        self.slots = np.zeros((1 << (2 * capacity).bit_length(), 2), np.uint64)

    @classmethod
    def from_keys(cls, keys: np.ndarray, rows: np.ndarray) -> HashIndex:
        """Build an index that maps `keys[i]` to `rows[i]`."""
        index = cls(len(keys))
        index.add_keys(keys, rows)
        return index

    def find_rows(self, keys: np.ndarray, default_row: int = MISSING_ROW) -> np.ndarray:
        """Return the row of each of `keys`, or `default_row`."""
        return _find_rows(self.slots, keys, len(keys), default_row)

    def find_first_rows(self, keys: np.ndarray) -> np.ndarray:
        """Return the row of the first indexed key in each column of the 2-D `keys`, or MISSING_ROW."""
        return _find_rows(self.slots, keys.ravel(), keys.shape[1], MISSING_ROW)

    def add_keys(self, keys: np.ndarray, rows: np.ndarray) -> None:
        """Map `keys[i]` to `rows[i]`, skipping existing keys. The caller must not exceed the capacity."""
        _add_keys(self.slots, keys, rows.astype(np.int64, copy=False))


def find_unique_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first index of each distinct key and the inverse mapping, like an unsorted `np.unique`."""
    indices = np.arange(len(keys))
    first_indices = HashIndex.from_keys(keys, indices).find_rows(keys)
    is_first = first_indices == indices
    return indices[is_first], (is_first.cumsum() - 1)[first_indices]


@jit(internal=True, inline="always")
def allocate_slots(capacity: int) -> np.ndarray:
    """Allocate an empty table for `capacity` keys in compiled code."""
    slot_count = 2
    while slot_count < 2 * capacity:
        slot_count *= 2
    return allocate_zeros((slot_count, 2), np.uint64)


@jit(internal=True, forceinline=True)
def _find_slot(slots: np.ndarray, key: np.uint64) -> int:
    mask = len(slots) - 1
    slot = np.int64(key) & mask
    while slots[slot, 1] != 0 and slots[slot, 0] != key:
        slot = (slot + 1) & mask
    return int(slot)


@jit(internal=True, forceinline=True)
def find_row(slots: np.ndarray, key: np.uint64) -> int:
    """Return the row of `key`, or MISSING_ROW."""
    return int(np.int64(slots[_find_slot(slots, key), 1]) - 1)


@jit(internal=True, forceinline=True)
def add_key(slots: np.ndarray, key: np.uint64, row: int) -> int:
    """Map `key` to `row` unless it is already present, and return the stored row."""
    slot = _find_slot(slots, key)
    if slots[slot, 1] == 0:
        slots[slot, 0] = key
        slots[slot, 1] = row + 1
    return int(np.int64(slots[slot, 1]) - 1)


@jit(nogil=False, allocates=True)
def _find_rows(slots: np.ndarray, keys: np.ndarray, column_count: int, default_row: int) -> np.ndarray:
    rows = allocate_zeros((column_count,), np.int64)
    for column in range(column_count):
        rows[column] = default_row
        for index in range(column, len(keys), column_count):
            row = find_row(slots, keys[index])
            if row != MISSING_ROW:
                rows[column] = row
                break
    return rows


@jit(nogil=False)
def _add_keys(slots: np.ndarray, keys: np.ndarray, rows: np.ndarray) -> None:
    for index in range(len(keys)):
        add_key(slots, keys[index], rows[index])
