r"""A probabilistic grammar, parsed from the templates in `data/templates/`.

A line `[name]` starts a rule, and `[name LABEL]` a rule whose expansion is an entity. Its alternatives
follow, separated by line breaks or ` | `. The prefix `3*` gives an alternative a weight of 3. Inside one:

    {rule}    another rule    {a|b|}    inline alternatives    {1-12}    an integer; {01-12} is zero-padded
    {DATE:…}  an entity       {cap:…}   one of `_FILTERS`      {it}      the argument of `wrap_text`

A backslash escapes braces and bars, and encodes \n, \t and \s (a space).

The rules in `en/` are the base of every language, and define the layouts. For another language, `xx.txt`
overrides those that contain English words, in terms of the rules in that language's own file.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path
from random import Random

from . import casing
from .inflection import INFLECTION_FILTERS
from .inline_entities import LABELS, annotate_entity, strip_markers

type Expander = Callable[[], str]

DATA_DIRECTORY = Path(__file__).parent / "data"
TEMPLATES_DIRECTORY = DATA_DIRECTORY / "templates"
LANGUAGES = ("en", "de", "es", "fr", "it", "nl", "pt", "pl", "ru", "sv", "da", "nb")
PLACEHOLDER = "\uf7ff"
_ESCAPES = {"n": "\n", "t": "\t", "s": " "}
_FILTERS: dict[str, Callable[[str], str]] = {
    "cap": casing.capitalize_first_letter,
    "title": casing.to_title_case,
    "upper": str.upper,
    "lower": str.lower,
    "slug": casing.to_slug,
    "plain": strip_markers,
    **INFLECTION_FILTERS,
    **{label: partial(annotate_entity, label) for label in LABELS},
}


def read_sections(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield the heading and the unparsed alternatives of each rule in the file at `path`."""
    text = re.sub(r"(?m)^// .*\n", "", path.read_text(encoding="utf-8"))
    _, *segments = re.split(r"(?m)^\[(\w+(?: [A-Z_]+)?)\]\n", text)
    for heading, body in zip(segments[::2], segments[1::2]):
        lines = filter(None, body.splitlines())
        yield heading, list(chain.from_iterable(map(_split_alternatives, lines)))


def _split_alternatives(line: str) -> Iterator[str]:
    start = depth = 0
    for match in re.finditer(r"\\.|[{}]| \| ", line):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if match[0] == " | " and not depth:
            yield line[start : match.start()]
            start = match.end()
    if depth:
        raise ValueError(f"Unbalanced braces in template line {line!r}.")
    yield line[start:]


@cache
def read_rules(language: str) -> dict[str, tuple[str, list[str]]]:
    """Return the label and the unparsed alternatives of each rule of `language`, by rule name."""
    if language not in LANGUAGES:
        raise ValueError(f"language must be one of {', '.join(LANGUAGES)}, got {language!r}.")
    if language == "en":
        return _read_layer("en/*.txt")
    return read_rules("en") | _read_layer("xx.txt") | _read_layer(f"{language}.txt")


def _read_layer(pattern: str) -> dict[str, tuple[str, list[str]]]:
    rules = {}
    for path in sorted(TEMPLATES_DIRECTORY.glob(pattern)):
        for heading, alternatives in read_sections(path):
            name, _, label = heading.partition(" ")
            if name in rules:
                raise ValueError(f"Rule {name!r} is defined twice in {pattern}.")
            rules[name] = label, alternatives
    return rules


class Grammar:
    """The rules of `language`. Every random choice is sampled from `random`."""

    def __init__(self, random: Random, language: str = "en") -> None:
        self.random = random
        self.rules: dict[str, Expander] = {"it": lambda: PLACEHOLDER}
        for name, (label, alternatives) in read_rules(language).items():
            self._add_rule(name, label, alternatives)

    def expand_rule(self, rule: str) -> str:
        """Sample one expansion of `rule`, with inline entity markers."""
        return self.rules[rule]()

    def wrap_text(self, rule: str, text: str) -> str:
        """Sample one expansion of `rule`, with `text` substituted for `{it}`."""
        return self.expand_rule(rule).replace(PLACEHOLDER, text)

    def sample_bool(self, probability: float) -> bool:
        """Return True with `probability`."""
        return self.random.random() < probability

    def _add_rule(self, name: str, label: str, alternatives: list[str]) -> None:
        expanders = []
        for alternative in alternatives:
            weight = re.match(r"(\d+)\*", alternative)
            symbols = re.findall(r"\\.|[{}|]|[^\\{}|]+", alternative[weight.end() if weight else 0 :])
            expanders += [self._parse_alternatives(iter(symbols))] * (int(weight[1]) if weight else 1)
        expander = self._build_choice(expanders)
        self.rules[name] = (lambda: annotate_entity(label, expander())) if label else expander

    def _build_choice(self, expanders: list[Expander]) -> Expander:
        return expanders[0] if len(expanders) == 1 else lambda: self.random.choice(expanders)()

    def _parse_alternatives(self, symbols: Iterator[str], prefix: str = "") -> Expander:
        """Consume `symbols` through the closing brace. `prefix` is literal text of the first alternative."""
        alternatives: list[list[str | Expander]] = [[prefix]]
        for symbol in symbols:
            if symbol == "}":
                break
            if symbol == "|":
                alternatives.append([])
            elif symbol == "{":
                alternatives[-1].append(self._parse_braces(symbols))
            else:
                alternatives[-1].append(_ESCAPES.get(symbol[1], symbol[1]) if symbol[0] == "\\" else symbol)
        return self._build_choice([partial(_expand_sequence, elements) for elements in alternatives])

    def _parse_braces(self, symbols: Iterator[str]) -> Expander:
        symbol, lookahead = next(symbols), None
        if re.fullmatch(r"\w+|\d+-\d+", symbol) and (lookahead := next(symbols)) == "}":
            if "-" not in symbol:
                return partial(self.expand_rule, symbol)
            minimum, maximum = symbol.split("-")
            return lambda: str(self.random.randint(int(minimum), int(maximum))).zfill(len(minimum))
        filter_name, colon, argument = symbol.partition(":")
        if colon and filter_name in _FILTERS:
            expander = self._parse_alternatives(symbols, argument)
            return lambda: _FILTERS[filter_name](expander())
        return self._parse_alternatives(chain([symbol, lookahead] if lookahead else [symbol], symbols))


def _expand_sequence(elements: list[str | Expander]) -> str:
    return "".join([element if isinstance(element, str) else element() for element in elements])
