"""Mentions: character ranges with the normalized words that identify their referent."""

import unicodedata
from collections.abc import Iterable, Iterator, Set
from functools import lru_cache
from itertools import compress, count
from operator import not_
from typing import NamedTuple

import regex

from .labels import CARD, IBAN, NATIONAL_ID, PERSON

_CACHE_SIZE = 1 << 16
_MAX_CACHED_CHARACTERS = 40

# Letters and digits form separate words, so that "lopez" is a word of "maria_lopez92".
WORD = regex.compile(r"[\p{L}\p{M}]+|\p{N}+")
# A range without line breaks or tabs, trimmed to alphanumeric or to non-whitespace characters.
ALPHANUMERIC_SEGMENT = regex.compile(r"[\p{L}\p{N}](?:[^\t\n\r\v\f\x85\u2028\u2029]*[\p{L}\p{N}\p{M}])?")
_LINE_SEGMENT = regex.compile(r"\S(?:[^\t\n\r\v\f\x85\u2028\u2029]*\S)?")
_UNCOVERED = regex.compile(rb"\x00+")

type Words = tuple[str, ...]


class Mention(NamedTuple):
    start: int
    end: int
    label: str
    words: Words


@lru_cache(maxsize=_CACHE_SIZE)
def normalize_word(word: str) -> str:
    """Return `word` case-folded and without diacritics."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def extract_words(text: str) -> Words:
    """Return the normalized words of `text`."""
    return tuple(map(normalize_word, WORD.findall(text)))


class _ChunkWords(dict[str, Words]):
    """A bounded cache of `extract_words`, for the short strings between spaces."""

    def __missing__(self, chunk: str) -> Words:
        words = extract_words(chunk)
        if len(self) >= _CACHE_SIZE:
            self.clear()
        if len(chunk) <= _MAX_CACHED_CHARACTERS:
            self[chunk] = words
        return words


_chunk_words = _ChunkWords()


def find_words(text: str, words: Set[str]) -> Iterator[regex.Match[str]]:
    """Yield the matches of `WORD` whose normalized form is in `words`, without a Python loop over all."""
    chunks = text.split(" ")
    is_selected = map(not_, map(words.isdisjoint, map(_chunk_words.__getitem__, chunks)))
    start = previous_index = 0
    for index in compress(count(), is_selected):
        start += sum(map(len, chunks[previous_index:index])) + index - previous_index
        previous_index = index
        for match in WORD.finditer(text, start, start + len(chunks[index])):
            if normalize_word(match[0]) in words:
                yield match


def create_mention(text: str, start: int, end: int, label: str) -> Mention:
    """Return a mention of an identifier, whose case and spacing do not affect its identity."""
    value = text[start:end]
    key = "".join(extract_words(value) if label in (CARD, IBAN, NATIONAL_ID) else value.casefold().split())
    return Mention(start, end, label, (key,))


def sort_by_length(mentions: Iterable[Mention]) -> list[Mention]:
    """Return `mentions`, longest first."""
    return sorted(mentions, key=lambda mention: mention.end - mention.start, reverse=True)


def resolve_overlaps(text: str, mentions: list[Mention]) -> list[Mention]:
    """Clip each mention to exclude earlier `mentions`, line breaks and tabs. Return them in text order."""
    coverage = bytearray(len(text) if mentions else 0)
    clipped = []
    for mention in mentions:
        start, end = mention.start, mention.end
        if coverage.find(0, start, end) < 0:  # The model and the index find most names twice.
            continue
        is_disjoint = coverage.find(1, start, end) < 0
        pattern = _LINE_SEGMENT if is_disjoint and mention.label != PERSON else ALPHANUMERIC_SEGMENT
        for gap in _UNCOVERED.finditer(bytes(coverage[start:end])):
            segments = pattern.finditer(text, start + gap.start(), start + gap.end())
            clipped += [Mention(segment.start(), segment.end(), *mention[2:]) for segment in segments]
        coverage[start:end] = b"\1" * (end - start)
    return sorted(clipped)
