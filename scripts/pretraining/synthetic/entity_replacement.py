"""Data augmentation by entity replacement."""

import re

from .inline_entities import ENTITY_PATTERN, LABEL_BY_MARKER, annotate_entity, strip_markers
from .names import NameSampler

_INITIAL_PATTERN = re.compile(r"[A-Z]\.?")
_GENERATIONAL_SUFFIX_PATTERN = re.compile(r"[IVX]$|[JS]r")


def replace_entities(text: str, name_sampler: NameSampler) -> str:
    """Replace the entities of `text` by others of the same form, consistently across their mentions."""
    grammar = name_sampler.grammar
    plain_text = strip_markers(text).replace("The ", "the ")
    entity_replacements: dict[tuple[str, str], str] = {}
    word_replacements: dict[str, str] = {}

    def replace_person(name: str) -> str:
        words = name.split(" ")
        is_capitalized = all(word[:1].isupper() for word in words)
        if not is_capitalized or len(words) > 3 or _GENERATIONAL_SUFFIX_PATTERN.search(name):
            return name
        first_name, last_name = name_sampler.sample_person_name()
        if len(words) == 1:
            return word_replacements.setdefault(name, first_name if grammar.sample_bool(0.4) else last_name)
        new_words = [first_name, *(grammar.expand_rule("given_name") for _ in words[2:]), last_name]
        return " ".join(
            word if _INITIAL_PATTERN.fullmatch(word) else word_replacements.setdefault(word, new_word)
            for word, new_word in zip(words, new_words)
        )

    def replace_name(label: str, name: str) -> str:
        if label == "PERSON":
            return replace_person(name)
        if label == "PERCENT":
            return grammar.expand_rule("percent")
        # Replacing a name that contains or follows an article would make the sentence ungrammatical.
        has_article = name.startswith("The ") or f"the {name}" in plain_text
        if not name[0].isupper() or has_article or grammar.sample_bool(0.3):
            return name
        if label == "GPE" and not name.isupper():
            return grammar.expand_rule("country" if name in name_sampler.countries else "city")
        if label == "ORG":
            rule = "acronym" if name.isupper() else "company" if " " in name else "short_company"
            return grammar.expand_rule(rule)
        return name

    def replace_match(match: re.Match[str]) -> str:
        key = label, name = LABEL_BY_MARKER[match[1]], match[2]
        if key not in entity_replacements:
            entity_replacements[key] = annotate_entity(label, replace_name(label, name))
        return entity_replacements[key]

    return ENTITY_PATTERN.sub(replace_match, text)
