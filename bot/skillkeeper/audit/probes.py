"""Running a probe, and deciding what it proves. No model has a say in this."""

import posixpath
import re
import textwrap
from dataclasses import dataclass, replace

from skillkeeper.environments.environment import Environment
from skillkeeper.processes.sandbox import WORKSPACE
from skillkeeper.redaction import redacted
from skillkeeper.skills.edits import changes_between
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import Probe, Trial
from skillkeeper.templates import shortened

RUNS = 2
MAX_OUTPUT = 1200

_SLASH_COMMENTS = ("js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx")
_SILENCERS = re.compile(
    r"\|\| *(?:true\b|:|exit 0)|(?:2|&)> */dev/null|> */dev/null 2>&1|set \+e|\btry *[:{]|\bpass\b"
    r"|\bexcept\b[^:\n]*:(?=\s*pass\b)|\bcatch *(?:\(\w*\))? *\{\s*\}|with (?:contextlib\.)?suppress\(.*\):"
    r"|from contextlib import suppress|import contextlib|(?:^|\s)(?:#|//).*",
    re.MULTILINE,
)


class UnprovenError(Exception):
    """Worded for the model that wrote the probe."""


@dataclass(frozen=True)
class Outcome:
    status: int | None
    output: str

    @property
    def shown(self) -> str:
        ending = "ran out of time" if self.status is None else f"exit status {self.status}"
        return f"{self.output}\n[{ending}]".strip()


def run_probe(environment: Environment, skill: Skill, probe: Probe, code: str) -> Outcome:
    """The skill's Markdown is not there to be read, so `code` is all that the probe gets of it."""
    with environment.sandbox(skill, markdown=False) as sandbox:
        name = f"passage.{probe.suffix}"
        if probe.code:
            (sandbox.workspace / name).write_text(f"{textwrap.dedent(code).rstrip()}\n", encoding="utf-8")
        done = sandbox.run("bash", "-c", f'exec 2>&1; CODE="{WORKSPACE}/{name}"; export CODE; {probe.script}')
    return Outcome(done.status, shortened(redacted((done.output + done.errors).strip()), MAX_OUTPUT))


def failure_of(environment: Environment, skill: Skill, probe: Probe, code: str) -> Outcome:
    """Raises unless it fails every time, and through no lack of this machine's."""
    for _ in range(RUNS):
        outcome = run_probe(environment, skill, probe, code)
        if not outcome.status:
            did = "ran out of time" if outcome.status is None else "passed"
            raise UnprovenError(
                f"The probe {did} on the skill as it is, where it must fail every time:\n{outcome.shown}"
            )
        if (lack := environment.explains(outcome.output)) and not lack.is_unknown:
            raise UnprovenError(f"The probe fails because this sandbox lacks {lack.name}.")
    return outcome


def prove(environment: Environment, skill: Skill, fixed: Skill, probe: Probe) -> Trial:
    before = failure_of(environment, skill, probe, probe.code.text if probe.code else "")
    for _ in range(RUNS):
        after = run_probe(environment, fixed, probe, probe.fixed_code)
        if after.status != 0:
            raise UnprovenError(
                f"The probe did not pass with the fix, where it must every time:\n{after.shown}"
            )
    # As comments, the fix has all its words and none of its behaviour.
    inert = {
        change.file: _as_comments(fixed.texts[change.file], change.file).encode()
        for change in changes_between(skill, fixed)
    }
    code = _as_comments(probe.fixed_code, f"passage.{probe.suffix}")
    if run_probe(environment, replace(fixed, files={**fixed.files, **inert}), probe, code).status == 0:
        raise UnprovenError(
            "The probe also passes when the fixed code is all turned into comments, so it tests words, "
            "or only the absence of an error. It must check something that the code does."
        )
    return Trial(command=probe.script, before=before.shown, after=after.shown)


def evasion_in(skill: Skill, fixed: Skill) -> str:
    """Why a fix only makes the failure go out of sight, if that is all it does."""
    changes = changes_between(skill, fixed)
    added, removed = ("\n".join(getattr(each, side) for each in changes) for side in ("added", "removed"))
    old, new = (re.findall(r"\w+|[^\w\s{}]", _SILENCERS.sub(" ", text)) for text in (removed, added))
    if changes and not new:
        return "It only deletes or disables the code that fails." if old else "It only hides the error."
    if old == new and len(_SILENCERS.findall(added)) > len(_SILENCERS.findall(removed)):
        return "It only hides the error."
    return ""


def _as_comments(text: str, file: str) -> str:
    mark = "//" if posixpath.splitext(file)[1][1:] in _SLASH_COMMENTS else "#"
    return re.sub(r"(?m)^(?!#!)", f"{mark} ", text)
