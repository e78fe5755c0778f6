"""Scores pipelines on people, locations and organizations in synthetic messages, markup, lists and chat.

    python -m benchmarks.everyday en en_core_web_sm --split test --seed 0

The texts are generated from the templates in everyday.toml and from names that the English pipeline's
training text excludes. `dev` and `test` share no sentence and no name. Tune settings on `dev` only.
"""

import re
import textwrap
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from random import Random
from typing import Annotated, Literal

import typer
from spacy.language import Language

from scripts.pretraining.records import AnnotatedRecord
from scripts.pretraining.synthetic.generator import HELD_OUT_NAMES_PATH
from scripts.pretraining.synthetic.grammar import read_sections
from scripts.pretraining.synthetic.inline_entities import (
    ENTITY_PATTERN,
    annotate_entity,
    strip_markers,
    to_record,
)
from spacy_bilstm_crf.evaluation.labelled_text import EntitySpan, LabelledText, to_entity_spans
from spacy_bilstm_crf.evaluation.labels import COARSE_LABEL_MAP
from spacy_bilstm_crf.evaluation.metrics import Evaluator
from spacy_bilstm_crf.pretrained.loading import load_pipeline

TEMPLATES_PATH = Path(__file__).with_suffix(".toml")
SLOT_LABELS = {"person": "PERSON", "given": "PERSON", "family": "PERSON", "place": "GPE", "company": "ORG"}
INVISIBLE = "\u200b\u200e\u200f\u00ad\u2060\ufeff"
# A token may include an invisible character at its boundary, or the full stop after "Inc".
VISIBLE_NAME = re.compile(rf"(?s)[{INVISIBLE}]*(.+?)(?:(?<=Inc|Ltd)\.)?[{INVISIBLE}]*")


class BenchmarkTextGenerator:
    """Generates texts with inline entity annotations, from the templates and names of `split`."""

    def __init__(self, split: str, seed: str) -> None:
        self.random = Random(seed)
        names = {key.removeprefix(f"{split}_"): names for key, names in read_sections(HELD_OUT_NAMES_PATH)}
        self.choices = names | tomllib.loads(TEMPLATES_PATH.read_text("utf-8"))[split]

    def sample_slot(self, slot: str) -> str:
        choice = self.random.choice
        if slot == "person":
            return annotate_entity(
                "PERSON", f"{choice(self.choices['given'])} {choice(self.choices['family'])}"
            )
        text = choice(self.choices[slot])
        if slot in SLOT_LABELS:
            return annotate_entity(SLOT_LABELS[slot], text)
        return re.sub(r"\{(?!it\})(\w+)\}", lambda match: self.sample_slot(match[1]), text)

    def wrap_in_template(self, slot: str, text: str) -> str:
        return self.sample_slot(slot).replace("{it}", text)

    def generate_prose(self, sentence_count: int = 2) -> str:
        return " ".join(self.sample_slot("sentence") for _ in range(sentence_count))

    def generate_message(self) -> str:
        header = [self.sample_slot("header")] if self.random.random() < 0.5 else []
        body = " ".join(self.sample_slot(slot) for slot in self.random.sample(["sentence", "aside"], 2))
        text = "\n\n".join([*header, self.sample_slot("greeting"), body, self.sample_slot("signature")])
        return text.replace("\n", self.random.choice(["\n", "\n", "\r\n"]))

    def generate_markup(self) -> str:
        return self.wrap_in_template(
            "block",
            ENTITY_PATTERN.sub(lambda name: self.wrap_in_template("inline", name[0]), self.generate_prose(1)),
        )

    def generate_wrapped_prose(self) -> str:
        width = self.random.randint(30, 72)
        return textwrap.fill(self.generate_prose(4), width, break_long_words=False, break_on_hyphens=False)

    def generate_chat(self) -> str:
        return self.sample_slot("chat").lower()

    def generate_list(self, separator: str = "\n", marker: str | None = None) -> str:
        """Generate names joined by `separator`, with a heading half of the time. `marker` is a slot name."""
        slot = self.random.choice(["person", "place", "company"])
        items = list(dict.fromkeys(self.sample_slot(slot) for _ in range(self.random.randint(3, 7))))
        prefix = self.sample_slot(marker) if marker else ""
        body = separator.join(
            prefix.replace("{it}", str(number)) + item for number, item in enumerate(items, 1)
        )
        heading = self.sample_slot(f"{slot}_heading") + (":\n" if separator == "\n" else ": ")
        return self.random.choice(["", heading]) + body

    def _generate_rows(self) -> list[list[str]]:
        """Generate a header row and two to four data rows."""
        headings = self.random.choice(self.choices["columns"])
        slots = self.random.sample(list(headings), self.random.randint(3, 4))
        rows = [[self.sample_slot(slot) for slot in slots] for _ in range(self.random.randint(2, 4))]
        return [[headings[slot] for slot in slots], *rows]

    def generate_table(self, separator: str, left: str = "", right: str = "") -> str:
        return "\n".join(left + separator.join(row) + right for row in self._generate_rows())

    def generate_aligned_table(self) -> str:
        rows = (
            [cell + " " * (30 - len(strip_markers(cell))) for cell in row] for row in self._generate_rows()
        )
        return "\n".join("".join(row).rstrip() for row in rows)

    def generate_form(self) -> str:
        header, row, *_ = self._generate_rows()
        return "\n".join(f"{key}: {cell}" for key, cell in zip(header, row))

    def generate_nameless_list(self) -> str:
        prefix, separator = self.random.choice(
            [("", "\n"), (self.sample_slot("bullet"), "\n"), ("", "\t"), ("", ", ")]
        )
        return separator.join(prefix + thing for thing in self.random.sample(self.choices["thing"], 5))

    def insert_invisible_characters(self, text: str) -> str:
        """Add an invisible character in or next to each name in `text`, or decompose its accents."""

        def perturb_name(match: re.Match[str]) -> str:
            name = match[0]
            if not match[2].isascii() and self.random.random() < 0.5:
                return unicodedata.normalize("NFD", name)
            index = self.random.choice([0, len(name), self.random.randrange(2, len(name) - 1)])
            return name[:index] + self.random.choice(INVISIBLE) + name[index:]

        return ENTITY_PATTERN.sub(perturb_name, text)


