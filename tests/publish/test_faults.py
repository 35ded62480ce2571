"""A few of the schedules that benchmarks/faults/publish runs by the hundred."""

import pytest

from faults.publish import schedules
from faults.publish.schedules import Plan, Player
from faults.publish.story import Story, breaches

pytest_plugins = ["support.github_fixtures"]
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def test_a_kill_two_runs_at_once_and_a_persons_push_leave_nothing_lost_or_doubled(new_project, monkeypatch):
    monkeypatch.setattr(schedules, "MEETING_S", 0.3)
    story = Story(project := new_project())
    player = Player(story)

    killed = player.play("open", Plan("0 open", runs=1, kills=True))
    assert (killed.breaches, killed.seen["SIGKILL"]) == ([], 1)
    assert player.play("overtaken", Plan("1 race", runs=2, kills=False)).breaches == []

    project.api("POST", "/issues/1/comments?sudo=actions", body=project.comments()[0])
    project.api("POST", "/issues", title="Again", body=project.dashboards()[0]["body"])
    project.push(f"+{story.persons_commit}^:refs/heads/{project.branch}")
    found = [breach.partition(":")[0] for breach in breaches(story, {"ledger/never-written.json"})]
    assert found == ["lost record", "comments", "dashboards", "overwritten"]
