"""The compiled fast path produces the same tokens as the Python rules, for any language and custom rules."""

import itertools
import random
import re

import numpy as np
import pytest
import spacy
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from spacy.lang.char_classes import LIST_UNITS
from spacy.tokenizer import Tokenizer
from spacy.vocab import Vocab

from spacy_bilstm_crf.tokenizer.alphabet import compile_regex
from spacy_bilstm_crf.tokenizer.factory import create_tokenizer
from spacy_bilstm_crf.tokenizer.multilingual import install_multilingual_tokenizer
from spacy_bilstm_crf.tokenizer.regex_matcher import IS_UNSUPPORTED
from spacy_bilstm_crf.tokenizer.rules import TokenizerRules
from spacy_bilstm_crf.tokenizer.splitter import Splitter

LANGUAGES = ["en", "de", "es", "fr", "it", "nl", "pt", "pl", "ru", "sv", "da", "nb", "xx"]
WORDS = """a s S B 5 12 é É ab abC AB com es) m/s US$ R$ www. http:// https:// t.co t.co/ mailto: &amp; ... --
** it Mr don't :) ß Ł 😀 🥲 l' L’ qu' dell' -t -il anti- ÉTATS-UNIS
-de- innen z.B. dwu- км Ж я г. °C <b> 1.2.3.4 ſ"""
FRAGMENTS = [
    *WORDS.split(),
    *map(chr, range(33, 48)),
    *":;<=>?@[\\]^_`{|}~‘’“”„‚«»‹…–—‑£€•¿º²\u0301",
    *".,-'" * 3,
]


@pytest.fixture(scope="module", params=LANGUAGES)
def nlp(request):
    nlp = spacy.util.get_lang_class(request.param)(create_tokenizer=create_tokenizer())
    if request.param == "xx":
        install_multilingual_tokenizer(nlp)
    return nlp


def split_words(splitter, text):
    return [(text[start:end], norm) for start, end, norm in splitter.split_texts([text]).rows.tolist()]


def assert_same_tokens(rules, chunks):
    fast, slow, text = Splitter(rules), Splitter(rules), " ".join(chunks)
    slow.use_fast_path = False
    assert split_words(fast, text) == split_words(slow, text)
    return fast


def generate_chunks(count):
    rng = random.Random(0)
    return ["".join(rng.choices(FRAGMENTS, k=rng.randint(1, 6))) for _ in range(count)]


def test_random_chunks_match_rules(nlp):
    assert assert_same_tokens(nlp.tokenizer.splitter.rules, generate_chunks(2_000)).use_fast_path


def test_random_chunks_match_spacy_without_markup(nlp):
    rules = TokenizerRules(nlp.tokenizer, None)
    reference = Tokenizer(Vocab(), nlp.tokenizer.rules, *rules.patterns[:-1])
    text = " ".join(generate_chunks(1_000))
    assert [word for word, _ in split_words(Splitter(rules), text)] == [
        token.text for token in reference(text)
    ]


def test_common_chunks_need_no_python_rules(nlp, monkeypatch):
    splitter = Splitter(nlp.tokenizer.splitter.rules)
    monkeypatch.setattr(splitter.rules, "split_chunk", lambda chunk: pytest.fail(f"{chunk} is not compiled"))
    text = """RT @ada_b: #Oslo2026 https://t.co/Ab1-x (don't!!!) “Zoë’s” wow...😂👇🏻 £1,200.50m, 5% 10:30
    and/or ada@example.com <b>Ada</b> „Baden-Württemberg“, l’Île-de-France. ¿Qué? «Санкт-Петербург»
    Łódź"""
    assert len(splitter.split_texts(text.split()).rows) > len(text.split())


@pytest.mark.parametrize("nlp", ["en"], indirect=True)
def test_units_urls_and_all_supported_characters_match_rules(nlp):
    splitter = nlp.tokenizer.splitter
    characters = map(chr, np.flatnonzero(splitter.program.descriptors & IS_UNSUPPORTED == 0))
    chunks = [f"a:{character}b,{character}." for character in characters]
    chunks += [f"5{unit}{suffix}" for unit in LIST_UNITS for suffix in ("", ".", "s")]
    chunks += [f"http://{'a' * length}.com/a-b" for length in range(45, 90)]
    assert_same_tokens(splitter.rules, chunks)


QUANTIFIERS = st.sampled_from(["", "", "?", "*", "+", "{2}", "{1,2}", "{,2}", "??", "*?", "+?", "++", "?+"])
ATOMS = st.sampled_from(["a", "B", "-", r"\.", ".", "[a-]", r"[^\w.]", r"\w", r"\u00e9"])
ASSERTIONS = st.sampled_from(["^", "$", r"\b", "(?<=a)", r"(?<!-\w)", "(?<=^..|-a)"])
PATTERNS = st.recursive(
    st.builds("{}{}".format, ATOMS, QUANTIFIERS) | ASSERTIONS,
    lambda patterns: (
        st.builds("{}{}{}".format, patterns, st.sampled_from(["", "", "|"]), patterns)
        | st.builds("(?:{}){}".format, patterns, QUANTIFIERS)
        | st.builds("(?{}{})".format, st.sampled_from("=!>"), patterns)
    ),
    max_leaves=6,
)
SHORT_CHUNKS = ["".join(item) for length in range(1, 5) for item in itertools.product("aBé-.", repeat=length)]


@seed(0)
@settings(max_examples=60)
@given(PATTERNS, st.sampled_from([0, re.IGNORECASE, re.ASCII]))
def test_generated_patterns_match_re(pattern, flags):
    regex = re.compile(pattern, flags)
    assert_same_tokens(TokenizerRules(Tokenizer(Vocab(), infix_finditer=regex.finditer), None), SHORT_CHUNKS)


@pytest.mark.parametrize(
    "token_match, is_compiled",
    [
        (re.compile("-a|B").match, True),
        (re.compile("-a|B").search, True),
        (re.compile("(?<=B)$").search, True),
        (re.compile("-a|B").fullmatch, False),
        (re.compile(r"(.)-\1").match, False),
        (re.compile("(?i:b)-").match, False),
        (re.compile("a - B", re.VERBOSE).match, False),
        (str.islower, False),
    ],
)
def test_custom_token_match_is_respected(token_match, is_compiled):
    tokenizer = Tokenizer(Vocab(), infix_finditer=re.compile("-").finditer, token_match=token_match)
    splitter = assert_same_tokens(TokenizerRules(tokenizer, None), SHORT_CHUNKS)
    assert splitter.use_fast_path == is_compiled


def test_search_that_overflows_falls_back_to_python_rules():
    tokenizer = Tokenizer(Vocab(), infix_finditer=re.compile(r"(?:a|\w)+B|-").finditer)
    splitter = Splitter(TokenizerRules(tokenizer, None))
    assert splitter.use_fast_path
    assert [word for word, _ in split_words(splitter, "a" * 13 + "-a")] == ["a" * 13, "-", "a"]


@pytest.mark.parametrize("markup", ["-|(?P<address>a.)", "-?", "B(?P<address>a)|-", "a|(-)"])
def test_custom_markup_matches_rules(markup):
    tokenizer = Tokenizer(Vocab(), suffix_search=re.compile(r"\.$").search)
    assert_same_tokens(TokenizerRules(tokenizer, re.compile(markup)), SHORT_CHUNKS)


def test_decoding_escapes_keeps_metacharacters_escaped():
    assert compile_regex(r"[\u00e9-\u00ff\u005d]\\u00e9\U0001F600").pattern == r"[é-ÿ\u005d]\\u00e9😀"
