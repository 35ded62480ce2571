"""How `evolve` prints its results. What matters most comes last, where a terminal leaves it in view."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from skillkeeper.cli.annotations import plain_line
from skillkeeper.cli.faults import show_finding, show_gaps
from skillkeeper.cli.invocation import show
from skillkeeper.cli.proposal import show_proposal
from skillkeeper.environments.wording import listed
from skillkeeper.evolve.dry_run import Preview
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.evolve.workload import Workload, cost_in_words
from skillkeeper.models.budget import Usage, total_of
from skillkeeper.progress import counted
from skillkeeper.state.endings import ENDINGS, label_of

MOST_IN_FULL = 5
"""With more skills than this, those that ended alike share a line."""
_COSTS_DIFFER = "The cost above is this proposal's. The run's total adds a check that each model answers."
_FORESEEN = {"not_started": "The budget would be used up before their turn."}


def show_outcomes(outcomes: Sequence[Outcome], in_full: bool) -> None:
    if in_full or len(outcomes) <= MOST_IN_FULL:
        for each in sorted(outcomes, key=lambda each: (bool(each.plan), each.exit_status, each.path)):
            _show_in_full(each)
        return
    outcomes, names = sorted(outcomes, key=lambda each: each.path), _names(outcomes)
    others = [each for each in outcomes if not each.plan and not each.exit_status]
    # A skill with a fault and no proposal is named only among those that need a person.
    _show_folded(
        [each for each in others if not (each.ending == "audited" and each.fixed and each.fixed.left)], names
    )
    _show_unfixed(outcomes, names)
    if stopped := [each for each in outcomes if each.exit_status]:
        show("")
        _show_folded(stopped, names)
    _show_proposals(outcomes, names)
    show("\n`skillkeeper status SKILL` says more about a skill, and `skillkeeper report` has the evidence.")


def show_preview(preview: Preview, in_full: bool, is_whole: bool) -> None:
    outcomes, names = preview.outcomes, _names(preview.outcomes)
    taken = [each for each in outcomes if each.ending == "would_run"]
    if in_full or len(outcomes) == 1:
        for each in outcomes:
            _show_in_full(each)
    else:
        unpaid = (each for each in outcomes if not (each.ending == "would_run" and each.forecast))
        _show_folded(
            [replace(each, reason=_FORESEEN.get(each.ending, each.reason)) for each in unpaid], names
        )
        _show_taken([each for each in taken if each.forecast], preview, names)
    costs = [each.forecast for each in taken if each.forecast]
    show_totals(len({each.path for each in taken}), len(names), costs, preview.workload, is_whole)


def show_totals(taken: int, of: int, costs: Sequence[Usage], workload: Workload, is_whole: bool) -> None:
    """The end of a dry run: this run, and then all the work that there is."""
    total = total_of(costs)
    cost = f"for about {cost_in_words(total)}" + " at list prices" * bool(total.usd)
    skills = counted(of, "skill") if taken == of else f"{taken:,} of {counted(of, 'skill')}"
    show(f"\nThis run would take {skills}, {cost if total.calls else 'and call no model'}.")
    if workload.total.calls:
        show(workload.in_words("The whole repository" if is_whole else "What you chose"))
    if workload.runs > 1 and of > 1:
        show("To choose what comes first, name skills, or set `priority` in skillkeeper.toml.")


def _show_in_full(outcome: Outcome) -> None:
    plan, fixed = outcome.plan, outcome.fixed
    if plan and not outcome.unchanged:
        show_proposal(plan.diff, plan.title, plan.body)
        if outcome.worked:
            show(f"{_COSTS_DIFFER}\n")
        fixed = None if fixed and fixed.audit else fixed  # the body has told what an audit left
    ending = label_of(outcome.ending) + " (nothing has changed since)" * outcome.unchanged
    show(plain_line(f"{outcome.name} ({outcome.path}): {ending}. {outcome.reason} {outcome.remedy}".rstrip()))
    if plan:
        decline = f"skillkeeper decline {shlex.quote(outcome.path)}"
        for line in (
            *(f"warning: {harm}" for harm in plan.harms),
            f"branch: {plan.branch}",
            f"`skillkeeper report` has the evidence. To decline it, run `{decline}`.",
        ):
            show(plain_line(f"  {line}"))
    for finding in fixed.unfixed if fixed else ():
        show_finding(finding, outcome.path, is_proposed=False, with_evidence=False)
    show_gaps(fixed.audit if fixed else None, outcome.notes)


def _names(outcomes: Sequence[Outcome]) -> dict[str, str]:
    """By path. Namesakes go by their folders."""
    names = {each.path: each.name for each in outcomes}
    bearers = Counter(names.values())
    return {path: name if bearers[name] == 1 else path for path, name in names.items()}


def _show_folded(outcomes: Sequence[Outcome], names: dict[str, str]) -> None:
    """A line for each ending, the commonest first. Failures share one only if they have one cause."""
    groups = defaultdict(list)
    for each in outcomes:
        groups[each.ending, each.reason * (each.ending in ("error", "outage"))].append(each)
    for (ending, _), group in sorted(groups.items(), key=lambda pair: -len(pair[1])):
        reasons, remedies = {each.reason for each in group}, Counter(each.remedy for each in group)
        reason = reasons.pop() if len(reasons) == 1 else ENDINGS[ending].meaning
        who = listed([names[each.path] for each in group])
        show(plain_line(f"{label_of(ending).capitalize()}, {counted(len(group), 'skill')}: {who}"))
        show(plain_line(f"  {reason} {remedies.most_common(1)[0][0]}".rstrip()))


def _show_unfixed(outcomes: Sequence[Outcome], names: dict[str, str]) -> None:
    unfixed = Counter({names[each.path]: len(each.fixed.left) for each in outcomes if each.fixed})
    if total := unfixed.total():
        worst = listed([f"{name} ({count})" for name, count in unfixed.most_common() if count])
        show(plain_line(f"Left for you, {counted(total, 'fault')} with no proven fix: {worst}"))
        show("  `skillkeeper status` lists them.")
    audits = {names[each.path]: each.fixed.audit for each in outcomes if each.fixed and each.fixed.audit}
    if partly := [name for name, audit in audits.items() if audit.unchecked]:
        show(plain_line(f"Checked only in part, {counted(len(partly), 'skill')}: {listed(partly)}"))
        show("  `skillkeeper status SKILL` says what could not be checked, and why.")
    if ignored := sum(len(each.ignored) for each in audits.values()):
        show(f"Ignored {counted(ignored, 'finding')}, as skillkeeper.toml or a comment asks.")
    if unread := [names[each.path] for each in outcomes if each.notes]:
        show(
            plain_line(
                f"A model has still to finish auditing {counted(len(unread), 'skill')}: {listed(unread)}"
            )
        )


def _show_proposals(outcomes: Sequence[Outcome], names: dict[str, str]) -> None:
    if earlier := [names[each.path] for each in outcomes if each.plan and each.unchanged]:
        who = plain_line(listed(earlier))
        show(f"\nProposed earlier and still waiting, {counted(len(earlier), 'skill')}: {who}")
    plans = [each.plan for each in outcomes if each.plan and not each.unchanged]
    show(f"\n{counted(len(plans), 'new proposal')}:" if plans else "\nNothing new is proposed.")
    for plan in plans:
        for line in (f"  {plan.title}", f"    {plan.branch}", *(f"    warning: {it}" for it in plan.harms)):
            show(plain_line(line))
    if plans:
        show(
            "Read one with `skillkeeper status SKILL`. Merge its branch, or run `skillkeeper decline SKILL`."
        )


def _show_taken(taken: Sequence[Outcome], preview: Preview, names: dict[str, str]) -> None:
    if taken:
        show("Models would work on these, in this order:")
    width = max((len(names[each.path]) for each in taken), default=0)
    for each in taken:
        cost, steps = cost_in_words(total_of(filter(None, [each.forecast]))), preview.steps[each.path]
        show(plain_line(f"  {names[each.path]:{width}}  {cost}  {', '.join(steps)}"))
        for note in each.notes:
            show(plain_line(f"    {note}"))
