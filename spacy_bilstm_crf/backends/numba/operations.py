"""The layers' operations in NumPy and Numba. Each gives a row the same result in any batch."""

from collections.abc import Sequence

import numpy as np

from ...compiled.jit import jit
from ...compiled.simd import LANES, load_masked, maximum, minimum, reduce_sum, store_masked, to_float32
from ...model.layers import BiLSTM
from ...model.operations import Operations
from ...model.weights import Weights
from .linear import Linear
from .output import FusedOutput, accumulate_skip_logits
from .recurrence import QuantizedBiLSTM

_LAYER_NORM_EPSILON = 1e-5  # as in torch
# For x >= 0, erf(x) is within 3e-7 of 1 - polynomial(x) ** -16 (Abramowitz and Stegun, 7.1.28).
_ERF_COEFFICIENTS = 0.0000430638, 0.0002765672, 0.0001520143, 0.0092705272, 0.0422820123, 0.0705230784, 1.0
_ERF_SATURATION = 5


class NumbaOperations(Operations):
    """Each layer's weights are quantized and packed on first use."""

    def __init__(self, weights: Weights) -> None:
        self.tables, self._parameters = weights.tables, weights.parameters
        self._filter_tables: dict[str, np.ndarray] = {}
        self._linear_layers: dict[str, Linear] = {}
        self._lstms: dict[str, QuantizedBiLSTM] = {}
        self._fused_output: FusedOutput | None = None

    def from_numpy(self, values: np.ndarray) -> np.ndarray:
        return values

    def get_parameter(self, name: str) -> np.ndarray:
        return self._parameters[name]

    def embed_rows(self, layer: str, row_indices: np.ndarray) -> np.ndarray:
        return self._parameters[f"{layer}.weight"].take(row_indices, axis=0)

    def gather_rows(self, values: np.ndarray, row_indices: np.ndarray) -> np.ndarray:
        return values.take(row_indices, axis=0)

    def concatenate_columns(self, blocks: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(blocks, axis=1)

    def apply_linear(self, layer: str, inputs: np.ndarray) -> np.ndarray:
        if layer not in self._linear_layers:
            weight, bias = self._parameters[f"{layer}.weight"], self._parameters[f"{layer}.bias"]
            self._linear_layers[layer] = Linear(weight, bias)
        return self._linear_layers[layer](inputs)

    def apply_character_cnn(
        self, layer: str, rows: np.ndarray, windows: np.ndarray, offsets: np.ndarray, dropout_scale: float
    ) -> np.ndarray:
        if layer not in self._filter_tables:
            # The filters are linear, so each character's response at each window position is precomputed.
            embedding, weight = (
                self._parameters[f"{layer}.{name}.weight"] for name in ("embedding", "filters")
            )
            by_position = weight.reshape(len(weight), -1, embedding.shape[1]).transpose(1, 2, 0)
            table = embedding.astype(np.float64) @ by_position
            table[0] += self._parameters[f"{layer}.filters.bias"]
            self._filter_tables[layer] = table.astype(np.float32)
        table = self._filter_tables[layer]
        maxima = np.empty((len(offsets) - 1, table.shape[2]), np.float32)
        _pool_filter_responses(table, rows, windows, offsets, maxima)
        return maxima

    def apply_gelu_layer_norm(self, values: np.ndarray, rms: float) -> np.ndarray:
        outputs = np.empty(values.shape, np.float32)
        _compute_gelu_layer_norm(values, rms, outputs)
        return outputs

    def prepare_lstm_inputs(self, layer: str, inputs: np.ndarray) -> np.ndarray:
        if layer not in self._lstms:
            self._lstms[layer] = QuantizedBiLSTM(self._parameters, layer)
        return self._lstms[layer].compute_gate_inputs(inputs)

    def run_bilstm(
        self, layer: str, prepared: np.ndarray, row_indices: np.ndarray, offsets: np.ndarray
    ) -> np.ndarray:
        return self._lstms[layer].compute_states(prepared, row_indices, offsets)

    def dequantize_states(self, layer: str, states: np.ndarray) -> np.ndarray:
        return self._lstms[layer].dequantize_states(states)

    def apply_output_layers(self, layer: str, mlp_layer: str | None, hidden: np.ndarray) -> np.ndarray:
        if hidden.dtype != np.int8:
            return super().apply_output_layers(layer, mlp_layer, hidden)
        if self._fused_output is None:
            self._fused_output = FusedOutput(
                self._parameters, layer, mlp_layer, self._lstms[BiLSTM.name].shape
            )
        return self._fused_output(hidden)

    def add_skip_logits(
        self, emissions: np.ndarray, skip_logits: np.ndarray, row_indices: np.ndarray, offsets: np.ndarray
    ) -> np.ndarray:
        accumulate_skip_logits(emissions, skip_logits, row_indices, offsets)
        return emissions


@jit()
def _pool_filter_responses(
    table: np.ndarray, rows: np.ndarray, windows: np.ndarray, offsets: np.ndarray, maxima: np.ndarray
) -> None:
    for token in range(len(maxima)):
        for column in range(0, maxima.shape[1], LANES):
            running = to_float32(-np.inf)
            for index in range(offsets[token], offsets[token + 1]):
                response = to_float32(0)
                for position in range(len(table)):
                    response += load_masked(table, (position, rows[windows[index] + position], column), 0)
                running = maximum(running, response)
            store_masked(maxima, (token, column), running)


@jit()
def _compute_gelu_layer_norm(values: np.ndarray, rms: float, outputs: np.ndarray) -> None:
    row_count, width = values.shape
    for row in range(row_count):
        sums = squares = to_float32(0)
        for column in range(0, width, LANES):
            value = load_masked(values, (row, column), 0)
            magnitude = maximum(value, 0 - value)
            x, power = minimum(magnitude * 0.5**0.5, _ERF_SATURATION), to_float32(0)
            for coefficient in _ERF_COEFFICIENTS:
                power = power * x + coefficient
            for _ in range(4):
                power = power * power
            value = 0.5 * (value + magnitude - magnitude / power)
            store_masked(outputs, (row, column), value)
            sums = sums + value
        mean = reduce_sum(sums) / width
        for column in range(0, width, LANES):
            deviation = load_masked(outputs, (row, column), mean) - mean
            squares = squares + deviation * deviation
        scale = rms * (reduce_sum(squares) / width + _LAYER_NORM_EPSILON) ** -0.5
        for column in range(0, width, LANES):
            store_masked(outputs, (row, column), (load_masked(outputs, (row, column), 0) - mean) * scale)
