"""The shipped English pipeline, and the functions that load it."""

import json
import shutil
import subprocess
import sys
import unicodedata
import zipfile
from pathlib import Path

import pytest
import spacy
from typer.testing import CliRunner

import spacy_bilstm_crf
from spacy_bilstm_crf import ENGLISH, find_entities
from spacy_bilstm_crf.cli import app
from spacy_bilstm_crf.errors import InputError
from spacy_bilstm_crf.pretrained.loading import find_tagger, load_pipeline
from spacy_bilstm_crf.pretrained.registry import MODELS

ROOT = Path(__file__).parents[2]
FILES = [path for path in ENGLISH.rglob("*") if path.is_file()]
TAGGER_NAME = "ner"
TEXT = "Angela Merkel met Tim Cook of Apple in Berlin."
NAMES = ["Angela Merkel", "Tim Cook", "Apple", "Berlin"]
LABELS = """CARDINAL DATE EVENT FAC GPE LANGUAGE LAW LOC MONEY NORP ORDINAL ORG PERCENT PERSON PRODUCT
    QUANTITY TIME WORK_OF_ART"""
CITIES = {"London": "GPE", "Paris": "GPE", "Madrid": "GPE"}
EXPECTED_BY_TEXT = {
    "Hi Leila,\n\nThe parcel left today.": {"Leila": "PERSON", "today": "DATE"},
    "From: Dana Whitlock <dw@example.com>": {"Dana Whitlock": "PERSON"},
    "London\nParis\nMadrid": CITIES,
    "- London\n- Paris\n- Madrid": CITIES,
    "London\tParis\tMadrid": CITIES,
    "<td>Laura Bennett</td><td>Madrid</td>": {"Laura Bennett": "PERSON", "Madrid": "GPE"},
    "**Laura Bennett**": {"Laura Bennett": "PERSON"},
    "Ask [Laura Bennett](https://example.com/laura).": {"Laura Bennett": "PERSON"},
    "It moved to Lisbon[2] and was sold to Siemens.[4]": {"Lisbon": "GPE", "Siemens": "ORG"},
    "Elon Musk sold shares in Tesla, and kept SpaceX.": {
        "Elon Musk": "PERSON",
        "Tesla": "ORG",
        "SpaceX": "ORG",
    },
    "The report was written by Laura\nBennett for Siemens.": {"Laura\nBennett": "PERSON", "Siemens": "ORG"},
    "Laura Bennett's firm paid $5 million.": {"Laura Bennett": "PERSON", "$5 million": "MONEY"},
}


@pytest.fixture(scope="module")
def english():
    return spacy_bilstm_crf.load()


def test_english_pipeline_has_ontonotes_labels(english):
    assert english.pipe_names == [TAGGER_NAME, "bilstm_sentencizer"]
    assert sorted(english.get_pipe(TAGGER_NAME).labels) == LABELS.split()


@pytest.mark.parametrize("text", EXPECTED_BY_TEXT)
def test_english_pipeline_tags_formatted_text(english, text):
    doc, [records] = english(text), find_entities([text], english)
    assert doc.text == text
    assert {span.text: span.label_ for span in doc.ents} == EXPECTED_BY_TEXT[text]
    assert {entity["text"]: entity["label"] for entity in records} == EXPECTED_BY_TEXT[text]


def test_invisible_characters_do_not_change_entities(english):
    clean = "José Müller works for Siemens and lives in São Paulo."
    obfuscated = "\u200eJosé Mül\u00adler works for Sie\u200bmens and lives in São Paulo\u200f."
    names = [("José Müller", "PERSON"), ("Siemens", "ORG"), ("São Paulo", "GPE")]
    for text in (clean, unicodedata.normalize("NFD", obfuscated)):
        visible = [("".join(filter(str.isprintable, span.text)), span.label_) for span in english(text).ents]
        assert [(unicodedata.normalize("NFC", name), label) for name, label in visible] == names


def test_english_pipeline_splits_sentences_and_accepts_ruler():
    nlp = spacy_bilstm_crf.load()
    nlp.add_pipe("entity_ruler", before="ner").add_patterns([{"label": "SHOW", "pattern": "Oh! Calcutta"}])
    doc = nlp("They saw Oh! Calcutta in Berlin. It was long.")
    assert [span.text for span in doc.sents] == ["They saw Oh! Calcutta in Berlin.", "It was long."]
    assert [span.label_ for span in doc.ents] == ["SHOW", "GPE"]


def test_spans_key_writes_confidence_scores():
    doc = spacy_bilstm_crf.load(spans_key="predicted")(TEXT)
    assert [span.text for span in doc.ents] == NAMES
    assert [0.5 < score <= 1 for score in doc.spans["predicted"].attrs["scores"]] == [True] * 4


def test_spacy_load_resolves_package_name():
    assert [span.text for span in spacy.load("spacy_bilstm_crf")(TEXT).ents] == NAMES
    assert spacy.load("spacy_bilstm_crf", disable=[TAGGER_NAME]).disabled == [TAGGER_NAME]
    assert TAGGER_NAME not in spacy.load("spacy_bilstm_crf", exclude=TAGGER_NAME).component_names


@pytest.mark.parametrize(
    "config",
    [{"components": {TAGGER_NAME: {"threshold": 0.7}}}, {f"components.{TAGGER_NAME}.threshold": 0.7}],
)
def test_load_combines_spacy_arguments_and_settings(config):
    vocab = spacy.blank("en").vocab
    nlp = spacy_bilstm_crf.load(vocab=vocab, enable=[TAGGER_NAME], config=config, spans_key="predicted")
    assert nlp.vocab is vocab
    assert nlp.pipe_names == [TAGGER_NAME]
    assert (find_tagger(nlp).threshold, find_tagger(nlp).spans_key) == (0.7, "predicted")


def test_load_reports_unknown_setting():
    with pytest.raises(ValueError, match="treshold"):
        spacy_bilstm_crf.load(treshold=0.5)


def test_load_pipeline_resolves_en_unless_ambiguous(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("en").mkdir()
    assert load_pipeline("en").path == ENGLISH
    spacy.blank("de").to_disk("en")
    with pytest.raises(InputError, match=r"\./en"):
        load_pipeline("en")
    assert load_pipeline("./en").lang == "de"


def test_tag_command_defaults_to_english_pipeline():
    output = CliRunner().invoke(app, ["tag"], input=TEXT, catch_exceptions=False).stdout
    assert [entity["text"] for entity in json.loads(output)["ents"]] == NAMES


def test_package_import_loads_no_dependencies():
    script = "import sys, spacy_bilstm_crf; print({'spacy', 'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_all_exported_names_resolve():
    assert all(getattr(spacy_bilstm_crf, name) for name in spacy_bilstm_crf.__all__)


def test_wheel_contains_pretrained_pipelines(tmp_path):
    assert sum(path.stat().st_size for path in FILES) <= 30_000_000
    package = Path(spacy_bilstm_crf.__file__).parent
    shutil.copytree(package, tmp_path / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        paths = [path for model in MODELS for path in model.directory.rglob("*") if path.is_file()]
        assert {path.relative_to(package.parent).as_posix() for path in paths} <= set(wheel.namelist())
