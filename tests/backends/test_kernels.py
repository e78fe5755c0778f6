"""The kernels against an LSTM in plain NumPy. It needs only NumPy and Numba, to run under emulation."""

import os
import platform
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features

from spacy_bilstm_crf.backends.numba.linear import Linear
from spacy_bilstm_crf.backends.numba.matmul import (
    INPUT_MAX,
    STATE_MAX,
    STATE_ZERO,
    multiply_packed,
    pack_int8,
    pack_int16,
)
from spacy_bilstm_crf.backends.numba.output import FusedOutput
from spacy_bilstm_crf.backends.numba.pruning import QuantizedProbe
from spacy_bilstm_crf.backends.numba.recurrence import QuantizedBiLSTM
from spacy_bilstm_crf.compiled.jit import jit

DIRECTIONS = "forward_lstm", "backward_lstm"
multiply_from_python = jit()(multiply_packed.py_func)
LAYOUTS = pytest.mark.parametrize("width, mlp_width, tag_count", [(7, 0, 5), (20, 21, 13), (128, 64, 73)])


def make_parameters(width, mlp_width, tag_count):
    shapes = {"output.weight": (tag_count, 2 * width + mlp_width), "output.bias": tag_count}
    if mlp_width:
        shapes |= {"output_mlp.weight": (mlp_width, 2 * width), "output_mlp.bias": mlp_width}
    for direction in DIRECTIONS:
        shapes |= {
            f"lstm.{direction}.weight_ih_l0": (4 * width, 33),
            f"lstm.{direction}.bias_ih_l0": 4 * width,
        }
        shapes |= {
            f"lstm.{direction}.weight_hh_l0": (4 * width, width),
            f"lstm.{direction}.bias_hh_l0": 4 * width,
        }
    random = np.random.default_rng(0)
    return {name: random.normal(0, 0.12, shape).astype(np.float32) for name, shape in shapes.items()}


def compute_reference_emissions(weights, inputs):
    def run_lstm(direction, inputs):
        lstm = {name.split(".")[-1]: array for name, array in weights.items() if direction in name}
        state = cell = np.zeros(lstm["weight_hh_l0"].shape[1])
        for word in inputs:
            gates = lstm["weight_ih_l0"] @ word + lstm["weight_hh_l0"] @ state
            gates = (gates + lstm["bias_ih_l0"] + lstm["bias_hh_l0"]).reshape(4, -1)
            input_gate, forget_gate, _, output_gate = (1 + np.tanh(gates / 2)) / 2
            cell = forget_gate * cell + input_gate * np.tanh(gates[2])
            yield (state := output_gate * np.tanh(cell))

    hidden = np.hstack(
        [[*run_lstm("forward_lstm", inputs)], [*run_lstm("backward_lstm", inputs[::-1])][::-1]]
    )
    if "output_mlp.weight" in weights:
        hidden = np.hstack(
            [hidden, (hidden @ weights["output_mlp.weight"].T + weights["output_mlp.bias"]).clip(0)]
        )
    return hidden @ weights["output.weight"].T + weights["output.bias"]


def compute_kernel_emissions(weights, inputs, offsets):
    lstm = QuantizedBiLSTM(weights, "lstm")
    states = lstm.compute_states(lstm.compute_gate_inputs(inputs), np.arange(len(inputs)), np.array(offsets))
    return FusedOutput(weights, "output", "output_mlp" if "output_mlp.bias" in weights else None, lstm.shape)(
        states
    )


@LAYOUTS
@pytest.mark.parametrize("spread", [1, 100])
def test_emissions_match_reference_in_any_batch(width, mlp_width, tag_count, spread):
    weights, offsets = make_parameters(width, mlp_width, tag_count), np.cumsum([0, 1, 400, *range(1, 12)])
    inputs = np.random.default_rng(0).normal(0, spread, (offsets[-1], 33)).astype(np.float32)
    sequences = [inputs[first:stop] for first, stop in pairwise(offsets)]
    emissions = compute_kernel_emissions(weights, inputs, offsets)
    errors = np.abs(
        emissions - np.concatenate([compute_reference_emissions(weights, sequence) for sequence in sequences])
    )
    assert errors.mean() < 0.02 and errors.max() < 0.15
    unbatched = [compute_kernel_emissions(weights, sequence, [0, len(sequence)]) for sequence in sequences]
    np.testing.assert_array_equal(emissions, np.concatenate(unbatched))


