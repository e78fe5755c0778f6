"""Losses that distill from another CRF: a teacher, or this model before fine-tuning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from thinc.api import Model

from ..errors import InputError
from ..model.crf.chain import CRF, Posterior
from ..model.crf.losses import Loss, compute_distillation_loss, compute_label_loss, mask_scores
from ..model.crf.scheme import (
    BEGINS,
    CONTINUES,
    OUTSIDE,
    UNKNOWN,
    build_transition_mask,
    count_labels,
    count_tags,
    map_tag_indices,
)
from .architectures import get_shim
from .featurizer import SequenceBatch
from .gold import AlignedGold
from .masks import build_gold_mask, build_label_tag_mask

# The `user_data` key of a reference that a teacher labelled: `TeacherTargets`, or None for hard labels.
TEACHER_TARGETS_KEY = "bilstm_cnn_crf.teacher_targets"


class TeacherTargets(NamedTuple):
    """A teacher's CRF and emissions for one Doc. `labels` must be a prefix of the student's labels."""

    labels: Sequence[str]
    emissions: np.ndarray  # (word_count, tag_count)
    crf: CRF

    def __deepcopy__(self, memo: dict) -> TeacherTargets:
        return self  # spaCy copies `user_data` at every update.


def compute_training_loss(
    crf: CRF,
    emissions: np.ndarray,
    sequences: SequenceBatch,
    gold: AlignedGold,
    allowed: np.ndarray,
    labels: Sequence[str],
    margins: np.ndarray,
) -> Loss:
    """Compute the distillation loss for Docs with `TeacherTargets`, and the label loss for the others.

    allowed: (word_count, tag_count) mask of the tags that the gold annotation permits.
    margins: (tag_count,) costs added to the emissions of disallowed tags in the label loss.
    """
    targets_by_doc = [reference.user_data.get(TEACHER_TARGETS_KEY) for reference in gold.references]
    targets: list[TeacherTargets] = [target for target in targets_by_doc if target is not None]
    offsets = sequences.sequence_offsets
    if not targets:
        return compute_label_loss(crf, emissions + margins * ~allowed, offsets, allowed)
    teacher_labels = targets[0].labels
    if list(teacher_labels) != list(labels[: len(teacher_labels)]):
        raise InputError(f"The student's labels, {labels}, must begin with the teacher's, {teacher_labels}.")
    is_soft = np.repeat([target is not None for target in targets_by_doc], np.diff(sequences.doc_offsets))
    soft_offsets, hard_offsets = (
        np.append(0, np.diff(offsets)[word_mask[offsets[:-1]]].cumsum()) for word_mask in (is_soft, ~is_soft)
    )
    teacher_emissions = np.concatenate([target.emissions for target in targets])
    teacher_tags = build_label_tag_mask(teacher_labels, labels)
    posterior = _compute_teacher_posterior(targets[0].crf, teacher_emissions, soft_offsets, teacher_tags)
    soft_loss = compute_distillation_loss(crf, emissions[is_soft], soft_offsets, posterior)
    if is_soft.all():
        return soft_loss
    allowed = allowed[~is_soft]
    hard_loss = compute_label_loss(crf, emissions[~is_soft] + margins * ~allowed, hard_offsets, allowed)
    gradient = np.empty(emissions.shape)
    gradient[is_soft], gradient[~is_soft] = soft_loss.d_emissions, hard_loss.d_emissions
    return Loss(
        soft_loss.value + hard_loss.value, gradient, soft_loss.d_transitions + hard_loss.d_transitions
    )


def compute_rehearsal_loss(
    crf: CRF,
    emissions: np.ndarray,
    sequences: SequenceBatch,
    gold: AlignedGold,
    labels: Sequence[str],
    base_model: Model,
) -> Loss:
    """Compute a loss that preserves the distribution of `base_model` and keeps new labels off its entities.

    Entities in `gold` override `base_model`. A reference with any annotation is assumed to be fully
    annotated for the new labels.
    """
    base_crf, offsets = get_shim(base_model).get_crf(), sequences.sequence_offsets
    base_emissions = base_model.predict(sequences)
    base_tags = build_label_tag_mask(labels[: count_labels(base_crf.tag_count)], labels)
    is_entity = (gold.states == BEGINS) | (gold.states == CONTINUES)
    allowed = np.where(is_entity[:, None], build_gold_mask(gold, sequences, labels, exact=True), base_tags)

    posterior = _compute_teacher_posterior(base_crf, base_emissions, offsets, allowed)
    loss = compute_distillation_loss(crf, mask_scores(emissions, allowed), offsets, posterior)

    is_unannotated = ~sequences.broadcast_any_in_doc(gold.states != UNKNOWN)
    is_unconstrained = is_unannotated & (base_crf.viterbi_decode(base_emissions, offsets) == OUTSIDE)
    return loss.add_loss(compute_label_loss(crf, emissions, offsets, allowed | is_unconstrained[:, None]))


def _compute_teacher_posterior(
    teacher: CRF, emissions: np.ndarray, sequence_offsets: np.ndarray, allowed: np.ndarray
) -> Posterior:
    """Compute the posterior over the student's `allowed` tags. Tags that `teacher` lacks score 0."""
    if allowed.shape[-1] == teacher.tag_count and allowed.all():
        return teacher.compute_posterior(emissions, sequence_offsets)
    label_count = count_labels(allowed.shape[-1])
    tag_indices = map_tag_indices(np.arange(count_labels(teacher.tag_count)), label_count)
    transitions = np.zeros((count_tags(label_count) + 1,) * 2)
    transitions[np.ix_(tag_indices, tag_indices)] = teacher.transitions
    padded_emissions = np.zeros((len(emissions), count_tags(label_count)), np.float32)
    padded_emissions[:, tag_indices[:-1]] = emissions
    crf = CRF(mask_scores(transitions, build_transition_mask(label_count)))
    return crf.compute_posterior(mask_scores(padded_emissions, allowed), sequence_offsets)
