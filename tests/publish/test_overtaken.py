"""A maintainer acts between Skillkeeper's look at a pull request and its update of it."""

from skillkeeper.git.repository import Repository
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.store import State
from support import github_faults as spoil
from support.github_faults import Fault

pytest_plugins = ["support.github_fixtures"]


def test_a_close_just_before_our_push_is_not_held_against_the_new_round(new_project, publish):
    project = new_project()
    old, new = project.accepted("Mind the unit."), project.accepted("Read the first line for the unit.")
    publish(project, old)
    closing = spoil.preceded_by(lambda: project.api("PATCH", "/pulls/1", state="closed"))

    def pushes_the_branch(request):
        return request.path.endswith("git-receive-pack") and project.branch.encode() in request.content

    clone = publish(project, new, faults=[Fault(closing, pushes_the_branch)]).clone

    feedback = State(Repository(clone.path), "origin").read(f"feedback/{project.skill_id}", Feedback)
    assert [(each.kind, each.rounds) for each in feedback] == [("closed", (old.id,))]
