import re

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_bilstm_crf.errors import InputError
from spacy_bilstm_crf.redaction import Redactor, candidates
from spacy_bilstm_crf.redaction.candidates import CandidateSpan, select_spans


@pytest.fixture(scope="module")
def redactor(ruler):
    return Redactor(ruler)


@pytest.mark.parametrize(
    "mention, expected",
    [
        ("MARIA LOPEZ", "P"),
        ("maria lopez", "P"),
        ("Ms. Lopez", "Ms. P"),
        ("lopez", "P"),
        ("Lopez, Maria", "P"),
        ("Maria’s", "P’s"),
        ("marias", "P"),
        ("María López", "P"),
        ("Lo\u0301pez", "P"),
        ("Lo\u00adpez", "P"),
        ("\u200bLo\u200b\u200dpez\u200e", "\u200bP\u200e"),
        ("Ｌｏｐｅｚ", "P"),
        ("Maria\u00a0Lopez", "P"),
        ("Maria\r\nLopez", "P\r\nP"),
        ("\x1b[1;31mLopez\x1b[0m", "\x1b[1;31mP\x1b[0m"),
        ("**Lopez**", "**P**"),
        ("@mlopez92", "@P"),
        ("#TeamLopez", "#P"),
        ("example.com/in/maria-lopez", "example.com/in/P"),
        ("maria_lopez_cv.pdf", "P_cv.pdf"),
        ("MariaLopez", "P"),
        ("Mariana", "Mariana"),
    ],
)
def test_redact_replaces_name_variants_before_and_after_prediction(redactor, mention, expected):
    expected = expected.replace("P", "[PERSON_1]")
    text = "See {0} now. Maria Lopez wrote. See {0} again."
    assert redactor.redact(text.format(mention)) == text.replace("Maria Lopez", "[PERSON_1]").format(expected)


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Will Brown will get brown shoes, Will.", "[PERSON_1] will get brown shoes, [PERSON_1]."),
        ("Will Brown is will brown.", "[PERSON_1] is [PERSON_1]."),
        ("Don Li? Don't ask Li.", "[PERSON_1]? Don't ask [PERSON_1]."),
        ("Sean O'Brien's cat bit O’Brien.", "[PERSON_1]'s cat bit [PERSON_1]."),
        (
            "Ana Lopez met Maria Lopez; Ana and Lopez left.",
            "[PERSON_1] met [PERSON_2]; [PERSON_1] and [PERSON_3] left.",
        ),
        ("Maria Lopez <maria.lopez@acme.com> of Acme Corp", "[PERSON_1] <[EMAIL_1]> of Acme Corp"),
        ("", ""),
    ],
)
def test_redact_assigns_one_placeholder_per_person(redactor, text, expected):
    assert redactor.redact(text) == expected


@pytest.mark.parametrize(
    "template", ["{}", "at {}.", "[{}]", "'{}'", "**{}**", "to={};", "x|{}|y", "{}-- hi"]
)
@pytest.mark.parametrize(
    "address",
    [
        "bo@x.io",
        "o'neil+a@mail.example.co.uk",
        "josé@correo.es",
        "A_B@CORP.LOCAL",
        "kp41@xn--bcher-kva.de",
        "田中@example.jp",
        "first.last@sub_domain.example.org",
        "kp41@example.xn--p1ai",
        "jo [at] example [dot] org",
        "иван@пример.рф",
    ],
)
def test_redact_replaces_email_addresses(redactor, template, address):
    assert redactor.redact(template.format(address)) == template.format("[EMAIL_1]")


@pytest.mark.parametrize(
    "number",
    [
        *("555-123-4567", "(212) 555-0123", "2125550123", "555-0123", "713.853.5025 x12", "1-800-555-0199"),
        *("+44 20 7946 0958", "020 7946 0958", "07700 900123", "06 12 34 56 78", "+49 30 901820"),
        "212\u2011555\u20110123",
    ],
)
def test_redact_replaces_phone_numbers(redactor, number):
    assert redactor.redact(f"It is {number}, or else {number}.") == "It is [PHONE_1], or else [PHONE_1]."


