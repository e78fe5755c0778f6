"""Implements the `train` command: training on labelled files or on lists of names."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus import DEFAULT_READ_OPTIONS, ReadOptions, Sources, read_labelled_docs
from ..corpus.listing import to_paths
from ..corpus.source import pause_garbage_collection
from ..corpus.spelling import normalize_nfc
from ..errors import InputError
from ..evaluation.run_directory import COMBINED_CORPUS_NAME
from ..io.inputs import InputOptions
from ..io.reader import read_texts
from ..io.terminal import escape_unprintable
from ..pretrained.registry import LANGUAGE_LIST, MODELS_BY_LANGUAGE
from .base_model import BaseModel, add_synonyms
from .device import choose_gpu, require_torch
from .docbins import write_docbin
from .holdout import split_holdout
from .name_lists import read_names
from .name_matching import annotate_names
from .negative_examples import NEGATIVE_LABELS, generate_negative_docs
from .negative_templates import TEMPLATES_BY_LANGUAGE
from .output import create_inputs_directory, lock_output_directory, validate_output_directory
from .preparation import NO_BASE, RunSetup, prepare_run
from .recipes import (
    COMMAND_SETTINGS,
    accepts_vectors,
    load_recipe,
    reads_sentence_windows,
    requires_base,
    resolve_config,
)
from .run import run_training


def train(
    data: Sources | None,
    output: str | Path,
    *,
    dev: Sources | None = None,
    names: Sources | None = None,
    unlabelled: Sources | None = None,
    vectors: str | Path | None = None,
    lang: str | None = None,
    base: str | Path | None = None,
    keep_base_labels: bool = False,
    recipe: str | Path | None = None,
    gpu: str | int = "auto",
    seed: int = 0,
    overwrite: bool = False,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> Path:
    """Train a model on the labelled files `data`, print progress, and return the best model's directory.

    The keywords are the options of the `train` command. Raises `InputError` for invalid input, and
    `Interrupted` if the run is stopped after its first checkpoint.
    """
    output = Path(output)
    require_torch()
    validate_output_directory(output, overwrite=overwrite)
    if bool(data) == bool(unlabelled) or (unlabelled and not names):
        raise InputError("Pass either labelled files, or raw text with --unlabelled and a list with --names.")
    if keep_base_labels and base == NO_BASE:
        raise InputError("--keep-base-labels needs a base model. Omit --base none.")
    device = choose_gpu(str(gpu))
    setup = prepare_run(recipe, base, vectors, lang, keep_base_labels)
    recipe_config, base_model, vector_source, nlp = setup

    name_docs = read_names(names, nlp, options.encoding) if names else []
    train_docs = (
        _read_corpus(data, nlp, options) if data else _label_texts(unlabelled or (), name_docs, nlp, options)
    )
    labels = _collect_labels(train_docs)
    if missing_labels := sorted(set(_collect_labels(name_docs)).difference(labels)):
        raise InputError(
            f"--names has the label {missing_labels[0]}, but the training data has no such entity to "
            f"replace with those names. The data's labels are {', '.join(labels)}."
        )
    labelled_word_count = sum(map(len, train_docs)) if data else 0
    base_only_labels = sorted(set(base_model.tagger.labels).difference(labels)) if base_model else []
    _print_setup_notes(setup, base is None, base_only_labels, keep_base_labels)
    preserve_base_labels = keep_base_labels and bool(base_only_labels)
    overrides: dict[str, Any] = {}
    if recipe is None:
        recipe_name, overrides = _select_recipe(setup, preserve_base_labels, labelled_word_count, len(labels))
        recipe_config = load_recipe(recipe_name, nlp.lang)
    # Raw text is not retrained on: it is plentiful, and its dev data is only partially annotated.
    limits = COMMAND_SETTINGS["limits"]
    is_small = 0 < labelled_word_count <= limits["retraining_max_words"]
    retrains = is_small and dev is None and requires_base(recipe_config)
    all_docs = train_docs
    if dev is None:
        train_docs, dev_docs = split_holdout(all_docs, limits["retraining_dev_entities"] if retrains else 0)
        _print_line(f"Held out {sum(len(doc.ents) for doc in dev_docs):,} entities as dev data.")
    else:
        dev_docs = _read_corpus(dev, nlp, options)

    with lock_output_directory(output, overwrite=overwrite), create_inputs_directory(output) as directory:
        corpora = {"train": train_docs, "dev": dev_docs} | ({"names": name_docs} if name_docs else {})
        paths = {name: write_docbin(docs, directory, name) for name, docs in corpora.items()}
        retraining_path = None
        if retrains:
            retraining_path = write_docbin([*train_docs, *dev_docs], directory, COMBINED_CORPUS_NAME)
        if base_model and preserve_base_labels:
            paths["dev"] = write_docbin(base_model.mask_entities(dev_docs, labels), directory, "dev-gaps")
        elif base_model:
            if reads_sentence_windows(recipe_config):
                paths |= _write_negatives(base_model, all_docs, directory)
            base_model.replace_labels(labels, train_docs)
        source = (
            base_model.save_copy(directory, labels if preserve_base_labels else None) if base_model else None
        )
        config = resolve_config(
            recipe_config, overrides, seed=seed, paths=paths, vectors=vector_source, base=source
        )
        # Training loads its own copies.
        del corpora, all_docs, train_docs, dev_docs, name_docs, setup, base_model, nlp
        return run_training(config, output, gpu=device, overwrite=overwrite, retraining_path=retraining_path)


def _select_recipe(
    setup: RunSetup, preserve_base_labels: bool, labelled_word_count: int, label_count: int
) -> tuple[str, dict]:
    """Return the recipe name and config overrides of a run without --recipe."""
    if setup.base_model is None:
        has_encoder = setup.vectors is not None and setup.vectors.segmentation_settings is not None
        return "default", COMMAND_SETTINGS["encoder_overrides"] if has_encoder else {}
    # Neither a transformer nor a preserved label tolerates the learning rates of `fine-tuning`.
    if setup.base_model.has_transformer:
        return "transformer", {}
    if preserve_base_labels:
        return "default", {}
    if not labelled_word_count:
        return "fine-tuning", COMMAND_SETTINGS["raw_text_overrides"]
    if labelled_word_count > COMMAND_SETTINGS["limits"]["few_examples_max_words"]:
        return "fine-tuning", {}
    return "few-examples", COMMAND_SETTINGS["single_label_overrides"] if label_count == 1 else {}


def _write_negatives(base_model: BaseModel, docs: Sequence[Doc], directory: Path) -> dict[str, str]:
    """Write negative examples for the base labels that `docs` do not annotate. Return entries for `paths`."""
    nlp = base_model.nlp
    if nlp.lang not in TEMPLATES_BY_LANGUAGE:
        return {}
    unannotated_labels = base_model.find_unannotated_labels(docs)
    if not (labels := NEGATIVE_LABELS & add_synonyms(unannotated_labels)):
        return {}
    base_labels = unannotated_labels & add_synonyms(set(labels))
    print(
        f"No label in the data covers the base model's {', '.join(sorted(base_labels))}, "
        "so the model also learns to leave those unmarked."
    )
    return {"negatives": write_docbin(generate_negative_docs(nlp, labels), directory, "negatives")}


@pause_garbage_collection()
def _read_corpus(paths: Sources, nlp: Language, options: ReadOptions) -> list[Doc]:
    docs, report = read_labelled_docs(paths, nlp, options)
    _print_line(report.format_summary())
    return docs


def _label_texts(paths: Sources, names: Sequence[Doc], nlp: Language, options: ReadOptions) -> list[Doc]:
    texts = read_texts(to_paths(paths), InputOptions(encoding=options.encoding))
    docs = annotate_names(list(map(nlp.tokenizer, dict.fromkeys(map(normalize_nfc, texts)))), names)
    if not (match_count := sum(len(doc.ents) for doc in docs)):
        raise InputError("None of the listed names (--names) occurs in the raw text (--unlabelled).")
    _print_line(f"Found {match_count:,} mentions of the {len(names):,} listed names in {len(docs):,} texts.")
    return docs


def _collect_labels(docs: Sequence[Doc]) -> list[str]:
    return sorted({span.label_ for doc in docs for span in doc.ents})


def _print_setup_notes(
    setup: RunSetup, is_default_base: bool, base_only_labels: list[str], keep_base_labels: bool
) -> None:
    language = str(setup.nlp.lang)
    if setup.base_model is None:
        has_vectors = setup.vectors or setup.recipe["paths"].get("vectors")
        if language not in MODELS_BY_LANGUAGE and not has_vectors and accepts_vectors(setup.recipe):
            print(
                f"There is no pretrained base model for {language}, only for {LANGUAGE_LIST}.\n"
                "For a more accurate model in most languages, add --vectors FacebookAI/xlm-roberta-base."
            )
        return
    if is_default_base:
        name = MODELS_BY_LANGUAGE[language].name
        print(f"Fine-tuning the {name} pipeline, whose terms of use apply. --base none trains from scratch.")
    if keep_base_labels and not base_only_labels:
        print("The data has all of the base model's labels, so --keep-base-labels has no effect.")
    elif base_only_labels and not keep_base_labels and not is_default_base:
        _print_line(f"Not in the data, so dropped without --keep-base-labels: {', '.join(base_only_labels)}")


def _print_line(line: str) -> None:
    print(escape_unprintable(line), flush=True)
