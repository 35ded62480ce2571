"""GEPA at its defaults, through the adapter interface that it has for agents."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import gepa
from gepa.core.adapter import EvaluationBatch
from gepa.strategies.instruction_proposal import InstructionProposalSignature

from ..loopback import Json, post
from .job import Job

# No later candidate can displace one with this validation score, so going on would only spend tokens.
PERFECT = 1.0


@dataclass
class Adapter:
    """Also its callback and its stop condition."""

    job: Job
    proposals: int = 0
    best_score: float = 0
    propose_new_texts = None

    def evaluate(self, batch: list[Json], candidate: Json, capture_traces: bool = False) -> Any:
        runs = self.job.roll_out(candidate["skill"], batch)
        answers, scores = [run["answer"] for run in runs], [run["score"] for run in runs]
        return EvaluationBatch(answers, scores, runs if capture_traces else None)

    def make_reflective_dataset(self, candidate: Json, eval_batch: Any, components_to_update: Any) -> Json:
        return {"skill": [_example(run) for run in eval_batch.trajectories]}

    def reflect(self, prompt: str) -> str:
        self.proposals += 1
        self.job.report(proposals=self.proposals)
        asked = {"messages": [{"role": "user", "content": prompt}]}
        return str(
            post(f"{self.job.optimiser_url}/chat/completions", asked)["choices"][0]["message"]["content"]
        )

    def on_valset_evaluated(self, event: Json) -> None:
        if event["is_best_program"]:
            self.best_score = event["average_score"]
            self.job.note_best(event["candidate"]["skill"])

    def is_done(self, state: Any) -> bool:
        return self.best_score >= PERFECT or (self.job.stops_after_a_round and self.proposals > 0)


def _example(run: Json) -> Json:
    lines = (line for step in run["steps"] for line in step.values() if line)
    return {"Inputs": run["question"], "Generated Outputs": "\n".join(lines), "Feedback": run["feedback"]}


def main(job: Job) -> None:
    adapter, settings = Adapter(job), {"seed": job.seed, **job.overrides}
    job.report(version=version("gepa"), settings=settings)
    result = gepa.optimize(
        seed_candidate={"skill": job.skill},
        trainset=job.train,
        valset=job.validation,
        adapter=adapter,
        reflection_lm=adapter.reflect,
        reflection_prompt_template=f"{InstructionProposalSignature.default_prompt_template}\n\n{job.background}",
        stop_callbacks=adapter.is_done,
        callbacks=[adapter],
        **settings,
    )
    job.note_best(result.best_candidate["skill"])


if __name__ == "__main__":
    main(Job.from_arguments())
