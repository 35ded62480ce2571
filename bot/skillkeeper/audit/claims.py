"""What a model says is wrong, and how much of that the product can confirm for itself."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import Field

from skillkeeper.audit.keyless import with_cure
from skillkeeper.audit.passages import fix_of, located, span_of
from skillkeeper.audit.probes import UnprovenError, evasion_in, failure_of, prove
from skillkeeper.audit.target import Target
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.redaction import secrets_in
from skillkeeper.skills.document import line_at
from skillkeeper.skills.edits import EditError
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.snippets import code_blocks, code_spans
from skillkeeper.state.bank import Entry
from skillkeeper.state.findings import Finding, Fix, Harm, Passage, Probe, Trial

MAX_QUOTED = 1500
_SUFFIXES = {"python": "py", "python3": "py", "javascript": "mjs", "js": "mjs", "typescript": "ts"}
_SHELLS = ("", "bash", "shell", "zsh", "console")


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
class Verdict:
    finding: Finding | None
    complaint: str = ""
    """What kept it from being all that was claimed, worded for the model."""


def verify(
    target: Target, claim: Claim, experience: Mapping[str, Entry], known: Finding | None = None
) -> Verdict:
    """A claim about a `known` fault adds only a fix, which must pass the test that found the fault."""
    try:
        finding = known or _unproven(target.skill, claim)
    except UnprovenError as error:
        return Verdict(None, str(error))
    try:
        fix = fix_from(target.skill, claim.fix, claim.title or claim.fault, claim.sources, experience)
        probe = _probe(target.skill, finding.passage, claim) if claim.probe and not known else finding.probe
        return Verdict(proven(target, with_probe(target.skill, finding, probe, claim.fix), fix))
    except (UnprovenError, EditError) as error:
        return Verdict(finding, str(error))


def with_probe(skill: Skill, finding: Finding, probe: Probe | None, fix: Sequence[Replacement]) -> Finding:
    """The product, not the model, says what the probe's code becomes under the fix."""
    if probe and probe.code:
        probe = probe.model_copy(update={"fixed_code": replaced(probe.code.text, fix)})
        if probe.fixed_code not in replaced(skill.texts[finding.passage.file], fix):
            raise UnprovenError(
                "An `old` text lies partly inside the probe's code and partly outside. Split it."
            )
    return finding.model_copy(update={"probe": probe})


def proven(target: Target, finding: Finding, fix: Fix | None) -> Finding:
    """The finding with its fix and their proof. Raises UnprovenError or EditError if that does not hold."""
    skill, probe = target.skill, finding.probe
    if fix is None:
        if probe:
            failed = failure_of(target.environment, skill, probe, probe.code.text if probe.code else "")
            return finding.model_copy(update={"trial": Trial(command=probe.script, before=failed.shown)})
        return finding
    fixed, finding = fix.applied_to(skill), finding.model_copy(update={"fix": fix})
    if objections := target.objections_to(finding):
        raise UnprovenError(f"The fix is not allowed. {objections}")
    if (probe or finding.finder == "packages") and (evasion := evasion_in(skill, fixed)):
        raise UnprovenError(f"The fix is not allowed. {evasion}")
    if probe:
        trial = prove(target.environment, skill, fixed, probe)
        return finding.model_copy(update={"proof": "reproduced", "trial": trial})
    if finding.finder != "investigator":
        if not (cured := with_cure(target, finding, fix)):
            raise UnprovenError("With the fix, the same fault is still reported.")
        return cured
    return finding if finding.other else finding.model_copy(update={"fix": None})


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
        texts = {file: replaced(text, [each]) for file, text in texts.items()}
    fix = fix_of(skill, title, {file: text.encode() for file, text in texts.items()})
    cited = {name: experience[name] for name in sources if name in experience}
    own = ("SELF-1",) if not cited or any(name.startswith("SELF") for name in sources) else ()
    provenance = {"sources": (*own, *cited), "experience": cited, "by_model": True}
    return fix.model_copy(update=provenance) if fix.edits else None


def replaced(text: str, replacements: Sequence[Replacement]) -> str:
    for each in replacements:
        text = _pattern(each).sub(each.new.replace("\\", r"\\"), text)
    return text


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
    if secrets_in(claim.probe):
        raise UnprovenError("The probe holds what looks like a secret. Use a plain stand-in.")
    if not re.search(r"\bCODE\b", claim.probe):
        return Probe(script=claim.probe)
    page = skill.texts[passage.file]
    start, end = span_of(claim.code or passage.text, page, passage.line) or (-1, -1)
    snippets = (*code_blocks(page), *code_spans(page))
    holder = next((each for each in snippets if each.start < end and start < each.end), None)
    if holder is None:
        raise UnprovenError(
            f"The probe uses $CODE, but that text is in no code block or span of {passage.file}."
        )
    if not claim.code:
        start, end = holder.start, holder.end
    elif not page[(margin := page.rfind("\n", 0, start) + 1) : start].strip():
        start = margin  # so that its lines lose their indentation together
    code = Passage(file=passage.file, line=line_at(page, start), text=page[start:end])
    language = "sh" if holder.language in _SHELLS else holder.language
    suffix = _SUFFIXES.get(language, language if re.fullmatch(r"[a-z0-9]{1,10}", language) else "txt")
    return Probe(script=claim.probe, code=code, suffix=suffix)
