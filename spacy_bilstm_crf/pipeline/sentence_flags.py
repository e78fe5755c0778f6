"""The bit flags that classify tokens for sentence segmentation."""

import string
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import count, islice, product

import numpy as np
from spacy.strings import get_string_id

from ..compiled.hash_index import HashIndex
from ..lang.sentences import get_sentence_words

_bits = (1 << bit for bit in count())
TERMINATOR, PERIOD, ELLIPSIS, EMOTICON, COMMA, COLON, OPENING, CLOSING = islice(_bits, 8)
BLOCK_TAG, BULLET, ITEM_NUMBER, ITEM_SUFFIX, CELL_SEPARATOR = islice(_bits, 5)
ABBREVIATION, LEADING, TRAILING, NUMBER_PREFIX, LETTER_LABEL = islice(_bits, 5)
STARTER, NON_FINAL, CONTINUATION, PREPOSITION = islice(_bits, 4)
INITIAL, INCLUDES_PERIOD, NUMERIC, LETTER, SHORT_WORD, LOWER_WORD = islice(_bits, 6)
WHITESPACE, LINE_BREAK, PARAGRAPH_BREAK = islice(_bits, 3)
UNCONDITIONAL_STARTER, GUILLEMET, DASH = islice(_bits, 3)
NEEDS_CAPITAL = next(_bits)  # In cased text, a lower-case word after it or its period starts no sentence.
LOWER_CASE, TITLE_CASE, ENTITY_START = islice(_bits, 3)  # from the token's attributes

_SYMBOLS_BY_FLAG = {
    TERMINATOR: ". ! ? ‽ 。 ！ ？",
    PERIOD: ".",
    ELLIPSIS: "… ……",
    EMOTICON: ":) :-) :( :-( ;) ;-) :D :-D :P :-P :p =) :)) :/ <3",
    COMMA: ", ; § §§ ¶ ¶¶",
    COLON: ":",
    OPENING: "( [",
    CLOSING: ") ]",
    BULLET: "- * + • ◦ ▪ ‣ · ● ○ ■ ► → ✓ ☐ # ## ### ####",
    ITEM_NUMBER: " ".join(map(str, range(1, 100))),
    ITEM_SUFFIX: ". )",
    BLOCK_TAG: "<p> <li> <tr> <div> <h1> <h2> <h3> <h4> <blockquote> <p <li <tr <div",
    CELL_SEPARATOR: "|",
}
_GENERAL_SYMBOLS_BY_FLAG = {
    NEEDS_CAPITAL: "! ?",
    GUILLEMET: "» ›",
    DASH: "- – —",
}


def _add_periods(abbreviations: frozenset[str]) -> frozenset[str]:
    """Add the forms with a final period, which the tokenizer splits from only some abbreviations."""
    return abbreviations | {f"{abbreviation}." for abbreviation in abbreviations}


# The keys are spaCy's word shapes, in which a run has at most four characters, and first digits.
_SHAPES_BY_FLAG = {
    INITIAL | INCLUDES_PERIOD: ["X.", "x."],
    ABBREVIATION | INCLUDES_PERIOD: [
        *("".join(parts) for size in (2, 3, 4) for parts in product(["X.", "Xx.", "x."], repeat=size)),
        *("X.Xxx.", "XX.X.", "xx.", "xxx.", "Xx.", "Xxx.", "Xxxx.", "Xxxxx."),
    ],
    # The tokenizer keeps the period of a code such as 14C, as it does that of an initial.
    TRAILING | INCLUDES_PERIOD: ["dX.", "ddX.", "dddX.", "ddddX.", "XdX.", "X&X.", "XX&X.", "Xx&X."],
    SHORT_WORD: ["xx", "xxx", "xxxx", "Xx", "Xxx", "Xxxx", "Xxxxx"],
    LETTER: ["X"],
    LOWER_WORD: ["xx", "xxx", "xxxx"],
    ELLIPSIS: ["..", "...", "...."],
    NUMERIC: list(string.digits),
}


