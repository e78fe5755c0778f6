"""Exports a trained student as a shipped pipeline, with metadata, a probe and a calibrated temperature."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokenizer import Tokenizer

from spacy_bilstm_crf import FACTORY, SENTENCIZER, __version__, find_entities
from spacy_bilstm_crf.evaluation.gold import GoldTexts
from spacy_bilstm_crf.io.atomic import write_atomically
from spacy_bilstm_crf.model.crf.scheme import OUTSIDE
from spacy_bilstm_crf.pipeline.architectures import get_shim
from spacy_bilstm_crf.pipeline.prediction import fit_tagger_probe
from spacy_bilstm_crf.pretrained.loading import get_taggers

from .records import AnnotatedRecord

_TEMPERATURES = np.arange(1.0, 3.5, 0.05).round(2).tolist()
# Keyed by whether a corpus has the model's labels. Other annotation conventions add calibration error.
_TARGET_CALIBRATION_ERRORS = {True: 0.03, False: 0.035}
# The probe is fitted on a sample of each training dataset, so that it suits every genre.
_PROBE_RECORDS = 13_500


class Credit(NamedTuple):
    """The attribution of a source. `origin` is a GitHub repository, with its commit where it is known."""

    name: str
    author: str
    licence: str
    origin: str = ""


FAKER_CREDIT = Credit("Names from Faker", "Daniele Faraglia and contributors", "MIT")


def build_meta(description: str, credits: Iterable[Credit]) -> dict[str, Any]:
    """Return the `meta.json` entries of a pipeline that was trained on the sources in `credits`."""
    return {
        "name": "bilstm_crf",
        "version": __version__,
        "description": description,
        "author": "The spacy-bilstm-crf authors",
        "license": "MIT",
        "notes": "The terms of all its training data allow commercial use. Keep this credit.",
        "sources": [dict(zip(("name", "author", "license"), credit)) for credit in credits],
    }


def export_pipeline(
    student: Language,
    meta: dict[str, Any],
    datasets: Sequence[list[AnnotatedRecord]],
    dev_corpora: Sequence[GoldTexts],
    output: Path,
    *,
    outside_bias: float = 0.0,
    threshold: float | None = None,
) -> None:
    """Save `student` to `output`, calibrated on `dev_corpora` and with a probe fitted on `datasets`.

    outside_bias: added to the score of O, to trade recall for precision.
    threshold: the saved component's setting of that name.
    """
    (tagger,) = get_taggers(student)
    tagger.threshold, weights = threshold, get_shim(tagger.model).weights
    bias = weights.parameters["output.bias"].copy()
    bias[OUTSIDE] += outside_bias
    get_shim(tagger.model).set_weights(
        replace(weights, parameters=weights.parameters | {"output.bias": bias})
    )
    _fit_temperature(student, dev_corpora)
    samples = [dataset[:: len(dataset) * len(datasets) // _PROBE_RECORDS + 1] for dataset in datasets]
    tagger.probe = fit_tagger_probe(
        tagger, [student.make_doc(record["text"]) for sample in samples for record in sample]
    )
    _fit_temperature(student, dev_corpora)  # The probe removes a little probability from wrong spans.
    # The tagger is copied into a blank pipeline, so that no strings of these texts are saved.
    nlp = spacy.blank(
        student.config["nlp"]["lang"],
        config={"nlp": {"tokenizer": student.config["nlp"]["tokenizer"]}},
        meta=meta,
    )
    source, target = (cast(Tokenizer, pipeline.tokenizer) for pipeline in (student, nlp))
    target.from_bytes(source.to_bytes(exclude=["vocab"]))
    settings = {key: student.get_pipe_config(tagger.name)[key] for key in ("model", "mention_weight")}
    nlp.add_pipe(FACTORY, "ner", config=settings | {"threshold": threshold})
    get_taggers(nlp)[0].from_bytes(tagger.to_bytes(exclude=["vocab"]))
    nlp.add_pipe(SENTENCIZER)
    shutil.rmtree(output, ignore_errors=True)
    with write_atomically(output) as temporary_path:
        nlp.to_disk(temporary_path)


def _fit_temperature(nlp: Language, corpora: Sequence[GoldTexts]) -> None:
    """Set the temperature that minimizes the largest ratio of calibration error to target over `corpora`."""
    (tagger,) = get_taggers(nlp)

    def compute_max_error_ratio(temperature: float) -> float:
        tagger.temperature = temperature
        return max(
            corpus.evaluate(find_entities(corpus.texts, nlp)).calibration_error
            / _TARGET_CALIBRATION_ERRORS[corpus.has_model_labels]
            for corpus in corpora
        )

    tagger.temperature = min(_TEMPERATURES, key=compute_max_error_ratio)
