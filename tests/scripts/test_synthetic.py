"""The synthetic training text, and its separation from the synthetic benchmark."""

import re
import tomllib
from random import Random

import pytest
import spacy

from benchmarks import everyday, everyday_multilingual
from scripts.pretraining.synthetic import generate_records, to_coarse_record
from scripts.pretraining.synthetic.generator import (
    HELD_OUT_NAMES_PATH,
    WORD_PATTERN,
    _build_english_grammar,
    _build_local_grammar,
    read_held_out_words,
)
from scripts.pretraining.synthetic.grammar import LANGUAGES, TEMPLATES_DIRECTORY, read_rules, read_sections
from scripts.pretraining.synthetic.inflection import inflect_entities
from scripts.pretraining.synthetic.inline_entities import annotate_entity, strip_markers, to_record

BENCHMARK_TEMPLATES = tomllib.loads(everyday.TEMPLATES_PATH.read_text("utf-8"))
NAMES = dict(read_sections(HELD_OUT_NAMES_PATH))
PASSAGE = {
    "text": "Anna Berg left Oslo for the summer. We wrote to Philippa about the house.",
    "spans": [{"start": 0, "end": 9, "label": "PERSON"}, {"start": 15, "end": 19, "label": "GPE"}],
}


def collect_5grams(texts):
    lines = (WORD_PATTERN.findall(re.sub(r"\{\w+\}", " ", text.lower())) for text in texts)
    return {tuple(words[start : start + 5]) for words in lines for start in range(len(words) - 4)}


def create_ruler_pipeline(*patterns):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": label, "pattern": text} for label, text in patterns])
    return nlp


def test_generate_records_is_deterministic_well_formed_and_excludes_held_out_names():
    records = list(generate_records([PASSAGE], 5000, seed=1))
    assert (
        records
        == list(generate_records([PASSAGE], 5000, seed=1))
        != list(generate_records([PASSAGE], 5000, seed=2))
    )
    names = [record["text"][span["start"] : span["end"]] for record in records for span in record["spans"]]
    assert len(names) > 500
    assert all(name and name == name.strip() for name in names)
    text = " ".join(record["text"] for record in records)
    assert not re.search("[\uf7e0-\uf7ff]", text)
    assert read_held_out_words().isdisjoint(WORD_PATTERN.findall(text.lower()))


def test_training_dev_and_test_templates_and_names_are_disjoint():
    training = collect_5grams(path.read_text("utf-8") for path in (TEMPLATES_DIRECTORY / "en").iterdir())
    dev, test = (
        collect_5grams(
            text for slot, texts in BENCHMARK_TEMPLATES[split].items() if slot != "columns" for text in texts
        )
        for split in ("dev", "test")
    )
    assert (dev & test, training & dev, training & test) == (set(), set(), set())
    names = [name for section in NAMES.values() for name in section]
    assert len(set(names)) == len(names)


@pytest.mark.parametrize("split", ["dev", "test"])
def test_benchmark_spans_cover_exactly_the_names_of_the_split(split):
    names = " ".join(name for key, section in NAMES.items() if key.startswith(split) for name in section)
    for text_type in everyday.TEXT_GENERATORS.keys() - {"Invisible characters"}:
        records = everyday.generate_records(text_type, split, 3, 20)
        assert records == everyday.generate_records(text_type, split, 3, 20)
        assert records != everyday.generate_records(text_type, split, 4, 20)
        for record in records:
            remaining_text = record["text"].lower()
            for span in reversed(record["spans"]):
                assert set(remaining_text[span["start"] : span["end"]].split()) <= set(names.lower().split())
                remaining_text = remaining_text[: span["start"]] + " " + remaining_text[span["end"] :]
            assert read_held_out_words().intersection(WORD_PATTERN.findall(remaining_text)) <= {
                "university",
                "capital",
            }


def test_benchmark_score_requires_matching_boundaries_and_labels():
    spans = [(0, 4, "PERSON"), (9, 13, "GPE"), (18, 22, "ORG"), (27, 34, "PERSON")]
    record = {
        "text": "Anna saw Oslo and Acme and Bo Berg today",
        "spans": [dict(zip(["start", "end", "label"], span)) for span in spans],
    }
    nlp = create_ruler_pipeline(
        ("PER", "Anna"), ("LOC", "Oslo"), ("GPE", "Acme"), ("PER", "Bo"), ("ORG", "saw"), ("DATE", "today")
    )
    assert everyday.score_records(nlp, [record]) == (50, 40, 75)


