"""The mean gain per transition, with an error that doesn't take transitions as independent."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from seqmine.data import Sequences
from seqmine.data.partitions import MIN_UNITS
from seqmine.data.splits import in_time_order
from seqmine.evidence.kinds import register
from seqmine.evidence.steps import Steps

N_BLOCKS = 20  # enough for a t test to have power, and few enough for each block to be long
_ROUNDING = 1e-12  # bits; a smaller gain is rounding error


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


class Moments(NamedTuple):
    """Of some clusters, with sums s, sizes n and residuals r = s − mean·n about their own mean.

    A cluster's weight w is 1 / (1 − its share of all the data). For equal sizes that is the usual
    G / (G − 1); it also stays honest when one unit dwarfs the rest.
    """

    n_clusters: int
    size: float
    mean: float
    wrr: float
    wrn: float
    wnn: float


def gain_of(pieces: list[Moments]) -> Gain:
    """The mean of all the clusters, and its error."""
    clusters, sizes, means, wrr, wrn, wnn = np.array(pieces).T
    n, n_clusters = sizes.sum(), int(clusters.sum())
    mean = float(means @ (sizes / n))
    if n_clusters < 2:
        return Gain(mean, np.nan, 1)
    shift = means - mean
    error = float(np.sqrt(max((wrr + 2 * shift * wrn + shift**2 * wnn).sum(), 0)) / n)
    if abs(mean) < _ROUNDING:
        return Gain(0.0, error if error >= _ROUNDING else 0.0, n_clusters)
    return Gain(mean, error, n_clusters)


@dataclass(frozen=True, eq=False)
class Clusters:
    """The independent pieces of some data: each step's piece, and each piece's weight."""

    index: np.ndarray
    sizes: np.ndarray
    weight: np.ndarray | None = None  # per step

    @classmethod
    def of(cls, part: Sequences | Steps, min_units: int = MIN_UNITS) -> Clusters:
        """The units or, with fewer than `min_units` of them, contiguous blocks."""
        steps = Steps.of(part)
        data, event = steps.data, steps.event
        unit = data.unit_index[steps.sequence]
        active = np.bincount(unit) > 0
        if np.count_nonzero(active) < min_units:
            order = in_time_order(data)
            rank = np.zeros(data.n_events, np.int64)
            rank[event] = 1
            rank[order] = np.cumsum(rank[order]) - 1
            index = rank[event] * min(N_BLOCKS, len(event)) // len(event)
        else:
            index = (np.cumsum(active, dtype=np.int32) - 1)[unit]
        index = index.astype(np.int32, copy=False)
        return cls(index, np.bincount(index, steps.weight), steps.weight)

    def sums(self, nats: np.ndarray) -> np.ndarray:
        """Per cluster, the weighted sum of a value per step."""
        return np.bincount(self.index, nats if self.weight is None else nats * self.weight)

    def moments(self, sums: np.ndarray, n_in_all: float) -> Moments:
        """In bits, from each cluster's sum in nats, where the whole data has this weight."""
        bits, sizes, n = sums / np.log(2), self.sizes, self.sizes.sum()
        mean = bits.sum() / n if n else 0.0
        residuals, weights = bits - mean * sizes, n_in_all / np.maximum(n_in_all - sizes, 1)
        pairs = (residuals, residuals), (residuals, sizes), (sizes, sizes)
        return Moments(len(sizes), n, mean, *(float((weights * a * b).sum()) for a, b in pairs))

    def gain(self, nats: np.ndarray) -> Gain:
        """The mean of a value per step."""
        return gain_of([self.moments(self.sums(nats), self.sizes.sum())])


class Score(NamedTuple):
    """A sum of residuals, which is 0 on average if a claim is false, and how much it varies."""

    total: float
    information: float  # its variance if the steps were independent
    spread: float  # its variance across clusters
    n_clusters: int  # those that say something about the claim

    @staticmethod
    def spread_of(
        totals: np.ndarray, informations: np.ndarray, total: float, whole: float
    ) -> float:
        """What these clusters add to the spread, given the `total` and the `whole` information."""
        shares = informations / whole if whole else informations
        return float(((totals - shares * total) ** 2 / np.maximum(1 - shares, 1e-9)).sum())

    @property
    def std_error(self) -> float:
        """From the larger variance: where a rare step never occurs, all clusters merely agree."""
        return math.sqrt(max(self.information, self.spread))

    def p_value(self, sign: float) -> float:
        """One-sided, from Student's t."""
        if self.n_clusters < 2 or not self.std_error:
            return 1.0
        return float(
            stdtr(self.n_clusters - 1, -math.copysign(1, sign) * self.total / self.std_error)
        )
