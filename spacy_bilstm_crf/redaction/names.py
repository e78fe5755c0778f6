"""An index of one document's names, to find their other mentions and resolve coreference."""

from collections import defaultdict
from collections.abc import Iterator

import regex
from spacy.lang.en.stop_words import STOP_WORDS

from ..lang.en import AMBIGUOUS_NAMES, CLITICS, FIELD_LABELS, NAME_PARTICLES, STOP_WORD_NAMES, TITLES
from .labels import PERSON
from .mentions import WORD, Mention, Words, extract_words, find_words, normalize_word

COMMON_WORDS = STOP_WORDS | AMBIGUOUS_NAMES
NON_NAME_WORDS = (STOP_WORDS | TITLES | CLITICS | FIELD_LABELS) - STOP_WORD_NAMES

_MAX_NAME_WORDS = 8  # A longer name is replaced only where the model predicts it.
_LONG_TEXT_CHARACTERS = 20_000
_MIN_SUBSTRING_LENGTH = 4  # Shorter names occur inside other words by chance.
_NAME_SEPARATOR = regex.compile(r"[^\S\n]*(?:\n[^\S\n]*|[-.,_'’+&/:][^\S\n]?)?")
_URL_OR_CODE = regex.compile(r"://|www\.|\.\w+/|^\p{L}+\d+$")  # A code is a token such as URL42.
_HANDLE = regex.compile(r"(?<=(?<!\w)[@#])\w{1,40}")

type Identity = tuple[str, frozenset[str]]


