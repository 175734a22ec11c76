"""Assign advertisements to the pages that may come next."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes
lazy from scipy.optimize import linear_sum_assignment

from seqmine.data import Alphabet, Label, text
from seqmine.errors import InputError, listing, unknown, whole_number
from seqmine.patterns import draw_bars
from seqmine.runtime import Tabular
from seqmine_incremental.ranking import Ranking

Ads = pl.DataFrame | Mapping[Any, float] | Iterable[Label]


@dataclass(frozen=True, eq=False, repr=False)
class Placements(Tabular):
    """Advertisements on pages, in the order of the pages' ranks."""

    rows: pl.DataFrame

    @property
    def expected_value(self) -> float:
        return float(self.rows["expected_value"].sum())

    def table(self) -> pl.DataFrame:
        """Columns: rank, page, probability, ad, value, expected_value. A bare page has no ad."""
        return self.rows

    def summary(self) -> str:
        return (
            f"Advertisements placed: {self.rows['ad'].count():,}. "
            f"Their expected value at the next step is {self.expected_value:.3g}."
        )

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Each placement's expected value as a bar."""
        placed = self.rows.drop_nulls("ad")
        ax = draw_bars(
            placed["ad"] + " on " + placed["page"], placed["expected_value"], None, "", ax
        )
        ax.set_xlabel("expected value: the page's probability × the advertisement's value")
        return ax


def assign_ads(ranking: Ranking, ads: Ads, *, slots: int = 1) -> Placements:
    """Place each ad at most once, and `slots` on a page, for the most Σ probability × value.

    Parameters
    ----------
    ranking : Ranking
        A visitor's next pages, from `PatternStore.rank`.
    ads : list, mapping or frame
        A list with the best first, whose values are then 1, 1/2, 1/3, …, or a mapping to values, or
        a table with the column `ad` and optionally `value` and `page`. A row with a page holds for
        that page only, and there it overrides a row without one.
    slots : int
        The most advertisements on a page.

    Returns
    -------
    Placements
        The ranking's pages with their advertisements.

    Examples
    --------
    >>> from seqmine_incremental import PatternStore
    >>> store = PatternStore(2, max_gap=1)
    >>> _ = store.add([["home", "cart"]] * 3)
    >>> placed = assign_ads(store.rank(["home"]), {"hats": 0.4, "shoes": 0.9})
    >>> placed.table().select("page", "ad").row(0)
    ('cart', 'shoes')
    """
    slots = whole_number("slots", slots, 1)
    names, values = _values(_offers(ads), Alphabet(ranking.pages))
    places = np.repeat(np.arange(len(ranking)), min(slots, len(names)))
    worth = values[places] * ranking.probabilities[places, None]
    taken, chosen = linear_sum_assignment(worth, maximize=True)
    placed = pl.DataFrame(
        {
            "rank": places[taken] + 1,
            "ad": names.column("ad", chosen),
            "value": values[places[taken], chosen],
            "expected_value": worth[taken, chosen],
        }
    ).filter(pl.col("value") > 0)
    rows = ranking.table().join(placed, on="rank", how="left")
    return Placements(rows.sort("rank", "value", "ad", descending=[False, True, False]))


def _offers(ads: Ads) -> list[tuple[str, Any, str]]:
    """Rows of an ad, its value, and its page or "" for any."""
    if isinstance(ads, pl.DataFrame):
        if "ad" not in ads.columns:
            raise unknown("column", "ad", ads.columns, "The table of advertisements")
        names = list(map(text, ads["ad"]))
        values, pages = ads.get_column("value", default=None), ads.get_column("page", default=None)
    else:
        names = [ads] if isinstance(ads, str) else list(map(text, ads))
        values, pages = ads.values() if isinstance(ads, Mapping) else None, None
    by_rank = {name: 1 / rank for rank, name in enumerate(dict.fromkeys(names), 1)}
    worth = map(by_rank.get, names) if values is None else values
    return list(
        zip(names, worth, [""] * len(names) if pages is None else map(text, pages), strict=True)
    )


def _values(offers: list[tuple[str, Any, str]], pages: Alphabet) -> tuple[Alphabet, np.ndarray]:
    """The ads, and each one's value on each page."""
    names = Alphabet(tuple(dict.fromkeys(name for name, _, _ in offers)))
    values, seen = np.zeros((len(pages), len(names))), set()
    for name, value, page in sorted(offers, key=lambda offer: bool(offer[2])):
        if not name or (name, page) in seen:
            raise InputError(f"An advertisement needs a name of its own, not {listing([name])}.")
        seen.add((name, page))
        number = _value(name, value)
        if not page:
            values[:, names.code(name)] = number
        elif (row := pages.encode([page])[0]) >= 0:
            values[row, names.code(name)] = number
    return names, values


def _value(name: str, value: Any) -> float:
    try:
        if 0 <= (number := float(value)) < np.inf:
            return number
    except TypeError, ValueError:
        pass
    raise InputError(f"The value of {name!r} must be a number of at least 0, not {value!r}.")
