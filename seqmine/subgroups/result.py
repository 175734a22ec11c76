"""Subgroups as found, each with an explanation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from seqmine.data import Alphabet
from seqmine.errors import InputError, unknown
from seqmine.evidence import Cells
from seqmine.evidence.contrasts import Contrast
from seqmine.evidence.verdicts import LEVEL
from seqmine.runtime import Tabular
from seqmine.subgroups import plots
from seqmine.subgroups.descriptions import Description

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
    _count_sides: Callable[[], Cells]

    def summary(self) -> str:
        share = self.size / self._n_transitions
        return f"{self.description} ({self.size:,} transitions, {share:.0%}): {self.sentence()}."

    def sentence(self) -> str:
        """The transition that is raised most surely, in words."""
        raised = self.table().filter(pl.col("probability") > pl.col("rest_probability"))
        words = "no single transition is more likely"
        if raised.height:
            words = Contrast(1, *raised.row(0)[:4]).sentence()
        return f"{self.remark}; {words}" if self.remark else words

    def table(self) -> pl.DataFrame:
        """Each transition in the subgroup and in the rest, those that differ most surely first.

        `deviance` is the G statistic of the two counts against their sources' other transitions.
        The rest leaves out transitions for which an attribute of the description is missing.
        """
        return self._differences

    @cached_property
    def _differences(self) -> pl.DataFrame:
        sides = self._count_sides()
        pairs, pair = sides.regrouped(None, len(self._alphabet))
        count = np.bincount(pair, sides.count * sides.group).astype(np.int64)
        inside = pairs.per_cell(np.add.reduceat(count, pairs.row_starts))
        total = pairs.per_cell(pairs.row_totals)
        fits = _fit(count, inside) + _fit(pairs.count - count, total - inside)
        table = pl.DataFrame(
            {
                "source": self._alphabet.column("", pairs.source),
                "target": self._alphabet.column("", pairs.target),
                "probability": count / np.maximum(inside, 1),
                "rest_probability": (pairs.count - count) / np.maximum(total - inside, 1),
                "count": count,
                "rest_count": pairs.count - count,
                "deviance": np.maximum(2 * (fits - _fit(pairs.count, total)), 0),
            }
        )
        compared = table.filter((inside > 0) & (inside < total))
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
    xlogx = [n * np.log(np.maximum(n, 1)) for n in (hits, tries - hits, tries)]
    return xlogx[0] + xlogx[1] - xlogx[2]


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups(Tabular):
    """The subgroups, best first. `reason` says why there are none, if so."""

    subgroups: tuple[Subgroup, ...]
    measure: str
    n_candidates: int
    set_aside: Mapping[str, str] = field(default_factory=dict)
    reason: str = ""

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
        if clear := sum((subgroup.p_value or 1) <= LEVEL for subgroup in self):
            return f"{words} With p ≤ {LEVEL}, allowing for the search: {clear:,}."
        return f"{words} None stands out from what the same search finds by chance."

    def notes(self) -> list[str]:
        """A sentence for each reason for which attributes are set aside."""
        names: dict[str, list[str]] = {}
        for name, reason in self.set_aside.items():
            names.setdefault(reason, []).append(name)
        return [f"Set aside: {', '.join(found)} ({reason})." for reason, found in names.items()]

    def plot(self, kind: str = "heatmap", *, ax: Axes | None = None) -> Axes:
        """The plot of the best subgroup."""
        if not self.subgroups:
            raise InputError(f"There is nothing to draw: {self.reason}.")
        return self[0].plot(kind, ax=ax)
