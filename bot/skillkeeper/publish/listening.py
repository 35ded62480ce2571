"""Turning what maintainers did into feedback in the ledger."""

import re
from collections.abc import Iterator, Sequence

from skillkeeper.git.repository import Repository
from skillkeeper.history.diffs import diff_for_distilling
from skillkeeper.history.records import History
from skillkeeper.publish.markers import is_marked
from skillkeeper.publish.reverted_fixes import reverted_fixes
from skillkeeper.publish.sightings import Sighting, Thread
from skillkeeper.publish.site import Site
from skillkeeper.redaction import redacted
from skillkeeper.skills.discovery import SkillFolder, skill_at
from skillkeeper.skills.edits import changes_between
from skillkeeper.skills.layout import is_eval_file
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import State
from skillkeeper.templates import shortened

MAX_TEXT = 2000
_COMMAND = re.compile(
    r"(?:\A|\n) {0,3}/skillkeeper[ \t]+(revise(?=\s+\S)|retest|ignore)\b(.*)", re.DOTALL | re.IGNORECASE
)


def record_feedback(state: State, events: Sequence[Feedback]) -> None:
    skill_ids = {event.skill_id for event in events}
    known = {(each, event.key) for each in skill_ids for event in Ledger.of(each, state).feedback}
    state.add("Record feedback", *(event for event in events if (event.skill_id, event.key) not in known))


def heard_on_forge(
    site: Site, sighting: Sighting, ledger: Ledger, folder: SkillFolder | None
) -> Iterator[Feedback]:
    """`folder` is the skill on the base, if it is still there."""
    for thread in sighting.threads:
        yield from _fate(sighting, thread, ledger)
    yield from _comments(site, sighting)
    if (
        sighting.is_held
        and sighting.tip
        and not sighting.of_cases
        and (key := f"pushed:{sighting.tip}") not in {e.key for e in ledger.feedback}
    ):
        text = _their_version(site, sighting.tip, folder.path) if folder else ""
        yield Feedback(skill_id=sighting.skill_id, key=key, kind="pushed", text=kept_text(text))


def seen_in_history(
    repository: Repository, history: History, skill_id: str, ledger: Ledger, folder: SkillFolder | None
) -> Iterator[Feedback]:
    """Reverts of our changes, and maintainers' own changes since we first proposed one."""
    audits = (each for each in ledger.audits if any(found.fix for found in each.findings))
    if not (times := [*(each.at for each in ledger.accepted), *(each.at for each in audits)]):
        return
    known = {event.key: event for event in ledger.feedback}
    updates = [update for update in history.updates if update.skill_id == skill_id]
    if folder and ledger.fixes.ever_proposed:
        yield from reverted_fixes(repository, folder, updates, ledger.fixes)
    after_ours = False
    for update in (each for each in updates if each.kind in ("substantive", "duplicate", "sweep")):
        is_later = after_ours or update.time > min(times).timestamp()
        if update.by_bot and update.reverted and (key := f"reverted:{update.commit}") not in known:
            landed = set(diff_for_distilling(repository, update).text.splitlines())
            if rounds := tuple(each.id for each in ledger.accepted if _changed_lines(each.diff) & landed):
                yield Feedback(skill_id=skill_id, key=key, kind="reverted", rounds=rounds)
        elif not update.reverted and (revert := known.get(f"reverted:{update.commit}")):
            yield Feedback(
                skill_id=skill_id, key=f"restored:{update.commit}", kind="restored", rounds=revert.rounds
            )
        elif is_later and not update.by_bot and (key := f"edited:{update.commit}") not in known:
            text = diff_for_distilling(repository, update).text
            yield Feedback(skill_id=skill_id, key=key, kind="edited", text=kept_text(text))
        after_ours |= update.by_bot


def _fate(sighting: Sighting, thread: Thread, ledger: Ledger) -> Iterator[Feedback]:
    pull, rounds = thread.pull, thread.rounds
    earlier = [each for each in ledger.feedback if each.pull == pull.number and each.rounds]
    if not rounds and thread is sighting.threads[-1] and not sighting.of_cases:
        # Someone has rewritten the body, marker and all.
        rounds = earlier[-1].rounds if earlier else _undecided(sighting, thread, ledger)
    kind = "reopened" if pull.state == "open" else pull.state
    # After we have withdrawn one, a close is a maintainer's only if one of them reopened it in between.
    phase, at_first = ("withdrawn", "closed") if thread.was_withdrawn else ("proposed", "reopened")
    if rounds and kind != [at_first, *(each.kind for each in earlier if each.key.startswith(phase))][-1]:
        key = f"{phase}:{pull.number}:{kind}:{len(earlier)}"
        yield Feedback(skill_id=sighting.skill_id, key=key, kind=kind, rounds=rounds, pull=pull.number)


def _undecided(sighting: Sighting, thread: Thread, ledger: Ledger) -> tuple[str, ...]:
    audits = [each for each in ledger.audits if each.at.replace(microsecond=0) <= thread.pull.updated]
    findings = audits[-1].findings if audits and not sighting.shortening else ()
    fixes = (each.fix.id for each in findings if each.fix and not each.withheld)
    rounds = (each.id for each in ledger.pending(sighting.shortening))
    return *(name for name in fixes if name not in ledger.fixes.fates), *rounds


def _comments(site: Site, sighting: Sighting) -> Iterator[Feedback]:
    """Only people with write access are heard: anyone can comment on a public pull request."""
    posts = [
        (post, key, thread.pull.number) for thread in sighting.threads for key, post in thread.posts.items()
    ]
    for post, key, pull in sorted(posts, key=lambda each: (each[0].at, each[0].number)):
        if post.body.strip() and not is_marked(post.body) and site.forge.may_write(post.author):
            command = _COMMAND.search(post.body)
            kind, text = (command[1].lower(), command[2]) if command else ("comment", post.body)
            if is_eval_file(post.path) or (sighting.of_cases and not command):
                # Its words may quote a held-out case, and would reach proposers. Two commands need none.
                if kind not in ("retest", "ignore"):
                    continue
                text = ""
            event = {
                "skill_id": sighting.skill_id,
                "shortening": sighting.shortening,
                "key": key,
                "pull": pull,
            }
            yield Feedback.model_validate({**event, "kind": kind, "text": kept_text(text)})


def _their_version(site: Site, tip: str, path: str) -> str:
    before, after = (skill_at(site.repository, commit, path) for commit in (site.base_tip, tip))
    return "".join(change.patch for change in changes_between(before, after)) if before and after else ""


def _changed_lines(diff: str) -> set[str]:
    return {line for line in diff.splitlines() if re.match(r"[+-](?!\+\+ |-- ).*\w", line)}


def kept_text(text: str) -> str:
    return shortened(redacted(text.strip()), MAX_TEXT)
