"""Tokenization with the markup pattern and text normalization."""

import pickle
import unicodedata
from itertools import pairwise

import pytest
import spacy
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_bilstm_crf.tokenizer.factory import TOKENIZER_NAME, enable_markup_splitting
from spacy_bilstm_crf.tokenizer.normalization import is_trivially_normalized, normalize_word

CONFIG = {"nlp": {"tokenizer": {"@tokenizers": TOKENIZER_NAME}}}
INVISIBLES = "\u200b\u200c\u200d\u200e\u200f\u00ad\u2060\ufeff\u202a\u2069"


@pytest.fixture(scope="module")
def nlp():
    return spacy.blank("en", config=CONFIG)


def get_token_texts(doc):
    return [token.text for token in doc]


def get_normalized_texts(doc):
    return list(filter(str.strip, map(normalize_word, get_token_texts(doc))))


@pytest.mark.parametrize(
    "expected",
    [
        "<td> Ada </td> <td> Oslo </td>",
        "<Name> Ada </Name> <BR> Oslo <br/>",
        "< IBM >",
        'href = " https://example.com/a_b " > Ada </a>',
        "** Ada ** 's",
        "__ Ada __ / _ Bo _",
        "` Ada ` , ~~ Bo ~~",
        "[ Ada ] ( https://example.com/x?a=1&b=2 ) , [ Bo ] ( x )",
        "Lisbon [2]",
        "Siemens . [4] [^5]",
        "Inc. [4]",
        "Lisbon ²",
        "| Ada | Oslo | 12 |",
        "Ada < ada@example.com >",
        "Ada : ada@example.com",
        "To : Ada ; Bo , Cy , 12",
        "https://example.com/a , Ada",
        '{ " to " : " Ada " }',
        '" Oslo " / " Rome "',
        "• Ada",
        "- Ada",
        "1 . Ada",
        "@ Ada",
        "# Oslo # Rome",
        "Ada &nbsp; Bo",
        "Acme ( ACM )",
        "( Reuters ) - The",
        "Oslo -> Rome",
        "= = Oslo ==",
        "----- Ada -----",
        "O&#39;Neil &#39;s",
        "( Dr. , Ada )",
        "SpaceX .",
    ],
)
def test_tokenizer_splits_names_from_markup(nlp, expected):
    assert get_token_texts(nlp(expected.replace(" ", ""))) == expected.split()


def test_special_case_takes_precedence_over_markup():
    nlp = spacy.blank("en", config=CONFIG)
    nlp.tokenizer.add_special_case("Re:Zero", [{"ORTH": "Re:Zero"}])
    assert get_token_texts(nlp("Re:Zero (**Re:Zero**)")) == ["Re:Zero", "(", "**", "Re:Zero", "**", ")"]


def test_tokenizer_matches_spacy_on_text_without_markup(nlp):
    text = """Mr. O'Neil's well-known U.S. firm (AT&T), paid $1,200.50 -- 5% -- at 10:30;
    "don't," he said.
    See https://example.com/a_b?c=1,2#d or first_last@example.com: E*Trade, friend(s),
    401(k), 3km², 1999–2001 :-)
    =====\t*****  and/or <3"""
    assert get_token_texts(nlp(text)) == get_token_texts(spacy.blank("en")(text))


FRAGMENTS = [
    *[
        "José",
        "Zoë",
        "U.S.",
        "don't",
        "Ångström",
        "한글",
        "(Ada),",
        "**Bo**",
        "<b>",
        "&amp;",
        "&nbsp;",
        "café.",
        "x@y.com",
        "'s",
    ],
    *"   \n\t",
]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join), st.data())
def test_tokens_are_invariant_to_invisible_characters_and_nfd(nlp, text, data):
    characters = list(unicodedata.normalize("NFD", text))
    for character in data.draw(st.text(INVISIBLES, max_size=5)):
        characters.insert(data.draw(st.integers(0, len(characters))), character)
    doc = nlp("".join(characters))
    assert doc.text == "".join(characters)
    assert get_normalized_texts(doc) == get_normalized_texts(nlp(text))


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*FRAGMENTS, *INVISIBLES, "\u0301", "\u0344", "&shy;", "&nvlt;"])
        | st.text(max_size=3)
    )
)
def test_tokenizer_preserves_input_text(nlp, fragments):
    assert nlp("".join(fragments)).text == "".join(fragments)


def test_batch_has_same_tokens_as_single_texts(nlp):
    texts = ["", "a b", "\u200b", "AT&amp;T \u200b x", "don't", "", "Zoe\u0308, Bo", "end"]
    tokens = nlp.tokenizer.splitter.split_texts(texts)
    words = [tokens.text[start:end] for start, end, _ in tokens.rows]
    assert [words[start:stop] for start, stop in pairwise(tokens.token_offsets)] == [
        get_token_texts(nlp(text)) for text in texts
    ]


def test_markup_splitting_is_serialized_and_pickled(tmp_path):
    nlp = spacy.blank("en")
    enable_markup_splitting(nlp)
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    for tokenizer in (nlp.tokenizer, loaded.tokenizer, pickle.loads(pickle.dumps(loaded.tokenizer))):
        assert get_token_texts(tokenizer("Oslo[2]")) == ["Oslo", "[2]"]


def test_from_bytes_restores_markup_pattern(nlp):
    tokenizer = spacy.blank("en", config=CONFIG).tokenizer
    tokenizer.markup = "x"
    tokenizer.from_bytes(nlp.tokenizer.to_bytes())
    assert tokenizer.markup == nlp.tokenizer.markup


def test_explain_returns_rule_name_for_each_token(nlp):
    assert nlp.tokenizer.explain("(don't Oslo[2]") == [
        ("PREFIX", "("),
        ("SPECIAL-1", "do"),
        ("SPECIAL-2", "n't"),
        ("MARKUP", "Oslo"),
        ("MARKUP", "[2]"),
    ]


def test_factory_preserves_language_specific_tokenizer():
    assert get_token_texts(spacy.blank("zh", config=CONFIG)("北京")) == ["北", "京"]


def test_trivially_normalized_characters_are_stable_in_any_context():
    characters = "".join(filter(is_trivially_normalized, map(chr, range(0x20000))))
    assert set("äéñøłжΩ’€😀") <= set(characters)
    assert normalize_word(characters) == characters
    assert not any(map(unicodedata.combining, characters))
