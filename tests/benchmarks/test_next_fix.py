import json
import re
import subprocess
import tomllib
from collections import Counter
from datetime import date

import pytest
from click.testing import CliRunner

from next_fix import arms
from next_fix.__main__ import main
from next_fix.clones import Clones, git
from next_fix.dataset import read_lines
from next_fix.lanes import assign
from next_fix.product import bank_without, skillkeeper
from next_fix.records import Results
from skillkeeper.config import Config
from skillkeeper.errors import UsageError
from support.repos import Repo, skill_md
from support.server import ModelServer, Refusal, text_of

FAULT = "The maintainer's own sentence."
WEIGHT = {"file": "SKILL.md", "quotation": "Weigh in stones.", "fault": "The scales show kilograms."}


def invented(number):
    return {"file": "SKILL.md", "quotation": "Tape the lid.", "fault": f"Invented fault {number}."}


def written(file, *lines):
    common = {"repo": "acme/post", "parent": "a" * 40, "fix_commit": "b" * 40, "files": [], "fault": FAULT}
    file.write_text("".join(json.dumps(common | line) + "\n" for line in lines))
    return file


class Bench:
    """Two skills, each with a fault that the next commit fixes."""

    def __init__(self, folder):
        self.repo, self.out = Repo(folder / "acme+post"), folder / "out"
        self.clones = Clones(f"{folder}/{{owner}}+{{name}}")

        def skills(unit):
            body = f"Weigh in {unit}.\nTape the lid.\n"
            return {f"skills/{name}/SKILL.md": skill_md(name, body) for name in ("parcels", "letters")}

        self.first = self.repo.commit({"README.md": "Post.\n"})
        commits = {"parent": self.repo.commit(skills("stones"))}
        commits["fix_commit"] = self.repo.commit(skills("kilos"))
        self.repo.git("tag", "v2")
        self.data = written(
            folder / "fixes.jsonl",
            {**commits, "oracle": "b", "skill_path": "skills/parcels", "files": ["skills/parcels/SKILL.md"]},
            {**commits, "oracle": "d", "skill_path": "skills/letters", "files": ["skills/letters/SKILL.md"]},
        )

    def __call__(self, command, *more, status=0):
        clones = [] if command == "table" else ["--clones", self.clones.pattern]
        done = CliRunner().invoke(main, [command, str(self.data), "--out", str(self.out), *clones, *more])
        assert done.exit_code == status, (done.output, done.exception)
        assert (FAULT in done.output) == ("--explain" in more)
        return done.stdout

    def rows(self, part, **wanted):
        rows = json.loads(self("table", "--json"))["both"][part]
        return {row["arm"]: row for row in rows if wanted.items() <= row.items()}


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def reader(request):
    text = text_of(request)
    items = list(enumerate(re.split(r"^# Item \d+$", text, flags=re.MULTILINE)[1:], 1))
    if not items:
        return {"faults": [invented(1), WEIGHT]}

    def answer(item):
        if FAULT in text:
            found = re.search(r"Finding (\d+).*kilograms", item)
            return {"finding": found and int(found[1])}
        labels = ("wrong", "right") if "proposed fix" in text else ("false", "real")
        return {"label": labels["kilograms" in item]}

    return {"answers": [{"item": number, "reason": "Seen.", **answer(item)} for number, item in items]}


@pytest.fixture
def model():
    server = ModelServer(reader)
    yield server
    server.close()


def test_a_checkout_has_the_past_and_nothing_that_leads_to_the_fix(bench):
    line = read_lines(bench.data)[0]
    fixed = bench.repo.git("rev-parse", "HEAD:skills/parcels/SKILL.md")
    with bench.clones.checkout(line) as root:
        objects = git(root, "cat-file", "--batch-all-objects", "--batch-check")
        assert git(root, "rev-list", "--all").split() == [line.parent, bench.first]
        assert line.fix_commit not in objects
        assert fixed not in objects
        assert subprocess.run(["grep", "-rqF", str(bench.repo.path), root]).returncode == 1
        assert "stones" in (root / "skills/parcels/SKILL.md").read_text()


