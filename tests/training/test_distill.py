import json
import random
import signal
from collections import Counter

import numpy as np
import pytest
import spacy
from spacy.tokens import DocBin
from toy import EXPECTED, NAMES, SENTENCE, TAGGER_NAME, get_entity_pairs, make_toy_doc
from typer.testing import CliRunner

from spacy_bilstm_crf.cli import app
from spacy_bilstm_crf.errors import InputError
from spacy_bilstm_crf.pipeline.component import EntityTagger
from spacy_bilstm_crf.training.distillation import student, teacher
from spacy_bilstm_crf.training.distillation.corpus import DistillationCorpus
from spacy_bilstm_crf.training.distillation.shards import Shard, convert_to_shards
from spacy_bilstm_crf.training.recipes import COMMAND_SETTINGS


@pytest.fixture
def texts_path(tmp_path, monkeypatch):
    monkeypatch.setitem(COMMAND_SETTINGS["distillation"], "min_steps", 80)
    monkeypatch.setitem(COMMAND_SETTINGS["distillation"], "steps_multiple_of", 2)
    monkeypatch.setattr(teacher, "_SHARD_CHARACTERS", 3000)
    vocab, rng = spacy.blank("en").vocab, random.Random(3)
    (path := tmp_path / "raw.txt").write_text("\n".join(make_toy_doc(vocab, rng, 2).text for _ in range(150)))
    return path


def run_distill(*arguments, base=("--base", "none")):
    return CliRunner().invoke(app, ["distill", *base, *map(str, arguments)], catch_exceptions=False).stdout


def test_english_student_uses_english_base(model_path, texts_path, tmp_path):
    run_distill(model_path, texts_path, "--output", tmp_path / "student", base=())
    nlp = spacy.load(tmp_path / "student" / "model-best")
    assert "base" in nlp.config["paths"] and nlp.get_pipe(TAGGER_NAME).model.attrs["margin"] == 0
    assert get_entity_pairs(nlp(SENTENCE)) == EXPECTED and nlp.get_pipe(TAGGER_NAME).labels == (
        "LOC",
        "ORG",
        "PER",
    )


@pytest.mark.parametrize("language, labels", [("en", {"PERSON", "GPE"}), ("de", {"PER", "LOC"})])
def test_language_code_selects_pretrained_teacher(texts_path, tmp_path, monkeypatch, language, labels):
    monkeypatch.setitem(COMMAND_SETTINGS["distillation"], "min_steps", 2)
    run_distill(language, texts_path, "--passes", 1, "--output", tmp_path / "student")
    nlp = spacy.load(tmp_path / "student" / "model-best")
    assert nlp.lang == language and labels <= set(nlp.get_pipe(TAGGER_NAME).labels)


def test_rule_based_teacher_provides_hard_targets(texts_path, tmp_path):
    rule_nlp = spacy.blank("en")
    patterns = [{"label": label, "pattern": name} for label in NAMES for name in NAMES[label]]
    rule_nlp.add_pipe("entity_ruler").add_patterns(patterns)
    rule_nlp.to_disk(tmp_path / "rules")
    stdout = run_distill(tmp_path / "rules", texts_path, "--output", tmp_path / "student")
    assert float(stdout.split("held-out text: ")[1].split()[0]) > 95
    nlp = spacy.load(tmp_path / "student" / "model-best")
    assert get_entity_pairs(nlp(SENTENCE)) == EXPECTED and nlp.get_pipe(TAGGER_NAME).model.attrs["margin"] > 0


def test_tagger_teacher_provides_soft_targets_with_gold_data(model_path, texts_path, tmp_path):
    record = {"text": "We bought a Zapper today.", "spans": [{"start": 12, "end": 18, "label": "PRODUCT"}]}
    (gold := tmp_path / "gold.jsonl").write_text(f"{json.dumps(record)}\n" * 20)
    run_distill(model_path, texts_path, "--gold", gold, "--output", tmp_path / "student")
    nlp = spacy.load(tmp_path / "student" / "model-best")
    assert get_entity_pairs(nlp(SENTENCE)) == EXPECTED and "PRODUCT" in nlp.get_pipe(TAGGER_NAME).labels
    assert nlp.get_pipe(TAGGER_NAME).model.attrs["margin"] == 0  # gold and teacher share one emission scale
    shard = Shard.from_disk(next((tmp_path / "student" / "teacher-cache").iterdir()))
    assert shard.scores.shape == (len(shard.tokens), 13) and np.isfinite(shard.scores).all()


def test_interrupted_student_preserves_existing_model(model_path, texts_path, tmp_path, monkeypatch):
    (existing_model := tmp_path / "student" / "model-best").mkdir(parents=True)
    (existing_model / "meta.json").write_text("{}")
    partial_model, update = tmp_path / "student" / "unfinished-1" / "model-best", EntityTagger.update

    def interrupt_after_checkpoint(*args, **kwargs):
        if partial_model.exists():
            signal.raise_signal(signal.SIGINT)
        return update(*args, **kwargs)

    monkeypatch.setattr(EntityTagger, "update", interrupt_after_checkpoint)
    run_distill(model_path, texts_path, "--output", tmp_path / "student", "--overwrite")
    assert [path.read_text() for path in existing_model.iterdir()] == ["{}"]
    assert [row["step"] for row in spacy.load(partial_model).meta["training_log"]] == [0, 4]


