"""Validation of one file's span offsets, and decoding of its tags. Does not import spaCy."""

from collections.abc import Iterator

from .formats.fields import replace_surrogates
from .listing import convert_zip_errors
from .offsets import CHARACTERS, OffsetUnit, detect_offset_unit, get_offset_error, has_ambiguous_offsets
from .read_report import DropCause, ReadReport, quote_text
from .recognition import read_documents
from .records import EntitySpan, OffsetHint, RawAnnotatedText, RawDocument, TextRecord, TokenRecord
from .source import CorpusFile, pause_garbage_collection
from .spelling import normalize_nfc
from .tags import TagDecoder


def read_records(source: CorpusFile) -> Iterator[TokenRecord | TextRecord]:
    """Yield the validated, non-empty records of `source`."""
    report = source.report
    unit: OffsetUnit | None = None
    with convert_zip_errors(report.path):
        for document in _decode_tags(read_documents(source), source):
            if isinstance(document, TokenRecord):
                if document.words:
                    yield document
                continue
            record = document.record
            if unit is None and has_ambiguous_offsets(document):
                unit = detect_offset_unit(reread_texts(source))
                if unit != CHARACTERS:
                    report.add_repair(record.line, f"read the offsets of the whole file as {unit}")
            _add_valid_spans(document, unit or CHARACTERS, report)
            if record.text:
                record.text = replace_surrogates(record.text, record.line, report)
                yield record
            else:
                report.add_repair(record.line, "skipped a record with no text")


def reread_texts(source: CorpusFile) -> Iterator[RawAnnotatedText]:
    """Yield the unvalidated texts of `source` in a separate pass, which does not modify its report."""
    documents = read_documents(source.copy_with_new_report())
    yield from (document for document in documents if isinstance(document, RawAnnotatedText))


def _decode_tags(
    documents: Iterator[RawDocument], source: CorpusFile
) -> Iterator[RawAnnotatedText | TokenRecord]:
    for document in documents:
        if isinstance(document, RawAnnotatedText):
            yield document
            continue
        # Scheme detection needs every tag, so the rest of the file is buffered.
        with pause_garbage_collection():
            items = [document, *documents]
            sentences = [sentence for item in items if isinstance(item, list) for sentence in item]
            decoder = TagDecoder(sentences, source.options, source.report)
            records = [decoder.decode_document(item) if isinstance(item, list) else item for item in items]
        yield from records


def _add_valid_spans(document: RawAnnotatedText, unit: OffsetUnit, report: ReadReport) -> None:
    record, raw_spans, hint = document
    line, text = record.line, record.text
    spans = raw_spans if hint is OffsetHint.EXACT else unit.to_characters(text, raw_spans)
    for raw_span, span in zip(raw_spans, spans):
        if error := get_offset_error(text, span):
            if span is not raw_span and -1 in span[:2]:
                error = f"has offsets {raw_span.start} to {raw_span.end}, which are invalid as {unit}"
            span_text = raw_span.text or text[raw_span.start : raw_span.end]
            report.drop_span(line, span_text, span.label, error, DropCause.INVALID_OFFSETS)
            # The entity is at an unknown position in the text, so no token can be assumed to be O.
            record.is_complete = False
        elif span.label == "O":
            report.add_repair(line, f"read O {quote_text(text[span.start : span.end])} as no entity")
        elif span.label and not span.skip_reason:
            label = normalize_nfc(replace_surrogates(span.label, line, report))
            record.spans.append(EntitySpan(span.start, span.end, label))
        else:
            record.missing_ranges.append((span.start, span.end))
            if span.skip_reason:
                report.drop_span(line, text[span.start : span.end], span.label, span.skip_reason)
