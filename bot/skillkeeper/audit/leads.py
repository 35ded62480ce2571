"""Doubts that come up while a skill's cases are drafted or run, and that the audit should look into."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from skillkeeper.audit.passages import passage_at
from skillkeeper.redaction import redacted
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.document import line_at
from skillkeeper.skills.layout import SKILL_FILE, component_of
from skillkeeper.skills.shell import documented_commands
from skillkeeper.skills.skill import Skill
from skillkeeper.state.audits import Lead
from skillkeeper.state.findings import Finding
from skillkeeper.templates import shortened

MAX_EXCERPT = 250
_NOTICED = {
    "drafter": "The model that drafted cases suspects this.",
    "rollout": "It was seen in an agent's run.",
}


def worked_round(skill_id: str, skill: Skill, rollouts: Sequence[Rollout]) -> list[Lead]:
    """A run can pass although the skill's own command failed, and then no failure shows the fault."""
    leads = {}
    for rollout in (each for each in rollouts if each.grade.passed):
        for step in (each for each in rollout.trajectory.tool_steps if each.status == "error"):
            if quotation := next(_sources_of(step.action, skill), None):
                did, got = (
                    shortened(redacted(each), MAX_EXCERPT) for each in (step.action, step.observation)
                )
                doubt = f"An agent that followed this met an error, and worked round it. {did} gave: {got}"
                leads[quotation] = Lead(skill_id=skill_id, finder="rollout", quotation=quotation, doubt=doubt)
    return list(leads.values())


def as_finding(lead: Lead, skill: Skill) -> Finding | None:
    """None once its passage is gone. It is matched by its words, as the drafter's quotations are."""
    pattern = r"[\W_]+".join(re.findall(r"[^\W_]+", lead.quotation))
    for file, text in skill.texts.items() if pattern else ():
        if found := re.search(pattern, text, re.IGNORECASE):
            return Finding(
                finder=lead.finder,
                passage=passage_at(skill, file, line_at(text, found.start())),
                fault=lead.doubt,
                proof="suspected",
                withheld=f"{_NOTICED[lead.finder]} No audit has looked into it yet.",
            )
    return None


def _sources_of(action: str, skill: Skill) -> Iterator[str]:
    """The documented commands that the action may have been following."""
    scripts = [posixpath.basename(file) for file in skill.files if component_of(file) == "scripts"]
    for command in documented_commands(skill.texts[SKILL_FILE]):
        runs_script = any(name in action and name in command.text for name in scripts)
        if runs_script or (command.words[1:] and " ".join(command.words[:2]) in action):
            yield redacted(command.text)
