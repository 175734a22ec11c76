"""Count the values of features in each partition, and answer questions about all of them.

Only sequences with a transition count. No answer depends on the partitioning.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from seqmine.data import Data, Sequences
from seqmine.data.counting import offsets_of
from seqmine.data.hashing import hash_texts
from seqmine.data.partitions import PARTITION_EVENTS
from seqmine.data.thresholds import ordered_keys
from seqmine.runtime import Parts, parallel_map
from seqmine.subgroups.features import Column, Feature

MAX_VALUES = 100  # No more values than this can each have the default least size of 1%.
_BITS = 4  # of a key, that one round of `at_ranks` fixes: 16 rounds of 15 ranks each


class Tally(NamedTuple):
    """The distinct values and, if they can be categories, the transitions of each."""

    values: pl.Series
    sizes: np.ndarray
    has_missing: bool
    keys: np.ndarray  # of the finite numbers
    before: np.ndarray  # the rows below each key, and all rows


class Profile(NamedTuple):
    """A feature's values in all partitions. Of too many, it lists one more than the limit."""

    values: pl.Series
    has_missing: bool
    n_finite: int
    n_tallied: int


@dataclass(frozen=True, eq=False)
class ValueCounts:
    """The distribution of each feature, whose counts stay in the partitions."""

    profiles: dict[Feature, Profile]
    _tallies: Parts[dict[Feature, Tally]]

    @classmethod
    def of(cls, data: Data, features: list[Feature], max_values: int = MAX_VALUES) -> ValueCounts:
        """A profile lists all the values of a feature that has up to `max_values`."""
        tallies = data.parts.map(_tallies, features).kept()
        merge = partial(_by_feature, partial(_merged, max_values + 1))
        return cls(tallies.map(_profiles, max_values + 1).total(merge), tallies)

    def common_values(self, features: list[Feature], min_size: int) -> dict[Feature, list[str]]:
        """The values with at least `min_size` transitions, the most common first."""
        if not features:
            return {}
        n = math.ceil(sum(self.profiles[f].n_tallied for f in features) / PARTITION_EVENTS)
        hashed = self._tallies.map(_by_hash, features, n)
        common = partial(_by_feature, partial(_commonest, min_size))
        found = hashed.exchanged(n, common).total(common)
        return {feature: table["label"].to_list() for feature, table in found.items()}

    def ranks(self, numbers: Mapping[Feature, np.ndarray]) -> dict[Feature, np.ndarray]:
        """How many finite values are at most each of these."""
        return self._ranks({feature: ordered_keys(some) for feature, some in numbers.items()})

    def at_ranks(self, ranks: Mapping[Feature, np.ndarray]) -> dict[Feature, np.ndarray]:
        """The finite values with so many others before them.

        This fixes the digits of all their keys at once, so the round trips don't grow with them.
        """
        keys = {feature: np.zeros(len(some), np.uint64) for feature, some in ranks.items()}
        for shift in range(64 - _BITS, -1, -_BITS):
            step = np.uint64(2**shift)
            tops = np.arange(1, 2**_BITS, dtype=np.uint64) * step - np.uint64(1)
            found = self._ranks({feature: low[:, None] + tops for feature, low in keys.items()})
            for feature, counts in found.items():
                digits = (counts <= ranks[feature][:, None]).sum(axis=1, dtype=np.uint64)
                keys[feature] += digits * step
        return {feature: _numbers(some) for feature, some in keys.items()}

    def _ranks(self, keys: dict[Feature, np.ndarray]) -> dict[Feature, np.ndarray]:
        add = partial(_by_feature, partial(np.sum, axis=0))
        return self._tallies.map(_ranks, keys).total(add) if keys else {}


def _by_feature(
    combine: Callable[[list[Any]], Any], several: list[dict[Feature, Any]]
) -> dict[Feature, Any]:
    return {feature: combine([found[feature] for found in several]) for feature in several[0]}


def _tallies(part: Sequences, features: list[Feature]) -> dict[Feature, Tally]:
    found = parallel_map(lambda feature: _tally(feature.column(part)), features)
    return dict(zip(features, found, strict=True))


def _tally(column: Column) -> Tally:
    rows = pl.DataFrame({"value": column.values})
    if column.repeats is not None:
        rows = rows.with_columns(size=column.repeats).filter(pl.col("size") > 0)
    size = pl.len() if column.repeats is None else pl.sum("size")
    known, table = rows.drop_nulls("value"), None
    if column.is_ordered or column.values.dtype.is_temporal():
        # Sorting is far faster than grouping for many values, and they are then no categories.
        runs = known["value"].sort().rle().struct.unnest()
        table = runs.with_columns(size="len") if runs.height > MAX_VALUES else None
    if table is None:
        table = known.group_by("value").agg(pl.len(), size=size)
        table = table.sort("value") if column.is_ordered else table
    numbers = Column(table["value"]).numbers if column.is_ordered else np.empty(0)
    finite = np.flatnonzero(np.isfinite(numbers))
    return Tally(
        table["value"],
        table["size"].to_numpy(),
        known.height < rows.height,
        ordered_keys(numbers[finite]),
        offsets_of(table["len"].to_numpy()[finite]),
    )


def _profiles(tallies: dict[Feature, Tally], most: int) -> dict[Feature, Profile]:
    return {
        feature: Profile(t.values[:most], t.has_missing, int(t.before[-1]), len(t.values))
        for feature, t in tallies.items()
    }


def _merged(most: int, several: list[Profile]) -> Profile:
    values, has_missing, n_finite, n_tallied = zip(*several, strict=True)
    distinct = pl.concat(values).unique()[:most]
    return Profile(distinct, any(has_missing), sum(n_finite), sum(n_tallied))


def _by_hash(
    tallies: dict[Feature, Tally], features: list[Feature], n: int
) -> dict[int, dict[Feature, pl.DataFrame]]:
    """The counts in `n` pieces by the hash of their value, so that each can be summed alone."""
    pieces: dict[int, dict[Feature, pl.DataFrame]] = {home: {} for home in range(n)}
    for feature in features:
        labels, sizes = Column(tallies[feature].values).texts, tallies[feature].sizes
        table = pl.DataFrame({"label": labels, "size": sizes.astype(np.int64)})
        homes = hash_texts(labels) % n if n > 1 else None
        for home, piece in pieces.items():
            piece[feature] = table if homes is None else table.filter(homes == home)
    return pieces


def _commonest(min_size: int, several: list[pl.DataFrame]) -> pl.DataFrame:
    table = several[0] if len(several) == 1 else pl.concat(several).group_by("label").sum()
    common = table.filter(pl.col("size") >= min_size)
    return common.sort("size", "label", descending=[True, False])[:MAX_VALUES]


def _ranks(
    tallies: dict[Feature, Tally], keys: dict[Feature, np.ndarray]
) -> dict[Feature, np.ndarray]:
    return {f: tallies[f].before[tallies[f].keys.searchsorted(k, "right")] for f, k in keys.items()}


def _numbers(keys: np.ndarray) -> np.ndarray:
    """The inverse of `ordered_keys`."""
    bits = keys.view(np.int64)
    return (bits ^ ((~bits >> 63) | np.int64(-(2**63)))).view(np.float64)
