"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..corpus import ReadOptions
from ..errors import InputError
from ..io.terminal import escape_unprintable
from .options import MODEL_HELP, add_read_options
lazy from ..report.run import write_comparison, write_report
lazy from ..report.tables import format_comparison_table, format_score_table


@add_read_options
def report(
    model: Annotated[str, Argument(help=MODEL_HELP)],
    data: Annotated[
        list[Path] | None,
        Argument(help="Labelled files or a directory. [default: the dev data that train saved]"),
    ] = None,
    *,
    output: Annotated[Path, Option(help="The page to write, ending in .html.")],
    against: Annotated[
        str | None,
        Option(metavar="OTHER", help="Compare with this pipeline. The data then needs no labels."),
    ] = None,
    train: Annotated[
        list[Path] | None,
        Option(help="The training data, to identify unseen entities. [default: the data that train saved]"),
    ] = None,
    text_field: Annotated[str, Option(help="The text column or field of unlabelled data.")] = "text",
    options: ReadOptions,
) -> None:
    """Write a page on a model's scores, confidences and errors, or compare it with another pipeline."""
    data = data or []
    if against is None:
        evaluator = write_report(model, data, output=output, train=train or (), options=options, log=_echo)
        _echo(format_score_table(evaluator))
    elif train:
        raise InputError("--against does not use the training data. Omit --train or --against.")
    else:
        comparison = write_comparison(
            model, data, against=against, output=output, text_field=text_field, options=options, log=_echo
        )
        _echo(format_comparison_table(comparison))
    _echo(f"Wrote {output}")


def _echo(message: str) -> None:
    typer.echo(escape_unprintable(message))
