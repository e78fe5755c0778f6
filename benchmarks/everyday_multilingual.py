"""Scores pipelines on people, locations and organizations in short everyday texts in eleven languages.

    python -m benchmarks.everyday_multilingual {language} xx {language}_core_news_md

`{language}` in a pipeline's name or path stands for each language code. The texts, in
everyday_multilingual.toml, are model-written and model-labelled: twelve scenarios in each language, four of
them without entities. They share no template with the training text. With about 17 entities for each
language, only the last row can separate close pipelines.
"""

import re
import tomllib
from functools import lru_cache
from itertools import batched, starmap
from pathlib import Path
from typing import Annotated

import typer

from spacy_bilstm_crf.evaluation.labelled_text import EntitySpan, LabelledText, to_entity_spans
from spacy_bilstm_crf.evaluation.labels import COARSE_LABEL_MAP
from spacy_bilstm_crf.evaluation.metrics import Evaluator
from spacy_bilstm_crf.pretrained.loading import load_pipeline

TEXTS_PATH = Path(__file__).with_suffix(".toml")
_ENTITY_PATTERN = re.compile(r"\{(PER|ORG|LOC):([^{}]+)\}")


def parse_text(number: int, annotated_text: str) -> LabelledText:
    """Convert the `{LABEL:text}` annotations of `annotated_text` to character offsets."""
    text, *segments = _ENTITY_PATTERN.split(annotated_text)
    entities = []
    for label, name, following_text in batched(segments, 3, strict=True):
        entities.append(EntitySpan(len(text), len(text) + len(name), label))
        text += name + following_text
    return LabelledText(number, text, entities)


def read_texts() -> dict[str, list[LabelledText]]:
    """Return the texts of each language."""
    sections = tomllib.loads(TEXTS_PATH.read_text("utf-8"))
    return {language: list(starmap(parse_text, enumerate(texts, 1))) for language, texts in sections.items()}


def format_scores(texts: list[LabelledText], predicted: list[list[EntitySpan]]) -> str:
    """Return the precision and the recall of `predicted`, in percent."""
    precision, recall, _ = Evaluator.from_entities(texts, predicted, COARSE_LABEL_MAP).overall.values
    return f"{100 * precision:.1f} / {100 * recall:.1f}"


def main(
    models: list[str],
    languages: Annotated[list[str] | None, typer.Option("--language", help="Default: all.")] = None,
) -> None:
    texts_by_language = read_texts()
    if unknown_languages := set(languages or ()) - texts_by_language.keys():
        raise typer.BadParameter(
            f"--language must be among {list(texts_by_language)}, got {unknown_languages}."
        )
    rows = {language: [language] for language in [*(languages or texts_by_language), "All"]}
    # Only the last pipeline is cached, because each of spaCy's takes hundreds of megabytes.
    load_cached_pipeline = lru_cache(maxsize=1)(load_pipeline)
    for model in models:
        all_texts, all_predicted = [], []
        for language in languages or texts_by_language:
            nlp, texts = (
                load_cached_pipeline(model.replace("{language}", language)),
                texts_by_language[language],
            )
            predicted = [to_entity_spans(doc.ents) for doc in nlp.pipe(text.text for text in texts)]
            rows[language].append(format_scores(texts, predicted))
            all_texts += texts
            all_predicted += predicted
        rows["All"].append(format_scores(all_texts, all_predicted))
    print("Precision / recall.\n")
    for row in [["Language", *models], ["---", *["--:"] * len(models)], *rows.values()]:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    typer.run(main)
