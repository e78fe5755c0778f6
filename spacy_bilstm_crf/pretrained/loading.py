"""Loads pipelines by name or path, and finds their taggers."""

import hashlib
from pathlib import Path
from typing import Any, cast

import spacy
from spacy.language import Language

from .. import FACTORY
from ..errors import InputError
from .registry import DEFAULT_LANGUAGE, LANGUAGE_LIST, MODELS_BY_LANGUAGE, find_language, resolve_language

# spaCy imports this module, through our logger, for every pipeline, so Numba must load lazily.
lazy from ..pipeline.component import EntityTagger
lazy from ..tokenizer.factory import install_fast_tokenizer
lazy from ..tokenizer.tokenizer import FastTokenizer

_PACKAGE_NAME = "spacy_bilstm_crf"
_SPACY_ARGUMENTS = ("vocab", "disable", "enable", "exclude")


def load(lang: str = DEFAULT_LANGUAGE, *, config: dict[str, Any] | None = None, **settings: Any) -> Language:
    """Load the pretrained pipeline for the language code `lang`. "xx" is for text in mixed languages.

    `vocab`, `disable`, `enable`, `exclude` and `config` are as in `spacy.load`. Other keywords are the
    tagger's settings, such as `spans_key`.
    """
    language = resolve_language(lang)
    directory = MODELS_BY_LANGUAGE[language].directory
    arguments = {key: settings.pop(key) for key in _SPACY_ARGUMENTS if key in settings}
    overrides = {"nlp.lang": language} | spacy.util.dict_to_dot(config or {}, for_overrides=True)
    if settings:
        name, _ = read_tagger_config(directory)
        overrides |= {f"components.{name}.{key}": value for key, value in settings.items()}
    if language == spacy.util.get_model_meta(directory)["lang"]:
        return spacy.load(directory, config=overrides, **arguments)
    # The saved tokenizer is for another language, so the new one keeps the rules that its factory gives it.
    exclude = arguments.pop("exclude", ())
    exclude = [*([exclude] if isinstance(exclude, str) else exclude), "tokenizer"]
    nlp = spacy.load(directory, config=overrides, exclude=exclude, **arguments)
    nlp.meta["lang"] = nlp.lang
    if isinstance(nlp.tokenizer, FastTokenizer):
        nlp.tokenizer.preload_splitter()
    return nlp


def read_tagger_config(directory: Path) -> tuple[str, dict[str, Any]]:
    """Return the component name and the settings of the tagger of the pipeline in `directory`."""
    components = spacy.util.load_config(directory / "config.cfg", interpolate=True)["components"]
    return next((name, config) for name, config in components.items() if config.pop("factory") == FACTORY)


def find_pretrained_language(name_or_path: str | Path | None) -> str | None:
    """Return the language of the pretrained pipeline that `name_or_path` selects, or None if it is another.

    Raise InputError if it is both a language code and a pipeline directory.
    """
    if name_or_path is None or name_or_path == _PACKAGE_NAME:
        return DEFAULT_LANGUAGE
    if isinstance(name_or_path, str) and name_or_path.startswith(qualify_language("")):
        return resolve_language(name_or_path.partition(":")[2])
    language, name = find_language(name_or_path), str(name_or_path)
    # Unlike the region of en_GB, the suffix of en_lg is part of a pipeline's name.
    if language is None or name[3:].lstrip("-_").islower():
        return None
    if not _is_pipeline_directory(Path(name)):
        return language
    if name == language:
        raise InputError(
            f"{name} is ambiguous: use ./{name} for the directory, or {qualify_language(name)} for the "
            "pretrained pipeline."
        )
    return None


def qualify_language(language: str) -> str:
    """Return a name for the pretrained pipeline of `language` that no directory can make ambiguous."""
    return f"{_PACKAGE_NAME}:{language}"


def load_pipeline(name_or_path: str | Path | None) -> Language:
    """Load a pipeline by language code, package name or directory. None selects the English pipeline."""
    if language := find_pretrained_language(name_or_path):
        return load(language)
    source = cast("str | Path", name_or_path)
    is_package = isinstance(source, str) and source and spacy.util.is_package(source)
    if not (is_package or str(source).startswith("blank:") or _is_pipeline_directory(path := Path(source))):
        if not path.exists():
            raise InputError(
                f"There is no pipeline {path}: it is not a directory or an installed package. "
                f"The languages with a pretrained model are {LANGUAGE_LIST}."
            )
        hint = f" Did you mean {path / 'model-best'}?" if (path / "model-best").is_dir() else ""
        raise InputError(f"{path} is not a pipeline directory: it lacks config.cfg or meta.json.{hint}")
    try:
        nlp = spacy.load(source)
    except Exception as error:  # The exception type for a corrupt file depends on the component.
        raise InputError(f"Cannot load the pipeline {source}: {str(error).strip()}") from error
    install_fast_tokenizer(nlp)
    return nlp


def _is_pipeline_directory(path: Path) -> bool:
    return (path / "config.cfg").is_file() and (path / "meta.json").is_file()


def compute_pipeline_checksum(nlp: Language) -> str:
    """Compute a SHA-256 digest of the files of `nlp`, to distinguish pipelines saved under one name."""
    checksum = hashlib.sha256(str(nlp.lang).encode())
    names = ["config.cfg", "tokenizer", "vocab", *nlp.pipe_names]
    for root in [Path(nlp.path, name) for name in names if nlp.path]:
        for path in filter(Path.is_file, [root, *sorted(root.rglob("*"))]):
            with path.open("rb") as file:
                checksum.update(hashlib.file_digest(file, "sha256").digest())
    return checksum.hexdigest()


def get_taggers(nlp: Language, *, include_disabled: bool = False) -> list[EntityTagger]:
    """Return the `bilstm_cnn_crf` components of `nlp` in order; disabled ones if `include_disabled`."""
    components = nlp.components if include_disabled else nlp.pipeline
    taggers = [component for name, component in components if nlp.get_pipe_meta(name).factory == FACTORY]
    return cast("list[EntityTagger]", taggers)


def find_tagger(nlp: Language) -> EntityTagger | None:
    """Return the last enabled tagger of `nlp` that sets `doc.ents`, else the last enabled one, else None."""
    return max(reversed(get_taggers(nlp)), key=lambda tagger: tagger.set_ents, default=None)
