"""The commands in shell text as manuals write it: with prompts, `<placeholders>` and `[--optional]` parts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile

from skillkeeper.skills.snippets import code_blocks, code_spans

SHELLS = ("bash", "sh", "shell", "zsh", "console", "shell-session", "terminal")
PLACEHOLDER = r"<(?![<(&\s])[^<>\n]{1,80}(?<!\s)(?<!\s[12&])>"

_SUBSTITUTION = r"\$\((?:[^()]|\((?:[^()]|\([^()]{0,500}+\)){0,500}+\)){0,2000}+\)"
_PART = (
    rf"""'[^']{{0,4000}}+'|"(?:{_SUBSTITUTION}|[^"\\]|\\.){{0,4000}}+"|{_SUBSTITUTION}|`[^`\n]{{0,500}}+`"""
    rf"|\$\{{[^{{}}\n]{{0,200}}+\}}|{PLACEHOLDER}|\\[^\n]"
)
_TOKEN = re.compile(
    r"(?P<skipped>[^\S\n]++|\\[^\S\n]*+(?:\#[^\n]*+)?\n|\#[^\n]*+)"
    r"|<<-?[ \t]*+\\?[\"']?(?P<heredoc>[A-Za-z_][\w-]*+)[\"']?"
    rf"|(?P<redirect>(?!{PLACEHOLDER})(?:[\d&]?>>?|<<<|<)(?:&[\d-]|(?!\()[ \t]*+(?:{_PART}|[^\s;&|()<>])*+))"
    r"|(?P<separator>[\n;&|()])"
    r"|(?P<optional>\[-(?:[^\[\]\n]|\[[^\[\]\n]{0,80}+\]){1,200}+\](?:\.\.\.)?(?!\S))"
    rf"|(?P<word>(?:{_PART}|[\[{{][\w.-]{{1,40}}+(?:\|[\w.-]{{1,40}}+){{1,20}}+[\]}}]|[^\s;&|()<>\\])++)",
    re.DOTALL,
)
_QUOTING = re.compile(rf"""({_SUBSTITUTION})|'([^']*+)'|"((?:[^"\\]|\\.)*+)"|\\(.)""", re.DOTALL)
_LITERAL_OR_SUBSTITUTION = re.compile(rf"^'[^']*+'|({_SUBSTITUTION})")
_PROMPT = re.compile(r"[ \t]*+[$%❯] (?=\S)")  # noqa: RUF001
_PREAMBLE = re.compile(r"(?:[A-Za-z_]\w*+\+?=.*|if|then|elif|else|while|until|do|time|[!{])\Z", re.DOTALL)
_NOT_A_PROGRAM = ("fi", "done", "esac", "}", "for", "case")
_DEEPEST = 3


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    """Without quotes and redirections. `[--out FILE]` gives `--out` and `FILE`; `<a file>` is one word."""
    line: int
    """Where it starts."""
    text: str
    """As it is written."""


def commands_in(source: str, first_line: int = 1) -> list[Command]:
    """The simple commands, those in `$(...)` included. Where there are prompts, other lines are output."""
    return list(_commands(_without_prompts(source.replace("\r\n", "\n")), first_line, _DEEPEST))


def documented_commands(page: str) -> list[Command]:
    """From shell blocks, blocks with no language and inline code. Not all of the last two are commands."""
    snippets = [each for each in (*code_blocks(page), *code_spans(page)) if each.language in ("", *SHELLS)]
    commands = [command for each in snippets for command in commands_in(each.text, each.line)]
    return sorted(commands, key=lambda each: each.line)


def _without_prompts(source: str) -> str:
    lines = source.split("\n")
    if not any(map(_PROMPT.match, lines)):
        return source
    kept = [""]
    for line in lines:
        prompt = _PROMPT.match(line)
        kept.append(line[prompt.end() :] if prompt else line.removeprefix(">") * kept[-1].endswith("\\"))
    return "\n".join(kept[1:])


def _commands(source: str, line: int, depth: int) -> Iterator[Command]:
    counted = 0
    for tokens in _sentences(source):
        line, counted = line + source.count("\n", counted, tokens[0].start()), tokens[0].start()
        said = list(dropwhile(lambda each: _PREAMBLE.match(each[0]), tokens))
        words = tuple(word for token in said for word in _words(token))
        if words and words[0] not in _NOT_A_PROGRAM:
            first = line + source.count("\n", counted, said[0].start())
            yield Command(words, first, source[said[0].start() : said[-1].end()])
        for token in tokens if depth else ():
            for inner in _LITERAL_OR_SUBSTITUTION.finditer(token[0]):
                if inner[1] and not inner[1].startswith("$(("):
                    start = token.start() + inner.start()
                    line, counted = line + source.count("\n", counted, start), start
                    yield from _commands(inner[1][2:-1], line, depth - 1)


def _sentences(source: str) -> Iterator[list[re.Match[str]]]:
    """The tokens between one separator and the next."""
    at, tokens, heredocs = 0, list[re.Match[str]](), list[str]()
    while token := _TOKEN.search(source, at):
        at = token.end()
        if token.lastgroup in ("word", "optional"):
            tokens.append(token)
        elif token.lastgroup == "heredoc":
            heredocs.append(token["heredoc"])
        elif token.lastgroup == "separator" and tokens:
            yield tokens
            tokens = []
        while token[0] == "\n" and heredocs:
            end = re.compile(rf"^[ \t]*+{heredocs.pop(0)}\b", re.MULTILINE).search(source, at)
            at = end.end() if end else len(source)
    if tokens:
        yield tokens


def _words(token: re.Match[str]) -> list[str]:
    if token.lastgroup == "optional":
        return re.findall(rf"(?:{PLACEHOLDER}|[^\s\[\]|])+", token[0].removesuffix("..."))
    return [_QUOTING.sub(lambda quoted: quoted[quoted.lastindex or 0], token[0])]
