import json
import re
import shutil
from collections import Counter

import pytest

from support.drafter import reviewed
from support.repos import Repo, skill_md
from support.world import BODY, RULE, SCRIPT, asked, config_for, drafted_case, edit, parcel_files

EVALS = "skills/parcels/evals/evals.json"


def bare(name="parcels", body=BODY):
    return {f"skills/{name}/SKILL.md": skill_md(name, body), f"skills/{name}/scripts/total.sh": SCRIPT}


@pytest.fixture
def start(repo, server, world, shared_embeddings):
    world.words_vary = True

    def commit(files=None, extra=""):
        config = config_for(server, extra, drafting=True, audit=False)
        repo.commit(
            {**(files or bare()), "skillkeeper.toml": f"draft.cases = 4\nstages.experience = false\n{config}"}
        )

    return commit


def entries(repo):
    return json.loads((repo.path / EVALS).read_text())["evals"]


def test_a_skill_with_no_evals_gets_a_measured_proposal_and_pays_once(
    start, repo, cli, server, world, tmp_path
):
    start()
    # The edit rewrites the passage that the failing cases rest on, which must not make them lapse.
    rewrite = edit(
        f"{RULE} Give the sum.", operation="replace", anchor="Answer with the total.", failures=[1]
    )
    propose = world.propose
    world.propose = lambda *asked: propose(*asked) | {"edits": [rewrite | {"example": ""}]}
    evolved = cli("evolve", "--json")
    skill, body = evolved.skill, evolved.skill["body"]

    assert (skill["ending"], repo.git("status", "--porcelain")) == ("proposed", "")
    assert repo.git("diff", "--name-only", "main", skill["branch"]) == "skills/parcels/SKILL.md"
    [draft] = repo.git("ls-tree", "-r", "--name-only", "skillkeeper/state", "drafts").split()
    cases = json.loads(repo.git("show", f"skillkeeper/state:{draft}"))["cases"]
    # Only four a side were asked for, but this student must gain five held-out cases to pass the gate.
    failed = Counter(case["split"] for case in cases if case["id"].startswith("grams"))
    assert min(failed["held-out"], failed["train"]) >= 5
    assert not any(case["id"].startswith("invented") for case in cases)
    held_out = [case["prompt"] for case in cases if case["split"] == "held-out"]
    count, [month] = len(held_out), cli("status", "--json").json["usd_by_month"].values()
    for said in (
        f"| {count - failed['held-out']} → **{count}** of {count} |",
        f"A model drafted all {count} ",
        f"All {count} were graded by code. The agent ran shell commands in all {count}. The checks",
        f"\\${month:.4f} in all: ",
        "for drafting cases and ",
    ):
        assert said in body
    assert "what it would do" not in body
    for stage in ("locate", "contrast", "propose"):
        assert asked(server, stage)
        assert not any(prompt in text for prompt in held_out for text in asked(server, stage))

    calls = len(server.requests)
    shutil.rmtree(tmp_path / "cache")
    assert cli("evolve", "--json").skill["commit"] == skill["commit"]
    assert len(server.requests) == calls

    repo.git("merge", "-q", skill["branch"])
    again = cli(*re.search(r"skillkeeper (eval skills/.*)", body)[1].split(), "--json").skill
    assert (again["verdict"], again["measurement"]["passed_after"]) == ("better", count)
    assert cli("check", "--json").skill["cases"] == 0
    cli("draft")
    assert [(each["id"], each["split"], each["written_by"]) for each in entries(repo)] == [
        (each["id"], each["split"], "model") for each in cases
    ]


def test_when_everything_passes_harder_cases_are_drafted_once(start, repo, cli, server):
    start(bare(body=BODY + RULE))

    result = cli("evolve", "--json")
    assert result.skill["ending"] == "all_pass"
    before, after = result.err.split("so harder cases are drafted and the search starts again")
    assert (before.count("all training cases pass"), after.count("all training cases pass")) == (1, 1)
    assert ["Find what is harder" in text for text in asked(server, "needs")] == [False, True]

    repo.commit(bare(body=f"{BODY}{RULE}\nBe brief.\n"))
    assert cli("evolve", "--json").skill["ending"] == "all_pass"
    assert len(asked(server, "needs")) == 2


def test_cases_lapse_with_the_passage_that_they_rest_on(start, repo, cli):
    start()
    before = cli("draft", "--json").skill["cases"]
    shutil.rmtree(repo.path / "skills/parcels/evals")
    repo.commit(bare(body=BODY.replace("Answer with the total", "Give the sum")))

    told = cli("evolve", "--dry-run", "--json").skill

    assert (before > 8, told["ending"]) == (True, "would_run")
    assert re.search(r"It would draft [1-4] cases, then search for an edit with 8", told["reason"])


