import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.environments.install_lines import wishes_in
from skillkeeper.environments.installer import inherited
from skillkeeper.environments.needs import needs_of
from skillkeeper.environments.packages import Dependency
from skillkeeper.environments.requirements import need_in
from skillkeeper.errors import UsageError
from skillkeeper.skills.shell import commands_in

LINES = {
    "pip install -U pypdf 'Pillow>=10,<12' rich[jupyter] # and more": "pypdf pillow<12,>=10 rich[jupyter]",
    "sudo python3 -m pip install --target vendor a_b && run it": "a-b",
    "uv add --group dev ruff": "ruff",
    "uv run --with rich,httpx[http2,cli] --python 3.12 script.py --with nothing": "rich httpx[cli,http2]",
    "uvx ruff@0.6 check src": "ruff==0.6",
    "uvx --from httpie http": "httpie",
    "pipx install black": "black",
    "pip install scales==X.Y.Z": "scales",
    "npm i -D @types/node@20 zod@latest": "@types/node@20 zod",
    "pnpm add --filter web lodash": "lodash",
    "yarn global add serve": "serve",
    "npx -y create-vite@5 app --template react": "create-vite@5",
    "npx tsc --noEmit": "typescript",
    "pip install requests or httpx": "requests",
    "pip install <pkg> package-name $NAME my-package PACKAGE_NAME ... -e . ./dist/a.whl a.whl pip": "",
    "npm install @your-org/ui @scope/kit ../local user/repo {name} pnpm": "",
    "npm install": "",
    """pip install 'a; os_name=="\\n--pre"'""": "",
    "echo pip install nothing": "",
}


def specs(project):
    return [need.spec for need in needs_of(project.folder, project.config).packages]


def specs_in(line):
    wishes = (wish for command in commands_in(line) for wish in wishes_in(command.words))
    found = (need_in(wish.text, wish.registry, "", None, is_from_text=True) for wish in wishes)
    return [each.spec for each in found if isinstance(each, Dependency)]


@pytest.mark.parametrize("line", LINES)
def test_install_lines(line):
    assert specs_in(line) == LINES[line].split()


@given(
    st.sampled_from(["pip install", "npm i", "uvx", "npx"]),
    st.lists(st.sampled_from([*"a1@/:.-=;<[] '\n#", "git+", "file:", "--", "https://"])),
)
def test_only_names_and_versions_reach_an_installer(start, pieces):
    for spec in specs_in(f"{start} {''.join(pieces)}"):
        assert re.fullmatch(r"(@[\w.-]+/)?[a-z0-9][^:/\n]*", spec)


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_every_kind_of_file_is_read_with_its_line(project, saved):
    files = {
        "package.json": json.dumps({"dependencies": {"zod": "^3", "kit": "workspace:*"}}, indent=1),
        "pyproject.toml": '[project]\nrequires-python = ">=3.9"\ndependencies = [\n"rich",\n]',
        "references/more.md": "```python\n# pip install lxml\nimport lxml\n```\n",
        "requirements.txt": "# For the scripts.\nnumpy>=2  # arrays\n--no-binary :all:\n",
        "scripts/a.py": '# /// script\n# requires-python = "<4"\n# dependencies = ["httpx"]\n# ///\n',
        "scripts/b.py": 'import sys\nsys.exit("Run: pip install pypdf. Then try again.")\n',
        "scripts/c.sh": "set -e\nnpm install -g docx\n",
        "assets/app/package.json": '{"dependencies": {"react": "*"}}',
        "evals/requirements.txt": "grader",
        "scripts/broken/package.json": '{"dependencies": 3}',
    }
    project.write("Go.", {path: saved(text) for path, text in files.items()})
    needs = needs_of(project.folder, project.config)
    assert [(each.spec, each.file, each.line) for each in needs.packages] == [
        ("zod@^3", "package.json", 3),
        ("rich", "pyproject.toml", 4),
        ("numpy>=2", "requirements.txt", 2),
        ("httpx", "scripts/a.py", 3),
        ("lxml", "references/more.md", 2),
        ("pypdf", "scripts/b.py", 2),
        ("docx", "scripts/c.sh", 2),
    ]
    assert (needs.python, [each.name for each in needs.lacking]) == (
        "<4,>=3.9",
        ["kit", "scripts/broken/package.json"],
    )


def test_what_is_not_from_the_registry_is_named_and_not_installed(project):
    body = (
        "`pip install git+https://example.invalid/depot/scales.git`, `npm i github:depot/labels`, "
        "`pip install private --index-url https://example.invalid/simple`"
    )
    needs = needs_of(project.write(body).folder, project.config)
    assert (needs.packages, [each.name for each in needs.lacking]) == ((), ["scales", "labels", "private"])


def test_the_plugins_requirements_and_a_siblings_script_count_where_the_skill_names_them(project):
    header = '# /// script\n# dependencies = ["httpx"]\n# ///\n'
    project.repo.write({"requirements.txt": "numpy", "skills/other/get.py": header})
    assert specs(project.write("`pip install -r requirements.txt`")) == []
    body = "`pip install -r ${CLAUDE_PLUGIN_ROOT}/requirements.txt`, then `../other/get.py`."
    assert specs(project.write(body)) == ["httpx", "numpy"]


def test_the_config_comes_first_and_the_skills_own_table_before_that(project):
    config = (
        '[environment]\npython = ["rich", "numpy<3"]\n[environment.skills.main]\npython = ["numpy<2"]\n'
        '[environment.skills.other]\nnode = ["zod"]'
    )
    assert specs(project.write("`pip install numpy==2.1 lxml`", config=config)) == ["numpy<2", "rich", "lxml"]


@pytest.mark.parametrize(
    "line", ['python = ["-e ."]', 'node = ["a@file:b"]', 'programs = ["../jq"]', "pyhton = []"]
)
def test_a_bad_setting_is_refused(project, line):
    with pytest.raises(UsageError, match="environment"):
        specs(project.write("Go.", config=f"[environment]\n{line}"))


def test_an_installer_is_given_no_key(monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "GITHUB_TOKEN", "https_proxy", "UV_INDEX_URL"):
        monkeypatch.setenv(name, "set here")
    assert {name for name, value in inherited("UV_INDEX_URL").items() if value == "set here"} == {
        "https_proxy",
        "UV_INDEX_URL",
    }


def test_an_import_installs_only_a_well_known_package_that_nothing_else_provides(project):
    page = "```python\nimport os, bs4, tinker\n```\n\n```js\nimport yaml from 'js-yaml';\n```\n"
    files = {
        "requirements.txt": "pillow-simd\npandas==2.1",
        "scripts/a.py": "import pandas, requests\nfrom PIL import Image\nif 1:\n  import numpy.fft",
        "scripts/requests.py": "",
        "tests/test_a.py": "import lxml",
    }
    assert specs(project.write(page, files)) == ["pillow-simd", "pandas==2.1", "beautifulsoup4", "numpy"]
