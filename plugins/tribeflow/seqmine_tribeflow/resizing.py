"""Split and merge environments, by the evidence for two against one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from seqmine.data import offsets_of
from seqmine_tribeflow import _kernels
from seqmine_tribeflow._kernels import Moves, Priors
from seqmine_tribeflow.sampler import Chain

_SPLIT_SWEEPS = 12  # over one environment's moves, in which its two halves take shape
_LEAST_MOVES = 20  # Fewer can't pay for a second environment.
_SMALL = 50  # judged moves; a larger environment is left to the mergers


class _Merger(NamedTuple):
    nats: float
    kept: int
    dropped: int


class _Split(NamedTuple):
    nats: float
    environment: int
    halves: Chain


class Resizer:
    """Judges changes to a chain's environments on those of its moves that are `judged`."""

    def __init__(self, chain: Chain, judged: np.ndarray) -> None:
        self.chain, self.judged = chain, judged
        chosen = np.flatnonzero(judged)
        self._order = chosen[np.argsort(chain.environment[chosen], kind="stable")]
        self._offsets = offsets_of(np.bincount(chain.environment[chosen], minlength=chain.width))

    def _members(self, k: int) -> np.ndarray:
        return self._order[self._offsets[k] : self._offsets[k + 1]]

    def _pair(self, moves: Moves, second: np.ndarray, mass: float) -> Chain:
        """Some moves in two environments of their own, which share this much of a user's prior."""
        share = (second.sum() + 1) / (len(second) + 2)
        alphas = np.array([mass * (1 - share), mass * share], np.float32)
        priors = self.chain.priors._replace(environments=alphas)
        return Chain(moves, second, priors, self.chain.rng)

    def mergers(self) -> list[_Merger]:
        """Each environment with the one whose items are most alike. The best comes first."""
        chain, found = self.chain, []
        roots = np.sqrt(chain.items / np.maximum(2 * chain.sizes, 1), dtype=np.float32)
        likeness = roots.T @ roots - 2 * np.eye(chain.width)
        pairs = {(min(pair), max(pair)) for pair in enumerate(likeness.argmax(axis=1).tolist())}
        for a, b in sorted(pairs) if chain.width > 1 else ():
            members = np.sort(np.append(self._members(a), self._members(b)))
            mass = chain.priors.environments[[a, b]].sum()
            pair = self._pair(chain.moves.take(members), chain.environment[members] == b, mass)
            found.append(_Merger(-_evidence(pair), a, b))
        return sorted(found, reverse=True)

    def splits(self, by_wait: bool) -> list[_Split]:
        """Each environment cut at its median wait or at random, and then swept. The best first."""
        chain, found = self.chain, []
        for k in np.flatnonzero(np.diff(self._offsets) >= _LEAST_MOVES).tolist():
            moves = chain.moves.take(self._members(k))
            second = moves.wait > np.median(moves.wait)
            if not (by_wait and second.any()):
                second = chain.rng.random(len(second)) < 0.5
            halves = self._pair(moves, second, chain.priors.environments[k])
            for _ in range(_SPLIT_SWEEPS):
                halves.sweep()
            found.append(_Split(_evidence(halves), k, halves))
        return sorted(found, key=lambda split: -split.nats)

    def applied(self, mergers: list[_Merger], splits: list[_Split]) -> Chain:
        """The chain after these changes, of which no two concern the same environment."""
        chain = self.chain
        labels, environment = np.arange(chain.width + len(splits)), chain.environment.copy()
        for _, kept, dropped in mergers:
            labels[dropped] = kept
        for new, (_, k, halves) in enumerate(splits, chain.width):
            members = np.flatnonzero(chain.environment == k)
            second = halves.drawn_for(chain.moves.take(members)) == 1
            second[self.judged[members]] = halves.environment
            environment[members[second]] = new
        used = np.zeros(len(labels), bool)
        used[labels[environment]] = True
        return chain.relabelled((np.cumsum(used) - 1)[labels[environment]], int(used.sum()))


def _evidence(pair: Chain) -> float:
    """Nats for the two environments of `pair` against one.

    The evidence for two sums over all ways to share the moves. It is estimated from one way, as its
    joint probability over the chance that a sweep draws it. A second environment costs ln(moves).
    """
    if not (n := len(pair.environment)):
        return -np.inf
    drawn = np.log(pair.sweep(), dtype=np.float64).sum()
    return float(pair.log_joint() - drawn - _as_one(pair.moves, pair.priors) - np.log(n + 1))


def _as_one(moves: Moves, priors: Priors) -> float:
    """ln P(the items and waits of these moves), in a single environment."""
    alone = priors._replace(environments=np.ones(1, np.float32))
    return _kernels.log_joint(moves, np.zeros(len(moves.user), np.uint16), alone)


def _apart(mergers: list[_Merger]) -> Iterator[_Merger]:
    """Those that gain, unless a better one has one of their environments."""
    taken: set[int] = set()
    for merger in mergers:
        if merger.nats > 0 and taken.isdisjoint(merger[1:]):
            taken.update(merger[1:])
            yield merger


def resized(chain: Chain, judged: np.ndarray, by_wait: bool, most: int) -> Chain:
    """Merge environments for as long as that gains, and then split those that gain by it."""
    while mergers := list(_apart((resizer := Resizer(chain, judged)).mergers())):
        chain = resizer.applied(mergers, [])
        chain.sweep()
    splits = [split for split in resizer.splits(by_wait) if split.nats > 0]
    return resizer.applied([], splits[: most - chain.width])


def exchanged(chain: Chain, judged: np.ndarray, by_wait: bool) -> Chain:
    """Keep the number of environments: make the best split, if it pays for a merger of others."""
    resizer = Resizer(chain, judged)
    for split in resizer.splits(by_wait)[:1]:
        others = [m for m in resizer.mergers() if split.environment not in m[1:]]
        if others and split.nats > max(-others[0].nats, 0):
            changed = resizer.applied(others[:1], [split])
            return changed if changed.width == chain.width else chain
    return chain


def dissolved(chain: Chain, judged: np.ndarray) -> Chain:
    """Share out the moves of each small environment that the large ones explain as well.

    No merger removes such a remnant of the search, whose moves belong to several others.
    """
    some = Chain(chain.moves.take(judged), chain.environment[judged], chain.priors, chain.rng)
    is_large, is_kept = some.sizes >= _SMALL, np.ones(chain.width, bool)
    for k in np.flatnonzero(~is_large).tolist() if is_large.any() else ():
        moves, alphas = some.moves.take(some.environment == k), chain.priors.environments
        users, user = np.unique(moves.user, return_inverse=True)
        theirs, own = np.isin(some.moves.user, users), np.zeros((len(users), chain.width))
        np.add.at(own, (users.searchsorted(some.moves.user[theirs]), some.environment[theirs]), 1)
        # Both leave out the divisor of a user's preferences, which is the same.
        apart = _as_one(moves, chain.priors)
        apart += (gammaln(own[:, k] + alphas[k]) - gammaln(alphas[k])).sum()
        shared = np.log(((own[user] + alphas) * some.chances(moves)) @ is_large).sum()
        is_kept[k] = apart - shared > np.log(len(some.environment))
    if is_kept.all():
        return chain
    environment, is_loose = chain.environment.copy(), ~is_kept[chain.environment]
    environment[is_loose] = chain.drawn_for(chain.moves.take(is_loose), among=is_large)
    return chain.relabelled((np.cumsum(is_kept) - 1)[environment], int(is_kept.sum()))
