"""Compares the multilingual pipeline with spaCy's pipeline for each language.

python -m benchmarks.multilingual accuracy CORPORA [--language de]
python -m benchmarks.multilingual speed CORPORA [--language de]
"""

import statistics
from pathlib import Path
from typing import Annotated

import typer
from threadpoolctl import threadpool_limits

from scripts.multilingual.datasets import TEST_CORPORA, load_gold_texts
from scripts.pretraining.columns import join_sentences, parse_sentence, read_sentence_blocks
from spacy_bilstm_crf import find_entities
from spacy_bilstm_crf.evaluation.tuning import load_entity_pipeline, take_characters

from .speed.measuring import format_ratio, print_environment, print_table
from .speed.systems import BiLSTMSystem, SpacySystem, compare_batch_rates
from .speed.texts import count_words, read_articles

BASELINES = {language: f"{language}_core_news_md" for language in TEST_CORPORA} | {"ru": "ru_core_news_lg"}
# These languages have no raw news, so they are timed on labelled sentences, joined into articles.
_TIMED_CORPORA = {"da": "uner-ddt-train.tsv.gz", "nb": "norne-train.tsv.gz"}
_ARTICLE_WORDS, _MAX_CHARACTERS = 300, 2_000_000

LanguagesOption = Annotated[list[str] | None, typer.Option("--language", help="Default: all.")]
PipelinesOption = Annotated[
    Path | None, typer.Option(help="A directory of spaCy's pipelines, if not installed.")
]

app = typer.Typer(help=__doc__, add_completion=False, rich_markup_mode=None)


def get_baseline_name(language, pipelines):
    return str(pipelines / BASELINES[language]) if pipelines else BASELINES[language]


@app.command("accuracy")
def compare_accuracy(corpora: Path, languages: LanguagesOption = None, pipelines: PipelinesOption = None):
    """Score people, places and organizations on the test sets, one detokenized sentence at a time."""
    rows = []
    for language in languages or TEST_CORPORA:
        gold = load_gold_texts(corpora, TEST_CORPORA[language])
        baseline = load_entity_pipeline(get_baseline_name(language, pipelines), use_blis=False)
        model, mixed, reference = (
            gold.evaluate(find_entities(gold.texts, nlp)) for nlp in (language, "xx", baseline)
        )
        f1_scores = [100 * evaluator.overall.f1 for evaluator in (model, mixed, reference)]
        rows.append([language, *f1_scores, model.calibration_error])
    rows.append(["Mean", *map(statistics.mean, list(zip(*rows))[1:])])
    print_table(["Language", "F1", "F1 as `xx`", "spaCy's F1", "Calibration error"], rows)


def read_timed_articles(directory):
    if name := _TIMED_CORPORA.get(directory.name):
        sentences = (
            parse_sentence(block, join_hyphens=False) for block in read_sentence_blocks(directory / name)
        )
        return [record["text"] for record in join_sentences(sentences, _ARTICLE_WORDS)]
    return take_characters(read_articles(directory / "raw-wikinews.txt.gz"), _MAX_CHARACTERS)


@app.command("speed")
def compare_speed(corpora: Path, languages: LanguagesOption = None, pipelines: PipelinesOption = None):
    """Measure words a second on news, as multiples of the rate of spaCy's tuned `ner`."""
    print_environment()
    rows = []
    with threadpool_limits(1):
        for language in languages or TEST_CORPORA:
            texts = read_timed_articles(corpora / "multilingual" / language)
            model, baseline = BiLSTMSystem(language), SpacySystem(get_baseline_name(language, pipelines))
            baseline_rate, *rates = compare_batch_rates(model, baseline, texts)
            size = sum(path.stat().st_size for path in baseline.load_pipeline().path.rglob("*")) / 1e6
            ratios = [format_ratio(rate / baseline_rate) for rate in rates]
            rows.append([language, size, count_words(texts), baseline_rate, *ratios])
    print_table(["Language", "spaCy's MB", "Words", "spaCy's rate", "`nlp.pipe`", "`find_entities`"], rows)


if __name__ == "__main__":
    app()
