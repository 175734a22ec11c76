"""The mean gain per transition, with an error that doesn't take transitions as independent."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from seqmine.data import Sequences
from seqmine.data.splits import MIN_UNITS, in_time_order
from seqmine.evidence.kinds import register

N_BLOCKS = 20
_ROUNDING = 1e-12  # bits


@register("gain")
@dataclass(frozen=True)
class Gain:
    """A mean in bits, its standard error, and the number of clusters behind that."""

    bits: float
    std_error: float
    n_clusters: int

    def p_value(self, sign: int) -> float:
        """One-sided, from Student's t: for a true gain above 0 (`sign` 1) or below it (-1)."""
        if self.n_clusters < 2 or self.bits == 0:
            return 1.0
        t = sign * self.bits / max(self.std_error, _ROUNDING)
        return float(stdtr(self.n_clusters - 1, -t))


def active_units(data: Sequences) -> np.ndarray:
    """Per unit, whether it has a transition."""
    return np.bincount(data.unit_index, data.lengths > 1) > 0


@dataclass(frozen=True, eq=False)
class Clusters:
    """The independent pieces of some data: each transition's piece, and each piece's size."""

    index: np.ndarray
    sizes: np.ndarray
    are_blocks: bool

    @classmethod
    def of(cls, data: Sequences, min_units: int = MIN_UNITS) -> Clusters:
        """The units or, with fewer than `min_units` of them, contiguous blocks."""
        active, event = active_units(data), data.transitions.event
        are_blocks = np.count_nonzero(active) < min_units
        if are_blocks:
            order = in_time_order(data)
            rank = np.zeros(data.n_events, np.int64)
            rank[event] = 1
            rank[order] = np.cumsum(rank[order]) - 1
            index = rank[event] * min(N_BLOCKS, len(event)) // len(event)
        else:
            index = (np.cumsum(active) - 1)[data.unit_index][data.sequence_index[event]]
        return cls(index, np.bincount(index), bool(are_blocks))

    def gain(self, nats: np.ndarray) -> Gain:
        """The mean of a value per transition.

        Each cluster's squared residual is divided by one minus its share of the data. For equal
        sizes that is the usual G / (G − 1); it also stays honest when one unit dwarfs the rest.
        """
        sums, n = np.bincount(self.index, nats) / np.log(2), len(nats)
        mean = float(sums.sum() / n)
        if len(sums) < 2:
            return Gain(mean, np.nan, 1)
        error = float(np.sqrt(((sums - mean * self.sizes) ** 2 / (1 - self.sizes / n)).sum()) / n)
        if abs(mean) < _ROUNDING:
            return Gain(0.0, error if error >= _ROUNDING else 0.0, len(sums))
        return Gain(mean, error, len(sums))
