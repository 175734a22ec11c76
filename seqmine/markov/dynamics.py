"""A chain in the long run. A chain of any order is a first-order chain over its contexts."""

from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.sparse.linalg import LinearOperator, gmres, splu

from seqmine.errors import InputError
from seqmine.markov.model import Rows
from seqmine.runtime import progress

# The first two choose between exact solvers, and change the speed only.
_DIRECT_SIZE = 1500  # nodes up to which even dense LU factors are quick
_STRIDE = 32  # steps of the chain per iteration of GMRES
_MOST_STEPS = 100_000  # a periodic chain never settles, and must not run for ever


@dataclass(frozen=True, eq=False)
class Moves:
    """Each way to go on: from `node`, emit `target` with the probability `p`, and be at `after`."""

    node: np.ndarray
    target: np.ndarray
    p: np.ndarray
    after: np.ndarray
    n_nodes: int
    n_targets: int

    @classmethod
    def of(cls, rows: Rows) -> Moves:
        trie = rows.counts.trie
        node, target, p = rows.possible(np.arange(len(trie)))
        return cls(node, target, p, trie.following(node, target), len(trie), rows.n_targets)

    def between_nodes(self, kept: np.ndarray | slice = slice(None)) -> sparse.csr_array:
        cells = self.node[kept], self.after[kept]
        return sparse.csr_array((self.p[kept], cells), (self.n_nodes, self.n_nodes))

    def emitted(self, shares: np.ndarray) -> np.ndarray:
        """The distribution of the next target, from a distribution over nodes."""
        return np.bincount(self.target, shares[self.node] * self.p, self.n_targets)

    def ahead(self, node: int, steps: int, end: int) -> np.ndarray:
        """The distribution of the target `steps` on. A sequence that emits `end` stays ended."""
        step, shares = self.between_nodes(self.target != end).T, np.zeros(self.n_nodes)
        ending = np.bincount(self.node, self.p * (self.target == end), self.n_nodes)
        shares[node], ended = 1, 0.0
        for done in range(steps - 1):
            ended += float(ending @ shares)
            shares, before = step @ shares, shares
            if np.array_equal(shares, before):
                break
            if done == _MOST_STEPS:
                if np.allclose(shares, before, rtol=1e-14, atol=1e-300):
                    break
                raise InputError(
                    f"The chain has not settled after {_MOST_STEPS:,} steps. Ask for fewer, or "
                    "for stationary()."
                )
        found = self.emitted(shares)
        found[end : end + 1] += ended
        return found

    def closed_classes(self) -> list[np.ndarray]:
        """The sets of nodes that all reach each other, and that the chain never leaves."""
        n, label = connected_components(self.between_nodes(), connection="strong")
        closed = np.ones(n, bool)
        closed[label[self.node][label[self.node] != label[self.after]]] = False
        nodes = np.flatnonzero(closed[label])
        nodes = nodes[np.argsort(label[nodes], kind="stable")]
        return np.split(nodes, np.flatnonzero(np.diff(label[nodes])) + 1)

    def stationary(self, closed: np.ndarray, visits: np.ndarray) -> np.ndarray:
        """The long-run shares of the targets in a closed class, given a guess at its visits."""
        step = self.between_nodes()
        # Between two returns to one node, the others' expected visits v solve v = r + v·Q.
        anchor = closed[visits[closed].argmax()]
        others, shares = closed[closed != anchor], np.zeros(self.n_nodes)
        first = step[[anchor]][:, others].toarray().T
        shares[anchor] = 1
        guess = visits[others] / visits[anchor]
        shares[others] = _solve(step[others][:, others].T, first, guess)[:, 0]
        return self.emitted(shares / shares.sum())

    def absorption(self, absorbing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Per node: the probability that each of these targets comes first, and the expected steps.

        The steps are infinite where the chain may never reach any of them.
        """
        column = np.full(self.n_targets, -1)
        column[absorbing] = np.arange(len(absorbing))
        stops = column[self.target] >= 0
        step = self.between_nodes(~stops)
        sides = np.zeros((self.n_nodes, len(absorbing) + 1))
        sides[self.node[stops], column[self.target[stops]]] = self.p[stops]
        able = _reaching(step, sides.sum(axis=1) > 0)
        sides[:, -1] = 1
        sides[able] = _solve(step[able][:, able], sides[able])
        return sides[:, :-1].clip(0, 1), np.where(_reaching(step, ~able), np.inf, sides[:, -1])


def _reaching(step: sparse.csr_array, goals: np.ndarray) -> np.ndarray:
    """Per node, whether it is a goal or has a path to one."""
    n = len(goals)
    backwards = sparse.vstack([step.T, sparse.csr_array(goals[None], dtype=float)], format="csr")
    backwards.resize(n + 1, n + 1)
    found = np.zeros(n + 1, bool)
    found[breadth_first_order(backwards, n, return_predecessors=False)] = True
    return found[:n]


def _solve(
    step: sparse.csr_array, sides: np.ndarray, guess: np.ndarray | None = None
) -> np.ndarray:
    """Solve x = sides + step·x.

    Factors of a large, well-connected chain fill in, but there iteration is fast. Where it stalls,
    the chain is like a long path, whose factors stay sparse.
    """
    if len(sides) == 0:
        return sides
    with progress("Solving for the long run"):
        if len(sides) > _DIRECT_SIZE:
            solved = list(takewhile(len, (_iterate(step, side, guess) for side in sides.T)))
            if len(solved) == sides.shape[1]:
                return np.column_stack(solved)
        return splu((sparse.eye_array(len(sides)) - step).tocsc()).solve(sides)


def _iterate(step: sparse.csr_array, side: np.ndarray, guess: np.ndarray | None) -> np.ndarray:
    """The solution, or nothing if GMRES stalls.

    It takes many steps at a time, because high orders have long runs with a single way on, along
    which GMRES would advance by one node per iteration.
    """

    def advanced(x: np.ndarray, added: np.ndarray | float) -> np.ndarray:
        for _ in range(_STRIDE):
            x = step @ x + added
        return x

    system = LinearOperator(step.shape, lambda x: x - advanced(x, 0.0), dtype=np.float64)
    summed = advanced(np.zeros(len(side)), side)
    x, failed = gmres(system, summed, guess, rtol=1e-11, restart=40, maxiter=4)
    return x[:0] if failed else x
