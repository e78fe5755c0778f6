import pickle

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import Doc, Span

from spacy_bilstm_crf import SENTENCIZER
from spacy_bilstm_crf.tokenizer.factory import TOKENIZER_NAME, enable_markup_splitting

WRAPPED = "The committee met again in the old town hall, where Maria\nLopez read the minutes aloud."


def mark_boundaries(nlp, text):
    return "¦".join(sentence.text_with_ws for sentence in nlp(text).sents)


@pytest.fixture(scope="module")
def sentence_pipeline():
    nlp = spacy.blank("en")
    enable_markup_splitting(nlp)
    nlp.add_pipe(SENTENCIZER)
    return nlp


@pytest.mark.parametrize(
    "expected",
    [
        "It rained. ¦We stayed in! ¦Did you?! ¦No. ¦Good",
        "Dr. Berg met Capt. Lee at 5 p.m. on Friday, e.g. for approx. ten minutes.",
        "He moved to the U.S. ¦The U.S. Senate met. ¦See Fig. 2 and No. 5, etc. ¦Then stop.",
        '"Why?" she asked. ¦"Because." ¦He left (for good.) ¦“Fine,” I said.',
        "Well... maybe not… ¦It depends.",
        "ok. ¦see you there. ¦bye",
        "It costs 3.50 at example.com today.",
        "It moved.[2] ¦It was sold.**  ¦Later it closed.",
        "\n  A heading\n\n¦some text \n \n \n \n \n¦more\r\n\r\n¦end\n",
        "To do:\n¦- buy milk\n¦- call the bank about the loan that we asked for\n¦1. Pay up\n¦2) go home",
        "Hi Leila,\n¦The parcel left.\n¦Thanks,\n¦Tom",
        "London\n¦Paris\n¦milk\n¦eggs",
        "From: Dana Berg <dana.berg@example.com>, Tom Lee <tom@example.com>\n¦To: Omar",
        "Anna Berg\tOslo\tHead of Research and Development\t2019\n¦Omar Haddad\tLagos",
        "<p>One is here.</p>¦<p>Two is here</p>",
        WRAPPED,
        WRAPPED.replace("\n", "\r\n    "),
        "We sent it to the\nBank of Ghana.",
        "Word",
        "Mix 3 tsp. of salt with 8 fl. oz. of milk. ¦Bake for 40 min. ¦Serve warm.",
        "It weighs 12 cwt. when full. ¦i waited 3 days. ¦then i left.",
        "See Fed. R. Civ. P. 12, Cal. Civ. Code § 1542 and 17 F. Supp. 3d 9 (Ariz. Terr. 1901). ¦We agree.",
        "I asked Ann. ¦Tom called the Fed. ¦Rates fell under Art. 5 of the treaty.",
        "We chose plan B. ¦It was cheaper. ¦Go to gate C. ¦Staff met John F. Kennedy and J. R. Hale.",
        "My seat is 14C. ¦Boarding ends at 5 p.m. Friday. ¦At 6 p.m. Maria leaves.",
        "She joined Acme Co. Ltd. ¦Sales rose. ¦He has a B.Sc. ¦I have none.",
        "A. The first point, e.g. The Times v. The Post, is from Lund et al. (2011).",
        "Great trip! :) ¦We loved it :D ¦Thanks again",
        "the soup was cold ¦They never came back",
        "Gone With the Wind was what I read",
    ],
)
def test_sentencizer_splits_at_expected_boundaries(sentence_pipeline, expected):
    assert mark_boundaries(sentence_pipeline, expected.replace("¦", "")) == expected


