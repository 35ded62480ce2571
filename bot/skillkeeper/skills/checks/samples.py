"""Paths that were never meant to be the skill's files: placeholders, examples, and another project's."""

import re

from skillkeeper.skills.checks.mentions import Page
from skillkeeper.skills.layout import component_of

_ILLUSTRATION = re.compile(
    r"\b(?:e\.g|examples?|such as|like|creates?|generates?|writes?|saves?|add|outputs?|would|existing"
    r"|if (?:it exists|present)|your|never|bad|good|skill's|its)\b[^.;]{0,60}$"
    r"|[❌✅]|\bexamples\W{0,2}:|do not edit|\be\.g\.,? \S*$|\|\| |\[ -[efx] ",
    re.IGNORECASE,
)
_FOR_EXAMPLE = re.compile(r"\b(?:e\.g\.|for (?:example|instance)|such as|something like)[,:]? \W{0,4}$", re.I)
_STAND_IN = re.compile(
    r"(?:^|[/_-])(?:foo|bar|\d?x{2,}|0x|my|your|(?:some)?thing|NN+|YYYY"
    r"|(?:skill|script|file|command|topic|rule)[-_]name)[/_.-]"
    r"|(?:^|/)(?:x|name|file|filename|script|path|\d\d-\d\d)[/.]",
    re.IGNORECASE,
)
_MAY_BE_ABSENT = re.compile(r"`? (?:exists|\(?if (?:it exists|present))|[^.;\n]{0,60} would be\b")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)]) ")
_TO_BE_MADE = re.compile(r"\b(?:create|move|split|generate|for example|e\.g|such as)\b[^.]*:\W*$", re.I)
_SHOWS_A_PRACTICE = re.compile(r"^\W*(?:(?:in)?correct|bad|good|wrong|right|before|after)\b.*:\W*$", re.I)
_LEAVES_THE_SKILL = re.compile(
    r"(?m)^\W*(?:ssh |git clone |(?:kubectl|docker) (?:exec|run) |cd (?!.*skill))", re.I
)
_CLONE = re.compile(r"\bgit clone\b|\bclone of\b")
_AUTHORING = re.compile(
    r"\b(?:creat|writ|build|develop|author|scaffold)\w* (?:an? |new |Claude Code )*(?:plugin|hook)s?\b", re.I
)
_SAMPLE = re.compile(r"(?:^|[/_.-])(?:examples?|samples?|templates?)[/_.-]", re.IGNORECASE)
_REACH = 2000


def is_material(file: str) -> bool:
    """What is copied into the user's project, where its gaps are filled and its links lead elsewhere."""
    is_program = file.startswith(("scripts/", "bin/")) and not _SAMPLE.search(file.rpartition("/")[0] + "/")
    return not is_program and (component_of(file) == "templates" or _SAMPLE.search(file) is not None)


def is_illustration(page: Page, offset: int) -> bool:
    """Whether the sentence offers what stands there as an example."""
    return _ILLUSTRATION.search(page.before(offset)) is not None


def is_given_as_example(page: Page, offset: int) -> bool:
    """Surer than `is_illustration`: the words just before it say so."""
    return _FOR_EXAMPLE.search(page.before(offset)) is not None


def is_stand_in(path: str) -> bool:
    return _STAND_IN.search(path) is not None


def may_be_absent(page: Page, end: int) -> bool:
    """As in "if `assets/a.md` exists", or "a `references/b.md` would be helpful"."""
    return _MAY_BE_ABSENT.match(page.after(end)) is not None


def is_listed_to_be_made(page: Page, offset: int) -> bool:
    """Whether it is in a list after words such as "Move the details to:"."""
    *above, own = page.text[max(offset - _REACH, 0) : offset].split("\n")
    lead = next((each for each in reversed(above) if each.strip() and not _LIST_ITEM.match(each)), "")
    return bool(_LIST_ITEM.match(own) and _TO_BE_MADE.search(lead))


def is_run_elsewhere(page: Page, offset: int) -> bool:
    """Whether its code block shows a good or a bad practice, or has moved to another folder or machine."""
    if not (block := page.block_at(offset)):
        return False
    start = block.opening.start
    lead = page.text[max(start - _REACH, 0) : start].rstrip().rpartition("\n")[2]
    return bool(_SHOWS_A_PRACTICE.search(lead) or _LEAVES_THE_SKILL.search(page.text, start, offset))


def follows_a_clone(page: Page, offset: int) -> bool:
    return _CLONE.search(page.text, 0, offset) is not None


def teaches_plugins(description: str) -> bool:
    """Then `${CLAUDE_PLUGIN_ROOT}` stands for the reader's plugin, and not for the skill's own."""
    return _AUTHORING.search(description) is not None
