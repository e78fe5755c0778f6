"""Text that is not in the language or script of the redactor's model."""

import pytest
import spacy

from spacy_bilstm_crf.redaction import Redactor, routing
from spacy_bilstm_crf.redaction.languages import LanguageRouter, Route

SENTENCES = {
    "da": ("Jeg talte med {} om regningen i går.", "Mette Sørensen"),
    "de": ("Die Rechnung wurde gestern von {} bezahlt.", "Markus Vogel"),
    "es": ("Ayer hablé con {} sobre la factura.", "Javier Ortega"),
    "fr": ("Le dossier de {} est complet depuis hier.", "Margaux Lefèvre"),
    "it": ("Ieri ho parlato con {} della fattura.", "Giulia Conti"),
    "nb": ("Jeg snakket med {} om regningen i går.", "Ingrid Haugen"),
    "nl": ("Ik heb gisteren met {} over de rekening gesproken.", "Pieter de Vries"),
    "pl": ("Wczoraj {} nie zapłacił tej faktury.", "Tomasz Kowalczyk"),
    "pt": ("Ontem falei com {} sobre a fatura.", "João Ferreira"),
    "ru": ("Вчера {} оплатил этот счёт.", "Иван Петров"),
    "sv": ("Jag pratade med {} om fakturan i går.", "Erik Lindqvist"),
}


@pytest.fixture(scope="module")
def redactor(ruler):
    return Redactor(ruler)


@pytest.fixture(scope="module")
def default_redactor():
    return Redactor()


@pytest.mark.parametrize("language", SENTENCES)
def test_supported_language_loses_only_names(default_redactor, language):
    template, name = SENTENCES[language]
    assert default_redactor.redact(template.format(name)) == template.format("[PERSON_1]")


@pytest.mark.parametrize("model", ["de", "xx"])
def test_language_code_as_model_redacts_all_supported_languages(model):
    templates = [SENTENCES["de"], SENTENCES["ru"], ("Yesterday {} paid the invoice.", "John Baker")]
    redactor = Redactor(model)
    redacted = redactor.redact_all(template.format(name) for template, name in templates)
    assert redacted == [template.format("[PERSON_1]") for template, _ in templates]
    assert "Virtasen" not in redactor.redact("Puhuin eilen Virtasen kanssa laskusta.")


def test_mixed_text_shares_placeholders(default_redactor):
    template = "{0} sent this to {1} on Monday:\nDie Rechnung wurde gestern von {1} bezahlt."
    expected = template.format("[PERSON_1]", "[PERSON_2]")
    assert default_redactor.redact(template.format("John Baker", "Markus Vogel")) == expected


def test_greetings_are_preserved(default_redactor):
    template = "Sehr geehrte Frau {},\n\nIhre Bestellung ist heute angekommen.\n\nViele Grüße\n{}"
    expected = template.format("[PERSON_1]", "[PERSON_2]")
    assert default_redactor.redact(template.format("Schulz", "Uwe Koch")) == expected


def test_result_is_independent_of_batch(default_redactor):
    texts = [template.format(name) for template, name in SENTENCES.values()] + ["Rechnung", "Anna", ""]
    assert default_redactor.redact_all(texts) == list(map(default_redactor.redact, texts))


def test_multilingual_labels_map_to_requested_labels():
    template = "Gestern ist {} mit dem Zug nach {} gefahren."
    redacted = Redactor(labels="PERSON,GPE").redact(template.format("Markus Vogel", "Hamburg"))
    assert redacted == template.format("[PERSON_1]", "[GPE_1]")


def test_english_text_does_not_load_multilingual_model(ruler, monkeypatch):
    monkeypatch.setattr(routing, "resolve_pipeline", pytest.fail)
    text = "Hi Ben,\nJosé Núñez moved to the office in Los Angeles.\nThanks\nben@example.com"
    assert "Núñez" not in Redactor(ruler).redact(text)


def test_rule_based_entities_are_replaced_in_other_languages():
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Rechnung"}])
    assert Redactor(nlp).redact("Die Rechnung ist noch offen.") == "Die [PERSON_1] ist noch offen."


@pytest.mark.parametrize(
    "text", ["Danke, Uwe", "Cordialement, Margaux", "Paweł Żak", "Иван", "Tell the team: wir sind nicht da"]
)
def test_short_or_mixed_text_is_routed_to_both_models(text):
    [[segment]] = LanguageRouter("en").route_document([text])
    assert segment.route is Route.BOTH_MODELS


@pytest.mark.parametrize("foreign_text", ["Die Rechnung ist noch offen.", "Viele Grüße"])
def test_short_field_is_routed_only_in_foreign_record(foreign_text):
    router = LanguageRouter("en")
    _, [segment] = router.route_document([foreign_text, "Markus Vogel"])
    assert segment.route is Route.BOTH_MODELS
    assert router.route_document(["The invoice is still open.", "Markus Vogel"]) == [(), ()]


def test_foreign_function_words_and_verbs_after_titles_are_preserved(default_redactor):
    template = "Ieri mattina {} ha parlato della fattura, e la signora voleva pagare."
    assert default_redactor.redact(template.format("Marco Della Rovere")) == template.format("[PERSON_1]")


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Please ask Иван Петров to call.", "Please ask [PERSON_1] to call."),
        ("Thanks,\n田中太郎 (김민준)", "Thanks,\n[UNKNOWN_SCRIPT_1] ([UNKNOWN_SCRIPT_2])"),
        ("Die Rechnung von 田中 ist noch offen.", "Die Rechnung von [UNKNOWN_SCRIPT_1] ist noch offen."),
        ("Олена сьогодні сплатила останній рахунок.", "[UNKNOWN_SCRIPT_1] сьогодні [UNKNOWN_SCRIPT_1]."),
        (
            "Minä puhuin eilen Virtasen kanssa laskusta.\nAino",
            "Minä puhuin eilen [POSSIBLE_NAME_1] kanssa laskusta.\n[POSSIBLE_NAME_2]",
        ),
        (
            "The Berlin office sent this on Monday:\nDnes jsem mluvil s Novákem o faktuře.",
            "The Berlin office sent this on Monday:\nDnes jsem mluvil s [POSSIBLE_NAME_1] o faktuře.",
        ),
    ],
)
def test_redact_fails_closed_on_other_scripts_and_languages(redactor, text, expected):
    assert redactor.redact(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("Give 5 μg of Lasix", "São Paulo", "Rio de Janeiro", "Printer jammed, Windows update pending"),
        *("Visit Buenos Aires next Monday", "Status: open, priority low", "PAYMENT RECEIVED VIA ZELLE"),
        *("Pizza al forno", "Order late, refund Friday", "Café menu updated daily"),
    ],
)
def test_redact_does_not_treat_short_english_text_as_foreign(redactor, text):
    assert redactor.redact(text) == text


def test_pipeline_language_determines_supported_script_and_language():
    for language, text in [("ru", "Спасибо, посылка пришла вчера."), ("de", "Die Rechnung ist noch offen.")]:
        nlp = spacy.blank(language)
        nlp.add_pipe("entity_ruler").add_patterns([{"label": "PER", "pattern": "Nobody"}])
        assert Redactor(nlp).redact(text) == text
