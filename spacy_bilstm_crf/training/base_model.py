"""Prepares a trained model as the starting point of a run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import load_meta

from .. import FACTORY, SENTENCIZER
from ..evaluation.run_directory import load_with_tagger
from ..model.crf.scheme import OUTSIDE
from ..model.embeddings.words import FrozenVectors
from ..pipeline.architectures import get_shim
from ..pipeline.masks import build_label_tag_mask
from ..pretrained.loading import find_pretrained_language
from ..tokenizer.factory import TOKENIZER_NAME, install_fast_tokenizer
from ..tokenizer.tokenizer import FastTokenizer
from .recipes import BaseSource
from .settings_override import override_settings

_ATTRIBUTION_KEYS = ("author", "license", "notes", "sources")
# Enough documents to find the base label that is most similar to each new label.
_SAMPLE_DOC_COUNT = 2000
# A new label is initialized from a base label that is predicted for at least this fraction of its entities.
_MIN_OVERLAP_FRACTION = 0.3
# Any other new label starts with the scores of O, less this.
_UNRELATED_TAG_PENALTY = 4
# The base guesses a label for many unfamiliar terms, so only entities with this probability are evidence.
_EVIDENCE_THRESHOLD = 0.5
# A base label is also annotated if this fraction of its distinct entities is, after adding the pseudocount.
_MIN_ANNOTATED_FRACTION = 2 / 3
_UNANNOTATED_PSEUDOCOUNT = 2
# Annotation schemes use these interchangeably, so evidence for one counts for both.
_LABEL_SYNONYMS = ({"GPE", "LOC"}, {"PER", "PERSON"})


def create_base_metadata_copier(base: Path) -> Callable[[Language], Language]:
    """Create an `initialize.before_init` callback that copies the tokenizer and attribution of `base`."""

    def copy_base_metadata(nlp: Language) -> Language:
        nlp.tokenizer.from_disk(Path(base, "tokenizer"), exclude=["vocab"])  # type: ignore[union-attr]
        meta = load_meta(Path(base, "meta.json"))
        nlp.meta.update({key: meta[key] for key in _ATTRIBUTION_KEYS if key in meta})
        return nlp

    return copy_base_metadata


class BaseModel:
    """The pipeline `name`, loaded for fine-tuning."""

    def __init__(self, name: str | Path) -> None:
        nlp, tagger = self.nlp, self.tagger = load_with_tagger(name)
        if find_pretrained_language(name) and tagger.name != FACTORY:
            # A trained component has the same name whether or not it was fine-tuned from this one.
            nlp.rename_pipe(tagger.name, FACTORY)
            tagger.name = FACTORY
        # spaCy's tokenizer takes quadratic time on horizontal rules. Ours can produce the same tokens.
        install_fast_tokenizer(nlp)
        if isinstance(nlp.tokenizer, FastTokenizer):
            nlp.config["nlp"]["tokenizer"] = {"@tokenizers": TOKENIZER_NAME}
        self._upstream_names = [
            pipe_name
            for pipe_name, pipe in nlp.pipeline
            if tagger.name in getattr(pipe, "listening_components", ())
        ]
        self.has_transformer = bool(self._filter_by_factory(self._upstream_names, "transformer"))

    def replace_labels(self, labels: Sequence[str], docs: Sequence[Doc]) -> None:
        """Set the tagger's `labels`, initializing new ones from base labels predicted for them in `docs`."""
        source_labels = dict(_find_label_overlaps(self._tag_sample(docs)))
        unrelated_labels = set(labels).difference(self.tagger.labels, source_labels)
        self.tagger.set_labels(labels, source_labels)
        self._initialize_from_outside(unrelated_labels)

    def _initialize_from_outside(self, labels: set[str]) -> None:
        """Give the tags of `labels` the weights of O. With zeros, they would outscore O on every name."""
        shim, mask = get_shim(self.tagger.model), build_label_tag_mask(labels, self.tagger.labels)
        mask[OUTSIDE] = False
        parameters = shim.weights.parameters
        weight, bias = parameters["output.weight"].copy(), parameters["output.bias"].copy()
        weight[mask], bias[mask] = weight[OUTSIDE], bias[OUTSIDE] - _UNRELATED_TAG_PENALTY
        parameters = parameters | {"output.weight": weight, "output.bias": bias}
        shim.set_weights(replace(shim.weights, parameters=parameters), shim.device_name)

    def find_unannotated_labels(self, docs: Sequence[Doc]) -> set[str]:
        """Return the base's labels for which `docs` give no evidence that their entities are annotated."""
        pairs = self._tag_sample(docs, threshold=_EVIDENCE_THRESHOLD)
        annotated_labels = {span.label_ for doc in docs for span in doc.ents}
        annotated_labels.update(base_label for _, base_label in _find_label_overlaps(pairs))
        is_annotated: dict[str, dict[str, bool]] = defaultdict(dict)  # by base label and entity text
        for reference, predicted in pairs:
            for span in predicted.ents:
                # The base takes most acronyms for organisations, including those of diseases and chemicals.
                if (token := reference[span.end - 1]).ent_iob and not span.text.isupper():
                    is_annotated[span.label_][span.text] = bool(token.ent_type)
        annotated_labels.update(
            label
            for label, flags in is_annotated.items()
            if sum(flags.values()) >= _MIN_ANNOTATED_FRACTION * (len(flags) + _UNANNOTATED_PSEUDOCOUNT)
        )
        return set(self.tagger.labels) - add_synonyms(annotated_labels)

    def mask_entities(self, docs: Sequence[Doc], annotated_labels: list[str]) -> Iterator[Doc]:
        """Yield copies of `docs` in which the base's predictions outside `annotated_labels` are unknown.

        As O, those tokens would favour the checkpoint that forgets the most, and bias calibration.
        """
        for doc, predicted in zip(docs, self._tag_docs(docs)):
            spans = (
                doc[span.start : span.end] for span in predicted.ents if span.label_ not in annotated_labels
            )
            missing = [span for span in spans if not any(token.ent_type for token in span)]
            masked_doc = doc.copy()
            masked_doc.set_ents([], missing=missing, default="unmodified")
            yield masked_doc

    def save_copy(
        self, directory: Path, annotated_labels: list[str] | None, **loss_settings: float
    ) -> BaseSource:
        """Save the pipeline in `directory`, with its settings reset for training, for a config to source.

        annotated_labels: if provided, the tagger preserves its other labels.
        """
        nlp, path = self.nlp, directory / "base"
        # `threshold` depends on the calibration, which training invalidates. `balance` helps only on a small
        # corpus, whose recipe sets it again.
        settings = {"annotated_labels": annotated_labels, "set_ents": True, "threshold": None}
        model_config = override_settings(nlp, self.tagger, {"balance": 0.0, **loss_settings}, **settings)
        if "max_words" in (words := model_config.get("words") or {}):
            # A base with a capped vocabulary would have no rows left for a new domain's words.
            words["max_words"] = max(words["max_words"], FrozenVectors.max_words)
        nlp.to_disk(path)
        downstream_names = nlp.pipe_names[nlp.pipe_names.index(self.tagger.name) :]
        sentencizer_names = self._filter_by_factory(downstream_names, SENTENCIZER)
        pipeline = [*self._upstream_names, self.tagger.name, *sentencizer_names]
        return BaseSource(
            str(path),
            {
                "lang": nlp.lang,
                "tokenizer": nlp.config.interpolate()["nlp"]["tokenizer"],
                "pipeline": pipeline,
            },
            ignored_scores=[key for name in sentencizer_names for key in nlp.get_pipe_meta(name).scores],
            needs_vocab_vectors=bool(self._upstream_names and nlp.vocab.vectors.size),
            preserves_labels=annotated_labels is not None,
        )

    def _filter_by_factory(self, names: list[str], factory: str) -> list[str]:
        return [name for name in names if self.nlp.get_pipe_meta(name).factory == factory]

    def _tag_sample(self, docs: Sequence[Doc], **settings: float) -> list[tuple[Doc, Doc]]:
        sample = list(islice((doc for doc in docs if doc.ents), _SAMPLE_DOC_COUNT))
        return list(zip(sample, self._tag_docs(sample, **settings)))

    def _tag_docs(self, docs: Iterable[Doc], **settings: float) -> Iterable[Doc]:
        copies = (Doc(self.nlp.vocab, [token.text for token in doc]) for doc in docs)
        return self.nlp.pipe(copies, component_cfg={self.tagger.name: {"set_ents": True, **settings}})


def add_synonyms(labels: set[str]) -> set[str]:
    """Return `labels` and the labels that other annotation schemes use for the same entities."""
    return labels.union(*(synonyms for synonyms in _LABEL_SYNONYMS if synonyms & labels))


def _find_label_overlaps(pairs: Iterable[tuple[Doc, Doc]]) -> list[tuple[str, str]]:
    """Return the (label, base label) overlaps in (reference, predicted) `pairs`, a label's largest last."""
    confusion: dict[str, Counter[str]] = defaultdict(Counter)
    for reference, predicted in pairs:
        for span in reference.ents:
            confusion[span.label_][predicted[span.end - 1].ent_type_] += 1
    return [
        (label, base_label)
        for label, counts in confusion.items()
        for base_label, count in reversed(counts.most_common())
        if base_label and count >= _MIN_OVERLAP_FRACTION * counts.total()
    ]
