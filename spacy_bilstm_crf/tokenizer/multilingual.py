"""Rules for mixed-language text, which extend spaCy's `xx` rules with elisions and European quotes."""

from spacy import util
from spacy.lang.char_classes import ALPHA, ALPHA_LOWER, ALPHA_UPPER
from spacy.language import Language

from .factory import create_tokenizer, enable_markup_splitting

# A closed list, so that O'Brien, don't and auto's stay whole.
_ELIDED_WORDS = """c d j l m n s t qu jusqu lorsqu puisqu quoiqu quelqu
un all coll dall dell nell sull agl dagl degl negl quell quest nessun ciascun anch com cos dov senz tutt"""
_ELISION = "|".join(sorted({*f"{_ELIDED_WORDS} {_ELIDED_WORDS.title()} {_ELIDED_WORDS.upper()}".split()}))

_PREFIXES = ["[‹›‟]", rf"(?:{_ELISION})['’](?![sS](?![{ALPHA}]))(?=[{ALPHA}0-9\"«“])"]
_SUFFIXES = ["[‹›‟]"]
_INFIXES = ["[«»‹›„“”¿¡]", rf"(?<=[{ALPHA_LOWER}]['’])(?=[{ALPHA_UPPER}])"]


def install_multilingual_tokenizer(nlp: Language) -> None:
    """Give `nlp` a markup-aware tokenizer with these rules, which are then serialized with the pipeline."""
    defaults, tokenizer = nlp.Defaults, create_tokenizer()(nlp)
    tokenizer.prefix_search = util.compile_prefix_regex([*(defaults.prefixes or ()), *_PREFIXES]).search
    tokenizer.suffix_search = util.compile_suffix_regex([*(defaults.suffixes or ()), *_SUFFIXES]).search
    tokenizer.infix_finditer = util.compile_infix_regex([*(defaults.infixes or ()), *_INFIXES]).finditer
    nlp.tokenizer = tokenizer
    enable_markup_splitting(nlp)
