"""Skills held against packages that real uv and npm install from a registry on loopback."""

from dataclasses import replace

import pytest

from skillkeeper.audit.packages import check_against_packages
from skillkeeper.audit.packages.absent import REMEDY
from skillkeeper.config import Config
from skillkeeper.environments.environment import Environment, MissingDependency
from skillkeeper.environments.provider import Environments
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import with_fixes
from support.registry import running_registry
from support.repos import Repo, skill_md

SCALES = """
import abc, sys, warnings

class Box(abc.ABC):
    def __new__(cls):
        return Parcel()

class Parcel:
    def __init__(self):
        self.label = ""
    def weigh(self, unit="kg", rounded=False): ...

class Scale:
    def __init__(self, port=None): ...
    def next_parcel(self) -> "Parcel | None": ...

def open_scale(port, *, retries=0): ...
def zero(): ...

def __getattr__(name):
    advice = " It was renamed to `zero`." if name == "reset" else ""
    raise AttributeError(f"module 'scales' has no attribute '{name}'.{advice}")

def tare():
    warnings.warn("tare() is deprecated; use zero() instead.", DeprecationWarning, stacklevel=2)

def convert(grams, unit="kg"):
    if grams is None:
        warnings.warn("Passing None to convert is deprecated.", DeprecationWarning, stacklevel=2)

if sys.platform == "win32":
    def com_ports(): ...
"""
RENAMED = """
import warnings
from scales import *
warnings.warn("`weights` is deprecated. Use `import scales` instead.", FutureWarning)
"""
PROGRAM = """
import argparse

def main():
    parser = argparse.ArgumentParser(prog="weigh")
    report = parser.add_subparsers().add_parser("report", help="Print a report")
    report.add_argument("--output-file")
    report.add_argument("--plain", action="store_true", help="Deprecated: it has no effect")
    report.add_argument("--hidden", help=argparse.SUPPRESS)
    parser.parse_args()
"""
SCRIPT = """
import argparse
parser = argparse.ArgumentParser()
commands = parser.add_subparsers()
send = commands.add_parser("send")
send.add_argument("file")
send.add_argument("--speed", choices=["express", "slow"])
commands.add_parser("track").add_argument("--code", required=True)
if __name__ == "__main__":
    print("Done:", parser.parse_args().speed)
"""
EXPORTS = {".": "./index.js", "./print": "./print.js"}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    with pytest.MonkeyPatch.context() as monkeypatch, running_registry(monkeypatch) as registry:
        monkeypatch.setenv("SKILLKEEPER_CACHE", str(folder / "cache"))
        files = {"__init__": SCALES, "cli": PROGRAM, "labels": "class Printer: ...", "usb": "import libusb"}
        files = {f"scales/{name}.py": text for name, text in files.items()}
        files["weights.py"] = RENAMED
        registry.wheel("Scales", "1.0", files, scripts={"weigh": "scales.cli:main"})
        files = {
            "index.js": "export const makeLabel = () => {};",
            "index.d.ts": "export interface Options {}\nexport declare const makeLabel: () => void;",
            "print.js": "export class Printer {}",
        }
        registry.tarball("labels", "1.0.0", files, type="module", exports=EXPORTS)
        registry.tarball("stamps", "1.0.0", {"index.js": ""}, deprecated="Use labels.")
        repo = Repo(folder / "repo")
        repo.write({"post/SKILL.md": skill_md("post", "`pip install scales`, `npm install labels stamps`")})
        [found] = discover(WorkingSnapshot(Repository(repo.path)))
        environment = Environments(Config(), print).of(found)
    assert not environment.lacking
    return replace(environment, home=None)


def skill_with(body="", files=None):
    files = {"SKILL.md": skill_md("post", body), **(files or {})}
    return Skill("post", "post", {path: text.encode() for path, text in files.items()})


def block(language, *lines):
    return "\n".join((f"```{language}", *lines, "```", ""))


