"""The layout of the output directory of `train`, and lookups of the models and corpora saved in it."""

from pathlib import Path

from spacy.language import Language
from spacy.util import load_config
from thinc.api import Config

from .. import FACTORY
from ..errors import InputError
from ..pretrained.loading import find_tagger, load_pipeline
lazy from ..pipeline.component import EntityTagger

CONFIG_NAME = "config.cfg"
INPUTS_PREFIX = "inputs-"
PARTIAL_RUN_PREFIX = "unfinished-"
# The model that the dev scores describe, if `model-best` was retrained on the dev data too.
HOLDOUT_MODEL_NAME = "model-scored"
COMBINED_CORPUS_NAME = "train-and-dev"


def load_with_tagger(name: str | Path) -> tuple[Language, EntityTagger]:
    """Load the pipeline `name` and return it with its tagger."""
    nlp = load_pipeline(name)
    if (tagger := find_tagger(nlp)) is None:
        raise InputError(f"The pipeline {name} has no {FACTORY} component.")
    return nlp, tagger


def find_holdout_model(model: str | Path) -> str | Path:
    """Return `model`, or its sibling `model-scored` if `model` was trained on the dev data too."""
    config_path, holdout_model = Path(model, CONFIG_NAME), Path(model).resolve().parent / HOLDOUT_MODEL_NAME
    if holdout_model.is_dir() and config_path.is_file() and _is_trained_on_dev(load_config(config_path)):
        return holdout_model
    return model


def find_saved_corpus(nlp: Language, name: str) -> Path | None:
    """Return the "train" or "dev" DocBin saved beside `nlp`, or None. Dev data that it trained on is None."""
    if _is_trained_on_dev(nlp.config):
        if name == "dev":
            return None
        name = COMBINED_CORPUS_NAME
    return nlp.path and find_input_docbin(nlp.path, nlp.config, name)


def find_input_docbin(model_path: Path, config: Config, name: str) -> Path | None:
    """Return `name`.spacy from the model's inputs directory, even if the output directory has moved."""
    inputs_name = Path(str(config["paths"].get("dev"))).parent.name
    parent = model_path.resolve().parent
    output_directory = parent.parent if parent.name.startswith(PARTIAL_RUN_PREFIX) else parent
    path = output_directory / inputs_name / f"{name}.spacy"
    return path if inputs_name.startswith(INPUTS_PREFIX) and path.is_file() else None


def _is_trained_on_dev(config: Config) -> bool:
    return Path(str(config["paths"].get("train"))).stem == COMBINED_CORPUS_NAME
