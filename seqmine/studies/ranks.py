"""Mean ranks over datasets, with Friedman's test and Nemenyi's critical difference."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from scipy.special import chdtrc

from seqmine.errors import unknown
from seqmine.evidence.verdicts import LEVEL
from seqmine.runtime import Tabular
from seqmine.studies.plots import plot_ranks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Whether more is better.
MEASURES = {
    **dict.fromkeys(("gain_bits", "log_evidence", "log_bayes_factor", "accuracy"), True),
    **dict.fromkeys(("seconds", "cpu_seconds", "memory_mb"), False),
}


@dataclass(frozen=True, eq=False, repr=False)
class Ranks(Tabular):
    """The miners' `ranks` on each dataset, as datasets × miners. 1 is the best."""

    by: str
    miners: tuple[str, ...]
    ranks: np.ndarray

    @classmethod
    def of(cls, cells: pl.DataFrame, by: str) -> Ranks:
        """Rank the means over the repeats, since splits of one dataset are not independent.

        A miner with a failed cell comes last on that dataset, or failing would pay.
        """
        if by not in MEASURES:
            raise unknown("measure", by, MEASURES)
        value = pl.col(by) * (-1 if MEASURES[by] else 1)
        loss = pl.when(value.has_nulls()).then(np.inf).otherwise(value.mean().round(11))
        means = cells.group_by("dataset", "miner", maintain_order=True).agg(loss=loss)
        ranked = means.select(pl.col("loss").rank().over("dataset")).to_numpy()
        miners = tuple(cells["miner"].unique(maintain_order=True))
        return cls(by, miners, ranked.reshape(-1, len(miners)))

    @property
    def is_testable(self) -> bool:
        """Whether there are two datasets and two miners, at least."""
        return min(self.ranks.shape) > 1

    @property
    def statistic(self) -> float:
        """Friedman's χ², corrected for ties."""
        if not self.is_testable:
            return np.nan
        k = len(self.miners)
        centred = self.ranks - (k + 1) / 2
        spread = (centred**2).sum()
        return float((k - 1) * (centred.sum(axis=0) ** 2).sum() / spread) if spread else 0.0

    @property
    def p_value(self) -> float:
        """For the null hypothesis that all miners rank alike."""
        return float(chdtrc(len(self.miners) - 1, self.statistic))

    @cached_property
    def critical_difference(self) -> float:
        """How far two mean ranks must be apart to differ at 5%, by Nemenyi's test."""
        from scipy.stats import studentized_range

        if not self.is_testable:
            return np.nan
        n, k = self.ranks.shape
        return float(studentized_range.ppf(1 - LEVEL, k, np.inf) * np.sqrt(k * (k + 1) / (12 * n)))

    def table(self) -> pl.DataFrame:
        """A row per miner, best first: `miner` and `mean_rank`."""
        means = pl.DataFrame({"miner": self.miners, "mean_rank": self.ranks.mean(axis=0)})
        return means.sort("mean_rank", "miner")

    def cliques(self) -> list[tuple[str, ...]]:
        """The largest sets of miners that the tests can't tell apart."""
        names, means = (column.to_list() for column in self.table())
        reach = self.critical_difference if self.p_value <= LEVEL else np.inf
        stops = np.searchsorted(means, np.add(means, reach)).tolist()
        return [
            tuple(names[first:stop])
            for first, stop in enumerate(stops)
            if stop - first > 1 and stop not in stops[:first]
        ]

    def summary(self) -> str:
        if not self.is_testable:
            return f"Ranks by {self.by}. Friedman's test needs two datasets and two miners."
        test = (
            f"Friedman's test on {self.by} over {len(self.ranks)} datasets "
            f"(χ² = {self.statistic:.1f}, p = {self.p_value:.2g})"
        )
        if self.p_value > LEVEL:
            return f"{test} can't tell the miners apart."
        return (
            f"{test} says that the miners differ. "
            f"Two of them do if their mean ranks are {self.critical_difference:.2f} apart."
        )

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The critical-difference plot: a bar joins miners that can't be told apart."""
        return plot_ranks(self, ax)