TEXT_GENERATORS: dict[str, Callable[[BenchmarkTextGenerator], str]] = {
    "Plain prose": BenchmarkTextGenerator.generate_prose,
    "Messages": BenchmarkTextGenerator.generate_message,
    "Markup": BenchmarkTextGenerator.generate_markup,
    "Hard-wrapped": BenchmarkTextGenerator.generate_wrapped_prose,
    "List: lines": BenchmarkTextGenerator.generate_list,
    "List: bullets": partial(BenchmarkTextGenerator.generate_list, marker="bullet"),
    "List: numbered": partial(BenchmarkTextGenerator.generate_list, marker="number"),
    "List: tabs": partial(BenchmarkTextGenerator.generate_list, separator="\t"),
    "List: commas": partial(BenchmarkTextGenerator.generate_list, separator=", "),
    "List: semicolons": partial(BenchmarkTextGenerator.generate_list, separator="; "),
    "Table: tabs": partial(BenchmarkTextGenerator.generate_table, separator="\t"),
    "Table: CSV": partial(BenchmarkTextGenerator.generate_table, separator=","),
    "Table: Markdown": partial(BenchmarkTextGenerator.generate_table, separator=" | ", left="| ", right=" |"),
    "Table: HTML": partial(
        BenchmarkTextGenerator.generate_table, separator="</td><td>", left="<tr><td>", right="</td></tr>"
    ),
    "Table: aligned": BenchmarkTextGenerator.generate_aligned_table,
    "Forms": BenchmarkTextGenerator.generate_form,
    "Lower-case chat": BenchmarkTextGenerator.generate_chat,
    "Invisible characters": lambda generator: generator.insert_invisible_characters(
        generator.generate_prose()
    ),
}


def generate_records(text_type: str, split: str, seed: int, text_count: int) -> list[AnnotatedRecord]:
    """Generate `text_count` records of the category `text_type`, each with `text` and `spans`."""
    generator = BenchmarkTextGenerator(split, f"{seed} {text_type}")
    return [to_record(TEXT_GENERATORS[text_type](generator)) for _ in range(text_count)]


