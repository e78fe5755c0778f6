"""The one featurizer, which turns Docs or tokenized raw texts into a `SequenceBatch`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
from spacy import attrs
from spacy.lang.lex_attrs import is_punct
from spacy.strings import get_string_id
from spacy.tokens import Doc

from ..compiled.hash_index import find_unique_keys
from ..compiled.hashing import EMPTY_HASH, compute_offsets, extend_hash, hash_texts
from ..compiled.jit import jit
from ..errors import InputError
from ..model.batch import TokenBatch
from ..model.crf.scheme import BEGINS, CONTINUES
from ..tokenizer.normalization import is_trivially_normalized
from ..tokenizer.table import END, START, TokenizedTexts
from . import segmentation
from .segmentation import IS_PUNCT, IS_SPACE, KEY, LOWER_KEY, SPACE_AFTER, STARTS_SEQUENCE, TEXT_COLUMNS

MAX_TOKENS = 1_000_000

# The first eight are in the order of `segmentation.COLUMNS`. WIDTH and LINE_BREAKS apply only to
# whitespace, so their columns initially hold attributes that identify the irregular tokens.
_DOC_ATTRIBUTES = [
    *(attrs.ORTH, attrs.LOWER, attrs.IS_PUNCT, attrs.IS_SPACE, attrs.LENGTH, attrs.IS_ASCII),
    *(attrs.SPACY, attrs.SENT_START, attrs.ORTH, attrs.IS_ALPHA, attrs.ENT_IOB, attrs.ENT_TYPE),
]
_LENGTH, _IS_ASCII = segmentation.WIDTH, segmentation.LINE_BREAKS
_ORTH, _IS_ALPHA, _ENT_IOB, _ENT_TYPE = range(len(segmentation.COLUMNS), len(_DOC_ATTRIBUTES))
_MIN_ESCAPE_LENGTH = len("\x1b[m")  # of ANSI colour codes and HTML entities

# Compiled code handles tokens of Latin, Greek and Cyrillic characters and punctuation. Python handles
# whitespace, what normalization may change, and the two letters whose lower case is not one fixed character.
_REGULAR_CODES = [
    code
    for code in (*range(0x530), *range(0x2010, 0x20C0))
    if is_trivially_normalized(chr(code)) and not chr(code).isspace() and chr(code) not in "\0İΣ"
]
_LOWER_CODES = np.zeros(_REGULAR_CODES[-1] + 1, np.uint16)  # 0 for an irregular character
_LOWER_CODES[_REGULAR_CODES] = [ord(chr(code).lower()) for code in _REGULAR_CODES]
_IS_PUNCT = np.zeros(len(_LOWER_CODES), np.bool_)
_IS_PUNCT[_REGULAR_CODES] = list(map(is_punct, map(chr, _REGULAR_CODES)))


@dataclass
class SequenceBatch(TokenBatch):
    """The non-whitespace tokens of some documents, split at known sentence starts and at blank lines."""

    lower_keys: np.ndarray  # (token_count,) uint64
    token_indices: np.ndarray  # (token_count,): indices among all the tokens, whitespace included
    doc_offsets: np.ndarray  # (doc_count + 1,) in this batch's tokens
    doc_token_offsets: np.ndarray  # (doc_count + 1,) in all the tokens
    docs: Sequence[Doc] = ()  # empty for raw texts
    presets: tuple[np.ndarray, np.ndarray] | None = (
        None  # each token's `ent_iob` and `ent_type`, if any is set
    )

    @classmethod
    def from_docs(cls, docs: Sequence[Doc], *, keep_ents: bool = False, normalize: bool = False) -> Self:
        """Featurize `docs`. `keep_ents` reads their entities as presets; `normalize` is as in the model."""
        offsets = _validate_lengths(compute_offsets(docs))
        arrays = [doc.to_array(_DOC_ATTRIBUTES) for doc in docs]
        columns = arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

        def get_texts(tokens: np.ndarray) -> list[str]:
            keys = columns[:, _ORTH][tokens].tolist()
            if len(docs) == 1:
                return list(map(docs[0].vocab.strings.__getitem__, keys))
            doc_indices = offsets[1:].searchsorted(tokens, side="right").tolist()
            return [docs[index].vocab.strings[key] for index, key in zip(doc_indices, keys)]

        irregular = np.empty(len(columns), np.int64)
        if len(irregular := irregular[: _find_irregular_tokens(columns, normalize, irregular)]):
            texts = get_texts(irregular)
            if any(mask := [text.isspace() or not is_trivially_normalized(text) for text in texts]):
                attributes = segmentation.compute_token_attributes(
                    [*compress(texts, mask)], normalize, get_string_id
                )
                columns[irregular[mask], TEXT_COLUMNS] = attributes
        has_presets = keep_ents and _split_at_preset_whitespace(columns)
        batch = cls._from_columns(columns, offsets, get_texts, normalize)
        batch.docs, indices = docs, batch.token_indices
        if has_presets:
            batch.presets = columns[indices, _ENT_IOB].astype(np.int64), columns[indices, _ENT_TYPE]
        return batch

    @classmethod
    def from_texts(cls, texts: TokenizedTexts, *, normalize: bool = False) -> Self:
        """Featurize `texts` as `from_docs` would their Docs, without creating any."""
        offsets = _validate_lengths(texts.token_offsets)

        def get_texts(tokens: np.ndarray) -> list[str]:
            starts, ends, _ = texts.rows[tokens].T.tolist()
            return [texts.text[start:end] for start, end in zip(starts, ends)]

        columns = np.zeros((len(texts.rows), len(segmentation.COLUMNS)), np.uint64)
        irregular = np.empty(len(columns), np.int64)
        if len(
            irregular := irregular[: _fill_regular_columns(texts.code_points, texts.rows, columns, irregular)]
        ):
            first_indices, inverse = find_unique_keys(columns[irregular, KEY])
            attributes = segmentation.compute_token_attributes(
                get_texts(irregular[first_indices]), normalize, _hash_text
            )
            columns[irregular, TEXT_COLUMNS] = attributes[inverse]
        return cls._from_columns(columns, offsets, get_texts, normalize)

    @classmethod
    def _from_columns(
        cls,
        columns: np.ndarray,
        offsets: np.ndarray,
        get_texts: Callable[[np.ndarray], list[str]],
        normalize: bool,
    ) -> Self:
        keys, flags, sequence_offsets, lower_keys, token_indices, doc_offsets = (
            segmentation.segment_sequences(columns, offsets, normalize)
        )

        def get_token_texts(indices: np.ndarray) -> list[str]:
            return segmentation.normalize_tokens(get_texts(token_indices[indices]), normalize)

        return cls(
            keys, flags, sequence_offsets, get_token_texts, lower_keys, token_indices, doc_offsets, offsets
        )

    def broadcast_any_in_doc(self, mask: np.ndarray) -> np.ndarray:
        """Return, for each token, whether `mask` (token_count,) is set anywhere in its document."""
        counts = np.append(0, mask.cumsum())
        return np.repeat(np.diff(counts[self.doc_offsets]) > 0, np.diff(self.doc_offsets))


def _validate_lengths(offsets: np.ndarray) -> np.ndarray:
    if offsets[-1] > MAX_TOKENS and (longest := np.diff(offsets).max()) > MAX_TOKENS:
        raise InputError(f"A text has {longest:,} tokens and the limit is {MAX_TOKENS:,}. Split it up.")
    return offsets


def _hash_text(text: str) -> int:
    return int(hash_texts([text])[0])


@jit()
def _find_irregular_tokens(columns: np.ndarray, normalize: bool, irregular: np.ndarray) -> int:
    """List and count the tokens that spaCy's attributes do not cover: whitespace, and any not normalized."""
    count = 0
    for token in range(len(columns)):
        may_have_escape = not columns[token, _IS_ALPHA] and columns[token, _LENGTH] >= _MIN_ESCAPE_LENGTH
        if columns[token, IS_SPACE] or (normalize and (may_have_escape or not columns[token, _IS_ASCII])):
            irregular[count] = token
            count += 1
    return count


