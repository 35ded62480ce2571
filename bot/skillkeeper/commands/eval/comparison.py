"""`eval --against`: finding a skill's earlier version, and the verdict on the change since."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from skillkeeper.commands.eval.results import Evaluation
from skillkeeper.commands.eval.scoring import scored
from skillkeeper.gate.measure import LEVEL, measure
from skillkeeper.gate.paired.breaks import FIXED_FOR_A_BREAK
from skillkeeper.gate.paired.compare import MIN_CASES
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.progress import stage
from skillkeeper.rollouts.runner import Runner
from skillkeeper.skills.cases import Case
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.state.measurement import Measurement


def earlier_version(
    skill: Skill, present: Sequence[SkillFolder], earlier: Sequence[SkillFolder]
) -> SkillFolder | None:
    """The one in the same folder or, after a move, the vanished one that is most like it."""
    others = {each.path for each in present} - {skill.path}

    def likeness(other: SkillFolder) -> float:
        if other.path == skill.path or other.name == skill.name:
            return 2 + (other.path == skill.path)
        old, new = other.read(SKILL_FILE), skill.files[SKILL_FILE]
        return SequenceMatcher(None, old.split(), new.split()).ratio()

    best = max((each for each in earlier if each.path not in others), key=likeness, default=None)
    return best if best and likeness(best) >= 0.5 else None


def kinds_to_compare(
    base: Skill, skill: Skill, tasks: Sequence[Case], queries: Sequence[Case]
) -> list[Sequence[Case]]:
    """A changed description is tested on trigger queries, and changed content on tasks."""
    wanted = (
        tasks if base.content != skill.content else (),
        queries if base.document.description != skill.document.description else (),
    )
    return [kind for kind in wanted if kind] or [tasks or queries]


def compared(
    runner: Runner, result: Evaluation, base: Skill, skill: Skill, kinds: Sequence[Sequence[Case]]
) -> Evaluation:
    """When there are two kinds of case, their tests share the level."""
    enough = [each for each in kinds if len(each) >= MIN_CASES]
    if few := [each for each in kinds if len(each) < MIN_CASES]:
        result = scored(runner, result, skill, [case for cases in few for case in cases])
        kind = "trigger queries" if few[0][0].is_query else "cases"
        note = f"A comparison takes {MIN_CASES - len(few[0])} more {kind}. {result.note}"
        result = replace(result, note=note.rstrip())
    if not enough:
        return result
    measurements = []
    for cases in enough:
        runner.probe(cases)
        stage(f"comparing the two versions on {len(cases)} cases, until the result is clear")
        terms = Terms(level=LEVEL / len(enough), seek_harm=True)
        measurements.append(each := measure(runner, base, skill, cases, terms))
        score = None if each.finding == "unscored" else each.after
        result = replace(result, trigger_score=score) if cases[0].is_query else replace(result, score=score)
    critical = {case.id for cases in enough for case in cases if case.critical}
    deciding = min(measurements, key=lambda each: (critical.isdisjoint(each.broken), _severity(each)))
    result = replace(result, measurement=deciding, broken=tuple(c for m in measurements for c in m.broken))
    result = replace(result, fixed=tuple(case for each in measurements for case in each.fixed))
    if few and deciding.verdict == "better":
        return result  # part of the change went unmeasured
    # An owner who marks a case critical asks for no statistics about it.
    verdict = deciding.verdict if critical.isdisjoint(deciding.broken) else "worse"
    is_unscored = result.exit_status or any(each.finding == "unscored" for each in measurements)
    status = 1 if verdict == "worse" else 3 if is_unscored else 0
    note = f"{_allowed_breaks(measurements) if verdict == 'better' else ''}{deciding.reason}"
    return replace(result, verdict=verdict, note=note, exit_status=status)


def _severity(measured: Measurement) -> int:
    """The least decides. A gain on one kind of case stands unless the other shows harm, or cannot tell."""
    if measured.verdict == "worse":
        return 0
    if measured.finding == "breaks" or not measured.on_the_merits:
        return 1
    return 2 if measured.verdict == "better" else 3


def _allowed_breaks(measurements: Sequence[Measurement]) -> str:
    broken, fixed = (
        sum(len(each.broken) for each in measurements),
        sum(len(each.fixed) for each in measurements),
    )
    if not broken:
        return ""
    return (
        f"It breaks {broken} {'case' if broken == 1 else 'cases'} that passed before, and fixes {fixed}. "
        f"One break is allowed for {FIXED_FOR_A_BREAK} cases fixed, but a `critical` case may never break. "
    )
