"""The network's layers. This one description defines the parameters and both backends' forward passes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from .batch import LAYOUT_FLAGS, SILVER_LABELS
from .crf.scheme import count_tag_factors, count_tags
from .embeddings.character_batch import CharacterBatch
from .embeddings.embedder import TARGET_RMS, TokenEmbedder
from .operations import Array, LookupTables, Operations
from .parameters import LSTMShape, ParameterSpec, define_bilstm, define_glorot_layer, define_hidden_layer

# Normalizing the input projection to this RMS keeps it stable at the recipes' high learning rates.
_PROJECTION_RMS = 0.7
_FLAGS = (*LAYOUT_FLAGS, SILVER_LABELS)
# (flag combinations, flags): 1 where the combination contains the flag.
_FLAG_BITS = (np.arange(sum(_FLAGS) + 1)[:, None] & _FLAGS > 0).astype(np.float32)
# A token emits skip logits for itself, the next token, the previous token and its context window. Each
# scale acts as a learning rate. The last is the largest because those logits are averaged.
_SKIP_SCALES = np.array([1, 0.35, 0.35, 4], np.float32)
SKIP_TARGET_COUNT = len(_SKIP_SCALES)
# In tokens. A fixed window, unlike a mean over the sequence, does not weaken as the sequence grows.
CONTEXT_WINDOW_RADIUS = 10


class Dimensions(NamedTuple):
    """What the training data, and not the config, determines of the parameters' shapes."""

    tables: LookupTables
    label_count: int
    context_width: int  # of an upstream layer's output


@dataclass
class Activations:
    """The values that pass between layers, which update them in place."""

    hidden: Array = None  # (row_count, width)
    embeddings: list[Array] = field(default_factory=list)  # the embedders' blocks of columns
    skip_logits: Array = None  # (row_count, SKIP_TARGET_COUNT * tag_factor_count)
    context: Array = None  # (row_count, context_width)
    is_dropped: np.ndarray | None = None  # (row_count,): the rows that token dropout zeroes


class Layer:
    """A layer takes part in up to three stages. The first two are independent of neighbouring tokens."""

    name: ClassVar[str]  # the prefix of its parameters, and its key in the optimizer's `layer_rates`

    def define_parameters(self, input_width: int, dimensions: Dimensions) -> dict[str, ParameterSpec]:
        return {}

    def get_output_width(self, input_width: int, dimensions: Dimensions) -> int:
        return input_width

    def encode_texts(self, state: Activations, texts: CharacterBatch, ops: Operations) -> None:
        """Stage 1: compute a row for each of `texts`."""

    def encode_layout(self, state: Activations, layout_flags: np.ndarray, ops: Operations) -> None:
        """Stage 2: transform each row, given its `layout_flags`."""

    def encode_sequences(
        self, state: Activations, row_indices: np.ndarray, offsets: np.ndarray, ops: Operations
    ) -> None:
        """Stage 3: combine the rows of each sequence. Token i has the stage 2 row `row_indices[i]`."""


@dataclass(frozen=True)
class Embeddings(Layer):
    """The token embedders. The next layer combines their blocks of columns."""

    name = "embedders"
    embedders: Mapping[str, TokenEmbedder]  # by saved name

    def define_parameters(self, input_width: int, dimensions: Dimensions) -> dict[str, ParameterSpec]:
        specs: dict[str, ParameterSpec] = {}
        for name, embedder in self.embedders.items():
            specs |= embedder.define_parameters(name, dimensions.tables)
        return specs

    def get_output_width(self, input_width: int, dimensions: Dimensions) -> int:
        return sum(value.get_output_width(name, dimensions.tables) for name, value in self.embedders.items())

    def encode_texts(self, state: Activations, texts: CharacterBatch, ops: Operations) -> None:
        for name, embedder in self.embedders.items():
            state.embeddings += embedder.embed_tokens(name, texts, ops)


@dataclass(frozen=True)
class Concatenation(Layer):
    """Passes on the embeddings unchanged, in a model without an `InputProjection`."""

    name = "concatenation"

    def encode_texts(self, state: Activations, texts: CharacterBatch, ops: Operations) -> None:
        state.hidden = ops.concatenate_columns(state.embeddings)


@dataclass(frozen=True)
class InputProjection(Layer):
    """Linear, GELU and layer norm. It runs once for each distinct token, so wide embeddings stay cheap."""

    name = "input_projection"
    width: int

    def define_parameters(self, input_width: int, dimensions: Dimensions) -> dict[str, ParameterSpec]:
        return define_hidden_layer(self.name, input_width, self.width)

    def get_output_width(self, input_width: int, dimensions: Dimensions) -> int:
        return self.width

    def encode_texts(self, state: Activations, texts: CharacterBatch, ops: Operations) -> None:
        projected = ops.project_embeddings(self.name, state.embeddings)
        state.hidden = ops.apply_gelu_layer_norm(projected, _PROJECTION_RMS)


