"""The labelled corpora of the multilingual model, mapped to its four labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..pretraining.columns import parse_sentence, read_sentence_blocks
from ..pretraining.records import AnnotatedRecord, SpanTuple, build_record, get_span_tuples
from ..pretraining.synthetic import COARSE_LABELS

LABELS = ("LOC", "MISC", "ORG", "PER")
# The label of a span whose annotation cannot be trusted or mapped. Training and scoring ignore its tokens.
UNKNOWN = "UNKNOWN"
# For labels outside OntoNotes, the first pattern that matches the whole label gives ours.
_LABEL_PATTERNS = {
    "MISC": r"MISC|\w+deriv|\w+part|OTH|other|Product|Event|Project|PROD|EVT|DRV|CW|NATIONALITY"
    r"|(?:art|event|product)-.+|other-(?:award|language|law)"
    r"|nam_(?:adj|eve|pro_(?!media)|oth|org_nation|liv_habitant).*",
    "PER": r"PER|Person|person(?:-.+)?|PESSOA|nam_liv_person.*",
    "ORG": r"Org|Organization|organization(?:-.+)?|ORGANIZACAO|GRP|CORP|nam_(?:org|pro_media).*",
    "LOC": r"GPE_LOC|GPE_ORG|Location|LocOrg|Facility|place|LOCAL|nam_(?:loc|fac).*"
    r"|location(?!-route)(?:-.+)?|building-.+",
    UNKNOWN: r"location-route|LEGISLACAO|JURISPRUDENCIA|other-(?:god|astronomything)",
}
_LEADING_FUNCTION_WORDS = re.compile(
    r"(?:(?:de[nrs]?|die|het|in|nach|la|las|le|les|los|el|en|em|du|d[aio]|na|we?|the|The) |[ld]')+(?=[^\W\d])"
)
_NAME_PARTICLES = ("de", "van", "von", "da", "di", "du")
# In a silver corpus, a label on a smaller fraction of a name's mentions is likely to be wrong.
_MIN_LABEL_FRACTION = 0.2
_PORTUGUESE_CONTRACTIONS = re.compile(
    r"(?im)^(de|em|por|a)\t(\S+)\n([oa]s?|(?:est|ess|el|aquel)[ea]s?|is[st]o)\t(O|I-\S+)$"
)


class Corpus(NamedTuple):
    """`repair` edits the rows of a sentence. `part` selects a fraction of the sentences, in file order."""

    path: str
    part: tuple[float, float] = (0, 1)
    is_silver: bool = False  # labelled automatically, from Wikipedia's links
    repair: Callable[[str], str] = str
    encoding: str = "utf8"


def contract_portuguese(block: str) -> str:
    """Rejoin the contractions that a treebank splits, such as "de" and "o" to "do"."""

    def contract_words(match: re.Match[str]) -> str:
        preposition, word = match[1].lower(), match[3]
        if preposition in ("por", "a") and len(word) > 2:
            return match[0]
        prefix = {"de": "d", "em": "n", "por": "pel", "a": "a"}[preposition]
        contracted = (prefix + word.lower()).replace("aa", "à")
        return f"{contracted.capitalize() if match[1][0].isupper() else contracted}\t{match[2]}"

    return _PORTUGUESE_CONTRACTIONS.sub(contract_words, block)


def attach_periods(block: str) -> str:
    """Rejoin an initial or an abbreviated title with its period."""
    return re.sub(r"(?m)^([A-Z]|MM|Dr|St)\t(\S+)\n\.\t\S+$(?=\n)", r"\1.\t\2", block)


def separate_with_tabs(block: str) -> str:
    """Convert columns that are separated by spaces."""
    return block.replace(" ", "\t")


def map_label(label: str) -> str | None:
    """Return the entry of `LABELS` for a corpus's `label`, or `UNKNOWN`, or None if it is not a name."""
    if label in COARSE_LABELS:
        return COARSE_LABELS[label]
    return next((key for key, pattern in _LABEL_PATTERNS.items() if re.fullmatch(pattern, label)), None)


def map_labels(records: Sequence[AnnotatedRecord]) -> Iterator[AnnotatedRecord]:
    """Apply `map_label` to the spans of `records`."""
    labels = {span["label"] for record in records for span in record["spans"]}
    label_map = {label: map_label(label) for label in labels}
    for record in records:
        spans = get_span_tuples(record)
        yield build_record(
            record["text"], [(start, end, new) for start, end, old in spans if (new := label_map[old])]
        )


def read_corpus(corpora: Path, corpus: Corpus) -> list[AnnotatedRecord]:
    """Read the sentences of `corpus` under the directory `corpora`. Spans may have the label `UNKNOWN`."""
    blocks = read_sentence_blocks(corpora / corpus.path, corpus.encoding)
    start, stop = (round(fraction * len(blocks)) for fraction in corpus.part)
    sentences = [parse_sentence(corpus.repair(block), join_hyphens=False) for block in blocks[start:stop]]
    records = list(map_labels(sentences))
    return clean_silver_labels(records) if corpus.is_silver else records


def clean_silver_labels(records: Sequence[AnnotatedRecord]) -> list[AnnotatedRecord]:
    """Correct the errors of labelling a link by its target: wide spans, and labels of related pages."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for record in records:
        for start, end, label in get_span_tuples(record):
            counts[record["text"][start:end]][label] += 1
    return [
        build_record(
            record["text"], [_clean_span(record["text"], span, counts) for span in get_span_tuples(record)]
        )
        for record in records
    ]


def _clean_span(text: str, span: SpanTuple, counts: Mapping[str, Counter[str]]) -> SpanTuple:
    start, end, label = span
    name, label_counts = text[start:end], counts[text[start:end]]
    if label == "PER" and name.partition(" ")[0] in _NAME_PARTICLES:
        return span
    if label == "LOC" and not name.islower():
        start = trim_function_words(text, start, end)
    is_rare = label_counts[label] < _MIN_LABEL_FRACTION * label_counts.total()
    # A place name that is sometimes an ORG is usually a sports team there.
    return start, end, UNKNOWN if text[start].islower() or (is_rare and label != "ORG") else label


def trim_function_words(text: str, start: int, end: int) -> int:
    """Return the offset after any articles and prepositions that begin `text[start:end]`."""
    return match.end() if (match := _LEADING_FUNCTION_WORDS.match(text, start, end)) else start


def separate_unknown_spans(record: AnnotatedRecord) -> AnnotatedRecord:
    """Move the `UNKNOWN` spans of `record` to its `unknown` ranges."""
    spans = get_span_tuples(record)
    unknown = [(start, end) for start, end, label in spans if label == UNKNOWN]
    return build_record(record["text"], [span for span in spans if span[2] != UNKNOWN]) | {"unknown": unknown}
