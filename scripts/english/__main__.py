"""`python -m scripts.english` rebuilds the English pipeline. A second run resumes the first."""

from pathlib import Path
from typing import Annotated

import typer

from spacy_bilstm_crf.cli import run_app
from spacy_bilstm_crf.evaluation.gold import GoldCorpus
from spacy_bilstm_crf.pretrained.loading import load_pipeline

from ..pretraining.publishing import FAKER_CREDIT, Credit, build_meta, export_pipeline
from .datasets import CREDITS, TEACHER_CREDIT, load_datasets
from .student import distill_student
from .teacher import LABELS

_DEV_SETS = {
    "OntoNotes": "ontonotes/dev.txt.gz",
    "web": "uner-en-ewt/en_ewt-ud-dev.iob2.gz",
    "tweets": "tweebank/dev.bio.gz",
}
_META = build_meta(
    "English entities with the 18 OntoNotes labels, and sentence boundaries.",
    [TEACHER_CREDIT, Credit("Word vectors of en_core_web_lg", "Explosion", "MIT"), *CREDITS, FAKER_CREDIT],
)
# The trained student predicts too many entities on every dev set.
_OUTSIDE_BIAS = 1.0

app = typer.Typer(add_completion=False)


@app.command()
def build_pipeline(
    base: Annotated[Path, typer.Option(help="The dense English pipeline of release 0.2.0.")],
    corpora: Annotated[Path, typer.Option(help="The directory of corpora.")],
    output: Path = Path("training/english"),
    length_scale: Annotated[float, typer.Option(help="A factor on the length of the training run.")] = 1.0,
) -> None:
    """Distill `base` and the labelled `corpora` into a student, and save it, calibrated, under `output`."""
    base_pipeline = load_pipeline(base)
    records = load_datasets(corpora, base_pipeline)
    dev_corpora = {name: GoldCorpus(corpora / path, LABELS) for name, path in _DEV_SETS.items()}
    student = distill_student(base_pipeline, records, dev_corpora, length_scale, output / "checkpoints")
    export_pipeline(
        student,
        _META,
        list(records.values()),
        list(dev_corpora.values()),
        output / "english",
        outside_bias=_OUTSIDE_BIAS,
    )


if __name__ == "__main__":
    run_app(app)
