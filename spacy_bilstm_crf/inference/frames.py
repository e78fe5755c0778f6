"""Prediction on a pandas column."""

from collections.abc import Collection
from typing import Any

from spacy.language import Language
lazy import pandas as pd

from ..errors import InputError, require_extra
from .entities import find_entities, resolve_pipeline
from .filtering import EntityFilter
from .links import find_link_keys
from .schema import get_entity_columns


def entity_table(
    texts: Any,
    nlp: Language | str | None = None,
    *,
    labels: Collection[str] = (),
    threshold: float = 0.0,
) -> pd.DataFrame:
    """Return a row for each entity, under the index of its text, so that `frame.join(table)` works.

    `texts` is a Series, or any iterable that `find_entities` takes.
    `nlp` is a pipeline or a language code, and defaults to English.
    `labels` and `threshold` filter the entities. A missing text has no entities.
    """
    require_extra("tables", "A table of entities", "pandas")
    nlp = resolve_pipeline(nlp)
    filter_entities = EntityFilter(nlp, [labels] if isinstance(labels, str) else labels, threshold)
    if is_series := isinstance(texts, pd.Series):
        for index, text in () if isinstance(texts.dtype, pd.StringDtype) else texts.dropna().items():
            if not isinstance(text, str):
                raise InputError(f"The value at {index!r} is {text!r}, not a string.")
    by_text = list(map(filter_entities, find_entities(texts.tolist() if is_series else texts, nlp)))
    entities = [entity for group in by_text for entity in group]
    columns = get_entity_columns(find_link_keys(nlp))
    table = pd.DataFrame(
        {name: [entity.get(key) for entity in entities] for name, key in columns.items()},
        index=(texts.index if is_series else pd.RangeIndex(len(by_text))).repeat(list(map(len, by_text))),
    )
    return table.astype(dict.fromkeys(columns, "str") | {"start": int, "end": int, "score": float})
