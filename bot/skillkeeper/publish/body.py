"""The body of a pull request."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.publish import cautions, searches
from skillkeeper.publish.changes import ChangeSet
from skillkeeper.publish.excerpts import excerpt_of
from skillkeeper.publish.inert import code, inert
from skillkeeper.publish.markdown import MAX_BODY, markdown, place_of
from skillkeeper.publish.messages import link_to
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.state.bank import Origin
from skillkeeper.state.findings import Passage
from skillkeeper.state.fixes import is_mechanical

# The level of detail, and how many fixes and other faults are told in full. The first that fits is used.
_SIZES = ((2, 30), (2, 10), (1, 10), (1, 3), (0, 3), (0, 1))


@dataclass(frozen=True)
class Links:
    changes: ChangeSet
    branch: str
    base: str
    web: str | None
    """The repository's address, when it has one to link to."""

    def commit(self, origin: Origin) -> str:
        if link := link_to(origin, self.web):
            return f"[{inert(origin.label)}]({link})"
        return inert(f"{origin.label} in {origin.source}" if origin.source else origin.label)

    def case(self, case: str, is_query: bool) -> str:
        setup, is_drafted = self.changes.rounds[0].setup, case in {c.id for c in self.changes.drafts.cases}
        usual = f"{self.changes.skill.path}/{setup.query_file if is_query else EVAL_FILE}".removeprefix("./")
        # A signed commit gets another id, so a drafted case is linked by its branch.
        return self._blob(
            code(case), self.branch if is_drafted else self.base, setup.case_files.get(case, usual)
        )

    def passage(self, passage: Passage) -> str:
        skill, line = self.changes.skill, passage.line
        label = code(place_of(passage))
        if passage.file not in skill.files:
            return label
        # GitHub and Gitea each need telling to show Markdown as lines.
        anchor = f"?plain=1&display=source#L{line}" if line else ""
        return self._blob(label, self.base, skill.path_from_root(passage.file), anchor)

    def _blob(self, label: str, ref: str, path: str, anchor: str = "") -> str:
        if not self.web:
            return label
        return f"[{label}]({quote(self.web, safe=':/')}/blob/{quote(f'{ref}/{path}')}{anchor})"


def cases_section(drafts: SkillDrafts, with_edits: bool) -> str:
    return markdown("cases", drafts=drafts, with_edits=with_edits) if drafts.additions else ""


def body_of(changes: ChangeSet, copies: Sequence[str], links: Links, room: int = MAX_BODY) -> str:
    written = [step for step in changes.fixes if not is_mechanical(step.finding)]
    values = {
        "changes": changes,
        "cautions": cautions,
        "searches": searches,
        "copies": copies,
        "links": links,
        "drafted": cases_section(changes.drafts, with_edits=True),
        "excerpts": [excerpt_of(step.candidate) for step in changes.fixes],
        "written": written,
        "origins": [each for each in changes.audits if any(step.origin is each for step in written)],
        "used_a_model": bool(changes.rounds or written or changes.usage.calls or changes.usage.replays),
    }
    for detail, shown in _SIZES:
        if len(body := markdown("body", detail=detail, shown=shown, **values)) <= room:
            break
    return body[:room]


def unfolded_part(body: str) -> str:
    """For a terminal: without the folded HTML, or the closing words on what a forge's buttons do."""
    fenced = r"^(`{3,})[^\n]*\n.*?^\1$"
    folded = r"^<details>(?:^(`{3,})[^\n]*\n.*?^\2$|.)*?^</details>\n+"
    shown = body.rsplit("**Merge** to adopt", 1)[0]
    return re.sub(rf"(?ms){fenced}|{folded}", lambda found: found[0] if found[1] else "", shown).rstrip()
