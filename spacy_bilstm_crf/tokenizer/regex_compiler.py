"""Translation of a tokenizer's regexes into a `Program` for `regex_matcher`."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import batched
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from . import regex_matcher as matcher
from .alphabet import LETTER, Alphabet, Atom, ClassSet
from .markup import ADDRESS_GROUP
from .regex_matcher import BACK, BARRIER, BRANCH, CUT, FAIL, JUMP, MATCH, PEEK, RUN, Program

type _Instruction = tuple[int, int, int, int]
type _Lexeme = tuple[str, str, str]  # an atom or any other syntax, and the quantifier after it
type _Source = tuple[str, int]  # a pattern and its flags

_LEXEME = re.compile(
    r"(?:(\[\^?+\]?+(?:[^\]\\]++|\\.)*+\]|\\(?:x..|u.{4}|U.{8}|[dDsSwWafnrtv]|[\W_])|[^\\()|^$?*+])"
    r"|(\(\?(?:[:=!>]|<[=!]|P<\w+>|[aisu]+\))|\(\??|\\?.))((?:[?*+]|\{(?:[0-9]+|[0-9]*,[0-9]*)\})[?+]?)?",
    re.DOTALL,
)
_NEVER_MATCHING: _Source = r"[^\s\S]", 0
_WORD_BOUNDARY = r"(?<=\w)(?!\w)|(?<!\w)(?=\w)"
_SUPPORTED_FLAGS = re.ASCII | re.IGNORECASE | re.DOTALL | re.UNICODE | re.MULTILINE
# For each of `TokenizerRules.patterns`, the methods that it may be bound to and their equivalent searches.
# A predicate is anchored, because `search_pattern` finds no empty match at the end. The markup is unbound.
_AFFIX, _PREDICATE = {"search": "{}", "match": "^(?:{})"}, {"search": "^.*?(?:{})", "match": "^(?:{})"}
_TEMPLATES = [_AFFIX, _AFFIX, {"finditer": "{}"}, _PREDICATE, _PREDICATE, {"": "{}"}]
_UNBOUNDED, _MAX_ALTERNATIVES, _MAX_UNROLLED_LENGTH = 2**31 - 1, 62, 10_000
_SHORT_QUANTIFIERS = {"?": "0,1", "*": "0,", "+": "1,"}


class _UnsupportedPatternError(Exception):
    """The pattern has syntax that only `re` implements, such as a backreference."""


class _Fragment(NamedTuple):
    """The code of a subpattern, and supersets of the classes with which it can match."""

    code: list[_Instruction]
    min_length: int
    consumed: ClassSet  # the next character, in a non-empty match
    skipped: ClassSet  # the next character, in an empty match
    triggers: ClassSet  # some character of the text. It excludes letters unless it is all classes.
    is_address: bool = False

    @property
    def is_atom(self) -> bool:
        return len(self.code) == 1 and self.code[0][0] == RUN and self.code[0][2:] == (1, 1)


class _Compiler:
    def __init__(self, alphabet: Alphabet) -> None:
        self.rows: dict[tuple[ClassSet, ...], int] = {}  # the arguments of `build_row` for each table row
        self._class_sets, self._all = alphabet.class_sets, alphabet.all_classes
        self._empty = _Fragment([], 0, 0, self._all, self._all)

    def compile_pattern(self, lexemes: Sequence[_Lexeme], flags: int) -> _Fragment:
        options, _ = self._parse_alternatives(iter(lexemes), flags)
        has_address = any(syntax == f"(?P<{ADDRESS_GROUP}>" for _, syntax, _ in lexemes)
        if has_address and not any(option.is_address for option in options):
            raise _UnsupportedPatternError
        return self._join_alternatives(
            [option._replace(code=[*option.code, (MATCH, option.is_address, 0, 0)]) for option in options]
        )

    def _parse_alternatives(self, lexemes: Iterator[_Lexeme], flags: int) -> tuple[list[_Fragment], str]:
        """Consume `lexemes` through the group's end. Return its alternatives and its quantifier."""
        sequences: list[list[_Fragment]] = [[]]
        for atom, syntax, quantifier in lexemes:
            if syntax == ")":
                return list(map(self._concatenate_fragments, sequences)), quantifier
            if syntax == "|":
                sequences.append([])
                continue
            if atom:
                fragment = self._compile_atom((atom, flags))
            elif syntax in ("^", "$", r"\A", r"\Z", r"\z"):  # A chunk has no line break.
                offset = -1 if syntax in ("^", r"\A") else 0
                fragment = self._empty._replace(code=[(PEEK, self._add_row(self._all), offset, False)])
            elif syntax == r"\b":
                options, _ = self._parse_alternatives(iter(_LEXEME.findall(_WORD_BOUNDARY)), flags)
                fragment = self._join_alternatives(options)
            elif syntax[0] != "(" or syntax == "(?":
                raise _UnsupportedPatternError
            elif syntax[-1] == ")":  # Global flags, which `flags` includes.
                continue
            else:
                options, quantifier = self._parse_alternatives(lexemes, flags)
                fragment = self._compile_group(syntax, self._join_alternatives(options))
            sequences[-1].append(self._repeat_fragment(fragment, quantifier) if quantifier else fragment)
        return list(map(self._concatenate_fragments, sequences)), ""

    def _add_row(self, *class_sets: ClassSet) -> int:
        return self.rows.setdefault(class_sets, len(self.rows))

    def _compile_atom(self, atom: Atom) -> _Fragment:
        classes = self._class_sets[atom]
        triggers = self._all if classes & self._class_sets[LETTER] else classes
        return _Fragment([(RUN, self._add_row(classes), 1, 1)], 1, classes, 0, triggers)

    def _compile_group(self, opener: str, body: _Fragment) -> _Fragment:
        if opener not in ("(?=", "(?!", "(?<=", "(?<!", "(?>"):
            return body._replace(is_address=opener == f"(?P<{ADDRESS_GROUP}>")
        code = [(BACK, body.min_length, 0, 0), *body.code] if "<" in opener else body.code
        is_negative = "!" in opener
        cut = CUT, 2 - is_negative, opener != "(?>", 0
        code = [(BARRIER, len(code) + 2 + is_negative, 0, 0), *code, cut, (FAIL, 0, 0, 0)]
        if opener == "(?>":
            return body._replace(code=code, is_address=False)
        if body.is_atom:
            code = [(PEEK, body.code[0][1], -1 if "<" in opener else 0, not is_negative)]
        skipped = body.consumed | body.skipped if opener == "(?=" else self._all
        return _Fragment(code, 0, 0, skipped, self._all if is_negative else body.triggers)

    def _concatenate_fragments(self, fragments: Sequence[_Fragment]) -> _Fragment:
        if len(fragments) == 1:
            return fragments[0]
        code, length, consumed, skipped, triggers = list[_Instruction](), 0, 0, self._all, self._all
        for fragment in fragments:
            code += fragment.code
            length += fragment.min_length
            consumed, skipped = consumed | skipped & fragment.consumed, skipped & fragment.skipped
            triggers = min(triggers, fragment.triggers, key=int.bit_count)
        return _Fragment(code, length, consumed, skipped, triggers)

    def _join_alternatives(self, options: Sequence[_Fragment]) -> _Fragment:
        if len(options) == 1:
            return options[0]
        if len(options) > _MAX_ALTERNATIVES:  # Each needs a bit of a table entry.
            groups = batched(options, _MAX_ALTERNATIVES, strict=False)
            return self._join_alternatives(list(map(self._join_alternatives, groups)))
        bodies, lengths, consumed, skipped, triggers, _ = zip(*options)
        head = [(BRANCH, self._add_row(*map(or_, consumed, skipped)), 0, 0)]
        tail, tail_length = list[_Instruction](), sum(map(len, bodies)) + len(bodies)
        for index, body in enumerate(bodies):
            head.append((JUMP, len(bodies) - index + len(tail), 0, 0))
            tail += *body, (JUMP, tail_length - len(tail) - len(body), 0, 0)
        unions = (reduce(or_, class_sets) for class_sets in (consumed, skipped, triggers))
        return _Fragment(head + tail, min(lengths), next(unions), next(unions), next(unions))

    def _repeat_fragment(self, body: _Fragment, quantifier: str) -> _Fragment:
        limits, _, mode = quantifier[1:].rpartition("}")
        counts = (limits or _SHORT_QUANTIFIERS[quantifier[0]]).split(",")
        minimum, maximum = int(counts[0] or 0), int(counts[-1] or _UNBOUNDED)
        if body.is_atom and mode != "?":
            code = [(RUN, body.code[0][1], minimum, min(maximum, _UNBOUNDED))]
            repeated = _Fragment(code, minimum, body.consumed, 0, body.triggers)
            repeated = repeated if minimum else self._empty._replace(code=code, consumed=body.consumed)
        elif (maximum > 1 and not body.min_length) or (mode == "+" and minimum > 1):
            raise _UnsupportedPatternError  # `re` has special semantics for both.
        else:
            repeated = self._unroll_loop(body, minimum, maximum, is_lazy=mode == "?")
        return self._compile_group("(?>" if mode == "+" else "(?:", repeated)

    def _unroll_loop(self, body: _Fragment, minimum: int, maximum: int, *, is_lazy: bool) -> _Fragment:
        optional_count = 1 if maximum == _UNBOUNDED else maximum - minimum
        if (minimum + optional_count) * (len(body.code) + 1) > _MAX_UNROLLED_LENGTH:
            raise _UnsupportedPatternError
        optional = self._empty
        for _ in range(optional_count):
            options = [self._concatenate_fragments([body, optional]), self._empty]
            optional = self._join_alternatives(options[::-1] if is_lazy else options)
        if maximum == _UNBOUNDED:  # Redirect the jump after the body to the branch.
            index = len(optional.code) - (1 if is_lazy else 2)
            optional.code[index] = JUMP, -index, 0, 0
        return self._concatenate_fragments([*[body] * minimum, optional])


