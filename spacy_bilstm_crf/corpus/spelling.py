"""Equivalent spellings of names and labels."""

import unicodedata

import regex

# Not #, +, * or a final hyphen, which distinguish C from C#, and the grade A from A-.
_IGNORED_CHARACTERS = regex.compile(r"(?<=\p{L})[\s\p{Pc}\p{Pd}./]++(?=\p{L})|\p{Cf}")
_SURROUNDING_CHARACTERS = " .,:;'\""


def normalize_nfc(text: str) -> str:
    """Compose the accents of `text`, so that canonically equivalent strings compare equal."""
    return unicodedata.normalize("NFC", text)


def get_label_key(label: str) -> str:
    """Return a key that is equal for labels that differ only in case, width or separating punctuation."""
    folded = unicodedata.normalize("NFKC", label).casefold()
    return _IGNORED_CHARACTERS.sub("", folded).strip(_SURROUNDING_CHARACTERS) or folded
