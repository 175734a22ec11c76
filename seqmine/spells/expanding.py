"""From a row per spell to a state per step."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from seqmine.data import AnyData, Sequences, in_memory, offsets_of, quoted
from seqmine.data.counting import ranges
from seqmine.data.preparing.rebuilding import is_sorted, noted, relabelled
from seqmine.errors import InputError, counted, flag, unknown
from seqmine.io.layouts.wide import GAP, split_at_gaps
from seqmine.io.options import GAPS

_MOST_STEPS = 200_000_000  # Making them takes about 10 GB.
_MOST_COLUMNS = 1_000_000  # Each has a name.
_AT_GAPS = {
    "split": f"sequences are split there. To keep them whole, give {flag('gaps', 'state')}",
    "state": f"they have the state {GAP}",
    "skip": "the states around them are adjacent",
}


class _Period(NamedTuple):
    """`length` of NumPy's `unit`. Period 0 begins `shift` of those before 1970."""

    unit: str
    length: int
    shift: int
    name: Callable[[np.datetime64], str] = str


def _quarter(month: np.datetime64) -> str:
    return f"{str(month)[:-3]}-Q{month.astype(int) % 12 // 3 + 1}"


_PERIODS = {
    "year": _Period("Y", 1, 0),
    "quarter": _Period("M", 3, 0, _quarter),
    "month": _Period("M", 1, 0),
    "week": _Period("D", 7, 3),  # from Monday; 1970 began on a Thursday
    "day": _Period("D", 1, 0),
    "hour": _Period("h", 1, 0),
    "minute": _Period("m", 1, 0),
}


class _Bounds(NamedTuple):
    """Per spell, its first and last step, and the words for how they were found."""

    first: np.ndarray
    last: np.ndarray
    note: str


def expand(
    data: AnyData,
    *,
    step: str | None = None,
    duration: str | None = None,
    inclusive: bool | None = None,
    until: Any = None,
    from_start: bool = False,
    gaps: str = "split",
) -> Sequences:
    """A panel with a state per step, from sequences with an event per spell.

    A spell lasts until its end, or for its duration. With neither, it lasts until the next one,
    and the last for one step. Where spells share a step, the one that began later has it.

    Parameters
    ----------
    data : Sequences or Scan
        As read from a row per spell. Its times are dates, or whole numbers such as ages.
    step : {"year", "quarter", "month", "week", "day", "hour", "minute"}, optional
        The period that a step stands for, if the times are dates.
    duration : str, optional
        The attribute that has each spell's number of steps. By default "duration", if there is one
        and there are no ends. Without times, the spells follow each other from step 0.
    inclusive : bool, optional
        Whether a spell's end still belongs to it. By default it does, unless most spells that
        another follows end at the very time at which that starts.
    until : date or int, optional
        The last time observed. A sequence's last spell lasts until then if it has no end, or one
        equal to its start, which is how a blank end is read.
    from_start : bool
        Whether steps count from each sequence's own start, and not from the earliest of all.
    gaps : {"split", "state", "skip"}
        As in `read`: steps that no spell covers split the sequence, get the state "(gap)", or are
        passed over.

    Returns
    -------
    Sequences
        The last of its notes says how the spells were taken.

    Examples
    --------
    >>> table = pl.DataFrame({"id": 7, "state": ["a", "b"], "start": [16, 18], "end": [17, 20]})
    >>> panel = expand(Sequences.from_frame(table, sequence="id"))
    >>> panel[0], panel.origin.step_names
    (['a', 'a', 'b', 'b', 'b'], ('16', '17', '18', '19', '20'))
    """
    data = in_memory(data, "Expanding spells")
    _check(data, step, gaps)
    duration = _duration_name(data, duration)
    first, last, note = _bounds(data, step, duration, inclusive)
    if duration is None and len(unended := _unended(data)):
        end = first[unended] if until is None else _last_step(until, step)
        last[unended] = np.maximum(first[unended], end)
        lasting = "one step" if until is None else f"until {until}"
        note += f" {counted(len(unended), 'last spell')} with no later end: lasting {lasting}."
    filled, lengths = data.lengths > 0, np.maximum(last - first + 1, 0)
    starts, widths = np.zeros((2, len(data)), np.int64)
    starts[filled] = first[data.offsets[:-1][filled]]
    widths[filled] = np.maximum.reduceat(last, data.offsets[:-1][filled]) + 1 - starts[filled]
    entries = np.zeros_like(starts) if from_start else np.where(filled, starts - first.min(), 0)
    n_columns = int((entries + widths).max())
    if (
        max(widths.sum(dtype=float), lengths.sum(dtype=float)) > _MOST_STEPS
        or n_columns > _MOST_COLUMNS
    ):
        raise InputError(
            f"These spells span {counted(n_columns, 'step')}, which is too many for "
            f"{counted(len(data), 'sequence')}. Take a longer step, or mend ends such as 9999."
        )
    if not lengths.any():
        raise InputError("No spell lasts for a step. Check the durations, or take a shorter step.")

    # Events are in order of time, so the greatest index is the spell that began last.
    steps, offsets = ranges(entries, widths)
    owners = np.full(len(steps), -1)
    places = ranges(first + (offsets[:-1] - starts)[data.sequence_index], lengths)[0]
    np.maximum.at(owners, places, np.repeat(np.arange(data.n_events), lengths))
    if hidden := data.n_events - np.count_nonzero(np.bincount(owners + 1)[1:]):
        note += f" Left out {counted(hidden, 'spell')} with no step of its own."

    # These tell at a spell's first step what only its end shows.
    late = [name for name in (duration, "duration", "censored") if name in data.attributes]
    data = replace(data.without_attributes(late), ends=None, local_times=None, phases=None)
    panel = _with_gaps(data, owners, steps, offsets, gaps)
    if n_missing := np.count_nonzero(owners < 0):
        note += f" No spell covers {counted(n_missing, 'step')}: {_AT_GAPS[gaps]}."
    names = _names(0 if from_start else first.min(), n_columns, None if from_start else step)
    roles = {
        role: name for role, name in data.origin.columns.items() if role not in ("time", "end")
    }
    origin = replace(
        panel.origin,
        columns=roles | {"columns": f"{names[0]}:{names[-1]}"},
        step_names=names,
        has_stops=False,
    )
    sizes = counted(data.n_events, "spell"), counted(panel.n_events, "step")
    return noted(replace(panel, origin=origin), "Expanded {} to {}. ".format(*sizes) + note)


