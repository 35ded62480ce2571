import re

import pytest

from skillkeeper.config import ModelsConfig
from skillkeeper.experience.export import Export
from skillkeeper.experience.library import STARTER_BANK
from skillkeeper.experience.likeness import duplicate_groups, texts_of
from skillkeeper.models.embeddings import Embedder
from skillkeeper.models.shipped import shipped
from support.world import add_history, asked, config_for


def test_search_is_by_meaning_and_an_id_shows_the_chain_down_to_commits(repo, cli, bank, world):
    commits = add_history(repo)
    guidance = ["Say which units a script expects.", "Ask before deleting anything."]
    world.skill_insights = lambda request, text: {
        "domain": "data",
        "patterns": [
            {"guidance": each, "applies_when": "", "supports": [n]} for n, each in enumerate(guidance, 1)
        ],
        "insights": [{"guidance": "Be exact.", "applies_when": "", "supports": [1, 2]}],
    }
    cli("mine")

    found = cli("bank", "confirm destructive actions", "--json").json["entries"]
    assert found[0]["guidance"] == guidance[1]

    assert guidance[0] not in str(found)
    assert cli("bank", "purple elephant banana", "--json").json == {"entries": []}
    assert cli("bank", "purple elephant banana").out.startswith("No match among 3 entries.")

    [insight] = (entry.id for entry in bank.entries() if entry.level == "skill insight")
    chain = cli("bank", insight, "--json").json
    assert {event["origin"]["commit"] for pattern in chain["below"] for event in pattern["below"]} == set(
        commits
    )
    assert all(commit[:7] in cli("bank", insight).out for commit in commits)
    assert "metres" not in cli("bank", "--export").out


def test_the_starter_bank_is_wide_quotes_no_diff_and_links_every_entry_to_commits():
    starter = Export.model_validate_json(STARTER_BANK.read_bytes())
    entries = [entry for summary in starter.summaries for entry in summary.entries]
    skills = [summary for summary in starter.summaries if summary.entries and not summary.is_of_domain]
    events = [event for update in starter.updates for event in update.events]

    assert len(duplicate_groups(Embedder(ModelsConfig().embedder), entries)) == len(entries) >= 500
    assert sum(bool(entry.symptom and entry.look_for) for entry in entries) > len(entries) / 2
    assert {each.repository for each in starter.sources} == {o.source for e in entries for o in e.origins}
    assert len(starter.sources) >= 20
    assert len(skills) >= 40
    assert len({summary.domain for summary in skills}) >= 6
    assert {event.segment for event in events} == {""}
    assert {each for entry in entries for each in entry.supports} <= {each.id for each in (*entries, *events)}
    commit_page = r"https://github\.com/[\w.-]+/[\w.-]+/commit/[0-9a-f]{40}"
    assert all(re.fullmatch(commit_page, origin.link()) for entry in entries for origin in entry.origins)


def test_the_shipped_vectors_are_the_default_embedders_for_the_starter_bank_as_it_is(monkeypatch):
    texts = texts_of(Export.model_validate_json(STARTER_BANK.read_bytes()).entries)
    embedder = Embedder(ModelsConfig().embedder)
    # The embedder ignores a trailing space, but it makes this another text, which is not shipped.
    afresh = embedder.embed([f"{text} " for text in texts[::200]])
    monkeypatch.setattr("skillkeeper.models.embeddings._loaded", lambda name: pytest.fail("It was loaded."))

    assert embedder.embed(texts)[::200] == pytest.approx(afresh, abs=1e-3)
    assert shipped(Embedder("another").key, texts) == {}


@pytest.mark.few_cases
def test_by_default_a_search_spends_nothing_on_experience(parcels, cli, server):
    add_history(parcels)
    config = config_for(server, mining=False).replace("experience.starter = false", "")
    parcels.write({"skillkeeper.toml": config})

    assert cli("evolve", "parcels", "--json").skill["ending"] == "proposed"
    assert [stage for stage in ("events", "select", "fuse") if asked(server, stage)] == []


@pytest.mark.few_cases
def test_a_repository_with_no_history_can_draw_on_the_starter_bank(parcels, cli, server, world):
    gap = {"kind_of_gap": "The documented command lacks a required option. Show it in the example."}
    world.contrast = lambda *asked, usual=world.contrast: usual(*asked) | gap
    parcels.write({"skillkeeper.toml": config_for(server).replace("starter = false", "starter = true")})
    body = cli("evolve", "--json").skill["body"]

    assert asked(server, "events") == []
    assert re.search(r"\*\*EXP-1\*\*.*\(https://github\.com/.*/commit/", body)
