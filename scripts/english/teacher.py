"""A batched reimplementation of the entity recognizer of `en_core_web_trf`.

Only the pipeline's weight files are read, because its libraries have no build for Python 3.15.
"""

import io
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import spacy
import srsly
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from ..pretraining.records import SpanTuple

TOKENIZER_NAME = "FacebookAI/roberta-base"
# The parser's actions are Begin for each of these labels, then In, Last and Unit, an unused action, and Out.
LABELS = (
    *("ORG", "DATE", "PERSON", "GPE", "MONEY", "CARDINAL", "NORP", "PERCENT", "WORK_OF_ART"),
    *("LOC", "TIME", "QUANTITY", "FAC", "EVENT", "ORDINAL", "PRODUCT", "LAW", "LANGUAGE"),
)
_BEGIN, _IN, _LAST, _UNIT, _OUT = range(5)
_BOS_ID, _PADDING_ID, _EOS_ID = range(3)
_MAX_SEQUENCE_PIECES = 512
_MAX_BATCH_PIECES = 1500
_LAYER_COUNT = 12
_HEAD_COUNT = 12


class TeacherInput(NamedTuple):
    """A text as spaCy tokens and RoBERTa word pieces."""

    tokens: np.ndarray  # (token_count, 3): start offset, end offset, and whether the token ends a line.
    pieces: np.ndarray  # (piece_count, 2): piece ID and token index, which is token_count for BOS and EOS.


class TeacherTokenizer:
    """Splits text with spaCy's English tokenizer, and each token with `piece_tokenizer`."""

    def __init__(self, piece_tokenizer: Tokenizer) -> None:
        self._tokenizer = spacy.blank("en").tokenizer
        self._encode_token = cache(lambda text: piece_tokenizer.encode(text, add_special_tokens=False).ids)

    def encode_text(self, text: str) -> TeacherInput | None:
        """Encode `text`, or return None if it is blank or exceeds the transformer's sequence length."""
        tokens: list[list[int]] = []
        pieces: list[tuple[int, int]] = []
        leading_space = ""
        for token in self._tokenizer(text):
            if not token.is_space:
                pieces += [
                    (piece_id, len(tokens)) for piece_id in self._encode_token(leading_space + token.text)
                ]
                tokens.append([token.idx, token.idx + len(token), False])
            elif tokens and "\n" in token.text:
                tokens[-1][2] = True
            leading_space = token.whitespace_
        if not tokens or len(pieces) + 2 > _MAX_SEQUENCE_PIECES:
            return None
        tokens[-1][2] = True
        pieces = [(_BOS_ID, len(tokens)), *pieces, (_EOS_ID, len(tokens))]
        return TeacherInput(np.array(tokens, np.int32), np.array(pieces, np.int32))


def read_weights(pipeline_directory: Path) -> dict[str, Tensor]:
    """Read the `transformer` and `ner` weights from `pipeline_directory`, which contains config.cfg."""
    shims = srsly.read_msgpack(pipeline_directory / "transformer" / "model")["shims"]
    state = srsly.msgpack_loads(next(node_shims[0] for node_shims in shims if node_shims))["state"]
    encoder = torch.load(io.BytesIO(state), map_location="cpu", weights_only=True)
    weights = {name.removeprefix("curated_encoder."): value for name, value in encoder.items()}
    recognizer = srsly.read_msgpack(pipeline_directory / "ner" / "model")
    for node, parameters in zip(recognizer["nodes"], recognizer["params"]):
        weights |= {f"{node['name']}.{name}": torch.tensor(value) for name, value in parameters.items()}
    return weights


