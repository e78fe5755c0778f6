"""The `redact` command."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ..errors import InputError
from ..io.inputs import InputFormat
from ..io.terminal import escape_unprintable
from ..pretrained.registry import DEFAULT_LANGUAGE
from ..redaction.defaults import DEFAULT_LABELS, DEFAULT_THRESHOLD
from .options import MODEL_HELP
lazy from ..redaction.redactor import Redactor
lazy from ..redaction.run import redact_files

MAX_DISPLAYED_FIELDS = 10


def redact(
    arguments: Annotated[
        list[str] | None,
        Argument(metavar="TEXT", help="A text to print redacted. After --input, more files."),
    ] = None,
    inputs: Annotated[
        list[Path] | None,
        Option("--input", help="A file or directory, as for tag. May be repeated. [default: standard input]"),
    ] = None,
    output: Annotated[
        Path | None, Option(help="A file of the input's format, or a directory. [default: standard output]")
    ] = None,
    model: Annotated[str, Option(help=MODEL_HELP)] = DEFAULT_LANGUAGE,
    labels: Annotated[
        list[str] | None, Option(help="The labels to replace, as in PERSON,ORG. [default: PERSON]")
    ] = None,
    threshold: Annotated[
        float, Option(help="Replace a word that is at least this likely to be in a name.")
    ] = DEFAULT_THRESHOLD,
    key_file: Annotated[
        Path | None,
        Option(help="A file with a secret key. Placeholders become pseudonyms that are equal across runs."),
    ] = None,
    allowlist: Annotated[
        Path | None, Option(help="A file of words and phrases that must stay, one on each line.")
    ] = None,
    patterns: Annotated[
        list[str] | None,
        Option("--pattern", metavar="LABEL=REGEX", help="An identifier of your own. May be repeated."),
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="LABEL", help="A type to keep, as in IP_ADDRESS. May be repeated.")
    ] = None,
    text_field: Annotated[str, Option(help="The column or field that holds the running text.")] = "text",
    keep: Annotated[
        list[str] | None, Option(help="A column or field to copy without searching it. May be repeated.")
    ] = None,
    processes: Annotated[int, Option(min=1, max=256, help="The number of worker processes.")] = 1,
    input_format: Annotated[
        InputFormat | None, Option(help="Choose text to make each line a document. [default: detected]")
    ] = None,
    encoding: Annotated[
        str | None, Option(help="The input's encoding, as in cp1252. [default: by the BOM, else UTF-8]")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace output files that exist.")] = False,
) -> None:
    """Copy files with placeholders in place of people, contact details and other identifiers."""
    redactor_options: dict[str, Any] = {
        "labels": ",".join(labels or DEFAULT_LABELS).split(","),
        "threshold": threshold,
        "key_file": key_file,
        "allowlist": allowlist or (),
        "patterns": patterns or (),
        "exclude": exclude or (),
    }
    if arguments and not inputs:
        if output or input_format or Path(arguments[0]).is_file():
            raise InputError("A text given as an argument is only printed. For a file, use --input FILE.")
        redactor = Redactor(model, **redactor_options)
        typer.echo(escape_unprintable(redactor.redact(" ".join(arguments))))
        return
    # A shell turns `--input *.txt` into one option and many arguments.
    paths = [*(inputs or []), *map(Path, arguments or [])]
    summary = redact_files(
        [] if paths == [Path("-")] else paths,
        None if output == Path("-") else output,
        model=model,
        processes=processes,
        text_field=text_field,
        keep=keep or (),
        input_format=input_format,
        encoding=encoding,
        overwrite=overwrite,
        **redactor_options,
    )
    lines = [f"Replaced: {_format_counts(summary.replaced) or 'nothing'}."]
    if summary.other_fields:
        field_counts = _format_counts(summary.other_fields, MAX_DISPLAYED_FIELDS)
        lines.append(f"Of those, outside the text: {field_counts}. --keep skips a field.")
    skipped = Counter(records=summary.n_records_left_out, files=summary.n_files_left_out)
    if skipped.total():
        lines.append(f"Left out: {_format_counts(+skipped)}.")
    typer.echo(escape_unprintable("\n".join(lines)), err=True)
    if skipped.total():
        raise typer.Exit(1)


def _format_counts(counts: Counter[str], max_count: int | None = None) -> str:
    entries = [f"{name[:40]} {count:,}" for name, count in counts.most_common(max_count)]
    return ", ".join(entries) + (", and more" if len(counts) > len(entries) else "")
