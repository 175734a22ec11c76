"""How good predictions are as rankings, and whether their probabilities come true."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

TOP = 3  # labels, for the measure `top_3`
RANKS = ("accuracy", f"top_{TOP}", "reciprocal_rank")
MEASURES = (*RANKS, "calibration_error")
_BINS = 10
_TIE = 1e-12  # Probabilities that are relatively closer differ by rounding alone.


class Tally(NamedTuple):
    """Weighted sums over steps, which add up.

    A step's claim is its likeliest label or, of two labels, the second. `bins` has a column for
    each tenth of that claim's probability, and its rows sum 1, the probability, whether it came,
    and the variance of that.
    """

    ranks: np.ndarray  # of each of `RANKS`; a tie counts as its mean over all orders
    bins: np.ndarray

    @classmethod
    def of(
        cls,
        p: np.ndarray,
        came: np.ndarray,
        weights: np.ndarray,
        smoothed: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> Tally:
        """From steps × labels, and the label that came at each. It claims `smoothed(p)`."""
        own = p[np.arange(len(p)), came, None]
        above = np.count_nonzero(p > own * (1 + _TIE), axis=1)
        tied = np.count_nonzero(p >= own * (1 - _TIE), axis=1) - above
        accuracy, among_top = (np.clip(k - above, 0, tied) / tied for k in (1, TOP))
        reciprocal = (digamma(above + tied + 1) - digamma(above + 1)) / tied
        claimed, holds = (p[:, 1], came == 1) if p.shape[1] == 2 else (p.max(axis=1), accuracy)
        claimed = smoothed(claimed)
        places = np.minimum(claimed * _BINS + _TIE, _BINS - 1).astype(np.int64)
        values = 1, claimed, holds, claimed * (1 - claimed)
        bins = np.array([np.bincount(places, weights * value, _BINS) for value in values])
        return cls(np.array([(weights * x).sum() for x in (accuracy, among_top, reciprocal)]), bins)

    @classmethod
    def total(cls, several: Iterable[Tally]) -> Tally:
        ranks, bins = np.zeros(len(RANKS)), np.zeros((4, _BINS))
        for one in several:
            ranks, bins = ranks + one.ranks, bins + one.bins
        return cls(ranks, bins)

    @property
    def size(self) -> float:
        return float(self.bins[0].sum())

    def measures(self) -> dict[str, float]:
        """The means of `RANKS`, and the mean distance of predicted from observed rates."""
        error = float(np.abs(self.bins[1] - self.bins[2]).sum() / self.size)
        # Rounded, so that the order of the sums changes nothing.
        means = np.append(self.ranks / self.size, error).round(12)
        return dict(zip(MEASURES, means.tolist(), strict=True))

    @property
    def error_by_chance(self) -> float:
        """The mean calibration error of true probabilities, with one draw per unit of weight."""
        return float(np.sqrt(2 / np.pi * np.maximum(self.bins[3], 0)).sum() / self.size)
