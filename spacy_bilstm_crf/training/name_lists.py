"""Reads the lists of known entity names that `--names` takes."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..corpus import Sources
from ..corpus.columns.names import match_column_names
from ..corpus.listing import to_paths
from ..corpus.spelling import get_label_key, normalize_nfc
from ..errors import InputError
from ..io.compression import split_suffixes
from ..io.delimited import detect_delimiter, read_csv_rows
from ..io.header import MAX_HEADER_ROWS, Row, TableHeader, detect_header, has_content
from ..io.text import read_text
from ..pipeline.component import MAX_LABELS

MAX_BYTES = 50_000_000
MAX_NAME_CHARACTERS = 500
_NAME_COLUMNS = ("(entity)?names?", "patterns?", "text", "terms?", "entity")
_LABEL_COLUMNS = tuple(f"(entity|ner)?{name}s?" for name in ("label", "type", "category", "tag", "class"))
_INNER_TAB = re.compile(r"\S *+\t[\t ]*+\S")
_LITERAL_ATTRIBUTES = {"ORTH", "TEXT", "LOWER"}

type NameEntry = tuple[int, str, str]  # The line number, the name and its label.


def read_names(sources: Sources, nlp: Language, encoding: str | None = None) -> list[Doc]:
    """Return a Doc for each distinct (name, label) pair of `sources`. One entity covers the whole Doc."""
    pairs: dict[tuple[str, str], None] = {}
    for path in to_paths(sources):
        file_pairs: dict[tuple[str, str], None] = {}
        spellings: dict[str, str] = {}
        for line, name, label in _parse_entries(path, read_text(path, encoding, MAX_BYTES).text):
            name, label = normalize_nfc(" ".join(name.split())), normalize_nfc(label.strip())
            if not name or not label:
                raise InputError(f"{path}, line {line}: a name and its label are both required.")
            if len(name) > MAX_NAME_CHARACTERS:
                limit = f"a name may have {MAX_NAME_CHARACTERS} characters at most"
                raise InputError(f"{path}, line {line}: {limit}, got {len(name)}.")
            if (spelling := spellings.setdefault(get_label_key(label), label)) != label:
                raise InputError(
                    f"{path}, line {line}: the label {label!r} is spelled {spelling!r} on an earlier line. "
                    "Use one spelling, or give distinct labels distinct names."
                )
            file_pairs[name, label] = None
        if not file_pairs:
            raise InputError(f"{path} has no names.")
        label_count = len({label for _, label in file_pairs})
        if label_count > min(len({name for name, _ in file_pairs}), MAX_LABELS):
            raise InputError(f"{path} has too many labels ({label_count}). Is the name in the first column?")
        pairs |= file_pairs
    docs = [nlp.make_doc(name) for name, _ in pairs]
    for doc, (_, label) in zip(docs, pairs):
        doc.set_ents([Span(doc, 0, len(doc), label)])
        for token in doc:  # Otherwise "St. Louis" would be split into two sentences.
            token.is_sent_start = token.i == 0
    return docs


def _parse_entries(path: Path, text: str) -> Iterator[NameEntry]:
    suffix, _ = split_suffixes(path)
    lines = io.StringIO(text, newline="")
    if suffix == ".jsonl":
        return (_parse_pattern(path, number, line) for number, line in enumerate(lines, 1) if line.strip())
    if suffix in (".csv", ".tsv") or (suffix == ".txt" and _INNER_TAB.search(text)):
        return _parse_table(path, lines, detect_delimiter(text[:100_000]) if suffix == ".csv" else "\t")
    if suffix == ".txt":
        label = path.name.partition(".")[0]
        return ((number, line, label) for number, line in enumerate(lines, 1) if line.strip())
    raise InputError(f"{path}: a list of names must be a .txt, .csv, .tsv or .jsonl file.")


def _parse_table(path: Path, lines: io.StringIO, delimiter: str) -> Iterator[NameEntry]:
    """Without a header, the name is in the first column and the label in the second."""
    rows = [(line, list(map(str.strip, cells))) for line, cells in read_csv_rows(lines, delimiter, str(path))]
    rows = list(filter(has_content, rows))
    header, columns = _find_header(rows)
    width = max(len(header.names), 2)
    for line, cells in rows:
        if line <= header.number or cells[:width] == header.names:
            continue
        if len(cells) <= max(columns) or any(cells[width:]):
            raise InputError(
                f"{path}, line {line}: expected {width} cells, with a name and its label, but found "
                f'{len(cells)}. A wider table needs a header with the columns "name" and "label".'
            )
        yield line, cells[columns[0]], cells[columns[1]]


def _find_header(rows: list[Row]) -> tuple[TableHeader, tuple[int, int]]:
    """Return the header, which may follow a title, and the indices of the name and label columns."""
    header = detect_header(rows, lambda row: all(_match_columns(row[1])), allow_wide_title=True)
    if header.is_recognized:
        name_indices, label_indices = _match_columns(header.names)
        return header, (name_indices[0], label_indices[0])
    # With other column names, the header is above the first row whose second cell is typical of labels.
    pairs = {(cells[0], cells[1]) for _, cells in rows if len(cells) > 1 and cells[1]}
    label_counts = Counter(label.casefold() for _, label in pairs)
    case_counts = Counter(_get_case(label) for _, label in pairs)
    header = TableHeader()
    for line, cells in rows[:MAX_HEADER_ROWS]:
        if len(cells) < 2 or not cells[1]:
            continue
        label_indices = _match_columns(cells[:2])[1]
        is_typical = 2 * case_counts[_get_case(cells[1])] >= len(pairs)
        if label_counts[cells[1].casefold()] > 1 or (is_typical and not label_indices):
            break
        header = TableHeader(line, cells[:2])  # The columns of a wider table cannot be inferred.
        if label_indices:
            return header, (1 - label_indices[0], label_indices[0])
    return header, (0, 1)


def _match_columns(names: Sequence[str]) -> tuple[list[int], list[int]]:
    return match_column_names(names, _NAME_COLUMNS), match_column_names(names, _LABEL_COLUMNS)


def _get_case(label: str) -> tuple[bool, bool]:
    return label.isupper(), label.islower()


def _parse_pattern(path: Path, number: int, line: str) -> NameEntry:
    """Parse an `entity_ruler` pattern, which must match a literal name."""
    try:
        record = json.loads(line)
    except ValueError, RecursionError:
        raise InputError(f"{path}, line {number}: this is not valid JSON.") from None
    match record:
        case {"label": str(label), "pattern": str(name)}:
            return number, name, label
        case {"label": str(label), "pattern": list(tokens)} if all(map(_is_literal_token, tokens)):
            return number, " ".join(word for token in tokens for word in token.values()), label
    raise InputError(
        f'{path}, line {number}: expected a name, as in {{"label": "DRUG", "pattern": "aspirin"}}.'
    )


def _is_literal_token(token: object) -> bool:
    return (
        isinstance(token, dict)
        and len(token) == 1
        and all(key.upper() in _LITERAL_ATTRIBUTES and isinstance(word, str) for key, word in token.items())
    )
