"""A process map: the states with their counts and stops, and the steps with their waits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, Data, Sequences, pack, placed, tally
from seqmine.data.censoring import Censoring
from seqmine.data.counting import sum_tallies
from seqmine.data.shortening import shortened
from seqmine.data.weighting import refuse_weights
from seqmine.data.wording import percent
from seqmine.errors import counted, whole_number
from seqmine.journeys.common import length_of_time, may_be_open, open_ends, span_of_waits
from seqmine.journeys.page import of_map
from seqmine.journeys.waiting import wait_table
from seqmine.pages import Page, Reported
from seqmine.plotting.flowcharts import Arrow, Box, draw_flowchart

MAX_DRAWN = 300  # states or arrows: more can't be read, and take minutes to lay out
MAX_STATES = 30
# By default the map leaves out states and steps that together make up less than these shares, which
# would only distract. But a small map has room for everything.
_RARE_STATES, _RARE_STEPS, _ALWAYS_ROOM = 0.001, 0.01, 10
# Beyond this many arrows per state, lines cross too often to follow. Only the steps that connect
# the map, or that each make up this share of all, may exceed it.
_ARROWS_PER_STATE, _MAJOR_STEP = 1.5, 0.015
_ELSEWHERE = "elsewhere"
_UNDRAWN = 4  # times a box's drawn steps: beyond that, its arrows alone would mislead


class Totals(NamedTuple):
    """Of all the data, also where a map keeps only its leading rows."""

    states: int
    steps: int
    sequences: int


class Drawing(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]
    note: str
    share: float  # of all steps


@dataclass(frozen=True, eq=False, repr=False)
class ProcessMap(Reported):
    """What `process_map` returns.

    Attributes
    ----------
    states : polars.DataFrame
        Per `state`, the commonest first: its `events`, the sequences that it `starts` and `ends`,
        and how many of the latter may still be `open`. The others stop there, if `has_stops`.
    """

    states: pl.DataFrame
    has_stops: bool
    _steps: pl.DataFrame
    totals: Totals
    name: str = ""  # of the data
    span: str = ""  # what a wait includes, if activities last

    def table(self) -> pl.DataFrame:
        """A row per kind of step, the commonest first.

        The columns are `source`, `target`, `steps`, their `share` of the source's events, and the
        `median` wait, which is null without times.
        """
        return self._steps

    def summary(self) -> str:
        """The commonest step, and where most sequences start and end."""
        n, first = int(self.states["starts"].sum()), self._steps.row(0, named=True)
        start, stop = (
            self.states.sort(name, descending=True, maintain_order=True).row(0, named=True)
            for name in ("starts", "ends")
        )
        words = (
            f"The map of {counted(n, 'sequence')} has {counted(self.states.height, 'state')} and "
            f"{counted(self._steps.height, 'kind')} of step. The commonest start is "
            f"{start['state']} ({percent(start['starts'] / n)}), and the commonest step "
            f"{first['source']} → {first['target']} ({counted(first['steps'], 'time')})."
        )
        if not self.has_stops:
            return f"{words} Sequences end where their observation does, so there are no stops."
        words += f" The commonest last state is {stop['state']} ({percent(stop['ends'] / n)})."
        if n_open := int(self.states["open"].sum()):
            words += f" {may_be_open(n_open)}, and so may not have stopped."
        return words

    def plot(
        self,
        max_states: int | None = None,
        max_arrows: int | None = None,
        *,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the map from top to bottom. A line under it says how much of the data it shows.

        Parameters
        ----------
        max_states : int, optional
            How many of the commonest states to draw, up to 300. By default up to 30, without the
            very rare ones.
        max_arrows : int, optional
            How many arrows to draw, up to 300. A way to each state comes first, then a way on from
            each, and then the commonest steps. By default as many as stay readable.
        ax : Axes, optional
            By default a new figure, as large as the map needs.

        Returns
        -------
        Axes
        """
        return draw_flowchart(*self._drawing(max_states, max_arrows)[:3], ax)

    def _page(self) -> Page:
        return of_map(self)

    def _drawing(
        self, max_states: int | None = None, max_arrows: int | None = None, *, linked: bool = False
    ) -> Drawing:
        """If `linked`, the ways to and from each state stay even beyond `max_arrows`."""
        if max_states is None:
            needed = self.states.select(_before_tail("events", _RARE_STATES).sum()).item()
            max_states = min(max(needed, _ALWAYS_ROOM), MAX_STATES)
        states = self.states.head(min(whole_number("max_states", max_states, 1), MAX_DRAWN))
        place = {name: index for index, name in enumerate(states["state"])}
        inside = self._steps.filter(
            pl.col("source").is_in(list(place)), pl.col("target").is_in(list(place))
        )
        is_loop = pl.col("source") == pl.col("target")
        loops = inside.filter(is_loop, pl.col("share") >= _RARE_STEPS).rows_by_key(
            "source", named=True, unique=True
        )
        chosen = _chosen(inside.filter(~is_loop), states, max_arrows, linked)
        slow = _slowest(chosen)
        arrows = [
            Arrow(
                place[row["source"]],
                place[row["target"]],
                row["steps"],
                _figures(row, "\n"),
                is_slow,
            )
            for row, is_slow in zip(chosen.iter_rows(named=True), slow, strict=True)
        ]
        most = states["events"][0]
        boxes = [
            Box(
                title,
                self._lines(row, loops.get(row["state"]), chosen),
                row["events"] / most,
            )
            for title, row in zip(
                shortened(states["state"], 20, 3), states.iter_rows(named=True), strict=True
            )
        ]
        shown = int(chosen["steps"].sum()) + sum(row["steps"] for row in loops.values())
        timed = self._steps["median"].dtype != pl.Null
        is_cut = any(words.endswith(_ELSEWHERE) for box in boxes for words, _ in box.lines)
        note = (
            f"Shown: {len(boxes):,} of {counted(self.totals.states, 'state')} and "
            f"{percent(shown / self.totals.steps)} of all steps. "
            f"Arrows give the number of steps{' and the median wait' * timed}."
            + f" {self.span}" * bool(self.span)
            + " Orange ones are the slowest common steps." * any(slow)
            + " ↻ is a step to the same state." * bool(loops)
            + f" “{_ELSEWHERE.capitalize()}” stands for steps that are not drawn." * is_cut
        )
        return Drawing(boxes, arrows, note, shown / self.totals.steps)

    def _lines(
        self, state: dict[str, Any], loop: dict[str, Any] | None, drawn: pl.DataFrame
    ) -> list[tuple[str, str]]:
        """A box that lacks its main way in or out says so, or it would pass for a dead end."""
        lines = [(counted(state["events"], "event"), "ink")]
        own = self._steps.filter(source=state["state"], target=state["state"])["steps"].sum()
        into, out = (
            drawn.filter(pl.col(end) == state["state"])["steps"].sum()
            for end in ("target", "source")
        )
        n_in = state["events"] - own - state["starts"] - into
        n_out = state["events"] - own - state["ends"] - out
        if n_in > max(state["starts"], _UNDRAWN * into):
            lines.append((f"{n_in:,} from {_ELSEWHERE}", "faint"))
        if state["starts"]:
            lines.append((f"{state['starts']:,} start{'s' * (state['starts'] == 1)} here", "good"))
        if loop:
            lines.append((f"↻ {_figures(loop, ', ')}", "ink"))
        if state["ends"] and self.has_stops:
            verb = ("end" if state["open"] else "stop") + "s" * (state["ends"] == 1)
            share = percent(state["ends"] / state["events"])
            lines.append((f"{state['ends']:,} {verb} here ({share})", "bad"))
        if state["open"]:
            lines.append((f"{state['open']:,} may be open", "faint"))
        if n_out > max(state["ends"] * self.has_stops, _UNDRAWN * out):
            lines.append((f"{n_out:,} to {_ELSEWHERE}", "faint"))
        return lines


