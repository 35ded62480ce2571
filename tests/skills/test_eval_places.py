import json

import pytest

from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.evals.loading import Evals
from skillkeeper.skills.evals.outside import outside_eval_globs
from support.evals import InMemory, case_folder, grader, scenario
from support.repos import skill_md

JUDGED = grader("type: llm", "Goes")
NAMES_B = grader("type: tool_used\ntool: Skill\ninput_match: 'a:b'")


def listing(path, **top):
    return {path: json.dumps({**top, "evals": [{"prompt": "Go.", "assertions": ["Goes"]}]})}


@pytest.mark.parametrize(
    ("skills", "files", "owners", "told"),
    [
        ("x/skills/a y/skills/a", {"tests/y/a/eval.yaml": scenario()}, "y/skills/a", ""),
        ("x/skills/a y/skills/a", {"tests/a/eval.yaml": scenario()}, "", "x/skills/a y/skills/a"),
        ("x/skills/a y/skills/a", listing("x/evals/evals.json", skill_name="a"), "x/skills/a", ""),
        ("x/skills/a y/skills/b", case_folder(JUDGED, folder="x/evals/b"), "x/skills/a", ""),
        ("p/skills/a p/skills/b", case_folder(JUDGED), "", "p/skills/a p/skills/b"),
        ("p/skills/a p/skills/b", case_folder(JUDGED, NAMES_B), "p/skills/b", ""),
        ("p/skills/a p/skills/b", case_folder(JUDGED, folder="p/evals/b/one"), "p/skills/b", ""),
        ("skills/a skills/b", listing("evals/evals.json", skill_name="b"), "skills/b", ""),
        ("skills/a skills/b", listing("evals/b/evals.json"), "skills/b", ""),
        ("skills/a", {"tests/gone/eval.yaml": scenario()}, "", "skills/a"),
        ("p/skills/a", {"p/tests/gone/eval.yaml": scenario()}, "", "p/skills/a"),
        ("skills/a", listing("evals/evals.json", skill_name="gone"), "", "skills/a"),
        ("skills/a", {"tests/a/SKILL.md": skill_md("a"), "tests/a/eval.yaml": scenario()}, "", ""),
        (".agents/skills/a", case_folder(JUDGED, folder="evals/chat"), "", ".agents/skills/a"),
        (". skills/a", {"tests/root/eval.yaml": scenario()}, ".", ""),
        (". skills/a", {"tests/eval.yaml": scenario()}, ".", ""),
        (". skills/a", listing("evals.json"), ".", ""),
        ("p/skills/a", listing("p/evals.json"), "p/skills/a", ""),
        ("evals-kit/skills/a", case_folder(JUDGED, folder="evals-kit/evals/one"), "evals-kit/skills/a", ""),
    ],
)
def test_outside_evals_go_to_their_skill_or_get_a_note(skills, files, owners, told):
    documents = {
        f"{path}/SKILL.md".removeprefix("./"): skill_md(path.rpartition("/")[2].strip(".") or "root", path)
        for path in skills.split()
    }
    evals = {each.path: Evals(each) for each in discover(InMemory(documents | files))}
    assert [path for path, each in evals.items() if each.cases] == owners.split()
    assert [path for path, each in evals.items() if each.notes] == told.split()


def test_copies_of_one_skill_share_its_evals():
    copies = {f"{client}/skills/a/SKILL.md": skill_md("a") for client in (".agents", ".claude")}
    found = discover(InMemory(copies | {"tests/a/eval.yaml": scenario()}))
    assert [len(Evals(each).cases) for each in found] == [1, 1]


def test_they_are_read_from_a_commit_and_no_link_brings_them_to_the_agent(repo):
    outside = {
        "tests/a/eval.yaml": scenario(),
        "p/evals-extra/1.md": grader("query: Go\nshould_trigger: true"),
    }
    repo.write({"p/skills/a/SKILL.md": skill_md("a"), **outside, **case_folder(JUDGED)})
    for number, path in enumerate([*outside, *case_folder(JUDGED)]):
        (repo.path / f"p/skills/a/{number}.md").symlink_to(f"../../../{path}")
    (repo.path / "tests/a/copy.txt").symlink_to("eval.yaml")
    commit = repo.commit({"tests/a/eval.yaml": scenario("setup: {copy_test_files: true}")})
    repo.commit({"tests/a/eval.yaml": None})

    [folder] = discover(snapshot := CommitSnapshot(Repository(repo.path), commit))
    assert [(case.id, case.files) for case in Evals(folder).cases] == [("one/", {}), ("eval.yaml#One", {})]
    assert list(folder.load().files) == ["SKILL.md"]
    assert outside_eval_globs(snapshot) == ["p/evals-extra/**", "p/evals/**", "tests/**"]


def test_a_link_in_place_of_the_evals_folder_gets_a_note(repo):
    repo.write({"a/SKILL.md": skill_md("a"), **listing("elsewhere/evals.json")})
    (repo.path / "a/evals").symlink_to("../elsewhere")
    [folder] = discover(CommitSnapshot(Repository(repo.path), repo.commit()))
    assert "link to a folder" in Evals(folder).notes[0].message


def test_review_takes_up_a_skill_whose_outside_evals_changed(repo, cli):
    skills = {f"skills/{name}/SKILL.md": skill_md(name) for name in ("a", "b")}
    repo.commit({**skills, **listing("evals/a/evals.json"), **listing("evals/b/evals.json")})
    repo.commit({"evals/b/evals.json": "{"})

    reviewed = cli("review", "HEAD~1", "--keyless", "--json").skill

    assert (reviewed["path"], reviewed["errors"]) == ("skills/b", 1)


@pytest.mark.parametrize("command", ["eval", "evolve --dry-run"])
def test_commands_that_run_cases_say_what_they_leave_out(parcels, cli, command):
    parcels.commit({"skills/parcels/evals/more.json": '[{"prompt": "Go.", "rubric": "Goes"}]'})
    assert "parcels: evals/more.json: it looks like part of an eval" in cli(*command.split()).err
