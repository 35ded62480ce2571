"""`report`, from real state branches. One launch of Chromium looks at every page."""

import html
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from skillkeeper.evolvers.pivot.contrast import lesson_of
from skillkeeper.evolvers.pivot.teacher import Recovery
from skillkeeper.git.commits import patch_of
from skillkeeper.git.repository import Repository
from skillkeeper.history.updates import read_history
from skillkeeper.models.budget import Usage
from skillkeeper.publish.report import page as rendering
from skillkeeper.publish.report.differences import against, diff_files
from skillkeeper.publish.report.steps import Fork
from skillkeeper.rollouts.reporting import case_outcome, case_report, record_of_cases
from skillkeeper.rollouts.trajectory import Grade, Rollout, Step, Trajectory, answer_step
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from skillkeeper.state.case_reports import CaseReports
from skillkeeper.state.drafts import TOO_EASY, Draft
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.proposal import Deviation
from skillkeeper.state.rounds import Round
from skillkeeper.state.spend import Spend
from skillkeeper.state.store import State
from skillkeeper.state.visits import Visit
from support import searched
from support.browser import chromium, observe
from support.repos import skill_md

[STORED] = (Path(__file__).parents[1] / "state/format-1/ledger").rglob("*.json")
OBSERVER = Path(__file__).with_name("report_observer.html").read_text()
KEY = "sk-ant-" + "a1B2" * 8
HOSTILE = (
    "\"'></title></style></pre></svg><script>top.ran = 1</script><img src=/loaded onerror='top.ran = 1'>"
    "`<iframe src=/loaded>` {{ 7 * 7 }} \u202e\u2066\u200f\x1b\x00\U000e0041 " + "w" * 300
)


class Book:
    """A repository of skills, and its state branch."""

    def __init__(self, repo, *names):
        repo.commit({f"skills/{name}/SKILL.md": skill_md(name) for name in names})
        self.ids = {Path(path).name: id_ for path, id_ in read_history(Repository(repo.path)).ids.items()}
        self.state, self.count = State(Repository(repo.path), "origin"), 0

    def fields(self, name, file=STORED, **changes):
        """Of a round that an earlier release stored."""
        self.count += 1
        stored = json.loads(file.read_text())
        stored["setup"] |= {"skill_id": self.ids[name], "inputs": str(self.count)}
        return {**stored, "id": f"{self.count:x}", "at": f"2027-01-{self.count:02}T00:00:00Z", **changes}

    def play(self, name, **changes):
        self.add(record := Round(**self.fields(name, **changes)))
        return record

    def add(self, *records):
        self.state.add("Record", *records)


@pytest.fixture
def book(repo):
    return Book(repo, "uptime", "idle")


@pytest.fixture
def page(cli):
    def written(*arguments):
        result = cli("report", *arguments)
        assert result.status == 0, result.err
        return Path(result.out.strip()).read_text()

    return written


def cases_in(played, text):
    mismatch = {"expected": text, "found": text}
    runs = [
        {"version": "edited", "outcome": "failed", "answer": text, "mismatches": [mismatch], "note": text}
    ]
    outcomes = ("failed", "failed", "passed", "broken")
    cases = [{"id": text, "task": text, "why": text, "outcome": each, "runs": runs} for each in outcomes]
    return CaseReports(skill_id=played.setup.skill_id, of=played.id, cases=cases)


def draft_of(skill_id, text):
    case = {"prompt": text, "expected_output": text, "assertions": [text, {"type": text}], "basis": text}
    kept = {**case, "id": "kept", "files": {"<b>.txt": text}, "setup": [text]}
    about = {"skill_id": skill_id, "skill_digest": "", "writer": text, "fault": text}
    queries = [{"query": text, "should_trigger": True, "split": "train"}]
    return Draft(**about, cases=[kept], easy=[{**case, "id": "easy"}], dropped={TOO_EASY: 2}, queries=queries)


