"""Compare the groups of a contrast within short periods, to see what their dates explain.

Where a process changed, a group with more of the early sequences differs from the others even if
it is treated like them at all times.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from seqmine.data.counting import sum_tallies
from seqmine.differences.exposure import Events
from seqmine.runtime import Parts

_DAY = 86_400.0
# Periods are whole days with about equally many sequences: short, so that little changes within
# one, but long enough to hold several groups.
_MOST_PERIODS, _PER_PERIOD = 256, 10
# Groups that keep a smaller share of their precision within periods are periods themselves, such
# as before and after, and the dates are what is being compared.
_OVERLAP = 0.2
_CLEAR = 3.0  # standard errors by which the dates must move a difference
_WORTH_TELLING = 0.8  # The dates are mentioned if a smaller share of a difference is left.


def days_of(events: Events, by_event: bool) -> np.ndarray:
    """Per event, the day on which its group is settled: its own, or its sequence's first."""
    return np.asarray((events.start + by_event * events.since_start) // _DAY, np.int64)


def _per_day(events: Events, by_event: bool) -> tuple[np.ndarray, np.ndarray]:
    days = days_of(events, by_event)
    return np.unique_counts(days if by_event else days[events.lasts])


def first_days(sides: Sequence[Parts[Events]], by_event: bool) -> np.ndarray:
    """Of each period but the first."""
    days, sizes = sum_tallies([p.map(_per_day, by_event).total(sum_tallies) for p in sides])
    size = max(_PER_PERIOD, sizes.sum() / _MOST_PERIODS)
    return np.asarray(days[1:][np.diff((sizes.cumsum() - sizes) // size) > 0])


class SameDates(NamedTuple):
    """Per rate: its group's and the others' within periods, by Mantel and Haenszel's weights."""

    own: np.ndarray
    rest: np.ndarray
    left: np.ndarray  # the share of the difference that remains; 1 unless clearly less does
    are_periods: np.ndarray

    @classmethod
    def of(cls, tables: Sequence[csr_array], groups: np.ndarray, n_groups: int) -> SameDates:
        """From the hits, trials and sizes of rates × (periods × groups), and each rate's group."""

        def sides(table: csr_array) -> np.ndarray:
            cells = table.tocoo()
            rows, (periods, group) = cells.coords[0], np.divmod(cells.coords[1], n_groups)
            found = np.zeros((2, len(groups), table.shape[1] // n_groups))
            np.add.at(found, ((group != groups[rows]).astype(int), rows, periods), cells.data)
            return found

        def precision(n: np.ndarray) -> np.ndarray:
            return np.asarray(n[0] * n[1] / np.maximum(n[0] + n[1], 1e-300))

        hits, trials, sizes = map(sides, tables)
        weights = precision(trials)
        within, whole = precision(sizes).sum(axis=1), precision(sizes.sum(axis=2))
        with np.errstate(invalid="ignore", divide="ignore"):
            own, rest = np.nansum(weights * hits / trials, axis=2) / weights.sum(axis=1)
            plain = np.subtract(*(hits.sum(axis=2) / trials.sum(axis=2)))
            rate, left = hits.sum(axis=(0, 2)) / trials.sum(axis=(0, 2)), (own - rest) / plain
            # Hausman: the variance of the gap between two estimates is the gap between theirs.
            variance = rate * (1 - rate) * (1 / within - 1 / whole)
            is_clear = (plain - own + rest) ** 2 > _CLEAR**2 * variance
        are_periods = within < _OVERLAP * whole
        is_told = is_clear & ~are_periods & (left < _WORTH_TELLING)
        return cls(own, rest, np.where(is_told, left, 1).round(9), are_periods)
