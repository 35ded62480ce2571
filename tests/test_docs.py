"""The manual, the help texts and the config's schema are checked against the program."""

import json
import re
import runpy
import shlex
import tomllib
from contextlib import suppress
from functools import cache
from itertools import pairwise, takewhile
from pathlib import Path
from urllib.parse import unquote

import click
import pytest
from jsonschema import Draft7Validator
from markdown_it import MarkdownIt

from skillkeeper.cli.app import main
from skillkeeper.config import CONFIG_FILE, Config
from skillkeeper.config.schema import schema_text
from skillkeeper.errors import UsageError

ROOT = Path(__file__).parents[1]
TEMPLATE = ROOT / "skills_repo_template"
PAGES = [ROOT / "README.md", TEMPLATE / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES += sorted((ROOT / "benchmarks").rglob("*.md"))
VALIDATOR = Draft7Validator(json.loads(schema_text()))


@cache
def tokens_of(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def anchors_of(page):
    """As GitHub makes them."""
    tokens, anchors = tokens_of(page), []
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(each.content for each in heading.children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            anchors.append(f"{slug}-{anchors.count(slug)}" if slug in anchors else slug)
    return anchors


def leads_somewhere(folder, link, own_page=None):
    path, _, anchor = unquote(link).partition("#")
    target = folder / path if path else own_page
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors_of(target))


def fault_in(command_line):
    """What click says of it, if it does not parse. Nothing is run."""
    words = shlex.split(command_line, comments=True)[1:]
    words = list(takewhile(lambda word: not re.match(r"[|;&]|2?>", word), words))
    try:
        with suppress(click.exceptions.Exit), main.make_context("skillkeeper", words.copy()) as top:
            name, command, arguments = main.resolve_command(top, words[-len(top.args) - 1 :])
            command.make_context(name, ["1" if each == "N" else each for each in arguments], top)
    except click.MissingParameter:  # a sentence may name a command without its arguments
        return None
    except click.UsageError as error:
        return error.format_message()
    return None


def command_lines(text):
    return re.findall(r"(?m)^\s*(?:\$ )?(skillkeeper .+)", text.replace("\\\n", ""))


def accepted_by(toml, folder):
    """Whether the program takes it, and whether the schema does."""
    (folder / CONFIG_FILE).write_text(toml, encoding="utf-8")
    as_an_editor_reads_it = json.loads(json.dumps(tomllib.loads(toml), default=str))
    try:
        Config.load(folder)
    except UsageError:
        return False, VALIDATOR.is_valid(as_an_editor_reads_it)
    return True, VALIDATOR.is_valid(as_an_editor_reads_it)


def test_the_references_and_the_schema_are_as_the_program_has_them():
    generated = runpy.run_path(str(ROOT / "docs/reference/generate.py"))["generated"]()
    stale = [path for path, text in generated.items() if (ROOT / path).read_text(encoding="utf-8") != text]
    assert not stale, f"Run `make docs`, and commit {', '.join(stale)}."
    Draft7Validator.check_schema(VALIDATOR.schema)


def test_links_and_anchors_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for token in tokens_of(page)
        if (link := token.attrGet("href") or token.attrGet("src")) and not re.match(r"\w+:", link)
    ]
    assert links
    dead = [f"{page.name}: {link}" for page, link in links if not leads_somewhere(page.parent, link, page)]
    assert not dead, "\n".join(dead)


def test_the_pages_that_the_source_names_exist():
    files = [ROOT / "Makefile", ROOT / "action.yml"]
    for folder in ("bot", "action", ".github", TEMPLATE):
        files += (
            each
            for each in (ROOT / folder).rglob("*")
            if each.suffix in (".py", ".j2", ".sh", ".yml", ".toml", ".md")
        )
    named = {
        (file.name, link)
        for file in files
        for link in re.findall(r"(?<![\w/])docs/[\w/-]+\.md(?:#[\w-]+)?", file.read_text(encoding="utf-8"))
    }
    assert named
    named -= {("references.py", "docs/design.md")}  # a comment's example of a path in a skill
    # The template has documents of its own.
    dead = [each for each in named if not any(leads_somewhere(root, each[1]) for root in (ROOT, TEMPLATE))]
    assert not dead, "\n".join(map(": ".join, dead))


def test_the_command_lines_in_the_manual_parse():
    lines = {
        line
        for page in PAGES
        for token in tokens_of(page)
        if token.type in ("fence", "code_inline")
        for line in command_lines(token.content)
        if "[" not in line
    }
    assert "--keyles" in fault_in("skillkeeper -C a evolve --keyles")
    assert "evlove" in fault_in("skillkeeper evlove")
    assert len(lines) > len(main.commands)
    assert {line: fault for line in lines if (fault := fault_in(line))} == {}


@pytest.mark.parametrize("name", main.commands)
def test_every_help_has_defaults_and_an_example(name, cli):
    command, shown = main.commands[name], cli(name, "--help").out
    examples = command_lines(shown.rpartition("Example")[2])
    assert any(name in each.split() for each in examples)
    assert list(filter(None, map(fault_in, examples))) == []
    options = [each for each in command.params if isinstance(each, click.Option)]
    assert [each.name for each in options if not each.help] == []
    assert shown.count("[default:") == sum(not each.is_flag and not each.required for each in options)


def test_every_config_in_the_manual_and_the_template_is_valid(tmp_path):
    blocks = [token.content for page in PAGES for token in tokens_of(page) if token.info == "toml"]
    configs = [*blocks, *(each.read_text(encoding="utf-8") for each in TEMPLATE.glob("*.toml"))]
    assert blocks
    assert [each for each in configs if accepted_by(each, tmp_path) != (True, True)] == []


@pytest.mark.parametrize(
    ("toml", "is_valid"),
    [
        ("", True),
        ('models = { student = "a/b", other_students = ["a/c", { name = "a/d" }] }', True),
        ('models.teacher = { name = "a/b", usd_per_million = [1, 2.5] }', True),
        ('agent.mcp.stock = { url = "http://localhost", tools = ["*"] }', True),
        ('environment.skills.pdf = { node = ["@a/b@^9"], as_of = 2026-01-05 }', True),
        ('check.per_file_ignores."skills/a" = ["all"]', True),
        ("priorty = []", False),
        ('priority = "pdf"', False),
        ("budget.usdd = 1", False),
        ("budget.usd = -1", False),
        ('models.student = ""', False),
        ("models.student = { max_tokens = 9 }", False),
        ('models.student = { name = "a/b", max_token = 9 }', False),
        ('models.student = { name = "a/b", usd_per_million = [1, "x"] }', False),
        ('agent.mcp."a b" = { url = "http://localhost", tools = ["*"] }', False),
        ("environment.skills.pdf = { max_mb = 1 }", False),
        ('check.ignore = ["lenght"]', False),
    ],
)
def test_the_schema_and_the_program_agree(toml, is_valid, tmp_path):
    assert accepted_by(toml, tmp_path) == (is_valid, is_valid)
