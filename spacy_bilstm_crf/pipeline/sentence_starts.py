"""Rule-based sentence segmentation: a compiled state machine over a Doc's attribute array."""

from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, IDX, IS_LOWER, IS_SPACE, IS_TITLE, ORTH, PREFIX, SENT_START, SHAPE, SPACY
from spacy.tokens import Doc

from ..compiled.hash_index import find_row
from ..compiled.jit import jit
from ..model.crf.scheme import BEGINS, CONTINUES
from . import sentence_flags as flag

_ATTRIBUTES = [ORTH, SHAPE, PREFIX, IDX, SPACY, IS_SPACE, IS_LOWER, IS_TITLE, ENT_IOB, SENT_START]
_ORTH, _SHAPE, _PREFIX, _OFFSET, _SPACE_AFTER, _IS_SPACE, _IS_LOWER, _IS_TITLE, _IOB, _SENT_START = range(10)
_IS_START, _IS_NOT_START = 1, np.uint64(2**64 - 1)  # spaCy stores -1 as unsigned.

# Line widths in characters. Hard-wrapped text is rarely outside the wrap range.
_MAX_ITEM_WIDTH, _MIN_WRAP_WIDTH, _MAX_WRAP_WIDTH = 20, 45, 125
_MAX_PHRASE_LENGTH = 3  # tokens before the abbreviation, as in "At about 5 p.m."

_AFTER_CLOSING_QUOTE = flag.WHITESPACE | flag.TERMINATOR | flag.COMMA | flag.CLOSING

# The states: the condition under which the next word starts a sentence.
_NEVER, _IF_STARTER, _IF_CAPITALIZED, _UNLESS_LOWER, _ALWAYS = range(5)


def set_sentence_starts(doc: Doc, language: str, split: bool) -> None:
    """Set `is_sent_start` on the tokens where it is None; if `split` is False, only inside entities."""
    columns = doc.to_array(_ATTRIBUTES)
    flags = np.zeros(len(columns) + 2, np.int64)  # Indices just outside the Doc, even negative, read zeros.
    token_index, shape_index = flag.build_flag_indices(language)
    if _look_up_flags(columns, token_index.slots, shape_index.slots, flags):
        for index in np.flatnonzero(flags < 0).tolist():
            flags[index] = flag.compute_whitespace_flags(doc[index].text)
    starts: Any = np.empty((len(columns), 1), np.uint64)
    _compute_starts(columns, flags, split, starts)
    doc.from_array([SENT_START], starts)


@jit(nogil=False)
def _look_up_flags(
    columns: np.ndarray, slots: np.ndarray, shape_slots: np.ndarray, flags: np.ndarray
) -> bool:
    """Fill `flags`, with -1 for whitespace that is missing from `slots`. Return whether any is missing."""
    has_missing = False
    for index in range(len(columns)):
        token_flags = find_row(slots, columns[index, _ORTH])
        if not columns[index, _IS_SPACE]:
            shape_flags = find_row(shape_slots, columns[index, _SHAPE])
            token_flags = token_flags * (token_flags > 0) | shape_flags * (shape_flags > 0)
            token_flags |= flag.NUMERIC * (find_row(shape_slots, columns[index, _PREFIX]) == flag.NUMERIC)
            token_flags |= flag.LOWER_CASE * (columns[index, _IS_LOWER] != 0)
            token_flags |= flag.TITLE_CASE * (columns[index, _IS_TITLE] != 0)
            token_flags |= flag.ENTITY_START * (columns[index, _IOB] == BEGINS)
        flags[index] = token_flags
        has_missing |= token_flags < 0
    return has_missing


