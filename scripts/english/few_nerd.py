"""Selects Few-NERD's sentences with rare entity types, and maps them to OntoNotes' conventions."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from pathlib import Path

from spacy.language import Language

from ..pretraining.columns import parse_sentence, read_sentence_blocks
from ..pretraining.records import AnnotatedRecord, SpanTuple, build_record, clean_records, get_span_tuples
from .gold import (
    CompatibleLabels,
    find_article_start,
    find_overlapping_spans,
    predict_spans,
)

# Keys are Few-NERD's types, or their coarse prefixes. A type with a fallback label is taken from the gold.
_COMPATIBLE_LABELS: CompatibleLabels = {
    "product": ("PRODUCT",),
    "product-game": ("PRODUCT", "WORK_OF_ART"),
    "product-food": (None, "PRODUCT", "ORG"),
    "art": ("WORK_OF_ART",),
    "event": ("EVENT",),
    "event-election": (None, "EVENT"),
    "event-other": (None, "EVENT"),
    "building": (None, "FAC", "ORG"),
    "building-airport": ("FAC",),
    "building-sportsfacility": ("FAC",),
    "building-other": ("FAC", "ORG"),
    "location": (None, "GPE", "LOC", "FAC", "NORP", "LANGUAGE"),
    "location-road/railway/highway/transit": ("FAC", "ORG"),
    "organization": (None, "ORG", "NORP"),
    "person": (None, "PERSON"),
    "other": (None,),
    "other-award": (None, "WORK_OF_ART"),
    "other-language": (None, "LANGUAGE", "NORP"),
    "other-law": ("LAW",),
}
# The token budget is divided between these labels.
_TOKEN_SHARES = {"LAW": 0.1, "PRODUCT": 0.52, "WORK_OF_ART": 0.2, "EVENT": 0.09, "FAC": 0.09}
_LABELS_WITH_ARTICLE = {"EVENT", "LAW", "FAC"}
_CAPITALIZED_TYPE_PATTERN = re.compile(r"(?m)^[A-Z][^\t]*\tB-(.+)")
_COMPANY_PATTERN = re.compile(r"(?m)^([A-Z][\w-]+)\tB-organization-company\n[^\t]*\tO")
_PRODUCT_PATTERN = re.compile(r"(?m)^([A-Z][\w-]+)\tB-product-.*\n[^\t]*\tO")
_MIN_MAKER_MENTIONS = 4
_TOKEN_COUNTS = range(8, 60)


def load_few_nerd(path: Path, base: Language, token_count: int) -> list[AnnotatedRecord]:
    """Read about `token_count` tokens from the corpus at `path`, with the labels of `base` merged."""
    blocks = read_sentence_blocks(path)
    makers = _find_company_names("\n".join(blocks))
    records = [parse_sentence(block, join_hyphens=False) for block in _select_sentences(blocks, token_count)]
    pairs = zip(records, predict_spans(records, base), strict=True)
    return list(clean_records(merge_few_nerd_labels(record, spans, makers) for record, spans in pairs))


def merge_few_nerd_labels(
    gold: AnnotatedRecord, predicted_spans: Sequence[SpanTuple], makers: Container[str]
) -> AnnotatedRecord:
    """Take the rare types from `gold` and the rest from `predicted_spans`. Disagreements are `unknown`."""
    gold_spans = get_span_tuples(gold)
    entities = {span for span in predicted_spans if not find_overlapping_spans(gold_spans, *span[:2])}
    unknown_ranges = []
    for span in gold_spans:
        overlapping_spans = find_overlapping_spans(predicted_spans, *span[:2])
        if converted_spans := _convert_span(gold, span, overlapping_spans, makers):
            entities.update(converted_spans)
        else:
            starts, ends, _ = zip(span, *overlapping_spans, strict=True)
            unknown_ranges.append((min(starts), max(ends)))
    known_entities = [
        span
        for span in entities
        if not any(start < span[1] and span[0] < end for start, end in unknown_ranges)
    ]
    unknown_ranges += [span[:2] for span in entities.difference(known_entities)]
    return build_record(gold["text"], known_entities) | {"unknown": sorted(unknown_ranges)}


def _convert_span(
    gold: AnnotatedRecord, span: SpanTuple, predicted_spans: Sequence[SpanTuple], makers: Container[str]
) -> list[SpanTuple]:
    """Return the OntoNotes entities of the gold `span`, or none if they are uncertain."""
    start, end, gold_type = span
    name, article_start = gold["text"][start:end], find_article_start(gold, start)
    compatible_labels = _get_compatible_labels(gold_type)
    label = compatible_labels[0]
    first_word, _, model_name = name.partition(" ")
    # OntoNotes splits "Boeing 747" into an organization and a product.
    if label == "PRODUCT" and first_word in makers and model_name[:1].isalnum():
        return [(start, start + len(first_word), "ORG"), (end - len(model_name), end, label)]
    for predicted in predicted_spans:
        if (
            predicted[0] in (start, article_start)
            and predicted[1] == end
            and predicted[2] in compatible_labels
        ):
            return [predicted]
    has_other_boundaries = any(
        predicted[2] == label and (predicted[0] < article_start or predicted[1] > end)
        for predicted in predicted_spans
    )
    has_lowercase_last_word = name.rpartition(" ")[2].isalpha() and name.rpartition(" ")[2].islower()
    if label is None or has_other_boundaries or has_lowercase_last_word or "," in name:
        return []
    return [(article_start if label in _LABELS_WITH_ARTICLE and model_name else start, end, label)]


def _get_compatible_labels(gold_type: str) -> Sequence[str | None]:
    return _COMPATIBLE_LABELS.get(gold_type) or _COMPATIBLE_LABELS[gold_type.partition("-")[0]]


def _find_company_names(corpus_text: str) -> set[str]:
    """Return the one-word names that are annotated as a company more often than as a product."""
    product_counts = Counter(_PRODUCT_PATTERN.findall(corpus_text))
    company_counts = Counter(_COMPANY_PATTERN.findall(corpus_text))
    return {
        name for name, count in company_counts.items() if count >= _MIN_MAKER_MENTIONS + product_counts[name]
    }


def _select_sentences(blocks: Sequence[str], token_count: int) -> list[str]:
    """Select, for each label of `_TOKEN_SHARES`, the sentences with the most such entities per token."""
    densities: dict[str | None, Counter[str]] = {label: Counter() for label in _TOKEN_SHARES}
    lengths = {block: block.count("\n") + 1 for block in blocks}
    for block, length in lengths.items():
        if length in _TOKEN_COUNTS:
            labels = Counter(
                _get_compatible_labels(name)[0] for name in _CAPITALIZED_TYPE_PATTERN.findall(block)
            )
            for label in labels.keys() & densities.keys():
                # The cap keeps enumerations, which have little context, from displacing prose.
                densities[label][block] = 1000 * min(labels[label], 2) // (length + 20)
    selected: dict[str, None] = {}
    for label, share in _TOKEN_SHARES.items():
        remaining_tokens = share * token_count
        for block, _ in densities[label].most_common():
            if remaining_tokens > 0 and block not in selected:
                selected[block] = None
                remaining_tokens -= lengths[block]
    return list(selected)