def _figures(step: dict[str, Any], separator: str) -> str:
    if (median := step["median"]) is None:
        return f"{step['steps']:,}"
    # A plain number has no unit to tell it from the count.
    wait = "wait " * isinstance(median, int | float) + length_of_time(median, short=True)
    return f"{step['steps']:,}{separator}{wait}"


def _before_tail(name: str, share: float) -> pl.Expr:
    """Of falling counts, all but the last ones, which together make up less than this share."""
    return pl.col(name).cum_sum(reverse=True) >= share * pl.col(name).sum()


def _chosen(
    steps: pl.DataFrame, states: pl.DataFrame, max_arrows: int | None, linked: bool
) -> pl.DataFrame:
    """The steps to draw: a tree that reaches each state, main ways out, and then the commonest."""
    count = pl.col("steps")
    closing = states.filter(2 * pl.col("ends") > pl.col("events"))["state"].to_list()
    in_tree = pl.int_range(pl.len()).is_in(_tree(steps, states))
    way_out = pl.col("source").is_first_distinct() & ~pl.col("source").is_in(closing)
    ranked = steps.with_columns(
        in_tree=in_tree,
        links=in_tree | way_out,
        needed=in_tree | way_out | (count >= _MAJOR_STEP * count.sum()),
        common=_before_tail("steps", _RARE_STEPS),
    ).sort("in_tree", "links", "needed", descending=True, maintain_order=True)
    if max_arrows is not None:
        room = max(whole_number("max_arrows", max_arrows, 1), linked * int(ranked["links"].sum()))
        return ranked.head(min(room, MAX_DRAWN))
    if ranked.height > _ALWAYS_ROOM:
        ranked = ranked.filter(pl.col("needed") | pl.col("common"))
    room = max(int(_ARROWS_PER_STATE * states.height), int(ranked["needed"].sum()), _ALWAYS_ROOM)
    return ranked.head(min(room, MAX_DRAWN))


