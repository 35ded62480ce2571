"""Skillkeeper, through its command line, with a fresh cache."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import skillkeeper
from skillkeeper.config import CONFIG_FILE
from skillkeeper.skills.edits import apply_edits
from skillkeeper.state.ledger import chain_of
from skillkeeper.state.rounds import Round

from ..loopback import Json
from ..student import shared_config
from .stage import Stage

VARIANTS = Path(__file__).parents[1] / "variants"

_TOLD_OF_A_ROUND = (
    "number",
    "ending",
    "reason",
    "training_failures",
    "attention",
    "diff",
    "usage",
    "measurement",
)
_TOLD_OF_A_STEP = ("ending", "reason", "tried", "fixed", "kept", "diff", "attention")


def run_skillkeeper(stage: Stage) -> Json:
    config = _config(stage)
    (stage.repository / CONFIG_FILE).write_text("".join(dotted_keys(config)))
    command = ["-m", "skillkeeper", "-C", stage.repository, "evolve", "--json"]
    env = {
        "SKILLKEEPER_CACHE": str(stage.folder / "cache"),
        "HF_HUB_OFFLINE": "1",
        "PYTHONPATH": os.pathsep.join(map(str, (VARIANTS, Path(skillkeeper.__file__).parents[1]))),
    }
    status = stage.launch([sys.executable, *command], env, stop=lambda: False)
    printed = (stage.folder / "stdout").read_text()
    if not printed or (status and not stage.meter.has_refused):
        raise stage.failure(f"It exited with status {status}")
    told = json.loads(printed)
    (outcome,) = told["skills"]
    _note_accepted(stage, [Round.model_validate(each) for each in outcome["rounds"]])
    played = [
        _only(each, _TOLD_OF_A_ROUND) | {"steps": [_only(step, _TOLD_OF_A_STEP) for step in each["steps"]]}
        for each in outcome["rounds"]
    ]
    return {"settings": config, "ending": outcome["ending"], "rounds": played, "spend": told["spend"]}


def _only(told: Json, keys: tuple[str, ...]) -> Json:
    return {key: told[key] for key in keys}


def _config(stage: Stage) -> Json:
    """It is told its budget, since it must keep enough back for the confirmation."""
    own = {
        "budget": {"tokens": stage.arm.budget},
        "stages": {"audit": False},
        "draft": {"enabled": False},
        "teacher": {"references": {stage.skill.name: [*stage.references]}},
    }
    return merged(shared_config(stage.meter_url, stage.arm.concurrency) | own, stage.arm.overrides)


def _note_accepted(stage: Stage, rounds: list[Round]) -> None:
    skill = stage.skill
    for accepted in chain_of(rounds):
        skill = apply_edits(skill, accepted.edits)
        if skill.digest != accepted.candidate_digest:
            raise stage.failure(
                f"The edits of round {accepted.number} do not give the skill that it measured"
            )
        stage.best.append((accepted.at.timestamp() - stage.meter.started, skill))


def merged(base: Json, over: Json) -> Json:
    tables = [key for key in over if isinstance(over[key], dict) and isinstance(base.get(key), dict)]
    return base | over | {key: merged(base[key], over[key]) for key in tables}


def dotted_keys(table: Json, prefix: str = "") -> Iterator[str]:
    """TOML lines. Its scalars, and lists of them, are written as JSON's are."""
    for key, value in table.items():
        name = prefix + json.dumps(key)
        if isinstance(value, dict):
            yield from dotted_keys(value, f"{name}.")
        else:
            yield f"{name} = {json.dumps(value, ensure_ascii=False)}\n"