@jit()
def _split_at_preset_whitespace(columns: np.ndarray) -> bool:
    """Keep new entities from crossing whitespace that is blocked or preset. Return whether any token is."""
    has_presets = False
    for token in range(len(columns)):
        if columns[token, _ENT_IOB] == BEGINS or columns[token, _ENT_IOB] == CONTINUES:
            has_presets = True
            if columns[token, IS_SPACE]:
                columns[token, STARTS_SEQUENCE] = 1
    return has_presets


@jit()
def _fill_regular_columns(
    codes: np.ndarray, rows: np.ndarray, columns: np.ndarray, irregular: np.ndarray
) -> int:
    """Fill `columns`. List and count the irregular tokens, which get only SPACE_AFTER and a raw KEY."""
    count = 0
    for token in range(len(rows)):
        key = lower_key = EMPTY_HASH
        is_regular = is_all_punct = True
        for index in range(rows[token, START], rows[token, END]):
            code = codes[index]
            key = extend_hash(key, code)
            if code < len(_LOWER_CODES) and _LOWER_CODES[code]:
                lower_key = extend_hash(lower_key, _LOWER_CODES[code])
                is_all_punct &= _IS_PUNCT[code]
            else:
                is_regular = False
        columns[token, KEY], columns[token, LOWER_KEY], columns[token, IS_PUNCT] = (
            key,
            lower_key,
            is_all_punct,
        )
        columns[token, SPACE_AFTER] = token + 1 < len(rows) and rows[token, END] < rows[token + 1, START]
        if not is_regular:
            irregular[count] = token
            count += 1
    return count
