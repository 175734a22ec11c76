"""The miners' groups as features. A probabilistic group gives its probability."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from seqmine.effects.explaining import group_features
from seqmine.effects.model import Groups
from seqmine.evidence import Hypothesis, register
from seqmine.evidence.steps import Steps
from seqmine.mining.features import FIRST_NAMED, Feature, Term, Timeline

_MOST_GROUPS = 8  # of one grouping; with more, the likeliest group stands for them


@register("predict.membership")
@dataclass(frozen=True, eq=False)
class Membership(Feature):
    """The probability of the group in this `place` of `groups`."""

    groups: Groups
    place: int
    n_ranges = 12

    @property
    def miner(self) -> str:
        return self.groups.miner

    @property
    def name(self) -> str:
        return f"the chance that {self.groups.labels[self.place]}"

    def values(self, timeline: Timeline) -> np.ndarray:
        term = Term(self.groups, (FIRST_NAMED + self.place,))
        return np.asarray(self.groups.degrees(timeline, term), np.float64)

    def phrase(self, term: Term) -> str:
        if term.low == -math.inf:
            return f"{self.name} is under {term.high:.0%}"
        return f"{self.name} is {term.low:.0%} or more"

    def rounded(self, cuts: np.ndarray) -> np.ndarray:
        return cuts.round(2)


def of_groups(hypotheses: Sequence[Hypothesis], timeline: Timeline) -> Iterator[Feature]:
    for groups in group_features(hypotheses, timeline, Steps.of(timeline.data)):
        n = len(groups.labels)
        if timeline.groups(groups.grouping).is_certain or n > _MOST_GROUPS:
            yield groups
        else:
            yield from (Membership(groups, place) for place in range(1 if n == 2 else n))
