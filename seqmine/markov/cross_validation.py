"""Cross-validate the orders of a chain that backs off.

The folds share their counting: a fold's training counts are the totals less its own. Each depth's
strength needs the evidence of all shards, so they go down the contexts together, a depth at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from operator import itemgetter

import numpy as np

from seqmine.data.counting import starts_of_runs
from seqmine.evidence import Cells
from seqmine.evidence.estimator import chosen_strength, gains_by_strength
from seqmine.markov.steps import Level, Steps, as_nats, fixed_sum
from seqmine.runtime import Parts, progress

_FOLDS_AT_ONCE = 5  # bounds the memory, and changes no result
_TINY = np.finfo(float).tiny


def held_out_gains(
    steps: Parts[Steps], n_shared: int, max_order: int, n_folds: int, n_targets: int
) -> np.ndarray:
    """Per order, the nats that the held-out steps gain over equal chances for all targets.

    The first `n_shared` depths are the same in all parts, and so count once.
    """
    gains, steps = [0] * (max_order + 1), steps.kept() if n_folds > _FOLDS_AT_ONCE else steps
    with progress("Cross-validating", n_folds * (max_order + 1)) as advance:
        for first in range(0, n_folds, _FOLDS_AT_ONCE):
            folds = range(first, min(first + _FOLDS_AT_ONCE, n_folds))
            depths = steps.map(_Depth.root, folds, n_targets).kept()
            for order in range(max_order + 1):
                once = itemgetter(0) if order < n_shared else sum
                evidence = depths.map(_Depth.evidence).total(once)
                strengths = [chosen_strength(row)[0] for row in evidence]
                both = depths.map(_Depth.shrunk, strengths, order < max_order).kept()
                gained, alive = both.map(itemgetter(0)).total(once)
                gains[order] += gained
                depths = both.map(itemgetter(1))
                advance(len(folds))
                if order >= n_shared and not alive:
                    break
    return np.array([as_nats(gain) for gain in accumulate(gains)])


@dataclass(frozen=True, eq=False)
class _Depth:
    """The cells at one depth. `prior` and `wider` hold a row for each of the `folds`."""

    level: Level
    folds: range
    prior: np.ndarray  # per cell, its probability after the shorter context
    wider: np.ndarray  # per node, the shorter context's total in training

    @classmethod
    def root(cls, steps: Steps, folds: range, n_targets: int) -> _Depth:
        level = Level.root(steps)
        prior = np.full((len(folds), len(level.cells.keys)), 1 / n_targets)
        return cls(level, folds, prior, np.full((len(folds), 1), np.inf))

    @cached_property
    def node(self) -> np.ndarray:
        return self.level.groups.unpacked(self.level.cells)[0]

    def _training(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Per fold: the training counts, the nodes' totals, and the cells that need shrinking.

        A node with all of its parent's steps, or with none, keeps the parent's row.
        """
        _, _, counts, places = self.level.cells
        steps, first = self.level.groups.steps, np.flatnonzero(starts_of_runs(self.node))
        for fold, wider in zip(self.folds, self.wider, strict=True):
            held = np.flatnonzero(steps.folds == fold)
            weights = None if steps.weights is None else steps.weights[held]
            count = counts - np.bincount(places[held], weights, len(counts)).astype(counts.dtype)
            totals = np.add.reduceat(count, first)
            yield count, totals, np.flatnonzero(((totals > 0) & (totals < wider))[self.node])

    def evidence(self) -> np.ndarray:
        """Per fold and strength, what this depth adds."""
        found = []
        for prior, (count, _, cells) in zip(self.prior, self._training(), strict=True):
            cells = cells[count[cells] > 0]
            node = self.node[cells]
            found.append(gains_by_strength(Cells(node, node, node, count[cells]), prior[cells]))
        return np.array(found)

    def shrunk(self, strengths: list[float], go_on: bool) -> tuple[np.ndarray, _Depth | None]:
        """This depth's held-out gain and the number of steps that go on, and the next depth."""
        phi, wider, gain = self.prior.copy(), np.empty_like(self.wider), 0
        for fold, (count, wider[fold], cells) in enumerate(self._training()):
            prior, total = phi[fold, cells], wider[fold, self.node[cells]]
            p = prior + total / (total + strengths[fold]) * (count[cells] / total - prior)
            p = np.maximum(p, _TINY)
            phi[fold, cells], held = p, (self.level.cells.counts - count)[cells]
            tested = np.flatnonzero(held)
            gain += fixed_sum(np.log(p[tested] / prior[tested]), held[tested])
        below = self._deeper(phi, wider) if go_on else None
        return np.array([gain, len(below.level.groups.steps) if below else 0], object), below

    def _deeper(self, phi: np.ndarray, totals: np.ndarray) -> _Depth:
        """The next depth. A context of one step is not extended: no fold can learn from it."""
        growing = np.bincount(self.node, self.level.cells.sizes, self.level.groups.n) > 1
        level, alive = self.level.deeper(starts=True, growing=growing)
        above = np.empty(len(level.cells.keys), np.int32)
        above[level.cells.places] = self.level.cells.places[alive]
        prior, wider = phi.take(above, axis=1), totals.take(level.parents, axis=1)
        return _Depth(level, self.folds, prior, wider)
