"""Rendering the page. It has no script, and its policy lets it load nothing but its own style sheet."""

import base64
import hashlib
from pathlib import Path
from typing import get_args

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup

from skillkeeper.progress import counted
from skillkeeper.publish import cautions, searches
from skillkeeper.publish.markdown import place_of
from skillkeeper.publish.report import charts
from skillkeeper.publish.report.cases import outcomes_in
from skillkeeper.publish.report.contents import MOST_LISTED, Contents
from skillkeeper.publish.report.differences import diff_files
from skillkeeper.publish.report.stages import Stages
from skillkeeper.publish.report.steps import Fork
from skillkeeper.publish.report.text import prose, visible, web_address
from skillkeeper.redaction import redacted
from skillkeeper.state.case_reports import CaseOutcome
from skillkeeper.state.endings import label_of
from skillkeeper.state.rounds import REJECTIONS
from skillkeeper.templates import shortened

TEMPLATES = Path(__file__).with_name("templates")
STYLE_SHEETS = ("page.css", "round.css", "cases.css")
DETAIL_BYTES = 4_000_000
"""Skills come in the order of their need, and those after this much get lines in place of details."""
NEEDS = {
    "review": "change to review",
    "answer": "question to answer",
    "fix": "fault to fix",
    "unblock": "held up",
    "look": "worth a look",
    "recheck": "changed since it was checked",
    "nothing": "needs nothing",
}
LABELS = {**NEEDS, "unscored": "not scored", "untried": "not tried yet", "proposed": "to review"}
VERSIONS = {
    "none": "Without the skill",
    "original": "With the skill as it was",
    "trial": "With an edit that was tried",
    "edited": "With the edit",
    "earlier": "With the earlier version",
    "current": "With the skill",
}
TONES = {
    **dict.fromkeys(("accepted", "all_pass", "passed", "audited", "fixed"), "good"),
    **dict.fromkeys(("merged", "restored"), "merged"),
    **dict.fromkeys(("proposed", "reopened", "drafted", "review"), "open"),
    **dict.fromkeys(
        (*REJECTIONS, "closed", "reverted", "failed", "error", "reproduced", "broken", "fix"), "bad"
    ),
    **dict.fromkeys(("budget", "over_budget", "outage", "undecided", "unscored"), "warn"),
    **dict.fromkeys(("too_few_cases", "worn_cases", "no_recovery", "quoted", "answer", "unblock"), "warn"),
}


def page_of(contents: Contents) -> str:
    style = "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in STYLE_SHEETS)
    style += "".join(map(_filter_rule, (*get_args(CaseOutcome), *NEEDS)))
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    environment = _environment()
    sections, in_brief = _sections(contents, environment.get_template("skill.html.j2"))
    page = environment.get_template("page.html.j2").render(
        contents=contents, sections=sections, in_brief=in_brief, style=Markup(style), style_hash=style_hash
    )
    return visible(page)


def _sections(contents: Contents, template: Template) -> tuple[list[Markup], int]:
    """Each skill's part of the page, and how many of them are without details."""
    sections, size, in_brief = [], 0, 0
    for story in (each for each in contents.stories if each.has_history):
        has_room = contents.is_whole or size < DETAIL_BYTES
        section = template.render(story=story, bank_web=contents.heading.web, has_room=has_room)
        sections.append(Markup(section))
        size, in_brief = size + len(section.encode()), in_brief + (not has_room)
    return sections, in_brief


def _filter_rule(kind: str) -> str:
    """A filter's chosen button hides items of other kinds, and groups that have none of its kind."""
    wanted = f'[data-kind="{kind}"]'
    others = f":is(.item:not({wanted}), .group:not(:has({wanted})))"
    return f'.filtered:has(> .filters [value="{kind}"]:checked) {others} {{ display: none; }}\n'


def _environment() -> Environment:
    """Prompts and Markdown are rendered without escaping, so the page has an environment of its own."""
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(charts=charts, cautions=cautions, searches=searches, Fork=Fork, Stages=Stages)
    environment.globals.update(outcomes_in=outcomes_in, VERSIONS=VERSIONS, MOST_LISTED=MOST_LISTED)
    environment.filters.update(
        label=lambda outcome: LABELS.get(outcome) or label_of(outcome),
        shortened=shortened,
        prose=prose,
        place=place_of,
        redacted=redacted,
        web_address=web_address,
        diff_files=diff_files,
        tone=lambda outcome: TONES.get(outcome, "plain"),
        percent="{:.0%}".format,
        points=lambda change: f"{100 * change:+.0f}".replace("-", "−"),
        day="{:%Y-%m-%d}".format,
        grouped="{:,}".format,
        counted=counted,
        dollars=lambda usd: f"${usd:,.2f}" if usd >= 0.01 or not usd else "<$0.01",
    )
    return environment
