"""The network's input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.extending import register_jitable

# Bit flags for a token's layout: it follows a line break, it is punctuation with no preceding space, its
# sequence has no capital letters, or it follows a tab or a wide gap on its line.
LAYOUT_FLAGS = STARTS_LINE, ATTACHED, NO_CAPITALS, AFTER_GAP = 1, 2, 4, 8
# Pretraining alone sets this flag, on automatically labelled text. No saved model reads it.
SILVER_LABELS = 16
_FLAG_SALT = np.uint64(0x9E3779B97F4A7C15)


def count_layout_flags(normalize: bool) -> int:
    """Return the number of layout flags that a model reads. `AFTER_GAP` requires `normalize`."""
    return len(LAYOUT_FLAGS) if normalize else LAYOUT_FLAGS.index(AFTER_GAP)


@dataclass
class TokenBatch:
    """Concatenated sequences of non-whitespace tokens."""

    keys: np.ndarray  # (token_count,) uint64: a well-mixed hash of each token's text
    layout_flags: np.ndarray  # (token_count,) uint8
    sequence_offsets: np.ndarray  # (sequence_count + 1,)
    get_token_texts: Callable[[np.ndarray], list[str]]  # maps token indices to texts

    def __len__(self) -> int:
        return len(self.keys)


@register_jitable(_nrt=False)
def compute_input_keys(keys: Any, layout_flags: Any) -> Any:
    """Hash each token's text and layout flags together. Compiled code calls this with one token's."""
    return keys + layout_flags * _FLAG_SALT
