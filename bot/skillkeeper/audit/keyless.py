"""The faults that need no model: those that `check` reports, and those that the packages show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date

from skillkeeper.audit.packages import check_against_packages
from skillkeeper.audit.passages import fix_of, passage_at
from skillkeeper.audit.target import Target
from skillkeeper.cache import Cache
from skillkeeper.config.check import BASELINE_FILE
from skillkeeper.config.rules import RULES
from skillkeeper.history.generated import is_build_product
from skillkeeper.records import Record, digest
from skillkeeper.skills.checks import Problem, SkillReport, check_skill
from skillkeeper.skills.checks.fixes import repairs
from skillkeeper.skills.edits import EditError
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import Finding, Fix, Harm, Passage, Trial

# Raise this when the package checks would find something else in the same skill.
CHECKS_VERSION = 2
MOST_LINES_SHOWN = 8
_BREAKING = ("secret", "name", "description", "yaml", "script-syntax", "undefined-name", "missing-script")


class Keyless(Record):
    findings: tuple[Finding, ...] = ()
    unchecked: tuple[str, ...] = ()
    ignored: tuple[Finding, ...] = ()


def is_fault(problem: Problem) -> bool:
    """As opposed to housekeeping, or a doubt about somebody else's bundled code."""
    is_vendors = problem.severity == "warning" and is_build_product(problem.file)
    return not RULES[problem.rule].housekeeping and not is_vendors


def check_findings(target: Target, problems: Sequence[Problem]) -> Iterator[Finding]:
    """The problems that one repair cures are one finding, and so are those that say the same."""
    left = list(filter(is_fault, problems))
    for repair in repairs(target.folder, tuple(left)):
        with suppress(EditError):
            fix = fix_of(target.skill, repair.title, repair.files, repair.executables)
            if finding := with_cure(target, _finding(target, repair.problems), fix):
                left = [each for each in left if each not in repair.problems]
                yield finding
    alike = defaultdict(list)
    for each in left:
        alike[each.message].append(each)
    yield from (_finding(target, each) for each in alike.values())


def package_findings(target: Target, skill: Skill) -> Keyless:
    if target.no_sandbox:
        return Keyless(unchecked=(f"Nothing was run. {target.no_sandbox}",))
    cache, around = Cache("audits"), target.environment
    ignores = target.ignores_in(skill)
    inputs = skill.path, skill.digest, around.key, around.surroundings, around.lacking
    key = digest(CHECKS_VERSION, *inputs, ignores.config, ignores.folder)
    for_today = digest(key, date.today())  # a check that could not be made is tried again tomorrow
    if not target.afresh and (stored := cache.get(key) or cache.get(for_today)):
        with suppress(ValueError):
            return Keyless.model_validate_json(stored)
    checked = check_against_packages(skill, around, ignores.covers)
    found = Keyless(findings=checked.findings, unchecked=checked.unchecked, ignored=checked.ignored)
    cache.put(for_today if found.unchecked else key, found.model_dump_json().encode())
    return found


def new_faults(target: Target, fixed: Skill) -> str:
    """What the free checks find in the fixed skill alone, ignored or not: no fault is swapped for another."""

    def faults(skill: Skill) -> set[str]:
        problems = check_skill(target.folder.holding(skill)).problems
        keyless = package_findings(target, skill)
        found = {each.fault for each in (*keyless.findings, *keyless.ignored)}
        return found | {each.message for each in problems if not RULES[each.rule].housekeeping}

    return " ".join(
        f"It brings in a new fault: {each}" for each in sorted(faults(fixed) - faults(target.skill))
    )


def with_cure(target: Target, finding: Finding, fix: Fix) -> Finding | None:
    """The finding with this fix, if whatever found the fault no longer finds it in the fixed skill."""
    fixed = fix.applied_to(target.skill)
    if finding.finder == "check":
        report = _checked(target, fixed)
        remains = any(
            (each.file, each.message) == (finding.passage.file, finding.fault) for each in report.problems
        )
        is_hidden = bool(report.ignored) and len(report.ignored) > len(_checked(target, target.skill).ignored)
    else:
        keyless = package_findings(target, fixed)
        remains = any(each.fault == finding.fault for each in keyless.findings)
        is_hidden = len(keyless.ignored) > len(package_findings(target, target.skill).ignored)
    if remains or is_hidden:  # moving a fault to where it is ignored is no cure
        return None
    trial = finding.trial and finding.trial.model_copy(update={"after": "(no longer reported)"})
    return finding.model_copy(
        update={"fix": fix, "trial": trial, "proof": "reproduced" if trial else finding.proof}
    )


def mends_what_is_ignored(target: Target, fix: Fix) -> bool:
    def ignored_in(skill: Skill) -> int:
        return len(_checked(target, skill).ignored) + len(package_findings(target, skill).ignored)

    try:
        return ignored_in(fix.applied_to(target.skill)) < ignored_in(target.skill)
    except EditError:
        return False


def _checked(target: Target, skill: Skill) -> SkillReport:
    return target.ignores_in(skill).applied_to(check_skill(target.folder.holding(skill)))


def _finding(target: Target, problems: Sequence[Problem]) -> Finding:
    first, path = min(problems, key=lambda each: each.rank), target.skill.path
    lines = [f"{each.path_in(path)}:{each.line or 1}: {each.rule}: {each.message}" for each in problems]
    more = [f"and {len(lines) - MOST_LINES_SHOWN} more"] * (len(lines) > MOST_LINES_SHOWN)
    harm: Harm = (
        "minor" if first.severity == "warning" else "breaks" if first.rule in _BREAKING else "misleads"
    )
    # Or the command would not show an old problem.
    option = " --no-baseline" * (BASELINE_FILE in target.folder.snapshot.modes)
    return Finding(
        finder="check",
        rule=first.rule,
        cause=first.cause_in(target.skill.name),
        passage=Passage(file=first.file, line=first.line)
        if first.rule == "secret"
        else passage_at(target.skill, first.file, first.line),
        fault=first.message,
        proof="reproduced" if first.severity == "error" else "suspected",
        harm=harm,
        trial=Trial(
            command=f"skillkeeper check {path}{option}", before="\n".join([*lines[:MOST_LINES_SHOWN], *more])
        ),
    )
