"""64-bit hashes of texts, computed from code points. Saved models depend on these hash values."""

from collections.abc import Iterable, Sequence, Sized
from itertools import accumulate

import numpy as np

from .jit import jit

EMPTY_HASH = np.uint64(0xCBF29CE484222325)


@jit(inline="always")
def extend_hash(key: np.uint64, code_point: np.integer | int) -> np.uint64:
    """Return the hash of the text whose hash is `key`, with `code_point` appended."""
    key = (key ^ np.uint64(code_point)) * np.uint64(0x9E3779B97F4A7C15)
    return key ^ (key >> np.uint64(32))


@jit(internal=True, forceinline=True)
def hash_range(code_points: np.ndarray, start: int, end: int, key: np.uint64) -> np.uint64:
    """Extend the hash `key` with `code_points[start:end]`."""
    for index in range(start, end):
        key = extend_hash(key, code_points[index])
    return key


def compute_offsets(sequences: Iterable[Sized]) -> np.ndarray:
    """Return the start of each of `sequences` in their concatenation, followed by the total length."""
    return np.array([0, *accumulate(map(len, sequences))], np.int64)


def to_code_points(text: str) -> np.ndarray:
    """Encode `text` as a uint32 array, preserving lone surrogates."""
    # Unlike "utf-32-le", this encoding needs no codec lookup. The offset skips its byte order mark.
    # The buffer is writable, because Numba dispatches on a read-only array slowly.
    return np.frombuffer(bytearray(text, "utf-32", "surrogatepass"), np.uint32, -1, 4)


def hash_texts(texts: Sequence[str]) -> np.ndarray:
    """Return the uint64 hash of each of `texts`."""
    keys = np.empty(len(texts), np.uint64)
    _hash_ranges(to_code_points("".join(texts)), compute_offsets(texts), keys)
    return keys


@jit()
def _hash_ranges(code_points: np.ndarray, offsets: np.ndarray, keys: np.ndarray) -> None:
    for index in range(len(keys)):
        keys[index] = hash_range(code_points, offsets[index], offsets[index + 1], EMPTY_HASH)
