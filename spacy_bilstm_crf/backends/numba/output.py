"""The kernels that turn quantized LSTM states and skip logits into emissions."""

from collections.abc import Mapping

import numpy as np

from ...compiled.jit import jit
from ...compiled.simd import LANES, allocate_zeros, load, maximum, store, store_masked, to_float32
from ...model.crf.scheme import count_labels, get_label_tags
from ...model.layers import CONTEXT_WINDOW_RADIUS, SKIP_TARGET_COUNT
from ...model.parameters import LSTMShape
from .linear import BLOCK_ROWS, Linear, multiply_float_rows
from .matmul import multiply_packed, pack_int8
from .recurrence import pad_state_weights


class FusedOutput:
    """`Operations.apply_output_layers` for int8 states. One product serves the MLP and the direct path."""

    def __init__(
        self, parameters: Mapping[str, np.ndarray], layer: str, mlp_layer: str | None, lstm: LSTMShape
    ) -> None:
        weight, mlp_bias = parameters[f"{layer}.weight"], np.zeros(0, np.float32)
        state_width = parameters[f"{mlp_layer or layer}.weight"].shape[1]
        state_weight, mlp_output_weight = np.hsplit(weight, [state_width])
        if mlp_layer is not None:
            padding = -mlp_output_weight.shape[1] % LANES
            mlp_weight = np.pad(parameters[f"{mlp_layer}.weight"], [(0, padding), (0, 0)])
            state_weight = np.concatenate([mlp_weight, state_weight])
            mlp_bias = np.pad(parameters[f"{mlp_layer}.bias"], (0, padding))
        self._tag_count = len(weight)
        mlp_output = Linear(mlp_output_weight, parameters[f"{layer}.bias"], use_int8=lstm.is_coupled)
        self._arrays = (
            *pack_int8(pad_state_weights(state_weight, lstm.group_width)),
            mlp_bias,
            *mlp_output.arrays,
        )

    def __call__(self, states: np.ndarray) -> np.ndarray:
        emissions = np.empty((len(states), self._tag_count), np.float32)
        _compute_emissions(states, *self._arrays, emissions)
        return emissions


@jit(allocates=True)
def _compute_emissions(
    states: np.ndarray,
    packed: np.ndarray,
    scales: np.ndarray,
    mlp_bias: np.ndarray,
    mlp_output_packed: np.ndarray,
    mlp_output_scales: np.ndarray,
    tag_bias: np.ndarray,
    emissions: np.ndarray,
) -> None:
    mlp_width, block_rows = len(mlp_bias), BLOCK_ROWS if len(states) > BLOCK_ROWS else len(states)
    sums = allocate_zeros((block_rows, len(scales)), np.int32)
    mlp_hidden = allocate_zeros((block_rows, mlp_width), np.float32)
    mlp_quantized = allocate_zeros((block_rows, mlp_width), mlp_output_packed.dtype)
    mlp_scales = allocate_zeros((block_rows,), np.float32)
    mlp_sums = allocate_zeros((block_rows, len(tag_bias)), np.int32)
    for start in range(0, len(states), BLOCK_ROWS):
        block = states[start : start + BLOCK_ROWS]
        multiply_packed(block, len(block), packed, sums)
        for row in range(len(block)):
            for column in range(0, mlp_width, LANES):
                value = to_float32(load(sums, (row, column))) * load(scales, column) + load(mlp_bias, column)
                store(mlp_hidden, (row, column), maximum(value, 0))
        multiply_float_rows(mlp_hidden[: len(block)], mlp_output_packed, mlp_quantized, mlp_scales, mlp_sums)
        for row in range(len(block)):
            for column in range(0, len(tag_bias), LANES):
                direct = to_float32(load(sums, (row, mlp_width + column))) * load(scales, mlp_width + column)
                value = to_float32(load(mlp_sums, (row, column))) * load(mlp_output_scales, column)
                value = value * mlp_scales[row] + load(tag_bias, column)
                store_masked(emissions, (start + row, column), value + direct)


@jit(allocates=True)
def accumulate_skip_logits(
    emissions: np.ndarray, logits: np.ndarray, rows: np.ndarray, offsets: np.ndarray
) -> None:
    """Add the pooled skip `logits` to `emissions`, in place. Token i has the row `rows[i]` of `logits`."""
    tag_count, factor_count = emissions.shape[1], logits.shape[1] // SKIP_TARGET_COUNT
    label_count, radius, window_column = count_labels(tag_count), CONTEXT_WINDOW_RADIUS, 3 * factor_count
    window_sums = allocate_zeros((factor_count,), np.float64)
    totals = allocate_zeros((factor_count,), np.float32)
    for sequence in range(len(offsets) - 1):
        start, stop = offsets[sequence], offsets[sequence + 1]
        for factor in range(factor_count):
            window_sums[factor] = 0
            for token in range(start, min(start + radius, stop)):
                window_sums[factor] += logits[rows[token], window_column + factor]
        for token in range(start, stop):
            window_weight = 1 / (min(token + radius + 1, stop) - max(token - radius, start))
            for factor in range(factor_count):
                if token + radius < stop:
                    window_sums[factor] += logits[rows[token + radius], window_column + factor]
                if token - radius > start:
                    window_sums[factor] -= logits[rows[token - radius - 1], window_column + factor]
                totals[factor] = window_weight * window_sums[factor] + logits[rows[token], factor]
                if token > start:
                    totals[factor] += logits[rows[token - 1], factor_count + factor]
                if token + 1 < stop:
                    totals[factor] += logits[rows[token + 1], 2 * factor_count + factor]
            for label in range(label_count):
                for prefix, tag in enumerate(get_label_tags(label, tag_count)):
                    emissions[token, tag] += totals[label] + totals[label_count + prefix]
