"""`python -m scripts.english.labelling` adds the teacher's labels for more passages to the label store."""

from collections.abc import Iterable, Iterator
from itertools import batched, islice
from pathlib import Path
from typing import Annotated

import torch
import typer
from tokenizers import Tokenizer
from tqdm import tqdm

from spacy_bilstm_crf.cli import run_app

from ..pretraining.records import AnnotatedRecord, build_record
from .label_store import LABELS_DIRECTORY, read_labels, write_labels
from .teacher import TOKENIZER_NAME, TeacherTokenizer, TransformerTeacher, read_weights
from .texts import TextRange, read_source, sample_passages

_PASSAGES_PER_CHECKPOINT = 500

app = typer.Typer(add_completion=False)


class Labeller:
    """Labels texts with the teacher in `teacher_directory`."""

    def __init__(self, teacher_directory: Path) -> None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self._teacher = TransformerTeacher(read_weights(teacher_directory), device)
        self._tokenizer = TeacherTokenizer(Tokenizer.from_pretrained(TOKENIZER_NAME))

    def label_texts(self, texts: Iterable[str]) -> Iterator[AnnotatedRecord]:
        """Yield a record for each of `texts`, except those that are blank or too long for the teacher."""
        inputs = {text: encoded for text in texts if (encoded := self._tokenizer.encode_text(text))}
        return map(build_record, inputs, self._teacher.predict_entities(list(inputs.values())))


@app.command()
def label_source(
    source: Annotated[str, typer.Argument(help="The SOURCE of open-english/SOURCE.txt.gz.")],
    teacher: Annotated[Path, typer.Option(help="The directory that contains en_core_web_trf's config.cfg.")],
    corpora: Annotated[Path, typer.Option(help="The directory that contains open-english.")],
    passages: Annotated[int, typer.Option(min=1, help="How many labelled passages the source should have.")],
    labels: Annotated[Path, typer.Option(help="The label store.")] = LABELS_DIRECTORY,
) -> None:
    """Label passages of `source` until the store has `passages` of them. A second run resumes the first."""
    source_text = read_source(corpora, source)
    stored = read_labels(labels, source, source_text)
    pending = list(islice(_find_unlabelled_passages(source_text, stored), max(passages - len(stored), 0)))
    labeller = Labeller(teacher)
    for chunk in batched(tqdm(pending, unit="passage"), _PASSAGES_PER_CHECKPOINT, strict=False):
        passages_by_text = {passage.text: passage for passage in chunk}
        stored |= {
            passages_by_text[record["text"]]: record for record in labeller.label_texts(passages_by_text)
        }
        write_labels(labels, source, stored)


def _find_unlabelled_passages(source_text: str, labelled: Iterable[TextRange]) -> Iterator[TextRange]:
    # Stored passages can have other boundaries than `sample_passages` gives, so overlap is by character.
    is_labelled = bytearray(len(source_text))
    for passage in labelled:
        is_labelled[passage.start : passage.end] = b"\1" * len(passage.text)
    return (
        passage
        for passage in sample_passages(source_text)
        if 1 not in is_labelled[passage.start : passage.end]
    )


if __name__ == "__main__":
    run_app(app)
