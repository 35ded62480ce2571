"""What a model says is wrong, and how much of that the product can confirm for itself."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import Field

from skillkeeper.audit.code import code_after, with_code
from skillkeeper.audit.keyless import new_faults, with_cure
from skillkeeper.audit.passages import fix_of, located
from skillkeeper.audit.probes import UnprovenError, evasion_in, failure_of, prove, run_probe
from skillkeeper.audit.target import Target
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.redaction import secrets_in
from skillkeeper.skills.edits import EditError
from skillkeeper.skills.layout import component_of
from skillkeeper.skills.skill import Skill
from skillkeeper.state.bank import Entry
from skillkeeper.state.findings import Finding, Fix, Harm, Passage, Probe, Trial, with_fixes

MAX_QUOTED = 1500
CLASHES = "Its fix works alone, but a probe fails when it is made together with the others."


class Quotation(Record):
    file: str
    text: str = Field(max_length=MAX_QUOTED)


class Replacement(Record):
    old: str = Field(min_length=1)
    new: str


class Claim(Record):
    number: int = 0
    quotation: Quotation
    fault: Sentences
    harm: Harm = "misleads"
    conflicts_with: Quotation | None = None
    probe: str = Field(default="", max_length=4000)
    code: str = ""
    fix: list[Replacement] = Field(default_factory=list)
    title: Phrase = ""
    sources: list[str] = Field(default_factory=list)


@dataclass(frozen=True)
class ClaimResult:
    finding: Finding | None
    complaint: str = ""
    """What kept it from being all that was claimed, worded for the model."""


def verify(
    target: Target, claim: Claim, experience: Mapping[str, Entry], known: Finding | None = None
) -> ClaimResult:
    """A claim about a `known` fault adds only a fix, which must pass the test that found the fault."""
    try:
        finding = known or _unproven(target.skill, claim)
    except UnprovenError as error:
        return ClaimResult(None, str(error))
    try:
        fix = fix_from(target.skill, claim.fix, claim.title or claim.fault, claim.sources, experience)
        probe = _probe(target.skill, finding.passage, claim) if claim.probe and not known else finding.probe
        return ClaimResult(proven(target, finding.model_copy(update={"probe": probe}), fix))
    except (UnprovenError, EditError) as error:
        return ClaimResult(finding, str(error))


def proven(target: Target, finding: Finding, fix: Fix | None) -> Finding:
    """The finding with its fix and their proof. Raises UnprovenError or EditError if that does not hold."""
    skill, probe = target.skill, finding.probe
    if fix is None:
        if probe:
            failed = failure_of(target.environment, skill, probe)
            return finding.model_copy(update={"trial": Trial(command=probe.script, before=failed.shown)})
        return finding
    fixed, finding = fix.applied_to(skill), finding.model_copy(update={"fix": fix})
    if finding.finder == "investigator" and not probe and not finding.other:
        return finding.model_copy(update={"fix": None})
    is_code = finding.finder == "packages" or component_of(finding.passage.file) == "scripts"
    evasion = evasion_in(skill, fixed) if probe or (is_code and not finding.other) else ""
    if objections := target.objections_to(finding) or evasion or new_faults(target, fixed):
        raise UnprovenError(f"The fix is not allowed. {objections}")
    if probe:
        probe = probe.model_copy(update={"fixed_code": code_after(probe, skill, fixed)})
        trial = prove(target.environment, skill, fixed, probe)
        return finding.model_copy(update={"proof": "reproduced", "probe": probe, "trial": trial})
    if not (cured := finding if finding.other else with_cure(target, finding, fix)):
        raise UnprovenError("With the fix, the same fault is still reported.")
    return cured


def proven_together(target: Target, findings: Sequence[Finding]) -> list[Finding]:
    """Two fixes can each cure a fault, and break the skill between them. The later one is then withheld."""
    findings = [each.withholding("") if each.withheld == CLASHES else each for each in findings]

    def hold(group: Sequence[Finding]) -> bool:
        fixed, kept = with_fixes(target.skill, group)
        probes = [each.probe for each in kept if each.probe and kept[1:]]
        runs = (
            run_probe(target.environment, fixed, each, code_after(each, target.skill, fixed))
            for each in probes
        )
        return not any(each.status for each in runs)

    all_hold, kept = hold(findings), list[Finding]()
    for finding in findings:
        is_proposed = finding.fix and not finding.withheld
        kept.append(
            finding if all_hold or not is_proposed or hold([*kept, finding]) else finding.withholding(CLASHES)
        )
    return kept


def fix_from(
    skill: Skill,
    replacements: Sequence[Replacement],
    title: str,
    sources: Sequence[str],
    experience: Mapping[str, Entry],
) -> Fix | None:
    """Each replacement is made throughout the skill, so that no copy of the mistake is left behind."""
    texts = {}
    for file in skill.texts.keys() - skill.links:
        with suppress(UnicodeDecodeError):
            texts[file] = skill.files[file].decode()
    for each in replacements:
        if not any(_pattern(each).search(text) for text in texts.values()):
            raise EditError(f"The `old` text {each.old[:80]!r} is in no file that may be edited.")
        new = each.new.replace("\\", r"\\")
        texts = {file: _pattern(each).sub(new, text) for file, text in texts.items()}
    fix = fix_of(skill, title, {file: text.encode() for file, text in texts.items()})
    cited = {name: experience[name] for name in sources if name in experience}
    own = ("SELF-1",) if not cited or any(name.startswith("SELF") for name in sources) else ()
    provenance = {"sources": (*own, *cited), "experience": cited, "by_model": True}
    return fix.model_copy(update=provenance) if fix.edits else None


def _pattern(replacement: Replacement) -> re.Pattern[str]:
    return re.compile(r"\r?\n".join(map(re.escape, replacement.old.split("\n"))))


def _unproven(skill: Skill, claim: Claim) -> Finding:
    passage = _passage(skill, claim.quotation)
    other = _passage(skill, claim.conflicts_with) if claim.conflicts_with else None
    if other == passage:
        raise UnprovenError("`conflicts_with` is the quotation itself.")
    return Finding(
        finder="investigator",
        passage=passage,
        fault=claim.fault,
        proof="quoted" if other else "suspected",
        harm=claim.harm,
        other=other,
    )


def _passage(skill: Skill, quotation: Quotation) -> Passage:
    file = quotation.file.removeprefix("/skill/").removeprefix("./")
    if not (passage := located(skill, Passage(file=file, text=quotation.text))):
        raise UnprovenError(f"{file} does not hold the text {quotation.text[:80]!r}. Copy it exactly.")
    if secrets_in(passage.text):
        raise UnprovenError("The quotation holds what looks like a secret. Quote less.")
    return passage


def _probe(skill: Skill, passage: Passage, claim: Claim) -> Probe:
    probe: Probe | None = Probe(script=claim.probe)
    if probe and re.search(r"\bCODE\b", claim.probe):
        probe = with_code(probe, skill, passage, claim.code)
    if not probe:
        raise UnprovenError(
            f"The probe uses $CODE, but that text is in no code block or span of {passage.file}."
        )
    if "\0" in probe.script or secrets_in(f"{probe.script}\n{probe.code_text}"):
        raise UnprovenError("The probe or its code holds a NUL byte, or what looks like a secret.")
    return probe