@jit(nogil=False)
def _compute_starts(columns: np.ndarray, flags: np.ndarray, split: bool, starts: np.ndarray) -> None:
    # Numba would compile the callees a second time for literal values.
    state = int(np.int64(_NEVER))
    previous = sentence_start = line_start = int(np.int64(-1))  # Indices of non-whitespace tokens.
    gap_flags = line_flags = 0  # The union over the whitespace since `previous`, and over the line.
    is_in_item = is_in_brackets = False
    for index in range(len(columns)):
        token_flags, is_start = flags[index], False
        is_in_entity = columns[index, _IOB] == CONTINUES
        if token_flags & flag.WHITESPACE:
            gap_flags |= flag.PARAGRAPH_BREAK if gap_flags & token_flags & flag.LINE_BREAK else token_flags
        else:
            is_attached = previous >= 0 and previous == index - 1 and not columns[previous, _SPACE_AFTER]
            if (
                token_flags & flag.GUILLEMET
            ):  # French closes a quote with " » ", and German opens one with " »".
                is_last = index == len(columns) - 1 or columns[index, _SPACE_AFTER] != 0
                is_attached |= is_last or flags[index + 1] & _AFTER_CLOSING_QUOTE != 0
            starts_line = previous < 0 or gap_flags & (flag.LINE_BREAK | flag.PARAGRAPH_BREAK) != 0
            is_numbered = token_flags & flag.ITEM_NUMBER != 0 and (
                flags[index + 1] & flag.ITEM_SUFFIX != 0
                # A number that kept its period is an ordinal after a word such as "am".
                or (token_flags & flag.INCLUDES_PERIOD != 0 and flags[previous] & flag.NON_FINAL == 0)
            )
            starts_item = starts_line and (is_numbered or token_flags & flag.BULLET != 0)
            starts_block = token_flags & flag.BLOCK_TAG != 0 and sentence_start != previous
            if is_in_entity or previous < 0:
                is_start = False
            elif gap_flags & flag.PARAGRAPH_BREAK or starts_item or starts_block:
                is_start = True
            elif is_attached:
                is_start = state == _ALWAYS and token_flags & flag.STARTER != 0
            else:
                is_start = _is_start_in_state(flags, index, state)
                if starts_line and not is_start:
                    width = np.int64(columns[previous + 1, _OFFSET] - columns[line_start, _OFFSET])
                    is_row = is_in_item or line_flags & flag.CELL_SEPARATOR != 0
                    is_start = _is_standalone_line(flags, previous, index, width, is_row)
            if is_start or previous < 0 or columns[index, _SENT_START] == _IS_START:
                sentence_start, state, is_in_brackets = index, _NEVER, False
            if starts_line:
                line_start, line_flags, is_in_item = index, 0, starts_item
            line_flags |= token_flags if starts_line else token_flags | gap_flags
            if token_flags & (flag.OPENING | flag.CLOSING):
                is_in_brackets = token_flags & flag.OPENING != 0
            if token_flags & (flag.PERIOD | flag.INCLUDES_PERIOD):
                state = _compute_period_state(flags, index, sentence_start, is_in_brackets)
            elif token_flags & (flag.TERMINATOR | flag.ELLIPSIS | flag.EMOTICON):
                state = _ALWAYS if token_flags & flag.TERMINATOR else _IF_CAPITALIZED
            elif is_attached and not token_flags & (flag.COMMA | flag.COLON):
                state = min(state, _UNLESS_LOWER)  # It carries over from a period to a closing quote.
            else:
                state = _NEVER
            word_flags = flags[index - 1] if token_flags & flag.PERIOD else token_flags
            if word_flags & flag.NEEDS_CAPITAL and not flags[sentence_start] & flag.LOWER_CASE:
                state = min(state, _UNLESS_LOWER)
            previous, gap_flags = index, 0
        if columns[index, _SENT_START] or not (split or is_in_entity):
            starts[index, 0] = columns[index, _SENT_START]
        elif is_start or index == 0:
            starts[index, 0] = _IS_START
        else:
            starts[index, 0] = _IS_NOT_START


