"""Ignoring rules, the baseline and SARIF, in each command that they bear on."""

import json
import random
import string

import pytest

from skillkeeper.cli.sarif import LineHashes
from skillkeeper.config.check import BASELINE_FILE, CheckConfig
from skillkeeper.skills.checks import check_skill, without_ignored
from skillkeeper.skills.checks.baseline import Baseline
from skillkeeper.skills.checks.comments import changes_what_is_disabled
from skillkeeper.skills.discovery import discover
from support.repos import skill_md
from support.snapshots import InMemory

DEAD = "See [it](references/gone.md)."
MISCASED = "Read [it](references/Notes.md)."
NEXT_LINE = "<!-- skillkeeper-disable-next-line dead-link -- the build writes it -->"


def key(seed):
    return "ghp_" + "".join(random.Random(seed).choices(string.ascii_letters, k=36))


def places(result):
    return [
        (skill["name"], each["rule"], line)
        for skill in result.json["skills"]
        for each in skill["problems"]
        for line in (each["line"], *each["other_lines"])
    ]


@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("\n", "\r")]
)
@pytest.mark.parametrize(
    ("file", "text", "left"),
    [
        ("b.md", f"{NEXT_LINE}\n{DEAD}\n{DEAD}", [("dead-link", 3)]),
        ("b.md", f"{DEAD} <!--skillkeeper-disable-line-->\n{DEAD}", [("dead-link", 2)]),
        ("b.md", f"{DEAD} <!-- skillkeeper-disable-line length, yaml -->", [("dead-link", 1)]),
        ("b.md", f"{DEAD}\n<!-- skillkeeper-disable-file dead-link -->", []),
        (
            "b.md",
            f"{DEAD}\n<!-- skillkeeper-disable dead-link -->\n{DEAD}\n<!-- skillkeeper-enable -->\n{DEAD}",
            [("dead-link", 1), ("dead-link", 5)],
        ),
        ("b.md", '<!-- skillkeeper-disable-next-line snippet-syntax -->\n```json\n{\n"a": 1,\n}\n```', []),
        ("b.md", "```sh\npython scripts/a.py  # skillkeeper-disable-line missing-script\n```", []),
        ("b.md", f"Write `<!-- skillkeeper-disable-file -->`. {DEAD}", [("dead-link", 1)]),
        ("b.md", f"```\n<!-- skillkeeper-disable -->\n```\n{DEAD}", [("dead-link", 4)]),
        ("b.md", "<!-- skillkeeper-disable-line dead-lnik -->", [("ignore-comment", 1)]),
        ("b.md", f"<!-- skillkeeper-disable-nextline -->\n{DEAD}", [("dead-link", 2), ("ignore-comment", 1)]),
        ("b.py", "a()  # skillkeeper-disable-line undefined-name\na()\n", [("undefined-name", 2)]),
        ("b.txt", f"{key(1)} // skillkeeper-disable-line", [("secret", 1)]),
        ("b.txt", f"{key(1)} /* skillkeeper-disable-line secret */\n{key(2)}", [("secret", 2)]),
    ],
)
def test_a_comment_covers_its_rules_and_lines_only(file, text, left, saved):
    [folder] = discover(InMemory({"a/SKILL.md": skill_md("a"), f"a/{file}": saved(text)}))
    report = without_ignored(check_skill(folder), folder.snapshot, CheckConfig())
    assert [(each.rule, each.line) for each in report.found] == left


@pytest.mark.parametrize(
    ("glob", "matches"),
    [
        *(
            (each, True)
            for each in ("s/a", "./s/a/", "s/**/b.md", "s/a/**/r", "**/r/**", "*.md", "b.md", "name")
        ),
        *((each, False) for each in ("s/ab", "a", "s/a/b.md", "*.py")),
    ],
)
def test_what_a_glob_covers(glob, matches):
    assert CheckConfig(per_file_ignores={glob: ["all"]}).ignores("yaml", "s/a/r/b.md", "name") == matches


@pytest.mark.parametrize(
    ("new", "changes"),
    [
        (f"{NEXT_LINE}\nOne.\nTwo, reworded.\nThree.", False),
        (f"{NEXT_LINE}\nOne, reworded.\nTwo.", False),
        (f"{NEXT_LINE}\nOne.\n{NEXT_LINE}\nTwo.", True),
        (f"One.\n{NEXT_LINE}\nTwo.", True),
        (f"{NEXT_LINE}\nTwo.", True),
        ("<!-- skillkeeper-disable-next-line -->\nOne.\nTwo.", True),
    ],
)
def test_an_edit_may_not_add_move_or_widen_a_comment(new, changes):
    assert changes_what_is_disabled(f"{NEXT_LINE}\nOne.\nTwo.", new, "a.md") == changes