def outline(checked):
    assert {each.proof for each in checked.findings} == {"reproduced"}
    return {each.fault: each.fix and each.fix.title for each in checked.findings}


def test_a_wrong_name_is_one_finding_and_is_fixed_wherever_it_stands(installed):
    page = "Call `openScale()`.\n" + block("python", "from scales import openScale", "openScale(1)")
    script = "\ufeffimport scales\r\n\r\ndef go():\r\n\tscales.openScale(2)\r\n"
    skill = skill_with(page, {"scripts/go.py": script})

    [finding] = check_against_packages(skill, installed).findings

    assert (finding.fault, finding.package) == ("`scales` has no `openScale`.", "scales")
    assert (finding.passage.file, finding.passage.text) == ("SKILL.md", "from scales import openScale")
    assert finding.trial.command == 'python -c "from scales import openScale"'
    assert finding.trial.before == "ImportError: cannot import name 'openScale' from 'scales'"
    assert finding.trial.after == '$ python -c "from scales import open_scale"\n(no error)'
    right = {path: content.replace(b"openScale", b"open_scale") for path, content in skill.files.items()}
    assert finding.fix.applied_to(skill).files == right


def test_an_ignored_use_is_left_out_of_the_finding_and_its_fix(installed):
    skill = skill_with(files={f"{name}.py": "import scales\nscales.openScale(2)\n" for name in "ab"})

    checked = check_against_packages(skill, installed, lambda rule, file, line: file == "a.py")

    assert [(each.passage.file, each.fix.files) for each in checked.findings] == [("b.py", ["b.py"])]
    assert [(each.rule, each.passage.file) for each in checked.ignored] == [("missing-name", "a.py")]


def test_attributes_arguments_moves_and_deprecations(installed):
    skill = skill_with(
        block(
            "python",
            "import scales",
            "from scales import Scale, Printer",
            "scale = Scale()",
            "scales.reset()",
        )
        + block("python", "parcel = scale.next_parcel()", "parcel.weigh(round=True)", "parcel.measure()")
        + block("bash", "python -c 'import scales; scales.tare(); scales.open_scale(1, retires=2)'")
    )

    checked = check_against_packages(skill, installed)

    assert outline(checked) == {
        "`scales` has no `Printer`.": "Import Printer from scales.labels",
        "`scales.Parcel.weigh` takes no argument `round`.": None,
        "`scales.Parcel` has no `measure`.": None,
        "`scales` has no `reset`.": "Use zero in place of reset",
        "`scales.tare` is deprecated.": "Use zero in place of tare",
        "`scales.open_scale` takes no argument `retires`.": "Use retries in place of retires",
    }
    fixed, _ = with_fixes(skill, checked.findings)
    assert "from scales import Scale\nfrom scales.labels import Printer\n" in fixed.texts["SKILL.md"]


def test_a_variable_means_what_the_page_last_made_it(installed):
    lines = ("it = scales.Scale()", "it.next_parcel()", "it = scales.Parcel()", "it.weigh(), it.open()")
    skill = skill_with("".join(block("python", each) for each in ("import scales", *lines)))

    assert outline(check_against_packages(skill, installed)) == {"`scales.Parcel` has no `open`.": None}


def test_a_command_imports_the_submodule_that_it_looks_into(installed):
    skill = skill_with(block("python", "import scales.labels", "scales.labels.Printr()"))

    [finding] = check_against_packages(skill, installed).findings

    assert finding.trial.before.startswith("AttributeError: module 'scales.labels' has no attribute 'Printr'")
    assert finding.fix.title == "Use Printer in place of Printr"


def test_a_renamed_module_keeps_its_name_in_the_code(installed):
    skill = skill_with(files={"a.py": "import weights  # for the scale\nweights.zero()\n"})

    [finding] = check_against_packages(skill, installed).findings

    assert (finding.fault, finding.harm) == ("`weights` is deprecated.", "minor")
    fixed = finding.fix.applied_to(skill)
    assert fixed.texts["a.py"] == "import scales as weights  # for the scale\nweights.zero()\n"


