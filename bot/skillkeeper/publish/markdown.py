"""Rendering what is posted."""

import shlex

from skillkeeper.publish import evidence
from skillkeeper.publish.inert import code, inert, preformatted, verbatim
from skillkeeper.state.endings import label_of
from skillkeeper.state.findings import Passage
from skillkeeper.templates import ENVIRONMENT, render

# GitHub's limit is 65,536 characters, and it has refused bodies of 60,000.
MAX_BODY = 58_000


def place_of(passage: Passage) -> str:
    return passage.file[:200] + (f":{passage.line}" if passage.line else "")


ENVIRONMENT.filters.update(
    checks=evidence.checks,
    inert=inert,
    label=label_of,
    place=place_of,
    code=code,
    preformatted=preformatted,
    verbatim=verbatim,
    shell_word=shlex.quote,
)


def markdown(template: str, /, **values: object) -> str:
    return render(f"publish/templates/{template}.md", evidence=evidence, **values)
