"""Reads each corpus once in a run. spaCy resolves a config's functions, and calls its readers, many times."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

lazy from ..corpus.source import pause_garbage_collection

# Pairs of a call and its items. Calls are compared by equality, since readers are not hashable.
_entries: ContextVar[list[tuple[Any, list]] | None] = ContextVar("run_cache", default=None)


@contextmanager
def enable_run_cache(enabled: bool = True) -> Iterator[None]:
    """Activate `cache_during_run`. The corpus files and the tokenizer must not change in this context."""
    token = _entries.set([] if enabled else None)
    try:
        yield
    finally:
        _entries.reset(token)
        gc.unfreeze()


def cache_during_run[**P, T](function: Callable[P, Iterable[T]]) -> Callable[P, Iterator[T]]:
    """Decorate `function`, so that equal calls within `enable_run_cache` iterate over the same objects."""

    @wraps(function)
    def iter_items(*arguments: P.args, **keywords: P.kwargs) -> Iterator[T]:
        if (entries := _entries.get()) is None:
            return iter(function(*arguments, **keywords))
        call = function, arguments, keywords
        if (items := next((items for cached_call, items in entries if cached_call == call), None)) is None:
            with pause_garbage_collection():
                entries.append((call, items := list(function(*arguments, **keywords))))
                gc.freeze()  # Otherwise later collections traverse millions of objects that stay alive.
        return iter(items)

    return iter_items
