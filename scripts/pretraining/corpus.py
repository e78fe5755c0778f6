"""Annotated records as flat token arrays, from which training batches are sliced."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import batched, cycle, pairwise
from typing import Any, NamedTuple

import numpy as np

from spacy_bilstm_crf.model.batch import TokenBatch
from spacy_bilstm_crf.model.crf.scheme import BEGINS, CONTINUES, NO_ENTITY, UNKNOWN
from spacy_bilstm_crf.pipeline.featurizer import SequenceBatch
from spacy_bilstm_crf.tokenizer.splitter import Splitter
from spacy_bilstm_crf.tokenizer.table import END, START

_SENTENCE_END = re.compile(r"(?<=[a-z0-9)]{3}[.?!])[\"”]?\s+(?=[A-Z\"“])")
# The fraction of records that are split into single sentences. The others are split only beyond the length.
_SPLIT_FRACTION = 0.4
_MAX_WINDOW_CHARACTERS = 600
_RECORDS_PER_CHUNK = 2000
# Sequences are sorted by length within pools of this many, so that a batch needs little padding.
_POOL_SIZE = 20_000


class Dataset(NamedTuple):
    records: list[dict[str, Any]]  # each with `text`, `spans` and optionally `unknown` ranges
    repetitions: float  # the expected number of times that training reads each record
    teacher_weight: float = 0.0  # of the distillation loss
    has_labels: bool = True  # whether the CRF loss applies
    unannotated_labels: tuple[str, ...] = ()  # those that a token outside the spans may have
    splitters: tuple[Splitter, ...] = ()  # if any, they tokenize the records in turn
    is_silver: bool = (
        False  # whether its labels are automatic, with conventions that the model must not adopt
    )


class TrainingBatch(NamedTuple):
    tokens: TokenBatch
    states: np.ndarray  # (token_count,): as `Token.ent_iob`
    label_indices: np.ndarray  # (token_count,)
    dataset_indices: np.ndarray  # (sequence_count,)


class ArrayCorpus:
    """The tokens of `datasets`, with their entities among `labels`. `splitter` is their default tokenizer."""

    def __init__(self, datasets: Sequence[Dataset], splitter: Splitter, labels: Sequence[str]) -> None:
        self.datasets, self._labels = datasets, list(labels)
        self._texts: dict[int, str] = {}  # by key
        chunks, rng = [], random.Random(0)
        for index, dataset in enumerate(datasets):
            record_chunks = batched(dataset.records, _RECORDS_PER_CHUNK, strict=False)
            for records, chunk_splitter in zip(record_chunks, cycle(dataset.splitters or [splitter])):
                *token_arrays, lengths = self._encode_records(records, chunk_splitter, rng)
                chunks.append((*token_arrays, lengths, np.full(len(lengths), index)))
        *self._token_arrays, self._lengths, self._dataset_indices = map(np.concatenate, zip(*chunks))
        self._starts = self._lengths.cumsum() - self._lengths

    def _encode_records(
        self, records: Sequence[dict[str, Any]], splitter: Splitter, rng: random.Random
    ) -> tuple[np.ndarray, ...]:
        texts: list[str] = []
        spans, unknown, offset = [], [], 0
        for record in records:
            texts += _split_record(record, rng)
            spans += [
                (offset + s["start"], offset + s["end"], self._labels.index(s["label"]))
                for s in record["spans"]
            ]
            unknown += [(offset + start, offset + end) for start, end in record.get("unknown", ())]
            offset += len(record["text"])
        tokenized = splitter.split_texts(texts)
        batch = SequenceBatch.from_texts(tokenized, normalize=True)
        keys, first_indices = np.unique(batch.keys, return_index=True)
        self._texts.update(zip(keys.tolist(), batch.get_token_texts(first_indices)))
        starts, ends = (tokenized.rows[batch.token_indices, column].tolist() for column in (START, END))
        states, label_indices = np.full(len(batch), NO_ENTITY, np.int8), np.zeros(len(batch), np.int16)
        ranges = np.array([*spans, *((start, end, -1) for start, end in unknown)], np.int64).reshape(-1, 3)
        firsts, stops = (
            np.searchsorted(ends, ranges[:, 0], side="right"),
            np.searchsorted(starts, ranges[:, 1]),
        )
        for (start, end, label), first, stop in zip(ranges.tolist(), firsts.tolist(), stops.tolist()):
            if label >= 0 and first < stop and (starts[first], ends[stop - 1]) == (start, end):
                states[first:stop], states[first], label_indices[first:stop] = CONTINUES, BEGINS, label
            else:  # An entity that ends inside a token is unknown too.
                states[first:stop] = UNKNOWN
        return (
            batch.keys.copy(),
            batch.layout_flags.copy(),
            states,
            label_indices,
            np.diff(batch.sequence_offsets),
        )

    def count_tokens(self) -> list[int]:
        """Return the number of tokens in each dataset."""
        return np.bincount(self._dataset_indices, self._lengths).astype(int).tolist()

    def plan_batches(self, batch_tokens: int, seed: int) -> list[np.ndarray]:
        """Return the sequence indices of each batch of a whole run, with about `batch_tokens` in each."""
        rng = np.random.default_rng(seed)
        repetitions = np.array([dataset.repetitions for dataset in self.datasets])[self._dataset_indices]
        counts = (repetitions + rng.random(len(repetitions))).astype(np.int64)
        order, batches = rng.permutation(np.arange(len(counts)).repeat(counts)), []
        for pool in np.array_split(order, len(order) // _POOL_SIZE + 1):
            pool = pool[self._lengths[pool].argsort(kind="stable")]
            batches += np.split(
                pool, np.flatnonzero(np.diff(self._lengths[pool].cumsum() // batch_tokens)) + 1
            )
        return [batches[index] for index in rng.permutation(len(batches))]

    def get_batch(self, sequences: np.ndarray) -> TrainingBatch:
        """Gather the tokens of the `sequences` of one entry of `plan_batches`."""
        lengths = self._lengths[sequences]
        offsets = np.append(0, lengths.cumsum())
        indices = np.arange(offsets[-1]) + (self._starts[sequences] - offsets[:-1]).repeat(lengths)
        keys, flags, states, label_indices = (array[indices] for array in self._token_arrays)
        tokens = TokenBatch(
            keys, flags, offsets, lambda rows: [self._texts[key] for key in keys[rows].tolist()]
        )
        return TrainingBatch(
            tokens, states.astype(np.int64), label_indices.astype(np.int64), self._dataset_indices[sequences]
        )


def _split_record(record: dict[str, Any], rng: random.Random) -> Iterator[str]:
    """Yield consecutive pieces of the record's text, cut at sentence ends outside its spans."""
    text, max_length = record["text"], 0 if rng.random() < _SPLIT_FRACTION else _MAX_WINDOW_CHARACTERS
    ends, start = [match.end() for match in _SENTENCE_END.finditer(text)], 0
    for end, next_end in pairwise([*ends, len(text)]):
        if next_end - start > max_length and not any(s["start"] < end < s["end"] for s in record["spans"]):
            yield text[start:end]
            start = end
    yield text[start:]
