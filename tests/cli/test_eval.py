"""How `eval` explains failures, `eval --baseline`, and what `eval --against` says of a gain with a break."""

import json
import os
import re
from pathlib import Path

import pytest

from support.fake_clis import FakeCli, claude_result, said_by
from support.repos import skill_md
from support.server import Call, text_of
from support.world import config_for

SECRET = "The word is marzipan."


def write_skill(repo, config, prompts=("Which word?",), body=SECRET):
    passes = [{"type": "contains", "value": "marzipan"}]
    cases = [{"id": f"c{n}", "prompt": each, "assertions": passes} for n, each in enumerate(prompts)]
    files = {
        "skills/s/SKILL.md": skill_md("s", body),
        "skills/s/evals/evals.json": json.dumps({"evals": cases}),
    }
    repo.write({**files, "skillkeeper.toml": config})


def shell_agent(script):
    return f"[agent]\ncommand = {json.dumps(['sh', '-c', script])}\n"


# The job is JSON on stdin.
READS_THE_SKILL = (
    r"""job=$(cat); text=$(cat "$(echo "$job" | sed 's/.*"skill_dir": "\([^"]*\)".*/\1/')/SKILL.md")"""
)


def test_without_the_skill_no_copy_of_it_is_in_reach_and_the_cache_keeps_the_tokens(repo, cli, server):
    write_skill(repo, config_for(server))
    copies = {".claude/skills/s/SKILL.md": skill_md("s", f"{SECRET} An older copy."), "shared/w.txt": SECRET}
    repo.write({**copies, "README.md": "The rest of the repository."})
    (repo.path / "skills/s/w.txt").symlink_to("../../shared/w.txt")

    def student(request):
        if "tools" in request and len(request["messages"]) <= 2:
            return Call("shell", {"command": "grep -rhs -e marzipan -e 'The rest' /skill/ /repository"})
        return request["messages"][-1]["content"]

    server.script = student
    first = cli("eval", "skills/s", "--baseline", "--json")
    calls, again = len(server.requests), cli("eval", "skills/s", "--baseline", "--json").skill

    baseline = first.skill["baseline"]
    aided, unaided = baseline["with_skill"], baseline["without_skill"]
    assert (aided["score"], unaided["score"], aided["steps"], unaided["steps"]) == (1, 0, 2, 2)
    assert (baseline["helped"], baseline["hurt"], first.skill["rollouts"]) == (["c0"], [], 2)
    assert "The rest of the repository." in [each["messages"][-1]["content"] for each in server.requests]
    spent = first.json["spend"]["student"]
    [greeting] = [each for each in server.requests if "tools" not in each]
    assert (
        aided["input_tokens"] + unaided["input_tokens"] == spent["input_tokens"] - len(text_of(greeting)) // 4
    )
    assert aided["tokens"] == aided["input_tokens"] + aided["output_tokens"] > unaided["tokens"]
    [helped], [helped_again] = baseline.pop("compared"), again["baseline"].pop("compared")
    assert (helped["change"], helped["other"]["transcript"]) == (
        "helped",
        helped_again["other"]["transcript"],
    )
    assert (again["baseline"], again["cached"], len(server.requests)) == (baseline, 2, calls)


def test_an_agent_command_that_prints_only_its_answer_has_unknown_tokens_and_steps(repo, cli):
    write_skill(repo, shell_agent(f'{READS_THE_SKILL}; echo "$text"'))

    unknown = {"tokens": None, "input_tokens": None, "output_tokens": None, "steps": None}
    assert cli("eval", "--baseline", "--json").skill["baseline"]["with_skill"] == {
        "score": 1,
        "passed": 1,
        **unknown,
    }
    assert (
        "without the skill: 0 passed, score 0%, tokens unknown, steps unknown\n"
        in cli("eval", "--baseline").out
    )


def test_an_agent_commands_trajectory_gives_its_tokens_and_steps(repo, cli):
    turn = {"source": "agent", "message": "marzipan", "tool_calls": [{"function_name": "search"}]}
    metrics = {"total_prompt_tokens": 1200, "total_completion_tokens": 34}
    repo.write(
        {"run.json": json.dumps({"schema_version": "ATIF-v1.4", "steps": [turn], "final_metrics": metrics})}
    )
    write_skill(repo, shell_agent("cat run.json"))

    assert (
        "with the skill:    1 passed, score 100%, 1,234 tokens a case, 2.0 steps a case\n"
        in cli("eval", "--baseline").out
    )


def test_an_agent_cli_gives_its_tokens_from_the_cache_too(repo, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'fake'}:{os.defpath}")
    for name in ("HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN", raising=False)
    loaded = said_by("user", "<command-message><command-name>/candidate:s</command-name>", isReplay=True)
    FakeCli(tmp_path / "fake").will(loaded, claude_result("marzipan 6283"))  # the number passes the probe
    write_skill(repo, '[models]\nstudent = "claude-code"\n')

    for cached in (0, 2):
        skill = cli("eval", "--baseline", "--json").skill
        assert (skill["baseline"]["without_skill"]["tokens"], skill["cached"]) == (1050, cached)


