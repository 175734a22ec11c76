"""Split sequences in two. Each function returns the indices of the two parts' events."""

from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from seqmine.data.counting import offsets_of, starts_of_runs, take_segments
from seqmine.data.hashing import hash_texts
from seqmine.errors import InputError, unknown, whole_number

if TYPE_CHECKING:
    from seqmine.data.sequences import Sequences

Parts = tuple[np.ndarray, np.ndarray]

# With fewer units than this, units can't serve as independent repeats.
MIN_UNITS = 4


def split_events(data: "Sequences", fraction: float, by: str, seed: int) -> Parts:
    if not (isinstance(fraction, Real) and 0 < float(fraction) < 1):
        raise InputError(f"fraction must lie between 0 and 1, not {fraction!r}.")
    if by not in ("unit", "time"):
        raise unknown("split by", by, ("unit", "time"))
    parts = by_unit(data, fraction, seed) if by == "unit" else by_time(data, fraction)
    return np.sort(parts[0]), np.sort(parts[1])


def by_unit(data: "Sequences", fraction: float, seed: int) -> Parts:
    """The units with the lowest hashes, and the others, each in an order that ignores the rows'."""
    if data.n_units < 2:
        raise InputError('There is only one unit, so split with by="time".')
    order, starts = unit_order(data, whole_number("seed", seed))
    cut = starts[np.clip(round(fraction * len(starts)), 1, len(starts) - 1)]
    events, offsets = take_segments(data.offsets, order)
    return events[: offsets[cut]], events[offsets[cut] :]


def unit_order(data: "Sequences", seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The sequences by their unit's hash and then by time, and where each unit starts."""
    hashes = hash_texts(data.unit_column, seed)
    if data.units is None:
        order = np.argsort(hashes)
    else:
        # Without times, the order of a unit's rows is all that says which sequence came first.
        ties = np.arange(len(data)) if data.times is None else hash_texts(data.id_column)
        order = np.lexsort((ties, _start_times(data), hashes))
    return order, np.flatnonzero(starts_of_runs(hashes[order]))


def by_time(data: "Sequences", fraction: float) -> Parts:
    """The events before a moment, and those from it on. One sequence needs no times for that."""
    times = np.arange(data.n_events) if data.times is None and len(data) == 1 else data.seconds
    rank = int(fraction * len(times))
    moment = np.partition(times, rank)[rank]
    earlier = times < moment if moment > times.min() else times <= moment
    if earlier.all():
        raise InputError('All events have the same time, so split with by="unit".')
    return np.flatnonzero(earlier), np.flatnonzero(~earlier)


def within_units(data: "Sequences") -> Parts:
    """The earlier half of each unit's events, and the later half."""
    order = in_time_order(data)
    unit = data.unit_index[data.sequence_index[order]]
    sizes = np.bincount(unit)
    earlier = np.arange(len(order)) - offsets_of(sizes)[unit] < sizes[unit] // 2
    return order[earlier], order[~earlier]


def in_time_order(data: "Sequences") -> np.ndarray:
    """All events, by unit and then by the start of their sequence."""
    return take_segments(data.offsets, np.lexsort((_start_times(data), data.unit_index)))[0]


def _start_times(data: "Sequences") -> np.ndarray:
    if data.times is None:
        return np.zeros(len(data))
    return data.seconds[np.minimum(data.offsets[:-1], data.n_events - 1)]
