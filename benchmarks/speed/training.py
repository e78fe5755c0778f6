"""Measures the CPU time of training: to the best dev F1 of spaCy's `ner`, and at two corpus sizes."""

import tempfile
from pathlib import Path
from typing import Annotated

import srsly
from typer import Option

from spacy_bilstm_crf.corpus import convert
from spacy_bilstm_crf.pipeline.recipes import get_recipe_path

from .measuring import (
    REPOSITORY_ROOT,
    ArticlesOption,
    format_ratio,
    log_progress,
    print_environment,
    print_table,
    run_python,
)


def benchmark_training_steps(
    train: Annotated[Path, Option(help="A labelled file in columns, not compressed.")],
    articles: ArticlesOption,
    steps: Annotated[int, Option(help="The number of steps to time.")] = 100,
):
    """Time the start-up and steps of the default recipe and `distill`, on a tenth of each file and on all."""
    print_environment()
    rows, script = [], REPOSITORY_ROOT / "benchmarks" / "train_steps.py"
    with tempfile.TemporaryDirectory() as directory:
        for command, path in (("train", train), ("distill", articles)):
            blocks, sample = path.read_bytes().split(b"\n\n"), Path(directory, path.name)
            sample.write_bytes(b"\n\n".join(blocks[::10]))
            for size, source in (("a tenth", sample), ("all", path)):
                measurements = srsly.json_loads(run_python("-P", script, command, source, steps))
                rows.append((f"`{command}`, {size} of {path.name}", *measurements))
    print_table(["", "Words a second", "Seconds to the first step", "Peak MB"], rows)


def benchmark_training(
    train: Annotated[Path, Option(help="A labelled file.")],
    dev: Annotated[Path, Option(help="A labelled file.")],
    vectors: Annotated[str, Option(help="The pipeline whose word vectors both use.")] = "en_core_web_lg",
    steps: Annotated[int, Option(help="The maximum steps of `ner`, as in spaCy's config.")] = 20_000,
):
    """Compare training time with spaCy's `ner` in its efficiency layout."""
    print_environment()
    with tempfile.TemporaryDirectory() as directory:
        path_options = ["--paths.vectors", vectors]
        for split, source in (("train", train), ("dev", dev)):
            convert(source, path := Path(directory, f"{split}.spacy"))
            path_options += [f"--paths.{split}", path]

        def train_to_best_f1(name, config, *options):
            log_progress(f"Training {name}")
            run_python("-m", "benchmarks.train_timed", Path(directory, name), config, *path_options, *options)
            return max(srsly.read_json(Path(directory, name, "curve.json")), key=lambda point: point[1])

        options = ["--components.tok2vec.model.embed.include_static_vectors", "true"]
        options += ["--training.max_steps", steps, "--training.eval_frequency", min(200, steps // 2)]
        baseline_seconds, baseline_f1 = train_to_best_f1("ner", "efficiency", *options)
        # Evaluate at about the same step interval as `ner`.
        options = ["--stop.at", baseline_f1, "--training.eval_frequency.times", 60]
        model_seconds, model_f1 = train_to_best_f1("model", get_recipe_path("default"), *options)
    outcome = "on passing it" if model_f1 >= baseline_f1 else "which never passes it"
    speedup = format_ratio(baseline_seconds / model_seconds)
    rows = [
        (f"`ner`, at its best within {steps:,} steps", baseline_seconds, 100 * baseline_f1, format_ratio(1)),
        (f"The default recipe, {outcome}", model_seconds, 100 * model_f1, speedup),
    ]
    print_table(["", "Processor seconds", "Dev F1", "As fast"], rows)
