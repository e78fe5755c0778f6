"""A BiLSTM over concatenated sequences. `backends/numba/recurrence.py` is its twin for CPU inference."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ...model.parameters import LSTMShape
from .coupled import CoupledRecurrence

# Sequences share a padded batch while its size is at most this multiple of their tokens, plus the slack.
_PADDING_RATIO = 1.5
_PADDING_SLACK = 512
# cuDNN rejects very long sequences, so the state is carried across chunks of this many steps.
_MAX_CHUNK_STEPS = 8192


class TorchBiLSTM(nn.Module):
    """Pads sequences of similar length into batches, for a subclass's `run_padded`."""

    def prepare_inputs(self, inputs: Tensor) -> Tensor:
        """Implement `Operations.prepare_lstm_inputs`."""
        return inputs

    def run_padded(self, prepared: Tensor, rows: Tensor) -> Tensor:
        """Return (step_count, 2, sequence_count, width), reading `rows` (step_count, 2, sequence_count)."""
        raise NotImplementedError

    def forward(self, prepared: Tensor, row_indices: np.ndarray, offsets: np.ndarray) -> Tensor:
        """Return states (token_count, 2 * hidden_width). Token i reads `prepared[row_indices[i]]`."""
        lengths, outputs, output_count = np.diff(offsets), [], 0
        output_indices = np.empty((len(row_indices), 2), np.int64)  # of each token, among the padded outputs
        for group in _group_by_length(lengths):
            steps = np.arange(lengths[group[0]])[:, None]
            tokens = np.stack([offsets[group] + steps, offsets[group + 1] - 1 - steps], 1)
            mask = np.stack(2 * [steps < lengths[group]], 1)
            output_indices[tokens[mask], mask.nonzero()[1]] = output_count + np.flatnonzero(mask)
            output_count += mask.size
            rows = torch.as_tensor(row_indices[tokens * mask], device=prepared.device)
            outputs.append(self.run_padded(prepared, rows).flatten(0, 2))
        states = torch.cat(outputs) if len(outputs) > 1 else outputs[0]
        indices = torch.as_tensor(output_indices.ravel(), device=prepared.device)
        return states.index_select(0, indices).view(len(row_indices), -1)


class StandardBiLSTM(TorchBiLSTM):
    """Two unidirectional LSTMs. Unlike packed sequences, trailing padding allows torch's fused kernels."""

    def __init__(self, input_width: int, shape: LSTMShape) -> None:
        super().__init__()
        self.forward_lstm, self.backward_lstm = (nn.LSTM(input_width, shape.width) for _ in range(2))
        for name, parameter in self.named_parameters():
            if "bias_hh" in name:
                parameter.requires_grad = False  # torch has two biases, and the model one.

    def run_padded(self, prepared: Tensor, rows: Tensor) -> Tensor:
        directions = []
        for lstm, direction_rows in zip((self.forward_lstm, self.backward_lstm), rows.unbind(1)):
            inputs = prepared.index_select(0, direction_rows.flatten()).view(*direction_rows.shape, -1)
            chunks, state = [], None
            for chunk in inputs.split(_MAX_CHUNK_STEPS):
                output, state = lstm(chunk, state)
                chunks.append(output)
            directions.append(torch.cat(chunks))
        return torch.stack(directions, 1)


class CoupledBiLSTM(TorchBiLSTM):
    """Groups of coupled, clipped cells. The input product is computed once for each distinct row."""

    def __init__(self, input_width: int, shape: LSTMShape) -> None:
        super().__init__()
        sizes = {"weight_ih_l0": (input_width,), "weight_hh_l0": (shape.group_width,), "bias_ih_l0": ()}
        self.forward_lstm, self.backward_lstm = (
            nn.ParameterDict({name: torch.empty(3 * shape.width, *size) for name, size in sizes.items()})
            for _ in range(2)
        )
        self.shape = shape
        by_gate = torch.tensor([shape.COUPLED_SLOPES, shape.COUPLED_SHIFTS])
        by_row = by_gate.repeat_interleave(shape.group_width, 1).repeat(1, 2 * shape.group_count)
        self.slopes, self.shifts = nn.Buffer(by_row[0, :, None]), nn.Buffer(by_row[1])

    def _stack_directions(self, name: str) -> Tensor:
        stacked = torch.cat([self.forward_lstm[name], self.backward_lstm[name]])
        return stacked.view(len(stacked), -1) * self.slopes

    def prepare_inputs(self, inputs: Tensor) -> Tensor:
        bias = self._stack_directions("bias_ih_l0")[:, 0] + self.shifts
        return nn.functional.linear(inputs, self._stack_directions("weight_ih_l0"), bias)

    def run_padded(self, prepared: Tensor, rows: Tensor) -> Tensor:
        (step_count, _, sequence_count), group_count = rows.shape, 2 * self.shape.group_count
        halves = 2 * rows + torch.arange(2, device=rows.device)[:, None]
        inputs = prepared.float().view(2 * len(prepared), -1).index_select(0, halves.flatten())
        inputs = inputs.view(*rows.shape, -1).mT.reshape(step_count, group_count, -1, sequence_count)
        weight = self._stack_directions("weight_hh_l0").view(group_count, -1, self.shape.group_width)
        with torch.autocast("cpu", enabled=False):
            states = CoupledRecurrence.apply(inputs, weight)
        return states.view(step_count, 2, -1, sequence_count).mT


def _group_by_length(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Yield groups of sequence indices, each in order of descending length."""
    remaining = np.argsort(-lengths, kind="stable")
    while len(remaining):
        padded = lengths[remaining[0]] * np.arange(1, len(remaining) + 1)
        size = np.count_nonzero(padded <= _PADDING_RATIO * lengths[remaining].cumsum() + _PADDING_SLACK)
        yield remaining[:size]
        remaining = remaining[size:]
