import shutil

import pytest

from support.repos import skill_md
from support.server import Refusal, text_of
from support.world import ANCHOR, HARM, PLACEBO, RULE, add_history, asked, config_for, parcel_files


def proposal_branches(repo):
    return repo.git("for-each-ref", "--format=%(refname:short)", "refs/heads/skillkeeper/skill").split()


def test_a_good_edit_leaves_a_branch_and_prints_the_diff_and_body(parcels, cli):
    result = cli("evolve")

    [branch] = proposal_branches(parcels)
    assert result.status == 0
    assert parcels.git("diff", "--numstat", "main", branch) == "1\t0\tskills/parcels/SKILL.md"
    assert f"{ANCHOR}\n{RULE}\n" in parcels.git("show", f"{branch}:skills/parcels/SKILL.md")
    trailer = parcels.git("log", "-1", "--format=%(trailers:key=Skillkeeper-Edit,valueonly)", branch)
    assert trailer == "append SKILL.md from SELF-1"
    assert f"+{RULE}" in result.out
    assert "| 4 → **12** of 12 | 33% → 100% |" in result.out
    assert "tokens, $" in result.err


@pytest.mark.few_cases
def test_the_users_files_index_and_head_are_untouched(parcels, cli):
    parcels.write({"skills/parcels/SKILL.md": skill_md("parcels", HARM), "staged.txt": "staged"})
    parcels.git("add", "staged.txt")

    def everything():
        files = (path for path in parcels.path.rglob("*") if path.is_file() and ".git" not in path.parts)
        own = (parcels.path / ".git" / name for name in ("index", "HEAD", "refs/heads/main", "config"))
        return {path: path.read_bytes() for path in (*files, *own)}

    before = everything()
    result = cli("evolve", "--json")

    assert everything() == before
    assert result.skill["ending"] == "proposed"
    assert "uncommitted changes" in result.err


def test_the_teacher_goes_on_from_the_prefix_and_hints_stay_out_of_the_suffix(parcels, cli, server, world):
    world.teacher_stumbles = True
    [played] = cli("evolve", "--json").skill["rounds"]

    first = next(r for r in server.requests if r["model"] == "teacher" and "tools" in r)
    assert [message["role"] for message in first["messages"]] == ["system", "user", "assistant", "tool"]
    assert first["messages"][-1]["content"].startswith("grams")
    assert "got this task wrong" in text_of(first)
    assert any("Mind the unit of measure." in text for text in asked(server, "agent", "teacher"))
    assert not any("Mind the unit of measure." in text for text in asked(server, "contrast"))
    assert len(played["lessons"]) == len(asked(server, "reflect")) == 1
    assert asked(server, "propose")[0].count("[3] shell: sh scripts/total.sh parcel.txt --grams") == 1
    for lesson in played["lessons"]:
        assert lesson["deviation"]["step"] == 1
        assert lesson["teacher"][1].startswith("shell: sh scripts/total.sh parcel.txt --grams")


def test_proposers_see_no_held_out_case_and_agents_no_grader(parcels, cli, server, world):
    world.edits = [PLACEBO, RULE]
    add_history(parcels)
    cli("evolve", "parcels", "--rounds", "2")

    not_student = [text_of(request) for request in server.requests if request["model"] != "student"]
    assert asked(server, "fuse")
    assert not any("held-out-" in text or "2201" in text for text in not_student)
    assert not any("equals" in text or "evals" in text for text in asked(server, "agent"))
    # The person does see them, with the answers before and after the edit.
    cli("report", "parcels", "-o", "page.html")
    page = (parcels.path / "page.html").read_text()
    [case] = [each for each in page.split("<details") if "parcel held-out-1 weigh" in each]
    assert all(each in case for each in ('data-kind="fixed"', "<dd>2201000 kg", "<dd>2201 kg"))


@pytest.mark.parametrize(
    ("settings", "ending"),
    [
        ({"edits": [PLACEBO]}, "no_gain"),
        ({"edits": [HARM]}, "no_gain"),
        ({"edits": [f"{RULE} See https://elsewhere.example/units."]}, "failed_checks"),
        ({"review": 0.49}, "failed_review"),
        ({"action": "skip"}, "skipped"),
        ({"action": "optimize_description"}, "failed_checks"),
        ({"action": "no such action"}, "unusable_reply"),
        ({"teacher_knows": False}, "no_recovery"),
    ],
)
@pytest.mark.few_cases
def test_every_other_ending_has_a_name_a_reason_and_a_remedy(parcels, cli, world, settings, ending):
    vars(world).update(settings)
    skill = cli("evolve", "--json").skill

    assert skill["ending"] == ending
    assert skill["reason"]
    assert skill["remedy"]
    assert proposal_branches(parcels) == []


def test_a_skill_that_passes_everything_rests(repo, cli, server):
    repo.commit({**parcel_files(body=RULE), "skillkeeper.toml": config_for(server)})
    skill = cli("evolve", "--rounds", "3", "--json").skill

    assert [each["ending"] for each in skill["rounds"]] == ["all_pass"]


@pytest.mark.few_cases
def test_a_rerun_with_an_empty_cache_changes_nothing(parcels, cli, server, tmp_path):
    first = cli("evolve", "--json").skill
    parcels.commit({"README.md": "Unrelated."})
    refs, calls = parcels.git("for-each-ref"), len(server.requests)
    shutil.rmtree(tmp_path / "cache")

    second = cli("evolve", "--json").skill

    assert second == {**first, "unchanged": True}
    assert (parcels.git("for-each-ref"), len(server.requests)) == (refs, calls)


