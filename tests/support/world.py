"""A small skill, and scripted models for every role. The student is only as good as the skill's text.

The task is to total a parcel's weights in kilograms. Some parcels are listed in grams, which the student
notices only if the skill tells it to, so its first step is sound and its second silently wrong.
"""

import itertools
import json
import re

from support.repos import skill_md
from support.server import Call, text_of

RULE = "When the first line says grams, pass `--grams`."
HARM = "Always double the total."
PLACEBO = "Work carefully."
ANCHOR = "2. Run `sh scripts/total.sh parcel.txt`."
BODY = f"1. Read parcel.txt.\n{ANCHOR}\n3. Answer with the total.\n"
SCRIPT = """[ "$2" = --grams ] && unit=1000 || unit=1
total=0
for weight in $(tail -n +2 "$1"); do total=$((total + weight)); done
echo $((total / unit))
"""


def parcel_files(name="parcels", body=BODY, training=6, held_out=12):
    """Two cases in three are in grams."""
    folder, cases, files = f"skills/{name}", [], {}
    for split, count, start in (("train", training, 1100), ("held-out", held_out, 2200)):
        for number in range(count):
            total, unit = start + number, 1000 if number % 3 else 1
            path = f"evals/files/{total}/parcel.txt"
            files[f"{folder}/{path}"] = (
                f"{'grams' if unit > 1 else 'kilograms'}\n{unit}\n{(total - 1) * unit}\n"
            )
            cases.append(
                {
                    "id": f"{split}-{number}",
                    "prompt": f"What does parcel {split}-{number} weigh?",
                    "split": split,
                    "files": [path],
                    "assertions": [{"type": "equals", "value": f"{total} kg"}],
                }
            )
    return {
        **files,
        f"{folder}/SKILL.md": skill_md(name, body, "Totals the weights of a parcel."),
        f"{folder}/scripts/total.sh": SCRIPT,
        f"{folder}/evals/evals.json": json.dumps({"skill_name": name, "evals": cases}, indent=1),
    }


def config_for(server, extra="", options="", drafting=False, rehearsal=True, audit=True, mining=True):
    def model(name):
        return f'{{ name = "openai/{name}", api_base = "{server.url}", usd_per_million = [1, 5]{options} }}'

    roles = f"[models]\npatience_s = 0.2\nstudent = {model('student')}\nteacher = {model('teacher')}\n"
    roles = f"stages.rehearsal = false\n{roles}" if not rehearsal else roles
    roles = f"stages.audit = false\n{roles}" if not audit else roles
    roles = f"experience.updates_per_run = 12\n{roles}" if mining else roles
    return f"experience.starter = false\ndraft.enabled = {json.dumps(drafting)}\n{roles}{extra}"


def edit(text, **more):
    return {
        "file": "SKILL.md",
        "operation": "append",
        "anchor": ANCHOR,
        "text": text,
        "why": "Units.",
        **more,
    }


def drafted_case(number, unit=1, total=None):
    things, places = (
        ["books", "tea", "shoes", "paint", "rice", "cables", "apples", "toys", "wool", "soap", "nails"],
        ["Lima", "Oslo", "Cairo", "Perth", "Seoul", "Quebec", "Lagos"],
    )
    total, weights = total or 3300 + number, "grams" if unit > 1 else "kilograms"
    return {
        "prompt": f"Weigh the {things[number % 11]} for {places[number % 7]}.",
        "files": [{"path": "parcel.txt", "content": f"{weights}\n{unit}\n{(total - 1) * unit}\n"}],
        "expected_output": "The weight.",
        "checks": [{"type": "regex", "value": f"^{total} kg"}],
    }


