"""The quality of a partition, as Studer (2013) defines it for weighted data."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqmine.typology import _kernels
from seqmine.typology.points import Points

# The measures of rank take distances as tied that differ by under a millionth of the largest,
# which is about what float32 resolves, and so need no sort.
_BINS = 2**20


@dataclass(frozen=True, eq=False)
class Grouped:
    """Sequences in groups numbered from 0, of which each has some weight."""

    points: Points
    labels: np.ndarray

    @cached_property
    def masses(self) -> np.ndarray:
        """Groups × points: the weight that the point has in the group."""
        n, n_groups = len(self.points.matrix), int(self.labels.max()) + 1
        cells = self.labels.astype(np.int64) * n + self.points.inverse
        return np.bincount(cells, self.points.weights, n_groups * n).reshape(n_groups, n)

    @cached_property
    def sizes(self) -> np.ndarray:
        return self.masses.sum(axis=1)

    @cached_property
    def _sums(self) -> tuple[np.ndarray, np.ndarray]:
        return _kernels.sums_to_groups(self.points.matrix, self.masses)

    def mean_distances(self) -> np.ndarray:
        """Points × groups: the weighted mean distance to the group's members."""
        return self._sums[0] / self.sizes

    def _pair_sums(self, squared: bool) -> np.ndarray:
        """Groups × groups of Σ weight · weight · distance."""
        return self.masses @ self._sums[squared]

    def sums_of_squares(self, *, squared: bool = False) -> tuple[np.ndarray, float]:
        """Within each group, and in all: the sum over pairs, divided by the weight."""
        pairs = self._pair_sums(squared)
        return pairs.diagonal() / (2 * self.sizes), pairs.sum() / (2 * self.sizes.sum())

    def anova(self, *, squared: bool = False) -> tuple[float, float]:
        """The pseudo F and the pseudo R²."""
        within, total = self.sums_of_squares(squared=squared)
        return f_ratio(total - within.sum(), within.sum(), self.sizes), 1 - within.sum() / total

    def to_centres(self) -> np.ndarray:
        """Per sequence, its distance to the virtual centre of its group."""
        means = self.mean_distances()[self.points.inverse, self.labels]
        return means - (self.sums_of_squares()[0] / self.sizes)[self.labels]

    def silhouettes(self, *, own_weight: float = 1.0) -> np.ndarray:
        """Per sequence, (b − a) / max(a, b), or 0 if it is alone in its group.

        a is its mean distance to its group, less `own_weight`, and b that to the next group.
        """
        sums, rows = self._sums[0][self.points.inverse], np.arange(len(self.labels))
        # A group of light sequences may weigh less than 1 in all.
        a = (
            sums[rows, self.labels]
            / np.maximum(self.sizes - own_weight, self.sizes / 2)[self.labels]
        )
        sums[rows, self.labels] = np.inf
        b = (sums / self.sizes).min(axis=1)
        has_company = np.bincount(self.labels, self.points.weights > 0)[self.labels] > 1
        return has_company * (b - a) / np.maximum(np.maximum(a, b), 1e-300)

    def silhouette(self, *, own_weight: float = 1.0) -> float:
        widths = self.silhouettes(own_weight=own_weight)
        return float(np.average(widths, weights=self.points.weights))

    def _point_biserial(self) -> float:
        """The correlation, over all pairs, of the distance with being in different groups."""
        pairs, n_pairs = self._pair_sums(False), self.sizes.sum() ** 2
        mean, together = pairs.sum() / n_pairs, (self.sizes**2).sum() / n_pairs
        variance = self._pair_sums(True).sum() / n_pairs - mean**2
        covariance = mean * together - pairs.trace() / n_pairs
        return covariance / np.sqrt(variance * together * (1 - together))

    def _by_rank(self) -> dict[str, float]:
        """Hubert's Γ, the same as Somers' D, and Hubert's C."""
        point, group = np.nonzero(self.masses.T)
        bins = np.zeros((_BINS, 2))
        mass, matrix = self.masses[group, point], self.points.matrix
        _kernels.pair_histogram(matrix, point.copy(), group.copy(), mass, self.points.largest, bins)
        distance = np.flatnonzero(bins[:, 0] + bins[:, 1])
        inside, across = bins[distance].T
        concordant = across @ (np.cumsum(inside) - inside)
        discordant = inside @ (np.cumsum(across) - across)
        # The sums if the pairs inside groups were the nearest of all, and the farthest.
        both = inside + across
        least = distance @ np.clip(inside.sum() - (np.cumsum(both) - both), 0, both)
        most = distance @ np.clip(np.cumsum(both) - across.sum(), 0, both)
        return {
            "hg": (concordant - discordant) / (concordant + discordant),
            "hgsd": (concordant - discordant) / (inside.sum() * across.sum()),
            "hc": (distance @ inside - least) / (most - least),
        }

    def measures(self) -> dict[str, float]:
        with np.errstate(divide="ignore", invalid="ignore"):
            found = {"silhouette": self.silhouette(), "asw_w": self.silhouette(own_weight=0)}
            found |= {"pbc": self._point_biserial(), **self._by_rank()}
            found["ch"], found["r2"] = self.anova()
            found["ch_sq"], found["r2_sq"] = self.anova(squared=True)
        return {name: float(value) for name, value in found.items()}


def f_ratio(between: float, within: float, sizes: np.ndarray) -> float:
    return between / (len(sizes) - 1) / (within / (sizes.sum() - len(sizes)))
