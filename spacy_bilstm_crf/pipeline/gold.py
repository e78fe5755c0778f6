"""Aligns reference annotation to the words of the tagger's input."""

from collections.abc import Sequence

import numpy as np
from spacy.attrs import ENT_IOB, ENT_TYPE, IS_SPACE, LENGTH
from spacy.tokens import Doc
from spacy.training import Example

from ..errors import InputError
from ..model.crf.scheme import BEGINS, CONTINUES, NO_ENTITY, UNKNOWN
from .featurizer import SequenceBatch

_ATTRIBUTES = [LENGTH, IS_SPACE, ENT_IOB, ENT_TYPE]


class AlignedGold:
    """The reference IOB state and label hash of each word in `sequences`, the examples' predicted Docs.

    Tokens are aligned by character offset, excluding whitespace and invisible tokens. An entity with a
    boundary inside a word is UNKNOWN, as is a word that covers tokens with different annotation.
    """

    def __init__(self, examples: Sequence[Example], sequences: SequenceBatch) -> None:
        self.references = [example.reference for example in examples]
        predicted_columns, reference_columns = zip(*map(_extract_example_columns, examples))
        self._doc_offsets = np.cumsum([0, *map(len, reference_columns)])
        lengths, iob, label_hashes = np.concatenate(reference_columns).T
        predicted_lengths = np.concatenate(predicted_columns)[:, 0]
        visible_lengths = np.zeros_like(predicted_lengths)
        visible_lengths[sequences.token_indices] = predicted_lengths[sequences.token_indices]
        word_offsets = self._word_offsets = _compute_offsets(visible_lengths[sequences.token_indices])
        token_offsets = np.interp(
            _compute_offsets(lengths), _compute_offsets(predicted_lengths), _compute_offsets(visible_lengths)
        )
        token_offsets = self._token_offsets = token_offsets.round().astype(np.int64)

        # Entity IDs start at 1; 0 is outside and -1 is unknown. Blocked tokens have no label and are outside.
        is_entity = (label_hashes != 0) & ((iob == BEGINS) | (iob == CONTINUES))
        continues = (iob == CONTINUES) & (label_hashes == np.roll(label_hashes, 1))
        continues[self._doc_offsets[:-1][self._doc_offsets[:-1] < len(iob)]] = False
        entity_ids = np.where(is_entity, (is_entity & ~continues).cumsum(), np.where(iob == UNKNOWN, -1, 0))
        is_visible = np.diff(token_offsets) > 0
        entity_ids, label_hashes = entity_ids[is_visible], label_hashes[is_visible]

        # A run is a maximal range of visible tokens with one entity ID.
        starts_run = np.append(True, entity_ids[1:] != entity_ids[:-1])[: len(entity_ids)]
        run_ids, run_labels = entity_ids[starts_run], label_hashes[starts_run]
        run_offsets = np.append(token_offsets[:-1][is_visible][starts_run], token_offsets[-1])
        is_aligned = self._find_word_indices(run_offsets) >= 0
        run_ids[(run_ids > 0) & ~(is_aligned[:-1] & is_aligned[1:])] = -1
        run_indices = run_offsets.searchsorted(word_offsets[:-1], side="right") - 1
        word_ids = np.where(word_offsets[1:] <= run_offsets[run_indices + 1], run_ids[run_indices], -1)
        entity_states = np.where(word_offsets[:-1] == run_offsets[run_indices], BEGINS, CONTINUES)

        self.states = np.where(word_ids > 0, entity_states, np.where(word_ids == 0, NO_ENTITY, UNKNOWN))
        self.label_hashes = np.where(word_ids > 0, run_labels[run_indices], np.uint64(0))

    def _find_word_indices(self, offsets: np.ndarray) -> np.ndarray:
        """Return the index of the word that starts at each of `offsets`, or -1."""
        indices = self._word_offsets.searchsorted(offsets)
        return np.where(self._word_offsets[indices] == offsets, indices, -1)

    def get_aligned_spans(self, key: str, labels: Sequence[str]) -> np.ndarray:
        """Return (span_count, 3) rows of start, end and label index for the references' `spans[key]`."""
        rows = [
            (offset + span.start, offset + span.end, labels.index(span.label_))
            for offset, reference in zip(self._doc_offsets, self.references)
            for span in reference.spans.get(key, ())
            if span.label_ in labels
        ]
        spans = np.array(rows, dtype=np.int64).reshape(-1, 3)
        spans[:, :2] = self._find_word_indices(self._token_offsets[spans[:, :2]])
        return spans[(spans[:, 0] >= 0) & (spans[:, 1] > spans[:, 0])]

    def get_unseen_labels(self, known_labels: Sequence[str]) -> list[str]:
        """Return the sorted labels of the aligned entities that are not in `known_labels`."""
        keys = set(self.label_hashes.tolist()) - {0}
        stores = {id(doc.vocab): doc.vocab.strings for doc in self.references}.values()
        return sorted({store[key] for store in stores for key in keys if key in store} - set(known_labels))


def _compute_offsets(lengths: np.ndarray) -> np.ndarray:
    return np.append(0, lengths.astype(np.int64).cumsum())


def _extract_example_columns(example: Example) -> tuple[np.ndarray, np.ndarray]:
    predicted = _extract_columns(example.predicted)
    if example.predicted is example.reference:
        return predicted, predicted
    reference = _extract_columns(example.reference)
    if predicted[:, 0].sum() != reference[:, 0].sum():  # Some tokens contain whitespace.
        for doc, columns in (example.predicted, predicted), (example.reference, reference):
            columns[:, 0] = [len("".join(token.text.split())) for token in doc]
        if predicted[:, 0].sum() != reference[:, 0].sum():
            excerpt = example.reference.text[:80]
            raise InputError(f"example.predicted and example.reference have different text: {excerpt!r}")
    return predicted, reference


def _extract_columns(doc: Doc) -> np.ndarray:
    """Return (token_count, 3) rows of length (0 for whitespace), `ent_iob` and `ent_type`."""
    columns = doc.to_array(_ATTRIBUTES)
    columns[:, 1] = columns[:, 0] * (columns[:, 1] == 0)
    return columns[:, 1:]
