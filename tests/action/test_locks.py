import re
import runpy
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
WANTED = runpy.run_path(str(ROOT / "action/lock.py"))["requirements"]()


def pins(name):
    """Fails on any line but a version with its hashes, such as a URL or an index."""
    text = (ROOT / f"action/locks/{name}.txt").read_text().replace("\\\n", "")
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    found = [re.fullmatch(r"([\w.-]+)==(\S+)(?: +--hash=sha256:[0-9a-f]{64})+", line) for line in lines]
    assert all(found)
    return dict(each.groups() for each in found)


@pytest.mark.parametrize("name", WANTED)
def test_the_lock_meets_pyproject(name):
    locked, unmet = pins(name), []
    for wanted in map(Requirement, WANTED[name]):
        version = locked.get(canonicalize_name(wanted.name))
        if not version or version not in wanted.specifier:
            unmet.append(str(wanted))
    assert unmet == [], "Run `make lock`."


def test_all_jobs_run_the_same_versions():
    assert pins("light").items() < pins("full").items() < pins("local").items()


def test_torch_is_the_cpu_build_and_only_for_local_models():
    assert pins("local")["torch"].endswith("+cpu")
    assert [name for name in pins("local") if re.match("nvidia|cuda|triton", name)] == []
    assert "torch" not in pins("full")


@pytest.mark.parametrize(
    ("setting", "is_needed"),
    [
        ('student = "openai/local"', False),
        ('embedder = "sentence-transformers/all-MiniLM-L6-v2"', False),
        ("not TOML", False),
        ('judge = { name = "local/a/b" }', True),
        ('other_students = ["openai/a", "local/a/b"]', True),
        ('embedder = "intfloat/e5-small-v2"', True),
    ],
)
def test_the_config_decides_whether_torch_is_installed(setting, is_needed, tmp_path):
    (tmp_path / "skillkeeper.toml").write_text(f"[models]\n{setting}\n")
    assert runpy.run_path(str(ROOT / "action/needs_local.py"))["needs_local"](tmp_path) is is_needed


def test_the_locks_are_made_by_the_uv_that_installs_them():
    [version] = re.findall(r'"uv==(.+?)"', (ROOT / "pyproject.toml").read_text())
    assert f"version: {version} " in (ROOT / "action.yml").read_text()
