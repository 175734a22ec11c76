"""Assign the steps to folds, in the same way however the data is partitioned."""

import math
from dataclasses import replace
from itertools import pairwise
from operator import itemgetter

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data.alignment import first_places
from seqmine.data.counting import offsets_of, ranges
from seqmine.data.hashing import seeded
from seqmine.data.partitions import PARTITION_EVENTS
from seqmine.errors import InputError
from seqmine.markov.steps import Steps, steps_per_sequence
from seqmine.runtime import Parts

_UNITS_AT_ONCE = PARTITION_EVENTS  # ranked by one task


def folded_steps(data: Data, skip: int | None, n_folds: int, seed: int) -> Parts[Steps]:
    """Units take turns in the order of their hashes. Too few of them give contiguous blocks."""
    units = data.parts.map(_units, skip, seed).kept()
    if (n_units := units.map(_number).total()) >= n_folds:
        ranks = _ranks(units.map(itemgetter(0)), n_units)
        folds = units.map(_by_unit, ranks, n_folds)
    else:
        folds = _blocks(data, skip, n_folds)
    return data.parts.map(_steps, skip, folds, n_folds)


def _units(part: Sequences, skip: int | None, seed: int) -> tuple[np.ndarray, ...]:
    """The units' sorted hashes. Per sequence with steps, its unit's index and its steps."""
    sizes = steps_per_sequence(part, skip)
    return *np.unique_inverse(seeded(part.unit_hashes[sizes > 0], seed)), sizes[sizes > 0]


def _number(units: tuple[np.ndarray, ...]) -> int:
    return len(units[0])


def _by_unit(units: tuple[np.ndarray, ...], ranks: np.ndarray, n_folds: int) -> np.ndarray:
    _, places, sizes = units
    return np.repeat(((ranks + 1) % n_folds)[places], sizes)


def _steps(part: Sequences, skip: int | None, folds: np.ndarray, n_folds: int) -> Steps:
    return replace(Steps.of(part, skip), folds=folds.astype(np.min_scalar_type(n_folds)))


def _ranks(hashes: Parts[np.ndarray], n_hashes: int) -> Parts[np.ndarray]:
    """The rank of each partition's sorted hashes among those of all partitions.

    Each range of hashes goes to one task, which ranks them and sends the ranks back.
    """
    senders = len(hashes)
    if senders == 1:
        return hashes.map(len).map(np.arange)
    n = math.ceil(n_hashes / _UNITS_AT_ONCE)
    pieces = hashes.map(_by_range, Parts.of(range(senders), hashes.place), n)
    ranges = pieces.exchanged(n, _ranked)
    firsts = offsets_of(np.array(ranges.map(itemgetter(0)).collect()))[:-1]
    answers = ranges.map(_answers, Parts.of(firsts, hashes.place))
    return answers.exchanged(senders, _in_order)


def _by_range(hashes: np.ndarray, sender: int, n: int) -> dict[int, tuple[int, np.ndarray]]:
    cuts = hashes.searchsorted(np.arange(1, n, dtype=np.uint64) * np.uint64((2**64 - 1) // n))
    return {i: (sender, some) for i, some in enumerate(np.split(hashes, cuts)) if len(some)}


def _ranked(pieces: list[tuple[int, np.ndarray]]) -> tuple[int, dict[int, np.ndarray]]:
    hashes = np.concatenate([np.empty(0, np.uint64), *(some for _, some in pieces)])
    distinct, ranks = np.unique_inverse(hashes)
    ends = pairwise(offsets_of(np.array([len(some) for _, some in pieces], np.int64)))
    return len(distinct), {who: ranks[a:b] for (who, _), (a, b) in zip(pieces, ends, strict=True)}


def _answers(ranked: tuple[int, dict[int, np.ndarray]], first: int) -> dict[int, np.ndarray]:
    return {sender: ranks + first for sender, ranks in ranked[1].items()}


def _in_order(ranks: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0, np.int64), *ranks])


def _blocks(data: Data, skip: int | None, n_folds: int) -> Parts[np.ndarray]:
    """Contiguous blocks of steps. There are few units, so their sequences' sizes are collected."""
    sizes = data.parts.map(steps_per_sequence, skip)
    if (n_steps := sizes.map(np.sum).total()) < n_folds:
        raise InputError(f"{n_folds} folds need as many observations. Give fewer, or more data.")
    return first_places(data.parts, sizes).map(_by_block, sizes, n_folds, n_steps)


def _by_block(firsts: np.ndarray, sizes: np.ndarray, n_folds: int, n_steps: int) -> np.ndarray:
    return ranges(firsts, sizes)[0] * n_folds // n_steps
