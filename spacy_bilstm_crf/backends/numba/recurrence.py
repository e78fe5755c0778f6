"""The BiLSTM kernel for CPU inference, the twin of `backends/torch/recurrence.py`.

Hidden states are quantized to 7 bits, and the weights that read them to 8. A dense LSTM is one group.
"""

from collections.abc import Callable, Mapping
from types import ModuleType

import numpy as np

from ...compiled.jit import jit
from ...compiled.simd import LANES, allocate_zeros, load, pad_to_lanes, prefetch, store
from ...model.parameters import LSTM_DIRECTIONS, LSTMShape
from . import coupled_cell, standard_cell
from .linear import Linear
from .matmul import STATE_MAX, STATE_ZERO

# The number of sequences that advance together, so that each weight is loaded once for all of them.
_SLOT_COUNT = 8
_SLOTS = np.arange(_SLOT_COUNT)
_INT16_PER_CACHE_LINE = 32


class QuantizedBiLSTM:
    """The BiLSTM `layer` of `parameters`. Each group is padded to a multiple of LANES cells."""

    def __init__(self, parameters: Mapping[str, np.ndarray], layer: str) -> None:
        self.shape = shape = LSTMShape.from_parameters(parameters, layer)
        cell = coupled_cell if shape.is_coupled else standard_cell
        padding = 0, -shape.group_width % LANES  # Padding cells have zero weights, so their state stays zero.

        def stack_gates(role: str, shifts: np.ndarray = 0 * cell.GATE_SHIFTS) -> np.ndarray:
            """Return (2 * group_count, gate_count, padded group width, depth), in the cell's units."""
            stacked = np.stack(
                [parameters[f"{layer}.{direction}.{role}_l0"] for direction in LSTM_DIRECTIONS]
            )
            by_gate = stacked.reshape(2 * shape.group_count, shape.gate_count, shape.group_width, -1)
            scaled = by_gate * cell.GATE_FACTORS[:, None, None] + shifts[:, None, None]
            return np.pad(scaled, [(0, 0), (0, 0), padding, padding if role == "weight_hh" else (0, 0)])

        bias = stack_gates("bias_ih", cell.GATE_SHIFTS) + (0 if shape.is_coupled else stack_gates("bias_hh"))
        self._input_layer = Linear(
            stack_gates("weight_ih").reshape(bias.size, -1), bias.ravel(), shape.is_coupled
        )
        self._weights = list(map(cell.pack_weights, np.split(stack_gates("weight_hh"), 2)))
        self._kernel = _KERNELS[cell]

    def compute_gate_inputs(self, inputs: np.ndarray) -> np.ndarray:
        """Return the int16 contribution of `inputs` (row_count, input_width) to both directions' gates."""
        return self._input_layer(inputs, np.int16)

    def compute_states(
        self, gate_inputs: np.ndarray, row_indices: np.ndarray, offsets: np.ndarray
    ) -> np.ndarray:
        """Return int8 states (token_count, 2 * padded width). Token i reads `gate_inputs[row_indices[i]]`."""
        states = np.empty((len(row_indices), gate_inputs.shape[1] // self.shape.gate_count), np.int8)
        # Starting the longest sequences first keeps the slots full. With a slot for each, any order does.
        order = (
            (offsets[:-1] - offsets[1:]).argsort()
            if len(offsets) > _SLOT_COUNT
            else _SLOTS[: len(offsets) - 1]
        )
        for direction, weights in enumerate(self._weights):
            self._kernel(gate_inputs, row_indices, offsets, order, direction, weights, states)
        return states

    def dequantize_states(self, states: np.ndarray) -> np.ndarray:
        """Convert the result of `compute_states` to float32 (token_count, 2 * width)."""
        by_group = states.reshape(len(states), -1, pad_to_lanes(self.shape.group_width))
        unpadded = by_group[:, :, : self.shape.group_width].reshape(len(states), -1)
        return (unpadded - np.float32(STATE_ZERO)) / STATE_MAX


def pad_state_weights(weight: np.ndarray, group_width: int) -> np.ndarray:
    """Pad and scale `weight`, so that it reads quantized states in groups of `group_width` cells."""
    padding = [(0, 0), (0, 0), (0, -group_width % LANES)]
    by_group = np.pad(weight.reshape(len(weight), -1, group_width), padding)
    return by_group.reshape(len(weight), -1) / STATE_MAX


def _create_kernel(cell: ModuleType) -> Callable[..., None]:
    """Specialize the kernel for the module `cell`. Each specialization is compiled on first use."""
    update_cells, cell_dtype = cell.update_cells, cell.CELL_DTYPE

    @jit(allocates=True)
    def run_direction(
        gate_inputs: np.ndarray,
        row_indices: np.ndarray,
        offsets: np.ndarray,
        order: np.ndarray,
        direction: int,
        weights: tuple[np.ndarray, ...],
        states: np.ndarray,
    ) -> None:
        """Fill one direction's half of `states`. A slot whose sequence ends takes the next one in `order`."""
        width, gate_width = states.shape[1] // 2, gate_inputs.shape[1] // 2
        stride, slot_count, started_count = 1 - 2 * direction, min(_SLOT_COUNT, len(order)), 0
        hidden = allocate_zeros((slot_count, width), np.int8)
        outputs = allocate_zeros((slot_count, width), np.int8)
        cells = allocate_zeros((slot_count, 2 * width), cell_dtype)
        sums = allocate_zeros((slot_count, gate_width), np.int32)
        rows = allocate_zeros((slot_count,), np.int64)
        cursors = allocate_zeros((slot_count, 2), np.int64)  # a slot's token, and its remaining token count
        while True:
            for slot in range(slot_count - 1, -1, -1):
                if cursors[slot, 1] > 0:
                    continue
                if started_count < len(order):
                    start, stop = offsets[order[started_count]], offsets[order[started_count] + 1]
                    cursors[slot, 0], cursors[slot, 1] = (stop - 1 if direction else start), stop - start
                    for column in range(0, width, LANES):
                        store(cells, (slot, column), 0)
                        store(hidden, (slot, column), STATE_ZERO)
                    started_count += 1
                else:  # The last slot moves into the free one.
                    slot_count -= 1
                    cursors[slot, 0], cursors[slot, 1] = cursors[slot_count, 0], cursors[slot_count, 1]
                    for column in range(0, width, LANES):
                        store(cells, (slot, column), load(cells, (slot_count, column)))
                        store(hidden, (slot, column), load(hidden, (slot_count, column)))
            if slot_count == 0:
                return
            for slot in range(slot_count):
                rows[slot] = row_indices[cursors[slot, 0]]
                # A rare token's row is not in the processor's cache, and can load during this step.
                next_row = row_indices[cursors[slot, 0] + stride * (cursors[slot, 1] > 1)]
                for column in range(0, gate_width, _INT16_PER_CACHE_LINE):
                    prefetch(gate_inputs, (next_row, direction * gate_width + column))
            update_cells(
                gate_inputs, rows[:slot_count], direction * gate_width, weights, hidden, cells, sums, outputs
            )
            hidden, outputs = outputs, hidden
            for slot in range(slot_count):
                for column in range(0, width, LANES):
                    store(
                        states, (cursors[slot, 0], direction * width + column), load(hidden, (slot, column))
                    )
                cursors[slot, 0] += stride
                cursors[slot, 1] -= 1

    return run_direction


_KERNELS = {cell: _create_kernel(cell) for cell in (standard_cell, coupled_cell)}
