"""The words of a proposal: its title, its commit messages and the pull request's body."""

import re
import textwrap
from collections.abc import Sequence
from urllib.parse import quote

from skillkeeper.cases.stock import Stock
from skillkeeper.publish.inert import code, inert, plain
from skillkeeper.publish.markdown import MAX_BODY, markdown
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.state.bank import Origin
from skillkeeper.state.rounds import Round

MAX_TITLE = 100


def title_of(rounds: Sequence[Round]) -> str:
    changes = "; ".join(each.proposal.title.rstrip(".") for each in rounds if each.proposal)
    title = plain(f"skillkeeper({rounds[0].setup.skill}): {changes}")
    return textwrap.shorten(title, MAX_TITLE, placeholder=" ...")


def commit_message(accepted: Round) -> str:
    proposal, measured = accepted.proposal, accepted.measurement
    assert proposal is not None
    assert measured is not None
    origins = (
        origin
        for name, entry in accepted.experience.items()
        if name in proposal.sources
        for origin in entry.origins
    )
    trailers = [
        ("Round", accepted.id),
        ("Skill", accepted.setup.skill_id),
        ("Held-Out", f"{measured.before:.0%} -> {measured.after:.0%} on {measured.cases} cases"),
        *(
            ("Edit", f"{s.edit.operation} {plain(s.edit.file)} from {', '.join(s.sources)}")
            for s in proposal.edits
        ),
        *(("Experience", commit) for commit in dict.fromkeys(o.link() or o.commit for o in origins)),
    ]
    why = textwrap.fill(plain(f"Problem: {proposal.problem} Change: {proposal.change}"), 72)
    return f"{title_of([accepted])}\n\n{why}\n\n" + "".join(
        f"Skillkeeper-{key}: {value}\n" for key, value in trailers
    )


def cases_title(stock: Stock) -> str:
    title = plain(f"skillkeeper({stock.skill.name}): Add model-written eval cases")
    return textwrap.shorten(title, MAX_TITLE, placeholder=" ...")


def cases_message(stock: Stock) -> str:
    trailers = "".join(f"Skillkeeper-Draft: {each.id}\n" for each in stock.pending)
    return f"{cases_title(stock)}\n\n{trailers}"


def cases_section(stock: Stock, with_edits: bool) -> str:
    return markdown("cases", stock=stock, with_edits=with_edits) if stock.additions else ""


def body_of(rounds: Sequence[Round], stock: Stock, branch: str, base: str, web: str | None) -> str:
    """`web` is the repository's address, when it has one to link to."""
    drafted = {case.id for case in stock.cases}

    def commit_link(origin: Origin) -> str:
        if link := origin.link(web):
            return f"[{inert(origin.label)}]({link})"
        return inert(f"{origin.label} in {origin.source}" if origin.source else origin.label)

    def case_link(case: str, is_query: bool) -> str:
        setup = rounds[0].setup
        usual = f"{setup.path}/{setup.query_file if is_query else EVAL_FILE}".removeprefix("./")
        # A signed commit gets another id, so a drafted case is linked by its branch.
        place = quote(f"{branch if case in drafted else base}/{setup.case_files.get(case, usual)}")
        return f"[{code(case)}]({quote(web, safe=':/')}/blob/{place})" if web else code(case)

    values = {
        "rounds": rounds,
        "drafted": cases_section(stock, with_edits=True),
        "branch": branch,
        "base": base,
        "commit_link": commit_link,
        "case_link": case_link,
    }
    for detail in (2, 1, 0):
        if len(body := markdown("body", detail=detail, **values)) <= MAX_BODY:
            break
    return body[:MAX_BODY]


def unfolded_part(body: str) -> str:
    """For a terminal: without the folded HTML, or the closing words on what a forge's buttons do."""
    return re.sub(r"(?ms)^<details>.*?^</details>\n+", "", body.rsplit("**Merge** to adopt", 1)[0]).rstrip()