def _check(data: Sequences, step: str | None, gaps: str) -> None:
    if gaps not in GAPS:
        raise unknown("way to treat gaps", gaps, GAPS)
    if step is not None and step not in _PERIODS:
        raise unknown("step", step, _PERIODS)
    if not data.n_events or data.has_itemsets:
        raise InputError("Expanding needs spells, each an event with a single state.")
    if data.has_clock and step is None:
        raise InputError("The times are dates, so name the period of a step, such as 'month'.")
    if step is not None and not data.has_clock:
        raise InputError(f"The times are no dates, so they count steps and have no {step}s.")


def _duration_name(data: Sequences, given: str | None) -> str | None:
    if given is not None and given not in data.attributes:
        raise unknown("attribute", given, data.attributes)
    is_implied = data.ends is None and "duration" in data.attributes
    return "duration" if given is None and is_implied else given


def _bounds(
    data: Sequences, step: str | None, duration: str | None, inclusive: bool | None
) -> _Bounds:
    if duration is not None:
        lengths = _whole(data.event_table(duration).to_series(), f"{duration!r}", least=0)
        before = offsets_of(lengths)
        first = before[:-1] - before[data.offsets[:-1]].repeat(data.lengths)
        first = _steps(_starts(data), step) if data.has_times else first
        return _Bounds(first, first + lengths - 1, f"Each lasts for its {quoted(duration)}.")
    if not data.has_times:
        raise InputError(
            "Spells need times or durations. Name their columns when reading, with "
            f"{flag('time')} and {flag('end')}, or have one called 'duration'."
        )
    starts, followed = _starts(data), data.transitions.event
    first = _steps(starts, step)
    if data.ends is None:
        last = first.copy()
        last[followed] = first[followed + 1] - 1
        return _Bounds(first, last, "Each lasts until the next.")
    assert data.times is not None
    ends = starts + (data.ends - data.times) if data.local_times is not None else _wall(data.ends)
    if inclusive is None:
        inclusive = 2 * (ends.gather(followed) == starts.gather(followed + 1)).sum() <= len(
            followed
        )
    if inclusive:
        return _Bounds(first, _steps(ends, step), "A spell's end belongs to it.")
    last = _steps(ends, step, before=1)
    return _Bounds(first, np.maximum(last, first - 1), "A spell lasts until just before its end.")


