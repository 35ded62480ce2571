"""Running Skillkeeper as its users do."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from skillkeeper.errors import OutsideError
from skillkeeper.experience.export import Export
from skillkeeper.experience.library import STARTER_BANK

from .clones import NO_GIT_SETTINGS

# No key is among these. They find programs, certificates and the Hugging Face cache.
PASSED_ON = (
    *("PATH", "HOME", "LANG", "TMPDIR", "XDG_CACHE_HOME", "UV_PYTHON_DOWNLOADS"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_XET"),
)


def skillkeeper(
    root: Path,
    arguments: Sequence[str],
    cache: Path,
    log: Path,
    bank: Path | None = None,
    forge: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Its JSON. What it says on the way is added to `log`. `forge` has the variables that reach one."""
    program = [str(Path(__file__).with_name("launch.py")), str(bank)] if bank else ["-m", "skillkeeper"]
    command = [sys.executable, "-P", *program, "-C", str(root), *arguments, "--json"]
    env = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
    env |= NO_GIT_SETTINGS | {"SKILLKEEPER_CACHE": str(cache.resolve()), **(forge or {})}
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as said:
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=said)
    # Status 1 is for faults found, but also for a crash, which prints no JSON.
    # With no model, status 2 beside JSON is for a skill that cannot be read, which is itself a result.
    statuses = (0, 1, 2) if "--keyless" in arguments else (0, 1)
    if done.returncode not in statuses or not done.stdout.startswith(b"{"):
        raise OutsideError(
            f"`skillkeeper {arguments[0]}` ended with status {done.returncode}.", f"See {log}."
        )
    return dict(json.loads(done.stdout))


def bank_without(*repos: str) -> Export:
    """The starter bank, less all that was drawn from these repositories, each an `owner/name`."""
    return reduce(Export.without, repos, Export.model_validate_json(STARTER_BANK.read_bytes()))
