import json
import random

import pytest

from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot, WorkingSnapshot
from skillkeeper.skills.cases import plain_prompt, question_of, side_of
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.evals.loading import Evals
from skillkeeper.skills.evals.split import Split
from skillkeeper.skills.evals.wordings import Wording
from support import repos
from support.repos import Repo, skill_md

FILE = "a/evals/evals.json"
OTHER = {"train": "held-out", "held-out": "train"}
WORDS = ["total", "invoice", "march", "ledger", "refund", "parcel", "weight", "survey", "chart", "outage"]


def sentence(chance):
    letters = "abcdefghijklmnopqrstuvwxyz" if chance.random() < 0.7 else "请计算包裹的总重量并列出每件物品"
    made_up = ("".join(chance.choices(letters, k=6)) for _ in range(4))
    return " ".join([*chance.sample(WORDS, 3), *made_up])


def reworded(prompt, chance):
    return chance.choice([f"{prompt}.", f"Please {prompt}", prompt.replace(" ", ", ", 1), f"{prompt[:-1]}s"])


@pytest.mark.parametrize("seed", [*range(40), 72, 1042])
def test_no_edit_moves_a_case_and_a_twin_joins_its_original(seed):
    chance, split, sides, removed = random.Random(seed), Split(), {}, []
    cases = {
        name: {"prompt": sentence(chance), "origin": chance.choice([None, None, "x"])} for name in range(8)
    }
    for step in range(8, 20):
        order = chance.sample(list(cases), len(cases))
        wordings = [
            Wording.of(cases[name]["prompt"], str(place), cases[name]["origin"], None)
            for place, name in enumerate(order)
        ]
        split = split.then(wordings)
        for name, placed in zip(order, split.cases, strict=True):
            assert sides.setdefault(name, placed.side) == placed.side
        name = chance.choice(order)
        match chance.choice(["add", "remove", "restore", "reword", "reword all", "copy", "near copy"]):
            case "add":
                cases[step] = {"prompt": sentence(chance), "origin": chance.choice([None, "x", "y"])}
            case "remove" if len(cases) > 1:
                removed.append((name, cases.pop(name)))
            case "restore" if removed:
                cases.update([removed.pop()])
            case "reword":
                cases[name]["prompt"] = reworded(cases[name]["prompt"], chance)
            case "reword all":
                for each in cases.values():
                    each["prompt"] = reworded(each["prompt"], chance)
            case "copy" | "near copy" as kind:
                prompt = cases[name]["prompt"] if kind == "copy" else reworded(cases[name]["prompt"], chance)
                cases[step], sides[step] = (
                    {"prompt": prompt, "origin": chance.choice([None, "x", "z"])},
                    sides[name],
                )


def evals_file(prompts, **keys):
    return json.dumps([{"prompt": each, "assertions": ["Goes"], **keys} for each in prompts])


def evals_in(repo, committed=False):
    repository = Repository(repo.path)
    [folder] = discover(
        CommitSnapshot(repository, repository.head()) if committed else WorkingSnapshot(repository)
    )
    return Evals(folder)


def sides_in(repo, committed=False):
    return [each.side for each in evals_in(repo, committed).cases]


def by_hash(prompts):
    return [side_of(plain_prompt(each)) for each in prompts]


@pytest.fixture
def prompts(repo):
    written = [sentence(random.Random(number)) for number in range(10)]
    repo.commit({"a/SKILL.md": skill_md("a"), FILE: evals_file(written)})
    assert by_hash(written) != by_hash(f"{each}." for each in written)
    return written


def test_sides_last_through_commits_and_moves_and_in_a_clone(repo, prompts, tmp_path):
    repo.write({FILE: evals_file(f"{each}." for each in prompts)})
    assert sides_in(repo) == by_hash(prompts)
    repo.commit()
    repo.commit({FILE: "[not JSON"})
    repo.commit({FILE: evals_file(f"Please {each}!" for each in prompts)})
    repo.git("mv", "a", "b")
    assert sides_in(repo) == by_hash(prompts)
    repo.commit()
    repo.commit(
        {"b/evals/evals.json": None, "b/evals/evals.yaml": evals_file(f"{each}?" for each in prompts)}
    )
    repo.git("clone", "-q", ".", str(tmp_path / "clone"))
    assert sides_in(repo) == sides_in(Repo(tmp_path / "clone"), committed=True) == by_hash(prompts)