def _tree(steps: pl.DataFrame, states: pl.DataFrame) -> list[int]:
    """From the commonest start, add the commonest step to a new state, as in Prim's algorithm."""
    names = states.sort("starts", descending=True, maintain_order=True)["state"]
    source, target = (
        steps[end].cast(pl.Enum(names)).to_physical().to_numpy() for end in ("source", "target")
    )
    reached, rows = np.zeros(len(names), bool), []
    while not reached.all():
        onward = np.flatnonzero(reached[source] & ~reached[target])[:1]
        reached[target[onward] if len(onward) else reached.argmin()] = True
        rows += onward.tolist()
    return rows


def _slowest(steps: pl.DataFrame) -> list[bool]:
    """The steps with at least half the longest median, among those with 2% of the drawn steps."""
    if steps["median"].dtype == pl.Null:
        return [False] * steps.height
    common, wait = pl.col("steps") >= 0.02 * pl.col("steps").sum(), pl.col("median").to_physical()
    slow = (
        common & (wait > 2 * wait.filter(common).median()) & (2 * wait >= wait.filter(common).max())
    )
    return steps.select(slow.fill_null(False)).to_series().to_list()


def process_map(data: AnyData, *, client: Any = None) -> ProcessMap:
    """Count each state's events, starts and ends, and each kind of step with its median wait.

    Parameters
    ----------
    data : Sequences or Scan
    client : dask.distributed.Client, optional
        The cluster to work on.

    Returns
    -------
    ProcessMap

    Examples
    --------
    >>> process_map(Sequences.from_lists(["ab", "a", "abb"])).states.rows()
    [('a', 3, 3, 1, 0), ('b', 3, 0, 2, 0)]
    """
    data = placed(data, client)
    refuse_weights(data, "A process map")
    data.require_transitions("A process map")
    events, starts, ends, n_open = data.parts.map(_count_states, open_ends(data)).total()
    columns = {"events": events, "starts": starts, "ends": ends, "open": n_open}
    states = pl.DataFrame({"state": data.alphabet.texts, **columns}).filter(pl.col("events") > 0)
    steps = (
        (wait_table(data) if data.has_times else _untimed(data))
        .join(states, left_on="source", right_on="state")
        .select(
            "source", "target", "steps", share=pl.col("steps") / pl.col("events"), median="median"
        )
        .sort("steps", "source", "target", descending=[True, False, False])
    )
    states = states.sort("events", descending=True, maintain_order=True)
    totals = Totals(states.height, data.n_transitions, int(starts.sum()))
    return ProcessMap(states, data.has_stops, steps, totals, data.origin.name, span_of_waits(data))


def _count_states(part: Sequences, ends: Censoring) -> np.ndarray:
    filled = part.lengths > 0
    first, last = part.codes[part.offsets[:-1][filled]], part.codes[part.offsets[1:][filled] - 1]
    chosen = part.codes, first, last, last[ends.is_open(part)[filled]]
    return np.array([np.bincount(codes, minlength=len(part.alphabet)) for codes in chosen])


def _count_steps(part: Sequences) -> tuple[np.ndarray, np.ndarray]:
    n, (_, source, target) = len(part.alphabet), part.transitions
    return tally(pack(source, target, n), n * n, inverse=False)[:2]


def _untimed(data: Data) -> pl.DataFrame:
    keys, counts = data.parts.map(_count_steps).total(sum_tallies)
    names = map(
        data.alphabet.column, ("source", "target"), np.divmod(keys, len(data.alphabet)), strict=True
    )
    return pl.DataFrame(list(names)).with_columns(steps=counts, median=None)