def words(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", page)).split())


def test_by_default_the_work_tree_is_untouched_and_the_path_stays_the_same(repo, book, cli):
    book.play("uptime")
    first, told = cli("report"), cli("report", "--json").json

    assert repo.git("status", "--porcelain", "--ignored") == ""
    assert first.out == f"{told['path']}\n"
    assert (told["rounds"], told["skills"]) == (1, cli("status", "--json").json["skills"])
    assert [each["ending"] for each in told["skills"]] == ["accepted", "not_run"]


def test_skills_and_the_file_can_be_chosen(repo, book, cli, page):
    repo.commit({"skillkeeper.toml": 'exclude = ["idle"]\n'})
    repo.write({"skills/new/SKILL.md": skill_md("new")})

    assert "skills/idle" not in page()
    assert "skills/idle" in page("idle", "-o", "out/page.html")
    assert "skills/uptime" not in (repo.path / "out/page.html").read_text()
    assert "skills/new is left out until it is committed" in cli("report").err
    for arguments, cause in ((["uptim"], "Did you mean `uptime`?"), (["-o", "skills"], "Is a directory")):
        result = cli("report", *arguments)
        assert (result.status, cause in result.err) == (2, True)


def test_an_old_record_shows_its_figures_failures_and_sources(repo, book, page):
    repo.git("remote", "add", "origin", "https://forge.invalid/team/skills.git")
    book.play("uptime")
    book.add(Spend(usage=Usage(usd=1.5)), Spend(usage=Usage(usd=0.25)))
    shown = page()

    for expected in (
        "42% → 100% on 12 cases",
        "+58 points 95% interval +35 to +82",
        "Rules for edits passed",
        "does no harm 1.00",
        "sign-in-may-exclusion goes wrong at step 3, located by a model",
        "3 shell · score 0.47 goes wrong here",
        "2 earlier steps, not kept",
        "0.500 → 0.400",
        "$1.75",
    ):
        assert expected in words(shown)
    assert shown.count("<mark> --weight degraded=0.3</mark>") == 5  # the diff, and four teachers
    assert 'href="https://github.com/github/awesome-copilot/commit/4e8726dd50652c9d' in shown
    assert 'href="https://forge.invalid/team/skills/commit/292315e413261b87' in shown
    assert re.search(r'class="interval" x1="50.00%" y1="23.51%" x2="50.00%" y2="0.00%"', shown)


def test_a_search_shows_its_steps_and_leads_with_what_it_breaks(book, page):
    measured = book.fields("uptime", searched.STORED)["measurement"] | {"broken": ["x"], "left_out": 3}
    book.play("uptime", file=searched.STORED, measurement=measured, review=None)
    shown = words(page())

    for expected in (
        "Convert grams breaks cases",
        "It breaks 1 held-out case that did well before: x The budget reached only 12 of 15",
        "Review by a model undecided The reviewer gave no usable reply",
        "2 of 3 tries kept",
        "1 Convert grams dropped; fixed 0 of 6 tried",
        "This round moved it 0.500 → 0.600",
        "Round 1: 0.500 Now: 0.600",
    ):
        assert expected in shown


def test_a_search_that_kept_nothing_shows_no_gate(book, page):
    steps = book.fields("uptime", searched.STORED)["steps"][:1]
    nothing = dict.fromkeys(("proposal", "review", "measurement"))
    book.play("uptime", file=searched.STORED, steps=steps, ending="no_gain", experience={}, **nothing)
    shown = words(page())
    assert ("How the edit was tested" in shown, "0 of 1 try kept" in shown, "0.500 → 0.400" in shown) == (
        False,
        True,
        True,
    )


def test_a_refusal_shows_and_turns_the_attention_round(book, page):
    played = book.play("uptime")
    assert "Waiting for review" in page()
    about = {"skill_id": book.ids["uptime"], "pull": 7}
    book.add(
        Feedback(key="a", kind="comment", text=f"Not our policy. {KEY}", **about),
        Feedback(key="b", kind="closed", rounds=(played.id,), **about),
    )
    shown = words(page())

    assert "Waiting for review" not in shown
    assert "a maintainer closed it in #7" in shown
    assert "Not our policy. <secret>" in shown
    assert "Round 1: 0.500 Now: 0.600" in shown


def test_a_users_correction_is_not_shown_as_a_run_that_passed(book, page):
    lesson = book.fields("uptime")["lessons"][0]
    book.play("uptime", lessons=[lesson, {**lesson, "teacher": ["user: No, weigh it."]}])
    shown = words(page())
    assert (shown.count("Teacher, passed"), shown.count("Its user's correction")) == (1, 1)


def test_an_edit_that_was_merged_by_hand_waits_no_longer(repo, book, page):
    added = book.play("uptime").edits[0].text
    repo.commit({"skills/uptime/SKILL.md": skill_md("uptime", added)})
    assert "Waiting for review" not in page()


@pytest.mark.parametrize(
    ("ending", "absent", "results"),
    [
        ("failed_checks", "proposal review measurement", ["failed", "not run", "not run"]),
        ("failed_review", "measurement", ["passed", "failed", "not run"]),
        ("too_few_cases", "review measurement", ["passed", "not run", "undecided"]),
        ("no_gain", "", ["passed", "passed", "failed"]),
        ("no_recovery", "proposal review measurement", []),
    ],
)
def test_the_gate_shows_where_an_edit_stopped(book, page, ending, absent, results):
    book.play("uptime", ending=ending, **dict.fromkeys(absent.split()))
    assert re.findall(r'<h4>[\w ]+ <span class="badge \w+">([\w ]+)', page()) == results


def test_old_rounds_shrink_to_a_line_and_then_to_a_count_unless_all_is_asked_for(book, page, monkeypatch):
    rounds = [Round(**book.fields(name, ending="no_gain")) for name in ("idle", *["uptime"] * 15)]
    book.add(*rounds, *(cases_in(each, f"Answer {each.id}.") for each in rounds))

    def parts(shown):
        return shown.count('<details class="round"'), shown.count('class="round line"')

    usual, whole = page(), page("uptime", "--full")
    assert (parts(usual), parts(whole)) == ((2, 11), (15, 0))
    assert set(re.findall(r"Answer (\w+)\.", usual)) == {rounds[0].id, rounds[-1].id}
    assert len(set(re.findall(r"Answer (\w+)\.", whole))) == 15
    assert "not listed: rounds 3. skillkeeper report skills/uptime --full" in words(usual)
    monkeypatch.setattr(rendering, "DETAIL_BYTES", 1)
    assert parts(crowded := page()) == (1, 12)
    assert "The last 1 skill below has only lines" in words(crowded)


def test_a_record_of_cases_is_redacted_and_bounded_and_keeps_failures_first():
    def report(number):
        trajectory = Trajectory(steps=(answer_step(f"{KEY} {'long ' * 200}"),), ending="answered")
        runs = {"original": [Rollout(trajectory=trajectory, grade=Grade(score=number < 399))]}
        case = Case(str(number), "task " * 200, ())
        return case_report(case, case_outcome(case, runs, (), ()), runs)

    record = record_of_cases("s", "1", map(report, range(400)))

    assert (record.cases[0].id, len(record.cases) + record.left_out) == ("399", 400)
    assert len(text := record.model_dump_json()) < 401_000
    assert KEY not in text


def test_a_lesson_keeps_a_redacted_task_and_the_end_of_the_prefix():
    steps = [Step(tool="shell", arguments={"command": f"try {n} {KEY}"}, observation="no") for n in range(14)]
    failed = Rollout(trajectory=Trajectory(steps=steps, ending="step_limit"), grade=Grade(score=0))
    case = Case(id="a", prompt=f"Use {KEY}. " + "More. " * 500, assertions=())
    deviation = Deviation(step=7, found_by="model", scores=[n / 100 for n in range(14)])
    skill = Skill("a", "a", {"SKILL.md": skill_md("a").encode()})
    lesson = lesson_of(skill, Recovery(case, failed, deviation, (answer_step("Done."),)), None)

    assert lesson.task.startswith("Use <secret>.")
    assert len(lesson.task) < 700
    assert (lesson.student_omitted, lesson.teacher_omitted) == (2, 0)
    assert [(step.number, step.action.start, step.score) for step in Fork.of(lesson).prefix] == [
        (n + 1, f"try {n} <secret>", n / 100) for n in range(2, 7)
    ]


LINES = st.lists(
    st.sampled_from(["a b", "a c", "", "-- a/x", "++ b/x", "@@", "diff --git a/x b/x"]), max_size=3
)


@given(LINES, LINES)
def test_a_diff_shows_both_versions_whatever_their_lines_look_like(old, new):
    before, after = ("".join(f"{line}\n" for line in lines).encode() for lines in (old, [*new, "end"]))
    files = diff_files(patch_of("one two.md", before, after) + patch_of("new.md", None, b"x\r\n"))

    assert [name for name, _ in files] == ["one two.md", "new.md"]
    for kinds, version in ((("same", "removed"), old), (("same", "added"), [*new, "end"])):
        assert ["".join(line.text) for line in files[0][1] if line.kind in kinds] == version


@given(st.text("ab -", max_size=12), st.text("ab -", max_size=12))
def test_marking_loses_nothing_and_leaves_only_what_is_shared(one, other):
    ours, theirs = against(one, other), against(other, one)
    assert "".join(ours) == one
    assert (ours.start, ours.end) == (theirs.start, theirs.end)


def poison(fields, node):
    """Every string that the record accepts in its place becomes hostile."""
    for key, value in list(node.items() if isinstance(node, dict) else enumerate(node)):
        if isinstance(value, dict | list):
            poison(fields, value)
        elif isinstance(value, str):
            node[key] = HOSTILE
            try:
                Round(**fields)
            except ValidationError:
                node[key] = value


def add_hostile_records(repo, book):
    fields, skill_id = book.fields("uptime"), book.ids["uptime"]
    fields["setup"] |= {"copies": [""]}
    fields["steps"] = [
        *book.fields("uptime", searched.STORED)["steps"][:2],
        {"ending": "skipped", "reason": ""},
    ]
    fields["measurement"] |= {"broken": [""], "unsettled": [""], "interval": [-1e308, 1e308]}
    fields["lessons"][0] |= {"task": "", "prefix": [""]}
    fields["lessons"][1]["deviation"] |= {"step": -(10**12), "scores": [1e308, -1e308]}
    poison(fields, fields)
    fields["diff"] = f"diff --git a/x b/{HOSTILE}\n@@ {HOSTILE}\n-a {HOSTILE}\n+b {HOSTILE}\n"
    fields["lessons"][2]["student"] = [f"{HOSTILE}: {HOSTILE}\n-> {HOSTILE}"]
    origins = fields["experience"]["EXP-1"]["origins"]
    origins += [
        {**origins[0], "source": each} for each in ("javascript:top.ran=1", f"http://a.invalid/{HOSTILE}")
    ]
    book.add(
        Round(**fields),
        last := Round(**{**fields, "ending": "failed_checks", "proposal": None}),
        cases_in(last, HOSTILE),
        draft_of(skill_id, HOSTILE),
        Visit(skill_id=skill_id, ending=HOSTILE, reason=HOSTILE, remedy=HOSTILE),
        *(Feedback(skill_id=skill_id, key=kind, kind=kind, text=HOSTILE) for kind in ("comment", "edited")),
    )
    repo.commit({"skills/<img src=x>\u202e/SKILL.md": skill_md(json.dumps(HOSTILE[:60]))})


def test_in_a_browser_it_fits_loads_nothing_and_keeps_hostile_text_as_text(repo, book, page, tmp_path):
    chromium()
    site = tmp_path / "site"
    page("-o", str(site / "empty.html"))
    book.add(cases_in(book.play("uptime"), "An answer."), draft_of(book.ids["uptime"], "A task."))
    book.add(Visit(skill_id=book.ids["idle"], ending="too_few_cases", reason="", remedy="Add cases."))
    page("-o", str(site / "real.html"))
    add_hostile_records(repo, book)
    hostile = page("-o", str(site / "hostile.html"), "--full")
    seen, asked = observe(site, OBSERVER)
    views = seen["views"]

    assert (seen["ran"], asked) == (False, {"/empty.html", "/real.html", "/hostile.html"})
    for name, view in views.items():
        assert (view["overflow"], view["live"], view["dangling"]) == (0, 0, []), name
        assert view["background"] == ("rgb(246, 246, 243)" if "1200" in name else "rgb(17, 20, 23)")
    assert "Nothing has been run yet" in views["empty 360"]["text"]
    assert "skills/idle" in views["empty 360"]["text"]
    assert (views["real 1200"]["sideBySide"], views["real 360"]["sideBySide"]) == (True, False)
    for width in (1200, 360):
        assert views[f"real {width}"]["filtered"] == {
            "skills": {"review": ["review"], "unblock": ["unblock"], "all": ["unblock", "review"]},
            "cases": {
                "broken": ["broken"],
                "failed": ["failed", "failed"],
                "passed": ["passed"],
                "drafted": ["drafted", "drafted"],
                "dropped": ["dropped"],
                "all": ["drafted", "dropped", "drafted", "failed", "failed", "passed", "broken"],
            },
        }
    text = views["real 1200"]["text"]
    assert text.index("Waiting for review") < text.index("Add cases.") < text.index("Where each skill stands")
    assert "The model passed it without the skill." in text
    assert "1 more case cannot be shown" in text
    assert views["real 1200"]["opened"] == ["dashboard-week-availability", "sign-in-may-exclusion"]
    assert len(views["real 1200"]["deviations"]) == 4
    assert "report svc-68" in views["real 1200"]["deviations"][0]
    assert "dropped; fixed 0 of 6 tried" in views["hostile 360"]["text"]
    assert views["hostile 1200"]["schemes"] == ["http:", "https:", "inner:"]
    assert views["hostile 1200"]["text"].count("<script>top.ran = 1</script>") > 100
    assert "{{ 7 * 7 }} [U+202E][U+2066][U+200F][U+001B][U+0000][U+E0041]" in views["hostile 1200"]["text"]
    assert {character for character in hostile if not character.isprintable()} == {"\n"}
