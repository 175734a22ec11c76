"""Sequences as spells: each run of one state, with its start and its duration."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, Sequences, in_memory, offsets_of
from seqmine.data.preparing.events import starts_of_spells
from seqmine.errors import counted
from seqmine.io.layouts.wide import GAP
from seqmine.plotting import index_plot
from seqmine.runtime import Tabular


@dataclass(frozen=True, eq=False, repr=False)
class Spells(Tabular):
    """What `find` returns. Sequence `i` has the spells `offsets[i]:offsets[i + 1]`.

    Attributes
    ----------
    data : Sequences
        The sequences with a state per step.
    offsets : array of int
        The index of each sequence's first spell, and then the number of spells.
    events : array of int
        Per spell, the index of its first event in `data`.
    codes : array of int
        Per spell, the code of its state in `data.alphabet`.
    durations : array of int
        Per spell, its number of steps.
    """

    data: Sequences
    offsets: np.ndarray
    events: np.ndarray
    codes: np.ndarray
    durations: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def lengths(self) -> np.ndarray:
        """Per sequence, its number of spells."""
        return np.diff(self.offsets)

    @property
    def sequence_index(self) -> np.ndarray:
        """Per spell, the index of its sequence."""
        return np.repeat(np.arange(len(self.data)), self.lengths)

    @property
    def is_censored(self) -> np.ndarray:
        """Per spell, whether its end is unknown: it is its sequence's last, or a gap follows."""
        censored = np.roll(self.codes, -1) == self.data.alphabet.encode([GAP])[0]
        censored[self.offsets[1:][self.lengths > 0] - 1] = True
        return censored

    def table(self) -> pl.DataFrame:
        """A row per spell: `sequence`, `state`, `start`, `end`, `duration` and `censored`.

        `start` and `end` are its first and last step. Weights follow as `weight`.
        """
        starts, owners = self.data.steps[self.events], self.sequence_index
        table = pl.DataFrame(
            {
                "sequence": self.data.id_column.gather(owners),
                "state": self.data.alphabet.column("state", self.codes),
                "start": starts,
                "end": starts + self.durations - 1,
                "duration": self.durations,
                "censored": self.is_censored,
                "weight": self.data.weights[owners],
            }
        )
        return table.drop("weight") if self.data.weight is None else table

    def plot(self, **options: Any) -> Axes:
        """A row per sequence. The options are those of `index_plot`."""
        return index_plot(self.data, **options)

    def summary(self) -> str:
        """How many spells there are."""
        return f"{counted(len(self), 'spell')} in {counted(len(self.data), 'sequence')}."


def find(data: AnyData) -> Spells:
    """The spells of each sequence: its runs of one state.

    Parameters
    ----------
    data : Sequences or Scan
        With a state per step. A scan is loaded into memory.

    Returns
    -------
    Spells

    Examples
    --------
    >>> spells = find(Sequences.from_lists(["aaab", "bb"]))
    >>> spells.table().select("sequence", "state", "start", "duration").rows()
    [(0, 'a', 0, 3), (0, 'b', 3, 1), (1, 'b', 0, 2)]
    """
    data = in_memory(data, "Listing spells")
    first = starts_of_spells(data)
    events = np.flatnonzero(first)
    durations = np.diff(events, append=data.n_events)
    return Spells(data, offsets_of(first)[data.offsets], events, data.codes[events], durations)
