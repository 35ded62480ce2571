"""`signed_commits`, on an emulation of GitHub's git data API."""

from skillkeeper.state.audits import Audit
from skillkeeper.state.findings import Fix
from support.audited import MODE
from support.github_faults import Fault, hang_up, landing_then

pytest_plugins = ["support.github_fixtures"]


def test_signed_commits_hold_the_edits_and_are_later_known_as_ours(new_project, publish):
    project = new_project("[forge]\nsigned_commits = true\ndashboard = false\n")
    git, tip = project.repo.git, f"origin/{project.branch}"
    first = project.accepted("Mind the unit.")
    lost = Fault(landing_then(hang_up), lambda request: request.path.endswith("/git/refs"))

    assert (publish(project, first, faults=[lost]).status, lost.struck) == (0, 1)
    result = publish(project, project.accepted("Say the unit.", after=[first]))

    assert "pull request updated" in result.out
    made = [request.json for request in result.writes if request.path.endswith("/git/commits")]
    assert [sorted(fields) for fields in made] == [["message", "parents", "tree"]] * 2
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
