"""The hashes of the words or characters that have a trainable embedding."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...compiled.hash_index import HashIndex, find_unique_keys

MAX_VOCABULARY_SIZE = 500_000


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Key i has row i + 1 of an embedding. Row 0 is for unknown keys, and stays zero."""

    keys: np.ndarray  # (key_count,) uint64
    counts: np.ndarray  # (key_count,) float32: frequencies in the training data

    def __post_init__(self) -> None:
        if self.keys.dtype != np.uint64 or self.keys.ndim != 1 or self.keys.shape != self.counts.shape:
            raise ValueError(f"keys must be uint64 of shape {self.counts.shape}, got {self.keys.shape}")

    @classmethod
    def from_counts(cls, keys: np.ndarray, counts: np.ndarray, max_size: int = MAX_VOCABULARY_SIZE) -> Self:
        """Select the `max_size` most frequent of `keys`. The `counts` of equal keys are summed."""
        first_indices, inverse = find_unique_keys(keys)
        totals = np.bincount(inverse, counts, len(first_indices))
        order = np.argsort(-totals, kind="stable")[:max_size]
        return cls(keys[first_indices[order]], totals[order].astype(np.float32))

    @property
    def row_count(self) -> int:
        return len(self.keys) + 1

    @cached_property
    def _index(self) -> HashIndex:
        return HashIndex.from_keys(self.keys, np.arange(1, self.row_count))

    def find_rows(self, keys: np.ndarray) -> np.ndarray:
        """Return the embedding row of each of `keys`."""
        return self._index.find_rows(keys, default_row=0)

    def add_keys(self, keys: np.ndarray, max_size: int) -> Self:
        """Return a vocabulary with the unseen `keys` appended, up to `max_size` entries."""
        capacity = max_size - len(self.keys)
        if capacity <= 0 or len(unseen := keys[self.find_rows(keys) == 0]) == 0:
            return self
        unseen = unseen[find_unique_keys(unseen)[0][:capacity]]
        return type(self)(
            np.append(self.keys, unseen), np.append(self.counts, np.ones_like(unseen, np.float32))
        )
