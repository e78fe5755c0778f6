"""Converts between the OntoNotes labels of the templates and PER, ORG, LOC and MISC."""

from spacy_bilstm_crf.evaluation.labels import COARSE_LABEL_MAP

from ..records import AnnotatedRecord, build_record, get_span_tuples
from .inline_entities import NAME_LABELS

COARSE_LABELS = {label: COARSE_LABEL_MAP.get(label, "MISC") for label in NAME_LABELS}
_TEMPLATE_LABELS = {"PER": "PERSON", "ORG": "ORG", "LOC": "GPE", "MISC": "WORK_OF_ART"}


def to_coarse_record(record: AnnotatedRecord) -> AnnotatedRecord:
    """Map the OntoNotes labels of `record` to the four coarse ones, and drop dates and amounts."""
    return _map_labels(record, COARSE_LABELS)


def from_coarse_record(record: AnnotatedRecord) -> AnnotatedRecord:
    """Map each coarse label of `record` to one OntoNotes label, which `to_coarse_record` maps back."""
    if unexpected_labels := {span["label"] for span in record["spans"]} - _TEMPLATE_LABELS.keys():
        raise ValueError(f"Labels must be among {list(_TEMPLATE_LABELS)}, got {sorted(unexpected_labels)}.")
    return _map_labels(record, _TEMPLATE_LABELS)


def _map_labels(record: AnnotatedRecord, label_map: dict[str, str]) -> AnnotatedRecord:
    spans = get_span_tuples(record)
    mapped_spans = ((start, end, label_map[label]) for start, end, label in spans if label in label_map)
    return record | build_record(record["text"], mapped_spans)
