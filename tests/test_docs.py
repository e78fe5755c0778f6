"""Checks the documentation against the code.

A `python` block is run, and its comment-only lines are the expected output. A `py` block has
dependencies that the tests lack, so only its syntax and its imports from this package are checked.
"""

import ast
import inspect
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt
from spacy.language import Language
from test_tiers import TIERS
from typer.testing import CliRunner
from weasel.util import load_project_config

import spacy_bilstm_crf
from spacy_bilstm_crf import FACTORY
from spacy_bilstm_crf.cli import app
from spacy_bilstm_crf.pipeline.component import EntityTagger

ROOT = Path(__file__).parent.parent
PAGES = sorted(
    page
    for pattern in ("*.md", "assets/*.md", "docs/**/*.md", "models/**/*.md")
    for page in ROOT.glob(pattern)
)
# The changelog mentions removed commands and options.
MANUAL_PAGES = [page for page in PAGES if page.name != "CHANGELOG.md"]
OPTION_PATTERN = r"(?<![\w-])--[a-z][a-z-]*(?![\w.-])"
OPTIONS = {
    name: {
        flag
        for option in command.params
        for flag in (*option.opts, *option.secondary_opts)
        if flag[:2] == "--"
    }
    for name, command in typer.main.get_command(app).commands.items()
}


