"""Association rules: baskets that hold these items also hold those."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import Alphabet, AnyData, Label, flag, text
from seqmine.errors import InputError, counted, whole_number
from seqmine.runtime import Tabular
from seqmine_rules.lattice import Lattice, Splits, checked_length, frequent
from seqmine_rules.settings import MAX_RULES, within
from seqmine_rules.transactions import Baskets, as_baskets

Side = Label | list[Any] | set[Any]  # an item, or several

_USUAL_ITEMSETS = 1000  # set the default support: a first look that is quick on any data


class Rule(NamedTuple):
    antecedent: frozenset[Label]
    consequent: frozenset[Label]
    support: int
    confidence: float
    lift: float

    def __str__(self) -> str:
        return f"{text(self.antecedent)} ⇒ {text(self.consequent)}"


@dataclass(frozen=True, eq=False, repr=False)
class Rules(Tabular):
    """Rules by falling lift, then confidence and support."""

    lattice: Lattice
    splits: Splits
    min_count: int
    min_confidence: float
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        found: sm.patterns.Patterns,
        min_confidence: float,
        max_rules: int,
        wanted: np.ndarray | None = None,
    ) -> Rules:
        """The rules of all the itemsets, or of those under the mask `wanted`."""
        lattice = Lattice.of(found)
        wholes = np.arange(len(found)) if wanted is None else np.flatnonzero(wanted)
        splits = lattice.splits(wholes, min_confidence, max_rules)
        unranked = cls(lattice, splits, found.min_count, min_confidence)
        keys = unranked._measures().with_columns(order=pl.Series(splits.whole))
        keys = keys.with_columns(side=pl.Series(splits.antecedent))
        by = ["lift", "confidence", "order", "side"]  # Itemsets come by falling support.
        order = keys.select(pl.arg_sort_by(by, descending=[True, True, False, False]))
        return unranked.take(order.to_series().to_numpy())

    def __len__(self) -> int:
        return len(self.splits.whole)

    def __getitem__(self, row: int) -> Rule:
        return next(iter(self.take(np.array([range(len(self))[row]]))))

    def __iter__(self) -> Iterator[Rule]:
        sides = (map(self.lattice.labels, side) for side in self.splits[1:])
        for before, after, measures in zip(*sides, self._measures().iter_rows(), strict=True):
            yield Rule(before, after, *measures)

    def take(self, chosen: np.ndarray) -> Rules:
        """The rules at these indices, or under a mask."""
        return replace(self, splits=self.splits.take(chosen))

    def index(self, antecedent: Side, consequent: Side) -> int:
        """The row of the rule with these sides, or -1."""
        before, after = (self.lattice.index(self.codes(side)) for side in (antecedent, consequent))
        same = (self.splits.antecedent == before) & (self.splits.consequent == after)
        return int(same.argmax()) if same.any() else -1

    def codes(self, side: Side) -> np.ndarray:
        """The codes of one item, or of a collection of items."""
        items: Any = side if isinstance(side, list | set | frozenset | tuple) else [side]
        alphabet = Alphabet(self.lattice.states)
        return np.unique([alphabet.code(item, "item") for item in items])

    @property
    def supports(self) -> np.ndarray:
        return self.lattice.supports[self.splits.whole]

    def _measures(self) -> pl.DataFrame:
        both, before, after = (self.lattice.supports[side] for side in self.splits)
        lift = both * self.lattice.n_baskets / (before * after)
        return pl.DataFrame({"support": both, "confidence": both / before, "lift": lift})

    def table(self) -> pl.DataFrame:
        """Columns: antecedent, consequent (lists of items), support (baskets), confidence, lift."""
        before, after = map(self.lattice.column, self.splits[1:])
        return pl.DataFrame({"antecedent": before, "consequent": after}).hstack(self._measures())

    def summary(self) -> str:
        return (
            f"{counted(len(self), 'rule')} in at least {self.min_count:,} of "
            f"{counted(self.lattice.n_baskets, 'basket')}, with a confidence of at least "
            f"{self.min_confidence:g}."
        )

    def plot(self, top: int = 20, *, ax: Axes | None = None) -> Axes:
        """The first rules' confidence as bars, against the consequent's share of all baskets."""
        shown = self.take(np.arange(min(whole_number("top", top, 1), len(self))))
        confidence, lift = shown._measures().select("confidence", "lift")
        names = map(str, shown)
        ax = sm.patterns.draw_bars(names, confidence, confidence / lift, "in all baskets", ax)
        ax.set_xlabel("confidence")
        return ax


def rules(
    data: AnyData | Baskets,
    min_count: int | None = None,
    *,
    min_fraction: float | None = None,
    min_confidence: float = 0.5,
    max_length: int | None = None,
    max_rules: int = MAX_RULES,
) -> Rules:
    """The association rules of baskets: those that hold these items also hold those.

    Parameters
    ----------
    data : Sequences or Baskets
        Sequences are cut into baskets as `baskets` does by default.
    min_count, min_fraction : optional
        The least support, in baskets or as a share. With neither, that of the 1,000th most frequent
        set of several items.
    min_confidence : float
        The least share of the antecedent's baskets that hold the consequent.
    max_length : int, optional
        The most items on both sides together.
    max_rules : int
        Past this many rules, it raises an `InputError`.

    Returns
    -------
    Rules
        By falling lift.

    Examples
    --------
    >>> rule = rules(sm.Sequences.from_lists(["ab", "ab", "a", "c"]), min_count=2)[0]
    >>> str(rule), rule.support, rule.confidence, round(rule.lift, 2)
    ('b ⇒ a', 2, 1.0, 1.33)
    """
    confidence, longest = within("min_confidence", min_confidence), checked_length(max_length)
    most, baskets = whole_number("max_rules", max_rules, 1), as_baskets(data)
    least, notes = support_for(baskets, min_count, min_fraction, longest)
    return replace(Rules.of(frequent(baskets, least, longest), confidence, most), notes=notes)


def support_for(
    baskets: Baskets, min_count: int | None, min_fraction: float | None, max_length: int | None
) -> tuple[int, tuple[str, ...]]:
    """The least support, and the baskets' notes with one more if it was not the user's choice."""
    if np.diff(baskets.offsets).max(initial=0) < 2:
        raise InputError(
            "No basket has two different items, so there are no rules. Name the column that a "
            f"basket's items share with {flag('basket')}, or see {flag('per')}."
        )
    if min_count is not None or min_fraction is not None:
        return sm.patterns.least_support(baskets.sequences, min_count, min_fraction), baskets.notes
    best = sm.patterns.top_k(
        baskets.sequences, _USUAL_ITEMSETS, min_count=2, min_length=2, max_length=max_length
    )
    note = f"With no support given, this uses {best.min_count:,}: see {flag('min_count')}."
    return best.min_count, (*baskets.notes, note)
