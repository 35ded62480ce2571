"""SkillOpt under its own default config, through the environment adapter that its guide describes."""

import json
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from skillopt.config import flatten_config, load_config
from skillopt.datasets.base import SplitDataLoader
from skillopt.engine.trainer import ReflACTTrainer
from skillopt.envs.base import EnvAdapter
from skillopt.model import azure_openai

from ..loopback import PATIENCE_S, Json
from .job import Job

OUT = Path("skillopt").absolute()


class Items(SplitDataLoader):
    def __init__(self, job: Job, seed: int) -> None:
        super().__init__(seed=seed)
        # Its last validation, which can promote the last skill, comes with a test: so that one is empty.
        self._splits = {"train": job.train, "val": job.validation, "test": []}


class Environment(EnvAdapter):
    def __init__(self, job: Job, config: Json) -> None:
        self._job, self._items = job, Items(job, config["seed"])
        for name in ("analyst_workers", "failure_only", "minibatch_size", "edit_budget"):
            setattr(self, name, config[name])

    def get_dataloader(self) -> Items:
        return self._items

    def get_task_types(self) -> list[str]:
        return [self._job.task]

    def build_env_from_batch(self, batch: Any, **_: Any) -> list[Json]:
        return list(batch.payload or [])

    def build_train_env(self, batch_size: int, seed: int, **_: Any) -> list[Json]:
        return self.build_env_from_batch(self._items.build_train_batch(batch_size, seed))

    def build_eval_env(self, env_num: int, split: str, seed: int, **_: Any) -> list[Json]:
        return self.build_env_from_batch(self._items.build_eval_batch(env_num, split, seed))

    # Once in each analyst's prompt. As each item's `reference_text` it would be paid for eight times.
    def get_error_minibatch_prompt(self) -> str:
        return f"{super().get_error_minibatch_prompt()}\n\n{self._job.background}"

    def get_success_minibatch_prompt(self) -> str:
        return f"{super().get_success_minibatch_prompt()}\n\n{self._job.background}"

    def rollout(self, env_manager: list[Json], skill_content: str, out_dir: str, **_: Any) -> list[Json]:
        if self.note_progress() and self._job.stops_after_a_round:
            sys.exit()
        return [self._result(run, Path(out_dir)) for run in self._job.roll_out(skill_content, env_manager)]

    def note_progress(self) -> int:
        """The steps finished. It has no callback, but a step ends in these files and then a rollout."""
        if not (OUT / "history.json").exists():
            return 0
        steps = json.loads((OUT / "history.json").read_text())
        told = ("step", "action", "rollout_hard", "selection_hard", "best_score")
        self._job.report(steps=[{key: step.get(key) for key in told} for step in steps])
        if (OUT / "best_skill.md").exists():
            self._job.note_best((OUT / "best_skill.md").read_text())
        return len(steps)

    def _result(self, run: Json, folder: Path) -> Json:
        trace = folder / "predictions" / run["id"] / "conversation.json"
        trace.parent.mkdir(parents=True, exist_ok=True)
        trace.write_text(json.dumps(_conversation(run)))
        return {
            **{key: run[key] for key in ("id", "question")},
            "hard": int(run["score"] == 1),
            "soft": run["score"],
            "task_description": run["question"],
            "task_type": self._job.task,
            "predicted_answer": run["answer"],
            "fail_reason": "" if run["score"] == 1 else run["feedback"],
            "n_turns": len(run["steps"]),
        }


def _conversation(run: Json) -> list[Json]:
    return [
        {
            "step": number,
            "reasoning": step["thought"],
            "action": step["action"],
            "env_feedback": step["result"],
        }
        for number, step in enumerate(run["steps"], start=1)
    ]


def _config(job: Job) -> Json:
    defaults = flatten_config(load_config(f"{job.skillopt_source}/configs/_base_/default.yaml"))
    Path("start.md").write_text(job.skill)
    return {
        **defaults,
        "env": job.task,
        "skill_init": "start.md",
        "out_root": str(OUT),
        "seed": defaults["seed"] + job.seed,
        "analyst_workers": job.concurrency,
        "azure_openai_auth_mode": "openai_compatible",
        "azure_openai_endpoint": job.optimiser_url,
        **job.overrides,
    }


def main(job: Job) -> None:
    # After its client's ten minutes it would ask again, and pay twice for the relay's slowness.
    azure_openai.OpenAI = partial(azure_openai.OpenAI, timeout=PATIENCE_S)
    config = _config(job)
    job.report(version=version("skillopt"), settings=config)
    environment = Environment(job, config)
    ReflACTTrainer(config, environment).train()
    environment.note_progress()


if __name__ == "__main__":
    main(Job.from_arguments())
