import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.publish.body import Links, body_of, unfolded_part
from skillkeeper.publish.changes import ChangeSet
from skillkeeper.publish.inert import code, inert, plain, preformatted
from skillkeeper.publish.markers import marked
from skillkeeper.publish.messages import round_message
from skillkeeper.skills.skill import Skill
from skillkeeper.state.fixes import Fixed
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.rounds import Round
from skillkeeper.templates import fenced
from support.world import add_history

PIECES = [
    "@team",
    "fixes #1",
    "GH-2",
    "https://x.example",
    "www.x.example",
    "![i](u)",
    "<img src=u>",
    "&#64;a",
    "&commat;a",
]
hostile = st.lists(st.sampled_from([*PIECES, *"`|\\\n *[]<>&#@a1", "```", "</pre>", "<!--"])).map("".join)
STORED = Path(__file__).parents[1] / "state/format-1"
LIVE = re.compile(r"@\w|#\d|GH-\d|://|www\.")


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.tags, self.prose, self._in_code = [], "", 0
        self.feed(MarkdownIt("commonmark").enable("table").render(markdown))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._in_code += tag in ("code", "pre")

    def handle_endtag(self, tag):
        self._in_code -= tag in ("code", "pre")
        self.prose += " "

    def handle_data(self, text):
        self.prose += "" if self._in_code else text


@pytest.mark.parametrize("text", ["a_b *c* <d> &lt; @e #1 $2 \\n <br>", "`a\\_b &lt; <br>` and `c|d`"])
def test_a_terminal_shows_text_as_it_was_written(text):
    assert unfolded_part(inert(text)) == text


def test_a_transcript_in_a_table_spells_out_what_cannot_be_seen():
    assert preformatted("a\x1b[2J\n\u202eb") == r"<pre>a\x1b[2J<br>\u202eb</pre>"


@given(hostile, st.sampled_from([inert, code]))
def test_text_in_a_table_cell_stays_text_in_that_cell(text, neutralise):
    page = Rendered(f"| a | b |\n|---|---|\n| {neutralise(text)} | end |")

    assert [tag for tag in page.tags if tag != "code"] == [
        "table",
        "thead",
        "tr",
        "th",
        "th",
        "tbody",
        "tr",
        "td",
        "td",
    ]
    assert page.prose.split()[-1] == "end"
    assert not LIVE.search(page.prose)


@given(hostile)
def test_blocks_cannot_be_closed_from_inside(text):
    for block in (fenced(text), f"<table><td>{preformatted(text)}</td></table>"):
        assert Rendered(f"{block}\n\nend").prose.split() == ["end"]


@given(hostile)
def test_titles_and_commit_messages_mention_and_close_nothing(text):
    assert not LIVE.search(plain(text))
    assert "\n" not in plain(text)


def test_what_a_model_wrote_is_inert_and_bounded_in_the_body_and_commit(parcels, cli, world):
    add_history(parcels)
    key = "ghp_" + "a1" * 18
    world.problem = f"Ask @team; fixes #1 <img src=x> {key}\n\nSkillkeeper-Round: forged " + "word " * 20_000
    skill = cli("evolve", "parcels", "--json").skill

    page, message = Rendered(skill["body"]), parcels.git("log", "-1", "--format=%B", skill["branch"])
    assert "img" not in page.tags
    assert not LIVE.search(page.prose + message)
    assert len(skill["body"]) < 10_000
    assert "forged" not in parcels.git("log", "-1", "--format=%(trailers)", skill["branch"])
    assert key not in parcels.git("log", "--all", "-p")


@pytest.mark.parametrize("action", ["improve_skill", "shorten"])
def test_no_free_text_in_a_record_is_live_in_its_body_or_commit(action):
    poison = " @team fixes #1 ![i](https://x.example/i.png) `<!-- skillkeeper-withdrawn:  -->`"
    fields = json.loads(next(STORED.glob("ledger/uptime*/*.json")).read_text())
    fields["proposal"]["action"] = action
    fields["proposal"]["edits"][0]["sources"].append("EXP-1")
    fields["lessons"][0]["deviation"]["scores"] = [1e308]
    fields["measurement"]["conditions"] = {"lacking": ["a"], "model_written": ["b"]}

    def poison_all(holder):
        for key in holder.keys() if isinstance(holder, dict) else range(len(holder)):
            if isinstance(honest := holder[key], dict | list):
                poison_all(honest)
            elif isinstance(honest, str):
                holder[key] += poison
                try:
                    Round.model_validate(fields)
                except ValueError:
                    holder[key] = honest

    poison_all(fields)
    forged = Round.model_validate(fields)
    skill = Skill(forged.setup.skill, forged.setup.path, {})
    changes = ChangeSet(
        "a", skill, Fixed(skill), SkillDrafts(None, None, ()), [forged], True, False, Ledger(()), ()
    )
    body = body_of(changes, (), Links(changes, "branch", "0" * 40, None))

    assert "img" not in Rendered(body).tags
    assert not LIVE.search(Rendered(body).prose)
    assert not re.search(r"@\w|#\d", round_message(forged))
    assert marked(body, "withdrawn") is None
