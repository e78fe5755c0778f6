"""The array corpus and the distillation loop that build a pretrained model."""

import numpy as np
import pytest
from toy import EXPECTED, SENTENCE, TAGGER_NAME, get_entity_pairs, make_toy_examples

from scripts.english.student import create_student
from scripts.pretraining.corpus import ArrayCorpus, Dataset
from scripts.pretraining.loop import Hyperparameters, train_student
from scripts.pretraining.records import build_record
from scripts.pretraining.stages import Stage, run_stages
from spacy_bilstm_crf.model.crf.scheme import BEGINS, CONTINUES, NO_ENTITY, UNKNOWN
from spacy_bilstm_crf.tokenizer.factory import get_splitter


def test_array_corpus_aligns_spans_and_marks_misaligned_ones_unknown(nlp):
    spans = [{"start": 0, "end": 9, "label": "PER"}, {"start": 14, "end": 17, "label": "LOC"}]
    record = {"text": "Anna Berg saw Oslofjord and Zork", "spans": spans, "unknown": [(28, 32)]}
    corpus = ArrayCorpus([Dataset([record], 3, 1.0)], get_splitter(nlp), ["LOC", "PER"])
    [sequences] = corpus.plan_batches(100, seed=0)
    batch = corpus.get_batch(sequences)
    assert batch.tokens.get_token_texts(np.arange(18)) == record["text"].split() * 3
    assert batch.states.tolist() == [BEGINS, CONTINUES, NO_ENTITY, UNKNOWN, NO_ENTITY, UNKNOWN] * 3
    assert batch.label_indices[:2].tolist() == [1, 1]


def test_student_learns_from_teacher_on_unlabelled_text(nlp):
    records = [{"text": example.reference.text, "spans": []} for example in make_toy_examples(nlp, 200)]
    student, teacher = create_student(nlp), nlp.get_pipe(TAGGER_NAME)
    corpus = ArrayCorpus([Dataset(records, 12, 1.0, has_labels=False)], get_splitter(student), teacher.labels)
    settings = Hyperparameters(300, 0.005, 0.1, 0.0, 500, 0.0, 3)
    assert list(train_student(student.get_pipe("ner"), teacher, corpus, settings))[-1] == 1
    assert get_entity_pairs(student(SENTENCE)) == EXPECTED


def test_stages_resume_and_ignore_silver_conventions_and_unannotated_labels(nlp, tmp_path):
    def annotate_text(person_label, place_label):
        spans = [(0, 4, person_label), (14, 18, place_label)]
        return build_record("Anna lives in Oslo", [span for span in spans if span[2]])

    datasets = [
        Dataset([annotate_text("PER", "LOC")], 400),
        Dataset([annotate_text("PER", None)], 1200, unannotated_labels=("LOC",)),
        Dataset([annotate_text("LOC", "PER")], 2400, is_silver=True),
    ]
    corpus = ArrayCorpus(datasets, get_splitter(nlp), nlp.get_pipe(TAGGER_NAME).labels)
    first, second = (
        Stage(end, lambda _: corpus, Hyperparameters(200, 0.01, 0.1, 0, 500, 0, 1)) for end in (0.5, 1)
    )
    run_stages(lambda: create_student(nlp), [first], {}, tmp_path)
    assert len(list(tmp_path.iterdir())) == 5
    student = run_stages(pytest.fail, [first, second], {}, tmp_path)
    assert get_entity_pairs(student("Anna lives in Oslo")) == [("Anna", "PER"), ("Oslo", "LOC")]
