import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.approvals import Approvals
from skillkeeper.cli.invocation import COUNT, invocation, json_flag, show_json
from skillkeeper.errors import BudgetError, OutsideError, UsageError

if TYPE_CHECKING:
    from skillkeeper.models.budget import Usage

EXAMPLES = """\b
Examples:
  skillkeeper import --no-model
  skillkeeper import logs/ --limit 10
  skillkeeper import --approve ID
"""


@click.command("import", epilog=EXAMPLES)
@click.argument("arguments", nargs=-1, metavar="[PATH]...")
@click.option(
    "--unattended", is_flag=True, help="Also read headless and sub-agent runs, which nobody watched."
)
@click.option("--no-model", is_flag=True, help="Only count failures and keep the evidence. Nothing is sent.")
@click.option("--limit", type=COUNT, default=20, metavar="N", help="The most failures that a model reads.")
@click.option("--approve", is_flag=True, help="Accept the cases whose ids are given in place of paths.")
@click.option("--decline", is_flag=True, help="Turn those cases down, and show them no more.")
@json_flag
def import_(
    arguments: tuple[str, ...],
    unattended: bool,
    no_model: bool,
    limit: int,
    approve: bool,
    decline: bool,
    as_json: bool,
) -> None:
    """Turn failures in real agent transcripts into cases.

    With no PATH it reads this repository's Claude Code and Codex sessions. Secrets are removed, and no case
    enters the repository until you approve it.
    """
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository

    if (approve and decline) or ((approve or decline) and not arguments):
        raise UsageError("Give either --approve or --decline, with ids.", "`skillkeeper import` shows them.")
    called = invocation(as_json)
    repository = Repository(called.folder)
    job = _Import(repository, Config.load(repository.root), called.json)
    job.told |= {"notes": [], "new_skills": [], "spend": {}}
    has_model = bool(job.config.models.writer or job.config.models.teacher) and not no_model
    if approve or decline:
        job.rule_on(arguments, approve)
    else:
        job.read([called.folder / Path(each).expanduser() for each in arguments], unattended)
        if has_model:
            job.suggest(limit)
        elif not no_model:
            job.say("To turn these into cases, name a `teacher` under [models] in skillkeeper.toml.")
        job.review()
    if not no_model and not decline:
        job.create_skills()
    if called.json:
        show_json(job.told)
    sys.exit(job.status)


@dataclass
class _Import(Approvals):
    spent: "Usage | None" = None

    def read(self, paths: Sequence[Path], unattended: bool) -> None:
        from skillkeeper.cases.imported.gathering import gather
        from skillkeeper.cases.imported.summary import skipped_text, summary_json, summary_text
        from skillkeeper.cases.transcripts.files import transcripts_in, usual_folders
        from skillkeeper.commands.import_ import own_skills

        skills = own_skills(self.repository, self.config)
        names = {Path(each.path).name: name for name, each in skills.items() if each.path != "."}
        only_here = not paths  # what was done in other projects is sent to no model unasked
        files = transcripts_in(paths := paths or usual_folders())
        found = gather(self.repository, files, names | {name: name for name in skills}, unattended, only_here)
        if not found.formats:
            raise UsageError(
                f"No transcript was found in {', '.join(map(str, paths))}. {skipped_text(found)}".strip(),
                "Give Claude Code or Codex logs, ATIF or chat messages, as UTF-8 .jsonl or .json files.",
            )
        self.told |= summary_json(found, skills)
        self.say(summary_text(found, skills))

    def suggest(self, limit: int) -> None:
        from skillkeeper.cli.running import running, spend_of
        from skillkeeper.commands.import_ import Importer

        with running(self.repository, self.config) as (project, workshop):
            importer = Importer(project, workshop)
            try:
                importer.suggest_from_failures(limit)
                importer.suggest_new_skills()
            except (BudgetError, OutsideError) as error:
                self._failed(error)
        self.spent = workshop.shares.whole.at_most
        self.told |= {"notes": sorted(importer.notes), "spend": {"cases": spend_of(workshop)}}
        for note in self.told["notes"]:
            self.say(note)

    def create_skills(self) -> None:
        from skillkeeper.cli.running import running, spend_of
        from skillkeeper.commands.import_ import with_budget_left
        from skillkeeper.commands.import_skills import awaiting_a_verdict, create_skills

        if not awaiting_a_verdict(self.repository, self.config):
            return
        # The user's answers come between two runs, which share one run's caps.
        config = with_budget_left(self.config, self.spent) if self.spent else self.config
        with running(self.repository, config) as (project, workshop):
            outcomes = list(create_skills(project, workshop))
        self.told["spend"]["new_skills"] = spend_of(workshop)
        for each in outcomes:
            facts = {key: getattr(each, key) for key in ("name", "path", "ending", "reason", "remedy")}
            self.told["new_skills"].append(facts | {"branch": each.plan and each.plan.branch})
            self.say(f"\n{each.name} ({each.path}): {each.ending}. {each.reason} {each.remedy}")
            if each.plan:
                self.say(f"\n{each.plan.body}\n\n{each.plan.diff}")
            self.status = max(self.status, each.exit_status)
