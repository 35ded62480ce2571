import random
import shutil
import string
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.redaction import redacted
from skillkeeper.skills.checks import collisions
from skillkeeper.skills.checks.secrets import secret_problems
from skillkeeper.skills.hidden import hidden_characters, may_hide
from support.repos import skill_md

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="JavaScript is parsed by Node")


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


KEYS = [
    "ghp_" + noise(36),
    "sk-ant-api03-" + noise(90),
    "AKIA" + noise(16, string.ascii_uppercase),
    "AIza" + noise(35),
    f"SG.{noise(22)}.{noise(43)}",
    f"AccountKey={noise(86)}==",
    f"https://hooks.slack.com/services/T{noise(9)}/B{noise(10)}/{noise(24)}",
    "-----BEGIN RSA PRIVATE " + f"KEY-----\n{noise(64)}",
]


@pytest.fixture
def found(repo, cli):
    def check(files, *arguments):
        repo.write(files)
        skills = cli("check", "--json", *arguments).json["skills"]
        return [
            (f"{skill['path']}/{p['file']}", p["line"], p["rule"], p["severity"])
            for skill in skills
            for p in skill["problems"]
        ]

    return check


@pytest.mark.parametrize(
    ("body", "rule", "severity"),
    [
        ("See [it](guide.md).", "dead-link", "error"),
        ('See [it](<references/a b.md> "title").', "dead-link", "error"),
        ("[it]: references/gone.md", "dead-link", "error"),
        ("See [it](../b/SKILL.md).", "dead-link", "error"),
        ("See [it](docs/design.md).", "dead-link", "warning"),
        ("Read `references/gone.md` first.", "dead-path", "warning"),
        ("Read {baseDir}/data/table.csv first.", "dead-path", "error"),
        ("Run `python scripts/check_file.py --all`.", "missing-script", "error"),
        ("Start `${CLAUDE_SKILL_DIR}/scripts/gone.sh`.", "missing-script", "error"),
        ("Start `~/.claude/skills/a/scripts/gone.sh`.", "missing-script", "error"),
    ],
)
def test_references_that_lead_nowhere(found, body, rule, severity):
    assert found({"a/SKILL.md": skill_md("a", body)}) == [("a/SKILL.md", 6, rule, severity)]


def test_references_that_are_alive_or_only_illustrations(repo, found):
    body = """
[folder](references/) [root](tools/build.sh) [up](../tools/build.sh) [linked](scripts/build.sh)
[web](https://example.invalid/a.md) [part](#top) [stand-in](url) [outside](../../elsewhere.md)
`[quoted](references/gone.md)` <!-- [old](references/gone.md) --> table[0](a.md
Run `bash tools/build.sh`, `python scripts/<name>.py` and `sh scripts/build.sh`.
Split long parts out, such as `references/finance.md`. Then create `references/notes.md`.
The project's `assets/logo.png` and `~/.claude/skills/other/scripts/go.sh` are not ours.
````markdown
```bash
python scripts/sample.py
```
[sample](references/sample.md)
````
"""
    repo.write({"tools/build.sh": "", "a/references/here.md": "", "a/assets.md": "[x](<>)"})
    (repo.path / "a/scripts").symlink_to("../tools")
    assert found({"a/SKILL.md": skill_md("a", body), "a/templates/t.md": "[x](references/gone.md)"}) == []


@pytest.mark.parametrize(
    ("home", "rules"), [("templates", []), ("assets/starter", []), ("tools", ["missing-script"])]
)
def test_a_path_may_be_where_the_users_project_gets_its_copy(found, home, rules):
    body = "- [ ] `scripts/count.py` works\n\nRun `python scripts/count.py`."
    files = {"a/SKILL.md": skill_md("a", body), "a/scripts/setup.py": "", f"a/{home}/scripts/count.py": ""}
    assert [rule for _, _, rule, _ in found(files)] == rules


def test_what_a_sparse_checkout_leaves_out_is_not_dead(repo, found):
    repo.commit({"a/SKILL.md": skill_md("a", "[x](../docs/x.md) [y](../docs/y.md)"), "docs/x.md": ""})
    repo.git("sparse-checkout", "set", "a")
    assert found({}) == [("a/SKILL.md", 6, "dead-link", "error")]


