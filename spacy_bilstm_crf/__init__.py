"""Ma & Hovy's BiLSTM-CNN-CRF entity tagger as a spaCy component."""

from pathlib import Path

# spaCy imports this package for every pipeline, so its imports are lazy.
lazy from .inference.entities import find_entities
lazy from .inference.frames import entity_table
lazy from .pretrained.loading import load
lazy from .pretrained.replacing import replace_ner

__all__ = ["ENGLISH", "FACTORY", "SENTENCIZER", "entity_table", "find_entities", "load", "replace_ner"]
__version__ = "0.3.0"

FACTORY = "bilstm_cnn_crf"
SENTENCIZER = "bilstm_sentencizer"
ENGLISH: Path = Path(__file__).parent / "pretrained" / "english"
