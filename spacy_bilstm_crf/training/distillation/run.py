"""Implements the `distill` command."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ... import FACTORY
from ...corpus import read_labelled_docs
from ...errors import InputError
from ...io.inputs import InputFormat, InputOptions
from ...io.reader import read_texts
from ...pretrained.loading import load_pipeline
from ..device import choose_gpu
from ..docbins import write_docbin
from ..output import create_inputs_directory, lock_output_directory, validate_output_directory
from ..preparation import prepare_run
from ..recipes import resolve_config
from ..run import run_training
from .shards import Shard, convert_to_shards
from .student import build_corpus_overrides, compute_dev_interval, read_holdout_docs, read_shard_info
from .teacher import Teacher

_MAX_WEIGHT = 100


def distill(
    teacher: str | Path | None,
    texts: Sequence[str | Path],
    output: str | Path,
    *,
    labelled: Sequence[str | Path] = (),
    gold: str | Path | None = None,
    dev: str | Path | None = None,
    weights: Mapping[str, float] | Mapping[Path, float] | None = None,
    vectors: str | Path | None = None,
    lang: str | None = None,
    base: str | Path | None = None,
    recipe: str | Path | None = None,
    passes: float = 8,
    input_format: InputFormat | None = None,
    encoding: str | None = None,
    gpu: str = "auto",
    seed: int = 0,
    overwrite: bool = False,
) -> Path:
    """Train a student on `teacher`'s labels for `texts`, and on `labelled`. Return the model's directory.

    `weights` maps a source to its repeats in each pass. The keywords are the `distill` command's options.
    """
    if bool(teacher) != bool(texts) or not (texts or labelled):
        raise InputError("Pass a teacher and its raw text, or text that is already --labelled, or both.")
    output, cache_directory = Path(output), Path(output, "teacher-cache")
    source_weights = _validate_weights(weights or {}, [*texts, *labelled, *filter(None, [gold])])
    validate_output_directory(output, overwrite=overwrite)
    source_texts = _read_distinct_texts(texts, InputOptions(input_format, encoding=encoding))
    device = choose_gpu(gpu)
    teacher_nlp = load_pipeline(teacher) if teacher else None
    lang = lang or (teacher_nlp.lang if teacher_nlp else None)
    recipe_config, base_model, vector_source, nlp = prepare_run(recipe, base, vectors, lang)

    with lock_output_directory(output, overwrite=overwrite), create_inputs_directory(output) as directory:
        paths, gold_labels = {}, []
        for name, path in (("train", gold), ("dev", dev)):
            if path is not None:
                docs, report = read_labelled_docs(path, nlp)
                print(report.format_summary(), flush=True)
                paths[name] = write_docbin(docs, directory, name)
                gold_labels += sorted(report.labels) if name == "train" else []
        # Converted first, so that an invalid file fails before the teacher runs for hours. Ordered last,
        # so that the teacher's labels keep their indices.
        shard_paths = {
            path: convert_to_shards(path, nlp, cache_directory) for path in map(_expand_path, labelled)
        }
        if teacher_nlp is not None:
            labeller = Teacher(teacher_nlp)
            teacher_paths = {
                path: labeller.label_texts(source_texts[path], cache_directory) for path in source_texts
            }
            shard_paths = teacher_paths | shard_paths
            del teacher_nlp, labeller, source_texts
        shards = [
            read_shard_info(path, source_weights.get(source, 1))
            for source in shard_paths
            for path in shard_paths[source]
        ]
        dev_interval = 0 if dev else compute_dev_interval(shards)
        if dev_interval:
            paths["dev"] = write_docbin(read_holdout_docs(shards, dev_interval, nlp.vocab), directory, "dev")
        gold_path = paths.get("train", recipe_config["paths"]["train"])
        gold_weight = source_weights.get(_expand_path(gold)) if gold else None
        overrides = build_corpus_overrides(
            recipe_config, shards, passes, dev_interval, gold_path, gold_weight
        )
        labels = list(dict.fromkeys(label for shard in shards for label in shard.labels))
        # Soft targets have no margin. A margin on the gold data alone would give its domain another scale
        # of emissions, and one temperature cannot calibrate both.
        model_settings = {"margin": 0.0} if any(shard.has_emissions for shard in shards) else {}
        base_source = None
        if base_model is None:
            overrides[f"initialize.components.{FACTORY}.labels"] = labels
            overrides |= {f"components.{FACTORY}.model.{key}": value for key, value in model_settings.items()}
        else:
            sample = Shard.from_disk(shards[0].path)
            base_model.replace_labels([*labels, *gold_labels], sample.to_docs(nlp.vocab, sample.doc_ranges))
            base_source = base_model.save_copy(directory, None, **model_settings)
        config = resolve_config(
            recipe_config, overrides, seed=seed, paths=paths, vectors=vector_source, base=base_source
        )
        return run_training(config, output, gpu=device, overwrite=overwrite)


def _expand_path(path: str | Path) -> Path:
    return Path(path).expanduser().absolute()


def _validate_weights(
    weights: Mapping[str, float] | Mapping[Path, float], sources: Sequence[str | Path]
) -> dict[Path, float]:
    for path, weight in weights.items():
        if _expand_path(path) not in map(_expand_path, sources):
            raise InputError(f"{path} has a weight, but is not among the texts, --labelled or --gold.")
        if not 0 < weight <= _MAX_WEIGHT:  # also rejects NaN
            raise InputError(f"The weight of {path} must be above 0 and at most {_MAX_WEIGHT}, got {weight}.")
    return {_expand_path(path): weight for path, weight in weights.items()}


def _read_distinct_texts(sources: Sequence[str | Path], options: InputOptions) -> dict[Path, list[str]]:
    """Return the texts of each source, without those that occurred earlier in any source."""
    first_sources: dict[str, Path] = {}
    for path in map(_expand_path, sources):
        for text in read_texts([path], options):
            first_sources.setdefault(text, path)
    if sources and not first_sources:
        raise InputError(f"There is no text in {', '.join(map(str, sources))}.")
    texts: dict[Path, list[str]] = {}
    for text, path in first_sources.items():
        texts.setdefault(path, []).append(text)
    return texts
