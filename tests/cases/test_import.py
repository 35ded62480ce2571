import json
import re
import sys

import pytest

from skillkeeper.cases.evidence import Shelf
from skillkeeper.git.repository import Repository
from skillkeeper.models.embeddings import Embedder
from support.repos import skill_md
from support.server import text_of
from support.world import World, asked, config_for, parcel_files

PRIVATE = ("hunter2", "login7", "someone@example.org")
CONVENTION = "Start every label with FRAGILE."
EVALS = "skills/parcels/evals/evals.json"


class Importing(World):
    body = CONVENTION

    def __call__(self, request):
        text, question = text_of(request), request["messages"][-1]["content"]
        told = {"reason": "It is a rule.", "is_usable": True, "wrong_step": 2, "was_put_right": True}
        if text.startswith("You turn a real failure"):
            if "Lima instead" in question:
                return {"reason": "The user changed their mind.", "is_usable": False}
            return told | {"name": "grams", "basis": "Mind units.", "cases": [self.case("Weigh it.", "3 kg")]}
        if text.startswith("You decide whether recurring"):
            return {"reason": "A habit.", "deserves_a_skill": True, "name": "labels", "work": "Labels."}
        if text.startswith("You turn a record"):
            crate, count = re.search(r"crate \d+", question)[0], int(re.search(r"write (\d+)", question)[1])
            cases = [self.case(f"Label {crate}, side {side}.", "FRAGILE") for side in range(count)]
            return told | {"name": "label", "basis": CONVENTION, "wrong_step": 1, "cases": cases}
        if text.startswith("You write a new agent skill"):
            return {"description": "Writes labels: use it for crates.", "body": self.body}
        if text.startswith("You do the user's task") and "Label crate" in question:
            answer = "FRAGILE crate" if CONVENTION in text else "crate"
            return answer if "tools" in request else {"tool": "answer", "text": answer}
        return super().__call__(request)

    def case(self, prompt, answer):
        return {
            "prompt": prompt,
            "files": [{"path": "parcel.txt", "content": "grams\n1000\n2000\n"}],
            "expected_output": "As asked.",
            "checks": [{"type": "contains", "value": answer}],
        }


