"""Follow users through their events, and say which environment each next move is in."""

from collections.abc import Iterator

import numpy as np

from seqmine_tribeflow import _kernels
from seqmine_tribeflow._kernels import CHECKPOINT, STATE_ROWS, Laws, Trail

_BLOCK_CELLS = 2**21


def blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Ranges of rows that take a few megabytes each."""
    size = max(_BLOCK_CELLS // width, 1)
    return (slice(start, start + size) for start in range(0, n_rows, size))


class Follower:
    """One model on one trail. It keeps checkpoints, so that many calls cost no more than one."""

    def __init__(self, laws: Laws, trail: Trail) -> None:
        self.laws, self.trail, self.width = laws, trail, len(laws.prior)
        n = len(trail.item) // CHECKPOINT + 1
        self._saved, self._is_saved = np.empty((n, STATE_ROWS, self.width)), np.zeros(n, bool)

    def beliefs(self, places: np.ndarray, *, profiles: bool = False) -> np.ndarray:
        """Places × environments: the chance of each for the next move, or its moves so far."""
        order, found = np.argsort(places), np.empty((len(places), self.width))
        for block in blocks(len(places), self.width):
            wanted = places[order[block]]
            out = np.empty((len(wanted), self.width))
            _kernels.follow(
                self.laws, self.trail, wanted, self._saved, self._is_saved, profiles, out
            )
            found[order[block]] = out
        return found

    def mixture(self, places: np.ndarray, waits: np.ndarray | None = None) -> np.ndarray:
        """Weights w, by which a move leads to any other item with the chance Σ_k w_k · ψ_k(item).

        `waits` has the class of the time that each move takes, where that is known.
        """
        weights = self.beliefs(places)
        if waits is not None:
            weights *= self.laws.waits[waits]
        weights /= weights.sum(axis=1, keepdims=True)
        sources = self.trail.item[places]
        # From a new item, a move may lead to another new one.
        is_known = sources[:, None] < len(self.laws.items) - 1
        return weights / (1 - is_known * self.laws.items[sources].astype(np.float64))

    def chances(self, places: np.ndarray, *, with_waits: bool = False) -> np.ndarray:
        """The probability of each move that ends at these places, given that the item changes.

        `with_waits`, it is that of the move's target and the class of its wait together.
        """
        found = np.empty(len(places))
        for block in blocks(len(places), self.width):
            weights = self.mixture(self.trail.previous[places[block]])
            targets = self.laws.items[self.trail.item[places[block]]]
            if with_waits:
                targets *= self.laws.waits[self.trail.wait[places[block]]]
            found[block] = np.einsum("ij,ij->i", weights, targets)
        return found
