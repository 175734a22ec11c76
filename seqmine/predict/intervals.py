"""A report card's headline figures, with 95% intervals that count each unit once."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from seqmine.evidence.gains import Clusters
from seqmine.evidence.steps import Steps
from seqmine.evidence.verdicts import ALPHA

Interval = tuple[float, float]

_GRID = np.linspace(0, 1, 100_001)  # finer than any figure is printed
_PERFECT = 1e-9  # A figure this near to 0 or 1 is there but for rounding.


def auc(p: np.ndarray, steps: Steps) -> float | None:
    """The chance that a step with the second label gets a higher `p` than one with the first."""
    came, weights = steps.label == 1, steps.weighted(np.ones(len(steps)))
    if came.all() or not came.any():
        return None
    return float(np.average(_placements(p, came, weights)[came], weights=weights[came]))


def _placements(p: np.ndarray, came: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Per step, the share of the other label's steps that it is ranked right against. Ties half."""
    ranks = np.unique(p.round(6), return_inverse=True)[1]
    no, yes = (np.bincount(ranks, weights * side) / weights[side].sum() for side in (~came, came))
    return np.where(came, (no.cumsum() - no / 2)[ranks], 1 - (yes.cumsum() - yes / 2)[ranks])


def of_auc(p: np.ndarray, steps: Steps, per_sequence: bool) -> Interval:
    """Newcombe's (2006) score interval, widened to DeLong's variance among the units."""
    came, weights = steps.label == 1, steps.weighted(np.ones(len(steps)))
    placements = _placements(p, came, weights)
    value = float(np.average(placements[came], weights=weights[came]))
    shares = np.where(came, weights[came].sum(), weights[~came].sum()) / weights.sum()

    def variance(x: np.ndarray, draws: np.ndarray) -> np.ndarray:
        m, n = (_effective(draws, weights * side) for side in (came, ~came))
        pairs = 1 + ((m + n) / 2 - 1) * ((1 - x) / (2 - x) + x / (1 + x))
        return np.asarray(x * (1 - x) * pairs / (m * n))

    return _score_interval(value, (placements - value) / shares, variance, steps, per_sequence)


def of_share(hits: np.ndarray, steps: Steps, per_sequence: bool) -> Interval:
    """Wilson's interval, widened to the variance among the units."""
    weights = steps.weighted(np.ones(len(steps)))

    def variance(x: np.ndarray, draws: np.ndarray) -> np.ndarray:
        return np.asarray(x * (1 - x) / _effective(draws, weights))

    value = float(np.average(hits, weights=weights))
    return _score_interval(value, hits, variance, steps, per_sequence)


def of_mean(lengths: np.ndarray, steps: Steps) -> Interval:
    """Of positive values with a long tail, whose error is taken to grow with their mean."""
    clusters, value = Clusters.of(steps), float(np.average(lengths, weights=steps.weight))
    reach = _quantile(clusters) * _error(lengths, clusters) / value if value else 0.0
    longest = float(lengths.max())
    return value / (1 + reach), min(value / (1 - reach), longest) if reach < 1 else longest


def _score_interval(
    value: float,
    influences: np.ndarray,
    variance: Callable[[np.ndarray, np.ndarray], np.ndarray],
    steps: Steps,
    per_sequence: bool,
) -> Interval:
    """The true values from which `value` is no surprise, each judged by its own variance.

    `variance(true, draws)` holds if the steps come in these independent draws. `value` varies as
    the mean of the steps' `influences` does.
    """
    clusters = Clusters.of(steps)
    draws = steps.sequence if per_sequence else np.arange(len(steps))
    spread = variance(_GRID, draws)
    if _PERFECT < value < 1 - _PERFECT:
        spread *= max(_error(influences, clusters) ** 2 / variance(np.array(value), draws), 1)
    else:  # Without a miss, nothing shows how far a unit's steps go together. They may wholly.
        spread = np.maximum(spread, variance(_GRID, clusters.index))
    inside = np.append(_GRID[np.abs(_GRID - value) <= _quantile(clusters) * np.sqrt(spread)], value)
    return round(float(inside.min()), 12), round(float(inside.max()), 12)


def _effective(draws: np.ndarray, weights: np.ndarray) -> float:
    """Kish's number of equal draws that would tell as much."""
    sums = np.bincount(draws, weights)
    return float(sums.sum() ** 2 / (sums @ sums))


def _error(values: np.ndarray, clusters: Clusters) -> float:
    """Of the mean. A gain takes nats and gives bits, which the factor undoes."""
    return float(np.nan_to_num(clusters.gain(values).std_error) * np.log(2))


def _quantile(clusters: Clusters) -> float:
    """Of Student's t. Where a few units have most steps, the error is known from those few."""
    n = _effective(np.arange(len(clusters.sizes)), clusters.sizes**2)
    return float(stdtrit(max(n - 1, 1), 1 - ALPHA / 2))
