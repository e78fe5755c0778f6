"""Labels raw news with the student. Whole articles give it evidence that single sentences lack."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

from spacy.language import Language

from spacy_bilstm_crf import find_entities
from spacy_bilstm_crf.evaluation.labelled_text import remove_whitespace
from spacy_bilstm_crf.pretrained.loading import get_taggers

from ..pretraining.columns import read_gzip_text
from ..pretraining.records import AnnotatedRecord, SpanTuple, build_record
from .corpora import UNKNOWN, read_corpus
from .datasets import DEV_CORPORA, SELF_LABELLED, TEST_CORPORA, TrainingSet

# Spans with a probability between these two are left unknown.
_MIN_CANDIDATE_SCORE, _MIN_LABEL_SCORE = 0.1, 0.7
_TEMPERATURE = 1.8
# The length of the text by which an article is recognized as the source of a dev or test sentence.
_KEY_LENGTH = 40


def label_raw_news(corpora: Path, student: Language) -> Iterator[TrainingSet]:
    """Yield a set of paragraphs for each language that has raw news under `corpora`."""
    nlp = deepcopy(student)
    (tagger,) = get_taggers(nlp)
    tagger.temperature, tagger.threshold = _TEMPERATURE, _MIN_CANDIDATE_SCORE
    for path in sorted(corpora.glob("multilingual/*/raw-wikinews.txt.gz")):
        language = path.parent.name
        records: list[AnnotatedRecord] = []
        articles = drop_evaluation_articles(
            read_gzip_text(path).split("\n\n"), _read_evaluation_texts(corpora, language)
        )
        for article, entities in zip(articles, find_entities(articles, nlp)):
            spans = [
                (
                    entity["start"],
                    entity["end"],
                    entity["label"] if (entity["score"] or 0) >= _MIN_LABEL_SCORE else UNKNOWN,
                )
                for entity in entities
            ]
            records += split_paragraphs(article, spans)
        yield TrainingSet(language, SELF_LABELLED, records)


def _read_evaluation_texts(corpora: Path, language: str) -> list[str]:
    selected = [table[language] for table in (DEV_CORPORA, TEST_CORPORA) if language in table]
    return [record["text"] for corpus in selected for record in read_corpus(corpora, corpus)]


def drop_evaluation_articles(articles: list[str], evaluation_texts: list[str]) -> list[str]:
    """Return the `articles` that contain the start of none of `evaluation_texts`, ignoring whitespace."""
    keys = {remove_whitespace(text)[:_KEY_LENGTH] for text in evaluation_texts}
    return [
        article
        for article, text in zip(articles, map(remove_whitespace, articles))
        if keys.isdisjoint(text[start : start + _KEY_LENGTH] for start in range(len(text) - _KEY_LENGTH + 1))
    ]


def split_paragraphs(article: str, spans: list[SpanTuple]) -> Iterator[AnnotatedRecord]:
    """Yield a record for each line of `article`. The parts of a span that crosses lines are `UNKNOWN`."""
    first = 0
    for paragraph in article.split("\n"):
        last = first + len(paragraph)
        yield build_record(
            paragraph,
            [
                (
                    max(start, first) - first,
                    min(end, last) - first,
                    label if first <= start and end <= last else UNKNOWN,
                )
                for start, end, label in spans
                if start < last and first < end
            ],
        )
        first = last + 1
