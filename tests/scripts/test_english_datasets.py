"""The English model's datasets: the label store, gold corpora and held-out passages."""

import gzip
import lzma
from types import SimpleNamespace

import pytest
import spacy

from scripts.english import datasets, labelling
from scripts.english.few_nerd import load_few_nerd, merge_few_nerd_labels
from scripts.english.gold import load_gold_corpus, merge_gold_labels
from scripts.english.label_store import read_labels, write_labels
from scripts.english.texts import TextRange, compute_checksum, sample_passages, split_passages
from scripts.pretraining.records import build_record, clean_records, get_span_tuples
from spacy_bilstm_crf.errors import InputError

DOCUMENTS = [f"The council of Oslo voted for plan number {number} last week." for number in range(200)]


def annotate_text(text, *entities):
    spans = [(text.index(name), text.index(name) + len(name), label) for name, label in entities]
    return build_record(text, spans)


def get_entities(record):
    return [(record["text"][span["start"] : span["end"]], span["label"]) for span in record["spans"]]


def test_split_passages_preserves_sentences_and_all_words():
    text = " ".join(f"Sentence number {number} is about nothing." for number in range(100))
    passages = list(split_passages(text))
    assert " ".join(passages) == text
    assert all(passage.startswith("Sentence") and len(passage.split()) <= 95 for passage in passages)


def test_clean_records_drops_possessives_addresses_and_records_with_markup_in_spans():
    records = [
        annotate_text(
            "Acme Inc.'s boss met the Joneses' son.", ("Acme Inc.'s", "ORG"), ("Joneses'", "PERSON")
        ),
        annotate_text("Ask @omar or Omar.", ("@omar", "PERSON"), ("Omar", "PERSON")),
        annotate_text("In Lisbon[2] today", ("Lisbon[2", "GPE")),
    ]
    assert list(map(get_entities, clean_records(records))) == [
        [("Acme Inc.", "ORG"), ("Joneses", "PERSON")],
        [("Omar", "PERSON")],
    ]


def get_unknown_texts(record):
    return [record["text"][start:end] for start, end in record["unknown"]]


def write_gzip(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(text.encode()))
    return path


def write_columns(path, rows):
    return write_gzip(path, rows.replace(" ", "\t").replace(",", "\n"))


def label_passages(source_text):
    return {passage: annotate_text(passage.text, ("Oslo", "GPE")) for passage in sample_passages(source_text)}


@pytest.fixture
def base():
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"pattern": "today", "label": "DATE"}])
    return nlp


def test_label_store_round_trips_without_text_and_rejects_changed_source(tmp_path):
    source_text = "Café news.\n\nRain in Oslo."
    passages = {TextRange(12, "Rain in Oslo."): annotate_text("Rain in Oslo.", ("Oslo", "GPE"))}
    write_labels(tmp_path, "news", passages)
    assert read_labels(tmp_path, "news", source_text) == passages
    assert b"Oslo" not in lzma.decompress((tmp_path / "news.jsonl.xz").read_bytes())
    with pytest.raises(InputError, match="line 1: checksum mismatch"):
        read_labels(tmp_path, "news", source_text.replace("Oslo", "Rome"))


def test_label_source_resumes_without_relabelling(tmp_path, monkeypatch):
    labelled_texts = []

    def label_texts(texts):
        labelled_texts.extend(texts)
        return [annotate_text(text, ("Oslo", "GPE")) for text in texts]

    monkeypatch.setattr(labelling, "Labeller", lambda _: SimpleNamespace(label_texts=label_texts))
    write_gzip(tmp_path / "open-english/news.txt.gz", source_text := "\n\n".join(DOCUMENTS))
    for passage_count in (3, 5, 4):
        labelling.label_source("news", tmp_path, tmp_path, passage_count, tmp_path)
    stored = read_labels(tmp_path, "news", source_text)
    assert len(stored) == 5
    assert sorted(labelled_texts) == sorted(passage.text for passage in stored)


def test_held_out_documents_and_their_duplicates_are_in_no_other_dataset(tmp_path):
    held_out = {text for text in DOCUMENTS if compute_checksum(text) % datasets._HELD_OUT_MODULUS == 0}
    base_held_out = DOCUMENTS[0]
    documents = {
        "wikinews-2022": DOCUMENTS,
        "wikinews": [f"{min(held_out)} It is a reprint.", base_held_out],
        "wikipedia-current-events": [base_held_out],
    }
    for source in datasets.RAW_WORD_LIMITS:
        source_text = "\n\n".join(documents.get(source, ["Rain in Oslo."]))
        write_gzip(tmp_path / f"open-english/{source}.txt.gz", source_text)
        write_labels(tmp_path, source, label_passages(source_text))
    loaded = datasets.load_open_english(tmp_path, tmp_path)
    texts = {name: {record["text"] for record in records} for name, records in loaded.items()}
    news = set(DOCUMENTS) - held_out - {base_held_out}
    assert texts == {
        "held-out": held_out,
        "teacher-news": news,
        "teacher-other": {"Rain in Oslo."},
        "raw": news | {"Rain in Oslo."},
    }
    assert not any(record["spans"] for record in loaded["raw"])


def test_load_gold_corpus_detokenizes_joins_sentences_and_drops_handles(tmp_path, base):
    rows = "Hi O,@ B-PER,ana I-PER,,# O,Oslo B-LOC,is O,ice O,- O,cold O,today O,! O,"
    [record] = load_gold_corpus(write_columns(tmp_path / "gold.gz", rows), base, min_words=5)
    assert record["text"] == "Hi @ana\n#Oslo is ice-cold today!"
    assert get_entities(record) == [("Oslo", "GPE"), ("today", "DATE")]


def test_merge_gold_labels_takes_names_from_gold_and_other_labels_from_predictions():
    text = "ana climbs the Alps on Monday with Zork lol"
    gold = annotate_text(text, ("ana", "PER"), ("Alps", "LOC"), ("Zork", "MISC"))
    predicted = annotate_text(text, ("the Alps", "LOC"), ("Monday", "DATE"), ("lol", "ORG"))
    record = merge_gold_labels(gold, get_span_tuples(predicted))
    assert get_entities(record) == [("ana", "PERSON"), ("the Alps", "LOC"), ("Monday", "DATE")]
    assert get_unknown_texts(record) == ["Zork"]


def test_merge_few_nerd_labels_follows_ontonotes_conventions():
    text = "In 1990 Kim flew a Boeing 747 with Zork to the Winter Games."
    gold = annotate_text(
        text,
        ("Kim", "person-other"),
        ("Boeing 747", "product-airplane"),
        ("Zork", "other-god"),
        ("Winter Games", "event-sportsevent"),
    )
    predicted = annotate_text(text, ("1990", "DATE"), ("Kim", "PERSON"), ("Zork", "ORG"))
    record = merge_few_nerd_labels(gold, get_span_tuples(predicted), {"Boeing"})
    assert get_entities(record) == [
        ("1990", "DATE"),
        ("Kim", "PERSON"),
        ("Boeing", "ORG"),
        ("747", "PRODUCT"),
        ("the Winter Games", "EVENT"),
    ]
    assert get_unknown_texts(record) == ["Zork"]


def test_load_few_nerd_selects_sentences_with_rare_types(tmp_path, base):
    suffix = "is O,in O,the O,news O,again O,today O,. O"
    rows = f"Kim B-person-other,{suffix},,Emacs B-product-software,{suffix}"
    [record] = load_few_nerd(write_columns(tmp_path / "few-nerd.gz", rows), base, token_count=100)
    assert get_entities(record) == [("Emacs", "PRODUCT"), ("today", "DATE")]
