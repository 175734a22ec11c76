"""The miner: a transition's groups are its traveller's memberships so far."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

import seqmine as sm
from seqmine.errors import whole_number
from seqmine.runtime import chunks, parallel_map
from seqmine_communities import _kernels
from seqmine_communities.fitting import fit
from seqmine_communities.topics import MODELS, Topics
from seqmine_communities.visits import Visits

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEAST_TRAVELLERS = 10
_VISITS_PER_PLACE, _SEARCHED_VISITS = 200, (20_000, 200_000)
_SWEEPS = 40
_CHUNK = 2**18


@sm.register("communities.memberships")
@dataclass(frozen=True, eq=False)
class MembershipsSoFar:
    """The traveller's memberships, from a transition's source and the visits before it.

    Those span the unit's sequences, by time. On data without a clock only the places count.
    """

    topics: Topics

    def __post_init__(self) -> None:
        object.__setattr__(self, "topics", self.topics.alone())

    def assign(self, data: sm.Sequences) -> np.ndarray:
        visits, topics = Visits.of(data), self.topics
        by_place, by_hour = topics.likelihoods(visits, hours=data.clock is not None)
        row_of = np.full(data.n_events, -1)
        row_of[data.transitions.event] = np.arange(data.n_transitions)
        rows, steps = row_of[visits.events], visits.steps()
        shares = np.empty((data.n_transitions, topics.n_topics))

        def follow(part: tuple[int, int]) -> None:
            offsets = visits.offsets[part[0] : part[1] + 1]
            _kernels.follow(offsets, steps, by_place, by_hour, topics.alpha, rows, shares)

        list(parallel_map(follow, chunks(visits.offsets, _CHUNK)))
        return shares

    def describe(self, group: Any) -> str:
        return f"earlier visits point to community {group} ({self.topics.name(int(group))})"

    def plot(self, *, ax: Axes | None = None) -> Axes:
        return self.topics.plot(ax=ax)


@dataclass(frozen=True)
class CommunitiesMiner:
    """Communities of travellers, from topic models of the places and hours of earlier visits.

    It proposes SLDA and, where there are times of day, STLDA, each with its best number of topics.
    """

    name: ClassVar[str] = "communities"
    max_topics: int = 8
    alpha: float = 0.3

    def __post_init__(self) -> None:
        whole_number("max_topics", self.max_topics, 2)

    def mine(
        self, data: sm.Sequences, *, rng: np.random.Generator, budget: sm.Budget
    ) -> list[sm.Hypothesis]:
        if data.has_itemsets:
            raise sm.NotApplicable("a visit has one place, and this data has itemsets")
        if data.n_units < _LEAST_TRAVELLERS or not data.n_transitions:
            raise sm.NotApplicable(f"communities need {_LEAST_TRAVELLERS} units, and transitions")
        if np.bincount(data.unit_index, data.lengths).max() < 3:
            raise sm.NotApplicable("no unit has a visit before a transition's source")
        size = np.clip(_VISITS_PER_PLACE * len(data.alphabet), *_SEARCHED_VISITS) * budget.effort
        part = sm.mining.sample(data, max(size, 100), rng)
        if not part.n_transitions:
            raise sm.NotApplicable("too few sequences have a transition")
        found = []
        for model in ("slda", "stlda") if Visits.of(part).has_hours(24) else ("slda",):
            grouping = self._search(part, model, int(rng.integers(2**63)))
            name = f"{grouping.topics.n_topics} communities by {MODELS[model]}"
            found += sm.mining.propose(data, name, grouping)
        return sorted(found, key=lambda h: -h.beliefs.evidence_gain)[: budget.max_hypotheses]

    def _search(self, data: sm.Sequences, model: str, seed: int) -> MembershipsSoFar:
        """Add topics for as long as they add evidence about the transitions."""
        best, most = None, -np.inf
        for n_topics in sorted({min(n, self.max_topics) for n in (2, 3, 4, 6, 8, self.max_topics)}):
            topics = fit(
                data, n_topics, model, alpha=self.alpha, sweeps=_SWEEPS, restarts=2, seed=seed
            )
            grouping = MembershipsSoFar(topics)
            if (gain := sm.estimate(data, grouping).evidence_gain) <= most:
                break
            best, most = grouping, gain
        assert best is not None
        return best
