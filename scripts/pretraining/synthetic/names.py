"""Samples person and location names from Faker, `data/people.txt` and the labelled passages."""

import importlib
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any

from .casing import strip_accents
from .grammar import DATA_DIRECTORY, Grammar, read_sections
from .inline_entities import NAME_LABELS, annotate_entity
from .passage_pool import PassagePool

_LATIN_NAME_PATTERN = re.compile(r"[A-ZÀ-Þ\u0100-\u024f][a-zA-ZÀ-\u024f\u1e00-\u1eff' -]+")
_NAME_PATTERN = re.compile(f"{_LATIN_NAME_PATTERN.pattern}|[А-ЯЁ][А-яЁё -]+")
_NAME_DATA = dict(read_sections(DATA_DIRECTORY / "people.txt"))
_SURNAME_FIRST_LOCALES = frozenset(_NAME_DATA["surname_first"])


def _import_provider(provider_name: str, locale: str = "") -> Any:
    return importlib.import_module(f"faker.providers.{provider_name}.{locale}".rstrip(".")).Provider


def _iter_provider_names(provider: Any, *attributes: str) -> Iterator[str]:
    for attribute in attributes:
        if isinstance(names := getattr(provider, attribute, None), list | tuple | dict):
            yield from (name.title() if name.isupper() else name for name in names)


def _load_person_names(locale: str) -> list[Iterable[str]]:
    """Return the given names and the family names of `locale`."""
    if f"{locale}_given" in _NAME_DATA:
        return [" ".join(_NAME_DATA[f"{locale}_{suffix}"]).split() for suffix in ("given", "family")]
    provider = _import_provider("person", locale)
    return [
        _iter_provider_names(provider, "first_names", "first_romanized_names"),
        _iter_provider_names(provider, "last_names", "last_romanized_names", "unisex_last_names"),
    ]


class NameSampler:
    """Latin-script names, except those to which the passages in `pool` give another label."""

    def __init__(self, grammar: Grammar, pool: PassagePool) -> None:
        self.grammar, self._pool = grammar, pool
        self._person_names = {
            locale: [self._filter_names(names, "PERSON") for names in _load_person_names(locale)]
            for locale in dict.fromkeys(_NAME_DATA["person_locales"])
        }
        self._towns = [
            self._filter_names(_iter_provider_names(_import_provider("address", locale), "cities"), "GPE")
            for locale in _NAME_DATA["town_locales"]
        ]
        self._cities = self._filter_names((row[2] for row in _import_provider("geo").land_coords), "GPE")
        countries = _import_provider("date_time").countries
        self.countries = self._filter_names((country.name for country in countries), "GPE")
        self._capitals = self._filter_names((country.capital for country in countries), "GPE")
        self._states = self._filter_names(_import_provider("address", "en_US").states, "GPE")
        self._jobs = [job for job in _import_provider("job").jobs if re.fullmatch("[A-Z][a-z ]+", job)]

    def sample_person_name(self) -> tuple[str, str]:
        """Return a given name and a family name, in their written order."""
        choice, sample_bool = self.grammar.random.choice, self.grammar.sample_bool
        locale = choice(_NAME_DATA["person_locales"])
        given_name = choice(self._person_names[locale][0])
        if sample_bool(0.2):
            locale = choice(_NAME_DATA["person_locales"])
        family_name = choice(self._person_names[locale][1])
        if sample_bool(0.2):
            given_name, family_name = strip_accents(given_name), strip_accents(family_name)
        is_surname_first = locale in _SURNAME_FIRST_LOCALES and sample_bool(0.6)
        return (family_name, given_name) if is_surname_first else (given_name, family_name)

    def add_rules(self) -> None:
        """Add the grammar rules `*_name`, `corpus_*`, `listed_job` and `phrase`."""
        choice, rules = self.grammar.random.choice, self.grammar.rules
        rules["given_name"] = lambda: self.sample_person_name()[0]
        rules["family_name"] = lambda: self.sample_person_name()[1]
        rules["full_name"] = lambda: " ".join(self.sample_person_name())
        rules["town_name"] = lambda: choice(choice(self._towns))
        rules["city_name"] = partial(choice, self._cities)
        rules["capital_name"] = partial(choice, self._capitals)
        rules["country_name"] = partial(choice, self.countries)
        rules["state_name"] = partial(choice, self._states)
        rules["listed_job"] = partial(choice, self._jobs)
        rules["phrase"] = partial(choice, self._pool.phrases or ["notes"])
        for label in NAME_LABELS:
            rules[f"corpus_{label.lower()}"] = partial(self._sample_corpus_entity, label)

    def _filter_names(
        self, names: Iterable[str], label: str, pattern: re.Pattern[str] = _LATIN_NAME_PATTERN
    ) -> list[str]:
        # Sorted for reproducibility: Faker builds some of its lists from sets.
        valid_names = set(filter(pattern.fullmatch, names))
        return sorted(name for name in valid_names if self._pool.majority_labels.get(name, label) == label)

    def _sample_corpus_entity(self, label: str) -> str:
        if names := self._pool.names_by_label[label]:
            return annotate_entity(label, self.grammar.random.choice(names))
        return self.grammar.expand_rule("place")


class LocalNameSampler(NameSampler):
    """Names that are mostly typical of `language`. The others are international, or in the other script."""

    def __init__(self, grammar: Grammar, pool: PassagePool, language: str) -> None:
        super().__init__(grammar, pool)
        person_locales, town_locales = map(str.split, _NAME_DATA[f"{language}_locales"])
        self._local_names = self._load_gendered_names(person_locales)
        self._cyrillic_names = self._load_gendered_names(["ru_RU", "uk_UA"])
        providers = (_import_provider("address", locale) for locale in town_locales)
        towns = (
            town for provider in providers for town in _iter_provider_names(provider, "cities", "city_names")
        )
        self._local_towns = self._filter_names(towns, "GPE", _NAME_PATTERN)

    def sample_person_name(self) -> tuple[str, str]:
        """Return a given name and a family name, in their written order."""
        choice, sample_bool = self.grammar.random.choice, self.grammar.sample_bool
        if sample_bool(0.27):
            return super().sample_person_name()
        given_names, family_names = choice(self._cyrillic_names if sample_bool(0.04) else self._local_names)
        return choice(given_names), choice(family_names)

    def add_rules(self) -> None:
        """Add the rules of `NameSampler`, and `local_town_name` and `latin_name`."""
        super().add_rules()
        choice, rules = self.grammar.random.choice, self.grammar.rules
        rules["local_town_name"] = (
            partial(choice, self._local_towns) if self._local_towns else rules["city_name"]
        )
        rules["latin_name"] = lambda: choice(NameSampler.sample_person_name(self))

    def _load_gendered_names(self, locales: list[str]) -> list[list[list[str]]]:
        """Return the given names and the family names that agree with them, for each locale and gender."""
        groups = []
        for locale, gender in product(locales, ["male", "female"]):
            provider = _import_provider("person", locale)
            attributes = [f"last_names_{gender}", f"{gender}_last_names", "unisex_last_names"]
            given_names = _iter_provider_names(provider, f"first_names_{gender}")
            family_names = list(_iter_provider_names(provider, *attributes)) or _load_person_names(locale)[1]
            groups.append(
                [self._filter_names(names, "PERSON", _NAME_PATTERN) for names in (given_names, family_names)]
            )
        return groups
