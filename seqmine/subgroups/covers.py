"""Count and rate candidates, from the bits that each partition holds.

A set of candidates is an array `members`, with the numbers of one's conditions in each row.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from seqmine.data import Data
from seqmine.data.counting import pack, take_segments
from seqmine.data.weighting import effective_weights
from seqmine.runtime import Parts, parallel_map
from seqmine.runtime.parts import HERE
from seqmine.runtime.threads import one_thread
from seqmine.subgroups.bitsets import Block, ConditionBits
from seqmine.subgroups.conditions import SearchSpace
from seqmine.subgroups.descriptions import Condition, Description, IsMissing, Range
from seqmine.subgroups.quality import RowScorer, Scorer, cells_of, count_type, effective_counts

# The most counts in a batch, and words that it reads. On a cluster, larger ones save round trips.
_BATCH_COUNTS, _WORDS_HERE, _WORDS_AWAY = 2**21, 2**26, 2**29


@dataclass(frozen=True, eq=False)
class Covers:
    """The rows of bits are the conditions, then all transitions, then where features are known.

    A candidate is compared only with transitions for which its features are known, so that it
    gains nothing from their mere presence. `scopes` has that row for each row of bits.
    """

    conditions: list[Condition]
    scorer: Scorer
    min_size: int
    scopes: np.ndarray
    compatible: np.ndarray  # conditions × conditions: whether two may stand in one description
    feature_numbers: np.ndarray
    tables: Parts[ConditionBits]  # not kept in memory, but computed at each use
    blocks: Parts[Block]
    totals: np.ndarray
    weighed: np.ndarray | None = None  # with weights, `Block.weigh` of all transitions

    @classmethod
    def of(cls, data: Data, space: SearchSpace, scorer: Scorer) -> Covers:
        conditions, n = space.conditions, len(space.conditions)
        known = {feature: row for row, feature in enumerate(space.incomplete, n + 1)}
        needed = [n if isinstance(c, IsMissing) else known.get(c.feature, n) for c in conditions]
        scopes = np.array([*needed, n, *known.values()], np.int32)
        number = {f: i for i, f in enumerate(dict.fromkeys(c.feature for c in conditions))}
        features = np.array([number[condition.feature] for condition in conditions])
        cells, n_cells = cells_of(scorer)
        tables = data.parts.map(ConditionBits.of, cells, n_cells, space, effective_weights(data))
        compatible = _compatible(conditions, features)
        counted = tables, *_counted(data, tables, n)
        return cls(conditions, scorer, space.min_size, scopes, compatible, features, *counted)

    def thinned(self, data: Data, rows: np.ndarray, one_in: int) -> Covers:
        """The same conditions, on one in so many transitions in these rows of a `RowScorer`."""
        assert isinstance(self.scorer, RowScorer)
        cells = take_segments(self.scorer.rows, rows)[0]
        tables = self.tables.map(ConditionBits.thinned, data.parts, cells, one_in).kept()
        blocks, totals, weighed = _counted(data, tables, self.everything)
        few = replace(self, tables=tables, blocks=blocks, totals=totals, weighed=weighed)
        least = max(math.ceil(self.min_size * (totals.sum() / self.totals.sum())), 1)
        return replace(few, scorer=self.scorer.of_rows(rows), min_size=least)

    def description(self, members: np.ndarray) -> Description:
        return Description.of([self.conditions[i] for i in sorted(members)])

    @property
    def everything(self) -> int:
        """The row that all transitions have."""
        return len(self.conditions)

    @property
    def has_missing(self) -> bool:
        return len(self.scopes) > self.everything + 1

    def padded(self, candidates: list[np.ndarray]) -> np.ndarray:
        """Candidates of different lengths as one array."""
        members = np.full((len(candidates), max(map(len, candidates))), self.everything, np.int32)
        for row, candidate in zip(members, candidates, strict=True):
            row[: len(candidate)] = candidate
        return members

    def count(self, members: np.ndarray) -> np.ndarray:
        """Candidates × cells."""
        return _count(self.blocks, Block.count, members, self.totals.dtype)

    def sizes(self, members: np.ndarray) -> np.ndarray:
        first, inverse = distinct_sets(members)
        return _count(self.blocks, Block.sizes, members[first], np.int64)[inverse]

    def rate(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's quality and size. It is −∞ if the cover or the rest is too small."""
        if not len(members):
            return np.empty(0), np.empty(0, self.totals.dtype)
        words = _WORDS_HERE if self.blocks.place is HERE else _WORDS_AWAY
        size = int(self.totals.sum()) // len(self.blocks)
        step = max(1, min(_BATCH_COUNTS // len(self.totals), words // (size // 64 + 1)))
        batches = (members[i : i + step] for i in range(0, len(members), step))
        qualities, sizes = zip(*parallel_map(self._rate, batches), strict=True)
        return np.concatenate(qualities), np.concatenate(sizes)

    def _rate(self, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, scope = self.scopes[members], np.zeros(len(members), np.int64)
        wanted = members
        if len(narrowed := np.flatnonzero((rows != self.everything).any(axis=1))):
            first, inverse = distinct_sets(rows[narrowed])
            wanted, scope[narrowed] = np.vstack([members, rows[narrowed[first]]]), inverse + 1
        with one_thread():
            counts, known = np.split(self.count(wanted), [len(members)])
        totals = np.vstack([self.totals, known])
        sizes = counts.sum(axis=1, dtype=counts.dtype)
        large = np.minimum(sizes, totals.sum(axis=1)[scope] - sizes) >= self.min_size
        quality = np.full(len(members), -np.inf)
        if self.weighed is not None:
            with one_thread():
                sums = _count(self.blocks, Block.weigh, wanted, float)
            inside, whole = sums[: len(members)], np.vstack([self.weighed, sums[len(members) :]])
            rest = (whole[scope] - inside) * (totals[scope] > counts)[:, None]
            # Each candidate has totals of its own, as each side has its own effective size.
            counts, others = (self._effective(side) for side in (inside, rest))
            totals, scope = np.vstack([self.totals, counts + others]), np.arange(len(counts)) + 1
        quality[large] = self.scorer.score(
            counts if large.all() else counts[large], totals, scope[large]
        )
        return quality, sizes

    def _effective(self, sums: np.ndarray) -> np.ndarray:
        """As whole counts, which is what the measures know the chances of."""
        assert isinstance(self.scorer, RowScorer)
        counts = effective_counts(sums[:, 0], sums[:, 1], self.scorer.rows[:-1])
        return np.rint(counts.round(6)).astype(self.totals.dtype)


def _counted(
    data: Data, tables: Parts[ConditionBits], everything: int
) -> tuple[Parts[Block], np.ndarray, np.ndarray | None]:
    """The `blocks`, `totals` and `weighed` of `Covers`."""
    blocks, members = tables.map(ConditionBits.block).kept(), np.array([[everything]])
    totals = _count(blocks, Block.count, members, count_type(data))[0]
    has_weights = effective_weights(data) is not None
    return blocks, totals, _count(blocks, Block.weigh, members, float) if has_weights else None


def _count(
    blocks: Parts[Block],
    count: Callable[[Block, np.ndarray], np.ndarray],
    members: np.ndarray,
    dtype: DTypeLike,
) -> np.ndarray:
    counts = blocks.map(count, np.ascontiguousarray(members, np.int32))
    return counts.total(partial(_summed, dtype)).astype(dtype, copy=False)


def _summed(dtype: DTypeLike, several: list[np.ndarray]) -> np.ndarray:
    total = several[0].astype(dtype)
    for counts in several[1:]:
        total += counts
    return total


def distinct_sets(members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row with each set of numbers, and for each row its place among those."""
    keys, width = np.zeros(len(members), np.int64), int(members.max(initial=0)) + 1
    for column in np.sort(members, axis=1).T:
        _, first, keys = np.unique(
            pack(keys, column, width), return_index=True, return_inverse=True
        )
    return first, keys


def _compatible(conditions: list[Condition], features: np.ndarray) -> np.ndarray:
    """Two conditions on one feature go together only as the two ends of a range."""
    bounds = [(c.low, c.high) if isinstance(c, Range) else (0, 0) for c in conditions]
    low, high = np.array(bounds, np.float64).T
    ends = (high == np.inf)[:, None] & (low == -np.inf) & (low[:, None] < high)
    return (features[:, None] != features) | ends | ends.T
