"""Running uv with the user's index settings, and reading its refusals."""

import configparser
import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from uv import find_uv_bin

from skillkeeper.environments.installer import (
    Limits,
    Refusal,
    gist,
    inherited,
    run_limited,
    unreachable,
)
from skillkeeper.environments.store import downloads_folder
from skillkeeper.processes.child import Finished

_SETTINGS = (
    r"UV_(DEFAULT_INDEX|(EXTRA_)?INDEX\w*|CONFIG_FILE|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST|KEYRING_PROVIDER"
    r"|HTTP_\w+|OFFLINE|PYTHON_(DOWNLOADS|INSTALL_MIRROR))|SSL_CLIENT_CERT"
)
_FROM_PIP = {"index-url": "UV_INDEX_URL", "extra-index-url": "UV_EXTRA_INDEX_URL", "cert": "SSL_CERT_FILE"}


def run_uv(
    arguments: Sequence[str],
    limits: Limits,
    requirements: str | None = None,
    is_watched: bool = False,
    env: dict[str, str] | None = None,
) -> Finished:
    (cache := downloads_folder() / "uv").mkdir(parents=True, exist_ok=True)
    command = [find_uv_bin(), "--color", "never", "--no-progress", "--cache-dir", str(cache), *arguments]
    # In an empty folder, since uv reads the settings of the project that it finds itself in.
    with tempfile.TemporaryDirectory() as folder:
        if requirements is not None:
            Path(folder, "requirements.in").write_text(requirements, encoding="utf-8")
            command.append("requirements.in")
        return run_limited(
            command, uv_env() | (env or {}), Path(folder), limits, cache if is_watched else None
        )


def uv_env() -> dict[str, str]:
    """uv does not read pip's settings, which is where many users have their company's index."""
    pip = configparser.ConfigParser(interpolation=None, strict=False)
    home = Path.home()
    with suppress(configparser.Error, UnicodeError):
        pip.read(
            [
                "/etc/pip.conf",
                home / ".pip/pip.conf",
                home / ".config/pip/pip.conf",
                os.environ.get("PIP_CONFIG_FILE", ""),
            ]
        )
    own, env = inherited(_SETTINGS), {"UV_HTTP_RETRIES": "2", "UV_NO_WRAP": "1", "UV_LINK_MODE": "hardlink"}
    for key, name in _FROM_PIP.items():
        value = os.environ.get(f"PIP_{key.upper().replace('-', '_')}") or pip.get("global", key, fallback="")
        if value and not ("INDEX" in name and "UV_DEFAULT_INDEX" in own):
            env[name] = " ".join(value.split()) if "INDEX" in name else value
    return env | own


def refusal_in(errors: str) -> Refusal:
    said = " ".join(errors.split())
    if re.search(r"(?i)error sending request|timed out|network (connectivity|was) (is )?disabled", said):
        return unreachable()
    # uv says "not found" of an index that turns us away, too.
    if "No solution found" not in said or re.search(r"could not be queried|\b40[13] [A-Z]", said):
        status = re.search(r"\b[45]\d\d [A-Z][a-z]+( [A-Z][a-z]+)*", said)
        return Refusal(f"could not be fetched ({status[0] if status else gist(said)})", "passing")
    if found := re.search(r"(\S+?)(?:\[\S*\])? was not found in the package registry", said):
        return Refusal(f"depends on `{found[1]}`, which is not in the registry", unknown=found[1])
    if wanted := re.findall(r"(?:depends?|requires?) (?:on )?Python ?>= ?3\.(\d+)", said):
        version = f"3.{min(map(int, wanted))}"
        return Refusal(f"needs Python {version}, which could not be found or fetched", python=version)
    if re.search(r"no usable wheels|no wheels with a matching", said):
        return Refusal("has no wheel for this machine, or depends on a package that has none")
    if "exclude-newer" in said:
        return Refusal("has no suitable release that is old enough")
    return Refusal(f"does not resolve ({gist(said.partition('dependencies:')[2] or said)})")
