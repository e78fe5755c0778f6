"""Each token embedder against a reference computation."""

import numpy as np
import pytest
import torch
from networks import WORDS, make_random_weights, make_vectors

from spacy_bilstm_crf.backends.numba.operations import NumbaOperations
from spacy_bilstm_crf.model.embeddings.character_batch import CharacterBatch
from spacy_bilstm_crf.model.embeddings.characters import PADDING_CHARACTER, CharacterCNN
from spacy_bilstm_crf.model.embeddings.pieces import WordPieces
from spacy_bilstm_crf.model.embeddings.vector_table import VectorTable


def test_character_cnn_matches_per_token_convolution():
    cnn, words = CharacterCNN(6, 9, 3), CharacterBatch(WORDS)
    ops = NumbaOperations(make_random_weights({"cnn": cnn}))
    filters, bias = (
        torch.tensor(ops.get_parameter(f"embedders.cnn.filters.{name}")) for name in ("weight", "bias")
    )
    for word, row in zip(words.texts, *cnn.embed_tokens("embedders.cnn", words, ops)):
        rows = ops.find_rows(
            "embedders.cnn.embedding",
            np.array([PADDING_CHARACTER, *map(ord, word), PADDING_CHARACTER], np.uint64),
        )
        embedded = torch.tensor(ops.embed_rows("embedders.cnn.embedding", rows))
        expected = torch.conv1d(embedded.T, filters.view(9, 3, 6).transpose(1, 2), bias).amax(1)
        np.testing.assert_allclose(row, expected, atol=1e-3)


@pytest.mark.parametrize("columns_per_byte, max_error", [(1, 0.01), (2, 0.12), (5, 0.5), (10, 0.75)])
def test_quantized_vectors_are_within_error_bound(columns_per_byte, max_error):
    words, rows, table = make_vectors([f"w{n}" for n in range(2000)], 10)
    vectors = VectorTable.from_vectors(words, rows, table, columns_per_byte)
    actual = vectors.gather_rows(vectors.find_rows(CharacterBatch([*words, "absent"])))
    assert np.linalg.norm(actual[:-1] - table) < max_error * np.linalg.norm(table)
    assert not actual[-1].any()


@pytest.mark.parametrize("group_width", [1, 2, 3, 4, 5, 8, 9, 17])
def test_mean_rows_match_codebook_entries(group_width):
    rng, rows = np.random.default_rng(0), np.array([2, 0, -1, *range(10)])
    codes, scales = rng.integers(256, size=(10, 3), dtype=np.uint8), rng.random(10, np.float32)
    codes[2] = 255  # The last entry is at the end of the codebook.
    codebook = rng.random((3, 256, group_width), np.float32)
    table = VectorTable(np.zeros(0, np.uint64), np.zeros(0, np.int32), codes, scales, codebook)
    decoded = codebook[np.arange(3), codes].reshape(10, -1) * scales[:, None]
    expected = [decoded[2], decoded[0] / 2, 0 * decoded[0], decoded.mean(0)]
    np.testing.assert_allclose(table.gather_rows(rows, np.array([0, 1, 3, 3, 13])), expected, atol=1e-6)


def test_vector_lookup_tries_exact_then_lower_then_zeroed_digits():
    vectors = VectorTable.from_vectors(*make_vectors(["us", "US", "b00", "b12", "it's"], 2))
    actual = vectors.find_rows(CharacterBatch(["US", "Us", "B12", "B34", "It’s", "them"]))
    assert actual.tolist() == [1, 0, 3, 2, 4, -1]


def test_word_pieces_use_longest_match():
    ops = NumbaOperations(make_random_weights({"pieces": WordPieces()}))
    start, lon, don, a = ops.tables.vectors["embedders.pieces.pieces"].gather_rows(np.arange(4))
    (actual,) = WordPieces().embed_tokens(
        "embedders.pieces", CharacterBatch(["London", "a?a", "a" * 99]), ops
    )
    np.testing.assert_allclose(
        actual, [(lon + don) / 2, (start + 2 * a) / 3, (start + 63 * a) / 64], atol=1e-5
    )