def test_a_dead_link_in_another_page_is_a_warning(found):
    files = {"a/references/one.md": "[two](two.md)\n[three](three.md)", "a/references/two.md": ""}
    assert found({"a/SKILL.md": skill_md("a"), **files}) == [
        ("a/references/one.md", 2, "dead-link", "warning")
    ]


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("run.py", "import os\ndef broken(:\n"),
        ("run", "#!/usr/bin/env python3\nprint 'old'\n"),
        ("run.sh", "true\nfi\n"),
        pytest.param("run.mjs", "import a from 'a';\nconst = 1;\n", marks=needs_node),
    ],
)
def test_a_script_that_does_not_parse(found, file, source):
    assert found({"a/SKILL.md": skill_md("a"), f"a/scripts/{file}": source, f"a/assets/{file}": source}) == [
        (f"a/scripts/{file}", 2, "script-syntax", "error")
    ]


def test_sound_scripts_pass_and_none_is_run(found, tmp_path, monkeypatch):
    mark = tmp_path / "ran"
    scripts = {
        "a.py": f"open('{mark}', 'w')\npattern = '\\d'\n",
        "newer.py": 'print(f"{vars()["name"]}")\n',
        "a.sh": f"touch {mark}\necho $(touch {mark})\nshopt -s extglob\nls !(a)\n",
        "zsh.sh": "#!/bin/zsh\nfor a (1 2) echo $a\n",
        "a.js": f"#!/usr/bin/env node\nrequire('fs').writeFileSync('{mark}', '');\nreturn;\n",
        "a.mjs": f"import fs from 'fs';\nawait fs.promises.writeFile('{mark}', '');\n",
        "view.js": "export default () => <p>Hello</p>;\n",
    }
    monkeypatch.setenv("BASH_ENV", str(tmp_path / "repo/a/scripts/a.sh"))
    monkeypatch.setenv("NODE_OPTIONS", f"--require {tmp_path}/repo/a/scripts/a.js")

    assert found({"a/SKILL.md": skill_md("a")} | {f"a/scripts/{k}": v for k, v in scripts.items()}) == []
    assert not mark.exists()


@given(st.sampled_from(KEYS), st.text("a-_ /\n\xe9", max_size=200), st.text("a-_ /\n", max_size=200))
def test_a_key_is_found_once_wherever_it_stands(key, before, after):
    [problem] = secret_problems(f"{before} {key} {after}".encode(), "a", "error")
    assert problem.line == before.count("\n") + 1
    assert key[-16:] not in redacted(key)


@pytest.mark.parametrize(
    "sample",
    [
        "AKIA" + "IOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "ghp_" + string.ascii_lowercase + string.digits,
        "AIzaSy" + "A1B2C3D4E5F6G7H8I9J0K1L2M3N4O5P6Q",
        "-----BEGIN PRIVATE KEY-----\n...",
        "task-ant-api03-" + noise(40),
    ],
)
def test_a_sample_is_not_a_secret(sample):
    assert list(secret_problems(sample.encode(), "a", "error")) == []


def test_a_secret_ranks_first_and_is_never_printed(repo, cli, found, monkeypatch):
    key = KEYS[0]
    text = skill_md(key, f"[x](references/{key}.md)", description=f"Use {key}")
    problems = found({"a/SKILL.md": text, "a/scripts/a.sh": f"if then {key}", "a/tests/a.txt": key})
    monkeypatch.setenv("GITHUB_ACTIONS", "true")

    assert problems[0] == ("a/SKILL.md", 2, "secret", "error")
    assert ("a/tests/a.txt", 1, "secret", "warning") in problems
    for result in (cli("check"), cli("check", "--json")):
        assert key[4:] not in result.out + result.err


def test_hidden_characters_in_any_text_file(found):
    england = "\U0001f3f4\U000e0067\U000e0062\U000e0065\U000e006e\U000e0067\U000e007f"
    files = {
        "a/scripts/a.py": "a = 1\n# \u202e\n",
        "a/references/fine.md": f"\ufeff{england} \U0001f469\u200d\U0001f4bb \u2764\ufe0f",
        "a/assets/a.png": b"\x89PNG\0\x01",
    }
    assert found({"a/SKILL.md": skill_md("a"), **files}) == [
        ("a/scripts/a.py", 2, "hidden-character", "warning")
    ]


