"""Thread safety, multiprocessing and memory use on unbounded streams."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from spacy.training import Example
from subprocess_support import simulate_plain_install
from thinc.api import Adam
from toy import EXPECTED, SENTENCE, TAGGER_NAME, get_entity_pairs

from spacy_bilstm_crf.backends.numba import engine
from spacy_bilstm_crf.pipeline import prediction
from spacy_bilstm_crf.pipeline.architectures import get_shim

TEXTS = [f"Name{index} Smith lives in Town{index % 37} . {SENTENCE}" for index in range(400)]
SERVER_SCRIPT = """
import json, multiprocessing, sys
import spacy

if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[2])
    nlp = spacy.load(sys.argv[1], config={"components.bilstm_cnn_crf.spans_key": "predicted"})
    texts = json.load(sys.stdin)
    nlp(" ".join(f"word{index}" for index in range(5000)))
    if sys.argv[2] == "fork":  # A spawned process inherits no thread state.
        import torch
        torch.ones(500, 500) @ torch.ones(500, 500)  # starts OpenMP's threads
    for n_process in (2, 1):
        docs = nlp.pipe(texts, n_process=n_process, batch_size=100)
        print(json.dumps([(doc.to_json()["ents"], doc.spans["predicted"].attrs["scores"]) for doc in docs]))
"""


def test_threads_match_serial_results_during_cache_eviction(load_toy_pipeline, monkeypatch):
    def tag_text(nlp, text):
        doc = nlp(text)
        return get_entity_pairs(doc), doc.spans["predicted"].attrs["scores"]

    serial = load_toy_pipeline(spans_key="predicted")
    expected = [tag_text(serial, text) for text in TEXTS]
    monkeypatch.setattr(engine, "CACHE_ROWS", 40)
    shared = load_toy_pipeline(spans_key="predicted")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda text: tag_text(shared, text), TEXTS)) == expected


def train_new_label(nlp, label):
    nlp.update([Example.from_dict(nlp.make_doc("Zork"), {"entities": [f"U-{label}"]})], sgd=Adam(1e-5))


def test_predict_tolerates_label_added_before_decoding(load_toy_pipeline, monkeypatch):
    nlp, labels = load_toy_pipeline(spans_key="predicted"), ["NEW"]
    compute_emissions = prediction.compute_emissions

    def compute_emissions_then_add_label(tagger, sequences):
        emissions = compute_emissions(tagger, sequences)
        if labels:
            train_new_label(nlp, labels.pop())
        return emissions

    monkeypatch.setattr(prediction, "compute_emissions", compute_emissions_then_add_label)
    assert get_entity_pairs(nlp(SENTENCE)) == EXPECTED and not labels


def test_predict_is_thread_safe_while_labels_are_added(load_toy_pipeline):
    nlp = load_toy_pipeline(spans_key="predicted")
    with ThreadPoolExecutor(3) as pool:
        training = pool.submit(lambda: [train_new_label(nlp, f"NEW{index}") for index in range(25)])

        def tag_until_done(_):
            is_correct = True
            while not training.done():
                is_correct &= get_entity_pairs(nlp(SENTENCE)) == EXPECTED
            return is_correct

        assert all(pool.map(tag_until_done, range(2))) and len(training.result()) == 25


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocess_pipe_matches_serial_after_parent_inference(model_path, tmp_path, monkeypatch, method):
    if method == "spawn":
        simulate_plain_install(monkeypatch)
    (script := tmp_path / "serve.py").write_text(SERVER_SCRIPT)
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    command = [sys.executable, script, model_path, method]
    process = subprocess.run(
        command, input=json.dumps(TEXTS), env=environment, capture_output=True, text=True, timeout=300
    )
    assert process.returncode == 0, process.stderr
    parallel, serial = map(json.loads, process.stdout.splitlines())
    assert parallel == serial and len(serial) == len(TEXTS)


def test_memory_zone_leaves_strings_and_cache_bounded(load_toy_pipeline, monkeypatch):
    monkeypatch.setattr(engine, "CACHE_ROWS", 500)
    nlp = load_toy_pipeline(spans_key="predicted")
    expected, string_count = get_entity_pairs(nlp(SENTENCE)), len(nlp.vocab.strings)
    for zone in range(20):
        with nlp.memory_zone():
            docs = list(nlp.pipe([*(f"new{zone}x{index}" for index in range(100)), SENTENCE]))
            assert get_entity_pairs(docs[-1]) == expected
    assert len(nlp.vocab.strings) == string_count
    assert get_shim(nlp.get_pipe(TAGGER_NAME).model)._engine._cache.capacity == 500
