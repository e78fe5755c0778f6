"""Stores the teacher's labels without their text, as one `SOURCE.jsonl.xz` for each source.

A line is `[start, length, checksum, spans]`. `start` is a character offset in the source's text, and each
span is `[start, end, label]`, relative to the passage.
"""

import json
import lzma
from collections.abc import Mapping
from pathlib import Path

from spacy_bilstm_crf.errors import InputError
from spacy_bilstm_crf.io.atomic import write_atomically

from ..pretraining.records import AnnotatedRecord, build_record
from .texts import TextRange, compute_checksum

LABELS_DIRECTORY = Path(__file__).parent / "labels"

type LabelledPassages = dict[TextRange, AnnotatedRecord]


def read_labels(directory: Path, source: str, source_text: str) -> LabelledPassages:
    """Read the stored labels of `source`. Raise InputError if a passage of `source_text` has changed."""
    passages: LabelledPassages = {}
    if (path := _get_path(directory, source)).exists():
        for line_number, line in enumerate(lzma.decompress(path.read_bytes()).splitlines(), 1):
            start, length, checksum, spans = json.loads(line)
            text = source_text[start : start + length]
            if compute_checksum(text) != checksum:
                raise InputError(
                    f"{path}, line {line_number}: checksum mismatch at offset {start} of {source}.txt.gz."
                )
            passages[TextRange(start, text)] = build_record(text, spans)
    return passages


def write_labels(directory: Path, source: str, passages: Mapping[TextRange, AnnotatedRecord]) -> None:
    """Replace the stored labels of `source` by `passages`, atomically."""
    rows = (
        [start, len(text), compute_checksum(text), [list(span.values()) for span in record["spans"]]]
        for (start, text), record in sorted(passages.items())
    )
    content = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
    with write_atomically(_get_path(directory, source)) as temporary_path:
        temporary_path.write_bytes(lzma.compress(content.encode()))


def _get_path(directory: Path, source: str) -> Path:
    return directory / f"{source}.jsonl.xz"
