"""A folder for each case, with `prompt.md` or `case.yaml`, as `claude plugin eval` has them."""

import posixpath
import shlex
from collections.abc import Iterator
from typing import Any

from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.evals.documents import read_data, read_markdown, read_text
from skillkeeper.skills.evals.fields import Fields, as_fields, as_text, first, flag, listed, prompt_in
from skillkeeper.skills.evals.folder_graders import Grader, assertion_of, trigger_of, vet
from skillkeeper.skills.evals.keys import LeftOutError, one_of
from skillkeeper.skills.evals.reading import EvalCollector, EvalEntry
from skillkeeper.skills.evals.sources import CASE_FILES
from skillkeeper.skills.layout import parent_of

_STAGE = ".scaffold"
_CASE_KEYS = {
    *("prompt", "query", "graders", "execution", "context", "append_system_prompt", "expected_outcome"),
    *("origin", "split", "critical"),
}
_CONTEXT_KEYS = {"add_dirs", "scaffold_script"}


def read_case_folder(reading: EvalCollector) -> None:
    file, fields = definition_in(reading)
    with reading.one("the case", file):
        reading.vet(fields, _CASE_KEYS | _CONTEXT_KEYS)
        reading.vet(as_fields(fields.get("context"), "context"), _CONTEXT_KEYS, "a `context`")
        one_of(fields, "prompt", "query")
        if not (graders := list(_graders(reading, fields, file))):
            raise ValueError("has no graders")
        if _present(reading, "mocks") or reading.inputs.under(f"{parent_of(reading.source.path)}/mocks"):
            raise LeftOutError("has mocks, and no mock is run")
        assertions, wanted = _sorted_out(reading, graders)
        case = _case(reading, file, fields, assertions)
        reading.entries.append(EvalEntry(case, wanted, fields.get("origin"), fields.get("split")))


def definition_in(reading: EvalCollector) -> tuple[str, dict[str, Any]]:
    """`prompt.md` overrides `case.yaml`."""
    file, fields, snapshot = "", dict[str, Any](), reading.folder.snapshot
    for file in _present(reading, *CASE_FILES):
        with reading.blaming(path=file):
            if not isinstance(loaded := read_data(snapshot, file), dict):
                raise ValueError("it is not a set of `key: value` lines")
        with reading.blaming("the case", file):
            fields = _joined(fields, loaded, as_fields(loaded.get("execution"), "execution"))
    for file in _present(reading, "prompt.md"):
        with reading.blaming(path=file):
            front, body = read_markdown(snapshot, file)
        with reading.blaming("the case", file):
            fields |= _joined(front, {"prompt": body} if body else {})
    return file or reading.source.path, fields


def whole_prompt(fields: Fields) -> str:
    parts = (fields.get("append_system_prompt"), prompt_in(fields))
    return "\n\n".join(str(each) for each in parts if each).strip()


def _joined(*parts: Fields) -> dict[str, Any]:
    joined: dict[str, Any] = {}
    for key, value in (item for part in parts for item in part.items()):
        if joined.setdefault(key, value) != value:
            raise ValueError(f"gives `{key}` twice")
    return joined


def _graders(reading: EvalCollector, fields: Fields, file: str) -> Iterator[Grader]:
    for given in listed(fields.get("graders")):
        yield Grader(next(iter(_present(reading, *CASE_FILES)), file), as_fields(given, "graders"))
    for path in _present(reading, "graders", "rubric.md"):
        if not path.endswith(".md"):
            raise LeftOutError(f"has the grader {reading.named(path)}, and only Markdown ones are run")
        with reading.blaming(path=path):
            front, body = read_markdown(reading.folder.snapshot, path)
        is_rubric = path == f"{reading.source.path}/rubric.md"
        yield Grader(path, {"type": "llm", "focus": "trace"} if is_rubric else front, body)


def _sorted_out(reading: EvalCollector, graders: list[Grader]) -> tuple[tuple[Assertion, ...], bool | None]:
    """A case's agent always has the skill, so a grader of whether it was loaded makes a trigger query."""
    assertions, wanted = [], None
    for grader in graders:
        vet(grader, reading)
        with reading.blaming("the grader", grader.path):
            if (should_trigger := trigger_of(grader, reading.folder.name)) is not None:
                wanted = should_trigger
            else:
                assertions.append(assertion_of(grader, reading))
    return tuple(assertions), wanted


def _case(reading: EvalCollector, file: str, fields: Fields, assertions: tuple[Assertion, ...]) -> Case:
    outer = {key: value for key, value in fields.items() if key in _CONTEXT_KEYS}
    context = _joined(outer, as_fields(fields.get("context"), "context"))
    files = reading.inputs.copy_of(f"{reading.source.path}/input")
    for name in (_member(reading, each, "add_dirs") for each in listed(context.get("add_dirs"))):
        files |= reading.inputs.copy_of(f"{reading.source.path}/{name}", into=f"{name}/")
    staged, setup = _scaffold(reading, context.get("scaffold_script"))
    return Case(
        id="",
        prompt=whole_prompt(fields),
        assertions=assertions,
        expected_output=str(first(fields, "expected_outcome", default="")).strip(),
        files=files | staged,
        setup=setup,
        critical=flag(fields, "critical"),
        file=file,
    )


def _scaffold(reading: EvalCollector, script: Any) -> tuple[dict[str, bytes], tuple[str, ...]]:
    """It may copy files from beside itself, so its folder comes along, and leaves before it runs."""
    if not script:
        return {}, ()
    name = _member(reading, script, "scaffold_script")
    staged = reading.inputs.copy_of(reading.source.path, into=f"{_STAGE}/")
    staged[f"{_STAGE}/{name}"] = read_text(reading.folder.snapshot, f"{reading.source.path}/{name}").encode()
    staged.pop(f"{_STAGE}/prompt.md", None)
    return staged, (f'away=$(mktemp -d)/case && mv {_STAGE} "$away" && bash "$away"/{shlex.quote(name)}',)


def _member(reading: EvalCollector, given: Any, key: str) -> str:
    name = posixpath.normpath(as_text(given, key).replace("\\", "/"))
    if not _present(reading, name):
        raise ValueError(f"has {name} in `{key}`, which is not in the case's folder")
    return name


def _present(reading: EvalCollector, *names: str) -> list[str]:
    found = (path for name in names for path in reading.inputs.under(f"{reading.source.path}/{name}"))
    return [path for path in found if not path.endswith("/.gitkeep")]
