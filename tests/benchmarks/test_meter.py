from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, BrokenBarrierError

import pytest

from rivals.arms import checkpoints
from rivals.local_student import SCHEMA_FOLLOWS, LocalStudent
from rivals.loopback import RefusedError, serving
from rivals.meter import Call, Endpoint, Meter, completion, tokens_in
from rivals.timeline import critical_path_s, silences
from skillkeeper.models.chat import Reply
from skillkeeper.skills.skill import Skill


class Echo:
    def __init__(self):
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        return completion({"role": "assistant", "content": "fine"}, 30, 10)

    def complete(self, request):
        self.requests.append(request)
        return Reply(message={"content": "fine"}, input_tokens=30, output_tokens=10)


def asking(text, role="user", **more):
    return {"messages": [{"role": role, "content": text}], **more}


def call(start_s, end_s):
    return Call(role="student", stage="", start_s=start_s, end_s=end_s, input_tokens=7, output_tokens=3)


def test_both_roles_draw_on_one_budget():
    meter = Meter({"student": (model := Echo()), "optimiser": model}, 100, 2, 0)
    with serving(meter.respond) as url:
        for role in ("student", "optimiser", "student"):
            Endpoint(f"{url}/{role}")(asking("Hello"))
        assert not meter.has_refused
        with pytest.raises(RefusedError) as refusal:
            Endpoint(f"{url}/optimiser")(asking("Hello"))
    assert (refusal.value.status, meter.has_refused, len(model.requests)) == (402, True, 3)
    assert [each.role for each in meter.calls] == ["student", "optimiser", "student"]
    assert tokens_in(meter.calls) == 120


@pytest.mark.parametrize(("concurrency", "three_meet"), [(2, False), (3, True)])
def test_no_more_calls_run_at_once_than_allowed(concurrency, three_meet):
    meeting = Barrier(3, timeout=20 if three_meet else 0.2)

    def model(request):
        meeting.wait()
        return Echo()(request)

    meter = Meter({"student": model}, 1000, concurrency, 0)
    with ThreadPoolExecutor(3) as pool:
        calls = [pool.submit(meter.respond, "/student", asking("Hello")) for _ in range(3)]
    assert isinstance(calls[0].exception(), BrokenBarrierError) != three_meet


def test_the_optimiser_is_not_told_who_asks():
    asked = asking("<!-- skillkeeper:protect --> SkillOpt GEPA", model="gpt-5.5", reasoning_effort="medium")
    Meter({"optimiser": (model := Echo())}, 100, 1, 0).respond("/optimiser", asked)
    assert model.requests == [asking("<!-- optimiser:protect --> optimiser optimiser", model="optimiser")]


@pytest.mark.parametrize(
    ("role", "error", "is_outage"),
    [
        ("student", ConnectionError(), True),
        ("student", RefusedError(400, "too long"), False),
        ("optimiser", RefusedError(504, "no reply"), True),
    ],
)
def test_a_model_that_is_down_is_not_a_tool_that_failed(role, error, is_outage):
    def model(request):
        raise error

    meter = Meter({role: model}, 100, 1, 0)
    with pytest.raises(RefusedError):
        meter.respond(f"/{role}", asking("Hello"))
    assert bool(meter.outage) == is_outage


def test_replies_are_shared_between_arms_of_one_seed_and_still_charged(tmp_path):
    student = LocalStudent("small", (backend := Echo()).complete, tmp_path)
    meters = [Meter({"student": lambda asked: student.respond("", asked)}, 1000, 1, s) for s in (0, 0, 1)]
    for meter in meters:
        for _ in range(2):
            meter.respond("/student", asking(f'Act.{SCHEMA_FOLLOWS}{{"a":1}}', "system", max_tokens=9))
    assert [[c.is_replay for c in each.calls] for each in meters] == [[False] * 2, [True] * 2, [False] * 2]
    assert [tokens_in(each.calls) for each in meters] == [80] * 3
    assert (backend.requests[0].messages[0]["content"], backend.requests[0].schema) == ("Act.", {"a": 1})


def test_a_skill_counts_only_if_it_was_chosen_within_the_budget():
    start, first, late = (Skill("s", "s", {"SKILL.md": text}) for text in (b"start", b"first", b"late"))
    best = [(0, start), (1.5, start), (2.5, first), (2.6, first), (3.5, late)]
    kept = checkpoints(best, [call(0.1, 1), call(1.1, 2), call(3, 4)], budget=29)
    assert [(each.tokens, each.text) for each in kept] == [(0, "start"), (20, "first")]


def test_the_critical_path_is_the_longest_chain_without_its_gaps():
    calls = [call(1, 2), call(1, 4), call(2, 3), call(3, 5), call(7, 8)]
    assert critical_path_s(calls) == 5
    assert silences(calls, 10) == [(0, 1), (5, 7), (8, 10)]