def test_a_near_name_that_the_call_does_not_fit_is_no_fix(installed):
    skill = skill_with(block("python", "from scales import openscale", "openscale(1, baud=9600)"))

    assert outline(check_against_packages(skill, installed)) == {"`scales` has no `openscale`.": None}


def test_what_only_looks_wrong_is_left_alone(installed):
    sound = block(
        "python",
        "import os, scales, itertools, my_project",
        "from types import User",
        "from scales import usb",
        "scales.Parcel().label, scales.com_ports(), my_project.anything(), scales.convert(grams)",
        "scales.open_scale(...), scales.open_scale(), scales.Box().weigh()",
        "os.startfile('x'), itertools.batched([], 2)",
        "try:\n    from scales import extra\nexcept ImportError:\n    extra = None",
        "def check(scales):\n    scales.whatever()",
        "# Wrong:\nscales.gone()",
    )
    skill = skill_with(
        f"{sound}\n**Before:**\n\n{block('python', 'scales.former()')}\n"
        "There is no `weigh report --json`.\n\n"
        + block("bash", "weigh report --hidden 1 --output-file <a file>", "git --no-such-flag")
        + block("ts", "import { makeLabel, Options } from 'labels';", "import { x } from './mine';"),
        {"references/migration.md": block("python", "from scales import v1"), "scripts/a.py": "import yaml"},
    )

    checked = check_against_packages(skill, installed)

    assert checked.findings == ()
    assert checked.unchecked == (f"Code that needs `yaml` was not checked. {REMEDY}",)


def test_every_import_that_nothing_installs_is_named(installed):
    page = block(
        "python", "from epub2 import EPub", "import scales, json, my_project, helper, torch"
    ) + block(
        "ts", "import { z } from 'zod';", "import fs from 'fs';", "import a from '@/a';", "import 'labels';"
    )
    optional = "try:\n    import tiktoken, winreg\nexcept ImportError:\n    pass"
    skill = skill_with(page, {"scripts/helper.py": optional, "references/epub2/notes.md": ""})
    lacking = (MissingDependency("torch", "is too large", registry="python"),)

    assert check_against_packages(skill, replace(installed, lacking=lacking)).unchecked == (
        "Code that needs `torch` was not checked.",
        f"Code that needs `epub2`, `tiktoken`, `zod` was not checked. {REMEDY}",
    )


def test_a_packages_program(installed):
    skill = skill_with(
        block("bash", "uvx weigh report \\", "  --outputfile a", "weigh reprot", "weigh report --plain")
    )

    checked = check_against_packages(skill, installed)

    assert outline(checked) == {
        "`weigh report` has no option `--outputfile`.": "Use --output-file in place of --outputfile",
        "`weigh` has no subcommand `reprot`.": "Use report in place of reprot",
        "`--plain` of `weigh report` is deprecated.": None,
    }
    assert checked.findings[0].passage.text == "--outputfile a"
    assert {each.package for each in checked.findings} == {"scales"}


def test_node_imports(installed):
    page = block("js", "import { makelabel } from 'labels';", "makelabel();")
    page += block("ts", "import { Printer } from 'labels';", "import 'labels/prnit';")
    scripts = {"scripts/a.mjs": "\nimport { b } from './b.mjs';", "scripts/b.mjs": "export const c = 1;"}
    skill = skill_with(f"{page}Run `npm install stamps`.", scripts)

    checked = check_against_packages(skill, installed)

    assert outline(checked) == {
        "`labels` does not export `makelabel`.": "Use makeLabel in place of makelabel",
        "`labels` does not export `Printer`.": "Import Printer from labels/print",
        "`labels` has no entry point `labels/prnit`.": "Use labels/print in place of labels/prnit",
        "`scripts/a.mjs` imports `b` from `./b.mjs`, which does not export it.": None,
        "The npm package `stamps` is deprecated.": None,
    }
    assert "makelabel" not in with_fixes(skill, checked.findings)[0].texts["SKILL.md"]


