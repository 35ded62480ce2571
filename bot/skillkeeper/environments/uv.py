"""Python packages, through uv. Nothing that a package holds is run here."""

import configparser
import os
import re
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from skillkeeper.environments.installer import (
    Limits,
    Lock,
    Refusal,
    gist,
    inherited,
    run_limited,
    too_large,
    unreachable,
)
from skillkeeper.environments.packages import Need, Package, Registry
from skillkeeper.environments.store import downloads_folder, locked, root_folder
from skillkeeper.processes.child import Finished, run_child

# A wheel unpacks to about three times its size.
UNPACKED_PER_BYTE = 3
_SETTINGS = (
    r"UV_(DEFAULT_INDEX|(EXTRA_)?INDEX\w*|CONFIG_FILE|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST|KEYRING_PROVIDER"
    r"|HTTP_\w+|OFFLINE|PYTHON_(DOWNLOADS|INSTALL_MIRROR))|SSL_CLIENT_CERT"
)
_FROM_PIP = {"index-url": "UV_INDEX_URL", "extra-index-url": "UV_EXTRA_INDEX_URL", "cert": "SSL_CERT_FILE"}
_NEWER_PYTHON = re.compile(r"(?:depends?|requires?) (?:on )?Python ?>= ?(3\.\d+)")
_OWN_VERSION = ".".join(map(str, sys.version_info[:3]))


@dataclass
class Uv:
    python: str = ""
    """The versions that the skill asks for, such as `>=3.12`."""
    registry: Registry = "python"

    def settings(self) -> object:
        return self.python, _own_python(), {name: value for name, value in _env().items() if "INDEX" in name}

    def resolve(self, needs: Sequence[Need], limits: Limits) -> Lock:
        python = _interpreter(self.python, limits) or _own_python()
        done = _compile(needs, python, limits)
        if done.status and (wanted := _NEWER_PYTHON.findall(" ".join(done.errors.split()))):
            version = min(wanted, key=lambda each: int(each[2:]))
            if not (newer := _interpreter(f">={version}", limits)):
                raise Refusal(f"needs Python {version}, which could not be found or fetched")
            done = _compile(needs, python := newer, limits)
        if done.status:
            raise _refusal(done.errors)
        chosen = tomllib.loads(done.output).get("packages", [])
        sizes = (
            max((wheel.get("size", 0) for wheel in each.get("wheels", ())), default=0) for each in chosen
        )
        if sum(sizes) * UNPACKED_PER_BYTE > limits.max_bytes:
            raise too_large(limits)
        declared = {need.name for need in needs}
        packages = [
            Package("python", each["name"], each["version"], each["name"] in declared) for each in chosen
        ]
        # Names and versions only: a lock's addresses may hold a password, and the cache may be shared.
        pins = "".join(f"{each.name}=={each.version}\n" for each in packages)
        return Lock(packages=tuple(packages), files={"requirements.txt": pins}, runtime=python)

    def install(self, lock: Lock, folder: Path, limits: Limits) -> list[str]:
        pins = lock.files["requirements.txt"]
        install = [
            "pip",
            "install",
            "--no-deps",
            *_wheels_only(limits),
            "--python",
            str(folder / "bin/python"),
        ]
        for arguments in (
            ["venv", "--relocatable", "--no-project", "--python", lock.runtime, str(folder)],
            install,
        ):
            if arguments is install and not pins:
                break
            if (
                done := _uv(arguments, limits, pins if arguments is install else None, is_watched=True)
            ).status:
                raise Refusal(_refusal(done.errors).why, "passing")
        [site] = folder.glob("lib/*/site-packages")
        _lend_pip(site, Path(lock.runtime))
        _precompile(site, lock.runtime)
        return _commands(site, [each for each in lock.packages if each.is_declared])


def has_python(versions: str, lock: Lock) -> bool:
    return lock.runtime != _own_python() or _OWN_VERSION in SpecifierSet(versions)