def test_draft_adds_to_the_file_and_drops_what_is_useless(start, repo, cli, world):
    files = parcel_files(training=0, held_out=4)
    start(files)
    repeat = drafted_case(0) | {"prompt": "What does parcel held-out-1 weigh?"}
    broken = drafted_case(1) | {"checks": [{"type": "regex", "value": "("}]}
    escaping = drafted_case(2) | {"files": [{"path": "../SKILL.md", "content": "x"}]}
    secret = drafted_case(3) | {"expected_output": f"ghp_{'a1B2' * 9}"}
    unrunnable = drafted_case(4) | {"setup": ["exit 1"]}
    batches = [
        [drafted_case(5), drafted_case(6, total=7)],
        [repeat, broken],
        [escaping, secret],
        [unrunnable, drafted_case(7)],
    ]
    world.cases = lambda request, text: {"cases": batches.pop(0) if batches else []}
    audits = [[1]]
    world.audit = lambda request, text: {
        "unfair": [{"case": n, "reason": "No."} for n in audits.pop()] if audits else []
    }
    world.needs = lambda request, text: {
        "needs": [
            {
                "name": name,
                "basis": "Read parcel.txt",
                "need": name,
                "doubt": "",
                "past_fix": 0,
                "plan_only": False,
            }
            for name in "abcd"
        ]
    }
    repo.write({"skillkeeper.toml": (repo.path / "skillkeeper.toml").read_text() + "concurrency = 1\n"})

    told = cli("draft", "--json").skill

    for reason in (
        "Kept 1 of 8 cases.",
        "1 nearly copied another case.",
        "A reviewing model rejected 1 as unfair.",
        "3 had a format or a check that was not valid.",
        "The model passed 1 without the skill.",
        "1 could not be run.",
    ):
        assert reason in told["note"]
    cli("report", "-o", str(page := repo.path / ".git/page.html"))
    whys = page.read_text().split("Why dropped</dt><dd>")[1:]
    assert len(whys) == 5  # one that escapes its folder or holds a secret is only counted
    assert any(each.startswith("A reviewing model rejected it as unfair. No.") for each in whys)
    assert (repo.path / EVALS).read_text().startswith(files[EVALS].rpartition("}\n ]")[0])
    assert [(case["split"], case["prompt"]) for case in entries(repo)[4:]] == [
        ("train", drafted_case(7)["prompt"])
    ]
    assert cli("check", "--json").skill["queries"] == 4


def test_a_case_that_only_the_skill_gets_wrong_is_kept(start, repo, cli, world):
    start()
    numbers = iter(range(99))
    world.cases = lambda request, text: {
        "cases": [drafted_case(next(numbers), unit=1000, total=7), drafted_case(next(numbers), total=7)]
    }

    cli("draft")

    inputs = [(repo.path / "skills/parcels" / case["files"][0]).read_text() for case in entries(repo)]
    assert inputs
    assert all(text.startswith("grams") for text in inputs)


@pytest.mark.parametrize("shows_the_fix", [True, False])
def test_a_case_from_a_past_fix_must_fail_before_it_and_pass_after(
    start, repo, cli, world, server, shows_the_fix
):
    start()
    fix = repo.commit(bare(body=BODY + RULE), "Handle grams")
    world.need, world.drafts_grams = {"past_fix": 1, "plan_only": True}, shows_the_fix

    cli("draft")

    assert f"+{RULE}" in asked(server, "needs")[0]
    from_fix = [case for case in entries(repo) if case.get("origin") == f"commit {fix[:12]}"]
    assert len(from_fix) == 2 * shows_the_fix
    assert len({case["split"] for case in from_fix}) == shows_the_fix
    assert all(case["plan_only"] and "cannot reach the network" in case["prompt"] for case in from_fix)


def test_a_writer_that_cannot_draft_is_not_paid_again_until_it_is_changed(start, repo, cli, world, server):
    start()
    world.cases = lambda request, text: "I would rather not."

    first = cli("evolve", "--json").skill
    calls = len(server.requests)

    assert first["ending"] == "too_few_cases"
    assert "reply was in the wrong format" in first["reason"]
    assert (cli("evolve", "--json").skill["reason"], len(server.requests)) == (first["reason"], calls)
    config = (repo.path / "skillkeeper.toml").read_text()
    repo.commit({"skillkeeper.toml": config.replace("openai/student", "openai/another")})
    assert cli("evolve", "--dry-run", "--json").skill["ending"] == "would_run"


