"""Batch tokenization to character offsets. Chunks that need the Python rules are cached."""

from collections.abc import Sequence

import numpy as np

from ..compiled.hash_index import MISSING_ROW, find_row
from ..compiled.hashing import EMPTY_HASH, compute_offsets, extend_hash, to_code_points
from ..compiled.jit import jit
from . import regex_matcher as regex
from .fast_path import MAX_CHUNK_LENGTH, split_chunk
from .normalization import NormalizedText, normalize_text
from .phrases import SpecialCaseMatcher, find_phrase_starts
from .regex_compiler import compile_patterns
from .rules import NO_NORM, TokenizerRules, find_chunk_spans
from .table import (
    END,
    NORM,
    START,
    TOKEN_CONTINUATION,
    TOKEN_START,
    TRAILING_SPACE,
    ChunkTable,
    TokenizedTexts,
    copy_entry,
)

CACHE_CAPACITY = 100_000  # in chunks
_SPACE = ord(" ")
_SPLIT_TRIGGERS = sum(
    regex.TRIGGER << int(index) for index in (regex.PREFIX, regex.SUFFIX, regex.INFIX, regex.MARKUP)
)


class Splitter:
    """A thread-safe tokenizer that creates no Docs."""

    def __init__(self, rules: TokenizerRules) -> None:
        self.rules = rules
        self.program, self.use_fast_path = compile_patterns(rules.patterns)
        self._matcher = SpecialCaseMatcher(rules)
        cases = ChunkTable(len(rules.special_cases))
        cases.add_chunks(rules.special_cases)
        self._tables = *self.program, *cases.arrays, self._matcher.slots
        # Compiled code runs without the GIL, so each concurrent call takes its own cache and stack.
        self._idle_workspaces: list[tuple[ChunkTable, np.ndarray]] = []

    def split_texts(self, texts: Sequence[str]) -> TokenizedTexts:
        """Tokenize `texts`. Offsets refer to their concatenation, even if normalized forms are split."""
        normalized = list(map(normalize_text, texts)) if self.rules.markup else []
        if not any(normalized):
            return self._split_verbatim(texts)
        tokens = self._split_verbatim([form.text if form else text for text, form in zip(texts, normalized)])
        text, code_points, text_offsets = _concatenate_texts(texts)
        rows, token_counts = tokens.rows, np.diff(tokens.token_offsets)
        rows[:, :NORM] -= tokens.text_offsets[:-1].repeat(token_counts)[:, None]
        segments, copied_count = list[np.ndarray](), 0
        for index, form in enumerate(normalized):
            if form:
                start, stop = tokens.token_offsets[index : index + 2]
                segments += rows[copied_count:start], _map_to_original(rows[start:stop], form, texts[index])
                token_counts[index], copied_count = len(segments[-1]), stop
        rows = np.concatenate([*segments, rows[copied_count:]])
        rows[:, :NORM] += text_offsets[:-1].repeat(token_counts)[:, None]
        return TokenizedTexts(text, code_points, text_offsets, rows, np.append(0, token_counts.cumsum()))

    def _split_verbatim(self, texts: Sequence[str]) -> TokenizedTexts:
        text, code_points, text_offsets = _concatenate_texts(texts)
        try:
            cache, stack = self._idle_workspaces.pop()
        except IndexError:
            cache, stack = ChunkTable(CACHE_CAPACITY), regex.allocate_stack()
        characters, labels = np.empty(len(text), np.int32), np.empty(len(text), np.int32)
        rows, token_offsets = np.empty((len(text), 3), np.int64), np.empty(len(text_offsets), np.int64)
        arrays = code_points, text_offsets, *self._tables, stack, characters, labels, rows, token_offsets
        miss_count, phrase_count = _find_tokens(*arrays, *cache.arrays, self.use_fast_path, 0)
        if miss_count:
            chunks = {text[start:end] for start, end in zip(*rows[:miss_count, :NORM].T.tolist())}
            cache.add_chunks({chunk: self.rules.split_chunk(chunk) for chunk in chunks})
            _, phrase_count = _find_tokens(*arrays, *cache.arrays, self.use_fast_path, miss_count)
        tokens = TokenizedTexts(text, code_points, text_offsets, rows[: token_offsets[-1]], token_offsets)
        self._idle_workspaces.append((cache, stack))
        return (
            self._matcher.apply_special_cases(tokens, characters[:phrase_count]) if phrase_count else tokens
        )


def _concatenate_texts(texts: Sequence[str]) -> tuple[str, np.ndarray, np.ndarray]:
    text = "".join(texts)
    return text, to_code_points(text), compute_offsets(texts)


