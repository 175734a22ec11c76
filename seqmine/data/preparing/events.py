"""Steps that cut sequences, and merge, replace or add events."""

import re
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl

from seqmine.data.alignment import state_counts
from seqmine.data.columns import carried_forward
from seqmine.data.counting import offsets_of, pack, starts_of_runs
from seqmine.data.labels import Alphabet, Label, text
from seqmine.data.partitions import Data
from seqmine.data.preparing.rebuilding import (
    is_sorted,
    rebuilt,
    regrouped,
    relabelled,
    sizes,
    without_lost_states,
)
from seqmine.data.sequences import Sequences
from seqmine.data.sorting import sortable, stable_order
from seqmine.errors import InputError, counted, unknown
lazy from seqmine.data.preparing._kernels import follow_back

_SECONDS = {
    name: seconds
    for seconds, names in {
        0.001: "ms",
        1: "s sec second seconds",
        60: "m min minute minutes",
        3600: "h hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for name in names.split()
}
_LONGEST = 1e12  # seconds: longer than any span of dates, and within what a timedelta holds
_DURATION = re.compile(rf"(\d+(?:\.\d+)?)\s*({'|'.join(_SECONDS)})(?![a-z])\s*")


def sessions[D: Data](data: D, gap: str | float | timedelta) -> D:
    parts = data.parts.map(_sessions, gap).kept()
    before, after = counted(len(data), "sequence"), counted(parts.map(len).total(), "session")
    return rebuilt(data, parts, f"Cut {before} into {after} at pauses longer than {gap}.")


def _sessions(data: Sequences, gap: str | float | timedelta) -> Sequences:
    times = data.require_times("Cutting sessions")
    limit = duration(gap, times.dtype.is_temporal())
    busy_until = times if data.ends is None else _running_max(data.ends.fill_null(times), data)
    pause = times - busy_until.shift(1)
    starts = np.flatnonzero((pause > limit).fill_null(True).to_numpy() | (data.positions == 0))
    owners = data.sequence_index[starts]
    offsets = np.append(starts, data.n_events)
    cut = data.rearranged(owners, np.arange(data.n_events), offsets, inherit=False)
    numbers = pl.Series(np.arange(len(owners)) - np.searchsorted(owners, owners) + 1)
    ids = cut.id_column.cast(pl.String) + "#" + numbers.cast(pl.String)
    origin = replace(cut.origin, session_gap=str(gap))
    return replace(cut, id_column=ids, units=cut.unit_column, origin=origin).with_stops(True)


def duration(
    value: str | float | timedelta, dated: bool, name: str = "the gap"
) -> timedelta | float:
    """A length of time such as "30m", or a number if the times are not `dated` but numbers."""
    if not dated:
        try:
            if (number := float(value)) >= 0:  # type: ignore[arg-type]
                return number
        except TypeError, ValueError:
            pass
        raise InputError(f"The times are plain numbers, so {name} is 0 or more, not {value!r}.")
    if value in (0, "0"):
        return timedelta(0)
    if isinstance(value, timedelta) and value >= timedelta(0):
        return value
    if isinstance(value, str) and value and not _DURATION.sub("", value):
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(value))
        return timedelta(seconds=min(seconds, _LONGEST))
    raise InputError(f"Give {name} with its unit, such as 30m, 1h30m or 2d, not {value!r}.")


def _running_max(column: pl.Series, data: Sequences) -> pl.Series:
    """Within each sequence: packed behind its index, a rank exceeds those of earlier sequences."""
    order, ranks = stable_order(sortable(column)), np.empty(len(column), np.int64)
    ranks[order] = np.arange(len(column))
    highest = np.maximum.accumulate(pack(data.sequence_index, ranks, len(column)))
    return column.gather(order[highest % max(len(column), 1)])


def merge_ties[D: Data](data: D) -> D:
    parts = data.parts.map(_merged_ties).kept()
    _, n_events, n_items = sizes(parts)
    note = f"Merged {counted(data.n_events - n_events, 'event')} into the itemset of the same time."
    if repeats := sizes(data.parts)[2] - n_items:
        note += f" An item counts once in an itemset, which drops {counted(repeats, 'repeat')}."
    return rebuilt(data, parts, note)


def _merged_ties(data: Sequences) -> Sequences:
    times = data.require_times("Merging ties")
    first = starts_of_runs(times.to_physical().to_numpy()) | (data.positions == 0)
    # A run's last event takes the last value of each attribute that the run has.
    starts = pl.Series(first)
    known = replace(
        data,
        event_attributes=pl.DataFrame([carried_forward(c, starts) for c in data.event_attributes]),
        given=pl.DataFrame(
            [carried_forward(c.set(~c, None), starts).is_not_null() for c in data.given]
        ),
    )
    merged = _one_per_run(known, first, np.flatnonzero(np.roll(first, -1)))
    owners = (np.cumsum(first) - 1)[data.item_events]
    return regrouped(replace(merged, item_attributes=data.item_attributes), data.items, owners)


def collapse_repeats[D: Data](data: D) -> D:
    parts = data.parts.map(collapsed).kept()
    repeats = counted(data.n_events - sizes(parts)[1], "event")
    return rebuilt(data, parts, f"Collapsed {repeats} equal to the one before.")


