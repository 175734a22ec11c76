"""The likeliest items of a move, and the rank of one, without weighing all items.

Items are in order of their highest chance in any environment. Beyond a cut in that order, none has
more than Σ_k w_k · max ψ_k from the environments. So a move needs only the items up to the first
cut where that is too little, and those of its habits.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqmine_tribeflow import _kernels
from seqmine_tribeflow._kernels import ROUNDING, Catalogue, Queries
from seqmine_tribeflow.following import Follower, blocks
from seqmine_tribeflow.habits import Habits

_FIRST_CUT = 32  # items; each further cut has twice as many


@dataclass(frozen=True, eq=False)
class Ranking:
    """`highest` has a row per cut, with each environment's highest chance of an item beyond it."""

    habits: Habits
    catalogue: Catalogue
    cuts: np.ndarray
    highest: np.ndarray

    @classmethod
    def of(cls, items: np.ndarray, habits: Habits) -> Ranking:
        """From the known items × environments."""
        order = np.argsort(-items.max(axis=1), kind="stable")
        items, n = items[order], len(items)
        cuts = np.unique(np.minimum(_FIRST_CUT << np.arange(n.bit_length()), n))
        highest = np.array([items[cut:].max(axis=0, initial=0) for cut in cuts])
        catalogue = Catalogue(items, order, np.argsort(order), *habits.arrays, float(habits.again))
        return cls(habits, catalogue, cuts, highest)

    def best(
        self, follower: Follower, places: np.ndarray, waits: Any, top: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Indices into `places`, with the `top` likeliest items of their moves, and the chances."""
        top = min(top, len(self.catalogue.order))
        items, p = np.full((len(places), top), -1), np.zeros((len(places), top))
        self._scan(_kernels.find_best, follower, places, waits, 2 * top, items, p)
        p /= self.habits.totals(follower, places, waits)[:, None]
        row, column = np.nonzero(items >= 0)
        return row, items[row, column], p[row, column]

    def ranks(
        self, follower: Follower, places: np.ndarray, waits: Any, targets: np.ndarray
    ) -> np.ndarray:
        """Per move, how many items other than its source are as likely as its known target."""
        found = np.empty(len(places), np.int64)
        self._scan(
            _kernels.count_ahead, follower, places, waits, 1, targets.astype(np.int64), found
        )
        return found

    def _scan(
        self,
        kernel: Callable[..., np.ndarray],
        follower: Follower,
        places: np.ndarray,
        waits: np.ndarray | None,
        least: int,
        *arrays: np.ndarray,
    ) -> None:
        """Run the kernel up to a first cut of `least` items, and again where it needs more."""
        first, order = int(self.cuts[:-1].searchsorted(least)), np.argsort(places)

        def floors(queries: Queries, bounds: np.ndarray, rows: np.ndarray, cut: int) -> np.ndarray:
            items, found = self.catalogue.items[: self.cuts[cut]], np.empty(len(rows))
            for block in blocks(len(rows), max(items.shape)):
                some = rows[block]
                known = some, queries.weights[some] @ items.T, bounds[some, cut]
                found[block] = kernel(self.catalogue, follower.trail, queries, *known, *arrays)
            return found

        for block in blocks(len(places), max(follower.width, len(self.cuts))):
            own = order[block]
            weights = follower.mixture(places[own], None if waits is None else waits[own])
            rest, each = self.habits.weights_after(follower.trail, places[own])
            queries = Queries(own, places[own], weights.astype(np.float32), rest, each)
            bounds = (queries.weights @ self.highest.T) * (rest * (1 + ROUNDING))[:, None]
            bounds[:, -1] = -1  # Nothing lies beyond the last cut.
            needed = (bounds < floors(queries, bounds, np.arange(len(own)), first)[:, None]).argmax(
                1
            )
            for cut in range(first + 1, len(self.cuts)):
                floors(queries, bounds, np.flatnonzero(needed == cut), cut)
