"""What a round is run on: the skill, its cases, and a name for all that decides the result."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

from skillkeeper.cases.remarks import for_proposers
from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.config import CONFIG_FILE, Config, Role
from skillkeeper.errors import SkillError
from skillkeeper.evolve.eligibility import Eligible
from skillkeeper.evolve.outcome import Ended
from skillkeeper.gate.paired.compare import MIN_CASES
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.models.embeddings import Embedder
from skillkeeper.progress import counted
from skillkeeper.project.project import Project
from skillkeeper.records import digest
from skillkeeper.rollouts.routing import trigger_cases
from skillkeeper.skills.cases import Case, on_side, uses
from skillkeeper.skills.discovery import MAX_SKILL_BYTES, SkillFolder
from skillkeeper.skills.document import MAX_DOCUMENT_BYTES, text_of
from skillkeeper.skills.evals.loading import load_cases, query_file
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.skills.layout import is_eval_file, is_named, prefix_of
from skillkeeper.skills.skill import Skill
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.rounds import Setup
from skillkeeper.state.store import State

DECISIONS_A_CASE_LASTS = 10


@dataclass(frozen=True)
class Inputs:
    drafts: SkillDrafts
    cases: tuple[Case, ...]
    """Tasks, then trigger queries."""
    references: Mapping[str, str]
    setup: Setup

    @property
    def skill(self) -> Skill:
        return self.drafts.skill

    @property
    def tasks(self) -> list[Case]:
        return [case for case in self.cases if not case.is_query]

    @property
    def queries(self) -> list[Case]:
        return [case for case in self.cases if case.is_query]

    @property
    def measurable(self) -> list[list[Case]]:
        """Of the tasks and the queries, those that are enough both to search on and to confirm on."""
        enough = (each for each in (self.tasks, self.queries) if len(on_side(each, "held-out")) >= MIN_CASES)
        return [each for each in enough if on_side(each, "train") and not self.setup.shortening]

    def ledger(self, state: State) -> Ledger:
        """With no held-out text in what maintainers wrote."""
        ledger = Ledger.of(self.setup.skill_id, state).sound_for(self.skill)
        return for_proposers(ledger, self.drafts, self.cases)

    def require_enough_cases(self) -> None:
        training, held_out = (len(on_side(self.tasks, side)) for side in ("train", "held-out"))
        if (held_out >= MIN_CASES) if self.setup.shortening else self.measurable:
            return
        if self.drafts.not_needed:
            raise Ended("not_needed", self.drafts.not_needed)
        lacking = {"training": 0 if self.setup.shortening else 1 - training, "held-out": MIN_CASES - held_out}
        needed = " and ".join(f"{count} more {side}" for side, count in lacking.items() if count > 0)
        reason = (
            f"It has {counted(training, 'training case')}, to write an edit from, and "
            f"{counted(held_out, 'held-out case')}, to measure it on. To reach the minimum, it needs "
            f"{needed}. A gain is hard to show with so few, so more are better."
        )
        raise Ended("too_few_cases", " ".join((reason, *(each.summary for each in self.drafts.all[-1:]))))

    def require_fresh_cases(self, ledger: Ledger) -> None:
        """Each verdict tells the next proposer a little about these cases, and gives chance another try."""
        uses = Counter(case for each in ledger.rounds for case in each.held_out)
        for cases in (self.tasks, self.queries):
            held_out = on_side(cases, "held-out")
            worn = sum(uses[case.mark] >= DECISIONS_A_CASE_LASTS for case in held_out)
            if (lacking := 2 * worn - len(held_out)) > 0:
                used = (
                    f"{worn} of its {len(held_out)} held-out cases have each been used to test "
                    f"{DECISIONS_A_CASE_LASTS} edits"
                )
                raise Ended(
                    "worn_cases",
                    f"{used}, so another edit could pass them by luck. It needs {lacking} fresh ones.",
                )


def inputs_of(project: Project, eligible: Eligible, embedder: Embedder, shortening: bool) -> Inputs:
    """A round starts from the skill with the audit's fixes in it, and with the cases drafted for it."""
    config, place, ledger = project.config, eligible.place, project.ledger(eligible.place)
    skill = eligible.skill if shortening else ledger.fixes.on(eligible.skill).skill
    drafts = SkillDrafts.of(
        skill_id := project.history.id_of(place.listed.path),
        eligible.folder,
        skill,
        project.state,
        shortening,
    )
    folder = drafts.merged
    siblings = [each.listed for each in project.places]
    cases = (*load_cases(folder), *trigger_cases(folder, siblings, embedder, skill.name))
    references = _references(config, place.listed, project.head)
    roles = [role for role in get_args(Role) if _is_used(role, config, cases)]
    specs = {role: config.models.of(role) for role in roles}
    inputs = digest(
        skill.digest,
        [(case.id, case.digest, case.side, case.critical) for case in cases],
        # Defaults are left out, so that a release that adds a setting does not make every skill due.
        # The audit bears on a round only through the skill's text.
        [
            part.model_dump(
                exclude_defaults=True, exclude={"references", "timeout_s", "api_key_env", "audit"}
            )
            for part in (*specs.values(), config.agent, config.teacher, config.stages)
        ],
        references,
        _agent_code(config, project.head),
        shortening,
        # A refusal or a command asks for a new answer.
        ledger.refusals,
        [each.key for each in ledger.commands if each.shortening == shortening],
        *_choices(config),
    )
    outside = {"agent command": " ".join(config.agent.command)} if config.agent.command else {}
    setup = Setup(
        skill_id=skill_id,
        requests=tuple(
            each.key for each in ledger.requests(answered_on=inputs) if each.shortening == shortening
        ),
        refusals=ledger.refusals,
        skill=skill.name,
        path=skill.path,
        commit=place.repository.head(),
        copies=tuple(eligible.copies),
        shortening=shortening,
        query_file=query_file(folder),
        inputs=inputs,
        models=outside | {role: spec.name for role, spec in specs.items()},
        evolver=config.evolver,
        stages_off=config.stages.off,
        teacher_references=tuple(references),
        teacher_saw_failure=config.teacher.sees_failed_run,
        trained=tuple(sorted({case.question for case in on_side(cases, "train")})),
        drafts=tuple(draft.id for draft in drafts.pending),
        case_files={
            case.id: case.file
            for case in on_side(cases, "train")
            if case.file not in ("", prefix_of(folder.path) + EVAL_FILE)
        },
    )
    return Inputs(drafts, cases, references, setup)


