"""How many sequences pass some states in order, and where the others go."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import END, AnyData, Data, Label, Sequences, duration, pack, placed, tally, text
from seqmine.data.censoring import Censoring, censoring
from seqmine.data.labels import encode_column
from seqmine.data.partitions import require_times
from seqmine.data.pauses import ticks, ticks_per_second
from seqmine.data.weighting import effective_weights, weighing_something, weighting_note
from seqmine.data.wording import percent
from seqmine.errors import InputError, as_list, counted, flag
from seqmine.journeys import _kernels
from seqmine.journeys.common import OPEN, holding, length_of_time, may_be_open
from seqmine.journeys.page import of_funnel
from seqmine.journeys.plots import draw_funnel, draw_funnel_groups
from seqmine.pages import Page, Reported
from seqmine.runtime import chunks, parallel_map

MAX_STEPS = 60  # A step is a bit of an integer.
# The summary compares only groups of this size, since the extremes of smaller ones are mostly luck.
_LEAST_GROUP = 30
_CHUNK = 2**19  # events
_ENDED, _OPEN = -1, -2  # in place of the code of the state that comes next


class _Rules(NamedTuple):
    roles: np.ndarray  # per code of the alphabet, a bit for each step that it serves as
    n_steps: int
    gaps: bool
    within: float | None  # in ticks
    ends: Censoring
    has_stops: bool


class _Entrants(NamedTuple):
    """Per sequence that has the first step."""

    done: np.ndarray  # the number of steps
    went: np.ndarray  # the state after the furthest step, or _ENDED or _OPEN
    entry: np.ndarray  # the event of the first step
    age: np.ndarray  # with a time limit, the ticks from that event to the log's end


@dataclass(frozen=True, eq=False, repr=False)
class Funnel(Reported):
    """What `funnel` returns.

    Attributes
    ----------
    steps : tuple of str
    by : str or None
        The attribute whose values are the groups.
    too_young : int
        The sequences that are left out, since they entered too near the log's end to tell.
    n_sequences : int
        All sequences, also those that never enter.
    """

    steps: tuple[str, ...]
    gaps: bool
    within: timedelta | float | None
    by: str | None
    too_young: int
    n_sequences: int
    has_stops: bool
    _outcomes: pl.DataFrame  # group, done, went, is_open, sequences, weight
    weight: str | None = None
    name: str = ""  # of the data

    def table(self) -> pl.DataFrame:
        """The columns `step`, `sequences` that get there, and their `share` of those that enter.

        With `by`, the column `group` comes first, and the largest group leads.
        """
        return self.losses().drop("go_on", "left", "open")

    def losses(self) -> pl.DataFrame:
        """`table()`, and how many after each step `go_on`, have `left`, or may still be `open`."""
        found = self._losses(self._outcomes).drop("left_share", "open_share")
        return found.drop("group") if self.by is None else found

    def _losses(self, outcomes: pl.DataFrame) -> pl.DataFrame:
        n, done, number = pl.col("sequences"), pl.col("done"), pl.col("number")
        w, is_open = pl.col("weight"), pl.col("is_open")
        steps = pl.DataFrame({"step": self.steps}).with_row_index("number", 1)
        halted = (done == number) & (done < len(self.steps))
        return (
            outcomes.group_by("group", "done", "is_open")
            .agg(n.sum(), w.sum())
            .join(steps, how="cross")
            .group_by("group", "number", "step")
            .agg(
                n.filter(done >= number).sum(),
                entered=n.sum(),
                go_on=n.filter(done > number).sum(),
                left=n.filter(halted & ~is_open).sum(),
                open=n.filter(halted & is_open).sum(),
                share=_share(w.filter(done >= number).sum(), w.sum()),
                left_share=_share(w.filter(halted & ~is_open).sum(), w.sum()),
                open_share=_share(w.filter(halted & is_open).sum(), w.sum()),
            )
            .sort("entered", "group", "number", descending=[True, False, False])
            .select(
                "group", "step", n, "share", "go_on", "left", "open", "left_share", "open_share"
            )
        )

    def exits(self) -> pl.DataFrame:
        """Where those who left went: `step`, the state that came `next`, `sequences` and `share`.

        `next` is `⟨end⟩` where nothing came. Shares are of those who left at that step, and open
        sequences are not among them. With `by`, the column `group` comes first.
        """
        w = pl.col("weight")
        found = (
            self._outcomes.filter(pl.col("done") < len(self.steps), ~pl.col("is_open"))
            .sort("group", "done", w.round(9), "went", descending=[False, False, True, False])
            .select(
                "group",
                step=pl.lit(pl.Series(self.steps)).gather(pl.col("done") - 1),
                next="went",
                sequences="sequences",
                share=_share(w, w.sum().over("group", "done")),
            )
        )
        return found.drop("group") if self.by is None else found

    def _overall(self) -> pl.DataFrame:
        return self._losses(self._outcomes.with_columns(group=pl.lit("")))

    def _main_exit(self, done: int) -> tuple[str, int] | None:
        left = self._outcomes.filter(pl.col("done") == done, ~pl.col("is_open"))
        ways = left.group_by("went").agg(pl.col("sequences", "weight").sum())
        ways = ways.sort(pl.col("weight").round(9), "went", descending=[True, False]).drop("weight")
        return ways.row(0) if ways.height and done < len(self.steps) else None

    def _conditions(self) -> str:
        limit = "" if self.within is None else f" within {length_of_time(self.within)}"
        return limit + ("" if self.gaps else " with nothing between the steps")

    def summary(self) -> str:
        """How many get through, where most are lost, and what can't be told yet."""
        table = self._overall()
        entered, through, n_open = (
            table["sequences"][0],
            table["sequences"][-1],
            table["open"].sum(),
        )
        share = table["share"][-1]
        words = [
            f"Of {counted(entered, 'sequence')} with {self.steps[0]}, {through:,} "
            f"({percent(share)}) passed all steps to {self.steps[-1]}"
            f"{self._conditions()}."
        ]
        worst = int(table["left_share"].to_numpy().argmax())
        if way := self._main_exit(worst + 1):
            left, there = table["left"][worst], table["sequences"][worst]
            ended = "stopped there" if self.has_stops else "were observed no further"
            lost = f"didn't get to {self.steps[worst + 1]}"
            if self.within is not None:
                lost += " in time"
            elif not self.gaps:
                lost += " directly"
            elif not self.has_stops:
                lost += " while observed"
            some = "all" if way[1] == left else f"{way[1]:,}"
            if undecided := table["open"][worst]:
                lost += f". Of these, {undecided:,} may yet do so, but {left:,} left"
            words.append(
                f"The largest loss is after {self.steps[worst]}: {left + undecided:,} of {there:,} "
                f"{lost}, and {some} of those "
                f"{ended if way[0] == END else f'had {way[0]} next'}."
            )
        if n_open:
            most = percent(share + table["open_share"].sum())
            rise = f", and the share may yet rise to {most}" * (most != percent(share))
            words.append(f"{may_be_open(int(n_open))}. These count as no loss{rise}.")
        if self.too_young:
            words.append(
                f"This leaves out {counted(self.too_young, 'sequence')} that entered too near the "
                "log's end to tell."
            )
        return " ".join([*words, *self._compared(), *weighting_note(self.weight, "Shares")])

    def _compared(self) -> list[str]:
        if self.by is None:
            return []
        groups = (
            self.losses()
            .group_by("group", maintain_order=True)
            .agg(pl.col("share").last(), pl.col("sequences").first(), pl.col("open").sum())
        )
        large = groups.filter(pl.col("sequences") >= _LEAST_GROUP).sort("share", "group")
        if large.height < 2:
            return []
        low, high = (
            f"{percent(share)} for {group} (of {n:,}{f', with {n_open:,} open' * bool(n_open)})"
            for group, share, n, n_open in (large.row(0), large.row(-1))
        )
        among = f", among groups of {_LEAST_GROUP} or more" * (large.height < groups.height)
        return [f"By {self.by}, the share runs from {low} to {high}{among}. This is no test."]

    def _page(self) -> Page:
        return of_funnel(self)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """A bar per step, with those who left and where to. With `by`, a bar per group."""
        title = f"From {self.steps[0]} to {self.steps[-1]}{self._conditions()}"
        title += ", with weighted shares" * (self.weight is not None)
        if self.by is not None:
            return draw_funnel_groups(self.losses(), self.steps, self.by, title, ax)
        exits = [self._main_exit(done + 1) for done in range(len(self.steps))]
        return draw_funnel(self._overall(), exits, self.has_stops, title, ax)


