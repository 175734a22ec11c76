"""The groups of a contrast, and the blocks of units whose labels are permuted."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from seqmine.data import Alphabet, Data, Sequences, pack, starts_of_runs, tally, text
from seqmine.data.hashing import seeded
from seqmine.data.labels import encode_column, quoted
from seqmine.errors import InputError, counted, flag, listing
from seqmine.runtime import Parts

MOST_GROUPS = 32  # each has a bit in a unit's signature; smaller ones are pooled
OTHERS = "(others)"
# Units are pooled at random into about this many blocks, which costs a test no power to speak of.
# For a small group to keep `_PER_GROUP` blocks, there may be up to `_MOST_BLOCKS`. The work grows
# with blocks times groups, so many groups get fewer.
_BLOCKS, _PER_GROUP, _MOST_BLOCKS, _MOST_WORK = 1000, 100, 20_000, 160_000


@dataclass(frozen=True)
class ByValue:
    """Gives each event the group of an attribute's value, or -1 if that is missing."""

    attribute: str
    names: tuple[str, ...]

    def __call__(self, part: Sequences) -> np.ndarray:
        codes, values = _values(part, self.attribute)
        groups = Alphabet(self.names).encode(values)
        groups[groups < 0] = len(self.names) - 1
        groups[[value is None for value in values]] = -1
        return groups[codes]


@dataclass(frozen=True)
class Whole:
    """Gives all events one group."""

    group: int

    def __call__(self, part: Sequences) -> np.ndarray:
        return np.full(part.n_events, self.group, np.int32)


def _values(part: Sequences, name: str) -> tuple[np.ndarray, tuple[object, ...]]:
    if name in part.sequence_attributes.columns:
        codes, values = encode_column(part.sequence_attributes[name])
        return codes[part.sequence_index], values
    return encode_column(part.event_table([name]).to_series())


def _sizes(part: Sequences, name: str) -> Counter[object]:
    """Per value, the sequences that have it. For None, the events."""
    codes, values = _values(part, name)
    keys, n = pack(part.sequence_index, codes, len(values)), len(values)
    sizes = np.bincount(tally(keys, len(part) * n, inverse=False).keys % max(n, 1), minlength=n)
    if None in values:
        sizes[values.index(None)] = np.count_nonzero(codes == values.index(None))
    return Counter(dict(zip(values, sizes.tolist(), strict=True)))


def by_value(data: Data, name: str) -> tuple[ByValue, list[str]]:
    """The groups of an attribute, and notes on what was left out or pooled."""
    sizes, notes = data.parts.map(_sizes, name).total(partial(sum, start=Counter())), []
    if n_missing := sizes.pop(None, 0):
        notes.append(f"Left out for having no {name}: {counted(n_missing, 'event')}.")
        if latest := next((key for key, own in data.origin.latest.items() if own == name), None):
            notes[-1] += f" Contrast by {quoted(latest)} to give them the last value before."
    if len(sizes) < 2:
        found = f"is always {text(next(iter(sizes)))}" if sizes else "is always missing"
        raise InputError(
            f"There is one group only: {name} {found}{' where given' * bool(sizes and n_missing)}. "
            f"Give {flag('by')} an attribute that varies, or give two data sets."
        )
    if len(sizes) <= MOST_GROUPS:
        return ByValue(name, tuple(map(text, sorted(sizes)))), notes  # type: ignore[type-var]
    if not all(isinstance(value, str) for value in sizes):
        raise InputError(
            f"{name} has {len(sizes):,} values, which are too many for a group each. Make an "
            f"attribute with up to {MOST_GROUPS} ranges of it, or filter the data into two sets."
        )
    largest = sorted(sizes, key=lambda value: (-sizes[value], value))[: MOST_GROUPS - 1]
    pooled = sorted(map(text, sizes.keys() - largest))
    notes.append(
        f"Pooled as {OTHERS}, and not compared with each other: the {len(pooled):,} groups with "
        f"the fewest sequences, {listing(pooled, 10)}."
    )
    return ByValue(name, (*map(text, largest), OTHERS)), notes


class Members(NamedTuple):
    """Of a partition: each pair of a unit and a group, and each event's pair (or -1)."""

    hashes: np.ndarray
    groups: np.ndarray
    of_event: np.ndarray

    @classmethod
    def of(cls, part: Sequences, groups: np.ndarray, seed: int) -> Members:
        known, of_event = groups >= 0, np.full(part.n_events, -1, np.int32)
        keys = pack(part.unit_index[part.sequence_index][known], groups[known], MOST_GROUPS)
        keys, _, of_event[known] = tally(keys, part.n_units * MOST_GROUPS)
        hashes = np.zeros(part.n_units, np.uint64)
        hashes[part.unit_index] = seeded(part.unit_hashes, seed)
        return cls(hashes[keys // MOST_GROUPS], (keys % MOST_GROUPS).astype(np.int8), of_event)


@dataclass(frozen=True, eq=False)
class Blocks:
    """Labels are shuffled within each stratum.

    Units that lie in one group form stratum 0. The parts of a unit that lies in several have a
    stratum of their own, so that the unit is compared with itself.
    """

    groups: np.ndarray
    strata: np.ndarray  # rising
    n_units: np.ndarray  # per group
    n_shared: int  # units in several groups

    def shuffled(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Blocks × `n` labellings."""
        keys = self.strata + rng.random((n, len(self.strata)))
        return np.ascontiguousarray(self.groups[np.argsort(keys, axis=1)].T)


def _pairs(members: Members) -> tuple[np.ndarray, np.ndarray]:
    return members.hashes, members.groups


def blocks_of(sides: list[Parts[Members]], n_groups: int) -> tuple[Blocks, list[Parts[np.ndarray]]]:
    """The blocks and, for each partition of each side, the block of each of its members."""
    pieces = [piece for side in sides for piece in side.map(_pairs).collect()]
    hashes, groups = map(np.concatenate, zip(*pieces, strict=True))
    unit = np.unique_inverse(hashes).inverse_indices
    signatures = np.bincount(unit, 2.0**groups).astype(np.int64)  # a bit for each of its groups
    is_shared, n_units = signatures & (signatures - 1) > 0, np.bincount(groups, minlength=n_groups)
    size = min(len(signatures) // _BLOCKS, n_units.min() // _PER_GROUP)
    size = max(size, len(signatures) // min(_MOST_BLOCKS, _MOST_WORK // n_groups), 1)
    order = np.argsort(signatures, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(signatures[order], signatures[order])
    pools = np.empty(len(order), np.int64)
    pools[order] = np.cumsum(ranks % size == 0)
    n_pools = int(pools.max()) + 1
    keys = pack(pools + n_pools * is_shared, 0 * pools, n_groups)[unit] + groups
    keys, block = np.unique_inverse(keys)
    strata = np.cumsum(starts_of_runs(np.maximum(keys // n_groups, n_pools - 1))) - 1
    blocks = Blocks((keys % n_groups).astype(np.int8), strata, n_units, int(is_shared.sum()))
    each = iter(np.split(block, np.cumsum([len(own) for own, _ in pieces])[:-1]))
    return blocks, [Parts.of([next(each) for _ in range(len(side))], side.place) for side in sides]
