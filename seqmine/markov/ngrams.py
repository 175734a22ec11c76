"""N-grams: each distinct step with its history and its count, as partitions exchange them.

They are `Steps` with weights, and are counted like any others. There may be as many as there are
events, so they are not collected but spread over *shards*, by the latest symbols of their
histories. A shard thus has whole subtrees of the contexts. The few shorter contexts above those,
the *head*, are summed over all partitions.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np

from seqmine.data import Data
from seqmine.data.counting import members, pack
from seqmine.data.hashing import mix
from seqmine.data.partitions import PARTITION_EVENTS
from seqmine.errors import InputError
from seqmine.markov.steps import Groups, Steps
from seqmine.runtime import Parts

# These bound the memory of a task, and change no result.
_HEAD_CELLS = 2**16
_SHARD_GRAMS = PARTITION_EVENTS
_MOST_BYTES = 2**30


def grams(steps: Steps, order: int) -> Steps:
    """The n-grams of one partition's steps."""
    size = len(steps) * np.min_scalar_type(steps.reset + 1).itemsize
    if size and order > (most := _MOST_BYTES // size - 1):
        raise InputError(
            f"The histories of order {order} in a partition of {len(steps):,} steps need more than "
            f"1 GB. Give an order of at most {most}, or load the data into memory."
        )
    return distinct(steps, order)


def distinct(steps: Steps, order: int) -> Steps:
    """One step for all those with the same fold, target and history, which has their count."""
    folds = np.zeros(len(steps), np.uint8) if steps.folds is None else steps.folds
    places = pack(folds, steps.targets, steps.reset + 1)
    top, found = Groups(replace(steps, folds=folds), places, int(places.max(initial=0)) + 1), []
    for groups, _, split, final in top.leaps(order):
        member = np.empty(len(final), np.int64)
        member[split.places] = np.arange(len(split.places))
        one = groups.steps.take(member[final])
        found.append((one.positions, split.counts[final], one.folds))
    positions, counts, folds = map(np.concatenate, zip(*found, strict=True))
    return copied(Steps(steps.stream, positions, steps.reset, counts, folds), order)


def copied(steps: Steps, order: int, depths: np.ndarray | int | None = None) -> Steps:
    """The steps on a stream of just their histories of `order` symbols, cut off beyond `depths`."""
    rows = np.empty((len(steps), order + 1), np.min_scalar_type(steps.reset + 1))
    rows[:, order], at = steps.targets, steps.positions - 1
    for lag in range(1, order + 1):
        earlier = steps.stream[at]
        if depths is not None:
            earlier[np.greater(lag, depths)] = steps.reset + 1
        rows[:, order - lag] = earlier
        at -= earlier < steps.reset
    return replace(steps, stream=rows.ravel(), positions=np.arange(order, rows.size, order + 1))


def merged(order: int, several: list[Steps]) -> Steps:
    return distinct(_stacked(several), order)


def _stacked(several: list[Steps]) -> Steps:
    starts = accumulate((len(each.stream) for each in several), initial=0)
    columns = ((s.stream, s.positions + next(starts), s.weights, s.folds) for s in several)
    stream, positions, weights, folds = map(np.concatenate, zip(*columns, strict=True))
    return Steps(stream, positions, several[0].reset, weights, folds)


@dataclass(frozen=True, eq=False)
class Shards:
    """Each context of `depth` symbols or more is in one of the `parts`, with all its steps.

    Where the `head` has all the contexts, there is one part, which equals it.
    """

    head: Steps
    depth: int
    parts: Parts[Steps]

    @classmethod
    def of(cls, data: Data, steps: Parts[Steps], order: int) -> Shards:
        """With few states the head is deeper, or there would be too few keys to shard by."""
        depth = max(int(math.log(_HEAD_CELLS, len(data.alphabet) + 1)), 1)
        steps = steps.map(grams, order)
        if order < depth:
            head = steps.total(partial(merged, order))
            return cls(head, order + 1, Parts.of([head]))
        steps = steps.kept()
        head = steps.map(distinct, depth - 1).total(partial(merged, depth - 1))
        threads = min(steps.place.n_threads, len(steps))
        n = max(math.ceil(steps.map(len).total() / _SHARD_GRAMS), threads)
        received = partial(_received, order, copied(head.take(np.arange(0)), order))
        return cls(head, depth, steps.map(_by_shard, order, depth, n).exchanged(n, received))


def under(shard: Steps, head: Steps, depth: int) -> Steps:
    """A shard's steps plus the head's others, so that the contexts of the head count in full."""
    own = distinct(shard, depth - 1)
    assert own.weights is not None
    others = merged(depth - 1, [head, replace(own, weights=-own.weights)])
    return _stacked([shard, copied(others, depth, depth - 1)])


def _by_shard(steps: Steps, order: int, depth: int, n: int) -> dict[int, Steps]:
    shards = members((mix(Groups.root(steps).keys(1, depth)) % np.uint64(n)).view(np.int64))
    return {i: copied(steps.take(own), order) for i, own in enumerate(shards) if len(own)}


def _received(order: int, blank: Steps, pieces: list[Steps]) -> Steps:
    return merged(order, [blank, *pieces])
