"""Test many rates at once by permuting blocks of units: Westfall and Young's step-down max-T."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from seqmine.differences.groups import Blocks

N_PERMUTATIONS = 999  # The least p-value is then a tenth of `LIST_ALPHA`.
_BATCH = 111  # permutations in memory at a time
_Z = 1.96  # for 95% intervals


@dataclass(frozen=True, eq=False)
class Counts:
    """Rates × blocks of `hits`, out of the row `base` of `trials`, which several rates share.

    Both are sums of weights. `sizes` and `squares` are like `trials`: their number, and the sum of
    their squared weights.
    """

    hits: csr_array
    trials: csr_array
    base: np.ndarray
    sizes: csr_array
    squares: csr_array

    @cached_property
    def _pooled(self) -> tuple[np.ndarray, np.ndarray]:
        """Columns of each rate's trials, and of the rate over all blocks."""
        n = np.maximum(self.trials.sum(axis=1)[self.base], 1e-300)
        return n[:, None], (self.hits.sum(axis=1) / n)[:, None]

    @cached_property
    def _products(self) -> tuple[csr_array, csr_array, csr_array]:
        """h², h·n and n², from which squared residuals follow without a dense table."""
        rows, columns = self.hits.tocoo().coords
        crossed = self.hits.copy()
        if len(rows):
            crossed.data = crossed.data * self.trials[self.base[rows], columns]
        return self.hits.power(2), crossed, self.trials.power(2)

    def levelled(self, groups: np.ndarray) -> Counts:
        """With the weights of each group of blocks scaled to its own effective size.

        That changes no group's rate. But blocks can only be exchanged if their weights don't tell
        their group, as they do where one group was sampled more densely.
        """
        if self.squares is self.trials:
            return self
        sums, squares = (np.bincount(groups, t.sum(axis=0)) for t in (self.trials, self.squares))
        scale = diags_array((sums / np.maximum(squares, 1e-300))[groups])
        hits, trials = self.hits @ scale, self.trials @ scale
        return Counts(hits, trials, self.base, self.sizes, self.squares @ scale @ scale)

    def _squares(self, chosen: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """Σ (h − rate · n)² over the blocks in each column of `chosen`."""
        hh, hn, nn = (one @ chosen for one in self._products)
        return np.asarray(np.maximum(hh - 2 * rates * hn + rates**2 * nn[self.base], 0))

    def scores(self, chosen: np.ndarray) -> np.ndarray:
        """Rates × columns: how far the chosen blocks lie above the rest, in standard errors.

        The variance is the larger of the binomial one and that across blocks, as in `Score`.
        """
        (total, rate), n = self._pooled, (self.trials @ chosen)[self.base]
        share, own = n / total, self._squares(chosen, rate)
        spread = (1 - 2 * share) * own + share**2 * self._squares(np.ones((len(chosen), 1)), rate)
        own = n if self.squares is self.trials else (self.squares @ chosen)[self.base]
        squares = (1 - 2 * share) * own + share**2 * self.squares.sum(axis=1)[self.base, None]
        variance = np.maximum(spread, rate * (1 - rate) * squares)
        return np.asarray((self.hits @ chosen - rate * n) / np.sqrt(variance + 1e-9))

    def rates(self, chosen: np.ndarray) -> np.ndarray:
        """Trials, rate, and the ends of Wilson's interval, each as rates × columns.

        The interval counts only as many trials as the spread across blocks is worth.
        """
        tables = self.trials, self.trials.sign(), self.sizes, self.squares
        n, n_blocks, sizes, squares = ((one @ chosen)[self.base] for one in tables)
        with np.errstate(invalid="ignore", divide="ignore"):
            rate = np.minimum((self.hits @ chosen) / n, 1)
            spread = self._squares(chosen, rate) * n_blocks / np.maximum(n_blocks - 1, 1)
            worth = np.fmin(n**2 / squares, rate * (1 - rate) * n**2 / spread)
            worth = np.where(n_blocks > 1, worth, 1)
            half = _Z * np.sqrt(rate * (1 - rate) * worth + _Z**2 / 4)
            ends = ((rate * worth + _Z**2 / 2 + side * half) / (worth + _Z**2) for side in (-1, 1))
            return np.array([sizes, rate, *ends])


def p_values(counts: Counts, blocks: Blocks, seed: int) -> np.ndarray:
    """Per rate, for the group that is furthest from the rest, corrected for all rates."""
    n_groups, rng = len(blocks.n_units), np.random.default_rng(seed)

    def furthest(labels: np.ndarray) -> np.ndarray:
        groups = range(1 if n_groups == 2 else n_groups)
        scores = (np.abs(counts.scores((labels == group).astype(float))) for group in groups)
        return np.asarray(np.max(list(scores), axis=0).round(9))

    observed = furthest(blocks.groups[:, None])[:, 0]
    order, beaten = np.argsort(observed, kind="stable"), np.ones(len(observed))
    for done in range(0, N_PERMUTATIONS, _BATCH):
        labels = blocks.shuffled(min(_BATCH, N_PERMUTATIONS - done), rng)
        # A rate competes with itself and with those that have lower scores.
        best = np.maximum.accumulate(furthest(labels)[order])
        beaten += (best >= observed[order, None]).sum(axis=1)
    found = np.empty(len(order))
    found[order] = np.maximum.accumulate(beaten[::-1])[::-1] / (N_PERMUTATIONS + 1)
    return found
