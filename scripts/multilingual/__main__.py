"""`python -m scripts.multilingual` rebuilds the multilingual pipeline. A second run resumes the first."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from spacy_bilstm_crf.cli import run_app

from ..pretraining.publishing import build_meta, export_pipeline
from .credits import CREDITS
from .datasets import DEV_CORPORA, load_gold_texts, load_training_sets
from .student import train_multilingual_student

_META = build_meta(
    "People, places, organizations and other names in twelve languages, and sentence boundaries.", CREDITS
)
# On the dev sets, this scores 0.3 F1 above the best path.
_THRESHOLD = 0.4

app = typer.Typer(add_completion=False)


@app.command()
def build_pipeline(
    corpora: Annotated[Path, typer.Option(help="The directory of corpora.")],
    output: Path = Path("training/multilingual"),
    length_scale: Annotated[float, typer.Option(help="A factor on the length of the training run.")] = 1.0,
) -> None:
    """Train the model on `corpora`, and save it, calibrated, under `output`."""
    gc.set_threshold(1_000_000)  # The collector would repeatedly scan millions of records.
    dev_corpora = {language: load_gold_texts(corpora, corpus) for language, corpus in DEV_CORPORA.items()}
    sets = load_training_sets(corpora)
    student = train_multilingual_student(corpora, sets, dev_corpora, length_scale, output / "checkpoints")
    records = [training_set.records for training_set in sets]
    export_pipeline(
        student, _META, records, list(dev_corpora.values()), output / "multilingual", threshold=_THRESHOLD
    )


if __name__ == "__main__":
    run_app(app)
