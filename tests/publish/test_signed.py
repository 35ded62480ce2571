"""`signed_commits`, on an emulation of GitHub's git data API."""

from contextlib import closing

from skillkeeper.git.repository import Repository
from skillkeeper.models.budget import Usage
from skillkeeper.state.audits import Audit
from skillkeeper.state.findings import Fix
from skillkeeper.state.spend import Spend, usd_this_month
from skillkeeper.state.store import STATE_BRANCH, State
from support.audited import MODE
from support.github_faults import Fault, hang_up, landing_then, preceded_by

pytest_plugins = ["support.github_fixtures"]


def test_signed_commits_hold_the_edits_and_are_later_known_as_ours(new_project, publish):
    project = new_project("[forge]\nsigned_commits = true\ndashboard = false\n")
    git, tip = project.repo.git, f"origin/{project.branch}"
    first = project.accepted("Mind the unit.")
    lost = Fault(
        landing_then(hang_up),
        lambda request: "signing" in request.content.decode("latin-1") and request.is_api,
    )

    assert (publish(project, first, faults=[lost]).status, lost.struck) == (0, 1)
    result = publish(project, project.accepted("Say the unit.", after=[first]))

    assert "pull request updated" in result.out
    made = [request.json for request in result.writes if request.path.endswith("/git/commits")]
    assert [sorted(fields) for fields in made] == [["message", "parents", "tree"]] * 3
    project.fetch()
    assert git("rev-parse", f"{tip}~2") == project.base
    assert all("gpgsig" in git("cat-file", "commit", commit) for commit in (tip, f"{tip}^"))
    assert git("diff", "--name-only", project.base, tip) == "skills/parcels/SKILL.md"
    assert all(text in git("diff", project.base, tip) for text in ("Mind the unit.", "Say the unit."))
    assert ("skillkeeper/signing" in project.refs(), project.comments()) == (False, [])
    assert publish(project).writes == []

    git("switch", "-q", "--detach", tip)
    git("commit", "-q", "--amend", "--no-edit")
    project.push(f"+HEAD:refs/heads/{project.branch}")
    assert "pull request left alone" in publish(project).out


def test_a_signed_fix_keeps_its_mode_and_is_known_as_ours(new_project, publish):
    project = new_project("[forge]\nsigned_commits = true\ndashboard = false\n")
    finding = MODE.model_copy(update={"fix": Fix(title="Make it executable", executables=("SKILL.md",))})
    where = {"skill_id": project.skill_id, "skill_digest": project.skill.digest, "commit": project.base}

    assert "pull request opened" in publish(project, Audit(findings=(finding,), **where)).out
    project.fetch()
    assert "gpgsig" in project.repo.git("cat-file", "commit", f"origin/{project.branch}")
    assert "=> 100755" in project.repo.git("diff", "--summary", project.base, f"origin/{project.branch}")
    assert "pull request open:" in publish(project).out


def test_records_are_signed_past_unsigned_local_commits_and_another_writer(new_project, publish):
    project = new_project("[forge]\nsigned_commits = true\ndashboard = false\n")
    git = project.repo.git

    def unsigned(clone):
        State(Repository(clone.path), "origin").add("Earlier", Spend(usage=Usage(usd=1)))

    def rival():
        project.commit_as_person(STATE_BRANCH)

    assert publish(project, Spend(usage=Usage(usd=2)), prepare=unsigned).status == 0
    race = Fault(preceded_by(rival), lambda request: request.method == "PATCH")
    result = publish(project, Spend(usage=Usage(usd=4)), faults=[race])

    project.fetch()
    commits = git("rev-list", f"origin/{STATE_BRANCH}").split()
    assert (result.status, race.struck) == (0, 1)
    assert ["gpgsig" in git("cat-file", "commit", each) for each in commits] == [True, False, True]
    assert usd_this_month(State(Repository(project.repo.path), "origin")) == 7
    assert result.clone.git("rev-parse", STATE_BRANCH) == commits[0]


def test_the_check_before_spending_is_signed_too(new_project, cli, monkeypatch, waits):
    project = new_project("[forge]\nsigned_commits = true\n")
    with closing(project.proxy()) as proxy:
        clone, env = project.runner(proxy)
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        assert [cli("publish", "--check", at=clone.path).status for _ in range(2)] == [0, 0]
    commits = clone.git("rev-list", f"origin/{STATE_BRANCH}").split()
    assert ["gpgsig" in clone.git("cat-file", "commit", each) for each in commits] == [True, True]