def _map_to_original(rows: np.ndarray, normalized: NormalizedText, text: str) -> np.ndarray:
    """Map token `rows` from `normalized` to `text`, adding tokens for invisible characters between them."""
    starts, ends = normalized.starts[rows[:, START]], normalized.ends[rows[:, END] - 1]
    is_retained = starts < ends
    # Whitespace that contains invisible characters becomes a gap, which is split again below.
    for token in np.flatnonzero(ends - starts > rows[:, END] - rows[:, START]).tolist():
        is_retained[token] = not normalized.text[rows[token, START] : rows[token, END]].isspace()
    rows = np.stack([starts, ends, rows[:, NORM]], axis=1)[is_retained]
    gap_starts, gap_ends = np.append(0, rows[:, END]), np.append(rows[:, START], len(text))
    gap_starts[1:] += to_code_points(text + ".")[gap_starts[1:]] == _SPACE
    indices, gap_rows = [], []
    for gap in np.flatnonzero(gap_ends > gap_starts).tolist():
        for start, end in find_chunk_spans(text, gap_starts[gap], gap_ends[gap]):
            indices.append(gap)
            gap_rows.append((start, end, NO_NORM))
    return np.insert(rows, indices, gap_rows, axis=0) if gap_rows else rows


@jit()
def _find_tokens(
    code_points: np.ndarray,
    text_offsets: np.ndarray,
    descriptors: np.ndarray,
    code: np.ndarray,
    table: np.ndarray,
    case_slots: np.ndarray,
    case_entries: np.ndarray,
    phrase_slots: np.ndarray,
    stack: np.ndarray,
    characters: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    token_offsets: np.ndarray,
    cache_slots: np.ndarray,
    cache_entries: np.ndarray,
    use_fast_path: bool,
    retry_count: int,
) -> tuple[int, int]:
    """Fill `rows` and `token_offsets`. Return the counts of cache misses and of phrase starts.

    If there are misses, `rows` lists them instead: cache them, and pass their count as `retry_count`.
    The phrase starts overwrite `characters`.
    """
    miss_count = 0
    for span in range(retry_count or len(text_offsets) - 1):
        start = rows[span, START] if retry_count else text_offsets[span]
        stop = rows[span, END] if retry_count else text_offsets[span + 1]
        while start < stop:
            end, key, flags = start, EMPTY_HASH, 0
            while end < stop:
                code_point = code_points[end]
                descriptor = descriptors[code_point if code_point < len(descriptors) else -1]
                if end > start and (descriptor ^ flags) & regex.IS_SPACE:
                    break
                characters[end], key, flags = descriptor, extend_hash(key, code_point), flags | descriptor
                labels[end] = TOKEN_CONTINUATION
                end += 1
            is_labelled = use_fast_path and not flags & regex.IS_UNSUPPORTED
            is_labelled &= end - start <= MAX_CHUNK_LENGTH
            entry = find_row(case_slots, key)
            if entry != MISSING_ROW:
                copy_entry(case_entries, entry, labels, start, end)
                is_labelled = True
            elif is_labelled and not flags & _SPLIT_TRIGGERS:
                labels[start] = TOKEN_START
            elif is_labelled:
                stack[0, 0] = 0
                split_chunk(
                    code,
                    table,
                    characters,
                    stack,
                    code_points,
                    case_slots,
                    case_entries,
                    labels,
                    start,
                    end,
                    flags,
                )
                is_labelled = not stack[0, 0]
            if not is_labelled:
                entry = find_row(cache_slots, key)
                if entry != MISSING_ROW:
                    copy_entry(cache_entries, entry, labels, start, end)
                else:
                    rows[miss_count, START], rows[miss_count, END] = start, end
                    miss_count += 1
            start = end
            if end < stop and code_points[end] == _SPACE:
                labels[end] = TRAILING_SPACE
                start += 1
    if miss_count:
        return miss_count, 0
    _collect_tokens(text_offsets, labels, rows, token_offsets)
    return 0, find_phrase_starts(
        code_points, labels, rows, token_offsets, phrase_slots, case_slots, case_entries, characters
    )


@jit(internal=True)
def _collect_tokens(
    text_offsets: np.ndarray, labels: np.ndarray, rows: np.ndarray, token_offsets: np.ndarray
) -> None:
    """Fill `rows` and `token_offsets` from `labels`."""
    token = token_offsets[0] = 0
    for text in range(len(text_offsets) - 1):
        start, stop = text_offsets[text], text_offsets[text + 1]
        while start < stop:
            end = start + 1
            while end < stop and labels[end] == TOKEN_CONTINUATION:
                end += 1
            rows[token, START], rows[token, END], rows[token, NORM] = start, end, labels[start] - TOKEN_START
            token += 1
            start = end + 1 if end < stop and labels[end] == TRAILING_SPACE else end
        token_offsets[text + 1] = token
