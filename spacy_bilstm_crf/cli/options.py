"""Options shared by several commands."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from ..corpus.options import BlankTagPolicy, ReadOptions, Separator
from ..pretrained.registry import DEFAULT_LANGUAGE, LANGUAGE_LIST, normalize_language

MODEL_HELP = f"A pipeline's directory or name, or the language of a pretrained one: {LANGUAGE_LIST}."
ModelOption = Annotated[str | None, Option(help=f"{MODEL_HELP} [default: {DEFAULT_LANGUAGE}]")]
LangOption = Annotated[
    str,
    Option(
        parser=normalize_language, metavar="CODE", help="spaCy's language code, which selects the tokenizer."
    ),
]

# The type and help text of each field of ReadOptions.
_READ_OPTIONS: dict[str, tuple[Any, str]] = {
    "encoding": (str, "The encoding of a file that is not UTF-8 and has no BOM. Excel usually needs cp1252."),
    "separator": (Separator, "The column separator."),
    "token_column": (str, "The column (a name, or a number from 1) or JSON field of the tokens or text."),
    "tag_column": (str, "The column or JSON field of the tags or spans."),
    "sentence_column": (str, "The column whose value changes with each sentence."),
    "blank_tags": (BlankTagPolicy, "How to interpret an empty or _ tag."),
    "tag_names": (str, "The names of the numeric tags 0, 1, 2..., as in O,B-PER,I-PER."),
}


def add_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the keyword-only `options` parameter of `command` with one option per ReadOptions field."""

    @wraps(command)
    def run_command(*arguments: Any, **keywords: Any) -> None:
        options = ReadOptions(**{name: keywords.pop(name, None) for name in _READ_OPTIONS})
        command(*arguments, options=options, **keywords)

    parameters = {**inspect.signature(command).parameters}
    template = parameters.pop("options")
    for name, (value_type, help_text) in _READ_OPTIONS.items():
        annotation = Annotated[value_type | None, Option(help=help_text)]  # type: ignore[valid-type]
        parameters[name] = template.replace(name=name, default=None, annotation=annotation)
    run_command.__signature__ = inspect.Signature([*parameters.values()])  # type: ignore[attr-defined]
    return run_command
