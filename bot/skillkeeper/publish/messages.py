"""The title of a proposal, and its commit messages."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence

from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.publish.cautions import cautions
from skillkeeper.publish.changes import ChangeSet, FixStep
from skillkeeper.publish.inert import indented, plain
from skillkeeper.publish.searches import summary_of
from skillkeeper.redaction import redacted
from skillkeeper.state.bank import Entry, Origin
from skillkeeper.state.findings import Finding
from skillkeeper.state.rounds import Round
from skillkeeper.templates import shortened

MAX_TITLE = 100
MAX_OUTPUT = 1500


def title_of(changes: ChangeSet) -> str:
    """As many of the changes as fit, the most important first, and a count of the rest."""
    fixes = [step.candidate.fix.title for step in changes.fixes]
    titles = [*fixes, *(each.proposal.title for each in changes.rounds if each.proposal)]
    kind = "change" if changes.rounds else "fix"
    for shown in range(min(len(titles), 3), 0, -1):
        more = len(titles) - shown
        rest = f", and {more} more {kind if more == 1 else kind.rstrip('e') + 'es'}" if more else ""
        said = "; ".join(title.rstrip(".") for title in titles[:shown])
        if len(title := _titled(changes.skill.name, said, room=10 * MAX_TITLE) + rest) <= MAX_TITLE:
            return title
    return _titled(changes.skill.name, said, room=MAX_TITLE - len(rest)) + rest


def fix_message(step: FixStep) -> str:
    finding, fix = step.finding, step.candidate.fix
    broken_by = f" It broke with {finding.broken_by}." * bool(finding.broken_by)
    paragraphs = [_prose(f"{finding.passage.file}:{finding.passage.line or 1}: {finding.fault}{broken_by}")]
    trailers = [
        ("Fix", fix.id),
        ("Skill", step.origin.skill_id),
        ("Proof", finding.proof),
        ("Sources", ", ".join(fix.sources)),
        *_experience(fix.experience, fix.sources),
    ]
    return _message(_titled(step.candidate.base.name, fix.title), [*paragraphs, *_proof(finding)], trailers)


def round_message(accepted: Round) -> str:
    proposal, measured = accepted.proposal, accepted.measurement
    assert proposal is not None
    assert measured is not None
    trailers = [
        ("Round", accepted.id),
        ("Skill", accepted.setup.skill_id),
        ("Held-Out", f"{measured.before:.0%} -> {measured.after:.0%} on {measured.compared} cases"),
        *(
            ("Edit", f"{s.edit.operation} {plain(s.edit.file)} from {', '.join(s.sources)}")
            for s in proposal.edits
        ),
        *_experience(accepted.experience, proposal.sources),
    ]
    why = f"Problem: {proposal.problem} Change: {proposal.change}"
    result = f"On held-out cases: {measured.passes}. {summary_of(accepted)}"
    paragraphs = map(_prose, (" ".join(map(str, cautions([accepted]))), why, result))
    return _message(_titled(accepted.setup.skill, proposal.title), list(filter(None, paragraphs)), trailers)


def with_proposal(message: str, ids: Iterable[str]) -> str:
    """For a branch's last commit. Unlike a pull request's body, it moves in one write with the branch."""
    return f"{message}Skillkeeper-Proposal: {' '.join(ids)}\n"


def proposal_in(message: str) -> tuple[str, ...]:
    found = re.search(r"^Skillkeeper-Proposal: ([0-9a-f ]+)$", message, re.MULTILINE)
    return tuple(found[1].split()) if found else ()


def cases_title(drafts: SkillDrafts) -> str:
    return _titled(drafts.skill.name, "Add model-written eval cases")


def cases_message(drafts: SkillDrafts) -> str:
    return _message(cases_title(drafts), [], [("Draft", each.id) for each in drafts.pending])


def link_to(origin: Origin, own_site: str | None = None) -> str | None:
    """Once it is percent-encoded, a secret in the address would no longer be recognised."""
    return origin.link(own_site) if redacted(origin.source) == origin.source else None


def _proof(finding: Finding) -> Iterator[str]:
    if trial := finding.trial:
        parts = {"Command": trial.command, "Before": trial.before, "After": trial.after}
        for label, text in parts.items():
            yield f"{label}:\n\n{indented(shortened(text, MAX_OUTPUT) or '(no output)')}"
    else:
        yield f"These disagree:\n\n{indented(shortened(finding.evidence, MAX_OUTPUT))}"
    if finding.settled_by:
        yield _prose(f"Why the model chose this fix: {finding.settled_by}")


def _experience(entries: Mapping[str, Entry], sources: Iterable[str]) -> list[tuple[str, str]]:
    cited = set(sources)
    origins = (origin for name, entry in entries.items() if name in cited for origin in entry.origins)
    return [("Experience", commit) for commit in dict.fromkeys(link_to(o) or o.commit for o in origins)]


def _titled(skill: str, change: str, room: int = MAX_TITLE) -> str:
    """History tells the bot's work by this prefix, which a squash keeps."""
    return textwrap.shorten(plain(f"skillkeeper({skill}): {change.rstrip('.')}"), room, placeholder=" ...")


def _prose(text: str) -> str:
    """No line of it can pass for a trailer."""
    words = plain(text).replace("Skillkeeper-", "Skillkeeper ")
    return textwrap.fill(words, 72, break_long_words=False, break_on_hyphens=False)


def _message(title: str, paragraphs: Sequence[str], trailers: Sequence[tuple[str, str]]) -> str:
    return "\n\n".join(
        [title, *paragraphs, "".join(f"Skillkeeper-{key}: {value}\n" for key, value in trailers)]
    )
