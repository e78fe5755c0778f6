"""Without a markup pattern, `FastTokenizer` produces the same tokens as spaCy's Tokenizer."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
import spacy
from hypothesis import example, given, settings
from hypothesis import strategies as st
from spacy.attrs import LEMMA, NORM, ORTH
from spacy.lang.tokenizer_exceptions import URL_MATCH
from spacy.tokenizer import Tokenizer
from spacy.vocab import create_vocab

from spacy_bilstm_crf.tokenizer import splitter
from spacy_bilstm_crf.tokenizer.factory import install_fast_tokenizer
from spacy_bilstm_crf.tokenizer.lexemes import install_fast_getters
from spacy_bilstm_crf.tokenizer.rules import TokenizerRules, optimize_url_match

USER_CASES = {
    "gimme": [{"ORTH": "gim", "NORM": "give"}, {"ORTH": "me"}],
    "New York": [{"ORTH": "New York"}],
    "e-mail": [{"ORTH": "e-mail"}],
    "x-y z": [{"ORTH": "x"}, {"ORTH": "-"}, {"ORTH": "y"}, {"ORTH": " "}, {"ORTH": "z", "NORM": "zed"}],
    "Ltd,": [{"ORTH": "Ltd,"}],
}
WORDS = """a the The IBM U.S. Mr. Inc don't cannot im 's ’s :) ): (: :-) 8) <3 ._. gimme New York e-mail x-y z
Ltd 1 10 3.5 1,000 km m US$ °C a.m. pm http:// www. x.com @ .. ... -- é \u200b ™ 😀 l' d' z.B. well-known
"""
FRAGMENTS = [
    *WORDS.split(),
    *"""()[]<>"'“”.,;:!?-—/=+*_#$%&""",
    *[" "] * 12,
    *["\n", "\t", "\xa0", "  ", "\u3000"],
]
texts = st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join) | st.text(max_size=12)
runs = st.lists(st.tuples(st.sampled_from(FRAGMENTS), st.integers(1, 70)), max_size=4)


def get_token_attributes(doc):
    return [(token.text, token.whitespace_, token.norm_) for token in doc]


@cache
def create_tokenizers(language, with_user_cases=False):
    reference, fast = spacy.blank(language), spacy.blank(language)
    install_fast_tokenizer(fast)
    for text, token_specs in USER_CASES.items() if with_user_cases else ():
        reference.tokenizer.add_special_case(text, token_specs)
        fast.tokenizer.add_special_case(text, token_specs)
    return reference.tokenizer, fast.tokenizer


@pytest.mark.parametrize(
    "language, with_user_cases", [("en", False), ("en", True), ("de", False), ("fr", False)]
)
@settings(max_examples=400)
@given(text=texts)
@example(text="( :)a (New York), gimme. x-y z! Ltd, (Ltd,)")
def test_tokens_match_spacy(language, with_user_cases, text):
    reference, fast = create_tokenizers(language, with_user_cases)
    assert get_token_attributes(fast(text)) == get_token_attributes(reference(text))


@settings(max_examples=300)
@given(
    texts
    | st.sampled_from(
        ["Twenty", "one,", "A4", "FIFTH", "5th", "a@b.co", "http://", "x" * 100, "Aa1" * 33, "ǅİ²"]
    )
)
def test_lexical_attributes_match_spacy(text):
    reference, fast = (tokenizer.vocab for tokenizer in create_tokenizers("en"))
    for word in text.split():
        for name, getter in reference.lex_attr_getters.items():
            assert fast.lex_attr_getters[name](word) == getter(word)


@settings(max_examples=100)
@given(runs)
def test_tokens_match_spacy_on_repeated_fragments(runs):
    reference, fast = create_tokenizers("en")
    text = "".join(fragment * count for fragment, count in runs)
    assert get_token_attributes(fast(text)) == get_token_attributes(reference(text))


@settings(max_examples=200)
@given(st.lists(st.sampled_from(["http://", "a", ":", "@", "x.com", "/", ".", "80", "1.2.3.4"])).map("".join))
def test_optimized_url_pattern_is_equivalent_to_spacy_pattern(text):
    url_match = optimize_url_match(URL_MATCH)
    assert url_match.__self__.pattern != URL_MATCH.__self__.pattern
    assert bool(url_match(text)) == bool(URL_MATCH(text))


