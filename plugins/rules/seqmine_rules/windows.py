"""Cut time into windows."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

import numpy as np
import polars as pl

import seqmine as sm
from seqmine.data import flag, text
from seqmine.errors import InputError, counted

Window = str | float | None

# A unit's name, from the longest, with Polars' name for it and the form of a window's label.
_UNITS = {
    "year": ("y", "%Y"),
    "quarter": ("q", "%Y-%m"),
    "month": ("mo", "%Y-%m"),
    "week": ("w", "%Y-%m-%d"),
    "day": ("d", "%Y-%m-%d"),
    "hour": ("h", "%Y-%m-%d %H:%M"),
    "minute": ("m", "%Y-%m-%d %H:%M"),
    "second": ("s", "%Y-%m-%d %H:%M:%S"),
}
_SPELLINGS = {word: name for name, (code, _) in _UNITS.items() for word in (name, f"{name}s", code)}
_SPELLINGS |= {"min": "minute", "baskets": "basket"}
_LENGTH = re.compile(rf"([1-9]\d{{0,8}})?\s*({'|'.join(_SPELLINGS)})")
_MOST_UNITS = 10_000  # Longer windows would overflow the calendar.


@dataclass(frozen=True, eq=False)
class Windows:
    """The windows that hold something, in order. `index` has the window of each row."""

    index: np.ndarray
    starts: pl.Series
    labels: tuple[str, ...]
    length: str

    def __len__(self) -> int:
        return len(self.labels)

    def __str__(self) -> str:
        return f"{counted(len(self), 'window')} of {self.length}"

    def spoken(self, window: int) -> str:
        """A window as a sentence names it, such as "the week of 2024-03-04"."""
        label = self.labels[window]
        if self.length in ("1 day", "1 month", "1 year"):
            return label
        start = label.removeprefix("from ")
        return f"the week of {label}" if self.length == "1 week" else f"the window from {start}"

    def during(self, window: int) -> str:
        return f"{'on' if self.length == '1 day' else 'in'} {self.spoken(window)}"

    def members(self) -> list[np.ndarray]:
        """Per window, its rows."""
        order = np.argsort(self.index, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.index))[:-1])


def times_of(data: sm.Sequences, events: np.ndarray) -> pl.Series | None:
    """These events' times on the wall clock, so that a day is a local one, or their numbers."""
    if data.clock is not None:
        return data.clock.gather(events).dt.replace_time_zone(None)
    return None if data.times is None else data.times.gather(events)


def cut(times: pl.Series | None, n_rows: int, window: Window, *, about: int = 8) -> Windows:
    """Windows of this length, or else of the longest usual one that gives `about` or more."""
    if not n_rows:
        raise InputError("There are no baskets to cut into windows.")
    given = _LENGTH.fullmatch(str(window).strip())
    if given and _SPELLINGS[given[2]] == "basket":
        return _by_count(times, n_rows, int(given[1] or 1))
    if times is None:
        raise InputError(
            "Windows need times, and these baskets have none. Name a time column when reading, "
            f"or cut them in their order with {flag('window')} '500 baskets'."
        )
    if not times.dtype.is_temporal():
        return _by_number(times.cast(pl.Float64), window, about)
    if window is None:
        return _by_calendar(times, 1, _usual_unit(times, about))
    if not given or int(given[1] or 1) > _MOST_UNITS:
        raise InputError(
            f"{flag('window')} must be a length such as month, week, day, 2w, 6h, 30m or "
            f"'500 baskets', not {window!r}."
        )
    return _by_calendar(times, int(given[1] or 1), _SPELLINGS[given[2]])


def _numbered(starts: pl.Series) -> tuple[np.ndarray, pl.Series]:
    distinct = starts.unique().sort()
    return distinct.search_sorted(starts).to_numpy().astype(np.int64), distinct


def _usual_unit(times: pl.Series, about: int) -> str:
    counts = {}
    for unit, (code, _) in _UNITS.items():
        counts[unit] = times.dt.truncate(f"1{code}").n_unique()
        if counts[unit] >= about:
            break
    return max(counts, key=counts.__getitem__)


def _by_calendar(times: pl.Series, n: int, unit: str) -> Windows:
    code, form = _UNITS[unit]
    index, starts = _numbered(times.dt.truncate(f"{n}{code}"))
    return Windows(index, starts, tuple(starts.dt.strftime(form)), counted(n, unit))


def _by_number(times: pl.Series, window: Window, about: int) -> Windows:
    numbers = times.to_numpy()
    try:
        width = _round_width(numbers, about) if window is None else float(window)
    except TypeError, ValueError:
        width = math.nan
    if not 0 < width < math.inf:
        raise InputError(
            f"The times are plain numbers, so {flag('window')} is a number above 0, not {window!r}."
        )
    # Rounding puts 0.3 into the window that starts at 3 × 0.1.
    index, steps = _numbered(pl.Series(np.floor((numbers / width).round(9))))
    starts = (steps * width).round_sig_figs(15)
    return Windows(index, starts, tuple(map(text, starts)), text(width))


def _round_width(numbers: np.ndarray, about: int) -> float:
    most = float(np.ptp(numbers)) / about or 1.0
    power = 10.0 ** math.floor(math.log10(most))
    width = max((factor * power for factor in (2, 5) if factor * power <= most), default=power)
    return max(width, 1.0) if (numbers % 1 == 0).all() else width


def _by_count(times: pl.Series | None, n_rows: int, size: int) -> Windows:
    places = np.arange(n_rows) if times is None else times.rank("ordinal").to_numpy() - 1
    index, steps = _numbered(pl.Series(places.astype(np.int64) // size))
    labels = tuple(f"from {step * size + 1:,}" for step in steps)
    return Windows(index, steps * size, labels, counted(size, "basket"))


def partial_ends(windows: Windows, times: pl.Series | None) -> list[int]:
    """The first and the last window, if they cover under half of what the others usually do."""
    if times is None or windows.length.endswith("baskets"):
        spans = np.bincount(windows.index)
    else:
        rows = pl.DataFrame({"window": windows.index, "time": times.to_physical()})
        span = pl.col("time").max() - pl.col("time").min()
        spans = rows.group_by("window").agg(span).sort("window")["time"].to_numpy()
    if len(spans) < 4:
        return []
    return [end for end in (0, len(spans) - 1) if spans[end] < np.median(spans[1:-1]) / 2]
