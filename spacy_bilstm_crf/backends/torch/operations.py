"""The layers' operations in torch, for one pass through the network."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import groupby
from operator import attrgetter
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...model.embeddings.vocabulary import MAX_VOCABULARY_SIZE
from ...model.layers import CONTEXT_WINDOW_RADIUS, SKIP_TARGET_COUNT, BiLSTM, InputProjection, OutputLayer
from ...model.operations import Operations
from .modules import ParameterTree
from .recurrence import TorchBiLSTM

# The layers with large products. The others gain little from bfloat16, and emissions need full precision.
_MIXED_PRECISION_LAYERS = InputProjection.name, BiLSTM.name, OutputLayer.mlp_name


def enable_mixed_precision(enabled: bool = True) -> AbstractContextManager:
    """Autocast to bfloat16 if `enabled` and the processor has instructions for it. Otherwise it is slower."""
    return torch.autocast("cpu", enabled=enabled and bool(torch.cpu.get_capabilities().get("avx512_bf16")))


class TorchOperations(Operations):
    def __init__(self, tree: ParameterTree, dropout: float = 0.0, grow_vocabulary: bool = False) -> None:
        self.tables, self.is_training = tree.tables, tree.training
        self._tree, self._dropout, self._grow_vocabulary = tree, dropout, grow_vocabulary

    def find_rows(self, layer: str, keys: np.ndarray, max_size: int = MAX_VOCABULARY_SIZE) -> np.ndarray:
        if self._grow_vocabulary:
            self._tree.extend_vocabulary(layer, keys, max_size)
        return super().find_rows(layer, keys)

    def apply_dropout(self, values: Tensor, rate_scale: float = 1.0) -> Tensor:
        rate = rate_scale * self._dropout
        if not rate or not values.is_cpu:
            return functional.dropout(values, rate)
        # A CPU samples serially, so each 64-bit sample is split among four values.
        samples = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        noise = samples.view(torch.int16)[: values.numel()].view_as(values).float()
        return values * noise.ge_((rate - 0.5) * 2**16).mul_(1 / (1 - rate))

    def from_numpy(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, device=self._tree.device)

    def get_parameter(self, name: str) -> Tensor:
        return self._tree.get_effective_parameter(name)

    def embed_rows(self, layer: str, row_indices: np.ndarray) -> Tensor:
        table = self.get_parameter(f"{layer}.weight")
        # A sparse gradient, added to the dense one, saves a CPU from zeroing a whole table at each step.
        is_sparse = table.is_cpu and len(row_indices) < len(table)
        return functional.embedding(self.from_numpy(row_indices), table, padding_idx=0, sparse=is_sparse)

    def gather_rows(self, values: Tensor, row_indices: np.ndarray) -> Tensor:
        return values.index_select(0, self.from_numpy(row_indices.astype(np.int64, copy=False)))

    def concatenate_columns(self, blocks: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(blocks), dim=1)

    def apply_linear(self, layer: str, inputs: Tensor) -> Tensor:
        weight, bias = self.get_parameter(f"{layer}.weight"), self.get_parameter(f"{layer}.bias")
        with self._select_precision(layer, inputs):
            return functional.linear(inputs, weight, bias).float()

    def project_embeddings(self, layer: str, blocks: Sequence[Tensor]) -> Tensor:
        # Separate products for the frozen blocks spare the backward pass their input gradient.
        runs = [self.concatenate_columns([*run]) for _, run in groupby(blocks, attrgetter("requires_grad"))]
        weights = self.get_parameter(f"{layer}.weight").split([run.shape[1] for run in runs], 1)
        outputs = self.get_parameter(f"{layer}.bias")
        with self._select_precision(layer, outputs):
            for run, weight in zip(runs, weights):
                outputs = torch.addmm(outputs, self.apply_dropout(run), weight.T)
        return outputs.float()

    def apply_character_cnn(
        self, layer: str, rows: np.ndarray, windows: np.ndarray, offsets: np.ndarray, dropout_scale: float
    ) -> Tensor:
        embedded = self.apply_dropout(self.embed_rows(f"{layer}.embedding", rows), dropout_scale)
        width = self.get_parameter(f"{layer}.filters.weight").shape[1] // embedded.shape[1]
        inputs = torch.cat([embedded[shift : len(rows) - width + shift] for shift in range(width)], 1)
        responses, starts = self.apply_linear(f"{layer}.filters", inputs), self.from_numpy(offsets[:-1])
        return functional.embedding_bag(self.from_numpy(windows), responses, starts, mode="max")

    def apply_gelu_layer_norm(self, values: Tensor, rms: float) -> Tensor:
        return rms * functional.layer_norm(functional.gelu(values), values.shape[1:])

    def prepare_lstm_inputs(self, layer: str, inputs: Tensor) -> Tensor:
        with self._select_precision(layer, inputs):
            return cast(TorchBiLSTM, self._tree.get_submodule(layer)).prepare_inputs(inputs)

    def run_bilstm(
        self, layer: str, prepared: Tensor, row_indices: np.ndarray, offsets: np.ndarray
    ) -> Tensor:
        with self._select_precision(layer, prepared):
            return self._tree.get_submodule(layer)(prepared, row_indices, offsets).float()

    def dequantize_states(self, layer: str, states: Tensor) -> Tensor:
        return states

    def add_skip_logits(
        self, emissions: Tensor, skip_logits: Tensor, row_indices: np.ndarray, offsets: np.ndarray
    ) -> Tensor:
        logits = self.gather_rows(skip_logits, row_indices)
        for_self, for_next, for_previous, for_window = logits.chunk(SKIP_TARGET_COUNT, dim=1)
        tokens = np.arange(len(logits))
        starts, stops = (boundaries.repeat(np.diff(offsets)) for boundaries in (offsets[:-1], offsets[1:]))
        window_starts = np.maximum(tokens - CONTEXT_WINDOW_RADIUS, starts)
        sizes = np.minimum(tokens + CONTEXT_WINDOW_RADIUS + 1, stops) - window_starts
        bag_offsets = sizes.cumsum() - sizes
        members = np.arange(sizes.sum()) + (window_starts - bag_offsets).repeat(sizes)
        totals = functional.embedding_bag(self.from_numpy(members), for_window, self.from_numpy(bag_offsets))
        has_previous = self.from_numpy(tokens > starts)[:, None]  # No logits cross a sequence boundary.
        totals = (
            totals + for_self + for_next.roll(1, 0) * has_previous + (for_previous * has_previous).roll(-1, 0)
        )
        return emissions + totals @ self._tree.tag_factors.T

    def _select_precision(self, layer: str, inputs: Tensor) -> AbstractContextManager:
        is_enabled = (
            self._tree.config.mixed_precision and self.is_training and layer in _MIXED_PRECISION_LAYERS
        )
        return enable_mixed_precision(is_enabled and inputs.is_cpu)
