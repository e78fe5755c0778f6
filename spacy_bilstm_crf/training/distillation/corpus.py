"""The student's corpus reader: sentence windows of model-labelled text, plus any gold data."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count, pairwise, repeat
from pathlib import Path

import numpy as np
from spacy.language import Language
from spacy.training import Example

from ...model.crf.chain import CRF
from ...pipeline.distillation import TEACHER_TARGETS_KEY, TeacherTargets
from ...pretrained.loading import get_taggers
from ..run_cache import cache_during_run
from .shards import Shard

# The fraction of windows that is split into single sentences.
_SPLIT_FRACTION = 0.35


@dataclass
class DistillationCorpus:
    """Reads the teacher's `shards`, with their probabilities softened by `temperature`.

    A shard of weight 2.5 is read twice in each pass, and half of its windows a third time. Unless
    `dev_interval` is 0, each document whose index is a multiple of it is skipped.
    """

    shards: list[str]
    max_words: int
    temperature: float
    weights: list[float] | None = None
    dev_interval: int = 0
    gold: Callable[[Language], Iterable[Example]] | None = None
    gold_repeats: float = 1

    @cache_during_run
    def __call__(self, nlp: Language) -> Iterator[Example]:
        rng, doc_indices = random.Random(0), count()
        if self.gold is not None:
            yield from _repeat_examples(self.gold(nlp), self.gold_repeats, rng)
        for path, weight in zip(self.shards, self.weights or repeat(1)):
            shard = Shard.from_disk(Path(path))
            windows = [
                window
                for doc_range, doc_index in zip(shard.doc_ranges, doc_indices)
                if not self.dev_interval or doc_index % self.dev_interval
                for window in _split_windows(shard, doc_range, self.max_words, rng)
            ]
            yield from _repeat_examples(self._make_examples(shard, windows, nlp), weight, rng)

    def _make_examples(
        self, shard: Shard, windows: list[tuple[int, int]], nlp: Language
    ) -> Iterator[Example]:
        crf = None if shard.transitions is None else CRF(shard.transitions / self.temperature)
        tagger = None if crf is None else get_taggers(nlp)[0]
        for (start, _), doc in zip(windows, shard.to_docs(nlp.vocab, windows)):
            doc.user_data[TEACHER_TARGETS_KEY] = None
            if tagger is not None and crf is not None and shard.scores is not None:
                token_indices = tagger.featurize_docs([doc]).token_indices
                emissions = shard.scores[start + token_indices] / np.float32(self.temperature)
                doc.user_data[TEACHER_TARGETS_KEY] = TeacherTargets(shard.labels, emissions, crf)
            # Training ignores the predicted Doc's entities, so sharing one Doc halves the memory.
            yield Example(doc, doc)


def _split_windows(
    shard: Shard, doc_range: tuple[int, int], max_words: int, rng: random.Random
) -> Iterator[tuple[int, int]]:
    """Yield the token ranges of sentence windows, and of single sentences, that cover `doc_range`."""
    first, last = shard.sentence_bounds.searchsorted(doc_range, side="right")
    offsets, sentence_ends = [doc_range[0]], shard.sentence_bounds[first:last].tolist()
    for end, next_end in zip(sentence_ends, [*sentence_ends[1:], math.inf]):
        offsets.append(end)
        if next_end - offsets[0] > max_words:
            yield from pairwise(offsets) if rng.random() < _SPLIT_FRACTION else [(offsets[0], end)]
            offsets = [end]


def _repeat_examples(examples: Iterable[Example], weight: float, rng: random.Random) -> Iterator[Example]:
    for example in examples:
        yield from [example] * int(weight + rng.random())
