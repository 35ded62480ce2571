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
    NO_PYTHON,
    InstallLimits,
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


def run_uv(
    arguments: Sequence[str],
    limits: InstallLimits,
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
    own, env = inherited(_SETTINGS), {"UV_HTTP_RETRIES": "2", "UV_NO_WRAP": "1", "UV_LINK_MODE": "hardlink"}
    return env | ({} if own.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL"} else _from_pip()) | own


def _from_pip() -> dict[str, str]:
    """uv does not read pip's settings, which is where many users have their company's index."""
    pip, home = configparser.ConfigParser(interpolation=None, strict=False), Path.home()
    files = ["/etc/pip.conf", f"{home}/.pip/pip.conf", f"{home}/.config/pip/pip.conf"]
    with suppress(configparser.Error, UnicodeError):
        pip.read([*files, os.environ.get("PIP_CONFIG_FILE", "")])
    index, extras, certificates = (
        os.environ.get(f"PIP_{key.upper().replace('-', '_')}") or pip.get("global", key, fallback="")
        for key in ("index-url", "extra-index-url", "cert")
    )
    # A folder of wheels has no release dates. pip goes on to the next index when one has no fitting release.
    extras = " ".join(each for each in extras.split() if each.startswith("http"))
    env = {"UV_INDEX_URL": index, "UV_EXTRA_INDEX_URL": extras, "SSL_CERT_FILE": certificates}
    env["UV_INDEX_STRATEGY"] = extras and "unsafe-first-match"
    return {name: value for name, value in env.items() if value}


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
    if "is missing an upload date" in said:
        return Refusal("is on an index that gives no release dates, so its age is unknown")
    if wanted := re.findall(r"(?:depends?|requires?) (?:on )?Python ?>= ?3\.(\d+)", said):
        version = f"3.{min(map(int, wanted))}"
        return Refusal(f"needs Python {version}, which {NO_PYTHON}", python=version)
    if re.search(r"no usable wheels|no wheels with a matching", said):
        return Refusal("has no wheel for this machine, or depends on a package that has none")
    if "exclude-newer" in said:
        return Refusal("has no suitable release that is old enough")
    return Refusal(f"does not resolve ({gist(said.partition('dependencies:')[2] or said)})")