def parametrize_pages(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def read_page(page):
    return page.read_text(encoding="utf8")


def parse_tokens(text, *token_types):
    blocks = MarkdownIt("commonmark").enable("table").parse(text)
    return [
        token for block in blocks for token in (block, *(block.children or ())) if token.type in token_types
    ]


def get_code_blocks(text, *languages):
    return [token.content for token in parse_tokens(text, "fence") if token.info.strip() in languages]


def split_sections(text):
    """Return each heading of `text`, with the text from it to the next heading."""
    lines, starts = text.splitlines(), [token.map[0] for token in parse_tokens(text, "heading_open")]
    return [
        (lines[start].lstrip("# ").replace("`", ""), "\n".join(lines[start:end]))
        for start, end in zip(starts, [*starts[1:], None])
    ]


def get_column_names(text, *headers):
    """Return the inline code in all table columns of `text` that have one of `headers`."""
    names = set()
    for table in re.findall(r"(?:^\|.*\n?)+", text, re.MULTILINE):
        for header, *cells in zip(*(re.split(r"(?<!\\)\|", row) for row in table.splitlines())):
            if header.strip() in headers:
                names.update(re.findall(r"`(\w+)`", " ".join(cells)))
    return names


def get_registered_settings():
    """Map the full name of each registered function and factory to its setting names."""
    settings = {}
    for point in distribution("spacy-bilstm-crf").entry_points:
        if point.group == "spacy_factories":
            point.load()
            settings[point.name] = set(Language.get_factory_meta(point.name).default_config or ()) - {"model"}
        elif point.name.startswith("spacy-bilstm-crf."):
            settings[point.name] = set(inspect.signature(point.load()).parameters)
    settings[FACTORY] |= set(inspect.signature(EntityTagger.initialize).parameters)
    settings[FACTORY] -= {"self", "get_examples", "nlp"}
    return settings


def run_examples(text, capsys):
    namespace = {}
    for block in get_code_blocks(text, "python"):
        capsys.readouterr()
        exec(block, namespace)
        printed = [line.rstrip() for line in capsys.readouterr().out.splitlines()]
        assert printed == re.findall("^#(?: |$)(.*)", block, re.MULTILINE)
    for block in get_code_blocks(text, "py"):
        imports = (
            node for node in ast.walk(ast.parse(block)) if isinstance(node, ast.Import | ast.ImportFrom)
        )
        for line in map(ast.unparse, imports):
            if "spacy_bilstm_crf" in line and (".spark" not in line or find_spec("pyspark")):
                exec(line, {})


def find_unknown_names(text):
    """Return the commands, options, registered functions and project steps in `text` that do not exist."""
    project = load_project_config(ROOT)
    steps = {*project["workflows"], *(command["name"] for command in project["commands"])}
    code = "\n".join(token.content for token in parse_tokens(text, "fence", "code_inline")).replace(
        "\\\n", " "
    )
    unknown = (
        set(re.findall(r"spacy-bilstm-crf\.[A-Z]\w*[a-z]\w*\.v\d+", code)) - get_registered_settings().keys()
    )
    unknown |= set(re.findall(r"project run ([a-z][a-z-]*[a-z])(?![\w-])", code)) - steps
    unknown |= set(re.findall(r"--vars\.([a-z]+)", code)) - project["vars"].keys()
    for command, arguments in re.findall(
        r"(?:spacy-bilstm-crf|-m spacy_bilstm_crf) ([a-z]+)([^\n|&;]*)", code
    ):
        unknown |= {command} - OPTIONS.keys()
        unknown |= set(re.findall(OPTION_PATTERN, arguments)) - OPTIONS.get(command, set()) - {"--help"}
    return unknown


def find_reference_errors(text):
    """Return missing and stale entries. Options belong under their command's heading, or are shared."""
    errors, command_options, shared = set(), {}, set()
    for heading, section in split_sections(text):
        options = set(re.findall(OPTION_PATTERN, section)) - {"--help"}
        (command_options.setdefault(heading, set()) if heading in OPTIONS else shared).update(options)
    errors |= {f"stale: {option}" for option in shared.difference(*OPTIONS.values())}
    for command, options in OPTIONS.items():
        errors |= {f"missing: {command}"} if command not in command_options else set()
        errors |= {
            f"missing: {command} {option}"
            for option in options - shared - command_options.get(command, set())
        }
        errors |= {f"stale: {command} {option}" for option in command_options.get(command, set()) - options}
    functions = {
        re.sub(r"^spacy-bilstm-crf\.|\.v\d+$", "", name): row
        for name, row in get_registered_settings().items()
    }
    settings = set().union(*get_registered_settings().values())
    words = {
        word for token in parse_tokens(text, "code_inline") for word in re.findall(r"\w+", token.content)
    }
    errors |= {f"missing: {name}" for name in (functions.keys() | settings) - words}
    errors |= {f"stale: {name}" for name in get_column_names(text, "Name") - functions.keys()}
    return errors | {
        f"stale: {name}" for name in get_column_names(text, "Setting", "Settings") - settings - {*OPTIONS}
    }


def find_broken_links(page):
    broken = set()
    for token in parse_tokens(read_page(page), "link_open", "image"):
        link = token.attrs.get("href") or token.attrs["src"]
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not re.match("https?:|mailto:", link) and not (
            target.exists() and (not anchor or anchor in get_anchors(target))
        ):
            broken.add(link)
    return broken


def get_anchors(page):
    return {
        re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
        for heading, _ in split_sections(read_page(page))
    }


@parametrize_pages([page for page in PAGES if get_code_blocks(read_page(page), "python", "py")])
def test_python_examples_print_expected_output(page, model_path, tmp_path, monkeypatch, capsys):
    (tmp_path / "my-model").symlink_to(model_path.parent)
    (tmp_path / "assets").symlink_to(ROOT / "assets")
    monkeypatch.chdir(tmp_path)
    run_examples(read_page(page), capsys)


def test_server_example_is_thread_safe_and_does_not_grow_vocabulary():
    (example,) = get_code_blocks(
        dict(split_sections(read_page(ROOT / "docs" / "pipeline.md")))["Servers"], "python"
    )
    exec(example, server := {})
    texts = [f"Anna Berg{number} flew to Paris. Her code is x{number}y." for number in range(400)]
    reference_nlp = spacy_bilstm_crf.load()
    sentences = [[sentence.text for sentence in doc.sents] for doc in reference_nlp.pipe(texts)]
    expected = list(zip(spacy_bilstm_crf.find_entities(texts, reference_nlp), sentences))
    string_count = len(server["nlp"].vocab.strings)
    with ThreadPoolExecutor(8) as pool:
        served = pool.map(lambda text: (server["get_entities"](text), server["get_sentences"](text)), texts)
        assert list(served) == expected and all(map(all, expected))
    assert len(server["nlp"].vocab.strings) == string_count


def test_architecture_page_lists_packages_in_import_order():
    section = dict(split_sections(read_page(ROOT / "docs" / "architecture.md")))["Package layout"]
    rows = re.findall(r"^\| (\d+) \| `(\w+)(?:/|\.py)` \|", section, re.MULTILINE)
    expected = [(str(number), package) for number, tier in enumerate(TIERS, 1) for package in tier]
    assert rows == expected[:-1]  # All but __main__.


def test_quick_start_commands_succeed(tmp_path, monkeypatch):
    (tmp_path / "assets").symlink_to(ROOT / "assets")
    monkeypatch.chdir(tmp_path)
    (script,) = get_code_blocks(read_page(ROOT / "docs" / "quick-start.md"), "bash")
    for program, *arguments in map(shlex.split, script.splitlines()):
        assert program in distribution("spacy-bilstm-crf").entry_points.select(group="console_scripts").names
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert re.search(r"^LOC .* Lisbon$", result.stdout.splitlines()[-1])
    assert (tmp_path / "my-model" / "report.html").exists()


@parametrize_pages(MANUAL_PAGES)
def test_documented_commands_and_names_exist(page):
    assert find_unknown_names(read_page(page)) == set()


def test_reference_lists_exactly_the_existing_options_and_settings():
    assert sorted(find_reference_errors(read_page(ROOT / "docs" / "reference.md"))) == []


@parametrize_pages(PAGES)
def test_relative_links_resolve(page):
    assert find_broken_links(page) == set()


def test_readme_links_every_page():
    linked = {
        token.attrs["href"].partition("#")[0]
        for token in parse_tokens(read_page(ROOT / "README.md"), "link_open")
    }
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} - linked == set()


