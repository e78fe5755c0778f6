"""The predictions of the shipped multilingual model."""

from pathlib import Path

import pytest

from scripts.multilingual.credits import CORPUS_CREDITS
from scripts.multilingual.datasets import DEV_CORPORA, load_gold_texts
from spacy_bilstm_crf import find_entities
from spacy_bilstm_crf.inference.entities import resolve_pipeline
from spacy_bilstm_crf.pretrained.registry import MULTILINGUAL

ROOT = Path(__file__).parents[2]
CORPORA = ROOT.parent / "shared" / "corpora"
CASES = [
    ("de", "Bitte rufen Sie Frau Becker morgen an.", {"Becker": "PER"}),
    ("de", "Hallo Jonas,\n\ndie Rechnung liegt im Anhang.", {"Jonas": "PER"}),
    ("de", "- Berlin\n- Hamburg\n- Wien", dict.fromkeys(["Berlin", "Hamburg", "Wien"], "LOC")),
    ("pt", "Obrigado pela ajuda, até amanhã.", {}),
    ("es", "ayer hablé con maría garcía en sevilla", {"maría garcía": "PER", "sevilla": "LOC"}),
    ("fr", "<td>Claire Martin</td><td>Lyon</td>", {"Claire Martin": "PER", "Lyon": "LOC"}),
    ("it", "Giulia Rossi è tornata dall'Argentina.", {"Giulia Rossi": "PER", "Argentina": "LOC"}),
    ("nl", "Morgen spreek ik met Иван Петров in Utrecht.", {"Иван Петров": "PER", "Utrecht": "LOC"}),
    ("pl", "Anna Kowalska mieszka w Krakowie.", {"Anna Kowalska": "PER", "Krakowie": "LOC"}),
    ("ru", "Ольга Смирнова покинула компанию «Газпром».", {"Ольга Смирнова": "PER", "Газпром": "ORG"}),
    ("sv", "Erik Lindqvist flyttade till Malmö.", {"Erik Lindqvist": "PER", "Malmö": "LOC"}),
    ("da", "Tak for hjælpen, Mette!", {"Mette": "PER"}),
    ("nb", "Kari Hansen jobber i Telenor.", {"Kari Hansen": "PER", "Telenor": "ORG"}),
    (
        "xx",
        "Tim Cook is in Paris. Er trifft dort Anna Weber.",
        {"Tim Cook": "PER", "Paris": "LOC", "Anna Weber": "PER"},
    ),
]


@pytest.mark.parametrize(("language", "text", "expected"), CASES)
def test_everyday_text_gives_expected_entities(language, text, expected):
    for code in language, "xx":
        [entities] = find_entities([text], code)
        assert {entity["text"]: entity["label"] for entity in entities} == expected


@pytest.mark.parametrize(("language", "min_f1"), [("da", 0.8), ("it", 0.72), ("nl", 0.76)])
def test_dev_f1_exceeds_floor_with_calibrated_confidences(language, min_f1):
    if not (path := CORPORA / DEV_CORPORA[language].path).exists():
        pytest.skip(f"needs {path}")
    gold = load_gold_texts(CORPORA, DEV_CORPORA[language])
    evaluator = gold.evaluate(find_entities(gold.texts, language))
    assert evaluator.overall.f1 > min_f1
    assert evaluator.calibration_error < 0.08


def test_model_is_within_size_limit_and_credits_its_corpora():
    assert sum(path.stat().st_size for path in MULTILINGUAL.rglob("*") if path.is_file()) <= 35_000_000
    names = {source["name"] for source in resolve_pipeline("xx").meta["sources"]}
    card = (ROOT / "docs" / "multilingual.md").read_text("utf8")
    assert [
        credit for credit in CORPUS_CREDITS if credit.name not in names or credit.origin not in card
    ] == []
