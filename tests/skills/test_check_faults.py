"""Each kind of fault in what a skill tells an agent, beside what only looks like it."""

import os
import stat

import pytest

from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.skills.checks import check_skill, check_skills
from skillkeeper.skills.checks.fixes import repairs
from skillkeeper.skills.discovery import discover
from support.repos import skill_md
from support.snapshots import InMemory

CONFLICT = f"{'<' * 7} HEAD\ngrams\n{'=' * 7}\nounces\n{'>' * 7} other\n"
ARGPARSE = """#!/usr/bin/env python3
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("-o", "--output-dir")
parser.add_argument("--min-size")
parser.add_argument("--color", action=argparse.BooleanOptionalAction)
parser.parse_args()
"""
FILES = {
    "skills/a/scripts/go.py": ARGPARSE,
    "skills/a/references/guide.md": "",
    "skills/a/one.md": "",
    "skills/a/two.md": "",
    "skills/b-c/SKILL.md": skill_md("b-c", description="Books flights."),
    "skills/d/SKILL.md": skill_md("d", description="Weighs parcels."),
    "commands/ship-it.md": "",
}


def folder_with(body="", files=None, fields="", saved=lambda text: text):
    own = {"SKILL.md": skill_md("a", body).replace("\n---", f"{fields}\n---", 1), **(files or {})}
    return discover(InMemory(FILES | {f"skills/a/{file}": saved(text) for file, text in own.items()}))[0]


def found(*arguments, **options):
    """Lines count from the body's first."""
    return [
        (each.rule, each.severity, each.line - 5 * (each.file == "SKILL.md"))
        for each in check_skill(folder_with(*arguments, **options)).problems
    ]


def as_windows_saves(text):
    return "\ufeff" + text.replace("\n", "\r\n")


@pytest.mark.parametrize("saved", [str, as_windows_saves])
@pytest.mark.parametrize(
    ("body", "rule", "severity", "line"),
    [
        (CONFLICT, "conflict-marker", "error", 1),
        ("```sh\nls\n\nMore.", "unclosed-fence", "error", 1),
        ("```\nout\n\n## Next\n```sh\nls\n```\nMore.", "unclosed-fence", "error", 1),
        ("Text.\n```\n", "unclosed-fence", "warning", 2),
        ("```\n```sh\nls\n```\n```\n", "nested-fence", "warning", 1),
        ("```python\nimport os\nprint(os.sep\n```", "snippet-syntax", "error", 3),
        ("```python\nif a\n    b()\n```", "snippet-syntax", "warning", 2),
        ('```json\n{\n"a": 1,\n}\n```', "snippet-syntax", "error", 3),
        ('```json\n"a": 1\n"b": 2\n```', "snippet-syntax", "error", 2),
        ("```yaml\na: b: c\n```", "snippet-syntax", "warning", 2),
        ('```toml\n[a]\nb = "c\n```', "snippet-syntax", "warning", 3),
        ("```bash\ngo \\  # why\n  --far\n```", "snippet-syntax", "error", 2),
        ('```bash\necho "a\n```', "snippet-syntax", "warning", 2),
        ("```ts\nimport a from 'a';\nconst b = a(1;\n```", "snippet-syntax", "warning", 3),
        ("```sh\nuv run scripts/go.py \\\n  --far 1\n```", "unknown-option", "error", 3),
        ("Use `python3 {baseDir}/scripts/go.py <file> [-x]`.", "unknown-option", "error", 1),
        ("```sh\n./scripts/go.py\n```", "not-executable", "error", 2),
        ("Read ~/code/skills/a/one.md.", "home-path", "error", 1),
        ("Read `C:\\Users\\robin\\notes.txt`.", "home-path", "warning", 1),
        ("Read ${CLAUDE_SKILL_ROOT}/one.md.", "unset-variable", "error", 1),
        ("Read $SKILL_DIR/one.md.", "unset-variable", "warning", 1),
        ("Link it, e.g. [API](references/api.md).", "dead-link", "warning", 1),
        ("See [it](references/your-topic.md).", "dead-link", "warning", 1),
        ("For examples, see [API](references/api.md).", "dead-link", "error", 1),
        ("Run `sh ${CLAUDE_PLUGIN_ROOT}/lib/gone.sh`.", "missing-script", "error", 1),
        ("**Correct:**\n```sh\npython scripts/gone.py\n```", "missing-script", "error", 3),
        ("Read these:\n- `references/api.md`", "dead-path", "warning", 2),
        ("Read @one.md first.", "at-reference", "warning", 1),
        ("Write `` !`command` `` to run one.", "load-time-syntax", "error", 1),
        ("The `$ARGUMENTS` placeholder holds them.", "load-time-syntax", "warning", 1),
        ("Open it with `browser_navigate`.", "undeclared-tool", "warning", 1),
        ("Call mcp__tracker__list.", "undeclared-tool", "warning", 1),
        ("Then use the `e-f` skill.", "missing-skill", "warning", 1),
        ("Then run `/e-f`.", "missing-skill", "warning", 1),
        ("Switch to skills/group/e-f", "missing-skill", "warning", 1),
        ("After kit:b-c comes kit:e-f.", "missing-skill", "warning", 1),
        ("## Related skills\n- **b-c**\n- **d**\n- **gone**", "missing-skill", "warning", 4),
        ("```\na/\n├── one.md\n├── two.md\n└── three.md\n```", "dead-path", "warning", 5),
    ],
)
def test_a_fault_in_a_page(body, rule, severity, line, saved):
    assert found(body, saved=saved) == [(rule, severity, line)]


