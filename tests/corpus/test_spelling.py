import pytest
import spacy

from spacy_bilstm_crf.corpus import read_docs
from spacy_bilstm_crf.corpus.spelling import get_label_key


@pytest.mark.parametrize(
    "labels",
    [
        ("DRUG", "drug", "DRUG.", "Drug:", "ＤＲＵＧ", "DRUG\u200b"),
        ("WORK_OF_ART", "work-of-art", "Work of art", "WorkOfArt"),
        ("ENTITÉ", "entite\u0301"),
    ],
)
def test_label_key_is_equal_for_spellings_of_one_label(labels):
    assert len(set(map(get_label_key, labels))) == 1


def test_label_key_distinguishes_symbols_numbers_and_accents():
    labels = ["C", "C++", "C#", "C-", "C*", "1.1", "11", "1-1", ".", ":", "año", "ano"]
    assert len(set(map(get_label_key, labels))) == len(labels)


@pytest.mark.parametrize("prefixes", [("B-", "I-"), ("", "")])
def test_token_tags_have_composed_accents(tmp_path, prefixes):
    path = tmp_path / "data.tsv"
    path.write_text("in\tO\nNew\t{}ENTITÉ\nYork\t{}ENTITE\u0301\nnow\tO\n".format(*prefixes), "utf8")
    [doc], _ = read_docs(path, spacy.blank("en"))
    assert [(span.text, span.label_) for span in doc.ents] == [("New York", "ENTITÉ")]
