"""Whether an import means one of the skill's own modules, a library, or a module of the user's project."""

import posixpath
from collections import defaultdict

from skillkeeper.audit.packages.sources import CodeSource, is_a_template
from skillkeeper.skills.skill import Skill

# Names that a project's own modules often share with the standard library's.
_LIKE_A_USERS = ("types", "secrets", "email", "code", "test", "queue", "profile", "token", "calendar")


class OwnModules:
    def __init__(self, skill: Skill) -> None:
        self._skill, self._homes = skill, defaultdict[str, set[str]](set)
        for file in (each for each in skill.files if each.endswith(".py")):
            folder, name = posixpath.split(file.removesuffix("/__init__.py").removesuffix(".py"))
            self._homes[name].add(folder or ".")

    def place_of(self, module: str, source: CodeSource) -> dict[str, str] | None:
        """Its full name, and its folder if it is one of the skill's. None if there is no telling."""
        if not (root := module.partition(".")[0]):
            return _relative(module, source)
        homes = self._homes[root] | (
            {"."} if f"{module.replace('.', '/')}.py" in self._skill.files else set()
        )
        if source.kind == "script":
            # Further away, a namesake is reached only by changing `sys.path`.
            here = {posixpath.dirname(source.file) or "."}
            near = homes & here or (homes if "sys.path" in source.text or "." in module else set())
        elif root in _LIKE_A_USERS and f"from {root} import" in source.text:
            return None
        else:
            page = self._skill.texts[source.file]
            is_named = homes and (
                "." in module or any(each in page for each in (f"{root}.py", "sys.path", "PYTHONPATH"))
            )
            near = {each for each in homes if is_named and not is_a_template(f"{each}/")}
        return {"module": module, "folder": "".join(near)} if len(near) == 1 or not homes else None


def _relative(module: str, source: CodeSource) -> dict[str, str] | None:
    name = module.lstrip(".")
    package = source.file.split("/")[: len(name) - len(module)]
    if source.kind != "script" or not package or not all(map(str.isidentifier, package)):
        return None
    return {"module": ".".join(filter(None, [*package, name])), "folder": "."}
