"""Token texts as arrays of code points, hashes and case classes. Saved models depend on these hashes."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...compiled.hashing import EMPTY_HASH, extend_hash, to_code_points
from ...compiled.jit import jit

# A longer token is truncated to its first and last MAX_CHARACTERS / 2 characters.
MAX_CHARACTERS = 64
CASE_COUNT = 6
_ZERO = ord("0")

# Typographic quotes and dashes map to the ASCII ones that most labelled corpora use.
_ASCII_PUNCTUATION = np.array([ord(character) for character in '------|_\'\',\'""""'], dtype=np.uint32)
_FIRST_TYPOGRAPHIC = 0x2010


class CharacterBatch:
    """Token i is `characters[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = _truncate_texts(texts)
        variants = self.texts + _truncate_texts(map(str.lower, self.texts))
        characters = to_code_points("".join(variants))
        self.offsets = np.zeros(len(self.texts) + 1, np.int64)
        # (3, token_count): hashes of each text as written, lower-cased, and also with digits replaced by 0.
        self.all_keys = np.empty((3, len(self.texts)), np.uint64)
        lengths = np.array(list(map(len, variants)), np.int64)
        _hash_variants(characters, lengths, self.offsets, self.all_keys)
        self.characters = characters[: self.offsets[-1]]
        self.keys, self.normalized_keys = self.all_keys[0], self.all_keys[2]

    def __len__(self) -> int:
        return len(self.texts)

    def classify_cases(self) -> np.ndarray:
        """Return each token's letter-case class, below `CASE_COUNT`."""
        return np.array(list(map(_classify_case, self.texts)), np.int64)


def _truncate_texts(texts: Iterable[str]) -> list[str]:
    half = MAX_CHARACTERS // 2
    return [text if len(text) <= MAX_CHARACTERS else text[:half] + text[-half:] for text in texts]


def _classify_case(text: str) -> int:
    if text.islower():
        return 0
    if text.isupper():
        return 1
    if text[:1].isupper():
        return 2
    if text != text.lower():
        return 3
    return 4 if text[:1].isdigit() else 5


@jit()
def _hash_variants(
    characters: np.ndarray, lengths: np.ndarray, offsets: np.ndarray, keys: np.ndarray
) -> None:
    """Fill `offsets` and `keys`, and map the punctuation of `characters` (texts, then lower-cased texts)."""
    token_count = keys.shape[1]
    start = 0
    for token in range(2 * token_count):
        key = normalized_key = EMPTY_HASH
        for index in range(start, start + lengths[token]):
            if _FIRST_TYPOGRAPHIC <= characters[index] < _FIRST_TYPOGRAPHIC + len(_ASCII_PUNCTUATION):
                characters[index] = _ASCII_PUNCTUATION[characters[index] - _FIRST_TYPOGRAPHIC]
            character = np.int64(characters[index])
            key = extend_hash(key, character)
            normalized_key = extend_hash(
                normalized_key, _ZERO if _ZERO <= character <= _ZERO + 9 else character
            )
        start += lengths[token]
        if token < token_count:
            keys[0, token], offsets[token + 1] = key, start
        else:
            keys[1, token - token_count], keys[2, token - token_count] = key, normalized_key
