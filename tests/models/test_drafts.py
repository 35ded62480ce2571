import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.models.drafts import without_drafts
from skillkeeper.models.structured import json_in

FINAL = '{"holds": false}'


@pytest.mark.parametrize(
    "draft",
    [
        "<think>%s</think>",
        "\n<THINK>%s</THINK>\n\n",
        "The template opened it. %s</think>\n",
        "%s</think>",
        'It is 12" wide {"unfinished": %s</think>',
        "<think>a</think><think>%s</think>",
        "<think>a</think>But %s</think>",
        "<think>```json\n%s\n```\n</think>",
        "<thinking>%s</thinking>",
        "<seed:think>%s</seed:think>",
        "[THINK]%s[/THINK]",
        "◁think▷%s◁/think▷",
        "<|channel|>analysis<|message|>%s<|end|><|start|>assistant<|channel|>final<|message|>",
    ],
)
def test_a_draft_is_not_the_answer(draft):
    text = draft % '{"holds": true}' + FINAL
    assert without_drafts(text) == FINAL
    assert json_in(text) == {"holds": False}


def test_text_around_a_draft_is_kept():
    assert without_drafts("It weighs <think>12 oz?</think>12 g.") == "It weighs 12 g."


def test_a_draft_that_never_ends_holds_no_answer():
    with pytest.raises(ValueError, match="no JSON"):
        json_in(f" <think>Perhaps {FINAL}")


@pytest.mark.parametrize(
    "answer",
    ["Cut at `</think>`.", "Use:\n```\n<think>a</think>\n```\n", "A <think> tag opens it.", " plain "],
)
def test_an_answer_may_speak_of_the_tags(answer):
    assert without_drafts(answer) == answer


@given(st.lists(st.sampled_from(["<think>", "</think>", FINAL, "```\n", '"', "{", " "])).map("".join))
def test_a_tag_quoted_in_json_changes_nothing(evidence):
    reply = json.dumps({"evidence": evidence})
    assert json_in(reply) == json_in(f"<think>{reply}</think>{reply}") == {"evidence": evidence}
