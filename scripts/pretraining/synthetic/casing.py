"""Case transformations that preserve inline entity markers."""

import re
import unicodedata

from .inline_entities import ENTITY_PATTERN, strip_markers

_TITLE_STOP_WORDS = frozenset(
    ["a", "an", "and", "as", "at", "by", "for", "in", "of", "on", "or", "the", "to", "with"]
)
_FIRST_LETTER_PATTERN = re.compile(r"^[\uf7e0-\uf7fd]?[^\W\d_]")
_LOWERCASE_WORD_PATTERN = re.compile(r"(?<![\w'’.@/])[a-z]+\b")


def capitalize_first_letter(text: str) -> str:
    """Upper-case the first letter of `text`, which may follow an entity start marker."""
    return _FIRST_LETTER_PATTERN.sub(lambda match: match[0].upper(), text)


def to_title_case(text: str) -> str:
    """Capitalize each lower-case word of `text`, except non-initial stop words."""
    capitalized = _LOWERCASE_WORD_PATTERN.sub(
        lambda match: match[0] if match[0] in _TITLE_STOP_WORDS else match[0].capitalize(), text
    )
    return capitalize_first_letter(capitalized)


def lowercase_entities(text: str) -> str:
    """Lower-case the entities in `text`, and leave the rest unchanged."""
    return ENTITY_PATTERN.sub(lambda match: match[0].lower(), text)


def strip_accents(text: str) -> str:
    """Remove combining diacritics from the NFD form of `text`."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


def to_slug(text: str) -> str:
    """Reduce `text` to unannotated lower-case ASCII, for use in an e-mail address, URL or user name."""
    return re.sub("[^a-z0-9]", "", strip_accents(strip_markers(text)).lower()) or "info"
