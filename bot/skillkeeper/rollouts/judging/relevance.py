"""Which exhibits a statement could depend on. In doubt, all of them."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

import regex

from skillkeeper.rollouts.judging.exhibit import Exhibit
from skillkeeper.skills.cases import Assertion

_PATH = regex.compile(r"[\w.*/@-]+", regex.ASCII)
# A statement with one of these reaches beyond the files that it names.
_REACHES_FURTHER = regex.compile(
    r"(?i)\b(?:files|folders?|director(?:y|ies)|others?|else|elsewhere|anywhere|only|every|each|all|any|same"
    r"|match\w*|agree\w*|consistent|accurate\w*|correct\w*|agent|r[au]ns?|commands?|tools?|outputs?|printed"
    r"|results?|answer|reply|response|tests?|before|after)\b|[^\p{Latin}\P{L}]"
)
_APPEARANCE = regex.compile(
    r"(?i)\b(?:fonts?|typeface|bold|italic|underlin|colou?r|red\b|green|blue|yellow|black|white|gr[ae]y|orange"
    r"|highlight|layout|align|cent(?:e?r)e?d|margin|border|styl|format|theme|visual|look|overlap|landscape"
    r"|portrait|fro(?:zen)|merged|width|chart|graph|diagram|logo|watermark)"
    r"|字体|颜色|加粗|布局|排版|格式|样式|图表|フォント|色|太字|レイアウト|書式|グラフ|글꼴|색상|굵게|서식|차트|ฟอนต์|สี|ตัวหนา"
)


def paths_in(text: str) -> list[str]:
    return [each.rstrip(".").removeprefix("/workspace/").removeprefix("./") for each in _PATH.findall(text)]


@dataclass(frozen=True)
class Mentions:
    """The files that a text names: by path, by name, by a glob or by their folder."""

    text: str

    @cached_property
    def paths(self) -> set[str]:
        return {path for path in paths_in(self.text) if regex.search(r"\w", path)}

    @cached_property
    def _patterns(self) -> list[str]:
        return [path.replace("**/", "*") for path in self.paths if regex.search(r"\*\.\w|/\*", path)]

    def __contains__(self, path: str) -> bool:
        name = posixpath.basename(path)
        return (
            not self.paths.isdisjoint((path, f"{path}/", f"{posixpath.dirname(path)}/"))
            or ("." in name and (name in self.paths if _PATH.fullmatch(name) else name in self.text))
            or any(fnmatchcase(path, pattern) for pattern in self._patterns)
        )


@dataclass(frozen=True)
class Statement:
    assertion: Assertion
    exhibits: Sequence[Exhibit]

    @cached_property
    def named(self) -> list[Exhibit]:
        """The files that it names, without what is inside them."""
        mentions = Mentions(f"{self.assertion} {self.assertion.path}")
        return [each for each in self.exhibits if each.name == each.file and each.file in mentions]

    @cached_property
    def bears_on(self) -> list[Exhibit]:
        files, text = {each.file for each in self.named}, str(self.assertion)
        for path in files:
            text = text.replace(path, " ").replace(posixpath.basename(path), " ")
        is_narrow = bool(files) and not _REACHES_FURTHER.search(text)
        is_about_looks, stems = bool(_APPEARANCE.search(text)), _stems(text)
        # A report that shows a chart is judged with the chart.
        linked = Mentions("\n".join(each.text[:100_000] for each in self.named if not each.is_aside))

        def counts(each: Exhibit) -> bool:
            if each.is_appearance:
                return is_about_looks and (each.file in files or not is_narrow)
            if each.file in files:
                return True
            return not each.is_aside and (
                not is_narrow or each.file in linked or not stems.isdisjoint(_stems(each.file))
            )

        return [*filter(counts, self.exhibits)]


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in regex.findall(r"\p{L}{3,}", text.lower())} - {"the", "and"}
