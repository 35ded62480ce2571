"""The audit with a scripted investigator. What it claims is judged by real runs in the real sandbox."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.audit import probes, reading
from skillkeeper.audit.code import code_after, with_code
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import Passage, Probe
from support.repos import skill_md
from support.server import Refusal
from support.world import add_history, asked, config_for, readings

COMMAND = "wc -l parcel.txt | cut -d' ' -f2"
BODY = f"Count the parcels, of which there are at most five:\n\n```bash\n{COMMAND}\n```\n"
NOTES = f"Count them with `{COMMAND}`. There are at most three parcels.\n"
SCRIPT = 'import sys\nprint("Total")\nprint(sum(int(each) for each in sys.argv))\n'
COUNTS = 'printf "a\\nb\\n" > parcel.txt; got=$(bash "$CODE"); echo "counted: $got"; [ "$got" = 2 ]'
SUMS = 'python3 "$CLAUDE_SKILL_DIR/scripts/add.py" 1 2'


def claim(**changes):
    return {
        "quotation": {"file": "SKILL.md", "text": COMMAND},
        "fault": "It prints the file's name, not the count.",
        "probe": COUNTS,
        "fix": [{"old": "-f2", "new": "-f1"}],
        "title": "Take the count",
        **changes,
    }


def crash(probe, old, new):
    quotation = {"file": "scripts/add.py", "text": "for each in sys.argv"}
    return claim(
        quotation=quotation, fault="It adds its own name.", probe=probe, fix=[{"old": old, "new": new}]
    )


CONFLICT = claim(
    quotation={"file": "references/notes.md", "text": "at most three parcels"},
    conflicts_with={"file": "SKILL.md", "text": "at most five"},
    fault="The limits differ.",
    probe="",
    fix=[{"old": "at most three", "new": "at most five"}],
)


@pytest.fixture
def counter(repo, server, shared_embeddings):
    files = {"SKILL.md": skill_md("counter", BODY), "references/notes.md": NOTES, "scripts/add.py": SCRIPT}
    repo.commit({f"skills/counter/{file}": text for file, text in files.items()})
    repo.commit({"skillkeeper.toml": config_for(server)})
    return repo


@pytest.fixture
def audit(counter, cli, world):
    def run(*claims):
        world.moves = [{"findings": list(claims)}] if claims else []
        return cli("audit", "counter", "--json")

    return run


def test_a_model_does_not_bring_back_an_ignored_finding(audit, counter):
    line = "See [it](gone.md). <!-- skillkeeper-disable-line dead-link -->"
    counter.write({"skills/counter/SKILL.md": skill_md("counter", f"{BODY}{line}\n")})
    again = {"quotation": {"file": "SKILL.md", "text": "See [it](gone.md)."}, "fault": "It is dead."}

    skill = audit(claim(**again, probe="", fix=[])).skill

    assert (skill["findings"], skill["ignored"]) == ([], 1)


def test_a_script_that_starts_with_a_models_fix_is_not_listed_as_unchecked(audit, counter):
    counter.write({"skills/counter/scripts/add.py": f"{SCRIPT}if __name__ == '__main__':\n    pass\n"})

    skill = audit(crash(f"{SUMS} | grep -x 3", "sys.argv)", "sys.argv[1:])")).skill

    assert ([bool(each["fix"]) for each in skill["findings"]], skill["unchecked"]) == ([True], [])


def test_an_ignored_finding_does_not_hide_another_fault_on_its_line(audit, counter):
    notes = f"{NOTES.strip()} See [it](references/gone.md). <!-- skillkeeper-disable-line dead-link -->\n"
    counter.write({"skills/counter/references/notes.md": notes})

    skill = audit(CONFLICT).skill

    assert ([each["fault"] for each in skill["findings"]], skill["ignored"]) == (["The limits differ."], 1)


def test_a_fault_is_reproduced_and_fixed_wherever_it_is_repeated(audit, counter, server):
    result = audit(claim())

    [finding] = result.skill["findings"]
    assert (result.status, finding["proof"], finding["file"], finding["line"]) == (
        1,
        "reproduced",
        "SKILL.md",
        9,
    )
    assert "counted: parcel.txt" in finding["evidence"]
    assert finding["fix"]["diff"].count("-f1") == 2
    assert counter.git("status", "--porcelain") == ""
    assert "counted: 2" in asked(server, "refute")[0]


@pytest.mark.parametrize(
    ("probe", "complaint"),
    [
        ('bash "$CODE" 2>/dev/null; true', "passed on the skill as it is"),
        ('bash "$CODE"; false', "did not pass with the fix"),
        ('grep -q -- -f1 "$CODE"', "tests words"),
        ('grep -q "^wc.*-f1" "$CODE"', "tests words"),
        ('! grep -q -- -f2 "$CODE"', "tests words"),
        ('grep -rq -- -f1 "$CLAUDE_SKILL_DIR/" /repository', "did not pass with the fix"),
        ('echo a > parcel.txt; [ "$(bash "$CODE")" != parcel.txt ]', "absence of an error"),
    ],
)
def test_a_probe_that_does_not_tell_the_versions_apart_by_behaviour_proves_nothing(
    audit, server, probe, complaint
):
    result = audit(claim(probe=probe))

    [finding] = result.skill["findings"]
    assert (result.status, finding["proof"], finding["fix"]) == (0, "suspected", None)
    assert complaint in asked(server, "investigate")[-1]


@pytest.mark.parametrize("statuses", [(1, 0, 0, 0, 1), (1, 1, 0, 1, 1)])
def test_a_flaky_probe_proves_nothing(audit, monkeypatch, statuses):
    left = iter(statuses)
    monkeypatch.setattr(probes, "run_probe", lambda *_: probes.ProbeResult(next(left), ""))
    assert [(each["proof"], each["fix"]) for each in audit(claim()).skill["findings"]] == [
        ("suspected", None)
    ]


@pytest.mark.parametrize(
    ("new", "complaint"),
    [
        ("", "only deletes"),
        ("# print(sum(int(each) for each in sys.argv))", "only deletes"),
        ("try:\n    print(sum(int(each) for each in sys.argv))\nexcept ValueError:\n    pass", "only hides"),
    ],
)
def test_a_fix_may_not_delete_the_feature_or_hide_the_error(audit, server, new, complaint):
    probe = f"set -o pipefail; {SUMS} | grep Total"
    [finding] = audit(crash(probe, SCRIPT.splitlines()[-1], new)).skill["findings"]
    assert finding["fix"] is None
    assert complaint in asked(server, "investigate")[-1]


def test_the_investigator_has_a_shell_and_can_mend_a_finding(counter, cli, world, server):
    right = crash(f"{SUMS} | grep -x 3", "sys.argv)", "sys.argv[1:])")
    world.moves = [
        {"commands": [SUMS], "findings": [right | {"probe": "false"}]},
        {"findings": [right | {"number": 1}]},
    ]

    [finding] = cli("audit", "--json").skill["findings"]

    assert "ValueError" in asked(server, "investigate")[1]
    assert (finding["proof"], len(asked(server, "investigate"))) == ("reproduced", 3)


def test_a_second_look_adds_findings_and_the_reviewer_puts_them_in_order(counter, cli, world, server):
    world.moves = [{"findings": [claim()]}, {"findings": [CONFLICT]}]
    ruling = {"reason": "As shown.", "verdict": "real", "harm": "breaks"}
    world.refute = lambda *_: {"rulings": [ruling | {"number": n, "priority": 3 * n} for n in (1, 2)]}

    findings = cli("audit", "--json").skill["findings"]

    assert ["Now look again" in each for each in asked(server, "investigate")] == [False, True]
    assert [each["proof"] for each in findings] == ["quoted", "reproduced"]


def test_a_quotation_that_is_not_in_the_file_is_no_finding(audit):
    invented = {"file": "SKILL.md", "text": "at most nine"}
    assert audit(claim(quotation=invented), CONFLICT | {"conflicts_with": invented}).skill["findings"] == []


@pytest.mark.parametrize("settled_by", ["", "The reference is older."])
def test_a_conflict_is_fixed_only_if_something_settles_it(audit, world, server, settled_by):
    world.ruling = {"settled_by": settled_by}
    result = audit(CONFLICT)

    [finding] = result.skill["findings"]
    assert (result.status, finding["proof"], bool(finding["fix"])) == (0, "quoted", bool(settled_by))
    assert ("Which passage is right?" in finding["reason"]) == (not settled_by)
    assert ", Change; and " in asked(server, "refute")[0]


def test_a_refuted_finding_is_dropped(audit, world):
    world.ruling = {"verdict": "refuted"}
    assert audit(claim()).skill["findings"] == []


def test_a_finding_that_the_review_cannot_confirm_is_only_suspected(audit, world):
    world.ruling = {"verdict": "doubtful"}
    result = audit(claim())
    assert (result.status, [(each["proof"], each["fix"]) for each in result.skill["findings"]]) == (
        0,
        [("suspected", None)],
    )


def test_a_doubted_fix_is_withheld_and_its_fault_is_kept(audit, world):
    world.ruling = {"fix_is_right": False, "reason": "It breaks on macOS."}
    [finding] = audit(claim()).skill["findings"]
    assert (finding["proof"], finding["fix"]) == ("reproduced", None)
    assert "It breaks on macOS." in finding["reason"]


def test_a_failure_before_the_review_loses_nothing_and_proposes_nothing(audit, world, server):
    world.refute = lambda *_: Refusal(402)
    result = audit(claim())
    [finding] = result.skill["findings"]
    assert (result.status, finding["fix"]) == (3, None)

    del world.refute
    assert audit().skill["findings"][0]["fix"]
    assert len(readings(server)) == 1


def test_only_changed_files_are_paid_for_again_and_old_probes_run_for_nothing(audit, counter, server):
    audit(claim())
    assert (audit().json["spend"], len(readings(server))) == ({}, 1)

    counter.write({"skills/counter/scripts/add.py": f"{SCRIPT}# new\n"})
    [finding] = audit().skill["findings"]
    shown = asked(server, "investigate")[-1]
    assert ("# new" in shown, "at most three" in shown, finding["proof"]) == (True, False, "reproduced")

    counter.write(
        {"skills/counter/SKILL.md": skill_md("counter", BODY.replace(COMMAND, "grep -c . parcel.txt"))}
    )
    assert audit().skill["findings"] == []


def test_a_large_skill_is_read_in_order_and_resumed(audit, counter, server):
    text = "A line of reference.\n" * (reading.PART // 22)
    counter.commit({f"skills/counter/references/{n}.md": f"Page {n}.\n{text}" for n in range(6)})

    first = audit().skill["unread"]
    assert (len(first), "at most five" in asked(server, "investigate")[0]) == (2, True)
    assert audit().skill["unread"] == []
    assert (
        sum(
            f"Page {n}.\nA line" in each.partition("skill's latest changes")[0]
            for n in range(6)
            for each in readings(server)
        )
        == 6
    )


def test_evolve_takes_over_what_audit_paid_for(audit, cli, counter, server):
    audit(claim())
    assert "skillkeeper/state" not in counter.git("branch") or "audits/" not in counter.git(
        "ls-tree", "-r", "skillkeeper/state"
    )

    skill = cli("evolve", "--json").skill

    assert (skill["ending"], len(skill["fixes"]), len(readings(server))) == ("proposed", 1, 1)
    assert "-f1" in counter.git("show", f"{skill['branch']}:skills/counter/references/notes.md")


@pytest.mark.parametrize(("sources", "weight"), [(["EXP-1"], 0.6), (["SELF"], 0.4), (["SELF", "EXP-1"], 0.5)])
def test_lessons_guide_the_hunt_and_fixes_move_the_weights(counter, cli, world, server, sources, weight):
    counter.commit({"skillkeeper.toml": f"experience.audit = true\n{config_for(server)}"})
    add_history(counter)
    cli("mine")
    world.moves = [{"findings": [claim(sources=sources)]}]

    body = cli("evolve", "counter", "--json").skill["body"]

    def attention():
        return next(
            row["attention"] for row in cli("status", "--json").json["skills"] if row["name"] == "counter"
        )

    assert "EXP-1: " in asked(server, "investigate")[0]
    assert ("EXP-1" in body, attention()) == ("EXP-1" in sources, pytest.approx(weight))
    cli("decline", "counter")
    assert attention() == pytest.approx(1 - weight)


def test_the_audit_spends_nothing_on_the_bank_unless_it_is_asked_to(audit, counter, cli, server):
    add_history(counter)
    cli("mine")
    audit(claim())

    assert asked(server, "select_lessons") == []
    assert "EXP-1: " not in asked(server, "investigate")[0]


def test_a_declined_fix_does_not_return_in_other_words(counter, cli, world):
    world.moves = [{"findings": [claim()]}]
    cli("evolve")
    cli("decline", "counter")
    counter.commit({"skills/counter/SKILL.md": skill_md("counter", f"{BODY}\nThat is all.\n")})
    reworded = {
        "quotation": {"file": "SKILL.md", "text": "cut -d' ' -f2"},
        "fix": [{"old": "-f2", "new": "-f 1"}],
    }
    world.moves = [{"findings": [claim(**reworded)]}]

    skill = cli("evolve", "--json").skill

    assert (skill["fixes"], skill["branch"]) == ([], None)
    assert {each["reason"] for each in skill["unfixed"]} == {"A maintainer has declined its fix."}


def test_a_merged_fix_is_guarded_against_a_relapse(counter, cli, world):
    world.moves = [{"findings": [crash(f"{SUMS} | grep -x 3", "sys.argv)", "sys.argv[1:])")]}]
    counter.git("merge", cli("evolve", "--json").skill["branch"])
    assert cli("evolve", "--keyless", "--json").skill["unfixed"] == []

    counter.commit({"skills/counter/scripts/add.py": f"{SCRIPT}print()\n"})
    [finding] = cli("audit", "--keyless", "--json").skill["findings"]
    assert (finding["rule"], finding["proof"]) == ("relapse", "reproduced")


def test_review_reports_only_what_the_change_brought_in(counter, cli, world, server):
    counter.commit({"skills/counter/SKILL.md": skill_md("counter", f"{BODY}\nNever count more than four.\n")})
    new = CONFLICT | {"conflicts_with": {"file": "SKILL.md", "text": "more than four"}}
    world.moves = [{"findings": [claim(), new]}]

    assert cli("review", "HEAD^", "--keyless", "--json").skill["findings"] == []
    assert server.requests == []
    result = cli("review", "HEAD^")

    assert (result.status, result.out.count("::")) == (0, 2)
    assert "::warning file=skills/counter/references/notes.md,line=1,title=quoted::" in result.out
    assert "sys.argv" not in asked(server, "investigate")[0]


TOKEN = "ghp_" + "a1B2" * 9


def test_secrets_reach_neither_a_prompt_nor_the_state_branch(counter, cli, world, server):
    counter.commit(
        {"skills/counter/SKILL.md": skill_md("counter", BODY.replace("wc -l", f"T={TOKEN}\nwc -l"))}
    )
    counter.write({"skills/counter/.env": "PASSWORD=correct-horse\n"})
    world.moves = [{"commands": ["cat /skill/.env /skill/SKILL.md"]}]
    cli("audit")
    counter.commit({"skills/counter/references/notes.md": f"{NOTES}More.\n", "skills/counter/.env": None})
    world.moves = [{"findings": [claim()]}]
    cli("evolve")

    seen = str(server.requests) + counter.git("log", "-p", "skillkeeper/state")
    assert (TOKEN in seen, "correct-horse" in seen, "It prints the file's name" in seen) == (
        False,
        False,
        True,
    )


def test_a_fix_may_not_swap_one_fault_for_another_and_a_doubt_leaves_a_known_fault_alone(
    cli, counter, world, server
):
    counter.commit({"skills/counter/SKILL.md": skill_md("counter", "See [this](references/gone.md).\n")})
    world.ruling = {"verdict": "doubtful"}
    world.moves = [
        {"findings": [claim(number=1, fix=[{"old": "gone.md", "new": new}])]}
        for new in ("absent.md", "notes.md")
    ]

    [finding] = cli("audit", "--json").skill["findings"]
    assert "brings in a new fault" in asked(server, "investigate")[-1]
    assert (finding["finder"], finding["proof"], finding["fix"]) == ("check", "reproduced", None)


def test_two_fixes_that_break_the_skill_together_are_not_both_proposed(audit, counter):
    counter.commit({"skills/counter/scripts/add.py": "import sys\nargs = sys.argv\nprint(len(args))\n"})
    probe = f"{SUMS} | grep -x 2"
    first = claim(
        quotation={"file": "scripts/add.py", "text": "args = sys.argv"},
        probe=probe,
        fix=[{"old": "sys.argv", "new": "sys.argv[1:]"}],
    )
    second = claim(
        quotation={"file": "scripts/add.py", "text": "len(args)"},
        probe=probe,
        fix=[{"old": "len(args)", "new": "len(args) - 1"}],
    )
    assert [bool(each["fix"]) for each in audit(first, second).skill["findings"]] == [True, False]


def test_a_proved_finding_outlasts_a_weaker_claim_an_edit_beside_it_and_a_time_out(
    audit, counter, monkeypatch
):
    def proofs(*claims):
        return [(each["proof"], bool(each["fix"])) for each in audit(*claims).skill["findings"]]

    assert proofs(claim(), claim(probe="", fix=[]), claim(probe="\0")) == [("reproduced", True)]
    counter.write(
        {"skills/counter/SKILL.md": skill_md("counter", BODY.replace("bash\n", "bash\n# Count.\n"))}
    )
    assert proofs(claim(probe="", fix=[])) == [("reproduced", True)]
    counter.write({"skills/counter/references/more.md": "More.\n"})
    monkeypatch.setattr(probes, "run_probe", lambda *_: probes.ProbeResult(None, ""))
    assert proofs() == [("reproduced", True)]


def test_review_reports_a_crash_that_a_deleted_line_brought_in(counter, cli, world):
    counter.commit(
        {"skills/counter/scripts/add.py": SCRIPT.replace("import sys\n", "import sys\ndel sys.argv[0]\n")}
    )
    counter.commit({"skills/counter/scripts/add.py": SCRIPT})
    world.moves = [{"findings": [crash(f"{SUMS} | grep -x 3", "sys.argv)", "sys.argv[1:])")]}]
    assert cli("review", "HEAD^").status == 1


def test_unusable_replies_are_tried_in_three_runs_and_an_unreadable_skill_stops_no_other(
    counter, cli, world, server
):
    counter.commit({"skills/binary/SKILL.md": skill_md("binary", "A\0B\n")})
    world.investigate = lambda *_: "No JSON."

    binary, first = cli("evolve", "--json").json["skills"]
    tries = [len(readings(server))]
    for _ in range(3):
        cli("evolve")
        tries.append(len(readings(server)))

    assert ("NUL byte" in binary["reason"], "not finished" in first["notes"][0]) == (True, True)
    assert tries == [1, 2, 3, 3]


def test_a_refused_reply_leaves_the_audit_due_and_fails_no_run(counter, cli, world, server):
    world.investigate = lambda *_: Refusal(400, "content_policy_violation")
    refused = cli("evolve", "--json")
    del world.investigate
    world.moves = [{"findings": [claim()]}]

    assert (refused.status, "not finished" in refused.skill["notes"][0]) == (0, True)
    assert len(cli("evolve", "--json").skill["fixes"]) == 1


WORDS = st.lists(st.sampled_from(["a", "bb", " ", "\n", "-f2", "$x"]), min_size=1, max_size=8).map("".join)


@given(WORDS, WORDS, WORDS, WORDS)
def test_a_probes_code_follows_edits_inside_it_and_no_others(old, new, prose, other_prose):
    def version(code, text):
        return Skill(
            "a", "a", {"SKILL.md": f"# Top\n{text.upper()}.\n```sh\nrun {code}\n```\nThe end.\n".encode()}
        )

    before, after = version(old, prose), version(new, other_prose)
    probe = with_code(Probe(script=""), before, Passage(file="SKILL.md", text="run"))
    assert code_after(probe, before, after) == f"run {new}\n"
