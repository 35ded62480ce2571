import json
import re

from support.server import text_of
from support.world import ANCHOR, BODY, RULE, edit

ACCOUNT = {
    "problem": "Grams are missed.",
    "kind_of_gap": "Units.",
    "change": "Adds it.",
    "title": "Mind grams",
}


class Writer:
    """Scripts the three evolvers' stages, and leaves the rest to the world."""

    def __init__(self, world):
        self.world, self.verdict = world, {}
        world.proposed = RULE

    def __call__(self, request):
        text = text_of(request)
        failed = [int(number) for number in re.findall(r"Run (\d+), which failed", text)]
        if text.startswith("You study a group"):
            return {"patches": [edit(RULE, runs=failed)] if failed else []}
        if text.startswith("You merge patches"):
            offered = [json.loads(each) for each in re.findall(r"From failed runs: (.*)", text)]
            return {**ACCOUNT, "patches": offered[:1]}
        if text.startswith("You decide how"):
            return {
                **ACCOUNT,
                "options": ["Say it."],
                "aims": [{"what": RULE, "why": "Units.", "runs": failed}],
            }
        if text.startswith("You rewrite an agent skill"):
            body = BODY.replace(ANCHOR, f"{ANCHOR}\n{RULE}")
            return {"body": body, "landed": [{"aim": 1, "words": "says grams"}]}
        if text.startswith("You sum up runs"):
            return {
                "summaries": [{"run": n, "what_happened": "Wrong unit.", "fault": "skill"} for n in failed]
            }
        if text.startswith("You decide what to do"):
            runs = [int(number) for number in re.findall(r"(\d+)\. Fault: skill", text)]
            return {
                **ACCOUNT,
                "action": "improve",
                "patches": [edit(RULE, runs=runs)],
                "runs": runs,
                **self.verdict,
            }
        return self.world(request)
