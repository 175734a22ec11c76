"""The states at each step: their shares, and the entropy of those."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, pack, starts_of_runs
from seqmine.data.counting import Counts
from seqmine.errors import counted
from seqmine.plotting import distribution_plot
from seqmine.runtime import Tabular
from seqmine.spells.cells import entropies
from seqmine.spells.grouped import Grouped, step_names
from seqmine.spells.plots import draw_entropy


@dataclass(frozen=True, eq=False, repr=False)
class Distribution(Tabular):
    """What `distribution` returns."""

    _grouped: Grouped
    _table: pl.DataFrame

    def table(self) -> pl.DataFrame:
        """A row per `step` and `state` that occurs at it, and with `by` per `group`.

        `name` is the step's column in a panel, `sequences` a plain count, and `share` weighted.
        """
        return self._table

    def summary(self) -> str:
        """What the shares are taken from."""
        data = self._grouped.data
        sequences = counted(len(data), "sequence")
        return f"The states' shares at each step, of {sequences}{self._grouped.weighting}."

    def plot(self, **options: Any) -> Axes:
        """The shares, stacked. The options are those of `distribution_plot`."""
        by = self._grouped.groups.column() if self._grouped.has_groups else None
        return distribution_plot(self._grouped.data, by=by, **options)


@dataclass(frozen=True, eq=False, repr=False)
class Entropy(Tabular):
    """What `entropy` returns."""

    _grouped: Grouped
    _table: pl.DataFrame

    def table(self) -> pl.DataFrame:
        """A row per `step`, and with `by` per `group`: its `name`, `sequences` and `entropy`."""
        return self._table

    def summary(self) -> str:
        """The scale of the entropy."""
        data = self._grouped.data
        return (
            f"The entropy of the states at each step{self._grouped.weighting}: 0 if all sequences "
            f"are in one state, and 1 if they are spread evenly over all {len(data.alphabet):,}."
        )

    def plot(self, *, axis: Any = None, ax: Axes | None = None) -> Axes:
        """A line per group. The options are those of `index_plot`."""
        return draw_entropy(self._grouped, self._table, axis, ax)


def _by_step(grouped: Grouped) -> tuple[np.ndarray, np.ndarray, np.ndarray, Counts]:
    """The groups, steps and states that occur together, and their counts and weights."""
    data, steps = grouped.data, grouped.data.steps
    n_steps, n = int(steps.max()) + 1, len(data.alphabet)
    sections = pack(grouped.groups.codes.repeat(data.lengths), steps, n_steps)
    cells = Counts.of(pack(sections, data.codes, n), data.weights.repeat(data.lengths))
    groups, steps = np.divmod(cells.keys // n, n_steps)
    return groups, steps, cells.keys % n, cells


def distribution(data: AnyData, *, by: Any = None) -> Distribution:
    """The weighted share of each state at each step, among the sequences that have that step.

    Parameters
    ----------
    data : Sequences or Scan
        With a state per step. A scan is loaded into memory.
    by : str or list, optional
        An attribute, or a label for each sequence. Each group has its own shares.

    Returns
    -------
    Distribution

    Examples
    --------
    >>> from seqmine import Sequences
    >>> found = distribution(Sequences.from_lists(["ab", "bb"], weights=[3, 1]))
    >>> found.table().select("step", "state", "share").rows()
    [(0, 'a', 0.75), (0, 'b', 0.25), (1, 'b', 1.0)]
    """
    grouped = Grouped.of(data, by, "Finding the states' shares")
    groups, steps, codes, cells = _by_step(grouped)
    section = np.cumsum(starts_of_runs(groups) | starts_of_runs(steps)) - 1
    table = grouped.table(
        groups,
        step=steps,
        name=step_names(grouped.data.origin.step_names, steps),
        state=grouped.data.alphabet.column("state", codes),
        sequences=cells.counts,
        share=cells.weights / np.bincount(section, cells.weights)[section],
    )
    return Distribution(grouped, table)


def entropy(data: AnyData, *, by: Any = None) -> Entropy:
    """The entropy of the states' weighted shares at each step, over that of even shares.

    Parameters
    ----------
    data : Sequences or Scan
        With a state per step. A scan is loaded into memory.
    by : str or list, optional
        An attribute, or a label for each sequence. Each group has its own entropies.

    Returns
    -------
    Entropy
        `indicators` has the entropy within each sequence.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> entropy(Sequences.from_lists(["ab", "bb"])).table()["entropy"].to_list()
    [1.0, 0.0]
    """
    grouped = Grouped.of(data, by, "Finding entropies")
    groups, steps, _, cells = _by_step(grouped)
    first = starts_of_runs(groups) | starts_of_runs(steps)
    table = grouped.table(
        groups[first],
        step=steps[first],
        name=step_names(grouped.data.origin.step_names, steps[first]),
        sequences=np.add.reduceat(cells.counts, np.flatnonzero(first)),
        entropy=entropies(np.cumsum(first) - 1, cells.weights, len(grouped.data.alphabet)),
    )
    return Entropy(grouped, table)
