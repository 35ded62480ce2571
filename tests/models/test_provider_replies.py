import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillkeeper.errors import SkillkeeperError
from skillkeeper.models.chat import Reply, Request, TransientError
from skillkeeper.models.structured import Sentences, schema_of
from skillkeeper.records import Record
from support.providers import THOUGHT, Raw, chat, messages, ollama, responses, said
from support.server import Call
from support.wire import ANTHROPIC, CHAT, HELLO, OLLAMA, OPENROUTER, RESPONSES, TOOLS

CALL = Call("shell", {"command": "ls"})


class Reason(Record):
    text: Sentences
    line: int | None = None


class Verdict(Record):
    main: Reason = Reason(text="")
    reasons: tuple[Reason, ...] = ()


ASKING = Request(HELLO, 8192, schema=schema_of(Verdict))


def second_turn(provider, name, first=CALL, result="a.txt"):
    backend, replies = provider.backend(name), iter([first, "Done."])
    provider.script = lambda request: next(replies)
    stored = backend.complete(Request(HELLO, 8192, tools=TOOLS)).model_dump_json()
    turn = Reply.model_validate_json(stored).message
    answered = {"role": "tool", "tool_call_id": turn["tool_calls"][0]["id"], "content": result}
    assert backend.complete(Request((*HELLO, turn, answered), 8192, tools=TOOLS)).text == "Done."
    return provider.requests[1]


def test_openrouter_gets_its_reasoning_details_back(provider):
    details = second_turn(provider, OPENROUTER)["messages"][2]["reasoning_details"]
    assert details == chat(CALL)["choices"][0]["message"]["reasoning_details"]


def test_the_responses_api_gets_its_reasoning_and_commentary_back(provider):
    request = second_turn(provider, RESPONSES)
    reasoning, commentary, call, _ = request["input"][-4:]
    assert (reasoning["encrypted_content"], commentary["phase"], call["name"]) == (
        THOUGHT,
        "commentary",
        "shell",
    )
    assert request["include"] == ["reasoning.encrypted_content"]


def test_anthropic_gets_its_thinking_back_and_no_empty_block(provider):
    assert second_turn(provider, ANTHROPIC, result="")["messages"][1]["content"][0]["signature"] == THOUGHT


def test_ollama_uses_its_own_tools_and_a_context_that_is_never_trimmed(provider):
    request = second_turn(provider, OLLAMA)
    assert provider.paths == ["/api/chat"] * 2
    assert ("format" in request, request["truncate"], request["options"]["num_ctx"]) == (False, False, 32_768)
    provider.answer("ok", OLLAMA, context_tokens=9000)
    assert provider.requests[-1]["options"]["num_ctx"] == 9000


def test_commentary_is_never_the_answer(provider):
    assert provider.backend(RESPONSES).complete(ASKING).text == "ok"
    assert (
        provider.answer(Raw(200, responses("", output=[said("Let me see.", "commentary")])), RESPONSES).text
        == ""
    )


def test_a_model_that_litellm_moves_to_the_responses_api_is_read_the_same(provider):
    backend = provider.backend("openai/gpt-6.1-terra", reasoning_effort="low")
    assert backend.complete(Request(HELLO, 8192, tools=TOOLS)).text == "ok"
    assert provider.requests[0]["reasoning"]["effort"] == "low"


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("openai/gpt-6.1-terra", "response_format"),
        (ANTHROPIC, "output_"),
        (RESPONSES, "text"),
        (OLLAMA, "format"),
    ],
)
def test_a_schema_is_enforced_where_the_model_can(provider, name, key):
    provider.backend(name).complete(ASKING)
    (request,) = provider.requests
    assert "reasons" in json.dumps([value for each, value in request.items() if each.startswith(key)])


@pytest.mark.parametrize(
    ("name", "schema"),
    [(CHAT, ASKING.schema), (OLLAMA, {"anyOf": [ASKING.schema]}), (OLLAMA, {"type": "object"})],
)
def test_otherwise_it_is_only_in_the_prompt(provider, name, schema):
    provider.backend(name).complete(Request(HELLO, 99, schema=schema))
    assert not provider.requests[0].keys() & {"response_format", "format"}
    assert "Its schema: {" in provider.requests[0]["messages"][0]["content"]


def test_an_endpoint_that_rejects_a_format_is_not_sent_one_again(provider):
    backend, rejection = provider.backend("openai/gpt-6.1-terra"), Raw(400, {"error": "Unknown field"})
    provider.script = lambda request: rejection
    with pytest.raises(SkillkeeperError):  # which was not the format's fault
        backend.complete(ASKING)
    provider.script = lambda request: rejection if "response_format" in request else "ok"
    assert [backend.complete(ASKING).text for _ in range(2)] == ["ok", "ok"]
    assert ["response_format" in each for each in provider.requests] == [True, False, True, False, False]


