"""Running a probe, and deciding what it proves. No model has a say in this."""

import posixpath
import re
import textwrap
from dataclasses import dataclass, replace

from skillkeeper.audit.reading import without_credentials_files
from skillkeeper.environments.environment import Environment
from skillkeeper.processes.sandbox import WORKSPACE
from skillkeeper.redaction import redacted
from skillkeeper.skills.edits import changes_between
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import Probe, Trial
from skillkeeper.templates import shortened

RUNS = 2
MAX_OUTPUT = 1200

_AS_COMMENTS = (
    "The probe also passes when the fixed code is all turned into comments, so it tests words, or only the "
    "absence of an error. It must check something that the code does."
)
_UNPARSEABLE = (
    "The probe also passes when the fixed code starts with a syntax error, so it tests words, or runs only "
    "lines that it cuts out. It must run the file whole; use `code` to get only some lines of a block."
)
_SLASH_COMMENTS = ("js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx")
_SILENCERS = re.compile(
    r"\|\| *(?:true\b|:|exit 0)|(?:2|&)> */dev/null|> */dev/null 2>&1|set \+e|\btry *[:{]|\bpass\b"
    r"|\bexcept\b[^:\n]*:(?=\s*pass\b)|\bcatch *(?:\(\w*\))? *\{\s*\}|with (?:contextlib\.)?suppress\(.*\):"
    r"|from contextlib import suppress|import contextlib|(?:^|\s)(?:#|//).*",
    re.MULTILINE,
)


class UnprovenError(Exception):
    """Worded for the model that wrote the probe."""


class PassedError(UnprovenError):
    """The probe finds nothing wrong."""


class InconclusiveError(UnprovenError):
    """This run says nothing about the skill."""


@dataclass(frozen=True)
class ProbeResult:
    status: int | None
    output: str

    @property
    def shown(self) -> str:
        ending = "ran out of time" if self.status is None else f"exit status {self.status}"
        return f"{self.output}\n[{ending}]".strip()


def run_probe(environment: Environment, skill: Skill, probe: Probe, code: str) -> ProbeResult:
    """The skill's Markdown is not there to be read, so `code` is all that the probe gets of it."""
    with environment.sandbox(without_credentials_files(skill), markdown=False) as sandbox:
        name = f"passage.{probe.suffix}"
        if probe.code:
            (sandbox.workspace / name).write_text(f"{textwrap.dedent(code).rstrip()}\n", encoding="utf-8")
        done = sandbox.run("bash", "-c", f'exec 2>&1; CODE="{WORKSPACE}/{name}"; export CODE; {probe.script}')
    return ProbeResult(done.status, shortened(redacted((done.output + done.errors).strip()), MAX_OUTPUT))


def failure_of(environment: Environment, skill: Skill, probe: Probe) -> ProbeResult:
    """Raises unless it fails every time, and through no lack of this machine's."""
    for attempt in range(RUNS):
        outcome = _conclusive(environment, run_probe(environment, skill, probe, probe.code_text))
        if outcome.status == 0:
            error = InconclusiveError if attempt else PassedError
            raise error(
                f"The probe passed on the skill as it is, where it must fail every time:\n{outcome.shown}"
            )
    return outcome


def prove(environment: Environment, skill: Skill, fixed: Skill, probe: Probe) -> Trial:
    before = failure_of(environment, skill, probe)
    for _ in range(RUNS):
        after = _conclusive(environment, run_probe(environment, fixed, probe, probe.fixed_code))
        if after.status != 0:
            raise UnprovenError(
                f"The probe did not pass with the fix, where it must every time:\n{after.shown}"
            )
    changed = [change.file for change in changes_between(skill, fixed)]
    # Each of these has all the words of the fix, and none of its behaviour.
    for disable, complaint in ((_as_comments, _AS_COMMENTS), (_unparseable, _UNPARSEABLE)):
        inert = replace(
            fixed,
            files={**fixed.files, **{file: disable(fixed.texts[file], file).encode() for file in changed}},
        )
        if (
            run_probe(environment, inert, probe, disable(probe.fixed_code, f"passage.{probe.suffix}")).status
            == 0
        ):
            raise UnprovenError(complaint)
    return Trial(command=probe.script, before=before.shown, after=after.shown)


def _conclusive(environment: Environment, outcome: ProbeResult) -> ProbeResult:
    if outcome.status is None:
        raise InconclusiveError(f"The probe ran out of time:\n{outcome.shown}")
    if outcome.status and (lack := environment.explains(outcome.output)) and not lack.is_unknown:
        raise InconclusiveError(f"The probe fails because this sandbox lacks {lack.name}:\n{outcome.shown}")
    return outcome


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


def _unparseable(text: str, _: str) -> str:
    return f") ] }} not code\n{textwrap.dedent(text)}"
