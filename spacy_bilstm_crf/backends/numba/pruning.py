"""Applies the probe of `model/probe.py` to quantized LSTM states."""

from typing import NamedTuple

import numpy as np

from ...compiled.jit import jit
from ...compiled.simd import LANES, allocate_zeros, load, reduce_sum, store, to_float32
from .matmul import STATE_ZERO
from .recurrence import pad_state_weights

# The rows of `Candidates.is_truncated`.
RUN_START, RUN_END = range(2)


class Candidates(NamedTuple):
    """The tokens that may be in an entity, as runs of consecutive tokens of one sequence."""

    token_indices: np.ndarray  # (candidate_count,)
    run_offsets: np.ndarray  # (run_count + 1,) in candidates
    is_truncated: np.ndarray  # (run_count, 2): whether a pruned token precedes, and follows, each run


class QuantizedProbe:
    """`probe` is the result of `fit_probe`, for an LSTM with groups of `group_width` cells."""

    def __init__(self, probe: np.ndarray, group_width: int) -> None:
        self.probe = probe
        (self._weight,) = pad_state_weights(probe[None, :-1], group_width)
        self._cutoff = STATE_ZERO * float(self._weight.sum()) - float(probe[-1])

    def select_candidates(self, states: np.ndarray, offsets: np.ndarray, is_forced: np.ndarray) -> Candidates:
        """Select the tokens that pass the probe or are in `is_forced`, which may be empty.

        Their rows are moved to the start of `states`.
        """
        return Candidates(*_select_tokens(states, self._weight, self._cutoff, offsets, is_forced))


@jit(allocates=True)
def _select_tokens(
    states: np.ndarray, weight: np.ndarray, cutoff: float, offsets: np.ndarray, is_forced: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    token_indices, run_offsets = (
        allocate_zeros((len(states),), np.int64),
        allocate_zeros((len(states) + 1,), np.int64),
    )
    is_truncated = allocate_zeros((len(states), 2), np.bool_)
    count = run_count = 0
    for sequence in range(len(offsets) - 1):
        is_in_run = False
        for token in range(offsets[sequence], offsets[sequence + 1]):
            sums = to_float32(0)
            for column in range(0, len(weight), LANES):
                values = load(states, (token, column))
                sums += to_float32(values) * load(weight, column)
                store(states, (count, column), values)  # The next token overwrites a pruned one.
            is_candidate = reduce_sum(sums) > cutoff or (len(is_forced) > 0 and is_forced[token])
            if is_candidate:
                if not is_in_run:
                    run_offsets[run_count], is_truncated[run_count, RUN_START] = (
                        count,
                        token > offsets[sequence],
                    )
                    run_count += 1
                token_indices[count] = token
                count += 1
            elif is_in_run:
                is_truncated[run_count - 1, RUN_END] = True
            is_in_run = is_candidate
    run_offsets[run_count] = count
    return token_indices[:count], run_offsets[: run_count + 1], is_truncated[:run_count]