EXPECTED_BY_LANGUAGE = {
    "de": [
        "Am 3. Oktober kam Hr. Weber ca. 2 Std. später. ¦Er zahlte 5 Mio. Euro, z. B. für den 1. Platz.",
        "Das war 2019. ¦Kinder zahlen ab dem 12.03.2020. ¦Sie ist 25. ¦Das Spiel endete 2:1. ¦Köln jubelte.",
        "„Kommst du?“, fragte er. ¦„Ja.“ ¦Er ging. ¦»Gut«, sagte sie. ¦Bitte rufen Sie uns an.",
        "Zu tun:\n¦1. Milch und Butter beim Händler um die Ecke einkaufen\n¦2. die Bank am\n3. Mai anrufen",
        "ok. ¦bis morgen. ¦tschüss",
    ],
    "es": ["La Sra. Ruiz vive en la Avda. Colón. ¦¿Vienes? ¦¡Claro! ¦Fue a EE. UU. en mayo, etc. ¦¿Y tú?"],
    "fr": [
        "M. Durand a dit : « Je pars. » ¦Il sort. ¦« Pourquoi\xa0?\xa0» demande J. Roy. ¦« Non ! », dit-il."
    ],
    "it": ["Il dott. Neri e l'avv. Conti sono a pag. 4. ¦Vendono mele, pere, ecc. ¦L'anno è finito."],
    "nl": ["Dhr. Smit woont o.a. bij mevr. De Wit. ¦Hij komt om 5 uur. ¦Zie blz. 4."],
    "pt": ["O Sr. Lima mora na Av. Paulista, cf. fls. 12. ¦Ele saiu. ¦Obrigado."],
    "pl": ["Mieszka przy ul. Długiej, m.in. z prof. J. Nowakiem. ¦Było to w 1990 r. w maju. ¦To wszystko."],
    "ru": [
        "А. С. Пушкин жил в г. Москве на ул. Арбат. ¦В 1831 г. он уехал, т. е. переехал. ¦Я знаю.",
        "— Привет! — сказал он. ¦— Как дела?",
    ],
    "sv": ["Vi ses kl. 5 i t.ex. Lund. ¦Det går bra m.m. ¦Tack."],
    "da": ["Hr. Holm kom d. 3. oktober til bl.a. Odense. ¦Det kostede 5 mio. kr. ¦Han betalte."],
    "nb": ["Hun kom 17. mai til f.eks. Bergen. ¦Det var i 2019. ¦Takk."],
    "xx": ["Am 3. Oktober kam Mr. Lee. ¦La Sra. Ruiz llegó. ¦« Oui. » ¦А. Блок жил в г. Москве. ¦Thanks."],
    "fi": ["Hän tuli 3. lokakuuta. ¦Satoi."],
}


@pytest.mark.parametrize("language", EXPECTED_BY_LANGUAGE)
def test_sentencizer_uses_rules_of_pipeline_language(language):
    nlp = spacy.blank(language, config={"nlp": {"tokenizer": {"@tokenizers": TOKENIZER_NAME}}})
    nlp.add_pipe(SENTENCIZER)
    expected = EXPECTED_BY_LANGUAGE[language]
    assert [mark_boundaries(nlp, text.replace("¦", "")) for text in expected] == expected


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["The", "a", ".", "!", "\n", "\n\n", "-", "1", "<p>"]), max_size=9), st.data()
)
def test_sentencizer_sets_every_token_and_never_splits_entities(sentence_pipeline, words, data):
    doc = Doc(sentence_pipeline.vocab, words=words)
    start = data.draw(st.integers(0, len(words)))
    end = data.draw(st.integers(start, len(words)))
    doc.ents = [Span(doc, start, end, "ORG")] if end > start else []
    starts = [token.is_sent_start for token in sentence_pipeline(doc)]
    assert None not in starts
    assert not any(starts[start + 1 : end])


def test_sentencizer_preserves_preset_boundaries(sentence_pipeline):
    words = ["One", ".", "Two", "three", ".", "Four"]
    preset = Doc(sentence_pipeline.vocab, words=words, sent_starts=[True, None, False, True, None, None])
    assert [sentence.start for sentence in sentence_pipeline(preset).sents] == [0, 3, 5]
    parsed = Doc(sentence_pipeline.vocab, words=words, heads=[0] * 6, deps=["ROOT"] + ["dep"] * 5)
    assert len(list(sentence_pipeline(parsed).sents)) == 1


def test_sentencizer_without_split_only_constrains_entities():
    nlp = spacy.blank("en")
    nlp.add_pipe(SENTENCIZER, config={"split": False})
    doc = Doc(nlp.vocab, words=["Go", ".", "New", "York", "won"], ents=["O", "O", "B-GPE", "I-GPE", "O"])
    assert [token.is_sent_start for token in nlp(doc)] == [True, None, None, False, None]


def test_sentencizer_round_trips_through_disk_and_pickle(sentence_pipeline, tmp_path):
    sentence_pipeline.to_disk(tmp_path)
    for restored in (spacy.load(tmp_path), pickle.loads(pickle.dumps(sentence_pipeline))):
        assert [sentence.text for sentence in restored("It rained. We left.").sents] == [
            "It rained.",
            "We left.",
        ]
