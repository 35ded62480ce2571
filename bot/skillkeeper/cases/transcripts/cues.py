"""Reading intent without a model: which skill a call loads, and what a user's next message is."""

import re
from typing import Any

_SKILL_TOOLS = ("skill", "load_skill", "use_skill", "activate_skill", "read_skill", "skill_view")
_SKILL_FILE = re.compile(r"(?<![\w.*-])(\w[\w.-]*)[/\\]+SKILL\.md")
_READING_COMMAND = re.compile(r"\b(?:cat|sed|head|less|bat|nl|Get-Content|view)\b[^|;&>\n]{0,1000}")
_READING_TOOL = re.compile(r"read|view|open", re.IGNORECASE)
_WRITING_TOOL = re.compile(r"write|edit$|patch|file_change", re.IGNORECASE)

_CORRECTS = re.compile(
    r"""\A\W*(?:no+(?!\s+(?:problem|worries|need|thank))|nope|nah|wait|stop|wrong|actually|but|not)\b(?!-)
    | \b(?:that|this|it)(?:'?s|\s+is|\s+was|\s+looks)\s+(?:still\s+)?(?:wrong|incorrect|broken|not)\b
    | \b(?:is|are|was|were)\s+(?:wrong|incorrect|missing)\b | \bthe\s+wrong\b | \bnot\s+(?:quite|what\s+i)\b
    | \byou(?:'ve|\s+have)?\s+(?:just\s+)?(?:forgot|missed|broke|ignored|skipped|left\s+out|misunderstood
        |didn'?t|did\s+not|haven'?t|should|shouldn'?t|must|were\s+supposed)
    | \bi\s+(?:said|told\s+you|asked|meant)\b | \bwhy\s+(?:did|are|have|didn'?t)\s+you\b
    | \b(?:doesn'?t|does\s+not|didn'?t|did\s+not|isn'?t|not)\s+(?:seem\s+to\s+)?work
    | \bstill\s+(?:not|fail|broken|wrong|doesn|does\s+not|see|get)
    | \bshould(?:\s+not|n'?t|\s+have\s+been)\b | \binstead\b | \b(?:undo|revert)\s+(?:that|this|it)\b
    | \b(?:we|please)\s+(?:never|always|don'?t)\b | \A\W*(?:don'?t|do\s+not|never|always)\b
    | \A[^.?!\n]{1,80},\s+not\s""",
    re.IGNORECASE | re.VERBOSE,
)
_ASSENTS = re.compile(
    r"\W*(?:y|yes|yeah|yep|ok|okay|sure|continue|proceed|go ahead|go on|do it|thanks|thank you)\b",
    re.IGNORECASE,
)
_OPENING = 300
_SHORT_ANSWER = 120
_SHORT_ASSENT = 40


def skills_loaded(tool: str, arguments: Any, text: str) -> list[str]:
    """`text` is the arguments as one string."""
    if tool.lower() in _SKILL_TOOLS:
        fields = arguments if isinstance(arguments, dict) else {"name": arguments}
        names = (fields.get(key) for key in ("skill", "name", "skill_name", "command"))
        return [name for name in names if isinstance(name, str) and name.strip()][:1]
    if "SKILL.md" not in text or _WRITING_TOOL.search(tool):
        return []
    return _SKILL_FILE.findall(
        text if _READING_TOOL.search(tool) else " ".join(_READING_COMMAND.findall(text))
    )


def skills_edited(tool: str, text: str) -> list[str]:
    """Whoever edits a skill has read it without following it."""
    return _SKILL_FILE.findall(text[:_OPENING]) if _WRITING_TOOL.search(tool) else []


def bare_name(skill: str) -> str:
    """A plugin's skill is called as `plugin:name`."""
    return " ".join(skill.split()).lstrip("/$").rpartition(":")[2][:64]


def corrects(message: str, after_question: bool) -> bool:
    """A short "no" to the agent's question is only an answer."""
    opening = message[:_OPENING].replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    is_answer = after_question and len(message.split()) <= 3
    return not is_answer and bool(_CORRECTS.search(opening))


def carries_on(message: str, after_question: bool) -> bool:
    return assents(message) or (
        after_question and (len(message) < _SHORT_ANSWER or bool(_ASSENTS.match(message)))
    )


def assents(message: str) -> bool:
    return len(message) < _SHORT_ASSENT and bool(_ASSENTS.match(message))


def asks(reply: str) -> bool:
    return "?" in reply[-_OPENING:]
