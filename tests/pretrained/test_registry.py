"""Selecting a pretrained pipeline by language code, in every interface."""

import json
import pickle
from pathlib import Path

import pytest
import spacy
from typer.testing import CliRunner

from spacy_bilstm_crf import SENTENCIZER, entity_table, find_entities, load, replace_ner
from spacy_bilstm_crf.cli import app
from spacy_bilstm_crf.errors import InputError
from spacy_bilstm_crf.inference.entities import resolve_pipeline
from spacy_bilstm_crf.pretrained.loading import (
    compute_pipeline_checksum,
    find_pretrained_language,
    load_pipeline,
)
from spacy_bilstm_crf.pretrained.registry import LANGUAGE_LIST, MODELS_BY_LANGUAGE, MULTILINGUAL
from spacy_bilstm_crf.tokenizer.tokenizer import FastTokenizer

TEXT = "Angela Merkel flog z.B. am 3. Oktober nach <b>Paris</b>. Es regnete."
EXPECTED = [("Angela Merkel", "PER"), ("Paris", "LOC")]


def get_entity_pairs(doc):
    return [(span.text, span.label_) for span in doc.ents]


def run_command(*arguments, **keywords):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **keywords).stdout


@pytest.mark.parametrize("language", MODELS_BY_LANGUAGE)
def test_language_has_its_own_defaults_and_tokenizer(language):
    nlp = resolve_pipeline(language)
    assert type(nlp) is spacy.util.get_lang_class(language)
    assert nlp.meta["lang"] == nlp.config["nlp"]["lang"] == nlp.vocab.lang == language
    assert nlp.pipe_names == ["ner", SENTENCIZER]
    assert isinstance(nlp.tokenizer, FastTokenizer) and nlp.tokenizer.markup
    assert nlp.tokenizer.rules.keys() == nlp.Defaults.tokenizer_exceptions.keys()


def test_mixed_text_pipeline_splits_elisions():
    assert [token.text for token in resolve_pipeline("xx")("l'Italia")] == ["l'", "Italia"]


def test_german_pipeline_survives_serialization(tmp_path):
    nlp = load("de", spans_key="predicted")
    nlp.to_disk(tmp_path)
    for pipeline in (nlp, spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        doc = pipeline(TEXT)
        assert (pipeline.lang, pipeline.meta["lang"], doc.lang_) == ("de", "de", "de")
        assert get_entity_pairs(doc) == EXPECTED and len(doc.spans["predicted"]) == 2
        assert doc[3].text == "z.B." and len(list(doc.sents)) == 2


@pytest.mark.parametrize("exclude", [SENTENCIZER, [SENTENCIZER]])
def test_load_passes_exclude_to_spacy(exclude):
    assert load("it", exclude=exclude).component_names == ["ner"]


@pytest.mark.parametrize(
    "name, expected",
    [
        *[(name, "de") for name in ("de", "DE", "de-AT", "de_CH", "deu", "spacy_bilstm_crf:de")],
        *[("pt_BR", "pt"), ("es-419", "es"), ("no", "nb"), ("en_GB", "en"), ("spacy_bilstm_crf", "en")],
        *[
            (name, None)
            for name in ("fi", "de_core_news_md", "en_lg", "it-v2", "./de", "de/", "", Path("de"))
        ],
    ],
)
def test_name_selects_pretrained_language(name, expected):
    assert find_pretrained_language(name) == expected


def test_directory_named_after_language_is_ambiguous(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("de", "pt_BR"):
        spacy.blank("xx").to_disk(name)
    with pytest.raises(InputError, match=r"\./de .* spacy_bilstm_crf:de"):
        load_pipeline("de")
    assert [load_pipeline(name).lang for name in ("./de", "pt_BR", "spacy_bilstm_crf:de")] == [
        "xx",
        "xx",
        "de",
    ]


@pytest.mark.parametrize(
    "call",
    [
        lambda: load("fi"),
        lambda: find_entities([TEXT], "fi"),
        lambda: entity_table([TEXT], "fi"),
        lambda: replace_ner(spacy.blank("fi")),
        lambda: run_command("tag", "--model", "fi", TEXT),
        lambda: run_command("compile", "--model", "fi"),
    ],
)
def test_unknown_language_error_lists_supported_languages(call):
    with pytest.raises(InputError, match=r"\bfi\b") as exception_info:
        call()
    assert LANGUAGE_LIST in str(exception_info.value)


def test_languages_of_one_model_have_different_checksums():
    assert (
        len({compute_pipeline_checksum(resolve_pipeline(language)) for language in ("de", "fr", "xx")}) == 3
    )


def test_inference_interfaces_take_language_and_its_labels():
    [records] = find_entities([TEXT], "de")
    assert [(record["text"], record["label"]) for record in records] == EXPECTED
    assert entity_table([TEXT], "de-AT", labels=["LOC"])["entity"].tolist() == ["Paris"]
    output = run_command("tag", "--model", "de", "--labels", "PER", input=TEXT)
    assert [entity["text"] for entity in json.loads(output)["ents"]] == ["Angela Merkel"]


def test_replace_ner_selects_model_by_pipeline_language():
    nlp = replace_ner(spacy.blank("de"))
    assert get_entity_pairs(nlp(TEXT)) == EXPECTED
    assert "multilingual" in nlp.meta["description"]
    assert nlp.meta["sources"] == spacy.util.get_model_meta(MULTILINGUAL).get("sources", [])
