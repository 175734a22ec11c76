"""Waits of whole months, which differ only as months and years do: 730 days, or 731.

Where a state's waits are nearly all such, as in a dated panel, no cut between quick and slow may
part waits of as many months.
"""

import numpy as np

_DAY = 86_400
_MONTH = 365.2425 / 12  # days
_SLACK = 2.5  # days by which a run of months can differ from so many mean ones
_CLOCK_CHANGE = 1.01 / 24
_NEARLY_ALL, _MANY = 0.9, 0.05


def _tops(cuts: np.ndarray) -> np.ndarray:
    """The longest wait of as many months."""
    days = np.floor(np.rint(cuts / _DAY / _MONTH) * _MONTH + _SLACK)
    return np.asarray((days + _CLOCK_CHANGE) * _DAY)


def month_counts(groups: np.ndarray, waits: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Per group: its waits, those of whole months, and those that only the calendar makes slow."""
    days = waits / _DAY
    months = np.rint(days / _MONTH)
    are_months = (months > 0) & (np.abs(days - months * _MONTH) <= _SLACK)
    are_months &= np.abs(days - np.rint(days)) <= _CLOCK_CHANGE
    seem_slow = are_months & (waits > cuts[groups]) & (waits <= _tops(cuts)[groups])
    return np.array([np.bincount(groups, w, len(cuts)) for w in (None, are_months, seem_slow)])


def between_months(cuts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The cuts in seconds, raised where their `month_counts` call for it.

    >>> waits, cuts = np.array([730, 731]) * 86_400, np.array([730 * 86_400])
    >>> between_months(cuts, month_counts(np.array([0, 0]), waits, cuts)) // 86_400
    array([732.])
    """
    n, n_months, n_seeming = counts
    return np.where((n_months >= _NEARLY_ALL * n) & (n_seeming > _MANY * n), _tops(cuts), cuts)
