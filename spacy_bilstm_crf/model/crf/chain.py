"""A linear-chain CRF on the CPU.

Sequences are concatenated: `emissions` is (token_count, tag_count), and sequence i is the non-empty range
`sequence_offsets[i]:sequence_offsets[i + 1]`. A score of -inf masks a tag or a transition. Time is linear in
the number of tokens and in the number of legal transitions.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .expectations import accumulate_expectations
from .forward_backward import Potentials
from .spans import NO_SPANS, SpanMarginals, compute_span_marginals
from .truncation import compute_boundary_corrections
from .viterbi import ViterbiTables, viterbi_decode


class Posterior(NamedTuple):
    """The distribution over tag paths. `marginals` and `transition_counts` are the gradient of `log_z`."""

    log_z: np.ndarray  # (sequence_count,)
    marginals: np.ndarray  # (token_count, tag_count)
    transition_counts: np.ndarray  # (tag_count + 1, tag_count + 1): expected counts


class CRF:
    """`transitions` is (tag_count + 1, tag_count + 1), from row to column. The last index is the boundary."""

    def __init__(self, transitions: np.ndarray) -> None:
        self.transitions = np.ascontiguousarray(transitions, dtype=np.float64)
        self.tag_count = len(transitions) - 1

    @cached_property
    def potentials(self) -> Potentials:
        return Potentials.from_transitions(self.transitions, np.float64)

    @cached_property
    def _float32_potentials(self) -> Potentials:
        return Potentials.from_transitions(self.transitions, np.float32)

    @cached_property
    def _viterbi_tables(self) -> ViterbiTables:
        return ViterbiTables.from_transitions(self.transitions)

    @cached_property
    def boundary_corrections(self) -> np.ndarray:
        return compute_boundary_corrections(self.transitions)

    def viterbi_decode(
        self, emissions: np.ndarray, sequence_offsets: np.ndarray, emission_scale: float = 1.0
    ) -> np.ndarray:
        """Return the (token_count,) tags of each sequence's best path under `emissions * emission_scale`."""
        emissions = np.ascontiguousarray(emissions, np.float32)
        return viterbi_decode(*self._viterbi_tables, emissions, sequence_offsets, emission_scale)

    def compute_posterior(self, emissions: np.ndarray, sequence_offsets: np.ndarray) -> Posterior:
        """Compute log Z, tag marginals and expected transition counts in float64."""
        emissions, marginals = np.ascontiguousarray(emissions, np.float32), np.zeros(emissions.shape)
        log_z, counts = accumulate_expectations(self.potentials, emissions, sequence_offsets, None, marginals)
        return Posterior(log_z, marginals, counts)

    def compute_span_marginals(
        self,
        emissions: np.ndarray,
        sequence_offsets: np.ndarray,
        emission_scale: float = 1.0,
        *,
        spans: np.ndarray = NO_SPANS,
        threshold: float | None = None,
    ) -> SpanMarginals:
        """Compute span marginals under `emissions * emission_scale` with the forward-backward algorithm.

        spans: (span_count, 3) rows of start, end and label index to score, sorted by start.
        threshold: if set, also return every span whose marginal is at least this value.
        """
        emissions = np.ascontiguousarray(emissions, np.float32)
        return compute_span_marginals(
            self._float32_potentials, emissions, sequence_offsets, emission_scale, spans, threshold
        )
