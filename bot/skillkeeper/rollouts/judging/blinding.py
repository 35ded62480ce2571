"""Taking the skill's text out of a run, and leaving no mark that would tell one version from another.

What is hidden goes by what a call does. Output that merely shares a line with the skill is evidence.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from skillkeeper.processes.sandbox import REPOSITORY, SKILL_DIR
from skillkeeper.rollouts.trajectory import Step
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.tool_names import purpose_of

SHORTEST_TELLING_PART = 12

_USUAL_FOLDERS = ("references", "scripts", "assets")
_LOADING_TOOL = re.compile(r"(?i)(?:(?:load|use|activate|read)_)?skill(?:_view)?")
_READING_TOOL = re.compile(r"(?i)read|view|open|grep|glob|search|list|^(?:cat|ls)$")
_READER = re.compile(
    r"(?<![\w./-])(?:/usr)?(?:/bin/)?(?:cat|tac|head|tail|sed|awk|[ef]?grep|rg|less|more|nl|bat|cut|sort|strings"
    r"|diff|ls|find|tree|wc|stat|Get-Content)(?![\w./-])|\bopen\(|\.read_text\(|\breadFile"
)
_RUNS = re.compile(
    r"\s*(?:\w+=\S*\s+|timeout \S+\s+)*"
    r"(?:\S*(?:python[\d.]*|\b(?:ba|z)?sh|node|bun|deno|tsx|ruby|perl|uv run)\s+"
    r"(?:(?:run|-[^cem\s]\S*)\s+)*)?"
    r"[\"']?([^\s\"']+)"
)
_COMMANDS = re.compile(r"""(?:"[^"\n]*"|'[^'\n]*'|\|(?!\|)|>&|[^;&|\n])+""")
_STAGES = re.compile(r"""(?:"[^"\n]*"|'[^'\n]*'|[^|])+""")
_WORD = re.compile(r"[^\s\"'`;&|<>(),=]+")
_HEREDOC_TO_A_FILE = re.compile(r"""(?ms)\b(?:cat|tee)\b[^\n;&|]*<<-? ?["']?(\w+)["']?.*?^\1$""")
_PLACE = re.compile(r"^(?:[^\s:]+\.\w+(?::|-(?=\d+-)))?(?:\s*\d+[-:\t→])?")  # as grep and cat -n add
_STATUS = re.compile(r"\[exit status \d+\]$")
_NOISE = re.compile(r"|--|==> .* <==|\[no output\]|\[\.\.\. \d+ \w+ left out \.\.\.\]")


@dataclass(frozen=True)
class Blindfold:
    skill: Skill
    own: Collection[str]
    """The workspace's files, which a relative path names before the skill's."""

    def on(self, step: Step) -> Step:
        return step.model_copy(update={"thought": "", "observation": self._observation(step)})

    def _observation(self, step: Step) -> str:
        command = step.arguments.get("command", step.arguments.get("cmd"))
        if _LOADING_TOOL.fullmatch(step.tool):
            return ""
        if command and (purpose_of(step.tool) == "shell" or not _READING_TOOL.search(step.tool)):
            return self._printed(str(command[-1] if isinstance(command, list) else command), step.observation)
        reads = _READING_TOOL.search(step.tool) and any(
            self._is_skills(str(value)) for value in step.arguments.values()
        )
        return "" if reads else self._without_the_document(step.observation)

    def _printed(self, script: str, output: str) -> str:
        reads, has_others, is_inside, ends_reading = list[str](), False, False, False
        for command in _COMMANDS.findall(_HEREDOC_TO_A_FILE.sub("true", script)):
            if not (words := _WORD.findall(command)):
                continue
            count = len(reads)
            if words[0] in ("cd", "pushd"):
                place = words[-1]
                is_inside = self._is_skills(place) or (is_inside and not place.startswith(("/", "$", "~")))
            elif read := self._read_by(command, is_inside):
                reads += read
                has_others |= not all(map(_only_prints, _STAGES.findall(command)))
                has_others |= any(self._is_own(word) for word in words if not is_inside or word[0] == "/")
            else:
                has_others = True
            ends_reading = len(reads) > count
        if not reads:
            return self._without_the_document(output)
        output = _STATUS.sub("", output) if ends_reading else output
        return self._without_lines(output, reads) if has_others else ""

    def _read_by(self, pipeline: str, is_inside: bool) -> list[str]:
        """Its words that name files of the skill, if it prints from them."""
        stages = _STAGES.findall(pipeline)
        if any(map(self._runs_a_script, stages)) or not _READER.search(pipeline):
            return []
        words = _WORD.findall(pipeline)
        is_elsewhere = any(word.startswith("/") and not word.startswith("/dev/") for word in words)
        return [*filter(self._is_skills, words)] or ([SKILL_DIR] if is_inside and not is_elsewhere else [])

    def _runs_a_script(self, stage: str) -> bool:
        found = _RUNS.match(stage)
        return bool(found and "(" not in found[1] and self._is_skills(found[1]))

    def _is_own(self, word: str) -> bool:
        return word.startswith("/workspace") or posixpath.normpath(word) in self.own

    def _is_skills(self, word: str) -> bool:
        path = posixpath.normpath(word)
        if self._is_own(word):
            return False
        return (
            f"{path}/".startswith(
                (f"{SKILL_DIR}/", posixpath.normpath(f"{REPOSITORY}/{self.skill.path}") + "/")
            )
            or "SKILL_DIR" in path
            or f"skills/{self.skill.name}/" in f"{path}/"
            or posixpath.basename(path) == SKILL_FILE
            or path in self.skill.files
            or path.partition("/")[0] in self._folders
        )

    @cached_property
    def _folders(self) -> set[str]:
        """A file that only the other version has is looked for in these too."""
        tops = {path.partition("/")[0] for path in self.skill.files if "/" in path}
        return tops.union(_USUAL_FOLDERS) - {path.partition("/")[0] for path in self.own}

    def _without_the_document(self, output: str) -> str:
        """However it came to be printed."""
        return output.replace(self.skill.texts[SKILL_FILE].strip(), "").strip("\n")

    def _without_lines(self, output: str, reads: list[str]) -> str:
        """For a command that also prints other things. A line goes only as often as it was read."""
        texts, is_whole = self.skill.texts, True
        output, left = output.replace("\r\n", "\n"), list[str]()
        for word in reads:
            named = [text for path, text in texts.items() if f"/{word}".endswith(f"/{path}")]
            if not named and re.fullmatch(r"[^*?{]*\.\w+", word):
                continue  # a file that this version lacks
            is_whole &= bool(named)
            for text in named or texts.values():
                if text.strip() and text.strip() in output:
                    output = output.replace(text.strip(), "", 1)
                else:
                    left.append(text)
        lines = Counter(line.strip() for text in left for line in text.splitlines())
        names = set() if is_whole else {part for path in self.skill.files for part in path.split("/")}
        unseen, kept = "\n".join(left), []
        for line in output.splitlines():
            whole, bare = line.strip(), _PLACE.sub("", line).strip()
            if found := next((each for each in (whole, bare) if lines[each] > 0), None):
                lines[found] -= 1
            elif not (
                _NOISE.fullmatch(bare)
                or (bare not in lines and len(bare) >= SHORTEST_TELLING_PART and bare in unseen)
                or whole.rpartition(" ")[2] in names
                or any(word in line for word in reads)
            ):
                kept.append(line)
        return "\n".join(kept)


def _only_prints(stage: str) -> bool:
    """What a program works out from the skill's data is the run's own result."""
    program = stage.strip().removeprefix("xargs ")
    return bool(_READER.match(program)) and not program.startswith("awk")
