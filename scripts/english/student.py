"""The student: its layout, its initial weights and its training run."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import spacy
from spacy.language import Language

from spacy_bilstm_crf import FACTORY
from spacy_bilstm_crf.evaluation.gold import GoldCorpus
from spacy_bilstm_crf.model.migrations import migrate_config
from spacy_bilstm_crf.model.weights import Weights
from spacy_bilstm_crf.pipeline.architectures import get_shim
from spacy_bilstm_crf.pretrained.loading import get_taggers
from spacy_bilstm_crf.tokenizer.factory import get_splitter

from ..pretraining.corpus import ArrayCorpus, Dataset
from ..pretraining.loop import Hyperparameters
from ..pretraining.records import AnnotatedRecord
from ..pretraining.stages import Stage, run_stages

# Where the student's model differs from the base's.
_MODEL_SETTINGS = {
    "hidden_width": 128,
    "group_count": 8,
    "coupled_gates": True,
    "input_projection_width": 192,
    "output_mlp_width": 96,
    "token_dropout": 0.03,
}
_HYPERPARAMETERS = Hyperparameters(
    batch_tokens=4000,
    learn_rate=0.004,
    warmup_fraction=0.02,
    weight_decay=0.02,
    max_norm=500,
    dropout=0.1,
    temperature=3,
)
# For each dataset: how often training reads it, and the weight of the base's scores beside its labels.
# That weight is low where the labels are meant to correct the base.
_MIXTURE = {
    "raw": (2, 1.0),
    "teacher-news": (12, 0.5),
    "teacher-other": (9, 0.5),
    "gold-web": (7, 0.3),
    "gold-tweets": (16, 0.3),
    "gold-btc": (5, 0.3),
    "gold-few-nerd": (6, 0.2),
    "synthetic": (5, 0.1),
}
_FINAL_MIXTURE = _MIXTURE | {
    "raw": (3, 1.0),
    "teacher-news": (14, 0.7),
    "teacher-other": (13, 0.7),
    "gold-tweets": (70, 0.3),
    "gold-btc": (3, 0.3),
}
# Keyed by `Stage.end`. The student underfits, so the last stage has no dropout.
_STAGES = {
    0.8: (_MIXTURE, _HYPERPARAMETERS),
    1.0: (_FINAL_MIXTURE, _HYPERPARAMETERS._replace(dropout=0.0, seed=1)),
}


def create_student(base: Language) -> Language:
    """Create a pipeline with the tokenizer, labels, embedders and CRF transitions of `base`."""
    (teacher,) = get_taggers(base)
    nlp = spacy.blank("en", config={"nlp": {"tokenizer": base.config["nlp"]["tokenizer"]}})
    model = migrate_config(base.get_pipe_config(teacher.name)["model"]) | _MODEL_SETTINGS
    nlp.add_pipe(FACTORY, "ner", config={"model": model, "mention_weight": teacher.mention_weight})
    (student,) = get_taggers(nlp)
    student.set_labels(teacher.labels)
    source, config = get_shim(teacher.model).weights, get_shim(student.model).model_config
    parameters = {
        name: source.parameters[name]
        if name.startswith("embedders.") or name == "output.transitions"
        else spec.initializer(spec.shape).astype(np.float32)
        for name, spec in config.define_parameters(source.dimensions).items()
    }
    get_shim(student.model).set_weights(Weights(config, source.tables, parameters))
    return nlp


def distill_student(
    base: Language,
    records: Mapping[str, list[AnnotatedRecord]],
    dev_corpora: Mapping[str, GoldCorpus],
    length_scale: float,
    checkpoint_directory: Path,
) -> Language:
    """Train a student of `base` on `records` for `length_scale` times the usual number of steps.

    It is saved under `checkpoint_directory` at intervals, and a later call resumes from the last one.
    """
    (teacher,) = get_taggers(base)

    def build_corpus(mixture: Mapping[str, tuple[float, float]], student: Language) -> ArrayCorpus:
        datasets = [
            Dataset(records[name], length_scale * repetitions, teacher_weight, has_labels=name != "raw")
            for name, (repetitions, teacher_weight) in mixture.items()
        ]
        splitter = get_splitter(student)
        assert splitter is not None
        return ArrayCorpus(datasets, splitter, teacher.labels)

    stages = [
        Stage(end, partial(build_corpus, mixture), settings) for end, (mixture, settings) in _STAGES.items()
    ]
    return run_stages(partial(create_student, base), stages, dev_corpora, checkpoint_directory, teacher)