class NameIndex:
    """Maps each variant of a name (surname, plural, concatenation, inversion) to its label and words."""

    def __init__(self) -> None:
        self._variants: dict[Words, tuple[str, Words]] = {}
        self._first_words: set[str] = set()
        self._prefixes: set[Words] = set()  # The proper prefixes of the variants.
        self._confident_words: set[str] = set()
        self._people_by_word: dict[str, set[frozenset[str]]] = defaultdict(set)
        self._concatenations: dict[str, Words] = {}
        self._concatenations_by_name: dict[str, dict[str, Words]] = {}
        self._identities: dict[tuple[str, Words], Identity] = {}

    def add_name(self, label: str, name: str, *, is_confident: bool) -> None:
        """Index `name` and, if `label` is PERSON, its variants."""
        words = extract_words(name)
        if is_confident:
            self._confident_words.update(words)
        self._add_variant(words, label, words, is_full_name=True)
        if label != PERSON or _URL_OR_CODE.search(name):
            return
        if name not in self._concatenations_by_name:
            self._concatenations_by_name[name] = dict.fromkeys(self._add_person(name, words), words)
        self._concatenations |= self._concatenations_by_name[name]

    def _add_person(self, name: str, words: Words) -> list[str]:
        """Index the variants of the person's `name`, and return those that concatenate its words."""
        for word in (person := _remove_titles(words)):
            self._people_by_word[word].add(person)
        parts = [part for part in map(extract_words, name.split()) if part and not TITLES.issuperset(part)]
        for part in dict.fromkeys([*parts, *zip(words)]):
            self._add_variant(part, PERSON, part)
            if len(part[-1]) > 2:  # A plural, or a possessive without an apostrophe.
                self._add_variant((*part[:-1], part[-1] + "s"), PERSON, part)
        if len(parts) < 2:
            return []
        first_name, last_name = "".join(parts[0]), "".join(parts[-1])
        concatenations = ["".join(words), first_name + last_name, last_name + first_name]
        if len(last_name) >= _MIN_SUBSTRING_LENGTH:
            concatenations.append(first_name[0] + last_name)
        for word in concatenations:
            self._add_variant((word,), PERSON, words)
        if first_name not in COMMON_WORDS:  # "Lopez, Maria" is one name, but "Brown will" is not.
            self._add_variant((*parts[-1], *parts[0]), PERSON, words)
        return concatenations

    def add_alias(self, label: str, alias: str, name: str) -> None:
        """Index `alias`, a word that may be another part of `name`, as a variant of it."""
        self._add_variant(extract_words(alias), label, extract_words(name))

    def _add_variant(self, variant: Words, label: str, name: Words, *, is_full_name: bool = False) -> None:
        if not 0 < len(variant) <= _MAX_NAME_WORDS:
            return
        if label == PERSON and len(variant) == 1:
            [word] = variant
            is_initial = len(word) == 1 and word.isascii()
            is_function_word = word in NAME_PARTICLES or word in NON_NAME_WORDS
            if is_initial or word.isdigit() or word in TITLES or (is_function_word and not is_full_name):
                return
        if is_full_name or variant not in self._variants:
            self._variants[variant] = label, name
            self._first_words.add(variant[0])
            while variant := variant[:-1]:
                self._prefixes.add(variant)

    def find_mentions(self, text: str) -> Iterator[Mention]:
        """Yield each case-insensitive occurrence of an indexed variant in `text`. They may overlap."""
        if not self._variants:
            return
        for word in find_words(text, self._first_words):
            if mention := self._match_longest(text, word):
                yield mention
        for handle in _HANDLE.finditer(text) if "@" in text or "#" in text else ():
            if name := self._find_person_in_handle(normalize_word(handle[0])):
                yield Mention(handle.start(), handle.end(), PERSON, name)

    def _match_longest(self, text: str, word: regex.Match[str]) -> Mention | None:
        start, mention = word.start(), None
        variant: Words = ()
        while word:
            variant += (normalize_word(word[0]),)
            if variant in self._variants and (len(variant) > 1 or self._is_single_word_name(text, word)):
                mention = Mention(start, word.end(), *self._variants[variant])
            if variant not in self._prefixes:
                break
            word = WORD.match(text, _NAME_SEPARATOR.match(text, word.end()).end())
        return mention

    def _is_single_word_name(self, text: str, word: regex.Match[str]) -> bool:
        if text.startswith(("'t", "’t"), word.end()):  # "Don" must not match in "don't".
            return False
        if not word[0].islower():
            return True
        forms = {normalize_word(word[0]), normalize_word(word[0]).removesuffix("s")}
        # In a long text, low-confidence names include many false positives, each with many occurrences.
        is_confident = not forms.isdisjoint(self._confident_words) or word[0] in self._concatenations
        return (is_confident or len(text) < _LONG_TEXT_CHARACTERS) and forms.isdisjoint(COMMON_WORDS)

    def _find_person_in_handle(self, handle: str) -> Words | None:
        for length in range(len(handle), _MIN_SUBSTRING_LENGTH - 1, -1):
            for start in range(len(handle) - length + 1):
                substring = handle[start : start + length]
                label, name = self._variants.get((substring,), ("", ()))
                if label == PERSON and substring not in COMMON_WORDS:
                    return name
        return None

    def resolve_identity(self, mention: Mention) -> Identity:
        """Return a key that is equal for coreferent mentions. Call this only after adding every name.

        "Lopez" resolves to "Maria Lopez" if the document has no other Lopez, and otherwise to itself.
        """
        label, words = mention.label, mention.words
        if label != PERSON:
            return label, frozenset([" ".join(words)])
        if (label, words) not in self._identities:
            person = _remove_titles(self._concatenations.get(" ".join(words), words))
            people = min((self._people_by_word.get(word, set()) for word in person), key=len, default=set())
            supersets = [candidate for candidate in people if person <= candidate]
            longest = max(supersets, key=len, default=person)
            is_unambiguous = all(superset <= longest for superset in supersets)
            self._identities[label, words] = label, longest if is_unambiguous else person
        return self._identities[label, words]


def _remove_titles(words: Words) -> frozenset[str]:
    return frozenset(words) - TITLES or frozenset(words)
