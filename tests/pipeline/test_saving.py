import copy
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import spacy
import srsly
from subprocess_support import simulate_plain_install
from toy import EXPECTED, SENTENCE, TAGGER_NAME, get_entity_pairs

from spacy_bilstm_crf.errors import InputError
from spacy_bilstm_crf.model.embeddings.characters import CharacterCNN
from spacy_bilstm_crf.model.embeddings.words import FrozenVectors
from spacy_bilstm_crf.model.migrations import migrate_config, migrate_tensor_name
from spacy_bilstm_crf.pipeline.architectures import get_shim
from spacy_bilstm_crf.pipeline.recipes import get_recipe_path
from spacy_bilstm_crf.tokenizer.tokenizer import FastTokenizer

SAVED = Path(__file__).parents[1] / "saved"
NEWS_MODEL = Path(__file__).parents[2] / "models" / "en_bilstm_news" / "en_bilstm_news"


@pytest.fixture
def saved_path(model_path, tmp_path):
    return Path(shutil.copytree(model_path, tmp_path / "model"))


def edit_header(saved_path, **changes):
    """Apply `changes` and drop the header checksum, which the first release did not write."""
    path = saved_path / TAGGER_NAME / "tagger.json"
    header = json.loads(path.read_text()) | changes
    del header["description_crc32"]
    path.write_text(json.dumps(header))


def predict_with_scores(nlp):
    nlp.get_pipe(TAGGER_NAME).spans_key = "found"
    doc = nlp(f"{SENTENCE}. Zork met Ulm in Qatar.")
    return get_entity_pairs(doc), doc.spans["found"].attrs["scores"]


def test_disk_bytes_pickle_and_copy_preserve_predictions(nlp, tmp_path):
    nlp.get_pipe(TAGGER_NAME).temperature = 1.7
    nlp.to_disk(tmp_path)
    blank = type(nlp).from_config(nlp.config)
    others = [spacy.load(tmp_path), blank.from_bytes(nlp.to_bytes()), pickle.loads(pickle.dumps(nlp))]
    assert [predict_with_scores(other) for other in [*others, copy.deepcopy(nlp)]] == [
        predict_with_scores(nlp)
    ] * 4


def test_saved_files_are_json_and_safetensors(saved_path):
    assert {path.name for path in (saved_path / TAGGER_NAME).iterdir()} == {
        "tagger.json",
        "weights.safetensors",
    }
    assert json.loads((saved_path / TAGGER_NAME / "tagger.json").read_text())["format_version"] == 2
    assert "output.transitions" in safetensors.numpy.load_file(
        saved_path / TAGGER_NAME / "weights.safetensors"
    )


def test_newer_format_error_says_to_upgrade(saved_path):
    edit_header(saved_path, format_version=99)
    with pytest.raises(InputError, match="version 99.*upgrade"):
        spacy.load(saved_path)


@pytest.mark.parametrize("file", ["tagger.json", "weights.safetensors"])
@pytest.mark.parametrize("corruption", ["truncate", "flip", "delete"])
def test_corrupt_file_is_reported(saved_path, file, corruption):
    path = saved_path / TAGGER_NAME / file
    data = path.read_bytes()
    path.unlink()
    if corruption != "delete":
        path.write_bytes(data[:-9] if corruption == "truncate" else data[:-1] + bytes([data[-1] ^ 1]))
    with pytest.raises(InputError, match="damaged"):
        spacy.load(saved_path)


@pytest.mark.parametrize("changes", [{"labels": ["PER"]}, {"labels": [1, 2, 3]}, {"temperature": 0}])
def test_inconsistent_header_is_reported(saved_path, changes):
    edit_header(saved_path, **changes)
    with pytest.raises(InputError, match="damaged"):
        spacy.load(saved_path)


def test_mismatched_config_is_reported(saved_path):
    with pytest.raises(InputError, match="does not match its config"):
        spacy.load(saved_path, config={f"components.{TAGGER_NAME}.model.hidden_width": 64})


