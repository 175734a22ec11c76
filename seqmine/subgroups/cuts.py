"""Round numbers at which to cut a feature's values."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from seqmine.subgroups.features import Column, Feature
from seqmine.subgroups.value_counts import Profile, ValueCounts

_ROUND_SECONDS = (2_592_000, 604_800, 86_400, 21_600, 3_600, 1_800, 600, 300, 60, 30, 10)


def cut_points(
    counts: ValueCounts, features: list[Feature], max_cuts: int
) -> dict[Feature, list[float]]:
    """At most so many cuts each: the roundest number near one of evenly spaced quantiles."""
    profiles = {feature: counts.profiles[feature] for feature in features}
    marks = counts.at_ranks(
        {
            feature: np.linspace(0, profile.n_finite - 1, 2 * max_cuts + 3).astype(np.int64)
            for feature, profile in profiles.items()
            if len(profile.values) > max_cuts + 1
        }
    )
    tried = {feature: _tried(profiles[feature], marks.get(feature)) for feature in features}
    found = {}
    for feature, ranks in counts.ranks(tried).items():
        by_rank = dict(zip(ranks.tolist(), tried[feature].tolist(), strict=True))
        n = profiles[feature].n_finite
        found[feature] = sorted(cut for rank, cut in by_rank.items() if 0 < rank < n)
    return found


def _tried(profile: Profile, marks: np.ndarray | None) -> np.ndarray:
    """A number near every other mark or, without marks, all the values."""
    if marks is None:
        numbers = Column(profile.values).numbers
        return np.unique(numbers[np.isfinite(numbers)])
    windows = np.column_stack([marks[1:-3:2], marks[2:-2:2], marks[3:-1:2]]).tolist()
    seconds = profile.values.dtype == pl.Duration
    return np.array([_roundest(low, near, high, seconds) for low, near, high in windows])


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
