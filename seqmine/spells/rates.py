"""Rates of transition between states, over all steps or at each."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import Alphabet, AnyData, Label, Sequences, pack, placed, tally
from seqmine.data.counting import Counts
from seqmine.data.weighting import weighing_something
from seqmine.errors import InputError, as_list, counted
from seqmine.runtime import Tabular
from seqmine.spells.cells import dense, ratio
from seqmine.spells.grouped import step_names, weighted_by
from seqmine.spells.plots import draw_rates, draw_rates_by_step


@dataclass(frozen=True, eq=False, repr=False)
class Rates(Tabular):
    """What `transition_rates` returns.

    Attributes
    ----------
    alphabet : Alphabet
        The states, in the order of the rows and columns of `matrix`.
    by_step : bool
        Whether each step has its own rates.
    """

    alphabet: Alphabet
    by_step: bool
    _cells: Counts
    _step_names: tuple[str, ...]
    _weighted_by: str

    @property
    def totals(self) -> np.ndarray:
        """The summed weights of the transitions: sources × targets, or steps × sources × targets.

        Step `t` holds those from `t` to `t + 1`, counted like `Sequences.steps`.
        """
        n = len(self.alphabet)
        n_steps = int(self._cells.keys.max(initial=-1)) // n**2 + 1
        return dense(self._cells, (n_steps, n, n) if self.by_step else (n, n))

    @property
    def matrix(self) -> np.ndarray:
        """The rates, in the shape of `totals`. The row of a state that is never a source is 0."""
        totals = self.totals
        return ratio(totals, totals.sum(axis=-1, keepdims=True))

    def table(self) -> pl.DataFrame:
        """A row per transition that occurs: `source`, `target`, `transitions` and `rate`.

        `transitions` is a plain count. By step, the source's `step` and its `name` come first.
        """
        keys, counts, weights = self._cells
        rows, targets = np.divmod(keys, len(self.alphabet))
        steps, sources = np.divmod(rows, len(self.alphabet))
        row = tally(rows, int(rows.max(initial=0)) + 1).inverse
        table = pl.DataFrame(
            {
                "step": steps,
                "name": step_names(self._step_names, steps),
                "source": self.alphabet.column("source", sources),
                "target": self.alphabet.column("target", targets),
                "transitions": counts,
                "rate": ratio(weights, np.bincount(row, weights)[row]),
            }
        )
        return table if self.by_step else table.drop("step", "name")

    def summary(self) -> str:
        """What the rates are taken from."""
        transitions = counted(self._cells.counts.sum(), "transition")
        where = "at each step" if self.by_step else "over all steps"
        return f"Rates {where}, from {transitions}{self._weighted_by}."

    def plot(
        self, *, states: Iterable[Label] | None = None, axis: Any = None, ax: Axes | None = None
    ) -> Axes:
        """A heat map of the changes or, by step, a line for each of the five commonest.

        `states` orders the heat map, and `axis` names the steps, as in `index_plot`.
        """
        if not len(self._cells.keys):
            raise InputError("There are no transitions to draw.")
        if self.by_step:
            return draw_rates_by_step(self.table(), self._step_names, axis, ax)
        codes = [] if states is None else map(self.alphabet.code, as_list(states))
        return draw_rates(self.table(), [self.alphabet.texts[code] for code in codes], ax)


def transition_rates(data: AnyData, *, by_step: bool = False, client: Any = None) -> Rates:
    """Of the sequences in a state that go on, the weighted share that is next in each state.

    Parameters
    ----------
    data : Sequences or Scan
        With a state per step.
    by_step : bool
        Whether each step has its own rates. In a panel, steps count from its first column.
    client : dask.distributed.Client, optional
        The cluster to work on.

    Returns
    -------
    Rates

    Examples
    --------
    >>> data = Sequences.from_lists(["aab", "abb"])
    >>> transition_rates(data).matrix.round(2).tolist()
    [[0.33, 0.67], [0.0, 1.0]]
    >>> transition_rates(data, by_step=True).matrix[0].tolist()
    [[0.5, 0.5], [0.0, 0.0]]
    """
    data = weighing_something(placed(data, client))
    cells = data.parts.map(_count, by_step).total(Counts.total)
    return Rates(data.alphabet, by_step, cells, data.origin.step_names, weighted_by(data))


def _count(part: Sequences, by_step: bool) -> Counts:
    events, sources, targets = part.transitions
    n = len(part.alphabet)
    rows = pack(part.steps[events], sources, n) if by_step else sources
    weights = np.repeat(part.weights, np.maximum(part.lengths - 1, 0))
    return Counts.of(pack(rows, targets, n), weights)
