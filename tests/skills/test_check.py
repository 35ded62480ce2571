import json
import subprocess
import sys

import pytest

from skillkeeper.commands.demo import template_folder
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot, WorkingSnapshot
from skillkeeper.skills.discovery import discover
from support.repos import skill_md


def test_the_json_has_the_documented_shape(repo, cli):
    evals = json.dumps({"evals": [{"prompt": "Go.", "assertions": ["Goes"]}]})
    repo.write(
        {
            ".agents/skills/a/SKILL.md": skill_md("a", description="Does a."),
            ".agents/skills/a/evals/evals.json": evals,
        }
    )
    result = cli("check", "--json")

    assert result.status == 0
    assert result.skill == {
        "name": "a",
        "path": ".agents/skills/a",
        "description": "Does a.",
        "cases": 1,
        "problems": [],
        "queries": 0,
    }


@pytest.mark.parametrize(
    ("text", "rule", "severity", "line"),
    [
        ("No front matter", "unreadable", "error", 1),
        (skill_md("A_b"), "name", "error", 2),
        (skill_md("b"), "name-folder", "warning", 2),
        (skill_md("a", description=""), "description", "error", 3),
        (skill_md("a", description="x" * 1025), "description", "error", 3),
        (skill_md("a", description="Use when: asked"), "yaml", "warning", 3),
        (skill_md("a", "x\n" * 500), "length", "warning", 501),
        (skill_md("a", "word " * 5000), "length", "warning", 6),
        (skill_md("a", description="Closes issue #12 for you"), "description-cut", "warning", 3),
        (skill_md("a", description="[a, b]"), "description", "error", 3),
        (skill_md("a", description="One\ndescription: Two"), "yaml", "warning", 4),
        (skill_md("a", description=f"One\ncompatibility: {'x' * 501}"), "compatibility", "warning", 4),
        (skill_md("a", description="One\nmetadata: text"), "field-type", "warning", 4),
        (skill_md("a", "One\nTw\u200bo"), "hidden-character", "warning", 7),
        (skill_md("a", "```\n[x](scripts/sample.py)\n```\n[x](references/gone.md)"), "dead-link", "error", 9),
    ],
)
def test_each_problem_has_a_rule_and_a_line(repo, cli, text, rule, severity, line):
    repo.write({"a/SKILL.md": text})
    result = cli("check", "--json")

    assert [(p["rule"], p["severity"], p["line"]) for p in result.skill["problems"]] == [
        (rule, severity, line)
    ]
    assert result.status == (severity == "error")


def test_include_and_exclude_choose_skills_and_a_name_overrides_them(repo, cli):
    repo.write(
        {f"{path}/SKILL.md": skill_md(path[-1]) for path in ("own/a", "own/b", "vendor/x/c", "ignored/d")}
    )
    repo.write({"skillkeeper.toml": 'exclude = ["vendor/", "b"]', ".gitignore": "ignored"})

    assert cli("check", "--json").skill["name"] == "a"
    assert cli("check", "c", "--json").skill["path"] == "vendor/x/c"


def test_untrusted_text_cannot_drive_the_terminal(repo, cli):
    repo.write({"a/SKILL.md": skill_md('"\\e[2J"')})
    printed = cli("check").out
    assert "\\x1b[2J" in printed
    assert "\x1b" not in printed


def test_links_are_followed_inside_the_repository_only_and_never_into_the_evals(repo, tmp_path):
    (tmp_path / "secret").write_text("Secret.")
    repo.write({"shared.md": skill_md("a"), "a/evals/evals.json": "[]"})
    links = {
        "SKILL.md": "../shared.md",
        "out": tmp_path / "secret",
        "up": "../../secret",
        "key": "evals/evals.json",
    }
    for name, target in links.items():
        (repo.path / "a" / name).symlink_to(target)
    commit, repository = repo.commit(), Repository(repo.path)

    for snapshot in (WorkingSnapshot(repository), CommitSnapshot(repository, commit)):
        [folder] = discover(snapshot)
        assert folder.load().files == {"SKILL.md": skill_md("a").encode()}


def test_the_template_is_clean_and_has_cases_to_measure_on(repo, cli):
    root = template_folder()
    repo.write({str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()})

    skills = cli("check", "--json").json["skills"]
    assert [(skill["cases"], skill["problems"]) for skill in skills] == [(16, []), (24, []), (24, [])]


def test_an_encoded_link_is_not_dead(repo, cli):
    repo.write({"a/SKILL.md": skill_md("a", "[x](references/a%20b.md#top)"), "a/references/a b.md": ""})
    assert cli("check", "--json").skill["problems"] == []


@pytest.mark.parametrize("tools", ["Read Grep", "Read, Grep", "[Read, Grep]", "\n  - Read"])
def test_the_fields_of_clients_are_not_problems(repo, cli, tools):
    fields = f"allowed-tools: {tools}\nargument-hint: '[query]'\nversion: 1\nhooks:\n  Stop: []\nname:"
    repo.write({"a/SKILL.md": skill_md("a", description="读" * 342).replace("name:", fields)})
    assert cli("check", "--json").skill["problems"] == []


