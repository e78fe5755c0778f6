"""Rewrites annotated prose as markup, hard-wrapped lines, headlines and chat messages."""

import re
from collections.abc import Callable

from . import casing
from .grammar import PLACEHOLDER, Grammar
from .inline_entities import (
    END_MARKER,
    ENTITY_PATTERN,
    LABEL_BY_MARKER,
    NAME_LABELS,
    has_balanced_markers,
    strip_markers,
)


def add_markup(grammar: Grammar, text: str, letters: str) -> str:
    """Wrap entities of `text` in markup, and some other words so that markup does not imply an entity.

    letters: the lower-case letters of the language, as the body of a character class.
    """
    template, resample_template = grammar.expand_rule("inline_markup"), grammar.sample_bool(0.4)
    entity_rate = grammar.random.choice([0.4, 0.7, 1.0])

    def wrap_match(match: re.Match[str]) -> str:
        if not grammar.sample_bool(entity_rate if LABEL_BY_MARKER.get(match[1]) in NAME_LABELS else 0.1):
            return match[0]
        markup = grammar.expand_rule("inline_markup") if resample_template else template
        return markup.replace(PLACEHOLDER, match[0])

    words = rf"(?<!\S)[A-Z{letters}][{letters}]{{2,}}(?: [{letters}]{{3,}})?(?![^\s.,])"
    text = re.sub(f"{ENTITY_PATTERN.pattern}|{words}", wrap_match, text)
    return grammar.wrap_text("block_markup", text) if grammar.sample_bool(0.4) else text


def add_footnotes(grammar: Grammar, text: str, letters: str) -> str:
    """Insert footnote references after some entities, and clauses that end in `letters`, outside entities."""

    def append_footnote(match: re.Match[str]) -> str:
        is_selected = grammar.sample_bool(0.5) and has_balanced_markers(text[: match.end()])
        return match[0] + grammar.expand_rule("footnote") if is_selected else match[0]

    return re.sub(rf"{END_MARKER}[.,]?(?!\S)|(?<=[{letters}])[.,](?!\S)", append_footnote, text)


def wrap_lines(grammar: Grammar, text: str) -> str:
    """Hard-wrap `text` at a random width, with a random indent."""
    width, indent = grammar.random.randint(28, 80), grammar.expand_rule("wrap_indent")
    line_break = grammar.expand_rule("wrap_break") + indent
    # Line breaks inside entities are oversampled, because they are the case that the model must learn.
    split_entities = grammar.sample_bool(0.5)
    paragraphs = []
    for paragraph in text.split("\n"):
        wrapped, column = "", 0
        for word in paragraph.split(" "):
            length = len(strip_markers(word))
            ends_entity = END_MARKER in word and not has_balanced_markers(word)
            break_early = split_entities and column > 0.7 * width and ends_entity
            if column and (column + length > width or break_early):
                wrapped, column = wrapped + line_break, 0
            wrapped += f" {word}" if column else word
            column += length + 1
        paragraphs.append(indent + wrapped)
    return grammar.expand_rule("gap").join(paragraphs)


def to_headline(grammar: Grammar, text: str) -> str:
    """Remove the final period of `text`, and convert it to title, upper or sentence case."""
    transforms = [*[casing.to_title_case] * 5, str.upper, *[casing.capitalize_first_letter] * 2]
    return grammar.random.choice(transforms)(text.removesuffix("."))


def to_chat_message(grammar: Grammar, text: str) -> str:
    """Randomly lower-case `text`, and drop its apostrophes, commas and final period."""
    transforms: list[Callable[[str], str]] = [*[str.lower] * 5, casing.lowercase_entities, str, str, str]
    text = grammar.random.choice(transforms)(text)
    if grammar.sample_bool(0.3):
        text = re.sub(r"(?<=[a-z])['’](?=t\b|m\b|re\b|ve\b)|,(?= )", "", text)
    return text.removesuffix(".") if grammar.sample_bool(0.7) else text