@pytest.mark.parametrize("unit", ["=", ")", "(", "=)", "'s", "..)", ".", "$", "😀"])
def test_affix_search_scans_linear_number_of_characters(unit):
    reference, _ = create_tokenizers("en")
    scanned_lengths = []

    def record_lengths(search):
        return lambda text: scanned_lengths.append(len(text)) or search(text)

    tokenizer = Tokenizer(
        reference.vocab, {}, record_lengths(reference.prefix_search), record_lengths(reference.suffix_search)
    )
    chunk = unit * 5_000 + "a" + unit * 5_000
    assert sum(length for length, _ in TokenizerRules(tokenizer, None).split_chunk(chunk)) == len(chunk)
    assert sum(scanned_lengths) < 20 * len(chunk)


def test_delimiter_attributes_match_spacy():
    reference, fast = (tokenizer.vocab for tokenizer in create_tokenizers("en"))
    words = [*map(chr, range(1, 0x3100)), "''", "``", '""', "$$", "?!", "US$"]
    for name, getter in reference.lex_attr_getters.items():
        assert list(map(fast.lex_attr_getters[name], words)) == list(map(getter, words))


@pytest.mark.parametrize(
    "language", ["en", "de", "es", "fr", "it", "nl", "pt", "pl", "ru", "sv", "da", "nb", "xx"]
)
def test_lexical_attributes_match_spacy_in_each_language(language):
    defaults = spacy.util.get_lang_class(language).Defaults
    reference, fast = create_vocab(language, defaults), create_vocab(language, defaults)
    install_fast_getters(fast)
    numerals = "two tenth dos décimo deux premier twee eerste dois primeiro dwa два первый två to første"
    words = (
        f"{numerals} {numerals.title()} {numerals.upper()} 1º º1 doisª -dos d.eux два% 5th A4 1/2 1,5".split()
    )
    words += ["@2", "#1", "#two", "#1st", "@a.com", "http://a", "a/b", "www.a"]
    words += [
        *[
            "Ж",
            "ж",
            "Жж",
            "Москва",
            "ёлка",
            "Île",
            "État-major",
            "ǅep",
            "ǅ",
            "aǅ",
            "ªb",
            "Aª",
            "中a",
            "A中a",
            "İz",
        ],
        "я" * 99,
        "Я" + "я" * 99,
    ]
    for name, getter in reference.lex_attr_getters.items():
        assert list(map(fast.lex_attr_getters[name], words)) == list(map(getter, words))


def test_stop_word_getter_follows_defaults_and_pickles():
    nlp = spacy.blank("en")
    install_fast_tokenizer(nlp)
    nlp.Defaults.stop_words.add("zork")
    try:
        token = pickle.loads(pickle.dumps(nlp))("Zork")[0]
        assert token.is_stop and token.lang_ == "en" and nlp("zork")[0].is_stop
    finally:
        nlp.Defaults.stop_words.remove("zork")


@pytest.mark.parametrize("tokens", [[{ORTH: "a"}], [{ORTH: "ab", LEMMA: "a"}], [{"ORTH": "b"}]])
def test_invalid_special_case_is_rejected(tokens):
    with pytest.raises(ValueError, match=r"E997|E1005"):
        create_tokenizers("en")[1].add_special_case("ab", tokens)


def test_special_case_accepts_hash_as_norm():
    install_fast_tokenizer(nlp := spacy.blank("en"))
    nlp.tokenizer.add_special_case("thx", [{ORTH: "thx", NORM: nlp.vocab.strings.add("thanks")}])
    assert [token.norm_ for token in nlp("(thx)")] == ["(", "thanks", ")"]


def test_rule_change_invalidates_splitter():
    nlp = spacy.blank("en")
    install_fast_tokenizer(nlp)
    assert isinstance(nlp.tokenizer, Tokenizer)
    assert [token.text for token in nlp("a-b axb")] == ["a", "-", "b", "axb"]
    nlp.tokenizer.infix_finditer = re.compile("x").finditer
    assert [token.text for token in nlp("a-b axb")] == ["a-b", "a", "x", "b"]
    nlp.tokenizer.token_match = re.compile("axb").match
    assert [token.text for token in nlp("a-b axb")] == ["a-b", "axb"]
    nlp.tokenizer.rules = {"a-b": [{"ORTH": "a-"}, {"ORTH": "b"}]}
    assert [token.text for token in pickle.loads(pickle.dumps(nlp.tokenizer))("a-b")] == ["a-", "b"]


def test_chunk_cache_is_thread_safe_during_eviction(monkeypatch):
    monkeypatch.setattr(splitter, "CACHE_CAPACITY", 16)
    reference, nlp = create_tokenizers("en")[0], spacy.blank("en")
    install_fast_tokenizer(nlp)
    inputs = [" ".join(f"({number + step}km), don't" for step in range(number % 30)) for number in range(200)]
    with ThreadPoolExecutor(8) as pool:
        assert list(map(get_token_attributes, pool.map(nlp, inputs))) == [
            get_token_attributes(reference(text)) for text in inputs
        ]
