"""The few packages that an import alone installs.

A name is never guessed: anybody can register the one that a module suggests. These are small, provide no
command that another tool shares, and have no earlier major version that many skills are still written for.
"""

import re
from collections.abc import Collection, Iterator, Mapping

from skillkeeper.environments.packages import Dependency
from skillkeeper.environments.repository_files import is_markdown
from skillkeeper.skills.snippets import code_blocks

WELL_KNOWN = {
    "bs4": "beautifulsoup4",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "jinja2": "jinja2",
    "lxml": "lxml",
    "numpy": "numpy",
    "openpyxl": "openpyxl",
    "pandas": "pandas",
    "PIL": "pillow",
    "pptx": "python-pptx",
    "pypdf": "pypdf",
    "requests": "requests",
    "yaml": "pyyaml",
}

_IMPORT = re.compile(r"(?m)^[ \t]*+(?:>>> )?(?:from (\w+)[\w.]* import |import ([\w., ]+))")


def well_known_imports(texts: Mapping[str, str], asked: Collection[str]) -> Iterator[Dependency]:
    """`asked` are the Python packages that are named already. One may stand in, as `pillow-simd` does."""
    own = {part.removesuffix(".py") for file in texts if file.endswith(".py") for part in file.split("/")}
    found: dict[str, tuple[str, int]] = {}
    for file, text in texts.items():
        for module, line in _imports(file, text):
            found.setdefault(module, (file, line))
    for module, name in WELL_KNOWN.items():
        is_asked = any(f"-{word}-" in f"-{each}-" for each in asked for word in (module.lower(), name))
        if module in found and module not in own and not is_asked:
            yield Dependency("python", name, "", *found[module], is_from_text=True)


def _imports(file: str, text: str) -> Iterator[tuple[str, int]]:
    code = [(text, 1)] if file.endswith(".py") or re.match(r"#!.*python", text) else []
    if is_markdown(file) and "import " in text:
        code = [(each.text, each.line) for each in code_blocks(text) if each.language.startswith("py")]
    for source, first_line in code:
        for statement in _IMPORT.finditer(source):
            for module in re.findall(r"(?:^|,) *(\w+)", statement[1] or statement[2]):
                if module in WELL_KNOWN:
                    yield module, first_line + source.count("\n", 0, statement.start())
