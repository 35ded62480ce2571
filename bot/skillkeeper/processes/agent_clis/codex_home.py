"""A scratch CODEX_HOME. No flag keeps Codex from the skills, AGENTS.md and hooks in the user's own."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from skillkeeper.cache import write_atomically


def login_file() -> Path:
    return (Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "auth.json").resolve()


@contextmanager
def codex_home(folder: Path, config: Mapping[str, object], logged_in: bool) -> Iterator[Path]:
    """The login is linked, not copied: a refresh token works once, so its successor must reach the user."""
    folder.mkdir(exist_ok=True)
    lines = (f"{key} = {_toml(value)}\n" for key, value in config.items())
    (folder / "config.toml").write_text("".join(lines), encoding="utf-8")
    link = folder / "auth.json"
    if logged_in:
        link.symlink_to(login_file())
    try:
        yield folder
    finally:
        if logged_in and link.is_file() and not link.is_symlink():  # it was replaced, not written through
            write_atomically(login_file(), link.read_bytes())


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    text = json.dumps(str(value) if isinstance(value, Path) else value, ensure_ascii=False)
    return text.replace("\x7f", "\\u007f")  # the one character that JSON allows bare and TOML does not
