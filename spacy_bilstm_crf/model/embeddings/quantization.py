"""Product quantization: a row is its scale times one codebook entry for each group of columns."""

import numpy as np

from ...compiled.jit import jit
from ...compiled.simd import LANES, allocate_zeros, copy_elements, load, load_masked, prefetch, store_masked

CODE_COUNT = 256
_CHUNK_ROWS = 2048
_KMEANS_SAMPLE_SIZE = 30_000
_KMEANS_ITERATIONS = 12
_COPY_WIDTH = 4  # in columns; a wider copy would often cross a cache line
_PREFETCH_DISTANCE = 8  # in rows; a rare word's codes are not in the processor's cache
_CACHE_LINE_BYTES = 64


def quantize_vectors(table: np.ndarray, columns_per_byte: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return codes (rows, groups), scales (rows,) and a codebook (groups, CODE_COUNT, columns_per_byte).

    `columns_per_byte` = 1 is 8-bit rounding. Higher values fit the codebook by k-means.
    """
    row_count, width = table.shape
    if width % columns_per_byte:
        raise ValueError(f"columns_per_byte must divide the vector width {width}, got {columns_per_byte}")
    chunks = [slice(start, start + _CHUNK_ROWS) for start in range(0, row_count, _CHUNK_ROWS)]
    codes = np.empty((row_count, width // columns_per_byte), np.uint8)
    epsilon = np.float32(1e-20)
    if columns_per_byte == 1:
        scales = np.maximum(table.max(1, initial=0), -table.min(1, initial=0)) / np.float32(127) + epsilon
        codebook = np.tile(np.arange(CODE_COUNT, dtype=np.float32)[:, None] - 128, (width, 1, 1))
        for rows in chunks:
            codes[rows] = np.rint(table[rows] / scales[rows, None]) + 128
    else:
        scales = np.linalg.norm(table, axis=1) + epsilon
        groups = (table / scales[:, None]).reshape(row_count, -1, columns_per_byte).swapaxes(0, 1)
        sample = np.random.default_rng(0).permutation(max(row_count, CODE_COUNT))[:_KMEANS_SAMPLE_SIZE]
        codebook = np.stack([_fit_kmeans(group[sample % row_count]) for group in groups])
        for rows in chunks:
            codes[rows] = np.stack(list(map(_find_nearest_centroids, groups[:, rows], codebook)), 1)
    return codes, scales.astype(np.float32), codebook.astype(np.float32)


def _find_nearest_centroids(points: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    distances = points @ (-2 * centroids.T)  # squared, without the term that all centroids share
    distances += np.square(centroids).sum(1)
    return distances.argmin(1)


def _fit_kmeans(points: np.ndarray) -> np.ndarray:
    centroids = points[:CODE_COUNT].copy()
    chunks = np.split(points, range(_CHUNK_ROWS, len(points), _CHUNK_ROWS))
    for _ in range(_KMEANS_ITERATIONS):
        nearest = np.concatenate([_find_nearest_centroids(chunk, centroids) for chunk in chunks])
        sizes = np.bincount(nearest, minlength=CODE_COUNT)[:, None]
        sums = np.stack([np.bincount(nearest, column, CODE_COUNT) for column in points.T], 1)
        np.divide(sums, sizes, out=centroids, where=sizes > 0, casting="same_kind")
    return centroids


def pad_codebook(codebook: np.ndarray) -> np.ndarray:
    """Flatten the groups of `codebook` and pad it, so that a copy from any entry stays in bounds."""
    return np.pad(codebook.reshape(-1, codebook.shape[2]), [(0, _COPY_WIDTH), (0, 0)])


@jit(allocates=True)
def decode_mean_rows(
    rows: np.ndarray, offsets: np.ndarray, codes: np.ndarray, scales: np.ndarray, codebook: np.ndarray
) -> np.ndarray:
    """Return the mean of `rows[offsets[i]:offsets[i + 1]]` for each i. A negative row counts as zeros.

    codebook: the result of `pad_codebook`.
    """
    group_count, group_width = codes.shape[1], codebook.shape[1]
    width = group_count * group_width
    means = allocate_zeros((len(offsets) - 1, width), np.float32)
    decoded = allocate_zeros((width + LANES,), np.float32)
    prefetched_count = 0
    for bag in range(len(means)):
        for index in range(offsets[bag], offsets[bag + 1]):
            while prefetched_count < offsets[-1] and prefetched_count < index + _PREFETCH_DISTANCE:
                prefetch(scales, rows[prefetched_count])
                for column in range(0, group_count + _CACHE_LINE_BYTES - 1, _CACHE_LINE_BYTES):
                    prefetch(codes, (rows[prefetched_count], column))
                prefetched_count += 1
            row = rows[index]
            if row < 0:
                continue
            # A copy may extend past its entry. In this order, the next group overwrites the excess.
            for column in range((group_width - 1) & -_COPY_WIDTH, -1, -_COPY_WIDTH):
                for group in range(np.uint64(group_count)):
                    entry = group * np.uint64(CODE_COUNT) + codes[row, group]
                    start = np.int64(group) * group_width + column
                    copy_elements(decoded, start, codebook, (entry, column), _COPY_WIDTH)
            scale = scales[row] / np.float32(offsets[bag + 1] - offsets[bag])
            for column in range(0, width, LANES):
                total = load_masked(means, (bag, column), 0) + load(decoded, column) * scale
                store_masked(means, (bag, column), total)
    return means
