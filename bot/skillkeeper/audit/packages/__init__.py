"""Holding a skill against its packages, the standard library and its own scripts, with no model."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from skillkeeper.audit.packages.absent import absent_imports
from skillkeeper.audit.packages.probing import FlawGroup, faults_among, uses_in
from skillkeeper.audit.packages.registry_names import unknown_packages
from skillkeeper.audit.packages.rewriting import rewritten, title_of
from skillkeeper.audit.packages.trials import failure, success
from skillkeeper.audit.packages.uses import Use
from skillkeeper.audit.passages import fix_of, passage_at
from skillkeeper.environments.environment import Environment
from skillkeeper.redaction import redacted
from skillkeeper.skills.edits import EditError
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import Finding, Passage, Trial

MOST_FAULTS = 20
_IS_GONE_FOR_GOOD = re.compile(r"(?i)\b(?:deprecated|removed|renamed)\b")
_CUT_SHORT = re.compile("did not finish|ended in")

IsIgnored = Callable[[str, str, int | None], bool]
"""Of a rule, a file and a line."""


@dataclass(frozen=True)
class Checked:
    findings: tuple[Finding, ...] = ()
    unchecked: tuple[str, ...] = ()
    """A sentence for each check that could not be made."""
    ignored: tuple[Finding, ...] = ()
    """One for each place. They are not tried."""


def check_against_packages(
    skill: Skill, environment: Environment, is_ignored: IsIgnored = lambda *_: False
) -> Checked:
    findings, ignored = list[Finding](), list[Finding]()
    for each in unknown_packages(skill, environment):
        (ignored if is_ignored(each.rule, each.passage.file, each.passage.line) else findings).append(each)
    if not (uses := uses_in(skill, environment)):
        return Checked(
            tuple(findings), tuple(map(redacted, absent_imports((), skill, environment))), tuple(ignored)
        )
    with environment.sandbox(skill) as sandbox:
        faults, unchecked, absent = faults_among(uses, skill, sandbox)
        distinct = list(_distinct(faults))
        ignored += (found for each in distinct for found in _ignored_places(each, is_ignored))
        wanted = list(_wanted(distinct, is_ignored))
        tried = [(each, failure(each.flaw, sandbox)) for each in wanted[:MOST_FAULTS]]
    unchecked += absent_imports(absent, skill, environment)
    if len(wanted) > MOST_FAULTS:
        unchecked.append(f"Only the first {MOST_FAULTS} of {len(wanted)} likely faults were tried.")
    for fault, output in tried:
        if output is not None:
            finding = _finding(skill, environment, fault, output)
            findings.append(_with_fix(finding, fault, faults, uses, skill, environment, is_ignored))
    return Checked(tuple(findings), tuple(map(redacted, unchecked)), tuple(ignored))


def _wanted(faults: Sequence[FlawGroup], is_ignored: IsIgnored) -> Iterator[FlawGroup]:
    """Each without the uses that are ignored, if any are left."""
    for fault in faults:
        flaw = fault.flaw
        if uses := [
            use for use in fault.uses if not is_ignored(flaw.rule, *FlawGroup(flaw, [use]).places[0])
        ]:
            yield FlawGroup(flaw, uses)


def _ignored_places(fault: FlawGroup, is_ignored: IsIgnored) -> Iterator[Finding]:
    rule, said = fault.flaw.rule, redacted(fault.flaw.fault)
    for file, line in fault.places:
        if is_ignored(rule, file, line):
            passage = Passage(file=file, line=line)
            yield Finding(finder="packages", rule=rule, passage=passage, fault=said, proof="suspected")


def _distinct(faults: Sequence[FlawGroup]) -> Iterator[FlawGroup]:
    """A crash says less than the wrong name that causes it."""
    explained = {
        place
        for each in faults
        if not each.flaw.file and each.flaw.rule != "deprecated"
        for place in each.places
    }
    return (each for each in faults if not each.flaw.file or explained.isdisjoint(each.places))


def _finding(skill: Skill, environment: Environment, fault: FlawGroup, output: str) -> Finding:
    flaw = fault.flaw
    package = next((each for each in environment.packages if _plain(each.name) == _plain(flaw.package)), None)
    is_held_back = bool(package and package.newer) and not _IS_GONE_FOR_GOOD.search(f"{flaw.rule} {output}")
    return Finding(
        finder="packages",
        rule=flaw.rule,
        passage=passage_at(skill, *fault.places[0]),
        fault=redacted(flaw.fault),
        proof="reproduced" if output and not is_held_back else "suspected",
        harm="minor" if flaw.rule == "deprecated" else "breaks",
        trial=Trial(command=redacted(flaw.command), before=output) if output else None,
        package=package.name if package else "",
        withheld="A later release, which needs a newer Python, may have it." if is_held_back else "",
    )


def _with_fix(
    finding: Finding,
    fault: FlawGroup,
    known: Sequence[FlawGroup],
    uses: Sequence[Use],
    skill: Skill,
    environment: Environment,
    is_ignored: IsIgnored,
) -> Finding:
    """With the fix, if the probes then find neither this fault nor a new one, and its command passes."""
    if not finding.trial or finding.withheld or not fault.flaw.fixed_command:
        return finding
    if not (files := rewritten(skill, fault, uses, partial(is_ignored, fault.flaw.rule))):
        return finding
    fixed = replace(skill, files={**skill.files, **files})
    asked_before = {each.key for each in uses} - {each.key for each in fault.uses}
    changed = [
        each
        for each in uses_in(fixed, environment)
        if each.key not in asked_before or each.question.get("file") in files
    ]
    with environment.sandbox(fixed) as sandbox:
        left, unchecked, _ = faults_among(changed, fixed, sandbox)
        # Only the fault that is being fixed may stay where it is ignored. A new one may not.
        same = [each for each in left if each.flaw.fault == fault.flaw.fault]
        left = [*(each for each in left if each not in same), *_wanted(same, is_ignored)]
        others = {each.flaw.fault for each in known} - {fault.flaw.fault}
        if any(each.flaw.fault not in others for each in left) or any(map(_CUT_SHORT.search, unchecked)):
            return finding
        after = success(fault.flaw, sandbox)
    with suppress(EditError):
        if after:
            fix = fix_of(skill, title_of(fault.flaw), files)
            fix.applied_to(skill)  # it refuses a link or an eval file
            return finding.model_copy(
                update={"fix": fix, "trial": finding.trial.model_copy(update={"after": after})}
            )
    return finding


def _plain(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
