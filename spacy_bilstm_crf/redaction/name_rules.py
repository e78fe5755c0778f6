"""Rules that correct the model's people: a name after a cue is one, and an eponym is not."""

from collections.abc import Iterator

import regex

from ..lang.en import (
    CAPITALIZED_HONORIFICS,
    EPONYMS,
    FIELD_LABELS,
    HONORIFICS,
    MEDICAL_NOUNS,
    RELATIVES,
    SOFTWARE_NAMES,
    SOFTWARE_NOUNS,
    SOFTWARE_VERBS,
)
from .mentions import extract_words, find_words, normalize_word
from .names import NON_NAME_WORDS

_WORD = r"\p{Lu}[\p{L}\p{M}]*+(?:['’-](?!s\b)\p{L}[\p{L}\p{M}]*+)*+"
_TITLE_CASE_WORD = rf"(?=\p{{Lu}}['’]?\p{{Lu}}?\p{{Ll}}){_WORD}"
_INITIALS = r"(?:\p{Lu}\.[ -]?){0,4}"
_NAME = rf"{_INITIALS}{_WORD}(?: {_INITIALS}{_TITLE_CASE_WORD}){{0,2}}"
_ANY_CASE_NAME = rf"(?P<name>{_NAME}|\p{{Ll}}{{2,}}+)"
_AFTER_HONORIFIC = regex.compile(rf"(?:\. ?| ){_ANY_CASE_NAME}")
_AFTER_CAPITALIZED_HONORIFIC = regex.compile(rf"(?<=\p{{Lu}}\p{{Ll}}+)(?:\. ?| )(?P<name>{_NAME})")
_AFTER_RELATIVE = regex.compile(
    rf"(?<=(?i:\b(?:my|his|her|our|your|their) \w+)),? (?=\p{{Lu}}\p{{Ll}})(?P<name>{_NAME})"
)
# "my name is", or a key such as "Surname:". In "file name:" and "host_name=", the value is no person.
_AFTER_NAME = regex.compile(
    rf"(?<=(?i:\bmy \w+))(?: is|['’]s) {_ANY_CASE_NAME}"
    r"|(?<=(?i:(?:first|last|full|given|family|customer|patient|client|contact|employee)[ _-]?name|surname))"
    rf"[\"']? ?[:=] ?[\"']?{_ANY_CASE_NAME}"
)
_PATTERNS = {
    **dict.fromkeys(HONORIFICS, _AFTER_HONORIFIC),
    **dict.fromkeys(CAPITALIZED_HONORIFICS, _AFTER_CAPITALIZED_HONORIFIC),
    **dict.fromkeys(RELATIVES, _AFTER_RELATIVE),
    **dict.fromkeys(["name", "surname", "firstname", "lastname", "fullname"], _AFTER_NAME),
}
_CUE_WORDS = frozenset(_PATTERNS)
_PREVIOUS_WORD = regex.compile(r"(?r)(\p{L}+) ")
_TECHNICAL_NOUNS = SOFTWARE_NOUNS | MEDICAL_NOUNS
_NEXT_WORDS = regex.compile(r"(?:['’]s?)?(?:[-–](\p{L}+))? (\p{L}+)")


def find_cued_names(text: str) -> Iterator[tuple[int, int]]:
    """Yield the range of each name that follows a title, a word such as "wife", or "my name is"."""
    for word in find_words(text, _CUE_WORDS):
        match = _PATTERNS[normalize_word(word[0])].match(text, word.end())
        if match and not NON_NAME_WORDS.issuperset(extract_words(match["name"])):
            yield match.span("name")


def is_non_person(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` is a field label or, in its context, a disease or a program."""
    phrase = text[start:end].lower()
    verb = phrase in SOFTWARE_NAMES and _PREVIOUS_WORD.match(text, 0, start)
    if phrase in FIELD_LABELS or (verb and verb[1].lower() in SOFTWARE_VERBS):
        return True
    if not (match := _NEXT_WORDS.match(text, end)) or (noun := match[2].lower()) not in _TECHNICAL_NOUNS:
        return False
    words = {*extract_words(text[start:end]), *extract_words(match[1] or "")}
    is_software = noun in SOFTWARE_NOUNS and words <= SOFTWARE_NAMES and match[0].startswith(" ")
    return is_software or (noun in MEDICAL_NOUNS and words <= EPONYMS)