@dataclass(frozen=True)
class LayoutEmbedding(Layer):
    """Appends any upstream context, and adds a vector for each layout flag. The vectors start at zero."""

    name = "layout_embedding"
    flag_count: int

    def define_parameters(self, input_width: int, dimensions: Dimensions) -> dict[str, ParameterSpec]:
        return {
            f"{self.name}.weight": ParameterSpec((self.flag_count, input_width + dimensions.context_width))
        }

    def get_output_width(self, input_width: int, dimensions: Dimensions) -> int:
        return input_width + dimensions.context_width

    def encode_layout(self, state: Activations, layout_flags: np.ndarray, ops: Operations) -> None:
        if state.context is not None:
            blocks = [state.context] if state.hidden is None else [state.hidden, state.context]
            state.hidden = ops.concatenate_columns(blocks)
        if ops.is_training or np.count_nonzero(layout_flags):
            # The product has a fixed shape, so that a token's result does not depend on its batch.
            sums = ops.from_numpy(_FLAG_BITS[:, : self.flag_count]) @ ops.get_parameter(f"{self.name}.weight")
            state.hidden = state.hidden + ops.gather_rows(sums, layout_flags)


@dataclass(frozen=True)
class InputDropout(Layer):
    """Dropout, and token dropout, which zeroes whole rows and so forces the model to use context."""

    name = "input_dropout"

    def encode_layout(self, state: Activations, layout_flags: np.ndarray, ops: Operations) -> None:
        state.hidden = ops.apply_dropout(state.hidden)
        if state.is_dropped is not None:
            mask = ops.from_numpy(~state.is_dropped[:, None])
            state.hidden = state.hidden * mask
            state.skip_logits = None if state.skip_logits is None else state.skip_logits * mask


@dataclass(frozen=True)
class BiLSTM(Layer):
    """One LSTM in each direction."""

    name = "lstm"
    shape: LSTMShape

    def define_parameters(self, input_width: int, dimensions: Dimensions) -> dict[str, ParameterSpec]:
        return define_bilstm(self.name, input_width, self.shape)

    def get_output_width(self, input_width: int, dimensions: Dimensions) -> int:
        return 2 * self.shape.width

    def encode_layout(self, state: Activations, layout_flags: np.ndarray, ops: Operations) -> None:
        state.hidden = ops.prepare_lstm_inputs(self.name, state.hidden)

    def encode_sequences(
        self, state: Activations, row_indices: np.ndarray, offsets: np.ndarray, ops: Operations
    ) -> None:
        state.hidden = ops.apply_dropout(ops.run_bilstm(self.name, state.hidden, row_indices, offsets))


@dataclass(frozen=True)
class OutputLayer(Layer):
    """Emissions and CRF transitions. An MLP of `mlp_width` lets the two LSTM directions interact."""

    name = "output"
    mlp_name: ClassVar[str] = "output_mlp"
    mlp_width: int

    def define_parameters(self, input_width: int, dimensions: Dimensions) -> dict[str, ParameterSpec]:
        tag_count = count_tags(dimensions.label_count)
        specs = define_hidden_layer(self.mlp_name, input_width, self.mlp_width) if self.mlp_width else {}
        specs |= define_glorot_layer(self.name, input_width + self.mlp_width, tag_count)
        return specs | {f"{self.name}.transitions": ParameterSpec((tag_count + 1, tag_count + 1))}

    def encode_sequences(
        self, state: Activations, row_indices: np.ndarray, offsets: np.ndarray, ops: Operations
    ) -> None:
        state.hidden = ops.apply_output_layers(
            self.name, self.mlp_name if self.mlp_width else None, state.hidden
        )


@dataclass(frozen=True)
class SkipConnection(Layer):
    """A linear layer from the embeddings to the emissions, through tag factors (label and BIOES prefix)."""

    name = "skip_connection"
    # In training, a weight for each tag factor is added to the output weight, so that a label's tags share
    # their examples. It is folded into the output weight on export.
    factored_weight_name: ClassVar[str] = "factored_output_weight"
    embeddings: Embeddings

    def define_parameters(self, input_width: int, dimensions: Dimensions) -> dict[str, ParameterSpec]:
        width = SKIP_TARGET_COUNT * count_tag_factors(dimensions.label_count)
        weight = ParameterSpec((width, self.embeddings.get_output_width(0, dimensions)))
        return {f"{self.name}.weight": weight, f"{self.name}.bias": ParameterSpec((width,))}

    def encode_texts(self, state: Activations, texts: CharacterBatch, ops: Operations) -> None:
        inputs = ops.apply_dropout(ops.concatenate_columns(list(map(_apply_rms_norm, state.embeddings))))
        logits = ops.apply_linear(self.name, inputs)
        state.skip_logits = logits * ops.from_numpy(_SKIP_SCALES.repeat(logits.shape[1] // SKIP_TARGET_COUNT))

    def encode_sequences(
        self, state: Activations, row_indices: np.ndarray, offsets: np.ndarray, ops: Operations
    ) -> None:
        state.hidden = ops.add_skip_logits(state.hidden, state.skip_logits, row_indices, offsets)


# The keys of the optimizer's `layer_rates`: embedders by their setting, and the other trainable layers.
LAYER_NAMES = (
    *("words", "characters", OutputLayer.mlp_name, SkipConnection.factored_weight_name),
    *(layer.name for layer in (InputProjection, LayoutEmbedding, BiLSTM, OutputLayer, SkipConnection)),
)


def get_layer_name(parameter_name: str) -> str:
    """Return the entry of `LAYER_NAMES` that owns the parameter `parameter_name`."""
    return parameter_name.removeprefix(f"{Embeddings.name}.").partition(".")[0]


def _apply_rms_norm(block: Array) -> Array:
    """Scale each row to `TARGET_RMS`. A mean over many subwords is small, which would shrink its logits."""
    return block * (TARGET_RMS * ((block * block).sum(1) / max(block.shape[1], 1) + 1e-6) ** -0.5)[:, None]
