"""Pull requests of fixes on a real Gitea, and what maintainers do with them."""

import pytest

from skillkeeper.history.diffs import distillable
from skillkeeper.history.updates import read_history
from skillkeeper.publish.site import Site
from skillkeeper.state.audits import Answer
from skillkeeper.state.ledger import Ledger
from support.audited import (
    BY_MODEL,
    COUNT,
    DOUBT,
    FILES,
    MODE,
    PATH,
    PIPE,
    RENAMED,
    Audited,
    files_at,
    replacing,
)
from support.hosted import Hosted


@pytest.fixture
def hosted(forge_login, repo):
    repo.commit({**files_at(PATH), "skillkeeper.toml": "[forge]\nmax_open = 1\ndashboard = false\n"})
    return Hosted(forge_login, repo)


@pytest.fixture
def sales(hosted):
    return Audited(hosted.repo)


@pytest.fixture
def publish(cli):
    def statuses():
        result = cli("publish", "--json")
        assert result.status == 0, result.out + result.err
        return [each["status"] for each in result.json["pull_requests"]]

    return statuses


def change(hosted, old, new):
    hosted.repo.commit(
        {f"{PATH}/SKILL.md": (hosted.repo.path / PATH / "SKILL.md").read_text().replace(old, new)}
    )
    hosted.push("main")


def ledger_of(sales):
    return Ledger.of(sales.id, sales.state)


def test_a_pull_request_follows_the_audits_and_waits_for_what_is_not_yet_tried(hosted, sales, publish):
    sales.audit(RENAMED, MODE, DOUBT)
    sales.measure(RENAMED, MODE)
    assert publish() == ["opened"]
    [pull] = hosted.pulls()
    assert f"/blob/{pull['base']['sha']}/{PATH}/SKILL.md?plain=1&display=source#L11)" in pull["body"]

    change(hosted, "a week", "a month")
    assert publish() == ["open"]
    sales.audit(RENAMED, MODE)
    assert publish() == ["open"]
    assert hosted.pulls()[0]["body"] == pull["body"]
    sales.measure(RENAMED, MODE)
    assert publish() == ["updated"]
    assert hosted.repo.git("rev-parse", f"origin/{sales.branch}~3") == sales.repository.head()


def test_a_closed_fix_does_not_return_until_it_is_reopened_and_a_moot_one_is_withdrawn(
    hosted, sales, publish
):
    sales.audit(PIPE, **BY_MODEL)
    publish()
    hosted.api("PATCH", "/pulls/1", state="closed", body="The marker is gone.")
    assert (publish(), ledger_of(sales).weight) == ([], pytest.approx(0.4))
    hosted.api("PATCH", "/pulls/1", state="open")
    assert (publish(), ledger_of(sales).weight) == (["updated"], pytest.approx(0.6))

    change(hosted, PIPE.probe.code.text, PIPE.probe.fixed_code)
    assert publish() == ["withdrawn"]
    assert "The skill already has this change." in hosted.pulls()[0]["body"]
    assert ledger_of(sales).fixes.refused == {}


def test_one_fix_of_a_squash_can_be_reverted_and_none_is_mined(hosted, sales, publish):
    audited = sales.audit(RENAMED, MODE, COUNT)
    publish()
    hosted.merge("squash")
    with pytest.MonkeyPatch.context() as late:
        late.setattr(Site, "base_tip", audited.commit)  # as if it was fetched just before the merge
        assert publish() == []
    assert (publish(), distillable(read_history(sales.repository))) == ([], [])
    assert [event.kind for event in ledger_of(sales).fixes.fates.values()] == ["merged"] * 3

    (hosted.repo.path / PATH / "scripts/total.sh").chmod(0o644)
    change(hosted, "at most three products.", "no more than three products.")
    sales.audit(MODE)
    assert (publish(), list(ledger_of(sales).fixes.refused)) == ([], [MODE.fix.id])

    hosted.repo.git("revert", "--no-edit", "HEAD")
    hosted.push("main")
    assert (publish(), ledger_of(sales).fixes.refused) == ([], {})


