import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.cases.duplicates import _could_be_alike
from skillkeeper.cases.remarks import for_proposers
from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.gate.leaks import copies_from_cases
from skillkeeper.history.diffs import _fitted
from skillkeeper.history.hunks import Hunk
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.held_out import LEFT_OUT, without_held_out
from skillkeeper.skills.skill import Skill
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.ledger import Ledger
from skillkeeper.tokens import characters_within, estimate_tokens
from support.evals import InMemory
from support.repos import skill_md

# A grader's sentence, a short answer, and an unrelated rule.
SAMPLES = {
    "zh": ("回答必须先给出包裹的总重量并且注明所用的单位", "顺丰速运", "所有日期都写成年月日的格式。"),
    "ja": (
        "回答は荷物の総重量を最初に示し、使った単位を明記している",
        "佐川急便株式会社",
        "日付は年月日の順に書きます。",
    ),
    "th": ("คำตอบต้องระบุน้ำหนักรวมของพัสดุก่อนและบอกหน่วยที่ใช้", "ไปรษณีย์ไทยด่วน", "เขียนวันที่ให้ครบทุกครั้ง"),
    "ko": (
        "답변은 소포의 총 무게를 먼저 제시하고 사용한 단위를 밝힌다",
        "우체국택배",
        "날짜는 연월일 순서로 쓴다.",
    ),
    "mixed": ("回答先用JSON给出total字段再说明所用的单位是gram", "订单A-4217", "日期用ISO格式。"),
}
SKILL = Skill("s", "s", {"SKILL.md": b"Report the weight in grams."})
each_script = pytest.mark.parametrize(("sentence", "answer", "rule"), SAMPLES.values(), ids=SAMPLES)


@each_script
def test_copied_test_text_is_noticed_inside_a_longer_run_of_letters(sentence, answer, rule):
    cases = [Case("1", "Go.", (Assertion("judged", sentence), Assertion("contains", answer)))]
    around = rule.rstrip("。.")

    assert copies_from_cases(f"{around}{sentence[1:]}{around}", "", cases)
    assert copies_from_cases(f"{around}{answer}{around}", "", cases)
    assert not copies_from_cases(f"{rule}{sentence[:4]}", "", cases)
    assert not copies_from_cases(sentence, sentence, cases)


def test_a_number_is_noticed_between_chinese_characters_but_not_inside_another():
    cases = [Case("1", "Go.", (Assertion("contains", "4217"),))]
    assert copies_from_cases("总重量是4217克", "", cases)
    assert not copies_from_cases("总重量是142170克", "", cases)


@each_script
def test_different_requests_are_not_duplicates_whatever_the_embedder_says(sentence, answer, rule):
    assert not _could_be_alike(sentence, rule)
    assert _could_be_alike(sentence, f"{sentence}!")


@each_script
def test_the_estimate_lies_near_real_tokenisers(sentence, answer, rule):
    from skillkeeper.models.hosted import litellm

    text = f"{sentence}\n{answer}\n{rule}"
    real = len(litellm.encode("gpt-4", text))  # the vocabulary comes with litellm
    assert 0.55 < estimate_tokens(text) / real < 1.2


@given(st.text(), st.integers(0, 30))
def test_the_longest_start_within_a_number_of_tokens(text, tokens):
    end = characters_within(text, tokens)
    assert estimate_tokens(text[:end]) <= tokens
    assert end == len(text) or estimate_tokens(text[: end + 1]) > tokens


def test_a_chinese_diff_keeps_to_its_cap():
    hunks = [Hunk("--- a/x\n+++ b/x\n", (n, n), "", (f"+{SAMPLES['zh'][0] * 5}",)) for n in range(99)]
    text, omitted = _fitted(hunks, 1000)
    assert omitted
    assert 800 < estimate_tokens(text) <= 1000


@each_script
def test_held_out_text_leaves_a_comment_in_any_script(sentence, answer, rule):
    cases = [Case("1", sentence, (Assertion("contains", answer),), "held-out")]
    [shown] = without_held_out([f"{rule}{sentence[2:]}{rule}{answer}{rule}"], cases, SKILL)
    assert shown == f"{rule}{LEFT_OUT}{rule}{LEFT_OUT}{rule}"


HELD_OUT = Case(
    "h",
    "Weigh the crate of Ångström lenses for Oslo.\nUse the night tariff.",
    (
        Assertion("judged", "The answer warns about the fragile surcharge"),
        Assertion("contains", "Zephyr"),
        Assertion("contains", "grams"),
        Assertion("regex", r"\btariff-(?:north|k9)\b"),
        Assertion("command", "test -s out/label.txt"),
        Assertion("json", {"carrier": "Nordpost"}),
    ),
    "held-out",
    expected_output="It comes to 4,217 in total.",
    files={"in.csv": b"item,weight\r\nconvex lens,88123\r\n"},
)
TRAINING = Case("t", "Weigh the crate of apples for Rome.", (Assertion("contains", "Courier"),))


@pytest.mark.parametrize(
    ("quotation", "secret"),
    [
        (HELD_OUT.prompt, "Oslo"),
        (json.dumps(HELD_OUT.prompt), "ngstr"),
        ("> the CRATE of\n> **Ångström** lenses", "lenses"),
        ("warns about the fragile surcharge", "fragile"),
        ("zephyr", "zephyr"),
        ("4217", "4217"),
        (r"\btariff-(?:north|k9)\b", "north"),
        ("`test -s out/label.txt`", "label"),
        ("Nordpost", "Nordpost"),
        ("convex lens,88123", "convex"),
        ("88123", "88123"),
    ],
)
def test_each_part_of_a_held_out_case_leaves_a_comment_and_the_rest_stays(quotation, secret):
    kept = f"Say grams, as in: {TRAINING.prompt} Courier is right"
    shown, other = without_held_out(
        [f"Too long. See {quotation} here. {kept}", kept], [HELD_OUT, TRAINING], SKILL
    )

    assert secret not in shown
    assert shown.startswith("Too long. See ")
    assert shown.endswith(f" here. {kept}")
    assert other == kept


@given(st.lists(st.sampled_from(["", "\0", "Zephyr", "warns about", "the fragile surcharge", "Fine."])))
def test_comments_stay_apart(texts):
    shown = without_held_out(texts, [HELD_OUT], SKILL)
    assert [each == "Fine." for each in shown] == [each == "Fine." for each in texts]


@pytest.mark.parametrize("kind", ["comment", "revise", "closed", "pushed"])
def test_a_ledger_for_proposers_holds_no_held_out_text(kind):
    evals = json.dumps([{"prompt": HELD_OUT.prompt, "assertions": ["Is right"], "split": "held-out"}])
    [folder] = discover(InMemory({"s/SKILL.md": skill_md("s"), "s/evals/evals.json": evals}))
    event = Feedback(skill_id="s", key="1", kind=kind, text=f"It fails on: {HELD_OUT.prompt} Be brief.")

    [remark] = for_proposers(Ledger((), (event,)), SkillDrafts(folder, SKILL, ())).remarks

    assert remark.text == f"It fails on: {LEFT_OUT} Be brief."
