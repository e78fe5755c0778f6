"""Restores ordinary spacing to text that is available only as tokens."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from spacy.tokens import Doc

from ..corpus.records import EntitySpan
from .labelled_text import LabelledText

_NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]}”’»]+|['’](s|re|ve|ll|d|m)?|n['’]t", re.IGNORECASE)
# An opening mark, or an elided French or Italian word.
_NO_SPACE_AFTER = re.compile(r"[(\[{“‘«„$£€¿¡]|(?i:[cdjlmnst]|un|quest|[a-z]*qu|(?:[adn]e?|da|su|que)ll)['’]")
_INNER_HYPHEN = re.compile(r"[^\W\d]-[^\W\d]")
_SENTENCE_ENDS = tuple('.?!"”。')
_TREEBANK_ESCAPES = {"``": "“", "''": "”", "/.": ".", "/?": "?", "/-": "--"}
_TREEBANK_ESCAPES |= {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}


def infer_spaces(words: Sequence[str]) -> list[bool]:
    """Return whether a space follows each of a sentence's `words`, by the punctuation rules alone."""
    spaces = [not _NO_SPACE_AFTER.fullmatch(word) for word in words]
    in_quote = False
    for index, word in enumerate(words):
        if word == '"':
            in_quote = not in_quote and index < len(words) - 1
            spaces[index] = not in_quote
        if index and (_NO_SPACE_BEFORE.fullmatch(word) or (word == '"' and not in_quote)):
            spaces[index - 1] = False
    return spaces


def detokenize_words(words: Sequence[str], *, join_hyphens: bool = False) -> tuple[list[str], list[bool]]:
    """Return a sentence's `words` without Treebank escapes, and whether a space follows each."""
    words = [_TREEBANK_ESCAPES.get(word, word) for word in words]
    spaces = [
        space and pair[0] not in ("@", "#") and not (join_hyphens and "-" in pair)
        for space, pair in zip(infer_spaces(words), pairwise(words))
    ]
    return words, [*spaces, False]


def detokenize_doc(
    number: int, doc: Doc, *, join_hyphens: bool = False, separator: str | None = None
) -> LabelledText:
    """Convert `doc` to plain text. A Doc with known spacing keeps its text.

    separator: the text between sentences. By default a space after final punctuation, and else a newline.
    """
    source = LabelledText.from_doc(number, doc)
    if not doc.has_unknown_spaces or not len(doc):
        return source
    tokens, starts, ends, offset = list(doc), {}, {}, 0
    pieces: list[str] = []
    indices = [bisect_left(tokens, start, key=lambda token: token.idx) for start in source.sentence_starts]
    for first, last in pairwise([*indices, len(tokens)]):
        sentence = tokens[first:last]
        words, spaces = detokenize_words([token.text for token in sentence], join_hyphens=join_hyphens)
        terminator = separator or (" " if words[-1].endswith(_SENTENCE_ENDS) else "\n")
        for token, word, gap in zip(sentence, words, [*(" " * space for space in spaces[:-1]), terminator]):
            starts[token.idx], ends[token.idx + len(token)] = offset, offset + len(word)
            pieces += word, gap
            offset += len(word) + len(gap)
    return LabelledText(
        number,
        "".join(pieces[:-1]),
        [EntitySpan(starts[start], ends[end], label) for start, end, label in source.entities],
        [starts[start] for start in source.sentence_starts],
        [(starts[start], ends[end]) for start, end in source.unknown],
    )


def detokenize_corpus(docs: Sequence[Doc], file_count: int = 1) -> list[LabelledText]:
    """Convert `docs`, read from `file_count` files, to plain texts.

    Token files without document markers give one text per sentence, since their sentences may be unrelated.
    """
    words = [token.text for doc in docs if doc.has_unknown_spaces for token in doc]
    # In a corpus that keeps hyphenated words as single tokens, a lone "-" is a dash and keeps its spaces.
    join_hyphens = words.count("-") > 2 * sum(bool(_INNER_HYPHEN.search(word)) for word in words)
    texts = [detokenize_doc(number, doc, join_hyphens=join_hyphens) for number, doc in enumerate(docs, 1)]
    if len(docs) > file_count or not all(doc.has_unknown_spaces for doc in docs):
        return texts
    sentences = (sentence for text in texts for sentence in _split_sentences(text))
    return [replace(sentence, number=number) for number, sentence in enumerate(sentences, 1)]


def _split_sentences(text: LabelledText) -> Iterator[LabelledText]:
    inside_entities = {offset for start, end, _ in text.entities for offset in range(start + 1, end)}
    starts = [start for start in text.sentence_starts if start not in inside_entities]
    for first, last in pairwise([*starts, len(text.text)]):
        entities = text.entities[bisect_left(text.entities, (first,)) : bisect_left(text.entities, (last,))]
        unknown = text.unknown[bisect_left(text.unknown, (first,)) : bisect_left(text.unknown, (last,))]
        entities = [EntitySpan(start - first, end - first, label) for start, end, label in entities]
        unknown = [(start - first, end - first) for start, end in unknown]
        yield LabelledText(text.number, text.text[first:last].rstrip(), entities, [0], unknown)
