"""What the descriptions by group share: their input, their tables' first columns, and wording."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import AnyData, Data, Sequences, in_memory, quoted
from seqmine.data.strata import Strata, strata
from seqmine.errors import InputError, counted, flag


@dataclass(frozen=True)
class Grouped:
    """The sequences that count, which are those with an event and a weight, and their groups."""

    data: Sequences
    groups: Strata
    has_groups: bool
    weighting: str  # the end of a summary's sentence

    @classmethod
    def of(cls, data: AnyData, by: Any, purpose: str, *, whole_rows: bool = False) -> Grouped:
        data = in_memory(data, purpose)
        if whole_rows and data.origin.has_split_rows:
            raise InputError(
                f"{purpose} needs each row whole, but rows with gaps were split into pieces. "
                f"Give {flag('gaps', 'state')} or skip."
            )
        if data.ends is not None:
            raise InputError(
                f"{purpose} needs a state per step, but these events have ends. Make one with "
                f"seqmine.spells.expand (--expand-spells), or read with {flag('end', 'none')} to "
                "count each event as a step."
            )
        groups, weighting = strata(data, by), weighted_by(data)
        if n := np.count_nonzero(data.weights == 0):
            weighting += f" (without {counted(n, 'sequence')} of weight 0)"
        if not (counts := (data.lengths > 0) & (data.weights > 0)).any():
            raise InputError(f"{purpose} needs events, and these sequences have none that count.")
        if not counts.all():
            kept = np.flatnonzero(counts)
            left, codes = np.unique_inverse(groups.codes[kept])
            data, groups = (
                data.take(kept),
                Strata(codes, [groups.labels[g] for g in left], groups.name),
            )
        return cls(data, groups, by is not None, weighting)

    def table(self, groups: np.ndarray, **columns: Any) -> pl.DataFrame:
        """These columns, after the labels of `groups` if there are groups."""
        labels = pl.Series(self.groups.labels, dtype=pl.String).gather(groups)
        table = pl.DataFrame({"group": labels, **columns})
        return table if self.has_groups else table.drop("group")

    def split(self, table: pl.DataFrame) -> list[pl.DataFrame]:
        """The rows of each group."""
        return table.partition_by("group") if self.has_groups else [table]


def weighted_by(data: Data) -> str:
    """The end of a summary's sentence."""
    return "" if data.weight is None else f", weighted by {quoted(data.weight)}"


def step_names(names: Sequence[str], steps: np.ndarray) -> pl.Series:
    """The panel's column of each step, or else the step's number, as text."""
    if steps.max(initial=0) < len(names):
        return pl.Series(names, dtype=pl.String).gather(steps)
    return pl.Series(steps).cast(pl.String)
