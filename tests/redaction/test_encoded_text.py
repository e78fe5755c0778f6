"""Escapes, compound tokens and cues."""

import json
from urllib.parse import quote, quote_plus

import pytest
import spacy

from spacy_bilstm_crf.redaction import Redactor
from spacy_bilstm_crf.redaction.normalization import split_compounds


@pytest.fixture(scope="module")
def redactor(ruler):
    return Redactor(ruler)


@pytest.mark.parametrize(
    "encode",
    [
        quote,
        quote_plus,
        json.dumps,
        lambda text: json.dumps(json.dumps({"body": text})),
        lambda text: quote(json.dumps(text)),
        lambda text: repr(text.encode()),
        lambda text: text.encode("ascii", "xmlcharrefreplace").decode().replace(" ", "&nbsp;"),
    ],
)
def test_redact_searches_decoded_text_and_preserves_other_escapes(redactor, encode):
    template = "the café hours\n{} wrote from: {} today"
    expected = (
        encode(template.format("NAME", "MAIL")).replace("NAME", "[PERSON_1]").replace("MAIL", "[EMAIL_1]")
    )
    assert redactor.redact(encode(template.format("José Núñez", "jo@example.org"))) == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("See Maria_Lopez_CV.pdf", "See [PERSON_1]_CV.pdf"),
        ("GET /search?name=Maria+Lopez&page=2", "GET /search?name=[PERSON_1]&page=2"),
        ("<td>Maria Lopez</td>", "<td>[PERSON_1]</td>"),
        (r"C:\Users\Maria Lopez\notes.txt", r"C:\Users\[PERSON_1]\notes.txt"),
        ("Maria.Lopez wrote", "[PERSON_1] wrote"),
    ],
)
def test_redact_finds_names_in_compound_tokens(redactor, text, expected):
    assert redactor.redact(text) == expected


def test_split_compounds_preserves_lists_and_abbreviations():
    assert (
        split_compounds("Smith,John J.Smith Al,Bo,Cy U.S. a.com") == "Smith John J Smith Al,Bo,Cy U.S. a.com"
    )


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Dear Mr Plumber, hello", "Dear Mr [PERSON_1], hello"),
        ("thanks to mrs okafor for it", "thanks to mrs [PERSON_1] for it"),
        ("My wife Paris booked it.", "My wife [PERSON_1] booked it."),
        ("My name is Precious and I need help.", "My name is [PERSON_1] and I need help."),
        ("Tell them that Frau Becker left", "Tell them that Frau [PERSON_1] left"),
        ("file name: Report, MS Word, 5 ms later", "file name: Report, MS Word, 5 ms later"),
    ],
)
def test_redact_replaces_names_after_cues(redactor, text, expected):
    assert redactor.redact(text) == expected


def test_redact_preserves_eponyms_only_in_technical_context():
    nlp = spacy.blank("en")
    names = ["Parkinson", "Jenkins", "Maria"]
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": name} for name in names])
    texts = [
        "Parkinson's disease",
        "the Jenkins job",
        "Maria's disease",
        "Jenkins's job",
        "Ask Parkinson now",
    ]
    expected = [*texts[:2], "[PERSON_1]'s disease", "[PERSON_1]'s job", "Ask [PERSON_1] now"]
    assert Redactor(nlp).redact_all(texts) == expected
