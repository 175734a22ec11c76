"""The contexts and times that are typical of each place, and search by them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import bdtrc, ndtr
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import Alphabet, AnyData, Label, pack, tally, text, unweighted
from seqmine.errors import InputError, counted, listing, unknown, whole_number
from seqmine.runtime import Tabular, parallel_map
from seqmine_events.facets import Facet, Hierarchy, attribute, one_or_more, term, time_slots
from seqmine_events.places.clusters import Clusters, cluster, draw_lifts

_MAX_VALUES = 50  # An attribute with more values is likelier an id or free text than a context.
_MIN_UNITS = 20  # With fewer, a variance clustered by unit is itself too uncertain to use.
_MAX_TERMS = 16
_SCHEMA = {
    **dict.fromkeys(("place", "facet", "value"), pl.String),
    "count": pl.Int64,
    **dict.fromkeys(("share", "lift", "p_value"), pl.Float64),
}


def annotate(
    data: AnyData,
    place: str = "state",
    *,
    context: str | Iterable[str] | None = None,
    calendar: str | Iterable[str] | None = None,
    hierarchy: Hierarchy = None,
    place_hierarchy: Hierarchy = None,
    min_lift: float = 1.2,
    alpha: float = 0.01,
) -> Places:
    """The contexts and time slots that are typical of each place.

    Parameters
    ----------
    data : Sequences
        Events with a place, and with dates or a context.
    place : str
        An attribute, or the state.
    context : str or list, optional
        Attributes. By default the state if that is not the place, and every attribute that is text
        or a flag and has at most 50 values.
    calendar : str or list, optional
        Of "hour", "day" and "month". By default the first two.
    hierarchy, place_hierarchy : dict or str, optional
        Each label's parent, or the separator of the levels, for the first context and the place.
    min_lift : float
        The least ratio of a share at a place to the overall one.
    alpha : float
        Bounds the chance of any finding in random data.

    Returns
    -------
    Places
        The typical pairs, with `search` and `clusters`.

    Examples
    --------
    >>> visits = sm.Sequences.from_lists(
    ...     [["pub"], ["park"]] * 40, attributes={"weather": ["rain", "sun"] * 40}
    ... )
    >>> sorted(annotate(visits).table().select("place", "value").rows())
    [('park', 'sun'), ('pub', 'rain')]
    """
    if not (isinstance(alpha, Real) and 0 < alpha <= 1):
        raise InputError(f"alpha must be above 0 and at most 1, not {alpha!r}.")
    if not (isinstance(min_lift, Real) and min_lift >= 1):
        raise InputError(f"min_lift must be at least 1, not {min_lift!r}.")
    data = unweighted(data, "Annotating places")
    places = attribute(data, place, place_hierarchy)
    contexts = _contexts(data, place) if context is None else one_or_more(context)
    if hierarchy is not None and not contexts:
        raise InputError("A hierarchy needs a context. For places, give a hierarchy of places.")
    scales = () if data.clock is None else ("hour", "day")
    facets = {n: attribute(data, n, None if i else hierarchy) for i, n in enumerate(contexts)}
    for scale in one_or_more(scales if calendar is None else calendar):
        facets[f"{scale} of time" if scale in facets else scale] = time_slots(data, scale)
    if not facets:
        raise InputError(
            "Annotating places needs dates or a context, and this data has neither. Name a time "
            "column when reading, or an attribute as the context or the place."
        )
    units = data.unit_index[data.sequence_index[data.item_events]]
    everyone = _Visitors.of(places, units, places.leaves >= 0)
    tables = parallel_map(lambda name: _tested(everyone, name, facets[name]), facets)
    n_tests = len(places.names) * sum(len(facet.names) for facet in facets.values())
    cells = pl.concat(list(tables)).with_columns((pl.col("p_value") * n_tests).clip(0, 1))
    typical = cells.filter(pl.col("lift") >= min_lift, pl.col("p_value") < alpha)
    # By deviance, a common context with a fair lift outranks a rare one with a high lift.
    weight = pl.col("count") * (pl.col("lift").log() - 1 + 1 / pl.col("lift"))
    typical = typical.sort(-weight, "place", "facet", "value")
    return Places(places, facets, cells, typical)


def _contexts(data: sm.Sequences, place: str) -> list[str]:
    columns = [*data.sequence_attributes, *data.event_attributes, *data.item_attributes]
    kinds = pl.String | pl.Categorical | pl.Enum | pl.Boolean
    labels = [column for column in columns if isinstance(column.dtype, kinds)]
    names = [column.name for column in labels if 1 < column.n_unique() <= _MAX_VALUES]
    is_state = place in ("state", data.origin.columns.get("state"))
    return [name for name in ([] if is_state else ["state"]) + names if name != place]


class _Visitors(NamedTuple):
    """A visitor is a unit at a place. An item has a row for its place and for each one above."""

    places: Facet
    units: np.ndarray  # per item
    known: np.ndarray  # the items that count
    items: np.ndarray  # per row
    visitor: np.ndarray  # per row
    visited: np.ndarray  # per visitor, its place
    visits: np.ndarray  # per visitor, its rows

    @classmethod
    def of(cls, places: Facet, units: np.ndarray, mask: np.ndarray) -> _Visitors:
        known, n_units = np.flatnonzero(mask), int(units.max(initial=0)) + 1
        row, place = places.pairs(known)
        items = known[row]
        keys, visits, visitor = tally(
            pack(place, units[items], n_units), len(places.names) * n_units
        )
        return cls(places, units, known, items, visitor, keys // n_units, visits.astype(float))


def _tested(visitors: _Visitors, name: str, facet: Facet) -> pl.DataFrame:
    """Each label of a facet at each place, among the events for which both are known."""
    places, units = visitors.places, visitors.units
    if (facet.leaves < 0).any():
        visitors = _Visitors.of(places, units, (places.leaves >= 0) & (facet.leaves >= 0))
    known, visited, visits = visitors.known, visitors.visited, visitors.visits
    if len(known) == 0:
        return pl.DataFrame(schema=_SCHEMA)
    n_places, n_values = len(places.names), len(facet.names)
    overall = np.bincount(facet.pairs(known)[1], minlength=n_values) / len(known)
    row, value = facet.pairs(visitors.items)
    own = tally(pack(visitors.visitor[row], value, n_values), len(visits) * n_values, inverse=False)
    visitor, value = np.divmod(own.keys, n_values)
    keys, _, cell = tally(pack(visited[visitor], value, n_values), n_places * n_values)
    place, value = np.divmod(keys, n_values)

    count = np.bincount(cell, own.counts).astype(np.int64)
    total, expected = np.bincount(visited, visits)[place].astype(np.int64), overall[value]
    p_values = bdtrc(count - 1, total, expected)
    if units.max() + 1 >= _MIN_UNITS:
        # A unit's visits are not independent, so the variance is clustered by unit:
        # Σ (the unit's count - the overall share × its events at the place)².
        hits = own.counts.astype(float)
        variance = np.bincount(cell, hits * (hits - 2 * expected[cell] * visits[visitor]))
        variance += expected**2 * np.bincount(visited, visits**2)[place]
        score = (count - expected * total) / np.sqrt(np.maximum(variance, 1e-9))
        p_values = np.maximum(p_values, ndtr(-score))
    labels = places.names.column("", place), [name] * len(keys), facet.names.column("", value)
    numbers = count, count / total, count / total / expected, p_values
    return pl.DataFrame(dict(zip(_SCHEMA, (*labels, *numbers), strict=True)), _SCHEMA)


@dataclass(frozen=True, eq=False, repr=False)
class Places(Tabular):
    """Places and their annotations."""

    places: Facet
    facets: Mapping[str, Facet]
    cells: pl.DataFrame  # like `typical`, with every pair that occurs
    typical: pl.DataFrame

    def table(self) -> pl.DataFrame:
        """A row per annotation: place, facet, value, count, share, lift and p_value."""
        return self.typical

    def summary(self) -> str:
        places = counted(len(self.places.names), "place")
        return f"{self.typical['place'].n_unique():,} of {places} have a typical context or time."

    def of(self, place: Label) -> pl.DataFrame:
        """The annotations of one place."""
        self.places.names.code(place, "place")
        return self.typical.filter(pl.col("place") == text(place))

    def search(self, *terms: Label) -> pl.DataFrame:
        """The places of the events that fit the terms, such as "weekend" and "plan=pro".

        Terms of one facet are alternatives, and all facets must fit. The columns are place, count,
        share, lift and score, which ranks them and is the lower 95% Wilson bound of the share.
        """
        if not terms:
            raise InputError("Give a context or a time to search for, such as 'weekend'.")
        wanted: dict[str, Any] = {}
        for name, code in map(self._look_up, terms):
            wanted[name] = wanted.get(name, False) | self.facets[name].holds(code)
        known = np.all([self.facets[name].leaves >= 0 for name in wanted], axis=0)
        known &= self.places.leaves >= 0
        fits = np.all(list(wanted.values()), axis=0) & known
        count, total = (self._visits(np.flatnonzero(chosen)) for chosen in (fits, known))
        found = np.flatnonzero(count)
        count, total, z = count[found], total[found], 1.96
        spread = z * np.sqrt(count * (1 - count / total) + z**2 / 4)
        columns = {
            "place": self.places.names.column("", found),
            "count": count,
            "share": count / total,
            "lift": count / total * known.sum() / max(fits.sum(), 1),
            "score": (count + z**2 / 2 - spread) / (total + z**2),
        }
        return pl.DataFrame(columns).sort(-pl.col("score"), "place")

    def _visits(self, items: np.ndarray) -> np.ndarray:
        return np.bincount(self.places.pairs(items)[1], minlength=len(self.places.names))

    def _look_up(self, wanted: Label) -> tuple[str, int]:
        terms = [
            (name, code, value)
            for name, facet in self.facets.items()
            for code, value in enumerate(facet.names.texts)
        ]
        found = [t for t in terms if text(wanted) in (t[2], f"{t[0]}={t[2]}")]
        if not found:
            raise unknown("context or time", wanted, dict.fromkeys(t[2] for t in terms))
        if len(found) > 1:
            choices = listing(f"{name}={value}" for name, _, value in found)
            raise InputError(f"Several facets have {text(wanted)!r}. Choose from {choices}.")
        return found[0][:2]

    def clusters(self, n: int | None = None) -> Clusters:
        """Groups of places with like contexts and times. By default their number is found too."""
        return cluster(self.places, self.facets, None if n is None else whole_number("n", n, 1))

    def plot(self, top: int = 20, *, ax: Axes | None = None) -> Axes:
        """The lifts of the leading annotations at the places that have the clearest ones."""
        if self.typical.is_empty():
            raise InputError("No place has an annotation, so there is nothing to draw.")
        shown = self.typical["place"].unique(maintain_order=True).head(whole_number("top", top, 1))
        places = Alphabet(shown.to_list())
        here = pl.col("place").is_in(places.texts)
        terms = self.typical.filter(here).select("facet", "value").unique(maintain_order=True)
        terms = terms.head(_MAX_TERMS).sort("facet", "value").with_row_index()
        cells = self.cells.filter(here).join(terms, on=["facet", "value"])
        lifts = np.zeros((len(places), terms.height))
        lifts[places.encode(cells["place"]), cells["index"]] = cells["lift"]
        names = [term(name, value) for _, name, value in terms.iter_rows()]
        return draw_lifts(lifts, places.texts, names, ax)