class TransformerTeacher:
    """RoBERTa and spaCy's transition-based entity recognizer, on the torch device `device`."""

    def __init__(self, weights: Mapping[str, Tensor], device: str) -> None:
        dtype = torch.float32 if device == "cpu" else torch.float16
        self._weights = {name: value.to(device, dtype) for name, value in weights.items()}
        self._device = device

    @torch.inference_mode()
    def predict_entities(self, inputs: Sequence[TeacherInput]) -> list[list[SpanTuple]]:
        """Return the entities of each of `inputs`, with character offsets. None crosses a line break."""
        entities: list[list[SpanTuple]] = [[] for _ in inputs]
        pending_indices = sorted(range(len(inputs)), key=lambda index: -len(inputs[index].pieces))
        while pending_indices:
            batch_size = _MAX_BATCH_PIECES // len(inputs[pending_indices[0]].pieces)
            batch_indices, pending_indices = pending_indices[:batch_size], pending_indices[batch_size:]
            for row, start, end, label_index in self._predict_batch(
                [inputs[index] for index in batch_indices]
            ):
                entities[batch_indices[row]].append((start, end, LABELS[label_index]))
        return entities

    def _predict_batch(self, batch: Sequence[TeacherInput]) -> list[list[int]]:
        """Return the index in `batch`, start offset, end offset and label index of each entity."""
        tokens = _pad_arrays([text.tokens for text in batch], (0, 0, 1))
        pieces = _pad_arrays([text.pieces for text in batch], (_PADDING_ID, tokens.shape[1]))
        piece_ids, token_indices = torch.as_tensor(pieces, device=self._device).unbind(2)
        ends_line = torch.as_tensor(tokens[:, :, 2] > 0, device=self._device)
        token_vectors = _pool_pieces(self._encode_pieces(piece_ids), token_indices, tokens.shape[1])
        actions = self._decode_actions(token_vectors, ends_line).numpy(force=True)
        action_types, label_indices = np.divmod(actions, len(LABELS))
        action_types[tokens[:, :, 1] == 0] = _OUT
        is_start, is_end = np.isin(action_types, (_BEGIN, _UNIT)), np.isin(action_types, (_LAST, _UNIT))
        columns = is_start.nonzero()[0], tokens[is_start, 0], tokens[is_end, 1], label_indices[is_start]
        return np.stack(columns, 1).tolist()

    def _apply_linear(self, inputs: Tensor, layer_name: str) -> Tensor:
        weight, bias = self._weights[f"{layer_name}.weight"], self._weights[f"{layer_name}.bias"]
        return functional.linear(inputs, weight, bias)

    def _apply_layer_norm(self, inputs: Tensor, layer_name: str) -> Tensor:
        weight, bias = self._weights[f"{layer_name}.weight"], self._weights[f"{layer_name}.bias"]
        return functional.layer_norm(inputs, inputs.shape[-1:], weight, bias)

    def _encode_pieces(self, piece_ids: Tensor) -> Tensor:
        """Run RoBERTa on `piece_ids` (batch_size, piece_count). Returns (batch_size, piece_count, 768)."""
        positions = self._weights["embeddings.inner.position_embeddings.weight"][_PADDING_ID + 1 :]
        states = self._weights["embeddings.inner.word_embeddings.weight"][piece_ids]
        states += positions[: piece_ids.shape[1]]
        states += self._weights["embeddings.inner.token_type_embeddings.weight"]
        states = self._apply_layer_norm(states, "embeddings.inner.layer_norm")
        attention_mask = (piece_ids != _PADDING_ID)[:, None, None]
        for layer in (f"layers.{index}" for index in range(_LAYER_COUNT)):
            heads = self._apply_linear(states, f"{layer}.mha.input").view(
                *piece_ids.shape, 3, _HEAD_COUNT, -1
            )
            queries, keys, values = heads.permute(2, 0, 3, 1, 4)
            attention = functional.scaled_dot_product_attention(queries, keys, values, attention_mask)
            states = states + self._apply_linear(attention.transpose(1, 2).flatten(2), f"{layer}.mha.output")
            states = self._apply_layer_norm(states, f"{layer}.attn_output_layernorm")
            hidden = functional.gelu(self._apply_linear(states, f"{layer}.ffn.intermediate"))
            states = states + self._apply_linear(hidden, f"{layer}.ffn.output")
            states = self._apply_layer_norm(states, f"{layer}.ffn_output_layernorm")
        return states

    def _decode_actions(self, token_vectors: Tensor, ends_line: Tensor) -> Tensor:
        """Run spaCy's greedy transition system on all texts at once. Returns (batch_size, token_count).

        An action is scored from the current token and, inside an entity, its first and previous tokens.
        """
        weights = self._weights
        hidden = functional.linear(token_vectors, weights["linear.W"], weights["linear.b"]).float()
        # (token_count, 3 context features, batch_size, action_count, maxout_pieces)
        features = torch.einsum("twh,fmph->wftmp", hidden, weights["precomputable_affine.W"].float())
        empty_context = weights["precomputable_affine.pad"][0, 1:].sum(0)
        action_ids = torch.arange(features.shape[3], device=token_vectors.device)
        action_types, labels = action_ids // len(LABELS), action_ids % len(LABELS)
        is_valid_outside = (action_types == _BEGIN) | (action_types == _UNIT) | (action_ids == action_ids[-1])
        is_continuation, is_non_final = (action_types == _IN) | (action_types == _LAST), action_types <= _IN
        action, start_features = action_ids[-1].expand(len(token_vectors)), features[0, 1]
        actions = []
        for index in range(len(features)):
            is_inside = is_non_final[action][:, None]
            context = torch.where(
                is_inside[..., None], start_features + features[index - 1, 2], empty_context
            )
            scores = (features[index, 0] + context + weights["precomputable_affine.b"]).amax(2)
            is_valid_inside = is_continuation & (labels == labels[action][:, None])
            is_valid = torch.where(is_inside, is_valid_inside, is_valid_outside)
            is_valid &= ~(is_non_final & ends_line[:, index, None])
            start_features = torch.where(is_inside[..., None], start_features, features[index, 1])
            action = scores.masked_fill(~is_valid, -torch.inf).argmax(1)
            actions.append(action)
        return torch.stack(actions, 1)


def _pool_pieces(states: Tensor, token_indices: Tensor, token_count: int) -> Tensor:
    """Average `states` (batch_size, piece_count, width) by token, to (batch_size, token_count, width)."""
    alignment = (token_indices[:, None] == torch.arange(token_count, device=states.device)[:, None]).to(
        states
    )
    return (alignment / alignment.sum(2, keepdim=True).clamp(min=1)) @ states


def _pad_arrays(arrays: Sequence[np.ndarray], padding_row: tuple[int, ...]) -> np.ndarray:
    padded = np.full((len(arrays), max(map(len, arrays)), len(padding_row)), padding_row)
    for row, array in zip(padded, arrays):
        row[: len(array)] = array
    return padded
