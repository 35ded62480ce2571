import json
import shutil
import signal
import subprocess
import sys
import time

import pytest

from support.repos import skill_md
from support.server import Call, Refusal, text_of
from support.world import HARM, RULE, config_for, parcel_files

AGENT = """
import json, os, pathlib, sys, time
job = json.load(sys.stdin)
workspace, skill = pathlib.Path(job["workspace"]), pathlib.Path(job["skill_dir"])
exec(job["prompt"])
"""


def write_skill(repo, config, *cases):
    evals = json.dumps({"evals": [{"id": n, "prompt": p, "assertions": a} for n, (p, a) in enumerate(cases)]})
    files = {"s/SKILL.md": skill_md("s", "A telling phrase."), "s/references/a.md": "A reference phrase."}
    repo.write({**files, "s/evals/evals.json": evals, "agent.py": AGENT, "skillkeeper.toml": config})


def own_agent(extra=""):
    return f"[agent]\ncommand = {json.dumps([sys.executable, '-I', '-S', 'agent.py'])}\n{extra}"


def scores(result):
    return [case["score"] for case in result.skill["cases"]]


def test_each_assertion_holds_fails_and_negates(repo, cli):
    task = """(workspace / "out.md").write_text("# Title")
(workspace / "link").symlink_to(os.path.abspath("agent.py"))
print('{"a": {"b": [1, 2], "c": true}, "d": 0}')"""
    pairs = [
        ({"type": "contains", "value": '"d": 0'}, {"value": '"D"'}),
        ({"type": "equals", "value": '{"a": {"b": [1, 2], "c": true}, "d": 0}\n'}, {"value": "{"}),
        ({"type": "regex", "value": r"\[1, \d\]"}, {"value": "^a"}),
        ({"type": "json", "value": {"a": {"c": True}}}, {"value": {"a": {"c": 1}}}),
        ({"type": "file_exists", "path": "*.md"}, {"path": "link"}),
        ({"type": "file_contains", "path": "out.md", "value": "Title"}, {"value": "Body"}),
        ({"type": "command", "value": "test -f out.md && grep -q true"}, {"value": "test -f agent.py"}),
    ]
    cases = [
        (task, [{**assertion, "type": prefix + assertion["type"]}])
        for holding, change in pairs
        for assertion in (holding, holding | change)
        for prefix in ("", "not_")
    ]
    write_skill(repo, own_agent(), *cases)

    result = cli("eval", "--json")

    assert scores(result) == [1, 0, 0, 1] * len(pairs)
    told = [" ".join(case["mismatches"][0].values()) for case in result.skill["cases"] if not case["score"]]
    assert [*told[:2], *told[-6:]] == [
        'The answer does not contain "\\"d\\": 0". It has a match.',
        'The answer contains "\\"D\\"". Nothing in it matches.',
        "No file `*.md` exists. The workspace has `out.md`.",
        "A file `link` exists. The workspace has `out.md`.",
        'The file `out.md` does not contain "Title". `out.md` holds:\n# Title',
        'The file `out.md` contains "Body". `out.md` holds:\n# Title',
        "This command fails: test -f out.md && grep -q true It exited with status 0 and printed nothing.",
        "This command succeeds: test -f agent.py It exited with status 1 and printed nothing.",
    ]


def test_the_agent_command_gets_no_evals_and_only_the_variables_allowed(repo, cli, monkeypatch):
    monkeypatch.setenv("ALLOWED", "yes")
    monkeypatch.setenv("WITHHELD", "no")
    listing = "print(sorted(p.name for p in skill.iterdir()), os.getenv('ALLOWED'), os.getenv('WITHHELD'))"
    expected = [{"type": "equals", "value": "['SKILL.md', 'references'] yes None"}]
    write_skill(repo, own_agent('env = ["ALLOWED"]'), (listing, expected))

    assert cli("eval", "--json").skill["score"] == 1