def test_a_scripts_own_parser_judges_its_documented_commands():
    lines = (
        "send <file> --speed exprss",
        "send a.txt --code 1",
        "track",
        "track ...",
        'send a.txt [--speed "slow"]',
        "send $F --speed <speed>",
    )
    page = block("bash", *(f"python ${{CLAUDE_SKILL_DIR}}/scripts/post.py {each}" for each in lines))
    skill = skill_with(f"{page}See `scripts/post.py track`.", {"scripts/post.py": SCRIPT})

    checked = check_against_packages(skill, Environment())

    assert outline(checked) == {
        "`scripts/post.py` does not accept `exprss` for `--speed`.": "Use express in place of exprss",
        "`scripts/post.py` has no option `--code` for this subcommand.": None,
        "`scripts/post.py` requires `--code`, which this command leaves out.": None,
    }
    assert checked.findings[0].trial.after.endswith("\nDone: express")


def test_only_a_crash_of_the_skills_own_making_counts():
    main = "\nif __name__ == '__main__':\n    pass\n"
    scripts = {
        "scripts/percent.py": SCRIPT.replace('add_parser("send")', 'add_parser("send", help="100%")'),
        "scripts/case.py": f"from json import JsonDecoder{main}",
        "scripts/rooted.py": f"from scripts.tools import pack{main}",
        "scripts/tools.py": "def pack(): ...",
        "scripts/key.py": f"import os\nos.environ['POST_KEY']{main}",
        "scripts/killed.py": f"import os\nos.abort(){main}",
    }

    checked = check_against_packages(skill_with("Run `python scripts/rooted.py`.", scripts), Environment())

    assert {(each.rule, each.passage.file, bool(each.fix)) for each in checked.findings} == {
        ("start-up-crash", "scripts/percent.py", False),
        ("missing-name", "scripts/case.py", True),
        ("start-up-crash", "scripts/rooted.py", False),
    }
    assert checked.unchecked == (
        "`scripts/case.py` does not start here (ImportError).",
        "`scripts/key.py` does not start here (KeyError).",
        "`scripts/killed.py` did not finish starting here.",
    )


def test_a_failure_that_does_not_repeat_proves_nothing():
    flaky = "import os, re\nwith open('/workspace/runs', 'a+') as runs:\n    runs.write('x')\n"
    flaky += "if os.path.getsize('/workspace/runs') < 3:\n    re.compile('(')\nif __name__ == '__main__': ..."

    def findings(script):
        return check_against_packages(skill_with(files={"scripts/a.py": script}), Environment()).findings

    assert not findings(flaky)
    assert findings(flaky.replace("< 3", "< 4"))


def test_a_package_that_an_older_python_holds_back_proves_nothing(installed):
    held_back = replace(installed, packages=tuple(replace(each, newer="2.0") for each in installed.packages))

    [finding] = check_against_packages(skill_with(block("py", "from scales import Zero")), held_back).findings

    assert (finding.proof, finding.fix) == ("suspected", None)


def test_an_unknown_package_is_named_without_a_sandbox(monkeypatch):
    monkeypatch.setenv("SKILLKEEPER_SANDBOX", "none")
    lacking = [
        MissingDependency(name, "", True, "SKILL.md", 5, "python") for name in ("scalez", "your-package")
    ]
    environment = Environment(
        lacking=(*lacking, MissingDependency("heavy", "is too large", False, "SKILL.md", 5, "python"))
    )

    [finding] = check_against_packages(skill_with("`pip install scalez`"), environment).findings

    assert (finding.rule, finding.package, finding.proof) == ("unknown-package", "scalez", "suspected")
