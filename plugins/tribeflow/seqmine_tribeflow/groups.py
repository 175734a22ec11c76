"""Group transitions by the environment that their user is in."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import listed, quoted
from seqmine.pages import Content, note, profile
from seqmine_tribeflow.model import TribeFlow

_MOST_ENVIRONMENTS, _MOST_ITEMS = 6, 4  # on a page


@sm.register("tribeflow.environment")
@dataclass(frozen=True, eq=False)
class EnvironmentSoFar:
    """The chance of each environment, from a transition's source and its user's moves before it."""

    model: TribeFlow

    def assign(self, data: sm.Sequences) -> np.ndarray:
        return self.model.next_environments(data, data.transitions.event)

    def describe(self, group: Any) -> str:
        marks = listed([*map(quoted, self.model.environments.marks(int(group)))] or ["no items"])
        return f"the moves so far point to environment {group}, of {marks}"

    def plot(self, *, ax: Axes | None = None) -> Axes:
        return self.model.environments.plot(ax=ax)

    def page_parts(self) -> Content:
        """The largest environments, each with the items that set it apart."""
        found = self.model.environments
        own, overall = found.item_shares, found.item_counts.sum(axis=1) / found.item_counts.sum()
        parts = [note(f"The largest of {len(found):,} environments, and their items' shares:")]
        for k, share in enumerate(found.shares[:_MOST_ENVIRONMENTS]):
            items = found.marks(k, _MOST_ITEMS)
            codes = found.states.encode(items)
            rows = zip(([item] for item in items), own[codes, k], overall[codes], strict=True)
            title = f"Environment {k}, with {share:.1%} of the moves"
            parts.append(profile(title, rows, "overall"))
        return parts


@sm.register("tribeflow.likeliest")
@dataclass(frozen=True, eq=False)
class LikeliestSoFar(EnvironmentSoFar):
    """The likeliest of those environments."""

    def assign(self, data: sm.Sequences) -> np.ndarray:
        return super().assign(data).argmax(axis=1)