def test_atif_is_read_and_a_crash_or_a_timeout_is_unscored(repo, cli):
    call = {"tool_call_id": "1", "function_name": "search", "arguments": {"q": "x"}}
    steps = [
        {"source": "user", "message": "Find x."},
        {
            "source": "agent",
            "message": "",
            "tool_calls": [call],
            "observation": {"results": [{"content": "42"}]},
        },
        {"source": "agent", "message": [{"type": "text", "text": "It is 42."}]},
    ]
    atif = f"print(json.dumps({ {'schema_version': 'ATIF-v1.4', 'steps': steps}!r}))"
    used = [{"type": "tool_used", "value": name} for name in ("search", "shell", "answer")]
    lenient = [{"type": "not_contains", "value": "x"}]
    cases = [
        (atif, [*used, {"type": "equals", "value": "It is 42."}]),
        ("1 / 0", lenient),
        ("time.sleep(60)", lenient),
    ]
    write_skill(repo, own_agent("timeout_s = 1"), *cases)

    result = cli("eval", "--json")

    assert scores(result) == [0.5, None, None]
    assert (result.skill["score"], result.skill["note"], result.status) == (
        None,
        "2 of 3 could not be scored.",
        3,
    )
    assert [(each["id"], each["loss"]) for each in result.skill["lost"]] == [("1", "crash"), ("2", "timeout")]
    assert "ZeroDivisionError" in result.skill["cases"][1]["unmet"][0]


def test_an_agent_command_that_never_works_is_an_error(repo, cli):
    write_skill(repo, own_agent(), ("1 / 0", [{"type": "contains", "value": "x"}]))
    assert cli("eval").status == 3
    repo.write({"skillkeeper.toml": '[agent]\ncommand = ["./missing"]'})
    assert "`./missing` cannot start" in cli("eval").err


def test_the_judge_is_blind_to_the_skill_and_its_failures_are_unscored(repo, cli, server):
    def script(request):
        text = text_of(request)
        if request["model"] == "student":
            reads = Call("read_file", {"path": "references/a.md"}, "The skill says: A telling phrase.")
            return reads if len(request["messages"]) == 2 and "tools" in request else "Done."
        rulings = [{"number": n, "evidence": "Seen.", "holds": n == 1} for n in (1, 2)]
        if "Down" in text:
            return Refusal(500, headers={"Retry-After": "0"})
        return {"rulings": rulings[:1] if "Garbled" in text else rulings}

    server.script = script
    write_skill(
        repo, config_for(server), *((task, ["Is polite", "Is short"]) for task in ("Fine", "Garbled", "Down"))
    )

    result = cli("eval", "--json")

    assert scores(result) == [0.5, None, None]
    assert result.skill["cases"][0]["unmet"] == ["Is short (Seen.)"]
    judged = [text_of(request) for request in server.requests if "Statements:" in text_of(request)]
    assert all("read_file: references/a.md" in text and "phrase" not in text for text in judged)


@pytest.mark.parametrize(("command", "calls"), [("echo again", 3), ("echo {turn}", 5)])
def test_an_agent_that_loops_or_runs_out_of_steps_has_failed(repo, cli, server, command, calls):
    server.script = lambda request: Call("shell", {"command": command.format(turn=len(request["messages"]))})
    write_skill(
        repo, config_for(server, "[agent]\nmax_steps = 5"), ("Go.", [{"type": "not_contains", "value": "x"}])
    )

    assert scores(cli("eval", "--json")) == [0]
    assert sum("tools" in request for request in server.requests) == calls


@pytest.mark.parametrize(
    ("before", "after", "verdict", "status"),
    [("Old.", RULE, "better", 0), (RULE, f"{RULE} {HARM}", "worse", 1), ("Old.", "New.", "inconclusive", 0)],
)
def test_eval_against_a_revision(parcels, cli, world, before, after, verdict, status):
    world.quick = verdict != "better"
    parcels.commit(parcel_files(body=before))
    parcels.write(parcel_files(body=after))
    result = cli("eval", "--against", "HEAD", "--held-out", "--json")

    assert (result.skill["verdict"], result.status) == (verdict, status)


def test_identical_versions_cost_nothing_to_compare(parcels, cli, server):
    skill = cli("--json", "eval", "--against", "HEAD").skill
    assert (skill["verdict"], skill["rollouts"], server.requests) == ("inconclusive", 0, [])


def test_a_timestamp_does_not_make_a_replay_count_twice(repo, cli):
    task = "print(time.time_ns(), workspace, 'new' in (skill / 'SKILL.md').read_text() or {passes})"
    cases = [(task.format(passes=n > 2) + " " * n, [{"type": "contains", "value": "True"}]) for n in range(6)]
    write_skill(repo, own_agent(), *cases)
    repo.commit()
    repo.write({"s/SKILL.md": skill_md("s", "All new.")})

    assert cli("eval", "--against", "HEAD", "--json").skill["verdict"] == "inconclusive"


