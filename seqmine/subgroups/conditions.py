"""The conditions that a search may combine, with cut points and values from the data."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real

import polars as pl

from seqmine.data import Data
from seqmine.data.calendar import WEEKDAYS
from seqmine.errors import InputError
from seqmine.subgroups.cuts import cut_points
from seqmine.subgroups.descriptions import Condition, IsMissing, OneOf, Range
from seqmine.subgroups.features import Column, Feature
from seqmine.subgroups.screening import ONE_VALUE, screen
from seqmine.subgroups.value_counts import MAX_VALUES, Profile, ValueCounts

CUTS = 15  # at sixteenths, so that a cut misplaces at most 3% of the rows
MAX_CONDITIONS = 10_000  # The table of which two can be combined then takes 100 MB.
MAX_BITS = 10**10  # conditions × the transitions of a partition: 1.25 GB
# Morning, midday and late afternoon, which would otherwise take two conditions each.
_HOURS = (5, 9, 15, 19)


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """The conditions, and the reason for each attribute that has none."""

    conditions: list[Condition]
    incomplete: list[Feature]  # those of their features that have missing values
    set_aside: dict[str, str]
    min_size: int

    @classmethod
    def of(
        cls,
        data: Data,
        attributes: Iterable[str] | None = None,
        ignore: Iterable[str] = (),
        min_size: float | None = None,
        cuts: int = CUTS,
        *,
        missing: bool = False,
        at_start: bool = False,
    ) -> SearchSpace:
        """The position is no attribute, so by default it only joins other conditions."""
        least, cuts = _least_size(data, min_size), min(cuts, MAX_CONDITIONS)
        listed = max(MAX_VALUES, cuts + 1)
        counts, usable, set_aside = screen(data, attributes, ignore, listed, at_start=at_start)
        conditions: list[Condition] = []
        incomplete = []
        for feature, found in _conditions(counts, usable, cuts, least).items():
            profile = counts.profiles[feature]
            if missing and profile.has_missing:
                found.append(IsMissing(feature))
            conditions += found
            if found and profile.has_missing:
                incomplete.append(feature)
            if not found and not feature.part:
                rare = f"none of its values has {least:,} transitions"
                set_aside[feature.name] = rare if len(profile.values) > 1 else ONE_VALUE
        _refuse_too_many(len(conditions), data)
        if attributes is None and all(condition.feature.is_progress for condition in conditions):
            conditions = []
        return cls(conditions, incomplete, set_aside, least)


def why_nothing(data: Data, set_aside: dict[str, str]) -> str:
    if not data.attributes:
        return "the data has no attributes to describe subgroups by"
    if len(set_aside) == len(data.attributes):
        return "every attribute is set aside"
    return "no attribute is left to describe subgroups by"


def _least_size(data: Data, min_size: float | None) -> int:
    if min_size is None:
        return max(10, math.ceil(data.n_transitions / 100))
    if isinstance(min_size, Real) and 0 < min_size < 1:
        return math.ceil(min_size * data.n_transitions)
    if isinstance(min_size, Real) and min_size >= 1 and min_size % 1 == 0:
        return int(min_size)
    raise InputError(
        f"min_size must be a number of transitions or a share between 0 and 1, not {min_size!r}."
    )


def _refuse_too_many(n_conditions: int, data: Data) -> None:
    size = math.ceil(data.n_transitions / len(data.parts))
    if n_conditions > (most := min(MAX_CONDITIONS, MAX_BITS // size)):
        raise InputError(
            f"The attributes give more than {most:,} conditions, which is the limit for {size:,} "
            "transitions in one piece. Name fewer attributes, or lower cuts."
        )


def _conditions(
    counts: ValueCounts, features: list[Feature], cuts: int, min_size: int
) -> dict[Feature, list[Condition]]:
    """A condition per common value, or one on each side of each cut point."""
    found: dict[Feature, list[Condition]] = {feature: [] for feature in features}
    varied = [feature for feature in features if len(counts.profiles[feature].values) > 1]
    numeric = [feature for feature in varied if is_numeric(feature, counts.profiles[feature])]
    for feature, points in cut_points(counts, numeric, cuts).items():
        for cut in points:
            found[feature] += ranges(feature, counts.profiles[feature], [cut])
        if feature.part == "hour":
            found[feature] += ranges(feature, counts.profiles[feature], list(_HOURS))[1:-1]
    named = [feature for feature in varied if not is_numeric(feature, counts.profiles[feature])]
    for feature, values in counts.common_values(named, min_size).items():
        found[feature] += [_is(feature, value, counts.profiles[feature]) for value in values]
        if feature.part == "weekday":
            found[feature] += [OneOf(feature, WEEKDAYS[:5]), OneOf(feature, WEEKDAYS[5:])]
    return found


def _is(feature: Feature, value: str, profile: Profile) -> OneOf:
    if len(profile.values) != 2 or profile.has_missing or feature.part:
        return OneOf(feature, (value,))
    texts = Column(profile.values).texts
    return OneOf(feature, (value,), next(other for other in texts if other != value))


def is_numeric(feature: Feature, profile: Profile) -> bool:
    """Whether its values have an order that matters. Flags and numbers that are names have none."""
    dtype, n = profile.values.dtype, len(profile.values)
    is_category = n <= 2 or (feature.is_named_as_id and n <= MAX_VALUES)
    return dtype == pl.Duration or (dtype.is_numeric() and not is_category)


def ranges(feature: Feature, profile: Profile, cuts: list[float]) -> list[Range]:
    """The ranges into which rising cut points divide all numbers."""
    values, ends = profile.values, pairwise([-math.inf, *cuts, math.inf])
    # Counts are read as floats where some are missing. Only a short profile lists all values.
    is_listed = values.dtype.is_float() and len(values) <= MAX_VALUES
    whole = values.dtype.is_integer() or (is_listed and (values == values.floor()).all())
    seconds, is_complete = values.dtype == pl.Duration, not profile.has_missing
    return [Range(feature, low, high, seconds, whole, is_complete) for low, high in ends]
