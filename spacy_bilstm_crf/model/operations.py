"""The operations in which the layers are written. The Numba and torch backends each implement them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .embeddings.vector_table import VectorTable
from .embeddings.vocabulary import MAX_VOCABULARY_SIZE, Vocabulary

# A NumPy array or a torch tensor, of shape (row_count, width). Both support `+`, `*`, `@` and slicing.
type Array = Any


class LookupTables(NamedTuple):
    """A model's non-trainable tables, by saved name. They stay on the host."""

    vectors: dict[str, VectorTable]
    vocabularies: dict[str, Vocabulary]


class Operations(ABC):
    """Operations over one model's weights, which `layer` arguments name. The defaults suit inference."""

    tables: LookupTables
    is_training = False

    def find_rows(self, layer: str, keys: np.ndarray, max_size: int = MAX_VOCABULARY_SIZE) -> np.ndarray:
        """Return each key's embedding row. Training may first extend the vocabulary, up to `max_size`."""
        return self.tables.vocabularies[layer].find_rows(keys)

    def apply_dropout(self, values: Array, rate_scale: float = 1.0) -> Array:
        """In training, apply dropout at `rate_scale` times the step's rate."""
        return values

    def project_embeddings(self, layer: str, blocks: Sequence[Array]) -> Array:
        """Apply dropout and the linear `layer` to the concatenation of `blocks`."""
        return self.apply_linear(layer, self.apply_dropout(self.concatenate_columns(blocks)))

    def apply_output_layers(self, layer: str, mlp_layer: str | None, hidden: Array) -> Array:
        """Apply the linear `layer` to `hidden`, concatenated with its ReLU `mlp_layer` if there is one."""
        if mlp_layer is not None:
            hidden = self.concatenate_columns([hidden, self.apply_linear(mlp_layer, hidden).clip(min=0)])
        return self.apply_linear(layer, hidden)

    @abstractmethod
    def from_numpy(self, values: np.ndarray) -> Array: ...

    @abstractmethod
    def get_parameter(self, name: str) -> Array: ...

    @abstractmethod
    def embed_rows(self, layer: str, row_indices: np.ndarray) -> Array: ...

    @abstractmethod
    def gather_rows(self, values: Array, row_indices: np.ndarray) -> Array: ...

    @abstractmethod
    def concatenate_columns(self, blocks: Sequence[Array]) -> Array: ...

    @abstractmethod
    def apply_linear(self, layer: str, inputs: Array) -> Array: ...

    @abstractmethod
    def apply_character_cnn(
        self, layer: str, rows: np.ndarray, windows: np.ndarray, offsets: np.ndarray, dropout_scale: float
    ) -> Array:
        """Embed `rows`, apply the filters, and max-pool the windows that start at each token's `windows`.

        Token i has `windows[offsets[i]:offsets[i + 1]]`, which are indices into `rows`.
        """

    @abstractmethod
    def apply_gelu_layer_norm(self, values: Array, rms: float) -> Array:
        """Apply GELU, then layer normalization to the constant `rms`."""

    @abstractmethod
    def prepare_lstm_inputs(self, layer: str, inputs: Array) -> Array:
        """Do the part of a BiLSTM that treats each row of `inputs` independently, and so can be cached."""

    @abstractmethod
    def run_bilstm(self, layer: str, prepared: Array, row_indices: np.ndarray, offsets: np.ndarray) -> Array:
        """Return both directions' states, possibly quantized. Step i reads `prepared[row_indices[i]]`."""

    @abstractmethod
    def dequantize_states(self, layer: str, states: Array) -> Array:
        """Convert the result of `run_bilstm` to float32, of shape (step_count, 2 * hidden_width)."""

    @abstractmethod
    def add_skip_logits(
        self, emissions: Array, skip_logits: Array, row_indices: np.ndarray, offsets: np.ndarray
    ) -> Array:
        """Add the pooled logits of `SkipConnection` to `emissions`. Token i has row `row_indices[i]`."""
