"""Skills and their evals in memory, for tests that try many files."""

from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.evals.loading import Evals
from support.repos import skill_md


class InMemory(Snapshot):
    def __init__(self, files):
        self._files = files

    def _list(self):
        return ((path, 0o100644) for path in self._files)

    def _bytes(self, path):
        return self._files[path].encode()

    _link = _bytes

    def _size(self, path):
        return len(self._files[path])


def evals_of(files, skill="p/skills/a"):
    found = discover(InMemory({f"{skill}/SKILL.md": skill_md(skill.rpartition("/")[2]), **files}))
    return Evals(next(each for each in found if each.path == skill))


def grader(fields, body=""):
    return f"---\n{fields}\n---\n{body}\n"


def case_folder(*graders, folder="p/evals/one", prompt="Go."):
    files = {f"{folder}/graders/{number}.md": text for number, text in enumerate(graders)}
    return {f"{folder}/prompt.md": prompt, **files}


def scenario(more="", name="One", rubric="[Goes]"):
    return f"scenarios:\n- name: {name}\n  prompt: Go.\n  rubric: {rubric}\n  {more}\n"
