"""Measures throughput from text to entities, including tokenization."""

import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import srsly
from threadpoolctl import threadpool_limits
from typer import Option

from spacy_bilstm_crf import find_entities
from spacy_bilstm_crf.evaluation.gold import GoldCorpus
from spacy_bilstm_crf.evaluation.tuning import take_characters

from .measuring import (
    ArticlesOption,
    WorkDirectoryOption,
    format_ratio,
    log_progress,
    print_environment,
    print_table,
    run_python,
    time_call,
)
from .plot import plot_systems
from .stages import print_stages
from .systems import (
    BertSystem,
    BiLSTMSystem,
    SpacySystem,
    compare_batch_rates,
    compare_call_rates,
    exhaust_iterator,
)
from .texts import count_words, read_articles, sample_cells, split_sentences

BASELINE = "en_core_web_sm"
# `tag` reads the articles this many times, and its start-up time is subtracted.
_COPY_COUNT = 6


def benchmark_tagging(
    articles_path: ArticlesOption,
    tweets: Annotated[list[Path], Option(help="A labelled file with one tweet per sentence. Repeatable.")],
    labelled: Annotated[Path, Option(help="Labelled people, locations and organizations, for F1.")],
    model: Annotated[str, Option(help="Our pipeline's name or directory.")] = "en",
    plot: Annotated[Path, Option(help="The output path of the plot.")] = Path("docs/speed.png"),
    work_directory: WorkDirectoryOption = Path("work"),
    fraction: Annotated[float, Option(min=0, max=1, help="The fraction of each input to use.")] = 1.0,
):
    """Compare throughput with spaCy's pipelines and BERT. The first run also exports and scores BERT."""

    def take_fraction(texts, character_count=None):
        return take_characters(texts, fraction * (character_count or sum(map(len, texts))))

    print_environment()
    all_articles = read_articles(articles_path)
    articles, sample = take_fraction(all_articles), take_fraction(all_articles, 500_000)
    sentences = take_fraction(split_sentences(all_articles))
    gold = GoldCorpus(labelled)
    document_count = max(1, round(fraction * len(gold.documents)))
    gold.documents, gold.texts = gold.documents[:document_count], gold.texts[:document_count]
    tweet_texts = [tweet.strip() for text in GoldCorpus(tweets).documents for tweet in text.iter_sentences()]
    workloads = {
        "Tweets": take_fraction(tweet_texts),
        "One long document": take_fraction(["\n\n".join(all_articles)], 900_000),
        "Short cells": take_fraction(sample_cells(all_articles), 250_000),
    }
    inputs = {"Articles": articles, "Sentences": sentences, **workloads, "Labelled": gold.texts}
    rows = [(name, len(texts), count_words(texts)) for name, texts in inputs.items()]
    print_table(["Text", "Texts", "Words"], rows)

    with threadpool_limits(1):
        bilstm, baseline = BiLSTMSystem(model), SpacySystem(BASELINE)

        def compute_f1(system):
            return 100 * gold.evaluate(system.predict_entities(gold.texts)).overall.f1

        baseline_pipe_rate, pipe_rate, direct_rate = compare_batch_rates(bilstm, baseline, articles)
        baseline_call_rate, call_rate = compare_call_rates(bilstm, baseline, sentences)
        f1 = compute_f1(bilstm)
        results = {
            "Ours, `find_entities`": (direct_rate, None, f1),
            "Ours, `nlp.pipe`": (pipe_rate, call_rate, f1),
            f"`{BASELINE}`": (baseline_pipe_rate, baseline_call_rate, compute_f1(baseline)),
        }
        slow_systems = {
            "`en_core_web_lg`": (SpacySystem("en_core_web_lg"), sample),
            "BERT, ONNX Runtime, 8 bits": (BertSystem("onnx", work_directory, fraction * 60_000), articles),
            "BERT, PyTorch": (BertSystem("torch", work_directory, fraction * 25_000), articles),
        }
        for name, (system, texts) in slow_systems.items():
            log_progress(name)
            rates = system.measure_pipe_rate(texts), system.measure_call_rate(split_sentences(texts))
            results[name] = *rates, compute_f1(system)
        _print_systems(results, baseline.measure_default_pipe_rate(sample))
        plot_systems({name.replace("`", ""): (rate, f1) for name, (rate, _, f1) in results.items()}, plot)

        log_progress("Other workloads")
        _print_workloads(bilstm, baseline, workloads, take_fraction(sentences, 100_000))
        print_stages(bilstm.load_pipeline(), articles)
        log_progress("Two cores")
        _print_parallel_rates(bilstm, articles, repeat_count=3 if fraction == 1 else 1)


