"""Running one arm, unless its result is already in the output folder."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skillkeeper.cache import write_atomically
from skillkeeper.errors import UsageError
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill

from .loopback import serving
from .meter import Call, Meter, Model, tokens_in
from .records import Arm, Checkpoint, Result
from .student import warm_up
from .suite import Suite
from .tools.keeper import run_skillkeeper
from .tools.rival import run_rival
from .tools.stage import Installation, Stage


@dataclass(frozen=True)
class Bench:
    out: Path
    installation: Installation
    models: Mapping[str, Model]
    source: str
    """Where the replies come from, for the record."""

    def result_of(self, arm: Arm, suite: Suite) -> Result:
        file = self.out / f"{arm.name}.json"
        if not file.exists():
            write_atomically(file, self._run(arm, suite).model_dump_json(indent=1).encode())
        result = Result.model_validate_json(file.read_bytes())
        if (result.arm, result.models) != (arm, self.source):
            raise UsageError(f"{file} comes from other settings.", "Delete it, or use another folder.")
        return result

    def _run(self, arm: Arm, suite: Suite) -> Result:
        warm_up()
        folder = self.out / "work" / arm.name
        shutil.rmtree(folder, ignore_errors=True)
        skill, cases = suite.commit_to(folder / "repository")
        meter = Meter(self.models, arm.budget, arm.concurrency, arm.seed)
        with serving(meter.respond) as url:
            stage = Stage(arm, skill, cases, suite.references, meter, url, folder, self.installation)
            report = (run_skillkeeper if arm.tool == "skillkeeper" else run_rival)(stage)
        return Result(
            arm=arm,
            models=self.source,
            checkpoints=tuple(checkpoints([(0, skill), *stage.best], meter.calls, arm.budget)),
            ran_out=meter.has_refused,
            wall_s=stage.wall_s,
            peak_mb=stage.peak_mb,
            cpu_s=stage.cpu_s,
            calls=tuple(meter.calls),
            report=report,
        )


def checkpoints(
    best: Sequence[tuple[float, Skill]], calls: Sequence[Call], budget: int
) -> Iterator[Checkpoint]:
    """A skill costs every call begun before it was chosen, and counts only if those fit in the budget."""
    last = None
    for at_s, skill in best:
        tokens = tokens_in(call for call in calls if call.start_s < at_s)
        if tokens <= budget and skill.files != last:
            changed = dict(skill.files.items() - best[0][1].files.items())
            others = {path: content.decode() for path, content in changed.items() if path != SKILL_FILE}
            text = skill.files[SKILL_FILE].decode()
            yield Checkpoint(tokens=tokens, at_s=at_s, text=text, other_files=others)
        last = skill.files