def test_a_file_that_the_clone_lacks_costs_only_that_file(bench):
    blob = bench.repo.git("rev-parse", "HEAD:README.md")
    (bench.repo.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
    with bench.clones.checkout(read_lines(bench.data)[0]) as root:
        assert {path.name for path in root.iterdir()} == {".git", "skills"}


def test_the_halves_are_even_by_kind_and_share_no_skill(tmp_path):
    given = [{"oracle": "abcd"[n % 4], "skill_path": f"{n}/skill-{n // 3}"} for n in range(24)]
    lines = read_lines(written(tmp_path / "fixes.jsonl", {"oracle": "g"}, *given))
    assert lines[0].number == 2
    assert set(Counter((line.kind, line.half) for line in lines).values()) == {3}
    assert len({(line.skill, line.half) for line in lines}) == 8


def test_no_lane_gets_two_versions_of_a_skill_even_in_separate_runs(tmp_path):
    paths = ("a/big", "b/big", "small", "tiny", "c/big")
    lines = read_lines(written(tmp_path / "f", *({"oracle": "b", "skill_path": path} for path in paths)))
    lanes, memory = [("w1", "r1"), ("w2", "r2")], tmp_path / "lanes.json"

    def numbers(lines, lanes):
        plan = assign(lines, lanes, lambda line: {1: 90, 2: 50}.get(line.number, 10), memory)
        return [[line.number for line in each] for each in plan.values()]

    with pytest.raises(UsageError, match="at least 3"):
        numbers(lines, lanes)
    assert numbers(lines[:4], lanes) == [[1], [2, 3, 4]]
    assert numbers(lines[1:3], lanes) == [[], [2, 3]]
    with pytest.raises(UsageError, match="another version of big"):
        numbers(lines[4:], lanes)
    with pytest.raises(UsageError, match="in two lanes"):
        numbers(lines[2:3], [("w3", "r3"), ("w4", "r3")])


def test_the_launcher_hides_what_the_bank_drew_from_a_repository(bench, tmp_path):
    def ids(bank):
        return {entry.id for summary in bank.summaries for entry in summary.entries}

    whole, less = bank_without("acme/post"), bank_without("Obra/superpowers")
    assert "obra/superpowers" in whole.model_dump_json()
    assert "obra/superpowers" not in less.model_dump_json()
    (tmp_path / "bank.json").write_text(less.model_dump_json())
    shown = skillkeeper(
        bench.repo.path, ["bank"], tmp_path / "cache", tmp_path / "log", tmp_path / "bank.json"
    )
    assert set() < {entry["id"] for entry in shown["entries"]} <= ids(less) < ids(whole)


def test_a_skill_that_does_not_load_still_has_its_keyless_findings(bench):
    parent = bench.repo.commit({"skills/parcels/SKILL.md": "Weigh it.\n"})
    written(bench.data, {"oracle": "a", "parent": parent, "skill_path": "skills/parcels"})
    bench("keyless")
    run = Results(bench.out).finished("keyless", read_lines(bench.data)[0])
    assert [each.file for each in run.findings if "front matter" in each.fault] == ["SKILL.md"]


def test_a_prompt_prefers_the_files_that_the_skill_names():
    texts = {"SKILL.md": "See z.md.", "a.md": "a" * 8, "b.md": "b", "z.md": "z" * 8}
    assert [*arms.files_that_fit(texts, 20)] == ["SKILL.md", "z.md", "b.md"]


def test_both_arms_are_matched_and_verified_blind_and_a_failure_is_no_miss(bench, model, monkeypatch):
    configs = []

    def audit(root, arguments, *_):
        configs.append(Config.model_validate(tomllib.loads((root / "skillkeeper.toml").read_text())))
        sixth = WEIGHT | {"evidence": "EVIDENCE", "fix": {"title": "Use kilos", "diff": "+Weigh in kilos."}}
        findings = [*(invented(n) | {"proof": "suspected"} for n in range(2, 7)), sixth]
        spend = {role: {"calls": 1, "usd": 0.125} for role in ("writer", "reviewer")}
        notes = ["The audit was not finished."] * ("letters" in arguments[1])
        skill = {"path": arguments[1], "unread": [], "notes": notes, "findings": findings}
        return {"skills": [skill], "spend": spend}

    monkeypatch.setattr(arms, "skillkeeper", audit)
    bench("audit", "--lane", f"{model.url},{model.site}/reviewer", status=3)
    assert configs[0].models.of("reviewer").api_base == f"{model.site}/reviewer"
    assert configs[0].models.of("writer").usd_per_million == (2, 10)
    assert abs((configs[0].environment.as_of - date.today()).days) <= 1

    for command in ("prompt", "match", "verify") * 2:
        bench(command, "--lane", model.url)
    asked = [text_of(request) for request in model.requests]
    assert len(asked) == 2 + 1 + 3
    assert not any(re.search("EVIDENCE|suspected|audit|prompt", text) for text in asked[2:])
    assert [FAULT in text for text in asked] == [False, False, True, False, False, False]
    assert [("kilos" in text) for text in asked[3:]] == [False, True, False]

    recall = bench.rows("recall", kind="b to d")
    assert [recall["audit"][key] for key in ("found", "of", "failed")] == [0, 1, 1]
    assert [recall["prompt"][key] for key in ("found", "of", "recall")] == [2, 2, "100% (34-100)"]
    assert (recall["keyless"]["not run"], recall["keyless"]["recall"]) == (2, None)
    findings = bench.rows("findings")
    assert [(findings[arm]["real"], findings[arm]["false"]) for arm in ("audit", "prompt")] == [
        (0, 5),
        (2, 2),
    ]
    assert bench.rows("fixes")["audit"]["right"] == 1
    assert bench.rows("cost")["audit"]["median $"] == 0.25
    assert "| b to d | prompt | 2 | 2 |" in bench("table")
    assert "false finding in SKILL.md: Invented fault 1." in bench("table", "--half", "both", "--explain")


@pytest.mark.parametrize("reply", [Refusal(500), "I found nothing.", {"faults": [{"file": "SKILL.md"}]}])
def test_a_failed_request_is_tried_again_by_the_next_run(bench, model, reply):
    model.script = lambda _: reply
    bench("prompt", "--lane", model.url, "--lines", "1", status=3)
    assert bench.rows("cost")["prompt"].items() >= {"failed": 1, "not run": 1, "median $": None}.items()
    model.script = reader
    bench("prompt", "--lane", model.url, "--lines", "1")
    assert bench.rows("recall", kind="b")["prompt"].items() >= {"failed": 0, "not matched yet": 1}.items()
