"""Grow a forest by gradient boosting, and stop where held-out steps no longer gain.

One tree serves all labels, so a condition that matters is found once and not once per label.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqmine.effects.options import Options
from seqmine.history.miner import ByFeature
from seqmine.predict import _kernels
from seqmine.predict.forest import N_LEAVES, Forest

_RIDGE = 1.5  # added to a leaf's variance
_LONGEST_STEP = 3.0  # in log odds, since Newton's method overshoots where little is expected
_MOST_STEPS = 200_000  # that one tree is grown on
_MOST_TREES = 400
_FACTORS = (1.0, 0.95, 0.9, 0.85, 0.8, 0.7)  # The best number of trees is mostly a little too sure.
_FEWEST_FEATURES = 8
_LANES = 8  # Rows of a multiple of this many numbers suit the processor's vectors.


class Manner(NamedTuple):
    """How trees are grown."""

    rate: float  # the share of Newton's step that a tree takes
    noise: float  # A weight is 0 unless its squared residual is this many times its variance.
    least_gain: float  # twice the nats that a split must add
    share: float  # of the features, that one tree may use besides the source
    patience: int  # trees without a gain on the held-out steps


# A few sharp effects in noise need the first, and a real log's many diffuse ones the second.
SURE, BROAD = Manner(0.5, 6.0, 10.0, 0.7, 4), Manner(0.2, 1.5, 1.0, 0.3, 12)


class Phase(NamedTuple):
    manner: Manner
    allowed: np.ndarray  # per feature


class Table(NamedTuple):
    """Steps × the bins of some features, of which the first is the source."""

    bins: np.ndarray
    n_bins: np.ndarray
    is_ordered: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[ByFeature], bins: np.ndarray) -> Table:
        n_bins = np.array([column.binned(np.empty(0)).n_bins for column in columns])
        return cls(bins, n_bins, np.array([not column.feature.labels for column in columns]))


class Grower:
    """Adds trees that move the probabilities `p` of these options toward the labels that came."""

    def __init__(
        self,
        table: Table,
        options: Options,
        counts: np.ndarray,
        n_slots: int,
        relations: tuple[int, ...],
        rng: np.random.Generator,
    ) -> None:
        self._table, self._options, self._counts = table, options, counts.astype(np.float32)
        self._n_slots, self._relations, self._rng = n_slots, relations, rng
        self._trees: list[tuple[np.ndarray, ...]] = []
        self.p = options.base.copy()
        width = n_slots + bool(relations)
        self._width = width if width == 1 else -(-width // _LANES) * _LANES
        self._found = np.zeros((min(len(counts), _MOST_STEPS), 2 * self._width), np.float32)

    def __len__(self) -> int:
        return len(self._trees)

    @property
    def forest(self) -> Forest:
        return Forest.of(self._trees, self._n_slots + len(self._relations), self._relations)

    def grow(self, steps: np.ndarray, phase: Phase) -> None:
        """One more tree, on these steps."""
        rate, noise, least_gain, share, _ = phase.manner
        table, options, rng, n = self._table, self._options, self._rng, self._n_slots
        stride = -(-len(steps) // _MOST_STEPS)
        steps = np.ascontiguousarray(steps[rng.integers(stride) :: stride])
        # Relations overlap, so together they would move the same labels several times over.
        relation = int(rng.integers(len(self._relations) or 1))
        bit = self._relations[relation] if self._relations else 0
        arrays = self.p, options.bits, options.hit, self._counts
        _kernels.gradients(*arrays, steps, n, bit, self._found)
        others = np.flatnonzero(phase.allowed)[1:]
        n_tried = max(round(share * len(others)), _FEWEST_FEATURES)
        features = np.append(0, np.sort(rng.permutation(others)[:n_tried]))
        splits = np.empty((N_LEAVES - 1, 3), np.int32)
        totals = np.empty((2 * N_LEAVES - 1, 2 * self._width), np.float32)
        settings = _RIDGE, noise, least_gain
        _kernels.grow(*table, steps, features, self._found, settings, splits, totals)
        weights = _kernels.weigh(splits, totals, _RIDGE, noise)[-N_LEAVES:]
        weights = rate * weights.clip(-_LONGEST_STEP, _LONGEST_STEP)
        sizes = _kernels.apply(table.bins, splits, weights, n, bit, options.bits, self.p)
        leaves = np.zeros((N_LEAVES, n + len(self._relations)), np.float32)
        leaves[:, :n] = weights[:, :n]
        if bit:
            leaves[:, n + relation] = weights[:, n]
        self._trees.append((splits, leaves, sizes))

    def grow_while_it_helps(
        self, steps: np.ndarray, held: np.ndarray, phase: Phase, least: float = 0.0
    ) -> float:
        """Keep the trees that gain most at the `held` steps, if that is over `least` nats."""
        cells, counts = held * self.p.shape[1] + self._options.hit[held], self._counts[held]

        def nats() -> float:
            return float((counts * np.log(self.p.take(cells) + 1e-9)).sum(dtype=float))

        start, n_before = nats(), len(self._trees)
        gain, n_best = 0.0, n_before
        while len(self._trees) < min(n_best + phase.manner.patience, _MOST_TREES):
            self.grow(steps, phase)
            if (gained := nats() - start) > gain:
                gain, n_best = gained, len(self._trees)
        self.keep(n_best if gain > least else n_before)
        return gain if gain > least else 0.0

    def calibrated(self, held: np.ndarray) -> tuple[float, np.ndarray]:
        """The factor on all weights that predicts the `held` steps best, and `p` there with it."""
        base, cells = self._options.base[held], (np.arange(len(held)), self._options.hit[held])
        ratios = self.p[held] / np.maximum(base, 1e-30)

        def scaled(factor: float) -> np.ndarray:
            p = base * ratios**factor
            return np.asarray(p / np.einsum("ij->i", p)[:, None])

        def loss(factor: float) -> float:
            return -float((self._counts[held] * np.log(scaled(factor)[cells] + 1e-9)).sum())

        best = min(_FACTORS, key=loss)
        return best, scaled(best)

    def keep(self, n_trees: int) -> None:
        """Drop the later trees."""
        del self._trees[n_trees:]
        forest = self.forest
        self.p = forest.tilted(self._options, self._table.bins.take(forest.columns, axis=1))
