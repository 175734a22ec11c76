"""Group transitions by their traveller's memberships so far."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.pages import Content, note, profile
from seqmine.runtime import chunks, parallel_map
from seqmine_communities import _kernels
from seqmine_communities.topics import Topics
from seqmine_communities.visits import Visits

_CHUNK = 2**18
_MOST_TOPICS, _MOST_PLACES = 6, 4  # on a page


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

    @cached_property
    def _favoured(self) -> list[str]:
        return list(map(self.topics.favoured, range(self.topics.n_topics)))

    def describe(self, group: Any) -> str:
        words = self._favoured[int(group)]
        number = f" (community {group})" if self._favoured.count(words) > 1 else ""
        return f"the visits so far lean toward {words}{number}"

    def plot(self, *, ax: Axes | None = None) -> Axes:
        return self.topics.plot(ax=ax)

    def page_parts(self) -> Content:
        """The largest communities, each with its likeliest places."""
        topics, own = self.topics, self.topics.place_probabilities
        overall = own @ topics.shares
        parts = [note(f"The largest of {topics.n_topics:,} communities, and their places' shares:")]
        for k in np.argsort(-topics.shares, kind="stable")[:_MOST_TOPICS].tolist():
            places = np.argsort(-own[:, k], kind="stable")[:_MOST_PLACES]
            rows = [([topics.states.texts[p]], own[p, k], overall[p]) for p in places]
            title = f"{topics.shares[k]:.1%} of the visits lean toward {self._favoured[k]}"
            parts.append(profile(title, rows, "overall"))
        return parts


@sm.register("communities.main")
@dataclass(frozen=True, eq=False)
class MainSoFar(MembershipsSoFar):
    """The community with the largest of those memberships."""

    def assign(self, data: sm.Sequences) -> np.ndarray:
        return super().assign(data).argmax(axis=1)