def _unended(data: Sequences) -> np.ndarray:
    """The last spells that have no end beyond their start."""
    lasts = data.offsets[1:][data.lengths > 0] - 1
    return lasts if data.ends is None else lasts[(data.ends == data.times).to_numpy()[lasts]]


def _last_step(until: Any, step: str | None) -> np.ndarray:
    if step is None:
        return _whole(pl.Series([until]), "until")
    try:
        moment = np.array([until], "M8[us]") if not isinstance(until, int | float) else None
    except ValueError:
        moment = None
    if moment is None or np.isnat(moment).any():
        raise InputError(f"until must be a date, such as '2024-12-31', not {until!r}.")
    return _steps(pl.Series(moment), step)


def _starts(data: Sequences) -> pl.Series:
    return _wall(data.require_times("Expanding spells") if data.clock is None else data.clock)


def _wall(times: pl.Series) -> pl.Series:
    return times.dt.replace_time_zone(None) if times.dtype.is_temporal() else times


def _steps(times: pl.Series, step: str | None, before: int = 0) -> np.ndarray:
    """The step in which each time lies, or with `before=1` the moment before it."""
    if step is None:
        return _whole(times, "A spell's start or end") - before
    period, moments = _PERIODS[step], (times.dt.epoch("us").to_numpy() - before).astype("M8[us]")
    return (moments.astype(f"M8[{period.unit}]").astype(np.int64) + period.shift) // period.length


def _whole(column: pl.Series, what: str, least: float = -np.inf) -> np.ndarray:
    numbers = column.cast(pl.Float64, strict=False) if column.dtype.is_numeric() else None
    values = np.full(len(column), np.nan) if numbers is None else numbers.to_numpy()
    if not (
        fine := (np.abs(values) < 2**53) & (values == np.round(values)) & (values >= least)
    ).all():
        found: Any = column[int(fine.argmin())]
        raise InputError(
            f"{what} must be a whole number of steps{' of at least 0' * (least == 0)}, not "
            f"{'a blank' if found is None else repr(found)}."
        )
    return values.astype(np.int64)


def _with_gaps(
    data: Sequences, owners: np.ndarray, steps: np.ndarray, offsets: np.ndarray, gaps: str
) -> Sequences:
    """An event per step, which copies the spell that owns it. Where none does, that is -1."""
    covered, rows = owners >= 0, np.arange(len(data))
    if gaps != "state":
        panel = data.rearranged(rows, owners[covered], offsets_of(covered)[offsets], inherit=False)
        panel = replace(panel, times=pl.Series("time", steps[covered]), inherited=None)
        if covered.all() or gaps == "skip":
            return panel
        return split_at_gaps(panel.take(np.flatnonzero(panel.lengths)))
    # A gap keeps the attributes of the spell before it.
    firsts = np.repeat(data.offsets[:-1], np.diff(offsets))
    copied = np.where(covered, owners, np.maximum(np.maximum.accumulate(owners), firsts))
    panel = data.rearranged(rows, copied, offsets, inherit=False)
    panel = replace(panel, times=pl.Series("time", steps), inherited=None)
    if covered.all():
        return panel
    states = (*data.states, GAP)
    panel = replace(panel, items=np.where(covered, panel.items, len(data.states)), states=states)
    return relabelled(panel, states, sort=is_sorted(data))


def _names(first: int, n: int, step: str | None) -> tuple[str, ...]:
    numbers = np.arange(first, first + n)
    if step is None:
        return tuple(map(str, numbers))
    period = _PERIODS[step]
    return tuple(
        map(period.name, (numbers * period.length - period.shift).astype(f"M8[{period.unit}]"))
    )
