"""What a measurement's figures rest on, in sentences of Markdown. Each is empty if it has nothing to say."""

from collections.abc import Sequence

from skillkeeper.progress import counted
from skillkeeper.publish.inert import code
from skillkeeper.state.drafts import TOO_EASY, Draft, DraftedCase
from skillkeeper.state.findings import Finding
from skillkeeper.state.measurement import Conditions, Measurement

MOST_NAMED = 8


def of_fixes(findings: Sequence[Finding]) -> str:
    """How many a check confirmed, and how many rest on a model's reading."""
    checked = sum(each.proof == "reproduced" for each in findings)
    read = len(findings) - checked
    return _joined(
        f"{counted(checked, 'fix was', 'fixes were')} confirmed by a check that failed before and now passes."
        * bool(checked),
        f"{counted(read, 'fix is', 'fixes are')} only a model's reading, which no check confirms."
        * bool(read),
    )


def origin(measured: Measurement, drafts: Sequence[Draft]) -> str:
    """Who wrote the cases, and how they were chosen."""
    if not (conditions := measured.conditions):
        return ""
    if conditions.queries:
        theirs = conditions.of_other_skills
        return _joined(
            "Each is a request for which the skill should, or should not, be loaded.",
            f"Requests meant for neighbouring skills make up {theirs} of them." * bool(theirs),
            "A model has drafted such requests for this skill." * any(each.queries for each in drafts),
        )
    written, count = set(conditions.model_written), measured.cases
    used = [each for each in drafts if any(case.id in written for case in each.cases)]
    drafted = len({case.id for each in used for case in each.cases} & written)
    return _joined(
        f"A model drafted {_some(drafted, count)} from the skill's text. {selection(used)}" * bool(drafted),
        f"{'The other' if drafted else 'All'} {count - drafted} came from your own eval files."
        * (count > drafted),
        f"Those files mark {len(written) - drafted} as written by a model." * (len(written) > drafted),
    )


def selection(drafts: Sequence[Draft]) -> str:
    """Cases for measuring a cut are kept however easy they are."""
    if not (sifted := [each for each in drafts if each.cases and not each.shortening]):
        return ""
    easy = sum(each.dropped.get(TOO_EASY, 0) for each in sifted)
    dropped = f" ({easy} {'was' if easy == 1 else 'were'})" * bool(easy)
    return (
        f"Any case that the agent passes both with and without the skill is dropped as too easy{dropped}, "
        "so these may be harder than everyday tasks."
    )


def checks(case: DraftedCase) -> str:
    """A model wrote them, so this is not yet safe to post."""

    def said(check: str | dict[str, str]) -> str:
        if isinstance(check, str):
            return f"a model judges: {check}"
        return " ".join(filter(None, map(check.get, ("type", "path", "value"))))

    return "; ".join(map(said, case.assertions))


def grading(measured: Measurement) -> str:
    if not (conditions := measured.conditions):
        return ""
    if conditions.queries:
        return "The agent was shown the skills' descriptions and asked which it would load. No task was run."
    count, judged = measured.cases, conditions.judged
    ways = {
        "by code": count - judged,
        "by a model's judgement": conditions.judged_only,
        "partly by code and partly by a model's judgement": judged - conditions.judged_only,
    }
    graded = (
        f"{_some(number, count).capitalize()} {'was' if number == 1 else 'were'} graded {way}."
        for way, number in ways.items()
        if number
    )
    return _joined(*graded, _execution(conditions, count))


def untested(measured: Measurement) -> str:
    """What these cases could not exercise."""
    if not (conditions := measured.conditions):
        return ""
    lacking, count = conditions.lacking, measured.cases
    more = f" and {len(lacking) - MOST_NAMED} more" * (len(lacking) > MOST_NAMED)
    named = ", ".join(code(name[:100]) for name in lacking[:MOST_NAMED])
    return _joined(
        f"The work needs a network or an account, so in {_some(conditions.plan_only, count)} "
        "the agent only said what it would do." * bool(conditions.plan_only),
        f"The sandbox did not have {named}{more}." * bool(lacking),
    )


def _execution(conditions: Conditions, count: int) -> str:
    ran, checked = conditions.ran_commands, conditions.command_checked
    if ran == 0 and not checked:
        return (
            "**No command was run** when these cases were tried with the change, by the agent or by a check. "
            "So they did not run the skill's examples or scripts."
        )
    agent = (
        "Your own agent did the work"
        if ran is None
        else f"The agent ran shell commands in {_some(ran, count)}"
    )
    checks = f"a check ran a command on the result in {_some(checked, count)}"
    return f"{agent}, and {checks}." if checked else f"{agent}. The checks only read what it produced."


def _some(number: int, count: int) -> str:
    return f"all {count}" if number == count else f"{number or 'none'} of the {count}"


def _joined(*sentences: str) -> str:
    return " ".join(filter(None, map(str.strip, sentences)))