@pytest.mark.parametrize("row_count, column_count, depth", [(1, 5, 16), (7, 529, 128), (13, 80, 4096)])
@pytest.mark.parametrize(
    "packer, lowest, zero, highest", [(pack_int16, -INPUT_MAX, 0, INPUT_MAX), (pack_int8, 1, STATE_ZERO, 127)]
)
def test_product_is_exact_at_overflow_bound(row_count, column_count, depth, packer, lowest, zero, highest):
    weights = np.random.default_rng(0).normal(size=(column_count, depth)).astype(np.float32)
    weights[:3] = np.array([np.ones(depth), -np.ones(depth), np.resize([1, 1, -1, -1], depth)])
    packed, scales = packer(weights)
    integers = packed[:, 1:].transpose(0, 2, 1, 3).reshape(-1, depth).astype(np.int64)
    assert (
        np.abs(integers * scales[:, None])[:column_count] - np.abs(weights) < scales[:column_count, None]
    ).all()
    inputs = np.where(integers[:row_count] > 0, highest, lowest).astype(packed.dtype)  # the largest sums
    sums = np.empty((row_count, len(integers)), np.int32)
    multiply_from_python(inputs, row_count, packed, sums)
    np.testing.assert_array_equal(sums, (inputs.astype(np.int64) - zero) @ integers.T)


@pytest.mark.parametrize(
    "group_count, width, weight_spread", [(8, 16, 0.3), (10, 16, 0.3), (3, 7, 0.5), (1, 40, 0.15)]
)
def test_coupled_states_match_reference(group_count, width, weight_spread):
    rng, row_count = np.random.default_rng(0), 3 * group_count * width
    shapes = {"weight_ih_l0": (row_count, 1), "weight_hh_l0": (row_count, width), "bias_ih_l0": row_count}
    lstm = {name: rng.normal(0, weight_spread, shape).astype(np.float32) for name, shape in shapes.items()}
    lstm["weight_hh_l0"][:2] = [[weight_spread], [-weight_spread]]  # the largest sums
    inputs, expected = rng.normal(0, 4, (300, 1)).astype(np.float32), []
    state = cell = np.zeros((group_count, width))
    for token in inputs:
        gates = (lstm["weight_ih_l0"] @ token + lstm["bias_ih_l0"]).reshape(group_count, 3, width)
        gates = gates + np.einsum(
            "gkij,gj->gki", lstm["weight_hh_l0"].reshape(group_count, 3, width, width), state
        )
        forget_gate, output_gate = (gates[:, :2] / 4 + 0.5).clip(0, 1).swapaxes(0, 1)
        cell = forget_gate * cell + (1 - forget_gate) * gates[:, 2].clip(-1, 1)
        expected.append((state := output_gate * cell).ravel())
    kernel = QuantizedBiLSTM(
        {f"lstm.{direction}.{name}": lstm[name] for direction in DIRECTIONS for name in lstm}, "lstm"
    )
    states = kernel.compute_states(kernel.compute_gate_inputs(inputs), np.arange(300), np.array([0, 300]))
    errors = np.abs(kernel.dequantize_states(states)[:, : group_count * width] - expected)
    assert errors.mean() < 0.01 and errors.max() < 0.06


def test_int16_linear_outputs_are_rounded_and_saturated():
    linear = Linear(np.array([[1], [-1], [0]], np.float32), np.array([0, 0, 2.6]), use_int8=True)
    outputs = linear(np.array([[100], [1e6]]), np.int16)
    assert outputs.tolist() == [[100, -100, 3], [32767, -32767, 3]]


@pytest.mark.parametrize("group_count, group_width", [(20, 16), (6, 7)])
def test_probe_selects_positive_logits_and_compacts_states(group_count, group_width):
    rng, offsets = np.random.default_rng(0), np.array([0, 1, 40, 100])
    by_group = rng.integers(1, 128, (100, group_count, 16), np.int8)
    probe = rng.normal(size=group_count * group_width + 1).astype(np.float32)
    logits = (by_group[..., :group_width].reshape(100, -1) - STATE_ZERO) / STATE_MAX @ probe[:-1] + probe[-1]
    is_forced, states = rng.random(100) < 0.1, by_group.reshape(100, -1).copy()
    candidates = QuantizedProbe(probe, group_width).select_candidates(states, offsets, is_forced)
    expected = np.flatnonzero((logits > 0) | is_forced)
    np.testing.assert_array_equal(candidates.token_indices, expected)
    np.testing.assert_array_equal(states[: len(expected)], by_group.reshape(100, -1)[expected])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 processors")
@pytest.mark.parametrize("features", ["+avx2,+avxvnni", "+avx2", "+ssse3", ""])
def test_product_is_exact_on_other_instruction_sets(features):
    if not all(get_host_cpu_features()[name[1:]] for name in features.split(",") if name):
        pytest.skip(f"needs {features}")
    check = "import runpy, sys; runpy.run_path(sys.argv[1])['check_integer_kernels']()"
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", check, __file__], env=os.environ | target, check=True)


def check_integer_kernels():
    test_product_is_exact_at_overflow_bound(7, 529, 128, pack_int16, -INPUT_MAX, 0, INPUT_MAX)
    test_product_is_exact_at_overflow_bound(7, 529, 128, pack_int8, 1, STATE_ZERO, 127)
    test_coupled_states_match_reference(2, 16, 0.3)
