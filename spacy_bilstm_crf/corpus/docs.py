"""Construction of Docs from records, and DocBin serialization."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, IDX, LENGTH, ORTH, SENT_START, SPACY
from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..io.atomic import write_atomically
from .alignment import align_spans
from .read_report import ReadReport
from .records import TextRecord, TokenRecord

# The values of Token.ent_iob.
_MISSING, _INSIDE, _OUTSIDE, _BEGIN = range(4)


def build_docs(record: TokenRecord | TextRecord | bytes, nlp: Language, report: ReadReport) -> Iterator[Doc]:
    """Yield Docs within `nlp.max_length` for `record`, and count them in `report`. Bytes are a DocBin."""
    docs = _load_docs(record, nlp, report) if isinstance(record, bytes) else [_make_doc(record, nlp, report)]
    for doc in docs:
        for segment in _split_long_doc(doc, nlp.max_length, report):
            _update_counts(segment, report)
            yield segment


def write_docs(docs: Iterable[Doc], path: Path) -> None:
    """Write the tokens, sentence starts and entities of `docs` atomically to the DocBin `path`."""
    docbin = DocBin(attrs=["ENT_IOB", "ENT_TYPE", "SENT_START"])
    for doc in docs:
        _add_doc(docbin, doc)
    with write_atomically(path) as temporary_path:
        docbin.to_disk(temporary_path)


def _add_doc(docbin: DocBin, doc: Doc) -> None:
    """Replace `DocBin.add`, which collects nine strings of every token in Python, whatever it stores."""
    if doc.spans:
        docbin.add(doc)
        return
    columns = doc.to_array([*docbin.attrs, SPACY])
    docbin.tokens.append(columns[:, :-1])
    docbin.spaces.append(columns[:, -1:].astype(bool))
    docbin.flags.append({"has_unknown_spaces": doc.has_unknown_spaces})
    docbin.cats.append(doc.cats)
    docbin.span_groups.append(doc.spans.to_bytes())
    keys: set[Any] = set(doc.to_array([ORTH, ENT_TYPE]).ravel().tolist())
    docbin.strings.update(doc.vocab.strings[key] for key in keys)


def _load_docs(data: bytes, nlp: Language, report: ReadReport) -> list[Doc]:
    report.add_layout("spaCy DocBin")
    try:
        return list(DocBin().from_bytes(data).get_docs(nlp.vocab))
    except ValueError, KeyError, TypeError, IndexError:
        raise report.make_error("the file is corrupt, or not a DocBin. Convert its source again.") from None


def _make_doc(record: TokenRecord | TextRecord, nlp: Language, report: ReadReport) -> Doc:
    # Without `spaces`, spaCy trains on these tokens. With them, it retokenizes the text.
    spaces = None
    if isinstance(record, TextRecord) and record.token_ranges is not None:
        record, _ = align_spans(record, record.token_ranges, report)
    elif isinstance(record, TextRecord):
        token_ranges = nlp.tokenizer(record.text).to_array([IDX, LENGTH]).cumsum(axis=1)
        record, spaces = align_spans(record, token_ranges.tolist(), report)
    doc = Doc(nlp.vocab, words=record.words, spaces=spaces)
    annotations = np.zeros((3, len(doc)), dtype=np.uint64)
    iob, labels, sentence_starts = annotations
    iob[:] = _OUTSIDE
    if record.missing:
        iob[record.missing] = _MISSING
    for start, end, label in record.entities:
        iob[start:end] = _INSIDE
        iob[start] = _BEGIN
        labels[start:end] = nlp.vocab.strings.add(label)
    if record.sentence_starts:
        sentence_starts.view(np.int64)[:] = -1
        sentence_starts[record.sentence_starts] = 1
    else:
        sentence_starts[:1] = 1
    return doc.from_array([ENT_IOB, ENT_TYPE, SENT_START], annotations.T)  # type: ignore[arg-type]


def _split_long_doc(doc: Doc, max_length: int, report: ReadReport) -> Iterator[Doc]:
    if not len(doc) or doc[-1].idx + len(doc[-1]) < max_length:
        yield doc
        return
    number = report.document_count + 1
    offsets, lengths, iob, sentence_starts = doc.to_array([IDX, LENGTH, ENT_IOB, SENT_START]).view(np.int64).T
    # Prefer to split at a sentence start, then after a newline or full stop, and never inside an entity.
    follows_break = np.array([False, *("\n" in token.text or token.text == "." for token in doc[:-1])])
    priorities = np.where(iob == _INSIDE, 0, 1 + follows_break + 2 * (sentence_starts == 1))
    start = 0
    while start < len(doc):
        end = int(np.searchsorted(offsets + lengths, offsets[start] + max_length))
        if end == start:
            raise report.make_error(f"document {number} has a token of over {max_length:,} characters.")
        if end < len(doc):
            end -= int(priorities[end : (start + end) // 2 : -1].argmax())
        segment = doc[start:end].as_doc()
        segment.has_unknown_spaces = doc.has_unknown_spaces
        yield segment
        start = end
    report.add_repair(1, f"split document {number}, which has over {max_length:,} characters")


def _update_counts(doc: Doc, report: ReadReport) -> None:
    iob, labels, sentence_starts = doc.to_array([ENT_IOB, ENT_TYPE, SENT_START]).T.tolist()
    report.document_count += 1
    report.sentence_count += 0 if 0 in sentence_starts else sentence_starts.count(1)
    report.token_count += len(doc)
    report.missing_token_count += iob.count(_MISSING)
    strings = doc.vocab.strings
    report.labels.update(strings[label] for code, label in zip(iob, labels) if label and code == _BEGIN)
