"""The rules that need no model. The config, ignore comments, SARIF and the reference all read this table."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

ALL = "all"
"""In place of a rule's name: every rule but `secret`, which must be named."""


@dataclass(frozen=True)
class Rule:
    name: str
    severity: Literal["error", "warning", "either"]
    """`either` is an error where the fault is certain, and otherwise a warning."""
    meaning: str
    """Whole sentences, in Markdown."""
    fixable: bool = False
    """Whether it is mended with no model where the repair is certain: by `check --fix`, or by `evolve`."""
    housekeeping: bool = False
    """It is no fault in what the skill tells an agent, so `audit` and `evolve` leave it to `check`."""


# The most important first: what leaks, then what stops a skill loading, working, being chosen, being kept.
CHECK_RULES = (
    Rule(
        "secret",
        "either",
        "A file holds what looks like a real key or token. It is a warning in tests and evals. "
        "The key is never printed.",
    ),
    Rule(
        "unreadable",
        "error",
        "SKILL.md cannot be read. It is not UTF-8, does not start with front matter, or is too large.",
    ),
    Rule(
        "limit",
        "either",
        "The skill's folder is too large or too deep to check. "
        "It is a warning when one file cannot be read, such as a Git LFS pointer.",
        housekeeping=True,
    ),
    Rule("file-name", "either", "A skill's file is called `skill.md` or the like, so agents miss it."),
    Rule(
        "name",
        "error",
        "The name is missing, or is not 1 to 64 lower-case letters, digits and single inner hyphens.",
        fixable=True,
    ),
    Rule("description", "error", "The description is missing, is not text, or is over 1,024 characters."),
    Rule(
        "yaml",
        "warning",
        "Strict clients reject the front matter, as they do for an unquoted `: ` or a field given twice.",
        fixable=True,
    ),
    Rule(
        "load-time-syntax",
        "either",
        "SKILL.md means only to show syntax that Claude Code acts on when it loads the skill. "
        "That is a command after `!`, `$ARGUMENTS`, or awk's `$1` in a skill that takes arguments.",
    ),
    Rule("conflict-marker", "error", "A file holds the markers of an unfinished merge."),
    Rule("script-syntax", "error", "A Python, shell, JavaScript or TypeScript script does not parse."),
    Rule(
        "undefined-name",
        "either",
        "A Python script uses a name that it never defines or imports. "
        "It is a warning if the name is only a type that is never evaluated.",
        fixable=True,
    ),
    Rule("missing-script", "either", "The text names a script that is not in the skill.", fixable=True),
    Rule(
        "unknown-option",
        "either",
        "A documented command gives a script an option that it does not have. "
        "`audit` also tries the commands of installed programs.",
        fixable=True,
    ),
    Rule(
        "not-executable",
        "error",
        "A command runs one of the skill's scripts directly, and the file is not executable.",
        fixable=True,
    ),
    Rule(
        "unset-variable",
        "either",
        "A path starts with a variable that neither a client nor the skill sets, "
        "such as `${CLAUDE_SKILL_ROOT}`.",
        fixable=True,
    ),
    Rule(
        "home-path",
        "either",
        "A path leads into one person's home folder. It is an error if it ends in one of the skill's files.",
        fixable=True,
    ),
    Rule("dead-link", "either", "A Markdown link leads to a file that does not exist.", fixable=True),
    Rule("dead-path", "either", "The text names a file of the skill that does not exist.", fixable=True),
    Rule(
        "unclosed-fence",
        "either",
        "A code block is never closed, so the text after it reads as code. "
        "It is a warning if no text follows.",
    ),
    Rule(
        "snippet-syntax",
        "either",
        "A code block does not parse because of a slip, such as an open quote or a missing comma.",
    ),
    Rule("missing-skill", "warning", "The text sends the agent to a skill that is not in the repository."),
    Rule("script-line-ends", "warning", "A script's `#!` line ends in CRLF, so it cannot be run directly."),
    Rule(
        "field-type",
        "warning",
        "A field of the front matter has the wrong YAML type. "
        "For example, `argument-hint: [file]` is a list, and should be text.",
        fixable=True,
    ),
    Rule(
        "at-reference",
        "warning",
        "One of the skill's files is named as `@file`, which only some clients understand.",
        fixable=True,
    ),
    Rule(
        "undeclared-tool",
        "warning",
        "SKILL.md calls an MCP server's tools, and neither it nor a `.mcp.json` says that it needs a server.",
    ),
    Rule(
        "hidden-character",
        "warning",
        "A file holds a character that reviewers cannot see. Emoji and a leading BOM are fine.",
        fixable=True,
    ),
    Rule("evals", "error", "An eval file is malformed, or has a misspelt key.", housekeeping=True),
    Rule("description-cut", "warning", "An unquoted ` #` turns the rest of the description into a comment."),
    Rule(
        "description-collision",
        "warning",
        "Two descriptions are so alike that an agent cannot choose between the skills. "
        "They share 60% of their words, and no proper noun or word of either name tells them apart.",
        housekeeping=True,
    ),
    Rule(
        "drifted-copy",
        "warning",
        "Two copies of one skill no longer say the same. If a build makes them differ, `exclude` them.",
        housekeeping=True,
    ),
    Rule(
        "evals-misplaced",
        "warning",
        "The skill has no cases, but has an `evals.json` in a place where none is read.",
        housekeeping=True,
    ),
    Rule(
        "evals-skipped",
        "warning",
        "An eval case is left out, or has a key that is not read.",
        housekeeping=True,
    ),
    Rule("name-folder", "warning", "The skill's name is not its folder's.", housekeeping=True),
    Rule("compatibility", "warning", "The `compatibility` field is over 500 characters.", housekeeping=True),
    Rule(
        "nested-fence",
        "warning",
        "A code block holds another with a fence of the same length, so it ends early.",
        housekeeping=True,
    ),
    Rule(
        "ignore-comment",
        "warning",
        "A `skillkeeper-disable` comment is misspelt, or names a rule that does not exist.",
        housekeeping=True,
    ),
    Rule(
        "length",
        "warning",
        "SKILL.md is over 500 lines, or its body is over about 5,000 tokens.",
        housekeeping=True,
    ),
)

