"""Computes the edits that redact a document."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import regex
from spacy.language import Language

from ..errors import InputError
from ..evaluation.labels import get_entity_labels, normalize_label
from ..evaluation.tuning import load_entity_pipeline
from .allowlist import Allowlist
from .candidates import CONFIDENT_PROBABILITY, CandidateSpan, select_spans
from .contacts import find_email_addresses
from .defaults import DEFAULT_LABELS, DEFAULT_THRESHOLD
from .edits import Edit, Field, apply_edits
from .fallback import find_function_words, find_possible_names, find_unknown_scripts
from .labels import PERSON, POSSIBLE_NAME, RULE_LABELS, UNKNOWN_SCRIPT, USERNAME
from .languages import LanguageRouter, Route, Segments, find_greeting, get_route
from .mentions import ALPHANUMERIC_SEGMENT, Mention, Words, extract_words, resolve_overlaps, sort_by_length
from .name_rules import find_cued_names, is_non_person
from .names import NameIndex
from .normalization import normalize_text, split_compounds
from .placeholders import PlaceholderTable, find_placeholders, read_key
from .routing import RoutedText, RoutingDetector
from .rules import IdentifierDetector

_MIN_PROSE_WORDS = 4
_CAPITALIZED_WORD = regex.compile(r"\p{Lu}[\p{L}\p{M}'’-]+")
_NAME_SEPARATORS = ("", " ", "-", "_", "'", "’")
_PRESERVED = ""  # The label of a range that no name may overlap.


class Redactor:
    """Replaces names and other personal identifiers with placeholders such as [PERSON_1].

    model: a language code, a pipeline's name or directory, or a loaded pipeline. Text in another language
        goes to the multilingual model.
    labels, threshold: a word is replaced if its probability of being in an entity with one of `labels` is at
        least `threshold`.
    key_file: a secret from which to derive placeholders that are the same in every document and run.
    allowlist: phrases to preserve, or a file with one on each line.
    patterns: additional identifiers, as a mapping from label to regex or as LABEL=REGEX strings.
    exclude: labels not to replace.
    """

    def __init__(
        self,
        model: str | Path | Language = "en",
        *,
        labels: Iterable[str] = DEFAULT_LABELS,
        threshold: float = DEFAULT_THRESHOLD,
        key_file: str | Path | None = None,
        allowlist: str | Path | Iterable[str] = (),
        patterns: Mapping[str, str] | Iterable[str] = (),
        exclude: Iterable[str] = (),
    ) -> None:
        if not 0.001 <= threshold <= CONFIDENT_PROBABILITY:
            raise InputError(f"threshold must be from 0.001 to {CONFIDENT_PROBABILITY}, got {threshold}.")
        if not (model_labels := _parse_labels(labels)):
            raise InputError("labels is empty. Specify at least one label to replace, as in --labels PERSON.")
        self._threshold = threshold
        self._key = None if key_file is None else read_key(key_file)
        self._allowlist = Allowlist(allowlist or ())
        self._identifiers = IdentifierDetector(patterns or ())
        self.nlp = model if isinstance(model, Language) else load_entity_pipeline(model)
        self._excluded = _parse_labels(exclude or ())
        known_labels = {PERSON, *RULE_LABELS, *self._identifiers.custom_labels}
        if unknown := self._excluded - known_labels - _parse_labels(get_entity_labels(self.nlp)):
            raise InputError(
                f"exclude has the unknown label {', '.join(sorted(unknown))}. "
                f"Choose from {', '.join(sorted(known_labels))}."
            )
        model_labels -= self._excluded | self._identifiers.custom_labels - {PERSON}
        self._detector = RoutingDetector(self.nlp, model_labels, threshold, self.nlp is not model)
        if PERSON not in self._detector.labels:
            self._excluded |= {POSSIBLE_NAME, UNKNOWN_SCRIPT}
        self._router = LanguageRouter(str(self.nlp.lang))

    def redact(self, text: str) -> str:
        """Return `text` redacted as one document."""
        return self.redact_all([text])[0]

    def redact_all(self, texts: Iterable[str]) -> list[str]:
        """Redact each of `texts` as a separate document. This is faster than calling `redact` for each."""
        if isinstance(texts, str):
            raise TypeError("texts must be an iterable of strings, got a str. For one text, call redact().")
        texts = list(texts)
        redacted: list[str] = []
        for text, edits in zip(texts, self.find_edits([[Field(text)] for text in texts])):
            if edits is None:
                raise InputError(f"The pipeline could not tag text {len(redacted) + 1}.")
            redacted.append(apply_edits(text, edits[0]))
        return redacted

    def find_edits(self, documents: Sequence[Sequence[Field]]) -> list[list[list[Edit]] | None]:
        """Return the edits to each field of each of `documents`, or None where the pipeline failed."""
        normalized = [[normalize_text(field.text) for field in document] for document in documents]
        documents = [
            [field._replace(text=text) for field, (text, _) in zip(document, normalized_texts)]
            for document, normalized_texts in zip(documents, normalized)
        ]
        model_inputs = list(map(self._route_fields, documents))
        texts = list({text: None for document in model_inputs for text in document})
        spans_by_text = dict(zip(texts, self._detector.detect_candidates(texts)))
        results: list[list[list[Edit]] | None] = []
        for document, normalized_texts, inputs in zip(documents, normalized, model_inputs):
            candidates = [spans_by_text[text] for text in inputs]
            if None in candidates:
                results.append(None)
                continue
            edits_by_field = self._compute_edits(
                document, [spans or [] for spans in candidates], [segments for _, segments in inputs]
            )
            for edits, (_, offset_maps) in zip(edits_by_field, normalized_texts):
                for offset_map in offset_maps:
                    edits[:] = map(offset_map.map_to_original, edits)
            results.append(edits_by_field)
        return results

    def _route_fields(self, fields: Sequence[Field]) -> list[RoutedText]:
        segments = self._router.route_document(["" if field.label else field.text for field in fields])
        return list(zip(map(self._create_model_input, fields), segments))

    def _create_model_input(self, field: Field) -> str:
        """Return the text to tag, with the offsets of `field.text`, or an empty string to skip the model."""
        if field.label or not self._detector.labels:
            return ""
        text = split_compounds(_mask_non_names(field.text))
        is_taggable = self._detector.labels != {PERSON} or _can_contain_name(text, field.name)
        return text if is_taggable else ""

    def _compute_edits(
        self, fields: Sequence[Field], candidates: list[list[CandidateSpan]], segments: list[Segments]
    ) -> list[list[Edit]]:
        names, placeholders = NameIndex(), PlaceholderTable(fields, self._key)
        predicted = [
            list(self._index_names(names, field, self._correct_spans(field, spans, field_segments)))
            for field, spans, field_segments in zip(fields, candidates, segments)
        ]
        identifiers = self._identifiers.find_identifiers(fields)
        edits_by_field = []
        for index, (text, *_) in enumerate(fields):
            name_mentions = [*predicted[index], *_find_repeated_names(names, text, segments[index])]
            edits: list[Edit] = []
            for mention in self._merge_mentions(text, identifiers[index], name_mentions, segments[index]):
                start, end, label, _ = mention
                placeholder = placeholders.get_placeholder(names.resolve_identity(mention))
                is_repeat = edits and label == PERSON and edits[-1].replacement == placeholder
                if is_repeat and text[edits[-1].end : start] in _NAME_SEPARATORS:
                    start = edits.pop().start
                edits.append(Edit(start, end, placeholder))
            edits_by_field.append(edits)
        return edits_by_field

    def _merge_mentions(
        self, text: str, identifiers: list[Mention], names: list[Mention], segments: Segments
    ) -> list[Mention]:
        """Return disjoint mentions in text order, after applying `exclude` and `allowlist`."""
        # An identifier is preserved only if the allowlist has all of it.
        identifiers = [
            mention._replace(label=_PRESERVED)
            if text[mention.start : mention.end] in self._allowlist
            else mention
            for mention in identifiers
            if mention.label not in self._excluded
        ]
        preserved = [*self._allowlist.find_ranges(text), *(match.span() for match in find_placeholders(text))]
        # A user name that consists of a known name takes that person's placeholder.
        name_ranges = {mention[:2] for mention in names if _is_full_name(mention.words)}
        words = [*names, *find_unknown_scripts(text, self._router.language, segments)]
        for segment in segments:
            if segment.route is Route.FALLBACK:
                words += find_possible_names(text, segment)
                preserved += find_function_words(text, segment)
            elif greeting := find_greeting(text, segment):
                preserved.append(greeting)
        prioritized = [
            *(
                mention
                for mention in identifiers
                if mention.label != USERNAME or mention[:2] not in name_ranges
            ),
            *(Mention(start, end, _PRESERVED, ()) for start, end in preserved),
            *sort_by_length(mention for mention in words if mention.label not in self._excluded),
        ]
        return [mention for mention in resolve_overlaps(text, prioritized) if mention.label != _PRESERVED]

    def _correct_spans(
        self, field: Field, spans: list[CandidateSpan], segments: Segments
    ) -> list[CandidateSpan]:
        """Return the model's `spans` with the people that rules add, and without those that they reject."""
        text = field.text
        if PERSON not in self._detector.labels:
            return spans
        if field.label == PERSON:
            return [
                CandidateSpan(match.start(), match.end(), PERSON, 1.0)
                for match in ALPHANUMERIC_SEGMENT.finditer(text)
            ]
        if spans and field.name and not _can_contain_name(split_compounds(text), field.name):
            return [span for span in spans if span.label != PERSON]
        return [
            *(
                span
                for span in spans
                if span.label != PERSON or not is_non_person(text, span.start, span.end)
            ),
            *(
                CandidateSpan(start, end, PERSON, CONFIDENT_PROBABILITY)
                for start, end in find_cued_names(text)
                # Frau and senhor are also ordinary nouns.
                if not text[start].islower() or get_route(segments, start, end) is not Route.MULTILINGUAL
            ),
        ]

    def _index_names(self, names: NameIndex, field: Field, spans: list[CandidateSpan]) -> Iterator[Mention]:
        """Select among the candidate `spans` of `field`, add them to `names`, and yield their mentions."""
        if not spans:
            return
        text = field.text
        # Without sentence context almost any value could be a name, so short values need high confidence.
        is_prose = not field.name or len(text.split(maxsplit=_MIN_PROSE_WORDS)) >= _MIN_PROSE_WORDS
        threshold = self._threshold if is_prose else CONFIDENT_PROBABILITY
        for (start, end, label, probability), adjacent_tokens in select_spans(text, spans, threshold):
            name = text[start:end]
            names.add_name(label, split_compounds(name), is_confident=probability >= CONFIDENT_PROBABILITY)
            words = extract_words(name)
            yield from (Mention(*offsets, label, words) for offsets in [(start, end), *adjacent_tokens])
            for token_start, token_end in adjacent_tokens if label == PERSON else ():
                names.add_alias(label, text[token_start:token_end], name)


