"""Maps between the label sets and entity boundaries of different annotation conventions."""

import re
from collections.abc import Collection, Iterable

from spacy.language import Language

from .. import FACTORY

# Group 1 of each pattern is the part of an entity that is compared. Corpora disagree on the affixes.
WHOLE_SPAN = re.compile(r"(?s)(.*)")
WITHOUT_POSSESSIVE = re.compile(r"(?s)(.+?)(?:['’]s?)?")
WITHOUT_AFFIXES = re.compile(r"(?is)\s*(?:the\s+|[@#])?(.+?)(?:\s?['’]s?|\.)?\s*")

_SYNONYMS = {"PER": "PERSON", "PERS": "PERSON", "PEOPLE": "PERSON", "LOCATION": "LOC", "PLACE": "LOC"}
_SYNONYMS |= {"ORGANIZATION": "ORG", "ORGANISATION": "ORG", "FACILITY": "FAC"}
# The labels of spaCy's Swedish, Polish and Norwegian pipelines.
_SPACY_SYNONYMS = {"PRS": "PERSON", "persName": "PERSON", "orgName": "ORG", "geogName": "LOC"}
_SPACY_SYNONYMS |= dict.fromkeys(["placeName", "GPE_LOC", "GPE_ORG"], "GPE")
_SYNONYMS |= {label.upper(): synonym for label, synonym in _SPACY_SYNONYMS.items()}
_LOCATION_LABELS = {"LOC", "GPE", "FAC"}
# Maps onto the three classes that nearly every corpus and pipeline has.
COARSE_LABEL_MAP = {"PER": "PER", "PERSON": "PER", "ORG": "ORG"} | dict.fromkeys(_LOCATION_LABELS, "LOC")
COARSE_LABEL_MAP |= {label: COARSE_LABEL_MAP[synonym] for label, synonym in _SPACY_SYNONYMS.items()}


def normalize_label(label: str) -> str:
    """Return the canonical spelling of `label`, such as PERSON for PER and person."""
    return _SYNONYMS.get(label.upper(), label.upper())


def get_entity_labels(nlp: Language) -> set[str]:
    """Return the entity labels that the enabled components of `nlp` can assign."""
    labels: set[str] = set()
    for name, pipe in nlp.pipeline:
        meta = nlp.get_pipe_meta(name)
        if meta.factory == FACTORY or "doc.ents" in meta.assigns or getattr(pipe, "annotate_ents", False):
            labels.update(getattr(pipe, "labels", ()))
    return labels


def build_label_map(label_sets: Iterable[Collection[str]]) -> dict[str, str]:
    """Map each label to its spelling in the first of `label_sets` that has it or a synonym.

    OntoNotes divides locations into GPE, LOC and FAC. If any set has LOC without GPE, the three are merged.
    """
    label_sets = [
        sorted(labels, key=lambda label: (normalize_label(label) != "LOC", label)) for labels in label_sets
    ]
    is_coarse = any({"LOC", "GPE"} & set(map(normalize_label, labels)) == {"LOC"} for labels in label_sets)
    spellings: dict[str, str] = {}
    label_map = {}
    for label in (label for labels in label_sets for label in labels):
        key = "LOC" if is_coarse and normalize_label(label) in _LOCATION_LABELS else normalize_label(label)
        label_map[label] = spellings.setdefault(key, label)
    return label_map