def _own_python() -> str:
    return str(Path(getattr(sys, "_base_executable", sys.executable)).resolve())


def _interpreter(versions: str, limits: Limits) -> str | None:
    """Ours if it will do, then one of the user's, then one that uv fetches."""
    if _OWN_VERSION in SpecifierSet(versions):
        return _own_python()
    find = ["python", "find", "--system", "--no-project", versions]
    ours = {"UV_PYTHON_INSTALL_DIR": str(root_folder() / "interpreters")}
    with locked("interpreters"):
        for arguments, env in (
            (find, {}),
            (find, ours),
            (["python", "install", "--no-bin", versions], ours),
            (find, ours),
        ):
            if arguments is not find and versions in _not_fetched:
                break
            if (done := _uv(arguments, limits, env=env)).status == 0 and arguments is find:
                return str(Path(done.output.strip()).resolve())
        _not_fetched.add(versions)
    return None


_not_fetched: set[str] = set()


def _compile(needs: Sequence[Need], python: str, limits: Limits) -> Finished:
    arguments = ["pip", "compile", "--format", "pylock.toml", "--no-header", "--python", python]
    return _uv([*arguments, *_wheels_only(limits)], limits, "\n".join(need.spec for need in needs))


def _wheels_only(limits: Limits) -> list[str]:
    return ["--only-binary", ":all:", "--exclude-newer", limits.cutoff]


def _uv(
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
            command += [*["-r"] * ("install" in arguments), "requirements.in"]
        return run_limited(command, _env() | (env or {}), Path(folder), limits, cache if is_watched else None)


def _env() -> dict[str, str]:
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


def _refusal(errors: str) -> Refusal:
    said = " ".join(errors.split())
    if re.search(r"(?i)error sending request|timed out|network (connectivity|was) (is )?disabled", said):
        return unreachable()
    # uv says "not found" of an index that turns us away, too.
    if "No solution found" not in said or re.search(r"could not be queried|\b40[13] [A-Z]", said):
        status = re.search(r"\b[45]\d\d [A-Z][a-z]+( [A-Z][a-z]+)*", said)
        return Refusal(f"could not be fetched ({status[0] if status else gist(said)})", "passing")
    if found := re.search(r"(\S+?)(?:\[\S*\])? was not found in the package registry", said):
        return Refusal(f"depends on `{found[1]}`, which is not in the registry", unknown=found[1])
    if re.search(r"no usable wheels|no wheels with a matching", said):
        return Refusal("has no wheel for this machine, or depends on a package that has none")
    if "exclude-newer" in said:
        return Refusal("has no suitable release that is old enough")
    return Refusal(f"does not resolve ({gist(said.partition('dependencies:')[2] or said)})")


def _lend_pip(site: Path, python: Path) -> None:
    """With it, a skill's `pip install` finds its packages already there. pip runs from its wheel."""
    wheels = [
        *python.parent.parent.glob("lib/*/ensurepip/_bundled/pip-*.whl"),
        *Path("/usr/share/python-wheels").glob("pip-*.whl"),
    ]
    (site / "_pip.pth").write_text("".join(f"{wheel}\n" for wheel in wheels[:1]))


def _precompile(site: Path, python: str) -> None:
    """The sandbox cannot keep bytecode. `python` is the bare one: the environment's would run `.pth` files."""
    options = ["-qq", "-j0", "-x", "/tests?/", "--invalidation-mode", "unchecked-hash"]
    run_child(
        [python, "-I", "-S", "-m", "compileall", *options, str(site)],
        env={},
        stdin="",
        timeout_s=30,
        max_bytes=0,
    )


def _commands(site: Path, declared: Sequence[Package]) -> list[str]:
    names = {each.name for each in declared}
    return [
        found
        for record in site.glob("*.dist-info/RECORD")
        if canonicalize_name(record.parent.name.partition("-")[0]) in names
        for found in re.findall(r"(?m)^(?:\.\./)+bin/([^/,]+),", record.read_text(errors="replace"))
    ]
