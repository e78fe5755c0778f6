"""A compiled equivalent of `TokenizerRules.split_chunk`, which runs the patterns with `regex_matcher`.

The functions write token boundaries to `labels` (see `table.py`). See `search_pattern` for its arguments.
"""

from typing import Any

import numpy as np

from ..compiled.hash_index import MISSING_ROW
from ..compiled.jit import jit
from .regex_matcher import (
    INFIX,
    IS_ALPHANUMERIC,
    IS_NOT_ASCII_ALPHANUMERIC,
    MARKUP,
    NO_MATCH,
    PREFIX,
    SUFFIX,
    TOKEN_MATCH,
    TRIGGER,
    URL_MATCH,
    search_pattern,
)
from .table import TOKEN_START, copy_entry, find_entry

# Each affix costs a hash of the remaining text, so the length limit keeps time linear.
MAX_CHUNK_LENGTH = 100
# A chunk needs all of these flags for `split_at_markup` to split it.
_MARKUP_FLAGS = TRIGGER << int(MARKUP) | IS_ALPHANUMERIC | IS_NOT_ASCII_ALPHANUMERIC
_FALSE: Any = np.False_  # Numba would compile a callee again for a Python literal.


@jit(internal=True, forceinline=True)
def _measure_match(
    code: np.ndarray,
    table: np.ndarray,
    characters: np.ndarray,
    stack: np.ndarray,
    pattern: np.int64,
    start: int,
    end: int,
    flags: int,
) -> int:
    """Return the length of the first match in `start:end`, or NO_MATCH. `flags` has the text's triggers."""
    if not flags & (TRIGGER << pattern):
        return NO_MATCH
    match_start, match_end, _ = search_pattern(
        code, table, characters, stack, pattern, start, end, start, _FALSE
    )
    return NO_MATCH if match_start == NO_MATCH else match_end - match_start


@jit(internal=True)
def _split_affixes(
    code: np.ndarray,
    table: np.ndarray,
    characters: np.ndarray,
    stack: np.ndarray,
    code_points: np.ndarray,
    case_slots: np.ndarray,
    case_entries: np.ndarray,
    labels: np.ndarray,
    start: int,
    end: int,
    is_token: bool,
) -> None:
    """Label the segment `start:end`. If `is_token`, only a special case splits it."""
    case = find_entry(case_slots, code_points, start, end)
    flags = 0
    while case == MISSING_ROW and start < end:
        labels[start], flags = TOKEN_START, 0
        for index in range(start, end):
            flags |= characters[index]
        if (
            is_token
            or _measure_match(code, table, characters, stack, TOKEN_MATCH, start, end, flags) != NO_MATCH
        ):
            return
        stem_start, stem_end = (
            start + max(_measure_match(code, table, characters, stack, PREFIX, start, end, flags), 0),
            end,
        )
        if start < stem_start:
            case = find_entry(case_slots, code_points, stem_start, end)
        if case == MISSING_ROW:
            stem_end -= max(_measure_match(code, table, characters, stack, SUFFIX, stem_start, end, flags), 0)
        if stem_end < end:
            labels[stem_end] = TOKEN_START
            case = find_entry(case_slots, code_points, start, stem_end)
            if case != MISSING_ROW:
                stem_start = start
            elif start < stem_start:
                case = find_entry(case_slots, code_points, stem_start, stem_end)
        elif start == stem_start:
            break
        start, end = stem_start, stem_end
    if case != MISSING_ROW:
        copy_entry(case_entries, case, labels, start, end)
        return
    infix_start, infix_end, is_split = NO_MATCH, start, _FALSE
    while infix_end != NO_MATCH and flags & (TRIGGER << INFIX):
        must_advance = infix_start == infix_end
        infix_start, infix_end, _ = search_pattern(
            code, table, characters, stack, INFIX, start, end, infix_end, must_advance
        )
        if infix_start > start:
            if (
                not is_split
                and _measure_match(code, table, characters, stack, URL_MATCH, start, end, flags) != NO_MATCH
            ):
                return
            labels[infix_start] = labels[infix_end if infix_end < end else infix_start] = TOKEN_START
            is_split = True


@jit(internal=True)
def split_chunk(
    code: np.ndarray,
    table: np.ndarray,
    characters: np.ndarray,
    stack: np.ndarray,
    code_points: np.ndarray,
    case_slots: np.ndarray,
    case_entries: np.ndarray,
    labels: np.ndarray,
    start: int,
    end: int,
    flags: int,
) -> None:
    """Label the chunk `start:end`, which is no special case. `flags` is the OR of its descriptors."""
    split_markup = (
        flags & _MARKUP_FLAGS == _MARKUP_FLAGS
        and _measure_match(code, table, characters, stack, TOKEN_MATCH, start, end, flags) == NO_MATCH
    )
    offset, must_advance = start, _FALSE
    while offset < end:
        match_start, match_end, is_address = NO_MATCH, NO_MATCH, False
        if split_markup:
            match_start, match_end, is_address = search_pattern(
                code, table, characters, stack, MARKUP, start, end, offset, must_advance
            )
        if match_start == NO_MATCH:
            match_start = match_end = end
        for left, right, is_token in (
            (offset, match_start, _FALSE),
            (match_start, match_end, not is_address),
        ):
            if left < right:
                _split_affixes(
                    code,
                    table,
                    characters,
                    stack,
                    code_points,
                    case_slots,
                    case_entries,
                    labels,
                    left,
                    right,
                    is_token,
                )
        offset, must_advance = match_end, match_start == match_end