def test_what_is_ignored_is_neither_reported_nor_fixed(repo, cli):
    hidden = "A\u200bb <!-- skillkeeper-disable-line hidden-character -->"
    script = "import json\njson.lodas('1')\n"
    bodies = {
        "a": f"{NEXT_LINE}\n{MISCASED}\n{MISCASED}\n{hidden}\nC\u200bd",
        "b": MISCASED,
        "c": "Read @c.py.",
    }
    config = (
        '[check]\nignore = ["at-reference"]\nper_file_ignores = {b = ["dead-link"], c = ["missing-name"]}'
    )
    for name, body in bodies.items():
        repo.write({f"{name}/SKILL.md": skill_md(name, body, name), f"{name}/references/notes.md": ""})
    repo.commit({"skillkeeper.toml": config, "c/c.py": script})
    mended = skill_md("a", f"{NEXT_LINE}\n{MISCASED}\n{MISCASED.replace('N', 'n')}\n{hidden}\nCd", "a")

    assert cli("check").out.endswith("errors: 1, warnings: 1, ignored: 4\n")
    audit = cli("audit", "--keyless").out
    assert ("a/SKILL.md:8: reproduced" in audit, "lodas" in audit, "Ignored 5 " in audit) == (
        True,
        False,
        True,
    )
    a, b, c = cli("evolve", "--keyless", "--json").json["skills"]
    assert (b["branch"], c["branch"]) == (None, None)
    assert repo.git("show", f"{a['branch']}:a/SKILL.md") == mended.strip()
    assert cli("check", "--fix").status == 0
    assert (repo.git("diff", "--name-only"), (repo.path / "a/SKILL.md").read_text()) == ("a/SKILL.md", mended)

    repo.write({"skillkeeper.toml": '[check]\nignore = ["dead-links"]'})
    refused = cli("check")
    assert (refused.status, "Did you mean `dead-link`?" in refused.err) == (2, True)


def test_a_baseline_excuses_each_old_problem_once(repo, cli):
    def write(a, b=DEAD):
        repo.write({"a/SKILL.md": skill_md("a", a, "a"), "b/SKILL.md": skill_md("b", b, "b")})

    many = "".join(f"[it](references/{number}.md)\n" for number in range(25)) + "x\n" * 500
    write(f"{DEAD}\n{key(1)}\n{many}")
    assert cli("check", "--write-baseline").status == 0
    saved = (repo.path / BASELINE_FILE).read_text()
    assert key(1)[4:12] not in saved

    write(f"New.\nNow {DEAD}\nUse {key(1)}\n{many}More.\n")
    assert (places(result := cli("check", "--json")), result.json["baselined"]) == ([], 29)
    write(f"Also {DEAD}\n{DEAD}\n{key(2)}\n{many}[it](references/25.md)\n", "Mended.")
    assert places(cli("check", "--json")) == [
        ("a", "secret", 8),
        ("a", "dead-link", 6),
        ("a", "dead-link", 534),
    ]

    assert cli("check", "b", "--write-baseline").status == 0
    assert json.loads((repo.path / BASELINE_FILE).read_text())["skills"] == {
        "a": json.loads(saved)["skills"]["a"]
    }
    assert "lists 1 problem that" in cli("check").out
    assert cli("check", "--prune-baseline").out.endswith("errors: 3, warnings: 0, in the baseline: 27\n")
    assert cli("check", "--no-baseline", "--json").json["baselined"] == 0

    repo.write({BASELINE_FILE: f"{'<' * 7} HEAD\n{saved}"})
    assert (cli("check").status, cli("check", "--no-baseline").status) == (2, 1)


def json_blocks(*ends):
    return "".join(f'```json\n{{"n": {number}{end}}}\n```\n' for number, end in enumerate(ends))


TWO_LINKS = skill_md("a", f"{DEAD} Or [this](references/other.md).")


@pytest.mark.parametrize(
    ("old", "new", "rules"),
    [
        (
            {"SKILL.md": TWO_LINKS, "references/other.md": ""},
            {"SKILL.md": TWO_LINKS, "references/gone.md": ""},
            ["dead-link"],
        ),
        ({"b.md": json_blocks(",", "")}, {"b.md": json_blocks("", ",")}, ["snippet-syntax"]),
        ({"b.md": json_blocks(",", "")}, {"b.md": "New.\n\n" + json_blocks(",", "")}, []),
        ({"b.md": "A\u200bb\nCd"}, {"b.md": "Ab\nC\u200bd"}, ["hidden-character"]),
        ({"b.md": "A\u200bb\nC\u2060d"}, {"b.md": "Ab\nC\u2060d"}, []),
        ({"SKILL.md": "No front matter."}, {"SKILL.md": "No front matter.", "b.txt": key(1)}, ["secret"]),
    ],
)
def test_an_old_problem_does_not_excuse_a_different_one(old, new, rules):
    before, after = (
        discover(
            InMemory({f"a/{file}": text for file, text in ({"SKILL.md": skill_md("a")} | each).items()})
        )[0]
        for each in (old, new)
    )
    baseline = Baseline(skills={}).plus([check_skill(before)], before.snapshot)
    assert [each.rule for each in baseline.applied_to(check_skill(after), after.snapshot).found] == rules