def test_redact_uses_context_to_detect_phone_numbers(redactor):
    assert redactor.redact("Call 5551234567") == "Call [PHONE_1]"
    assert redactor.redact("555-123-4567,555-123-4568") == "[PHONE_1],[PHONE_2]"


@pytest.mark.parametrize(
    "text",
    [
        *("order 1234567890", "2024-01-15 10:30", "called 12.05.2023", "$1,234,567.89", "1999-2004"),
        *("3.1415926535", "INV-2024-000123", "500-1000 people", "lodash@4.17.21"),
        *(
            "invoice 2024-000123",
            "Customer called regarding order 5512098.",
            "Your order number is 2125550148.",
        ),
        *(
            "Mobile app shows error 80070005.",
            "phone sales reached 1234567",
            "logo@2x.png",
            "1234567\n7654321",
        ),
    ],
)
def test_redact_preserves_non_phone_numbers(redactor, text):
    assert redactor.redact(text) == text


FRAGMENTS = [
    "Maria Lopez",
    "lopez",
    "bo@x.io",
    " ",
    "\r\n",
    "\t",
    ". ",
    "é",
    "😀",
    "\u200b",
    "\ud83d",
    " and ",
    "\xa0",
]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12).map(" ".join))
def test_redact_removes_all_mentions_and_preserves_other_text(redactor, suffix):
    text = f"Maria Lopez said {suffix}"
    redacted = redactor.redact(text)
    assert not re.search("(?i)maria|lopez|@", redacted)
    preserved = map(re.escape, re.split(r"\[[A-Z]+_\d+]", redacted))
    # A model may read the lone letter as part of a name.
    assert re.fullmatch("(?:Maria|Lopez|lopez|bo@x.io|[é .\u200b\xa0])+".join(preserved), text)


def test_redact_splits_long_text_into_chunks(ruler, monkeypatch):
    monkeypatch.setattr(candidates, "MAX_CHUNK_CHARACTERS", 100)
    text = "Lopez rang. " + "Nothing happened. " * 40 + "Maria Lopez left."
    assert Redactor(ruler).redact(text) == re.sub("(Maria )?Lopez", "[PERSON_1]", text)


def test_labels_accepts_other_entity_types_and_synonyms(ruler):
    text = "Maria Lopez left Acme Corp (ACME CORP) for Corp."
    assert Redactor(ruler, labels=["org"]).redact(text) == "Maria Lopez left [ORG_1] ([ORG_1]) for Corp."
    assert Redactor(ruler, labels="PER,ORG").redact(text) == "[PERSON_1] left [ORG_1] ([ORG_1]) for Corp."


def test_unknown_label_raises_input_error(ruler):
    with pytest.raises(InputError, match="no label GPE.*ORG, PER"):
        Redactor(ruler, labels=["PERSON", "GPE"])
    with pytest.raises(InputError, match="no label PERSON"):
        Redactor(spacy.blank("en"))


def test_select_spans_sums_probabilities_and_selects_most_probable():
    text = "Ask Bo Vik Ek of Oslo"
    spans = [(4, 10, 0.04), (4, 13, 0.03), (7, 13, 0.03), (0, 10, 0.02), (17, 21, 0.04)]
    [selected] = select_spans(
        text, [CandidateSpan(start, end, "PERSON", probability) for start, end, probability in spans], 0.05
    )
    assert (selected.span[:2], selected.adjacent_tokens) == ((4, 10), [(11, 13)])


def test_lower_threshold_redacts_more_names(nlp):
    texts = [
        f"{verb} {word} today ."
        for verb in ("Ask", "in", "for")
        for word in ("Zed", "Oslo Berg", "Lopez Corp", "Li Town")
    ]
    texts = [text for text in texts if "PER" not in {span.label_ for span in nlp(text).ents}]
    high_threshold_texts, low_threshold_texts = (
        Redactor(nlp, threshold=threshold).redact_all(texts) for threshold in (0.5, 0.001)
    )
    assert sum("[PERSON" in text for text in high_threshold_texts) < sum(
        "[PERSON" in text for text in low_threshold_texts
    )
