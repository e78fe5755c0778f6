"""The Numba engine against the torch network."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import WORDS, assert_backends_agree, make_batch, make_random_weights

import spacy_bilstm_crf
from spacy_bilstm_crf.backends.numba import engine as engine_module
from spacy_bilstm_crf.backends.numba.engine import Engine
from spacy_bilstm_crf.backends.numba.operations import NumbaOperations
from spacy_bilstm_crf.backends.torch.coupled import CoupledRecurrence
from spacy_bilstm_crf.backends.torch.network import Network
from spacy_bilstm_crf.backends.torch.operations import TorchOperations
from spacy_bilstm_crf.backends.torch.recurrence import StandardBiLSTM
from spacy_bilstm_crf.model.embeddings.characters import CharacterBiLSTM, CharacterCNN
from spacy_bilstm_crf.model.embeddings.pieces import WordPieces
from spacy_bilstm_crf.model.embeddings.words import FrozenVectors, TunedVectors
from spacy_bilstm_crf.model.parameters import LSTMShape
from spacy_bilstm_crf.pipeline.architectures import get_shim

sentences = st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=20), min_size=1, max_size=12)
EMBEDDERS = {"words": FrozenVectors(8), "characters": CharacterCNN(6, 9, 3)}
LAYOUTS = {
    "default": (EMBEDDERS, {"hidden_width": 128}),
    "paper": ({"words": TunedVectors(5), "characters": CharacterBiLSTM(6, 5)}, {"hidden_width": 200}),
    "shipped": (
        EMBEDDERS | {"pieces": WordPieces(2)},
        {"hidden_width": 48, "input_projection_width": 43, "output_mlp_width": 21},
    ),
    "fine-tuned": (
        EMBEDDERS | {"pieces": WordPieces(2)},
        {"input_projection_width": 43, "output_mlp_width": 21, "skip_connection": True},
    ),
    "grouped": (
        EMBEDDERS,
        {"hidden_width": 128, "group_count": 8, "coupled_gates": True, "output_mlp_width": 21},
    ),
    "narrow groups": (
        EMBEDDERS,
        {"hidden_width": 21, "group_count": 3, "coupled_gates": True, "skip_connection": True},
    ),
    "coupled": (EMBEDDERS, {"hidden_width": 40, "coupled_gates": True}),
    "even window": ({"characters": CharacterCNN(6, 9, 4), "pieces": WordPieces()}, {"hidden_width": 7}),
    "no LSTM": (EMBEDDERS, {"hidden_width": 0, "input_projection_width": 11}),
    "skip connection only": (EMBEDDERS, {"hidden_width": 0, "skip_connection": True}),
}


@pytest.fixture(scope="module", params=LAYOUTS)
def weights(request):
    embedders, layers = LAYOUTS[request.param]
    return make_random_weights(embedders, **layers)


@settings(max_examples=10)
@given(sentences)
def test_engine_matches_torch(weights, sequences):
    assert_backends_agree(weights, make_batch(sequences))


@pytest.mark.parametrize(
    "layers", [{}, {"input_projection_width": 11, "output_mlp_width": 21, "skip_connection": True}]
)
def test_engine_matches_torch_on_long_sequence_with_context(layers):
    weights = make_random_weights({"words": FrozenVectors(8)}, context_width=5, **layers)
    context = np.random.normal(size=(801 * len(WORDS), 5)).astype(np.float32)
    assert_backends_agree(weights, make_batch([WORDS * 800, WORDS]), context)


@settings(max_examples=6)
@given(sentences)
def test_emissions_are_independent_of_batch(weights, sequences):
    singletons = [make_batch([sequence]) for sequence in sequences]
    batched = Engine(weights).compute_emissions(make_batch(sequences))
    np.testing.assert_array_equal(
        batched, np.concatenate([Engine(weights).compute_emissions(batch) for batch in singletons])
    )
    network = Network(weights)
    in_torch = np.concatenate([network.compute_emissions(batch) for batch in singletons])
    np.testing.assert_allclose(network.compute_emissions(make_batch(sequences)), in_torch, atol=1e-4)


def test_cache_eviction_preserves_emissions(monkeypatch):
    weights = make_random_weights({"characters": CharacterCNN(6, 9, 3)}, skip_connection=True)
    batches = [
        make_batch([[f"w{n}" for n in range(first, first + size)]])
        for first, size in enumerate([5, 9, 40, 7] * 3)
    ]
    expected = [Engine(weights).compute_emissions(batch) for batch in batches]
    monkeypatch.setattr(engine_module, "CACHE_ROWS", 12)
    engine = Engine(weights)
    for batch, emissions in zip(batches, expected):
        np.testing.assert_array_equal(engine.compute_emissions(batch), emissions)
    assert engine._cache.capacity == 12


def test_torch_network_round_trips_weights(weights):
    np.testing.assert_equal(Network(weights).to_weights().to_arrays(), weights.to_arrays())


@pytest.mark.parametrize("size", [0, 0.01, 1, 1000])
def test_gelu_layer_norm_matches_torch(size):
    values = size * torch.linspace(-6, 6, 3 * 45).view(45, 3).T.contiguous()
    expected = 0.7 * torch.nn.functional.layer_norm(torch.nn.functional.gelu(values), (45,))
    actual = NumbaOperations(make_random_weights(EMBEDDERS)).apply_gelu_layer_norm(values.numpy(), 0.7)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_bilstm_matches_bidirectional_torch_lstm():
    torch.manual_seed(0)
    model, reference = StandardBiLSTM(4, LSTMShape(3)), torch.nn.LSTM(4, 3, bidirectional=True)
    reverse = {f"{name}_reverse": value for name, value in model.backward_lstm.state_dict().items()}
    reference.load_state_dict(model.forward_lstm.state_dict() | reverse)
    sizes = [1, 700, 3, 8, 1]
    inputs = torch.randn(sum(sizes), 4)
    expected = torch.cat([reference(sequence)[0] for sequence in inputs.split(sizes)])
    actual = model(inputs, np.arange(len(inputs)), np.cumsum([0, *sizes]))
    np.testing.assert_allclose(actual.detach(), expected.detach(), atol=1e-5)


@pytest.mark.parametrize("rate", [0.05, 0.3, 0.5])
def test_dropout_zeroes_expected_fraction_and_preserves_mean(rate):
    torch.manual_seed(0)
    network = Network(make_random_weights({"words": FrozenVectors(3)}))
    values = TorchOperations(network, rate).apply_dropout(torch.ones(20_001, 5))
    np.testing.assert_allclose((values == 0).float().mean(0), rate, atol=0.015)
    np.testing.assert_allclose(values.unique(), [0, 1 / (1 - rate)], rtol=1e-6)


def test_coupled_recurrence_gradient_matches_finite_differences():
    torch.manual_seed(0)
    inputs, weight = (
        torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in [(5, 2, 9, 4), (2, 9, 3)]
    )
    assert torch.autograd.gradcheck(lambda x, w: CoupledRecurrence.apply(x * 0.5 + 0.3, w), (inputs, weight))


@pytest.mark.parametrize("language", ["en", "xx"])
def test_quantized_engine_matches_torch_on_shipped_weights(language):
    nlp = spacy_bilstm_crf.load(language)
    tagger = nlp.get_pipe("ner")
    batch = tagger.featurize_docs([nlp.make_doc((Path(__file__).parents[2] / "README.md").read_text("utf8"))])
    weights = get_shim(tagger.model).weights
    actual, expected = (backend(weights).compute_emissions(batch) for backend in (Engine, Network))
    errors = np.abs(actual - expected) / tagger.temperature  # in log-probability
    assert errors.mean() < 0.05 and errors.max() < 0.6
    # The best tags may differ only where torch scores them almost equally.
    gaps = expected.max(1) - expected[np.arange(len(expected)), actual.argmax(1)]
    assert gaps.max() / tagger.temperature < 0.25