class World:
    def __init__(self, quick=False):
        self.quick = quick
        """The student gives a held-out case the answer that the script would, without running it."""
        self.edits = [RULE]
        """What the writer proposes, in turn; the last one from then on."""
        self.example = ""
        self.action = "improve_skill"
        self.sources = ["SELF-1", "EXP-1"]
        self.review = 0.9
        self.teacher_knows = True
        self.teacher_stumbles = False
        self.drafted = itertools.count()
        self.words_vary = False
        self._said = itertools.count()
        self.drafts_grams = True
        self.tidied = None
        """The tidier's edits. By default it joins the texts that it is shown into one edit."""
        self.need = {}
        """What to change in the first need that the drafter plans."""
        self.moves = []
        """What the investigator replies, in turn; then that it has nothing more."""
        self.ruling = {}
        self.problem = "Weights in grams are reported as kilograms."

    def __call__(self, request):
        text = text_of(request)
        for opening, stage in STAGES.items():
            if text.startswith(opening):
                return getattr(self, stage)(request, text)
        return "ready"

    def agent(self, request, text):
        skill = request["messages"][0]["content"]
        results = [
            message["content"].removeprefix("Result:\n")
            for message in request["messages"][1 if "tools" in request else 5 :]
            if message["role"] == "tool" or str(message.get("content")).startswith("Result:")
        ]
        knows = RULE in skill or (request["model"] == "teacher" and self.teacher_knows)
        if "Has no instructions." in skill:
            return "7 kg" if "tools" in request else {"tool": "answer", "text": "7 kg"}
        if self.quick and "tools" in request and (case := re.search(r"parcel held-out-(\d+) weigh", text)):
            unit = 1000 if int(case[1]) % 3 and not knows else 1
            return f"{(2200 + int(case[1])) * unit * (2 if HARM in skill else 1)} kg"
        if self.teacher_stumbles and request["model"] == "teacher" and len(results) == 1:
            return Call("shell", {"command": "cat missing.txt"})
        if len(results) >= 2 and results[-1].isdigit():
            answer = f"{int(results[-1]) * (2 if HARM in skill else 1)} kg"
            return answer if "tools" in request else {"tool": "answer", "text": answer}
        flag = " --grams" if results and knows and results[0].startswith("grams") else ""
        command = f"sh /skill/scripts/total.sh parcel.txt{flag}" if results else "cat parcel.txt"
        return (
            Call("shell", {"command": command}, "Hm" + "m" * next(self._said) if self.words_vary else None)
            if "tools" in request
            else {"tool": "shell", "command": command}
        )

    def needs(self, request, text):
        def need(name, basis):
            return {
                "name": name,
                "basis": basis,
                "need": name,
                "doubt": "",
                "past_fix": 0,
                "plan_only": False,
            }

        first = need("grams", "Answer with the total") | {"doubt": "Units are ignored."} | self.need
        others = [need(f"kilograms {n}", "read *parcel.txt*") for n in "ab"]
        return {"needs": [first, *others, need("invented", "Answer in verse.")]}

    def cases(self, request, text):
        asked = request["messages"][1]["content"]
        unit = 1000 if "\ngrams" in asked and self.drafts_grams else 1
        wanted = int(re.search(r"Write (\d+) cases", asked)[1])
        return {"cases": [drafted_case(next(self.drafted), unit) for _ in range(wanted)]}

    def investigate(self, request, text):
        return self.moves.pop(0) if self.moves else {}

    def refute(self, request, text):
        ruling = {
            "reason": "As shown.",
            "verdict": "real",
            "harm": "breaks",
            "fix_is_right": True,
        } | self.ruling
        return {"rulings": [{"number": int(n), **ruling} for n in re.findall(r"(?m)^Finding (\d+):", text)]}

    def revise_fixes(self, request, text):
        return self.revision

    def audit(self, request, text):
        return {"unfair": []}

    def triggers(self, request, text):
        return {"should_load": ["Weigh this box.", "How heavy is it?"], "near_misses": ["Ship it.", "Size?"]}

    def locate(self, request, text):
        return {"reason": "It ignored the unit.", "step": 2}

    def reflect(self, request, text):
        return {"hint": "Mind the unit of measure."}

    def contrast(self, request, text):
        fields = ("mistake", "correction", "missing_guidance", "direction", "kind_of_gap")
        return {field: f"The {field} concerns the unit." for field in fields}

    def propose(self, request, text):
        self.proposed = self.edits.pop(0) if len(self.edits) > 1 else self.edits[0]
        edits = [edit(self.proposed, example=self.example, failures=[1, 2])]
        return {
            "difference": "A flag.",
            "problem": self.problem,
            "action": self.action,
            "edits": edits,
            **self._words(),
        }

    def tidy(self, request, text):
        shown = [json.loads(line)["text"] for line in re.findall(r'(?m)^\{"file":.*\}$', text)]
        joined = edit("\n".join(dict.fromkeys(shown)), replaces=list(range(1, len(shown) + 1)))
        return {"edits": self.tidied or [joined], "problem": self.problem, **self._words()}

    def route(self, request, text):
        """Loads each skill whose description holds the request's first word."""
        word = request["messages"][1]["content"].split()[0].lower()
        listed = re.findall(r'(?m)^- "(.*?)": "(.*)"$', text)
        return {
            "reason": "By its words.",
            "skills": [name for name, about in listed if word in about.lower()],
        }

    def describe(self, request, text):
        return {"problem": "It is missed.", "description": self.description, **self._words()}

    def shorten(self, request, text):
        cut = edit("", operation="delete", anchor=self.cut)
        return {"problem": "It repeats itself.", "edits": [cut], **self._words()}

    def revise(self, request, text):
        return {"edits": [edit(self.revision)], **self._words()}

    def refused(self, request, text):
        new = text.partition("The new change:")[2]
        return {"reason": "Both pass the unit.", "is_repeat": "--grams" in new}

    def select(self, request, text):
        return {"reason": "It is about units.", "entries": [1]}

    select_lessons = select

    def fuse(self, request, text):
        # An edit that comes back unchanged owes nothing to the bank, so this one has another anchor.
        fused = edit(self.proposed, sources=self.sources, anchor=ANCHOR.removeprefix("2. "))
        return {"edits": [fused], **self._words()}

    def reviewer(self, request, text):
        return {"reason": "A general rule.", "no_regression": 0.9, "generality": self.review}

    def events(self, request, text):
        diffs = re.findall(r"(?ms)^Diff (\d+),.*?^\+(?!\+\+)(\S.*?)$", text)
        event = {"components": ["instructions"], "operation": "Named a format.", "intent": "No guessing."}
        return {"events": [{"diff": int(number), "segment": line, **event} for number, line in diffs]}

    def skill_insights(self, request, text):
        numbers = [int(number) for number in re.findall(r"(?m)^(\d+)\. ", text)]
        patterns = [self._entry(f"State the units that a script expects ({n}).", [n]) for n in numbers]
        return {"domain": "data", "patterns": patterns, "insights": [self._entry("Be exact.", numbers)]}

    def domain_insights(self, request, text):
        numbers = [int(number) for number in re.findall(r"(?m)^(\d+)\. ", text)]
        return {"insights": [self._entry("Spell out formats.", numbers), self._entry("One skill's.", [1])]}

    def _entry(self, guidance, supports):
        return {"guidance": guidance, "applies_when": "Agents guess a unit.", "supports": supports}

    def _words(self):
        return {"change": "Says when to pass the unit.", "title": "Convert grams"}


