"""A network's settings, and the layers and forward pass that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..compiled.hash_index import find_unique_keys
from . import layers
from .batch import LAYOUT_FLAGS, TokenBatch, compute_input_keys
from .embeddings.character_batch import CharacterBatch
from .embeddings.embedder import TokenEmbedder
from .layers import Activations, Dimensions, Layer
from .operations import Array, Operations
from .parameters import LSTMShape, ParameterSpec

_ALL = slice(None)


class CRFOutput:
    """A linear-chain CRF with start and end scores."""

    learns_transitions = True


class SoftmaxOutput(CRFOutput):
    """A softmax for each token: a CRF whose transitions all score 0. Decoding still enforces BIOES."""

    learns_transitions = False


@dataclass(frozen=True)
class ModelConfig:
    """The settings of docs/reference.md that shape the network. A width of 0 omits its layer."""

    embedders: Mapping[str, TokenEmbedder]  # by saved name
    output: CRFOutput
    hidden_width: int
    input_projection_width: int = 0
    output_mlp_width: int = 0
    skip_connection: bool = False
    layout_flag_count: int = len(LAYOUT_FLAGS)
    token_dropout: float = 0.0
    mixed_precision: bool = False
    group_count: int = 1
    coupled_gates: bool = False

    def __post_init__(self) -> None:
        for name in ("hidden_width", "input_projection_width", "output_mlp_width"):
            if (width := getattr(self, name)) < 0:
                raise ValueError(f"{name} must be >= 0, got {width}")
        for name in ("input_projection_width", "skip_connection"):
            if getattr(self, name) and not self.embedders:
                raise ValueError(f"{name} = {getattr(self, name)} requires words, characters or pieces")
        if self.output_mlp_width and not self.hidden_width:
            raise ValueError(f"output_mlp_width = {self.output_mlp_width} requires hidden_width > 0")
        if self.group_count < 1 or self.hidden_width % self.group_count:
            raise ValueError(
                f"group_count must divide hidden_width = {self.hidden_width}, got {self.group_count}"
            )
        if self.group_count > 1 and not self.coupled_gates:
            raise ValueError(f"group_count = {self.group_count} requires coupled_gates = true")

    @cached_property
    def layers(self) -> list[Layer]:
        """The network's topology."""
        embeddings = layers.Embeddings(self.embedders)
        candidates = [
            (embeddings, self.embedders),
            (layers.Concatenation(), self.embedders and not self.input_projection_width),
            (layers.InputProjection(self.input_projection_width), self.input_projection_width),
            (layers.LayoutEmbedding(self.layout_flag_count), True),
            (layers.InputDropout(), True),
            (
                layers.BiLSTM(LSTMShape(self.hidden_width, self.group_count, self.coupled_gates)),
                self.hidden_width,
            ),
            (layers.OutputLayer(self.output_mlp_width), True),
            (layers.SkipConnection(embeddings), self.skip_connection),
        ]
        return [layer for layer, is_enabled in candidates if is_enabled]

    def define_parameters(self, dimensions: Dimensions) -> dict[str, ParameterSpec]:
        """Return every parameter's shape and initializer, by saved name."""
        specs: dict[str, ParameterSpec] = {}
        width = 0
        for layer in self.layers:
            specs |= layer.define_parameters(width, dimensions)
            width = layer.get_output_width(width, dimensions)
        return specs

    def encode_texts(self, texts: list[str], ops: Operations) -> Activations:
        """Run stage 1 of the layers, giving a row for each of `texts`."""
        state, characters = Activations(), CharacterBatch(texts)
        for layer in self.layers:
            layer.encode_texts(state, characters, ops)
        return state

    def encode_layout(self, state: Activations, layout_flags: np.ndarray, ops: Operations) -> Activations:
        """Run stage 2 of the layers on `state`, in place. `layout_flags` has an entry for each row."""
        for layer in self.layers:
            layer.encode_layout(state, layout_flags, ops)
        return state

    def encode_sequences(
        self,
        state: Activations,
        row_indices: np.ndarray,
        offsets: np.ndarray,
        ops: Operations,
        subset: slice = _ALL,
    ) -> Array:
        """Run stage 3 of a `subset` of the layers. All of them give emissions (token_count, tag_count)."""
        for layer in self.layers[subset]:
            layer.encode_sequences(state, row_indices, offsets, ops)
        return state.hidden

    def compute_emissions(self, batch: TokenBatch, context: Array | None, ops: Operations) -> Array:
        """Run all stages without a cache. `context` is an upstream layer's (token_count, context_width)."""
        keys, flags, row_indices = batch.keys, batch.layout_flags, np.arange(len(batch))
        state, tokens = Activations(context=context), row_indices
        if ops.is_training and self.token_dropout:
            state.is_dropped = np.random.random(len(batch)) < self.token_dropout
        if self.coupled_gates and self.hidden_width and context is None:
            # Stage 2 runs once for each distinct input, so equal tokens in a batch share a dropout mask.
            input_keys = compute_input_keys(keys, flags)
            if state.is_dropped is not None:
                input_keys[state.is_dropped] = 0
            tokens, row_indices = find_unique_keys(input_keys)
            state.is_dropped = None if state.is_dropped is None else state.is_dropped[tokens]
        if self.embedders:
            first_indices, inverse = find_unique_keys(keys[tokens])
            unique = self.encode_texts(batch.get_token_texts(tokens[first_indices]), ops)
            state.hidden = ops.gather_rows(unique.hidden, inverse)
            state.skip_logits = ops.gather_rows(unique.skip_logits, inverse) if self.skip_connection else None
        self.encode_layout(state, flags[tokens], ops)
        return self.encode_sequences(state, row_indices, batch.sequence_offsets, ops)
