"""How `status` is printed: runs under way, then the skills by what they need of a person."""

import shlex
from collections.abc import Sequence, Set

from skillkeeper.cli.annotations import plain_line
from skillkeeper.cli.faults import show_finding, show_gaps
from skillkeeper.cli.invocation import show
from skillkeeper.environments.wording import listed
from skillkeeper.progress.activity import roughly
from skillkeeper.publish.sections import RECHECK, Section, sections, tally
from skillkeeper.publish.standings import Standing
from skillkeeper.state.attention import START
from skillkeeper.state.endings import label_of
from skillkeeper.state.reservations import WorkflowRun
from skillkeeper.state.runs import LiveRun
from skillkeeper.state.store import now

MOST_SKILLS, MOST_FINDINGS, MOST_NAMED = 5, 3, 20
"""In a section, for a skill, and by name alone, when there are many skills."""
FEW_SKILLS = 10
SILENT_AFTER_S = 60


def show_runs(local: Sequence[LiveRun], elsewhere: Sequence[WorkflowRun]) -> None:
    for run in local:
        age, silence = ((now() - at).total_seconds() for at in (run.started, run.updated))
        since = f"{run.started.astimezone():%H:%M} ({roughly(age)} ago)"
        _line(f"Under way: `skillkeeper {run.command}`, process {run.pid}, since {since}")
        whole, *skills = run.activities
        _line("  " + "; ".join(filter(None, (str(whole), run.spend))))
        for skill in skills:
            _line(f"    {skill}")
        if silence > SILENT_AFTER_S:
            _line(f"  That was {roughly(silence)} ago. The process may be suspended.")
        show("")
    for each in elsewhere:
        _line(
            f"On another machine: workflow run {each.run} started at {each.started.astimezone():%H:%M} "
            f"({roughly((now() - each.started).total_seconds())} ago), and may spend ${each.usd:.2f}."
        )
        show("  It had not reported at your last `git fetch`. Its log shows what it is doing.\n")


def show_skills(rows: Sequence[Standing], in_full: bool, uncommitted: Set[str]) -> None:
    """`uncommitted` has the ids of the skills with such changes."""
    is_brief = not in_full and len(rows) > FEW_SKILLS
    is_cut = False
    for section in sections(rows, folds=is_brief):
        show(f"{section.title}\n{'-' * len(section.title)}")
        shown = section.rows[: MOST_SKILLS if is_brief else None]
        for row in shown:
            _show_skill(row, section, MOST_FINDINGS if is_brief else None, in_full)
        if others := section.rows[len(shown) :]:
            names = ", ".join(row.name for row in others[:MOST_NAMED])
            _line(f"And {len(others)} more ({tally(others)}): {names}{', ...' * (len(others) > MOST_NAMED)}")
        if section.folded:
            _line(section.folded_text)
        is_cut |= bool(others or section.folded)
        show("")
    if edited := [row.name for row in rows if row.id in uncommitted]:
        _line(
            f"This leaves out the uncommitted changes to {listed(edited)}. "
            "`skillkeeper audit --keyless` checks those."
        )
    if is_cut:
        show("`skillkeeper status SKILL` shows one skill in full, and `--all` every skill.")
    if rows and all(row.ending == "not_run" for row in rows):
        show("To start, run `skillkeeper evolve --keyless`, which proposes the fixes that need no model.")


def _show_skill(row: Standing, section: Section, most_findings: int | None, in_full: bool) -> None:
    _line(f"{row.name} ({row.path}): {label_of(row.ending)}. {row.reason}".rstrip())
    for line in filter(
        None, (row.dated * (in_full or row.is_stale), *row.cautions, _figures(row), row.search)
    ):
        _line(f"  {line}")
    findings = row.findings
    if findings and row.is_stale:
        show("  These lines may have moved, or been put right.")
    for each in findings[:most_findings]:
        show_finding(each, row.path, is_proposed=each in row.fixed.findings, with_evidence=in_full)
    if most_findings and (more := findings[most_findings:]):
        _line(f"  And {len(more)} more, which `skillkeeper status {shlex.quote(row.path)}` lists.")
    if not most_findings:
        show_gaps(row.fixed.audit, ())
    if not in_full and any(each.trial and each.finder != "check" for each in findings):
        _line(f"  `skillkeeper status {shlex.quote(row.path)}` shows the proof.")
    for action in _next_actions(row, section):
        _line(f"  Next: {action}")


def _figures(row: Standing) -> str:
    score = f"Before any edit it scored {row.score:.0%} on {row.scored_on}." if row.score is not None else ""
    spent = f"${row.usd:.2f} has been spent on it." * (row.usd >= 0.005)
    weight = f"Its edits give a weight of {row.attention:.2f} (attention) to advice from skills' histories."
    return " ".join(filter(None, (score, spent, weight * (row.attention != START))))


def _next_actions(row: Standing, section: Section) -> list[str]:
    action = section.next_action
    if row.needs == "review":
        branches = " and ".join(row.branches)
        decline = f"skillkeeper decline {shlex.quote(row.path)}"
        action = f"Merge the branch {branches} or its pull request, or run `{decline}`."
    recheck = RECHECK.replace("evolve`", f"evolve {shlex.quote(row.path)}`") * row.is_stale
    if row.needs == "recheck":
        return [recheck]
    return list(filter(None, (recheck, action, row.remedy if row.is_held_up or not action else "")))


def _line(text: str) -> None:
    show(plain_line(text))