def _find_repeated_names(names: NameIndex, text: str, segments: Segments) -> Iterator[Mention]:
    """Yield the mentions of `names`, except foreign function words, such as "della" after "Della Rovere"."""
    mentions = list(names.find_mentions(text))
    function_words = {
        word_range
        for segment in (segments if mentions else ())
        if segment.route is Route.MULTILINGUAL
        for word_range in find_function_words(text, segment)
    }
    return (mention for mention in mentions if mention[:2] not in function_words)


def _parse_labels(labels: Iterable[str]) -> set[str]:
    """Return the canonical spellings of `labels`, each of which may be a comma-separated list."""
    joined = labels if isinstance(labels, str) else ",".join(labels)
    return {normalize_label(label.strip()) for label in joined.split(",") if label.strip()}


def _mask_non_names(text: str) -> str:
    """Blank e-mail addresses and placeholders, which the model often tags as people."""
    for ranges in (
        [
            (start - 7 * text.endswith("mailto:", 0, start), end)
            for start, end, *_ in find_email_addresses(text)
        ],
        [match.span() for match in find_placeholders(text)],
    ):
        text = apply_edits(text, ((start, end, " " * (end - start)) for start, end in ranges))
    return text


def _is_full_name(words: Words) -> bool:
    return len(words) > 1 and all(map(str.isalpha, words))


def _can_contain_name(text: str, field_name: str) -> bool:
    """Return False for a table cell that contains only a code, a number or a keyword."""
    value = text.strip()
    return not field_name or len(value.split(maxsplit=1)) > 1 or bool(_CAPITALIZED_WORD.fullmatch(value))
