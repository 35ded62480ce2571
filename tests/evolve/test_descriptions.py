import json

import pytest

from support.repos import skill_md
from support.world import RULE, asked, config_for, parcel_files

TOKENS = ("input_tokens", "output_tokens")


def queries(*rows):
    return json.dumps(
        [{"query": text, "should_trigger": wanted, "split": split} for text, wanted, split in rows]
    )


@pytest.fixture
def routed(repo, server):
    own = [(f"Mass of box {n}", True, "held-out" if n > 1 else "train") for n in range(9)]
    own += [(f"Colour of box {n}", False, "held-out" if n else "train") for n in range(3)]
    repo.commit(
        {
            "skillkeeper.toml": config_for(server, audit=False),
            "parcels/SKILL.md": skill_md("parcels", description=">\n  Totals\n  weights.\nlicense: MIT"),
            "parcels/evals/eval_queries.json": queries(*own),
            "postage/SKILL.md": skill_md("postage", description="Gives the price of postage."),
            "postage/eval_queries.json": queries(("Price of a letter", True, "train")),
        }
    )
    return repo


def test_a_description_is_rewritten_and_gated_on_trigger_queries(routed, cli, server, world):
    world.description = "Totals weights: the mass of a parcel."
    skill = cli("evolve", "parcels", "--json").skill

    expected = skill_md("parcels", description=f"'{world.description}'\nlicense: MIT")
    assert routed.git("show", f"{skill['branch']}:parcels/SKILL.md") == expected.strip()
    for said in ("| 3 → **10** of 10 |", "neighbouring skills make up 1 of them", "No task was run."):
        assert said in skill["body"]
    assert all("Gives the price of postage." in text for text in asked(server, "route"))
    [proposer] = asked(server, "describe")
    assert 'WRONGLY LEFT: "Mass of box 1"' in proposer
    assert "box 2" not in proposer


def test_it_must_not_take_a_siblings_queries(routed, cli, world):
    world.description = "Totals the mass and price of a parcel."
    skill = cli("evolve", "parcels", "--json").skill

    assert skill["ending"] == "breaks"
    assert skill["rounds"][0]["measurement"]["broken"] == ["postage query 1"]


def test_eval_scores_triggers_and_compares_descriptions_on_them(routed, cli):
    scored = cli("eval", "parcels", "--json").skill
    assert (scored["score"], scored["trigger_score"]) == (None, pytest.approx(4 / 13))
    assert scored["cases"][0]["unmet"] == ['not loaded for "Mass of box 0"']

    routed.write({"parcels/SKILL.md": skill_md("parcels", description="Totals mass.")})
    assert cli("eval", "parcels", "--against", "HEAD", "--json").skill["verdict"] == "better"


def test_a_malformed_query_file_is_a_problem_of_that_file(routed, cli):
    routed.write({"postage/eval_queries.json": '[{"query": "Price", "should_trigger": "yes"}]'})
    [problem] = cli("check", "postage", "--json").skill["problems"]
    assert (problem["file"], "true or false" in problem["message"]) == ("eval_queries.json", True)


def test_a_better_description_does_not_vouch_for_content_that_has_too_few_cases(routed, cli):
    routed.commit(
        {"parcels/evals/evals.json": '[{"prompt": "Go.", "assertions": {"type": "json", "value": 1}}]'}
    )
    routed.write({"parcels/SKILL.md": skill_md("parcels", "Changed too.", "Totals mass.")})
    routed.write(
        {
            "skillkeeper.toml": (routed.path / "skillkeeper.toml").read_text()
            + '[agent]\ncommand = ["echo", "0"]'
        }
    )

    skill = cli("eval", "parcels", "--against", "HEAD", "--json").skill
    assert (skill["verdict"], skill["score"], skill["note"]) == (
        "inconclusive",
        0,
        "A comparison takes 3 more cases.",
    )


def test_two_accepted_rounds_are_two_commits_and_both_are_measured_again_after_a_change(
    routed, cli, server, world
):
    routed.commit({path.removeprefix("skills/"): text for path, text in parcel_files().items()})
    world.description = "Totals the mass of a parcel."
    world.select = lambda request, text: {"reason": "None fits.", "entries": []}
    first = cli("evolve", "parcels", "--rounds", "2", "--json").skill
    routed.commit({"parcels/references/a.md": "A."})

    second = cli("evolve", "parcels", "--json").skill

    assert [each["replaces"] for each in second["rounds"]] == [[each["id"]] for each in first["rounds"]]
    assert routed.git("rev-list", "--count", f"main..{second['branch']}") == "2"
    assert f"+{RULE}" in second["diff"]
    assert "## 2. " in second["body"]
    tokens = sum(each["usage"][kind] for run in (first, second) for each in run["rounds"] for kind in TOKENS)
    assert f"**Cost:** {tokens:,} tokens" in second["body"]
    assert len(asked(server, "propose")) == len(asked(server, "describe")) == 1
