"""The `spacy.Tokenizer` subclass, which builds Docs from a `Splitter`."""

from collections.abc import Iterable
from typing import Any, Self

import srsly
from spacy.attrs import ORTH
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.vocab import Vocab

from .alphabet import compile_regex
from .doc_builder import DocBuilder
from .lexemes import install_fast_getters
from .rules import SPECIAL_CASE_ATTRIBUTES, TokenizerRules
from .splitter import Splitter

_MARKUP_KEY = "markup"


def get_rule_arguments(tokenizer: Any) -> tuple:
    """Return the constructor arguments, after `vocab`, that reproduce the rules of `tokenizer`."""
    affixes = tokenizer.prefix_search, tokenizer.suffix_search, tokenizer.infix_finditer
    return tokenizer.rules, *affixes, tokenizer.token_match, tokenizer.url_match, tokenizer.faster_heuristics


class FastTokenizer(Tokenizer):
    """A linear-time implementation of spaCy's tokenizer, which produces the same tokens by default.

    With a `markup` pattern, it also splits at the pattern's matches, and tokenizes the normalized text.
    """

    _markup: str | None = None
    _splitter: Splitter | None = None

    def __init__(self, vocab: Vocab, *rules: Any, **keyword_rules: Any) -> None:
        super().__init__(vocab, *rules, **keyword_rules)
        self._doc_builder = DocBuilder()
        install_fast_getters(vocab)

    @property
    def markup(self) -> str | None:
        return self._markup

    @markup.setter
    def markup(self, pattern: str | None) -> None:
        self._markup, self._splitter = pattern, None

    @property
    def splitter(self) -> Splitter:
        if (splitter := self._splitter) is None:
            markup = None if self._markup is None else compile_regex(self._markup)
            splitter = self._splitter = Splitter(TokenizerRules(self, markup))
        return splitter

    def preload_splitter(self) -> None:
        """Build the splitter and load its compiled code, to remove that latency from the first call."""
        self("a")

    def _flush_cache(self) -> None:
        """Invalidate the splitter. spaCy calls this hook whenever a rule changes."""
        self._splitter = None

    def add_special_case(self, string: str, substrings: Iterable[dict]) -> None:
        """Add a special case to `rules` only. Populating spaCy's unused tables would dominate load time."""
        substrings = list(substrings)
        has_valid_keys = all(map(SPECIAL_CASE_ATTRIBUTES.issuperset, substrings))
        if not has_valid_keys or "".join([token[ORTH] for token in substrings]) != string:
            self._validate_special_case(string, substrings)  # Slow, but it accepts attribute names too.
        self.rules[string] = substrings
        self._flush_cache()

    def __call__(self, string: str) -> Doc:
        splitter = self.splitter
        return self._doc_builder.create_doc(self.vocab, splitter.split_texts([string]), splitter.rules.norms)

    def explain(self, text: str) -> list[tuple[str, str]]:
        """Return (rule name, token text) for each non-whitespace token. Markup splits are named MARKUP."""
        cases, *patterns = get_rule_arguments(self)
        matching_cases = {string: tokens for string, tokens in cases.items() if string in text}
        explained = Tokenizer(self.vocab, matching_cases, *patterns).explain(text)
        if self._markup is None:
            return explained
        rule_names, end = {}, 0
        for name, word in explained:
            start = text.index(word, end)
            rule_names[start, word], end = name, start + len(word)
        tokens = [token for token in self(text) if not token.is_space]
        return [(rule_names.get((token.idx, token.text), "MARKUP"), token.text) for token in tokens]

    def __reduce__(self) -> tuple:
        return type(self), (self.vocab, *get_rule_arguments(self)), {"_markup": self._markup}

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Serialize spaCy's rules and the `markup` pattern."""
        fields: Any = srsly.msgpack_loads(super().to_bytes(exclude=exclude))
        return srsly.msgpack_dumps(fields | {_MARKUP_KEY: self._markup})

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        """Load the rules from `bytes_data`. Data from spaCy's Tokenizer leaves `markup` unchanged."""
        super().from_bytes(bytes_data, exclude=exclude)
        fields: Any = srsly.msgpack_loads(bytes_data)
        self.markup = fields.get(_MARKUP_KEY, self._markup)
        self.preload_splitter()
        return self
