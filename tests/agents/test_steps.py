import json

import pytest

from skillkeeper.rollouts.outside_agent import trajectory_in


def turn(calls, results, **more):
    made = [{"tool_call_id": call, "function_name": tool} for call, tool in calls]
    given = [{"source_call_id": call, "content": text} for call, text in results]
    return {"source": "agent", "tool_calls": made, "observation": {"results": given}, **more}


def printed(*turns, **more):
    return json.dumps(
        {"schema_version": "ATIF-v1.4", "steps": [*turns, {"source": "agent", "message": "7"}], **more}
    )


def test_each_atif_result_goes_to_its_own_call():
    trajectory = trajectory_in(
        printed(
            turn([("1", "a"), ("2", "b")], [("2", "B"), ("1", "A"), ("1", "more")], message="Look."),
            turn([("1", "c"), ("2", "d")], [(None, "C"), (None, "D")], message="x", reasoning_content="Why?"),
            turn([("1", "e")], [("9", "of no call")]),
        )
    )
    assert [(step.tool, step.observation, step.thought) for step in trajectory.tool_steps] == [
        ("a", "A\nmore", "Look."),
        ("b", "B", ""),
        ("c", "C", "Why?"),
        ("d", "D", ""),
        ("e", "", ""),
    ]
    assert trajectory.answer == "7"


def test_a_byte_order_mark_does_not_make_a_trajectory_an_answer():
    assert trajectory_in(f"\ufeff{printed()}").answer == "7"


@pytest.mark.parametrize(
    ("each", "totals", "tokens"),
    [
        ({"prompt_tokens": 5, "completion_tokens": 0}, None, (10, 0)),
        ({"prompt_tokens": 5}, {"total_prompt_tokens": 12}, (12, None)),
        ({"prompt_tokens": -1, "completion_tokens": True}, {"total_prompt_tokens": "many"}, (None, None)),
        ([], 3, (None, None)),
    ],
)
def test_atif_tokens_are_the_totals_or_else_the_sums(each, totals, tokens):
    trajectory = trajectory_in(printed(*[turn([], [], metrics=each)] * 2, final_metrics=totals))
    assert (trajectory.input_tokens, trajectory.output_tokens) == tokens
