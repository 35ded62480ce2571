"""What an assertion expected and what the run gave, for a person. No model is shown these."""

from skillkeeper.processes.child import Finished
from skillkeeper.redaction import redacted
from skillkeeper.rollouts.files import File
from skillkeeper.rollouts.trajectory import Trajectory
from skillkeeper.rollouts.workspace import Workspace
from skillkeeper.skills.cases import Assertion
from skillkeeper.state.case_reports import Mismatch
from skillkeeper.templates import quoted, shortened

MAX_CHARACTERS = 4000
MOST_LISTED = 20


def of_judge(assertion: Assertion, reason: str) -> Mismatch:
    return _mismatch(str(assertion.value), f"The judge said: {reason}")


def of_command(assertion: Assertion, done: Finished) -> Mismatch:
    printed = "\n".join(filter(None, (done.output.strip(), done.errors.strip())))
    return _mismatch(
        f"This command {'fails' if assertion.negated else 'succeeds'}: {assertion.value}",
        f"It exited with status {done.status} and printed" + (f":\n{printed}" if printed else " nothing."),
    )


def of_code(assertion: Assertion, trajectory: Trajectory, sandbox: Workspace, count: int) -> Mismatch:
    """`count` is how often the run has what the assertion looks for."""
    how_often = ""
    if assertion.times:
        least, most = assertion.times
        how_often = f", {least} or more times" if most is None else f", {least} to {most} times"
    return _mismatch(f"{_expected(assertion)}{how_often}.", _found(assertion, trajectory, sandbox, count))


def _expected(assertion: Assertion) -> str:
    def does(verb: str, negation: str) -> str:
        return f"does not {negation}" if assertion.negated else verb

    value, path = assertion.value, assertion.path
    match assertion.kind:
        case "contains":
            return f"The answer {does('contains', 'contain')} {quoted(value)}"
        case "equals":
            return f"The answer is {'not ' * assertion.negated}exactly {quoted(value)}"
        case "regex":
            return f"{_subject(assertion)} {does('matches', 'match')} the pattern `{value}`"
        case "json":
            return f"The answer {does('holds', 'hold')} JSON" + f" with {quoted(value)}" * bool(value != "")
        case "file_exists":
            verb = "is created" if assertion.target == "created" else "exists"
            return f"{'No' if assertion.negated else 'A'} file `{path}` {verb}"
        case "file_contains":
            return f"The file `{path}` {does('contains', 'contain')} {quoted(value)}"
        case "tool_order":
            return f"The agent {does('calls', 'call')} {_call(value[0])} before {_call(value[1])}"
    return f"The agent {does('calls', 'call')} {_call(assertion)}"


def _subject(assertion: Assertion) -> str:
    return {
        "answer": "The answer",
        "file": f"The file `{assertion.path}`",
        "created": "The list of new files",
        "trace": "The transcript",
    }[assertion.target]


def _call(wanted: Assertion) -> str:
    return f"`{wanted.value}`" + f" with arguments that match `{wanted.arguments}`" * bool(wanted.arguments)


def _found(assertion: Assertion, trajectory: Trajectory, sandbox: Workspace, count: int) -> str:
    if assertion.kind in ("tool_used", "tool_order"):
        calls = [step.tool for step in trajectory.tool_steps]
        return f"It called {_listed(calls)}." if calls else "It called no tool."
    if assertion.target == "created":
        return f"The agent created {_names(sandbox.created())}."
    if assertion.kind == "file_exists":
        return f"The workspace has {_names(sandbox.files(assertion.path) or sandbox.files())}."
    if assertion.kind == "file_contains" or assertion.target == "file":
        if files := sandbox.files(assertion.path):
            return _beginning(files[0])
        return f"There is no such file. The workspace has {_names(sandbox.files())}."
    if assertion.kind == "equals":
        return f"The answer is {quoted(redacted(trajectory.answer.strip()))}."
    if assertion.times:
        is_capped = count > (assertion.times[1] or assertion.times[0])
        return f"The number of matches is {count}{' or more' * is_capped}."
    return "It has a match." if count else "Nothing in it matches."


def _beginning(file: File) -> str:
    with file.open() as opened:
        content = opened.read(MAX_CHARACTERS // 2)
    if not content or b"\0" in content:
        return f"`{file.name}` is {'not text' if content else 'empty'}."
    verb = "begins" if file.size > len(content) else "holds"
    return f"`{file.name}` {verb}:\n{content.decode(errors='replace').rstrip()}"


def _names(files: list[File]) -> str:
    return _listed([file.name for file in files if ".git" not in file.name.split("/")]) or "no files"


def _listed(names: list[str]) -> str:
    more = len(names) - MOST_LISTED
    return ", ".join(f"`{name}`" for name in names[:MOST_LISTED]) + f" and {more} more" * (more > 0)


def _mismatch(*texts: str) -> Mismatch:
    encodable = (text.encode(errors="replace").decode() for text in texts)
    expected, found = (shortened(redacted(text), MAX_CHARACTERS) for text in encodable)
    return Mismatch(expected=expected, found=found)
