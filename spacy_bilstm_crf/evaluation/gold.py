"""Scores pipelines on a gold corpus as plain text, so that tokenization errors count too."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from math import nan
from typing import Any

from ..corpus import Sources, create_blank_pipeline, read_docs
from .detokenizer import detokenize_corpus
from .labelled_text import EntitySpan, LabelledText, count_labels
from .labels import COARSE_LABEL_MAP, WITHOUT_AFFIXES, WITHOUT_POSSESSIVE
from .metrics import Evaluator


class GoldTexts:
    """If `documents` have labels outside `model_labels`, only PER, ORG and LOC are scored."""

    def __init__(self, documents: Sequence[LabelledText], model_labels: Collection[str] = ()) -> None:
        self.documents = documents
        self.texts = [document.text for document in self.documents]
        self.has_model_labels = count_labels(self.documents).keys() <= set(model_labels)
        identity_map = {label: label for label in model_labels}
        self._label_map = identity_map if self.has_model_labels else COARSE_LABEL_MAP

    def evaluate(self, predicted: Iterable[Iterable[Mapping[str, Any]]]) -> Evaluator:
        """Score the `predicted` records of each of `self.texts`, as `find_entities` yields them."""
        entities = (
            {EntitySpan(row["start"], row["end"], row["label"]): row.get("score") or nan for row in rows}
            for rows in predicted
        )
        pattern = WITHOUT_POSSESSIVE if self.has_model_labels else WITHOUT_AFFIXES
        return Evaluator.from_entities(self.documents, entities, self._label_map, pattern)


class GoldCorpus(GoldTexts):
    """The detokenized documents of the files in `paths`."""

    def __init__(self, paths: Sources, model_labels: Collection[str] = ()) -> None:
        docs, read_report = read_docs(paths, create_blank_pipeline("en"))
        super().__init__(detokenize_corpus(docs, len(read_report.files) or 1), model_labels)