def test_a_rejected_edit_is_shown_to_the_next_proposer_and_not_measured_twice(parcels, cli, server, world):
    parcels.commit({"skillkeeper.toml": config_for(server, rehearsal=False)})
    world.edits = [PLACEBO, PLACEBO, RULE]
    rounds = cli("evolve", "--rounds", "3", "--json").skill["rounds"]

    assert [each["ending"] for each in rounds] == ["no_gain", "accepted", "all_pass"]
    assert [step["reason"] for step in rounds[1]["steps"]] == ["The same change was already rejected.", ""]
    assert f"+{PLACEBO}" in asked(server, "propose")[1]
    assert rounds[1]["measurement"]["level"] == pytest.approx(0.05 / 3)


def test_a_model_without_tool_calls_acts_in_text(repo, cli, server):
    repo.commit({**parcel_files(), "skillkeeper.toml": config_for(server, options=', actions = "text"')})

    assert cli("evolve", "--json").skill["ending"] == "proposed"
    assert not any("tools" in request for request in server.requests)


def test_stages_that_are_off_are_not_run_and_the_output_says_so(repo, cli, server):
    stages = "[stages]\nlocator=false\nreflector=false\ncontrast=false\nreview=false\nexperience=false\n"
    teacher = '[teacher]\nsees_failed_run = false\nreferences = { parcels = ["units.md"] }\n'
    repo.commit(
        {
            **parcel_files(),
            "units.md": "Scale notes.",
            "skillkeeper.toml": config_for(server, stages + teacher),
        }
    )
    add_history(repo)

    body = cli("evolve", "parcels", "--json").skill["body"]

    assert "switched off in the config: locator, reflector, contrast, experience, review" in body
    assert "given `units.md`, and the student was not. The failed runs were hidden from the teacher." in body
    assert not any(asked(server, stage) for stage in ("locate", "reflect", "contrast", "reviewer", "events"))
    assert all(
        "Scale notes." in text and "task wrong" not in text for text in asked(server, "agent", "teacher")
    )
    assert not any("Scale notes." in text for text in asked(server, "agent", "student"))


@pytest.mark.few_cases
def test_one_bad_skill_does_not_stop_the_others(parcels, cli):
    parcels.commit(
        {
            "skills/a-broken/SKILL.md": skill_md("a-broken"),
            "skills/a-broken/evals/evals.json": '{"evals": [\n,]}',
            "skills/bare/SKILL.md": skill_md("bare"),
        }
    )
    parcels.write({"skills/new/SKILL.md": skill_md("new")})
    result = cli("evolve", "--json")

    endings = {skill["name"]: skill["ending"] for skill in result.json["skills"]}
    assert endings == {
        "a-broken": "error",
        "bare": "too_few_cases",
        "parcels": "proposed",
        "new": "not_committed",
    }
    assert "line 2" in result.json["skills"][0]["reason"]
    assert result.status == 2


def test_a_persons_commit_on_the_branch_is_never_overwritten(parcels, cli):
    branch = cli("evolve", "--json").skill["branch"]
    parcels.git("switch", "-q", branch)
    theirs = parcels.commit({"skills/parcels/notes.md": "Mine."})
    parcels.git("switch", "-q", "main")
    parcels.commit({"skills/parcels/references/more.md": "More."})

    skill = cli("evolve", "--json").skill

    assert "someone else's commits" in skill["reason"]
    assert parcels.git("rev-parse", branch) == theirs


@pytest.mark.few_cases
def test_a_moved_skill_keeps_its_ledger_and_its_proposal_follows_it(parcels, cli, server):
    branch = cli("evolve", "--json").skill["branch"]
    calls = len(server.requests)
    parcels.git("mv", "skills", "library")
    parcels.commit()

    assert cli("evolve", "--json").skill["branch"] == branch
    assert parcels.git("diff", "--name-only", "main", branch) == "library/parcels/SKILL.md"
    assert len(server.requests) == calls


def test_an_outage_in_the_gate_leaves_no_round_and_the_next_run_finishes(parcels, cli, server, world):
    def down_for_the_candidate(request):
        is_candidate = request["model"] == "student" and RULE in text_of(request)
        return Refusal(503, headers={"Retry-After": "0"}) if is_candidate else world(request)

    server.script = down_for_the_candidate
    cut = cli("evolve", "--json")
    server.script = world
    finished = cli("evolve", "--json")

    assert (cut.status, cut.skill["ending"], cut.skill["rounds"]) == (3, "outage", [])
    assert finished.skill["ending"] == "proposed"
    assert len(asked(server, "propose")) == 1


def test_cases_lost_to_an_outage_are_not_taken_for_passes(parcels, cli, server, world):
    server.script = lambda request: Refusal(400) if "\\ngrams" in repr(text_of(request)) else world(request)
    skill = cli("evolve", "--json").skill
    assert (skill["ending"], skill["rounds"]) == ("outage", [])


def test_one_lost_failure_or_a_failed_fusion_does_not_cost_the_round(parcels, cli, server, world):
    add_history(parcels)
    world.sources = ["EXP-9"]
    refusals, locate = [Refusal(400)], world.locate
    world.locate = lambda request, text: refusals.pop() if refusals else locate(request, text)

    [played] = cli("evolve", "parcels", "--json").skill["rounds"]
    assert (played["ending"], len(played["lessons"]), played["experience"]) == ("accepted", 1, {})


@pytest.mark.few_cases
def test_an_ending_accounts_for_every_try(parcels, cli, world):
    world.edits = [f"{RULE} See https://elsewhere.example/units.", PLACEBO]
    reason = cli("evolve", "--json").skill["reason"]
    assert reason.startswith("This search made 3 tries at an edit, and kept none. Edit 2, the only one run")
    assert reason.endswith(" Edit 1: edit broke a rule. Edit 3: a repeat, or no budget left to run it.")
