"""Which of a skill's fixes stand, given its audits and what maintainers have said."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from skillkeeper.progress import counted
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.skill import Skill
from skillkeeper.state.audits import Answer, Audit
from skillkeeper.state.feedback import REQUESTS, Feedback
from skillkeeper.state.findings import Finding, Fix, Passage, with_fixes

_MOST_LINES_BETWEEN = 4
DECLINED = "A maintainer has declined its fix."


def is_mechanical(finding: Finding) -> bool:
    """Whether it was found, and any fix made, without a model."""
    return finding.finder in ("check", "packages") and not (finding.fix and finding.fix.by_model)


def has_fix(skill: Skill, fix: Fix) -> bool:
    """Whether the skill has the text that the fix writes, and has lost the text that it replaces."""

    def is_made(edit: Edit) -> bool:
        content = skill.texts.get(edit.file, "")
        old, new = (text.lstrip("\ufeff").replace("\r\n", "\n") for text in (edit.anchor, edit.text))
        if edit.operation in ("append", "prepend"):
            return new.strip() in content
        new = "" if edit.operation == "delete" else new
        if old.endswith("\n") and set(old.splitlines()) < set(new.splitlines()):
            # It only adds lines, and other fixes may have added theirs at the same place.
            return _holds_in_order(content.split("\n"), new.splitlines())
        return new in content and old not in (content.replace(new, "\0") if old in new else content)

    return skill.executables.issuperset(fix.executables) and all(map(is_made, fix.edits))


def _holds_in_order(lines: Sequence[str], wanted: Sequence[str]) -> bool:
    ends = {at for at, line in enumerate(lines) if line == wanted[0]}
    for line in wanted[1:]:
        near = {at for end in ends for at in range(end + 1, min(end + _MOST_LINES_BETWEEN + 2, len(lines)))}
        ends = {at for at in near if lines[at] == line}
    return bool(ends)


@dataclass(frozen=True)
class Fixed:
    """One version of a skill, with the fixes that await a maintainer."""

    skill: Skill
    """With those fixes in it. Rounds start from here."""
    findings: tuple[Finding, ...] = ()
    """Each has a fix. They apply in this order."""
    unfixed: tuple[Finding, ...] = ()
    audit: Audit | None = None
    """None while this version has not been audited."""

    @property
    def ids(self) -> list[str]:
        return [each.fix.id for each in self.findings if each.fix]

    @property
    def left(self) -> list[Finding]:
        """The faults that need a person: they have no fix, and nobody has declined one."""
        return [each for each in self.unfixed if each.withheld != DECLINED]

    @property
    def summary(self) -> str:
        found, declined = len(self.findings) + len(self.unfixed), len(self.unfixed) - len(self.left)
        if not found:
            return "The audit found no fault."
        told = f"The audit found {counted(found, 'fault')}"
        if not declined:
            return f"{told}, and has a fix for {len(self.findings) or 'none'}."
        offered = f", and has a fix for {len(self.findings)}" * bool(self.findings)
        fixes = "its fix" if found == 1 else f"the fix for {declined}" + " more" * bool(offered)
        return f"{told}{offered}. A maintainer declined {fixes}."


@dataclass(frozen=True)
class Fixes:
    audits: Sequence[Audit]
    feedback: Sequence[Feedback]

    @cached_property
    def ever_proposed(self) -> dict[str, Finding]:
        """By the id of the fix, which stands beside the ids of rounds in a pull request and in feedback."""
        found = (each for audit in self.audits for each in audit.findings if not each.withheld)
        return {each.fix.id: each for each in found if each.fix}

    @cached_property
    def fates(self) -> dict[str, Feedback]:
        """For each fix that was merged, closed or reverted, the event that stands."""
        # History has the last word: a merge can be heard of after its revert.
        events = sorted(self.feedback, key=lambda event: event.kind in ("reverted", "restored"))
        fates = {name: event for event in events for name in event.rounds if name in self.ever_proposed}
        return {name: event for name, event in fates.items() if event.kind != "reopened"}

    @cached_property
    def refused(self) -> dict[str, Finding]:
        names = {name for name, event in self.fates.items() if event.kind in ("closed", "reverted")}
        names |= {name for audit in self.audits for name in audit.withdrawn}
        return {name: finding for name, finding in self.ever_proposed.items() if name in names}

    @property
    def answers(self) -> dict[str, Answer]:
        return {answer.key: answer for audit in self.audits for answer in audit.answers}

    @property
    def requests(self) -> list[Feedback]:
        """The commands that no audit has answered, since the first fix was proposed."""
        first = next((audit for audit in self.audits if any(each.fix for each in audit.findings)), None)
        asked = (each for each in self.feedback if each.kind in REQUESTS and not each.shortening)
        return [each for each in asked if first and each.at >= first.at and each.key not in self.answers]

    def is_refused(self, finding: Finding) -> bool:
        """A model words a fix differently each time, so the place counts and not the words."""
        return any(
            finding.id == other.id or (finding.fix and other.fix and finding.fix.overlaps(other.fix))
            for other in self.refused.values()
        )

    def origin_of(self, finding: Finding) -> Audit:
        """The audit that wrote its fix, and so has the cost, the models and the move of the weights."""
        assert finding.fix is not None
        name = finding.fix.id
        return next(each for each in self.audits if any(f.fix and f.fix.id == name for f in each.findings))

    def last_known(self, skill: Skill) -> Fixed:
        """As `on`; but while this version awaits its audit, what is left of the latest one's findings."""
        if (fixed := self.on(skill)).audit or not self.audits:
            return fixed
        left = [
            each
            for each in self.audits[-1].findings
            if not (each.fix and has_fix(skill, each.fix)) and _is_quoted_from(skill, each.passage)
        ]
        return self._fixed(skill, self.audits[-1], left)

    def on(self, skill: Skill) -> Fixed:
        audit = next((each for each in reversed(self.audits) if each.skill_digest == skill.digest), None)
        return self._fixed(skill, audit, audit.findings) if audit else Fixed(skill)

    def _fixed(self, skill: Skill, audit: Audit, found: Sequence[Finding]) -> Fixed:
        findings = [each.withholding(DECLINED) if self.is_refused(each) else each for each in found]
        fixed, proposed = with_fixes(skill, findings)
        return Fixed(fixed, tuple(proposed), tuple(each for each in findings if each not in proposed), audit)


def _is_quoted_from(skill: Skill, passage: Passage) -> bool:
    text = skill.texts.get(passage.file, "")
    return passage.file in skill.files and " ".join(passage.text.split()) in " ".join(text.split())
