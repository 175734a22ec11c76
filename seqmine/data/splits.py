"""Split sequences in two. Neither the order of the rows nor the partitioning changes a split."""

from numbers import Real
from typing import cast

import numpy as np

from seqmine.data.counting import offsets_of, starts_of_runs, take_segments
from seqmine.data.hashing import seeded
from seqmine.data.partitions import MIN_UNITS, Data, derived
from seqmine.data.sequences import Sequences, as_seconds
from seqmine.data.thresholds import Keyed, ordered_keys, threshold
from seqmine.errors import InputError, unknown, whole_number
from seqmine.runtime.parts import Parts

Halves = tuple[np.ndarray, np.ndarray]  # the indices of each one's events


def split[D: Data](data: D, fraction: float, by: str, seed: int) -> tuple[D, D]:
    if not (isinstance(fraction, Real) and 0 < float(fraction) < 1):
        raise InputError(f"fraction must lie between 0 and 1, not {fraction!r}.")
    if by == "unit":
        cut = unit_cut(data, fraction, whole_number("seed", seed))
        is_first = data.parts.map(_up_to_unit, seed, cut)
    elif by == "time":
        is_first = _earlier(data, fraction)
    else:
        raise unknown("split by", by, ("unit", "time"))
    data = cast(D, data.with_stops(data.has_stops))
    return derived(data, _side, is_first, True), derived(data, _side, is_first, False)


def _side(part: Sequences, is_first: np.ndarray, first: bool) -> Sequences:
    return part.take_events(np.flatnonzero(is_first == first))


def unit_cut(data: Data, fraction: float, seed: int) -> np.uint64:
    """The highest hash among the first `fraction` of the units."""
    units = data.parts.map(_units, seed).kept()
    n = units.map(_count).total()
    if n < 2:
        raise InputError('There is only one unit. Split with by="time".')
    return threshold(units, min(max(round(fraction * n), 1), n - 1))


def _units(part: Sequences, seed: int) -> Keyed:
    hashes = np.sort(seeded(part.unit_hashes, seed))
    return Keyed.of(hashes[starts_of_runs(hashes)])


def _count(keyed: Keyed) -> int:
    return len(keyed.keys)


def _up_to_unit(part: Sequences, seed: int, cut: np.uint64) -> np.ndarray:
    return np.repeat(seeded(part.unit_hashes, seed) <= cut, part.lengths)


def unit_order(
    data: Sequences, seed: int, among: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The sequences (`among` these) by their unit's hash, then by time; and where units start."""
    index = np.arange(len(data)) if among is None else among
    hashes = seeded(data.unit_hashes[index], seed)
    if data.units is None:
        order = np.argsort(hashes)
    else:
        # Without times, the order of a unit's rows is all that says which sequence came first.
        ties = index if data.times is None else seeded(data.id_hashes[index], 0)
        order = np.lexsort((ties, _start_times(data)[index], hashes))
    return index[order], np.flatnonzero(starts_of_runs(hashes[order]))


def _earlier(data: Data, fraction: float) -> Parts[np.ndarray]:
    """Per event, whether it comes before a moment. One sequence needs no times for that."""
    times = data.parts.map(_times, len(data) == 1).kept()
    if not data.n_events or (first := threshold(times, 1)) == threshold(times, data.n_events):
        raise InputError('All events have the same time. Split with by="unit".')
    moment = threshold(times, int(fraction * data.n_events) + 1)
    return times.map(_before, max(moment, first + np.uint64(1)))


def _times(part: Sequences, alone: bool) -> Keyed:
    by_position = alone and part.times is None
    return Keyed.of(ordered_keys(np.arange(part.n_events) if by_position else part.seconds))


def _before(times: Keyed, moment: np.uint64) -> np.ndarray:
    return times.keys < moment


def within_units(data: Sequences) -> Halves:
    """The earlier half of each unit's events, and the later half."""
    order = in_time_order(data)
    unit = data.unit_index[data.sequence_index[order]]
    sizes = np.bincount(unit)
    earlier = np.arange(len(order)) - offsets_of(sizes)[unit] < sizes[unit] // 2
    return order[earlier], order[~earlier]


def in_time_order(data: Sequences) -> np.ndarray:
    """All events, by unit and then by the start of their sequence."""
    return take_segments(data.offsets, np.lexsort((_start_times(data), data.unit_index)))[0]


def _start_times(data: Sequences) -> np.ndarray:
    if data.times is None or not data.n_events:
        return np.zeros(len(data))
    return as_seconds(data.times.gather(np.minimum(data.offsets[:-1], data.n_events - 1)))


def held_out(data: Sequences, share: float, seed: int) -> np.ndarray:
    """Per event, whether it is among a share on which to choose a model's settings.

    That is a share of the units or, with few of them, the latest events of each.
    """
    if data.n_active_units >= MIN_UNITS:
        # Hashed twice, since a split with the same seed has left only the low hashes.
        hashes = seeded(seeded(data.unit_hashes, seed), 0)
        active = np.unique(hashes[data.lengths > 1])
        return np.repeat(hashes <= active[int(share * len(active))], data.lengths)
    order, is_held = in_time_order(data), np.zeros(data.n_events, bool)
    sizes = np.bincount(unit := data.unit_index[data.sequence_index[order]])
    is_held[order] = np.arange(len(order)) - offsets_of(sizes)[unit] >= (1 - share) * sizes[unit]
    return is_held