def _format_rate_cells(rate, baseline_rate):
    return (rate, format_ratio(rate / baseline_rate)) if rate else ("", "")


def _print_systems(results, default_rate):
    baseline_pipe, baseline_call, _ = results[f"`{BASELINE}`"]
    rows = [
        (name, *_format_rate_cells(pipe, baseline_pipe), *_format_rate_cells(call, baseline_call), f1)
        for name, (pipe, call, f1) in results.items()
    ]
    default_cells = _format_rate_cells(default_rate, baseline_pipe)
    rows.append((f"`{BASELINE}`, stock BLAS and batches", *default_cells, "", "", ""))
    print_table(["Words a second", "Articles", "÷ `sm`", "A sentence a call", "÷ `sm`", "F1"], rows)


def _print_workloads(bilstm, baseline, workloads, sentences):
    rows = []
    for name, texts in workloads.items():
        baseline_rate, *rates = compare_batch_rates(bilstm, baseline, texts)
        pipe_cells, direct_cells = (_format_rate_cells(rate, baseline_rate) for rate in rates)
        rows.append((name, baseline_rate, *pipe_cells, *direct_cells))
    baseline_rate, call_rate = compare_call_rates(bilstm, baseline, sentences)
    call_cells = _format_rate_cells(call_rate, baseline_rate)
    rows.append(("The first sentences, one a call", baseline_rate, *call_cells, "", ""))
    print_table(["Words a second", "`sm`", "Ours", "÷ `sm`", "`find_entities`", "÷ `sm`"], rows)


def _measure_thread_rate(bilstm, texts, thread_count):
    nlp, shards = bilstm.load_pipeline(), [texts[first::thread_count] for first in range(thread_count)]
    word_count = count_words(texts)
    with ThreadPoolExecutor(thread_count) as pool:
        results = pool.map(lambda shard: exhaust_iterator(find_entities(shard, nlp)), shards)
        return word_count / time_call(exhaust_iterator, results)


def _time_tag_command(model, texts, process_count):
    with tempfile.TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "articles.jsonl"), Path(directory, "tagged.jsonl")
        srsly.write_jsonl(input_path, ({"text": text} for text in texts))
        options = "--model", model, "--input", input_path, "--output", output_path
        return time_call(run_python, "-m", "spacy_bilstm_crf", "tag", *options, "--processes", process_count)


def _measure_process_rate(bilstm, texts, process_count):
    seconds = _time_tag_command(bilstm.model, texts * _COPY_COUNT, process_count)
    startup_seconds = _time_tag_command(bilstm.model, ["Hello."], process_count)
    return _COPY_COUNT * count_words(texts) / (seconds - startup_seconds)


def _print_parallel_rates(bilstm, texts, repeat_count):
    def measure_median_rates(measure_rate):
        runs = [[measure_rate(bilstm, texts, count) for count in (1, 2)] for _ in range(repeat_count)]
        return map(statistics.median, zip(*runs))

    thread_rates, process_rates = map(measure_median_rates, (_measure_thread_rate, _measure_process_rate))
    results = {"Threads that share `nlp`, `find_entities`": thread_rates, "`tag --processes`": process_rates}
    rows = [
        (name, serial, *_format_rate_cells(parallel, serial)) for name, (serial, parallel) in results.items()
    ]
    print_table(["Words a second", "One", "Two", "Gain"], rows)
