"""Approximate declension of Polish and Russian names, by the suffix rules in `data/declensions.toml`."""

import re
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .inline_entities import ENTITY_PATTERN

_CASES = ("gen", "dat", "acc", "ins", "loc")
_RULES = tomllib.loads((Path(__file__).parent / "data" / "declensions.toml").read_text("utf-8"))
_WORD_PATTERN = re.compile(r"[^\W\d_]{3,}(?![\w.-])")
_FEMININE_ENDINGS = tuple("aая")


def inflect_entities(language: str, case: str, text: str) -> str:
    """Convert the entities of `text` from the nominative to `case`, where a suffix rule matches."""

    def inflect_entity(entity: re.Match[str]) -> str:
        is_feminine = entity[2].partition(" ")[0].endswith(_FEMININE_ENDINGS)
        return _WORD_PATTERN.sub(lambda word: _inflect_word(language, case, word[0], is_feminine), entity[0])

    return ENTITY_PATTERN.sub(inflect_entity, text)


def _inflect_word(language: str, case: str, word: str, is_feminine: bool) -> str:
    # A woman's surname is indeclinable unless it has a feminine ending.
    if not word.istitle() or (is_feminine and not word.endswith(_FEMININE_ENDINGS)):
        return word
    for pattern, endings in _RULES[language].items():
        if match := re.search(f"(?:{pattern})$", word):
            return word[: match.start()] + endings.split()[_CASES.index(case)]
    return word


INFLECTION_FILTERS: dict[str, Callable[[str], str]] = {
    f"{language}_{case}": partial(inflect_entities, language, case) for language in _RULES for case in _CASES
}
