"""Generates lists and tables, with and without entities."""

import csv
import io
from typing import Literal

from . import casing
from .grammar import PLACEHOLDER, Grammar
from .inline_entities import strip_markers


def generate_list(grammar: Grammar, has_entities: bool) -> str:
    """Generate an inline or multi-line list, of names if `has_entities`, else of common nouns."""
    item_rule = grammar.expand_rule("named_item_rule" if has_entities else "plain_item_rule")
    heading = _sample_heading(grammar, item_rule, "heading")
    item_count = grammar.random.choice([2, 3, 3, 4, 4, 5, 6, 7, 9, 12])
    items = _recase_items(grammar, [grammar.expand_rule(item_rule) for _ in range(item_count)], has_entities)
    if has_entities and grammar.sample_bool(0.1):
        items.insert(grammar.random.randrange(len(items)), grammar.expand_rule("odd_item"))
    if grammar.sample_bool(0.4):
        body = _format_inline_list(grammar, items)
        introduction = grammar.wrap_text("row_opening", heading)
    else:
        body = _format_multiline_list(grammar, items, has_entities)
        introduction = grammar.wrap_text("list_opening", heading)
    prefix = "".join(map(grammar.expand_rule, ["line", "gap"] if grammar.sample_bool(0.12) else []))
    suffix = "".join(map(grammar.expand_rule, ["gap", "line"] if grammar.sample_bool(0.15) else ["text_end"]))
    return prefix + (introduction if grammar.sample_bool(0.5) else "") + body + suffix


def _sample_heading(grammar: Grammar, item_rule: str, heading_rule: str) -> str:
    """Expand the variant of `heading_rule` that is specific to `item_rule`, if the grammar has one."""
    specific_rule = f"{item_rule}_{heading_rule}"
    return grammar.expand_rule(specific_rule if specific_rule in grammar.rules else heading_rule)


def _recase_items(grammar: Grammar, items: list[str], is_cased: bool) -> list[str]:
    capitalizers = [casing.capitalize_first_letter] * 16 + [casing.to_title_case] * 12 + [str] * 4
    transforms = [*([str] * 30 if is_cased else capitalizers), str.upper, str.lower]
    return list(map(grammar.random.choice(transforms), items))


def _format_inline_list(grammar: Grammar, items: list[str]) -> str:
    separator = grammar.expand_rule("separator")
    if separator == ", " and any("," in item for item in items):
        separator = "; "
    if grammar.sample_bool(0.1):
        template = grammar.expand_rule("inline_markup")
        items = [template.replace(PLACEHOLDER, item) for item in items]
    last_separator = grammar.expand_rule("last_separator") if separator == ", " else separator
    return separator.join(items[:-1]) + last_separator + items[-1]


def _format_multiline_list(grammar: Grammar, items: list[str], has_entities: bool) -> str:
    if has_entities and grammar.sample_bool(0.2):
        remark_rule, template = grammar.expand_rule("remark_rule"), grammar.expand_rule("remark_separator")
        items = [item + template.replace(PLACEHOLDER, grammar.expand_rule(remark_rule)) for item in items]
    layout = grammar.expand_rule("item_layout")
    lines = [
        layout.replace("№", str(index + 1)).replace("ª", chr(ord("a") + index)).replace(PLACEHOLDER, item)
        for index, item in enumerate(items)
    ]
    body = grammar.expand_rule("line_break").join(lines)
    return grammar.wrap_text("html_list", body) if "<li" in layout else body


def generate_table(grammar: Grammar) -> str:
    """Generate a table, or its rows as forms, XML or JSON."""
    random = grammar.random
    rule = "plain_column" if grammar.sample_bool(0.15) else "column"
    cell_rules = dict.fromkeys(grammar.expand_rule(rule) for _ in range(random.randint(2, 5)))
    header = [_sample_heading(grammar, cell_rule, "key") for cell_rule in cell_rules]
    rows = [
        [casing.capitalize_first_letter(grammar.expand_rule(cell_rule)) for cell_rule in cell_rules]
        for _ in range(random.randint(1, 5))
    ]
    if grammar.sample_bool(0.3):
        return _format_records(grammar, header, rows[:3])
    if grammar.sample_bool(0.7):
        rows.insert(0, _recase_items(grammar, header, is_cased=True))
    formatters = [_format_csv, _format_csv, _format_markdown, _format_html, _format_fixed_width]
    return random.choice(formatters)(grammar, rows)


def _format_csv(grammar: Grammar, rows: list[list[str]]) -> str:
    buffer, delimiter = io.StringIO(), grammar.random.choice("\t\t\t\t,,,;|")
    quoting: Literal[0, 1] = csv.QUOTE_ALL if grammar.sample_bool(0.12) else csv.QUOTE_MINIMAL
    csv.writer(buffer, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(rows)
    return buffer.getvalue()[:-1]


def _format_markdown(grammar: Grammar, rows: list[list[str]]) -> str:
    styles = [("| ", " | ", " |")] * 3 + [("|", "|", "|"), ("", " | ", "")]
    prefix, separator, suffix = grammar.random.choice(styles)
    if grammar.sample_bool(0.7):
        rows = [rows[0], [grammar.expand_rule("table_rule")] * len(rows[0]), *rows[1:]]
    return "\n".join(prefix + separator.join(row) + suffix for row in rows)


def _format_html(grammar: Grammar, rows: list[list[str]]) -> str:
    template = grammar.expand_rule("html_cell")
    separator = grammar.random.choice(["", "", "", " ", "\n", "\n    "])
    lines = [
        separator.join(["<tr>", *(template.replace(PLACEHOLDER, cell) for cell in row), "</tr>"])
        for row in rows[:4]
    ]
    return grammar.wrap_text("html_table", grammar.random.choice(["", "\n", "\n  "]).join(lines))


def _format_fixed_width(grammar: Grammar, rows: list[list[str]]) -> str:
    widths = [
        max(len(strip_markers(cell)) for cell in column) + grammar.random.randint(2, 5)
        for column in zip(*rows)
    ]
    return "\n".join(
        "".join(cell + " " * (width - len(strip_markers(cell))) for cell, width in zip(row, widths)).rstrip()
        for row in rows
    )


def _format_records(grammar: Grammar, header: list[str], rows: list[list[str]]) -> str:
    style = grammar.random.choice(["form", "form", "form", "json", "xml"])
    template, separator = grammar.expand_rule(f"{style}_field"), grammar.expand_rule(f"{style}_separator")
    keys = header if style == "form" else list(map(casing.to_slug, header))
    records = (
        separator.join(template.replace("№", key).replace(PLACEHOLDER, cell) for key, cell in zip(keys, row))
        for row in rows
    )
    return "\n".join(grammar.wrap_text(f"{style}_record", record) for record in records)
