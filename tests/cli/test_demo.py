"""The demo's repository and wiring. A scripted server stands in for its model."""

import json
import re
import shutil
import tempfile
from datetime import date
from pathlib import Path

import pytest

from demo import SECOND_PART, has_a_reproduced_fix, outcome_of
from skillkeeper.cli.demo import PARTS
from skillkeeper.commands import demo
from skillkeeper.config import Config
from skillkeeper.git.repository import Repository
from skillkeeper.history.diffs import distillable
from skillkeeper.history.updates import read_history
from support.server import text_of
from support.world import edit

TEMPLATE = demo.template_folder()
CASES = json.loads((TEMPLATE / "skills/due-dates/evals/evals.json").read_text())["evals"]
ANSWERS = {case["prompt"]: case["assertions"][0]["value"][:10] for case in CASES}


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_the_history_has_two_corrections_and_ends_in_the_template():
    repository = Repository(demo.copy_template())

    updates = distillable(read_history(repository))
    assert sorted(each.skill for each in updates) == ["release-notes", "uptime-report"]
    assert set(repository.git("log", "--format=%an").split()) == {b"Skillkeeper"}
    assert repository.git("status", "--porcelain") == b""
    for file in TEMPLATE.glob("skills/*/SKILL.md"):
        assert (repository.root / file.relative_to(TEMPLATE)).read_text() == file.read_text()


def test_the_narration_names_what_the_config_switches_off():
    config, told = Config.load(demo.copy_template()), " ".join(part.words for part in PARTS)
    assert config.stages.off == tuple(re.findall(r"switched off: the (\w+)", told))
    assert config.experience.starter == ("leaves out the starter bank" not in told)


def test_no_training_task_holds_another_cases_answer():
    """A worked call that quoted such a task would be refused for copying an answer."""
    tasks = " ".join(case["prompt"] for case in CASES if case["split"] == "train")
    for day in map(date.fromisoformat, ANSWERS.values()):
        assert not re.search(rf"{day}|\b{day:%b}\w* {day.day}\b|\b{day.day} {day:%b}", tasks)


def test_it_fixes_mines_measures_and_reports(cli, server, world, shared_embeddings, tmp_path, monkeypatch):
    config = shutil.copytree(TEMPLATE, tmp_path / "template") / demo.DEMO_CONFIG
    scripted = f'"openai/small", api_base = "{server.url}", usd_per_million = [0, 0]'
    config.write_text(re.sub('"local/.*?"', scripted, config.read_text()))
    monkeypatch.setattr(demo, "template_folder", lambda: config.parent)
    rule = edit("Pass --business.", anchor="", example="", failures=[1])

    def agent(request, text):
        task = next(each for each in ANSWERS if each in text_of(request))
        answer = ANSWERS[task] if "--business" in text else "Soon."
        return answer if "tools" in request else {"tool": "answer", "text": answer}

    words = {"problem": "Agents guess the units that a script expects.", "change": "Explains it."}
    proposal = {"difference": "", "action": "improve_skill", "title": "Skip weekends", **words}
    world.agent, world.propose = agent, lambda *_: {"edits": [rule], **proposal}
    # As a small model did: it takes another skill's option for one of this skill's script.
    advice = rule | {"text": "Or run `python3 scripts/due.py --exclude 1`.", "sources": ["EXP-1"]}
    world.fuse = lambda *_: {"edits": [rule | {"sources": ["SELF-1"]}, advice], "change": "Blends."}

    shown = cli("demo", "--json")

    assert (shown.status, has_a_reproduced_fix(shown.json), shown.json["fix"]["spend"]) == (0, True, {})
    assert f"\n{SECOND_PART}" in shown.err
    assert (shown.json["mined"]["updates"], "drafted" in shown.err) == (2, False)
    # A small model pads an open list until its reply is cut off, and names entries that it was not shown.
    schemas = " ".join(map(str, server.requests))
    assert re.search(r"templates\W+type\W+string\W+maxItems\W+5", schemas)
    assert re.search(r"entries\W+items\W+enum\W+1\b", schemas)
    row = outcome_of(shown.json)
    assert (row["ending"], row["title"]) == ("proposed", "skillkeeper(due-dates): Skip weekends")
    assert (row["sources"], row["weight_on_experience"]) == (["SELF-1"], pytest.approx((0.5, 0.4)))
    assert "leaving out the advice from past changes" in shown.err
    assert "--exclude 1" not in shown.json["skills"][0]["body"]
    page = Path(shown.json["report"]["path"]).read_text()
    assert "ZoneInfo" in page
    assert "Skip weekends" in page
