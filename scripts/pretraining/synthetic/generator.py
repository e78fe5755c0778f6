"""Samples records from the `record` rule of a language's grammar."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from random import Random

from ..records import AnnotatedRecord
from . import rewriting
from .coarse_labels import from_coarse_record, to_coarse_record
from .entity_replacement import replace_entities
from .grammar import DATA_DIRECTORY, LANGUAGES, Grammar, read_sections
from .inline_entities import to_record
from .lists import generate_list, generate_table
from .names import LocalNameSampler, NameSampler
from .passage_pool import WORD_PATTERN, PassagePool, SentencePool

HELD_OUT_NAMES_PATH = DATA_DIRECTORY / "held_out_names.txt"
_MAX_RECORD_WORDS = 130


def generate_records(
    passages: Iterable[AnnotatedRecord], word_count: int, seed: int, language: str = "en"
) -> Iterator[AnnotatedRecord]:
    """Yield about `word_count` words of annotated text, reusing sentences and names from `passages`.

    For English, `passages` and the output have the OntoNotes labels. For another `language`, both have
    PER, ORG, LOC and MISC, and each passage is one sentence.
    """
    if language == "en":
        return _sample_records(_build_english_grammar(passages, Random(seed)), word_count)
    grammar = _build_local_grammar(map(from_coarse_record, passages), Random(f"{language}{seed}"), language)
    return map(to_coarse_record, _sample_records(grammar, word_count))


def _sample_records(grammar: Grammar, word_count: int) -> Iterator[AnnotatedRecord]:
    held_out_words = read_held_out_words()
    while word_count > 0:
        text = grammar.expand_rule("record")
        record = to_record(re.sub(r"\r?\n", "\r\n", text) if grammar.sample_bool(0.06) else text)
        length = len(record["text"].split())
        words = WORD_PATTERN.findall(record["text"].lower())
        if 0 < length <= _MAX_RECORD_WORDS and held_out_words.isdisjoint(words):
            word_count -= length
            yield record


def read_held_out_words() -> set[str]:
    """Return the longest word of each name that is reserved for the synthetic benchmark, in lower case."""
    names = (name for _, section in read_sections(HELD_OUT_NAMES_PATH) for name in section)
    return {max(WORD_PATTERN.findall(name.lower()), key=len) for name in names}


def _build_english_grammar(records: Iterable[AnnotatedRecord], random: Random) -> Grammar:
    grammar, pool = Grammar(random), PassagePool(records, random)
    _add_generated_rules(grammar, pool, NameSampler(grammar, pool))
    return grammar


def _build_local_grammar(records: Iterable[AnnotatedRecord], random: Random, language: str) -> Grammar:
    grammar, pool = Grammar(random, language), SentencePool(records, random)
    _add_generated_rules(grammar, pool, LocalNameSampler(grammar, pool, language))
    # Text in a second language keeps the names of the first, so that scripts are mixed too.
    foreign_grammars = [Grammar(random, code) for code in LANGUAGES if code != language]
    for foreign_grammar in foreign_grammars:
        foreign_grammar.rules = grammar.rules | foreign_grammar.rules
    grammar.rules["foreign_line"] = lambda: random.choice(foreign_grammars).expand_rule(
        random.choice(["named_line", "named_line", "plain_line"])
    )
    grammar.rules["english_line"] = partial(foreign_grammars[0].expand_rule, "named_line")
    return grammar


def _add_generated_rules(grammar: Grammar, pool: PassagePool, name_sampler: NameSampler) -> None:
    name_sampler.add_rules()
    expand_rule, letters = grammar.expand_rule, pool.lowercase_letters

    def augment_text(text: str) -> str:
        return replace_entities(text, name_sampler) if grammar.sample_bool(0.4) else text

    grammar.rules.update(
        real_sentence=lambda: augment_text(pool.sample_sentence()),
        real_remark=lambda: augment_text(pool.sample_sentence(prefer_personal=True)),
        real_passage=lambda: augment_text(pool.sample_passage()),
        augmented_passage=lambda: replace_entities(pool.sample_passage(), name_sampler),
        named_list=partial(generate_list, grammar, has_entities=True),
        plain_list=partial(generate_list, grammar, has_entities=False),
        table=partial(generate_table, grammar),
        marked_up=lambda: rewriting.add_markup(grammar, expand_rule("short_prose"), letters),
        footnoted=lambda: rewriting.add_footnotes(grammar, expand_rule("short_prose"), letters),
        wrapped=lambda: rewriting.wrap_lines(grammar, expand_rule("prose")),
        wrapped_body=lambda: rewriting.wrap_lines(grammar, expand_rule("paragraph")),
        headline=lambda: rewriting.to_headline(grammar, expand_rule("headline_text")),
        casual_line=lambda: rewriting.to_chat_message(grammar, expand_rule("chat_text")),
        quoted=lambda: "> " + expand_rule("short_letter").replace("\n", "\n> "),
        marked_up_item=lambda: grammar.wrap_text(
            grammar.random.choice(["inline_markup", "block_markup"]), expand_rule("cell")
        ),
    )
