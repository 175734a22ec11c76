"""The De Bruijn graph of order k, and the weights that the order below expects in it.

A node is a run of k states, and an edge a path of k steps: from its head (all but the last state)
to its tail (all but the first). The two share the path's middle. The heads and tails of one middle
form a complete block, so the possible paths need no list, and the weights that keep every
weighted degree have a closed form: out(head) · in(tail) / total(middle). That is the point at which
iterative proportional fitting stops.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqmine.data import Alphabet, Sequences, offsets_of, pack, tally


class Paths(NamedTuple):
    """Edges of the graph: indices of heads and of tails, and how often each path occurs."""

    head: np.ndarray
    tail: np.ndarray
    observed: np.ndarray

    def take(self, chosen: np.ndarray | slice) -> Paths:
        return Paths(self.head[chosen], self.tail[chosen], self.observed[chosen])

    def followed_by(self, others: Paths) -> Paths:
        return Paths(*map(np.concatenate, zip(self, others, strict=True)))


class Side(NamedTuple):
    """The heads or the tails, by middle and then by falling weight."""

    middle: np.ndarray
    state: np.ndarray  # the one outside the middle
    weight: np.ndarray


@dataclass(frozen=True, eq=False)
class DeBruijn:
    states: Alphabet
    middles: np.ndarray  # middles × (k − 1) codes
    totals: np.ndarray  # per middle
    heads: Side
    tails: Side
    first_tail: np.ndarray  # per middle, and one more for the end
    seen: Paths

    @classmethod
    def of(cls, data: Sequences, k: int) -> DeBruijn:
        codes, n_states = data.codes, len(data.alphabet)
        starts = np.flatnonzero(data.positions >= k) - k
        examples, path = _distinct(codes, starts, range(k + 1), n_states)
        observed = np.bincount(path)
        with_middle, middle = _distinct(codes, examples, range(1, k), n_states)
        heads, head = _side(middle, codes[examples], observed, n_states)
        tails, tail = _side(middle, codes[examples + k], observed, n_states)
        return cls(
            data.alphabet,
            codes[with_middle[:, None] + np.arange(1, k)],
            np.bincount(middle, observed),
            heads,
            tails,
            offsets_of(np.bincount(tails.middle)),
            Paths(head, tail, observed),
        )

    @property
    def k(self) -> int:
        return self.middles.shape[1] + 1

    @property
    def n_occurrences(self) -> int:
        return int(self.totals.sum())

    @property
    def n_tails(self) -> np.ndarray:
        """Per head, the number of its possible paths."""
        return np.diff(self.first_tail)[self.heads.middle]

    def expected(self, paths: Paths) -> np.ndarray:
        share = self.heads.weight / self.totals[self.heads.middle]
        return share[paths.head] * self.tails.weight[paths.tail]

    def spell(self, paths: Paths) -> np.ndarray:
        """The paths' codes, as paths × (k + 1)."""
        middle = self.middles[self.heads.middle[paths.head]]
        return np.column_stack([self.heads.state[paths.head], middle, self.tails.state[paths.tail]])

    def n_likely_tails(self) -> np.ndarray:
        """Per head, the number of its paths that are expected at least half a time."""
        width = self.n_occurrences + 1
        least = np.ceil(self.totals[self.heads.middle] / (2 * self.heads.weight)).astype(np.int64)
        tails = pack(self.tails.middle, width - self.tails.weight, width)
        stop = np.searchsorted(tails, pack(self.heads.middle, width - least, width), "right")
        return stop - self.first_tail[self.heads.middle]

    def unseen(self, start: np.ndarray, stop: np.ndarray) -> Paths:
        """Each head's paths that never occur, among its tails with a rank from start to stop."""
        offsets, first = offsets_of(stop - start), self.first_tail[self.heads.middle] + start
        head = np.repeat(np.arange(len(first), dtype=np.int32), stop - start)
        tail = np.repeat((first - offsets[:-1]), stop - start) + np.arange(offsets[-1])
        rank = self.seen.tail - first[self.seen.head]
        within = (rank >= 0) & (rank < (stop - start)[self.seen.head])
        absent = np.ones(len(head), bool)
        absent[(offsets[self.seen.head] + rank)[within]] = False
        head, tail = head[absent], tail[absent].astype(np.int32)
        return Paths(head, tail, np.zeros(len(head), np.int64))

    def locate(self, codes: np.ndarray) -> Paths | None:
        """The path with these codes, if it is possible."""
        fits = (self.middles == codes[1:-1]).all(axis=1)
        head = np.flatnonzero(fits[self.heads.middle] & (self.heads.state == codes[0]))
        tail = np.flatnonzero(fits[self.tails.middle] & (self.tails.state == codes[-1]))
        if len(head) == 0 or len(tail) == 0:
            return None
        same = (self.seen.head == head) & (self.seen.tail == tail)
        return Paths(head, tail, self.seen.observed[same].sum(keepdims=True))


def _distinct(
    codes: np.ndarray, starts: np.ndarray, steps: Iterable[int], n_states: int
) -> tuple[np.ndarray, np.ndarray]:
    """One start for each distinct run of the states at `starts + steps`, and each start's run."""
    keys, size = np.zeros(len(starts), np.int64), 1
    for step in steps:
        if size * n_states >= 2**63:
            known, _, keys = tally(keys, size)
            size = len(known)
        keys, size = pack(keys, codes[step:][starts], n_states), size * n_states
    known, _, run = tally(keys, size)
    examples = np.empty(len(known), np.int64)
    examples[run] = starts
    return examples, run


def _side(
    middle: np.ndarray, state: np.ndarray, observed: np.ndarray, n_states: int
) -> tuple[Side, np.ndarray]:
    """The nodes at one end of the paths, and each path's node."""
    keys, _, node = tally(pack(middle, state, n_states), (int(middle.max()) + 1) * n_states)
    middles, states = np.divmod(keys, n_states)
    weights = np.bincount(node, observed).astype(np.int64)
    order = np.argsort(pack(middles, -weights, int(weights.max())), kind="stable")
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return Side(middles[order], states[order].astype(np.int32), weights[order]), places[node]
