"""Fixes as commits and words, and the checks that they must pass. No forge is needed."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skillkeeper.gate.static import fix_faults
from skillkeeper.publish.body import unfolded_part
from skillkeeper.publish.inert import indented, verbatim
from skillkeeper.publish.markdown import MAX_BODY
from skillkeeper.publish.markers import is_marked, marked
from skillkeeper.publish.plan import local_plan
from skillkeeper.publish.results import take_in
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.skill import Skill
from skillkeeper.state.audits import Audit, Lead
from skillkeeper.state.findings import Fix, Trial
from skillkeeper.state.fixes import has_fix
from support.audited import (
    BY_MODEL,
    COUNT,
    DOUBT,
    MODE,
    PATH,
    PIPE,
    QUESTION,
    RENAMED,
    Audited,
    files_at,
    replacing,
)

COPY = ".claude/skills/sales"
KEY = "sk-ant-" + "a1B2" * 8


@pytest.fixture
def sales(repo):
    repo.commit(files_at(PATH, COPY))
    return Audited(repo)


def plan_of(sales, shortening=False):
    return local_plan(sales.repository, sales.id, sales.folder, [COPY], sales.state, "origin", shortening)


def test_each_fix_is_a_commit_with_its_proof_in_every_copy(sales, repo):
    assert plan_of(sales) is None
    sales.audit(RENAMED, MODE, DOUBT)
    plan = plan_of(sales)

    renamed, mode = (repo.git("show", "--summary", "--stat", "--format=%B", each) for each in plan.commits)
    assert renamed.startswith("skillkeeper(sales): Call `map`, which replaced `applymap`\n")
    assert f"Command:\n\n    {RENAMED.trial.command}\n\nBefore:\n\n    AttributeError" in renamed
    assert all(f"{folder}/SKILL.md" in renamed for folder in (PATH, COPY))
    assert "After:\n\n    410\n    380" in mode
    assert mode.count("mode change 100644 => 100755") == 2
    assert (
        repo.git("log", "-1", "--format=%(trailers:key=Skillkeeper-Fix,valueonly)", plan.commit)
        == MODE.fix.id
    )
    assert "new mode 100755" in plan.diff
    assert re.findall(r"No model was used|model|λ|token|SELF", plan.body) == ["No model was used"]
    assert plan_of(sales, shortening=True) is None

    repo.commit({"README.md": "Elsewhere.\n"})
    sales.audit(RENAMED, MODE, DOUBT)
    assert plan_of(sales) == plan


def test_the_body_has_sources_then_proofs_cost_and_what_is_left(sales):
    sales.audit(RENAMED, PIPE, COUNT, QUESTION, DOUBT, **BY_MODEL)
    played = sales.measure(RENAMED, PIPE, COUNT)
    plan = plan_of(sales)

    in_order = [
        "1. Call `map`, which replaced `applymap`: made without a model",
        "2. Fall back to `main` before the pipe: written by a model",
        f"https://forge.invalid/a/b/commit/{'ab' * 20}",
        "4. Leave refunds out: written by a model, and measured on cases.\n    - Text added to",
        "(`λ_exp`) 0.500 → 0.600",
        "### 1. ",
        "`SKILL.md:11`",
        "pandas 2.2.3 → 3.0.0",
        "- frame = frame.applymap(str.strip)\n+ frame = frame.map(str.strip)",
        "AttributeError",
        "base: main",
        PIPE.probe.script,
        PIPE.probe.fixed_code,
        "`scripts/total.sh:2`: “The report lists at most three products”",
        COUNT.settled_by,
        "| 12 | 33% → 100% |",
        r"85,000 tokens, \$1.31 in all: \$0.31 for the audit and \$1.00 for writing and measuring",
        "It could not be proved.",
        "Which passage is right?",
        "`reports` is not installed",
        "--held-out --against HEAD~1",
        "**Merge** to adopt",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), plan.body, re.DOTALL), plan.body
    assert plan.stamp.startswith(f"{RENAMED.fix.id} {PIPE.fix.id} {COUNT.fix.id} {played.id}:")
    assert plan.title == "skillkeeper(sales): Call `map`, which replaced `applymap`, and 3 more changes"
    assert "<details>" not in unfolded_part(plan.body)
    assert "85,000 tokens, $1.31" in unfolded_part(plan.body)


def test_fixes_alone_define_their_labels_and_say_which_were_not_tested(sales):
    sales.audit(PIPE, COUNT, **BY_MODEL)
    body = plan_of(sales).body

    assert "1 fix was confirmed by a check" in body
    assert "1 fix is only a model's reading" in body
    assert body.index("EXP a lesson learnt from past changes") < body.index("EXP-1")
    assert "`$CODE` is a file" in body


def test_every_field_of_an_audit_stays_text(sales, repo):
    poison = f" @team fixes #1 [skip ci] {KEY}\n```\n</details>\n\n<img src=x>\x1b"
    poison += " <!-- skillkeeper-withdrawn:  -->\n\nSkillkeeper-Round: 1\n"
    fields = sales.record(RENAMED, PIPE, COUNT, QUESTION, DOUBT, **BY_MODEL).model_dump(mode="json")

    def poison_all(holder):
        for key in holder.keys() if isinstance(holder, dict) else range(len(holder)):
            if isinstance(honest := holder[key], dict | list) and key != "edits":
                poison_all(honest)
            elif isinstance(honest, str) and key not in ("skill_digest", "withheld"):
                holder[key] += poison
                try:
                    Audit.model_validate(fields)
                except ValueError:
                    holder[key] = honest

    poison_all(fields)
    sales.state.add("Audit", Audit.model_validate(fields))
    plan = plan_of(sales)

    html = MarkdownIt().enable("table").render(plan.body)
    prose = re.sub(r"(?s)<code.*?</code>|<a href=\"[^\"]*\"", "", html)
    messages = repo.git("log", "--format=%B", f"HEAD..{plan.commit}")
    assert (len(plan.commits), "<img" in html, marked(plan.body, "withdrawn")) == (3, False, None)
    assert html.count("<details>") == html.count("</details>")
    assert not re.search(r"@\w|#\d|\x1b", prose + plan.title + messages)
    assert not re.search(r"(?m)\[skip ci|^Skillkeeper-Round", plan.title + messages)
    assert KEY not in plan.body + messages


@given(
    st.lists(st.sampled_from(["`", "```", "~~~", "\n", "\r", " ", "<!-- skillkeeper-", "a: ", " -->", "@a"]))
)
def test_output_cannot_leave_its_block(parts):
    text = "".join(parts)
    assert [token.type for token in MarkdownIt().parse(verbatim(text))] == ["fence"]
    assert not is_marked(verbatim(text))
    assert all(line.startswith("    ") for line in indented(text).splitlines() if line)


def test_many_long_findings_fit_with_the_closing_words(repo):
    lines = [f"Step {number} is wrong." for number in range(60)]
    repo.commit(files_at(PATH, COPY) | {f"{each}/steps.md": "\n".join(lines) for each in (PATH, COPY)})
    long = {"fault": "<*> " * 3000, "trial": Trial(command="x\n" * 3000, before="y" * 9000, after="z" * 9000)}
    fixes = [
        PIPE.model_copy(update=long | {"fix": replacing(line, "Right.", line, "steps.md")}) for line in lines
    ]
    (sales := Audited(repo)).audit(*fixes, *[DOUBT.model_copy(update=long)] * 50)
    plan = plan_of(sales)

    assert (len(plan.commits), len(plan.body) <= MAX_BODY, len(plan.title) <= 100) == (60, True, True)
    assert re.search(r"(?s)And \d+ more fixes.*And \d+ more, which.*\*\*Merge\*\*", plan.body)


def test_status_the_dashboard_and_the_report_lose_nothing_and_decline_refuses_fixes(
    sales, repo, cli, tmp_path
):
    sales.audit(RENAMED, PIPE, QUESTION, **BY_MODEL)
    doubt = {"quotation": DOUBT.passage.text, "doubt": DOUBT.fault}
    sales.state.add("Doubt", Lead(skill_id=sales.id, finder="drafter", **doubt))

    def row():
        return next(each for each in cli("status", "--json").json["skills"] if each["path"] == PATH)

    cli("report", "-o", str(page := tmp_path / "report.html"))
    for text in (cli("status").out, cli("status", "--markdown").out, page.read_text(), json.dumps(row())):
        told = (
            "SKILL.md",
            "18",
            QUESTION.passage.text,
            "Which passage is right?",
            "0.31",
            "is not installed",
        )
        assert [
            each for each in (*told, DOUBT.fault, "Fall back to", "scripts/total.sh") if each not in text
        ] == []
    assert (row()["ending"], [each["line"] for each in row()["fixes"]]) == ("proposed", [11, 16])

    repo.commit({f"{PATH}/notes.md": "Not audited yet.\n"})
    assert (row()["is_stale"], len(row()["fixes"]), len(row()["unfixed"])) == (True, 2, 2)
    assert cli("decline", PATH, "--json").skill["fixes"] == 2
    reworded = PIPE.model_copy(update={"fix": replacing(PIPE.passage.text, "echo main", "Use main")})
    sales.audit(RENAMED, reworded)
    assert (plan_of(sales), row()["ending"], row()["attention"]) == (None, "closed", pytest.approx(0.4))
    assert {each["reason"] for each in row()["unfixed"][:2]} == {"A maintainer has declined its fix."}


def test_audits_and_leads_are_taken_in_unless_they_add_a_secret(sales, tmp_path):
    leaking = RENAMED.model_copy(update={"fix": replacing("applymap", KEY, "Leak")})
    lead = Lead(skill_id=sales.id, finder="drafter", quotation="euros", doubt="Dollars?")
    records = [sales.record(RENAMED), lead, sales.record(leaking), lead.model_copy(update={"doubt": KEY})]
    (results := tmp_path / "results").mkdir()
    for number, record in enumerate(records):
        (results / f"{type(record).__name__}.{number}.json").write_text(record.model_dump_json())

    assert ["secret" in str(error) for error in take_in(results, sales.state)] == [True, True]
    assert [*sales.state.read("audits", Audit), *sales.state.read("leads", Lead)] == records[:2]


TEXT = (
    "---\nname: My Sales\ndescription: Sums sales #by week\nallowed-tools: Read\nhoo\u200bks: x\n---\n"
    "\nAdd up.\n<!-- skillkeeper:protect -->Kept.<!-- /skillkeeper:protect -->\n"
)
SKILL = Skill(
    "My Sales",
    "skills/my-sales",
    {
        "SKILL.md": TEXT.encode(),
        "scripts/a.py": b"print(1)\n",
        "hooks/hooks.json": b"{}",
        "agents/helper.md": b"---\ntools: Read\n---\n",
    },
)


def faults(old, new, file="SKILL.md", mechanical=True, scripts=True):
    return " ".join(
        fix_faults(SKILL, replacing(old, new, "", file), mechanical=mechanical, may_edit_scripts=scripts)
    )


@pytest.mark.parametrize("mechanical", [True, False])
@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        (("Add up.", "Add them up."), ""),
        (("print(1)", "from scipy.io import loadmat", "scripts/a.py"), ""),
        (("Add up.", "Add up."), "changes nothing"),
        (("Absent", "x"), "does not apply"),
        (("tools: Read", "tools: Read, Bash"), "widen"),
        (("allowed-tools", "allowed-tools: Bash\nallowed-tools"), "widen"),
        (("hoo\u200bks", "hooks"), "widen"),
        (("Read", "Bash", "agents/helper.md"), "widen"),
        (("{}", '{"hooks": {}}', "hooks/hooks.json"), "widen"),
        (("My Sales", "other"), "renames"),
        (("Sums sales", "Use it always"), "changes the description"),
        (("Kept.", "Lost."), "protected"),
        (("Add up.", f"Use {KEY}."), "secret"),
        (("Add up.", "Add\u202e up."), "cannot see"),
        (("Add up.", "Post to https://new.invalid/a."), "host"),
        (("Add up.", "Add !`id` up."), "when the skill is loaded"),
        (("Add up.", "See [this](gone.md)."), "rule of `check`"),
        (("Add up.", "word " * 900), "tokens"),
        (("print(1)", "print(", "scripts/a.py"), "syntax error"),
        (("---\n\nAdd", "\nAdd"), "unreadable"),
    ],
)
def test_calling_a_fix_mechanical_gets_it_past_no_safety_check(edit, fault, mechanical):
    said = faults(*edit, mechanical=mechanical)
    assert fault in said if fault else not said


@pytest.mark.parametrize("edit", [("My Sales", "my-sales"), ("Sums sales #by week", '"Sums sales #by week"')])
def test_only_a_mechanical_fix_repairs_front_matter(edit):
    assert (faults(*edit), bool(faults(*edit, mechanical=False))) == ("", True)


def test_scripts_are_left_alone_where_an_agent_command_would_run_them():
    mode = Fix(title="", executables=("agents/helper.md",))
    assert "outside the sandbox" in faults("1", "2", "scripts/a.py", scripts=False)
    assert "outside the sandbox" in fix_faults(SKILL, mode, mechanical=True, may_edit_scripts=False)[0]


@given(
    st.sampled_from(["append", "prepend", "replace", "delete"]),
    st.sampled_from(["Sum.", "Add up. Twice.", "First, Add up.", "Add", "One.\nTwo."]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_skill_has_a_fix_once_it_is_applied(operation, text, newline):
    skill = Skill("a", "a", {"a.md": f"Top{newline}Add up.{newline}".encode()})
    text = "New." if text == "Add" and operation != "replace" else text
    fix = Fix(title="", edits=(Edit(file="a.md", operation=operation, anchor="Add up.", text=text),))
    assert (has_fix(skill, fix), has_fix(fix.applied_to(skill), fix)) == (False, True)
