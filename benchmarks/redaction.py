"""Compares the recall and precision of `redact` on people with those of another pipeline's entities.

python -m benchmarks.redaction FILE...           the default threshold, for the test sets
python -m benchmarks.redaction --sweep FILE...   each threshold, for the dev sets, and the one to choose
python -m benchmarks.redaction --languages FILE...   people missed and other words removed, in any language

Each labelled file is detokenized to plain text. A person is missed if any letter or digit of the name is
left. Precision is the fraction of the words replaced as people that belong to a labelled person.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, batched
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
from spacy.language import Language

from spacy_bilstm_crf.corpus import create_blank_pipeline, read_docs
from spacy_bilstm_crf.evaluation.detokenizer import detokenize_corpus
from spacy_bilstm_crf.evaluation.labelled_text import EntitySpan, LabelledText
from spacy_bilstm_crf.evaluation.labels import normalize_label
from spacy_bilstm_crf.evaluation.tuning import load_entity_pipeline
from spacy_bilstm_crf.redaction.defaults import DEFAULT_THRESHOLD
from spacy_bilstm_crf.redaction.labels import PERSON, POSSIBLE_NAME, UNKNOWN_SCRIPT
from spacy_bilstm_crf.redaction.mentions import WORD
from spacy_bilstm_crf.redaction.redactor import Field, Redactor

SWEEP_THRESHOLDS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.35)
# Relative to the baseline's misses. The target is 1/2, less a margin for the variance between dev and test.
MAX_MISS_RATIO = 1 / 3
# Tweebank substitutes these for handles and links, without annotating which ones were people.
PLACEHOLDER = re.compile(r"(USER|URL)\d+")

DOCUMENT_SENTENCES = 10

type Redactions = list[list[EntitySpan]]  # For each text.


class RedactionScore(NamedTuple):
    missed_count: int
    person_count: int
    precision: float

    def __str__(self) -> str:
        recall = 1 - self.missed_count / self.person_count
        return f"{self.missed_count} of {self.person_count} | {100 * recall:.1f} | {100 * self.precision:.1f}"


def join_documents(texts: Sequence[LabelledText]) -> list[LabelledText]:
    offsets = accumulate((len(text.text) + 1 for text in texts), initial=0)
    entities = [
        EntitySpan(offset + start, offset + end, label)
        for text, offset in zip(texts, offsets)
        for start, end, label in text.entities
    ]
    return [LabelledText(1, "\n".join(text.text for text in texts), entities)]


def find_redactions(redactor: Redactor, texts: list[LabelledText]) -> Redactions:
    results = redactor.find_edits([[Field(text.text)] for text in texts])
    return [
        [EntitySpan(start, end, label[1:].rpartition("_")[0]) for start, end, label in edits]
        for [edits] in results
    ]


def predict_people(nlp: Language, texts: list[LabelledText]) -> Redactions:
    docs = nlp.pipe(text.text for text in texts)
    return [
        [
            EntitySpan(span.start_char, span.end_char, PERSON)
            for span in doc.ents
            if normalize_label(span.label_) == PERSON
        ]
        for doc in docs
    ]


def score_redactions(texts: list[LabelledText], redactions: Redactions) -> RedactionScore:
    """Count the people in `texts` that `redactions` leave visible, and compute the word-level precision."""
    person_count = missed_count = word_count = correct_count = 0
    for text, spans in zip(texts, redactions, strict=True):
        people = [entity for entity in text.entities if normalize_label(entity.label) == PERSON]
        redacted_offsets, person_offsets = collect_offsets(spans), collect_offsets(people)
        for start, end, _ in people:
            end -= 2 * text.text[start:end].lower().endswith(("'s", "’s"))
            missed_count += any(
                text.text[offset].isalnum() for offset in {*range(start, end)} - redacted_offsets
            )
        placeholder_offsets = collect_offsets(match.span() for match in PLACEHOLDER.finditer(text.text))
        word_starts = [
            word.start()
            for span in spans
            if span.label == PERSON
            for word in WORD.finditer(text.text, span.start, span.end)
            if word.start() not in placeholder_offsets
        ]
        person_count += len(people)
        word_count += len(word_starts)
        correct_count += sum(start in person_offsets for start in word_starts)
    return RedactionScore(missed_count, person_count, correct_count / max(word_count, 1))


def compute_word_loss(texts: list[LabelledText], redactions: Redactions) -> float:
    """Return the fraction of the words outside labelled people that `redactions` replace as names."""
    word_count = removed_count = 0
    for text, spans in zip(texts, redactions, strict=True):
        people = collect_offsets(span for span in text.entities if normalize_label(span.label) == PERSON)
        removed = collect_offsets(
            span for span in spans if span.label in (PERSON, POSSIBLE_NAME, UNKNOWN_SCRIPT)
        )
        starts = {word.start() for word in WORD.finditer(text.text)} - people
        word_count += len(starts)
        removed_count += len(starts & removed)
    return removed_count / max(word_count, 1)


def print_language_scores(files: list[Path], model: str, max_sentences: int | None) -> None:
    """Print a row for each of `files`. A sentence alone is the hardest case for language identification."""
    redactor, multilingual = Redactor(model), Redactor("xx")
    print(f"| Corpus | People | Single sentences | {DOCUMENT_SENTENCES} a text | The same, `--model xx` |")
    print("|---|--:|--:|--:|--:|")
    for path in files:
        sentences = detokenize_corpus(read_docs(path, create_blank_pipeline("xx"))[0])[:max_sentences]
        documents = [
            join_documents(batch)[0] for batch in batched(sentences, DOCUMENT_SENTENCES, strict=False)
        ]
        cells = []
        for method, texts in ((redactor, sentences), (redactor, documents), (multilingual, documents)):
            redactions = find_redactions(method, texts)
            score = score_redactions(texts, redactions)
            cells.append(f"{score.missed_count} missed, {compute_word_loss(texts, redactions):.1%} removed")
        print(f"| {path.parent.name}/{path.name} | {score.person_count} | {' | '.join(cells)} |", flush=True)


def collect_offsets(spans: Iterable[tuple]) -> set[int]:
    return {offset for start, end, *_ in spans for offset in range(start, end)}


def main(
    files: list[Path],
    model: str = "en",
    baseline: str = "en_core_web_lg",
    sweep: Annotated[bool, typer.Option("--sweep")] = False,
    languages: Annotated[bool, typer.Option("--languages")] = False,
    max_sentences: Annotated[int | None, typer.Option(help="With --languages, for each file.")] = None,
) -> None:
    if languages:
        print_language_scores(files, model, max_sentences)
        return
    model_nlp, baseline_nlp = load_entity_pipeline(model), load_entity_pipeline(baseline, use_blis=False)
    redactors = {
        value: Redactor(model_nlp, threshold=value)
        for value in (SWEEP_THRESHOLDS if sweep else [DEFAULT_THRESHOLD])
    }
    passing_thresholds = set(redactors)
    for path in files:
        texts = detokenize_corpus(read_docs(path, create_blank_pipeline("en"))[0])
        baseline_score = score_redactions(texts, predict_people(baseline_nlp, texts))
        rows = {
            f"`{baseline}`'s entities": baseline_score,
            "Our entities": score_redactions(texts, predict_people(model_nlp, texts)),
        }
        for threshold, redactor in redactors.items():
            rows[f"`redact`, threshold {threshold}"] = result = score_redactions(
                texts, find_redactions(redactor, texts)
            )
            if result.missed_count > MAX_MISS_RATIO * baseline_score.missed_count:
                passing_thresholds.discard(threshold)
        if not sweep:
            joined = join_documents(texts)
            rows["The same, as one document"] = score_redactions(
                joined, find_redactions(redactors[DEFAULT_THRESHOLD], joined)
            )
            rows[f"`redact --model {baseline}`"] = score_redactions(
                texts, find_redactions(Redactor(baseline_nlp), texts)
            )
        print(f"\n| {path.name} | People missed | Recall | Precision |\n|---|--:|--:|--:|")
        for name, result in rows.items():
            print(f"| {name} | {result} |", flush=True)
    if sweep:
        best_threshold = max(passing_thresholds, default="none")
        print(f"\nHighest threshold within {MAX_MISS_RATIO:.0%} of the baseline's misses: {best_threshold}")


if __name__ == "__main__":
    typer.run(main)