def _share(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    """Rounding the sums hides the order in which their weights were added."""
    return part.round(10) / whole.round(10)


def funnel(
    data: AnyData,
    steps: Iterable[Label],
    *,
    adjacent: bool = False,
    within: str | float | timedelta | None = None,
    by: str | None = None,
    client: Any = None,
) -> Funnel:
    """Count the sequences that pass some states in order.

    A sequence counts once, with its best attempt: each occurrence of the first step begins one.
    One that may still be open at the log's end is not counted as having left.

    Parameters
    ----------
    data : Sequences or Scan
    steps : list of labels
        Two or more states. An itemset serves as any one step that it holds.
    adjacent : bool
        Whether the steps must follow each other directly, with no event between them.
    within : str, timedelta or float, optional
        The longest time from the first step to the last, such as "30d". The latest entrants are
        then left out, from the first whose result can't be told yet. That includes those who got
        through, since keeping only the quick ones would inflate the share.
    by : str, optional
        An attribute, whose value at the first step gives the group.
    client : dask.distributed.Client, optional
        The cluster to work on.

    Returns
    -------
    Funnel

    Examples
    --------
    >>> data = Sequences.from_lists([["cart", "help", "pay"], ["cart", "help"], ["home"]])
    >>> found = funnel(data, ["cart", "pay"])
    >>> found.table().rows(), found.exits().rows()
    ([('cart', 2, 1.0), ('pay', 1, 0.5)], [('cart', 'help', 1, 1.0)])
    """
    data, names = weighing_something(placed(data, client)), tuple(map(text, as_list(steps)))
    if not 2 <= len(names) <= MAX_STEPS:
        raise InputError(
            f"A funnel has 2 to {MAX_STEPS} steps, not {len(names)}. Name its states in order."
        )
    roles = np.sum([holding(data, name) << np.int64(step) for step, name in enumerate(names)], 0)
    limit, in_ticks = _time_limit(data, within)
    rules = _Rules(roles, len(names), not adjacent, in_ticks, censoring(data), data.has_stops)
    entrants = data.parts.map(_entrants, rules).kept()
    youngest = -np.inf if in_ticks is None else entrants.map(_oldest_undecided, in_ticks).total(max)
    outcomes = data.parts.map(_outcomes, entrants, youngest, by, effective_weights(data)).total(
        _summed
    )
    too_young = 0 if in_ticks is None else entrants.map(_count_young, youngest).total()
    if too_young and outcomes.is_empty():
        raise InputError(
            f"Every sequence with {names[0]!r} entered too near the log's end to tell. "
            f"Shorten {flag('within')}, or leave it out."
        )
    if outcomes.is_empty():
        raise InputError(
            f"No sequence has the first step, {names[0]!r}. Choose a state that occurs."
        )
    if by is not None and outcomes["group"].n_unique() < 2:
        raise InputError(
            f"There is one group only: every sequence that enters has {by} = "
            f"{outcomes['group'][0]}. Choose an attribute that varies, or leave out {flag('by')}."
        )
    went = pl.Series([OPEN, END, *data.alphabet.texts]).gather(outcomes["went"] - _OPEN)
    # Whoever had the very next step and yet didn't pass it took too long.
    is_next = (roles[outcomes["went"].clip(0)] >> outcomes["done"].to_numpy()) & 1 == 1
    went = went.zip_with(~(pl.Series(is_next) & (outcomes["went"] >= 0)), went + " (too late)")
    outcomes = outcomes.with_columns(went=went, is_open=pl.col("went") == _OPEN)
    return Funnel(
        names,
        not adjacent,
        limit,
        by,
        too_young,
        len(data),
        data.has_stops,
        outcomes,
        data.weight,
        data.origin.name,
    )


def _time_limit(data: Data, within: Any) -> tuple[timedelta | float | None, float | None]:
    """As a duration, and in ticks."""
    if within is None:
        return None, None
    require_times(data, f"A funnel with {flag('within')}")
    limit = duration(within, data.has_clock, "within")
    return limit, limit / timedelta(microseconds=1) if isinstance(limit, timedelta) else limit


def _entrants(part: Sequences, rules: _Rules) -> _Entrants:
    codes, within = part.codes, rules.within
    times = np.empty(0) if within is None else ticks(part).astype(float)
    found = np.empty((len(part), 4), np.int64)

    def follow(bounds: tuple[int, int]) -> None:
        first, stop = bounds
        offsets, rows = part.offsets[first : stop + 1], found[first:stop]
        if rules.gaps and within is None:
            _kernels.follow_free_funnel(codes, offsets, rules.roles, rows)
        else:
            _kernels.follow_funnel(codes, offsets, times, *rules[:3], within or 0.0, rows)

    list(parallel_map(follow, chunks(part.offsets, _CHUNK)))
    inside = np.flatnonzero(found[:, 0])
    done, furthest, entry, latest = found.take(inside, axis=0).T
    last = part.offsets[inside + 1] - 1
    went = np.where(furthest < last, codes.take(furthest + 1, mode="clip"), _ENDED)
    # A panel's sequences all go on unobserved, which matters only while a time limit runs.
    undecided = rules.ends.is_recent(part, last) if rules.has_stops else within is not None
    age = np.empty(0)
    if within is not None:
        end = rules.ends.end * ticks_per_second(part)
        age, undecided = end - times[entry], undecided & (end - times[latest] < within)
    went[undecided & (done < rules.n_steps)] = _OPEN
    return _Entrants(done, went, entry, age)


def _oldest_undecided(entrants: _Entrants, within: float) -> float:
    undecided = (entrants.went == _OPEN) & (entrants.age < within)
    return float(entrants.age[undecided].max(initial=-np.inf))


def _count_young(entrants: _Entrants, youngest: float) -> int:
    return int(np.count_nonzero(entrants.age <= youngest))


def _outcomes(
    part: Sequences,
    entrants: _Entrants,
    youngest: float,
    by: str | None,
    weights: np.ndarray | None,
) -> pl.DataFrame:
    kept = entrants.age > youngest if len(entrants.age) else slice(None)
    n_ways, names = len(part.alphabet) - _OPEN, [""]
    keys = pack(entrants.done[kept], entrants.went[kept] - _OPEN, n_ways)
    if by is not None:
        groups, values = encode_column(part.event_table([by], entrants.entry[kept]).to_series())
        names = ["(missing)" if value is None else text(value) for value in values] or names
        keys = pack(groups, keys, (MAX_STEPS + 1) * n_ways)
    shape = len(names), MAX_STEPS + 1, n_ways
    keys, counts, places = tally(keys, int(np.prod(shape)), inverse=weights is not None)
    sums = counts.astype(float)
    if weights is not None:
        owners = np.searchsorted(part.offsets, entrants.entry[kept], "right") - 1
        sums = np.bincount(places, weights[owners]).astype(float)
    group, done, went = np.unravel_index(keys, shape)
    columns = {"done": done, "went": went + _OPEN, "sequences": counts, "weight": sums}
    return pl.DataFrame({"group": pl.Series(names).gather(group), **columns})


def _summed(tables: list[pl.DataFrame]) -> pl.DataFrame:
    return (
        pl.concat(tables).group_by("group", "done", "went").agg(pl.col("sequences", "weight").sum())
    )