STAGES = {
    "You do the user's task": "agent",
    "You audit an agent skill": "investigate",
    "Someone claims to have found faults": "refute",
    "A pull request fixes faults": "revise_fixes",
    "An agent skill is about to be searched": "select_lessons",
    "You plan the tests": "needs",
    "You write test cases for one need": "cases",
    "You vet test cases": "audit",
    "You write requests that test": "triggers",
    "An agent failed a task": "locate",
    "You watch an agent": "reflect",
    "Two agents followed": "contrast",
    "You tidy a change": "tidy",
    "You mend the scripts": "mend",
    "You maintain a skill": "propose",
    "An agent skill is about to be edited": "select",
    "You write the final edits": "fuse",
    "You are an agent with these skills": "route",
    "Agents choose a skill": "describe",
    "You shorten an agent skill": "shorten",
    "You revise a proposed change": "revise",
    "A maintainer has refused": "refused",
    "You review a change": "reviewer",
    "You read changes": "events",
    "You turn the changes": "skill_insights",
    "You are shown lessons": "domain_insights",
}


def asked(server, stage, model=None):
    """The text of each request that a stage made."""
    opening = next(opening for opening, name in STAGES.items() if name == stage)
    texts = (text_of(request) for request in server.requests if model in (None, request["model"]))
    return [text for text in texts if text.startswith(opening)]


def readings(server):
    """The first request of each of the investigator's conversations."""
    firsts = (text_of(request) for request in server.requests if len(request["messages"]) == 2)
    return [text for text in firsts if text.startswith("You audit an agent skill")]


def add_history(repo, name="lengths", lines=("Give lengths in metres.", "Round to two places.")):
    """A sibling skill with updates to learn from. Returns their commits."""
    repo.commit({f"skills/{name}/SKILL.md": skill_md(name, f"Measure the {name}.\n")})
    return [
        repo.commit(
            {f"skills/{name}/SKILL.md": skill_md(name, "\n".join([f"Measure the {name}.", *lines[:n], ""]))}
        )
        for n in range(1, len(lines) + 1)
    ]
