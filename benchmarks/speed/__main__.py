"""Measures the figures in docs/speed.md, each with a baseline. Run it on an otherwise idle machine."""

import typer

from spacy_bilstm_crf.cli import run_app

from .footprint import benchmark_footprint
from .interfaces import benchmark_interfaces
from .scaling import benchmark_scaling
from .tagging import benchmark_tagging
from .training import benchmark_training, benchmark_training_steps

app = typer.Typer(help=__doc__, no_args_is_help=True, add_completion=False, rich_markup_mode=None)
app.command("tagging")(benchmark_tagging)
app.command("interfaces")(benchmark_interfaces)
app.command("footprint")(benchmark_footprint)
app.command("training")(benchmark_training)
app.command("training-steps")(benchmark_training_steps)
app.command("scaling")(benchmark_scaling)
run_app(app)
