"""Exact Viterbi decoding for BIOES. See `forward_backward` for the terms opening and closing tag."""

from typing import NamedTuple

import numpy as np

from ...compiled import simd
from ...compiled.jit import jit
from ...compiled.simd import LANES, allocate_zeros, load, maximum, store, to_float32, where
from .scheme import build_tag_table, count_labels


class ViterbiTables(NamedTuple):
    """BIOES transition scores, padded with -inf."""

    transitions: np.ndarray  # (tag_count + 1, padded_tag_count); the last row is from the sequence start
    # (3, padded_tag_count): the score to the sequence end, and the minimum and maximum to an opening tag.
    outgoing: np.ndarray
    # (4, padded count of I and E tags): the scores from the label's B and I, then the indices of those tags.
    to_inner: np.ndarray

    @classmethod
    def from_transitions(cls, transitions: np.ndarray) -> ViterbiTables:
        """Rearrange the (tag_count + 1, tag_count + 1) `transitions` into padded tables."""
        tag_count = len(transitions) - 1
        table = simd.allocate_aligned((tag_count + 4, simd.pad_to_lanes(tag_count)))
        table[:] = -np.inf
        to_opening = transitions[:-1, :-1][:, np.isfinite(transitions[-1, :-1])]
        table[:-3, :tag_count] = transitions[:, :-1]
        table[-3:, :tag_count] = transitions[:-1, -1], to_opening.min(1), to_opening.max(1)
        tags = build_tag_table(count_labels(tag_count))
        predecessors, inner_tags = tags[:, 1:3].repeat(2, axis=0).T, tags[:, 2:].ravel()
        to_inner = simd.allocate_aligned((4, simd.pad_to_lanes(len(inner_tags))))
        to_inner[:2] = -np.inf
        to_inner[:, : len(inner_tags)] = *transitions[predecessors, inner_tags], *predecessors
        return cls(table[:-3], table[-3:], to_inner)


@jit(allocates=True)
def viterbi_decode(
    transitions: np.ndarray,
    outgoing: np.ndarray,
    to_inner: np.ndarray,
    emissions: np.ndarray,
    offsets: np.ndarray,
    scale: float,
) -> np.ndarray:
    """Return the (token_count,) tags of the best path of each sequence under `emissions * scale`.

    The first three are the fields of `ViterbiTables`. Numba dispatches on a named tuple slowly.
    """
    tag_count, width = emissions.shape[1], transitions.shape[1]
    label_count = count_labels(tag_count)
    tags = allocate_zeros((len(emissions),), np.int64)
    # The best path score for each tag, after and before adding the token's emission.
    best = allocate_zeros((width + LANES,), np.float64)
    incoming = allocate_zeros((width + LANES,), np.float64)
    for sequence in range(len(offsets) - 1):
        start, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
        backpointers = allocate_zeros((length, width + LANES), np.int16)
        for column in range(0, width, LANES):
            store(incoming, column, load(transitions, (tag_count, column)))
        for token in range(length):
            lower_bounds = simd.to_float64(-np.inf)
            for column in range(0, width, LANES):
                emission = simd.to_float64(simd.load_masked(emissions, (start + token, column), 0))
                store(best, column, load(incoming, column) + emission * scale)
                store(incoming, column, -np.inf)
                lower_bounds = maximum(lower_bounds, load(best, column) + load(outgoing, (1, column)))
            if token == length - 1:
                break
            # All closing tags have the same successors, so those with an upper bound below this are pruned.
            cutoff = simd.reduce_max(lower_bounds)
            for source_column in range(0, width, LANES):
                upper_bounds = load(best, source_column) + load(outgoing, (2, source_column))
                active = simd.to_bitmask(upper_bounds >= cutoff) & simd.to_bitmask(upper_bounds > -np.inf)
                while active:
                    tag = source_column + simd.find_first_set(active)
                    active &= active - 1
                    for column in range(0, 2 * label_count + 1, LANES):
                        score, current = load(transitions, (tag, column)) + best[tag], load(incoming, column)
                        pointers = to_float32(load(backpointers, (token + 1, column)))
                        pointers = where(score > current, to_float32(tag), pointers)
                        store(backpointers, (token + 1, column), pointers)
                        store(incoming, column, maximum(score, current))
            for column in range(0, 2 * label_count, LANES):
                inner_tag, begin_tag = 2 * label_count + 1 + column, label_count + 1 + column // 2
                from_begin = simd.duplicate_low_lanes(load(best, begin_tag)) + load(to_inner, (0, column))
                from_inside = simd.duplicate_even_lanes(load(best, inner_tag)) + load(to_inner, (1, column))
                store(incoming, inner_tag, maximum(from_inside, from_begin))
                inside_tags, begin_tags = load(to_inner, (3, column)), load(to_inner, (2, column))
                predecessors = where(from_inside > from_begin, inside_tags, begin_tags)
                store(backpointers, (token + 1, inner_tag), predecessors)
        best_tag, best_total = 0, -np.inf
        for tag in range(tag_count):
            if best[tag] + outgoing[0, tag] > best_total:
                best_tag, best_total = tag, best[tag] + outgoing[0, tag]
        for token in range(length - 1, -1, -1):
            tags[start + token] = best_tag
            best_tag = backpointers[token, best_tag]
    return tags
