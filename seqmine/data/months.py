"""Waits that are counted in months, as in a dated panel: February is no quicker than March."""

import numpy as np
import polars as pl

from seqmine.data.sequences import Sequences

_MONTH = 2_629_746  # seconds, on average
_ON_TIME = 0.5  # of the steps must be whole months; by chance, about one in thirty long ones is


def monthly_waits(data: Sequences, events: np.ndarray) -> np.ndarray:
    """The seconds from each of these events to the next, if all months were equally long.

    >>> from datetime import date
    >>> days = [date(2024, 1, 31), date(2024, 2, 29), date(2024, 4, 2)]
    >>> waits = monthly_waits(Sequences.from_lists(["abc"], times=[days]), np.arange(2))
    >>> (waits / 86_400).round(1).tolist()
    [30.4, 32.4]
    """
    assert data.clock is not None
    clock = data.clock.cast(pl.Datetime("us"))
    start, end = clock.gather(events), clock.gather(events + 1)
    months = ((end - start).dt.total_seconds() / _MONTH).round().cast(pl.Int64)
    due = start.dt.offset_by(months.cast(pl.String) + "mo")
    # From the 28th of February, both the 28th and the 31st of March are on time.
    latest = due.dt.month_end().zip_with(start == start.dt.month_end(), due)
    due = end.clip(due, latest)
    return (months * _MONTH + (end - due).dt.total_microseconds() / 1e6).to_numpy()


def is_monthly(data: Sequences) -> bool:
    """Whether most steps take whole months."""
    if not data.has_clock or not len(events := data.transitions.event):
        return False
    if np.median(np.diff(data.seconds)[events]) < _MONTH / 2:
        return False
    waits = monthly_waits(data, events)
    return bool(np.mean((waits > 0) & (waits % _MONTH == 0)) > _ON_TIME)
