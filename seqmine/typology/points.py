"""Sequences, or a sample of them, as weighted points of a matrix. Equal ones share a row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from seqmine.data import Sequences
from seqmine.data.hashing import seeded
from seqmine.distances import Distances, Measure, functions
from seqmine.errors import InputError, flag, whole_number

_ASYMMETRY = 1e-5  # relative to the largest distance: float32 sums differ by their order
_FEWEST_DRAWN = 100  # however long they are: fewer would say little about eight types
# Matching all pairs takes time with the square of the events: some ten seconds for a sample's
# bound, and many minutes beyond the limit.
_SAMPLED_EVENTS, _MOST_EVENTS = 1_000_000, 4_000_000
# With costs for more states, matching must look up one for each pair of events, which takes some
# hundred times as long. Samples then have this share of their events.
_MANY_STATES, _SHARE_IF_MANY = 1000, 1 / 20


@dataclass(frozen=True, eq=False)
class Points:
    """Sequence `i` is the row `inverse[i]` of `matrix`, and counts `weights[i]` times."""

    matrix: np.ndarray
    inverse: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, distances: Any, weights: Any = None) -> Points:
        """From a user's `Distances` or square array, with weights whose scale is taken out."""
        if isinstance(distances, Distances):
            matrix, inverse = distances.distinct, distances.inverse
            weights = distances.weights if weights is None else weights
        else:
            matrix = _checked_matrix(distances)
            inverse = np.arange(len(matrix))
        weights = np.ones(len(inverse)) if weights is None else _checked(weights, len(inverse))
        return cls(np.require(matrix, np.float32, ["C", "W"]), inverse, normalised(weights))

    @cached_property
    def mass(self) -> np.ndarray:
        """Per row, the weight of its sequences."""
        return np.bincount(self.inverse, self.weights, len(self.matrix))

    @cached_property
    def largest(self) -> float:
        return float(self.matrix.max(initial=0))

    def first_sequences(self, rows: np.ndarray) -> np.ndarray:
        """For each of these rows, its first sequence that has a weight."""
        return np.array([((self.inverse == row) & (self.weights > 0)).argmax() for row in rows])

    def n_different(self, most: int) -> int:
        """How many points with weight lie apart from each other, counting up to `most`."""
        is_apart, n = self.mass > 0, 0
        while n < most and is_apart.any():
            is_apart &= self.matrix[is_apart.argmax()] > 0
            n += 1
        return n


def normalised(weights: np.ndarray) -> np.ndarray:
    """Those above 0 get a mean of 1, so that a sum of weights is a number of sequences."""
    return weights / weights.sum() * np.count_nonzero(weights)


def drawn(data: Sequences, n: int, seed: int, max_events: float = np.inf) -> np.ndarray:
    """The positions of up to `n` sequences with weight, chosen by their ids and in data's order."""
    weighed = np.flatnonzero(data.weights > 0)
    if len(weighed) <= n and data.lengths[weighed].sum() <= max_events:
        return weighed
    chosen = weighed[np.argsort(seeded(data.id_hashes[weighed], seed))[:n]]
    fitting = np.searchsorted(np.cumsum(data.lengths[chosen]), max_events, "right")
    return np.sort(chosen[: max(int(fitting), _FEWEST_DRAWN)])


def affordable(n_events: int, measure: Measure) -> float:
    """The events whose pairs take about as long with this measure as `n_events` usually do."""
    is_slow = any(c.costs is not None and len(c.states) > _MANY_STATES for c in measure.channels)
    return n_events * _SHARE_IF_MANY if is_slow else n_events


def one_per_unit(data: Sequences, seed: int) -> Sequences:
    """A random sequence of each unit, with a weight above 0 if it has any such."""
    order = np.argsort(np.where(data.weights > 0, seeded(data.id_hashes, seed) / 2**64, 2))
    return data.take(np.sort(order[np.unique(data.unit_index[order], return_index=True)[1]]))


def sample_of(
    data: Sequences, measure: Measure, size: int | None, usual: int, seed: int
) -> np.ndarray:
    """The sequences for a full matrix: the user's `size`, or what takes no long time."""
    seed = whole_number("seed", seed)
    if size is not None:
        return drawn(data, whole_number("sample_size", size, 3), seed)
    chosen = drawn(data, usual, seed, affordable(_SAMPLED_EVENTS, measure))
    if measure.method == "om" and (events := data.lengths[chosen].sum()) > _MOST_EVENTS:
        raise InputError(
            f"Optimal matching of even {len(chosen):,} of these sequences, with {events:,} events, "
            f"would take very long. Shorten them, choose {flag('method', 'chi2')}, or insist with "
            f"{flag('sample_size')}."
        )
    return chosen


def measure_of(data: Sequences, measure: Measure | None = None, **options: Any) -> Measure:
    """The user's own measure, or the one that the options describe."""
    if measure is None:
        return functions.measure(data, **options)
    if not isinstance(measure, Measure) or options:
        raise InputError(
            "Give either a measure that sm.distances.measure made, or the options for making one."
        )
    return measure


def _checked_matrix(distances: Any) -> np.ndarray:
    try:
        matrix = np.asarray(distances, np.float32)
    except TypeError, ValueError:
        matrix = np.empty(0, np.float32)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise InputError("distances must be a square matrix, as sm.distances.pairwise gives it.")
    if not (matrix.min() >= 0 and matrix.max() < np.inf) or matrix.diagonal().any():
        raise InputError("Distances must be finite and at least 0, and 0 on the diagonal.")
    if np.abs(matrix - matrix.T).max() > _ASYMMETRY * matrix.max():
        raise InputError("The matrix of distances must be symmetric.")
    return matrix


def _checked(weights: Any, n: int) -> np.ndarray:
    try:
        numbers = np.asarray(weights, np.float64)
    except TypeError, ValueError:
        numbers = np.empty(0)
    if numbers.shape != (n,) or not (n and numbers.min() >= 0 and 0 < numbers.sum() < np.inf):
        raise InputError(f"weights must be {n:,} numbers of at least 0, and not all 0.")
    return numbers
