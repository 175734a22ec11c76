"""When a step starts: pauses, the clock, the calendar, and the steps of a panel."""

import math
from dataclasses import dataclass
from datetime import date, timedelta
from typing import ClassVar

import numpy as np
import polars as pl

from seqmine.data.calendar import MONTHS, WEEKDAYS, month_in
from seqmine.data.labels import quoted
from seqmine.errors import InputError
from seqmine.evidence import register
from seqmine.mining.features import FIRST_NAMED, MISSING, Feature, Term, Timeline, significant
from seqmine.mining.phrases import duration, either, hours, number, one_of, round_durations, within

_EPOCH = date(1970, 1, 1)


def _clock(timeline: Timeline) -> pl.Series:
    if (clock := timeline.data.clock) is None:
        raise InputError("A condition on the date needs dates. Name a time column when reading.")
    return clock


def day_of(number: float) -> date:
    return _EPOCH + timedelta(number)


def day_in_words(number: float) -> str:
    day = day_of(number)
    return f"{day.day} {MONTHS[day.month - 1]} {day.year}"


def days_in_words(term: Term) -> str:
    """What follows "is", for a range of days since 1970."""
    if term.low == -math.inf:
        return f"before {day_in_words(term.high)}"
    if term.high == math.inf:
        return f"{day_in_words(term.low)} or later"
    if term.high == term.low + 1:
        return day_in_words(term.low)
    return f"from {day_in_words(term.low)} to {day_in_words(term.high - 1)}"


@register("history.pause")
@dataclass(frozen=True, eq=False)
class Pause(Feature):
    """The time since the event before or, `since_start`, since the first."""

    since_start: bool
    in_seconds: bool
    plainness = 0.9

    @property
    def name(self) -> str:
        return "the time since the " + ("start" if self.since_start else "previous event")

    def values(self, timeline: Timeline) -> np.ndarray:
        seconds = timeline.seconds
        if self.since_start:
            return seconds - seconds[timeline.first]
        return np.where(timeline.positions > 0, seconds - np.roll(seconds, 1), np.nan)

    def rounded(self, cuts: np.ndarray) -> np.ndarray:
        return round_durations(cuts) if self.in_seconds else significant(cuts, 3)

    def phrase(self, term: Term) -> str:
        return f"{self.name} is {within(term, duration if self.in_seconds else number)}"


@register("history.time")
@dataclass(frozen=True, eq=False)
class Time(Feature):
    """What stands for the date, where times are plain numbers."""

    name: ClassVar[str] = "the time"
    plainness = 0.97
    is_circumstance = is_date = True

    def values(self, timeline: Timeline) -> np.ndarray:
        return timeline.seconds

    def phrase(self, term: Term) -> str:
        return f"the time is {within(term)}"


@register("history.date")
@dataclass(frozen=True, eq=False)
class Date(Feature):
    """Days since 1970, by the local clock."""

    name: ClassVar[str] = "the date"
    is_circumstance = is_date = True

    def values(self, timeline: Timeline) -> np.ndarray:
        return _clock(timeline).dt.date().to_physical().to_numpy().astype(np.float64)

    def phrase(self, term: Term) -> str:
        return f"the date is {days_in_words(term)}"


@register("history.hour")
@dataclass(frozen=True, eq=False)
class Hour(Feature):
    name: ClassVar[str] = "the hour"
    cap = 23
    is_circumstance = True

    def values(self, timeline: Timeline) -> np.ndarray:
        return _clock(timeline).dt.hour().to_numpy()

    def phrase(self, term: Term) -> str:
        return f"it is {hours(term.low, term.high)}"


@register("history.calendar")
@dataclass(frozen=True, eq=False)
class Calendar(Feature):
    """The weekday or the month."""

    labels: tuple[str, ...]
    is_circumstance = True

    @property
    def name(self) -> str:
        return "the weekday" if self.labels == WEEKDAYS else "the month"

    def values(self, timeline: Timeline) -> np.ndarray:
        parts = _clock(timeline).dt
        numbers = parts.weekday() if self.labels == WEEKDAYS else parts.month()
        return (numbers.to_numpy() + FIRST_NAMED - 1).astype(np.uint8)

    def phrase(self, term: Term) -> str:
        return f"it is {one_of(term, str)}"


def _coming_column(timeline: Timeline, names: tuple[str, ...]) -> np.ndarray:
    """The place among `names` of the panel's column that the step leads into, or -1."""
    data = timeline.data
    if not data.origin.step_names or data.times is None:
        raise InputError("A condition on a panel's step needs data with a column per step.")
    places = {name: place for place, name in enumerate(names)}
    own = np.array([*(places.get(name, -1) for name in data.origin.step_names[1:]), -1])
    return own.take(data.times.to_numpy().astype(np.int64), mode="clip")


@register("history.panel_step")
@dataclass(frozen=True, eq=False)
class PanelStep(Feature):
    """The column of a panel that the step leads into."""

    columns: tuple[str, ...]
    name: ClassVar[str] = "the step of the panel"
    n_ranges = 128
    plainness = 0.97
    is_circumstance = is_date = True

    def values(self, timeline: Timeline) -> np.ndarray:
        place = _coming_column(timeline, self.columns)
        return np.where(place < 0, np.nan, place)

    def phrase(self, term: Term) -> str:
        first, last = int(max(term.low, 1)), int(min(term.high, len(self.columns))) - 1
        since, until = quoted(self.columns[first]), quoted(self.columns[last])
        if first == last:
            return f"the step leads into {since}"
        if term.high == math.inf:
            return f"the step leads into {since} or later"
        if term.low == -math.inf:
            return f"the step leads into {until} or earlier"
        return f"the step leads into one of {since} to {until}"


@register("history.panel_month")
@dataclass(frozen=True, eq=False)
class PanelMonth(Feature):
    """The month that the step leads into, where a panel's columns are named by months."""

    labels: tuple[str, ...] = MONTHS
    name: ClassVar[str] = "the month"
    is_circumstance = True

    def values(self, timeline: Timeline) -> np.ndarray:
        names = timeline.data.origin.step_names
        bins = [MISSING if (m := month_in(name)) is None else FIRST_NAMED + m for name in names]
        return np.array([*bins, MISSING], np.uint8)[_coming_column(timeline, names)]

    def phrase(self, term: Term) -> str:
        return f"the step {'does not lead' if term.negated else 'leads'} into {either(term.labels)}"
