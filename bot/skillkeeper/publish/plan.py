"""A skill's fixes and accepted rounds as commits and a pull request: decided here, applied elsewhere."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.errors import SkillError
from skillkeeper.git.commits import (
    commit_files,
    contains,
    delete_branch,
    describe_commit,
    has_human_commits,
    move_branch,
)
from skillkeeper.git.filters import cleaned
from skillkeeper.git.remote import address_of
from skillkeeper.git.repository import Repository
from skillkeeper.publish.body import Links, body_of
from skillkeeper.publish.branch_names import branch_of
from skillkeeper.publish.cautions import Caution, harms
from skillkeeper.publish.changes import ChangeSet, has_had_a_proposal
from skillkeeper.publish.markdown import MAX_BODY, markdown
from skillkeeper.publish.markers import marker
from skillkeeper.publish.messages import (
    cases_message,
    cases_title,
    fix_message,
    proposal_in,
    round_message,
    title_of,
    with_proposal,
)
from skillkeeper.publish.withdrawal import is_awaited, why_nothing_stands
from skillkeeper.records import digest
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.edits import apply_edits, changes_between
from skillkeeper.skills.layout import prefix_of
from skillkeeper.skills.skill import Skill
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import State


@dataclass(frozen=True)
class Plan:
    branch: str
    commits: tuple[str, ...]
    title: str
    body: str
    stamp: str
    """Names the fixes, the rounds and the folders. While it is the same, so is the pull request."""
    diff: str
    harms: tuple[Caution, ...] = ()
    """With any, the pull request is a draft."""

    @property
    def commit(self) -> str:
        return self.commits[-1]


def cases_branch_of(skill_id: str) -> str:
    return f"skillkeeper/cases/{skill_id}"


def cases_plan_for(repository: Repository, base: str, drafts: SkillDrafts) -> Plan:
    """Drafted cases, offered with no edit."""
    stamp = f"{' '.join(each.id for each in drafts.pending)}:{digest(drafts.additions)[:8]}"
    body = f"{markdown('cases', drafts=drafts)}\n\n{marker('rounds', stamp)}"
    message = with_proposal(cases_message(drafts), (each.id for each in drafts.pending))
    blobs = cleaned(repository, base, drafts.additions)
    commit = commit_files(repository, [base], blobs, message, drafts.pending[-1].at)
    return Plan(cases_branch_of(drafts.pending[0].skill_id), (commit,), cases_title(drafts), body, stamp, "")


def local_plan(
    repository: Repository,
    skill_id: str,
    folder: SkillFolder,
    copies: Sequence[str],
    state: State,
    remote_name: str,
    shortening: bool,
) -> Plan | None:
    """All that stands for the skill at HEAD. `folder` and `copies` are as `repository` has them."""
    ledger = Ledger.of(skill_id, state)
    if not has_had_a_proposal(ledger):
        return None
    if not (changes := ChangeSet.of(skill_id, folder, ledger, state, shortening)).ids:
        return None
    address, base = address_of(repository, remote_name), _local_base(repository, changes, copies)
    return plan_for(repository, base, changes, copies, address.url if address else None)


def plan_for(
    repository: Repository, base: str, changes: ChangeSet, copies: Sequence[str], web: str | None
) -> Plan:
    """The same arguments give the same commits on any machine."""
    skill, commits = changes.skill, [base]

    def commit(edited: Skill, files: Iterable[str], message: str, at: datetime) -> None:
        if len(commits) == len(changes.ids):
            message = with_proposal(message, changes.ids)
        paths = {prefix_of(folder) + file: file for file in files for folder in (skill.path, *copies)}
        contents = cleaned(
            repository, commits[-1], {path: edited.files[file] for path, file in paths.items()}
        )
        executables = {path for path, file in paths.items() if file in edited.executables}
        commits.append(commit_files(repository, commits[-1:], contents, message, at, executables))

    for step in changes.fixes:
        commit(step.candidate.skill, step.candidate.fix.files, fix_message(step), step.origin.at)
    current = changes.fixed.skill
    for each in changes.rounds:
        current = apply_edits(current, each.edits)
        commit(current, (edit.file for edit in each.edits), round_message(each), each.at)
    branch, stamp = branch_of(changes.skill_id, changes.shortening), stamp_of(changes, copies)
    harmed = tuple(harms(changes.rounds))
    end = f"\n\n{marker('draft')}" * bool(harmed) + f"\n\n{marker('rounds', stamp)}"
    body = body_of(changes, copies, Links(changes, branch, base, web), MAX_BODY - len(end)) + end
    return Plan(branch, tuple(commits[1:]), title_of(changes), body, stamp, _diff(skill, current), harmed)


def stamp_of(changes: ChangeSet, copies: Sequence[str]) -> str:
    fixed, audit = changes.fixed, changes.fixed.audit
    parts: list[object] = [
        sorted((changes.skill.path, *copies)),
        *(each.id for each in changes.drafts.pending),
    ]
    if audit and audit.findings:
        # A fix keeps its id when the skill changes around it, but its commit and its lines do not last.
        parts += changes.skill.digest, fixed.findings, fixed.unfixed, audit.unread
    return f"{' '.join(changes.ids)}:{digest(*parts)[:8]}"


def _diff(before: Skill, after: Skill) -> str:
    paths = (after.path_from_root(file) for file in sorted(after.executables - before.executables))
    modes = (f"diff --git a/{path} b/{path}\nold mode 100644\nnew mode 100755\n" for path in paths)
    return "".join([*modes, *(change.patch for change in changes_between(before, after))])


def _local_base(repository: Repository, changes: ChangeSet, copies: Sequence[str]) -> str:
    """The commit that was measured or audited, while the changes fit there: a rerun moves no branch."""
    skill, head = changes.skill, repository.head()
    audited = (each.commit for each in changes.audits if each.skill_digest == skill.digest)
    commit = changes.rounds[0].setup.commit if changes.rounds else next(audited)
    if commit == head or not repository.commit_of(commit) or not contains(repository, head, commit):
        return head
    names = {file.partition("/")[0] for file in skill.files}
    paths = [prefix_of(folder) + name for folder in (skill.path, *copies) for name in sorted(names)]
    has_changed = repository.git("diff-tree", "-r", commit, head, "--", *(f":(literal){p}" for p in paths))
    return head if has_changed else commit


def leave_branch(repository: Repository, plan: Plan) -> None:
    """A person's commit is never overwritten."""
    tip = repository.commit_of(f"refs/heads/{plan.branch}")
    if tip and contains(repository, tip, plan.commit):
        return
    if tip and has_human_commits(repository, tip, since=repository.head()):
        raise SkillError(
            f"{plan.branch} has someone else's commits, so it was left alone.",
            "Merge or delete it and run again: the proposal is kept.",
        )
    move_branch(repository, plan.branch, plan.commit, tip)


def withdraw_branch(
    repository: Repository, skill_id: str, folder: SkillFolder, state: State, shortening: bool
) -> str:
    """For a skill with no plan. Deletes a local branch whose pull request would be closed, and says why."""
    branch, head = branch_of(skill_id, shortening), repository.head()
    tip = repository.commit_of(f"refs/heads/{branch}")
    if not tip or contains(repository, head, tip) or has_human_commits(repository, tip, since=head):
        return ""
    proposed = proposal_in(describe_commit(repository, tip).message)
    ledger = Ledger.of(skill_id, state)
    if not {*ledger.fixes.ever_proposed, *(each.id for each in ledger.accepted)}.intersection(proposed):
        return ""
    if is_awaited(changes := ChangeSet.of(skill_id, folder, ledger, state, shortening), proposed):
        return ""
    why = why_nothing_stands(changes, proposed)
    if not delete_branch(repository, branch, tip):
        return f"{branch} is no longer proposed, but was left because it is checked out. {why}"
    return f"deleted the branch {branch} (it was {tip[:12]}). {why}"