def compute_whitespace_flags(text: str) -> int:
    """Return the flags of the whitespace token `text`."""
    if break_count := len(f"{text}.".splitlines()) - 1:
        return WHITESPACE | (PARAGRAPH_BREAK if break_count > 1 else LINE_BREAK)
    return WHITESPACE | (CELL_SEPARATOR if "\t" in text else 0)


def _compute_common_whitespace_flags() -> dict[str, int]:
    indents = ["\t", "\t\t", "\xa0", *(" " * width for width in range(17))]
    parts = product(["", " "], ["\n", "\r\n"], range(4), indents)
    texts = {prefix + newline * newline_count + indent for prefix, newline, newline_count, indent in parts}
    return {text: compute_whitespace_flags(text) for text in texts if text}


def _build_flag_index(
    flagged_texts: Iterable[tuple[int, Iterable[str]]], initial_flags: dict[str, int]
) -> HashIndex:
    flags_by_text = defaultdict(int, initial_flags)
    for flag, texts in flagged_texts:
        for text in texts:
            flags_by_text[text] |= flag
    hashes = np.array(list(map(get_string_id, flags_by_text)), np.uint64)
    return HashIndex.from_keys(hashes, np.array(list(flags_by_text.values())))


def _list_general_shapes(has_ordinals_before_capitals: bool) -> list[tuple[int, Iterable[str]]]:
    """Return the shapes for tokenizers that split the period from an initial, or leave it on a number."""
    digits = ["d" * length for length in range(1, 5)]
    groups = ["", *map("".join, product(".,:/-", digits))]
    numbers = map("".join, product(["", "X", "XX", "XXX", "X-"], digits, groups, groups, "."))
    ordinals = ["d", "dd", "d.", "dd.", "ddd."] if has_ordinals_before_capitals else []
    return [
        (INITIAL, ["X", "x"]),
        (ABBREVIATION | INCLUDES_PERIOD, ["xxxx.", "XX.", "XXX.", "XXXX."]),
        (INCLUDES_PERIOD, numbers),
        # These may be ordinals or unlisted abbreviations.
        (
            NEEDS_CAPITAL,
            ["d", "dd", "ddd", "d.", "dd.", "ddd.", "xx", "xxx", "Xx", "Xxx", "XX", "XXX", "XXXX"],
        ),
        (ITEM_NUMBER | INCLUDES_PERIOD, ["d.", "dd."]),
        (ABBREVIATION, ordinals),
    ]


@cache
def build_flag_indices(language: str) -> tuple[HashIndex, HashIndex]:
    """Return the indices from a token's ORTH, and from its SHAPE or PREFIX, to its flags in `language`."""
    words = get_sentence_words(language)
    trailing_abbreviations = _add_periods(words.trailing_abbreviations)
    symbols = _SYMBOLS_BY_FLAG | (_GENERAL_SYMBOLS_BY_FLAG if words.uses_general_rules else {})
    tokens = {flag: frozenset(text.split()) for flag, text in symbols.items()} | {
        ABBREVIATION: _add_periods(words.abbreviations),
        LEADING: _add_periods(words.leading_abbreviations),
        TRAILING: trailing_abbreviations,
        LETTER_LABEL: words.letter_labels,
        CONTINUATION: words.continuations | trailing_abbreviations,
        PREPOSITION: words.prepositions,
        NUMBER_PREFIX: words.number_prefixes,
        STARTER: words.starters,
        UNCONDITIONAL_STARTER: words.unconditional_starters,
        NON_FINAL: words.non_final_words,
    }
    shapes = _list_general_shapes(words.has_ordinals_before_capitals) if words.uses_general_rules else []
    return (
        _build_flag_index(tokens.items(), _compute_common_whitespace_flags()),
        _build_flag_index([*_SHAPES_BY_FLAG.items(), *shapes], {}),
    )
