"""The counts behind a page's map and its states over time, kept so that it needs no data."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import Data, Sequences, pack
from seqmine.data.sampling import sampled
from seqmine.effects.illustrations import Periods
from seqmine.evidence import register
from seqmine.journeys import ProcessMap, process_map, waits
from seqmine.journeys.maps import MAX_STATES, Totals
from seqmine.journeys.page import TOP_BARS, following
from seqmine.plotting.grids import legend_places
from seqmine.plotting.style import state_colours

# Events. So many give the shares that a map prints, and take little time.
MOST_EVENTS = 400_000

_STATES = ("state", "events", "starts", "ends", "open")
_STEPS = ("source", "target", "steps", "share", "median")
_FOLLOWING = ("source", "target", "share")
_WAITS = ("source", "target", "steps", "share_of_time", "median")


@register("run.portrait")
@dataclass(frozen=True)
class Portrait:
    """The leading rows of a process map and of the waits, with lengths of time as plain numbers.

    `layers` has, for each main state and for the rest, its name, its colour and its weight in each
    of the `periods`. All is counted on `n_events`, which may be a sample.
    """

    n_events: int
    totals: tuple[int, int, int]  # states, steps and sequences
    has_stops: bool
    is_weighted: bool  # Then the layers and `following` are, and no other figure.
    states: tuple[tuple[str, int, int, int, int], ...]
    steps: tuple[tuple[str, str, int, float, float | None], ...]
    following: tuple[tuple[str, str, float], ...]
    waits: tuple[tuple[str, str, int, float, float], ...]
    periods: Periods
    layers: tuple[tuple[str, str, tuple[float, ...]], ...]

    @staticmethod
    def of(data: Data) -> Portrait | None:
        return (
            sampled(data, MOST_EVENTS, np.random.default_rng(0)).map(_drawn, data.has_stops).only()
        )

    @property
    def is_panel(self) -> bool:
        return bool(self.periods.names) or not (self.has_stops or self.periods.kind == "date")

    def _frame(self, rows: tuple[tuple[Any, ...], ...], names: tuple[str, ...]) -> pl.DataFrame:
        frame = pl.DataFrame(list(rows), list(names), orient="row", infer_schema_length=None)
        if "median" not in names or self.periods.kind != "date":
            return frame
        return frame.with_columns(median=pl.Series([timedelta(seconds=x) for x in frame["median"]]))

    def process_map(self) -> ProcessMap:
        states, steps = self._frame(self.states, _STATES), self._frame(self.steps, _STEPS)
        return ProcessMap(states, self.has_stops, steps, Totals(*self.totals))

    def next_steps(self) -> pl.DataFrame:
        return self._frame(self.following, _FOLLOWING)

    def slow_steps(self) -> pl.DataFrame | None:
        return self._frame(self.waits, _WAITS) if self.waits else None


def _rows(frame: pl.DataFrame, names: tuple[str, ...]) -> tuple[Any, ...]:
    seconds = pl.col(pl.Duration).dt.total_microseconds() / 1e6
    return tuple(frame.select(names).with_columns(seconds).rows())


def _weighted(steps: pl.DataFrame, data: Sequences, weights: np.ndarray) -> pl.DataFrame:
    """With the steps' shares by the events' `weights`."""
    event, source, target = data.transitions
    of_source = np.bincount(data.codes, weights)[source]
    shares = weights[event] / np.where(of_source > 0, of_source, 1)
    each = pl.DataFrame(list(map(data.alphabet.column, _STEPS[:2], (source, target), strict=True)))
    sums = each.with_columns(share=shares).group_by(_STEPS[:2]).agg(pl.col("share").sum())
    return steps.drop("share").join(sums, on=_STEPS[:2], maintain_order="left")


def _drawn(data: Sequences, has_stops: bool) -> Portrait | None:
    if not data.n_transitions:
        return None
    weights = None if data.weight is None else data.weights[data.sequence_index]
    data = data.with_stops(has_stops).with_weights(None)
    found, periods = process_map(data), Periods.of(data)
    place, names = pl.int_range(pl.len()), found.states["state"]
    is_last = pl.col("ends").rank("ordinal", descending=True) <= TOP_BARS
    on_map = names[:MAX_STATES].to_list()
    is_drawn = pl.col("source").is_in(on_map) & pl.col("target").is_in(on_map)
    steps = found.table().filter(is_drawn | (place == 0))
    shares = found.table() if weights is None else _weighted(found.table(), data, weights)
    is_timed = data.has_times and not periods.names
    places, shown, colours = legend_places(data.codes, data.alphabet, state_colours(data))
    sums = np.bincount(pack(places, periods.at(data), periods.n), weights, len(shown) * periods.n)
    return Portrait(
        data.n_events,
        (*found.totals,),
        has_stops,
        weights is not None,
        _rows(found.states.filter((place < MAX_STATES) | is_last), _STATES),
        _rows(steps if is_timed else steps.with_columns(median=None), _STEPS),
        _rows(following(found.states, shares, has_stops), _FOLLOWING),
        _rows(waits(data).table().head(TOP_BARS), _WAITS) if is_timed else (),
        periods,
        tuple(
            zip(
                shown,
                colours,
                map(tuple, sums.round(6).reshape(len(shown), -1).tolist()),
                strict=True,
            )
        ),
    )
