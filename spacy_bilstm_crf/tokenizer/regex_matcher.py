"""A compiled backtracking matcher for the programs of `regex_compiler`, with the semantics of `re`."""

from typing import NamedTuple

import numpy as np

from ..compiled.jit import jit
from ..compiled.simd import find_first_set

# The order of `TokenizerRules.patterns`. They are NumPy integers, because Numba compiles a callee again
# for each Python literal.
PREFIX, SUFFIX, INFIX, TOKEN_MATCH, URL_MATCH, MARKUP = np.arange(6)

# A character's descriptor is its class shifted by CLASS_SHIFT, plus these flags. Shift the first two by a
# pattern's index. A pattern can match only a text with a TRIGGER character, and only at a FIRST character.
TRIGGER, FIRST = 1, 1 << 6
IS_SPACE, IS_UNSUPPORTED, IS_ALPHANUMERIC, IS_NOT_ASCII_ALPHANUMERIC = (1 << bit for bit in range(12, 16))
CLASS_SHIFT = 16
END_CLASS = 0  # the class of the index after the text

# An instruction is an opcode and three operands. Jumps are relative.
RUN = 0  # (table row, minimum, maximum): greedily consume characters whose entry in the row is nonzero
BRANCH = 1  # (table row): take each following JUMP whose bit is set in the next character's entry
JUMP = 2  # (offset)
BARRIER = 3  # (offset): start a lookaround or an atomic group, and jump if it fails
CUT = 4  # (offset, rewind): discard the choices since the BARRIER, and jump. `rewind` restores its index.
BACK = 5  # (character count)
PEEK = (
    6  # (table row, offset, expected): test whether the character at that offset is in the text and the row
)
FAIL = 7
MATCH = 8  # (is address)

NO_MATCH = -1
MAX_CHOICE_COUNT = 2_000  # per search, which bounds both the stack and the time


class Program(NamedTuple):
    """The compiled patterns of a tokenizer."""

    descriptors: np.ndarray  # (code_point_count,) int32. The last entry applies to all higher code points.
    code: np.ndarray  # (instruction_count, 4) int32. The instruction at a pattern's index jumps to its code.
    table: np.ndarray  # (row_count, class_count) int64


def allocate_stack() -> np.ndarray:
    """Return scratch space for `search_pattern`."""
    return np.empty((MAX_CHOICE_COUNT + 1, 3), np.int64)


@jit(internal=True)
def search_pattern(
    code: np.ndarray,
    table: np.ndarray,
    characters: np.ndarray,
    stack: np.ndarray,
    pattern: np.int64,
    start: int,
    end: int,
    position: int,
    must_advance: bool,
) -> tuple[int, int, bool]:
    """Find the first match in the text `start:end` that starts from `position` on, but before `end`.

    characters: the descriptor of each character.
    stack: `stack[0, 0]` is set to 1 if the search exceeds MAX_CHOICE_COUNT, which voids the result.
    must_advance: reject an empty match at `position`, as `finditer` does after an empty match.
    Return the match's start and end (both NO_MATCH if there is none), and whether it is an address.
    """
    choice_count = 0
    for match_start in range(position, end):
        if not characters[match_start] & (FIRST << pattern):
            continue
        # `state` is 0 on first entry to an instruction, and else describes its remaining choices.
        counter, index, state, depth = pattern + code[pattern, 1], match_start, 0, 0
        while True:
            opcode, operand, step, has_failed = code[counter, 0], code[counter, 1], 1, False
            if opcode == PEEK:
                peeked = index + code[counter, 2]
                is_member = start <= peeked < end and table[operand, characters[peeked] >> CLASS_SHIFT] != 0
                has_failed = is_member != code[counter, 3]
            elif opcode == RUN and state:
                index, state = index - 1, state - 1
            elif opcode == RUN:
                while (
                    index < end
                    and state < code[counter, 3]
                    and table[operand, characters[index] >> CLASS_SHIFT]
                ):
                    index, state = index + 1, state + 1
                state -= code[counter, 2]
                has_failed = state < 0
            elif opcode == BRANCH:
                if not state:
                    state = table[operand, characters[index] >> CLASS_SHIFT if index < end else END_CLASS]
                has_failed = not state
                if state:
                    step, state = 1 + find_first_set(state), state & (state - 1)
                    step += code[counter + step, 1]
            elif opcode == JUMP:
                step = operand
            elif opcode == BARRIER:
                step, state = operand if state else 1, 1 - state
            elif opcode == CUT:
                while code[stack[depth, 0], 0] != BARRIER:
                    depth -= 1
                index = stack[depth, 1] if code[counter, 2] else index
                step, depth = operand, depth - 1
            elif opcode == BACK:
                index -= operand
                has_failed = index < start
            elif opcode == FAIL or (must_advance and index == position):
                has_failed = True
            else:
                return match_start, index, operand != 0
            if has_failed:
                if not depth:
                    break
                counter, index, state, depth = stack[depth, 0], stack[depth, 1], stack[depth, 2], depth - 1
                continue
            if state:
                if choice_count == MAX_CHOICE_COUNT:
                    stack[0, 0] = 1
                    return NO_MATCH, NO_MATCH, False
                depth, choice_count = depth + 1, choice_count + 1
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = counter, index, state
            counter, state = counter + step, 0
    return NO_MATCH, NO_MATCH, False
