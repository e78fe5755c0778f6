"""Inserts a pretrained tagger into a pipeline with other components, such as `en_core_web_sm`."""

from typing import Any, cast

from spacy.language import Language
from spacy.util import get_model_meta

from .. import FACTORY, SENTENCIZER, __version__
from ..errors import InputError
from ..tokenizer.factory import enable_markup_splitting
from .loading import read_tagger_config
from .registry import MODELS_BY_LANGUAGE, PretrainedModel, resolve_language
lazy from ..pipeline.component import EntityTagger

_TAGGER_NAME, _SENTENCIZER_NAME = "ner", "whole_entities"
_NAME_SUFFIX = "_bilstm_crf"


def replace_ner(nlp: Language, **settings: Any) -> Language:
    """Replace the `ner` of `nlp` with the tagger for `nlp.lang`, and make its tokenizer split at markup.

    `nlp` is modified in place and returned. `settings` are the tagger's component settings.
    """
    model = MODELS_BY_LANGUAGE[resolve_language(str(nlp.lang))]
    names = nlp.component_names
    other_names = [name for name in names if name not in (_TAGGER_NAME, _SENTENCIZER_NAME)]
    # Entities cannot cross preset sentence starts, so the tagger must run before a parser.
    splitter = next((name for name in other_names if _is_assigner(nlp, name, "token.is_sent_start")), None)
    following = names[names.index(_TAGGER_NAME) :] if _TAGGER_NAME in names else []
    if splitter is not None and following and splitter not in following:
        _validate_reordering(nlp, names[names.index(splitter) : names.index(_TAGGER_NAME)])
    next_name = next((name for name in other_names if name == splitter or name in following), None)

    for name in {_TAGGER_NAME, _SENTENCIZER_NAME}.intersection(names):
        nlp.remove_pipe(name)
    component_name, config = read_tagger_config(model.directory)
    tagger = nlp.add_pipe(FACTORY, name=_TAGGER_NAME, before=next_name, config=config | settings)
    cast(EntityTagger, tagger).from_disk(model.directory / component_name, exclude=["vocab"])
    if splitter is not None:
        nlp.add_pipe(SENTENCIZER, name=_SENTENCIZER_NAME, before=splitter, config={"split": False})
    enable_markup_splitting(nlp)
    _update_meta(nlp.meta, model)
    return nlp


def _is_assigner(nlp: Language, name: str, attribute: str) -> bool:
    return attribute in nlp.get_pipe_meta(name).assigns


def _validate_reordering(nlp: Language, names: list[str]) -> None:
    """Raise if a component in `names`, which will now follow the tagger, would lose its precedence."""
    for name in names:
        if _is_assigner(nlp, name, "doc.ents") or getattr(nlp.get_pipe(name), "annotate_ents", False):
            raise InputError(
                f"The new {_TAGGER_NAME!r} runs before {names[0]!r}, so it would override {name!r}. "
                f"Call replace_ner first, and then add {name!r}."
            )


def _update_meta(meta: dict[str, Any], model: PretrainedModel) -> None:
    """Give the pipeline its own name, so that its package cannot replace the original's, and credit both."""
    scores = meta.get("performance", {})
    meta["performance"] = {key: score for key, score in scores.items() if not key.startswith("ents_")}
    sources = list(meta.get("sources") or [])
    if not meta["name"].endswith(_NAME_SUFFIX):
        original = f"{meta['lang']}_{meta['name']} {meta['version']}"
        if meta["author"]:
            sources.append({"name": original} | {key: meta[key] for key in ("author", "url", "license")})
        meta.update(name=meta["name"] + _NAME_SUFFIX, version=__version__, author="", email="", url="")
        meta["description"] = f"{original}, with the {model.name} entity tagger of spacy-bilstm-crf."
    model_sources = get_model_meta(model.directory).get("sources", [])
    meta["sources"] = sources + [source for source in model_sources if source not in sources]
