import re

import pytest

from support.repos import skill_md
from support.world import BODY, config_for, parcel_files


def test_skills_take_turns_when_the_budget_covers_none_whole(repo, cli, server):
    files = {path: text for name in "abc" for path, text in parcel_files(name, f"{name}.\n{BODY}").items()}
    repo.commit(
        {**files, "skillkeeper.toml": config_for(server, "[budget]\nusd = 0.02", ", max_tokens = 100")}
    )
    config = (repo.path / "skillkeeper.toml").read_text()

    for first, priority in [("a", []), ("b", []), ("b", ["b"]), ("c", [])]:
        repo.write({"skillkeeper.toml": f"priority = {priority}\n{config}"})
        endings = {skill["name"]: skill["ending"] for skill in cli("evolve", "--json").json["skills"]}
        assert endings == {name: "budget" if name == first else "not_started" for name in "abc"}


def test_a_priority_skill_has_its_search_before_any_other_has_an_audit(repo, cli, server):
    files = {
        path: text for name in "abc" for path, text in parcel_files(name, f"{name}.\n{BODY}", 2, 8).items()
    }
    config = config_for(server, options=", max_tokens = 100")
    repo.commit({**files, "skillkeeper.toml": f'priority = ["skills/c", "gone", "b*"]\n{config}'})

    dry = cli("evolve", "--dry-run", "--budget", "$0.30")

    assert re.findall(r"(?m)^  (\w) +\S+  (.*)", dry.out) == [
        ("c", "audit it, search for an edit with 10 cases"),
        ("b", "audit it"),
    ]
    assert "Left for a later run, 1 skill: a\n" in dry.out
    assert "The whole repository needs about 4 runs" in dry.out
    assert (dry.err.count("warning"), "`gone` under `priority`" in dry.err) == (1, True)
    assert (server.requests, repo.git("branch", "--list", "skillkeeper/*")) == ([], "")


def test_the_budget_option_replaces_a_runs_cap_but_not_the_months(repo, cli, server):
    caps = "[budget]\nusd = 0\nmonthly_usd = 0.0001"
    repo.commit({**parcel_files(training=2, held_out=8), "skillkeeper.toml": config_for(server, caps)})

    assert "Raise `--budget`;" in cli("draft", "--budget", "0").out
    assert "Raise `monthly_usd`" in cli("draft", "--budget", "100").out
    assert cli("evolve", "--budget", "100", "--json").skill["ending"] == "budget"
    for nonsense in ("-1", "nan", "inf", "1e999", "", "five", "1,5"):
        assert "is not an amount of dollars" in cli("evolve", "--budget", nonsense).err
    assert server.requests == []


def test_many_skills_are_folded_and_the_proposals_come_last(repo, cli):
    files = {f"skills/s{n}/SKILL.md": skill_md(f"s{n}", f"Do task {n}.\n") for n in range(8)}
    repo.commit(files | {"skills/pdf/SKILL.md": skill_md("PDF")})

    first, again = cli("evolve", "--keyless").out, cli("evolve", "--keyless").out

    assert first.startswith("Nothing to propose, 8 skills: s0, s1, s2, s3, s4, s5 and 2 more\n")
    branch = repo.git("branch", "--list", "skillkeeper/skill/*")
    assert re.search(rf"1 new proposal:\n  .+\n    {branch}\n", first)
    assert "still waiting, 1 skill: PDF" in again
    assert "s7 (skills/s7): nothing to propose" in cli("evolve", "--keyless", "--all").out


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
