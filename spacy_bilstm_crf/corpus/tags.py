"""Decoding of IOB1, IOB2, IOE, BIOES, BILUO and BMES tags into entities, with conlleval's semantics."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

from .options import BlankTagPolicy, ReadOptions
from .read_report import ReadReport, quote_text
from .records import EntitySpan, TaggedSentence, TokenRecord
from .spelling import normalize_nfc

MISSING_TAG = "-"
BLANK_TAGS = ("", "_")
OUTSIDE_TAGS = ("O", "o", "0")
DEFAULT_LABEL = "ENTITY"

_OUTSIDE_SYNONYMS = {"other", "others", "oth", "out", "outside", "none", "noentity", "notentity", "nonentity"}
_PREFIXED_TAG = re.compile(r"([BIESLUM])[-_](-*\w.*)", re.IGNORECASE)
_SUFFIXED_TAG = re.compile(r"(-*\w.*)[-_]([BIES])")
_BIOES_ROLES = {"L": "E", "U": "S", "M": "I"}


class Tag(NamedTuple):
    """`prefix` is as in the file; `role` is its BIOES equivalent, O, or MISSING_TAG."""

    role: str
    label: str = ""
    prefix: str = ""

    @classmethod
    def from_prefix(cls, prefix: str, label: str) -> Tag:
        if label.upper() == "O":  # Some scripts add a prefix to every tag, which gives B-O.
            return cls("O")
        return cls(_BIOES_ROLES.get(prefix, prefix), normalize_nfc(label), prefix)


@lru_cache(maxsize=4096)
def parse_tag(text: str) -> Tag | None:
    """Parse `text` if it is unambiguously a tag (O, B-PER or PER-B, but not PER or B), or return None."""
    if text in ("O", "O-O"):
        return Tag("O")
    if not text.isprintable():
        return None
    if match := _PREFIXED_TAG.fullmatch(text):
        return Tag.from_prefix(match[1].upper(), match[2])
    if match := _SUFFIXED_TAG.fullmatch(text):
        return Tag.from_prefix(match[2], match[1])
    return None


def is_outside_synonym(text: str) -> bool:
    """Return whether `text` is a word such as OTHER, which replaces O in some files."""
    return len(text) < 12 and _normalize_word(text) in _OUTSIDE_SYNONYMS


def _normalize_word(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("_", "").replace("-", "").rstrip(".")


class TagDecoder:
    """Decodes the tags of one file. It detects the scheme from all `sentences`, to validate against it."""

    def __init__(self, sentences: list[TaggedSentence], options: ReadOptions, report: ReadReport) -> None:
        self.sentences, self.report = sentences, report
        self.tags = self._build_tag_table(options)
        self.missing_tags = {text for text, tag in self.tags.items() if tag.role == MISSING_TAG}
        prefixes = {tag.prefix for tag in self.tags.values()}
        roles = {tag.role for tag in self.tags.values()}
        self.requires_end_tag = {"B", "E"} <= roles or "S" in roles
        self.requires_begin_tag = self.requires_end_tag or ("B" in roles and self._is_iob2())
        if self.requires_end_tag:
            report.scheme = "BMES" if "M" in prefixes else "BILUO" if prefixes & {"L", "U"} else "BIOES"
        elif "B" in roles:
            report.scheme = "IOB2" if self.requires_begin_tag else "IOB1"
        elif "E" in roles:
            report.scheme = "IOE"
        elif "I" in roles:
            report.scheme = "IOB1 or IO (no B- tags: adjacent tokens with the same label are one entity)"

    def _build_tag_table(self, options: ReadOptions) -> dict[str, Tag]:
        """Map each distinct tag string in the file to its Tag."""
        counts = Counter(chain.from_iterable(sentence.tags for sentence in self.sentences))
        tags = {text: tag for text in counts if (tag := parse_tag(text))}
        has_prefixes = any(tag.label for tag in tags.values())
        unparsed = [text for text in counts if text not in tags and text not in (MISSING_TAG, *BLANK_TAGS)]
        synonyms = [] if counts.keys() & OUTSIDE_TAGS else list(filter(is_outside_synonym, unparsed))
        if len(set(map(_normalize_word, synonyms))) > 1:
            raise self._make_error(synonyms[0], f"or {quote_text(synonyms[1])} could mean O. Replace it.")
        is_untyped = set(unparsed) - set(synonyms) <= set("BIESLUM")
        tag_names = re.findall("[^,]*[^, ]", options.tag_names or "")
        names = {str(index): name.strip() for index, name in enumerate(tag_names)}
        for text in unparsed:
            if text.isdecimal() and names:
                if text not in names:
                    raise self._make_error(text, f"is beyond the {len(names)} names in --tag-names.")
                tags[text] = parse_tag(names[text]) or Tag.from_prefix("I", names[text])
            elif text.isdecimal() and not has_prefixes and (text != "0" or len(unparsed) == 1):
                raise self._make_error(text, "is a number. Pass the names, as in --tag-names O,B-PER,I-PER.")
            elif _normalize_word(text) in OUTSIDE_TAGS or text in synonyms:
                tags[text] = Tag("O")
            elif has_prefixes or not text.lstrip("-")[:1].isalpha() or "=" in text or not text.isprintable():
                raise self._make_error(text, "is not O, - or a prefix and a label such as B-PER. Correct it.")
            else:
                tags[text] = (
                    Tag.from_prefix(text, DEFAULT_LABEL) if is_untyped else Tag.from_prefix("I", text)
                )
        for text, tag in tags.items():
            if tag.role == "O" and names.get(text, text) != "O":
                self.report.add_repair(self._find_line(text), f"read the tag {text!r} as O, here and below")
        if unparsed and not is_untyped and Tag("O") not in tags.values() and not counts.keys() & BLANK_TAGS:
            self._validate_majority_tag(counts)
        for text in counts.keys() & BLANK_TAGS:
            if options.blank_tags is None and Tag("O") not in tags.values():
                advice = "Pass --blank-tags outside or --blank-tags missing."
                raise self._make_error(text, f"is ambiguous, as the file has no O tag. {advice}")
            tags[text] = Tag("O" if options.blank_tags == BlankTagPolicy.OUTSIDE else MISSING_TAG)
        return {MISSING_TAG: Tag(MISSING_TAG), **tags}

    def _validate_majority_tag(self, counts: Counter[str]) -> None:
        """Reject an unprefixed label on most tokens of a file with no O, since it probably means O."""
        [(text, count)] = counts.most_common(1)
        if text != MISSING_TAG and not text.isdecimal() and count > max(10, 0.6 * counts.total()):
            raise self._make_error(
                text,
                f"is on {count / counts.total():.0%} of the tokens, and none has O. If it means no entity, "
                "replace it with O. If it is a label, add a prefix to every tag, as in I-PER.",
            )

    def _find_line(self, tag_text: str) -> int:
        return next(lines[tags.index(tag_text)] for _, tags, lines in self.sentences if tag_text in tags)

    def _make_error(self, tag_text: str, message: str) -> Exception:
        subject = f"the tag {quote_text(tag_text)}" if tag_text else "an empty tag"
        return self.report.make_error(f"{subject} {message}", self._find_line(tag_text))

    def _is_iob2(self) -> bool:
        """Return whether entities start with B. IOB1 uses B only after an entity with the same label."""
        role_counts: Counter[str] = Counter()
        for sentence in self.sentences:
            for start, _, label in self._iter_entities(sentence):
                previous_tag = self.tags[sentence.tags[start - 1]] if start else Tag("O")
                role = self.tags[sentence.tags[start]].role
                if previous_tag.label != label and (role == "B" or previous_tag.role != MISSING_TAG):
                    role_counts[role] += 1
        return role_counts["B"] >= role_counts["I"]

    def _iter_entities(self, sentence: TaggedSentence) -> Iterator[EntitySpan]:
        start, open_label = 0, ""
        for index, text in enumerate(sentence.tags):
            if text == "O" and not open_label:
                continue
            role, label, _ = self.tags[text]
            if open_label and (label != open_label or role in "BS"):
                yield EntitySpan(start, index, open_label)
                open_label = ""
            if not open_label:
                start, open_label = index, label
            if role in "ES":
                yield EntitySpan(start, index + 1, label)
                open_label = ""
        if open_label:
            yield EntitySpan(start, len(sentence.tags), open_label)

    def decode_document(self, sentences: list[TaggedSentence]) -> TokenRecord:
        """Decode `sentences` into one record, and report repairs and dropped entities."""
        record = TokenRecord()
        for sentence in sentences:
            self._append_sentence(record, sentence)
        return record

    def _append_sentence(self, record: TokenRecord, sentence: TaggedSentence) -> None:
        words, tags, lines = sentence
        offset = len(record.words)
        doc_indices: range | list[int] = range(offset, offset + len(words))
        if "" in words:  # A Doc cannot contain empty tokens.
            doc_indices = [offset + count - 1 for count in accumulate(map(bool, words))]
            for line in (line for word, line in zip(words, lines) if not word):
                self.report.add_repair(line, "skipped an empty token")
        record.words += filter(None, words)
        if len(record.words) > offset:
            record.sentence_starts.append(offset)
        if not self.missing_tags.isdisjoint(tags):
            tokens = zip(doc_indices, words, tags)
            record.missing += [index for index, word, tag in tokens if word and tag in self.missing_tags]
        for start, end, label in self._iter_entities(sentence):
            if not self._validate_entity(sentence, start, end, label):
                record.missing += [doc_indices[index] for index in range(start, end) if words[index]]
                continue
            non_blank = [index for index in range(start, end) if words[index].strip()]
            first, last = non_blank[0], non_blank[-1]
            if any(words[start:first]) or any(words[last + 1 : end]):
                self.report.add_repair(lines[start], f"trimmed whitespace from a {label} entity")
            record.entities.append(EntitySpan(doc_indices[first], doc_indices[last] + 1, label))

    def _validate_entity(self, sentence: TaggedSentence, start: int, end: int, label: str) -> bool:
        """Report scheme violations. Return False if the entity is blank or has an unknown boundary."""
        words, tags, lines = sentence
        is_unopened = self.requires_begin_tag and self.tags[tags[start]].role in "IE"
        is_unclosed = self.requires_end_tag and self.tags[tags[end - 1]].role in "BI"
        if not is_unopened and not is_unclosed and words[start].strip() and words[end - 1].strip():
            return True
        text = " ".join(words[start:end])
        adjacent_tags = tags[max(start - 1, 0) : start] * is_unopened + tags[end : end + 1] * is_unclosed
        if not text.strip() or not self.missing_tags.isdisjoint(adjacent_tags):
            reason = "has an unknown boundary at a missing tag" if text.strip() else "is only whitespace"
            self.report.drop_span(lines[start], text, label, reason)
            return False
        quoted = quote_text(text)
        if is_unopened:
            unit = "a sentence" if start == 0 else "an entity"
            self.report.add_repair(lines[start], f"{tags[start]} opens {unit}: {quoted} is a new entity")
        if is_unclosed:
            self.report.add_repair(lines[end - 1], f"{tags[end - 1]} is not closed: {quoted} ends here")
        return True