def test_teacher_reuses_cached_shards(nlp, texts_path, tmp_path):
    lines = texts_path.read_text().splitlines()
    deleted_path, *cached_paths = teacher.Teacher(nlp).label_texts(lines, tmp_path / "cache")
    modification_times = [path.stat().st_mtime_ns for path in cached_paths]
    deleted_path.unlink()
    assert teacher.Teacher(nlp).label_texts(lines, tmp_path / "cache") == [deleted_path, *cached_paths]
    assert cached_paths and [path.stat().st_mtime_ns for path in cached_paths] == modification_times
    shards = map(Shard.from_disk, (deleted_path, *cached_paths))
    assert [doc.text for shard in shards for doc in shard.to_docs(nlp.vocab, shard.doc_ranges)] == lines


def test_teacher_cache_key_depends_on_vectors(nlp, tmp_path):
    shards = []
    for value in (1, 2):
        nlp.vocab.set_vector("John", np.full(3, value, np.float32))
        nlp.to_disk(tmp_path / "teacher")
        shards += teacher.Teacher(spacy.load(tmp_path / "teacher")).label_texts(
            [SENTENCE], tmp_path / "cache"
        )
    assert shards[0] != shards[1]


def test_distillation_corpus_preserves_whitespace(nlp, tmp_path):
    texts = ["John's flight (to Oslo) left.", "Mary\nmet Peter, twice."]
    shards = teacher.Teacher(nlp).label_texts(texts, tmp_path / "cache")
    corpus = DistillationCorpus(list(map(str, shards)), max_words=80, temperature=1.0)(nlp)
    assert "".join(example.predicted.text for example in corpus) == "".join(texts)


def test_teacher_without_entities_is_rejected(texts_path, tmp_path):
    with pytest.raises(InputError, match="sets no entities"):
        run_distill("blank:en", texts_path, "--output", tmp_path / "student")


def test_labelled_text_trains_without_teacher(texts_path, tmp_path):
    vocab, rng = spacy.blank("en").vocab, random.Random(3)
    DocBin(docs=[make_toy_doc(vocab, rng, 2) for _ in range(150)]).to_disk(
        path := tmp_path / "labelled.spacy"
    )
    stdout = run_distill("--labelled", path, "--weight", f"{path}=1.5", "--output", tmp_path / "student")
    assert float(stdout.split("held-out text: ")[1].split()[0]) > 95
    nlp = spacy.load(tmp_path / "student" / "model-best")
    assert get_entity_pairs(nlp(SENTENCE)) == EXPECTED and nlp.config["corpora"]["train"]["weights"] == [1.5]


def test_distillation_corpus_applies_weights_and_skips_holdout(nlp, tmp_path):
    groups = [[f"{word} {number}" for number in range(403)] for word in ("one", "two")]
    shards = []
    for group, weight in zip(groups, (2.5, 0.25)):
        (path,) = teacher.Teacher(nlp).label_texts(group, tmp_path / "cache")
        shards.append(student.read_shard_info(path, weight))
    corpus = DistillationCorpus([str(shard.path) for shard in shards], 80, 1.0, [2.5, 0.25], dev_interval=10)
    counts = Counter(example.text for example in corpus(nlp))
    holdout_texts = [doc.text for doc in student.read_holdout_docs(shards, 10, nlp.vocab)]
    assert holdout_texts == (groups[0] + groups[1])[::10] and not counts.keys() & holdout_texts
    high_weight_counts, low_weight_counts = (
        [counts[text] for text in group if text not in holdout_texts] for group in groups
    )
    assert set(high_weight_counts) == {2, 3} and np.mean(high_weight_counts) == pytest.approx(2.5, abs=0.1)
    assert set(low_weight_counts) == {0, 1} and np.mean(low_weight_counts) == pytest.approx(0.25, abs=0.1)


def test_convert_to_shards_preserves_unknown_tokens(tmp_path):
    record = {"text": "Ada met Bob", "spans": [[0, 3, "PER"]], "unknown": [[8, 11]]}
    (path := tmp_path / "labelled.jsonl").write_text(json.dumps(record))
    nlp = spacy.blank("en")
    (example,) = DistillationCorpus(
        list(map(str, convert_to_shards(path, nlp, tmp_path / "cache"))), 80, 1.0
    )(nlp)
    assert [(token.ent_iob_, token.ent_type_) for token in example.y] == [("B", "PER"), ("O", ""), ("", "")]


@pytest.mark.parametrize(
    ("weight", "message"),
    [("other.txt=2", "not among"), ("{}=0", "above 0"), ("{}=nan", "above 0"), ("{}", "a file and a number")],
)
def test_invalid_weight_is_rejected(texts_path, tmp_path, weight, message):
    with pytest.raises(InputError, match=message):
        run_distill(
            "blank:en", texts_path, "--weight", weight.format(texts_path), "--output", tmp_path / "student"
        )
