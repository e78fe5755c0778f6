"""Identifies the language of each sentence, and decides which model tags it."""

import runpy
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cache
from pathlib import Path
from typing import NamedTuple

import regex
import spacy.lang
lazy from py3langid.langid import MODEL_FILE, LanguageIdentifier

from ..lang.en import SHARED_STOP_WORDS
from ..lang.greetings import ENGLISH_HOMOGRAPHS, GREETINGS, UNAMBIGUOUS_GREETINGS
from ..pretrained.registry import DEFAULT_LANGUAGE, MIXED_LANGUAGE, MODELS_BY_LANGUAGE
from .mentions import WORD

_SPACY_CODES = {"no": "nb", "nn": "nb"}
_MIN_LOWER_CASE_WORDS = 2  # Names alone, headings and most table cells have fewer.
_MIN_STOP_WORD_FRACTION = 0.1
_MIN_FOREIGN_WORDS = 2  # One may be part of a name, as in Los Angeles.
_MIN_STOP_WORD_LENGTH = 3  # Shorter ones occur in many languages.
# The probability of the model's language below which a sentence is foreign, with and without a stop word.
_MAX_PROBABILITY_WITH_STOP_WORD = 0.02
_MAX_PROBABILITY = 0.0005
# The classifier has a uniform prior, so it often confuses Spanish with Aragonese, or Dutch with Limburgish.
_SUPPORTED_PRIOR = 3

_SENTENCE_END = regex.compile(r"[\n\t]|[.!?] (?<=\w{4}..)")
PLAIN_WORD = regex.compile(r"(?<![^\s(\"“«„¿¡])\p{L}[\p{L}\p{M}'’]*+(?=[,.;:!?)\"”»]*+(?:\s|$))")
_ACCENTED_LETTER = regex.compile(r"(?V1)[\p{Latin}--\p{ASCII}]|\p{Latin}\p{M}")
_CYRILLIC_LETTER = regex.compile(r"\p{Cyrillic}")


class Route(Enum):
    """How to find the names in text that may not be in the language of the redactor's own model."""

    MULTILINGUAL = auto()
    BOTH_MODELS = auto()  # The language is uncertain or mixed.
    FALLBACK = auto()  # No model supports the language.


class Segment(NamedTuple):
    start: int
    end: int
    language: str
    route: Route


type Segments = tuple[Segment, ...]  # Disjoint, and in text order.


class _Sentence(NamedTuple):
    start: int
    end: int
    language: str  # Empty if there is no evidence.
    is_certain: bool


def get_route(segments: Segments, start: int, end: int) -> Route | None:
    """Return the route of the segment that contains the range from `start` to `end`, if there is one."""
    index = bisect_right(segments, start, key=lambda segment: segment.start) - 1
    return segments[index].route if index >= 0 and end <= segments[index].end else None


def find_greeting(text: str, segment: Segment) -> tuple[int, int] | None:
    """Return the range of a greeting that opens `segment`, such as "Viele Grüße", which resembles a name."""
    greeting = None
    for match in WORD.finditer(text, segment.start, segment.end):
        if (word := match[0].lower()) in UNAMBIGUOUS_GREETINGS:
            greeting = segment.start, match.end()
        elif greeting or word not in load_stop_words(segment.language):
            break
    return greeting


