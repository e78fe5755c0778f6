"""Extracts sentences, consistently labelled names and non-entity phrases from labelled passages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from random import Random

from ..records import AnnotatedRecord
from .grammar import DATA_DIRECTORY
from .inline_entities import (
    ENTITY_PATTERN,
    MARKER_PATTERN,
    NAME_LABELS,
    from_record,
    has_balanced_markers,
    strip_markers,
)

WORD_PATTERN = re.compile(r"[^\W\d_]+")
_VOCABULARY_SAMPLE_SIZE = 30_000
_MIN_LABEL_AGREEMENT = 0.9
_SENTENCE_BOUNDARY_PATTERN = re.compile(
    r"\n+|(?<=[a-z)\uf7fe][a-z\uf7fe][.?!])(?<!Mrs\.)(?<!Rep\.)(?<!Sen\.)(?<!Gov\.) +(?![a-z])"
)
_SENTENCE_PATTERN = re.compile(r"[\uf7e0-\uf7fd]?[A-Z].{15,240}[.?!]")
_PERSONAL_PATTERN = re.compile(r"\b(?:I|[Yy]ou|[Ww]e|[Mm]y|[Oo]ur|[Pp]lease)\b")
_NAME_PATTERN = re.compile(r"[^\W\d_][\w.&'’-]*(?: [\w.&'’-]+){0,5}(?<=\w\w)")
_NOUN_PHRASE_PATTERN = re.compile(
    r"\b(?:the|an?|their|its|your|our|and|of) ([a-z]{3,}(?: [a-z]{3,}){0,2})"
    r"(?=[,.] | (?:of|in|and|is|are|for) )"
)


class PassagePool:
    """Labelled English passages, from which text is sampled with inline entity markers."""

    lowercase_letters = "a-z"

    def __init__(self, records: Iterable[AnnotatedRecord], random: Random) -> None:
        self._random = random
        self._records = [record for record in records if not MARKER_PATTERN.search(record["text"])]
        if not self._records:
            raise ValueError("records must contain at least one labelled passage, got none.")
        sample = random.sample(self._records, min(_VOCABULARY_SAMPLE_SIZE, len(self._records)))
        masked_text = "\n".join(ENTITY_PATTERN.sub("#", from_record(record)) for record in sample)
        word_counts = Counter(WORD_PATTERN.findall(masked_text))
        self._common_words = {word for word, count in word_counts.items() if count > 2 and word.islower()}
        self.phrases = sorted(self._extract_phrases(masked_text, word_counts))
        self.majority_labels: dict[str, str] = {}
        self.names_by_label: dict[str, list[str]] = defaultdict(list)
        self._index_names()

    def sample_passage(self, max_words: int = 110) -> str:
        """Sample a passage, truncated at a sentence boundary to about `max_words` words."""
        text = from_record(self._random.choice(self._records))
        if text.count(" ") <= max_words:
            return text
        boundaries = _SENTENCE_BOUNDARY_PATTERN.finditer(text[: max_words * 6])
        prefixes = (text[: boundary.start()] for boundary in boundaries)
        return max(filter(has_balanced_markers, prefixes), key=len, default="")

    def sample_sentence(self, prefer_personal: bool = False) -> str:
        """Sample a sentence. With `prefer_personal`, look for one in the first or second person first."""
        for attempt in range(50):
            record = self._random.choice(self._records)
            requires_personal = prefer_personal and attempt < 12
            if requires_personal and not _PERSONAL_PATTERN.search(record["text"]):
                continue
            sentences = _SENTENCE_BOUNDARY_PATTERN.split(from_record(record))
            self._random.shuffle(sentences)
            for sentence in sentences:
                if (
                    _SENTENCE_PATTERN.fullmatch(sentence)
                    and has_balanced_markers(sentence)
                    and (not requires_personal or _PERSONAL_PATTERN.search(strip_markers(sentence)))
                ):
                    return sentence
        return "That is all."

    def _extract_phrases(self, masked_text: str, word_counts: Counter[str]) -> Iterable[str]:
        """Return common noun phrases of `masked_text`, in which each entity is replaced by `#`."""
        stop_words = (DATA_DIRECTORY / "phrase_stop_words.txt").read_text(encoding="utf-8").split()
        allowed_words = self._common_words.difference(stop_words)
        phrases = set(_NOUN_PHRASE_PATTERN.findall(masked_text))
        return (phrase for phrase in phrases if allowed_words.issuperset(phrase.split()))

    def _index_names(self) -> None:
        mention_counts = Counter(
            (record["text"][span["start"] : span["end"]].removeprefix("the "), span["label"])
            for record in self._records
            for span in record["spans"]
        )
        total_counts: Counter[str] = Counter()
        for (name, _), count in mention_counts.items():
            total_counts[name] += count
        for (name, label), count in mention_counts.items():
            if count > max(1, total_counts[name] / 2):
                self.majority_labels[name] = label
            is_consistent = count >= _MIN_LABEL_AGREEMENT * total_counts[name]
            if label in NAME_LABELS and is_consistent and self._is_unambiguous_name(name, count):
                # Sublinear weighting: frequent names are sampled more often, but less so than in the corpus.
                self.names_by_label[label] += [name] * round(count**0.6)

    def _is_unambiguous_name(self, name: str, count: int) -> bool:
        """Return whether `name`, with `count` mentions, is recognizable as an entity without context."""
        if not (name[:1].isupper() and _NAME_PATTERN.fullmatch(name)) or name.endswith(("'s", "’s")):
            return False
        words = name.lower().split()
        if len(words) == 1:
            return count > 1 and words[0] not in self._common_words
        has_lowercase_last_word = name.rpartition(" ")[2].islower()
        return not has_lowercase_last_word and (count > 1 or not self._common_words.issuperset(words))


class SentencePool(PassagePool):
    """Labelled single sentences in any language that is written in the Latin or Cyrillic script."""

    lowercase_letters = "a-zß-öø-ÿąćęłńœśźżа-яё"

    def sample_passage(self, max_words: int = 110) -> str:
        """Join up to three sentences, stopping before the one that would exceed `max_words` words."""
        sentences = [self.sample_sentence() for _ in range(self._random.randint(1, 3))]
        while len(sentences) > 1 and sum(len(sentence.split()) for sentence in sentences) > max_words:
            sentences.pop()
        return " ".join(sentences)

    def sample_sentence(self, prefer_personal: bool = False) -> str:
        """Sample a sentence. `prefer_personal` has no effect."""
        return from_record(self._random.choice(self._records))

    def _extract_phrases(self, masked_text: str, word_counts: Counter[str]) -> Iterable[str]:
        """Return the frequent words, German nouns included, that occur in no entity in any letter case."""
        names = (
            record["text"][span["start"] : span["end"]]
            for record in self._records
            for span in record["spans"]
        )
        entity_words = set(WORD_PATTERN.findall(" ".join(names).lower()))
        words = (word for word, count in word_counts.items() if count > 3 and len(word) > 4)
        return (word for word in words if word.lower() not in entity_words)
