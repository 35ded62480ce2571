"""What `act_run.py` needs once it is cut off from the network: wheels, the embedder and other actions."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from skillkeeper.models import onnx_encoder

ROOT = Path(__file__).parents[1]

# The actions that ours uses talk to GitHub's services. Each stand-in is its inputs and a script.
STAND_INS = {
    "actions/checkout": (
        ("ref", "persist-credentials", "lfs"),
        """
        find . -mindepth 1 -delete
        git init -q . && git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
        login="Authorization: Basic $(printf 'x-access-token:%s' "$TOKEN" | base64 -w0)"
        git -c http.extraHeader="$login" fetch -q --depth 1 origin "${REF:-$MERGE_REF}"
        if [ -n "$REF" ]; then git checkout -qB "$REF" FETCH_HEAD; else git checkout -q FETCH_HEAD; fi
        test "$(git rev-list --count HEAD)" = 1
        """,
    ),
    "astral-sh/setup-uv": (("version",), 'uv --version | grep -F "uv $VERSION"'),
    "actions/cache": (("path",), 'mkdir -p "$FOLDER" && cp -a "$STAGE/models/." "$FOLDER"'),
    "actions/cache/restore": (
        ("path", "restore-keys"),
        """
        for prefix in $RESTORE_KEYS; do
          if newest=$(ls -td "$CACHES/$prefix"* 2>/dev/null | head -1) && [ -n "$newest" ]; then
            mkdir -p "$(dirname "$FOLDER")" && cp -aT "$newest" "$FOLDER" && break
          fi
        done
        """,
    ),
    "actions/cache/save": (
        ("path", "key"),
        'mkdir -p "$CACHES" && test ! -e "$CACHES/$KEY" && cp -aT "$FOLDER" "$CACHES/$KEY"',
    ),
    "actions/setup-node": (("node-version",), "node --version"),
    "actions/upload-artifact": (("name", "path"), 'cp -aT "$FOLDER" "$ARTIFACTS/$NAME"'),
    "actions/download-artifact": (
        ("pattern", "path"),
        'find "$ARTIFACTS" -mindepth 1 -maxdepth 1 -name "$PATTERN" -exec cp -at "$FOLDER" {} +',
    ),
}


def stage(folder):
    """Downloads are kept from run to run. The Action is copied afresh from the working tree."""
    download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary", ":all:"]
    lock = ROOT / "action/locks/full.txt"
    if not (staged := folder / "wheels.txt").exists() or staged.read_text() != lock.read_text():
        subprocess.run([*download, "-r", lock, "-d", folder / "wheels"], check=True)
        shutil.copy(lock, staged)
    onnx_encoder.download(str(folder / "models"))
    (folder / "uv.toml").write_text(f'no-index = true\nfind-links = ["{folder / "wheels"}"]\n')
    _copy_action(folder / "actions/skillkeeper")
    for name, (inputs, script) in STAND_INS.items():
        _write_stand_in(folder / "actions" / name, inputs, script)


def replacements(folder):
    """act's `--local-repository` value for each pinned action."""
    files = [ROOT / "action.yml", *(ROOT / "skills_repo_template/.github/workflows").iterdir()]
    used = {found for file in files for found in re.findall(r"uses: (\S+)@(\w+)", file.read_text())}
    repositories = {("/".join(name.split("/")[:2]), commit) for name, commit in used if name in STAND_INS}
    return [f"{name}@{commit}={folder / 'actions' / name}" for name, commit in repositories]


def _copy_action(target):
    shutil.rmtree(target, ignore_errors=True)
    for name in ("action", "bot", "skills_repo_template"):
        shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("action.yml", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, target)


def _write_stand_in(target, inputs, script):
    env = {
        "FOLDER" if name == "path" else name.upper().replace("-", "_"): f"${{{{ inputs.{name} }}}}"
        for name in inputs
    }
    step = {"shell": "bash", "run": script, "env": {**env, "TOKEN": "${{ github.token }}"}}
    action = {
        "name": target.name,
        "description": "A stand-in.",
        "inputs": {name: {"description": name, "default": ""} for name in inputs},
        "runs": {"using": "composite", "steps": [step]},
    }
    target.mkdir(parents=True, exist_ok=True)
    (target / "action.yml").write_text(yaml.safe_dump(action))
