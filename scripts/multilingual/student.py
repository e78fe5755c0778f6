"""The multilingual model's layout, initial weights and training recipe."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import regex
import spacy
from spacy.language import Language

from spacy_bilstm_crf import FACTORY
from spacy_bilstm_crf.evaluation.gold import GoldTexts
from spacy_bilstm_crf.model.embeddings.character_batch import CharacterBatch
from spacy_bilstm_crf.model.embeddings.embedder import EmbeddingResources
from spacy_bilstm_crf.model.weights import Weights
from spacy_bilstm_crf.pipeline.architectures import get_shim
from spacy_bilstm_crf.pretrained.loading import get_taggers
from spacy_bilstm_crf.tokenizer.factory import create_tokenizer, get_splitter
from spacy_bilstm_crf.tokenizer.multilingual import install_multilingual_tokenizer

from ..pretraining.corpus import ArrayCorpus, Dataset
from ..pretraining.loop import Hyperparameters
from ..pretraining.stages import Stage, run_stages
from .corpora import LABELS
from .datasets import TrainingSet, join_into_paragraphs
from .embeddings import COLUMNS_PER_BYTE, build_piece_vectors, build_word_vectors
from .self_labelling import label_raw_news

_MODEL = {
    "@architectures": "spacy-bilstm-crf.BiLSTMCRF.v2",
    "words": {
        "@architectures": "spacy-bilstm-crf.FrozenVectors.v2",
        "embedding_width": 12,
        "word_dropout": 10.0,
        "max_words": 68_000,
        "columns_per_byte": COLUMNS_PER_BYTE,
    },
    "characters": {
        "@architectures": "spacy-bilstm-crf.CharacterCNN.v2",
        "embedding_width": 24,
        "filter_count": 64,
        "window": 3,
        "dropout_scale": 0.0,
    },
    "pieces": {"@architectures": "spacy-bilstm-crf.WordPieces.v2", "columns_per_byte": COLUMNS_PER_BYTE},
    "output": {"@architectures": "spacy-bilstm-crf.CRF.v1"},
    "hidden_width": 128,
    "group_count": 8,
    "coupled_gates": True,
    "input_projection_width": 192,
    "output_mlp_width": 128,
    "skip_connection": False,
    "normalize": True,
    "token_dropout": 0.03,
    "margin": 2.0,
    "balance": 0.0,
    "lower_rate": 0.06,
    "upper_rate": 0.02,
    "wrap_rate": 0.1,
    "spaced_rate": 0.1,
}
_MENTION_WEIGHT = 3.0
# The trainable embedding is for memorizing names, so other words need more occurrences to enter it.
_LOWER_CASE_WEIGHT = 0.1
_HYPERPARAMETERS = Hyperparameters(
    batch_tokens=3000,
    learn_rate=0.005,
    warmup_fraction=0.02,
    weight_decay=0.03,
    max_norm=500,
    dropout=0.2,
    temperature=1,
)
# How often training reads each category. The last stage adds news that the student itself has labelled.
_MIXTURE = {
    "news": 10,
    "low-resource-news": 16,
    "supplementary-gold": 3,
    "silver": 1.6,
    "low-resource-silver": 2.8,
    "few-nerd": 1,
    "english": 3,
    "synthetic": 4,
}
_FINAL_MIXTURE = _MIXTURE | {"silver": 1, "low-resource-silver": 2, "self-labelled": 4}
_FIRST_STAGE_END = 0.7


def create_student(texts: Iterable[str]) -> Language:
    """Create an untrained pipeline whose vocabularies are those of `texts`."""
    nlp = spacy.blank("xx")
    install_multilingual_tokenizer(nlp)
    nlp.add_pipe(FACTORY, "ner", config={"model": _MODEL, "mention_weight": _MENTION_WEIGHT})
    (student,) = get_taggers(nlp)
    student.set_labels(LABELS)
    chunk_counts: Counter[str] = Counter()
    for text in texts:
        chunk_counts.update(text.split())
    word_counts: Counter[str] = Counter()
    for chunk, count in chunk_counts.items():
        for word in [chunk] if chunk.isalpha() else regex.findall(r"\w+|\W", chunk):
            word_counts[word] += count
    resources = EmbeddingResources(
        CharacterBatch(list(word_counts)),
        np.array(
            [count * (_LOWER_CASE_WEIGHT if word.islower() else 1) for word, count in word_counts.items()]
        ),
        build_word_vectors(),
        build_piece_vectors(word_counts),
    )
    shim = get_shim(student.model)
    shim.set_weights(Weights.initialize(shim.model_config, resources, len(LABELS)))
    return nlp


def build_corpus(
    sets: Sequence[TrainingSet], mixture: Mapping[str, float], student: Language, length_scale: float
) -> ArrayCorpus:
    """Tokenize `sets`. A third of each has the tokens of "xx", and the rest those of its own language."""
    mixed_splitter = get_splitter(student)
    assert mixed_splitter is not None
    languages = {training_set.language for training_set in sets}
    splitters = {language: create_tokenizer()(spacy.blank(language)).splitter for language in languages}
    datasets = [
        Dataset(
            join_into_paragraphs(training_set),
            length_scale * mixture[training_set.category.mixture_key],
            unannotated_labels=() if training_set.has_misc else ("MISC",),
            splitters=(splitters[training_set.language], splitters[training_set.language], mixed_splitter),
            is_silver=training_set.is_silver,
        )
        for training_set in sets
    ]
    return ArrayCorpus(datasets, mixed_splitter, LABELS)


def train_multilingual_student(
    corpora: Path,
    sets: list[TrainingSet],
    dev_corpora: Mapping[str, GoldTexts],
    length_scale: float,
    checkpoint_directory: Path,
) -> Language:
    """Train on `sets`, and then on the raw news in `corpora` too. `length_scale` scales the steps."""
    stages = [
        Stage(
            _FIRST_STAGE_END, lambda nlp: build_corpus(sets, _MIXTURE, nlp, length_scale), _HYPERPARAMETERS
        ),
        Stage(
            1.0,
            lambda nlp: build_corpus(
                [*sets, *label_raw_news(corpora, nlp)], _FINAL_MIXTURE, nlp, length_scale
            ),
            _HYPERPARAMETERS._replace(seed=1),
        ),
    ]
    texts = (record["text"] for training_set in sets for record in training_set.records)
    return run_stages(lambda: create_student(texts), stages, dev_corpora, checkpoint_directory)
