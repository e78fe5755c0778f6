"""Span marginals: the probability that an entity has exactly a span's boundaries and label.

For speed, the computation uses float32 and prunes improbable tags. To bound memory, it processes long
sequences in overlapping blocks. Probabilities are within TOLERANCE of the exact values.
"""

from typing import Any, NamedTuple

import numpy as np

from ...compiled import simd
from ...compiled.jit import jit
from ...compiled.simd import LANES
from . import forward_backward as passes
from .forward_backward import BETA, END, MARGINAL, MESSAGE, START, TRUNCATED, Potentials
from .scheme import count_labels, get_label_tags

TOLERANCE = 0.002
NO_SPANS = np.zeros((0, 3), np.int64)

_MIN_THRESHOLD = 0.001  # Lower thresholds are raised to this value.
_PRUNING_EPSILON = 1e-4
_BLOCK_LENGTH, _CONTEXT_LENGTH = 512, 48  # in tokens


class SpanMarginals(NamedTuple):
    query_probabilities: np.ndarray  # (query_count,)
    spans: np.ndarray  # (span_count, 3): start, end and label of each span at or above the threshold
    probabilities: np.ndarray  # (span_count,)


def compute_span_marginals(
    potentials: Potentials,
    emissions: np.ndarray,
    offsets: np.ndarray,
    scale: float,
    queries: np.ndarray,
    threshold: float | None,
) -> SpanMarginals:
    """Score the (query_count, 3) `queries` and list spans that reach `threshold`, both in order of start."""
    threshold = np.inf if threshold is None else max(float(threshold), _MIN_THRESHOLD)
    capacity = len(emissions) + 16
    while True:
        output = np.empty(len(queries)), np.empty((capacity, 3), np.int64), np.empty(capacity)
        count = _score_blocks(potentials, emissions, offsets, scale, queries, threshold, *output)
        if count <= capacity:
            return SpanMarginals(output[0], output[1][:count], output[2][:count])
        capacity = count


@jit(internal=True, forceinline=True)
def _score_step(potentials: Potentials, lattice: np.ndarray, token: int, tag: int, next_tag: int) -> float:
    """Return P(`next_tag` at `token + 1` | `tag` at `token`)."""
    weight = potentials.weights[tag, next_tag] * lattice[token + 1, MESSAGE, next_tag]
    return weight / lattice[token, BETA, tag] if weight > 0 else 0.0


@jit(internal=True)
def _score_span(potentials: Potentials, lattice: np.ndarray, first: int, last: int, label: int) -> float:
    single, begin, inside, end = get_label_tags(label, len(potentials.weights))
    tag = single if first == last else begin
    probability = np.float64(lattice[first, MARGINAL, tag])
    for token in range(first, last):
        next_tag = end if token + 1 == last else inside
        probability *= _score_step(potentials, lattice, token, tag, next_tag)
        tag = next_tag
    return 1.0 if probability > 1 else probability


@jit(internal=True)
def _list_spans(
    potentials: Potentials,
    lattice: np.ndarray,
    offset: int,
    block: tuple[int, int],
    threshold: float,
    output: tuple[np.ndarray, np.ndarray],
    count: int,
) -> tuple[int, bool]:
    """Write the spans that start in `block` from row `count` of `output`. `lattice` starts at token `offset`.

    Return the new count, which may exceed the capacity, and whether a candidate extends past `lattice`.
    """
    spans, probabilities = output
    label_count = count_labels(len(potentials.weights))
    for first in range(block[0] - offset, block[1] - offset):
        for column in range(0, 2 * label_count + 1, LANES):
            active = simd.to_bitmask(simd.load(lattice, (first, MARGINAL, column)) >= threshold)
            while active:
                tag = column + simd.find_first_set(active)
                active &= active - 1
                if not 0 < tag <= 2 * label_count:
                    continue
                label = (tag - 1) % label_count
                single, _, inside, end = get_label_tags(label, len(potentials.weights))
                prefix_probability: Any = np.float64(lattice[first, MARGINAL, tag])
                last = first
                while prefix_probability >= threshold:
                    if tag == single:
                        probability, prefix_probability = prefix_probability, 0.0
                    elif last + 1 == len(lattice):
                        return count, True
                    else:
                        probability = prefix_probability * _score_step(potentials, lattice, last, tag, end)
                        prefix_probability *= _score_step(potentials, lattice, last, tag, inside)
                        tag, last = inside, last + 1
                    if probability >= threshold:
                        if count < len(spans):
                            spans[count, 0], spans[count, 1] = offset + first, offset + last + 1
                            spans[count, 2] = label
                            probabilities[count] = 1.0 if probability > 1 else probability
                        count += 1
    return count, False


@jit(allocates=True)
def _score_blocks(
    potentials: Potentials,
    emissions: np.ndarray,
    offsets: np.ndarray,
    scale: float,
    queries: np.ndarray,
    threshold: float,
    query_probabilities: np.ndarray,
    spans: np.ndarray,
    probabilities: np.ndarray,
) -> int:
    """Fill the three output arrays and return the span count, which may exceed `len(spans)`."""
    width = potentials.weights.shape[1]
    no_pairs = simd.allocate_zeros((0, width), np.float32)
    count: Any = np.int64(0)  # A literal 0 would compile `_list_spans` twice.
    query_end, lists_spans = 0, threshold <= 1  # An infinite threshold scores only the queries.
    for sequence in range(len(offsets) - 1):
        sequence_start, sequence_end = offsets[sequence], offsets[sequence + 1]
        for block_start in range(sequence_start, sequence_end, _BLOCK_LENGTH):
            block_end = required_end = min(block_start + _BLOCK_LENGTH, sequence_end)
            query_start, previous_count, block = query_end, count, (block_start, block_end)
            while query_end < len(queries) and queries[query_end, 0] < block_end:
                required_end = max(required_end, queries[query_end, 1])
                query_end += 1
            is_pending = query_end > query_start or lists_spans
            while is_pending:  # Repeats with a longer window if a candidate span extends past its end.
                start = max(block_start - _CONTEXT_LENGTH, sequence_start)
                end = min(required_end + _CONTEXT_LENGTH, sequence_end)
                length = end - start
                lattice = simd.allocate_zeros((length, 3, width), np.float32)
                for token in range(length):
                    for column in range(0, width, LANES):
                        scores = simd.load_masked(emissions, (start + token, column), -np.inf) * scale
                        simd.store(lattice, (token, MESSAGE, column), scores)
                passes.exponentiate_emissions(potentials, lattice, length)
                boundary = END if end == sequence_end else TRUNCATED
                passes.run_backward_pass(potentials, lattice, length, boundary, _PRUNING_EPSILON)
                boundary = START if start == sequence_start else TRUNCATED
                passes.run_forward_pass(potentials, lattice, length, boundary, _PRUNING_EPSILON, no_pairs)
                for row in range(query_start, query_end):
                    first, last = queries[row, 0] - start, queries[row, 1] - 1 - start
                    query_probabilities[row] = _score_span(potentials, lattice, first, last, queries[row, 2])
                if not lists_spans:
                    break
                count, is_pending = _list_spans(
                    potentials, lattice, start, block, threshold, (spans, probabilities), previous_count
                )
                is_pending &= end < sequence_end
                required_end += length
    return count
