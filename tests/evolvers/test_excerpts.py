from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.evolvers.excerpts import GAP, excerpt, fitted
from skillkeeper.rollouts.trajectory import Step
from skillkeeper.skills.skill import Skill
from support.repos import skill_md

ROWS = "".join(f"row {number} is in order\n" for number in range(500))


@given(st.text("ab \n", max_size=400), st.integers(20, 200))
def test_an_excerpt_keeps_to_its_limit_and_invents_nothing(text, limit):
    cut = excerpt(text, limit, {"ab"})

    assert len(cut) <= limit
    assert all(part.removeprefix("\n") in text for part in cut.split(GAP))
    assert (cut == text) == (len(text) <= limit)


def test_an_excerpt_keeps_the_decisive_line_from_the_middle():
    assert "Warning: 3 rows skipped" in excerpt(f"{ROWS}Warning: 3 rows skipped\n{ROWS}", 240)
    assert "amounts are cents" in excerpt(f"{ROWS}amounts are cents\n{ROWS}", 240, {"cents", "row"})
    assert "cents" in excerpt(f"{ROWS}cents {ROWS}".replace("\n", " "), 240, {"cents"})


def test_what_a_prompt_already_holds_is_not_sent_again():
    skill = Skill("a", "a", {"SKILL.md": skill_md("a").encode(), "rows.md": ROWS.encode()})
    read = Step(tool="read_file", arguments={"path": "rows.md"}, observation=ROWS)
    listed = Step(tool="shell", arguments={"command": "ls"}, observation="a.csv\n" * 50)

    first, second = fitted(skill, [([read, listed], set()), ([listed], set())], 50_000, ["rows.md"])

    assert [step.observation for step in (*first, *second)] == [
        "(The text of rows.md, as shown.)",
        listed.observation,
        "(The same result as this call last gave, above.)",
    ]
