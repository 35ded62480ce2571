from types import SimpleNamespace

import pytest

from skillkeeper.config import ModelsConfig
from skillkeeper.experience.export import Export
from skillkeeper.experience.selection import select
from skillkeeper.experience.shortlist import nearest
from skillkeeper.models.embeddings import Embedder
from skillkeeper.state.bank import DistilledUpdate, Entry, Event, Origin, Summary

PIPE = "A pipe hides the first command's exit status, so set pipefail."
PIPE_AGAIN = "Set pipefail, because a pipe hides the exit status of its first command."
DATES = "Say which date format the script expects."


@pytest.fixture
def embedder(shared_embeddings):
    return Embedder(ModelsConfig().embedder)


def origin(repository):
    return Origin(skill="s", commit="a" * 40, source=f"https://github.com/acme/{repository}")


def entry(name, guidance, *repositories, level="pattern", supports=(), **more):
    supports = supports or [f"{each}.1" for each in repositories]
    origins = tuple(map(origin, repositories))
    return Entry(
        id=name, level=level, guidance=guidance, applies_when="", supports=supports, origins=origins, **more
    )


def export_of(*entries):
    def update(name):
        event = Event(id=f"{name}.1", segment="quoted", components=(), operation="", intent="")
        return DistilledUpdate(diff=name, skill_id=name, origin=origin(name), reverted=False, events=(event,))

    summary = Summary(subject="s", domain="data", evidence="", entries=entries)
    return Export(summaries=(summary,), updates=tuple(map(update, "abc")))


def test_a_shortlist_has_one_of_each_duplicate_with_all_its_sources_and_nothing_irrelevant(embedder):
    entries = [entry("1", PIPE, "a"), entry("2", DATES, "c"), entry("3", PIPE_AGAIN, "b")]

    [found] = nearest(embedder, entries, ["a failing command in a pipe goes unnoticed"], 10)

    assert set(found.origins) == {origin("a"), origin("b")}


def test_queries_take_turns_and_a_warning_is_not_merged_with_advice(embedder):
    entries = [entry("1", PIPE, "a"), entry("2", PIPE, "b", warning=True), entry("3", DATES, "c")]
    queries = [PIPE, "dates are passed in the wrong format"]

    assert nearest(embedder, entries, queries, 2)[1].id == "3"
    assert len(nearest(embedder, entries, queries, 10)) == 3
    assert len(export_of(*entries).merged(embedder).entries) == 3


def test_with_nothing_relevant_no_model_is_asked(embedder):
    models = SimpleNamespace(embedder=embedder, ask=lambda *_, **__: pytest.fail("A model was asked."))
    proposal = SimpleNamespace(problem="The lasagne burns.", change="Lower the oven's heat.")
    skill = SimpleNamespace(document=SimpleNamespace(text=""))

    assert select(models, [entry("1", PIPE, "a")], skill, proposal, [" "], None) == {}


def test_an_insight_that_repeats_a_pattern_joins_it_and_no_chain_loops(embedder):
    bank = export_of(
        entry("pipe", PIPE, "a"),
        entry("dates", DATES, "c"),
        entry("both", "Be exact.", "a", "c", level="skill insight", supports=["pipe", "dates"]),
        entry("top", PIPE_AGAIN, "a", "c", level="domain insight", supports=["both"]),
    ).merged(embedder)

    supports = {each.id: each.supports for each in bank.entries}
    assert supports == {"pipe": ("a.1", "c.1"), "dates": ("c.1",), "both": ("pipe", "dates")}
    assert {event.segment for update in bank.updates for event in update.events} == {""}


def test_leaving_out_a_repository_leaves_out_what_was_merged_with_it_and_what_rests_on_that(embedder):
    bank = export_of(
        entry("pipe", PIPE, "a", look_for="Search for tee."),
        entry("again", PIPE_AGAIN, "b"),
        entry("dates", DATES, "c"),
        entry("both", "Be exact.", "b", "c", level="skill insight", supports=["again", "dates"]),
    ).merged(embedder)
    assert [each.id for each in bank.entries] == ["pipe", "dates", "both"]

    for repository in ("Acme/a", "acme/b"):
        less = bank.without(repository)
        assert ([each.id for each in less.entries], [each.diff for each in less.updates]) == (
            ["dates"],
            ["c"],
        )
