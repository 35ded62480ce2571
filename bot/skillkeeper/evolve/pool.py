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
    def gain(self) -> float:
        """Over the start, in cases."""
        return self.parent.gain + self.lead if self.parent else 0

    @property
    def lead(self) -> float:
        """Over its parent: what it has added to real failures, less the sound cases that it has lost."""
        lead, before = 0.0, self.parent.doubts if self.parent else {}
        for case, scores in self.scores.items() if self.parent else ():
            if scores and self.parent and before[case] > REAL and self.parent.scores[case]:
                was, now = fmean(self.parent.scores[case]), fmean(scores)
                # Where it still fails for real, a lucky pass is no progress.
                lead += now - was if self.doubts[case] < REAL or max(scores) < 1 else 0
            elif scores and before[case] < SOUND and self.doubts[case] > REAL:
                lead += fmean(scores) - 1
        return lead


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
            if each.lead > LEAST_GAIN and each.gain > best.gain + LEAST_GAIN:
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
