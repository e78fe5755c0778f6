"""The corpus repairs, label mapping and self-labelling that build the multilingual model."""

import gzip

import numpy as np
import pytest

from scripts.multilingual import embeddings
from scripts.multilingual.corpora import (
    UNKNOWN,
    Corpus,
    attach_periods,
    clean_silver_labels,
    contract_portuguese,
    map_label,
    read_corpus,
    separate_unknown_spans,
)
from scripts.multilingual.datasets import load_gold_texts
from scripts.multilingual.self_labelling import drop_evaluation_articles, split_paragraphs
from scripts.pretraining.records import build_record, get_span_tuples


def get_entities(record):
    return [(record["text"][start:end], label) for start, end, label in get_span_tuples(record)]


def annotate_text(text, name, label):
    return build_record(text, [(text.index(name), text.index(name) + len(name), label)])


def write_corpus(directory, sentences):
    rows = [
        [f"{word}\t{tag or 'O'}" for word, _, tag in (token.partition("/") for token in sentence.split())]
        for sentence in sentences
    ]
    (directory / "corpus.gz").write_bytes(gzip.compress("\n\n".join(map("\n".join, rows)).encode()))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("PER person PESSOA person-actor nam_liv_person", "PER"),
        ("Org organization-company nam_org_group_team nam_pro_media_tv", "ORG"),
        ("GPE_ORG place location-city building-hotel nam_fac_road", "LOC"),
        ("LOCderiv ORGpart OTH NORP product-car nam_org_nation nam_pro_title", "MISC"),
        ("location-route LEGISLACAO", UNKNOWN),
        ("DATE Hour TEMPO PROFESSION other-disease", None),
    ],
)
def test_corpus_labels_map_to_four(labels, expected):
    assert {map_label(label) for label in labels.split()} == {expected}


@pytest.mark.parametrize(
    ("repair", "sentence", "expected_text", "expected_name"),
    [
        (
            contract_portuguese,
            "Em o Rio/B-LOC de/I-LOC as/I-LOC Pedras/I-LOC vou a a praia por este lado",
            "No Rio das Pedras vou à praia por este lado",
            "Rio das Pedras",
        ),
        (contract_portuguese, "Gosto de O/B-ORG Globo/I-ORG", "Gosto de O Globo", "O Globo"),
        (
            attach_periods,
            "Selon J/B-PER ./I-PER Roux/I-PER , c' est le plan B .",
            "Selon J. Roux, c'est le plan B.",
            "J. Roux",
        ),
        (str, "Torna dall' Umbria/B-LOC un po' tardi", "Torna dall'Umbria un po' tardi", "Umbria"),
    ],
)
def test_sentences_are_restored_to_ordinary_text(tmp_path, repair, sentence, expected_text, expected_name):
    write_corpus(tmp_path, [sentence])
    [record] = read_corpus(tmp_path, Corpus("corpus.gz", repair=repair))
    assert (record["text"], get_entities(record)[0][0]) == (expected_text, expected_name)


def test_parts_of_a_corpus_are_disjoint_and_scored_without_misc(tmp_path):
    write_corpus(tmp_path, ["Ada/B-PER kwam", "Gent/B-LOC en Vlaams/B-MISC", "Eva/B-PER ging"])
    first, second = (load_gold_texts(tmp_path, Corpus("corpus.gz", part)) for part in [(0, 0.6), (0.6, 1)])
    assert (first.texts, second.texts) == (["Ada kwam", "Gent en Vlaams"], ["Eva ging"])
    predicted = [[{"start": 0, "end": 3, "label": "PER"}], []]
    assert first.evaluate(predicted).overall.values[:2].tolist() == [1, 0.5]


def test_silver_labels_lose_function_words_and_unlikely_labels():
    records = [
        annotate_text("Hij woont in Gent", "in Gent", "LOC"),
        annotate_text("Met koning Albert", "koning Albert", "PER"),
        annotate_text("Met van Gogh", "van Gogh", "PER"),
        annotate_text("Luik wint", "Luik", "ORG"),
        annotate_text("Slag bij Luik", "Luik", "MISC"),
        *[annotate_text("Naar Luik", "Luik", "LOC")] * 5,
    ]
    cleaned = clean_silver_labels(records)[:6]
    assert [get_entities(record)[0] for record in cleaned] == [
        ("Gent", "LOC"),
        ("koning Albert", UNKNOWN),
        ("van Gogh", "PER"),
        ("Luik", "ORG"),
        ("Luik", UNKNOWN),
        ("Luik", "LOC"),
    ]
    assert separate_unknown_spans(cleaned[4]) == {"text": "Slag bij Luik", "spans": [], "unknown": [(9, 13)]}


def test_articles_with_an_evaluation_sentence_are_not_self_labelled():
    sentence = "Le maire de la ville a ouvert l'école hier, selon la presse."
    articles = [f"Titre\n{sentence} Fin.", "Oui. Un autre article, qui ne répète aucune phrase du corpus."]
    assert drop_evaluation_articles(articles, [sentence.replace("l'", "l' "), "Oui."]) == articles[1:]


def test_span_across_paragraphs_becomes_unknown():
    records = split_paragraphs("Ada in Gent\nBrugge en Eva", [(0, 3, "PER"), (7, 18, "LOC"), (22, 25, "PER")])
    assert list(map(get_entities, records)) == [
        [("Ada", "PER"), ("Gent", UNKNOWN)],
        [("Brugge", UNKNOWN), ("Eva", "PER")],
    ]


def test_column_reduction_preserves_a_low_rank_table():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(200, 8)) @ rng.normal(size=(8, 30))
    reduced = embeddings.reduce_columns(table, 8)
    np.testing.assert_allclose(reduced @ reduced.T, table @ table.T, atol=1e-8)
