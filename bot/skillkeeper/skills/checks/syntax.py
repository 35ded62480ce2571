"""Whether scripts parse. Parsers read them from memory or standard input; nothing in them runs."""

import json
import os
import posixpath
import re
import shutil
import symtable
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from skillkeeper.processes.child import Finished, run_child
from skillkeeper.skills.checks.typescript import first_error

Language = Literal["python", "shell", "javascript", "typescript", "tsx"]

MAX_SCRIPT_BYTES = 512 << 10
_TIMEOUT_S = 20
_PARSERS_AT_ONCE = 4

_BY_SUFFIX: dict[str, Language] = {
    ".py": "python",
    ".sh": "shell",
    ".bash": "shell",
    ".js": "javascript",
    ".mjs": "javascript",
    ".cjs": "javascript",
    ".ts": "typescript",
    ".mts": "typescript",
    ".cts": "typescript",
    ".tsx": "tsx",
}
_BY_PROGRAM: dict[bytes, Language] = {
    b"python": "python",
    b"sh": "shell",
    b"bash": "shell",
    b"node": "javascript",
}
_SHEBANG = re.compile(rb"#!.{0,80}?\b(python(?!2)|bash|sh|node|uv)[\d.]*(?:\s|$)")
# What a Python newer than ours accepts, by the version that brought it.
_NEWER_PYTHON = {
    (3, 12): r"f-string|\bf[\"']|^\s*type \w+.*=|\b(?:def|class) \w+\[",
    (3, 13): r"\b(?:def|class|type) \w+\[.*=",
    (3, 14): r"\bt[\"']|multiple exception types",
}
# Compiling makes a function or a module, which is neither called nor linked.
_COMPILE_EACH = """
const vm = require("vm");
const fault = (compile) => { try { compile(); return null; } catch (error) { return error; } };
const sources = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(sources.map((source) => {
  const error = fault(() => new vm.SourceTextModule(source));
  return error instanceof SyntaxError && fault(() => vm.compileFunction(source)) !== null;
})));
"""


@dataclass(frozen=True)
class Script:
    language: Language
    source: bytes


@dataclass(frozen=True)
class SyntaxFault:
    complaint: str
    line: int | None


def script_of(file: str, content: bytes) -> Script | None:
    """None for what no parser here reads."""
    suffix = posixpath.splitext(file)[1]
    language = _BY_SUFFIX.get(suffix)
    if content.startswith(b"#!") and (language or not suffix) and language not in ("typescript", "tsx"):
        program = _SHEBANG.match(content)
        language = _BY_PROGRAM.get(program[1], language) if program else None
    return Script(language, content) if language and len(content) <= MAX_SCRIPT_BYTES else None


def faults_of(scripts: Sequence[Script]) -> dict[Script, SyntaxFault]:
    """Many at once, since Node takes longer to start than to parse. It and bash work while Python does."""
    python, shell, javascript, typescript, tsx = (
        [each for each in scripts if each.language == it] for it in get_args(Language)
    )
    with ThreadPoolExecutor(_PARSERS_AT_ONCE) as pool:
        rejected = pool.submit(_rejected_by_node, javascript)
        of_shell = pool.map(shell_fault, (each.source for each in shell))
        faults = {each: python_fault(each.source) for each in python}
        faults |= {each: _typescript_fault(each) for each in (*typescript, *tsx)}
        faults |= zip(shell, of_shell, strict=True)
        of_javascript = pool.map(_javascript_fault, (each.source for each in rejected.result()))
        faults |= zip(rejected.result(), of_javascript, strict=True)
    return {script: fault for script, fault in faults.items() if fault}


def parses(file: str, content: bytes) -> bool:
    script = script_of(file, content)
    return script is None or not faults_of([script])


def python_fault(source: bytes) -> SyntaxFault | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(source, "script", "exec")  # type: ignore[arg-type]  # half the cost of an AST
    except SyntaxError as error:
        evidence = f"{(error.text or '')[:500]}\n{error.msg}"
        newer = (pattern for version, pattern in _NEWER_PYTHON.items() if sys.version_info < version)
        return (
            None
            if any(re.search(each, evidence) for each in newer)
            else SyntaxFault(error.msg, error.lineno or None)
        )
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxFault(str(error) or "it is nested too deeply", None)
    return None


def _typescript_fault(script: Script) -> SyntaxFault | None:
    error = first_error(script.source, with_jsx=script.language == "tsx")
    return SyntaxFault(*error) if error else None


def shell_fault(source: bytes) -> SyntaxFault | None:
    done = _parser("bash", ["-O", "extglob", "-n"], source.decode(errors="replace"))
    said = done and done.status and re.search(r"line (\d+): (?!warning)(.*)", done.errors)
    if not said or _is_old_bash():
        return None
    return SyntaxFault("its lines end in CRLF" if b"\r\n" in source else said[2], int(said[1]))


@cache
def _is_old_bash() -> bool:
    """macOS has 3.2, which rejects scripts that are right for the bash that their users install."""
    done = _parser("bash", ["--version"], "")
    return done is None or "version 3." in done.output


def _rejected_by_node(scripts: Sequence[Script]) -> list[Script]:
    """Those that are neither a module nor CommonJS."""
    sources = json.dumps([each.source.decode("utf-8-sig", errors="replace") for each in scripts])
    done = _parser("node", ["--experimental-vm-modules", "-e", _COMPILE_EACH], sources) if scripts else None
    if not done or done.status != 0:
        return []
    return [each for each, rejected in zip(scripts, json.loads(done.output), strict=True) if rejected]


def _javascript_fault(source: bytes) -> SyntaxFault | None:
    """Only `--check` tells the line."""
    done = _parser("node", ["--input-type=module", "--check"], source.decode("utf-8-sig", errors="replace"))
    said = re.search(r"^SyntaxError: (.*)", done.errors, re.MULTILINE) if done else None
    if not done or not said or re.search("'<'|Illegal return", said[1]):  # for a bundler or a runner
        return None
    line = re.search(r"\[stdin\]:(\d+)", done.errors)
    return SyntaxFault(said[1], int(line[1]) if line else None)


def _parser(program: str, arguments: Sequence[str], source: str) -> Finished | None:
    """Away from the repository, and without the variables that make these programs load other files."""
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    if not (found := shutil.which(program, path=path)):
        return None
    env = {"PATH": path, "HOME": os.environ.get("HOME", "/")}  # version managers need both
    return run_child(
        [found, *arguments], env=env, stdin=source, timeout_s=_TIMEOUT_S, max_bytes=1 << 20, cwd=Path("/")
    )
