from next_fix.dataset import Line
from next_fix.lanes import assign
from next_fix.paired import paired_rows
from next_fix.records import Finding, Match, Results, Run
from skillkeeper.models.budget import Usage

COMMON = {"repo": "acme/post", "parent": "a" * 40, "fix_commit": "b" * 40, "files": [], "fault": ""}
LINES = [Line(number=n, skill_path=f"skill-{n}", oracle="b", **COMMON) for n in (1, 2, 3)]


def test_no_lane_gets_a_skill_in_both_arms(tmp_path):
    lanes, memory = [("a",), ("b",)], tmp_path / "lanes.json"
    first, second = (assign(LINES, lanes, lambda line: 1, memory, arm) for arm in ("", "no-bank"))
    assert (first[lanes[0]], first[lanes[1]]) == (second[lanes[1]], second[lanes[0]])


def test_only_lines_that_both_arms_finished_are_compared(tmp_path):
    results = Results(tmp_path)
    for arm, tokens, ranks in (("audit", 3000, [1, 2, 1]), ("no-bank", 2000, [None, 1])):
        for line, rank in zip(LINES, ranks, strict=False):
            run = Run(findings=[Finding(file="f", fault="x")] * 2, spend=Usage(input_tokens=tokens))
            results.save(arm, line, run)
            results.save(f"match/{arm}", line, Match(run=run.id, rank=rank, reason=""))

    rows = {row["measure"]: row for row in paired_rows(LINES, results)}

    assert list(rows["recall, %"].values())[1:] == [2, 100, 50, "+50.0 (+0.0 to +100.0)", 1, 0]
    assert rows["thousand tokens"]["difference"] == "+1.0 (+1.0 to +1.0)"
