"""The sandbox has one Python on one system. Typeshed knows what the others have."""

import re
from functools import cache
from pathlib import Path


def exists_elsewhere(module: str, word: str) -> bool:
    """Whether any version of the module, on any system, has a name or a parameter like this."""
    named = rf"(?m)(?:def |class |as |^\s*|[(,] ){re.escape(word)}(?:\(|\[|:| =|,?$|,)|\"{re.escape(word)}\""
    root = module.partition(".")[0]
    return any(
        file.stem == word or file.parent.name == word or re.search(named, text) for file, text in _stubs(root)
    )


@cache
def _stubs(root: str) -> list[tuple[Path, str]]:
    """Of a module and its submodules, and of those whose names it takes over."""
    from typeshed_client.finder import find_typeshed

    def files_of(name: str) -> list[Path]:
        return [*find_typeshed().glob(f"{name}.pyi"), *(find_typeshed() / name).rglob("*.pyi")]

    own = "".join(file.read_text(encoding="utf-8") for file in files_of(root))
    names = {root, f"_{root}", *re.findall(r"from (\w+) import \*", own)}
    return [(file, file.read_text(encoding="utf-8")) for name in sorted(names) for file in files_of(name)]
