"""Where groups differ: each cell against the same transition in all other groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqmine.data import Alphabet, Label, text
from seqmine.data.wording import percent
from seqmine.evidence._kernels import fisher_below
from seqmine.evidence.cells import Cells
from seqmine.evidence.verdicts import ALPHA


@dataclass(frozen=True)
class Contrast:
    """A transition that is more likely in one group than in the others, or less."""

    group: Label
    source: Label
    target: Label
    inside: float
    outside: float

    def sentence(self, when: str = "", *, after: str | None = None) -> str:
        """Such as "after cart, help is 3.1 times as likely when plan = pro (31% against 10%)"."""
        opening = f"after {after or text(self.source)}, {text(self.target)}"
        clause = f" when {when}" if when else ""
        if self.outside < 1e-9:
            return f"{opening} follows{clause} ({percent(self.inside)} against never otherwise)"
        shares = f"{percent(self.inside)} against {percent(self.outside)}"
        if (ratio := self.inside / self.outside) < 1:
            return f"{opening} is less likely{clause} ({shares})"
        times = (
            f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}" if ratio >= 1.1 else f"{ratio:.2f}"
        )
        return f"{opening} is {times} times as likely{clause} ({shares})"


def two_by_two(cells: Cells, n_codes: int) -> np.ndarray:
    """Per cell: its count, its row's total, its pair's total, and its source's total."""
    pairs, pair = cells.regrouped(None, n_codes)
    totals = (cells.per_cell(cells.row_totals), pairs.count[pair])
    of_source = pairs.per_cell(pairs.row_totals)[pair]
    return np.column_stack([cells.count, *totals, of_source]).astype(np.float64)


@dataclass(frozen=True, eq=False)
class Contrasts:
    """The 2 × 2 table of each cell: its group against the rest, its target against the rest."""

    cells: Cells
    alphabet: Alphabet
    labels: Sequence[Label]

    @cached_property
    def tables(self) -> np.ndarray:
        return two_by_two(self.cells, len(self.alphabet))

    def differing_sources(self) -> np.ndarray:
        """The codes of sources in which some cell differs, by Fisher's test and Bonferroni."""
        tables = self.tables.round()
        tested = (tables[:, 1] < tables[:, 3]) & (tables[:, 2] < tables[:, 3])
        tables = tables[tested]
        # Rounded expected counts must still form a table.
        lowest = np.maximum(tables[:, 1] + tables[:, 2] - tables[:, 3], 0)
        tables[:, 0] = np.clip(tables[:, 0], lowest, tables[:, 1:3].min(axis=1))
        differs = np.zeros(len(tables), bool)
        fisher_below(tables, ALPHA / max(len(tables), 1), differs)
        return np.unique(self.cells.source[tested][differs])

    @cached_property
    def _surprise(self) -> np.ndarray:
        """Per cell, half the Poisson deviance of its count from what the pooled row expects."""
        count, row, column, total = self.tables.T
        expected = row * column / total
        return count * np.log(count / expected) - (count - expected)

    def strongest(self, allowed: np.ndarray | None = None) -> Contrast | None:
        """The cell, among the `allowed` ones, that is raised most surely."""
        count, row, column, total = self.tables.T
        raised = (row < total * (1 - 1e-9)) & (count * total > row * column)
        if allowed is not None:
            raised &= allowed
        if not raised.any():
            return None
        best, states = int(np.where(raised, self._surprise, -np.inf).argmax()), self.alphabet.labels
        return Contrast(
            self.labels[self.cells.group[best]],
            states[self.cells.source[best]],
            states[self.cells.target[best]],
            float(count[best] / row[best]),
            float(max(column[best] - count[best], 0) / (total[best] - row[best])),
        )
