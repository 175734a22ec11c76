"""How long each kind of step takes.

Quantiles are exact on any partitioning, and take two passes: the first counts the waits in classes
of duration, and the second fetches only the classes in which a quantile lies.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import (
    AnyData,
    Data,
    Sequences,
    find,
    offsets_of,
    placed,
    starts_of_runs,
    tally,
)
from seqmine.data.counting import Counts
from seqmine.data.partitions import like, require_times
from seqmine.data.pauses import Pauses, key_shape, map_pauses, ticks
from seqmine.data.weighting import refuse_weights
from seqmine.data.wording import percent
from seqmine.errors import counted, flag, whole_number
from seqmine.journeys.common import (
    count_open,
    has_ends,
    length_of_time,
    may_be_open,
    open_ends,
    span_of_waits,
)
from seqmine.journeys.page import of_waits
from seqmine.journeys.plots import draw_waits
from seqmine.pages import Page, Reported

_QUANTILES = {"median": 0.5, "p90": 0.9}
# The summary names the slowest among steps with this share of all, and not some rarity.
_COMMON = 0.01
_SIEVE = 2**20  # flags, which spare most waits the search among the wanted classes


@dataclass(frozen=True, eq=False, repr=False)
class Waits(Reported):
    """What `waits` returns.

    Attributes
    ----------
    n_open : int
        The sequences that may still be open at the log's end. Their last wait is not counted.
    """

    n_open: int
    _table: pl.DataFrame
    name: str = ""  # of the data
    span: str = ""  # what a wait includes, if activities last

    def table(self) -> pl.DataFrame:
        """A row per kind of step, first those that take most of the time.

        The columns are `source`, `target`, `steps`, `median`, `p90` (nine in ten are no longer),
        `mean` and `share_of_time`. The three lengths are durations, or numbers if the times are.
        Intervals also have `idle`, the median time from the source's end to the target's start.
        """
        return self._table

    def summary(self) -> str:
        """Where most of the time goes, and the slowest of the common steps."""
        table, total = self._table, int(self._table["steps"].sum())
        first = table.row(0, named=True)
        if first["share_of_time"] == 0:
            return "No time passes between any two events of a sequence."
        words = (
            f"{_name(first)} takes the most time, {percent(first['share_of_time'])} of all: "
            f"a median of {length_of_time(first['median'])} in {counted(first['steps'], 'step')}."
        )
        if "idle" in first:
            idle = length_of_time(first["idle"])
            words += f" {self.span} Between the two, the median idle time is {idle}."
        elif self.span:
            words += f" {self.span} For the idle time, read with {flag('layout', 'intervals')}."
        common = table.filter(
            pl.col("steps") >= _COMMON * total, pl.col("median") > first["median"]
        )
        if common.height:
            slowest = common.sort("median", descending=True, maintain_order=True).row(0, named=True)
            words += (
                f" The slowest common step is {_name(slowest)}, with a median of "
                f"{length_of_time(slowest['median'])} in {counted(slowest['steps'], 'step')}."
            )
        if self.n_open:
            words += (
                f" {may_be_open(self.n_open)}. Only finished waits are counted, which understates "
                "the long ones."
            )
        return words

    def _page(self) -> Page:
        return of_waits(self)

    def plot(self, top: int = 12, *, ax: Axes | None = None) -> Axes:
        """The median and the 90th percentile of the `top` steps that take most of the time."""
        return draw_waits(self._table.head(whole_number("top", top, 1)), ax)


def _name(row: dict[str, Any]) -> str:
    return f"{row['source']} → {row['target']}"


def waits(data: AnyData, *, client: Any = None) -> Waits:
    """The time from an event to the next, for each pair of states.

    Parameters
    ----------
    data : Sequences or Scan
        With times. Between intervals, the time runs from start to start, and the idle time is
        given too.
    client : dask.distributed.Client, optional
        The cluster to work on.

    Returns
    -------
    Waits

    Examples
    --------
    >>> data = Sequences.from_lists(["ab"] * 3, times=[[0, 1], [0, 2], [0, 9]])
    >>> waits(data).table().select("source", "target", "steps", "median", "mean").rows()
    [('a', 'b', 3, 2.0, 4.0)]
    """
    data = placed(data, client)
    refuse_weights(data, "Measuring waits")
    require_times(data, "Measuring waits")
    data.require_transitions("Measuring waits")
    table, pair = wait_table(data), ["source", "target"]
    if has_ends(data):
        idle = wait_table(like(data, data.parts.map(_idle_only).kept()))
        table = table.join(idle.select(*pair, idle="median"), on=pair, maintain_order="left")
    n_open = data.parts.map(count_open, open_ends(data)).total()
    return Waits(n_open, table, data.origin.name, span_of_waits(data))


def _idle_only(part: Sequences) -> Sequences:
    """The same events on a clock that runs only from the end of one to the start of the next."""
    starts, ends = ticks(part), ticks(replace(part, times=part.ends))
    idle = np.where(part.positions > 0, (starts - np.roll(ends, 1)).clip(0), 0)
    rows = pl.DataFrame({"time": idle, "sequence": part.sequence_index})
    times = rows.select(pl.col("time").cum_sum().over("sequence")).to_series()
    times = times.cast(pl.Datetime("us")) if part.has_clock else times
    return replace(part, times=times, ends=None, local_times=None)


def wait_table(data: Data) -> pl.DataFrame:
    """The table of `Waits`."""
    keys, counts, sums = data.parts.map(_count_classes).total(Counts.total)
    source, target, _ = np.unravel_index(keys, key_shape(data, by_target=True))
    starts = np.flatnonzero(starts_of_runs(source) | starts_of_runs(target))
    steps, spent = np.add.reduceat(counts, starts), np.add.reduceat(sums, starts)
    # As in NumPy, the quantile q lies at the rank q (n - 1), between two neighbours.
    places = np.outer(list(_QUANTILES.values()), steps - 1)
    ranks = offsets_of(counts)[starts] + np.array([np.floor(places), np.ceil(places)], np.int64)
    below, above = _at_ranks(data, keys, counts, ranks)
    lengths = dict(zip(_QUANTILES, below + places % 1 * (above - below), strict=True))
    # Rounding hides the order in which the partitions were summed.
    lengths["mean"] = np.round(spent / steps, -3 if data.has_clock else 9)
    share = np.round(spent / (spent.sum() or 1), 12)
    source, target = source[starts], target[starts]
    table = pl.DataFrame(
        [data.alphabet.column("source", source), data.alphabet.column("target", target)]
    ).with_columns(steps=steps, **lengths, share_of_time=share)
    if data.has_clock:
        table = table.with_columns(pl.col(*lengths).round().cast(pl.Int64).cast(pl.Duration("us")))
    return table.sort("share_of_time", "steps", descending=True, maintain_order=True)


def _count_classes(part: Sequences) -> Counts:
    """The steps in each class, with their waits as weights."""
    shape = key_shape(part, by_target=True)

    def count(pauses: Pauses) -> Counts:
        keys, counts, inverse = tally(pauses.keys, math.prod(shape))
        sums = np.bincount(inverse[:-1], np.diff(pauses.times), len(keys))
        is_step = np.unravel_index(keys, shape)[1] < len(part.alphabet)
        return Counts(keys[is_step], counts[is_step], sums[is_step])

    return Counts.total(map_pauses(part, count, by_target=True))


def _at_ranks(data: Data, keys: np.ndarray, counts: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The waits at these ranks, where all are sorted by their pair of states and then by length."""
    offsets = offsets_of(counts)
    classes = np.searchsorted(offsets, ranks, side="right") - 1
    wanted, places = np.unique_inverse(classes)
    found = data.parts.map(_fetch, keys[wanted]).total(_distinct).sort("key", "wait")
    among_wanted = offsets_of(counts[wanted])[places] + ranks - offsets[classes]
    rows = np.searchsorted(found["count"].cum_sum().to_numpy(), among_wanted, side="right")
    return np.asarray(found["wait"].to_numpy()[rows])


def _fetch(part: Sequences, wanted: np.ndarray) -> pl.DataFrame:
    sieve = np.zeros(_SIEVE, bool)
    sieve[wanted & (_SIEVE - 1)] = True

    def fetch(pauses: Pauses) -> pl.DataFrame:
        keys, times = pauses
        events = np.flatnonzero(sieve.take(keys & (_SIEVE - 1)))
        events = events[find(wanted, keys[events]) >= 0]
        lengths, ones = times[events + 1] - times[events], np.ones(len(events), np.int64)
        return pl.DataFrame({"key": keys[events], "wait": lengths, "count": ones})

    return _distinct(map_pauses(part, fetch, by_target=True))


def _distinct(tables: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(tables).group_by("key", "wait").agg(pl.col("count").sum())
