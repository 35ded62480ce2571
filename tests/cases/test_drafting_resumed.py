"""Drafting that is cut short, and goes on in the next run, ends as it would have without the break."""

import itertools
import json
from collections import Counter

import pytest

from support.drafter import easy, hard, script_drafter
from support.repos import skill_md
from support.server import Refusal
from support.world import BODY, SCRIPT, asked, config_for


@pytest.fixture
def cut_short(repo, cli, server, world, monkeypatch):
    """Runs `draft` with a provider that fails once it has answered `answers` calls of `stage`."""
    monkeypatch.setattr("skillkeeper.cases.screening.near_copies", lambda _, new, old: [False] * len(new))
    monkeypatch.setattr("skillkeeper.models.embeddings.Embedder.probe", lambda _: None)

    def run(write, stage, answers):
        if write is easy:
            world.agent = lambda request, text: "7 kg"
        script_drafter(world, write)
        config = config_for(server, "concurrency = 1\n", drafting=True, audit=False)
        config = config.replace("patience_s = 0.2", "patience_s = 0.001")
        skill = {"SKILL.md": skill_md("parcels", BODY), "scripts/total.sh": SCRIPT}
        files = {f"skills/parcels/{name}": text for name, text in skill.items()}
        repo.commit({**files, "skillkeeper.toml": f"draft.cases = 4\nstages.experience = false\n{config}"})
        working, calls = getattr(world, stage), itertools.count()
        setattr(world, stage, lambda *call: working(*call) if next(calls) < answers else Refusal(503))
        assert cli("draft").status == 3
        setattr(world, stage, working)

    return run


@pytest.mark.parametrize(("stage", "answers"), [("agent", 5), ("cases", 3)])
def test_the_need_that_the_skill_fails_still_gets_its_cases(cut_short, repo, cli, server, stage, answers):
    cut_short(hard, stage, answers)

    cli("draft")

    cases = json.loads((repo.path / "skills/parcels/evals/evals.json").read_text())["evals"]
    failed = Counter(case["split"] for case in cases if case["id"].startswith("grams"))
    assert (len(cases), failed, len(asked(server, "needs"))) == (15, {"train": 5, "held-out": 5}, 1)


def test_the_easy_cases_from_before_the_break_help_to_show_that_a_skill_is_needless(cut_short, cli):
    cut_short(easy, "needs", 1)

    note = cli("draft", "--json").skill["note"]

    assert "of 10 drafted cases, it passed 10 without it and 10 with it. Kept 0 of 4 cases." in note


def test_a_plan_that_led_to_no_case_is_counted_and_is_not_paid_for_again(cut_short, repo, cli, server):
    cut_short(easy, "cases", 0)

    [draft] = repo.git("ls-tree", "-r", "--name-only", "skillkeeper/state", "drafts").split()
    assert json.loads(repo.git("show", f"skillkeeper/state:{draft}"))["usage"]["usd"] > 0
    cli("draft")
    assert len(asked(server, "needs")) == 2  # one for each of the two trial batches