def test_the_judge_rules_afresh_on_each_repeat_and_sees_the_cases_own_files(repo, cli, server):
    def script(request):
        if request["model"] == "student":
            command = (
                "head /skill/SKILL.md; echo; grep -n phrase /skill/references/a.md; echo Output of its own."
            )
            return Call("shell", {"command": command}) if len(request["messages"]) == 2 else "Done."
        return {"rulings": [{"number": 1, "evidence": "Seen.", "holds": False}]}

    server.script = script
    write_skill(repo, config_for(server), *((f"Task {n}", ["Is right"]) for n in range(4)))
    repo.commit()
    repo.write({"s/references/b.md": "New."})

    rollouts = cli("eval", "--against", "HEAD", "--json").skill["rollouts"]

    judged = [text_of(request) for request in server.requests if "Statements:" in text_of(request)]
    assert rollouts / 2 < len(judged) < rollouts  # only the two runs of a pair share a ruling
    assert all("\nOutput of its own." in text and " phrase." not in text for text in judged)


def test_answers_are_graded_as_they_were_given(repo, cli):
    leaks = [{"type": "not_contains", "value": "app:example@"}, {"type": "file_exists", "path": "out**/x"}]
    write_skill(repo, own_agent(), ("print('postgres://app:example@db/x')", leaks))
    assert scores(cli("eval", "--json")) == [0]


def test_a_missing_judge_is_found_before_any_skill_is_run(repo, cli):
    write_skill(repo, own_agent(), ("open('ran', 'w')", [{"type": "contains", "value": "x"}]))
    repo.write(
        {"z/SKILL.md": skill_md("z"), "z/evals/evals.json": '[{"prompt": "1", "assertions": ["Is 1"]}]'}
    )

    assert "No model is named for the judge" in cli("eval").err
    assert not (repo.path / "ran").exists()


def test_a_checkout_with_crlf_is_the_same_skill(parcels, cli):
    parcels.git("config", "core.autocrlf", "true")
    shutil.rmtree(parcels.path / "skills")
    parcels.git("checkout", "skills")

    assert b"\r\n" in (parcels.path / "skills/parcels/scripts/total.sh").read_bytes()
    assert cli("eval", "--against", "HEAD", "--json").skill["note"] == "The two versions are identical."


def test_a_renamed_skill_is_compared_with_its_old_self_and_a_critical_break_is_worse(repo, cli):
    task = "print('telling' in (skill / 'SKILL.md').read_text() or {spared})"
    write_skill(
        repo,
        own_agent(),
        *((task.format(spared=n), [{"type": "not_equals", "value": "0"}]) for n in range(5)),
    )
    evals = repo.path / "s/evals/evals.json"
    evals.write_text(evals.read_text().replace('"id": 0', '"critical": true, "id": 0'))
    repo.commit()
    repo.git("mv", "s", "t")
    repo.write({"t/SKILL.md": skill_md("t", "A phrase.")})

    result = cli("eval", "..", "--against", "HEAD", "--json", at=repo.path / "t/evals")
    assert (result.skill["verdict"], result.skill["measurement"]["broken"], result.status) == (
        "worse",
        ["0"],
        1,
    )


def test_repairing_an_unreadable_skill_is_not_an_error(repo, cli):
    write_skill(repo, own_agent(), ("print(1)", [{"type": "equals", "value": "1"}]))
    repo.commit({"s/SKILL.md": "No front matter."})
    repo.write({"s/SKILL.md": skill_md("s")})

    result = cli("eval", "--against", "HEAD", "--json")
    assert (result.status, result.skill["score"]) == (0, 1)


def test_an_interrupt_ends_a_running_agent_command(repo):
    write_skill(
        repo, own_agent(), ("open('started', 'w'); time.sleep(600)", [{"type": "equals", "value": "1"}])
    )
    with subprocess.Popen([sys.executable, "-m", "skillkeeper", "-C", repo.path, "eval"]) as child:
        while not (repo.path / "started").exists() and child.poll() is None:
            time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        assert child.wait(120) == 130
