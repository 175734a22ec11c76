"""Many small effects, arranged in trees.

    p(y | past) ∝ p(y | source) · exp(Σ w(leaf, y))

A leaf is an effect: the splits above it are its condition, and its weights say which labels become
more or less likely. The sum has a leaf of each tree.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from seqmine.effects.options import Options
from seqmine.evidence import register
from seqmine.predict import _kernels
from seqmine.predict._kernels import NEVER
from seqmine.runtime import n_threads, parallel_map

DEPTH = 5  # On eight event logs, 3 gains 2% less, and 6 no more.
N_LEAVES = 2**DEPTH
_LEAST_WORK = 200_000  # steps × trees for a thread of their own: about a millisecond
_FURTHEST = 40.0  # in log odds, which single precision still holds


@register("predict.forest")
@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """The arrays have a row per tree, and `_kernels.py` says what they hold.

    A split's feature is a place in `columns`, which are places among a predictor's features.
    `relations` are the bits of the outcomes after the slots, and `sizes` counts each leaf's steps.
    """

    columns: np.ndarray
    splits: np.ndarray
    leaves: np.ndarray
    sizes: np.ndarray
    relations: tuple[int, ...]

    def __post_init__(self) -> None:
        n = len(self.splits)  # The kernels don't check their indices.
        fits = self.splits.shape == (n, N_LEAVES - 1, 3) and self.sizes.shape == (n, N_LEAVES)
        fits = fits and self.leaves.ndim == 3 and self.leaves.shape[:2] == (n, N_LEAVES)
        if not fits or not np.isin(self.splits[..., 0], np.arange(len(self.columns))).all():
            raise ValueError("the arrays of a forest don't fit together")

    @classmethod
    def of(
        cls, trees: Sequence[tuple[np.ndarray, ...]], n_outcomes: int, relations: tuple[int, ...]
    ) -> Forest:
        """From the splits, leaves and sizes of each tree, whose features are a predictor's."""
        shapes = (N_LEAVES - 1, 3), (N_LEAVES, n_outcomes), (N_LEAVES,)
        splits, leaves, sizes = (
            np.array([tree[i] for tree in trees], dtype).reshape(-1, *shapes[i])
            for i, dtype in enumerate((np.int32, np.float32, np.int32))
        )
        columns, places = np.unique(splits[..., 0], return_inverse=True)
        splits[..., 0] = places.reshape(splits.shape[:2])
        return cls(columns, splits, leaves, sizes, relations)

    def __len__(self) -> int:
        return len(self.splits)

    @property
    def n_slots(self) -> int:
        return self.leaves.shape[2] - len(self.relations)

    @property
    def n_effects(self) -> int:
        return int(np.count_nonzero(self.leaves.any(axis=2)))

    def averaged(self, other: Forest, share: float) -> Forest:
        """The trees of both, with this share of the weights from the other's."""
        trees: list[tuple[np.ndarray, ...]] = []
        for forest, own in ((self, 1 - share), (other, share)):
            splits = forest.splits.copy()
            splits[..., 0] = forest.columns[splits[..., 0]]
            trees += zip(splits, forest.leaves * own, forest.sizes, strict=True)
        return Forest.of(trees, self.leaves.shape[2], self.relations)

    def n_splits(self, n_features: int) -> np.ndarray:
        """How often it splits on each of a predictor's features."""
        used = self.splits[..., 0][self.splits[..., 1] != NEVER]
        return np.bincount(self.columns[used], minlength=n_features)

    def tilted(
        self, options: Options, bins: np.ndarray, unknown: np.ndarray | None = None
    ) -> np.ndarray:
        """Steps × the columns of `options`, from steps × the bins of `columns`.

        The columns that are `unknown` are averaged out, by how many steps took each way.
        """
        if unknown is not None and unknown.any():
            sums = _kernels.averaged(bins, self.splits, self.leaves, self._shares(unknown))
        else:
            n_blocks = min(n_threads(), max(len(bins) * len(self) // _LEAST_WORK, 1))
            summed = partial(_kernels.summed, splits=self.splits, leaves=self.leaves)
            sums = np.concatenate(list(parallel_map(summed, np.array_split(bins, n_blocks))))
        scores, n = np.zeros(options.base.shape, np.float32), self.n_slots
        scores[:, :n] = sums[:, :n]
        for place, bit in enumerate(self.relations, n):
            scores += (options.bits & bit > 0) * sums[:, place, None]
        p = options.base * np.exp(scores.clip(-_FURTHEST, _FURTHEST))
        return np.asarray(p / np.einsum("ij->i", p)[:, None])

    def _upward(self, of_leaves: np.ndarray) -> np.ndarray:
        """Trees × nodes: the sums of the leaves below."""
        levels = [of_leaves]
        for _ in range(DEPTH):
            levels.append(levels[-1][:, ::2] + levels[-1][:, 1::2])
        return np.concatenate(levels[::-1], axis=1)

    @cached_property
    def means(self) -> np.ndarray:
        """Trees × nodes × outcomes: the mean weights of the steps that pass."""
        sizes = self.sizes[..., None] + np.float32(1e-9)
        return np.asarray(self._upward(self.leaves * sizes) / self._upward(sizes), np.float32)

    def _shares(self, unknown: np.ndarray) -> np.ndarray:
        """Trees × splits: at those on unknown columns the share that took the second child."""
        sizes = self._upward(self.sizes)
        shares = sizes[:, 2::2] / np.maximum(sizes[:, : N_LEAVES - 1], 1)
        is_blind = unknown[self.splits[..., 0]] & (self.splits[..., 1] != NEVER)
        return np.where(is_blind, shares, np.nan).astype(np.float32)