@pytest.mark.parametrize(
    "text",
    [
        "```python\nprint(1)\n# 2\n```",
        "```python\nprint(1)\n```",
        "- In a list:\n  ```python\n  print(1)\n  # 2\n  ```",
        "```py\nfrom spacy_bilstm_crf import gone\n```",
    ],
)
def test_run_examples_rejects_incorrect_example(text, capsys):
    with pytest.raises((AssertionError, ImportError)):
        run_examples(text, capsys)


def test_find_unknown_names_detects_invalid_names():
    text = (
        "`spacy-bilstm-crf trian` `spacy-bilstm-crf.Gone.v1` `spacy project run nothing . --vars.none 1`\n"
        "```sh\nspacy-bilstm-crf train a --output b \\\n  --passes 3\n```"
    )
    assert find_unknown_names(text) == {"trian", "spacy-bilstm-crf.Gone.v1", "nothing", "none", "--passes"}


def test_find_reference_errors_detects_missing_and_stale_entries():
    text = "# train\n`--seed`, `--passes`\n# More\n`--gone`\n\n| Setting |\n|---|\n| `margin`, `lost` |\n"
    errors = find_reference_errors(text)
    assert {error for error in errors if "stale" in error} == {
        f"stale: {name}" for name in ("train --passes", "--gone", "lost")
    }
    assert {f"missing: {name}" for name in ("tag", "train --base", "threshold", "AdamW", "window")} <= errors
    assert not {"missing: train", "missing: train --seed", "missing: margin"} & errors


def test_find_broken_links_detects_missing_files_and_anchors(tmp_path):
    text = "# A `b`\n```sh\n# c\n```\n[1](#a-b) [2](#c) [3](gone.md) ![4](gone.png) [5][x]\n\n[x]: page.md#d"
    (page := tmp_path / "page.md").write_text(text)
    assert find_broken_links(page) == {"#c", "gone.md", "gone.png", "page.md#d"}
