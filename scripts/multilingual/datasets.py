"""The multilingual model's training, dev and test sets."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from spacy_bilstm_crf.evaluation.gold import GoldTexts
from spacy_bilstm_crf.evaluation.labelled_text import EntitySpan, LabelledText
from spacy_bilstm_crf.pretrained.registry import MIXED_LANGUAGE, MODELS_BY_LANGUAGE

from ..english.datasets import load_open_english
from ..english.label_store import LABELS_DIRECTORY
from ..pretraining.columns import join_sentences
from ..pretraining.records import AnnotatedRecord, build_record, get_span_tuples
from ..pretraining.synthetic import generate_records
from .corpora import (
    UNKNOWN,
    Corpus,
    attach_periods,
    contract_portuguese,
    map_labels,
    read_corpus,
    separate_unknown_spans,
    separate_with_tabs,
    trim_function_words,
)


class Category(NamedTuple):
    """How training uses a group of sets."""

    mixture_key: str
    joins_sentences: bool = True  # False if the records are whole passages already
    is_generator_input: bool = True  # whether synthetic text may reuse the sentences and names


class TrainingSet(NamedTuple):
    language: str
    category: Category
    records: list[AnnotatedRecord]
    has_misc: bool = True
    is_silver: bool = False


def _define_corpus(name: str, part: tuple[float, float] = (0, 1), **settings: Any) -> Corpus:
    return Corpus(f"multilingual/{name}.tsv.gz", part, **settings)


_NEWS = Category("news")
_LOW_RESOURCE_NEWS = Category("low-resource-news")  # a language's main gold corpus, if that is small
_SUPPLEMENTARY = Category("supplementary-gold", is_generator_input=False)  # other domains or tokenizations
_SILVER = Category("silver")
_LOW_RESOURCE_SILVER = Category("low-resource-silver")  # in a language with little or no gold data
_FEW_NERD = Category("few-nerd")
_ENGLISH = Category("english", joins_sentences=False)
_SYNTHETIC = Category("synthetic", joins_sentences=False)
SELF_LABELLED = Category("self-labelled", joins_sentences=False)

_WIKINER_LANGUAGES = {_SILVER: ("de", "es", "fr", "pt"), _LOW_RESOURCE_SILVER: ("it", "nl", "pl", "ru")}
# Each row has a language, a category, a corpus, and whether that annotates MISC.
_TRAINING_CORPORA = [
    ("da", _LOW_RESOURCE_NEWS, _define_corpus("da/uner-ddt-train"), False),
    ("de", _NEWS, _define_corpus("de/germeval2014-train"), True),
    ("es", _NEWS, _define_corpus("es/ancora-train"), True),
    ("fr", _NEWS, _define_corpus("fr/winer-2016", repair=attach_periods), True),
    ("fr", _NEWS, _define_corpus("fr/winer-2017", (0, 0.75), repair=attach_periods), True),
    ("nb", _NEWS, _define_corpus("nb/norne-train"), True),
    ("pt", _NEWS, _define_corpus("pt/uner-bosque-train", repair=contract_portuguese), False),
    ("pt", _SUPPLEMENTARY, _define_corpus("pt/uner-bosque-train"), False),
    ("ru", _LOW_RESOURCE_NEWS, _define_corpus("ru/factrueval-dev"), False),
    ("sv", _NEWS, _define_corpus("sv/uner-talbanken-train"), False),
    ("sv", _NEWS, _define_corpus("sv/webbnyheter-train"), True),
    ("de", _SUPPLEMENTARY, _define_corpus("de/mobie-train"), False),
    ("pt", _SUPPLEMENTARY, _define_corpus("pt/lener-br-train"), False),
    ("da", _SUPPLEMENTARY, _define_corpus("da/multileg-train"), False),
    ("pl", _NEWS, _define_corpus("pl/multileg-train"), False),
    ("sv", _SUPPLEMENTARY, _define_corpus("sv/multileg-train"), False),
    ("en", _SUPPLEMENTARY, Corpus("english-gold/uner-ewt-train.tsv.gz"), False),
    ("en", _SUPPLEMENTARY, Corpus("english-gold/btc-train.tsv.gz"), False),
    ("en", _FEW_NERD, Corpus("english-gold/few-nerd-train.tsv.gz"), False),
    *(
        (language, category, _define_corpus(f"{language}/wikiner-train", is_silver=True), True)
        for category, languages in _WIKINER_LANGUAGES.items()
        for language in languages
    ),
]
# Italian and Dutch have one file to measure on, so its halves are their dev and test sets.
DEV_CORPORA = {
    "da": _define_corpus("da/uner-ddt-dev"),
    "de": _define_corpus("de/germeval2014-dev"),
    "es": _define_corpus("es/ancora-dev"),
    "fr": _define_corpus("fr/winer-2017", (0.75, 1), repair=attach_periods),
    "it": _define_corpus("it/kind-dev-wn", (0, 0.5)),
    "nb": _define_corpus("nb/norne-dev"),
    "nl": _define_corpus("nl/conll2002-dev", (0, 0.5)),
    "pt": _define_corpus("pt/uner-bosque-dev", repair=contract_portuguese),
}
TEST_CORPORA = {
    "da": _define_corpus("da/uner-ddt-test"),
    "de": _define_corpus("de/germeval2014-test"),
    "es": Corpus("conll2002-latin1/esp.testb.gz", encoding="latin-1", repair=separate_with_tabs),
    "fr": _define_corpus("fr/winer-2018", repair=attach_periods),
    "it": _define_corpus("it/kind-dev-wn", (0.5, 1)),
    "nb": _define_corpus("nb/norne-test"),
    "nl": _define_corpus("nl/conll2002-dev", (0.5, 1)),
    "pl": _define_corpus("pl/kpwr-test"),
    "pt": _define_corpus("pt/uner-bosque-test", repair=contract_portuguese),
    "ru": _define_corpus("ru/factrueval-test"),
    "sv": _define_corpus("sv/webbnyheter-test"),
}
_SYNTHETIC_WORDS = 70_000  # in each language
_MAX_PASSAGES = 30_000
# Users tag single sentences and whole paragraphs, so a record has at least one of these numbers of words.
_RECORD_WORDS = (0, 0, 30, 60)
_SENTENCES_PER_RUN = 20


def load_training_sets(corpora: Path) -> list[TrainingSet]:
    """Read every labelled training set from the directory `corpora`, and generate the synthetic ones."""
    sets = [
        TrainingSet(language, category, read_corpus(corpora, corpus), has_misc, corpus.is_silver)
        for language, category, corpus, has_misc in _TRAINING_CORPORA
    ]
    languages = MODELS_BY_LANGUAGE[MIXED_LANGUAGE].languages
    sets += [_generate_synthetic_set(language, sets) for language in languages if language != MIXED_LANGUAGE]
    english = load_open_english(corpora, LABELS_DIRECTORY)
    passages = english["teacher-news"] + english["teacher-other"]
    records = [*passages, *generate_records(passages, 2 * _SYNTHETIC_WORDS, seed=0)]
    return [*sets, TrainingSet("en", _ENGLISH, list(map(_trim_articles, map_labels(records))))]


def _generate_synthetic_set(language: str, sets: Sequence[TrainingSet]) -> TrainingSet:
    """The generator reuses sentences and names from `sets`, which list gold corpora first."""
    passages = [
        record
        for training_set in sets
        if training_set.language == language and training_set.category.is_generator_input
        for record in training_set.records
        if all(span["label"] != UNKNOWN for span in record["spans"])
    ]
    records = generate_records(passages[:_MAX_PASSAGES], _SYNTHETIC_WORDS, seed=0, language=language)
    return TrainingSet(language, _SYNTHETIC, list(records))


def _trim_articles(record: AnnotatedRecord) -> AnnotatedRecord:
    """OntoNotes includes "the" in a name, and the other corpora do not."""
    text = record["text"]
    spans = get_span_tuples(record)
    return build_record(
        text, [(trim_function_words(text, start, end), end, label) for start, end, label in spans]
    )


def join_into_paragraphs(training_set: TrainingSet) -> list[AnnotatedRecord]:
    """Join some consecutive sentences of `training_set`, and move their unknown spans to `unknown`."""
    rng, sentences = random.Random(0), training_set.records
    if not training_set.category.joins_sentences:
        return list(map(separate_unknown_spans, sentences))
    return [
        separate_unknown_spans(record)
        for start in range(0, len(sentences), _SENTENCES_PER_RUN)
        for record in join_sentences(sentences[start : start + _SENTENCES_PER_RUN], rng.choice(_RECORD_WORDS))
    ]


def load_gold_texts(corpora: Path, corpus: Corpus) -> GoldTexts:
    """Read `corpus` for scoring people, places and organizations, one sentence at a time."""
    records = map(separate_unknown_spans, read_corpus(corpora, corpus))
    return GoldTexts(
        [
            LabelledText(
                number,
                record["text"],
                [EntitySpan(*span) for span in get_span_tuples(record)],
                (0,),
                record["unknown"],
            )
            for number, record in enumerate(records, 1)
        ]
    )
