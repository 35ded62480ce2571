"""A world of search_worlds.py as a real skill, with scripted models that treat every tool alike.

Each case is a parcel of some goods, and the skill lacks a rule for some goods. Shown failures, a writer adds
a rule for each of the four commonest goods among them. A rule's number decides whether it works and whether
it opens another gap, so a skill's true score can be read from its text.
"""

import json
import random
import re
from collections import Counter
from typing import Any

from ..search_worlds import RULES_IN_AN_EDIT, Text, Trial, World
from .loopback import Json
from .scripted import PLACEBO, Call, Script, text_of
from .suite import Suite, eval_file

GOODS = (
    "books",
    "tea",
    "shoes",
    "paint",
    "rice",
    "cables",
    "apples",
    "toys",
    "wool",
    "soap",
    "nails",
    "salt",
)
START = "---\nname: parcels\ndescription: Finds a parcel's tariff.\n---\n\nLook the tariff up, and answer.\n"

_RULE = re.compile(r"Apply schedule (\d+) to (\w+)\.")
_FAILURE = re.compile(r"Parcel (\d+) of (\w+) has no tariff")
_TASK = re.compile(r"tariff for parcel (\d+) of (\w+)\?")
_SLOW_UPDATE = re.compile(r"(?s)SLOW_UPDATE_START -->(.*?)<!-- SLOW_UPDATE_END")


class Gaps(Script):
    def __init__(self, world: World, seed: int) -> None:
        super().__init__(PLACEBO)
        self._world, self._seed, self._trial = world, seed, Trial(world, 0, seed)

    def suite(self) -> Suite:
        kinds = [("train", k) for k in self._trial.train] + [("held-out", k) for k in self._trial.held_out]
        cases = [
            {
                "id": str(number),
                "prompt": f"What is the tariff for parcel {number} of {GOODS[kind]}?",
                "split": split,
                "assertions": [{"type": "equals", "value": _tariff(str(number), GOODS[kind])}],
            }
            for number, (split, kind) in enumerate(kinds, start=100)
        ]
        return Suite("parcels", {"SKILL.md": START.encode(), **eval_file("parcels", cases)})

    def gain_of(self, skill: str) -> float:
        return self._trial.true_score(self._version(skill)) - self._trial.true_score(self._trial.start)

    def __call__(self, request: Json) -> Any:
        text = text_of(request)
        if text.startswith("You are an expert failure-analysis"):
            return {"patch": {"reasoning": "Gaps.", "edits": _appended(self._rules_for(text))}}
        if text.startswith("You are a skill-edit coordinator"):
            return {
                "reasoning": "One a gap.",
                "edits": _appended(_merged(re.findall(r'"content": .*', text))),
            }
        if text.startswith("You are an expert skill-optimization"):  # the merge put the commonest first
            return {"reasoning": "In order.", "selected_indices": [*range(RULES_IN_AN_EDIT)]}
        if text.startswith("You are a strategic skill advisor"):
            kept = _merged(_SLOW_UPDATE.findall(text))
            return {"reasoning": "Gaps.", "slow_update_content": "\n".join(kept + self._rules_for(text))}
        return super().__call__(request)

    def agent(self, request: Json, text: str) -> Any:
        """Three calls and two commands, the second of which shows the goods."""
        number, goods = _TASK.findall(text)[0]
        done = sum(f"{mark}-{goods}\n" in f"{text}\n" for mark in ("label", "schedule"))
        chance = self._trial.chance(self._version(request["messages"][0]["content"]), GOODS.index(goods))
        dice = random.Random(f"{request.get('seed')} {text}")
        knows = request["model"] != "student" or dice.random() < chance
        answer = _tariff(number, goods) if knows else f"Parcel {number} of {goods} has no tariff."
        command = f"printf '%s-%s\\n' {('label', 'schedule')[done % 2]} {goods} # {goods}.csv"
        if "tools" in request:
            return answer if done == 2 else Call("shell", {"command": command})
        action = {"tool": "answer", "text": answer} if done == 2 else {"tool": "shell", "command": command}
        return {"thought": "".join(dice.choices("aeiou", k=6)), **action}

    def propose(self, request: Json, text: str) -> Any:
        edits = [_edit(rule, runs=[1]) for rule in self._rules_for(text)]
        return {"problem": self.problem, "action": "improve_skill", "edits": edits, **self._words()}

    def tidy(self, request: Json, text: str) -> Any:
        shown = [json.loads(line)["text"] for line in re.findall(r'(?m)^\{"file":.*\}$', text)]
        joined = _edit("\n".join(shown), replaces=[*range(1, len(shown) + 1)])
        return {"edits": [joined], "problem": self.problem, **self._words()}

    def _rules_for(self, text: str) -> list[str]:
        failed = Counter(goods for _, goods in dict.fromkeys(_FAILURE.findall(text)))
        dice = random.Random(f"{self._seed} {text}")
        return [_rule(dice.randrange(10**6), goods) for goods, _ in failed.most_common(RULES_IN_AN_EDIT)]

    def _version(self, skill: str) -> Text:
        world, gaps, rules = self._world, set(self._trial.start.gaps), dict.fromkeys(_RULE.findall(skill))
        for number, goods in rules:
            dice = random.Random(number)
            if dice.random() < world.rule_works:
                gaps.discard(GOODS.index(goods))
            if dice.random() < world.edit_damages / RULES_IN_AN_EDIT:
                gaps.add(dice.randrange(world.kinds))
        return Text(frozenset(gaps), len(rules))


def _tariff(number: str, goods: str) -> str:
    return f"{goods}-{int(number) * 37}"


def _rule(number: int | str, goods: str) -> str:
    return f"Apply schedule {number} to {goods}."


def _merged(texts: list[str]) -> list[str]:
    """One rule for each of the goods, and the most often named first."""
    rules = _RULE.findall("\n".join(texts))
    numbers = {goods: number for number, goods in rules}
    return [_rule(numbers[goods], goods) for goods, _ in Counter(goods for _, goods in rules).most_common()]


def _appended(rules: list[str]) -> list[Json]:
    return [{"op": "append", "content": rule} for rule in rules]


def _edit(text: str, **more: Any) -> Json:
    return {"file": "SKILL.md", "operation": "append", "anchor": "", "text": text, "why": "A gap.", **more}