def test_untrained_component_raises_before_and_after_saving(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe(TAGGER_NAME)
    nlp.to_disk(tmp_path)
    for untrained in (nlp, spacy.load(tmp_path)):
        with pytest.raises(InputError, match="not trained"):
            untrained("Hello")


def test_format_1_pipeline_loads():
    nlp = spacy.load(SAVED / "format-1")
    assert get_entity_pairs(nlp(SENTENCE)) == EXPECTED
    assert not nlp.get_pipe(TAGGER_NAME).model.attrs["normalize"]


def test_stock_tokenizer_is_replaced_without_changing_tokens(tmp_path):
    text = f"<b>John</b> can't go.[2] {'=' * 50}"
    expected = [token.text for token in spacy.blank("en")(text)]
    spacy.load(SAVED / "format-1").to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert type(nlp.tokenizer) is FastTokenizer
    assert [token.text for token in nlp(text)] == expected
    assert [token.text for token in spacy.load(tmp_path, exclude=[TAGGER_NAME])(text)] == expected


@pytest.mark.parametrize("name", ["format-1-blend", "format-1-votes"])
def test_format_1_optional_layers_reproduce_recorded_scores(name):
    nlp = spacy.load(SAVED / name, config={f"components.{TAGGER_NAME}.spans_key": "found"})
    for expected in srsly.read_jsonl(SAVED / f"{name}.jsonl"):
        doc = nlp(expected["text"])
        assert get_entity_pairs(doc) == [(text, label) for text, label, _ in expected["entities"]]
        scores = [score for _, _, score in expected["entities"]]
        assert doc.spans["found"].attrs["scores"] == pytest.approx(scores, abs=0.005)


def test_resaving_format_1_preserves_every_tensor(tmp_path):
    spacy.load(SAVED / "format-1-blend").to_disk(tmp_path)
    old, new = (
        safetensors.numpy.load_file(directory / TAGGER_NAME / "weights.safetensors")
        for directory in (SAVED / "format-1-blend", tmp_path)
    )
    np.testing.assert_equal(new, {migrate_tensor_name(name): array for name, array in old.items()})
    assert predict_with_scores(spacy.load(tmp_path)) == predict_with_scores(
        spacy.load(SAVED / "format-1-blend")
    )


@pytest.mark.parametrize("path", [*SAVED.glob("format-1*/"), NEWS_MODEL], ids=lambda path: path.name)
def test_migrated_config_loads_format_1_weights(path):
    config = spacy.util.load_config(path / "config.cfg")
    config["components"] = migrate_config(config["components"])
    assert config["components"][TAGGER_NAME]["model"]["@architectures"] == "spacy-bilstm-crf.BiLSTMCRF.v2"
    migrated = spacy.util.load_model_from_config(config).from_disk(path)
    assert predict_with_scores(migrated) == predict_with_scores(spacy.load(path))


def test_v1_config_keeps_its_defaults():
    model = {"@architectures": "spacy-bilstm-crf.BiLSTMCRF.v1", "join_width": 8, "words": {"learnt_width": 5}}
    for block in model, migrate_config(model):
        built = spacy.blank("en").add_pipe(TAGGER_NAME, config={"model": block}).model
        config = get_shim(built).model_config
        assert (config.hidden_width, config.output_mlp_width, config.token_dropout) == (128, 8, 0.12)
        assert list(config.embedders.values()) == [FrozenVectors(5, 30.0), CharacterCNN(30, 64, 3, 0.0)]
        assert not built.attrs["normalize"]


def test_bare_add_pipe_builds_default_recipe_model():
    recipe = spacy.util.load_config(get_recipe_path("default"))["components"][TAGGER_NAME]["model"]
    expected = spacy.registry.resolve({"model": recipe})["model"]
    actual = spacy.blank("en").add_pipe(TAGGER_NAME).model
    assert actual.attrs == expected.attrs and actual.attrs["normalize"]
    assert get_shim(actual).model_config.layers == get_shim(expected).model_config.layers


@pytest.mark.parametrize("old, new", [('"PER"', '"PEP"'), ('"temperature": ', '"temperature": 1')])
def test_modified_header_fails_checksum(saved_path, old, new):
    path = saved_path / TAGGER_NAME / "tagger.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match="tagger.json fails its checksum"):
        spacy.load(saved_path)


def test_header_checksum_ignores_line_endings(saved_path):
    path = saved_path / TAGGER_NAME / "tagger.json"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert get_entity_pairs(spacy.load(saved_path)(SENTENCE)) == EXPECTED


def test_unused_tensors_are_reported():
    with pytest.raises(InputError, match="does not match its config"):
        spacy.load(SAVED / "format-1-blend", config={f"components.{TAGGER_NAME}.model.pieces": None})


def test_entry_points_load_lazily(model_path, monkeypatch):
    simulate_plain_install(monkeypatch)
    program = (
        "import sys, spacy; spacy.blank('en'); assert 'numba' not in sys.modules;"
        "print([entity.label_ for entity in spacy.load(sys.argv[1])(sys.argv[2]).ents])"
    )
    run = subprocess.run(
        [sys.executable, "-c", program, model_path, SENTENCE], capture_output=True, text=True
    )
    assert run.stdout.strip() == "['PER', 'LOC', 'ORG']", run.stderr
