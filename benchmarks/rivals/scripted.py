"""Scripted models for all three tools. Each optimiser makes the same edit, so they say nothing of quality."""

import json
import random
import re
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .loopback import Json
from .meter import ROLES, Model, completion
from .suite import Suite

sys.path.append(str(Path(__file__).parents[2] / "tests"))

from support.server import Call, text_of
from support.world import ANCHOR, PLACEBO, RULE, World, parcel_files

EDITS = {"helpful": RULE, "placebo": PLACEBO}
SLIPS = 0.03


def parcels(cases: int) -> Suite:
    """A rollout is three calls and two commands. Two cases in three fail until the skill has the rule."""
    files = parcel_files(training=cases // 2, held_out=cases - cases // 2)
    return Suite("parcels", {path.removeprefix("skills/parcels/"): t.encode() for path, t in files.items()})


class Script(World):
    """The tests' script for Skillkeeper's prompts, with the rivals' added."""

    def __init__(self, edit: str) -> None:
        super().__init__()
        self.edits = [edit]

    def __call__(self, request: Json) -> Any:
        text, edits = text_of(request), [{"op": "append", "content": self.edits[0]}]
        if current := re.match(r"(?s)I provided an assistant.*?```\n(.*?)\n```\n\nThe following", text):
            return f"```\n{current[1]}\n{self.edits[0]}\n```"
        # With no edit from successes, SkillOpt has the fewest merges to make.
        for opening, reply in {
            "You are an expert failure-analysis": {"patch": {"reasoning": "Units.", "edits": edits}},
            "You are an expert success-pattern": {"patch": {"reasoning": "Sound.", "edits": []}},
            "You are a skill-edit coordinator": {"reasoning": "All alike.", "edits": edits},
            "You are a strategic skill advisor": {"reasoning": "Steady.", "slow_update_content": PLACEBO},
            "You are a optimizer-coach": {"reasoning": "Steady.", "meta_skill_content": PLACEBO},
        }.items():
            if text.startswith(opening):
                return reply
        return super().__call__(request)

    def agent(self, request: Json, text: str) -> Any:
        """Like a sampled model, the student words each run differently, and now and then slips."""
        reply = self.action_for(request, text)
        if request["model"] != "student":
            return reply
        chance = random.Random(f"{request['seed']} {text}")
        slip = {"text": "Unsure."} if reply["tool"] == "answer" and chance.random() < SLIPS else {}
        return {"thought": "".join(chance.choices("aeiou", k=6)), **reply, **slip}

    def action_for(self, request: Json, text: str) -> Any:
        return super().agent(request, text)


class Oracle(Script):
    """For a trial run on a public task: the agent knows the answers, but needs the rule for most of them."""

    def __init__(self, answers: Mapping[str, str]) -> None:
        super().__init__(RULE)
        self._answers = answers

    def __call__(self, request: Json) -> Any:
        reply = super().__call__(request)
        return json.dumps(reply).replace(ANCHOR, "") if isinstance(reply, dict) else reply

    def action_for(self, request: Json, text: str) -> Any:
        question = max((each for each in self._answers if each in text), key=len)
        if "tools" in request:
            return self._answers[question]
        knows = RULE in text or sum(question.encode()) % 3 == 0
        return {"tool": "answer", "text": self._answers[question] if knows else "Unknown."}


@dataclass(frozen=True)
class Scripted:
    script: Callable[[Json], Any]
    latency_s: float

    def __call__(self, request: Json) -> Json:
        time.sleep(self.latency_s)
        reply = self.script(request if request["model"] == "student" else {**request, "model": "teacher"})
        message = _message(reply, len(request["messages"]))
        sent = len(text_of(request)) + len(json.dumps(request.get("tools", "")))
        return completion({"role": "assistant", **message}, sent // 4, len(json.dumps(message)) // 4)

    @property
    def for_both_roles(self) -> dict[str, Model]:
        return dict.fromkeys(ROLES, self)


def _message(reply: Any, number: int) -> Json:
    if not isinstance(reply, Call):
        return {"content": reply if isinstance(reply, str) else json.dumps(reply)}
    function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
    return {
        "content": None,
        "tool_calls": [{"id": f"call{number}", "type": "function", "function": function}],
    }
