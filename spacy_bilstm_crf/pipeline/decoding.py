"""Decoding of emissions into each document's spans."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..compiled.jit import jit
from ..compiled.simd import allocate_zeros
from ..model.crf.chain import CRF
from ..model.crf.scheme import extract_entities


class PredictedSpans(NamedTuple):
    """Spans in order of their start."""

    spans: np.ndarray  # (span_count, 3): start token, end token, label index
    scores: np.ndarray | None  # (span_count,)


class SpanPrediction(NamedTuple):
    entities: PredictedSpans
    alternatives: PredictedSpans | None = None


def decode_spans(
    crf: CRF,
    emissions: np.ndarray,
    sequence_offsets: np.ndarray,
    temperature: float,
    threshold: float | None,
    alternative_threshold: float | None,
    with_scores: bool,
) -> SpanPrediction:
    """Decode the Viterbi path or, with `threshold`, the non-overlapping spans that are at least that likely.

    `crf` is already divided by `temperature`, and `emissions` (token_count, tag_count) are not.
    `alternative_threshold` also selects the other spans that reach it.
    """
    arguments = emissions, sequence_offsets, 1 / temperature
    if threshold is None:
        spans = extract_entities(crf.viterbi_decode(*arguments), crf.tag_count)
        if alternative_threshold is None and not with_scores:
            return SpanPrediction(PredictedSpans(spans, None))
        scores, candidates, probabilities = crf.compute_span_marginals(
            *arguments, spans=spans, threshold=alternative_threshold
        )
    else:
        lowest = threshold if alternative_threshold is None else min(threshold, alternative_threshold)
        _, candidates, probabilities = crf.compute_span_marginals(*arguments, threshold=lowest)
        order = (-probabilities).argsort(kind="stable")
        spans, scores = _suppress_overlaps(candidates, probabilities, order, float(threshold), len(emissions))
    if alternative_threshold is None:
        return SpanPrediction(PredictedSpans(spans, scores))
    spans_by_start = np.full((len(emissions), 3), -1)
    spans_by_start[spans[:, 0]] = spans
    mask = (spans_by_start[candidates[:, 0]] != candidates).any(1) & (probabilities >= alternative_threshold)
    return SpanPrediction(
        PredictedSpans(spans, scores), PredictedSpans(candidates[mask], probabilities[mask])
    )


def split_by_doc(
    predicted: PredictedSpans, token_indices: np.ndarray, doc_token_offsets: np.ndarray
) -> list[PredictedSpans]:
    """Convert `predicted`, over the tokens of a `SequenceBatch`, in place to spans over each Doc."""
    spans, scores = predicted
    remap_spans(spans, token_indices)
    if len(doc_token_offsets) == 2:
        return [predicted]
    offsets = spans[:, 0].searchsorted(doc_token_offsets)
    spans[:, :2] -= doc_token_offsets[:-1].repeat(np.diff(offsets))[:, None]
    return [
        PredictedSpans(spans[start:stop], None if scores is None else scores[start:stop])
        for start, stop in pairwise(offsets.tolist())
    ]


@jit()
def remap_spans(spans: np.ndarray, token_indices: np.ndarray) -> None:
    """Convert `spans` over a subset of the tokens, `token_indices`, in place to spans over all of them."""
    for span in range(len(spans)):
        spans[span, 0] = token_indices[spans[span, 0]]
        spans[span, 1] = token_indices[spans[span, 1] - 1] + 1


@jit(allocates=True)
def _suppress_overlaps(
    spans: np.ndarray, probabilities: np.ndarray, order: np.ndarray, threshold: float, token_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Greedily select, in `order`, the spans that reach `threshold` and overlap no selected span."""
    owners = allocate_zeros((token_count,), np.int64)  # each token's span index, plus one
    count = 0
    for rank in range(len(order)):
        span = order[rank]
        is_selected = probabilities[span] >= threshold
        for token in range(spans[span, 0], spans[span, 1]):
            is_selected &= owners[token] == 0
        for token in range(spans[span, 0], spans[span, 1] if is_selected else 0):
            owners[token] = span + 1
        count += is_selected
    selected, scores = allocate_zeros((count, 3), np.int64), allocate_zeros((count,), np.float64)
    count = 0
    for span in range(len(spans)):
        if owners[spans[span, 0]] == span + 1:
            for column in range(3):
                selected[count, column] = spans[span, column]
            scores[count] = probabilities[span]
            count += 1
    return selected, scores