def evaluate_texts(nlp: Language, texts: list[LabelledText], label_map: dict[str, str]) -> Evaluator:
    predicted = (to_entity_spans(doc.ents) for doc in nlp.pipe(text.text for text in texts))
    return Evaluator.from_entities(texts, predicted, label_map, VISIBLE_NAME)


def score_records(
    nlp: Language, records: list[AnnotatedRecord], max_errors: int = 0
) -> tuple[float, float, float]:
    """Return the recall, precision and unlabelled recall of `nlp` on `records`, in percent.

    max_errors: how many of the texts with errors to print to standard error.
    """
    texts = [
        LabelledText(number, record["text"], [EntitySpan(**span) for span in record["spans"]])
        for number, record in enumerate(records, 1)
    ]
    evaluator = evaluate_texts(nlp, texts, COARSE_LABEL_MAP)
    failures = [
        (gold, entities) for gold, entities, _ in evaluator.predictions if {*gold.entities} != {*entities}
    ]
    for gold, entities in failures[:max_errors]:
        missed, spurious = (
            [(gold.get_entity_text(entity), entity.label) for entity in sorted(difference)]
            for difference in ({*gold.entities} - {*entities}, {*entities} - {*gold.entities})
        )
        typer.echo(f"{gold.text!r}\n    missed {missed}, spurious {spurious}", err=True)
    precision, recall, _ = evaluator.overall.values
    _, unlabelled_recall, _ = evaluate_texts(
        nlp, texts, dict.fromkeys(COARSE_LABEL_MAP, "NAME")
    ).overall.values
    return 100 * recall, 100 * precision, 100 * unlabelled_recall


def measure_invisible_character_changes(
    nlp: Language, generator: BenchmarkTextGenerator, text_count: int
) -> float:
    """Return the percentage of entities, of any label, that invisible characters change."""

    def count_entities(texts: Iterable[str]) -> Counter[tuple[int, str, str]]:
        return Counter(
            (index, unicodedata.normalize("NFC", re.sub(f"[{INVISIBLE}]", "", span.text)), span.label_)
            for index, doc in enumerate(nlp.pipe(map(strip_markers, texts)))
            for span in doc.ents
        )

    texts = [generator.generate_prose() for _ in range(text_count)]
    clean, perturbed = (
        count_entities(texts),
        count_entities(map(generator.insert_invisible_characters, texts)),
    )
    return 100 * max((clean - perturbed).total(), (perturbed - clean).total()) / max(clean.total(), 1)


def measure_false_positives(nlp: Language, generator: BenchmarkTextGenerator, text_count: int) -> float:
    """Return the number of names that `nlp` predicts per 100 lists without any."""
    texts = [LabelledText(number, generator.generate_nameless_list()) for number in range(text_count)]
    return 100 * evaluate_texts(nlp, texts, COARSE_LABEL_MAP).overall.predicted_count / text_count


def main(
    models: list[str],
    split: Literal["dev", "test"] = "dev",
    seed: int = 0,
    text_count: Annotated[int, typer.Option("--texts", min=1, help="Texts per category.")] = 200,
    max_errors: Annotated[int, typer.Option(min=0, help="Texts with errors to print per category.")] = 0,
) -> None:
    pipelines = [load_pipeline(model) for model in models]
    rows = [["Text", *models], ["---", *["--:"] * len(models)]]
    for text_type in TEXT_GENERATORS:
        records = generate_records(text_type, split, seed, text_count)
        scores = [score_records(nlp, records, max_errors) for nlp in pipelines]
        rows.append([text_type, *("{:.1f} / {:.1f} / {:.1f}".format(*values) for values in scores)])
    for title, measure in [
        ("Entities that invisible characters change, %", measure_invisible_character_changes),
        ("False names in 100 lists of things", measure_false_positives),
    ]:
        values = [measure(nlp, BenchmarkTextGenerator(split, str(seed)), text_count) for nlp in pipelines]
        rows.append([title, *(f"{value:.1f}" for value in values)])
    print(f"Recall / precision / recall with any of the three labels, on {split} with seed {seed}.\n")
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    typer.run(main)