def test_commands_get_one_reply_each_and_a_push_holds_the_branch(hosted, sales, publish):
    sales.audit(RENAMED, COUNT)
    publish()
    for command in ("revise leave the second out", "retest"):
        hosted.say(f"/skillkeeper {command}")
    publish()
    revise, retest = (event.key for event in ledger_of(sales).fixes.requests)
    answers = (
        Answer(key=revise, text="It is left out, @all.", is_final=True),
        Answer(key=retest, text="The proof holds.", is_final=False),
    )
    sales.audit(RENAMED, COUNT, answers=answers, withdrawn=(COUNT.fix.id,))
    assert (publish(), len(hosted.comments())) == (["updated"], 3)
    assert hosted.comments()[2].startswith("It is left out, @&#8203;all.\n")
    assert COUNT.fix.id not in hosted.pulls()[0]["body"]
    sales.measure(RENAMED, requests=(retest,))
    publish()
    [both] = hosted.comments()[3:]
    assert both.startswith("The proof holds.\n\nThe edit passed a fresh test")

    hosted.repo.git("switch", "-q", "--detach", f"origin/{sales.branch}")
    hosted.repo.commit({f"{PATH}/notes.md": "Mine.\n"})
    hosted.push(f"HEAD:{sales.branch}")
    hosted.repo.git("switch", "-q", "main")
    assert publish() == ["left alone"]
    assert "+Mine." in ledger_of(sales).remarks[-1].text


def test_the_worst_faults_get_the_room_and_forged_fixes_get_none(hosted, cli, publish):
    others = {
        f"skills/{name}/{file}": text.replace("sales\n", f"{name}\n")
        for name in "abpyz"
        for file, text in FILES.items()
    }
    hosted.repo.commit(others)
    hosted.push("main")
    mild, forged, broken = (Audited(hosted.repo, f"skills/{name}") for name in "abz")
    mild.audit(MODE, COUNT)
    broken.audit(RENAMED)
    assert sorted(publish()) == ["opened", "waiting"]
    assert [pull["head"]["ref"] for pull in hosted.pulls()] == [broken.branch]

    forged.audit(
        RENAMED.model_copy(update={"fix": replacing("name: b", "name: b\nallowed-tools: Bash", "Tidy")})
    )
    hosted.say("/skillkeeper ignore")
    result = cli("publish", "--json")
    assert (result.status, "can widen what the agent may do" in result.json["problems"][0]) == (2, True)
    assert [(pull["head"]["ref"], pull["state"]) for pull in hosted.pulls()] == [
        (mild.branch, "open"),
        (broken.branch, "closed"),
    ]

    favoured, worse = Audited(hosted.repo, "skills/p"), Audited(hosted.repo, "skills/y")
    favoured.audit(MODE)
    worse.audit(RENAMED)
    hosted.repo.write({"skillkeeper.toml": 'priority = ["p"]\n[forge]\nmax_open = 2\ndashboard = false\n'})
    cli("publish")
    assert hosted.pulls()[0]["head"]["ref"] == favoured.branch


def test_keyless_evolve_opens_a_pull_request_answers_a_retest_and_takes_no_for_an_answer(hosted, cli):
    def evolve():
        result = cli("evolve", "--keyless", "--pr", "--json")
        assert result.status == 0, result.out + result.err
        return result.skill

    first = evolve()
    [pull] = hosted.pulls()
    assert (first["ending"], pull["head"]["sha"], pull["body"]) == (
        "proposed",
        first["commit"],
        first["body"],
    )
    assert "=> 100755" in hosted.repo.git("diff", "--summary", "HEAD", first["commit"])

    hosted.say("/skillkeeper retest")
    assert (evolve()["pull_request"]["status"], len(hosted.comments())) == ("open", 2)

    hosted.api("PATCH", "/pulls/1", state="closed")
    change(hosted, "a week", "a month")
    last = evolve()
    assert (last["branch"], len(hosted.pulls())) == (None, 1)
    assert "A maintainer has declined its fix." in [each["reason"] for each in last["unfixed"]]
