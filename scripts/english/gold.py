"""Maps gold corpora to the 18 OntoNotes labels, using a base pipeline's predictions."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from spacy.language import Language

from spacy_bilstm_crf import find_entities

from ..pretraining.columns import join_sentences, parse_sentence, read_sentence_blocks
from ..pretraining.records import AnnotatedRecord, SpanTuple, build_record, clean_records, get_span_tuples

# The OntoNotes labels compatible with each gold label. The first is the fallback; None means unannotated.
type CompatibleLabels = Mapping[str, Sequence[str | None]]

_COMPATIBLE_LABELS: CompatibleLabels = {
    "PER": ("PERSON",),
    "ORG": ("ORG",),
    "LOC": ("GPE", "LOC", "FAC"),
    "MISC": (None, "NORP", "PRODUCT", "EVENT", "WORK_OF_ART", "LAW", "LANGUAGE"),
}
_GOLD_ONLY_LABELS = {"PERSON", "ORG", "GPE", "LOC", "FAC"}
_URL_PLACEHOLDER_PATTERN = re.compile(r"\bURL\d")


def load_gold_corpus(path: Path, base: Language, min_words: int = 0) -> list[AnnotatedRecord]:
    """Read `path` as records of at least `min_words` words, with the labels of `base` merged."""
    sentences = (parse_sentence(block, join_hyphens=True) for block in read_sentence_blocks(path))
    records = list(join_sentences(sentences, min_words))
    return list(clean_records(map(merge_gold_labels, records, predict_spans(records, base))))


def predict_spans(records: Sequence[AnnotatedRecord], base: Language) -> Iterator[list[SpanTuple]]:
    """Yield the entities that `base` finds in each of `records`."""
    for entities in find_entities([record["text"] for record in records], base):
        yield [(entity["start"], entity["end"], entity["label"]) for entity in entities]


def find_overlapping_spans(spans: Iterable[SpanTuple], start: int, end: int) -> list[SpanTuple]:
    """Return the `spans` that overlap the range from `start` to `end`."""
    return [span for span in spans if span[0] < end and start < span[1]]


def find_article_start(record: AnnotatedRecord, start: int) -> int:
    """Return the offset of an unannotated "the" immediately before `start`, or else `start`."""
    has_article = re.fullmatch(r"\W?[Tt]he ", record["text"][max(start - 5, 0) : start])
    is_unannotated = not find_overlapping_spans(get_span_tuples(record), start - 4, start)
    return start - 4 if has_article and is_unannotated else start


def merge_gold_labels(gold: AnnotatedRecord, predicted_spans: Sequence[SpanTuple]) -> AnnotatedRecord:
    """Take people, locations and organizations from `gold`, and the rest from `predicted_spans`."""
    gold_spans = get_span_tuples(gold)
    entities = [
        (start, end, label)
        for start, end, label in predicted_spans
        if label not in _GOLD_ONLY_LABELS
        and not find_overlapping_spans(gold_spans, start, end)
        and not _URL_PLACEHOLDER_PATTERN.search(gold["text"], start, end)
    ]
    unknown_ranges = []
    for start, end, gold_label in gold_spans:
        compatible_labels = _COMPATIBLE_LABELS[gold_label]
        overlapping_spans = find_overlapping_spans(predicted_spans, start, end)
        # OntoNotes includes the article in names such as "the United States", and the gold corpora do not.
        if (article_start := find_article_start(gold, start)) in [span[0] for span in overlapping_spans]:
            start = article_start
        predicted_labels = (span[2] for span in overlapping_spans)
        if label := next(filter(compatible_labels.__contains__, predicted_labels), compatible_labels[0]):
            entities.append((start, end, label))
        else:
            unknown_ranges.append((start, end))
    return build_record(gold["text"], entities) | {"unknown": unknown_ranges}
