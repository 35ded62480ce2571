"""Creating a skill. It meets the gate as an edit does, and must beat whatever had its tasks until now."""

import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from skillkeeper.cases.writing import with_additions
from skillkeeper.evolve.inputs import Inputs
from skillkeeper.evolvers.evolver import NewSkill
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.decision import Decision, confirm
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.gate.static import Limits, static_faults
from skillkeeper.git.commits import commit_files, patch_of
from skillkeeper.git.filters import cleaned
from skillkeeper.git.repository import Repository
from skillkeeper.models.embeddings import Embedder
from skillkeeper.project.project import Project
from skillkeeper.publish.branch_names import branch_of
from skillkeeper.publish.evidence import grading
from skillkeeper.publish.plan import Plan, leave_branch
from skillkeeper.skills.cases import Case, on_side
from skillkeeper.skills.checks import check_skill
from skillkeeper.skills.discovery import SkillFolder, discover, included
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.layout import ROOT, SKILL_FILE
from skillkeeper.skills.skill import Skill, no_skill
from skillkeeper.state.proposal import Proposal, SourcedEdit
from skillkeeper.state.store import now
from skillkeeper.templates import quoted, render
from skillkeeper.workshop import Workshop


@dataclass(frozen=True)
class NewSkillProposal:
    """One that an evolver split off, or that `import` wrote for recurring work."""

    folder: SkillFolder
    candidate: Candidate
    cases: Sequence[Case]
    rival: Skill
    """What had its tasks until now, which may be no skill."""
    why: str
    """For the commit message."""
    branch: str
    eval_files: Mapping[str, bytes] = field(default_factory=dict)


def try_new_skill(
    project: Project, workshop: Workshop, inputs: Inputs, parent: Skill, new: NewSkill, terms: Terms
) -> Decision:
    """An evolver's. It is measured on the parent's held-out cases that are like those it is for."""
    folder = empty_folder(project, new.name)
    if not project.head.lacks(folder.path) or posixpath.basename(folder.path) != new.name:
        return Decision("failed_checks", "The new skill's name is taken, or is not a name.")
    held_out = _held_out_like(workshop.models.embedder, inputs.tasks, new.cases)
    proposal = NewSkillProposal(
        folder,
        candidate_for(folder, new.description, new.body),
        [*on_side(inputs.tasks, "train"), *held_out],
        rival=parent,
        why=f"A model wrote it for some of the tasks of {parent.name}, from training cases alone.",
        # Two skills can each give rise to a new one of the same name.
        branch=branch_of(f"{new.name}-from-{inputs.setup.skill_id}", shortening=False),
    )
    decision, plan = create_skill(project.repository, workshop, proposal, terms, inputs.setup.inputs)
    why = (
        "The model that writes edits chose to give some of this skill's tasks a skill of their own, "
        f"so {parent.name} stays as it is."
    )
    return replace(decision, reason=f"{why} {decision.reason}") if plan else decision


def create_skill(
    repository: Repository, workshop: Workshop, new: NewSkillProposal, terms: Terms, label: str = ""
) -> tuple[Decision, Plan | None]:
    """Confirms it, and if it passes leaves it on a local branch."""
    if faults := faults_of(new.folder, new.candidate, new.cases):
        return Decision("failed_checks", " ".join(faults)), None
    decision = confirm(workshop, new.candidate, _limits(new.cases), terms, label, rival=new.rival)
    if decision.ending != "accepted" or not (measured := decision.measurement):
        return decision, None
    name, rival = new.folder.name, "no skill" if new.rival.is_no_skill else new.rival.name
    passes = (
        f"Of {measured.compared} held-out cases, the agent passed {measured.passed_before} with {rival} "
        f"and {measured.passed_after} with the new skill."
    )
    figures = f"{measured.before:.0%} with {rival}, {measured.after:.0%} with it"
    figures += f", on {measured.compared} held-out cases"
    told = {"name": name, "why": new.why, "passes": passes, "grading": grading(measured), "figures": figures}
    message = render("evolve/new_skill", measured=measured, **told)
    files, head = _skill_file(new.candidate.skill), repository.head()
    blobs = cleaned(repository, head, {**new.eval_files, **files})
    commit = commit_files(repository, [head], blobs, f"{message}\n", now())
    # The ledger keeps this diff, since a runner's branches do not last.
    diff = "".join(patch_of(path, None, content) for path, content in files.items())
    title, _, body = message.partition("\n\n")
    leave_branch(repository, plan := Plan(new.branch, (commit,), title, body, "", diff))
    reason = f"The new skill {name} is on the branch {plan.branch}. {passes}"
    return replace(decision, ending="created", reason=reason, diff=diff), plan


def faults_of(folder: SkillFolder, candidate: Candidate, cases: Sequence[Case]) -> list[str]:
    """By the static checks of any edit, and then by `skillkeeper check`."""
    if faults := static_faults(candidate, _limits(cases)):
        return faults
    problems = check_skill(with_additions(folder, _skill_file(candidate.skill))).problems
    return [each.message for each in problems if each.severity == "error"]


def _limits(cases: Sequence[Case]) -> Limits:
    return Limits(cases, earlier=(), accepted=(), may_edit_scripts=False)


def _skill_file(skill: Skill) -> dict[str, bytes]:
    return {skill.path_from_root(SKILL_FILE): skill.files[SKILL_FILE]}


def empty_folder(project: Project, name: str) -> SkillFolder:
    """Where a new skill would go: beside most of the others."""
    paths = [each.path for each in included(discover(project.head), project.config) if each.path != ROOT]
    parents = Counter(map(posixpath.dirname, paths))
    parent = max(parents, key=lambda each: (parents[each], not each.startswith(".")), default="skills")
    front_matter = {
        f"{(path := posixpath.join(parent, name))}/{SKILL_FILE}": no_skill(name).files[SKILL_FILE]
    }
    return with_additions(SkillFolder(project.head, path, ()), front_matter)


def candidate_for(folder: SkillFolder, description: str, body: str) -> Candidate:
    """The body is an edit to the bare front matter, so that it meets the checks that every edit does."""
    name, path = folder.name, folder.path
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