@jit(internal=True)
def _compute_period_state(flags: np.ndarray, index: int, sentence_start: int, is_in_brackets: bool) -> int:
    """Return the state after the token at `index`, which is a period or ends with one."""
    word = index - 1 if flags[index] & flag.PERIOD else index
    word_flags, previous_flags, first_flags = flags[word], flags[word - 1], flags[sentence_start]
    if word < index and word_flags & flag.INCLUDES_PERIOD:
        return _ALWAYS
    is_list_marker = word == sentence_start and word_flags & (flag.ITEM_NUMBER | flag.INITIAL) != 0
    if word_flags & flag.LEADING or is_list_marker:
        return _NEVER
    if word_flags & flag.TRAILING or (word_flags & flag.INITIAL and previous_flags & flag.LETTER_LABEL):
        is_phrase = first_flags & flag.PREPOSITION != 0 and word - sentence_start <= _MAX_PHRASE_LENGTH
        return _IF_STARTER if is_phrase else _IF_CAPITALIZED
    if word_flags & (flag.ABBREVIATION | flag.INITIAL):
        return _IF_STARTER
    if word_flags & flag.NUMBER_PREFIX and flags[index + 1] & flag.NUMERIC:
        return _NEVER
    if word_flags & flag.NEEDS_CAPITAL and word_flags & flag.NUMERIC and flags[index + 1] & flag.CONTINUATION:
        return _NEVER  # an ordinal, as in "3. Oktober"
    # An unlisted abbreviation is recognized by its context: a citation, or a quantity in cased text.
    if word_flags & flag.SHORT_WORD:
        if is_in_brackets and flags[index + 1] & (flag.NUMERIC | flag.CONTINUATION):
            return _NEVER
        if previous_flags & flag.NUMERIC and not first_flags & flag.LOWER_CASE:
            return _UNLESS_LOWER
    return _ALWAYS


@jit(internal=True)
def _is_start_in_state(flags: np.ndarray, index: int, state: int) -> bool:
    token_flags = flags[index]
    if token_flags & (flag.TERMINATOR | flag.COMMA | flag.ELLIPSIS | flag.EMOTICON | flag.CLOSING):
        return False
    if token_flags & flag.DASH and flags[index + 1] & flag.LOWER_CASE:
        return False  # It attributes the preceding speech.
    if state == _NEVER:
        # The period may be missing: only a sentence start explains a capital between lower-case words.
        return (
            token_flags & (flag.UNCONDITIONAL_STARTER | flag.LETTER | flag.ENTITY_START)
            == flag.UNCONDITIONAL_STARTER
            and flags[index - 1] & (flag.LOWER_WORD | flag.NON_FINAL) == flag.LOWER_WORD
            and flags[index + 1] & flag.LOWER_WORD != 0
        )
    if _is_starter(flags, index):
        return True
    if state == _IF_CAPITALIZED:
        return token_flags & (flag.TITLE_CASE | flag.CONTINUATION | flag.INITIAL) == flag.TITLE_CASE
    return state == _ALWAYS or (state == _UNLESS_LOWER and token_flags & flag.LOWER_CASE == 0)


@jit(internal=True)
def _is_starter(flags: np.ndarray, index: int) -> bool:
    """Return whether the token at `index` is a starter, and not an initial with the same spelling."""
    return flags[index] & flag.STARTER != 0 and not (
        flags[index] & flag.INITIAL and flags[index + 1] & flag.PERIOD
    )


@jit(internal=True)
def _is_standalone_line(flags: np.ndarray, previous: int, index: int, width: np.int64, is_row: bool) -> bool:
    """Return whether the line ending at `previous` is a heading, item or greeting, not wrapped text."""
    if flags[previous] & flag.NON_FINAL:
        return False
    if width <= _MAX_ITEM_WIDTH:
        return True
    if flags[index] & flag.LOWER_CASE:
        return False
    if flags[index] & flag.STARTER or flags[index + 1] & flag.COLON or flags[previous] & flag.COLON:
        return True
    return is_row or not _MIN_WRAP_WIDTH <= width <= _MAX_WRAP_WIDTH
