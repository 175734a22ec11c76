"""Subgroups as found, each with an explanation."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import Alphabet
from seqmine.data.weighting import weighting_note
from seqmine.errors import InputError, unknown
from seqmine.evidence import Cells
from seqmine.evidence.contrasts import Contrast
from seqmine.evidence.verdicts import ALPHA
from seqmine.runtime import Tabular
from seqmine.subgroups import plots
from seqmine.subgroups.descriptions import Description
from seqmine.subgroups.quality import effective_counts

_CLOSE = 0.5  # of the highest deviance. What is more likely is easier to picture than what is less.


@dataclass(frozen=True, eq=False, repr=False)
class Subgroup(Tabular):
    """A description, with the number of transitions that it covers, and how those differ."""

    description: Description
    size: int
    quality: float
    p_value: float | None
    remark: str
    _n_transitions: int
    _alphabet: Alphabet
    _count_sides: Callable[[], list[Cells]]

    def summary(self) -> str:
        share = self.size / self._n_transitions
        return f"{self.description} ({self.size:,} transitions, {share:.0%}): {self.sentence()}."

    def sentence(self) -> str:
        """The transition that differs most surely, in words, or a raised one that comes close."""
        table = self.table().filter(pl.col("probability") != pl.col("rest_probability"))
        words = "no single transition is more likely"
        if table.height:
            is_close = pl.col("deviance") >= _CLOSE * pl.col("deviance").max()
            raised = table.filter(is_close, pl.col("probability") > pl.col("rest_probability"))
            words = Contrast(1, *(raised if raised.height else table).row(0)[:4]).sentence()
            by_chance = table.height * math.erfc(math.sqrt(table["deviance"][0] / 2))  # χ², 1 df
            if self.p_value is not None and self.p_value <= ALPHA < by_chance:
                words = f"no single transition differs beyond chance, but for instance {words}"
        return f"{self.remark}; {words}" if self.remark else words

    def table(self) -> pl.DataFrame:
        """Each transition in the subgroup and in the rest, those that differ most surely first.

        `deviance` is the G statistic of the two counts against their sources' other transitions.
        The rest leaves out transitions for which an attribute of the description is missing.
        With weights, the counts are those of the sample, and all else is weighted.
        """
        return self._differences

    @cached_property
    def _differences(self) -> pl.DataFrame:
        cells, *weighed = self._count_sides()
        pairs, pair = cells.regrouped(None, len(self._alphabet))

        def by_side(sides: Cells) -> np.ndarray:
            """Two rows of pairs: the subgroup's, and the rest's."""
            return np.array([np.bincount(pair, sides.count * (sides.group == g)) for g in (1, 0)])

        counts = effective = by_side(cells)
        if weighed:
            sums, squares = map(by_side, weighed)
            effective = effective_counts(sums, squares, pairs.row_starts)
        sizes = np.array([pairs.per_cell(np.add.reduceat(n, pairs.row_starts)) for n in effective])
        fits = _fit(effective, sizes).sum(axis=0) - _fit(effective.sum(axis=0), sizes.sum(axis=0))
        shares = effective / np.where(sizes > 0, sizes, 1)
        table = pl.DataFrame(
            {
                "source": self._alphabet.column("", pairs.source),
                "target": self._alphabet.column("", pairs.target),
                "probability": shares[0],
                "rest_probability": shares[1],
                "count": counts[0].astype(np.int64),
                "rest_count": counts[1].astype(np.int64),
                "deviance": np.maximum(2 * fits, 0).round(9),
            }
        )
        compared = table.filter(sizes.min(axis=0) > 0)
        return compared.sort("deviance", descending=True, maintain_order=True)

    def plot(self, kind: str = "heatmap", *, ax: Axes | None = None) -> Axes:
        """The differences in probability from the rest, as a "heatmap" or a "graph"."""
        drawings = {"heatmap": plots.heatmap, "graph": plots.graph}
        if kind not in drawings:
            raise unknown("kind of plot", kind, drawings)
        if self.table().is_empty():
            raise InputError("The subgroup shares no source state with the rest to draw.")
        return drawings[kind](self.table(), str(self.description), ax)


def _fit(hits: np.ndarray, tries: np.ndarray) -> np.ndarray:
    """The highest binomial log likelihood."""
    xlogx = [n * np.log(np.where(n > 0, n, 1)) for n in (hits, tries - hits, tries)]
    return xlogx[0] + xlogx[1] - xlogx[2]


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups(Tabular):
    """The subgroups, best first. `reason` says why there are none, if so."""

    subgroups: tuple[Subgroup, ...]
    measure: str
    n_candidates: int
    set_aside: Mapping[str, str] = field(default_factory=dict)
    reason: str = ""
    weight: str | None = None

    def __len__(self) -> int:
        return len(self.subgroups)

    def __iter__(self) -> Iterator[Subgroup]:
        return iter(self.subgroups)

    def __getitem__(self, index: int) -> Subgroup:
        return self.subgroups[index]

    def table(self) -> pl.DataFrame:
        """A row per subgroup: `description`, `size` in transitions, `quality` and `p_value`."""
        rows = [(str(s.description), s.size, s.quality, s.p_value) for s in self]
        schema = {"description": str, "size": int, "quality": float, "p_value": float}
        return pl.DataFrame(rows, schema, orient="row")

    def summary(self) -> str:
        return " ".join([self.headline(), *self.notes()])

    def headline(self) -> str:
        if not self.subgroups:
            return f"No subgroups: {self.reason}."
        words = f"The best {len(self):,} of {self.n_candidates:,} descriptions, by {self.measure}."
        if self[0].p_value is None:
            return words
        if clear := sum((subgroup.p_value or 1) <= ALPHA for subgroup in self):
            return f"{words} With p ≤ {ALPHA}, allowing for the search: {clear:,}."
        return f"{words} None stands out from what the same search finds by chance."

    def notes(self) -> list[str]:
        """A sentence for each reason for which attributes are set aside, and one on weights."""
        names: dict[str, list[str]] = {}
        for name, reason in self.set_aside.items():
            names.setdefault(reason, []).append(name)
        lines = [f"Set aside: {', '.join(found)} ({reason})." for reason, found in names.items()]
        return lines + weighting_note(self.weight, "Probabilities and qualities")

    def plot(self, kind: str = "heatmap", *, ax: Axes | None = None) -> Axes:
        """The plot of the best subgroup."""
        if not self.subgroups:
            raise InputError(f"There is nothing to draw: {self.reason}.")
        return self[0].plot(kind, ax=ax)
