"""Where the sandbox has the installed packages and the lent programs."""

from pathlib import Path

from skillkeeper.environments import store
from skillkeeper.environments.packages import Registry
from skillkeeper.environments.programs import installation_of, node_program, programs_folder
from skillkeeper.processes.sandbox import Mounts

PYTHON_AT, NODE_AT, PROGRAMS_AT = "/opt/python", "/node_modules", "/opt/programs"
_OFFLINE = {
    "PIP_NO_INDEX": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_ROOT_USER_ACTION": "ignore",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
}


def mounts_of(installed: dict[Registry, store.Installed], lent: dict[str, Path]) -> Mounts:
    lent = lent | ({"node": node} if (node := node_program()) else {})
    folders, path = {PROGRAMS_AT: programs_folder(lent)}, [PROGRAMS_AT]
    programs, variables = list(lent.values()), {}
    if python := installed.get("python"):
        [site] = python.folder.glob("lib/*/site-packages")
        folders[PYTHON_AT] = python.folder
        path.append(f"{PYTHON_AT}/bin")
        programs.append(Path(python.lock.runtime))
        # So that a virtual environment that the skill makes for itself has the packages too.
        variables["PYTHONPATH"] = f"{PYTHON_AT}/{site.relative_to(python.folder)}"
    if modules := installed.get("node"):
        # Node looks for a package in every folder above a file, so at the root it is found from anywhere.
        folders[NODE_AT] = modules.folder / "node_modules"
        path.append(f"{NODE_AT}/.bin")
        variables["NODE_PATH"] = NODE_AT
    in_place = tuple(dict.fromkeys(each for program in programs for each in installation_of(program)))
    return Mounts(folders, in_place=in_place, path=tuple(path), path_variables=variables, variables=_OFFLINE)
