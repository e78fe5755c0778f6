"""The `compile` command."""

import typer

from .options import ModelOption
lazy from ..tagging.compiling import compile_tagging


def compile(model: ModelOption = None) -> None:
    """Compile and cache the kernels that tagging needs, so that later runs start faster."""
    typer.echo(f"The machine code for this processor is in {compile_tagging(model)}")
