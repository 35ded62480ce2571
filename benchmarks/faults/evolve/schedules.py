"""One schedule: its troubled runs, then a run with no trouble, each followed by the checks."""

import random
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from support.repos import Repo

from . import invariants, suite, traces
from .actors import Actors
from .mishaps import STALLS
from .plans import Plan, Trouble
from .provider import USD_PER_MILLION, Bill, Provider
from .runs import Run

MAX_TOKENS, PATIENCE_S = 1000, 3
TIMEOUT_S, TIMEOUT_FOR_STALLS_S = 30, 2


@dataclass
class Outcome:
    plan: Plan
    breaches: list[str] = field(default_factory=list)
    met: Counter[str] = field(default_factory=Counter)
    usd_billed: float = 0.0
    usd_recorded: float = 0.0
    scores_checked: int = 0
    # Of the last run:
    result: dict = field(default_factory=dict)
    bill: Bill = field(default_factory=Bill)
    requests: Counter[str] = field(default_factory=Counter)


def play(plan: Plan, clean: Outcome | None, keep: Path | None = None) -> Outcome:
    """Without `clean`, this is the clean run that others are held against."""
    with _home(keep and keep / str(plan.seed)) as home, closing(Provider(Actors(_edit(plan)))) as provider:
        player = _Player(plan, clean, home, provider)
        for number, trouble in enumerate((*plan.troubles, Trouble()), start=1):
            player.outcome.breaches += (f"{each} [run {number}]" for each in player.run(number, trouble))
        if provider.errors:
            raise RuntimeError(f"The scripted model failed on seed {plan.seed}.") from provider.errors[0]
        outcome = player.outcome
        outcome.met += provider.met
    outcome.breaches += invariants.of_spend(outcome.usd_billed, outcome.usd_recorded, "in all")
    outcome.breaches += invariants.of_the_result(outcome.result, clean.result) if clean else ()
    return outcome


class _Player:
    def __init__(self, plan: Plan, clean: Outcome | None, home: Path, provider: Provider) -> None:
        self.outcome, self._clean, self._home, self._provider = Outcome(plan), clean, home, provider
        self._repo, self._cache = Repo(home / "repo"), traces.CacheFolder(home / "cache")
        self._repo.commit(suite.files() | {"skillkeeper.toml": self._config({})})

    def run(self, number: int, trouble: Trouble) -> list[str]:
        outcome, provider, caps = self.outcome, self._provider, self._caps(trouble)
        self._repo.write({"skillkeeper.toml": self._config(caps)})
        run = Run(self._home, number, trouble)
        provider.actors.habits = trouble.habits
        provider.begin_run(trouble.bursts, run.on_request)
        ended = run.to_its_end()

        records, rollouts = traces.records_on_the_state_branch(self._repo), [*self._cache.rollouts()]
        recorded, bill = traces.usd_recorded(records) - outcome.usd_recorded, provider.bill
        outcome.usd_recorded += recorded
        outcome.usd_billed += bill.usd
        outcome.scores_checked += len(rollouts)
        outcome.result, outcome.bill, outcome.requests = invariants.result_of(ended), bill, provider.requests
        signal = trouble.stop.signal if trouble.stop and ended.stopped_in_s else None
        was_capped = outcome.result["ending"] in ("budget", "over_budget", "not_started")
        outcome.met.update(
            filter(None, (signal, *trouble.habits.values(), was_capped and "stopped by a cap"))
        )
        if trouble.damage:
            self._cache.damage(trouble.damage, random.Random(outcome.plan.seed))
            outcome.met[f"cache {trouble.damage}"] += 1
        return [
            *invariants.of_the_process(ended),
            *dict.fromkeys(invariants.of_cached_scores(rollouts)),
            *dict.fromkeys(invariants.of_measurements([ended.json, records], _edit(outcome.plan))),
            *invariants.of_caps(caps, bill, outcome.usd_billed),
            # A killed run's spend is for the next run to record.
            *(invariants.of_spend(bill.usd, recorded, "in one run") if signal != "SIGKILL" else ()),
        ]

    def _caps(self, trouble: Trouble) -> dict[str, float]:
        billed = vars(self._clean.bill) if self._clean else {}
        caps = {cap: billed[cap.removeprefix("monthly_")] * share for cap, share in trouble.caps.items()}
        return {cap: round(limit, 4 if "usd" in cap else None) for cap, limit in caps.items()}

    def _config(self, caps: Mapping[str, float]) -> str:
        bursts = (burst for trouble in self.outcome.plan.troubles for burst in trouble.bursts)
        timeout = TIMEOUT_FOR_STALLS_S if any(each.mishap in STALLS for each in bursts) else TIMEOUT_S
        settings = (
            f'api_base = "{self._provider.url}", usd_per_million = {list(USD_PER_MILLION)}, '
            f"max_tokens = {MAX_TOKENS}, timeout_s = {timeout}"
        )
        lines = (
            *("stages.audit = false", "stages.experience = false", "draft.enabled = false"),
            *(f"budget.{cap} = {limit}" for cap, limit in caps.items()),
            *(f'models.{role} = {{ name = "openai/{role}", {settings} }}' for role in ("student", "teacher")),
            f"models.patience_s = {PATIENCE_S}",
        )
        return "\n".join(lines)


def _edit(plan: Plan) -> str:
    return suite.EDITS[plan.edit]


@contextmanager
def _home(kept: Path | None) -> Iterator[Path]:
    home = kept or Path(tempfile.mkdtemp(prefix="faults-"))
    (home / "tmp").mkdir(parents=True)
    try:
        yield home
    finally:
        if not kept:  # a killed run leaves workspaces that are too deep or too locked for shutil
            subprocess.run(["chmod", "-Rf", "u+rwx", home], check=False)
            subprocess.run(["rm", "-rf", home], check=True)
