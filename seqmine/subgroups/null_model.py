"""The null model of the permutation test: whole units exchange their attributes."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data.counting import offsets_of, starts_of_runs
from seqmine.data.hashing import seeded
from seqmine.data.partitions import MIN_UNITS, PARTITION_EVENTS
from seqmine.data.splits import unit_order
from seqmine.data.weighting import at
from seqmine.evidence.gains import N_BLOCKS
from seqmine.runtime import Parts
from seqmine.subgroups import _kernels
from seqmine.subgroups.bitsets import Block, ConditionBits, Layout
from seqmine.subgroups.covers import Covers

# Units exchange within strata of like size, since an attribute may go with the size. 20 units have
# far more orders than a test draws, and deciles keep the sizes within a stratum close.
_LEAST_STRATUM, _STRATA = 20, 10


@dataclass(frozen=True, eq=False)
class _Exchange:
    """Who takes whose attributes.

    A unit takes those of another of about its size, sequence for sequence. Both the sequences and
    their transitions are taken in turn from a random start, so that an attribute keeps its runs
    but loses its tie to the position.
    """

    starts: np.ndarray  # of the pieces, which are the parts of sequences that lie in one unit
    pieces: np.ndarray  # by unit
    unit_starts: np.ndarray
    strata: list[np.ndarray]

    @classmethod
    def of(cls, sequence: np.ndarray, unit: np.ndarray) -> _Exchange:
        """From each transition's sequence and unit."""
        is_first = starts_of_runs(unit) | starts_of_runs(sequence)
        owner, by_size = unit[is_first], np.argsort(np.bincount(unit), kind="stable")
        return cls(
            np.flatnonzero(np.append(is_first, True)),
            np.argsort(owner, kind="stable"),
            offsets_of(np.bincount(owner)),
            np.array_split(by_size, np.clip(len(by_size) // _LEAST_STRATUM, 1, _STRATA)),
        )

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """The donor of each piece."""
        units = np.empty(len(self.unit_starts) - 1, np.int32)
        for stratum in self.strata:
            units[stratum] = rng.permutation(stratum)
        pieces = np.empty(len(self.pieces), np.int32)
        pieces[self.pieces] = self.pieces[_borrowed(self.unit_starts, units, rng)]
        return pieces


def _borrowed(starts: np.ndarray, donors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    out = np.empty(starts[-1], np.int32)
    _kernels.fill_cyclically(starts, donors, rng.random(len(donors)), out)
    return out


class Pool(NamedTuple):
    """Units that exchange attributes among themselves."""

    table: ConditionBits
    layout: Layout
    sequence: np.ndarray  # of each transition, in the order of the layout
    salt: int
    exchange: _Exchange  # whose pieces are the sequences
    apart: tuple[list[int], _Exchange] | None  # rows that follow another exchange

    def shuffled(self, seed: int, number: int) -> Block:
        rng = np.random.default_rng([seed, number, self.salt])
        table, (order, ends) = self.table, self.layout
        donors, transitions = self.exchange.draw(rng), order
        if len(table.of_transitions.rows):
            transitions = _borrowed(self.exchange.starts, donors, rng).take(order)
        exchanged = replace(table, of_sequences=table.of_sequences.take(donors))
        bits = exchanged.rows(self.sequence, transitions)
        if self.apart is not None:
            rows, exchange = self.apart
            transitions = _borrowed(exchange.starts, exchange.draw(rng), rng).take(order)
            bits[rows] = table.rows(table.sequence.take(transitions), transitions)[rows]
        # Weights stay with their paths, since they may go with how a sequence behaves.
        return Block(bits, ends, at(table.weights, self.sequence))


def pools(data: Data, covers: Covers, seed: int) -> Parts[Pool]:
    """Units are assigned to pools by their hash, as partitions may follow an attribute or the time.

    The pools are therefore the same in memory and under any partitioning.
    """
    n = math.ceil(covers.totals.sum() / PARTITION_EVENTS)
    n = max(min(n, data.n_active_units // _LEAST_STRATUM), 1)
    # With few units, contiguous blocks stand in for them, but only for the position and the time.
    # A rotation would keep their trend and their period. Blocks would cut the runs of attributes,
    # which then seem to explain a drift.
    of_time = [i for i, c in enumerate(covers.conditions) if c.feature.attribute is None]
    by_blocks = of_time if data.n_active_units < MIN_UNITS else []
    return data.parts.map(_by_pool, covers.tables, seed, n).exchanged(n, partial(_pool, by_blocks))


class _Share(NamedTuple):
    keys: np.ndarray  # of each sequence's unit
    table: ConditionBits


def _by_pool(part: Sequences, table: ConditionBits, seed: int, n: int) -> dict[int, _Share]:
    order = unit_order(part, seed, np.flatnonzero(table.sizes))[0]
    keys = seeded(part.unit_hashes[order], seed)
    cuts = keys.searchsorted(np.arange(1, n, dtype=np.uint64) * np.uint64((2**64 - 1) // n))
    shares = zip(np.split(keys, cuts), map(table.take, np.split(order, cuts)), strict=True)
    return {home: _Share(*share) for home, share in enumerate(shares)}


def _pool(by_blocks: list[int], shares: list[_Share]) -> Pool:
    keys, table = shares[0]
    if len(shares) > 1:
        keys = np.concatenate([share.keys for share in shares])
        order = np.argsort(keys, kind="stable")
        keys, table = (
            keys[order],
            ConditionBits.joined([share.table for share in shares]).take(order),
        )
    sequence = table.sequence
    unit = (np.cumsum(starts_of_runs(keys), dtype=np.int32) - 1)[sequence]
    apart = None
    if by_blocks:
        block = np.arange(len(unit)) * min(N_BLOCKS, len(unit)) // len(unit)
        apart = by_blocks, _Exchange.of(sequence, block)
    layout, salt = table.layout(), int(keys.max(initial=0))
    exchange = _Exchange.of(sequence, unit)
    return Pool(table, layout, sequence.take(layout.order), salt, exchange, apart)
