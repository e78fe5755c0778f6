"""Generates sentences in which the base model's entities are O.

A base scores O low on every name. If the training data has no ordinary names, nothing corrects that, and
they all receive one of the new labels.
"""

import random
from collections.abc import Collection
from string import Formatter

from spacy.language import Language
from spacy.tokens import Doc

from .negative_templates import (
    COMPANY_SUFFIXES,
    GIVEN_NAMES,
    NAMES,
    NAMES_BY_LANGUAGE,
    SURNAMES,
    TEMPLATES_BY_LANGUAGE,
)

NEGATIVE_LABELS = frozenset({"PERSON", *NAMES})
_SENTENCE_COUNT = 160
# The fraction of organisations that are a surname or a place with a suffix.
_COMPOSED_FRACTION = 0.25


def generate_negative_docs(nlp: Language, labels: Collection[str]) -> list[Doc]:
    """Return sentences in which the entities of `labels`, a subset of `NEGATIVE_LABELS`, are O.

    All other tokens are unknown, so the sentences contradict no label of the training data.
    """
    rng, docs, language = random.Random(0), [], str(nlp.lang)
    templates = TEMPLATES_BY_LANGUAGE[language]
    for index in range(_SENTENCE_COUNT):
        text, ranges = "", []
        for literal, label, _, _ in Formatter().parse(templates[index % len(templates)]):
            start = len(text := text + literal)
            text += _sample_name(label, language, rng) if label else ""
            if label in labels:
                ranges.append((start, len(text)))
        if ranges:
            doc = nlp.make_doc(text[0].upper() + text[1:])
            spans = [doc.char_span(start, end, alignment_mode="expand") for start, end in ranges]
            doc.set_ents([], outside=list(filter(None, spans)), default="missing")
            docs.append(doc)
    return docs


def _sample_name(label: str, language: str, rng: random.Random) -> str:
    if language in NAMES_BY_LANGUAGE:
        return rng.choice(NAMES_BY_LANGUAGE[language][label])
    if label == "PERSON":
        given_name, surname = rng.choice(GIVEN_NAMES), rng.choice(SURNAMES)
        return rng.choices([f"{given_name} {surname}", surname, given_name], weights=[5, 3, 1])[0]
    if label == "ORG" and rng.random() < _COMPOSED_FRACTION:
        return f"{rng.choice(rng.choice([SURNAMES, NAMES['GPE']]))} {rng.choice(COMPANY_SUFFIXES)}"
    return rng.choice(NAMES[label])
