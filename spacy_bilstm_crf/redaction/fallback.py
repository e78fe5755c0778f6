"""Rules that remove whatever may be a name from text in a script or language that no model supports."""

from collections.abc import Iterator
from functools import cache

import regex

from ..lang.en import TITLES
from .labels import POSSIBLE_NAME, UNKNOWN_SCRIPT
from .languages import PLAIN_WORD, Route, Segment, Segments, load_stop_words
from .mentions import Mention, create_mention

_SCRIPTS = "Cyrillic Greek Arabic Hebrew Devanagari Bengali Tamil Thai Han Hiragana Katakana Hangul"
_GREEK_LETTER = regex.compile(r"\p{Greek}")
_CAPITALIZED_WORD = regex.compile(
    r"(?<![\p{L}\p{N}])(?:\p{Ll}{1,3}(?=\p{Lu}))?\p{Lu}[\p{L}\p{M}]++(?:['’-]\p{Lu}[\p{L}\p{M}]*+)*+"
)


def find_unknown_scripts(text: str, model_language: str, segments: Segments) -> Iterator[Mention]:
    """Yield each run of words in a script of neither `model_language` nor its segment's language."""
    if text.isascii():
        return
    ranges, position = [], 0
    for start, end, language, route in segments:
        if route is not Route.FALLBACK:
            ranges += [(position, start, model_language), (start, end, language)]
            position = end
    for start, end, language in [*ranges, (position, len(text), model_language)]:
        for match in _compile_unknown_words(model_language, language).finditer(text, start, end):
            if not _GREEK_LETTER.fullmatch(match[0]):  # A symbol, as in 5 μg.
                yield create_mention(text, match.start(), match.end(), UNKNOWN_SCRIPT)


def find_possible_names(text: str, segment: Segment) -> Iterator[Mention]:
    """Yield the capitalized words in `segment`, except titles and a leading function word."""
    stop_words = load_stop_words(segment.language)
    for match in _CAPITALIZED_WORD.finditer(text, segment.start, segment.end):
        word = match[0].lower()
        # Mid-sentence, a capitalized stop word can be a name.
        is_initial = match.start() - segment.start < 4 or match[0].isupper()
        if word not in TITLES and not (is_initial and word in stop_words):
            yield create_mention(text, match.start(), match.end(), POSSIBLE_NAME)


def find_function_words(text: str, segment: Segment) -> Iterator[tuple[int, int]]:
    """Yield the ranges of the lower-case stop words in `segment`, which a model may tag as names."""
    stop_words = load_stop_words(segment.language)
    matches = PLAIN_WORD.finditer(text, segment.start, segment.end)
    return (match.span() for match in matches if match[0] in stop_words)


@cache
def _compile_unknown_words(*languages: str) -> regex.Pattern[str]:
    alphabet = "".join(word for language in languages for word in load_stop_words(language))
    scripts = [script for script in _SCRIPTS.split() if regex.search(rf"\p{{{script}}}{{2}}", alphabet)]
    known = "".join(rf"\p{{{script}}}" for script in ["Latin", "Common", *scripts])
    word = rf"[\p{{L}}--[{known}]][[\p{{L}}\p{{M}}]--\p{{Latin}}]*+"
    return regex.compile(rf"(?V1){word}(?:[ ·・'’-]{word})*+")
