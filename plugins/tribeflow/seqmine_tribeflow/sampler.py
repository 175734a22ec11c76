"""A collapsed Gibbs sampler of each move's environment, which also learns its priors."""

import numpy as np
from scipy.special import digamma

from seqmine.data import pack, starts_of_runs, tally
from seqmine.runtime import chunks
from seqmine_tribeflow import _kernels
from seqmine_tribeflow._kernels import Moves, Priors
from seqmine_tribeflow.following import blocks

_CHUNK = 2**20  # moves per call of the kernel, which then returns often enough for Ctrl-C
_FIRST_USER_MASS = 50.0  # the paper's α, over all environments
_FIRST_ITEM_PRIOR = 0.01  # small, so that environments differ before the priors are learnt
_WAIT_MASS = 12.0  # about one imagined move per class
_PRIOR_STEPS = 15  # per round; with fewer, the priors lag and keep needless environments


class Chain:
    """An environment for each move, and their counts as items × environments and waits × these."""

    def __init__(
        self, moves: Moves, environment: np.ndarray, priors: Priors, rng: np.random.Generator
    ) -> None:
        self.moves, self.priors, self.rng = moves, priors, rng
        self.environment = environment.astype(np.uint16)
        self.width = len(priors.environments)
        self.items = self.count(moves.source, len(priors.items))
        self.items += self.count(moves.target, len(priors.items))
        self.waits = self.count(moves.wait, len(priors.waits))
        self._parts = [slice(None)]
        if len(environment) > _CHUNK:
            offsets = np.append(np.flatnonzero(starts_of_runs(moves.user)), len(environment))
            self._parts = [slice(offsets[a], offsets[b]) for a, b in chunks(offsets, _CHUNK)]

    @classmethod
    def at_random(
        cls, moves: Moves, n_items: int, n_waits: int, width: int, rng: np.random.Generator
    ) -> Chain:
        waits = np.bincount(moves.wait, minlength=n_waits) + 1
        priors = Priors(
            np.full(width, _FIRST_USER_MASS / width, np.float32),
            np.full(n_items, _FIRST_ITEM_PRIOR, np.float32),
            (_WAIT_MASS * waits / waits.sum()).astype(np.float32),
        )
        return cls(moves, rng.integers(width, size=len(moves.user)), priors, rng)

    def count(self, codes: np.ndarray, size: int) -> np.ndarray:
        counts = np.bincount(pack(codes, self.environment, self.width), minlength=size * self.width)
        return counts.astype(np.int32).reshape(size, self.width)

    @property
    def sizes(self) -> np.ndarray:
        return self.waits.sum(axis=0)

    def sweep(self) -> np.ndarray:
        """Draw every move's environment once. Returns the probability of each draw."""
        draws = self.rng.random(len(self.environment), np.float32)
        for part in self._parts:
            moves, environment = Moves(*(c[part] for c in self.moves)), self.environment[part]
            _kernels.sweep(moves, environment, self.items, self.waits, self.priors, draws[part])
        return draws

    def log_joint(self) -> float:
        return _kernels.log_joint(self.moves, self.environment, self.priors)

    def chances(self, others: Moves) -> np.ndarray:
        """Further moves × environments: the probability of the items and the wait in each."""
        priors, rooms = self.priors, 2 * self.sizes + self.priors.items.sum()
        source, target = (
            ((self.items[item] + priors.items[item, None]) / rooms)
            for item in (others.source, others.target)
        )
        waits = (self.waits + priors.waits[:, None]) / (self.sizes + priors.waits.sum())
        return source * target / (1 - source) * waits[others.wait]

    def drawn_for(self, others: Moves, among: np.ndarray | bool = True) -> np.ndarray:
        """A first environment for further moves, from what the counts say of items and waits."""
        running = (self.chances(others) * (self.sizes + 1) * among).cumsum(axis=1)
        return (running[:, :-1] <= self.rng.random((len(running), 1)) * running[:, -1:]).sum(axis=1)

    def extended(self, moves: Moves, is_own: np.ndarray) -> Chain:
        """The chain of all these moves, of which those that it has keep their environments."""
        environment, others = np.empty(len(is_own), np.uint16), np.flatnonzero(~is_own)
        environment[is_own] = self.environment
        for block in blocks(len(others), self.width):
            environment[others[block]] = self.drawn_for(moves.take(others[block]))
        return Chain(moves, environment, self.priors, self.rng)

    def relabelled(self, environment: np.ndarray, width: int) -> Chain:
        """The same moves in other environments, which share a user's prior by their sizes."""
        sizes = np.bincount(environment, minlength=width) + 1
        alphas = self.priors.environments.sum() * sizes / sizes.sum()
        priors = self.priors._replace(environments=alphas.astype(np.float32))
        return Chain(self.moves, environment, priors, self.rng)

    def learnt_priors(self, judged: np.ndarray) -> Priors:
        """Priors under which the `judged` moves are likelier, by Minka's fixed point (2000)."""
        some = Chain(self.moves.take(judged), self.environment[judged], self.priors, self.rng)
        user, width, n_users = some.moves.user, self.width, int(self.moves.user[-1]) + 1
        cells, counts, _ = tally(
            pack(user, some.environment, width), n_users * width, inverse=False
        )
        lengths = tally(user, n_users, inverse=False).counts
        users = _fixed_point(self.priors.environments, cells % width, counts, lengths)
        item, environment = np.nonzero(some.items)
        items = _fixed_point(self.priors.items, item, some.items[item, environment], 2 * some.sizes)
        return self.priors._replace(environments=users, items=items)


def _fixed_point(
    prior: np.ndarray, codes: np.ndarray, counts: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """A Dirichlet prior of several rows, from their filled cells and their totals."""
    prior = prior.astype(np.float64)
    for _ in range(_PRIOR_STEPS):
        gains = np.bincount(
            codes, digamma(counts + prior[codes]) - digamma(prior)[codes], len(prior)
        )
        costs = (digamma(totals + prior.sum()) - digamma(prior.sum())).sum()
        # Half a row more for each code, so that one that was never seen stays possible.
        rows = prior * gains
        prior = (rows + 0.5) * rows.sum() / (rows.sum() + 0.5 * len(prior)) / costs
    return prior.astype(np.float32)
