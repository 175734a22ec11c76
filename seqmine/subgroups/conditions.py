"""The conditions that a search may combine, with cut points and values from the data."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from seqmine.subgroups.descriptions import Condition, IsMissing, OneOf, Range
from seqmine.subgroups.features import WEEKDAYS, Column, Feature
from seqmine.subgroups.screening import is_named_as_id

MAX_VALUES = 100
# Morning, midday and late afternoon, which would otherwise take two conditions each.
_HOURS = (5, 9, 15, 19)
_ROUND_SECONDS = (2_592_000, 604_800, 86_400, 21_600, 3_600, 1_800, 600, 300, 60, 30, 10)


def conditions_on(
    feature: Feature, column: Column, *, cuts: int, min_size: int, missing: bool = False
) -> list[Condition]:
    """A condition per common value, or one on each side of each cut point."""
    found: list[Condition] = []
    if is_numeric(feature, column):
        for cut in cut_points(column, cuts):
            found += ranges(feature, column, [cut])
        if feature.part == "hour":
            found += ranges(feature, column, list(_HOURS))[1:-1]
    elif column.n_distinct > 1:
        found += common_values(feature, column, min_size)
        if feature.part == "weekday":
            found += [OneOf(feature, WEEKDAYS[:5]), OneOf(feature, WEEKDAYS[5:])]
    if missing and column.values.has_nulls():
        found.append(IsMissing(feature))
    return found


def is_numeric(feature: Feature, column: Column) -> bool:
    """Whether its values have an order that matters. Flags and numbers that are names have none."""
    dtype = column.values.dtype
    if dtype == pl.Duration:
        return True
    is_category = column.n_distinct <= 2 or (
        is_named_as_id(feature) and column.n_distinct <= MAX_VALUES
    )
    return dtype.is_numeric() and not is_category


def common_values(feature: Feature, column: Column, min_size: int) -> list[OneOf]:
    """The values with at least `min_size` transitions, the most common first."""
    size = pl.len() if column.repeats is None else pl.col("repeats").sum()
    table = pl.DataFrame({"value": column.texts, "repeats": column.repeats})
    sizes = table.group_by("value").agg(size=size).drop_nulls().filter(pl.col("size") >= min_size)
    values = sizes.sort("size", "value", descending=[True, False])["value"][:MAX_VALUES]
    return [OneOf(feature, (value,)) for value in values]


def ranges(feature: Feature, column: Column, cuts: list[float]) -> list[Range]:
    """The ranges into which rising cut points divide all numbers."""
    seconds = column.values.dtype == pl.Duration
    return [Range(feature, *ends, seconds) for ends in pairwise([-math.inf, *cuts, math.inf])]


def cut_points(column: Column, most: int) -> list[float]:
    """At most so many cuts, each the roundest number near one of evenly spaced quantiles."""
    ordered = np.sort(column.numbers[np.isfinite(column.numbers)])
    if not len(ordered):
        return []
    if column.n_distinct <= most + 1:
        windows = [(value, value, value) for value in np.unique(ordered).tolist()]
    else:
        marks = ordered[np.linspace(0, len(ordered) - 1, 2 * most + 3).astype(int)].tolist()
        windows = list(zip(marks[1:-3:2], marks[2:-2:2], marks[3:-1:2], strict=True))
    seconds = column.values.dtype == pl.Duration
    by_rank = {}
    for window in windows:
        cut = _roundest(*window, seconds)
        by_rank[int(np.searchsorted(ordered, cut, "right"))] = cut
    return sorted(cut for rank, cut in by_rank.items() if 0 < rank < len(ordered))


def _roundest(low: float, near: float, high: float, seconds: bool) -> float:
    """The roundest number from `low` to `high`, or else `near`."""
    if low < high:
        for step in _steps(max(-low, high), seconds):
            multiples = (math.floor(near / step), math.ceil(near / step))
            values = [float(f"{multiple * step:.15g}") for multiple in multiples]
            if inside := [value for value in values if low <= value <= high]:
                return min(inside, key=lambda value: abs(value - near))
    return near


def _steps(largest: float, seconds: bool) -> Iterator[float]:
    if seconds:
        yield from _ROUND_SECONDS
    top = 1 if seconds else math.floor(math.log10(largest))
    for exponent in range(top, max(top - 15, -300), -1):
        yield 10.0**exponent
        yield 10.0**exponent / 2
