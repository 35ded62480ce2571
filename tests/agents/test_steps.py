import json

from skillkeeper.rollouts.outside_agent import trajectory_in


def turn(calls, results, **more):
    made = [{"tool_call_id": call, "function_name": tool} for call, tool in calls]
    given = [{"source_call_id": call, "content": text} for call, text in results]
    return {"source": "agent", "tool_calls": made, "observation": {"results": given}, **more}


def printed(*turns):
    return json.dumps({"schema_version": "ATIF-v1.4", "steps": [*turns, {"source": "agent", "message": "7"}]})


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
