"""Creates Docs from token offsets. spaCy builds a Doc four times as fast from string IDs as from strings."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..compiled.hashing import EMPTY_HASH, hash_range
from ..compiled.jit import jit
from .rules import NO_NORM
from .table import END, NORM, START, TokenizedTexts

_SLOT_MASK = 2**16 - 1
# The lookup pauses after this many misses, so that a long text finds its own earlier words in the cache.
_MAX_PENDING_TOKENS = 64


class DocBuilder:
    """Holds a direct-mapped cache from a token's hash to its string ID. Threads may share it."""

    def __init__(self) -> None:
        # A slot holds an ID, and its XOR with the hash. A partly written slot then matches no hash.
        self._slots = np.zeros((_SLOT_MASK + 1, 2), np.uint64)

    def create_doc(self, vocab: Vocab, tokens: TokenizedTexts, norms: Sequence[Any]) -> Doc:
        """Return the Doc of `tokens`, which hold a single text. Their NORM column indexes `norms`."""
        text, code_points, _, rows, _ = tokens
        strings: Any = vocab.strings
        columns, pending = np.empty((2, len(rows)), np.uint64), np.empty((_MAX_PENDING_TOKENS, 5), np.uint64)
        next_token, token_norms = 0, []
        while next_token < len(rows):
            next_token, pending_count = _find_string_ids(
                code_points, rows, next_token, self._slots, columns, pending
            )
            for token, start, end, norm, key in pending[:pending_count].tolist():
                string_id, slot = strings.add(text[start:end], allow_transient=True), key & _SLOT_MASK
                columns[0, token] = self._slots[slot, 0] = string_id
                self._slots[slot, 1] = string_id ^ key
                if norm != NO_NORM:
                    token_norms.append((token, norms[norm]))
        string_ids, spaces = cast(Any, columns.tolist())  # spaCy's stub omits that words may be IDs.
        try:
            doc = Doc(vocab, string_ids, spaces)
        except KeyError:  # A memory zone has freed a cached string.
            doc = Doc(vocab, [text[start:end] for start, end, _ in rows.tolist()], spaces)
        for token, norm in token_norms:
            doc[token].norm_ = strings.as_string(norm)
        return doc


@jit(nogil=False)
def _find_string_ids(
    code_points: np.ndarray,
    rows: np.ndarray,
    token: int,
    slots: np.ndarray,
    columns: np.ndarray,
    pending: np.ndarray,
) -> tuple[int, int]:
    """Fill `columns` with IDs and trailing spaces from `token` on. Return the next token and a pending count.

    pending: receives the index, row and hash of each token that misses the cache or has a norm.
    """
    count = 0
    while token < len(rows) and count < len(pending):
        start, end, norm = rows[token, START], rows[token, END], rows[token, NORM]
        key = hash_range(code_points, start, end, EMPTY_HASH)
        slot = np.int64(key) & _SLOT_MASK
        columns[0, token] = slots[slot, 0]
        columns[1, token] = end < (rows[token + 1, START] if token + 1 < len(rows) else len(code_points))
        if slots[slot, 0] ^ slots[slot, 1] != key or norm != NO_NORM:
            pending[count, 0], pending[count, 1], pending[count, 2] = token, start, end
            pending[count, 3], pending[count, 4] = norm, key
            count += 1
        token += 1
    return token, count
