"""The versions of a skill that a search has written, and what the training runs say about each.

One run says little, because an agent slips on tasks that it can do. So each version has, for each case, a
*doubt*: the chance that the skill has a real gap there. Runs update it by Bayes' rule, and a new version
starts from its parent's.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill

FIRST_DOUBT = 0.4
SOUND, REAL, CERTAIN = 0.2, 0.78, 0.97
"""Doubts: below the first a case counts as passing, and above the second its failure is worth an edit."""

SECOND_LOOK = 0.19
"""The doubt given back to a parent whose child fails a case, so that the parent is run on it again."""

FIXES_TARGET, FIXES_OTHER, DAMAGES = 0.6, 0.25, 0.07
"""What an edit is expected to do to a gap that it was written for, to another gap, and to a sound case."""
PASSES_DESPITE_GAP = 0.09
FIRST_GUESS = Counter({True: 7, False: 1})
"""Passes and slips on sound cases, before any has been seen."""
LEAST_GAIN = 0.01


@dataclass(eq=False)
class Version:
    skill: Skill
    doubts: dict[str, float]
    parent: "Version | None" = None
    targets: Sequence[Case] = ()
    """The failures that its edit was written for."""
    scores: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    latest: dict[str, Rollout] = field(default_factory=dict)
    """For each case, its last failed run, or else its last run."""

    @property
    def lineage(self) -> list["Version"]:
        """The edited versions that lead to it, and itself."""
        return [*self.parent.lineage, self] if self.parent else []

    @property
    def total_lead(self) -> float:
        """Over the start, in cases."""
        return self.parent.total_lead + self.lead if self.parent else 0

    @property
    def lead(self) -> float:
        """Over its parent: what it has added to real failures, less the sound cases that it has lost."""
        return sum(map(self._change_in, self.latest))

    @property
    def gains(self) -> list[tuple[Case, float]]:
        """The targets that it improved, with its score on each."""
        improved = (case for case in self.targets if case.id in self.latest and self._change_in(case.id) > 0)
        return [(case, fmean(self.scores[case.id])) for case in improved]

    def _change_in(self, case: str) -> float:
        if not self.parent:
            return 0
        scores, is_failing = self.scores[case], self.doubts[case] > REAL
        if self.parent.doubts[case] > REAL and self.parent.scores[case]:
            is_a_lucky_pass = is_failing and max(scores) == 1
            return 0 if is_a_lucky_pass else fmean(scores) - fmean(self.parent.scores[case])
        return fmean(scores) - 1 if self.parent.doubts[case] < SOUND and is_failing else 0


class Pool:
    def __init__(self, start: Skill, cases: Sequence[Case], deterministic: bool) -> None:
        self.versions = [Version(start, dict.fromkeys((case.id for case in cases), FIRST_DOUBT))]
        self.varies = False
        """Whether some version has got two different scores on one case."""
        self._deterministic = deterministic
        self._when_sound = FIRST_GUESS.copy()

    @property
    def best(self) -> Version:
        """A later version must be ahead, so an edit that did nothing or did harm is stepped back from."""
        best = self.versions[0]
        for each in self.versions:
            if each.lead > LEAST_GAIN and each.total_lead > best.total_lead + LEAST_GAIN:
                best = each
        return best

    def add(self, skill: Skill, parent: Version, targets: Sequence[Case]) -> Version:
        aimed = {case.id for case in targets}
        doubts = {
            case: DAMAGES + doubt * (1 - DAMAGES - (FIXES_TARGET if case in aimed else FIXES_OTHER))
            for case, doubt in parent.doubts.items()
        }
        self.versions.append(Version(skill, doubts, parent, targets))
        return self.versions[-1]

    def note(self, version: Version, case: Case, rollout: Rollout, score: float) -> None:
        doubt, passed, scores = version.doubts[case.id], score == 1, version.scores[case.id]
        if self._deterministic:
            version.doubts[case.id] = float(not passed)
        else:
            with_gap = doubt * (PASSES_DESPITE_GAP if passed else 1 - PASSES_DESPITE_GAP)
            without = (1 - doubt) * self._when_sound[passed] / self._when_sound.total()
            version.doubts[case.id] = with_gap / (with_gap + without)
            self._when_sound[passed] += doubt < SOUND
        if (
            version.parent
            and doubt <= REAL < version.doubts[case.id]
            and len(version.parent.scores[case.id]) < 2
        ):
            # Either the edit did damage or the parent had been lucky. Stepping back will find out.
            version.parent.doubts[case.id] = max(version.parent.doubts[case.id], SECOND_LOOK)
        self.varies |= bool(scores) and score != scores[0]
        scores.append(score)
        if not passed or min(scores) == 1:
            version.latest[case.id] = rollout
