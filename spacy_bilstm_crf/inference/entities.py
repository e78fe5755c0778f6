"""Prediction of scored entities from texts, in bounded memory."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from itertools import chain
from typing import Any, NamedTuple, NotRequired, TypedDict

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..errors import InputError
from ..io.text import replace_surrogates
from ..pipeline.batching import batch_by_length
from ..pretrained.loading import find_tagger, load
from ..pretrained.registry import DEFAULT_LANGUAGE, resolve_language
from .direct import ScoredSpan, TextSpans, can_predict_directly, predict_directly
from .links import find_link_keys, get_links

_DEFAULT_SPANS_KEY = "ents"
_CONFIDENCE_ALTERNATIVE_THRESHOLD = 0.01
_SCORE_DIGITS = 4
_MAX_BATCH_TEXTS = 4096
_CHARACTERS_PER_TOKEN = 5
_load_lock = threading.Lock()


class EntityRecord(TypedDict):
    start: int
    end: int
    label: str
    text: str
    score: float | None  # None if another component predicted it
    id: NotRequired[str]  # The id of an entity ruler's pattern.
    kb_id: NotRequired[str]


class EntityPrediction(NamedTuple):
    entities: list[EntityRecord]
    alternatives: list[EntityRecord]

    @property
    def confidence(self) -> float:
        """1 / (1 + the expected number of false and missed entities).

        Unlike a minimum, the sum ranks many doubtful spans above one that is near the threshold. Unlike a
        product, it does not round to 0 on long texts.
        """
        false_count = sum(1 - entity["score"] for entity in self.entities if entity["score"] is not None)
        missed_count = sum(span["score"] or 0.0 for span in self.alternatives)
        return round(1 / (1 + max(false_count + missed_count, 0)), _SCORE_DIGITS)


class PredictionError(NamedTuple):
    """The result for a text that the pipeline rejected."""

    reason: str


def find_entities(texts: Iterable[Any], nlp: Language | str | None = None) -> Iterator[list[EntityRecord]]:
    """Yield the entities that `nlp.pipe` would predict for each of `texts`.

    Each is a dict with `start` and `end` in characters, `label`, `text` and `score`, and with `id` and
    `kb_id` where `nlp` sets them. `texts` are Python or Arrow strings, and a missing one has no entities.
    `nlp` is a pipeline, which threads may share, or a language code. It defaults to English.
    """
    if isinstance(texts, str):
        raise InputError("texts must be an iterable of strings, got a string. Write find_entities([text]).")
    if hasattr(texts, "columns"):  # Iterating over a table would give its column names.
        raise InputError(f'texts must be one column, such as frame["text"], got a {type(texts).__name__}.')
    finder = EntityFinder(resolve_pipeline(nlp), score_digits=None)
    return chain.from_iterable(map(finder.find_entities, finder.batch_texts(map(_convert_text, texts))))


def resolve_pipeline(nlp: Language | str | None) -> Language:
    """Return `nlp`, or the shared pipeline for a language code or None, which the first call loads."""
    if isinstance(nlp, Language):
        return nlp
    with _load_lock:
        return _load_shared_pipeline(resolve_language(DEFAULT_LANGUAGE if nlp is None else nlp))


@cache
def _load_shared_pipeline(language: str) -> Language:
    return load(language)


def _convert_text(text: Any) -> str:
    if isinstance(text, str):
        return text
    if hasattr(text, "as_py"):  # An Arrow scalar.
        return _convert_text(text.as_py())
    # pandas represents a missing string as NaN or as NA.
    if text is None or (isinstance(text, float) and math.isnan(text)) or type(text).__name__ == "NAType":
        return ""
    raise InputError(f"texts must contain only strings and None, got a value of type {type(text).__name__}.")


class EntityFinder:
    """Predicts scored entities with `nlp`, without changing its settings.

    `owns_pipeline` asserts that no other code uses `nlp`, which makes it safe to free the strings that Docs
    add to its vocabulary. `measure_confidence` enables the alternatives that a text's confidence requires.
    """

    def __init__(
        self,
        nlp: Language,
        *,
        alternative_threshold: float | None = None,
        measure_confidence: bool = False,
        owns_pipeline: bool = False,
        score_digits: int | None = _SCORE_DIGITS,
    ) -> None:
        self.nlp = nlp
        self._tagger = tagger = find_tagger(nlp)
        self._is_direct = tagger is not None and can_predict_directly(nlp, tagger)
        self.link_keys = () if self._is_direct else find_link_keys(nlp)
        self._spans_key = tagger and (tagger.spans_key or _DEFAULT_SPANS_KEY)
        if alternative_threshold is None and measure_confidence:
            alternative_threshold = _CONFIDENCE_ALTERNATIVE_THRESHOLD
        self._alternative_threshold = alternative_threshold
        # Rounding to an integer is several times faster than `round(score, digits)`.
        self._score_scale = None if score_digits is None else 10.0**score_digits
        self._memory_zone_lock = threading.Lock() if owns_pipeline else None

    @property
    def has_scores(self) -> bool:
        return self._tagger is not None

    def batch_texts(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """Group `texts` into batches of the tagger's preferred size."""
        token_count = self._tagger.batch_tokens if self._tagger else 20_000
        return batch_by_length(texts, token_count * _CHARACTERS_PER_TOKEN, _MAX_BATCH_TEXTS)

    def find_entities(self, texts: Sequence[str]) -> list[list[EntityRecord]]:
        """Return the entities of each of `texts`. Raise InputError if the pipeline rejects one."""
        results = []
        for text, result in zip(texts, self.try_find_entities(texts)):
            if isinstance(result, PredictionError):
                raise InputError(f"Cannot tag the text that starts {text[:40]!r}: {result.reason}")
            results.append(result)
        return results

    def try_find_entities(self, texts: Sequence[str]) -> list[list[EntityRecord] | PredictionError]:
        """Return the entities of each of `texts`, or the reason why the pipeline rejected it."""
        if self.link_keys:
            return [
                prediction if isinstance(prediction, PredictionError) else prediction.entities
                for prediction in self.predict_with_alternatives(texts)
            ]
        return [
            spans if isinstance(spans, PredictionError) else self._create_records(spans.entities, text)
            for text, spans in zip(texts, self._predict_spans(texts))
        ]

    def predict_with_alternatives(self, texts: Sequence[str]) -> list[EntityPrediction | PredictionError]:
        """Return the entities of each of `texts`, and the spans that reach `alternative_threshold`."""
        return [
            spans if isinstance(spans, PredictionError) else self._create_prediction(spans, text)
            for text, spans in zip(texts, self._predict_spans(texts))
        ]

    def process_docs[T](
        self, texts: Sequence[str], callback: Callable[[list[Doc | PredictionError]], T]
    ) -> T:
        """Return `callback` of the Docs of `texts`. It must retain no Doc: their strings may be freed."""
        with ExitStack() as stack:
            if self._memory_zone_lock:
                stack.enter_context(self._memory_zone_lock)
                stack.enter_context(self.nlp.memory_zone())
            return callback(self._isolate_errors(self._create_docs, texts))

    def get_entities(self, doc: Doc, text: str) -> list[EntityRecord]:
        """Return the entities of the `doc` that `process_docs` created from `text`."""
        return self._create_prediction(self._read_spans(doc), text).entities

    def get_confidence(self, doc: Doc) -> float:
        """Return `EntityPrediction.confidence` for a `doc` from `process_docs`."""
        return self._create_prediction(self._read_spans(doc), "").confidence

    def _predict_spans(self, texts: Sequence[str]) -> Iterator[TextSpans | PredictionError]:
        def read_docs(docs: list[Doc | PredictionError]) -> list[TextSpans | PredictionError]:
            return [doc if isinstance(doc, PredictionError) else self._read_spans(doc) for doc in docs]

        for batch in self.batch_texts(texts):
            if self._is_direct:
                yield from self._isolate_errors(self._predict_directly, batch)
            else:
                yield from self.process_docs(batch, read_docs)

    def _predict_directly(self, texts: list[str]) -> list[TextSpans]:
        assert self._tagger is not None
        return predict_directly(self.nlp, self._tagger, texts, self._alternative_threshold)

    def _create_docs(self, texts: list[str]) -> list[Doc]:
        settings: dict[str, Any] = {"spans_key": self._spans_key}
        if self._alternative_threshold is not None:
            settings["runner_up_threshold"] = self._alternative_threshold
        overrides = {name: settings for name, component in self.nlp.pipeline if component is self._tagger}
        try:
            docs = list(map(self.nlp.make_doc, texts))
        except Exception as error:  # Each tokenizer library has its own exception types.
            raise InputError(f"the tokenizer failed: {error}") from error
        return list(self.nlp.pipe(docs, component_cfg=overrides))

    def _isolate_errors[T](
        self, process: Callable[[list[str]], list[T]], texts: Sequence[str]
    ) -> list[T | PredictionError]:
        """Call `process` on `texts`. If it fails, retry each text alone, so that the others succeed."""
        try:
            if (length := max(map(len, texts), default=0)) > self.nlp.max_length:
                raise InputError(
                    f"the text has {length:,} characters, and the limit is {self.nlp.max_length:,}"
                )
            # spaCy cannot store a lone surrogate, which is how a truncated emoji arrives in JSON.
            return [*process([text if text.isascii() else replace_surrogates(text) for text in texts])]
        except ValueError as error:
            if len(texts) > 1:
                return [result for text in texts for result in self._isolate_errors(process, [text])]
            return [PredictionError(str(error))]

    def _read_spans(self, doc: Doc) -> TextSpans:
        entities, alternatives = self._read_span_group(doc, self._spans_key), []
        if self._alternative_threshold is not None:
            alternatives = self._read_span_group(doc, f"{self._spans_key}_runners_up")
        # Building `doc.ents` is slow, and a tagger without `set_ents` leaves it unannotated.
        is_final = self._tagger and self._tagger.set_ents and self.nlp.pipeline[-1][1] is self._tagger
        if (is_final and not self.link_keys) or not doc.has_annotation("ENT_IOB"):
            return TextSpans(entities, alternatives)
        scores = {span[:3]: span[3] for span in entities}
        spans = doc.ents
        entities = [(*key, scores.get(key)) for key in map(_get_span_key, spans)]
        return TextSpans(entities, alternatives, list(map(get_links, spans)) if self.link_keys else ())

    def _read_span_group(self, doc: Doc, key: str | None) -> list[ScoredSpan]:
        group = doc.spans.get(key) if self._tagger else None
        scored = zip(group, group.attrs["scores"]) if group else ()
        return [(*_get_span_key(span), float(score)) for span, score in scored]

    def _create_prediction(self, spans: TextSpans, text: str) -> EntityPrediction:
        entities = self._create_records(spans.entities, text)
        for entity, links in zip(entities, spans.links):
            entity.update(links)  # type: ignore[typeddict-item]
        return EntityPrediction(entities, self._create_records(spans.alternatives, text))

    def _create_records(self, spans: Iterable[ScoredSpan], text: str) -> list[EntityRecord]:
        scale = self._score_scale
        return [
            {
                "start": start,
                "end": end,
                "label": label,
                "text": text[start:end],
                "score": score if score is None or scale is None else round(score * scale) / scale,
            }
            for start, end, label, score in spans
        ]


def _get_span_key(span: Span) -> tuple[int, int, str]:
    return span.start_char, span.end_char, span.label_
