"""How long states last: the mean time in each, and the survival of their spells."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, Label, Sequences, quoted
from seqmine.errors import InputError, counted
from seqmine.io.layouts.wide import GAP
from seqmine.runtime import Tabular
from seqmine.spells.grouped import Grouped
from seqmine.spells.plots import draw_mean_times, draw_survival
from seqmine.spells.runs import find

_HALF = 0.5 + 1e-12  # A survival of exactly a half may be rounded up.


def _steps_are_events(data: Sequences) -> str:
    is_timed = data.has_times or "duration" in data.event_attributes.columns
    if data.origin.step_names or not is_timed:
        return ""
    return " A step is an event here, however long it took. To count time, expand the spells."


@dataclass(frozen=True, eq=False, repr=False)
class MeanTimes(Tabular):
    """What `mean_times` returns."""

    _grouped: Grouped
    _table: pl.DataFrame

    def table(self) -> pl.DataFrame:
        """A row per state that occurs, or with `by` per `group` and state that occurs in it.

        `mean` is the steps per sequence, `std_error` its standard error across units, `share` the
        state's part of all time, and `sequences` the plain count of those that have the state.
        """
        return self._table

    def summary(self) -> str:
        """What the means are taken over, and the state that takes the most time."""
        data = self._grouped.data
        sequences = counted(len(data), "sequence")
        words = f"Mean steps in each state, of {sequences}{self._grouped.weighting}."
        if not self._grouped.has_groups:
            most = self._table.row(self._table["mean"].arg_max() or 0, named=True)
            words += f" Most are in {quoted(most['state'])}: {most['share']:.0%}."
        if (shortest := data.lengths.min()) < data.max_length:
            words += (
                f" The sequences have {shortest:,} to {data.max_length:,} steps, "
                "so shares compare better than means."
            )
        return words + _steps_are_events(data)

    def plot(
        self, *, states: Iterable[Label] | None = None, colours: Any = None, ax: Any = None
    ) -> Axes:
        """A bar per state with its 95% interval. The options are those of `index_plot`."""
        return draw_mean_times(self._grouped, self._table, states, colours, ax)


def mean_times(data: AnyData, *, by: Any = None) -> MeanTimes:
    """The weighted mean number of steps that a sequence spends in each state.

    Parameters
    ----------
    data : Sequences or Scan
        With a state per step. A scan is loaded into memory.
    by : str or list, optional
        An attribute, or a label for each sequence. Each group has its own means.

    Returns
    -------
    MeanTimes

    Examples
    --------
    >>> mean_times(Sequences.from_lists(["aaab", "bbbb"])).table().select("state", "mean").rows()
    [('a', 1.5), ('b', 2.5)]
    """
    grouped = Grouped.of(data, by, "Finding mean times", whole_rows=True)
    data, spells = grouped.data, find(grouped.data)
    rows = pl.DataFrame(
        {
            "group": grouped.groups.codes,
            "unit": data.unit_index,
            "weight": data.weights / data.weights.max(),
        }
    ).with_row_index("row")
    per_unit = rows.group_by("group", "unit", maintain_order=True).agg(pl.sum("weight"))
    per_group = per_unit.group_by("group").agg(
        total=pl.sum("weight"), squares=pl.col("weight").pow(2).sum(), units=pl.len()
    )
    time, weight, mean = pl.col("time"), pl.col("weight"), pl.col("mean")
    spent = (
        rows[spells.sequence_index]
        .with_columns(code=spells.codes, time=weight * spells.durations)
        .group_by("group", "unit", "code", maintain_order=True)
        .agg(time.sum(), sequences=pl.n_unique("row"))
        .join(per_unit, ["group", "unit"], maintain_order="left")
        .group_by("group", "code")
        .agg(time.sum(), pl.sum("sequences"), own=time.pow(2).sum(), cross=(time * weight).sum())
        .join(per_group, "group")
        .sort("group", "code")
        .with_columns(mean=time / pl.col("total"), share=time / time.sum().over("group"))
    )
    # The variance of a ratio: the sum of (time - mean · weight)² over the units, multiplied out.
    squares = pl.col("own") - 2 * mean * pl.col("cross") + mean**2 * pl.col("squares")
    units = pl.col("units")
    error = pl.when(units > 1).then(
        (squares.clip(0) * units / (units - 1)).sqrt() / pl.col("total")
    )
    table = grouped.table(
        spent["group"].to_numpy(),
        state=data.alphabet.column("state", spent["code"].to_numpy()),
        mean=spent["mean"],
        std_error=spent.select(error).to_series(),
        share=spent["share"],
        sequences=spent["sequences"].cast(pl.Int64),
    )
    return MeanTimes(grouped, table)


@dataclass(frozen=True, eq=False, repr=False)
class Survival(Tabular):
    """What `survival` returns."""

    _grouped: Grouped
    _table: pl.DataFrame

    def table(self) -> pl.DataFrame:
        """A row per `state` and `duration` that some spell has, and with `by` per `group`.

        `survival` is the weighted share of spells that last longer than that, and null where none
        is at risk. `at_risk`, `ended` and `censored` are plain counts of spells.
        """
        return self._table

    def medians(self) -> pl.DataFrame:
        """A row per `state`: its `spells`, how many are `censored`, and their `median` duration.

        That is the first at which half have ended. It is null if more outlast the observation.
        """
        keys = ["group", "state"] if self._grouped.has_groups else ["state"]
        return self._table.group_by(keys, maintain_order=True).agg(
            spells=pl.sum("ended") + pl.sum("censored"),
            censored=pl.sum("censored"),
            median=pl.col("duration").filter(pl.col("survival") <= _HALF).first(),
        )

    def summary(self) -> str:
        """How many spells there are, and how many of them have no known end."""
        ended, censored = (int(self._table[name].sum()) for name in ("ended", "censored"))
        return (
            f"Kaplan-Meier survival of {counted(ended + censored, 'spell')}"
            f"{self._grouped.weighting}. "
            f"The end of the observation censors {censored:,} of them."
        ) + _steps_are_events(self._grouped.data)

    def plot(
        self, *, states: Iterable[Label] | None = None, colours: Any = None, ax: Any = None
    ) -> Axes:
        """A curve per state. The options are those of `index_plot`."""
        return draw_survival(self._grouped, self._table, states, colours, ax)


def survival(data: AnyData, *, by: Any = None, first_spells: bool = True) -> Survival:
    """How long the spells of each state last, by the weighted Kaplan-Meier estimate.

    A sequence's last spell is censored, as is one before a gap: it lasts at least as long as it
    was seen, and so is at risk of ending only after each step but its last.

    Parameters
    ----------
    data : Sequences or Scan
        With a state per step. A scan is loaded into memory.
    by : str or list, optional
        An attribute, or a label for each sequence. Each group has its own curves.
    first_spells : bool
        Whether spells count that open a sequence or follow a gap. Leave them out if they may have
        begun before the observation did.

    Returns
    -------
    Survival

    Examples
    --------
    >>> found = survival(Sequences.from_lists(["ab", "aab", "aaa", "aaab"]))
    >>> found.table().filter(state="a").select("duration", "survival").rows()
    [(1, 0.75), (2, 0.5), (3, 0.0)]
    """
    grouped = Grouped.of(data, by, "Estimating survival")
    data, spells = grouped.data, find(grouped.data)
    censored, owners = spells.is_censored, spells.sequence_index
    is_gap = spells.codes == data.alphabet.encode([GAP])[0]
    is_first = np.roll(censored | is_gap, 1)
    if not (counts := ~is_gap if first_spells else ~is_gap & ~is_first).any():
        raise InputError("No spell begins within the observation. Count the first spells too.")
    rows = pl.DataFrame(
        {
            "group": grouped.groups.codes[owners],
            "code": spells.codes,
            "duration": spells.durations,
            "censored": censored,
            "weight": data.weights[owners],
        }
    ).filter(counts)
    curve, weight, is_cut = ["group", "code"], pl.col("weight"), pl.col("censored")
    rows = (
        rows.group_by(*curve, "duration")
        .agg(
            weight.sum(),
            lost=weight.filter(~is_cut).sum(),
            ended=(~is_cut).sum().cast(pl.Int64),
            censored=is_cut.sum().cast(pl.Int64),
        )
        .sort(*curve, "duration")
    )
    # A censored spell may have ended with its last step seen, so it is not at risk there.
    longer, spells_here = (
        weight.cum_sum(reverse=True).shift(-1, fill_value=0),
        pl.col("ended") + is_cut,
    )
    rows = rows.with_columns(
        at_risk=(spells_here.cum_sum(reverse=True) - is_cut).over(curve),
        survival=(longer / (longer + pl.col("lost"))).cum_prod().over(curve).fill_nan(None),
    )
    table = grouped.table(
        rows["group"].to_numpy(),
        state=data.alphabet.column("state", rows["code"].to_numpy()),
        **rows.select("duration", "at_risk", "ended", "censored", "survival").to_dict(),
    )
    return Survival(grouped, table)
