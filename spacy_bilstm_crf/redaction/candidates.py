"""Detects candidate spans, including low-probability alternatives, and selects those to redact."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, batched
from typing import NamedTuple

import regex
from spacy.language import Language

from ..errors import InputError
from ..evaluation.labels import get_entity_labels, normalize_label
from ..inference.entities import EntityFinder, EntityPrediction, PredictionError
from .labels import PERSON, RULE_LABELS
from .mentions import WORD, extract_words
from .names import COMMON_WORDS, NON_NAME_WORDS

MAX_CHUNK_CHARACTERS = 50_000
CONFIDENT_PROBABILITY = 0.5

# Chunk boundaries, in order of preference.
_BREAKS = [regex.compile(pattern, regex.REVERSE) for pattern in (r"\n\s*\n", r"\n", r"[.!?]\s", r"\s", r"\W")]
# Group 1 is the span without a possessive, and without surrounding punctuation (people) or whitespace.
_TRIMMED_PERSON = regex.compile(r"(?s)[^\p{L}\p{N}]*+(.*?[\p{L}\p{N}]\p{M}*)(?:['’][sS])?[^\p{L}\p{N}]*+")
_TRIMMED_ENTITY = regex.compile(r"(?s)\s*+(.*?\S)(?:['’][sS])?\s*+")


class CandidateSpan(NamedTuple):
    start: int
    end: int
    label: str
    probability: float


class SelectedSpan(NamedTuple):
    """A span to redact, and the character ranges of adjacent low-probability tokens to redact with it."""

    span: CandidateSpan
    adjacent_tokens: list[tuple[int, int]]


class CandidateDetector:
    """Runs `nlp` to find the spans that can contribute to `threshold`, and renames labels by `label_map`."""

    def __init__(
        self, nlp: Language, label_map: dict[str, str], threshold: float, owns_pipeline: bool
    ) -> None:
        self._label_map = label_map
        # The probabilities of several spans over one word can sum to the threshold.
        min_probability = threshold / 5
        self._finder = EntityFinder(nlp, alternative_threshold=min_probability, owns_pipeline=owns_pipeline)

    def detect_candidates(self, texts: Sequence[str]) -> list[list[CandidateSpan] | None]:
        """Return the possibly overlapping spans of each of `texts`, or None where the pipeline failed."""
        results: list[list[CandidateSpan] | None] = [[] for _ in texts]
        chunks = list(_split_texts(texts, min(MAX_CHUNK_CHARACTERS, self._finder.nlp.max_length)))
        predictions = self._finder.predict_with_alternatives([chunk for _, _, chunk in chunks])
        for (index, offset, chunk), prediction in zip(chunks, predictions, strict=True):
            if isinstance(prediction, PredictionError):
                results[index] = None
            elif (spans := results[index]) is not None:
                spans += self._extract_spans(prediction, chunk, offset)
        return results

    def _extract_spans(
        self, prediction: EntityPrediction, chunk: str, offset: int
    ) -> Iterator[CandidateSpan]:
        # The pipeline's own entities are always redacted, whatever their probability.
        for entities, min_score in (
            (prediction.entities, CONFIDENT_PROBABILITY),
            (prediction.alternatives, 0.0),
        ):
            for entity in entities:
                label = self._label_map.get(entity["label"])
                pattern = _TRIMMED_PERSON if label == PERSON else _TRIMMED_ENTITY
                if label and (match := pattern.fullmatch(chunk, entity["start"], entity["end"])):
                    probability = 1.0 if entity["score"] is None else max(entity["score"], min_score)
                    yield CandidateSpan(offset + match.start(1), offset + match.end(1), label, probability)


def select_spans(text: str, candidates: list[CandidateSpan], threshold: float) -> Iterator[SelectedSpan]:
    """Cover each range where the probabilities of `candidates` sum to `threshold` with the most probable."""
    regions = list(_find_regions(candidates, threshold))
    spans_by_region: list[list[CandidateSpan]] = [[] for _ in regions]
    for span in sorted(candidates):
        index = bisect_right(regions, span.start, key=lambda region: region[1])
        while index < len(regions) and regions[index][0] < span.end:
            start, end = regions[index]
            spans_by_region[index].append(
                CandidateSpan(max(start, span.start), min(end, span.end), *span[2:])
            )
            index += 1
    for region, spans in zip(regions, spans_by_region):
        yield from _cover_region(text, region, spans)


def _find_regions(candidates: list[CandidateSpan], threshold: float) -> Iterator[tuple[int, int]]:
    deltas: dict[int, int] = defaultdict(int)
    for start, end, _, probability in candidates:
        deltas[start] += round(probability * 1e6)  # Fixed point, so that the running sum returns to 0.
        deltas[end] -= round(probability * 1e6)
    offsets, region_start = sorted(deltas), None
    for offset, total in zip(offsets, accumulate(deltas[offset] for offset in offsets)):
        if total >= max(1, round(threshold * 1e6)):
            region_start = offset if region_start is None else region_start
        elif region_start is not None:
            yield region_start, offset
            region_start = None


def _cover_region(text: str, region: tuple[int, int], candidates: list[CandidateSpan]) -> list[SelectedSpan]:
    spans: list[CandidateSpan] = []
    for span in sorted(candidates, key=lambda span: -span.probability):
        is_disjoint = all(span.end <= other.start or other.end <= span.start for other in spans)
        is_confident = span.probability >= CONFIDENT_PROBABILITY
        if is_disjoint and (is_confident or _is_possible_name(text[span.start : span.end])):
            spans.append(span)
    if spans and spans[0][:2] == region:
        return [SelectedSpan(spans[0], [])]
    selected = [SelectedSpan(span, []) for span in sorted(spans)]
    boundaries = [region[0], *(offset for span, _ in selected for offset in span[:2]), region[1]]
    for gap_index, (start, end) in enumerate(batched(boundaries, 2, strict=True) if selected else ()):
        selected[max(gap_index - 1, 0)].adjacent_tokens.extend(
            word.span()
            for word in WORD.finditer(text, start, end)
            if _is_possible_name(word[0])
            and word[0] not in COMMON_WORDS
            and text[word.start() - 1] not in "'’"
        )
    return selected


def _is_possible_name(phrase: str) -> bool:
    return not NON_NAME_WORDS.issuperset(extract_words(phrase))


def build_label_map(nlp: Language, labels: Iterable[str]) -> dict[str, str]:
    """Map each label of `nlp` that `labels` selects to its placeholder name."""
    available = {label: normalize_label(label) for label in sorted(get_entity_labels(nlp))}
    requested = set(labels)
    if missing := requested - {*available.values(), *RULE_LABELS}:
        hint = f"Choose --labels from {', '.join(available)}." if available else "It predicts no entities."
        raise InputError(
            f"The model has no label {', '.join(sorted(missing))}, so nothing was redacted. {hint}"
        )
    return {label: name for label, name in available.items() if name in requested}


def _split_texts(texts: Sequence[str], max_length: int) -> Iterator[tuple[int, int, str]]:
    """Yield the text index, offset and content of each chunk of at most `max_length` characters."""
    for index, text in enumerate(texts):
        start = 0
        while start < len(text):
            end = start + max_length
            if end < len(text):
                matches = (pattern.search(text, start + max_length // 2, end) for pattern in _BREAKS)
                end = next((match.end() for match in matches if match), end)
            yield index, start, text[start:end]
            start = end
