"""Where a pull request's changes came from, and what that did to the attention weights."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillkeeper.publish.changes import ChangeSet, FixStep
from skillkeeper.publish.searches import weights_of
from skillkeeper.state.audits import Audit
from skillkeeper.state.fixes import is_mechanical


@dataclass(frozen=True)
class Provenance:
    changes: ChangeSet

    @property
    def written(self) -> list[FixStep]:
        """The fixes that a model found or wrote."""
        return [step for step in self.changes.fixes if not is_mechanical(step.finding)]

    @property
    def audits(self) -> list[Audit]:
        """Those that wrote them."""
        return [each for each in self.changes.audits if any(step.origin is each for step in self.written)]

    @property
    def weights(self) -> tuple[float, float]:
        """The weight on experience before the first change that moved it, and after the last."""
        spans = [(each.at, (each.attention.before, each.attention.after)) for each in self.audits]
        spans += [(self.changes.history_of(each)[0].at, weights_of(each)) for each in self.changes.rounds]
        spans = [(at, (before, after)) for at, (before, after) in spans if before != after] or spans
        return min(spans)[1][0], max(spans)[1][1]

    @property
    def uses_experience(self) -> bool:
        fixes = (step.candidate.fix.sources for step in self.written)
        edits = (each.proposal.sources for each in self.changes.rounds if each.proposal)
        return any(source.startswith("EXP") for sources in (*fixes, *edits) for source in sources)

    @property
    def has_moved(self) -> bool:
        """By enough to show in three decimal places."""
        return len({f"{each:.3f}" for each in self.weights}) > 1

    @property
    def was_offered_experience(self) -> bool:
        rounds = self.changes.rounds
        searched = any(each.experience or any(step.experience for step in each.steps) for each in rounds)
        return searched or any(each.entries_selected for each in self.audits)

    @staticmethod
    def in_words(sources: Sequence[str], own: str, labels_own: bool = True) -> str:
        """`own` says what the skill's own evidence was. Source ids have a fixed shape, so they are safe."""
        kinds = {"SELF": own, "EXP": "a lesson from past changes", "REVIEW": "a maintainer's request"}
        cited = {words: [s for s in sources[:10] if s.startswith(kind)] for kind, words in kinds.items()}
        said = [
            words + f" ({', '.join(ids)})" * (labels_own or words != own)
            for words, ids in cited.items()
            if ids
        ]
        return " and ".join(said) or "no named source"