class LanguageRouter:
    """Finds the segments of a document that a model for `language` must not tag alone."""

    def __init__(self, language: str) -> None:
        self.language = DEFAULT_LANGUAGE if language == MIXED_LANGUAGE else language
        self._stop_words = load_stop_words(self.language)
        self._distinctive_words = {
            word for word in self._stop_words - SHARED_STOP_WORDS if len(word) >= _MIN_STOP_WORD_LENGTH
        }
        self._languages_by_word = {
            word: language
            for language, greetings in GREETINGS.items()
            for word in (load_stop_words(language) | greetings) - self._stop_words - ENGLISH_HOMOGRAPHS
            if len(word) >= _MIN_STOP_WORD_LENGTH
        }
        self._foreign_words = frozenset(self._languages_by_word)
        self._is_cyrillic = bool(_CYRILLIC_LETTER.search("".join(self._stop_words)))

    def route_document(self, texts: Sequence[str]) -> list[Segments]:
        """Return the segments of each of `texts`, the fields of one document, in order."""
        sentences = [list(self._identify_sentences(text)) for text in texts]
        languages = {sentence.language for field in sentences for sentence in field}
        is_mixed = not (languages - {self.language, MIXED_LANGUAGE}).isdisjoint(MODELS_BY_LANGUAGE)
        return [tuple(self._route_sentences(*field, is_mixed)) for field in zip(texts, sentences)]

    def _identify_sentences(self, text: str) -> Iterator[_Sentence]:
        ends = [match.end() for match in _SENTENCE_END.finditer(text)]
        for start, end in zip([0, *ends], [*ends, len(text)]):
            if start < end:
                yield _Sentence(start, end, *self._identify_language(text[start:end]))

    def _route_sentences(self, text: str, sentences: list[_Sentence], is_mixed: bool) -> Iterator[Segment]:
        lengths: dict[str, int] = {}
        for start, end, language, is_certain in sentences:
            lengths[language] = lengths.get(language, 0) + is_certain * (end - start)
        native_length = lengths.pop(self.language, 0)
        is_foreign = sum(lengths.values()) > native_length
        main_language = max(lengths, key=lengths.__getitem__) if is_foreign else self.language
        is_unsupported = is_foreign and main_language not in MODELS_BY_LANGUAGE
        has_cyrillic = not (text.isascii() or self._is_cyrillic) and _CYRILLIC_LETTER.search(text)
        for start, end, language, is_certain in sentences:
            if is_certain and language != self.language:
                is_supported = language in MODELS_BY_LANGUAGE and not is_unsupported
                yield Segment(start, end, language, Route.MULTILINGUAL if is_supported else Route.FALLBACK)
            elif is_foreign and not is_certain:  # Greetings and signatures take the language of the text.
                route = Route.FALLBACK if is_unsupported else Route.BOTH_MODELS
                yield Segment(start, end, main_language, route)
            elif (
                (is_foreign and not is_unsupported)
                or (not is_certain and (is_mixed or language))
                or (has_cyrillic and _CYRILLIC_LETTER.search(text, start, end))
            ):
                yield Segment(start, end, language, Route.BOTH_MODELS)

    def _identify_language(self, sentence: str) -> tuple[str, bool]:
        """Return the language code of `sentence`, or an empty string, and whether that is certain."""
        tokens = sentence.lower().split()
        if len(tokens) <= _MIN_LOWER_CASE_WORDS:
            return self._guess_language(sentence), False
        # This test settles most sentences, and is much faster than the classifier.
        native_count = len(self._distinctive_words.intersection(tokens))
        if native_count >= _MIN_STOP_WORD_FRACTION * min(len(tokens), 20):
            is_mixed = len(self._foreign_words.intersection(tokens)) >= _MIN_FOREIGN_WORDS
            return (MIXED_LANGUAGE, False) if is_mixed else (self.language, True)
        # Names are omitted, since "Call Giuseppe Bianchi today" is not Italian.
        words = PLAIN_WORD.findall(sentence.lower() if sentence.isupper() else sentence)
        lower_case_words = [word for word in words if word.islower() and len(word) > 1]
        if len(lower_case_words) < _MIN_LOWER_CASE_WORDS:
            return self._guess_language(sentence), False
        sample = " ".join(lower_case_words)
        best_language, best_probability = _load_identifier().classify(sample)
        is_native = best_language == self.language and best_probability >= _MAX_PROBABILITY_WITH_STOP_WORD
        if is_native and self._foreign_words.isdisjoint(lower_case_words):
            return "", False
        probabilities = _rank_languages(sample)
        language = _select_language(probabilities, self.language)
        evidence = {word.lower() for word in (words[0], *lower_case_words)} - self._stop_words
        if (probability := probabilities.get(self.language, 1.0)) >= _MAX_PROBABILITY_WITH_STOP_WORD:
            if len(evidence & self._foreign_words & load_stop_words(language)) >= _MIN_FOREIGN_WORDS:
                return language, True
            is_ambiguous = not native_count and self._guess_language(sentence)
            return MIXED_LANGUAGE if is_ambiguous else "", False
        has_stop_word = any(
            score > probability and not evidence.isdisjoint(load_stop_words(candidate))
            for candidate, score in probabilities.most_common(3)
        )
        if has_stop_word or (probability < _MAX_PROBABILITY and not sentence.isupper()):
            return language, True
        default = MIXED_LANGUAGE if language in MODELS_BY_LANGUAGE else ""
        return self._guess_language(sentence) or default, False

    def _guess_language(self, sentence: str) -> str:
        """Return a supported language that a word or letter of `sentence` suggests, or an empty string."""
        if language := next(
            filter(None, map(self._languages_by_word.get, PLAIN_WORD.findall(sentence.lower()))), ""
        ):
            return language
        return MIXED_LANGUAGE if not sentence.isascii() and _ACCENTED_LETTER.search(sentence) else ""


def _rank_languages(sample: str) -> Counter[str]:
    probabilities = Counter(dict(_load_identifier().rank(sample)))
    for code, spacy_code in _SPACY_CODES.items():
        probabilities[spacy_code] += probabilities.pop(code)
    return probabilities


def _select_language(probabilities: Counter[str], native_language: str) -> str:
    """Return the most probable language other than `native_language`, with a prior for supported ones."""
    scores = {
        language: probability * (_SUPPORTED_PRIOR if language in MODELS_BY_LANGUAGE else 1)
        for language, probability in probabilities.items()
        if language != native_language
    }
    return max(scores, key=scores.__getitem__)


@cache
def _load_identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


@cache
def load_stop_words(language: str) -> frozenset[str]:
    """Return spaCy's stop words for `language`, if it has any."""
    # Importing spacy.lang.fr would build its tokenizer exceptions, which takes seconds.
    path = Path(spacy.lang.__path__[0], language, "stop_words.py")
    return frozenset(runpy.run_path(str(path))["STOP_WORDS"] if path.exists() else ())
