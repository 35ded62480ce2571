"""The body of a pull request."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from skillkeeper.publish import cautions, searches
from skillkeeper.publish.changes import ChangeSet
from skillkeeper.publish.costs import cost_of
from skillkeeper.publish.excerpts import brief_excerpt_of, excerpt_of
from skillkeeper.publish.inert import code, inert
from skillkeeper.publish.markdown import MAX_BODY, markdown, place_of
from skillkeeper.publish.messages import link_to
from skillkeeper.publish.provenance import Provenance
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.state.bank import Origin
from skillkeeper.state.findings import Passage

# The level of detail, and how many fixes and other faults are told in full. The first that fits is used.
_SIZES = ((2, 30), (2, 10), (1, 10), (1, 3), (0, 3), (0, 1))
_FOR_TERMINALS = {"<br>": "\n  ", "<code>": "`", "</code>": "`", "&#8203;": ""}


@dataclass(frozen=True)
class Links:
    changes: ChangeSet
    branch: str
    base: str
    web: str | None
    """The repository's address, when it has one to link to."""

    def commit(self, origin: Origin) -> str:
        if link := link_to(origin, self.web):
            return f"[{inert(origin.in_words)}]({link})"
        return inert(f"{origin.in_words} in {origin.source}" if origin.source else origin.in_words)

    def case(self, case: str, is_query: bool) -> str:
        setup, drafts = self.changes.rounds[0].setup, self.changes.drafts
        if drafts.queries if is_query else case in {each.id for each in drafts.cases}:
            return code(case)  # it is in no eval file, and the body lists it
        usual = f"{self.changes.skill.path}/{setup.query_file if is_query else EVAL_FILE}".removeprefix("./")
        return self._blob(code(case), setup.case_files.get(case, usual))

    def passage(self, passage: Passage) -> str:
        skill, line = self.changes.skill, passage.line
        label = code(place_of(passage))
        if passage.file not in skill.files:
            return label
        # GitHub and Gitea each need telling to show Markdown as lines.
        anchor = f"?plain=1&display=source#L{line}" if line else ""
        return self._blob(label, skill.path_from_root(passage.file), anchor)

    def _blob(self, label: str, path: str, anchor: str = "") -> str:
        if not self.web:
            return label
        return f"[{label}]({quote(self.web, safe=':/')}/blob/{quote(f'{self.base}/{path}')}{anchor})"


def body_of(changes: ChangeSet, copies: Sequence[str], links: Links, room: int = MAX_BODY) -> str:
    values = {
        "changes": changes,
        "cautions": cautions,
        "searches": searches,
        "copies": copies,
        "links": links,
        "provenance": Provenance(changes),
        "cost": cost_of(changes),
        "excerpts": [excerpt_of(step.candidate) for step in changes.fixes],
        "edit_excerpts": [brief_excerpt_of(each) for each in changes.edits],
    }
    for detail, shown in _SIZES:
        if len(body := markdown("body", detail=detail, shown=shown, **values)) <= room:
            break
    return body[:room]


def unfolded_part(body: str) -> str:
    """For a terminal: without the folded HTML, the escapes that keep text inert, or the words on buttons."""
    fenced = r"^(`{3,})[^\n]*\n.*?^\1$"
    folded = r"^<details>(?:^(`{3,})[^\n]*\n.*?^\2$|.)*?^</details>\n+"
    shown = body.rsplit("**Merge** to adopt", 1)[0]
    inline = r"(?P<span>`[^`\n]+`)|\\(?P<escaped>[^\w\s]|_)|(?P<entity>&(?:lt|gt|amp);)"

    def as_read(found: re.Match[str]) -> str:
        if found[1] or found["span"]:
            return found[0]
        return found["escaped"] or html.unescape(found["entity"] or "") or _FOR_TERMINALS.get(found[0], "")

    return re.sub(rf"(?ms){fenced}|{folded}|{inline}|{'|'.join(_FOR_TERMINALS)}", as_read, shown).rstrip()
