"""Runs spaCy's training steps, with checkpointing that loses no model to an interruption or a failure."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import spacy
from spacy.cli._util import show_validation_error
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import Example, loop
from spacy.training.initialize import init_nlp
from spacy.util import fix_random_seed, load_meta, registry, resolve_dot_names
from thinc.api import Config
from tqdm import tqdm

from ..io.signals import StopSignalHandler
from ..io.terminal import escape_unprintable
from ..pretrained.loading import get_taggers
from .device import activate_device, require_torch
from .output import CheckpointWriter, validate_output_directory
from .run_cache import enable_run_cache


class Interrupted(KeyboardInterrupt):
    """Training was stopped early. `model` is the directory of the best complete checkpoint."""

    def __init__(self, model: Path) -> None:
        super().__init__(model)
        self.model = model


def run_training(
    config: Config, output: Path, *, gpu: int, overwrite: bool, retraining_path: str | None = None
) -> Path:
    """Train as `spacy train` does, save `config` beside the models, and return the best model's directory.

    SIGINT, SIGTERM and SIGHUP raise `Interrupted` once a checkpoint exists, and KeyboardInterrupt before
    that. Only a completed run replaces a model in `output`.

    retraining_path: a DocBin of the training and dev data together, on which to repeat the run.
    """
    require_torch()
    validate_output_directory(output, overwrite=overwrite)
    activate_device(gpu)
    checkpoints = CheckpointWriter(output, config)
    is_streamed = config["training"].get("max_epochs") == -1
    with StopSignalHandler() as signals, enable_run_cache(not is_streamed):
        with show_validation_error(hint_fill=False):
            nlp = init_nlp(config, use_gpu=gpu)
        output.mkdir(parents=True, exist_ok=True)
        try:
            _train_with_checkpoints(nlp, checkpoints, signals)
            if retraining_path is not None:
                print("Training once more, with the dev data too.", flush=True)
                nlp = init_nlp(config.merge({"paths": {"train": retraining_path}}), use_gpu=gpu)
                _retrain_without_evaluation(nlp, checkpoints, signals)
            with signals.defer_signals():
                return checkpoints.publish()
        except BaseException as error:
            # Compiled code may convert a KeyboardInterrupt to another exception.
            is_interrupted = signals.is_signalled or isinstance(error, KeyboardInterrupt)
            best_path = checkpoints.best_path
            with suppress(OSError):  # The terminal may be closed.
                print(escape_unprintable(_format_outcome(is_interrupted, best_path, output)), file=sys.stderr)
            if not is_interrupted:
                raise
            raise Interrupted(best_path) if best_path else KeyboardInterrupt from None


def _format_outcome(is_interrupted: bool, best_path: Path | None, output: Path) -> str:
    if best_path is None:
        return "Training ended before its first checkpoint, so no model was saved."
    status = "Stopped early" if is_interrupted else "Training failed"
    note = "" if best_path.parent == output else f" The earlier model in {output} is unchanged."
    return f"{status}. The best model so far is {best_path}.{note}"


def _create_training_steps(
    nlp: Language, evaluate: Callable | None = None
) -> tuple[dict, Callable, Iterator]:
    """Return the resolved [training] settings, `evaluate` (by default on dev data) and the step iterator."""
    config = nlp.config.interpolate()
    if config["training"]["seed"] is not None:
        fix_random_seed(config["training"]["seed"])
    settings = registry.resolve(config["training"], schema=ConfigSchemaTraining)  # type: ignore[arg-type]
    train_corpus, dev_corpus = resolve_dot_names(config, [settings["train_corpus"], settings["dev_corpus"]])
    evaluate = evaluate or loop.create_evaluation_callback(nlp, dev_corpus, settings["score_weights"])
    if not settings["annotating_components"]:
        _skip_example_copies(nlp)
    steps = loop.train_while_improving(
        nlp,
        settings["optimizer"],
        loop.create_train_batches(nlp, train_corpus, settings["batcher"], settings["max_epochs"]),
        evaluate,
        dropout=settings["dropout"],
        accumulate_gradient=settings["accumulate_gradient"],
        patience=settings["patience"],
        max_steps=settings["max_steps"],
        eval_frequency=settings["eval_frequency"],
        exclude=settings["frozen_components"],
        annotating_components=settings["annotating_components"],
        before_update=settings["before_update"],
    )
    return settings, evaluate, steps


def _skip_example_copies(nlp: Language) -> None:
    """Replace `nlp.update`, which copies every Doc, if only taggers train. They do not modify a Doc."""
    taggers = get_taggers(nlp)

    def update_taggers(
        examples: list[Example], *, drop: float, losses: dict, exclude: list, **_: Any
    ) -> None:
        for tagger in taggers:
            if tagger.name not in exclude:
                tagger.update(examples, drop=drop, losses=losses)

    if all(pipe in taggers for _, pipe in nlp.pipeline if hasattr(pipe, "update")):
        nlp.update = update_taggers  # type: ignore[assignment, method-assign]


def _retrain_without_evaluation(
    nlp: Language, checkpoints: CheckpointWriter, signals: StopSignalHandler
) -> None:
    """Train `nlp`, and copy its scores and temperatures from the first run: no dev data remains."""
    assert checkpoints.best_path is not None
    dummy_scores = count()  # They increase, so early stopping never ends the run.
    settings, _, steps = _create_training_steps(nlp, lambda: (next(dummy_scores), {}))
    for _ in tqdm(steps, total=settings["max_steps"] + 1, unit="step", leave=False, disable=None):
        signals.raise_if_signalled()
    best_meta = load_meta(checkpoints.best_path / "meta.json")
    nlp.meta.update({key: best_meta[key] for key in ("performance", "training_log") if key in best_meta})
    # Emissions grow during training, so only the last checkpoint has the same scale as `nlp`.
    last_nlp = spacy.load(checkpoints.best_path.with_name(loop.DIR_MODEL_LAST))
    for tagger, calibrated_tagger in zip(get_taggers(nlp), get_taggers(last_nlp)):
        tagger.temperature = calibrated_tagger.temperature
    with nlp.use_params(settings["optimizer"].averages), signals.defer_signals():
        checkpoints.save_retrained(nlp)


def _train_with_checkpoints(nlp: Language, checkpoints: CheckpointWriter, signals: StopSignalHandler) -> None:
    """Replace spaCy's `train`, which saves the untrained model and deletes `model-best` before copying it."""
    settings, evaluate, steps = _create_training_steps(nlp)
    before_to_disk = loop.create_before_to_disk_callback(settings["before_to_disk"])
    optimizer, frozen_names = settings["optimizer"], settings["frozen_components"]
    with nlp.select_pipes(disable=frozen_names):
        log_step, close_logger = settings["logger"](nlp, sys.stdout, sys.stderr)
    best_score = -math.inf

    def save_checkpoint(info: dict[str, Any]) -> None:
        nonlocal best_score
        with nlp.select_pipes(disable=frozen_names):
            loop.update_meta(settings, nlp, info)
        with nlp.use_params(optimizer.averages):
            checkpoint_nlp = before_to_disk(nlp)
            with signals.defer_signals():
                last_path = checkpoints.save(checkpoint_nlp, is_best=info["score"] >= best_score)
                log_step(info | {"output_path": str(last_path)})
        best_score = max(best_score, info["score"])

    try:
        unsaved_info = None
        for _, info, _ in steps:
            # spaCy also evaluates step 0, when the model is untrained.
            unsaved_info = info if info["score"] is None or info["step"] == 0 else None
            if unsaved_info is None:
                save_checkpoint(info)
            else:
                log_step(None if info["score"] is None else info)
            signals.raise_if_signalled()
        if unsaved_info is not None:  # The run ended between two evaluations.
            with nlp.use_params(optimizer.averages):
                unsaved_info["score"], unsaved_info["other_scores"] = evaluate()
            save_checkpoint(unsaved_info)
    finally:
        close_logger()
