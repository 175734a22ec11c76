"""Group places whose events have like contexts and times."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes
lazy from scipy.cluster.hierarchy import fcluster, linkage
lazy from scipy.spatial.distance import cdist

from seqmine.errors import InputError
from seqmine.plotting import draw_heatmap
from seqmine.runtime import Tabular
from seqmine_events.facets import Facet, term

# Ward's method is quadratic, so the rarer places only join the nearest cluster of these.
_MAX_LINKED = 2000
_MAX_VALUES = 100  # per facet; rarer values are too sparse at a place to describe it
_MAX_CLUSTERS = 8  # for an overview; ask for a number to get more
_MIN_SILHOUETTE = 0.25  # At or below it, the usual reading is that there is no structure.
_PRIOR_EVENTS = 10  # A place's own shares outweigh the overall ones from this many events on.
_TYPICAL = 4  # terms that describe a cluster
_MIN_LIFT = 1.1  # A term under 10% above its overall share is not worth naming.


@dataclass(frozen=True, eq=False, repr=False)
class Clusters(Tabular):
    """Places in clusters, which are numbered from the one with the most events."""

    members: pl.DataFrame
    terms: tuple[str, ...]
    shares: np.ndarray  # clusters × terms
    lifts: np.ndarray

    def table(self) -> pl.DataFrame:
        """A row per place: cluster, place, count, and what is typical of the cluster."""
        typical = [", ".join(self.terms[i] for i in some) for some in self._typical()]
        return self.members.with_columns(typical=pl.Series(typical)[self.members["cluster"]])

    def overview(self) -> pl.DataFrame:
        """A row per cluster: cluster, n_places, count, typical, and its five busiest places."""
        return (
            self.table()
            .group_by("cluster", maintain_order=True)
            .agg(
                pl.len().alias("n_places"),
                pl.sum("count"),
                pl.first("typical"),
                pl.col("place").head(5).alias("busiest"),
            )
        )

    def _typical(self) -> list[list[int]]:
        weights = self.shares * np.log(self.lifts.clip(1))
        best = np.argsort(-weights, axis=1, kind="stable")[:, :_TYPICAL].tolist()
        return [[i for i in some if self.lifts[c, i] >= _MIN_LIFT] for c, some in enumerate(best)]

    def summary(self) -> str:
        if len(self.lifts) == 1:
            return "All places are in one cluster."
        return f"The {self.members.height:,} places form {len(self.lifts):,} clusters."

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Each cluster's lift in what is typical of any of them."""
        shown = sorted({i for some in self._typical()[:20] for i in some})
        if not shown:
            raise InputError("Nothing is typical of a cluster, so there is nothing to draw.")
        rows = [f"cluster {c} ({n:,} places)" for c, n, *_ in self.overview()[:20].iter_rows()]
        return draw_lifts(self.lifts[:20, shown], rows, [self.terms[i] for i in shown], ax)


def draw_lifts(
    lifts: np.ndarray, rows: Sequence[str], terms: Sequence[str], ax: Axes | None
) -> Axes:
    values = np.log2(lifts.clip(1 / 8, 8))
    return draw_heatmap(values, rows, terms, scale="log₂ lift", signed=True, ax=ax)


