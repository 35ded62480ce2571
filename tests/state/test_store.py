import pytest

from skillkeeper.errors import SkillError, UsageError
from skillkeeper.git.remote import Address, Remote, address_of
from skillkeeper.git.repository import Repository
from skillkeeper.models.budget import Usage
from skillkeeper.parallel import in_parallel
from skillkeeper.state.spend import Spend, usd_this_month
from skillkeeper.state.store import STATE_BRANCH, State


def state_of(path):
    return State(Repository(path), "origin")


def spend(path, usd):
    state_of(path).add("Spend", Spend(usage=Usage(usd=usd)))


def test_the_branch_is_an_orphan_and_parallel_writers_lose_nothing(repo):
    repo.commit({"a.md": "A."})
    in_parallel(lambda usd: spend(repo.path, usd), [1, 2, 4, 8], 4)

    assert usd_this_month(state_of(repo.path)) == 15
    assert repo.git("ls-tree", "--name-only", STATE_BRANCH) == "spend"


def test_copies_that_diverged_merge_on_push(repo, tmp_path):
    repo.commit()
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "remote"))
    for name, usd in (("one", 1), ("two", 2)):
        repo.git("clone", "-q", str(tmp_path / "remote"), str(tmp_path / name))
        spend(tmp_path / name, usd)
    for name in ("one", "two"):
        remote = Remote(Repository(tmp_path / name), "origin", Address("https://git.example", "a/b"), "")
        state_of(tmp_path / name).push(remote)

    assert [usd_this_month(state_of(tmp_path / name)) for name in ("remote", "two")] == [3, 3]


def test_threads_share_one_state(repo):
    repo.commit()
    state = state_of(repo.path)

    def work(usd):
        state.add("Spend", Spend(usage=Usage(usd=usd)))
        return usd_this_month(state) >= usd

    assert all(in_parallel(work, range(16), 8))
    assert usd_this_month(state_of(repo.path)) == 120


def test_a_record_that_would_not_read_back_is_not_stored_and_the_others_are(repo):
    repo.commit()
    good = Spend(usage=Usage(usd=1))
    with pytest.raises(SkillError, match="Spend"):
        state_of(repo.path).add("Spend", good, good.model_copy(update={"usage": Usage(usd=-1)}))
    assert len(repo.git("ls-tree", "-r", STATE_BRANCH).splitlines()) == 1


def test_a_later_format_is_not_taken_for_damage(repo):
    repo.commit({"spend/x.json": '{"format": 99}'})
    repo.git("branch", STATE_BRANCH)
    with pytest.raises(UsageError, match="later Skillkeeper"):
        state_of(repo.path).read("spend", Spend)


def test_a_checked_out_branch_is_never_moved(repo):
    repo.commit()
    repo.git("switch", "-qc", STATE_BRANCH)
    with pytest.raises(UsageError, match="checked out"):
        spend(repo.path, 1)


@pytest.mark.parametrize(
    "url",
    ["git@git.example:a/b.git", "ssh://git@git.example:22/a/b", "https://x:secret@git.example/a/b.git/"],
)
def test_a_remotes_address_has_no_login(repo, url):
    repo.git("remote", "add", "origin", url)
    assert address_of(Repository(repo.path), "origin").url == "https://git.example/a/b"
