import pytest

from support.repos import skill_md
from support.world import BODY, config_for, parcel_files


def test_skills_take_turns_when_the_budget_covers_none_whole(repo, cli, server):
    files = {path: text for name in "abc" for path, text in parcel_files(name, f"{name}.\n{BODY}").items()}
    repo.commit(
        {**files, "skillkeeper.toml": config_for(server, "[budget]\nusd = 0.02", ", max_tokens = 100")}
    )

    for first in "abc":
        endings = {skill["name"]: skill["ending"] for skill in cli("evolve", "--json").json["skills"]}
        assert endings == {name: "budget" if name == first else "not_started" for name in "abc"}


def test_a_warm_cache_prices_rollouts_as_a_cold_one_does(repo, cli, server):
    """The forecast for this skill is several times its true cost, and over the cap."""
    repo.commit(
        {**parcel_files(), "skillkeeper.toml": config_for(server, "[budget]\nusd = 0.15\n", audit=False)}
    )
    cli("eval")

    assert cli("evolve", "--json").skill["ending"] == "proposed"


def test_shards_divide_the_skills_and_the_budget(parcels, cli, server):
    parcels.commit({f"skills/s{n}/SKILL.md": skill_md(f"s{n}") for n in range(12)})
    parcels.write({"skillkeeper.toml": config_for(server, "[budget]\nusd = 0.009", ", max_tokens = 100")})

    runs = [cli("evolve", "--shard", f"{n}/3", "--json").json for n in (1, 2, 3)]

    assert sorted(skill["name"] for run in runs for skill in run["skills"]) == sorted(
        ["parcels", *(f"s{n}" for n in range(12))]
    )
    assert all(run["skills"] for run in runs)
    assert 0 < sum(role["usd"] for run in runs for role in run["spend"].values()) <= 0.003


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2"])
def test_a_bad_shard_is_refused(parcels, cli, shard):
    assert "is not a shard" in cli("evolve", "--shard", shard).err


def test_a_dry_run_owns_that_a_skill_with_cases_starts_whatever_its_forecast(repo, cli, server):
    files = {**parcel_files("first", training=2, held_out=8), **parcel_files("second", "Weigh.", 2, 8)}
    repo.commit({**files, "skillkeeper.toml": config_for(server, "[budget]\nusd = 0.2\n", audit=False)})

    first, second = cli("evolve", "--dry-run", "--json").json["skills"]

    assert (first["ending"], second["ending"]) == ("would_run", "not_started")
    assert "That is over the budget" in first["reason"]