def starts_of_spells(data: Sequences) -> np.ndarray:
    """Per event, whether it opens its sequence or differs from the one before."""
    first = starts_of_runs(data.codes)
    first[data.offsets[:-1][data.lengths > 0]] = True
    return first


def collapsed(data: Sequences) -> Sequences:
    first = starts_of_spells(data)
    return _one_per_run(data, first, np.flatnonzero(first))


def _one_per_run(data: Sequences, first: np.ndarray, chosen: np.ndarray) -> Sequences:
    """The chosen event of each run, which lasts until the run's latest end."""
    offsets = offsets_of(first)[data.offsets]
    result = data.rearranged(np.arange(len(data)), chosen, offsets, inherit=False)
    if data.ends is None:
        return result
    latest = np.maximum.reduceat(data.ends.to_physical().to_numpy(), np.flatnonzero(first))
    return replace(result, ends=pl.Series("end", latest).cast(data.ends.dtype))


def resolve_back[D: Data](data: D, label: Label, mode: str) -> D:
    if mode not in ("resolve", "drop"):
        raise unknown("mode for the back button", mode, ("resolve", "drop"))
    if data.has_itemsets:
        raise InputError("The back button needs single events. Resolve it before merging ties.")
    code = Alphabet(data.states).encode([label])[0]
    if code < 0 or not (n_back := data.parts.map(state_counts).total()[code]):
        return rebuilt(data, data.parts, f"No event is the back button {text(label)!r}.")
    parts = data.parts.map(_without_back, code, mode).kept()
    if not (n_left := sizes(parts)[1]):
        raise InputError(f"Every event is the back button {text(label)!r}. Check its label.")
    n_dropped = data.n_events - n_left
    if mode == "drop":
        visits = counted(n_dropped - n_back, "visit")
        note = f"Dropped {counted(n_back, 'back click')} and {visits} undone."
    else:
        note = f"Replaced {counted(n_back - n_dropped, 'back click')} by the state returned to."
        note += f" Dropped {n_dropped:,} with nothing to return to." if n_dropped else ""
    return rebuilt(data, without_lost_states(parts, data), note)


def _without_back(data: Sequences, code: int, mode: str) -> Sequences:
    shown, stays = np.empty(data.n_events, np.int64), np.zeros(data.n_events, bool)
    follow_back(data.items == code, data.offsets, shown, np.empty(data.max_length, np.int64), stays)
    if mode == "drop":
        return data.take_events(np.flatnonzero(stays))
    return replace(data, items=data.items[shown]).take_events(np.flatnonzero(shown >= 0))


def add_boundaries[D: Data](data: D, start: Label | None, end: Label | None) -> D:
    added = [label for label in (start, end) if label is not None]
    if not added:
        return data
    if len(Alphabet(data.states).extended(added)) < len(data.states) + len(added):
        raise InputError("The start and the end each need a label that no other state has.")
    labels = " and ".join(repr(text(label)) for label in added)
    return rebuilt(data, data.parts.map(_padded, start, end), f"Added {labels} to each sequence.")


def finished[D: Data](data: D) -> D:
    return rebuilt(data, data.parts.map(_finished), "Took every sequence as finished.")


def _finished(data: Sequences) -> Sequences:
    return replace(data, origin=replace(data.origin, is_finished=True))


def _padded(data: Sequences, start: Label | None, end: Label | None) -> Sequences:
    added = [label for label in (start, end) if label is not None]
    filled = data.lengths > 0
    offsets = offsets_of(data.lengths + filled * len(added))
    opening = offsets[:-1][filled] if start is not None else offsets[:0]
    closing = offsets[1:][filled] - 1 if end is not None else offsets[:0]
    is_new = np.zeros(offsets[-1], bool)
    is_new[opening] = is_new[closing] = True
    # A new event begins as a copy of its neighbour, which gives it a time.
    neighbours = np.cumsum(~is_new) - 1
    neighbours[opening] += 1
    padded = data.rearranged(np.arange(len(data)), neighbours, offsets, inherit=False)

    items, owners = padded.items.copy(), padded.item_events
    items[is_new[owners]] = len(data.states) + len(added) - 1
    items[np.isin(owners, opening)] = len(data.states)
    if padded.ends is not None and padded.times is not None:
        padded = replace(padded, ends=padded.times.zip_with(pl.Series(is_new), padded.ends))
    padded = replace(
        padded,
        states=(*data.states, *added),
        # A copy would invent values, and at the start give away the first transition's target.
        event_attributes=_blanked(padded.event_attributes, np.flatnonzero(is_new)),
        given=pl.DataFrame([mask & pl.Series(~is_new) for mask in padded.given]),
        item_attributes=_blanked(padded.item_attributes, np.flatnonzero(is_new[owners])),
    )
    padded = regrouped(padded, items, owners) if data.has_itemsets else replace(padded, items=items)
    return relabelled(padded, padded.states, sort=is_sorted(data))


def _blanked(table: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    if not table.width:
        return table
    return table.select(pl.all().gather(pl.int_range(table.height, eager=True).scatter(rows, None)))
