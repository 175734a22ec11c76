"""Covers as they would be if whole units had each other's attributes."""

from __future__ import annotations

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
from seqmine.evidence.gains import N_BLOCKS
from seqmine.runtime import Parts
from seqmine.subgroups import _kernels
from seqmine.subgroups.covers import Covers
from seqmine.subgroups.truth import Block, Layout, Truth

LEAST_STRATUM = 20  # units
_STRATA = 10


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
            np.array_split(by_size, np.clip(len(by_size) // LEAST_STRATUM, 1, _STRATA)),
        )

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """The donor of each piece."""
        units = np.empty(len(self.unit_starts) - 1, np.int32)
        for stratum in self.strata:
            units[stratum] = rng.permutation(stratum)
        pieces = np.empty(len(self.pieces), np.int32)
        pieces[self.pieces] = self.pieces[_lent(self.unit_starts, units, rng)]
        return pieces


def _lent(starts: np.ndarray, donors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    out = np.empty(starts[-1], np.int32)
    _kernels.lend(starts, donors, rng.random(len(donors)), out)
    return out


class Pool(NamedTuple):
    """Units that exchange attributes among themselves."""

    truth: Truth
    layout: Layout
    sequence: np.ndarray  # of each transition, in the order of the layout
    salt: int
    exchange: _Exchange  # whose pieces are the sequences
    apart: tuple[list[int], _Exchange] | None  # rows that follow another exchange

    def shuffled(self, seed: int, number: int) -> Block:
        rng = np.random.default_rng([seed, number, self.salt])
        truth, (order, ends) = self.truth, self.layout
        donors, transitions = self.exchange.draw(rng), order
        if len(truth.of_transitions.rows):
            transitions = _lent(self.exchange.starts, donors, rng).take(order)
        lent = replace(truth, of_sequences=truth.of_sequences.take(donors))
        bits = lent.rows(self.sequence, transitions)
        if self.apart is not None:
            rows, exchange = self.apart
            transitions = _lent(exchange.starts, exchange.draw(rng), rng).take(order)
            bits[rows] = truth.rows(truth.sequence.take(transitions), transitions)[rows]
        return Block(bits, ends)


def pools(data: Data, covers: Covers, seed: int) -> Parts[Pool]:
    """Units are dealt out by their hash, as partitions may follow an attribute or the time.

    The pools are therefore the same in memory and under any partitioning.
    """
    n = math.ceil(data.n_transitions / PARTITION_EVENTS)
    n = max(min(n, data.n_active_units // LEAST_STRATUM), 1)
    # With few units, contiguous blocks stand in for them, but only for the position and the time.
    # A rotation would keep their trend and their period. Blocks would cut the runs of attributes,
    # which then seem to explain a drift.
    of_time = [i for i, c in enumerate(covers.conditions) if c.feature.attribute is None]
    by_blocks = of_time if data.n_active_units < MIN_UNITS else []
    return data.parts.map(_dealt, covers.truths, seed, n).exchanged(n, partial(_pool, by_blocks))


class _Share(NamedTuple):
    keys: np.ndarray  # of each sequence's unit
    truth: Truth


def _dealt(part: Sequences, truth: Truth, seed: int, n: int) -> dict[int, _Share]:
    order = unit_order(part, seed, np.flatnonzero(truth.sizes))[0]
    keys = seeded(part.unit_hashes[order], seed)
    cuts = keys.searchsorted(np.arange(1, n, dtype=np.uint64) * np.uint64((2**64 - 1) // n))
    shares = zip(np.split(keys, cuts), map(truth.take, np.split(order, cuts)), strict=True)
    return {home: _Share(*share) for home, share in enumerate(shares)}


def _pool(by_blocks: list[int], shares: list[_Share]) -> Pool:
    keys, truth = shares[0]
    if len(shares) > 1:
        keys = np.concatenate([share.keys for share in shares])
        order = np.argsort(keys, kind="stable")
        keys, truth = keys[order], Truth.joined([share.truth for share in shares]).take(order)
    sequence = truth.sequence
    unit = (np.cumsum(starts_of_runs(keys), dtype=np.int32) - 1)[sequence]
    apart = None
    if by_blocks:
        block = np.arange(len(unit)) * min(N_BLOCKS, len(unit)) // len(unit)
        apart = by_blocks, _Exchange.of(sequence, block)
    layout, salt = truth.layout(), int(keys.max(initial=0))
    exchange = _Exchange.of(sequence, unit)
    return Pool(truth, layout, sequence.take(layout.order), salt, exchange, apart)
