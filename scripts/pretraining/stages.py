"""Runs a student's training stages, with checkpoints from which a later run resumes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import spacy
from spacy.language import Language

from spacy_bilstm_crf import find_entities
from spacy_bilstm_crf.evaluation.gold import GoldTexts
from spacy_bilstm_crf.io.atomic import write_atomically
from spacy_bilstm_crf.pipeline.component import EntityTagger
from spacy_bilstm_crf.pretrained.loading import get_taggers

from .corpus import ArrayCorpus
from .loop import Hyperparameters, train_student


class Stage(NamedTuple):
    """A stage runs until the fraction `end` of the learning-rate schedule, on that part of its corpus."""

    end: float
    build_corpus: Callable[[Language], ArrayCorpus]  # receives the student as trained so far
    settings: Hyperparameters


def run_stages(
    create_student: Callable[[], Language],
    stages: list[Stage],
    dev_corpora: Mapping[str, GoldTexts],
    checkpoint_directory: Path,
    teacher: EntityTagger | None = None,
) -> Language:
    """Train a new student, or the last one under `checkpoint_directory`, and save it there at intervals."""
    spacy.util.fix_random_seed(stages[0].settings.seed)
    checkpoints = sorted(checkpoint_directory.glob("[0-9]*"))
    nlp = spacy.load(checkpoints[-1]) if checkpoints else create_student()
    (student,), saved_progress = get_taggers(nlp), nlp.meta.get("progress", 0.0)
    for end, build_corpus, settings in stages:
        if saved_progress >= end:
            continue
        for progress in train_student(student, teacher, build_corpus(nlp), settings, saved_progress):
            saved_progress = nlp.meta["progress"] = progress
            with write_atomically(checkpoint_directory / f"{100 * progress:03.0f}") as temporary_path:
                nlp.to_disk(temporary_path)
            _print_dev_scores(nlp, dev_corpora)
            if progress >= end:
                break
    return nlp


def _print_dev_scores(nlp: Language, dev_corpora: Mapping[str, GoldTexts]) -> None:
    scores = {
        name: dev.evaluate(find_entities(dev.texts, nlp)).overall.f1 for name, dev in dev_corpora.items()
    }
    columns = (f"{name} {100 * f1:.2f}" for name, f1 in scores.items())
    print(f"{nlp.meta['progress']:.0%}", *columns, sep="  ", flush=True)