@given(st.text("a\n\x1b\x85é\u200b\u200d\ufe0f\U000e0041"))
def test_the_quick_test_misses_nothing_hidden(text):
    assert may_hide(text.encode()) or not hidden_characters(text)


@pytest.mark.parametrize(
    ("one", "other", "collide"),
    [
        (
            "Reviews a change for bugs. Use before merging.",
            "Reviews a change for bugs. Use it before merging.",
            True,
        ),
        ("读取文件并且提取其中的表格和文字", "读取文件并且提取其中的表格和文本", True),
        ("Cuts the cost of what an app runs on AWS.", "Cuts the cost of what an app runs on Azure.", False),
        ("Reviews a change. Use it when asked.", "Books a flight. Use it for travel.", False),
    ],
)
def test_descriptions_that_collide(found, one, other, collide):
    files = {"b/SKILL.md": skill_md("b", description=one), "c/SKILL.md": skill_md("c", description=other)}
    assert found(files, "c") == [("c/SKILL.md", 3, "description-collision", "warning")] * collide


@given(st.lists(st.frozensets(st.sampled_from("abcdefgh"), min_size=1), max_size=12))
def test_no_overlapping_pair_is_passed_over(sets):
    pairs = combinations(range(len(sets)), 2)
    close = {(b, a) for a, b in pairs if collisions.overlap(sets[a], sets[b]) >= collisions.LEAST_OVERLAP}
    assert close <= set(collisions.candidate_pairs(sets))


def test_only_the_copy_that_drifted_is_reported(found):
    files = {"other/a/SKILL.md": skill_md("a", "A namesake.", description="Books flights.")}
    for path in (".agents/skills/a", ".claude/skills/a", "skills/a"):
        text = skill_md("a", f"Run `sh {path}/scripts/a.sh`.\n")
        files |= {f"{path}/SKILL.md": text, f"{path}/scripts/a.sh": "true\ntrue\n"}
    files[".claude/skills/a/SKILL.md"] = files[".claude/skills/a/SKILL.md"].replace(
        "name:", "model: x\nname:"
    )

    assert found(files) == []
    assert found({".agents/skills/a/scripts/a.sh": "true\nfalse\n"}) == [
        (".agents/skills/a/scripts/a.sh", 2, "drifted-copy", "warning")
    ]


def test_files_that_nothing_reads_get_a_hint(repo, cli, found):
    repo.write({"b/skill.md": skill_md("b"), "docs/skill.md": "# What a skill is"})
    assert "b/skill.md:1: error" in cli("check").err

    files = {"a/references/evals.json": "[]", "a/evals/one.json": '{"prompt": "Go.", "rubric": "Goes."}'}
    assert found({"a/SKILL.md": skill_md("a"), **files}) == [
        ("a/references/evals.json", 1, "evals-misplaced", "warning"),
        ("a/evals/one.json", None, "evals-skipped", "warning"),
    ]
    assert [(p["rule"], p["file"]) for p in cli("check", "--json").json["problems"]] == [
        ("file-name", "b/skill.md")
    ]
    repo.write({"public/skill.md": skill_md("served")})
    assert "public/skill.md:1: warning" in cli("check").out


def test_what_windows_editors_do_to_a_skill_is_noticed(repo, cli, found):
    files = {"a/SKILL.md": skill_md("a"), "a/scripts/a.py": "#!/usr/bin/env python3\r\nprint()\r\n"}
    assert found({**files, "b/SKILL.md.txt": skill_md("b")}) == [
        ("a/scripts/a.py", 1, "script-line-ends", "warning")
    ]
    assert "b/SKILL.md.txt:1: error" in cli("check").out


@pytest.mark.parametrize(("at", "given", "names"), [(".", "s", "a"), ("s", ".", "a"), (".", ".", "ac")])
def test_a_folder_stands_for_the_included_skills_in_it(repo, cli, at, given, names):
    skills = {f"{path}/SKILL.md": skill_md(path[-1]) for path in ("s/a", "s/b", "ss/c")}
    repo.write({**skills, "skillkeeper.toml": 'exclude = ["b"]'})
    assert [each["name"] for each in cli("check", given, "--json", at=repo.path / at).json["skills"]] == [
        *names
    ]
