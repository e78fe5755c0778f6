"""Character encoders, which embed a token from its case-sensitive characters."""

from dataclasses import dataclass

import numpy as np

from ...compiled.jit import jit
from ..operations import Array, LookupTables, Operations
from ..parameters import LSTMShape, ParameterSpec, define_bilstm, define_glorot_layer, sample_embedding
from .character_batch import CharacterBatch
from .embedder import EmbeddingResources, TokenEmbedder
from .vocabulary import Vocabulary

# Pads both sides of a token. It is above the last code point, so no text contains it.
PADDING_CHARACTER = 0x110000


@dataclass(frozen=True)
class CharacterEncoder(TokenEmbedder):
    embedding_width: int

    def build_tables(self, name: str, resources: EmbeddingResources, tables: LookupTables) -> None:
        characters = np.append(resources.words.characters, PADDING_CHARACTER).astype(np.uint64)
        tables.vocabularies[f"{name}.embedding"] = Vocabulary.from_counts(
            characters, np.ones(len(characters))
        )

    def define_parameters(self, name: str, tables: LookupTables) -> dict[str, ParameterSpec]:
        shape = tables.vocabularies[f"{name}.embedding"].row_count, self.embedding_width
        return {f"{name}.embedding.weight": ParameterSpec(shape, sample_embedding)}


@dataclass(frozen=True)
class CharacterCNN(CharacterEncoder):
    """Filters of `window` characters, centred on each character, and max-pooled over the token.

    dropout_scale: the factor on the training dropout rate for the character embeddings.
    """

    filter_count: int
    window: int
    dropout_scale: float = 1.0

    def define_parameters(self, name: str, tables: LookupTables) -> dict[str, ParameterSpec]:
        filters = define_glorot_layer(
            f"{name}.filters", self.window * self.embedding_width, self.filter_count
        )
        return super().define_parameters(name, tables) | filters

    def get_output_width(self, name: str, tables: LookupTables) -> int:
        return self.filter_count

    def embed_tokens(self, name: str, tokens: CharacterBatch, ops: Operations) -> list[Array]:
        padding, windows = self.window // 2, np.empty(len(tokens.characters), np.int64)
        padded = np.empty(len(windows) + padding * len(tokens) + self.window, np.uint64)
        _pad_tokens(tokens.characters, tokens.offsets, padding, padded, windows)
        rows = ops.find_rows(f"{name}.embedding", padded)
        return [ops.apply_character_cnn(name, rows, windows, tokens.offsets, self.dropout_scale)]


@dataclass(frozen=True)
class CharacterBiLSTM(CharacterEncoder):
    """The final state of an LSTM in each direction."""

    hidden_width: int

    def define_parameters(self, name: str, tables: LookupTables) -> dict[str, ParameterSpec]:
        lstm = define_bilstm(f"{name}.lstm", self.embedding_width, LSTMShape(self.hidden_width))
        return super().define_parameters(name, tables) | lstm

    def get_output_width(self, name: str, tables: LookupTables) -> int:
        return 2 * self.hidden_width

    def embed_tokens(self, name: str, tokens: CharacterBatch, ops: Operations) -> list[Array]:
        layer, offsets = f"{name}.lstm", tokens.offsets
        rows = ops.find_rows(f"{name}.embedding", tokens.characters.astype(np.uint64))
        embedded = ops.apply_dropout(ops.embed_rows(f"{name}.embedding", rows))
        states = ops.run_bilstm(
            layer, ops.prepare_lstm_inputs(layer, embedded), np.arange(offsets[-1]), offsets
        )
        states = ops.dequantize_states(layer, states)  # (character_count, 2 * hidden_width)
        forward, backward = states[:, : self.hidden_width], states[:, self.hidden_width :]
        return [ops.gather_rows(forward, offsets[1:] - 1), ops.gather_rows(backward, offsets[:-1])]


@jit()
def _pad_tokens(
    characters: np.ndarray, offsets: np.ndarray, padding: int, padded: np.ndarray, windows: np.ndarray
) -> None:
    """Fill `padded` with the tokens, `padding` apart, and `windows` with each character's window start."""
    for index in range(len(padded)):
        padded[index] = PADDING_CHARACTER
    for token in range(len(offsets) - 1):
        for index in range(offsets[token], offsets[token + 1]):
            windows[index] = index + padding * token
            padded[windows[index] + padding] = characters[index]
