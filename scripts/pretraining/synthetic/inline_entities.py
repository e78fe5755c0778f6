"""Entities encoded inline, so that annotated text can be split, joined and recased as a plain string.

An entity starts with a private-use character that encodes its label, and ends with `END_MARKER`.
"""

import re

from ..records import AnnotatedRecord

NAME_LABELS = [
    *("PERSON", "NORP", "FAC", "ORG", "GPE", "LOC"),
    *("PRODUCT", "EVENT", "WORK_OF_ART", "LAW", "LANGUAGE"),
]
LABELS = [*NAME_LABELS, "DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"]
MARKER_BY_LABEL = {label: chr(0xF7E0 + index) for index, label in enumerate(LABELS)}
LABEL_BY_MARKER = {marker: label for label, marker in MARKER_BY_LABEL.items()}
END_MARKER = "\uf7fe"
ENTITY_PATTERN = re.compile(f"([\uf7e0-\uf7fd])([^{END_MARKER}]*){END_MARKER}")
MARKER_PATTERN = re.compile("[\uf7e0-\uf7ff]")
_POSSESSIVE_PATTERN = re.compile(r"(?<=[\w.]) ?['’]s$|(?<=s)['’]$")


def strip_markers(text: str) -> str:
    """Remove all entity markers from `text`."""
    return MARKER_PATTERN.sub("", text)


def annotate_entity(label: str, text: str) -> str:
    """Encode all of `text` as one entity with `label`, replacing any markers in it."""
    return f"{MARKER_BY_LABEL[label]}{strip_markers(text)}{END_MARKER}"


def has_balanced_markers(text: str) -> bool:
    """Return whether every entity in the substring `text` has both its start and its end marker."""
    return not MARKER_PATTERN.search(ENTITY_PATTERN.sub("", text))


def from_record(record: AnnotatedRecord) -> str:
    """Encode the spans of `record` inline, without possessive suffixes. Overlapping spans are skipped."""
    text, segments, position = record["text"], [], 0
    for span in sorted(record["spans"], key=lambda span: span["start"]):
        name = _POSSESSIVE_PATTERN.sub("", text[span["start"] : span["end"]])
        if name.strip() and span["start"] >= position:
            segments += [text[position : span["start"]], MARKER_BY_LABEL[span["label"]], name, END_MARKER]
            position = span["start"] + len(name)
    return "".join(segments) + text[position:]


def to_record(text: str) -> AnnotatedRecord:
    """Decode the inline entities of `text` into a record with `text` and character-offset `spans`."""
    spans = []
    for index, match in enumerate(ENTITY_PATTERN.finditer(text)):
        marker, name = match.groups()
        start = match.start() - 2 * index + len(name) - len(name.lstrip())
        spans.append({"start": start, "end": start + len(name.strip()), "label": LABEL_BY_MARKER[marker]})
    return {"text": strip_markers(text), "spans": spans}
