"""The `bilstm_cnn_crf` component."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import srsly
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer

from ..errors import InputError
from ..io.atomic import write_atomically
from ..model import serialization
from ..model.crf.scheme import count_tags
from . import prediction
from .annotations import write_ents, write_span_group
from .architectures import get_shim
from .batching import batch_by_length
from .decoding import PredictedSpans, SpanPrediction, split_by_doc
from .featurizer import SequenceBatch
lazy from .trainer import Trainer

MAX_LABELS = 500
# A batch ends at whichever limit comes first, so that its arrays stay in the processor's cache.
_MAX_BATCH_TOKENS = 32_768
_MAX_BATCH_EMISSIONS = 1_000_000
_MAX_PROBE_TOKENS = 30_000  # in `calibrate`, which runs at every checkpoint
_NO_SPANS = PredictedSpans(np.zeros((0, 3), np.int64), np.zeros(0))


class EntityTagger(TrainablePipe):
    """Its settings (docs/reference.md) are saved only in the config, so `spacy.load` can override them."""

    def __init__(
        self,
        vocab: Vocab,
        model: Model,
        name: str,
        *,
        spans_key: str | None,
        threshold: float | None,
        runner_up_threshold: float | None,
        set_ents: bool,
        mention_weight: float,
        incorrect_spans_key: str | None,
        annotated_labels: Sequence[str] | None,
        scorer: Callable | None,
    ) -> None:
        super().__init__(vocab, model, name)
        self.spans_key, self.set_ents = spans_key, set_ents
        self.threshold, self.runner_up_threshold = threshold, runner_up_threshold
        self.incorrect_spans_key, self.annotated_labels = incorrect_spans_key, annotated_labels
        self.mention_weight, self.scorer = mention_weight, scorer
        self._validate_settings()
        self.temperature = 1.0
        self.probe: np.ndarray | None = None  # fitted by `calibrate`, and dropped when the weights change
        self.rate_scale = 1.0  # set by a recipe's schedule
        self.update_count = 0  # since it was created or loaded
        self.vector_coverage: str | None = None
        self._labels: list[str] = []
        self._replace_labels([])
        self._rehearsal_model: Model | None = None  # set by `nlp.resume_training`

    def _validate_settings(self) -> None:
        for name in ("threshold", "runner_up_threshold"):
            if (value := getattr(self, name)) is not None and not 0 <= value <= 1:
                raise InputError(f"{name} must be from 0 to 1, got {value}.")
        if self.spans_key is None and (not self.set_ents or self.runner_up_threshold is not None):
            raise InputError("set_ents = false and runner_up_threshold require a spans_key, got null.")

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._labels)

    @property
    def label_data(self) -> list[str]:
        return list(self._labels)

    def add_label(self, label: str) -> int:
        """Add `label`, and return 1 if it is new. Predictions are unchanged until the next update."""
        if label in self._labels:
            return 0
        self._replace_labels([*self._labels, label])
        return 1

    def set_labels(self, labels: Iterable[str], like: Mapping[str, str] | None = None) -> None:
        """Replace the labels with `labels`, in that order. Existing labels keep their weights.

        like: maps a new label to an existing one, whose weights it copies.
        """
        shim, labels = get_shim(self.model), list(dict.fromkeys(labels))
        trained = self._labels[: shim.weights.label_count] if shim.is_built else []
        self._replace_labels(labels)
        self.probe = None
        self._rehearsal_model = None  # Its labels are no longer a prefix of these.
        if shim.is_built:
            sources = [label if label in trained else (like or {}).get(label) for label in labels]
            shim.remap_labels([trained.index(label) if label in trained else None for label in sources])

    def _replace_labels(self, labels: Sequence[str]) -> None:
        if len(labels) > MAX_LABELS:
            raise InputError(f"There are more than {MAX_LABELS} labels, which is the limit.")
        for label in labels:
            if not isinstance(label, str) or not label:
                raise InputError(f"A label must be a non-empty string, got {label!r}.")
        hashes = [self.vocab.strings.add(label, allow_transient=False) for label in labels]
        self._label_hashes = self.vocab, np.array(hashes, np.uint64)
        self._labels = list(labels)

    def require_weights(self) -> None:
        """Raise InputError unless the component has been initialized or loaded."""
        if not get_shim(self.model).is_built:
            raise InputError(
                f"The component '{self.name}' is not trained. Load a trained pipeline, or train this one "
                "with `spacy train`, or with nlp.initialize and then nlp.update."
            )

    @property
    def batch_tokens(self) -> int:
        """The approximate number of tokens in an inference batch."""
        return min(_MAX_BATCH_TOKENS, _MAX_BATCH_EMISSIONS // count_tags(len(self._labels)))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000, **settings: Any) -> Iterator[Doc]:
        """Annotate the Docs of `stream`. `settings`, from `component_cfg`, apply to this call only."""
        tagger = copy.copy(self) if settings else self
        for name, value in settings.items():
            setattr(tagger, name, value)
        for docs in batch_by_length(stream, self.batch_tokens, batch_size):
            try:
                tagger.set_annotations(docs, tagger.predict(docs))
            except Exception as error:
                self.get_error_handler()(self.name, self, docs, error)
            else:
                yield from docs

    def featurize_docs(self, docs: Sequence[Doc], *, keep_ents: bool = False) -> SequenceBatch:
        """Featurize `docs` for this model. `keep_ents` reads their existing entities as constraints."""
        return SequenceBatch.from_docs(docs, keep_ents=keep_ents, normalize=self.model.attrs["normalize"])

    def compute_emissions(self, batch: SequenceBatch) -> np.ndarray:
        """Return the CRF's input (token_count, tag_count), with mention evidence and presets applied."""
        return prediction.compute_emissions(self, batch)

    def predict(self, docs: Iterable[Doc]) -> list[SpanPrediction]:
        """Predict the spans of each of `docs`, without modifying them."""
        self.require_weights()
        docs = list(docs)
        batch = self.featurize_docs(docs, keep_ents=self.set_ents) if docs else None
        if not batch:
            return [SpanPrediction(_NO_SPANS, None if self.runner_up_threshold is None else _NO_SPANS)] * len(
                docs
            )
        predicted = self.predict_spans(batch, self.spans_key is not None, self.runner_up_threshold)
        offsets = batch.token_indices, batch.doc_token_offsets
        return list(map(SpanPrediction, *[split_by_doc(spans, *offsets) for spans in predicted if spans]))

    def predict_spans(
        self, batch: SequenceBatch, with_scores: bool, alternative_threshold: float | None
    ) -> SpanPrediction:
        """Predict spans over the tokens of `batch`. The other parameters are those of `decode_spans`."""
        self._validate_settings()
        return prediction.predict_spans(self, batch, with_scores, alternative_threshold)

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[SpanPrediction]) -> None:
        """Write `predictions` to `docs`, as `set_ents` and `spans_key` specify."""
        vocab, label_hashes = self._label_hashes
        for doc, (entities, alternatives) in zip(docs, predictions):
            if doc.vocab is not vocab:
                vocab = doc.vocab
                label_hashes = np.array([vocab.strings.add(label) for label in self._labels], dtype=np.uint64)
            had_presets = self.set_ents and write_ents(doc, entities, label_hashes)
            if self.spans_key is not None:
                write_span_group(doc, self.spans_key, entities, label_hashes, from_ents=had_presets)
                if alternatives is not None:
                    write_span_group(doc, f"{self.spans_key}_runners_up", alternatives, label_hashes)

    def score(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        """Score `examples`. Without `set_ents`, the scorer receives this component's spans as `doc.ents`."""
        if not self.set_ents:
            examples = [
                Example(self._copy_spans_to_ents(example.predicted), example.reference)
                for example in examples
            ]
        return super().score(examples, **settings)

    def _copy_spans_to_ents(self, doc: Doc) -> Doc:
        copied = Doc(doc.vocab, [token.text for token in doc], [bool(token.whitespace_) for token in doc])
        copied.set_ents(
            [Span(copied, span.start, span.end, span.label) for span in doc.spans.get(self.spans_key, ())]
        )
        return copied

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        vectors: str | Path | None = None,
        pieces: str | Path | None = None,
    ) -> None:
        """Sample new weights. `vectors` defaults to the vectors of the pipeline's vocabulary."""
        if not callable(get_examples):
            raise TypeError(
                f"get_examples must be a function that returns Examples, got {type(get_examples)}."
            )
        Trainer(self).initialize_weights(get_examples, labels or (), vectors, pieces)
        self.temperature, self.probe, self._rehearsal_model = 1.0, None, None

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Accumulate the gradient of `examples` at dropout rate `drop`, and apply it if `sgd` is set."""
        return self._add_loss(losses, self._trainer.train_batch(list(examples), drop, sgd))

    def rehearse(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.2,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
        **config: Any,
    ) -> dict[str, float]:
        """Update towards the model as it was at `nlp.resume_training`. `examples` need no labels."""
        return self._add_loss(losses, self._trainer.rehearse_batch(list(examples), drop, sgd))

    def finish_update(self, sgd: Optimizer) -> None:
        self.probe = None
        self._trainer.finish_update(sgd)
        self.update_count += 1

    def calibrate(self, examples: Iterable[Example]) -> float:
        """Fit `probe` and return a fitted `temperature`. Run earlier components on `examples` first."""
        self.require_weights()
        examples = list(examples)
        self.temperature = self._trainer.fit_temperature(examples)
        docs = [example.predicted for example in examples]
        self.probe = prediction.fit_tagger_probe(self, docs[:: sum(map(len, docs)) // _MAX_PROBE_TOKENS + 1])
        return self.temperature

    @property
    def _trainer(self) -> Trainer:
        return Trainer(self, self._rehearsal_model)

    def _add_loss(self, losses: dict[str, float] | None, loss: float) -> dict[str, float]:
        losses = {} if losses is None else losses
        losses[self.name] = losses.get(self.name, 0.0) + loss
        return losses

    def _serialize_model(self, exclude: Iterable[str]) -> dict[str, bytes]:
        if "model" in exclude:
            return {}
        shim, upstream = get_shim(self.model), self.model.layers
        saved = serialization.SavedModel(
            shim.weights if shim.is_built else None, self._labels, self.temperature, self.probe
        )
        return serialization.serialize_model(saved, upstream[0].to_bytes() if upstream else None)

    def _deserialize_model(self, files: dict[str, bytes], location: str) -> Self:
        shim, upstream = get_shim(self.model), self.model.layers
        with serialization.report_damaged_model(location):
            weights, labels, temperature, probe = serialization.deserialize_model(
                files, shim.model_config, bool(upstream)
            )
            if upstream:
                upstream[0].from_bytes(files[serialization.TOK2VEC_FILE])
        files.clear()  # They are as large as the weights.
        shim.set_weights(weights)
        self.temperature, self.probe = temperature, probe
        self._replace_labels(labels)
        if weights and not upstream:
            # Load the compiled code now, so that the first text does not wait and forked workers inherit it.
            docs = [Doc(self.vocab, words=["a"])]
            self.set_annotations(docs, self.predict(docs))
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        vocab = {} if "vocab" in exclude else {"vocab": self.vocab.to_bytes(exclude=exclude)}
        return srsly.msgpack_dumps(self._serialize_model(exclude) | vocab)

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        with serialization.report_damaged_model("these bytes"):
            files = dict(srsly.msgpack_loads(bytes_data))
        if "vocab" in files and "vocab" not in exclude:
            self.vocab.from_bytes(files["vocab"], exclude=exclude)
        return self if "model" in exclude else self._deserialize_model(files, "these bytes")

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        for name, data in self._serialize_model(exclude).items():
            with write_atomically(Path(path) / name) as temporary_path:
                temporary_path.write_bytes(data)
        if "vocab" not in exclude:
            self.vocab.to_disk(Path(path) / "vocab", exclude=exclude)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        path = Path(path)
        if "vocab" not in exclude and (path / "vocab").is_dir():
            self.vocab.from_disk(path / "vocab", exclude=exclude)
        if "model" in exclude:
            return self
        files = {
            name: (path / name).read_bytes() for name in serialization.FILE_NAMES if (path / name).is_file()
        }
        return self._deserialize_model(files, str(path))
