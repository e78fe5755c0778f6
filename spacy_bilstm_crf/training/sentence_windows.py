"""A corpus reader that yields what a tagger receives at inference: single sentences and running text."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..evaluation.detokenizer import infer_spaces
from .docbins import read_docbins
from .entity_replacement import EntityReplacer
from .run_cache import cache_during_run
from .sentences import ATTRIBUTES, TrainingSentence, split_sentences

# The fraction of windows whose sentences are separated by newlines.
_NEWLINE_FRACTION = 0.5


@dataclass
class SentenceWindowCorpus:
    """Yields windows of consecutive sentences of up to `max_words`, and each sentence if `sentences_too`.

    In a pretokenized corpus, the fraction `retokenize` of the windows is detokenized and tokenized again.
    Token annotations and span groups are preserved, and `doc.cats` is not.

    A corpus shorter than `min_words` is extended with copies, with the fraction `swap_rate` of their entities
    replaced. `names` is a DocBin of additional replacements, and forces at least one copy. `negatives` is a
    DocBin of sentences that are added once, after the copies.
    """

    path: Path | None
    max_words: int
    sentences_too: bool = True
    retokenize: float = 0.7
    min_words: int = 0
    swap_rate: float = 0.5
    names: Path | None = None
    negatives: Path | None = None

    @cache_during_run
    def __call__(self, nlp: Language) -> Iterator[Example]:
        rng = random.Random(0)
        sentences_by_doc = [list(split_sentences(doc)) for doc in read_docbins(self.path, nlp.vocab)]
        sentences = list(chain.from_iterable(sentences_by_doc))
        # Join unrelated sentences only if most documents are a single sentence.
        join_docs = len(sentences) < 2 * len(sentences_by_doc)
        sentences += self._augment_sentences(sentences, nlp) + _read_sentences(self.negatives, nlp)
        if self.sentences_too:
            for sentence in sentences:
                yield _make_example(nlp, [sentence], use_newlines=False, retokenize=False)
        for window in _group_windows(sentences, self.max_words, join_docs):
            yield _make_example(nlp, window, rng.random() < _NEWLINE_FRACTION, rng.random() < self.retokenize)

    def _augment_sentences(self, sentences: list[TrainingSentence], nlp: Language) -> list[TrainingSentence]:
        word_count = max(sum(len(sentence.words) for sentence in sentences), 1)
        if not (copy_count := max(math.ceil(self.min_words / word_count) - 1, int(self.names is not None))):
            return []
        replacer = EntityReplacer(sentences, _read_sentences(self.names, nlp))
        return [replacer.replace_entities(sentence, self.swap_rate) for sentence in copy_count * sentences]


def _read_sentences(path: Path | None, nlp: Language) -> list[TrainingSentence]:
    docs = read_docbins(path, nlp.vocab) if path else ()
    return [sentence for doc in docs for sentence in split_sentences(doc)]


def _group_windows(
    sentences: Sequence[TrainingSentence], max_words: int, join_docs: bool
) -> Iterator[list[TrainingSentence]]:
    window: list[TrainingSentence] = []
    word_count = 0
    for sentence in sentences:
        is_boundary = sentence.is_doc_start and not join_docs
        if window and (is_boundary or word_count + len(sentence.words) > max_words):
            yield window
            window, word_count = [], 0
        window.append(sentence)
        word_count += len(sentence.words)
    if window:
        yield window


def _make_example(
    nlp: Language, window: list[TrainingSentence], use_newlines: bool, retokenize: bool
) -> Example:
    words: list[str] = []
    spaces: list[bool] = []
    for sentence in window:
        if words and (sentence.is_doc_start or sentence.spaces is None) and not words[-1].isspace():
            spaces[-1] = not use_newlines
            if use_newlines:
                words.append("\n")
                spaces.append(False)
        words += sentence.words
        spaces += sentence.spaces or (
            infer_spaces(sentence.words) if retokenize else [True] * len(sentence.words)
        )
    if retokenize or window[0].spaces is not None:
        predicted = nlp.make_doc("".join(word + " " * space for word, space in zip(words, spaces)))
    else:
        predicted = Doc(nlp.vocab, words=words, spaces=spaces)

    reference = Doc(nlp.vocab, words=[word for sentence in window for word in sentence.words])
    annotations: Any = np.concatenate([sentence.annotations for sentence in window])
    is_annotated = annotations.any(axis=0)
    is_annotated[0] = True
    reference.from_array(list(compress(ATTRIBUTES, is_annotated)), annotations[:, is_annotated])
    offset = 0
    for sentence in window:
        for name, start, end, label in sentence.spans:
            reference.spans.setdefault(name, []).append(Span(reference, offset + start, offset + end, label))
        offset += len(sentence.words)
    return Example(predicted, reference)
