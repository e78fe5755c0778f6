"""Annotated sentences as lists and arrays, which can be joined and edited without creating a Doc."""

import sys
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from spacy.attrs import (
    DEP,
    ENT_IOB,
    ENT_KB_ID,
    ENT_TYPE,
    HEAD,
    LEMMA,
    MORPH,
    ORTH,
    POS,
    SENT_START,
    SPACY,
    TAG,
)
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from ..model.crf.scheme import CONTINUES

ATTRIBUTES = [ENT_IOB, ENT_TYPE, SENT_START, ENT_KB_ID, TAG, POS, MORPH, LEMMA, HEAD, DEP]
_MAX_SENTENCE_TOKENS = 250


class TrainingSentence(NamedTuple):
    words: list[str]
    spaces: list[bool] | None  # None if the corpus is pretokenized
    annotations: np.ndarray  # (token_count, len(ATTRIBUTES))
    spans: list[tuple[str, int, int, str]]  # the group name, start, end and label of each of `doc.spans`
    is_doc_start: bool


def find_sentence_offsets(doc: Doc) -> list[int]:
    """Return 0, each annotated or inferred sentence start that is not inside an entity, and `len(doc)`."""
    iob, sentence_starts = doc.to_array([ENT_IOB, SENT_START]).T
    is_start = sentence_starts == 1
    if not sentence_starts[1:].any():
        is_start = np.array(Sentencizer().predict([doc])[0])
        is_start[1:] |= np.array(["\n" in token.text for token in doc[:-1]], dtype=bool)
    if len(doc) <= _MAX_SENTENCE_TOKENS and not is_start[1:].any():
        return [0, len(doc)]
    is_parsed = doc.has_annotation(DEP)
    offsets = [0]
    for index in np.flatnonzero(iob != CONTINUES).tolist():
        if index and (is_start[index] or (not is_parsed and index - offsets[-1] >= _MAX_SENTENCE_TOKENS)):
            offsets.append(index)
    return [*offsets, len(doc)]


def split_sentences(doc: Doc) -> Iterator[TrainingSentence]:
    """Yield the sentences of `doc`. Spans in `doc.spans` that cross a sentence boundary are dropped."""
    if not len(doc):
        return
    strings: Any = doc.vocab.strings
    # Interned, since a corpus has few distinct words.
    words = [sys.intern(strings[key]) for key in doc.to_array(ORTH).tolist()]
    spaces = None if doc.has_unknown_spaces else doc.to_array(SPACY).astype(bool).tolist()
    annotations, offsets = doc.to_array(ATTRIBUTES), find_sentence_offsets(doc)
    sentence_spans: list[list[tuple[str, int, int, str]]] = [[] for _ in offsets]
    for name, group in doc.spans.items():
        for span in group:
            index = bisect_right(offsets, span.start, hi=len(offsets) - 1) - 1
            start, end = offsets[index : index + 2]
            if span.end <= end:
                sentence_spans[index].append((name, span.start - start, span.end - start, span.label_))
    for start, end, spans in zip(offsets, offsets[1:], sentence_spans):
        tokens = slice(start, end)
        yield TrainingSentence(
            words[tokens], spaces and spaces[tokens], annotations[tokens], spans, start == 0
        )
