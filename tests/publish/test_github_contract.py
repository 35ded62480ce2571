"""What GitHub is known to do, and our answer to each, through a proxy that does the same."""

import socket
from contextlib import closing

import pytest

from skillkeeper.errors import OutsideError, UsageError
from skillkeeper.forge import transport
from skillkeeper.forge.credentials import Login
from skillkeeper.forge.github import Author, Forge
from skillkeeper.git import remote
from skillkeeper.git.repository import Repository
from skillkeeper.state.assessment import Assessment, SkillAssessment
from skillkeeper.state.proposal import Deviation, Lesson
from support import github_faults as spoil
from support.github import API, Proxy, Reply
from support.github_dialect import MAX_BODY, refusal
from support.github_faults import Fault
from support.github_project import path_of

pytest_plugins = ["support.github_fixtures"]
NO_DASHBOARD = "[forge]\ndashboard = false\n"
PARTIAL = ("--filter=blob:none",)
EMPTY_LIST = spoil.instead(Reply.of(200, []))


@pytest.fixture
def stub():
    with closing(Proxy(lambda request: Reply.of(200, {"fine": True}))) as proxy:
        yield proxy


@pytest.fixture
def api(stub, waits):
    return transport.Transport(Login(stub.site + API, "token"))


def lists(ending):
    return lambda request: request.method == "GET" and request.path.endswith(ending)


def posts_to(ending):
    return lambda request: request.method == "POST" and request.path.endswith(ending)


@pytest.mark.parametrize(
    ("effect", "least", "most"),
    [
        (spoil.secondary_limit(7), 7, 7),
        (spoil.secondary_limit(7, 429), 7, 7),
        (spoil.secondary_limit(), 60, 60),
        (spoil.instead(Reply(429)), 60, 60),
        (spoil.primary_limit(300), 290, 301),
        (spoil.primary_limit(300, 429), 290, 301),
        (spoil.primary_limit(-50), 1, 1),
        (spoil.bad_gateway, 3, 3),
        (spoil.unresolved_node, 3, 3),
        (spoil.hang_up, 3, 3),
        (spoil.cut_short, 3, 3),
        (spoil.instead(Reply(200, b"<html>Back soon</html>")), 3, 3),
    ],
)
def test_a_read_waits_as_told_and_a_write_is_never_sent_again(stub, api, waits, effect, least, most):
    stub.faults += [Fault(effect, lambda request: not request.is_write), Fault(effect, posts_to("/x"))]

    assert api.get("/x")["fine"]
    with pytest.raises(transport.PassingError) as raised:
        api.write("POST", "/x", body="Once.")

    assert [least <= wait <= most for wait in (*waits, raised.value.wait_s)] == [True, True]
    assert [request.method for request in stub.requests] == ["GET", "GET", "POST"]


@pytest.mark.parametrize(
    ("reply", "kind", "said"),
    [
        (refusal(403, "Resource not accessible by integration"), UsageError, "may write contents"),
        (refusal(307, "Moved", {"location": "/repositories/1"}), transport.LastingError, "has moved"),
        (refusal(301, "Moved", {"location": "https://127.0.0.1/x"}), UsageError, "GITHUB_API_URL"),
    ],
)
def test_what_will_not_pass_is_an_error_at_once(stub, api, waits, reply, kind, said):
    stub.faults.append(Fault(spoil.instead(reply)))
    with pytest.raises(kind, match=said):
        api.write("PATCH", "/x", body="Once.")
    assert (len(stub.requests), waits) == (1, [])


