"""The scripted model. As the agent, it answers from the skill and the case alone."""

import json
import re
from collections.abc import Mapping

from support.server import Call, text_of
from support.world import RULE, World

from .habits import HABITS, KEPT_IN_TMP
from .suite import PARCELS

WEIGHING = re.compile(r"total\.sh \S+( --grams)? # ((?:train|held)-\d)")
_OPENINGS = {
    "You do the user's task": "agent",
    "You grade one run": "judge",
    "You review a change": "reviewer",
    "Reply with the word": "greeting",
}
ROLES = ("student", "teacher", "judge", "writer", "reviewer")


def role_of(request: dict) -> str:
    text = text_of(request)
    role = next((role for opening, role in _OPENINGS.items() if text.startswith(opening)), "writer")
    return request["model"] if role == "agent" else role


class Actors(World):
    """The tests' writer and reviewer, with an agent and a judge for this suite."""

    def __init__(self, edit: str) -> None:
        super().__init__()
        self.edits, self.sources = [edit], ["SELF-1"]
        self.habits: Mapping[str, str] = {}
        """By case."""

    def __call__(self, request: dict) -> object:
        return self._judge(text_of(request)) if role_of(request) == "judge" else super().__call__(request)

    def agent(self, request: dict, text: str) -> object:
        """It goes by what it has done so far, so it can finish a rollout that an earlier run began."""
        messages = request["messages"]
        parcel = PARCELS[re.search(r"What does parcel (\S+) weigh", text)[1]]
        skill = RULE if request["model"] == "teacher" else messages[0]["content"]
        calls = [call for message in messages for call in message.get("tool_calls") or ()]
        commands = [json.loads(call["function"]["arguments"]).get("command", "") for call in calls]
        results = [message["content"] for message in messages if message["role"] == "tool"]
        totals = [said for command, said in zip(commands, results, strict=True) if WEIGHING.search(command)]
        habit = HABITS.get(self.habits.get(parcel.id, ""))
        if habit and habit.command not in commands and habit.comes_first != bool(totals):
            return Call("shell", {"command": habit.command})
        if totals:
            total = re.match(r"\d+", totals[-1])
            return f"{total[0]} kg" if total else "I could not weigh it."
        file = KEPT_IN_TMP if any(KEPT_IN_TMP in command for command in commands) else "parcel.txt"
        flag = " --grams" * parcel.is_converted_under(skill)
        return Call("shell", {"command": f"sh /skill/scripts/total.sh {file}{flag} # {parcel.id}"})

    def locate(self, request: dict, text: str) -> dict:
        return {"reason": "It ignored the unit.", "step": 1}

    def _judge(self, text: str) -> dict:
        """Only report.txt says "Net weight", so the judge must be shown that file."""
        weight = re.search(r"gives the weight as (\d+ kg)", text)[1]
        report = re.search(r"Net weight (\d+ kg)", text)
        if not report and "`open`" in text:
            return {"open": ["report.txt"], "rulings": []}
        ruling = {"number": 1, "evidence": report[0] if report else "There is no report."}
        return {
            "rulings": [ruling | {"holds": bool(report) and report[1] == weight, "settled": bool(report)}]
        }
