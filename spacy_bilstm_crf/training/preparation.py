"""Validates and loads what `train` and `distill` start from: the recipe, base model and vectors."""

from pathlib import Path
from typing import NamedTuple

import spacy
from spacy.language import Language
from thinc.api import Config

from ..errors import InputError
from ..pipeline.encoders import get_segmentation_settings, is_encoder, is_hub_name
from ..pipeline.vectors import locate_vectors
from ..pretrained.loading import find_pretrained_language, qualify_language
from ..pretrained.registry import (
    LANGUAGE_LIST,
    MIXED_LANGUAGE,
    MODELS_BY_LANGUAGE,
    normalize_language,
    resolve_language,
)
from .base_model import BaseModel
from .recipes import VectorSource, accepts_vectors, load_recipe, requires_base

NO_BASE = "none"


class RunSetup(NamedTuple):
    recipe: Config
    base_model: BaseModel | None
    vectors: VectorSource | None
    nlp: Language  # tokenizes as the trained model will


def prepare_run(
    recipe_name: str | Path | None,
    base: str | Path | None,
    vectors: str | Path | None,
    lang: str | None,
    keep_base_labels: bool = False,
) -> RunSetup:
    """Load what the command's options name. `base` defaults to the language's pretrained pipeline."""
    lang = lang and normalize_language(lang)
    recipe = load_recipe(recipe_name or "default", lang)
    if base is None:
        base = _select_default_base(recipe, not recipe_name and not vectors, keep_base_labels)
    elif lang and find_pretrained_language(base) == MIXED_LANGUAGE:
        # The model for mixed text also opens as each of its own languages.
        base = qualify_language(lang) if lang in MODELS_BY_LANGUAGE[MIXED_LANGUAGE].languages else base
    if base == NO_BASE:
        if requires_base(recipe):
            raise InputError(f"--recipe {recipe_name} needs a base model. Omit --recipe or --base none.")
        nlp = _create_blank_pipeline(recipe)
        return RunSetup(recipe, None, None if vectors is None else _resolve_vectors(vectors, recipe), nlp)
    if vectors is not None:
        raise InputError(
            f"A base model keeps the vectors that it was trained with. Omit --vectors {vectors}."
        )
    base_model = BaseModel(base)
    if lang not in (None, base_model.nlp.lang):
        raise InputError(f"A base model keeps its language: {base} is {base_model.nlp.lang}, not {lang}.")
    return RunSetup(recipe, base_model, None, base_model.nlp)


def _select_default_base(recipe: Config, has_default_network: bool, keep_base_labels: bool) -> str:
    language = recipe["nlp"]["lang"]
    if keep_base_labels or requires_base(recipe) or (has_default_network and language in MODELS_BY_LANGUAGE):
        return qualify_language(resolve_language(language))
    return NO_BASE


def _create_blank_pipeline(recipe: Config) -> Language:
    settings = {key: value for key, value in recipe["nlp"].items() if key == "tokenizer"}
    try:
        return spacy.blank(recipe["nlp"]["lang"], config={"nlp": settings})
    except ImportError as error:
        raise InputError(
            f"Cannot use --lang {recipe['nlp']['lang']}: {error}\n"
            f"The languages with a pretrained base model are {LANGUAGE_LIST}."
        ) from None


def _resolve_vectors(source: str | Path, recipe: Config) -> VectorSource:
    if not accepts_vectors(recipe):
        raise InputError(f"This recipe uses no word vectors. Omit --vectors {source}.")
    segmentation_settings = get_segmentation_settings(source) if is_encoder(source) else None
    if segmentation_settings is None:
        locate_vectors(source)  # Fail before the corpus is read if they do not exist.
    is_name = isinstance(source, str) and (source.isidentifier() or is_hub_name(source))
    # An absolute path keeps the saved config valid in any working directory.
    location = source if is_name and not Path(source).exists() else Path(source).expanduser().absolute()
    return VectorSource(str(location), segmentation_settings)
