"""The ways of looking for a skill's faults. None is shown the fix."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any
from uuid import uuid4

from skillkeeper.audit.passages import passage_at
from skillkeeper.config import CONFIG_FILE
from skillkeeper.errors import OutsideError, SkillkeeperError
from skillkeeper.models.budget import Usage
from skillkeeper.records import Record
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill

from .asking import MODEL, ask, teacher_prices
from .clones import Clones, skill_in
from .dataset import Line
from .lanes import Lane
from .product import bank_without, skillkeeper
from .records import FIRST, Finding, Results, Run

PROMPT_CHARACTERS = 200_000
TIMEOUT_S = 3600


class Named(Record):
    file: str
    quotation: str
    fault: str


class Review(Record):
    faults: tuple[Named, ...]


@dataclass(frozen=True)
class Arms:
    clones: Clones
    results: Results
    cache: Path
    left_out: Collection[str] = ()
    """Repositories that the bank may not draw on, beside the line's own."""

    def run(self, arm: str, lane: Lane, line: Line) -> Run:
        """Each run has a new checkout, so that none finds what another left there."""
        looks: dict[str, Callable[[Path, Lane, Line], Run]] = {
            "keyless": self._keyless,
            "prompt": self._prompt,
        }
        look = looks.get(arm) or partial(self._audit, arm)
        try:
            with self.clones.checkout(line) as root:
                run = look(root, lane, line)
        except SkillkeeperError as error:
            run = Run(failure=str(error))
        self.results.save(arm, line, run)
        return run

    def _keyless(self, root: Path, _: Lane, line: Line) -> Run:
        self._configure(root, line, {})
        log = self.results.path("keyless", line, "log")
        checked = skillkeeper(root, ["check", line.skill_path], self.cache, log)
        audited = skillkeeper(root, ["audit", line.skill_path, "--keyless"], self.cache, log)
        findings = _run_of(audited, line).findings
        problems = (
            Finding(
                file=each["file"],
                line=each["line"],
                quotation=_quotation(root / line.skill_path / each["file"], each["line"]),
                fault=each["message"],
                finder="check",
            )
            for each in _part_for(line, checked)["problems"]
            if not any(each["file"] == found.file and each["message"] in found.fault for found in findings)
        )
        return Run(findings=(*findings, *problems), output={"check": checked, "audit": audited})

    def _audit(self, arm: str, root: Path, lane: Lane, line: Line) -> Run:
        urls = {"teacher": lane[0], "writer": lane[0], "reviewer": lane[-1]}
        self._configure(root, line, urls, with_bank=arm == "audit")
        bank = root.parent / "bank.json"
        bank.write_text(bank_without(line.repo, *self.left_out).model_dump_json(), encoding="utf-8")
        log = self.results.path(arm, line, "log")
        run = _run_of(skillkeeper(root, ["audit", line.skill_path], self.cache, log, bank), line)
        # The product notes why an audit was not finished, even where it ends with status 0.
        if notes := _part_for(line, run.output).get("notes") or ["No model replied."] * (not run.spend.calls):
            return run.model_copy(update={"failure": f"{' '.join(notes)} See {log}."})
        return run

    def _prompt(self, root: Path, lane: Lane, line: Line) -> Run:
        texts = skill_in(root, line).texts
        shown = files_that_fit(texts)
        left_out = [file for file in texts if shown.get(file) != texts[file]]
        review, spend = ask(lane[0], "review", Review, files=shown, left_out=left_out)
        findings = (
            Finding(file=each.file.removeprefix("./"), quotation=each.quotation, fault=each.fault)
            for each in review.faults[:FIRST]
        )
        return Run(findings=tuple(findings), spend=spend, is_partial=bool(left_out))

    def _configure(self, root: Path, line: Line, urls: Mapping[str, str], with_bank: bool = False) -> None:
        tables = f"[environment]\nas_of = {self.clones.date_of(line)}\n\n{model_tables(urls)}"
        tables += f"\n[experience]\naudit = {json.dumps(with_bank)}\n"
        (root / CONFIG_FILE).write_text(tables, encoding="utf-8")


def model_tables(urls: Mapping[str, str]) -> str:
    """A new name keeps the shared cache from answering, which would hide part of the cost."""
    name = f"openai/{MODEL}-{uuid4().hex[:8]}"
    return "\n".join(
        f'[models.{role}]\nname = "{name}"\napi_base = {json.dumps(url)}\n'
        f"usd_per_million = {[*teacher_prices()]}\ntimeout_s = {TIMEOUT_S}\n"
        for role, url in urls.items()
    )


def files_that_fit(texts: Mapping[str, str], room: int = PROMPT_CHARACTERS) -> dict[str, str]:
    """SKILL.md, then the files that it names, then the rest. Only SKILL.md is ever cut."""
    shown = {SKILL_FILE: texts[SKILL_FILE][:room]}
    for file in sorted(texts.keys() - shown, key=lambda file: (file not in texts[SKILL_FILE], file)):
        if sum(map(len, shown.values())) + len(texts[file]) <= room:
            shown[file] = texts[file]
    return shown


def _quotation(file: Path, line: int | None) -> str:
    """From the file alone, since a skill with problems may not load."""
    files = {file.name: file.read_bytes()} if file.is_file() else {}
    return passage_at(Skill("", "", files), file.name, line).text


def _part_for(line: Line, output: Mapping[str, Any]) -> dict[str, Any]:
    for skill in output["skills"]:
        if skill["path"] == line.skill_path:
            return dict(skill)
    raise OutsideError(f"The output says nothing of {line.skill_path}.", "Check the line.")


def _run_of(output: Mapping[str, Any], line: Line) -> Run:
    skill = _part_for(line, output)
    spend = reduce(Usage.plus, map(Usage.model_validate, output.get("spend", {}).values()), Usage())
    return Run(findings=skill["findings"], spend=spend, is_partial=bool(skill["unread"]), output=output)
