"""A new skill that an evolver split off. It must beat the skill that had its tasks until now."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from skillkeeper.evolvers.evolver import NewSkill
from skillkeeper.gate.decision import Decision
from skillkeeper.gate.static import Limits
from skillkeeper.git.commits import commit_files, patch_of
from skillkeeper.git.filters import cleaned
from skillkeeper.models.embeddings import Embedder
from skillkeeper.publish.plan import Plan, branch_of, leave_branch
from skillkeeper.commands.founding import empty_folder, newborn
from skillkeeper.rounds.run import Run
from skillkeeper.evolve.inputs import Subject
from skillkeeper.skills.cases import Case, on_side
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.state.store import now


def try_offshoot(
    run: Run, subject: Subject, parent: Skill, new: NewSkill, level: float
) -> tuple[Decision, str]:
    """With the new file as a diff, for the ledger: a runner's branches do not last."""
    path = empty_folder(run, new.name).path
    if not run.head.lacks(path) or posixpath.basename(path) != new.name:
        return Decision("failed_checks", "The new skill's name is taken, or is not a name."), ""
    candidate = newborn(new.name, path, new.description, new.body)
    cases = [*on_side(subject.tasks, "train"), *_held_out_like(run.models.embedder, subject.tasks, new.cases)]
    limits = Limits(cases, earlier=(), accepted=(), may_edit_scripts=False)
    decision = run.gate().decide(candidate, limits, level, subject.setup.inputs, rival=parent)
    if decision.ending != "accepted" or not (shown := decision.measurement):
        return decision, ""
    figures = (
        f"{shown.before:.0%} with {parent.name}, {shown.after:.0%} with it, on {shown.cases} held-out cases"
    )
    message = f"skillkeeper({new.name}): Add a skill\n\nSkillkeeper-Held-Out: {figures}\n"
    files = {f"{path}/{SKILL_FILE}": candidate.skill.files[SKILL_FILE]}
    head = run.repository.head()
    commit = commit_files(run.repository, [head], cleaned(run.repository, head, files), message, now())
    leave_branch(run.repository, plan := Plan(branch_of(new.name, False), (commit,), "", "", "", ""))
    reason = f"The new skill {new.name} is on {plan.branch}. Its tasks scored {figures}."
    diff = "".join(patch_of(file, None, content) for file, content in files.items())
    return replace(decision, ending="created", reason=reason), diff


def _held_out_like(embedder: Embedder, cases: Sequence[Case], wanted: Sequence[str]) -> list[Case]:
    """Those whose nearest training case is one that the new skill is for."""
    training, held_out = on_side(cases, "train"), on_side(cases, "held-out")
    closeness = embedder.embed([c.prompt for c in held_out]) @ embedder.embed([c.prompt for c in training]).T
    return [
        case for case, row in zip(held_out, closeness, strict=True) if training[row.argmax()].id in wanted
    ]
