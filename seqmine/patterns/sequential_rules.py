"""Rules "if this, then later that", cut from patterns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import Alphabet, Data, Label
from seqmine.data.weighting import weighting_note
from seqmine.errors import InputError, whole_number
from seqmine.patterns import export
from seqmine.patterns.coded import Coded
from seqmine.patterns.notation import arrows, labelled, spelled
from seqmine.patterns.plots import draw_bars
from seqmine.patterns.spells import spells_note
from seqmine.runtime import Tabular
from seqmine.runtime.files import PathLike

_MOST_ITEMS = 10**8  # in all candidate rules together


class Rule(NamedTuple):
    """Both sides hold labels, or frozensets of labels when the data has itemsets."""

    antecedent: tuple[Label, ...]
    consequent: tuple[Label, ...]
    support: int
    confidence: float
    lift: float

    def __str__(self) -> str:
        return f"{arrows(self.antecedent)} ⇒ {arrows(self.consequent)}"


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Tabular):
    """Rules by falling lift, then confidence and support."""

    data: Data
    min_confidence: float
    _antecedents: Coded
    _consequents: Coded
    _measures: pl.DataFrame

    def __len__(self) -> int:
        return self._measures.height

    def __getitem__(self, row: int) -> Rule:
        row = range(len(self))[row]
        before, after = (
            labelled(codes[offsets[row] : offsets[row + 1]].tolist(), *self._labels)
            for codes, offsets in (self._antecedents, self._consequents)
        )
        return Rule(before, after, *self._measures.row(row))

    def __iter__(self) -> Iterator[Rule]:
        return map(self.__getitem__, range(len(self)))

    @property
    def _labels(self) -> tuple[tuple[Label, ...], bool]:
        return self.data.states, self.data.has_itemsets

    @property
    def _sides(self) -> dict[str, Coded]:
        return {"antecedent": self._antecedents, "consequent": self._consequents}

    def table(self) -> pl.DataFrame:
        """Columns: antecedent, consequent, support, confidence, lift."""
        names = Alphabet(self.data.states).texts
        sides = {name: spelled(side, names) for name, side in self._sides.items()}
        return pl.DataFrame(sides).hstack(self._measures)

    def summary(self) -> str:
        words = (
            f"{len(self):,} rule{'' if len(self) == 1 else 's'} with a confidence of at least "
            f"{self.min_confidence:g}, in {len(self.data):,} sequences."
        )
        weighted = weighting_note(self.data.weight, "Confidence and lift")
        return " ".join([words, *weighted, *spells_note(self.data)])

    def plot(self, top: int = 20, *, ax: Axes | None = None) -> Axes:
        """The first rules' confidence as bars, against the consequent's share of all sequences."""
        shown = self._measures.head(whole_number("top", top, 1))
        names = [str(self[row]) for row in range(shown.height)]
        usual = shown["confidence"] / shown["lift"]
        ax = draw_bars(names, shown["confidence"], usual, "in all sequences", ax)
        ax.set_xlabel("confidence")
        return ax

    def save(self, path: PathLike) -> None:
        """Write a .csv, .tsv, .json, .parquet, .spmf or .dot file."""
        states, sides = self.data.states, self._sides.items()
        export.save_as(
            path,
            self.table,
            {".spmf": self._as_spmf, ".dot": self._as_dot},
            nested=lambda: [export.item_lists(f"{n}_items", side, states) for n, side in sides],
        )

    def _as_spmf(self) -> str:
        numbers = export.spmf_numbers(self.data.states)
        sides = (export.spmf_lines(side, numbers) for side in self._sides.values())
        line = pl.format("{} ==> {} #SUP: {} #CONF: {} #LIFT: {}\n", *sides, *self._measures)
        return export.spmf_header(self.data.states) + pl.select(line.str.join("")).item()

    def _as_dot(self) -> str:
        nodes: dict[tuple[Label, ...], int] = {}
        edges = [
            (
                nodes.setdefault(rule.antecedent, len(nodes)),
                nodes.setdefault(rule.consequent, len(nodes)),
                f"{rule.confidence:.0%}, lift {rule.lift:.2f}",
            )
            for rule in self
        ]
        return export.dot_graph("rules", map(arrows, nodes), edges)


def checked_confidence(value: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= value <= 1:
        raise InputError(f"min_confidence must lie between 0 and 1, not {value!r}.")
    return float(value)


class Sizes(NamedTuple):
    """Numbers of sequences, or their weights: of some patterns, of any others, and of all."""

    own: np.ndarray
    of: Callable[[Coded], np.ndarray]
    total: float


def rules_of(
    data: Data,
    patterns: Coded,
    supports: np.ndarray,
    sizes: Sizes,
    min_confidence: float,
) -> Rules:
    """Cut each pattern between any two events. Both sides are counted in all of the data."""
    least, (codes, offsets) = checked_confidence(min_confidence), patterns
    between = codes & 1 == 0
    between[offsets[:-1]] = False
    cuts = np.flatnonzero(between)
    owners = np.searchsorted(offsets, cuts, "right") - 1
    if patterns.lengths[owners].sum() > _MOST_ITEMS:
        raise InputError(
            f"These patterns give {len(cuts):,} rules, with more than {_MOST_ITEMS:,} items in "
            "all. Raise the support, set max_length, or take the rules of fewer patterns."
        )
    prefixes, prefix = patterns.cut(offsets[owners], cuts)
    confidence = sizes.own[owners] / sizes.of(prefixes)[prefix]
    kept = np.flatnonzero(confidence >= least * (1 - 1e-10))
    owners, prefix, confidence = owners[kept], prefix[kept], confidence[kept]
    suffixes, suffix = patterns.cut(cuts[kept], offsets[owners + 1])
    lift = confidence * sizes.total / sizes.of(suffixes)[suffix]
    order = np.lexsort((-supports[owners], -confidence, -lift.round(12)))
    measures = pl.DataFrame({"support": supports[owners], "confidence": confidence, "lift": lift})
    return Rules(
        data, least, prefixes.take(prefix[order]), suffixes.take(suffix[order]), measures[order]
    )
