"""Writes the Action's locks from pyproject.toml. `make lock` runs it; arguments go to `uv pip compile`."""

import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

LOCKS = Path(__file__).parent / "locks"
TORCH = "torch==2.13.0+cpu"
# Jobs that call no model do without these.
MODEL_LIBRARIES = {"huggingface-hub", "litellm", "onnxruntime", "tokenizers"}
RUNNER = ("--python-version", "3.11", "--python-platform", "x86_64-manylinux_2_35")


def requirements() -> dict[str, list[str]]:
    """What each lock must meet, largest first. The build backend is among them, so that it is hashed too."""
    project = tomllib.loads((LOCKS.parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
    extras = project["project"]["optional-dependencies"]
    wanted = [*project["project"]["dependencies"], *project["build-system"]["requires"]]
    # Skills' packages are installed by the uv that the tests run on.
    wanted += [each for each in extras["dev"] if each.startswith("uv==")]
    return {
        "local": [*wanted, *extras["local"], TORCH],
        "full": wanted,
        "light": [each for each in wanted if Requirement(each).name not in MODEL_LIBRARIES],
    }


def main() -> None:
    for name, wanted in requirements().items():
        command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", *RUNNER, *sys.argv[1:]]
        command += ["--only-binary", ":all:", "--generate-hashes", "--custom-compile-command", "make lock"]
        command += ["--no-annotate", "--output-file", f"{name}.txt"]
        command += [] if name == "local" else ["--constraints", "local.txt"]
        subprocess.run(command, input="\n".join(wanted), text=True, cwd=LOCKS, check=True)


if __name__ == "__main__":
    main()
