"""A skill's accepted rounds as commits and a pull request: decided here, applied elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillkeeper.cases.stock import Stock
from skillkeeper.errors import SkillError
from skillkeeper.git.commits import commit_files, contains, has_human_commits, move_branch
from skillkeeper.git.repository import Repository
from skillkeeper.publish.body import (
    body_of,
    cases_message,
    cases_section,
    cases_title,
    commit_message,
    title_of,
)
from skillkeeper.publish.markers import marker
from skillkeeper.records import digest
from skillkeeper.skills.edits import apply_edits, changes_between
from skillkeeper.skills.layout import prefix_of
from skillkeeper.state.rounds import Round


@dataclass(frozen=True)
class Plan:
    branch: str
    commits: tuple[str, ...]
    title: str
    body: str
    stamp: str
    """Names the rounds and the folders. While it is the same, so is the pull request."""
    diff: str

    @property
    def commit(self) -> str:
        return self.commits[-1]


def branch_of(skill_id: str, shortening: bool) -> str:
    return f"skillkeeper/skill/{skill_id}" + ("-shorter" if shortening else "")


def cases_branch_of(skill_id: str) -> str:
    return f"skillkeeper/cases/{skill_id}"


def cases_plan_for(repository: Repository, base: str, stock: Stock) -> Plan:
    """Drafted cases, offered with no edit."""
    stamp = f"{' '.join(each.id for each in stock.pending)}:{digest(stock.additions)[:8]}"
    body = f"{cases_section(stock, with_edits=False)}\n\n{marker('rounds', stamp)}"
    branch, commit = cases_branch_of(stock.pending[0].skill_id), _cases_commit(repository, base, stock)
    return Plan(branch, (commit,), cases_title(stock), body, stamp, "")


def _cases_commit(repository: Repository, base: str, stock: Stock) -> str:
    return commit_files(repository, [base], stock.additions, cases_message(stock), stock.pending[-1].at)


def plan_for(
    repository: Repository,
    base: str,
    stock: Stock,
    copies: Sequence[str],
    accepted: Sequence[Round],
    web: str | None,
) -> Plan:
    """The same arguments give the same commits on any machine."""
    skill, stock = stock.skill, stock.only(accepted[0].setup.drafts)
    folders, current = (skill.path, *copies), skill
    commits = [base, _cases_commit(repository, base, stock)] if stock.additions else [base]
    for each in accepted:
        current = apply_edits(current, each.edits)
        files = {
            prefix_of(folder) + edit.file: current.files[edit.file]
            for folder in folders
            for edit in each.edits
        }
        commits.append(commit_files(repository, commits[-1:], files, commit_message(each), each.at))
    setup = accepted[0].setup.model_copy(
        update={"skill": skill.name, "path": skill.path, "copies": tuple(copies)}
    )
    rounds, branch = (
        [each.noting(setup=setup) for each in accepted],
        branch_of(setup.skill_id, setup.shortening),
    )
    stamp = (
        f"{' '.join(each.id for each in accepted)}:{digest(sorted(folders), *stock.additions.values())[:8]}"
    )
    body = f"{body_of(rounds, stock, branch, base, web)}\n\n{marker('rounds', stamp)}"
    diff = "".join(change.patch for change in changes_between(skill, current))
    return Plan(branch, tuple(commits[1:]), title_of(rounds), body, stamp, diff)


def local_base(repository: Repository, stock: Stock, copies: Sequence[str], accepted: Sequence[Round]) -> str:
    """The commit that was measured, while the edit still fits there, so that a rerun moves no branch."""
    setup, head = accepted[0].setup, repository.head()
    fits = (setup.path, setup.copies) == (stock.skill.path, tuple(copies)) and repository.commit_of(
        setup.commit
    )
    if not fits or not contains(repository, head, setup.commit):
        return head
    # The drafted cases were added to HEAD's eval files.
    evals = (f":(literal){prefix_of(setup.path)}{name}" for name in ("evals", "eval_queries.json"))
    return (
        head
        if setup.drafts and repository.git("diff-tree", "-r", setup.commit, head, "--", *evals)
        else setup.commit
    )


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
