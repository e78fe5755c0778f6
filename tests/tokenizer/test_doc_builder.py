"""Docs built from cached string IDs equal those of spaCy's Tokenizer."""

import pytest
import spacy
from spacy.attrs import IDX, LOWER, NORM, ORTH, SHAPE, SPACY

from spacy_bilstm_crf.tokenizer.factory import install_fast_tokenizer

ATTRIBUTES = [ORTH, SPACY, IDX, NORM, LOWER, SHAPE]


@pytest.fixture
def nlp():
    nlp = spacy.blank("en")
    install_fast_tokenizer(nlp)
    return nlp


def assert_same_doc(nlp, text):
    doc, expected = nlp(text), spacy.blank("en")(text)
    assert doc.text == text
    assert doc.to_array(ATTRIBUTES).tolist() == expected.to_array(ATTRIBUTES).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "The ID of a NOUN is a case of root",  # spaCy's symbols have fixed IDs instead of hashes.
        "I don't, can't and won't. " * 50,
        " ".join(f"w{index}" for index in range(30_000)),  # Thousands of these share a slot.
    ],
    ids=["symbols", "norms", "collisions"],
)
def test_doc_is_same_on_cache_miss_and_hit(nlp, text):
    assert_same_doc(nlp, text)
    assert_same_doc(nlp, text)


@pytest.mark.parametrize("get_owner", [lambda nlp: nlp, lambda nlp: nlp.vocab], ids=["nlp", "vocab"])
def test_strings_freed_by_memory_zone_are_added_again(nlp, get_owner):
    text = "Zoltan doesn't visit Quagliano"
    for _ in range(2):
        with get_owner(nlp).memory_zone():
            assert_same_doc(nlp, text)
        assert "Quagliano" not in nlp.vocab.strings
    assert_same_doc(nlp, text)