def _choices(config: Config) -> list[object]:
    """Nothing when they are all at their defaults."""
    chosen = config.model_dump(
        include={
            "evolver": True,
            "models": {"other_students"},
            "experience": {"attention"},
            "budget": {"rollouts"},
        },
        exclude_defaults=True,
    )
    return [{key: value} for key, value in chosen.items() if value]


def _is_used(role: Role, config: Config, cases: tuple[Case, ...]) -> bool:
    needs = {
        "student": not config.agent.command or any(case.is_query for case in cases),
        "reviewer": config.stages.review,
        "judge": uses(cases, "judged"),
    }
    return needs.get(role, True)


def _references(config: Config, folder: SkillFolder, snapshot: Snapshot) -> dict[str, str]:
    listed = config.teacher.references.items()
    paths = [
        p.removeprefix("./")
        for name, each in listed
        if is_named(folder.name, folder.path, name)
        for p in each
    ]
    if any(is_eval_file(path) for path in paths):
        raise SkillError(
            "A teacher's reference is an eval file, which no agent may see.", f"Correct {CONFIG_FILE}."
        )
    if missing := [path for path in paths if not snapshot.target(path)]:
        raise SkillError(
            f"[teacher.references] lists {missing[0]}, which is not in HEAD.",
            f"Commit it, or correct {CONFIG_FILE}.",
        )
    return {path: text_of(snapshot.read(path, MAX_DOCUMENT_BYTES), path) for path in paths}


def _agent_code(config: Config, snapshot: Snapshot) -> list[bytes]:
    commands = [config.agent.command, *(server.command for server in config.agent.mcp.values())]
    words = (word.removeprefix("./") for command in commands for word in command or ())
    return [snapshot.read(word, MAX_SKILL_BYTES) for word in words if snapshot.target(word)]
