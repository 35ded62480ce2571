"""Rendering the page. It has no script, and its policy lets it load nothing but its own style sheet."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from skillkeeper.publish import cautions, searches
from skillkeeper.publish.markdown import place_of
from skillkeeper.publish.report import charts
from skillkeeper.publish.report.contents import Contents
from skillkeeper.publish.report.differences import diff_files
from skillkeeper.publish.report.stages import Stages
from skillkeeper.publish.report.steps import Fork
from skillkeeper.publish.report.text import prose, visible, web_address
from skillkeeper.redaction import redacted
from skillkeeper.state.rounds import REJECTIONS

TEMPLATES = Path(__file__).with_name("templates")
STYLE_SHEETS = ("page.css", "round.css")
TONES = {
    **dict.fromkeys(("accepted", "all_pass", "passed", "audited"), "good"),
    **dict.fromkeys(("merged", "restored"), "merged"),
    **dict.fromkeys(("proposed", "reopened"), "open"),
    **dict.fromkeys((*REJECTIONS, "closed", "reverted", "failed", "error", "reproduced"), "bad"),
    **dict.fromkeys(("budget", "over_budget", "outage", "undecided"), "warn"),
    **dict.fromkeys(("too_few_cases", "worn_cases", "no_recovery", "quoted"), "warn"),
}


def page_of(contents: Contents) -> str:
    style = "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in STYLE_SHEETS)
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    template = _environment().get_template("page.html.j2")
    return visible(template.render(contents=contents, style=Markup(style), style_hash=style_hash))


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
    environment.filters.update(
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
        counted=lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
        dollars=lambda usd: f"${usd:,.2f}" if usd >= 0.01 or not usd else "<$0.01",
    )
    return environment
