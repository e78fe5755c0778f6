"""Text normalization: removal of invisible characters, HTML entity decoding and NFC composition."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from html.entities import html5
from typing import NamedTuple

import numpy as np

# Unicode's default ignorable code points (zero-width spaces and joiners, directional marks, soft hyphens),
# and ANSI color escape sequences, which are common in logs.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e0fff]+|\x1b\\[[0-9;]{0,40}[mK]"
)
_HTML_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});")
# Latin, Greek, Cyrillic, punctuation and emoji that are visible, in NFC, and never compose with one another.
_STABLE_TEXT = re.compile(
    "[\\0-\xac\xae-\u02ff\u0388-\u0482\u048a-\u052f"
    "\u2010-\u2027\u202f-\u205e\u20a0-\u20c0\u2600-\u27bf\U0001f300-\U0001faff]*+"
)
_ASCII_BYTES = bytes(range(128))
_COMPOSABLE_RUN = re.compile(r"[\0-\x7f]?[^\0-\x7f]+")
# Canonical ordering of combining marks takes quadratic time, and no language approaches this limit.
_MAX_COMBINING_MARKS = 30
# Latin ligatures, full-width ASCII, and the bold and italic alphabets that social media use as fonts.
_VARIANTS = [range(0xFB00, 0xFB07), range(0xFF01, 0xFF5F), range(0x1D400, 0x1D6A4), range(0x1D7CE, 0x1D800)]
_NFKC_FORMS = {code: unicodedata.normalize("NFKC", chr(code)) for codes in _VARIANTS for code in codes}

type _Edit = tuple[int, int, str]


class NormalizedText(NamedTuple):
    """A normalized text, with the start and end offset of each of its characters in the original."""

    text: str
    starts: np.ndarray
    ends: np.ndarray


def is_trivially_normalized(text: str) -> bool:
    """Return True if a cheap check proves that `text` is normalized. False is inconclusive."""
    is_stable = text.isascii() or _STABLE_TEXT.fullmatch(text) is not None
    return is_stable and "&" not in text and "\x1b" not in text


def normalize_word(word: str) -> str:
    """Return the lookup form of `word`, which is empty if all its characters are invisible."""
    if not _is_normalized(word):
        for find_edits in (_find_invisibles, _find_html_entities, _find_compositions):
            word = _apply_edits(word, find_edits(word))
    return word if word.isascii() else word.translate(_NFKC_FORMS)


def normalize_text(text: str) -> NormalizedText | None:
    """Normalize `text` for tokenization, or return None if it is already normalized."""
    if is_trivially_normalized(text) or _is_normalized(text):
        return None
    normalized: NormalizedText | None = None
    for find_edits in (_find_invisibles, _find_visible_entities, _find_compositions):
        if edits := list(find_edits(text)):
            offsets = normalized[1:] if normalized else (np.arange(len(text)), np.arange(1, len(text) + 1))
            text = _apply_edits(text, edits)
            normalized = NormalizedText(text, *_remap_offsets(offsets[0], offsets[1], edits))
    return normalized


def _is_normalized(text: str) -> bool:
    """Return whether no edit applies to `text`. Regexes are slow, so one scans only the non-ASCII part."""
    non_ascii = text.encode("utf-8", "surrogatepass").translate(None, _ASCII_BYTES).decode("utf-8", "replace")
    if "\x1b" in text or _INVISIBLE.search(non_ascii) or _HTML_ENTITY.search(text):
        return False
    return unicodedata.is_normalized("NFC", text)


def _apply_edits(text: str, edits: Iterable[_Edit]) -> str:
    segments, offset = list[str](), 0
    for start, end, replacement in edits:
        segments += text[offset:start], replacement
        offset = end
    return "".join(segments) + text[offset:]


def _remap_offsets(starts: np.ndarray, ends: np.ndarray, edits: list[_Edit]) -> tuple[np.ndarray, np.ndarray]:
    """Update the offsets for `edits`. A replacement's first character spans the edit; the rest are empty."""
    counts, ends = np.ones(len(starts), np.int64), ends.copy()
    for start, end, replacement in edits:
        counts[start:end] = 0
        counts[start], ends[start] = len(replacement), ends[end - 1]
    sources = np.repeat(np.arange(len(counts)), counts)
    is_first = np.diff(sources, prepend=-1) > 0
    return np.where(is_first, starts[sources], ends[sources]), ends[sources]


def _find_invisibles(text: str) -> Iterator[_Edit]:
    return ((*match.span(), "") for match in _INVISIBLE.finditer(text))


def _find_html_entities(text: str) -> Iterator[_Edit]:
    for match in _HTML_ENTITY.finditer(text):
        if match[0][1] == "#" or match[0][1:] in html5:
            yield *match.span(), _INVISIBLE.sub("", html.unescape(match[0]))


def _find_visible_entities(text: str) -> Iterator[_Edit]:
    """Skip whitespace entities, which are split as markup so that no token mixes them with whitespace."""
    return (edit for edit in _find_html_entities(text) if not edit[2].isspace())


def _find_compositions(text: str) -> Iterator[_Edit]:
    if unicodedata.is_normalized("NFC", text):
        return
    for run in _COMPOSABLE_RUN.finditer(text):
        start = run.start()
        for end in range(start + 1, run.end() + 1):
            is_extensible = end < run.end() and end - start <= _MAX_COMBINING_MARKS
            if is_extensible and _can_compose(text[start:end], text[end]):
                continue
            if (composed := _to_nfc(text[start:end])) != text[start:end]:
                yield start, end, composed
            start = end


def _can_compose(cluster: str, character: str) -> bool:
    if unicodedata.combining(character):
        return not cluster.isspace()
    return _to_nfc(cluster + character) != _to_nfc(cluster) + _to_nfc(character)


def _to_nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)
