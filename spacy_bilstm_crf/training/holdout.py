"""Splits off dev data when the user provides none."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from spacy.attrs import ORTH
from spacy.tokens import Doc

from ..corpus.source import pause_garbage_collection
from ..errors import InputError
from .documents import split_doc
from .sentences import find_sentence_offsets

# The dev data is 1 / divisor of the corpus. The divisor is lowered only to reach `min_entity_count`.
_MIN_DIVISOR, _MAX_DIVISOR = 3, 10
# Independent of the training seed, so that runs with different seeds are scored on the same data.
_SEED = 0
# A document above either fraction of the corpus is segmented, since it alone could unbalance the split.
_MAX_ENTITY_FRACTION = 0.05
_MAX_TOKEN_FRACTION = 0.25
# A segment ends at this fraction of the corpus's entities, or at this many sentences.
_SEGMENT_ENTITY_FRACTION = 0.01
_MAX_SEGMENT_SENTENCES = 10
# A "sentence" with more entities is a list or unpunctuated text, and may be split too.
_MAX_SENTENCE_ENTITIES = 10


@pause_garbage_collection()
def split_holdout(docs: Sequence[Doc], min_entity_count: int = 0) -> tuple[list[Doc], list[Doc]]:
    """Split `docs` into train and dev, with about a tenth of the entities in dev, stratified by label.

    Every label stays in train, duplicates stay on one side, and very large documents are segmented first.
    If a tenth is under `min_entity_count` entities, the dev fraction grows, to at most a third.
    """
    keyed_docs = [(doc.to_array(ORTH).tobytes(), doc) for doc in _segment_large_docs(docs)]
    label_counts: dict[bytes, Counter[str]] = {}
    for key, doc in keyed_docs:
        label_counts.setdefault(key, Counter()).update(span.label_ for span in doc.ents)
    entity_count = sum(counts.total() for counts in label_counts.values())
    divisor = entity_count // min_entity_count if min_entity_count else _MAX_DIVISOR
    dev_keys = _select_dev_keys(label_counts, min(max(divisor, _MIN_DIVISOR), _MAX_DIVISOR))
    train_docs = [doc for key, doc in keyed_docs if key not in dev_keys]
    return train_docs, [doc for key, doc in keyed_docs if key in dev_keys]


def _select_dev_keys(label_counts: dict[bytes, Counter[str]], divisor: int) -> set[bytes]:
    """Greedily select, in shuffled order, each document that moves the dev counts toward their targets."""
    keys = list(label_counts)
    random.Random(_SEED).shuffle(keys)
    totals = Counter(label for counts in label_counts.values() for label in counts.elements())
    dev_counts: Counter[str] = Counter()

    def is_eligible(key: bytes) -> bool:
        return all(dev_counts[label] + count < totals[label] for label, count in label_counts[key].items())

    dev_keys = set()
    labelled_keys = [key for key in keys if label_counts[key]]
    # The second pass ignores the per-label targets, in case they kept the total too low.
    for is_stratified in (True, False):
        for key in labelled_keys:
            if key in dev_keys or not is_eligible(key):
                continue
            counts = label_counts[key]
            total_gain = _compute_gain(dev_counts.total(), counts.total(), totals.total(), divisor)
            label_gain = sum(
                _compute_gain(dev_counts[label], counts[label], totals[label], divisor) for label in counts
            )
            if total_gain > 0 and (label_gain > 0 or not is_stratified):
                dev_keys.add(key)
                dev_counts.update(counts)
    if not dev_keys:
        if not (eligible_keys := list(filter(is_eligible, labelled_keys))):
            raise InputError(
                "Too few distinct sentences have entities to hold out dev data. Label more, or pass --dev."
            )
        dev_keys.add(min(eligible_keys, key=lambda key: label_counts[key].total()))
    return dev_keys.union([key for key in keys if not label_counts[key]][divisor // 2 :: divisor])


def _compute_gain(dev_count: int, added_count: int, total_count: int, divisor: int) -> float:
    """Return the decrease in squared distance to the target count, scaled as in a chi-squared test."""
    target = total_count / divisor
    return ((dev_count - target) ** 2 - (dev_count + added_count - target) ** 2) / total_count


def _segment_large_docs(docs: Sequence[Doc]) -> Iterator[Doc]:
    entity_starts = [[span.start for span in doc.ents] for doc in docs]
    entity_count, token_count = sum(map(len, entity_starts)), sum(map(len, docs))
    for doc, starts in zip(docs, entity_starts):
        if len(starts) > _MAX_ENTITY_FRACTION * entity_count or len(doc) > _MAX_TOKEN_FRACTION * token_count:
            offsets = _find_segment_offsets(doc, starts, max(int(_SEGMENT_ENTITY_FRACTION * entity_count), 1))
            yield from split_doc(doc, offsets) if len(offsets) > 2 else [doc]
        elif len(doc):
            yield doc


def _find_segment_offsets(doc: Doc, entity_starts: list[int], segment_size: int) -> list[int]:
    """Return the token offsets of segments that have about `segment_size` entities each."""
    sentence_offsets = find_sentence_offsets(doc)
    list_offsets = [
        start
        for first, last in pairwise(np.searchsorted(entity_starts, sentence_offsets))
        if last - first > max(segment_size, _MAX_SENTENCE_ENTITIES)
        for start in entity_starts[first + segment_size : last : segment_size]
    ]
    candidates = sorted({*sentence_offsets, *list_offsets})
    cumulative_counts = np.searchsorted(entity_starts, candidates)
    indices = [0]
    for index in range(1, len(candidates) - 1):
        entity_count = cumulative_counts[index] - cumulative_counts[indices[-1]]
        if index - indices[-1] >= _MAX_SEGMENT_SENTENCES or entity_count >= segment_size:
            indices.append(index)
    return [*(candidates[index] for index in indices), len(doc)]
