"""One small skill, the edits that a writer may propose for it, and the true score of every case.

The task is to weigh a parcel and write a report. The agent notices grams only if the skill tells it to.
"""

import json
from dataclasses import dataclass

from support.repos import skill_md
from support.world import BODY, RULE

SCRIPT = """[ "$2" = --grams ] && unit=1000 || unit=1
total=$(($(tail -n 1 "$1") / unit))
echo "Net weight $total kg" > report.txt
echo $total
"""
OVERFITTED = "Parcels from the local depot need `--grams`."
BREAKING = f"{RULE} Treat fragile goods so too."
EDITS = {"helpful": RULE, "overfitted": OVERFITTED, "breaking": BREAKING}


@dataclass(frozen=True)
class Parcel:
    id: str
    kilograms: int
    in_grams: bool
    is_judged: bool = False
    is_fragile: bool = False

    @property
    def is_training(self) -> bool:
        return self.id.startswith("train")

    def is_converted_under(self, skill: str) -> bool:
        if OVERFITTED in skill:
            return self.in_grams and self.is_training
        return (self.in_grams and RULE in skill) or (self.is_fragile and BREAKING in skill)

    def score(self, is_converted: bool) -> float:
        """A wrong total still meets one assertion of the four, so it differs from a run that ended early."""
        return 1.0 if is_converted == self.in_grams else 0.25

    def score_under(self, skill: str) -> float:
        return self.score(self.is_converted_under(skill))

    @property
    def case(self) -> dict:
        answer = f"{self.kilograms} kg"
        in_the_report = {"type": "file_contains", "path": "report.txt", "value": f" {answer}"}
        return {
            "id": self.id,
            "prompt": f"What does parcel {self.id} weigh?",
            "split": "train" if self.is_training else "held-out",
            "critical": self.is_fragile,
            "files": [f"evals/files/{self.id}/parcel.txt"],
            "assertions": [
                {"type": "equals", "value": answer},
                {"type": "not_regex", "value": r"^0|\d{5}"},
                {"type": "file_exists", "path": "report.txt"},
                f"report.txt gives the weight as {answer}" if self.is_judged else in_the_report,
            ],
        }


PARCELS = {
    parcel.id: parcel
    for parcel in (
        Parcel("train-0", 110, in_grams=False),
        Parcel("train-1", 111, in_grams=True),
        Parcel("train-2", 112, in_grams=True, is_judged=True),
        Parcel("held-0", 220, in_grams=False, is_judged=True),
        Parcel("held-1", 221, in_grams=False, is_fragile=True),
        *(Parcel(f"held-{n}", 220 + n, in_grams=True, is_judged=n == 2) for n in range(2, 9)),
    )
}


def files() -> dict[str, str]:
    inputs = {
        f"evals/files/{each.id}/parcel.txt": (
            f"grams\n{each.kilograms}000\n" if each.in_grams else f"kilograms\n{each.kilograms}\n"
        )
        for each in PARCELS.values()
    }
    own = {
        "SKILL.md": skill_md("parcels", BODY, "Totals the weights of a parcel."),
        "scripts/total.sh": SCRIPT,
        "evals/evals.json": json.dumps({"evals": [each.case for each in PARCELS.values()]}),
    }
    return {f"skills/parcels/{name}": text for name, text in (inputs | own).items()}


def held_out_mean(skill: str) -> float:
    scores = [each.score_under(skill) for each in PARCELS.values() if not each.is_training]
    return sum(scores) / len(scores)