@pytest.mark.parametrize(
    "body",
    [
        f"A conflict looks so:\n```\n{CONFLICT}```",
        "```markdown\n```sh\nls\n```\n```\n````\n```sh\n````",
        "```python\nelif a:\n    # then\n```\n```python\nimport a\na.b(<path>)\n```",
        "Wrong:\n```python\nimport a\nprint 'a'\n```",
        '```json\n// One\n{"a": 1, // why\n"b": [...]}\n{"c": number}\n```\n```json\n"a": 1,\n```',
        "```yaml\na: {{ b }}\n  c: d\n```\n```toml\n[a]\n[a]\n```",
        "```bash\ncat <<EOF\nit's\nEOF\ngo <file> # don't\n```\n```ts\nname: string;\nrun(...)\n```",
        "`python scripts/go.py --output x --no-color -ofile -h -- --far`",
        "`python other/scripts/go.py --far`",
        "Never run `python scripts/go.py --far`.",
        "`scripts/go.py` does it.\n```\nscripts/go.py   # does it\n```",
        "```sh\nchmod +x scripts/go.py\nscripts/go.py\n```",
        "Read ~/.claude/skills/a/one.md, /Users/you/notes.md and https://a.invalid/home/robin/b.",
        "Set SKILL_DIR to this folder. Read $SKILL_DIR/one.md and ${CLAUDE_SKILL_DIR}/two.md.",
        "Mail a@one.md, or type `@one.md` or @yours.md.",
        "Move the details to:\n- `references/api.md`\n- `references/faq.md`",
        "A `references/api.md` file would be helpful. Then run `/command-name`.",
        "Status: !`git status`\nReview $ARGUMENTS.",
        "It needs the Playwright MCP server. Open it with `browser_navigate`.",
        "Use the `b-c` skill, run `/ship-it`, and if it is installed, use the `e-f` skill.",
    ],
)
def test_what_only_looks_like_a_fault(body):
    assert found(body) == []


@pytest.mark.parametrize(
    ("body", "severities"),
    [
        ("```sh\npython scripts/fix.py\n```", ["error"]),
        ("```sh\ncd $SKILL_DIR\npython scripts/fix.py\n```", ["error"]),
        ("Work in a clone of the app.\n```sh\npython scripts/fix.py\n```", ["warning"]),
        ("**Incorrect (by hand):**\n\n```sh\npython scripts/fix.py\n```", []),
        ("```sh\nssh prod\npython scripts/fix.py\n```", []),
        ("Run `sh ${CLAUDE_PLUGIN_ROOT}/lib/common.sh`.", []),
        ("See `b-c`'s\n`references/api.md`.", []),
    ],
)
def test_a_path_may_be_the_readers_or_another_skills(body, severities):
    text = skill_md("a", body, description="Helps to create a plugin.")
    folder, _ = discover(InMemory({"a/SKILL.md": text, "b-c/SKILL.md": "", "b-c/references/api.md": ""}))
    assert [each.severity for each in check_skill(folder).problems] == severities


@pytest.mark.parametrize(
    ("file", "source", "severity"),
    [
        (
            "c.py",
            "import click\n@click.command()\n@click.option('--near/--no-near')\ndef go(near): ...\n",
            "error",
        ),
        ("s.sh", 'case "$1" in\n  -n|--near) ;;\n  *) echo "Unknown option" ;;\nesac\n', "error"),
        ("s.sh", 'case "$1" in\n  --near) ;;\nesac\n', "warning"),
        (
            "n.js",
            "const { parseArgs } = require('node:util');\nparseArgs({ options: { near: {} } });\n",
            "error",
        ),
        ("n.js", "if (process.argv.includes('--near')) go();\n", "warning"),
        ("p.py", ARGPARSE.replace("parse_args", "parse_known_args"), None),
        ("p.py", ARGPARSE + "from shared import more\nmore(parser)\n", None),
        ("s.sh", 'case "$1" in\n  --near) ;;\nesac\nother "$@"\n', None),
    ],
)
def test_options_are_read_from_each_kind_of_parser(file, source, severity):
    body = f"`node scripts/{file} --near`\n`node scripts/{file} --far`"
    assert found(body, {f"scripts/{file}": source}) == [("unknown-option", severity, 2)] * bool(severity)


