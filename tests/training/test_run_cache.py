"""Corpora are read once in a run, and written as spaCy would write them."""

import spacy
from spacy.tokens import Doc, DocBin

from spacy_bilstm_crf.training.docbins import read_docbins, write_docbin
from spacy_bilstm_crf.training.run_cache import enable_run_cache
from spacy_bilstm_crf.training.sentence_windows import SentenceWindowCorpus


def make_docs(vocab):
    docs = [
        Doc(vocab, ["Zoë", "left", "."], [True, False, False], ents=["B-WHO", "O", None]),
        Doc(vocab, []),
        Doc(vocab, ["Go", "New", "York"], ents=["O", "B-CITY", "I-CITY"], sent_starts=[1, 1, -1]),
        Doc(vocab, ["figs"]),
    ]
    docs[0].cats["news"] = 1.0
    docs[3].spans["incorrect"] = [docs[3].char_span(0, 4, "FOOD")]
    return docs


def test_written_docbin_matches_spacy(tmp_path):
    docs = make_docs(spacy.blank("en").vocab)
    expected = DocBin(["ENT_IOB", "ENT_TYPE", "SENT_START"], docs=docs).get_docs(spacy.blank("en").vocab)
    actual = read_docbins(write_docbin(docs, tmp_path, "train"), spacy.blank("en").vocab)
    assert [(doc.to_json(), doc.has_unknown_spaces) for doc in actual] == [
        (doc.to_json(), doc.has_unknown_spaces) for doc in expected
    ]


def test_only_equal_readers_share_examples_within_run(tmp_path):
    nlp = spacy.blank("en")
    path = write_docbin(make_docs(nlp.vocab), tmp_path, "train")

    def read_first_example(pipeline=nlp, max_words=80):
        return next(SentenceWindowCorpus(path, max_words)(pipeline))

    with enable_run_cache():
        example = read_first_example()
        assert read_first_example() is example
        assert read_first_example(max_words=2) is not example
        assert read_first_example(spacy.blank("en")) is not example
    assert read_first_example() is not example