def test_runs_that_are_lost_without_the_skill_give_no_baseline(repo, cli):
    write_skill(repo, shell_agent(f'{READS_THE_SKILL}; echo "$text" | grep marzipan'))

    result = cli("eval", "--baseline", "--json")

    assert (result.status, result.skill["score"]) == (3, 1)
    assert result.skill["baseline"]["without_skill"]["score"] is None
    assert [(each["version"], each["loss"]) for each in result.skill["lost"]] == [("none", "crash")]


def test_each_kind_of_failure_is_explained_with_a_transcript_also_from_the_cache(repo, cli, server):
    key = "sk-ant-" + "a1B2" * 8
    write_skill(repo, config_for(server))
    checks = [
        *[{"type": "equals", "value": "yes"}] * 3,
        {"type": "command", "value": "cat; python3 -c 'raise SystemExit(\"Bad total\")'"},
        "It is polite.",
    ]
    cases = [{"id": f"c{n}", "prompt": f"Task {n}", "assertions": [each]} for n, each in enumerate(checks)]
    repo.write({"skills/s/evals/evals.json": json.dumps({"evals": cases})})

    def model(request):
        if "It is polite." in text_of(request):
            return {"rulings": [{"number": 1, "evidence": "It is curt.", "holds": False}]}
        looks = "Task 0" in text_of(request) and len(request["messages"]) <= 2
        return Call("shell", {"command": f"echo looked {key}"}) if looks else f"No.\x1b[2J {key}"

    server.script = model
    cli("eval")
    calls, told = len(server.requests), cli("eval", "--show", "3").out

    assert len(server.requests) == calls
    assert told.startswith("s: 0 of 5 cases passed, score 0%")
    assert re.findall(r"Case (\w+)", told) == ["c0", "c3", "c4"]
    for expected in (
        "Task 0",
        "The judge said: It is curt.",
        "status 1 and printed:",
        "2 more failed: c1, c2",
    ):
        assert expected in told
    assert re.search(r"printed:\n +No.* <secret>\n +Bad total\n +Transcript", told)
    first, *_, everything = (Path(each).read_text() for each in re.findall(r"/\S+\.txt", told))
    assert "the result\n    looked <secret>" in first
    assert len(re.findall(r"Case c\d", everything)) == 5
    assert not any(key in text or "\x1b" in text for text in (told, first, everything))
    assert "Your last eval on this machine" in report_of(repo, cli)


def report_of(repo, cli):
    repo.commit()
    return Path(cli("report").out.strip()).read_text()


def test_a_case_that_the_skill_makes_worse_shows_both_answers(repo, cli):
    script = 'case "$text" in *Mumble*) echo mumble;; *) echo marzipan;; esac'
    write_skill(repo, shell_agent(f"{READS_THE_SKILL}; {script}"), body="Mumble.")

    told = cli("eval", "--baseline").out

    assert re.search(r"(?s)With the skill it failed.*mumble.*Without the skill it passed.*marzipan", told)
    assert "Answer\n    marzipan" in Path(re.findall(r"/\S+\.txt", told)[1]).read_text()


@pytest.mark.parametrize(("critical", "verdict"), [(False, "better, but breaks 1 case,"), (True, "worse,")])
def test_a_gain_with_a_break_says_so_first(repo, cli, critical, verdict):
    script = 'case "$job $text" in *Odd*Old.*|*Even*New.*) echo marzipan;; *) echo no;; esac'
    prompts, config = ["Odd", *(f"Even {n}" for n in range(10))], shell_agent(f"{READS_THE_SKILL}; {script}")
    write_skill(repo, config, prompts, "Old.")
    evals = json.loads((repo.path / "skills/s/evals/evals.json").read_text())
    evals["evals"][0]["critical"] = critical
    repo.commit({"skills/s/evals/evals.json": json.dumps(evals)})
    repo.write({"skills/s/SKILL.md": skill_md("s", "New.")})

    told = cli("eval", "--against", "HEAD", "--show", "2").out
    first, second, *_ = told.splitlines()

    assert "1 → 10 of 11 cases passed" in first
    assert re.search(r"c0 .*: broken by the change\n.*Odd\n.*Now it failed.\n +Answer: +no\n", told)
    assert re.search(r"In the earlier version it passed.\n +Answer: +marzipan\n", told)
    assert ("c1 (" in told, "9 more fixed by the change: c2," in told) == (True, True)
    assert first.startswith(f"s: {verdict}")
    assert ("One break is allowed for 5 cases fixed" in first, second) == (not critical, "  broken: c0")


def test_neither_a_cases_name_nor_an_answer_leaks_a_secret_or_commands_a_ci_runner(repo, cli):
    key = "sk-ant-" + "a1B2" * 8
    write_skill(repo, shell_agent(r"printf 'No.\n::error::a ##[error]b'"))
    case = {"id": f"{key}\n::error::c", "prompt": "Go.", "assertions": [{"type": "equals", "value": "yes"}]}
    repo.write({"skills/s/evals/evals.json": json.dumps({"evals": [case]})})

    told = cli("eval").out

    assert r"Case <secret>\n::error::c (" in told
    assert " : :error::a ## [error]b\n" in told