@pytest.mark.parametrize(
    ("file", "source", "expected"),
    [
        ("a.py", "def go():\n    return gone\n", [("undefined-name", "error", 2)]),
        ("a.py", "def go() -> 'Gone': ...\n", [("undefined-name", "warning", 1)]),
        ("a.py", "try:\n    unicode\nexcept NameError:\n    pass\n", []),
        ("a.py", "from tkinter import *\nTk()\n", []),
        ("a.ts", "const a: number = 1;\nconst = ;\n", [("script-syntax", "error", 2)]),
        ("a.ts", "export const a = <T,>(b: T) => b satisfies T;\n", []),
        ("a.py", "import os\nos.chdir('/home/robin/data')\n", [("home-path", "warning", 2)]),
        ("a.txt", CONFLICT, [("conflict-marker", "error", 1)]),
    ],
)
def test_a_fault_in_a_script(file, source, expected):
    assert found("", {f"scripts/{file}": source}) == expected


@pytest.mark.parametrize("saved", [str, as_windows_saves])
@pytest.mark.parametrize(
    ("file", "before", "after"),
    [
        (
            "SKILL.md",
            "[a](guide.md#b), [c](guide.md)",
            "[a](references/guide.md#b), [c](references/guide.md)",
        ),
        ("references/more.md", "[a](references/one.md)", "[a](../one.md)"),
        ("SKILL.md", "Read @one.md.", "Read [one.md](one.md)."),
        ("SKILL.md", "`cat /Users/robin/skills/a/references/guide.md`", "`cat references/guide.md`"),
        (
            "SKILL.md",
            "${CLAUDE_SKILL_ROOT}/one.md in $CLAUDE_SKILL_ROOT",
            "${CLAUDE_SKILL_DIR}/one.md in ${CLAUDE_SKILL_DIR}",
        ),
        ("references/more.md", "Read ${CLAUDE_SKILL_ROOT}/one.md", "Read one.md"),
        (
            "SKILL.md",
            "```sh\n" + "python scripts/go.py --output_dir=a\n" * 2 + "```",
            "```sh\n" + "python scripts/go.py --output-dir=a\n" * 2 + "```",
        ),
        (
            "a.py",
            '"""A."""\nimport json\nimport sys\nos.sep\n',
            '"""A."""\nimport json\nimport os\nimport sys\nos.sep\n',
        ),
        (
            "a.py",
            "# A.\n@print\ndef a(): Path()\n",
            "# A.\nfrom pathlib import Path\n@print\ndef a(): Path()\n",
        ),
    ],
)
def test_a_repair_changes_only_the_fault(file, before, after, saved):
    old, new = (
        folder_with(text, saved=saved) if file == "SKILL.md" else folder_with("", {file: text}, saved=saved)
        for text in (before, after)
    )
    [repair] = repairs(old, check_skill(old).problems)

    assert repair.files == {file: new.read(file)}
    assert check_skill(new).problems == ()


@pytest.mark.parametrize(
    ("body", "files"),
    [
        ("[a](guide.md)", {"assets/guide.md": ""}),
        ("[a](../d/references/guide.md)", {}),
        ("`python scripts/go.py --max-size 1`", {}),
        ("@one.md", {}),
        ("A zero-width space: a\u200bb", {}),
        ("", {"a.py": "string.strip()\n"}),
    ],
)
def test_a_doubtful_repair_is_not_made(body, files):
    problems = check_skill(folder := folder_with(body, files)).problems
    assert len(problems) == 1
    assert list(repairs(folder, problems)) == []


def test_a_hint_in_brackets_is_quoted():
    folder = folder_with(fields="\nargument-hint: [a file]")
    [repair] = repairs(folder, check_skill(folder).problems)
    assert repair.files["SKILL.md"] == folder_with(fields='\nargument-hint: "[a file]"').read("SKILL.md")


def test_repairs_of_a_commit_stand_alone_and_fix_makes_them_all(repo, cli):
    page = "Read @one.md, then run `./scripts/go.py -o a`.\n"
    repo.commit(
        {"a/SKILL.md": skill_md("a", page), "a/two.md": page, "a/one.md": "", "a/scripts/go.py": ARGPARSE}
    )
    [folder] = discover(CommitSnapshot(Repository(repo.path), "HEAD"))

    assert [
        (each.title, set(each.files), each.executables)
        for each in repairs(folder, check_skill(folder).problems)
    ] == [
        ("Make scripts/go.py executable", set(), {"scripts/go.py"}),
        ("Link to files instead of naming them with @", {"SKILL.md", "two.md"}, set()),
    ]
    assert cli("check", "--fix", "--json").skill["problems"] == []
    assert (repo.path / "a/scripts/go.py").stat().st_mode & stat.S_IXUSR


def test_a_linked_page_may_count_its_paths_from_where_it_really_is(repo, cli):
    repo.write({"agents/a.md": skill_md("a", "[b](b.md)"), "agents/b.md": "", "a/notes.txt": ""})
    (repo.path / "a/SKILL.md").symlink_to("../agents/a.md")
    assert cli("check", "--json").skill["problems"] == []


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="Only Linux forks")
def test_two_processes_find_what_one_does():
    folders = discover(InMemory({f"s{n}/SKILL.md": skill_md(f"s{n}", f"[a]({n}.md)") for n in range(100)}))
    reports = check_skills(folders, processes=2)

    assert reports == check_skills(folders)
    assert all(each.problems[0].rule == "dead-link" for each in reports)
