import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.experience.attribution import attribute
from skillkeeper.gate.candidate import Candidate
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.skill import Skill
from skillkeeper.state.attention import Attention, moved, source_feedback
from skillkeeper.state.proposal import Proposal, SourcedEdit
from support.world import PLACEBO, RULE, add_history, asked


@pytest.mark.parametrize(
    ("before", "attributions", "f_v", "after"),
    [
        (0.5, [1, 1, -1, 0], 1, 0.525),
        (0.5, [1, 1, -1, 0], -1, 0.475),
        (0.5, [-1, -1, 0], 1, 0.5 - 0.1 * 2 / 3),
        (0.5, [-1], -1, 0.6),
        (0.5, [0, 0, 0], 1, 0.5),
        (0.5, [], 1, 0.5),
        (0.5, [1], 0, 0.5),
        (0.65, [1], 1, 0.7),
        (0.35, [-1], 1, 0.3),
    ],
)
def test_vce_skills_update_on_worked_values(before, attributions, f_v, after):
    assert Attention(before=before, f_s=source_feedback(attributions), f_v=f_v).after == pytest.approx(after)


@given(st.floats(0.3, 0.7), st.floats(-1, 1))
def test_the_weight_stays_in_bounds_and_never_moves_against_the_feedback(weight, feedback):
    assert 0.3 <= moved(weight, feedback) <= 0.7
    assert (moved(weight, feedback) - weight) * feedback >= 0


def test_edits_are_attributed_against_the_real_diff():
    written = [
        ("append", "one", "external", ["EXP-1", "EXP-2"]),
        ("delete", "two", "", ["SELF-1"]),
        ("replace", "three", "mixed", ["SELF-2", "EXP-1"]),
        ("append", "", "undone", ["EXP-1"]),
        ("delete", "\nundone\n", "", ["SELF-3"]),
        ("replace", "four", "four", ["EXP-1"]),
    ]
    edits = [
        SourcedEdit(
            edit=Edit(file="SKILL.md", operation=operation, anchor=anchor, text=text), why="", sources=ids
        )
        for operation, anchor, text, ids in written
    ]
    proposal = Proposal(action="improve_skill", title="", problem="", change="", edits=edits)
    candidate = Candidate(Skill("a", "a", {"SKILL.md": b"one\ntwo\nthree\nfour\n"}), proposal)

    assert [attribute(edit, candidate.changes) for edit in edits] == [1, -1, 0, 0, 0, 0]


@pytest.mark.few_cases
def test_an_accepted_edit_of_mixed_provenance_leaves_the_weights_at_a_half(parcels, cli):
    add_history(parcels)
    skill = cli("evolve", "parcels", "--json").skill

    assert skill["rounds"][0]["attention"] == {"before": 0.5, "f_s": 0, "f_v": 1}
    assert "(`λ_exp`) 0.500 → 0.500" in skill["body"]


@pytest.mark.few_cases
def test_the_weight_is_carried_across_steps_and_runs(parcels, cli, server, world):
    add_history(parcels)
    world.edits, world.sources = [PLACEBO, "Take care."], ["EXP-1"]
    cli("evolve", "parcels")
    parcels.commit({"skills/parcels/references/new.md": "New."})
    world.edits, world.sources = [RULE], ["SELF-1"]

    body = cli("evolve", "parcels", "--json").skill["body"]

    weights = [text.partition("EXP items, weight ")[2][:4] for text in asked(server, "fuse")]
    assert (weights[:2], weights[-1]) == (["0.50", "0.40"], "0.30")
    assert "Feedback from the last round, from -1 to 1: -1.00" in asked(server, "select")[-1]
    assert "| own failures (`f_S` = -1.00, `f_V` = +1) |" in body
    assert "(`λ_exp`) 0.300 → 0.300" in body


@pytest.mark.few_cases
def test_with_nothing_selected_fusion_is_skipped_and_the_weights_stay(parcels, cli, server, world):
    add_history(parcels)
    world.select = lambda request, text: {"reason": "None fits.", "entries": []}

    [played] = cli("evolve", "parcels", "--json").skill["rounds"]

    assert (played["ending"], played["attention"]["f_v"], asked(server, "fuse")) == ("accepted", 0, [])
