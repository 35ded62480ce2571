"""What a lost reply and a slow list have doubled is tidied at the next look."""

from skillkeeper.state.assessment import Assessment, SkillAssessment
from support import github_faults as spoil
from support.github import Reply
from support.github_faults import Fault

pytest_plugins = ["support.github_fixtures"]


def doubling(path):
    """The write lands unheard, and the next list does not show it."""
    lost = Fault(spoil.landing_then(spoil.hang_up), lambda r: r.method == "POST" and r.path.endswith(path))
    slow = Fault(
        spoil.instead(Reply.of(200, [])), lambda r: lost.struck and not r.is_write and r.path.endswith(path)
    )
    return [lost, slow]


def test_a_doubled_comment_and_dashboard_go_and_a_quotation_of_them_stays(new_project, publish):
    project = new_project()
    head = project.commit_as_person("theirs", onto="main")
    project.api("POST", "/pulls", head="theirs", base="main", title="Mine")
    assessment = Assessment(pull=1, head=head, skills=(SkillAssessment(path="a", errors=0, warnings=0),))

    result = publish(project, assessment, faults=[*doubling("/comments"), *doubling("/issues")])

    made = [each.path.rpartition("/")[2] for each in result.writes if each.is_api and each.method == "POST"]
    assert (result.status, sorted(made)) == (0, ["comments", "comments", "issues", "issues"])
    [comment], issues = project.comments(), {each["state"]: each for each in project.dashboards()}
    assert issues["closed"]["body"] == f"Duplicate of #{issues['open']['number']}"

    project.say(comment)
    project.api("POST", "/issues", title="Look at this", body=issues["open"]["body"])
    assert publish(project).writes == []