def test_entity_ruler_fails_on_invisible_characters_and_has_no_false_positives():
    nlp = create_ruler_pipeline(*(("GPE", name) for name in NAMES["dev_place"]))
    assert (
        everyday.measure_invisible_character_changes(nlp, everyday.BenchmarkTextGenerator("dev", "0"), 20)
        == 100
    )
    assert everyday.measure_false_positives(nlp, everyday.BenchmarkTextGenerator("dev", "0"), 20) == 0


def test_every_rule_that_a_template_references_is_defined():
    generated_rules = {
        "en": _build_english_grammar([PASSAGE], Random(0)).rules.keys() - read_rules("en"),
        "xx": _build_local_grammar([PASSAGE], Random(0), "de").rules.keys() - read_rules("de"),
    }
    for language in LANGUAGES:
        rules = read_rules(language)
        templates = " ".join(" ".join(alternatives) for _, alternatives in rules.values())
        references = set(re.findall(r"(?<!\\)\{(\w+)\}", templates))
        assert references - rules.keys() <= generated_rules.get(language, generated_rules["xx"]), language


@pytest.mark.parametrize(
    ("rule", "expected_labels"),
    [
        ("log_entry", set()),
        ("report_table", set()),
        ("disease", set()),
        ("principle", set()),
        ("made_product", {"ORG", "PRODUCT"}),
        ("locality", {"GPE"}),
        ("signed_money", {"MONEY"}),
    ],
)
def test_rule_generates_only_expected_labels(rule, expected_labels):
    grammar = _build_english_grammar([PASSAGE], Random(0))
    records = [to_record(grammar.expand_rule(rule)) for _ in range(200)]
    assert {span["label"] for record in records for span in record["spans"]} == expected_labels


@pytest.mark.parametrize("language", ["de", "ru"])
def test_other_languages_have_coarse_labels_both_scripts_and_records_without_entities(language):
    records = list(generate_records([to_coarse_record(PASSAGE)], 8000, 0, language))
    spans = [(record["text"], span) for record in records for span in record["spans"]]
    assert {span["label"] for _, span in spans} == {"PER", "ORG", "LOC", "MISC"}
    people = " ".join(text[span["start"] : span["end"]] for text, span in spans if span["label"] == "PER")
    assert re.search("[а-я]", people) and re.search("[a-z]", people)
    assert 0.2 < sum(not record["spans"] for record in records) / len(records) < 0.5
    assert not re.search("[\uf7e0-\uf7ff]", " ".join(record["text"] for record in records))


def test_generate_records_rejects_unknown_languages_and_labels():
    with pytest.raises(ValueError, match="one of en, de, .* got 'fi'"):
        generate_records([], 10, 0, "fi")
    with pytest.raises(ValueError, match=r"got \['GPE', 'PERSON'\]"):
        generate_records([PASSAGE], 10, 0, "de")


@pytest.mark.parametrize(
    ("language", "case", "name", "expected"),
    [
        ("pl", "ins", "Marek Kowalski", "Markiem Kowalskim"),
        ("pl", "dat", "Marta Nowak", "Marcie Nowak"),
        ("pl", "loc", "Rzeszów", "Rzeszowie"),
        ("ru", "dat", "Анна Смирнова", "Анне Смирновой"),
        ("ru", "ins", "Сергей Волков", "Сергеем Волковым"),
        ("ru", "gen", "John Smith", "John Smith"),
    ],
)
def test_inflect_entities(language, case, name, expected):
    assert strip_markers(inflect_entities(language, case, annotate_entity("PERSON", name))) == expected


def test_multilingual_benchmark_is_disjoint_from_the_training_templates():
    texts_by_language = everyday_multilingual.read_texts()
    assert list(texts_by_language) == list(LANGUAGES[1:])
    for language, texts in texts_by_language.items():
        templates = (TEMPLATES_DIRECTORY / f"{language}.txt").read_text("utf-8")
        assert not collect_5grams([templates]) & collect_5grams(text.text for text in texts)
        assert [bool(text.entities) for text in texts] == [True] * 8 + [False] * 4
        assert not any("{" in text.text for text in texts)


def test_multilingual_benchmark_prints_precision_and_recall(tmp_path, capsys):
    patterns = [("PER", "Torben"), ("GPE", "Rostock"), ("LOC", "Tirol"), ("ORG", "Schlafsack")]
    create_ruler_pipeline(*patterns).to_disk(tmp_path / "de")
    everyday_multilingual.main([str(tmp_path / "{language}")], ["de"])
    # 3 of the 4 predictions are among the 17 entities.
    assert capsys.readouterr().out.endswith("| de | 75.0 / 17.6 |\n| All | 75.0 / 17.6 |\n")