@pytest.fixture
def world():
    return Importing()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test reads the logs of whoever runs it."""
    for name, folder in {"HOME": "", "CLAUDE_CONFIG_DIR": "claude", "CODEX_HOME": "codex"}.items():
        monkeypatch.setenv(name, str(tmp_path / "home" / folder))
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def _embedder_of_words(monkeypatch):
    import numpy as np

    def embed(self, texts):
        rows = (
            np.array([[word in text.lower() for word in ("label", "parcel", "poem")] for text in texts])
            + 0.01
        )
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    monkeypatch.setattr(Embedder, "embed", embed)
    monkeypatch.setattr(Embedder, "probe", lambda self: None)


def log(home, session, task="Weigh the parcel.", skill="parcels", fix="No, those are grams.", **more):
    def call(tool, result, **arguments):
        yield "assistant", [{"type": "tool_use", "id": "t", "name": tool, "input": arguments}]
        yield "user", [{"type": "tool_result", "tool_use_id": "t", "content": result}]

    turns = [
        ("user", f"{task} Tell someone@example.org."),
        *(call("Skill", "Launching", skill=skill) if skill else ()),
        *call("Bash", "3000 for login7", command="DB_PASSWORD=hunter2 sh /home/login7/total.sh"),
        ("assistant", "3000 kg"),
        ("user", fix),
        *call("Bash", "3", command="sh total.sh --grams"),
        ("assistant", "3 kg"),
    ]
    records = (
        {"type": role, "sessionId": session, "uuid": f"{session}{n}", "message": {"content": content}, **more}
        for n, (role, content) in enumerate(turns)
    )
    (path := home / f"claude/projects/p/{session}.jsonl").parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return path


def labelling(home, transcripts=3):
    for number in range(transcripts):
        log(home, f"l{number}", f"Write a label for crate {number}.", None, f"No. {CONVENTION}")


def approve_all(cli):
    return cli(
        "import", "--json", "--approve", *(each["id"] for each in cli("import", "--json").json["waiting"])
    )


def test_with_no_model_it_counts_and_keeps_redacted_evidence_outside_git(repo, cli, home, tmp_path):
    repo.commit(parcel_files())
    log(home, "a"), log(home, "b", skill="other"), log(home, "c", entrypoint="sdk-py")

    first, again = cli("import", "--json").json, cli("import", "--json").json

    counts = [
        (each["name"], each["in_repository"], each["corrections"], each["new"]) for each in first["skills"]
    ]
    assert (counts, first["unattended"]) == ([("parcels", True, 1, 1), ("other", False, 1, 0)], 1)
    assert again["total"] == first["total"] | {"new": 0}
    [failure] = Shelf(Repository(repo.path), "parcels").episodes()
    assert (failure.task, failure.correction) == ("Weigh the parcel. Tell <email>.", "No, those are grams.")
    steps = "".join(f"{step.action} -> {step.observation}" for step in failure.steps)
    assert "DB_PASSWORD=<secret> sh ~/total.sh -> 3000 for <user>" in steps
    kept = "".join(path.read_text() for path in (tmp_path / "cache").rglob("*") if path.is_file())
    assert not any(word in kept for word in PRIVATE)
    assert (repo.git("status", "--porcelain"), repo.git("branch")) == ("", "* main")
    assert re.search(r"parcels +2 +6 +0 +2 +2 +1\n", cli("import", "--unattended").out)


def test_other_projects_are_kept_only_when_their_logs_are_named(repo, cli, home):
    repo.commit(parcel_files())
    log(home, "a", cwd=str(repo.path / "skills"))
    theirs = log(home, "b", "Weigh the client's parcel.", cwd=f"{repo.path}-client")

    found = cli("import", "--json").json
    [kept] = Shelf(Repository(repo.path), "parcels").episodes()
    assert (found["total"]["episodes"], found["elsewhere"], "client" in kept.task) == (2, 1, False)
    assert cli("import", str(theirs), "--json").json["total"]["new"] == 1


def test_a_copy_of_a_transcript_adds_nothing(repo, cli, home):
    repo.commit(parcel_files())
    (path := log(home, "a")).with_name("resumed.jsonl").write_text(path.read_text().replace('"a"', '"b"'))

    assert cli("import", "--json").json["total"]["episodes"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "Name the transcripts"),
        (("gone.jsonl",), "gone.jsonl is not a file or a folder"),
        (("skills",), "No transcript was found"),
        (("--approve",), "with ids"),
        (("--approve", "abc"), "No case has the id abc"),
    ],
)
def test_bad_usage_names_its_cause(repo, cli, arguments, cause):
    repo.commit(parcel_files())

    result = cli("import", *arguments)

    assert (result.status, cause in result.err) == (2, True)


def test_only_what_was_shown_and_approved_enters_the_working_tree(parcels, cli, home, server):
    log(home, "a"), log(home, "b", fix="Send it to Lima instead.")
    assert (cli("import", "--no-model").status, server.requests) == (0, [])

    shown = cli("import")
    assert parcels.git("status", "--porcelain") == ""
    assert "set aside: The user changed their mind." in shown.out
    assert not any(word in json.dumps(server.requests) for word in PRIVATE)
    calls, [waiting] = len(server.requests), cli("import", "--json").json["waiting"]
    assert json.dumps(waiting["case"], indent=2) in shown.out
    assert f"--approve {waiting['id']}" in shown.out

    assert [cli("import", "--approve", waiting["id"]).status for _ in range(2)] == [0, 0]
    [entry] = json.loads((parcels.path / EVALS).read_text())["evals"][18:]
    assert entry == waiting["case"] | {"files": entry["files"], "written_by": "model"}
    assert (parcels.path / "skills/parcels" / entry["files"][0]).read_text() == "grams\n1000\n2000\n"
    assert entry["origin"] == Shelf(Repository(parcels.path), "parcels").episodes()[1].case_origin
    assert [len(entry["correction"][part]) for part in ("prefix", "wrong", "after")] == [1, 2, 2]
    assert (cli("import", "--json").json["waiting"], len(server.requests)) == ([], calls)


@pytest.mark.parametrize(("typed", "added", "waiting"), [("y", 1, 0), ("n", 0, 0), ("", 0, 1)])
def test_a_terminal_asks(parcels, cli, home, monkeypatch, typed, added, waiting):
    log(home, "a")
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: typed)

    cli("import")

    assert len(json.loads((parcels.path / EVALS).read_text())["evals"]) == 18 + added
    assert len(cli("import", "--json").json["waiting"]) == waiting


def test_an_ignored_eval_file_is_not_overwritten(parcels, cli, home):
    parcels.git("rm", "--cached", EVALS)
    parcels.commit({".gitignore": "evals.json"})
    before = (parcels.path / EVALS).read_text()
    log(home, "a")

    result = approve_all(cli)

    assert (result.status, (parcels.path / EVALS).read_text()) == (2, before)


def with_one_training_case(repo, server, entry):
    files = parcel_files(training=0, held_out=4)
    evals = json.loads(files[EVALS])
    evals["evals"].append(entry | {"split": "train"})
    repo.commit({**files, EVALS: json.dumps(evals), "skillkeeper.toml": config_for(server)})


def test_a_correction_is_the_teachers_suffix(parcels, cli, home, server, world):
    log(home, "a")
    approve_all(cli)
    with_one_training_case(parcels, server, json.loads((parcels.path / EVALS).read_text())["evals"][-1])
    world.action = "skip"

    [played] = cli("evolve", "--json").skill["rounds"]

    [lesson] = played["lessons"]
    assert lesson["teacher"] == [
        "user: No, those are grams.",
        "Bash: sh total.sh --grams\n-> 3",
        "answer: 3 kg",
    ]
    assert lesson["student"][-1] == "answer: 3000 kg"
    assert asked(server, "agent", "teacher") == asked(server, "locate") == []


def test_a_malformed_correction_names_its_case(repo, cli, server):
    entry = {"id": "odd", "prompt": "Weigh.", "files": ["evals/files/2201/parcel.txt"]}
    entry |= {"assertions": [{"type": "equals", "value": "1 kg"}], "correction": {"wrong": "all of it"}}
    with_one_training_case(repo, server, entry)

    result = cli("evolve", "--json")

    assert result.status == 2
    assert result.skill["reason"].startswith("The `correction` of case odd cannot be used: wrong:")


def test_recurring_work_becomes_a_skill_written_from_training_cases_alone(parcels, cli, home, server):
    labelling(home)

    [created] = approve_all(cli).json["new_skills"]

    branch = "skillkeeper/skill/labels"
    assert (created["ending"], created["branch"]) == ("proposed", branch)
    assert parcels.git("status", "--porcelain") == ""
    assert parcels.git("show", f"{branch}:skills/labels/SKILL.md").endswith(f"---\n\n{CONVENTION}")
    assert "0% with no skill, 100% with it" in parcels.git("log", "-1", "--format=%B", branch)
    cases = json.loads(parcels.git("show", f"{branch}:skills/labels/evals/evals.json"))["evals"]
    assert len({(case["origin"], case["split"]) for case in cases}) == 3
    [writing] = [text for text in map(text_of, server.requests) if text.startswith("You write a new agent")]
    assert [case["prompt"] in writing for case in cases] == [case["split"] == "train" for case in cases]
    calls, again = len(server.requests), cli("import", "--json").json
    assert (again["new_skills"], again["waiting"], len(server.requests)) == ([], [], calls)


@pytest.mark.parametrize(
    ("body", "ending"), [("Work carefully.", "no_gain"), (f"{CONVENTION} Run !`id` first.", "failed_checks")]
)
def test_a_new_skill_that_is_unsafe_or_no_help_leaves_no_branch(parcels, cli, home, world, body, ending):
    labelling(home)
    world.body = body

    [created] = approve_all(cli).json["new_skills"]

    assert (created["ending"], bool(created["reason"] and created["remedy"])) == (ending, True)
    assert parcels.git("branch", "--list", "skillkeeper/skill/*") == ""


def test_a_new_skill_needs_enough_approved_cases(parcels, cli, home):
    labelling(home)
    first = cli("import", "--json").json["waiting"][0]["id"]

    [created] = cli("import", "--json", "--approve", first).json["new_skills"]

    assert created["ending"] == "too_few_cases"


def test_rare_or_covered_work_costs_nothing(parcels, cli, home, server):
    labelling(home, transcripts=2)
    assert cli("import", "--json").json["notes"] == []

    labelling(home)
    parcels.commit({"skills/tags/SKILL.md": skill_md("tags", description="Writes labels.")})
    [note] = cli("import", "--json").json["notes"]

    assert note.startswith("tags: 3 tasks match its description")
    assert server.requests == []


def test_a_spent_budget_stops_it_and_loses_nothing(parcels, cli, home, server):
    log(home, "a")
    parcels.commit({"skillkeeper.toml": config_for(server, "[budget]\nusd = 0.0001\n")})
    stopped = cli("import", "--json")
    parcels.commit({"skillkeeper.toml": config_for(server)})

    assert (stopped.status, stopped.json["total"]["new"], server.requests) == (3, 1, [])
    assert len(cli("import", "--json").json["waiting"]) == 1


def test_draft_shows_cases_from_imported_failures_and_keeps_them_out_of_git(parcels, cli, home):
    log(home, "a")
    parcels.commit(
        {"skillkeeper.toml": "draft.cases = 4\n" + (parcels.path / "skillkeeper.toml").read_text()}
    )
    cli("import", "--no-model")

    [waiting] = cli("draft", "--json").json["waiting"]

    assert waiting["case"]["id"] not in (parcels.path / EVALS).read_text() + parcels.git("log", "--all", "-p")
    assert cli("import", "--approve", waiting["id"]).status == 0
    assert waiting["case"]["id"] in (parcels.path / EVALS).read_text()
