"""Faster equivalents of the lexical attribute getters that spaCy calls for each new lexeme."""

import string
import sys
from collections.abc import Callable, Container
from functools import lru_cache, partial
from operator import itemgetter
from types import FunctionType
from typing import Any, cast

from spacy.lang import lex_attrs
from spacy.lang.norm_exceptions import BASE_NORMS
from spacy.vocab import Vocab

type _Getter = Callable[[str], Any]

_MAX_WORD_LENGTH, _MAX_SHAPE_LENGTH = 200, 100
_SHAPE_TABLE = bytes.maketrans(
    (string.ascii_letters + string.digits).encode(), b"x" * 26 + b"X" * 26 + b"0" * 10
)
# The modules whose `like_num` accepts a word only if it is in their lists of numerals.
_NUMBER_MODULES = {
    lex_attrs.__name__,
    *(
        f"spacy.lang.{language}.lex_attrs"
        for language in ["da", "en", "es", "fr", "nl", "pl", "pt", "ru", "sv"]
    ),
}
_DELIMITERS = [*"()[]{}<>\"'`«»‘’‚‛“”„‟‹›❮❯", "''", "``"]


@lru_cache(maxsize=4096)
def _get_cached_shape(pattern: bytes) -> str:
    return lex_attrs.word_shape(pattern.decode())


def _get_shape(text: str) -> str:
    if text.isalpha() and text[1:].islower() and len(text) < _MAX_SHAPE_LENGTH:
        return ("Xxxxx" if text[0].isupper() else "xxxx")[: len(text)]
    return _get_cached_shape(text[:_MAX_WORD_LENGTH].encode().translate(_SHAPE_TABLE))


def _get_norm(text: str) -> str:
    return BASE_NORMS.get(text) or text.lower()


def _is_stop_word(stop_words: Container[str], text: str) -> bool:
    return text.lower() in stop_words


def _is_punctuation(text: str) -> bool:
    return not text.isalnum() and lex_attrs.is_punct(text)


def _is_currency(text: str) -> bool:
    return not text.isalnum() and lex_attrs.is_currency(text)


def _is_number(like_num: _Getter, numerals: Container[str], text: str) -> bool:
    # Portuguese ignores the ordinal indicators, which are letters.
    is_word = text.isalnum() and text[0].isalpha() and "º" not in text and "ª" not in text
    return (text.lower() in numerals if is_word else text[0] not in "@#") and like_num(text)


def _is_email(text: str) -> bool:
    return "@" in text and lex_attrs.like_email(text)


def _is_url(text: str) -> bool:
    """Evaluate `like_url`, masking late colons, at each of which spaCy would rescan the remaining text."""
    if "." not in text and "/" not in text:
        return False
    return lex_attrs.like_url(text[:_MAX_WORD_LENGTH] + text[_MAX_WORD_LENGTH:].replace(":", "~"))


_FAST_GETTERS: dict[_Getter, _Getter] = {
    lex_attrs.lower: str.lower,
    lex_attrs.prefix: itemgetter(0),
    lex_attrs.suffix: itemgetter(slice(-3, None)),
    lex_attrs.is_alpha: str.isalpha,
    lex_attrs.is_ascii: str.isascii,
    lex_attrs.is_digit: str.isdigit,
    lex_attrs.is_lower: str.islower,
    lex_attrs.is_space: str.isspace,
    lex_attrs.is_title: str.istitle,
    lex_attrs.is_upper: str.isupper,
    lex_attrs.is_punct: _is_punctuation,
    lex_attrs.is_currency: _is_currency,
    lex_attrs.word_shape: _get_shape,
    lex_attrs.like_email: _is_email,
    lex_attrs.like_url: _is_url,
}
_FAST_GETTERS |= {
    getter: frozenset(filter(getter, _DELIMITERS)).__contains__
    for getter in (
        lex_attrs.is_bracket,
        lex_attrs.is_quote,
        lex_attrs.is_left_punct,
        lex_attrs.is_right_punct,
    )
}


def _select_fast_getter(getter: _Getter) -> _Getter:
    match getter:
        case partial(func=lex_attrs.is_stop, keywords={"stops": stop_words}):
            return partial(_is_stop_word, stop_words)
        case partial(func=lex_attrs.get_lang, keywords={"lang": str(language)}):
            return language.format  # A constant function in C: `format` ignores unused arguments.
        case partial(args=(lex_attrs.lower, (table,))) if table is BASE_NORMS:
            return _get_norm
        case FunctionType(__name__="like_num", __module__=module) if module in _NUMBER_MODULES:
            lists = (getattr(sys.modules[module], name, ()) for name in ("_num_words", "_ordinal_words"))
            return partial(_is_number, getter, frozenset().union(*lists))
    return _FAST_GETTERS.get(getter, getter)


def install_fast_getters(vocab: Vocab) -> None:
    """Replace spaCy's default attribute getters in `vocab`. Language and user overrides are kept."""
    getters = cast(Any, vocab).lex_attr_getters
    getters.update({name: _select_fast_getter(getter) for name, getter in getters.items()})