def test_effort_reaches_the_provider_where_there_is_room_to_think(provider):
    provider.answer("ok", ANTHROPIC, reasoning_effort="low")
    assert provider.requests[0]["output_config"] == {"effort": "low"}
    budgeted = provider.backend("anthropic/claude-haiku-4-5", reasoning_effort="high")
    assert budgeted.complete(Request(HELLO, 16)).text == "ok"


REFUSAL = said("", "final_answer") | {"content": [{"type": "refusal", "refusal": "No."}]}
INCOMPLETE = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
OUT_OF_TOKENS = "Could not finish the message because max_tokens or model output limit was reached."


@pytest.mark.parametrize(
    ("name", "reply", "flag"),
    [
        (CHAT, Raw(200, chat("Hal", "length")), "truncated"),
        (CHAT, Raw(400, {"error": {"message": OUT_OF_TOKENS}}), "truncated"),
        (CHAT, Raw(200, chat("", "content_filter")), "refused"),
        (CHAT, Raw(200, chat({"content": None, "refusal": "No."})), "refused"),
        (ANTHROPIC, Raw(200, messages("Hal", "max_tokens")), "truncated"),
        (ANTHROPIC, Raw(200, messages("", "refusal", content=[])), "refused"),
        (RESPONSES, Raw(200, responses("", output=[], **INCOMPLETE)), "truncated"),
        (RESPONSES, Raw(200, responses("", output=[REFUSAL])), "refused"),
        (OLLAMA, Raw(200, ollama("Hal") | {"done_reason": "length"}), "truncated"),
    ],
)
@pytest.mark.parametrize("asked", [Request(HELLO, 99), ASKING], ids=["text", "json"])
def test_a_cut_off_or_refused_reply_is_marked(provider, name, reply, flag, asked):
    provider.script = lambda request: reply
    got = provider.backend(name).complete(asked)
    assert [each for each in ("truncated", "refused") if getattr(got, each)] == [flag]


PARTS = [
    {"type": "thinking", "thinking": "Hm."},
    {"type": "text", "text": "Do"},
    {"type": "text", "text": "ne"},
]
ABSURD = {"prompt_tokens": -5, "input_tokens": "many", "completion_tokens": 10**30, "output_tokens": 1e99}


@pytest.mark.parametrize(
    ("name", "body", "text"),
    [
        (CHAT, chat("Done \ud83d"), "Done ?"),
        (CHAT, chat({"content": PARTS}), "Done"),
        (CHAT, chat("Draft</think>\nDone"), "Done"),
        (OPENROUTER, chat("Done", usage={"cost": float("nan")}), "Done"),
        *(
            (name, shape("Done", usage=usage), "Done")
            for name, shape in ((CHAT, chat), (ANTHROPIC, messages), (RESPONSES, responses))
            for usage in (None, ABSURD)
        ),
    ],
)
def test_an_odd_reply_is_still_read_and_counted(provider, name, body, text):
    reply = provider.answer(Raw(200, body), name)
    assert reply.text == text
    assert 0 < reply.input_tokens < 1000
    assert 0 < reply.output_tokens < 1000


@pytest.mark.parametrize("function", [{"name": None, "arguments": None}, None, {"arguments": {"a": 1}}])
def test_a_nameless_call_can_be_answered(provider, function):
    nameless = Raw(200, chat({"tool_calls": [{"id": None, "function": function}]}))
    assert (
        second_turn(provider, CHAT, nameless)["messages"][2]["tool_calls"][0]["function"]["name"] == "unnamed"
    )


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


JUNK = [None, -1, 10**400, 1.5, True, "", "\ud83d", [], [None], {}, {"a": None}]


def test_no_field_of_a_reply_can_cause_a_traceback(provider):
    shapes = {OPENROUTER: chat, CHAT: chat, ANTHROPIC: messages, RESPONSES: responses, OLLAMA: ollama}

    @settings(max_examples=60)
    @given(st.sampled_from(list(shapes)), st.sampled_from([CALL, "Done"]), st.sampled_from(JUNK), st.data())
    def check(name, reply, junk, data):
        body = json.loads(json.dumps(shapes[name](reply)))
        holder, key = data.draw(st.sampled_from(list(places(body))))
        holder[key] = junk
        try:
            got = provider.answer(Raw(200, body), name)
        except (TransientError, SkillkeeperError):
            return
        assert Reply.model_validate_json(got.model_dump_json()) == got
        assert isinstance(got.text, str)
        for call in got.message.get("tool_calls", ()):
            assert all(isinstance(part, str) for part in (call["id"], *call["function"].values()))

    check()
