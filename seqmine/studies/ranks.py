"""Mean ranks over datasets, with Friedman's test and Nemenyi's critical difference."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import chdtrc
lazy from matplotlib.axes import Axes
lazy from scipy.stats import studentized_range

from seqmine.errors import counted, listing, unknown
from seqmine.evidence.measures import RANKS
from seqmine.evidence.verdicts import ALPHA
from seqmine.runtime import Tabular
from seqmine.studies.cells import FAILED, OK
from seqmine.studies.plots import plot_ranks

# Whether more is better.
MEASURES = {
    **dict.fromkeys(("gain_bits", "log_evidence", "log_bayes_factor", *RANKS), True),
    "added_bits": True,
    **dict.fromkeys(("calibration_error", "seconds", "cpu_seconds", "memory_mb"), False),
}
CLEAR = 2  # standard errors that a miner must add, as for a 95% interval
_DECIMALS = 11  # Means that differ only by the order of a sum are tied.


@dataclass(frozen=True, eq=False, repr=False)
class Ranks(Tabular):
    """The miners' `ranks` on each dataset, as datasets × miners. 1 is the best.

    A rank is NaN where the miner didn't apply. The `unranked` miners were compared nowhere, and
    the `failing` ones come last somewhere because a cell failed.
    """

    by: str
    miners: tuple[str, ...]
    ranks: np.ndarray
    unranked: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()

    @classmethod
    def of(cls, cells: pl.DataFrame, by: str) -> Ranks:
        """Rank the means over the repeats, since splits of one dataset are not independent.

        A miner without a figure has no rank on that dataset. One with a failed cell comes last,
        or it would gain by failing on hard data. The rank r among m of the k miners counts as
        r (k + 1) / (m + 1), so that the middle of any field is worth the same.
        """
        if by not in MEASURES:
            raise unknown("measure", by, MEASURES)
        status, value = pl.col("status"), pl.col(by) * (-1 if MEASURES[by] else 1)
        mean = value.filter(status == OK).mean().round(_DECIMALS)
        if by == "added_bits":  # Most miners add exactly 0, and noise would rank one behind them.
            mean = mean * (mean.abs() > CLEAR * pl.col("added_se").mean().fill_null(np.inf))
        loss = pl.when((status == FAILED).any()).then(np.inf).otherwise(mean)
        everyone = cells["miner"].unique(maintain_order=True).to_list()
        means = cells.group_by("dataset", "miner", maintain_order=True).agg(loss=loss)
        field = pl.col("loss").count().over("dataset")
        is_contest = pl.col("loss").is_finite().any().over("dataset") & (
            field >= min(len(everyone), 2)
        )
        means = means.filter(is_contest).drop_nulls("loss")
        ranked = set(means["miner"])
        miners = tuple(miner for miner in everyone if miner in ranked)
        ranks = np.full((means["dataset"].n_unique(), len(miners)), np.nan)
        row, column, rank = means.select(
            pl.col("dataset").rle_id(),
            pl.col("miner").cast(pl.Enum(miners)).to_physical(),
            pl.col("loss").rank().over("dataset") * (len(miners) + 1) / (field + 1),
        )
        ranks[row.to_numpy(), column.to_numpy()] = rank.to_numpy().round(_DECIMALS)
        failing = means.filter(loss=np.inf)["miner"].unique(maintain_order=True)
        return cls(by, miners, ranks, tuple(m for m in everyone if m not in ranked), tuple(failing))

    @property
    def is_testable(self) -> bool:
        """Whether there are two datasets and two miners, at least."""
        return min(self.ranks.shape) > 1

    @property
    def n_datasets(self) -> np.ndarray:
        """Per miner, on how many datasets it has a rank."""
        return np.isfinite(self.ranks).sum(axis=0)

    @cached_property
    def _test(self) -> tuple[float, int]:
        """χ² and its degrees of freedom: sᵀ V⁺ s, for the miners' sums s of centred ranks.

        V is their covariance if each dataset's ranks are shuffled among the miners that have one.
        With no rank missing, this is Friedman's statistic, corrected for ties.
        """
        if not self.is_testable:
            return np.nan, 1
        present = np.isfinite(self.ranks)
        centred = np.where(present, self.ranks - (len(self.miners) + 1) / 2, 0)
        sizes, sums = present.sum(axis=1), centred.sum(axis=0)
        variances = (centred**2).sum(axis=1) / (sizes - 1)
        covariance = np.diag(variances @ present) - (present.T * variances / sizes) @ present
        solved, _, freedom, _ = np.linalg.lstsq(covariance, sums, rcond=10.0**-_DECIMALS)
        return float(sums @ solved), max(int(freedom), 1)

    @property
    def statistic(self) -> float:
        """Friedman's χ², corrected for ties and for missing ranks."""
        return self._test[0]

    @property
    def p_value(self) -> float:
        """For the null hypothesis that all miners rank alike."""
        statistic, freedom = self._test
        return float(chdtrc(freedom, statistic))

    @cached_property
    def _differences(self) -> np.ndarray:
        """Nemenyi's critical difference for each pair, from the numbers of their datasets."""
        k, shares = len(self.miners), 1 / self.n_datasets
        variances = k * (k + 1) / 12 * np.add.outer(shares, shares) / 2
        np.fill_diagonal(variances, 0)
        return studentized_range.ppf(1 - ALPHA, k, np.inf) * np.sqrt(variances)

    @property
    def critical_difference(self) -> float:
        """How far any two mean ranks must be apart to differ at 5%, by Nemenyi's test."""
        return float(self._differences.max()) if self.is_testable else np.nan

    @property
    def _means(self) -> np.ndarray:
        return np.nansum(self.ranks, axis=0) / self.n_datasets

    def table(self) -> pl.DataFrame:
        """A row per miner, best first: `miner` and `mean_rank`, which is null if it is unranked."""
        columns = self.miners + self.unranked, self._means.tolist() + [None] * len(self.unranked)
        means = pl.DataFrame(columns, {"miner": pl.String, "mean_rank": pl.Float64}, orient="col")
        return means.sort("mean_rank", "miner", nulls_last=True)

    def cliques(self) -> list[tuple[str, ...]]:
        """The largest sets of neighbours in the table that the tests can't tell apart."""
        order = np.lexsort((np.array(self.miners), self._means))
        limits = self._differences if self.p_value <= ALPHA else np.inf
        apart = (np.abs(np.subtract.outer(self._means, self._means)) > limits)[np.ix_(order, order)]
        cliques, stop = [], 0
        for first in range(len(order)):
            reached = stop
            while stop < len(order) and not apart[stop, first:stop].any():
                stop += 1
            if stop > max(reached, first + 1):
                cliques.append(tuple(self.miners[miner] for miner in order[first:stop]))
        return cliques

    def caveats(self) -> list[str]:
        """Sentences on the ranks that are missing, or that come from a failure."""
        partial = [
            f"{miner} on {n:,}"
            for miner, n in zip(self.miners, self.n_datasets.tolist(), strict=True)
            if n < len(self.ranks)
        ]
        of = counted(len(self.ranks), "dataset")
        sentences = (
            (partial, f"Ranked on only some of the {of}: {', '.join(partial)}."),
            (self.unranked, f"No figure to compare, so no rank: {listing(self.unranked)}."),
            (self.failing, f"Ranked last where a cell failed: {listing(self.failing)}."),
        )
        return [sentence for names, sentence in sentences if names]

    def summary(self) -> str:
        return " ".join([self._conclusion(), *self.caveats()])

    def _conclusion(self) -> str:
        if not self.is_testable:
            return f"Ranks by {self.by}. Friedman's test needs two datasets and two miners."
        test = (
            f"Friedman's test on {self.by} over {len(self.ranks)} datasets "
            f"(χ² = {self.statistic:.1f}, p = {self.p_value:.2g})"
        )
        if self.p_value > ALPHA:
            return f"{test} can't tell the miners apart."
        return (
            f"{test} says that the miners differ. "
            f"Two of them do if their mean ranks are {self.critical_difference:.2f} apart."
        )

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The critical-difference plot: a bar joins miners that can't be told apart."""
        means = dict(self.table().drop_nulls().iter_rows())
        words = "Too few datasets or miners for a test."
        if self.is_testable:
            words = (
                f"Friedman's p = {self.p_value:.2g} on {len(self.ranks)} datasets; "
                f"critical difference {self.critical_difference:.2f}."
            )
        return plot_ranks(means, self.cliques(), self.by, [words, *self.caveats()], ax)
