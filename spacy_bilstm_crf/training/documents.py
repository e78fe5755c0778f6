"""Splits annotated documents that are too long to evaluate or to hold out whole."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, IDX, SENT_START
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Corpus, Example

from .docbins import read_docbins
from .run_cache import cache_during_run
from .sentences import find_sentence_offsets

_ATTRIBUTES: list[int | str] = [ENT_IOB, ENT_TYPE, SENT_START]
_SEGMENT_CHARACTERS = 100_000


@dataclass
class DocumentCorpus:
    """Reads whole documents like `spacy.Corpus`, but splits those over `nlp.max_length` between sentences."""

    path: Path | None

    @cache_during_run
    def __call__(self, nlp: Language) -> Iterator[Example]:
        docs = read_docbins(self.path, nlp.vocab)
        segments = (segment for doc in docs for segment in _split_long_doc(doc, nlp.max_length))
        return Corpus(self.path).make_examples(nlp, segments)  # type: ignore[arg-type]


def _split_long_doc(doc: Doc, max_characters: int) -> Iterable[Doc]:
    if not len(doc) or doc[-1].idx + len(doc[-1].text_with_ws) <= max_characters:
        return [doc]
    starts = np.array(find_sentence_offsets(doc)[:-1])
    _, first_indices = np.unique(doc.to_array(IDX)[starts] // _SEGMENT_CHARACTERS, return_index=True)
    return split_doc(doc, [*starts[first_indices].tolist(), len(doc)])


def split_doc(doc: Doc, offsets: Sequence[int]) -> Iterator[Doc]:
    """Yield a Doc between each pair of token `offsets`, with entities, sentence starts and span groups."""
    words, spaces = [token.text for token in doc], [bool(token.whitespace_) for token in doc]
    annotations = doc.to_array(_ATTRIBUTES)
    # A span group may hold negative examples (`incorrect_spans_key`).
    span_groups = {
        name: sorted((span.start, span.end, span.label_) for span in group)
        for name, group in doc.spans.items()
    }
    for start, end in pairwise(offsets):
        # Span.as_doc would read the whole document's entities on each call.
        segment = Doc(doc.vocab, words[start:end], None if doc.has_unknown_spaces else spaces[start:end])
        segment.from_array(_ATTRIBUTES, annotations[start:end])  # type: ignore[arg-type]
        for name, spans in span_groups.items():
            segment.spans[name] = [
                Span(segment, span_start - start, span_end - start, label)
                for span_start, span_end, label in spans[
                    bisect_left(spans, (start,)) : bisect_left(spans, (end,))
                ]
                if span_end <= end
            ]
        yield segment
