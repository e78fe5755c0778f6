"""Tagging a Spark DataFrame's text column. Needs the `spark` extra."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql.functions import arrow_udf
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.util import is_remote_only
lazy from pyspark import SparkFiles  # Spark Connect's client has none.

from .errors import InputError
from .inference.entities import EntityFinder
from .inference.schema import LINK_KEYS, create_entity_type
from .io.parquet import decode_string_column, is_string_type
from .pipeline.batching import batch_by_length
from .pretrained.loading import load_pipeline

BATCH_CHARACTERS = 1 << 18  # Spark batches by rows, so its batches of long texts would take too much memory.


def entities_udf(model: str | Path | None = None) -> Callable[[Column | str], Column]:
    """Return a UDF that maps a string column to a column of entity lists, with null for a null text.

    `model` is resolved on each worker: a language code, a directory, an archive that Spark shipped, or an
    installed package. None is the English pipeline.
    """
    name = None if model is None else str(model)
    result_type = pa.list_(create_entity_type(_resolve_link_keys(name)))

    def ents(column: pa.Array) -> pa.Array:  # Spark names the result column after this function.
        if not is_string_type(column.type):
            raise InputError(f"The column to tag must hold strings, not {column.type}.")
        finder = _get_finder(name)
        texts = decode_string_column(column)
        batches = batch_by_length((text for text in texts if text is not None), BATCH_CHARACTERS)
        predictions = (entities for batch in batches for entities in finder.find_entities(batch))
        return pa.array([None if text is None else next(predictions) for text in texts], result_type)

    return arrow_udf(ents, from_arrow_type(result_type))  # type: ignore[call-overload]


def _resolve_link_keys(model: str | None) -> tuple[str, ...]:
    """Spark needs the result's type on the driver. A model that only workers have may set any identifier."""
    try:
        return () if model is None else _get_finder(model).link_keys
    except InputError, AssertionError:  # SparkFiles asserts that a session is active.
        return tuple(LINK_KEYS)


def _get_finder(model: str | None) -> EntityFinder:
    if model is None:
        return _load_finder(None, None)
    for directory in [Path(model), *([] if is_remote_only() else [Path(SparkFiles.get(model))])]:
        if (meta_path := directory / "meta.json").is_file():
            # As a string, ./de would become the language code de. A bare de is reported as ambiguous.
            return _load_finder(model if model == str(directory) else directory, meta_path.stat().st_mtime_ns)
    return _load_finder(model, None)


@lru_cache(maxsize=4)
def _load_finder(model: str | Path | None, modified_time: int | None) -> EntityFinder:
    """Cache across tasks, since Spark reuses its workers. A new `modified_time` forces a reload."""
    return EntityFinder(load_pipeline(model), owns_pipeline=True)
