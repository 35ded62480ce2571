"""JSON, YAML and front matter as plain data, within limits."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import yaml

from skillkeeper.errors import SkillError
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.document import FRONT_MATTER, text_of
from skillkeeper.skills.evals.limits import MAX_DEPTH, MAX_JSON_BYTES, MAX_TEXT_BYTES
from skillkeeper.skills.yaml_size import growth

_TOO_DEEP = f"it is nested too deeply (the limit is {MAX_DEPTH} levels)"


class EvalFileError(SkillError):
    """`file` is given from the skill's folder."""

    def __init__(self, file: str, fault: str, line: int | None = None, remedy: str = "") -> None:
        super().__init__(f"{file}: {fault}.", remedy or "Correct the file (docs/cases.md gives its shape).")
        self.file, self.line = file, line


@contextmanager
def blamed_on(file: str, subject: str = "") -> Iterator[None]:
    """Readers raise ValueError with the end of a sentence about `subject`."""
    try:
        yield
    except EvalFileError:
        raise
    except SkillError as error:
        raise EvalFileError(file, error.cause.rstrip("."), remedy=error.remedy) from error
    except json.JSONDecodeError as error:
        raise EvalFileError(
            file, f"line {error.lineno} is not valid JSON ({error.msg})", error.lineno
        ) from error
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        line = mark.line + 1 if mark else None
        said = problem or str(error).partition("\n")[0]
        raise EvalFileError(
            file, f"{f'line {line}' if line else 'it'} is not valid YAML ({said})", line
        ) from error
    except UnicodeEncodeError as error:
        raise EvalFileError(file, "a \\u escape is half of a surrogate pair") from error
    except RecursionError as error:
        raise EvalFileError(file, _TOO_DEEP) from error
    except ValueError as error:
        raise EvalFileError(file, f"{subject} {error}".strip()) from error


def read_text(snapshot: Snapshot, path: str) -> str:
    return text_of(snapshot.read(path, MAX_JSON_BYTES if path.endswith(".json") else MAX_TEXT_BYTES), path)


def read_data(snapshot: Snapshot, path: str) -> Any:
    text = read_text(snapshot, path)
    return _plain(json.loads(text, object_pairs_hook=_object) if path.endswith(".json") else _yaml(text))


def read_markdown(snapshot: Snapshot, path: str) -> tuple[dict[str, Any], str]:
    """Its front matter, if any, and its body."""
    if not (found := FRONT_MATTER.match(text := read_text(snapshot, path))):
        return {}, text.strip()
    padding = "\n" * text.count("\n", 0, found.start(1))  # so that errors give the file's own lines
    if not isinstance(fields := _plain(_yaml(padding + found[1])) or {}, dict):
        raise ValueError("its front matter is not a set of `key: value` lines")
    return fields, text[found.end() :].strip()


def _plain(loaded: Any) -> Any:
    level = [loaded]
    for _ in range(MAX_DEPTH + 1):
        nests = (
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        )
        if not (level := [inner for nest in nests for inner in nest if isinstance(inner, dict | list)]):
            json.dumps(loaded, ensure_ascii=False).encode()
            return loaded
    raise ValueError(_TOO_DEEP)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        _refuse_repeats([key for key, _ in pairs])
    return mapping


def _refuse_repeats(keys: Sequence[str]) -> None:
    if len(set(keys)) < len(keys):
        raise ValueError(f"the key `{Counter(keys).most_common(1)[0][0]}` is given twice")


class _Loader(yaml.CSafeLoader):
    """Only what reads back as it was written is a number or a flag: `3.10`, `no` and `010` stay text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        _refuse_repeats([key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)])
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}


for _tag, _pattern in {
    "null": "~|null|",
    "bool": "true|false",
    "int": r"0|-?[1-9][0-9]{0,14}",
    "float": r"-?(0|[1-9][0-9]{0,8})\.[0-9]{0,3}[1-9]",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"({_pattern})\Z"), None)


def _yaml(text: str) -> Any:
    _measure(text)
    return yaml.load(text, _Loader)


def _measure(text: str) -> None:
    """Before loading, since the C loader would crash on deep nesting."""
    for event, depth, size in growth(yaml.parse(text, _Loader)):
        if (tag := getattr(event, "tag", None)) not in (None, "!", "tag:yaml.org,2002:str"):
            raise yaml.MarkedYAMLError(problem=f"the tag {tag} is not read", problem_mark=event.start_mark)  # type: ignore[arg-type]
        if depth > MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        if size > MAX_TEXT_BYTES:
            raise ValueError(f"its aliases expand to over {MAX_TEXT_BYTES:,} characters")
