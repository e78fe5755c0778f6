"""The `train` command."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .. import training
from ..corpus import ReadOptions
from ..io.terminal import escape_unprintable
from ..pipeline.recipes import RECIPE_NAMES
from ..pretrained.registry import LANGUAGE_LIST
from .options import add_read_options
lazy from ..evaluation.run_directory import find_holdout_model
lazy from ..io.text_table import format_text_table
lazy from ..training.scores import read_dev_scores

LANG_HELP = f"spaCy's language code. These have a pretrained base model: {LANGUAGE_LIST}."
GpuOption = Annotated[str, Option(help="auto, a GPU index, or -1 for the CPU.")]
SeedOption = Annotated[int, Option(min=0, max=2**32 - 1, help="The random seed for weights and batches.")]
OverwriteOption = Annotated[bool, Option("--overwrite", help="Replace a model in the output directory.")]


@add_read_options
def train(
    output: Annotated[Path, Option(help="The directory for the model, its config and a copy of its data.")],
    files: Annotated[list[Path] | None, Argument(help="Labelled files, or directories of them.")] = None,
    dev: Annotated[
        list[Path] | None, Option(help="Dev data; may be repeated. [default: a tenth of FILES, held out]")
    ] = None,
    names: Annotated[list[Path] | None, Option(help="A list of names and labels; may be repeated.")] = None,
    unlabelled: Annotated[
        list[Path] | None, Option(help="Raw text to label with --names, instead of FILES; may be repeated.")
    ] = None,
    vectors: Annotated[
        str | None, Option(help="A word vector file, a pipeline that has vectors, or a Hugging Face encoder.")
    ] = None,
    lang: Annotated[str | None, Option(help=f"{LANG_HELP} [default: the base's, or en]")] = None,
    gpu: GpuOption = "auto",
    base: Annotated[
        str | None,
        Option(
            help="A model to fine-tune, a language code, or none. "
            "[default: the pretrained model for --lang, without --vectors or --recipe]"
        ),
    ] = None,
    keep_base_labels: Annotated[
        bool,
        Option("--keep-base-labels", help="Keep predicting base labels that the data does not annotate."),
    ] = False,
    recipe: Annotated[str | None, Option(help=f"{', '.join(RECIPE_NAMES)}, or a config file.")] = None,
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
    *,
    options: ReadOptions,
) -> None:
    """Train a model on labelled files, or on a list of names and raw text."""
    try:
        model = training.train(
            files,
            output,
            dev=dev or None,
            names=names,
            unlabelled=unlabelled,
            vectors=vectors,
            lang=lang,
            base=base,
            keep_base_labels=keep_base_labels,
            recipe=recipe,
            gpu=gpu,
            seed=seed,
            overwrite=overwrite,
            options=options,
        )
    except training.Interrupted as interruption:
        _print_summary(interruption.model)
        raise
    if unlabelled and not dev:
        typer.echo(
            "\nThese scores count only the listed names. To evaluate the model, label some --dev data."
        )
    _print_summary(model)


def print_load_hint(model: Path) -> None:
    """Print the Python statement that loads the pipeline at `model`."""
    typer.echo(escape_unprintable(f"Load it in Python: import spacy; nlp = spacy.load({str(model)!r})"))


def _print_summary(model: Path) -> None:
    rows = [
        [label, *(f"{100 * score:.2f}" for score in scores), f"{count:,}"]
        for label, scores, count in read_dev_scores(model)
    ]
    title = "The best model's scores on the dev data"
    if find_holdout_model(model) != model:
        title = "Scores on the dev data, before the model was retrained with it"
    typer.echo(f"\n{title}:\n{format_text_table(['Label', 'Precision', 'Recall', 'F1', 'Gold'], rows)}")
    command = ["spacy-bilstm-crf", "report", str(model), "--output", str(model.parent / "report.html")]
    typer.echo(escape_unprintable(f"Inspect its errors: {shlex.join(command)}"))
    print_load_hint(model)