def cluster(places: Facet, facets: Mapping[str, Facet], n: int | None) -> Clusters:
    """Ward's method on the roots of each place's shares, which is the Hellinger distance."""
    visits = np.bincount(places.leaves[places.leaves >= 0])
    used = np.argsort(-visits, kind="stable")[: np.count_nonzero(visits)]
    if (n or 1) > min(len(used), _MAX_LINKED):
        raise InputError(
            f"{len(used):,} places with events can't form {n or 1:,} clusters. Ask for fewer."
            if len(used)
            else "No event has a place, so there is nothing to cluster."
        )
    blocks = [_counts(places, name, facet) for name, facet in facets.items()]
    terms = tuple(name for names, _, _ in blocks for name in names)
    counts, totals = (np.hstack([block[i][used] for block in blocks]) for i in (1, 2))
    overall = counts.sum(axis=0) / totals.sum(axis=0)
    # A place with few events is drawn toward the rest, so that chance doesn't set it apart.
    profiles = np.sqrt((counts + _PRIOR_EVENTS * overall) / (totals + _PRIOR_EVENTS))
    found = _ward(profiles, n, _noise(totals, overall))
    found = np.argsort(np.argsort(-np.bincount(found, visits[used]), kind="stable"))[found]
    summed = [
        (counts[found == c].sum(0), totals[found == c].sum(0)) for c in range(found.max() + 1)
    ]
    shares = np.array([part / whole.clip(1) for part, whole in summed])
    names = places.names.column("place", places.levels[used, 0])
    members = pl.DataFrame({"cluster": found, "place": names, "count": visits[used]})
    return Clusters(members.sort("cluster", maintain_order=True), terms, shares, shares / overall)


def _counts(places: Facet, name: str, facet: Facet) -> tuple[list[str], np.ndarray, np.ndarray]:
    """A facet's commonest labels, and per place and label its events and those that could be."""
    known = np.flatnonzero((places.leaves >= 0) & (facet.leaves >= 0))
    row, value = facet.pairs(known)
    frequency = np.bincount(value, minlength=len(facet.names))
    common = np.argsort(-frequency, kind="stable")[: min(np.count_nonzero(frequency), _MAX_VALUES)]
    column = np.full(len(frequency), len(common))
    column[np.sort(common)] = np.arange(len(common))
    shape = len(places.levels), len(common) + 1
    cells = np.ravel_multi_index((places.leaves[known[row]], column[value]), shape)
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)[:, :-1]
    totals = np.bincount(places.leaves[known], minlength=shape[0])
    names = [term(name, facet.names.texts[code]) for code in np.sort(common)]
    return names, counts, np.broadcast_to(totals[:, None], counts.shape)


def _noise(totals: np.ndarray, overall: np.ndarray) -> float:
    """The squared distance that chance puts between a place's profile and the overall one."""
    variances = (1 - overall) * totals / (4 * (totals + _PRIOR_EVENTS) ** 2)
    return float(variances[:_MAX_LINKED].sum(axis=1).mean())


def _ward(profiles: np.ndarray, n: int | None, noise: float) -> np.ndarray:
    linked = profiles[:_MAX_LINKED]
    if n == 1 or len(linked) == 1 or (n is None and linked.var(axis=0).sum() < 2 * noise):
        return np.zeros(len(profiles), np.int64)
    tree = linkage(linked, "ward")
    sizes = range(2, min(_MAX_CLUSTERS, len(linked) - 1) + 1) if n is None else [n]
    cuts = [fcluster(tree, size, "maxclust").astype(np.int64) - 1 for size in sizes]
    if n is None:
        cuts = [cut for cut in cuts if cut.any()]  # Tied distances can leave one cluster.
        distances = cdist(linked, linked)
        scores = [_MIN_SILHOUETTE, *(_silhouette(distances, cut) for cut in cuts)]
        cuts = [[np.zeros(len(linked), np.int64), *cuts][np.argmax(scores)]]
    centres = np.array([linked[cuts[0] == c].mean(axis=0) for c in range(cuts[0].max() + 1)])
    return np.append(cuts[0], cdist(profiles[_MAX_LINKED:], centres).argmin(axis=1))


def _silhouette(distances: np.ndarray, cut: np.ndarray) -> float:
    """The mean of (b - a) / max(a, b): a within a place's cluster, and b to the nearest other."""
    member = cut[:, None] == np.arange(cut.max() + 1)
    sizes, sums = member.sum(axis=0), distances @ member
    within = sums[member] / (sizes[cut] - 1).clip(1)
    between = np.where(member, np.inf, sums / sizes).min(axis=1)
    larger = np.maximum(within, between).clip(1e-300)  # Both are 0 among equal places.
    return float(np.mean((between - within) / larger * (sizes[cut] > 1)))
