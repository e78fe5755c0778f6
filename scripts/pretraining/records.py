"""Model-labelled passages as JSONL records, and post-processing of the teacher's spans."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spacy_bilstm_crf.io.atomic import write_atomically

type AnnotatedRecord = dict[str, Any]  # `text`, `spans` and optionally `unknown`, for `distill --labelled`
type SpanTuple = tuple[int, int, str]  # Start offset, end offset and label.

_POSSESSIVE_PATTERN = re.compile(r"(?i)(?<=\w)['’]s$|(?<=\ws)['’]$|(?<=\w\.)['’]s$")
_ADDRESS_PATTERN = re.compile(r"(?<!\w)@\w+|[\w.+-]+@[\w-]+\.[\w.]+|(?:https?://|www\.)\S+")
_MARKUP_PATTERN = re.compile(r"[][<>*|`{}\t]")


def build_record(text: str, entities: Iterable[SpanTuple]) -> AnnotatedRecord:
    """Build a record of `text` with `entities` as its sorted spans."""
    spans = [{"start": start, "end": end, "label": label} for start, end, label in sorted(entities)]
    return {"text": text, "spans": spans}


def get_span_tuples(record: AnnotatedRecord) -> list[SpanTuple]:
    """Return the spans of `record` as tuples."""
    return [(span["start"], span["end"], span["label"]) for span in record["spans"]]


def clean_records(records: Iterable[AnnotatedRecord]) -> Iterator[AnnotatedRecord]:
    """Trim possessive suffixes from spans, and drop spans that overlap a user name, e-mail address or URL.

    A record with markup inside a span is dropped, because that indicates that the teacher mistokenized it.
    """
    for record in records:
        text = record["text"]
        addresses = list(_ADDRESS_PATTERN.finditer(text)) if re.search("@|//|www", text) else []
        entities = [
            (start, start + len(_POSSESSIVE_PATTERN.sub("", text[start:end])), label)
            for start, end, label in get_span_tuples(record)
            if not any(address.start() < end and start < address.end() for address in addresses)
        ]
        if not any(_MARKUP_PATTERN.search(text, start, end) for start, end, _ in entities):
            yield record | build_record(text, entities)


def read_records(path: Path) -> list[AnnotatedRecord]:
    """Read the JSONL file at `path`."""
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write_records(records: Iterable[AnnotatedRecord], path: Path) -> None:
    """Write `records` to `path` as JSONL, atomically."""
    with write_atomically(path) as temporary_path, temporary_path.open("w", encoding="utf8") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records)
