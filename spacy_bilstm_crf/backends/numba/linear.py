"""A linear layer on the integer product. Unlike BLAS, it gives a row the same result in any batch."""

import numpy as np

from ...compiled.jit import jit
from ...compiled.simd import (
    LANES,
    allocate_zeros,
    load,
    load_masked,
    maximum,
    minimum,
    reduce_max,
    store,
    store_masked,
    to_float32,
)
from .matmul import INPUT_MAX, STATE_MAX, STATE_ZERO, multiply_packed, pack_int8, pack_int16

BLOCK_ROWS = 32  # A block's integers fit in the processor's cache.
_INT16_MAX = 2**15 - 1


class Linear:
    """Computes `inputs @ weight.T + bias`, quantizing each input row with its own scale.

    `use_int8` is nearly twice as fast as int16, and adds an error of a few percent.
    """

    def __init__(self, weight: np.ndarray, bias: np.ndarray, use_int8: bool = False) -> None:
        packed, scales = (pack_int8 if use_int8 else pack_int16)(weight)
        self.arrays = packed, scales, np.pad(bias, (0, len(scales) - len(bias))).astype(np.float32)
        self.width = len(bias)

    def __call__(self, inputs: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        """`dtype` is float32, or int16 to round and saturate the outputs."""
        outputs: np.ndarray = np.empty((len(inputs), self.width), dtype)
        _apply_packed_linear(np.ascontiguousarray(inputs, np.float32), *self.arrays, outputs)
        return outputs


@jit(internal=True)
def multiply_float_rows(
    inputs: np.ndarray, packed: np.ndarray, quantized: np.ndarray, input_scales: np.ndarray, sums: np.ndarray
) -> None:
    """Quantize `inputs` into `quantized` and `input_scales`, and multiply by `packed` into `sums`."""
    input_max, zero_point = (STATE_MAX, STATE_ZERO) if packed.itemsize == 1 else (INPUT_MAX, 0)
    row_count, depth = inputs.shape
    for row in range(row_count):
        magnitudes = to_float32(1e-20)
        for column in range(0, depth, LANES):
            values = load_masked(inputs, (row, column), 0)
            magnitudes = maximum(magnitudes, maximum(values, 0 - values))
        input_scales[row] = reduce_max(magnitudes) / input_max
        inverse_scale = 1 / input_scales[row]
        for column in range(0, depth, LANES):
            values = load_masked(inputs, (row, column), 0)
            store(quantized, (row, column), values * inverse_scale + zero_point)
    multiply_packed(quantized, row_count, packed, sums)


@jit(allocates=True)
def _apply_packed_linear(
    inputs: np.ndarray, packed: np.ndarray, scales: np.ndarray, bias: np.ndarray, outputs: np.ndarray
) -> None:
    depth, block_rows = inputs.shape[1], BLOCK_ROWS if len(outputs) > BLOCK_ROWS else len(outputs)
    quantized = allocate_zeros((block_rows, depth + -depth % LANES), packed.dtype)
    sums = allocate_zeros((block_rows, len(scales)), np.int32)
    input_scales = allocate_zeros((block_rows,), np.float32)
    limit = _INT16_MAX if outputs.itemsize == 2 else np.inf
    for start in range(0, len(outputs), BLOCK_ROWS):
        block = inputs[start : start + BLOCK_ROWS]
        multiply_float_rows(block, packed, quantized, input_scales, sums)
        for row in range(len(block)):
            input_scale = input_scales[row]
            for column in range(0, len(scales), LANES):
                values = to_float32(load(sums, (row, column))) * load(scales, column) * input_scale
                values = maximum(-limit, minimum(limit, values + load(bias, column)))
                store_masked(outputs, (start + row, column), values)
