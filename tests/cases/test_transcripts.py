import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillkeeper.cases.transcripts import files
from skillkeeper.cases.transcripts.episode import GAP, clipped, input_of
from skillkeeper.cases.transcripts.privacy import Redactor
from skillkeeper.cases.transcripts.reader import Reader

TASK, FIX = "Weigh the parcel.", "No, those are grams."
SKILL_FILE, WRONG, RIGHT = "/opt/skills/parcels/SKILL.md", "sh total.sh", "sh total.sh --grams"


def user(content, **more):
    return {"type": "user", "message": {"role": "user", "content": content}, **more}


def agent(content, **more):
    return {"type": "assistant", "message": {"role": "assistant", "content": content}, **more}


def used(tool, result, failed=False, **arguments):
    return [
        agent([{"type": "tool_use", "id": "t", "name": tool, "input": arguments}]),
        user([{"type": "tool_result", "tool_use_id": "t", "content": result, "is_error": failed}]),
    ]


def item(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


def told(role, text):
    return item("message", role=role, content=[{"type": "input_text", "text": text}])


def claude_code():
    return [
        {"type": "file-history-snapshot"},
        user(TASK),
        *used("Skill", "Launching skill", skill="shipping:parcels"),
        user("Base directory for this skill: /opt/skills/parcels\n\nAdd up.", isMeta=True),
        *used("Bash", "3000", command=WRONG),
        agent("3000 kg"),
        user(f"<system-reminder>Be brief.</system-reminder>{FIX}"),
        *used("Bash", "3", command=RIGHT),
        agent("3 kg"),
    ]


def codex():
    def ran(command, output):
        call = item("function_call", name="exec_command", call_id="c", arguments=json.dumps({"cmd": command}))
        return [call, item("function_call_output", call_id="c", output=output)]

    return [
        {"type": "session_meta", "payload": {"id": "s", "source": "cli"}},
        told("user", "<environment_context>here</environment_context>"),
        told("user", TASK),
        {"type": "event_msg", "payload": {"type": "user_message", "message": TASK}},
        *ran(f"sed -n 1,200p {SKILL_FILE}", "Add up."),
        *ran(WRONG, "3000"),
        told("assistant", "3000 kg"),
        told("user", FIX),
        *ran(RIGHT, "3"),
        told("assistant", "3 kg"),
    ]


def atif():
    def ran(command, output):
        call = {"tool_call_id": "c", "function_name": "shell", "arguments": {"command": command}}
        results = [{"source_call_id": "c", "content": output}]
        return {"source": "agent", "message": "", "tool_calls": [call], "observation": {"results": results}}

    steps = [
        {"source": "user", "message": [{"type": "text", "text": TASK}]},
        ran(f"cat {SKILL_FILE}", "Add up."),
        ran(WRONG, "3000"),
        {"source": "agent", "message": "3000 kg"},
        {"source": "user", "message": FIX},
        ran(RIGHT, "3"),
        {"source": "agent", "message": "3 kg"},
    ]
    return [{"schema_version": "ATIF-v1.6", "steps": steps}]


def chat():
    def ran(tool, output, **arguments):
        call = {"id": "c", "function": {"name": tool, "arguments": json.dumps(arguments)}}
        result = {"role": "tool", "tool_call_id": "c", "content": output}
        return [{"role": "assistant", "content": None, "tool_calls": [call]}, result]

    return [
        {"role": "system", "content": f"Skills: {SKILL_FILE}"},
        {"role": "user", "content": TASK},
        *ran("read_file", "Add up.", path=SKILL_FILE),
        *ran("shell", "3000", command=WRONG),
        {"role": "assistant", "content": "3000 kg"},
        {"role": "user", "content": FIX},
        *ran("shell", "3", command=RIGHT),
        {"role": "assistant", "content": "3 kg"},
    ]


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")

    def read(content, name="log.jsonl"):
        (folder / name).write_text(content if isinstance(content, str) else lines(content), newline="")
        reader = Reader()
        return list(reader.episodes(folder / name)), dict(reader.skipped)

    return read


LAYOUTS = {
    "lines": lines,
    "windows": lambda records: "\ufeff\r\n" + lines(records).replace("\n", "\r\n"),
    "array": json.dumps,
    "indented": lambda records: json.dumps(records, indent=2),
    "wrapped": lambda records: json.dumps({"cost": 0.5, "messages": records}, indent=1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("records", [claude_code, codex, atif, chat])
def test_every_format_tells_the_same_story(read, records, layout):
    [episode], skipped = read(LAYOUTS[layout](records()))

    assert skipped == {}
    assert (episode.task, episode.skills, episode.correction) == (TASK, ("parcels",), FIX)
    assert [(input_of(s), s.observation) for s in episode.steps[1:]] == [(WRONG, "3000"), ("3000 kg", "")]
    assert [input_of(step) for step in episode.after] == [RIGHT, "3 kg"]
    assert (episode.signs, episode.calls, episode.unattended) == (("corrected",), 3, False)


def test_torn_lines_and_unknown_records_are_counted_and_skipped(read):
    [clean], _ = read(claude_code())
    junk = '{"type": "user", "mess\n42\n{"type": "hologram"}\n{"type": "user", "message": 3}\n'

    [episode], skipped = read(junk + lines(claude_code()) + "[" * 5000 + '\n{"ty')

    assert episode == clean
    assert skipped == {"torn": 2, "unknown": 3, "oversize": 1}


def test_a_document_is_read_up_to_its_tear(read):
    [episode], skipped = read(json.dumps(claude_code())[:-30], "log.json")

    assert (episode.correction, skipped) == (FIX, {"torn": 1, "cut_short": 1})


def test_records_past_the_limits_are_not_held(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_RECORD_CHARACTERS", 300_000)
    huge, ended = user("x" * 900_000), {"oversize": 1, "cut_short": 1}

    assert read([huge, *claude_code()]) == (read(claude_code())[0], {"oversize": 1})
    assert read(json.dumps([*claude_code(), huge])) == (read(claude_code())[0], ended)
    assert read("[" * 100_000) == ([], ended)


def test_odd_values_do_not_end_a_document(read):
    records = [
        user("half \ud83d pair \udc00 🎉 \\udc00", size=10**30, cost=1e-9),
        agent("ok"),
        *claude_code(),
    ]

    episodes, skipped = read(json.dumps(records, indent=1))

    assert (len(episodes), skipped) == (2, {})
    assert episodes[0].task == "half ? pair ? 🎉 \\udc00"


@pytest.mark.parametrize(
    "records",
    [
        [user(TASK, entrypoint="sdk-cli"), agent("3 kg")],
        [user(TASK, isSidechain=True), agent("3 kg", isSidechain=True)],
        [agent("3 kg", session_id="s"), {"type": "result", "session_id": "s"}],
        [{"type": "session_meta", "payload": {"originator": "codex_exec"}}, *codex()[1:]],
        [{"type": "session_meta", "payload": {"source": {"subagent": "review"}}}, *codex()[1:]],
        [{"type": "item.completed", "item": {"type": "command_execution", "command": "ls"}}],
    ],
)
def test_headless_and_sub_agent_runs_are_marked(read, records):
    [episode], _ = read(records)

    assert episode.unattended


def test_a_sub_agent_among_the_main_records_is_kept_apart(read):
    main, side = claude_code(), [user("No, look here.", isSidechain=True), agent("Seen.", isSidechain=True)]

    episodes, _ = read([*main[:4], *side, *main[4:]])

    assert [each for each in episodes if not each.unattended] == read(main)[0]


COMMAND = "<command-name>/{}</command-name><command-args>box</command-args>"
REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


@pytest.mark.parametrize(
    ("records", "skills"),
    [
        ([user(COMMAND.format("parcels")), user("Add up.", isMeta=True)], ("parcels",)),
        ([user(TASK), user(COMMAND.format("model")), user("<local-command-stdout>Set")], ()),
        ([told("user", TASK), told("user", "<skill>\n<name>parcels</name>")], ("parcels",)),
        ([user(TASK), *used("Skill", "Unknown skill", failed=True, skill="parcels")], ()),
        ([user(TASK), *used("Bash", SKILL_FILE, command=f"ls {SKILL_FILE}; cat skills/*/SKILL.md")], ()),
        ([user(TASK), *used("Read", "", file_path=SKILL_FILE), *used("Edit", "", file_path=SKILL_FILE)], ()),
        ([user(TASK), *used("Read", "", file_path="C:\\skills\\parcels\\SKILL.md")], ("parcels",)),
    ],
)
def test_which_skill_was_loaded(read, records, skills):
    [episode], _ = read([*records, agent("Done.")])

    assert episode.skills == skills


@pytest.mark.parametrize(
    ("records", "signs"),
    [
        ([agent("3 kg"), user("Now ship it to Lima."), agent("Sent.")], [(), ()]),
        ([agent("Shall I round it?"), user("no"), agent("3.2 kg")], [()]),
        ([agent("3 kg"), user("You forgot the box.")], [("corrected",)]),
        ([agent("3 kg"), user(COMMAND.format("clear")), user(FIX), agent("Sorry?")], [(), ()]),
        ([*used("Bash", REFUSAL + "use the scale", command="ls")], [("corrected", "interrupted")]),
        ([agent("So"), user("[Request interrupted by user]"), user("go on"), agent("3")], [("interrupted",)]),
        ([*used("Bash", "Exit code 1", True, command="a"), *used("Bash", "3", command="b")], [()]),
        (used("Bash", "Exit code 1", True, command="a") * 3, [("ended_on_error", "repeated_error")]),
    ],
)
def test_signs_of_failure(read, records, signs):
    episodes, _ = read([user(TASK), *records])

    assert [episode.signs for episode in episodes] == signs


def test_a_correction_made_under_the_skill_displaces_an_earlier_one(read):
    early = [user("Weigh the letter."), agent("Which"), user("No, the parcel.")]

    [episode], _ = read([*early, *claude_code()[2:], user("Still wrong."), agent("3.0 kg")])

    assert episode.correction == FIX
    assert [input_of(step) for step in episode.after[-2:]] == ["Still wrong.", "3.0 kg"]


def test_a_score_makes_one_episode_of_a_conversation_and_decides_it(read):
    more = [{"role": "user", "content": "Ship it to Lima."}, {"role": "assistant", "content": "Sent."}]
    runs = [{"traj": chat() + more, "reward": reward} for reward in (0.0, 1.0)]

    (failed, passed), _ = read(json.dumps(runs, indent=1))

    assert (failed.signs, passed.signs) == (("corrected", "scored_low"), ())
    assert input_of(failed.after[-1]) == "Sent."
    assert failed.id != passed.id


def test_a_long_task_keeps_both_ends_and_counts_the_rest(read):
    calls = [record for number in range(500) for record in used("Bash", "ok", command=str(number))]

    [episode], _ = read([user(TASK), *calls])

    assert [input_of(step) for step in episode.steps] == [*map(str, [*range(6), 482, *range(488, 500)])]
    assert (episode.steps[6].tool, episode.calls) == (GAP, 500)


ANYTHING = st.recursive(st.none() | st.integers() | st.text(max_size=3), st.lists, max_leaves=3)


@settings(max_examples=50)
@given(st.sampled_from([claude_code, codex, atif, chat]), st.data())
def test_any_field_may_be_damaged_and_both_parsers_agree(read, records, data):
    place = records = records()
    while True:
        key = data.draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
        if not place[key] or not isinstance(place[key], dict | list) or data.draw(st.integers(0, 3)) == 0:
            break
        place = place[key]
    place[key] = data.draw(ANYTHING)

    assert read(json.dumps(records, indent=1)) == read(json.dumps(records))


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("export DB_PASSWORD=hunter2 && run", "export DB_PASSWORD=<secret> && run"),
        ('STRIPE_KEY="a b c"', "STRIPE_KEY=<secret>"),
        ('{"apiKey": "abc", "n": 1}', '{"apiKey": <secret>, "n": 1}'),
        ("client_secret: abc", "client_secret: <secret>"),
        ("curl -H 'Authorization: Basic YTpi' -u me:pw", "curl -H 'Authorization: <secret>' -u <secret>"),
        ("send Bearer abc.123-x now", "send Bearer <secret> now"),
        ("login --password hunter2", "login --password <secret>"),
        ("my password is hunter2", "my password is <secret>"),
        ("postgres://me:pw@db.example.com/x?token=abc&y=1", "postgres://db.example.com/x?token=<secret>&y=1"),
        ("ghp_" + "a" * 18 + "\u200b" + "a" * 18, "<secret>"),
        ("write to a.b+c@mail.example.org.", "write to <email>."),
        ("/home/login7/x /Users/login7/y C:\\Users\\login7\\z", "~/x ~/y ~\\z"),
        ("drwx login7 staff -home-login7-work", "drwx <user> staff -home-<user>-work"),
        ("\x1b[31mred\x1b[0m\ud800", "red"),
    ],
)
def test_what_is_redacted(text, left):
    assert Redactor(["/home/login7/work"])(text) == left


@pytest.mark.parametrize(
    "text",
    [
        "--- PASS: TestSum",
        "the bearer of news",
        "if key == 3",
        "date -u +%H:%M",
        "git@example.com:a/b",
        "app/home/page.tsx",
    ],
)
def test_what_is_left_alone(text):
    assert Redactor([])(text) == text


@given(st.integers(0, 60))
def test_clipping_never_leaves_part_of_a_secret(limit):
    assert "ghp_" not in Redactor([])(clipped(f"use ghp_{'a' * 36} for this", limit))
