"""Periods, and sets of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.errors import InputError
from seqmine.plotting import PALETTE, axes, caption
from seqmine.runtime import Tabular
from seqmine_events.times import DAY, DAYS, HOUR, WEEK, length_text, phase_text

_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("pattern", "every", "peak"), pl.String),
    **dict.fromkeys(("period", "phase", "jitter", "missed", "strength"), pl.Float64),
    "count": pl.Int64,
    "p_value": pl.Float64,
    "labels": pl.List(pl.String),
}


@dataclass(frozen=True)
class Period:
    """Labels that recur together, or none for any event. Lengths are seconds if `dated`.

    The beats fall at `phase` plus multiples of `period`, counted from 0 or from a Monday's
    midnight. `phase` is None if the beat drifts or each sequence has its own.
    """

    labels: tuple[str, ...]
    period: float
    phase: float | None
    jitter: float
    missed: float
    strength: float
    p_value: float
    dated: bool = field(repr=False)
    _values: np.ndarray = field(repr=False, compare=False)  # the times, or with no phase the gaps
    count: int

    @property
    def pattern(self) -> str:
        return " + ".join(self.labels) or "(any event)"

    @property
    def every(self) -> str:
        return length_text(self.period, self.dated)

    @property
    def peak(self) -> str:
        return "drifts" if self.phase is None else phase_text(self.phase, self.period, self.dated)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The events by their phase, or else the gaps between them."""
        ax = axes(ax, (7.5, 3.5))
        ax.set_title(f"{caption(self.pattern, 50)}, every {self.every}")
        if self.phase is None:
            ax.hist(self._values / self.period, 90, range=(0.025, 4.525), color=PALETTE[0])
            ax.set(xlabel="periods since the one before", ylabel="events", xlim=(0, 4.5))
            return ax
        n_bins = 168 if self.period == WEEK and self.count > 2000 else 48
        ax.hist(self._values % self.period, n_bins, range=(0, self.period), color=PALETTE[0])
        ax.set_ylabel("events")
        return phase_axis(ax, self.period, self.dated)


def phase_axis(ax: Axes, period: float, dated: bool) -> Axes:
    """Make the horizontal axis one period."""
    if dated and period == WEEK:
        ticks, names = np.arange(7.0) * DAY, [day[:3] for day in DAYS]
    else:
        ticks = np.arange(8) * (3.0 * HOUR if dated and period == DAY else period / 8)
        names = [phase_text(tick, period, dated) for tick in ticks]
    ax.set_xticks(ticks, names)
    ax.set(xlim=(0, period), xlabel="time within the period")
    return ax


@dataclass(frozen=True, eq=False, repr=False)
class Periods(Tabular):
    """Periods, the clearest first: by count times squared strength. Sized and indexed."""

    periods: tuple[Period, ...]
    n_series: int

    def __len__(self) -> int:
        return len(self.periods)

    def __iter__(self) -> Iterator[Period]:
        return iter(self.periods)

    def __getitem__(self, index: int) -> Period:
        return self.periods[index]

    def table(self) -> pl.DataFrame:
        return pl.DataFrame({n: [getattr(p, n) for p in self] for n in _COLUMNS}, _COLUMNS)

    def overview(self) -> pl.DataFrame:
        """The table for people: numbered, and with lengths of time in words only."""
        jitter = pl.Series([length_text(p.jitter, p.dated) for p in self], dtype=pl.String)
        table = self.table().drop("period", "phase", "labels")
        return table.with_columns(jitter=jitter).with_row_index()

    def summary(self) -> str:
        tried = f"{self.n_series:,} labels and groups that occur often enough"
        if not self.periods:
            return f"No period stands out from random times in the {tried}."
        return f"{len({p.labels for p in self}):,} of the {tried} recur with a period."

    def plot(self, index: int = 0, *, ax: Axes | None = None) -> Axes:
        """The period in this row of the table."""
        if not 0 <= index < len(self):
            raise InputError(f"There is no row {index} to draw. {self.summary()}")
        return self[index].plot(ax=ax)
