"""Forecasts, and how they did on held-out data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.errors import InputError, whole_number
from seqmine.mining import span
from seqmine.plotting import GREY, PALETTE, axes, captions, legend
from seqmine.runtime import Tabular

LEARNED = 0.8  # the share of the data that a backtest learns from, and a learner tunes after
_FEWEST_UNITS = 10  # With fewer, one unit would be all that is held out.
_NEAR = 0.02  # A stated probability this close to the share of hits is right.
_SECONDS = " (s)"
BY_TIME, BY_UNIT = "the last fifth by time", "a fifth of the units"


def is_held_by_time(data: sm.Sequences) -> bool:
    """Plain numbers may count from each sequence's own start, so there units are held out."""
    return data.has_clock or data.n_units < _FEWEST_UNITS


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Tabular):
    """What comes next, and when. The function that returns it lists the columns."""

    _rows: pl.DataFrame
    _summary: str
    _bar: tuple[str, str]  # the columns between which a row is drawn

    def table(self) -> pl.DataFrame:
        return self._rows

    def summary(self) -> str:
        return self._summary

    def plot(self, top: int = 20, *, ax: Axes | None = None) -> Axes:
        """The first rows as bars in time, with a dot at the start. An arrow has no known end."""
        rows = self._rows.head(whole_number("top", top, 1))
        if not rows.height:
            raise InputError(f"There is nothing to draw. {self._summary}")
        ax, places = axes(ax, (9, 1.5 + 0.28 * rows.height)), np.arange(rows.height)
        low, high = (rows[name] for name in self._bar)
        edge: Any = high.fill_null(rows["start"]).max()
        ax.hlines(places, low.to_numpy(), high.fill_null(edge).to_numpy(), color=GREY, linewidth=7)
        endless = places[high.is_null().to_numpy()]
        if len(endless):
            ax.plot([edge] * len(endless), endless, ">", color=GREY, markersize=12)
        ax.plot(rows["start"].to_numpy(), places, "o", color=PALETTE[0])
        names = rows.select(pl.concat_str("sequence", "label", separator=": ", ignore_nulls=True))
        ax.set_yticks(places, captions(names.to_series(), 36), fontsize=9)
        ax.set(ylim=(rows.height - 0.4, -0.6), xlabel="from {} to {}".format(*self._bar))
        ax.tick_params(axis="x", labelrotation=30)
        return ax


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Tabular):
    """Each measure on held-out data, for the forecast and for a plain baseline."""

    _rows: list[tuple[str, int, float, float]]
    _summary: str
    _predictions: pl.DataFrame

    def predictions(self) -> pl.DataFrame:
        """Each held-out forecast, beside what happened."""
        return self._predictions

    def table(self) -> pl.DataFrame:
        """Columns: measure, cases, forecast, baseline. With dates, errors are in seconds."""
        return pl.DataFrame(self._rows, ["measure", "cases", "forecast", "baseline"], orient="row")

    def summary(self) -> str:
        return self._summary

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Both values of each measure, as shares of the larger."""
        table, ax = self.table(), axes(ax, (8, 3.5))
        values, places = table[:, 2:].to_numpy(), np.arange(table.height)
        shares = values / np.maximum(values.max(axis=1, keepdims=True), 1e-300)
        bars, dated = [], table["measure"].str.ends_with(_SECONDS)
        for i, colour in enumerate((PALETTE[0], GREY)):
            bars.append(ax.barh(places + 0.4 * i - 0.2, shares[:, i], 0.4, color=colour))
            ax.bar_label(
                bars[i], list(map(span, values[:, i], dated, strict=True)), padding=3, fontsize=8
            )
        ax.set_yticks(places, table["measure"].str.strip_suffix(_SECONDS).to_list())
        ax.set(xticks=[], xlim=(0, 1.2), ylim=(table.height - 0.4, -0.6))
        legend(ax, bars, table.columns[2:])
        return ax


def is_off(stated: np.ndarray, hit: np.ndarray, cluster: pl.Series) -> bool:
    """Whether the hits miss their stated probabilities by over two points, and beyond chance."""
    misses = pl.DataFrame({"cluster": cluster, "miss": stated - hit - (stated - hit).mean()})
    sums = misses.group_by("cluster").sum()["miss"].to_numpy()
    # The sums of few clusters can't show the error. It is at least that of independent cases.
    error = np.sqrt(max(sums @ sums, stated @ (1 - stated))) / len(hit)
    return bool(abs((stated - hit).mean()) > max(_NEAR, 2 * error))


def error_rows(name: str, errors: np.ndarray, dated: bool) -> list[tuple[str, int, float, float]]:
    """The median and the mean of the forecast's errors and the baseline's, a row each."""
    unit, sizes = _SECONDS if dated else "", np.abs(errors)
    if not sizes.size:
        return []
    averages = {"median": np.median(sizes, axis=1), "mean": sizes.mean(axis=1)}
    return [
        (f"{name}, {kind} error{unit}", sizes.shape[1], float(ours), float(plain))
        for kind, (ours, plain) in averages.items()
    ]


def as_times(numbers: np.ndarray, dated: bool) -> pl.Series:
    """The inverse of `times.numbers`. What is not finite becomes null."""
    known = pl.Series(np.where(np.isfinite(numbers), numbers, np.nan), nan_to_null=True)
    return known.round().cast(pl.Int64).cast(pl.Datetime("us")) if dated else known