def test_git_gives_up_on_a_server_that_says_nothing(repo, monkeypatch):
    monkeypatch.setattr(remote, "STALLED_S", 1)
    monkeypatch.setattr(remote, "READ_ATTEMPTS", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        repo.git("remote", "add", "origin", url := f"http://127.0.0.1:{silent.getsockname()[1]}/a/b")
        with pytest.raises(OutsideError, match="too slow"):
            remote.Remote(Repository(repo.path), "origin", remote.address_in(url), "token").peek("HEAD")


def test_only_write_and_admin_count_and_every_page_is_read(new_project, waits):
    project = new_project()
    project.gitea.add_user(guest := f"guest-{project.name[:8]}")
    project.api("POST", "/issues", title="Talk")
    for number in range(5):
        project.say(str(number))

    with closing(project.proxy(page_size=2)) as proxy:
        forge = Forge(Login(proxy.site + API, project.gitea.token), project.slug)
        posts = forge.comments(1)
        assert [post.body for post in posts] == list("01234")
        others = (Author(guest, False), Author("gone", False), Author("other[bot]", True))
        assert [forge.may_write(each) for each in (posts[0].author, *others)] == [True, False, False, False]


def test_a_refusal_keeps_the_result_and_a_partial_clone_later_finishes_it(new_project, publish, waits):
    project = new_project()
    accepted = project.accepted("Mind the unit.")

    limit = Fault(spoil.primary_limit(3000), lists("/pulls"), times=99)
    fetch_fails = Fault(spoil.bad_gateway, lambda request: not request.is_api, times=2)
    limited = publish(project, accepted, faults=[limit, fetch_fails])
    assert (limited.status, limit.struck, waits) == (3, 1, [])
    assert "lifts in 50 minutes" in limited.err
    assert path_of(accepted) in project.state_files()

    slow_list = Fault(EMPTY_LIST, lists("/issues"), times=99)
    refused = publish(project, may_create_pulls=False, faults=[slow_list], cloning=PARTIAL)
    assert (refused.status, project.pulls()) == (2, [])
    assert '"Allow GitHub Actions to create and approve pull requests" in Settings' in refused.err
    assert f"/{project.slug}/compare/main...{project.branch}" in refused.err
    assert project.branch in project.refs()
    assert "may not create pull requests" in project.dashboards()[0]["body"]

    # The reply is lost and the list is slow, so we ask again and are told that it exists.
    lost = Fault(spoil.landing_then(spoil.hang_up), posts_to("/pulls"))
    slow_pulls = Fault(EMPTY_LIST, lambda request: lost.struck and lists("/pulls")(request))
    opened = publish(project, faults=[lost, slow_pulls, slow_list], cloning=(*PARTIAL, "--no-single-branch"))
    [pull], [dashboard] = project.pulls(), project.dashboards()
    assert (opened.status, sum(map(posts_to("/pulls"), opened.requests))) == (0, 2)
    assert accepted.id in pull["body"]
    assert "Not published" not in dashboard["body"]


def test_a_renamed_repository_is_built_on_as_it_is_now_from_a_sparse_checkout(new_project, publish):
    project = new_project(NO_DASHBOARD)

    def renamed_and_sparse(clone):
        url = clone.git("remote", "get-url", "origin")
        clone.git("remote", "set-url", "origin", url.replace(project.slug, "former/name"))
        clone.git("sparse-checkout", "set", "--sparse-index", "elsewhere")
        assert not (clone.path / "skills").exists()
        # The token may not push a branch whose workflows differ from the base's.
        project.repo.commit({".github/workflows/new.yml": "on: push\n"})
        project.push("main")

    accepted = project.accepted("Mind the unit.")
    # The last try lands, so there is nothing to report although every reply was an error.
    tries = [Fault(spoil.unavailable, posts_to("/pulls"), times=3)]
    tries.append(Fault(spoil.landing_then(spoil.bad_gateway), posts_to("/pulls")))
    result = publish(project, accepted, faults=tries, prepare=renamed_and_sparse, former_name="former/name")

    assert (result.status, len(project.pulls())) == (0, 1)
    project.fetch()
    changed = project.repo.git("diff", "--name-status", "main", f"origin/{project.branch}")
    assert (changed, result.clone.git("status", "--porcelain")) == ("M\tskills/parcels/SKILL.md", "")


def test_whatever_is_posted_fits_however_large_the_run(new_project, publish):
    project, swollen, rounds = new_project(NO_DASHBOARD), "@a & " * 400, []
    steps = {"student": (swollen,), "teacher": (swollen,), "contrast": None}
    lessons = (Lesson(case="a", deviation=Deviation(step=0, found_by="start"), **steps),)
    for number in range(12):
        each = project.accepted(f"Rule {number}.", after=rounds, lessons=lessons)
        words = dict.fromkeys(("title", "problem", "change"), swollen)
        rounds.append(each.model_copy(update={"proposal": each.proposal.model_copy(update=words)}))
    head = project.commit_as_person("theirs", onto="main")
    project.api("POST", "/pulls", head="theirs", base="main", title="Mine")
    skills = (SkillAssessment(path=swollen, errors=0, warnings=0, note="&" * 999),) * 99

    opened = publish(project, *rounds, Assessment(pull=1, head=head, skills=skills))
    project.say("/skillkeeper ignore", 2)
    withdrawn = publish(project)

    assert (opened.status, withdrawn.status) == (0, 0)
    sizes = [len(each.json["body"]) for each in (*opened.writes, *withdrawn.writes) if each.is_api]
    assert [size > 50_000 for size in sizes] == [True, True, True, False]
    assert max(sizes) < 60_000 < MAX_BODY
