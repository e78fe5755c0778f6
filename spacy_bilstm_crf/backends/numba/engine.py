"""CPU inference, with a cache of the activations that depend only on a token's text and layout flags."""

import os
import threading

import numpy as np

from ...compiled.hash_index import MISSING_ROW, HashIndex, add_key, allocate_slots, find_row
from ...compiled.jit import jit
from ...model.batch import TokenBatch, compute_input_keys
from ...model.layers import Activations, BiLSTM
from ...model.weights import Weights
from .operations import NumbaOperations
from .pruning import Candidates, QuantizedProbe

CACHE_ROWS = 65_536
# New tokens are encoded in chunks of this size, which fit in the processor's cache.
_CHUNK_ROWS = 256
# The last two layers of a model that supports a probe. No other has a stage 3.
_LSTM, _OUTPUT = slice(-2, -1), slice(-1, None)

_reservation_lock = threading.Lock()


def _reset_lock_after_fork() -> None:
    global _reservation_lock
    _reservation_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_lock_after_fork)


class _TokenCache:
    """Append-only. A key is published after its row is written, so readers need no lock."""

    def __init__(self, capacity: int, template: Activations) -> None:
        self.index = HashIndex(capacity)
        # `np.empty` commits memory only as the rows are written.
        self.hidden, self.skip_logits = (
            None if array is None else np.empty((capacity, array.shape[1]), array.dtype)
            for array in (template.hidden, template.skip_logits)
        )
        self.capacity, self._size = capacity, 0

    def reserve_rows(self, row_count: int) -> int | None:
        """Return the first of `row_count` free rows, or None if there are too few."""
        with _reservation_lock:
            if self._size + row_count > self.capacity:
                return None
            self._size += row_count
            return self._size - row_count


class Engine:
    """Runs the network with one set of `weights`. Threads may share it."""

    def __init__(self, weights: Weights) -> None:
        self._config, self._ops = weights.config, NumbaOperations(weights)
        # The cache is read through the LSTM's row indices, and cannot hold an upstream layer's output.
        self._is_cached = weights.config.hidden_width > 0 and not weights.dimensions.context_width
        # A probe reads the LSTM's states, and so cannot see what a skip connection adds.
        self.supports_probe = self._is_cached and not weights.config.skip_connection
        self._probe: QuantizedProbe | None = None
        if self._is_cached:
            self._template = self._encode_tokens(["a"], np.zeros(1, np.uint8))
            self._cache = _TokenCache(CACHE_ROWS, self._template)

    def compute_emissions(self, batch: TokenBatch, context: np.ndarray | None = None) -> np.ndarray:
        """Return emissions (token_count, tag_count). `context` is (token_count, context_width)."""
        if not self._is_cached:
            return self._config.compute_emissions(batch, context, self._ops)
        return self._run_layers(batch, slice(None))

    def compute_candidate_emissions(
        self, batch: TokenBatch, probe: np.ndarray, is_forced: np.ndarray
    ) -> tuple[np.ndarray, Candidates]:
        """Return emissions for only the tokens that pass `probe` or are in the mask `is_forced`."""
        if (quantized := self._probe) is None or quantized.probe is not probe:
            quantized = self._probe = QuantizedProbe(
                probe, self._config.hidden_width // self._config.group_count
            )
        states = self._run_layers(batch, _LSTM)
        candidates = quantized.select_candidates(states, batch.sequence_offsets, is_forced)
        state = Activations(states[: len(candidates.token_indices)])
        return self._config.encode_sequences(state, *candidates[:2], self._ops, _OUTPUT), candidates

    def compute_float_states(self, batch: TokenBatch) -> np.ndarray:
        """Return the LSTM's states (token_count, 2 * hidden_width), for fitting a probe."""
        return self._ops.dequantize_states(BiLSTM.name, self._run_layers(batch, _LSTM))

    def _run_layers(self, batch: TokenBatch, subset: slice) -> np.ndarray:
        cache, rows = self._find_cached_rows(batch)
        state = Activations(cache.hidden, skip_logits=cache.skip_logits)
        return self._config.encode_sequences(state, rows, batch.sequence_offsets, self._ops, subset)

    def _encode_tokens(self, texts: list[str], layout_flags: np.ndarray) -> Activations:
        return self._config.encode_layout(
            self._config.encode_texts(texts, self._ops), layout_flags, self._ops
        )

    def _find_cached_rows(self, batch: TokenBatch) -> tuple[_TokenCache, np.ndarray]:
        rows, new_keys = np.empty(len(batch), np.int64), np.empty(len(batch), np.uint64)
        cache, was_cleared = self._cache, False
        while new_count := _find_rows(cache.index.slots, batch.keys, batch.layout_flags, rows, new_keys):
            if (start := cache.reserve_rows(new_count)) is not None:
                self._fill_cache(cache, start, batch, rows[:new_count])
                cache.index.add_keys(new_keys[:new_count], np.arange(start, start + new_count))
            elif was_cleared:  # An oversized cache serves this batch only.
                cache = _TokenCache(len(rows), self._template)
            else:
                cache = self._cache = _TokenCache(CACHE_ROWS, self._template)
                was_cleared = True
        return cache, rows

    def _fill_cache(
        self, cache: _TokenCache, start: int, batch: TokenBatch, token_indices: np.ndarray
    ) -> None:
        for offset in range(0, len(token_indices), _CHUNK_ROWS):
            chunk = token_indices[offset : offset + _CHUNK_ROWS]
            state = self._encode_tokens(batch.get_token_texts(chunk), batch.layout_flags[chunk])
            for target, values in (cache.hidden, state.hidden), (cache.skip_logits, state.skip_logits):
                if target is not None:
                    target[start + offset : start + offset + len(chunk)] = values


@jit(nogil=False, allocates=True)
def _find_rows(
    slots: np.ndarray, keys: np.ndarray, layout_flags: np.ndarray, rows: np.ndarray, new_keys: np.ndarray
) -> int:
    """Fill `rows`, and return 0. If any miss, count the distinct misses and list their tokens in `rows`."""
    seen, new_count = allocate_slots(len(rows)), 0
    for token in range(len(rows)):
        key = compute_input_keys(keys[token], layout_flags[token])
        rows[token] = find_row(slots, key)
        if rows[token] == MISSING_ROW and add_key(seen, key, new_count) == new_count:
            rows[new_count], new_keys[new_count] = token, key
            new_count += 1
    return new_count