def test_errors_come_first_and_a_flood_of_warnings_is_folded(repo, cli):
    repo.write({f"a{n}/SKILL.md": skill_md(f"b{n}", description=f"d{n}") for n in range(12)})
    repo.write({f"{home}/z/SKILL.md": skill_md("z", description="") for home in ("one", "two")})
    shown = cli("check").out.splitlines()

    assert shown[:2] == [
        "  one/z/SKILL.md:3: error: Add a `description`. [description]",
        "      Also at two/z/SKILL.md:3",
    ]
    assert shown[12:15] == [
        "  ... and 2 more [name-folder] warnings, which --all shows",
        "",
        "Checked b0, b1, b10, b11, b2, b3, b4, b5, b6, b7, b8, b9, z, z.",
    ]
    everything = cli("check", "--all").out
    assert (everything.count("[name-folder]"), "b0  (a0)\n" in everything) == (12, True)


@pytest.mark.parametrize(
    ("name", "reason"),
    [("skills/b", "exactly SKILL.md"), ("b", "exactly SKILL.md"), ("template/SKILL.md", "a template")],
)
def test_naming_a_folder_that_is_no_skill_says_why(repo, cli, name, reason):
    repo.write({path: skill_md("x") for path in ("SKILL.md", "skills/b/skill.md", "template/SKILL.md")})
    done = cli("check", name)
    assert (done.status, reason in done.err) == (2, True)


def test_a_folder_of_skills_is_checked_for_misnamed_ones_and_for_idle_ignores(repo, cli):
    repo.write({"s/a/SKILL.md": skill_md("a"), "s/b/skill.md": skill_md("b")})
    repo.write({"skillkeeper.toml": '[check.per_file_ignores]\n"gone.py" = ["all"]'})
    assert (cli("check", "s").status, cli("check", "a").status) == (1, 0)
    assert "`gone.py` under `per_file_ignores`" in cli("check").err


def test_a_root_skills_dead_link_into_a_folder_of_the_repository_is_an_error(repo, cli):
    links = "[One](skills/gone/SKILL.md)\n\n[Two](docs/design.md)"
    repo.write({"SKILL.md": skill_md("all", links), "skills/b/SKILL.md": skill_md("b", description="B")})
    problems = cli("check", "all", "--json").skill["problems"]
    assert [each["severity"] for each in problems if each["rule"] == "dead-link"] == ["error", "warning"]


def test_an_audit_says_what_had_no_effect_and_what_it_did_not_check(repo, cli):
    config = '[check.per_file_ignores]\n"scripts/go.py" = ["all"]\n"a" = ["length"]\n"s/*" = ["length"]'
    files = {f"s/{name}/SKILL.md": skill_md(name, description=name) for name in "ab"}
    scripts = {"s/a/scripts/go.py": "import scales", "s/b/scripts/run.py": "import stamps"}
    repo.commit({**files, **scripts, "skillkeeper.toml": config})

    done = cli("audit", "--keyless")

    assert (done.err.count("matches no file"), "Did you mean `s/a/scripts/go.py`?" in done.err) == (1, True)
    assert "  a: Code that needs `scales` was not checked.\n" in done.out
    assert done.out.count("requirements.txt") == 1
    assert "Faults: none found. 2 skills could be checked only in part." in done.out


def test_one_cause_is_printed_once_by_check_and_by_audit(repo, cli):
    for path in ("one/a", "two/a", "one/b"):
        repo.write({f"{path}/SKILL.md": skill_md(path[-1], "Then use the `c-d` skill.", path[-1])})
    repo.commit()

    for printed in (cli("check").out, cli("audit", "--keyless").out):
        assert (printed.count("[missing-skill]"), printed.count("Also at")) == (1, 2)


def test_annotations_are_the_only_commands_that_the_runner_sees(repo, cli, monkeypatch):
    repo.write({"a,b:c/SKILL.md": skill_md('"::warning::5%\\n::notice::a ##[group]"')})
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    text, data = cli("check"), cli("check", "--json")

    [command] = [line for line in text.out.splitlines() if line.lstrip().startswith("::") or "##[" in line]
    assert command.startswith(
        "::error file=a%2Cb%3Ac/SKILL.md,line=2,title=name::The name `::warning::5%25%0A::"
    )
    assert data.err == f"{command}\n"
    assert data.skill["name"].endswith("##[group]")
    assert "##[" not in data.out


def test_check_loads_no_model_library(repo):
    repo.write({"a/SKILL.md": skill_md("a"), "b/SKILL.md": skill_md("b")})
    command = [sys.executable, "-X", "importtime", "-m", "skillkeeper", "-C", repo.path, "check"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert "[description-collision]" in done.stdout
    assert not {"torch", "numpy", "sentence_transformers", "litellm"} & set(done.stderr.split())
