"""The `distill` command."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..errors import InputError
from ..io.inputs import InputFormat
from .train import LANG_HELP, GpuOption, OverwriteOption, SeedOption, print_load_hint
lazy from ..training import distillation
lazy from ..training.scores import read_dev_scores


def distill(
    output: Annotated[Path, Option(help="The directory for the model and the teacher's cached output.")],
    teacher: Annotated[
        str | None, Argument(help="The name, path or language code of a pipeline that sets entities.")
    ] = None,
    texts: Annotated[list[Path] | None, Argument(help="Raw text, in files that `tag` reads.")] = None,
    labelled: Annotated[list[Path] | None, Option(help="Text labelled by a model; may be repeated.")] = None,
    gold: Annotated[Path | None, Option(help="Labelled data to train on as well.")] = None,
    dev: Annotated[
        Path | None, Option(help="Labelled dev data. [default: the teacher's labels on held-out text]")
    ] = None,
    weight: Annotated[
        list[str] | None,
        Option(metavar="FILE=N", help="Read this source N times in each pass; may be repeated."),
    ] = None,
    vectors: Annotated[str | None, Option(help="Word vectors, as for `train`.")] = None,
    lang: Annotated[
        str | None, Option(help=f"{LANG_HELP} [default: the teacher's, the base's, or en]")
    ] = None,
    base: Annotated[str | None, Option(help="A model to fine-tune, or none, as for `train`.")] = None,
    recipe: Annotated[Path | None, Option(help="An edited copy of the default recipe.")] = None,
    passes: Annotated[float, Option(min=0.01, help="The number of passes over the text.")] = 8,
    input_format: Annotated[InputFormat | None, Option(help="The texts' format, as for `tag`.")] = None,
    encoding: Annotated[str | None, Option(help="The texts' encoding, if not UTF-8.")] = None,
    gpu: GpuOption = "auto",
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Distill a teacher pipeline into a fast model. Rerun the command to resume labelling."""
    model = distillation.distill(
        teacher,
        texts or (),
        output,
        labelled=labelled or (),
        gold=gold,
        dev=dev,
        weights=dict(map(_parse_weight, weight or ())),
        vectors=vectors,
        lang=lang,
        base=base,
        recipe=recipe,
        passes=passes,
        input_format=input_format,
        encoding=encoding,
        gpu=gpu,
        seed=seed,
        overwrite=overwrite,
    )
    _, (_, _, f1), _ = read_dev_scores(model)[-1]
    typer.echo(f"{'Dev score' if dev else 'Agreement with the teacher on held-out text'}: {100 * f1:.2f} F1")
    print_load_hint(model)


def _parse_weight(argument: str) -> tuple[str, float]:
    path, _, number = argument.rpartition("=")
    try:
        return path, float(number)
    except ValueError:
        raise InputError(f"--weight takes a file and a number, as in news.txt=2, got {argument!r}.") from None
