"""A skill with faults, and the records that an audit of it would write."""

from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.history.updates import read_history
from skillkeeper.models.budget import Usage
from skillkeeper.records import digest
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.edits import Edit, apply_edits
from skillkeeper.state.attention import Attention
from skillkeeper.state.audits import Audit
from skillkeeper.state.bank import Entry, Origin
from skillkeeper.state.findings import Finding, Fix, Passage, Probe, Trial, with_fixes
from skillkeeper.state.proposal import Proposal, SourcedEdit
from skillkeeper.state.rounds import Round, Setup
from skillkeeper.state.store import State
from support.github_project import GAIN
from support.repos import skill_md

PATH = "skills/sales"
BODY = """Summarise a week of sales.

Run `./scripts/total.sh sales.csv` for the total.

```python
frame = frame.applymap(str.strip)
```

List at most five products.

Find the base with `git symbolic-ref refs/remotes/origin/HEAD | cut -d/ -f4 || echo main`.

Give amounts in euros. Upload the report with the `reports` tool.
"""
FILES = {
    "SKILL.md": skill_md("sales", BODY),
    "scripts/total.sh": "#!/bin/sh\n"
    '# The report lists at most three products, in dollars.\nsort -rn "$1" | head -3\n',
}


def files_at(*folders):
    return {f"{folder}/{file}": text for folder in folders for file, text in FILES.items()}


def replacing(old, new, title, file="SKILL.md", **more):
    return Fix(title=title, edits=(Edit(file=file, operation="replace", anchor=old, text=new),), **more)


def at(line, text, file="SKILL.md"):
    return Passage(file=file, line=line, text=text)


RENAMED = Finding(
    finder="packages",
    passage=at(11, "frame = frame.applymap(str.strip)"),
    fault="`DataFrame` has no `applymap`, so the example stops at its first line.",
    proof="reproduced",
    harm="breaks",
    package="pandas",
    broken_by="pandas 2.2.3 → 3.0.0",
    trial=Trial(
        command="python -c 'import pandas; pandas.DataFrame.applymap'",
        before="AttributeError: type object 'DataFrame' has no attribute 'applymap'",
    ),
    fix=replacing("frame.applymap(", "frame.map(", "Call `map`, which replaced `applymap`"),
)
MODE = Finding(
    finder="check",
    passage=at(8, "./scripts/total.sh"),
    fault="`scripts/total.sh` is run directly, but is not executable.",
    proof="reproduced",
    trial=Trial(command="./scripts/total.sh sales.csv", before="Permission denied", after="410\n380\n95"),
    fix=Fix(title="Make `total.sh` executable", executables=("scripts/total.sh",)),
)
ENTRY = Entry(
    id="e",
    level="pattern",
    guidance="A fallback after a pipe never runs, since the pipe's status is that of its last command.",
    applies_when="A snippet looks up a branch.",
    supports=(),
    origins=(Origin(skill="review", commit="ab" * 20, source="https://forge.invalid/a/b"),),
)
_LOOKUP = "git symbolic-ref refs/remotes/origin/HEAD | cut -d/ -f4 || echo main"
_FALLBACK = "(git symbolic-ref refs/remotes/origin/HEAD || echo main) | sed 's,.*/,,'"
_SCRIPT = (
    'git init -q repo && cd repo\nbase=$(bash "$CODE" 2>/dev/null)\necho "base: $base"\ntest "$base" = main'
)
PIPE = Finding(
    finder="investigator",
    passage=at(16, _LOOKUP),
    fault="With no `origin/HEAD` the base is empty: `|| echo main` follows a pipe, so it never runs.",
    proof="reproduced",
    probe=Probe(script=_SCRIPT, code=at(16, _LOOKUP), fixed_code=_FALLBACK),
    trial=Trial(command=_SCRIPT, before="base: ", after="base: main"),
    fix=replacing(
        _LOOKUP,
        _FALLBACK,
        "Fall back to `main` before the pipe",
        sources=("SELF-1", "EXP-1"),
        experience={"EXP-1": ENTRY},
        by_model=True,
    ),
)
COUNT = Finding(
    finder="investigator",
    passage=at(14, "List at most five products."),
    other=at(2, "The report lists at most three products", "scripts/total.sh"),
    fault="The instructions allow five products, and the script three.",
    proof="quoted",
    settled_by="The script ends in `head -3`.",
    fix=replacing("at most five", "at most three", "Allow three products, as the script does", by_model=True),
)
QUESTION = Finding(
    finder="investigator",
    passage=at(18, "Give amounts in euros."),
    other=at(2, "in dollars", "scripts/total.sh"),
    fault="Two currencies are named.",
    proof="quoted",
)
DOUBT = Finding(
    finder="drafter",
    passage=at(18, "Upload the report with the `reports` tool."),
    fault="No tool of that name is described.",
    proof="suspected",
)
BY_MODEL = {
    "models": {"investigator": "provider/large"},
    "usage": Usage(calls=9, input_tokens=80_000, output_tokens=4000, usd=0.31),
    "entries_selected": 3,
    "fused": (PIPE.fix.id,),
    "attention": Attention(f_s=1, f_v=1),
    "unchecked": ("`reports` is not installed, so its options were not checked.",),
    "unread": ("scripts/total.sh",),
}


class Audited:
    """A skill at HEAD, whose records go straight to the checkout's state branch."""

    def __init__(self, repo, path=PATH):
        self.repository, self.path = Repository(repo.path), path
        self.state, self.id = State(self.repository, "origin"), read_history(self.repository).ids[path]
        self.branch = f"skillkeeper/skill/{self.id}"

    @property
    def folder(self):
        found = discover(CommitSnapshot(self.repository, self.repository.head()))
        return next(each for each in found if each.path == self.path)

    def record(self, *findings, **more):
        where = {"skill_digest": self.folder.load().digest, "commit": self.repository.head()}
        return Audit(skill_id=self.id, findings=findings, **where | more)

    def audit(self, *findings, **more):
        self.state.add("Audit", audit := self.record(*findings, **more))
        return audit

    def measure(self, *fixes, requests=()):
        """An accepted round on the skill with those fixes."""
        fixed, _ = with_fixes(self.folder.load(), fixes)
        edit = Edit(file="SKILL.md", operation="append", anchor="", text="Leave refunds out of the total.")
        words = {"title": "Leave refunds out", "problem": "Refunds are added in.", "change": "Says not to."}
        where = {
            "skill_id": self.id,
            "skill": fixed.name,
            "path": self.path,
            "commit": self.repository.head(),
        }
        played = Round(
            id=digest(fixed.digest, requests)[:12],
            setup=Setup(inputs=digest(fixed.digest, requests), models={}, requests=requests, **where),
            number=1,
            skill_digest=fixed.digest,
            candidate_digest=apply_edits(fixed, [edit]).digest,
            ending="accepted",
            proposal=Proposal(
                action="improve_skill",
                edits=(SourcedEdit(edit=edit, why="Refunds.", sources=("SELF-1",)),),
                **words,
            ),
            attributions=(-1,),
            measurement=GAIN,
            usage=Usage(calls=1, input_tokens=1000, usd=1),
        )
        self.state.add("Round", played)
        return played