def test_a_case_folder_and_a_trigger_query_keep_their_sides(repo):
    def files(end):
        queries = [{"query": f"Weigh parcel {number}{end}", "should_trigger": True} for number in range(8)]
        folders = {f"evals/{number}/prompt.md": f"Weigh parcel {number}{end}" for number in range(8)}
        graders = {f"evals/{number}/rubric.md": "Goes" for number in range(8)}
        return {**folders, **graders, "skills/a/eval_queries.json": json.dumps(queries)}

    repo.commit({"skills/a/SKILL.md": skill_md("a"), **files("")})
    repo.commit(files("."))
    evals, wanted = evals_in(repo), by_hash(f"Weigh parcel {number}" for number in range(8))
    assert [each.side for each in evals.cases] == [each.side for each in evals.queries] == wanted


def test_sides_start_from_what_earlier_releases_gave(repo, monkeypatch):
    monkeypatch.setattr("skillkeeper.skills.evals.past.SIDES_KEPT_SINCE", 1_700_000_000)
    monkeypatch.setitem(repos.GIT_ENV, "GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    prompts = [f"Weigh parcel {number}" for number in range(10)]
    repo.commit({"a/SKILL.md": skill_md("a"), FILE: evals_file(prompts)})
    repo.commit({FILE: evals_file(stopped := [f"{each}." for each in prompts])})
    monkeypatch.delitem(repos.GIT_ENV, "GIT_COMMITTER_DATE")
    repo.commit({FILE: evals_file(f"{each}!" for each in prompts)})
    assert sides_in(repo) == by_hash(stopped) != by_hash(prompts)


def record_round(repo, **setup):
    setup = {"skill": "a", "path": "a", "commit": repo.git("rev-parse", "HEAD"), **setup}
    repo.git("switch", "-q", "--orphan", "skillkeeper/state")
    repo.commit({"ledger/a-000000/round.json": json.dumps({"setup": setup})})
    repo.git("switch", "-q", "main")


def test_what_an_earlier_release_trained_on_stays_in_training(repo, prompts):
    repo.commit({FILE: evals_file(stopped := [f"{each}." for each in prompts])})
    record_round(repo)
    repo.commit({FILE: evals_file(f"{each}!" for each in prompts)})
    pairs = zip(by_hash(prompts), by_hash(stopped), strict=True)
    assert sides_in(repo) == ["train" if "train" in each else "held-out" for each in pairs]


def test_the_owner_can_move_any_case_but_one_that_was_trained_on(repo, prompts):
    used, unused, *_ = (each for each in prompts if by_hash([each]) == ["train"])
    record_round(repo, commit="0" * 40, trained=[question_of(used)])
    repo.commit({FILE: evals_file([f"{used}.", unused], split="held-out")})
    evals = evals_in(repo)
    assert [each.side for each in evals.cases] == ["train", "held-out"]
    assert "trained on" in evals.notes[0].message
    repo.commit({FILE: evals_file([used, unused])})
    assert sides_in(repo) == ["train", "held-out"]


def test_a_new_case_cannot_drag_its_twin_across(repo, prompts):
    [side] = by_hash(prompts[:1])
    twin = json.loads(evals_file(prompts[:1], split=OTHER[side]))
    for cases in (twin + json.loads(evals_file(prompts)), json.loads(evals_file(prompts))[::-1] + twin):
        repo.commit({FILE: json.dumps(cases)})
        assert {each.side for each in evals_in(repo).cases if each.prompt == prompts[0]} == {side}


def test_cases_behind_a_link_keep_their_sides(repo, prompts):
    repo.git("mv", FILE, "a/shared-evals.json")
    (repo.path / "a/evals").mkdir(exist_ok=True)
    (repo.path / FILE).symlink_to("../shared-evals.json")
    repo.commit()
    for end in ".!":
        repo.commit({"a/shared-evals.json": evals_file(each + end for each in prompts)})
    assert sides_in(repo) == by_hash(prompts)


def test_a_copy_that_takes_the_old_prompt_of_a_reworded_case_does_not_move_it():
    prompt = "Sum the invoices of March"
    split = Split.first([Wording.of(prompt, "a", None, None)])
    side = split.cases[0].side

    split = split.then(
        [Wording.of(f"{prompt}.", "a", None, None), Wording.of(prompt, "b", None, OTHER[side])]
    )

    assert [each.side for each in split.cases] == [side, side]
