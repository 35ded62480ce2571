"""What keeps a small model's habits out of an edit, its title and its provenance."""

from evolvers.test_writers import SKILL, TWO, evidence_of, failure, run, shell, shop  # noqa: F401
from skillkeeper.evolvers.registry import evolver_named
from skillkeeper.experience.fusion import fuse
from skillkeeper.state.bank import Entry
from support.world import edit

ADVICE = {
    "EXP-1": Entry(id="1", level="pattern", guidance="Be exact.", applies_when="", supports=(), origins=())
}


def test_a_small_writer_studies_one_kind_of_failure_and_has_spares(shop):  # noqa: F811
    shop.runner.too_hard = ("a",)
    runs = (run("odd", shell("weigh --all")), *map(failure, "abcd"))

    findings = evolver_named("pivot-small")(shop).propose(evidence_of(*runs))

    assert sorted(lesson.case for lesson in findings.lessons) == ["b", "c"]
    assert set(shop.runner.taught) == {"a", "b", "c"}


def test_an_edit_that_the_fuser_only_copies_owes_nothing_to_experience(shop, world):  # noqa: F811
    edits = [edit("One.", sources=["SELF-1", "EXP-1"]), edit("Two.", sources=["EXP-1"])]
    world.fuse = lambda *_: {"edits": edits, "change": "Rewrites the script.", "title": "Rewrite it"}
    assert fuse(shop.models, SKILL, TWO, ADVICE, 0.5) == TWO

    edits[0]["text"] = "Exactly one."
    fused = fuse(shop.models, SKILL, TWO, ADVICE, 0.4)
    assert [each.sources for each in fused.edits] == [("SELF-1", "EXP-1"), ("SELF-2",)]
    assert fused.title == TWO.title