def test_a_change_cannot_silently_switch_off_its_own_review(repo, cli):
    config = 'exclude = ["vendor"]\n[check.per_file_ignores]\nvendor = ["all"]'
    old = f"{NEXT_LINE}\n{DEAD}"
    repo.write({f"{name}/SKILL.md": skill_md(name, old * (name == "c"), name) for name in "abc"})
    base = repo.commit({"skillkeeper.toml": config})
    repo.commit(
        {
            "a/SKILL.md": skill_md("a", f"<!-- skillkeeper-disable-file -->\n{DEAD}", "a"),
            "b/SKILL.md": skill_md("vendor", DEAD, "b"),
            "c/SKILL.md": skill_md("c", f"New.\n{old}", "c"),
        }
    )
    a, b, c = cli("review", base, "--keyless", "--json").json["skills"]
    assert (a["warnings"], a["note"]) == (2, "It changes the comments that switch rules off, in SKILL.md.")
    assert (b["errors"], c["warnings"], c["ignored"], c["note"]) == (1, 0, 1, "")


def test_a_fix_leaves_its_local_branch_once_its_finding_is_ignored(repo, cli):
    for name in "abc":
        body = MISCASED + "\rA\u200bb" * (name == "a")
        text = skill_md(name, body, name).replace("\n", "\r" if name == "a" else "\n")
        repo.write({f"{name}/SKILL.md": text, f"{name}/references/notes.md": ""})
    repo.commit({"README.md": ""})
    a, b, c = (each["branch"] for each in cli("evolve", "--keyless", "--json").json["skills"])
    mine = repo.git("commit-tree", "-p", c, "-m", "Mine", f"{c}^{{tree}}")
    repo.git("branch", "-f", c, mine)
    repo.commit({"skillkeeper.toml": '[check]\nignore = ["dead-link"]'})

    assert f"deleted the branch {b}" in cli("evolve", "--keyless").err
    assert (
        repo.git("log", "--format=%s", f"HEAD..{a}")
        == "skillkeeper(a): Remove characters that reviewers cannot see"
    )
    assert (repo.git("branch", "--list", b), repo.git("rev-parse", c)) == ("", mine)


def test_review_takes_config_and_baseline_from_the_base_and_evolve_mends_old_problems(repo, cli):
    repo.write({"a/SKILL.md": skill_md("a", MISCASED), "a/references/notes.md": ""})
    cli("check", "--write-baseline")
    base = repo.commit({"skillkeeper.toml": '[check]\nignore = ["missing-script"]'})
    [fix] = cli("evolve", "--keyless", "--json").skill["fixes"]
    assert "check a --no-baseline" in fix["evidence"]

    repo.write({"a/SKILL.md": skill_md("a", f"{MISCASED}\n{DEAD}\nRun `sh scripts/gone.sh`.")})
    cli("check", "--write-baseline")
    repo.commit({"skillkeeper.toml": '[check]\nignore = ["all"]'})
    result = cli("review", base, "--keyless", "--json")
    assert (result.status, result.skill["errors"], result.skill["ignored"]) == (1, 1, 2)


def test_sarif_has_every_place_and_its_fingerprints_outlast_a_shift(repo, cli):
    body = f"{NEXT_LINE}\n{DEAD}\n{DEAD}\n{DEAD}\n"
    repo.write({"é #1/a/SKILL.md": skill_md("a", body)})
    printed = cli("check", "--sarif", "-")
    repo.write({"é #1/a/SKILL.md": skill_md("a", f"New.\n{body}")})
    cli("check", "--sarif", "out.sarif")
    [before], [after] = printed.json["runs"], json.loads((repo.path / "out.sarif").read_text())["runs"]

    first, second = before["results"]
    assert (printed.status, before["tool"]["driver"]["rules"][first["ruleIndex"]]["id"]) == (1, "dead-link")
    assert second["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "%C3%A9%20%231/a/SKILL.md", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 9},
    }
    prints = [[each["partialFingerprints"] for each in run["results"]] for run in (before, after)]
    assert prints[0] == prints[1] != prints[0][::-1]
    assert LineHashes("").of(1) == "c129715d7a2bc9a3:1"  # what GitHub's upload action gives an empty file
