"""A new skill that an evolver split off. It must beat the skill that had its tasks until now."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from skillkeeper.cases.writing import with_additions
from skillkeeper.evolve.inputs import Inputs
from skillkeeper.evolvers.evolver import NewSkill
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.decision import Decision, confirm
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.gate.static import Limits
from skillkeeper.git.commits import commit_files, patch_of
from skillkeeper.git.filters import cleaned
from skillkeeper.models.embeddings import Embedder
from skillkeeper.project.project import Project
from skillkeeper.publish.plan import Plan, branch_of, leave_branch
from skillkeeper.skills.cases import Case, on_side
from skillkeeper.skills.discovery import SkillFolder, discover, included
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.layout import ROOT, SKILL_FILE
from skillkeeper.skills.skill import Skill, no_skill
from skillkeeper.state.proposal import Proposal, SourcedEdit
from skillkeeper.state.store import now
from skillkeeper.templates import quoted
from skillkeeper.workshop import Workshop


def try_new_skill(
    project: Project, workshop: Workshop, inputs: Inputs, parent: Skill, new: NewSkill, terms: Terms
) -> Decision:
    """With the new file as a diff, for the ledger: a runner's branches do not last."""
    path = empty_folder(project, new.name).path
    if not project.head.lacks(path) or posixpath.basename(path) != new.name:
        return Decision("failed_checks", "The new skill's name is taken, or is not a name.")
    candidate = newborn(new.name, path, new.description, new.body)
    cases = [
        *on_side(inputs.tasks, "train"),
        *_held_out_like(workshop.models.embedder, inputs.tasks, new.cases),
    ]
    limits = Limits(cases, earlier=(), accepted=(), may_edit_scripts=False)
    decision = confirm(workshop, candidate, limits, terms, inputs.setup.inputs, rival=parent)
    if decision.ending != "accepted" or not (shown := decision.measurement):
        return decision
    figures = (
        f"{shown.before:.0%} with {parent.name}, {shown.after:.0%} with it, on {shown.cases} held-out cases"
    )
    message = f"skillkeeper({new.name}): Add a skill\n\nSkillkeeper-Held-Out: {figures}\n"
    files = {f"{path}/{SKILL_FILE}": candidate.skill.files[SKILL_FILE]}
    head = project.repository.head()
    commit = commit_files(
        project.repository, [head], cleaned(project.repository, head, files), message, now()
    )
    leave_branch(project.repository, plan := Plan(branch_of(new.name, False), (commit,), "", "", "", ""))
    reason = f"The new skill {new.name} is on {plan.branch}. Its tasks scored {figures}."
    diff = "".join(patch_of(file, None, content) for file, content in files.items())
    return replace(decision, ending="created", reason=reason, diff=diff)


def empty_folder(project: Project, name: str) -> SkillFolder:
    """Where a new skill would go: beside most of the others."""
    paths = [each.path for each in included(discover(project.head), project.config) if each.path != ROOT]
    parents = Counter(map(posixpath.dirname, paths))
    parent = max(parents, key=lambda each: (parents[each], not each.startswith(".")), default="skills")
    front_matter = {
        f"{(path := posixpath.join(parent, name))}/{SKILL_FILE}": no_skill(name).files[SKILL_FILE]
    }
    return with_additions(SkillFolder(project.head, path, ()), front_matter)


def newborn(name: str, path: str, description: str, body: str) -> Candidate:
    """The body is an edit to the bare front matter, so that it meets the checks that every edit does."""
    front_matter = f"---\nname: {quoted(name)}\ndescription: {quoted(' '.join(description.split()))}\n---\n"
    edit = Edit(file=SKILL_FILE, operation="append", anchor="", text=body.strip())
    edits = (SourcedEdit(edit=edit, why="", sources=("SELF-1",)),)
    return Candidate(
        Skill(name, path, {SKILL_FILE: front_matter.encode()}),
        Proposal(action="improve_skill", title="", problem="", change="", edits=edits),
    )


def _held_out_like(embedder: Embedder, cases: Sequence[Case], wanted: Sequence[str]) -> list[Case]:
    """Those whose nearest training case is one that the new skill is for."""
    training, held_out = on_side(cases, "train"), on_side(cases, "held-out")
    closeness = embedder.embed([c.prompt for c in held_out]) @ embedder.embed([c.prompt for c in training]).T
    return [
        case for case, row in zip(held_out, closeness, strict=True) if training[row.argmax()].id in wanted
    ]
