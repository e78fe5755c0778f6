"""The inference side of the component: from a `SequenceBatch` to emissions and spans."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from spacy.tokens import Doc

from ..backends.numba.pruning import Candidates
from ..model.crf.losses import mask_scores
from ..model.crf.mentions import add_mention_evidence
from ..model.crf.scheme import BEGINS, CONTINUES, OUTSIDE, count_labels
from ..model.crf.truncation import add_boundary_corrections
from ..model.probe import MIN_PROBE_TOKENS, fit_probe
from .architectures import get_shim
from .decoding import SpanPrediction, decode_spans, remap_spans
from .featurizer import SequenceBatch
from .masks import build_preset_mask

if TYPE_CHECKING:
    from .component import EntityTagger

# Lower thresholds are raised to this, because every possible span has a non-zero probability.
MIN_THRESHOLD = 0.001
# The probe is validated only for likely entities, so alternatives and lower thresholds use every token.
_MIN_PRUNED_THRESHOLD = 0.3
_NO_FORCED_TOKENS = np.zeros(0, bool)


def compute_emissions(tagger: EntityTagger, batch: SequenceBatch) -> np.ndarray:
    """Return the CRF's input (token_count, tag_count), with mention evidence and presets applied."""
    return _adjust_emissions(tagger, batch, tagger.model.predict(batch), np.arange(len(batch)))


def predict_spans(
    tagger: EntityTagger, batch: SequenceBatch, with_scores: bool, alternative_threshold: float | None
) -> SpanPrediction:
    """Predict spans over the tokens of `batch`. The other parameters are those of `decode_spans`."""
    shim, temperature, probe = get_shim(tagger.model), tagger.temperature, tagger.probe
    threshold, alternative_threshold = [
        None if value is None else max(value, MIN_THRESHOLD)
        for value in (tagger.threshold, alternative_threshold)
    ]
    if alternative_threshold is not None or (threshold or 1) < _MIN_PRUNED_THRESHOLD:
        probe = None
    emissions, candidates = _compute_candidate_emissions(tagger, batch, probe)
    while (crf := shim.get_crf(temperature)).tag_count != emissions.shape[1]:
        emissions, candidates = _compute_candidate_emissions(
            tagger, batch, None
        )  # Another thread added labels.
    if candidates is None:
        offsets = batch.sequence_offsets
        return decode_spans(
            crf, emissions, offsets, temperature, threshold, alternative_threshold, with_scores
        )
    token_indices, offsets, is_truncated = candidates
    add_boundary_corrections(emissions, offsets, is_truncated, crf.boundary_corrections, temperature)
    prediction = decode_spans(crf, emissions, offsets, temperature, threshold, None, with_scores)
    remap_spans(prediction.entities.spans, token_indices)
    return prediction


def fit_tagger_probe(tagger: EntityTagger, docs: Sequence[Doc]) -> np.ndarray | None:
    """Fit a probe to the tagger's own predictions on `docs`. Return None if the model or text allows none."""
    engine = get_shim(tagger.model).get_engine()
    if not engine.supports_probe or sum(map(len, docs)) < MIN_PROBE_TOKENS:
        return None
    batch, crf = tagger.featurize_docs(docs), get_shim(tagger.model).get_crf(tagger.temperature)
    posterior = crf.compute_posterior(
        compute_emissions(tagger, batch) / tagger.temperature, batch.sequence_offsets
    )
    return fit_probe(engine.compute_float_states(batch), 1 - posterior.marginals[:, OUTSIDE])


def _compute_candidate_emissions(
    tagger: EntityTagger, batch: SequenceBatch, probe: np.ndarray | None
) -> tuple[np.ndarray, Candidates | None]:
    shim = get_shim(tagger.model)
    if probe is None or shim.device_name != "cpu" or not (engine := shim.get_engine()).supports_probe:
        return compute_emissions(tagger, batch), None
    is_forced = _NO_FORCED_TOKENS if batch.presets is None else np.isin(batch.presets[0], (BEGINS, CONTINUES))
    emissions, candidates = engine.compute_candidate_emissions(batch, probe, is_forced)
    return _adjust_emissions(tagger, batch, emissions, candidates.token_indices), candidates


def _adjust_emissions(
    tagger: EntityTagger, batch: SequenceBatch, emissions: np.ndarray, token_indices: np.ndarray
) -> np.ndarray:
    """Row i of `emissions` belongs to the token `token_indices[i]`."""
    if tagger.mention_weight:
        add_mention_evidence(
            emissions, token_indices, batch.lower_keys, batch.doc_offsets, tagger.mention_weight
        )
    if batch.presets is None:
        return emissions
    labels = tagger.labels[: count_labels(emissions.shape[1])]
    return mask_scores(emissions, build_preset_mask(batch, labels)[token_indices])
