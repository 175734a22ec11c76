"""Groups that are ranges: of positions, of a number, of the day's hours or of the week's days."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import time
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import Data, Label, Sequences, text
from seqmine.errors import InputError, unknown
from seqmine.evidence.beliefs.tables import is_list
from seqmine.evidence.groups.base import Assignment, Encoded, Grouping
from seqmine.evidence.kinds import register

_DAY = 24 * 3600
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_PERIODS = {"night": (22, 6), "morning": (6, 12), "afternoon": (12, 18), "evening": (18, 22)}
_WEEK = {"weekday": _DAYS[:5], "weekend": _DAYS[5:]}


def numbers_at_sources(data: Sequences, name: str) -> np.ndarray:
    """A numeric attribute at each transition's source event, with NaN where it is missing."""
    column = data.event_table([name], data.transitions.event).to_series()
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        raise InputError(f"The attribute {name!r} holds {column.dtype}, and numbers are needed.")
    return column.cast(pl.Float64).to_numpy()


@register("groups.bins")
@dataclass(frozen=True)
class Bins(Encoded):
    """Ranges of an attribute or, with no name, of the position."""

    name: str | None
    edges: tuple[float, ...]
    labels: tuple[Label, ...]

    def encode(self, data: Sequences) -> Assignment:
        if self.name is None:
            values = data.steps[data.transitions.event]
        else:
            values = numbers_at_sources(data, self.name)
        codes = np.searchsorted(self.edges, values, "right").astype(np.int32)
        codes[np.isnan(values)] = len(self.labels)
        return Assignment((*self.labels, None), codes)

    def describe(self, group: Label) -> str:
        return f"{self.name or 'the position'} is {'missing' if group is None else text(group)}"


def _bins(name: str | None, edges: Any, labels: Iterable[Label] | None) -> Bins:
    cuts = list(edges) if is_list(edges) else [edges]
    if not (cuts and all(isinstance(cut, Real) for cut in cuts)) or not all(
        low < high for low, high in pairwise([-np.inf, *cuts, np.inf])
    ):
        raise InputError(f"edges must be numbers that rise, such as [2, 5], not {edges!r}.")
    if labels is None:
        between = (f"{text(low)} to under {text(high)}" for low, high in pairwise(cuts))
        labels = [f"under {text(cuts[0])}", *between, f"{text(cuts[-1])} or more"]
    names = tuple(labels) if is_list(labels) else ()
    if not len(names) == len(set(map(text, names))) == len(cuts) + 1:
        raise InputError(f"labels needs {len(cuts) + 1} different names, one for each range.")
    return Bins(name, tuple(map(float, cuts)), names)


def bins(
    name: str, edges: float | Iterable[float], labels: Iterable[Label] | None = None
) -> Grouping:
    """Ranges of a numeric attribute. Missing values are the group None.

    Parameters
    ----------
    name : str
        The attribute.
    edges : float or list of float
        Rising numbers, each of which starts a range.
    labels : list, optional
        The ranges' names: one more than there are edges.

    Returns
    -------
    Grouping

    Examples
    --------
    >>> import seqmine as sm
    >>> sm.groups.bins("age", [18, 65]).labels
    ('under 18', '18 to under 65', '65 or more')
    """
    return _bins(name, edges, labels)


def position(edges: int | Iterable[int], labels: Iterable[Label] | None = None) -> Grouping:
    """Ranges of the step's position in its sequence, which counts from 0.

    Parameters
    ----------
    edges : int or list of int
        Rising positions, each of which starts a range.
    labels : list, optional
        The ranges' names: one more than there are edges.

    Returns
    -------
    Grouping

    Examples
    --------
    >>> import seqmine as sm
    >>> grouping = sm.groups.position(2, ["early", "late"])
    >>> grouping.assign(sm.Sequences.from_lists(["abab"])).tolist()
    ['early', 'early', 'late']
    """
    return _bins(None, edges, labels)


