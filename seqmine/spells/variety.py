"""How varied each sequence is: its entropy, turbulence and complexity."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, pack
from seqmine.data.counting import Counts
from seqmine.data.strata import strata
from seqmine.errors import counted, unknown
from seqmine.runtime import Tabular
from seqmine.spells.cells import entropies, ratio
from seqmine.spells.grouped import Grouped
from seqmine.spells.plots import draw_histograms
from seqmine.spells.runs import Spells, find
lazy from seqmine.spells._kernels import count_subsequences

_MEASURES = ("length", "states", "changes", "entropy", "turbulence", "complexity")


@dataclass(frozen=True, eq=False, repr=False)
class Indicators(Tabular):
    """What `indicators` returns."""

    _grouped: Grouped
    _table: pl.DataFrame
    _counted: pl.DataFrame  # the rows of the sequences that count

    def table(self) -> pl.DataFrame:
        """A row per `sequence`, in the data's order, and with `by` its `group`.

        The columns are its `length`, its distinct `states`, its `changes` of state, and its
        `entropy`, `turbulence` and `complexity`, which are null if it has no events.
        """
        return self._table

    def means(self) -> pl.DataFrame:
        """The weighted means of the indicators and the number of `sequences`, a row per group."""
        groups, weights = self._grouped.groups.codes, self._grouped.data.weights
        totals = np.bincount(groups, weights)
        means = {
            name: np.bincount(groups, weights * self._counted[name].to_numpy()) / totals
            for name in _MEASURES
        }
        return self._grouped.table(np.arange(len(totals)), sequences=np.bincount(groups), **means)

    def summary(self) -> str:
        """The means over all sequences."""
        data = self._grouped.data
        means = ", ".join(
            f"{name} {np.average(self._counted[name].to_numpy(), weights=data.weights):.3g}"
            for name in _MEASURES[2:]
        )
        return f"The means of {counted(len(data), 'sequence')}{self._grouped.weighting}: {means}."

    def plot(self, indicator: str = "complexity", *, ax: Any = None) -> Axes:
        """A weighted histogram of one indicator, with a panel per group."""
        if indicator not in _MEASURES:
            raise unknown("indicator", indicator, _MEASURES)
        return draw_histograms(self._grouped, self._counted[indicator], ax)


def indicators(data: AnyData, *, by: Any = None) -> Indicators:
    """For each sequence, its changes of state, entropy, turbulence and complexity.

    Parameters
    ----------
    data : Sequences or Scan
        With a state per step. A scan is loaded into memory.
    by : str or list, optional
        An attribute, or a label for each sequence. Each group has its own `means()`.

    Returns
    -------
    Indicators

    Notes
    -----
    The entropy is that of the time in each state, over the logarithm of the number of states in
    the data. Complexity is √(entropy · changes / (length - 1)). Elzinga's turbulence is
    log₂(φ · (s²max + 1) / (s² + 1)), where φ counts the distinct subsequences of the spells'
    states, s² is the variance of their durations, and s²max the most that it could be.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> found = indicators(Sequences.from_lists(["aaaa", "abab"]))
    >>> found.table().select("changes", "entropy", "complexity").rows()
    [(0, 0.0, 0.0), (3, 1.0, 1.0)]
    """
    spells = find(data)
    data, n = spells.data, len(spells.data.alphabet)
    grouped = Grouped.of(data, by, "Finding indicators", whole_rows=True)
    times = Counts.of(pack(spells.sequence_index, spells.codes, n), spells.durations)
    owners, changes = times.keys // n, np.maximum(spells.lengths - 1, 0)
    entropy = entropies(owners, times.weights, n, len(data))
    measures = {
        "entropy": entropy,
        "turbulence": _turbulence(spells),
        "complexity": np.sqrt(entropy * ratio(changes, data.lengths - 1)),
    }
    table = pl.DataFrame(
        {
            "sequence": data.id_column,
            **({} if by is None else {"group": strata(data, by).column().cast(pl.String)}),
            "length": data.lengths,
            "states": np.bincount(owners, minlength=len(data)),
            "changes": changes,
            **measures,
        }
    ).with_columns(pl.when(pl.col("length") > 0).then(pl.col(*measures)))
    return Indicators(grouped, table, table.filter((data.lengths > 0) & (data.weights > 0)))


def _turbulence(spells: Spells) -> np.ndarray:
    data, owners, n_spells = spells.data, spells.sequence_index, spells.lengths
    subsequences = np.empty(len(data))
    unseen = np.full(len(data.alphabet), -np.inf)
    count_subsequences(spells.codes, spells.offsets, unseen, subsequences)
    mean = ratio(data.lengths, n_spells)
    variance = ratio(
        np.bincount(owners, (spells.durations - mean[owners]) ** 2, len(data)), n_spells
    )
    # The variance is greatest when all spells but one last a single step.
    most = np.maximum(n_spells - 1, 0) * (mean - 1) ** 2
    return subsequences + np.log2((most + 1) / (variance + 1))
