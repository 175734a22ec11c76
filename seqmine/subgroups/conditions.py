"""The conditions that a search may combine, with cut points and values from the data."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real

import numpy as np
import polars as pl

from seqmine.data import Data, Sequences
from seqmine.errors import InputError
from seqmine.subgroups.descriptions import Condition, IsMissing, OneOf, Range
from seqmine.subgroups.features import WEEKDAYS, Column, Feature
from seqmine.subgroups.screening import ONE_VALUE, is_named_as_id, screen

CUTS = 15
MAX_VALUES = 100
MAX_CONDITIONS = 10_000
MAX_BITS = 10**10  # conditions × transitions
# Morning, midday and late afternoon, which would otherwise take two conditions each.
_HOURS = (5, 9, 15, 19)
_ROUND_SECONDS = (2_592_000, 604_800, 86_400, 21_600, 3_600, 1_800, 600, 300, 60, 30, 10)


@dataclass(frozen=True, eq=False)
class Offer:
    """The conditions, their features' values, and the reason for each attribute that has none."""

    conditions: list[Condition]
    columns: dict[Feature, Column]
    set_aside: dict[str, str]
    min_size: int

    @classmethod
    def of(
        cls,
        data: Sequences,
        attributes: Iterable[str] | None = None,
        ignore: Iterable[str] = (),
        min_size: float | None = None,
        cuts: int = CUTS,
        *,
        missing: bool = False,
        at_start: bool = False,
    ) -> Offer:
        """The position is no attribute, so by default it only joins other conditions."""
        least = _least_size(data, min_size)
        columns, set_aside = screen(data, attributes, ignore, at_start=at_start)
        conditions: list[Condition] = []
        for feature, column in columns.items():
            conditions += (found := _conditions_on(feature, column, cuts, least, missing))
            if not found and not feature.part:
                rare = f"none of its values has {least:,} transitions"
                set_aside[feature.name] = rare if column.n_distinct > 1 else ONE_VALUE
            if len(conditions) > (most := min(MAX_CONDITIONS, MAX_BITS // data.n_transitions)):
                raise InputError(
                    f"The attributes give more than {most:,} conditions, which is the limit for "
                    f"{data.n_transitions:,} transitions. Name fewer attributes, or lower cuts."
                )
        if attributes is None and all(condition.feature.is_progress for condition in conditions):
            conditions = []
        return cls(conditions, columns, set_aside, least)


def why_nothing(data: Data, set_aside: dict[str, str]) -> str:
    if not data.attributes:
        return "the data has no attributes to describe subgroups by"
    if len(set_aside) == len(data.attributes):
        return "every attribute is set aside"
    return "no attribute is left to describe subgroups by"


def _least_size(data: Sequences, min_size: float | None) -> int:
    if min_size is None:
        return max(10, math.ceil(data.n_transitions / 100))
    if isinstance(min_size, Real) and 0 < min_size < 1:
        return math.ceil(min_size * data.n_transitions)
    if isinstance(min_size, Real) and min_size >= 1 and min_size % 1 == 0:
        return int(min_size)
    raise InputError(
        f"min_size must be a number of transitions or a share between 0 and 1, not {min_size!r}."
    )


def _conditions_on(
    feature: Feature, column: Column, cuts: int, min_size: int, missing: bool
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
    sizes = np.bincount(column.codes, column.repeats, len(column.labels) + 1)[:-1]
    common = np.flatnonzero(sizes >= min_size)
    ranked = sorted(zip(-sizes[common], column.labels.gather(common), strict=True))
    return [OneOf(feature, (value,)) for _, value in ranked[:MAX_VALUES]]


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
