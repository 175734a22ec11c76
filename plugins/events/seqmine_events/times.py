"""Times as numbers, and lengths of time in words."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

import seqmine as sm

Length = str | float | timedelta

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
UNITS = {"w": WEEK, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1}
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONDAY = 4 * DAY  # the first one of 1970, from which the phases of dates count
MICROSECONDS = 10**6


def wall_clock(data: sm.Sequences, purpose: str) -> pl.Series:
    """Per event, its local time with no zone, or its plain number."""
    times = data.require_times(purpose)
    return times if data.clock is None else data.clock.dt.replace_time_zone(None)


def numbers(times: pl.Series) -> np.ndarray:
    """Plain numbers as they are, and dates in microseconds, which floats hold exactly."""
    plain = times.dt.epoch("us") if times.dtype.is_temporal() else times
    return plain.cast(pl.Float64).to_numpy(writable=True)


def spans(data: sm.Sequences, purpose: str) -> tuple[np.ndarray, np.ndarray]:
    """The start and the end of each event as `numbers`. One without an end has no length."""
    starts = data.require_times(purpose)
    ends = starts if data.ends is None else data.ends.fill_null(starts)
    if starts.dtype.is_integer() and len(starts):  # A float would round nanoseconds since 1970.
        starts, ends = starts - starts.min(), ends - starts.min()
    return numbers(starts), numbers(ends)


def length(value: Length, data: sm.Sequences, name: str) -> float:
    """A length of time such as "30m" in the unit of `numbers`."""
    found = sm.data.duration(value, data.clock is not None, name)
    return found / timedelta(microseconds=1) if isinstance(found, timedelta) else found


def length_text(value: float, dated: bool) -> str:
    """A number of seconds, or a plain number, in few digits.

    >>> length_text(5400, True), length_text(604_800, True), length_text(7.3, False)
    ('90m', '1w', '7.3')
    """
    if not dated:
        return f"{value:.5g}"
    for name, unit in UNITS.items():
        if value == unit or (value >= 2 * unit and (unit != WEEK or value % WEEK == 0)):
            return f"{value / unit:.4g}{name}"
    return f"{value:.4g}s"


def phase_text(offset: float, period: float, dated: bool) -> str:
    """A moment within a period: on the clock for a day or a week, else as an offset."""
    if not dated or period not in (DAY, WEEK):
        return "+" + length_text(offset, dated)
    minute = MINUTE * round(offset / MINUTE)
    clock = f"{datetime.fromtimestamp(minute, UTC):%H:%M}"
    return clock if period == DAY else f"{DAYS[minute // DAY % 7][:3]} {clock}"
