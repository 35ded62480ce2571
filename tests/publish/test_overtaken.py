"""A maintainer acts between Skillkeeper's look at a pull request and its update of it."""

from skillkeeper.git.repository import Repository
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.store import State
from support import github_faults as spoil
from support.github import Reply
from support.github_dialect import refusal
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


def test_a_close_after_a_push_whose_body_never_followed_is_of_the_new_round(new_project, publish):
    project = new_project("[forge]\ndashboard = false\n")
    old, new = project.accepted("Mind the unit."), project.accepted("Read the first line for the unit.")
    publish(project, old)
    refused = Fault(spoil.instead(refusal(403, "No.")), lambda request: request.method == "PATCH")
    publish(project, new, faults=[refused])
    project.fetch()
    head = project.repo.git("rev-parse", f"origin/{project.branch}")
    project.api("PATCH", "/pulls/1", state="closed")

    def with_its_last_head(request, answer):
        """Gitea's hooks are off, so it has not followed the branch."""
        return Reply.of(200, [pull | {"head": pull["head"] | {"sha": head}} for pull in answer(request).json])

    listing = Fault(with_its_last_head, lambda request: request.path.endswith("/pulls"), times=9)
    clone = publish(project, faults=[listing]).clone

    assert old.id in project.pulls()[0]["body"]
    feedback = State(Repository(clone.path), "origin").read(f"feedback/{project.skill_id}", Feedback)
    assert [(each.kind, each.rounds) for each in feedback] == [("closed", (new.id,))]
