"""The `tag` command."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..errors import InputError
from ..io.inputs import InputFormat
from ..tagging.options import OutputFormat
from .options import ModelOption
lazy from ..tagging.display import format_entities
lazy from ..tagging.run import tag_files


def tag(
    arguments: Annotated[
        list[str] | None,
        Argument(metavar="TEXT", help="A text whose entities to print. After --input, more files."),
    ] = None,
    model: ModelOption = None,
    input_paths: Annotated[
        list[Path] | None,
        Option(
            "--input",
            help="Text, JSONL, CSV, TSV, Parquet, Arrow, Excel, mail, HTML, Word, PDF, "
            "or a directory. [default: standard input]",
        ),
    ] = None,
    output_path: Annotated[Path | None, Option("--output", help="[default: standard output]")] = None,
    text_field: Annotated[str, Option(help="The column or JSON field that holds the text.")] = "text",
    per_entity: Annotated[bool, Option("--per-entity", help="Write a row for each entity.")] = False,
    labels: Annotated[
        list[str] | None, Option(metavar="A,B", help="Keep only the entities with these labels.")
    ] = None,
    threshold: Annotated[
        float, Option(min=0, max=1, help="Keep only the entities with at least this score.")
    ] = 0.0,
    least_certain: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Write only the N least certain texts, least certain first."),
    ] = None,
    processes: Annotated[int, Option(min=1, max=256, help="The number of worker processes.")] = 1,
    input_format: Annotated[InputFormat | None, Option(help="[default: by the suffix and content]")] = None,
    output_format: Annotated[OutputFormat | None, Option(help="[default: by the suffix, else jsonl]")] = None,
    encoding: Annotated[
        str | None, Option(help="The input's encoding, as in cp1252. [default: by the BOM, else UTF-8]")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the output file if it exists.")] = False,
) -> None:
    """Find the entities in a text, in files or in a stream. An interrupted run resumes when repeated."""
    selected_labels = [label.strip() for value in labels or [] for label in value.split(",") if label.strip()]
    if arguments and not input_paths:
        if output_path or input_format or output_format or least_certain or per_entity:
            raise InputError("A text given as an argument is only printed. To tag a file, use --input FILE.")
        typer.echo(format_entities(" ".join(arguments), model, selected_labels, threshold))
        with suppress(OSError):  # Most texts are too long to be a file's name.
            if Path(arguments[0]).is_file():
                typer.echo("That tagged the file's name. To tag its contents, use --input FILE.", err=True)
        return
    # A shell turns `--input *.txt` into one option and many arguments.
    inputs = [*(input_paths or [Path("-")]), *map(Path, arguments or [])]
    progress = tag_files(
        [None if path == Path("-") else path for path in inputs],
        None if output_path == Path("-") else output_path,
        model=model,
        processes=processes,
        input_format=input_format,
        output_format=output_format,
        text_field=text_field,
        encoding=encoding,
        per_entity=per_entity,
        labels=selected_labels,
        threshold=threshold,
        least_certain=least_certain,
        overwrite=overwrite,
    )
    if progress.n_bad_records:
        raise typer.Exit(1)
