"""Combines the candidates of the redactor's model with those of the multilingual model."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from spacy.language import Language

from ..inference.entities import resolve_pipeline
from ..pretrained.registry import MIXED_LANGUAGE
from .candidates import CandidateDetector, CandidateSpan, build_label_map
from .labels import PERSON
from .languages import Route, Segments, get_route

# The labels that each label of the multilingual model can stand for, in order of preference.
_EQUIVALENT_LABELS = {
    "PER": [PERSON],
    "ORG": ["ORG"],
    "LOC": ["LOC", "GPE", "FAC"],
    "MISC": ["MISC", "PRODUCT", "WORK_OF_ART", "EVENT", "NORP", "LAW", "LANGUAGE"],
}
_COVERED_LABELS = {label for labels in _EQUIVALENT_LABELS.values() for label in labels}
# Outside its language, a model takes many ordinary words for names. Spans from rules have a probability of 1.
_MIN_FOREIGN_PROBABILITY = 0.9

type RoutedText = tuple[str, Segments]


class RoutingDetector:
    """Finds the candidate spans with one of `labels`, with `nlp` and the models of a text's segments."""

    def __init__(self, nlp: Language, labels: Iterable[str], threshold: float, owns_pipeline: bool) -> None:
        label_map = build_label_map(nlp, labels)
        self.labels = set(label_map.values())
        self._detector = CandidateDetector(nlp, label_map, threshold, owns_pipeline)
        self._threshold = threshold
        self._multilingual_labels = {
            label: selected[0]
            for label, equivalents in _EQUIVALENT_LABELS.items()
            if (selected := [name for name in equivalents if name in self.labels])
        }
        self._is_routed = bool(self._multilingual_labels) and nlp.lang != MIXED_LANGUAGE

    @cached_property
    def _multilingual_detector(self) -> CandidateDetector:
        nlp = resolve_pipeline(MIXED_LANGUAGE)
        return CandidateDetector(nlp, self._multilingual_labels, self._threshold, owns_pipeline=False)

    def detect_candidates(self, texts: Sequence[RoutedText]) -> list[list[CandidateSpan] | None]:
        """Return the possibly overlapping spans of each of `texts`, or None where a pipeline failed."""
        results = self._detector.detect_candidates([text for text, _ in texts])
        passages = [
            (index, start, text[start:end])
            for index, (text, segments) in enumerate(texts)
            if text and segments and self._is_routed
            for start, end in _join_segments(segments)
        ]
        if not passages:
            return results
        for index in {index for index, _, _ in passages}:
            if spans := results[index]:
                results[index] = [span for span in spans if _is_reliable(span, texts[index][1])]
        predictions = self._multilingual_detector.detect_candidates([passage for _, _, passage in passages])
        for (index, offset, _), predicted in zip(passages, predictions):
            if predicted is None:
                results[index] = None
            elif (spans := results[index]) is not None:
                spans += (
                    CandidateSpan(offset + span.start, offset + span.end, *span[2:]) for span in predicted
                )
        return results


def _join_segments(segments: Segments) -> list[tuple[int, int]]:
    """Return the maximal ranges for the multilingual model, in which a name may continue on the next line."""
    ranges: list[tuple[int, int]] = []
    for start, end, _, route in segments:
        if route is not Route.FALLBACK:
            ranges.append((ranges.pop()[0] if ranges and ranges[-1][1] == start else start, end))
    return ranges


def _is_reliable(span: CandidateSpan, segments: Segments) -> bool:
    return (
        span.probability >= _MIN_FOREIGN_PROBABILITY
        or span.label not in _COVERED_LABELS
        or get_route(segments, span.start, span.end) is not Route.MULTILINGUAL
    )
