"""Find the frequent arrangements of intervals."""

from dataclasses import replace
from typing import Unpack

import numpy as np

import seqmine as sm
from seqmine.data import AnyData, offsets_of, unweighted
from seqmine.errors import InputError, whole_number
from seqmine.runtime import progress
from seqmine_events import times
from seqmine_events.facets import Labelled, Labelling, labelled
from seqmine_events.intervals._kernels import Intervals
from seqmine_events.intervals.growth import Outgrown, Search
from seqmine_events.intervals.results import Arrangements, Level

_ENOUGH = 50  # arrangements for a first look, where no support is given
_MAX_WORK, _MAX_WORK_PER_ITEM = 2 * 10**9, 2000  # A step takes some nanoseconds.


def arrangements(
    data: AnyData,
    min_count: int | None = None,
    *,
    min_fraction: float | None = None,
    tolerance: times.Length = 0,
    max_time_gap: times.Length | None = None,
    min_length: int = 2,
    max_length: int | None = None,
    max_patterns: int = 1_000_000,
    max_work: int | None = None,
    **labelling: Unpack[Labelling],
) -> Arrangements:
    """The frequent arrangements of intervals: which overlap, contain, meet or follow which.

    Parameters
    ----------
    data : Sequences
        Events with times. Without ends, they are moments.
    min_count, min_fraction : optional
        The least support, in sequences or as a share of them. With neither, it falls from half of
        the sequences until 50 arrangements are found.
    tolerance : str, timedelta or number
        Times that differ by this much at most count as the same.
    max_time_gap : str, timedelta or number, optional
        No interval of an occurrence starts longer than this after another has ended.
    min_length, max_length : int
        The fewest and the most intervals in an arrangement.
    max_patterns, max_work : int
        Past this many arrangements, or steps of the search, it raises an `InputError`.
    **labelling
        `hierarchy`, `place`, `place_hierarchy` and `calendar` give the events more labels: a
        state's ancestors, and each label with a place or a time slot.

    Returns
    -------
    Arrangements
        By falling support. Each interval of one may be at a level of its own.

    Examples
    --------
    >>> stays = {"id": [1, 1], "event": ["fever", "drug"], "start": [0, 3], "end": [5, 8]}
    >>> data = sm.Sequences.from_frame(stays, sequence="id", state="event", time="start", end="end")
    >>> str(arrangements(data, 1)[0])
    'fever overlaps drug'
    """
    data = unweighted(data, "Mining intervals")
    chosen = min_count is None and min_fraction is None
    least = sm.patterns.least_support(data, min_count, 0.5 if chosen else min_fraction)
    shortest = whole_number("min_length", min_length, 1)
    work = max(_MAX_WORK, _MAX_WORK_PER_ITEM * len(data.items)) if max_work is None else max_work
    search = Search(
        least,
        np.inf if max_length is None else whole_number("max_length", max_length, shortest),
        whole_number("max_patterns", max_patterns, 1),
        min(whole_number("max_work", work, 1), 2**62),
    )
    data.require_times("Mining intervals")
    slack = times.length(tolerance, data, "the tolerance")
    gap = np.inf if max_time_gap is None else times.length(max_time_gap, data, "the largest gap")
    rows = labelled(data, **labelling)
    intervals = _intervals(data, rows, slack, gap)
    try:
        with progress("Mining arrangements"):
            if chosen:
                search, levels = _lowering(search, intervals, shortest)
            else:
                levels = search.run(intervals)
    except Outgrown as limit:
        advice = "Raise min_count (--min-count)"
        if len(data) == 1:
            advice = "Support counts sequences, so cut this one into sessions (--session-gap)"
        raise InputError(
            f"At a support of {least:,}, the search {limit}. {advice}, or "
            "set max_length (--max-length) or max_time_gap (--max-time-gap)."
        ) from None
    kept = [level for level in levels if level.length >= shortest]
    return Arrangements.ranked(data, rows.names, kept, search.min_count, slack)


def _lowering(search: Search, intervals: Intervals, shortest: int) -> tuple[Search, list[Level]]:
    """The search at the first support that finds enough, or at the last one that fits."""
    commonest = np.bincount(intervals.label).max(initial=0)
    while search.min_count > 2 and _lower(search).min_count > commonest:
        search = _lower(search)
    levels = search.run(intervals)
    while search.min_count > 2:
        if sum(len(level.support) for level in levels if level.length >= shortest) >= _ENOUGH:
            break
        lower = _lower(search)
        try:
            search, levels = lower, lower.run(intervals)
        except Outgrown:
            break
    return search, levels


def _lower(search: Search) -> Search:
    return replace(search, min_count=max(2, search.min_count * 2 // 3))


def _intervals(
    data: sm.Sequences, rows: Labelled, tolerance: float, max_time_gap: float
) -> Intervals:
    starts, ends = times.spans(data, "Mining intervals")
    if len(wrong := np.flatnonzero(ends < starts)):
        name = data.ids[data.sequence_index[wrong[0]]]
        raise InputError(f"An interval of the sequence {name!r} ends before it starts. Correct it.")
    event = data.item_events[rows.item]
    sequence = data.sequence_index[event]
    # Events are in order of sequence and start already.
    moment = np.cumsum(sm.data.starts_of_runs(starts) | (data.positions == 0))
    order = np.lexsort((rows.code, ends[event], moment[event]))
    stops = offsets_of(np.bincount(sequence, minlength=len(data)))[1:].astype(np.int32)
    event = event[order]
    # As floats, 1.1 - 1.0 is a little over 0.1.
    inexact = data.require_times("").dtype.is_float()
    rounding = 2 * float(np.spacing(np.abs([starts, ends]).max(initial=0))) if inexact else 0.0
    return Intervals(
        starts[event],
        ends[event],
        rows.code[order].astype(np.int32),
        rows.item[order].astype(np.int32),
        stops[sequence[order]],
        np.zeros(len(order), bool),
        tolerance + rounding if tolerance else 0.0,
        max_time_gap + rounding,
        len(rows.names),
    )