# `audit` finds these by trying the skill's code in the sandbox. An error is a fault that it reproduced.
AUDIT_RULES = (
    Rule("missing-module", "either", "The code imports a module that its package lacks.", fixable=True),
    Rule(
        "missing-name",
        "either",
        "The code uses a function, attribute or export that does not exist.",
        fixable=True,
    ),
    Rule(
        "unknown-argument",
        "either",
        "A call passes a keyword argument that the function does not take.",
        fixable=True,
    ),
    Rule("wrong-arguments", "either", "A call or a command has too many arguments, or too few."),
    Rule("start-up-crash", "either", "One of the skill's scripts crashes as it starts."),
    Rule(
        "unknown-subcommand",
        "either",
        "A documented command uses a subcommand that the program does not have.",
        fixable=True,
    ),
    Rule(
        "unknown-choice",
        "either",
        "A documented command gives a script a value that it does not accept.",
        fixable=True,
    ),
    Rule("missing-option", "either", "A documented command leaves out an option that the script requires."),
    Rule("clashing-options", "either", "A documented command gives two options that exclude each other."),
    Rule(
        "deprecated",
        "either",
        "The skill uses a name, option or package that its makers have deprecated.",
        fixable=True,
    ),
    Rule("unknown-package", "warning", "The skill installs a package that the registry does not have."),
)

RULES = {rule.name: rule for rule in (*CHECK_RULES, *AUDIT_RULES)}


def why_unknown(name: str) -> str:
    """Empty if it names a rule, or all of them."""
    if name in RULES or name == ALL:
        return ""
    near = get_close_matches(name.lower(), [*RULES, ALL], n=1)
    hint = f"Did you mean `{near[0]}`?" if near else "docs/reference/rules.md lists them."
    return f"There is no rule `{name}`. {hint}"


def names_cover(names: tuple[str, ...], rule: str) -> bool:
    return rule in names or (ALL in names and rule != "secret")
