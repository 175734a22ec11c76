"""What periods and arrangements say about the next step."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import Alphabet, quoted
from seqmine.pages import Content, note, tag
from seqmine.plotting import GREY, PALETTE, axes
from seqmine_events import times
from seqmine_events.periods.results import phase_axis

_STAGES = ("has not begun", "is going on", "is over")


@sm.register("events.phase")
@dataclass(frozen=True)
class Phase:
    """The part of a period in which the source event falls. Each of the rising `edges` starts one.

    With dates, lengths are seconds of the local clock and periods count from a Monday's midnight.
    """

    period: float
    edges: tuple[float, ...]
    dated: bool

    def assign(self, data: sm.Sequences) -> np.ndarray:
        clock = times.wall_clock(data, "The phase of a period")
        if clock.dtype.is_temporal() != self.dated:
            kind = "dates" if self.dated else "plain numbers"
            raise sm.InputError(f"This period was found in {kind}. Read the times as {kind}.")
        time = times.numbers(clock.gather(data.transitions.event))
        time = time / times.MICROSECONDS - times.MONDAY if self.dated else time
        return (np.searchsorted(self.edges, time % self.period, side="right") - 1) % len(self.edges)

    def describe(self, group: int) -> str:
        start, stop = self.edges[group], self.edges[(group + 1) % len(self.edges)]
        if self.dated and self.period == times.WEEK and not (start % times.DAY or stop % times.DAY):
            first, last = int(start // times.DAY), (int(stop // times.DAY) - 1) % len(times.DAYS)
            link = " or " if (last - first) % len(times.DAYS) == 1 else " to "
            return f"it is a {link.join(dict.fromkeys(times.DAYS[day] for day in (first, last)))}"
        if self.dated and self.period in (times.DAY, times.WEEK):
            begin, end = (times.phase_text(edge, self.period, self.dated) for edge in (start, stop))
            return f"it is between {begin} and {end}"
        begin, end, cycle = (times.length_text(x, self.dated) for x in (start, stop, self.period))
        if start < stop:
            return f"the time is {begin} to {end} into a cycle of {cycle}"
        return f"the time is at least {begin} or under {end} into a cycle of {cycle}"

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """One period, with a band for each part."""
        ax = axes(ax, (7.5, 1.6))
        bounds = np.array([0, *self.edges, self.period])
        groups = np.arange(-1, len(self.edges)) % len(self.edges)
        shades = [(PALETTE[0], GREY)[group % 2] for group in groups]
        ax.barh(0, np.diff(bounds), left=bounds[:-1], color=shades, edgecolor="white")
        ax.set_yticks([])
        return phase_axis(ax, self.period, self.dated)

    def page_parts(self) -> Content:
        """The same in words."""
        parts = (tag("li", f"When {self.describe(group)}") for group in range(len(self.edges)))
        return [note("The parts of the period:"), tag("ul", parts)]


@sm.register("events.under_way")
@dataclass(frozen=True)
class UnderWay:
    """For each label of an arrangement, whether it has not begun, is going on or is over.

    That is judged at the start of the source event, by the events before it.
    """

    labels: tuple[str, ...]

    def assign(self, data: sm.Sequences) -> np.ndarray:
        starts, ends = times.spans(data, "An arrangement under way")
        source, sequence, item_events = (
            data.transitions.event,
            data.sequence_index,
            data.item_events,
        )
        groups = np.zeros(len(source), np.int32)
        for code in Alphabet(data.states).encode(self.labels):
            events = item_events[data.items == code]
            groups *= len(_STAGES)
            if len(events):
                last = np.searchsorted(events, source) - 1
                begun = (last >= 0) & (sequence[events[last]] == sequence[source])
                busy_until = _running_max(ends[events], sequence[events])[last]
                groups += begun * np.where(busy_until > starts[source], 1, 2)
        return groups

    def describe(self, group: int) -> str:
        stages = np.unravel_index(group, [len(_STAGES)] * len(self.labels))
        pairs = zip(self.labels, stages, strict=True)
        return " and ".join(f"{quoted(label)} {_STAGES[stage]}" for label, stage in pairs)


def _running_max(values: np.ndarray, sequence: np.ndarray) -> np.ndarray:
    """The highest value so far within each sequence."""
    distinct, rank = np.unique(values, return_inverse=True)
    return distinct[
        np.maximum.accumulate(sm.data.pack(sequence, rank, len(distinct))) % len(distinct)
    ]
