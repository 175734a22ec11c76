"""Weighted PAM and Ward on a matrix of distances."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seqmine.distances.memory import require_room
from seqmine.errors import unknown
from seqmine.typology import _kernels
from seqmine.typology.points import Points

ALGORITHMS = ("pam", "ward", "ward2")
MOST_TYPES = 50  # Beyond this, the checks and the covariates take long and say little.
WARD_BYTES = 8  # per pair, for the costs of merging, beside the distances

# PAM ends in a local optimum, so it starts several times. Each start tries only a few points as
# medoids, which is enough to tell the optima apart, and the best then tries all.
_STARTS, _CANDIDATES_PER_TYPE = 16, 16
_MERGES_AT_ONCE = 500  # between two looks at Ctrl-C


class Partition(NamedTuple):
    """Types, numbered from the heaviest down."""

    labels: np.ndarray  # per sequence
    medoids: np.ndarray  # rows of the matrix


def check_algorithm(algorithm: str) -> None:
    if algorithm not in ALGORITHMS:
        raise unknown("algorithm", algorithm, ALGORITHMS)


def partitions(
    points: Points, numbers: Sequence[int], algorithm: str, seed: int
) -> Iterator[Partition]:
    """One for each number of types. A sequence without weight joins its nearest medoid."""
    kept = np.flatnonzero(points.mass)
    matrix, weights = points.matrix, points.mass[kept]
    if len(kept) < len(matrix):
        matrix = matrix[kept].take(kept, axis=1)
    merges = None if algorithm == "pam" else ward(matrix, weights, squared=algorithm == "ward2")
    for n_types in numbers:
        if merges is None:
            medoids = kept[pam(matrix, weights, n_types, np.random.default_rng([seed, n_types]))]
            labels = points.matrix[medoids].argmin(axis=0)
        else:
            clusters = cut(merges, n_types)
            medoids = kept[medoids_of(matrix, weights, clusters)]
            labels = points.matrix[medoids].argmin(axis=0)
            labels[kept] = clusters
        order = np.lexsort((medoids, -np.bincount(labels, points.mass, n_types).round(9)))
        labels, medoids = np.argsort(order)[labels], medoids[order]
        if merges is None:  # A tie goes to the heavier type, as it does for a new sequence.
            labels = points.matrix[medoids].argmin(axis=0)
        yield Partition(labels[points.inverse], medoids)


def pam(
    matrix: np.ndarray, weights: np.ndarray, n_types: int, rng: np.random.Generator
) -> np.ndarray:
    """Medoids whose total of weight × distance no single swap can lower."""
    n, sums = len(weights), np.cumsum(weights)
    drawn = rng.random((_STARTS, (1 + _CANDIDATES_PER_TYPE) * n_types))
    tried = np.searchsorted(sums[:-1], drawn[:, n_types:] * sums[-1])
    best, least = np.arange(n_types), np.inf
    for uniform, candidates in zip(drawn, tried, strict=True):
        medoids = _kernels.spread_out(matrix, weights, uniform[:n_types])
        total = _swap(matrix, weights, medoids, np.concatenate([candidates, best]))
        if total < least:
            best, least = medoids, total
    _swap(matrix, weights, best, np.arange(n))
    return best


def _swap(
    matrix: np.ndarray, weights: np.ndarray, medoids: np.ndarray, candidates: np.ndarray
) -> float:
    """Improve `medoids` in place until no candidate helps, and return their total."""
    last = len(candidates)
    while last >= 0:
        last, total = _kernels.swap_round(matrix, weights, medoids, candidates, last)
    return total


def ward(matrix: np.ndarray, weights: np.ndarray, *, squared: bool) -> np.ndarray:
    """The pairs of points whose clusters merge, the cheapest merge first.

    A point of weight 2 acts as two equal points. The distances stand for squared Euclidean ones,
    as in R's `ward.D`, unless they are `squared` first, as in `ward.D2` and SciPy.
    """
    n, sizes = len(weights), weights.astype(np.float64)
    require_room(WARD_BYTES * n**2, f"Ward's method on {n:,} points", "Use PAM, or a sample.")
    costs = matrix.astype(np.float64)
    for row, weight in zip(costs, sizes, strict=True):
        row *= weight * sizes / (weight + sizes) * (row if squared else 1)
    merges = np.empty((n - 1, 3))
    for first in range(0, n - 1, _MERGES_AT_ONCE):
        _kernels.ward_merges(costs, sizes, merges, first, min(first + _MERGES_AT_ONCE, n - 1))
    return merges[np.argsort(merges[:, 2], kind="stable"), :2].astype(np.int64)


def cut(merges: np.ndarray, n_types: int) -> np.ndarray:
    """Each point's cluster, once only `n_types` are left."""
    roots = np.arange(len(merges) + 1)
    kept, absorbed = merges[: len(roots) - n_types].T
    roots[absorbed] = kept
    while (roots[roots] != roots).any():
        roots = roots[roots]
    return np.unique(roots, return_inverse=True)[1]


def medoids_of(matrix: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of each cluster, the member that is nearest to all its members."""
    inside = labels == np.arange(labels.max() + 1)[:, None]
    sums = _kernels.sums_to_groups(matrix, inside * weights)[0]
    return np.where(inside, sums.T, np.inf).argmin(axis=1)
