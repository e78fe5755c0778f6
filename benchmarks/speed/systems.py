"""The compared taggers. Each is timed from strings to entities, in words per second, after a fresh load."""

import gc
import json
import math
import sys
import zlib
from collections import deque
from itertools import islice
from pathlib import Path

import spacy
from thinc.api import use_ops
lazy import torch
lazy from transformers import AutoModelForTokenClassification, AutoTokenizer

from spacy_bilstm_crf import find_entities
from spacy_bilstm_crf.evaluation.labelled_text import EntitySpan, to_entity_spans
from spacy_bilstm_crf.evaluation.tuning import take_characters, tune_inference_settings
from spacy_bilstm_crf.pretrained.loading import load_pipeline

from .measuring import UV_COMMAND, log_progress, run_command, time_call
from .texts import count_words

BERT = "dslim/bert-base-NER"
_ROUND_COUNT = 20


def exhaust_iterator(results):
    deque(results, 0)


def measure_rates(texts, *iterators):
    """Return the words per second at which each of the lazy `iterators` yields a result for all `texts`.

    They advance in turn, so that a change in the machine's speed affects them all alike.
    """
    seconds, round_size = [0.0] * len(iterators), math.ceil(len(texts) / _ROUND_COUNT)
    gc.collect()
    gc.freeze()  # A full collection of the benchmark's own objects would be charged to one iterator.
    for _ in range(_ROUND_COUNT):
        for index, iterator in enumerate(iterators):
            seconds[index] += time_call(exhaust_iterator, islice(iterator, round_size))
    gc.unfreeze()
    return [count_words(texts) / total for total in seconds]


def compare_batch_rates(model, baseline, texts):
    """Return the rates of `baseline`, and of `nlp.pipe` and `find_entities` with `model`."""
    return measure_rates(
        texts, baseline.pipe_texts(texts), model.pipe_texts(texts), model.find_entities(texts)
    )


def compare_call_rates(model, baseline, texts):
    """Return the rates of `baseline` and of `model`, with a call for each of `texts`."""
    return measure_rates(texts, baseline.map_texts(texts), model.map_texts(texts))


def _to_records(docs):
    return [[entity._asdict() for entity in to_entity_spans(doc.ents)] for doc in docs]


class BiLSTMSystem:
    """One of our pipelines. Each iterator of results has its own load, with no word cached."""

    def __init__(self, model):
        self.model = model
        nlp, texts = self.load_pipeline(), ["Compiling is not timed, says Zoë Smith of <b>Oslo</b>."]
        exhaust_iterator(nlp.pipe(texts))
        exhaust_iterator(find_entities(texts, nlp))

    def load_pipeline(self):
        return load_pipeline(self.model)

    def pipe_texts(self, texts):
        return self.load_pipeline().pipe(texts)

    def find_entities(self, texts):
        return find_entities(texts, self.load_pipeline())

    def map_texts(self, texts):
        return map(self.load_pipeline(), texts)

    def predict_entities(self, texts):
        return _to_records(self.load_pipeline().pipe(texts))


class SpacySystem:
    """One of spaCy's pipelines, with its own tokenizer and only `ner` enabled."""

    def __init__(self, name):
        self.name = name

    def load_pipeline(self, use_blis=True):
        with use_ops("cpu", use_blis=use_blis):
            return spacy.load(self.name, enable=["ner"])

    def pipe_texts(self, texts):
        use_blis, batch_size = tune_inference_settings(self.name, texts)
        log_progress(
            f"{self.name} is fastest on {'BLIS' if use_blis else 'NumPy’s BLAS'}, in batches of {batch_size}"
        )
        return self.load_pipeline(use_blis).pipe(texts, batch_size=batch_size)

    def map_texts(self, texts):
        trial = texts[:100]
        blis_rate, numpy_rate = measure_rates(
            trial, *(map(self.load_pipeline(use_blis), trial) for use_blis in (True, False))
        )
        return map(self.load_pipeline(blis_rate > numpy_rate), texts)

    def measure_pipe_rate(self, texts):
        return measure_rates(texts, self.pipe_texts(texts))[0]

    def measure_default_pipe_rate(self, texts):
        return measure_rates(texts, self.load_pipeline().pipe(texts))[0]

    def measure_call_rate(self, texts):
        return measure_rates(texts, self.map_texts(texts))[0]

    def predict_entities(self, texts):
        return _to_records(self.load_pipeline(False).pipe(texts, batch_size=16))


class BertSystem:
    """BERT caches nothing, so it is timed on only the first `character_count` characters."""

    def __init__(self, engine, work_directory, character_count):
        directory = work_directory / "bert"
        self._engine, self._directory, self._character_count = engine, directory, character_count
        if not (directory / "float32.onnx").exists():
            log_progress(f"Exporting {BERT}")
            _export_bert(directory)
        interpreter = [*UV_COMMAND, "run", "--script"] if engine == "onnx" else [sys.executable, "-P"]
        self._command = [*interpreter, Path(__file__).with_name("transformer.py"), engine, directory]

    def _run_script(self, texts):
        return json.loads(run_command(*self._command, stdin_text=json.dumps(texts)))

    def measure_pipe_rate(self, texts):
        sample = take_characters(texts, self._character_count)
        return count_words(sample) / self._run_script(sample)[0]

    def measure_call_rate(self, texts):
        return self.measure_pipe_rate(take_characters(texts, self._character_count / 2))

    def predict_entities(self, texts):
        """Return the entity records of `texts`, cached on disk since BERT takes minutes."""
        cache_path = self._directory / f"{self._engine}-{zlib.crc32(ascii(texts).encode())}.json"
        if not cache_path.exists():
            cache_path.write_text(json.dumps(self._run_script(texts)[1]))
        return [[EntitySpan(*row)._asdict() for row in rows] for rows in json.loads(cache_path.read_text())]


def _export_bert(directory):
    model = AutoModelForTokenClassification.from_pretrained(BERT)
    model.save_pretrained(directory)
    AutoTokenizer.from_pretrained(BERT).save_pretrained(directory)
    example, length = torch.ones(1, 9, dtype=torch.long), {1: torch.export.Dim.DYNAMIC}
    program = torch.onnx.export(
        model, kwargs={"input_ids": example}, dynamic_shapes={"input_ids": length}, verbose=False
    )
    # The quantizer runs its own shape inference, and rejects the shapes that the exporter records.
    proto = program.model_proto
    del proto.graph.value_info[:]
    (directory / "float32.onnx").write_bytes(proto.SerializeToString())