def _get_source(pattern: Any, templates: dict[str, str]) -> _Source:
    if pattern is None:
        return _NEVER_MATCHING
    regex, method = getattr(pattern, "__self__", pattern), getattr(pattern, "__name__", "")
    if not isinstance(regex, re.Pattern) or method not in templates or regex.flags & ~_SUPPORTED_FLAGS.value:
        raise _UnsupportedPatternError
    return templates[method].format(regex.pattern), regex.flags


@lru_cache(maxsize=16)
def _compile_sources(*sources: _Source) -> Program:
    lexed = [(_LEXEME.findall(source), flags) for source, flags in sources]
    alphabet = Alphabet(
        (atom, flags) for lexemes, flags in lexed for atom in [r"\w", *(item[0] for item in lexemes)] if atom
    )
    compiler = _Compiler(alphabet)
    fragments = [compiler.compile_pattern(lexemes, flags) for lexemes, flags in lexed]
    entries, code = list[_Instruction](), list[_Instruction]()
    for index, fragment in enumerate(fragments):
        entries.append((JUMP, len(fragments) - index + len(code), 0, 0))
        code += fragment.code
    flags = matcher.TRIGGER * alphabet.build_row([fragment.triggers for fragment in fragments])
    flags |= matcher.FIRST * alphabet.build_row([item.consumed | item.skipped for item in fragments])
    table = np.array(list(map(alphabet.build_row, compiler.rows)))
    return Program(alphabet.build_descriptors(flags), np.array(entries + code, np.int32), table)


def compile_patterns(patterns: Sequence[Any]) -> tuple[Program, bool]:
    """Compile `TokenizerRules.patterns`, and return whether all are regexes with supported syntax.

    If they are not, the program matches nothing, and serves only to find whitespace.
    """
    try:
        return _compile_sources(*map(_get_source, patterns, _TEMPLATES)), True
    except _UnsupportedPatternError:
        return _compile_sources(*[_NEVER_MATCHING] * len(patterns)), False
