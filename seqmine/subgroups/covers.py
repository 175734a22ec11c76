"""Which transitions each condition covers, as bits that lie in the order of the scorer's cells.

A conjunction is then an AND of rows, and its counts are population counts between fixed ends.
A set of candidates is an array `members`, with the numbers of one's conditions in each row.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import pack
from seqmine.runtime import parallel_map
from seqmine.subgroups import _kernels
from seqmine.subgroups.conditions import Offer
from seqmine.subgroups.descriptions import Condition, Description, IsMissing, Range
from seqmine.subgroups.features import Column, Feature
from seqmine.subgroups.quality import Scorer

_BATCH_CELLS = 2**19
_BATCH_WORDS = 2**23


@dataclass(frozen=True, eq=False)
class Covers:
    """The rows of `bits` are the conditions, then all transitions, then where features are known.

    A candidate is compared only with transitions for which its features are known, so that it
    gains nothing from their mere presence. `scopes` has that row for each row of `bits`.
    """

    conditions: list[Condition]
    scorer: Scorer
    min_size: int
    scopes: np.ndarray
    compatible: np.ndarray  # conditions × conditions: whether two may stand in one description
    feature_numbers: np.ndarray
    truth: np.ndarray  # `bits` transposed, with the transitions in the data's order
    order: np.ndarray
    totals: np.ndarray
    bits: np.ndarray
    threaded: bool = True

    @classmethod
    def of(cls, data: Sequences, offer: Offer, scorer: Scorer) -> Covers:
        conditions, columns, min_size = offer.conditions, offer.columns, offer.min_size
        truth, scopes = _truth_table(data, conditions, columns)
        keys = pack(scorer.cell, np.arange(data.n_transitions), 2**32)
        keys.sort()
        order = keys.astype(np.int32)
        number = {feature: i for i, feature in enumerate(columns)}
        features = np.array([number[condition.feature] for condition in conditions])
        compatible = _compatible(conditions, features)
        totals = np.bincount(scorer.cell).astype(np.int32)
        bits = _transposed(truth, order, len(scopes))
        return cls(
            conditions, scorer, min_size, scopes, compatible, features, truth, order, totals, bits
        )

    def lent_from(self, donors: np.ndarray) -> Covers:
        """These covers if each transition had its donor's attributes. They score in one thread."""
        bits = _transposed(self.truth, donors.take(self.order), len(self.bits))
        return replace(self, bits=bits, threaded=False)

    def description(self, members: np.ndarray) -> Description:
        return Description.of([self.conditions[i] for i in sorted(members)])

    @property
    def has_missing(self) -> bool:
        return len(self.bits) > len(self.conditions) + 1

    def cover(self, members: np.ndarray) -> np.ndarray:
        return np.bitwise_and.reduce(self.bits[members])

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum(self.totals, dtype=np.uint64)

    def count(self, members: np.ndarray) -> np.ndarray:
        """Candidates × cells."""
        counts = np.empty((len(members), len(self.totals)), np.int32)
        _kernels.count_cells(self.bits, np.ascontiguousarray(members, np.int32), self._ends, counts)
        return counts

    def rate(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's quality and size. It is −∞ if the cover or the rest is too small."""
        step = max(1, min(_BATCH_CELLS // len(self.totals), _BATCH_WORDS // self.bits.shape[1]))
        batches = (members[i : i + step] for i in range(0, max(len(members), 1), step))
        rated = parallel_map(self._rate, batches) if self.threaded else map(self._rate, batches)
        qualities, sizes = zip(*rated, strict=True)
        return np.concatenate(qualities), np.concatenate(sizes)

    def _rate(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        counts, everything = self.count(members), len(self.conditions)
        totals, scope = self.totals[None], np.zeros(len(members), np.int64)
        rows = self.scopes[members]
        if len(partial := np.flatnonzero((rows != everything).any(axis=1))):
            first, inverse = distinct_sets(rows[partial])
            totals = np.vstack([totals, self.count(rows[partial[first]])])
            scope[partial] = inverse + 1
        sizes = counts.sum(axis=1, dtype=np.int32)
        large = np.minimum(sizes, totals.sum(axis=1)[scope] - sizes) >= self.min_size
        quality = np.full(len(members), -np.inf)
        quality[large] = self.scorer.score(
            counts if large.all() else counts[large], totals, scope[large]
        )
        return quality, sizes


def distinct_sets(members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row with each set of numbers, and for each row its place among those."""
    keys, width = np.zeros(len(members), np.int64), int(members.max(initial=0)) + 1
    for column in np.sort(members, axis=1).T:
        _, first, keys = np.unique(
            pack(keys, column, width), return_index=True, return_inverse=True
        )
    return first, keys


def _transposed(matrix: np.ndarray, order: np.ndarray, n_rows: int) -> np.ndarray:
    out = np.empty((n_rows, len(order) // 64 + 1), np.uint64)
    _kernels.transpose(matrix, order, out)
    return out


def _truth_table(
    data: Sequences, conditions: list[Condition], columns: Mapping[Feature, Column]
) -> tuple[np.ndarray, np.ndarray]:
    """A row of bits per transition, and for each condition the bit that says it can be told."""

    def packed(column: Column, mask: np.ndarray) -> tuple[bool, bytes]:
        return column.repeats is None, np.packbits(mask, bitorder="little").tobytes()

    masks = [packed(columns[c.feature], c.holds(columns[c.feature])) for c in conditions]
    everything = (False, b"\xff" * (len(data) // 8 + 1))
    known = {
        feature: packed(column, column.known) if column.values.has_nulls() else everything
        for feature, column in columns.items()
    }
    needed = [everything if isinstance(c, IsMissing) else known[c.feature] for c in conditions]
    row = {mask: len(masks) + i for i, mask in enumerate(dict.fromkeys([everything, *needed]))}
    masks += row

    def table(per_transition: bool, length: int) -> np.ndarray:
        bits = np.zeros((len(masks), length // 64 + 1), np.uint64)
        for target, (level, mask) in zip(bits.view(np.uint8), masks, strict=True):
            if level == per_transition:
                target[: len(mask)] = np.frombuffer(mask, np.uint8)
        return _transposed(bits, np.arange(len(masks), dtype=np.int32), length)

    truth = np.repeat(table(False, len(data)), np.maximum(data.lengths - 1, 0), axis=0)
    truth |= table(True, data.n_transitions)
    return truth, np.array([*map(row.get, needed), *row.values()], np.int32)


def _compatible(conditions: list[Condition], features: np.ndarray) -> np.ndarray:
    """Two conditions on one feature go together only as the two ends of a range."""
    bounds = [(c.low, c.high) if isinstance(c, Range) else (0, 0) for c in conditions]
    low, high = np.array(bounds, np.float64).T
    ends = (high == np.inf)[:, None] & (low == -np.inf) & (low[:, None] < high)
    return (features[:, None] != features) | ends | ends.T
