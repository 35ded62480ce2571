import pytest

from support.world import BODY, RULE, config_for, parcel_files


@pytest.fixture
def team(repo, server, world):
    """The model `fragile` doubles its answer whenever the skill has the rule."""
    agent = world.agent

    def differing(request, text):
        reply = agent(request, text)
        return (
            f"2{reply}"
            if request["model"] == "fragile" and RULE in text and isinstance(reply, str)
            else reply
        )

    world.agent = differing

    def commit(*names, held_out=12):
        others = ", ".join(f'{{ name = "openai/{name}", api_base = "{server.url}" }}' for name in names)
        config = config_for(server, f"other_students = [{others}]\n", audit=False)
        repo.commit({**parcel_files(training=2, held_out=held_out), "skillkeeper.toml": config})

    return commit


def test_an_edit_must_not_hurt_a_further_student_and_adding_one_makes_the_skill_due(team, cli):
    team("sturdy")
    skill = cli("evolve", "--json").skill
    assert "| `openai/sturdy` | 4 → 12 of 12 cases passed | better |" in skill["body"]

    team("sturdy", "fragile")
    skill = cli("evolve", "--json").skill

    assert (skill["branch"], skill["rounds"][0]["ending"]) == (None, "breaks")
    assert skill["rounds"][0]["reason"].startswith("With openai/fragile: The edit breaks 4")


@pytest.mark.parametrize(("held_out", "status", "verdict"), [(7, 0, "inconclusive"), (10, 1, "worse")])
def test_eval_scores_each_student_and_counts_harm_to_any(team, repo, cli, held_out, status, verdict):
    team("fragile", held_out=held_out)
    repo.write(parcel_files(training=2, held_out=held_out, body=BODY + RULE))

    scored, compared = cli("eval", "--json").skill, cli("eval", "--against", "HEAD", "--json")

    [other] = scored["other_students"]
    assert (scored["score"], other["student"], other["score"]) == (1, "openai/fragile", 0)
    assert (compared.status, compared.skill["verdict"]) == (status, verdict)
    assert compared.skill["note"].startswith("With openai/fragile: The edit breaks")
