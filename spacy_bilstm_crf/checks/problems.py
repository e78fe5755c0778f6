"""Detection of annotation problems that would degrade training, with advice for each."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from spacy.attrs import ENT_IOB, IDX, LENGTH, ORTH
from spacy.tokens import Doc

from ..corpus.read_report import quote_text
from ..corpus.records import EntitySpan
from ..corpus.spelling import get_label_key
from ..evaluation.labelled_text import remove_whitespace
from ..io.terminal import escape_unprintable
from ..model.crf.scheme import NO_ENTITY
from .splits import DataSplit, SpanReference

MAX_EXAMPLE_COUNT = 5
MIN_LABEL_COUNT = 50  # As in `spacy debug data`.
# If a phrase is labelled this often, its unlabelled occurrences are probably annotation errors.
MIN_LABELLED_COUNT, MIN_LABELLED_FRACTION = 3, 0.75


class DataProblem(NamedTuple):
    title: str
    cases: Sequence[object]
    advice: str

    def __str__(self) -> str:
        lines = [f"! {self.title}: {len(self.cases):,}"]
        lines += [f"    {case}" for case in self.cases[:MAX_EXAMPLE_COUNT]]
        if len(self.cases) > MAX_EXAMPLE_COUNT:
            lines.append(f"    … and {len(self.cases) - MAX_EXAMPLE_COUNT:,} more")
        lines.append(textwrap.fill(self.advice, 100, initial_indent="  What to do: ", subsequent_indent="  "))
        return escape_unprintable("\n".join(lines))


def find_problems(splits: Sequence[DataSplit], tokenizer: Callable[[str], Doc]) -> list[DataProblem]:
    """Return the problems in `splits`: the training split, optionally followed by the dev split."""
    problems = [
        *_check_read_reports(splits),
        *_check_labels(splits),
        *_check_spans(splits, tokenizer),
        _check_label_conflicts(splits),
        _check_unlabelled_phrases(splits),
        *(_compare_splits(*splits) if len(splits) > 1 else ()),
    ]
    return [problem for problem in problems if problem.cases]


def _check_read_reports(splits: Sequence[DataSplit]) -> Iterator[DataProblem]:
    dropped, repairs = [], []
    for split in splits:
        name, report = split.name, split.report
        dropped += [f"{message} ({name}, {location})" for location, message in report.list_dropped_spans()]
        repairs += [f"{message} ({name}, {location})" for location, message in report.list_repairs()]
    advice = "Correct them in the file, or they are neither learnt nor scored. `convert` lists them all."
    yield DataProblem("Spans that were dropped", dropped, advice)
    advice = "Nothing, if each repair is correct. `convert` lists them all."
    yield DataProblem("Repairs made while reading", repairs, advice)


def _check_labels(splits: Sequence[DataSplit]) -> Iterator[DataProblem]:
    train = splits[0]
    rare_labels = [label for label, count in train.label_counts.most_common() if count < MIN_LABEL_COUNT]
    yield DataProblem(
        f"Rare labels, with under {MIN_LABEL_COUNT} training examples",
        _format_labels(train, rare_labels[::-1]),
        "Label more examples of these, or merge them with a related label. Expect low recall otherwise.",
    )
    variants = defaultdict(list)
    for label in sorted({label for split in splits for label in split.label_counts}):
        variants[get_label_key(label)].append(label)
    yield DataProblem(
        "Labels that differ only in case or punctuation",
        [" and ".join(map(quote_text, labels)) for labels in variants.values() if len(labels) > 1],
        "If they mean the same, use one spelling. They are learnt as different labels.",
    )


def _compare_splits(train: DataSplit, dev: DataSplit) -> Iterator[DataProblem]:
    yield DataProblem(
        "Labels missing from dev",
        _format_labels(train, sorted(train.label_counts.keys() - dev.label_counts.keys())),
        "Add examples to the dev data. Until then, these labels are not evaluated.",
    )
    yield DataProblem(
        "Labels missing from the training data",
        _format_labels(dev, sorted(dev.label_counts.keys() - train.label_counts.keys())),
        "Add training examples, or remove the labels from dev. The model cannot predict them.",
    )
    train_keys = {remove_whitespace(sentence) for text in train.texts for sentence in text.iter_sentences()}
    dev_sentences = (sentence.strip() for text in dev.texts for sentence in text.iter_sentences())
    duplicates = [text for text in dev_sentences if text and remove_whitespace(text) in train_keys]
    yield DataProblem(
        "Dev sentences that are also in the training data",
        [quote_text(sentence) for sentence in sorted(duplicates, key=len, reverse=True)],
        "They inflate dev scores. Remove them from one split, unless they are boilerplate such as datelines.",
    )


def _format_labels(split: DataSplit, labels: Sequence[str]) -> list[str]:
    examples = {entity.span.label: entity for entity in split.entities}
    counts = split.label_counts
    return [f"{quote_text(label)} ×{counts[label]:,}, as in {examples[label]}" for label in labels]


def _check_spans(splits: Sequence[DataSplit], tokenizer: Callable[[str], Doc]) -> Iterator[DataProblem]:
    padded, misaligned, crossing = [], [], []
    for split in splits:
        for doc, text in zip(split.docs, split.texts):
            # With unknown spaces there is no original text to tokenize, and training uses the gold tokens.
            tokens = doc if doc.has_unknown_spaces or not text.entities else tokenizer(text.text)
            for span in text.entities:
                entity = SpanReference(split.name, text, span)
                if entity.phrase != entity.phrase.strip():
                    padded.append(entity)
                elif tokens is not doc and tokens.char_span(span.start, span.end) is None:
                    misaligned.append(entity)
                if text.get_sentence_index(span.start) != text.get_sentence_index(span.end - 1):
                    crossing.append(entity)
    advice = "Trim the whitespace. The tagger never predicts such a span."
    yield DataProblem("Spans with leading or trailing whitespace", padded, advice)
    advice = "Move the offsets to token boundaries, or check --lang. The tagger predicts only whole tokens."
    yield DataProblem("Spans that do not align with tokens", misaligned, advice)
    advice = "Correct the boundary or the span. The tagger never predicts across a boundary that is set."
    yield DataProblem("Spans that cross a sentence boundary", crossing, advice)


def _check_label_conflicts(splits: Sequence[DataSplit]) -> DataProblem:
    occurrences: dict[str, dict[str, list[SpanReference]]] = defaultdict(dict)
    for entity in (entity for split in splits for entity in split.entities):
        occurrences[" ".join(entity.phrase.split())].setdefault(entity.span.label, []).append(entity)
    conflicts = []
    for phrase, by_label in occurrences.items():
        if len(by_label) > 1:
            groups = sorted(by_label.values(), key=len, reverse=True)
            counts = ", ".join(f"{quote_text(group[0].span.label)} ×{len(group):,}" for group in groups)
            message = f"{quote_text(phrase)} is {counts}; the last in {groups[-1][0]}"
            conflicts.append((len(groups[-1]) / len(groups[0]), message))
    advice = "Correct the rarer labels that context does not explain. The most skewed phrases come first."
    return DataProblem("Phrases labelled in different ways", [case for _, case in sorted(conflicts)], advice)


def _check_unlabelled_phrases(splits: Sequence[DataSplit]) -> DataProblem:
    entities = (entity for split in splits for doc in split.docs for entity in doc.ents)
    labelled_counts = Counter(tuple(token.orth for token in entity) for entity in entities)
    lengths_by_first_token = defaultdict(set)
    for phrase, count in labelled_counts.items():
        if count >= MIN_LABELLED_COUNT:
            lengths_by_first_token[phrase[0]].add(len(phrase))
    unlabelled = defaultdict(list)
    for split in splits:
        for doc, text in zip(split.docs, split.texts):
            orths, iob_codes, offsets, lengths = doc.to_array([ORTH, ENT_IOB, IDX, LENGTH]).T.tolist()
            outside_orths = [orth if iob == NO_ENTITY else -1 for orth, iob in zip(orths, iob_codes)]
            for start, orth in enumerate(outside_orths):
                for end in (start + length for length in lengths_by_first_token.get(orth, ())):
                    if end <= len(doc) and (phrase := tuple(outside_orths[start:end])) in labelled_counts:
                        span = EntitySpan(offsets[start], offsets[end - 1] + lengths[end - 1], "")
                        unlabelled[phrase].append(SpanReference(split.name, text, span))
    cases = []
    for phrase, count in labelled_counts.most_common():
        matches = unlabelled.get(phrase)
        if matches and count >= max(MIN_LABELLED_COUNT, MIN_LABELLED_FRACTION * (count + len(matches))):
            counts = f"labelled ×{count:,}, unlabelled ×{len(matches):,}"
            cases.append(f"{quote_text(matches[0].phrase)} is {counts}, as in {matches[0]}")
    advice = "Add the missing labels. An unlabelled name is trained as O, which lowers recall."
    return DataProblem("Phrases that are usually an entity but sometimes unlabelled", cases, advice)
