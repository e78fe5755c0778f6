"""Reads the openly licensed corpora, and splits them into documents, passages and sentences."""

import random
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..pretraining.columns import read_gzip_text

# With its punctuation, a passage is about as long as the windows on which the teacher was trained.
_MAX_PASSAGE_WORDS = 95
_SENTENCE_BOUNDARY_PATTERN = re.compile(r"\n+|(?<=[a-z0-9)]{3}[.?!])[\"”]? (?=[A-Z\"“])")


class TextRange(NamedTuple):
    """A document or passage, and its character offset in the text of its source."""

    start: int
    text: str

    @property
    def end(self) -> int:
        """The offset after the last character."""
        return self.start + len(self.text)


def compute_checksum(text: str) -> int:
    """Return the CRC-32 of `text` in UTF-8."""
    return zlib.crc32(text.encode())


def read_source(corpora: Path, source: str) -> str:
    """Read the text of `source`, in which blank lines separate documents."""
    return read_gzip_text(corpora / "open-english" / f"{source}.txt.gz")


def split_documents(source_text: str) -> Iterator[TextRange]:
    """Split `source_text` at blank lines."""
    start = 0
    for text in source_text.split("\n\n"):
        yield TextRange(start, text)
        start += len(text) + 2


def sample_passages(source_text: str) -> Iterator[TextRange]:
    """Yield the distinct passages of `source_text`, with its documents in a fixed random order."""
    documents = list(split_documents(source_text))
    random.Random(0).shuffle(documents)
    seen_texts = set()
    for document in documents:
        offset = 0
        for text in split_passages(document.text):
            offset = document.text.index(text, offset)
            if text not in seen_texts:
                seen_texts.add(text)
                yield TextRange(document.start + offset, text)
            offset += len(text)


def split_sentences(text: str) -> Iterator[str]:
    """Split `text` into lines and sentences, each with its trailing whitespace."""
    ends = [*(match.end() for match in _SENTENCE_BOUNDARY_PATTERN.finditer(text)), len(text)]
    return (text[start:end] for start, end in zip([0, *ends], ends))


def split_passages(text: str) -> Iterator[str]:
    """Group the sentences of `text` into passages of up to `_MAX_PASSAGE_WORDS` words."""
    passage = ""
    for sentence in split_sentences(text):
        if passage and len(f"{passage}{sentence}".split()) > _MAX_PASSAGE_WORDS:
            yield passage.strip()
            passage = ""
        passage += sentence
    if passage.strip():
        yield passage.strip()
