"""Compares `train` with baselines, on few labelled sentences or on a list of names.

python -m benchmarks.few_examples CORPORA_DIRECTORY WORK_DIRECTORY [--task NAME]... [--system NAME]...

Each seed samples sentences or names, which all systems share. Scores are on the test set's gold tokens, per
sentence. Results that exist in WORK_DIRECTORY are reused.
"""

import random
import shutil
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
import spacy
import srsly
import torch
import typer

from spacy_bilstm_crf.corpus.docs import write_docs
from spacy_bilstm_crf.evaluation.detokenizer import detokenize_words
from spacy_bilstm_crf.training import train
from spacy_bilstm_crf.training.holdout import split_holdout

from .accuracy import compute_sentence_f1, format_seed_scores, read_gold_docs
from .train_timed import train_timed
lazy from .bert import fine_tune_bert


class FewShotTask(NamedTuple):
    train: str
    test: str
    sentence_count: int | None  # None selects all; 0 selects half of the names, plus unlabelled text.
    baselines: tuple[str, ...] = ()
    seed_count: int = 1
    lang: str = "en"
    encoding: str | None = None


RESTAURANTS = "mit-restaurant/train.bio.gz", "mit-restaurant/test.bio.gz"
# The longest runs come first, so that several processes finish together.
TASKS = {
    "restaurants-all": FewShotTask(*RESTAURANTS, None),
    "politics-200": FewShotTask(
        "crossner/politics-train.txt.gz", "crossner/politics-test.txt.gz", 200, seed_count=3
    ),
    "science-200": FewShotTask(
        "crossner/science-train.txt.gz", "crossner/science-test.txt.gz", 200, seed_count=3
    ),
    "restaurants-1000": FewShotTask(*RESTAURANTS, 1000, ("ner",)),
    "diseases-0": FewShotTask("ncbi-disease/train.tsv.gz", "ncbi-disease/test.tsv.gz", 0, ("ruler",), 3),
    "wnut-200": FewShotTask(
        "wnut17/wnut17train.conll.gz", "wnut17/emerging.test.annotated.gz", 200, seed_count=3
    ),
    "spanish-200": FewShotTask(
        "conll2002-latin1/esp.train.gz", "conll2002-latin1/esp.testb.gz", 200, ("ner",), 3, "es", "latin-1"
    ),
    "restaurants-200": FewShotTask(*RESTAURANTS, 200, seed_count=3),
    "restaurants-100": FewShotTask(*RESTAURANTS, 100, ("ner", "bert")),
}


def get_words(span):
    return tuple(token.text for token in span)


def join_words(words):
    return "".join(word + " " * space for word, space in zip(*detokenize_words(words)))


def train_from_names(system, sentences, directory, **options):
    names = sorted({(get_words(span), span.label_) for sentence in sentences for span in sentence.ents})
    selected = random.Random(options["seed"]).sample(names, len(names) // 2)
    if system == "ruler":
        # The ruler matches the gold tokens. Case-insensitive matching scores higher on the dev set.
        nlp = spacy.blank("en")
        ruler = nlp.add_pipe("entity_ruler", config={"phrase_matcher_attr": "LOWER"})
        ruler.add_patterns([{"pattern": " ".join(words), "label": label} for words, label in selected])
        return nlp
    names_path, text_path = directory / "names.jsonl", directory / "raw.jsonl"
    srsly.write_jsonl(
        names_path, ({"pattern": join_words(words), "label": label} for words, label in selected)
    )
    srsly.write_jsonl(text_path, ({"text": join_words(get_words(sentence))} for sentence in sentences))
    return spacy.load(train(None, directory, names=names_path, unlabelled=text_path, **options))


def train_from_labels(system, sentences, directory, **options):
    docs = [sentence.as_doc() for sentence in sentences]
    for doc in docs:
        doc.has_unknown_spaces = True
    if system == "bert":
        return fine_tune_bert(docs, options["seed"])
    if system == "ner":
        paths = {f"paths.{name}": str(directory / f"{name}.spacy") for name in ("train", "dev")}
        for split_docs, path in zip(split_holdout(docs), paths.values()):
            write_docs(split_docs, Path(path))
        train_timed(
            directory, "efficiency", paths | {"system.seed": options["seed"], "nlp.lang": options["lang"]}
        )
        return spacy.load(directory / "model-best")
    write_docs(docs, data := directory / "data.spacy")
    return spacy.load(train(data, directory, **options))


def run_task(corpora_directory, task, system, seed, base, directory):
    """Train `system` on `task`, and return its test F1 and the single-core CPU seconds of training."""
    if not (result_path := directory / "result.json").exists():
        torch.set_num_threads(1)
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        train_docs, test_docs = (
            read_gold_docs(corpora_directory / name, task.encoding) for name in (task.train, task.test)
        )
        sentences = [sentence for doc in train_docs for sentence in doc.sents]
        if task.sentence_count:
            sentences = random.Random(seed).sample(sentences, task.sentence_count)
        start = time.process_time()
        with (directory / "log.txt").open("w", encoding="utf8") as log, redirect_stdout(log):
            train_system = train_from_names if task.sentence_count == 0 else train_from_labels
            nlp = train_system(system, sentences, directory, seed=seed, base=base, lang=task.lang)
        seconds = time.process_time() - start
        srsly.write_json(result_path, [compute_sentence_f1(nlp, test_docs), seconds])
    return srsly.read_json(result_path)


def main(
    corpora_directory: Path,
    work_directory: Path,
    task: list[str] | None = None,
    system: list[str] | None = None,
    seeds: int | None = None,
    base: str | None = None,
    processes: int = 1,
):
    """Run the benchmark. --system is ours, ner, bert or ruler. --base is passed to `train`."""
    with ProcessPoolExecutor(processes) as pool:
        runs = defaultdict(list)
        for name in task or TASKS:
            for system_name in system or ("ours", *TASKS[name].baselines):
                for seed in range(seeds or TASKS[name].seed_count):
                    directory = work_directory / name / f"{system_name}-{seed}"
                    arguments = corpora_directory, TASKS[name], system_name, seed, base, directory
                    runs[f"{name}, {system_name}"].append(pool.submit(run_task, *arguments))
        for title, futures in runs.items():
            f1_scores, seconds = zip(*(future.result() for future in futures))
            f1_summary = format_seed_scores(f1_scores)
            print(f"{title}: test F1 {f1_summary}, {np.mean(seconds):.0f} s a run", flush=True)


if __name__ == "__main__":
    typer.run(main)
