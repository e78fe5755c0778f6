"""The frozen vectors of the multilingual model, taken from three published encoders."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import regex
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from spacy_bilstm_crf.model.embeddings.pieces import WORD_START
from spacy_bilstm_crf.pipeline.encoders import read_pieces
from spacy_bilstm_crf.pipeline.vectors import WordVectors

# Each source adds accuracy on unseen names. The first has whole words, and the others have cased pieces.
_WORD_SOURCE = "minishlab/potion-multilingual-128M"
_PIECE_SOURCES = ("google-bert/bert-base-multilingual-cased", "FacebookAI/xlm-roberta-base")
_WORD_WIDTH, _PIECE_WIDTH = 176, 288
COLUMNS_PER_BYTE = 4
# Latin-1, Latin Extended-A and the Russian alphabet.
_WORD_PATTERN = regex.compile(rf"{WORD_START}[[\p{{L}}&&[A-ſ]]ЁА-яё'-]{{2,}}", regex.V1)


def build_word_vectors() -> WordVectors:
    """Return vectors for the whole words of `_WORD_SOURCE`. Most are lower-case, and many are names."""
    tokenizer = json.loads(Path(hf_hub_download(_WORD_SOURCE, "tokenizer.json")).read_bytes())
    rows = {
        piece.removeprefix(WORD_START): row
        for row, (piece, _) in enumerate(tokenizer["model"]["vocab"])
        if _WORD_PATTERN.fullmatch(piece)
    }
    table = load_file(hf_hub_download(_WORD_SOURCE, "model.safetensors"))["embeddings"][list(rows.values())]
    return WordVectors(list(rows), np.arange(len(rows)), reduce_columns(_normalize_rows(table), _WORD_WIDTH))


def build_piece_vectors(word_counts: Counter[str]) -> WordVectors:
    """Return one table for the pieces of all `_PIECE_SOURCES`, less those foreign to `word_counts`."""
    sources = [read_pieces(source, word_counts)[0] for source in _PIECE_SOURCES]
    words = sorted(word_counts)
    pieces = sorted({piece for source in sources for piece in source.words if _is_needed(piece, words)})
    blocks = []
    for source in sources:
        rows = {piece: row for row, piece in enumerate(source.words)}
        table = reduce_columns(_normalize_rows(source.table), _PIECE_WIDTH)
        segmentations = (list(_iter_longest_matches(piece, rows)) for piece in pieces)
        blocks.append(np.stack([table[indices].sum(0) / max(len(indices), 1) for indices in segmentations]))
    return WordVectors(pieces, np.arange(len(pieces)), reduce_columns(np.hstack(blocks), _PIECE_WIDTH))


def _is_needed(piece: str, sorted_words: Sequence[str]) -> bool:
    """A word-initial piece must be capitalized, like a name, or begin a word of our languages."""
    prefix = piece.removeprefix(WORD_START)
    if prefix == piece or not prefix.islower():
        return True
    index = bisect_left(sorted_words, prefix)
    return index < len(sorted_words) and sorted_words[index].startswith(prefix)


def _iter_longest_matches(text: str, rows: Mapping[str, int]) -> Iterator[int]:
    while text:
        length = next((end for end in range(len(text), 0, -1) if text[:end] in rows), 0)
        if length:
            yield rows[text[:length]]
        text = text[length or 1 :]


def _normalize_rows(table: np.ndarray) -> np.ndarray:
    """A row's norm reflects its frequency, and not its meaning."""
    table = table - table.mean(0)
    return table / np.linalg.norm(table, axis=1, keepdims=True)


def reduce_columns(table: np.ndarray, width: int) -> np.ndarray:
    """Project onto `width` principal axes, interleaved so that each quantized group has similar variance."""
    sample = table[::4]
    axes = np.linalg.eigh(sample.T @ sample).eigenvectors[:, -width:]
    return table @ axes[:, np.arange(width).reshape(COLUMNS_PER_BYTE, -1).T.ravel()]
