"""Starts for a mixture of chains, from a genetic search among the local optima of EM.

A rare transition ties its sequences to the first cluster that takes them, since all others then
give it the probability 0. So the likelihood has many optima, and the best of hundreds of random
starts is seldom the best of all. The search keeps a population of optima that differ, changes or
crosses them, and lets EM climb from there. The numbers in those changes only shape proposals: the
likelihood decides which are kept.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import entr

from seqmine.data import Sequences
from seqmine.data.sampling import sampled
from seqmine.data.weighting import own_weights
from seqmine.hmm._mixture_kernels import Profiles, climb, maximise
from seqmine.hmm.emissions import Emissions, Layout, Parameters
from seqmine.hmm.observations import Coding, observe
from seqmine.hmm.training import Training
from seqmine.runtime import parallel_map

# Beyond either size the search takes a sample: one partition's events, and a matrix on which an
# update takes about a millisecond.
_MOST_EVENTS, _MOST_ENTRIES = 2_000_000, 60_000
_MEMBERS_PER_RESTART = 4  # With 20 in all, the few kinds of optima of a panel each keep a place.
_PATIENCE = 16  # generations without a better optimum, after which the search ends
_WORK_PER_RESTART = 3e8  # entries × clusters × updates: about a second
_LOGARITHM = 4  # entries that take as long as the logarithm of a cell or of a profile
_SAME_KIND = 0.9  # Optima that agree on this share of the weight compete for one place.
_TOLERANCE, _BETTER = 0.005, 0.05  # nats: a gain that ends a climb, and one that counts as progress
_FINE = 1e-6  # nats: the gain that ends the last climb of a finalist
_TRIAL, _HOPELESS, _LONGEST = 20, 3.0, 300  # After 20 updates, a child 3 nats behind is dropped.
# The best optima, of which every move is tried before the search ends, and which race on all the
# data where a sample may have ranked them wrongly.
_FINALISTS = 3
_MOST_MOVES = 400  # in that sweep: all of them for a panel's few dozen transitions
# Imagined events per row of a start, so that no cell is impossible: a trace after a search on all
# the data, and enough for the cells that a sample lacks.
_TRACE, _UNSEEN = 1e-9, 1.0


@dataclass(frozen=True, eq=False)
class _Optimum:
    objective: float
    shares: np.ndarray  # profiles × clusters
    updates: int  # that it took

    @cached_property
    def clusters(self) -> np.ndarray:
        return self.shares.argmax(axis=1)


class _Move(NamedTuple):
    """All the sequences that have a cell enter a cluster, or leave it."""

    parent: _Optimum
    cell: int
    cluster: int
    enters: bool


class Starts(NamedTuple):
    """Where EM starts, and the nats by which the best different clustering trails, if known."""

    parameters: list[Parameters]
    margin: float | None = None


def mixture_starts(training: Training, n_clusters: int, restarts: int, seed: int) -> Starts:
    """The best that the search finds. If it saw only a sample, random starts come with them."""
    seen = training.observations
    coding = Coding.of(seen.data, seen.states, seen.missing, is_chain=True)
    size = min(seen.data.n_events, _MOST_EVENTS)
    while True:
        sample = sampled(seen.data, size, np.random.default_rng(seed))
        is_all = size == seen.data.n_events
        layout = training.layout if is_all else sample.map(_layout, coding).only()
        profiles = sample.map(profiles_of, coding, layout).only()
        if len(profiles.cells) <= _MOST_ENTRIES:
            break
        size = int(0.9 * size * _MOST_ENTRIES / len(profiles.cells))
    rng = np.random.default_rng(seed)
    if not len(profiles.weights):
        return Starts(training.random_starts(n_clusters, restarts, rng))
    search = _Search(profiles, n_clusters, training.smoothing)
    best = search.run(restarts, rng)
    if is_all:
        rivals = [other for other in best[1:] if not search.are_alike(best[0], other)]
        margin = best[0].objective - rivals[0].objective if rivals else None
        return Starts([search.start(best[0], _TRACE)], margin)
    starts = []
    for hidden, emission in (search.start(optimum, _UNSEEN) for optimum in best):
        cells = Emissions(layout, emission, np.ones(layout.n_sources))
        starts.append(Parameters(hidden, cells.over(training.layout)))
    return Starts(starts + training.random_starts(n_clusters, max(restarts - len(starts), 1), rng))


def _layout(sample: Sequences, coding: Coding) -> Layout:
    """Of the sample alone: all the data may have so many cells that they would slow each update."""
    return Layout.listing(coding.n_states, coding.n_states + 1, observe(sample, coding).keys)


def profiles_of(part: Sequences, coding: Coding, layout: Layout) -> Profiles:
    """In an order that follows from their counts, and so not from that of the sequences."""
    keys, cell, _ = observe(part, coding)
    told = cell < len(keys)
    places = part.sequence_index[told], layout.cells(keys)[cell[told]]
    matrix = sparse.csr_array((np.ones(told.sum()), places), (len(part), len(layout.keys)))
    # Equal rows have equal products with a fixed random vector, and others all but never do.
    marks = matrix @ np.random.default_rng(0).uniform(1, 2, len(layout.keys))
    marks, first, profile = np.unique(marks, return_index=True, return_inverse=True)
    # Single precision hides the rounding by which weights on another scale would differ.
    weights = np.bincount(profile, own_weights(part)).astype(np.float32)
    matrix, weights = matrix[first[marks > 0]], weights[marks > 0].astype(float)
    offsets, cells = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
    pooled = layout.pooled(weights @ matrix).ravel()
    return Profiles(offsets, cells, matrix.data, weights, layout.offsets, pooled)


@dataclass(frozen=True, eq=False)
class _Search:
    profiles: Profiles
    n: int
    smoothing: float

    def run(self, restarts: int, rng: np.random.Generator) -> list[_Optimum]:
        """The finalists, the best first."""
        own, size = self.profiles, _MEMBERS_PER_RESTART * restarts
        work = self.n * (len(own.cells) + _LOGARITHM * (len(own.pooled) + len(own.weights)))
        updates_left, idle = restarts * _WORK_PER_RESTART / work, 0
        members: list[_Optimum] = []
        swept: set[float] = set()
        while updates_left > 0:
            record = members[0].objective if members else -np.inf
            unswept = [
                member
                for member in members[:_FINALISTS]
                if all(abs(member.objective - other) > _BETTER for other in swept)
            ]
            if idle < _PATIENCE:
                children = parallel_map(partial(self._child, list(members)), rng.spawn(size))
            elif unswept:
                swept.add(unswept[0].objective)
                children = parallel_map(self._neighbour, self._moves(unswept[0], rng, _MOST_MOVES))
            else:
                break
            for child in children:
                self._admit(members, child, size)
                updates_left -= child.updates
            idle = 0 if members[0].objective > record + _BETTER else idle + 1
        finalists = list(map(self._settled, members[:_FINALISTS]))
        level = max(finalist.objective for finalist in finalists) - _BETTER
        # The likelihood can't choose among level optima, so the sharpest memberships do, as in ICL.
        return sorted(finalists, key=lambda one: (-min(one.objective, level), self._entropy(one)))

    def _entropy(self, optimum: _Optimum) -> float:
        return float(self.profiles.weights @ entr(optimum.shares).sum(axis=1))

    def _settled(self, optimum: _Optimum) -> _Optimum:
        """Climbed to the very top, since optima that differ much may be all but level."""
        shares = optimum.shares.copy()
        objective, made = climb(self.profiles, shares, _LONGEST, _FINE, self.smoothing, 1.0)
        return _Optimum(objective, shares, made)

    def start(self, optimum: _Optimum, least_smoothing: float) -> Parameters:
        logs, sizes = np.empty((len(self.profiles.pooled), self.n)), np.empty(self.n)
        maximise(self.profiles, optimum.shares, max(self.smoothing, least_smoothing), logs, sizes)
        return Parameters(np.vstack([np.eye(self.n), np.exp(sizes)]), np.exp(logs))

    def are_alike(self, one: _Optimum, other: _Optimum) -> bool:
        pairs = one.clusters * self.n + other.clusters
        table = np.bincount(pairs, self.profiles.weights, self.n**2).reshape(self.n, self.n)
        return table[linear_sum_assignment(table, maximize=True)].sum() >= _SAME_KIND * table.sum()

    def _admit(self, members: list[_Optimum], child: _Optimum, size: int) -> None:
        """A child takes the place of a worse one of its kind, so that no kind crowds out all."""
        if len(members) == size and child.objective <= members[-1].objective:
            return
        for place, other in enumerate(members):
            if self.are_alike(child, other):
                if child.objective <= other.objective:
                    return
                del members[place]
                break
        members.append(child)
        members.sort(key=lambda member: -member.objective)
        del members[size:]

    def _child(self, members: list[_Optimum], rng: np.random.Generator) -> _Optimum:
        """A new optimum: from a random start at first, and later from one of the better members."""
        if not members:
            shares, bar = rng.dirichlet(np.ones(self.n), len(self.profiles.weights)), -np.inf
            updates = self._anneal(shares, rng)
        else:
            parent = members[int(len(members) * rng.random() ** 2)]
            shares, bar, updates = parent.shares, parent.objective - _HOPELESS, 0
            move = rng.integers(4)
            if move == 0:
                shares = _normalised(shares * rng.gamma(2, size=shares.shape) + 0.02)
                updates = self._anneal(shares, rng)
            elif move == 1:
                shares = self._crossed(shares, members[rng.integers(len(members))].shares, rng)
            elif move == 2:
                return self._neighbour(self._moves(parent, rng, 1)[0])
            else:
                shares = self._split(shares, rng)
                updates = self._climb(shares, 5, 1.0)[1]
        return self._climbed(shares, bar, updates)

    def _climbed(self, shares: np.ndarray, bar: float, updates: int = 0) -> _Optimum:
        objective, made = self._climb(shares, _TRIAL)
        if objective > bar and made == _TRIAL:
            objective, more = self._climb(shares, _LONGEST)
            made += more
        return _Optimum(objective, shares, updates + made)

    def _climb(
        self, shares: np.ndarray, max_iter: int, extra: float = 0.0, sharpness: float = 1.0
    ) -> tuple[float, int]:
        return climb(self.profiles, shares, max_iter, _TOLERANCE, self.smoothing + extra, sharpness)

    def _anneal(self, shares: np.ndarray, rng: np.random.Generator) -> int:
        """Flat shares and smoothed chains let sequences leave the clusters that hold them."""
        first = self._climb(shares, int(rng.integers(3, 15)), 1.0, rng.uniform(0.5, 1))
        return first[1] + self._climb(shares, 4, 0.1)[1]

    def _crossed(self, own: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each cluster mostly as in one parent or the other, after matching their clusters."""
        overlap = np.einsum("ia,ib->ab", own * self.profiles.weights[:, None], other)
        other = other[:, linear_sum_assignment(overlap, maximize=True)[1]]
        mix = rng.choice([0.1, 0.9], self.n)
        return _normalised(mix * own + (1 - mix) * other + 0.001)

    def _moves(self, member: _Optimum, rng: np.random.Generator, most: int) -> list[_Move]:
        """Some ways to give a transition to one cluster or to take it from one, in random order."""
        held = self._holders @ member.shares
        elsewhere = held.sum(axis=1, keepdims=True) - held
        moves = np.argwhere(np.array([elsewhere, held]) >= 0.5)
        chosen = moves[rng.permutation(len(moves))[:most]].tolist()
        return [_Move(member, cell, cluster, not leaves) for leaves, cell, cluster in chosen]

    def _neighbour(self, move: _Move) -> _Optimum:
        rows, shares = self._having(move.cell), move.parent.shares + 0.005
        if move.enters:
            shares[rows] = np.eye(self.n)[move.cluster]
        else:
            shares[rows, move.cluster] = 0
        return self._climbed(_normalised(shares), move.parent.objective - _HOPELESS)

    def _split(self, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One cluster is given up, and another is divided by whether some transition occurs."""
        freed, divided = rng.choice(self.n, 2, replace=False)
        shares = shares + rng.uniform(1e-6, 1e-3, shares.shape)
        shares[:, freed] = 0
        shares = _normalised(shares)
        chances = _normalised(np.sqrt(shares[:, divided] @ self._by_cell))
        moving = np.full(len(shares), 0.05)
        moving[self._having(rng.choice(len(chances), p=chances))] = 0.95
        shares[:, freed] = shares[:, divided] * moving
        shares[:, divided] *= 1 - moving
        return shares

    @cached_property
    def _by_cell(self) -> sparse.csc_array:
        own = self.profiles
        shape = len(own.weights), len(own.pooled)
        return sparse.csr_array((own.counts, own.cells, own.offsets), shape).tocsc()

    @cached_property
    def _holders(self) -> sparse.csr_array:
        """Cells × profiles: 1 where the profile has the cell."""
        return self._by_cell.sign().T

    def _having(self, cell: int) -> np.ndarray:
        return self._by_cell.indices[self._by_cell.indptr[cell] : self._by_cell.indptr[cell + 1]]


def _normalised(shares: np.ndarray) -> np.ndarray:
    return shares / shares.sum(axis=-1, keepdims=True)
