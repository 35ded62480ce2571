"""A skill's known faults, as `status` lists them."""

from collections.abc import Iterator

from skillkeeper.publish.inert import one_line
from skillkeeper.redaction import redacted
from skillkeeper.state.findings import Finding, Passage
from skillkeeper.state.fixes import Fixed


def place_of(passage: Passage) -> str:
    return passage.file[:200] + (f":{passage.line}" if passage.line else "")


def faults_as_json(fixed: Fixed) -> dict[str, list[dict[str, object]]]:
    """The `reason` of a fault that has a fix is the fix's title."""
    return {
        "fixes": [_as_json(each, each.fix.title) for each in fixed.findings if each.fix],
        "unfixed": [_as_json(each, each.why_unfixed) for each in fixed.unfixed],
    }


def faults_as_text(fixed: Fixed) -> Iterator[str]:
    for finding in fixed.findings:
        assert finding.fix is not None
        yield from _lines(finding, "fix proposed", f"The fix: {finding.fix.title}")
    for finding in fixed.unfixed:
        yield from _lines(finding, f"not fixed ({finding.proof})", finding.why_unfixed)
    if audit := fixed.audit:
        yield from (f"not checked: {one_line(sentence)}" for sentence in audit.unchecked)
        if audit.unread:
            yield f"not read to the end: {one_line(', '.join(audit.unread))}"


def _lines(finding: Finding, label: str, reason: str) -> Iterator[str]:
    yield f"{label}: {one_line(f'{place_of(finding.passage)}: {finding.fault}')}"
    if finding.passage.text.strip():
        yield f"  > {one_line(finding.passage.text)[:200]}"
    if finding.other:
        yield f"  > {one_line(finding.other.text)[:200]} ({one_line(place_of(finding.other))})"
    yield f"  {one_line(reason)}"


def _as_json(finding: Finding, reason: str) -> dict[str, object]:
    return {
        "file": finding.passage.file,
        "line": finding.passage.line,
        "quotation": redacted(finding.passage.text),
        "fault": redacted(finding.fault),
        "proof": finding.proof,
        "evidence": redacted(finding.evidence),
        "reason": redacted(reason),
    }