def test_the_budget_decides_which_skills_start_and_a_dry_run_says_so(start, repo, cli, server):
    huge = bare("a-huge", BODY + "Mind every one of these words. " * 9000)
    start(huge | bare("b") | bare("c", BODY + "Be brief.\n"), "[budget]\nusd = 0.95\n")

    dry = cli("evolve", "--dry-run", "--json")
    drafts = cli("draft", "b", "c", "--dry-run", "--json", "--budget", "0.5").json
    assert [(each["over_budget"], each["forecast"]["usd"] > 0) for each in drafts["skills"]] == [
        (False, True),
        (True, True),
    ]
    assert (drafts["workload"]["runs"], repo.git("status", "--porcelain")) == (2, "")
    covered = cli("init", "--json").json["coverage"]
    assert covered["workload"] == dry.json["workload"]

    assert [skill["ending"] for skill in dry.json["skills"]] == ["over_budget", "would_run", "not_started"]
    assert (server.requests, repo.git("branch", "--list", "skillkeeper/*")) == ([], "")
    assert (covered["skills"], covered["per_run"]) == (3, 1)

    real = cli("evolve", "a-huge", "b", "--json")
    assert (real.status, [skill["ending"] for skill in real.json["skills"]]) == (
        0,
        ["over_budget", "proposed"],
    )


def test_cases_are_never_written_through_a_link(start, repo, cli, tmp_path):
    outside = Repo(tmp_path / "outside")
    start()
    (repo.path / "skills/parcels/evals").symlink_to(outside.path)

    result = cli("draft", "--json")

    assert (result.status, "is a link" in result.skill["note"]) == (2, True)
    assert [each.name for each in outside.path.iterdir()] == [".git"]


def test_an_eval_file_that_git_ignores_is_never_overwritten(start, repo, cli):
    start(bare() | {".gitignore": "evals/\n", EVALS: "my own notes"})

    result = cli("draft", "--json")

    assert (result.status, "is ignored by git" in result.skill["note"]) == (2, True)
    assert (repo.path / EVALS).read_text() == "my own notes"


def test_a_subscription_is_forecast_in_calls(repo, cli):
    models = 'stages.audit = false\n[models]\nstudent = "claude-code/haiku"\nteacher = "claude-code/sonnet"\n'
    repo.commit(bare("a") | bare("b") | {"skillkeeper.toml": models})

    first, second = cli("evolve", "--dry-run", "--json").json["skills"]

    assert (first["ending"], second["ending"], first["forecast"]["usd"]) == ("would_run", "not_started", 0)
    assert 200 < first["forecast"]["cli_calls"] <= 400


def test_the_rollouts_that_picked_a_case_do_not_score_it(start, cli, world):
    start()
    numbers, seen, agent = iter(range(99)), set(), world.agent
    world.cases = lambda request, text: {"cases": [drafted_case(next(numbers), total=7) for _ in range(4)]}

    def unlucky_at_first(request, text):
        if "Has no instructions." not in text and (prompt := request["messages"][1]["content"]) not in seen:
            seen.add(prompt)
            return "No idea."
        return agent(request, text)

    world.agent = unlucky_at_first
    cli("draft")

    assert cli("eval", "--json").skill["score"] > 0.9


def test_inputs_whose_names_git_ignores_still_load(start, cli):
    start(bare() | {".gitignore": "*.txt\n"})

    drafted = cli("draft", "--json").skill["cases"]

    assert cli("check", "--json").skill["cases"] == drafted > 0


def test_a_fix_is_drawn_on_once(start, repo, cli, world, server):
    start()
    repo.commit(bare(body=BODY + RULE), "Handle grams")
    world.need = {"past_fix": 1}
    cli("draft")
    kept = [case for case in entries(repo) if "origin" in case]
    repo.commit({EVALS: json.dumps({"evals": kept})})

    assert cli("draft", "--json").skill["cases"]
    assert [case for case in entries(repo) if "origin" in case] == kept
    assert cli("check").status == 0


def test_a_need_with_unfair_cases_is_given_up_and_the_next_batch_is_told_why(start, repo, cli, world, server):
    start()
    world.audit = lambda request, text: {
        "unfair": [
            {"case": n, "reason": "Nobody uses grams."} for n, case in reviewed(text) if '"grams' in case
        ]
    }

    cli("draft")

    assert not any(case["id"].startswith("grams") for case in entries(repo))
    first, *_, last = asked(server, "cases")
    assert ("Nobody uses grams." in first, "Nobody uses grams." in last) == (False, True)
