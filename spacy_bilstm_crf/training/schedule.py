"""Computes a run's step count, evaluation frequency and learning-rate schedule."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from spacy.attrs import SENT_START
from spacy.language import Language
from thinc.api import ConfigValidationError

from ..errors import InputError
from ..pretrained.loading import get_taggers
from .device import require_torch
from .docbins import open_docbins
from .run_cache import cache_during_run

Callback = Callable[[Language, dict[str, Any]], None]


def count_steps(
    path: Path | None,
    passes: float,
    batch_words: int = 0,
    batch_sentences: int = 0,
    min_steps: int = 0,
    multiple_of: int = 1,
) -> int:
    """Count the batches of `batch_sentences`, or else `batch_words`, in `passes` over the corpus `path`."""
    try:
        require_torch()
    except InputError as error:
        # `spacy train` calls this function first, and prints only this exception type without a traceback.
        raise ConfigValidationError(title=str(error)) from None
    word_count, sentence_count = _count_words_and_sentences(path) if path else (0, 0)
    batch_count = math.ceil(sentence_count / batch_sentences) if batch_sentences else word_count / batch_words
    return round_steps(passes * batch_count, min_steps, multiple_of)


@cache_during_run
def _count_words_and_sentences(path: Path) -> tuple[int, int]:
    word_count = sentence_count = 0
    for docbin in open_docbins(path):
        for tokens in filter(len, docbin.tokens):
            word_count += len(tokens)
            sentence_count += 1
            if SENT_START in docbin.attrs:
                sentence_count += int(np.count_nonzero(tokens[1:, docbin.attrs.index(SENT_START)] == 1))
    return word_count, sentence_count


def round_steps(steps: float, min_steps: int, multiple_of: int) -> int:
    """Round `steps` up to a positive multiple of `multiple_of` that is at least `min_steps`."""
    return multiple_of * math.ceil(max(steps, min_steps, 1) / multiple_of)


def compute_eval_frequency(steps: int, times: int) -> int:
    """Return an interval for at most `times` evaluations. It divides `steps`, so the last is scored."""
    if steps <= 0:
        raise ValueError(f"training.max_steps must be > 0 in this recipe, got {steps}")
    return steps // max(count for count in range(1, times + 1) if steps % count == 0)


def create_linear_decay(steps: int, warmup: float = 0.0) -> Callback:
    """Create a schedule that rises over the fraction `warmup` of `steps`, then decays linearly to zero."""
    return _create_rate_callback(
        lambda step, _: max(
            0.0, min((step + 1) / (warmup * steps + 1), (1 - step / (steps + 1)) / (1 - warmup))
        )
    )


def create_epoch_decay(rate: float) -> Callback:
    """Create the paper's schedule, which scales the learning rate by 1 / (1 + `rate` * epoch)."""
    return _create_rate_callback(lambda _, epoch: 1 / (1 + rate * epoch))


def _create_rate_callback(compute_scale: Callable[[int, int], float]) -> Callback:
    def set_rate_scale(nlp: Language, progress: dict[str, Any]) -> None:
        for tagger in get_taggers(nlp):
            tagger.rate_scale = compute_scale(progress["step"], progress["epoch"])

    return set_rate_scale
