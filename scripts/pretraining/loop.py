"""The training loop: token-level distillation from a teacher, plus the CRF loss on hard labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from spacy_bilstm_crf.model.augmentation import Augmenter
from spacy_bilstm_crf.model.batch import SILVER_LABELS
from spacy_bilstm_crf.model.crf.chain import CRF
from spacy_bilstm_crf.model.crf.losses import compute_label_loss
from spacy_bilstm_crf.model.crf.scheme import NO_ENTITY, build_allowed_tag_mask
from spacy_bilstm_crf.model.layers import LayoutEmbedding
from spacy_bilstm_crf.model.weights import Weights
from spacy_bilstm_crf.pipeline.architectures import get_shim
from spacy_bilstm_crf.pipeline.component import EntityTagger
from spacy_bilstm_crf.pipeline.masks import build_label_tag_mask
from spacy_bilstm_crf.pipeline.optimizers import AdamW
from spacy_bilstm_crf.pipeline.shim import NetworkShim

from .corpus import ArrayCorpus, Dataset, TrainingBatch

_YIELD_COUNT = 10


class Hyperparameters(NamedTuple):
    batch_tokens: int
    learn_rate: float
    warmup_fraction: float
    weight_decay: float
    max_norm: float
    dropout: float
    temperature: float  # of the distillation loss
    seed: int = 0


def train_student(
    student: EntityTagger,
    teacher: EntityTagger | None,
    corpus: ArrayCorpus,
    settings: Hyperparameters,
    progress: float = 0.0,
) -> Iterator[float]:
    """Train `student`, which has the labels of any `teacher`. After each tenth, yield the fraction done.

    The rate warms up and then decays linearly. A run resumes from the fraction `progress`.
    """
    datasets, batches = corpus.datasets, corpus.plan_batches(settings.batch_tokens, settings.seed)
    teacher_weights = np.array([dataset.teacher_weight for dataset in datasets], np.float32)
    silver_flags = np.array([SILVER_LABELS * dataset.is_silver for dataset in datasets], np.uint8)
    # A copy is trained. With silver datasets it has one more flag, which absorbs their conventions.
    student_shim = get_shim(student.model)
    flag_count = student_shim.model_config.layout_flag_count
    weights = _resize_flags(student_shim.weights, flag_count + int(silver_flags.any()))
    shim = NetworkShim(weights.config)
    shim.set_weights(weights)
    optimizer = AdamW(settings.learn_rate, settings.weight_decay, settings.max_norm, use_averages=False)
    augmenter = Augmenter(*student.model.attrs["augmentation_rates"])
    for step in range(round(progress * len(batches)), len(batches)):
        batch, next_progress = corpus.get_batch(batches[step]), (step + 1) / len(batches)
        tokens = augmenter.augment_batch(batch.tokens)
        dataset_indices = batch.dataset_indices.repeat(np.diff(tokens.sequence_offsets))  # of each token
        tokens.layout_flags |= silver_flags[dataset_indices]
        emissions, backprop = shim.begin_training_pass(tokens, None, settings.dropout, grow_vocabulary=False)
        d_emissions, d_transitions = _compute_label_gradient(
            student, CRF(shim.network.get_transitions()), batch, datasets, emissions
        )
        if teacher is not None:
            # The teacher reads the text before augmentation, so it sees the case that the student infers.
            targets = get_shim(teacher.model).compute_emissions(batch.tokens)
            d_emissions += _compute_distillation_gradient(
                emissions, targets, settings.temperature, teacher_weights[dataset_indices]
            )
        backprop(d_emissions, d_transitions)
        optimizer.rate_scale = min(next_progress / settings.warmup_fraction, 1 - step / len(batches))
        shim.finish_update(optimizer)
        if int(next_progress * _YIELD_COUNT) > int(progress * _YIELD_COUNT):
            student_shim.set_weights(_resize_flags(shim.weights, flag_count))
            yield (progress := next_progress)


def _resize_flags(weights: Weights, flag_count: int) -> Weights:
    """Truncate the layout embedding of `weights` to `flag_count` rows, or pad it with zeros."""
    name = f"{LayoutEmbedding.name}.weight"
    rows = np.pad(weights.parameters[name], [(0, flag_count), (0, 0)])[:flag_count]
    config = replace(weights.config, layout_flag_count=flag_count)
    return Weights(config, weights.tables, weights.parameters | {name: rows})


def _compute_distillation_gradient(
    emissions: np.ndarray, targets: np.ndarray, temperature: float, weights: np.ndarray
) -> np.ndarray:
    """Differentiate temperature² times the cross-entropy of each token's softened tag distribution."""
    predicted, expected = (
        (torch.from_numpy(scores) / temperature).softmax(1) for scores in (emissions, targets)
    )
    return predicted.sub_(expected).mul_(torch.from_numpy(temperature * weights[:, None])).numpy()


def _compute_label_gradient(
    student: EntityTagger, crf: CRF, batch: TrainingBatch, datasets: Sequence[Dataset], emissions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `d_emissions` and `d_transitions` of the CRF loss on the sequences that have labels."""
    lengths = np.diff(batch.tokens.sequence_offsets)
    has_labels = np.array([dataset.has_labels for dataset in datasets])[batch.dataset_indices]
    mask, offsets = has_labels.repeat(lengths), np.append(0, lengths[has_labels].cumsum())
    states, may_extend = batch.states[mask], np.zeros(offsets[-1], bool)
    outside = build_label_tag_mask((), student.labels)
    allowed = build_allowed_tag_mask(states, batch.label_indices[mask], may_extend, offsets, outside)
    # (dataset_count, tag_count): the tags of a token that is in none of the dataset's spans.
    unannotated = np.array(
        [build_label_tag_mask(dataset.unannotated_labels, student.labels) for dataset in datasets]
    )
    allowed |= unannotated[batch.dataset_indices.repeat(lengths)[mask]] & (states == NO_ENTITY)[:, None]
    cost_augmented = emissions[mask] + np.float32(student.model.attrs["margin"]) * ~allowed
    loss, d_emissions = compute_label_loss(crf, cost_augmented, offsets, allowed), np.zeros_like(emissions)
    d_emissions[mask] = loss.d_emissions
    return d_emissions, loss.d_transitions
