"""The pretrained models and the language codes that select them. A new language or model is one entry."""

import re
from pathlib import Path
from typing import NamedTuple

lazy from spacy.util import find_matching_language

from .. import ENGLISH
from ..errors import InputError


class PretrainedModel(NamedTuple):
    name: str  # as it appears in messages
    directory: Path
    languages: tuple[str, ...]  # spaCy's codes


MULTILINGUAL = ENGLISH.with_name("multilingual")
MODELS = (
    PretrainedModel("English", ENGLISH, ("en",)),
    PretrainedModel(
        "multilingual", MULTILINGUAL, ("da", "de", "es", "fr", "it", "nb", "nl", "pl", "pt", "ru", "sv", "xx")
    ),
)
MODELS_BY_LANGUAGE = {language: model for model in MODELS for language in model.languages}
DEFAULT_LANGUAGE = "en"
MIXED_LANGUAGE = "xx"
# For help texts and error messages.
LANGUAGE_LIST = ", ".join(sorted(MODELS_BY_LANGUAGE)).replace(
    MIXED_LANGUAGE, f"{MIXED_LANGUAGE} (mixed text)"
)

_ALIASES = {"no": "nb", "nor": "nb"}
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:[-_](?:[a-z]{2}|[0-9]{3}))?")


def normalize_language(code: str) -> str:
    """Return spaCy's spelling of the ISO 639 `code`, such as de for DE, deu and de-AT, else `code`."""
    if code in MODELS_BY_LANGUAGE or not (match := _LANGUAGE_TAG.fullmatch(code.lower())):
        return code
    return _ALIASES.get(match[1]) or find_matching_language(match[1]) or match[1]


def find_language(name: object) -> str | None:
    """Return the key of `MODELS_BY_LANGUAGE` that `name` spells, or None. A Path is never a language."""
    language = normalize_language(name) if isinstance(name, str) else None
    return language if language in MODELS_BY_LANGUAGE else None


def resolve_language(code: str) -> str:
    """Return the key of `MODELS_BY_LANGUAGE` that `code` spells. Raise InputError if there is none."""
    if (language := find_language(code)) is None:
        raise InputError(
            f"There is no pretrained model for the language {code!r}. Use one of {LANGUAGE_LIST}."
        )
    return language
