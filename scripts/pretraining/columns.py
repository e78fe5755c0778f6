"""Reads gzipped column corpora as annotated plain text."""

import gzip
from collections.abc import Iterable, Iterator
from itertools import accumulate
from pathlib import Path

from spacy.training import iob_to_biluo, tags_to_entities

from spacy_bilstm_crf.evaluation.detokenizer import detokenize_words

from .records import AnnotatedRecord, SpanTuple, build_record, get_span_tuples


def read_gzip_text(path: Path, encoding: str = "utf8") -> str:
    """Decompress and decode the file at `path`, without translating line breaks."""
    return gzip.decompress(path.read_bytes()).decode(encoding)


def read_sentence_blocks(path: Path, encoding: str = "utf8") -> list[str]:
    """Return the lines of each sentence in the gzipped, tab-separated column file at `path`."""
    blocks = (block.strip("\n") for block in read_gzip_text(path, encoding).split("\n\n"))
    return [block for block in blocks if block and not block.startswith("-DOCSTART-")]


def parse_sentence(block: str, *, join_hyphens: bool) -> AnnotatedRecord:
    """Detokenize the first column of `block`, and decode the IOB tags of its last column."""
    rows = [line.split("\t") for line in block.split("\n")]
    words, spaces = detokenize_words([row[0] for row in rows], join_hyphens=join_hyphens)
    segments = [word + " " * space for word, space in zip(words, spaces, strict=True)]
    starts = [0, *accumulate(map(len, segments))]
    entities = tags_to_entities(iob_to_biluo([row[-1] for row in rows]))
    return build_record(
        "".join(segments),
        [(starts[first], starts[last] + len(words[last]), label) for label, first, last in entities],
    )


def join_sentences(sentences: Iterable[AnnotatedRecord], min_words: int) -> Iterator[AnnotatedRecord]:
    """Concatenate consecutive `sentences` into records of at least `min_words` words, except the last."""
    text = ""
    entities: list[SpanTuple] = []
    for sentence in sentences:
        if text:
            # A greeting, heading or signature has no final punctuation, and is a line of its own.
            text += " " if text[-1] in ".?!\"')»" else "\n"
        entities += [
            (len(text) + start, len(text) + end, label) for start, end, label in get_span_tuples(sentence)
        ]
        text += sentence["text"]
        if len(text.split()) >= min_words:
            yield build_record(text, entities)
            text, entities = "", []
    if text:
        yield build_record(text, entities)