@register("groups.clock")
@dataclass(frozen=True)
class Clock(Encoded):
    """From each of `starts`, in seconds of the day or of the week, the group is that of `codes`."""

    weekly: bool
    starts: tuple[float, ...]
    codes: tuple[int, ...]
    labels: tuple[Label, ...]

    def check(self, data: Data) -> None:
        if not data.has_clock:
            raise InputError(
                "Groups by the time of day or week need dates with times, and these sequences "
                "have none. Name a column of timestamps when reading."
            )
        if not (self.weekly or data.parts.map(_has_time_of_day).total(any)):
            raise InputError("These sequences have dates only, with no time of day to group by.")

    def encode(self, data: Sequences) -> Assignment:
        if data.order_keys is None or data.clock is None:  # A partition may hold only midnights.
            self.check(data)
        assert data.clock is not None
        clock = data.clock.gather(data.transitions.event)
        if self.weekly:
            seconds = (clock.dt.weekday().cast(pl.Int64).to_numpy() - 1) * _DAY
        else:
            seconds = clock.dt.time().cast(pl.Int64).to_numpy() / 1e9
        period = np.searchsorted(self.starts, seconds, "right") - 1
        return Assignment(self.labels, np.array(self.codes, np.int32)[period])

    def describe(self, group: Label) -> str:
        return f"the {'day' if self.weekly else 'time of day'} is {text(group)}"


def _has_time_of_day(part: Sequences) -> bool:
    return part.clock is not None and bool(part.clock.dt.time().cast(pl.Int64).max())


def _clock(weekly: bool, spans: dict[Label, list[tuple[float, float]]], otherwise: Label) -> Clock:
    """From each group's spans of seconds, which wrap around if they end before they start."""
    labels = tuple(dict.fromkeys([*spans, text(otherwise)]))
    starts = sorted({0.0, *(edge for some in spans.values() for span in some for edge in span)})
    codes = []
    for moment in starts:
        owners = [
            label
            for label, some in spans.items()
            if any(a <= moment < b if a < b else not b <= moment < a for a, b in some)
        ]
        if len(owners) > 1:
            raise InputError(f"{owners[0]!r} and {owners[1]!r} overlap. Give each time one group.")
        codes.append(labels.index(owners[0] if owners else text(otherwise)))
    return Clock(weekly, tuple(starts), tuple(codes), labels)


def _second_of_day(moment: Any) -> float:
    if isinstance(moment, Real) and 0 <= float(moment) <= 24:
        return round(float(moment) * 3600) % _DAY
    if moment == "24:00":
        return 0
    try:
        clock = moment if isinstance(moment, time) else time.fromisoformat(moment.zfill(5))
    except AttributeError, ValueError:
        raise InputError(f'{moment!r} is no time of day. Write 7, 7.5 or "07:30".') from None
    return clock.hour * 3600 + clock.minute * 60 + clock.second


def _spans(name: Label, period: Any) -> list[tuple[float, float]]:
    given = list(period) if is_list(period) else []
    spans = [list(span) for span in given] if given and all(map(is_list, given)) else [given]
    if any(len(span) != 2 for span in spans):
        raise InputError(f"The period {name!r} needs a start and an end, such as [7, 10].")
    return [(_second_of_day(start), _second_of_day(end)) for start, end in spans]


def time_of_day(periods: Mapping[Any, Any] | None = None, otherwise: str = "other") -> Grouping:
    """Periods of the source event's local time.

    Parameters
    ----------
    periods : dict, optional
        Each group's start and end, or a list of such pairs. A period has its start and not its end,
        and may span midnight. By default night (from 22), morning (6), afternoon (12) and evening
        (18).
    otherwise : str
        The group of all other times.

    Returns
    -------
    Grouping

    Examples
    --------
    >>> import seqmine as sm
    >>> sm.groups.time_of_day({"rush": [(7, 10), ("16:30", 19)]}).labels
    ('rush', 'other')
    """
    periods = _PERIODS if periods is None else periods
    if not isinstance(periods, Mapping):
        raise InputError("periods must give each group's name its start and end.")
    return _clock(False, {name: _spans(name, span) for name, span in periods.items()}, otherwise)


def _span_of_day(day: Any) -> tuple[float, float]:
    for number, name in enumerate(_DAYS):
        if text(day).lower() in (name, name[:3]):
            return number * _DAY, (number + 1) * _DAY
    raise unknown("day", day, _DAYS)


def day_of_week(days: Mapping[Any, Any] | None = None, otherwise: str = "other") -> Grouping:
    """Sets of the source event's local day of the week.

    Parameters
    ----------
    days : dict, optional
        Each group's days, by their English names or first three letters. By default weekday and
        weekend.
    otherwise : str
        The group of all other days.

    Returns
    -------
    Grouping

    Examples
    --------
    >>> import seqmine as sm
    >>> sm.groups.day_of_week({"market": ["wed", "sat"]}).labels
    ('market', 'other')
    """
    days = _WEEK if days is None else days
    if not isinstance(days, Mapping):
        raise InputError("days must give each group's name its days.")
    named = {name: some if is_list(some) else [some] for name, some in days.items()}
    return _clock(True, {n: list(map(_span_of_day, some)) for n, some in named.items()}, otherwise)
