"""Discrepancy analysis (Studer and others, 2011): an analysis of variance on distances."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import AnyData, quoted
from seqmine.data.wording import percent
from seqmine.distances.measures import whole_rows
from seqmine.errors import InputError, capitalised, counted, whole_number
from seqmine.evidence.verdicts import ALPHA
from seqmine.runtime import Tabular, progress
from seqmine.typology.attributes import Category, chosen_attributes
from seqmine.typology.measures import Grouped, f_ratio
from seqmine.typology.points import Points, measure_of, sample_of

_SEQUENCES = 3000  # The permutations take a second or two per attribute at this size.
_CELLS = 2**21  # of permuted groups × sequences at a time
_TIE = 1e-4  # Statistics from float32 products that are this close count as equal.

_FIGURES = ["r2", "f", "f_bf", "bartlett", "levene", "p_value", "levene_p_value"]
_COLUMNS = {
    "attribute": pl.String,
    "groups": pl.Int64,
    **dict.fromkeys(_FIGURES, pl.Float64),
    **dict.fromkeys(["verdict", "sentence"], pl.String),
}
_GROUPS = {
    **dict.fromkeys(["attribute", "value"], pl.String),
    "sequences": pl.Int64,
    **dict.fromkeys(["share", "discrepancy"], pl.Float64),
}


@dataclass(frozen=True, eq=False, repr=False)
class Discrepancy(Tabular):
    """How much of the differences between sequences goes with each attribute, taken alone."""

    _table: pl.DataFrame
    _groups: pl.DataFrame
    _notes: tuple[str, ...]

    def table(self) -> pl.DataFrame:
        """A row per `attribute`, by falling `r2`.

        It has the number of `groups`, the pseudo `r2` and `f`, Brown and Forsythe's `f_bf`,
        and `bartlett` and `levene` for unequal spreads. `p_value` and `levene_p_value` are the
        row's own, and the `verdict` allows for all rows. A `sentence` ends it.
        """
        return self._table

    def groups(self) -> pl.DataFrame:
        """A row per `attribute` and `value`: its `sequences`, `share` and own `discrepancy`."""
        return self._groups

    def sentences(self) -> list[str]:
        """Those of the confirmed rows."""
        return self._table.filter(verdict="confirmed")["sentence"].to_list()

    def summary(self) -> str:
        among, sentences = counted(self._table.height, "attribute"), self.sentences()
        if not sentences:
            return f"Among {among}, no difference between the sequences is confirmed."
        return f"The sequences differ by {len(sentences)} of {among}. {sentences[0]}"

    def notes(self) -> list[str]:
        """What was left out, and why."""
        return list(self._notes)


def discrepancy(
    data: AnyData,
    attributes: str | Iterable[str] | None = None,
    *,
    permutations: int = 999,
    sample_size: int | None = None,
    seed: int = 0,
    **distance: Any,
) -> Discrepancy:
    """Test whether the sequences differ between the values of attributes, without forming types.

    Parameters
    ----------
    data : Sequences or scan
        Weights change the estimates. The test permutes whole units.
    attributes : str or list of str, optional
        By default, all but identifiers and those that restate the sequences. Numbers are cut
        into quarters.
    permutations : int
        The least p-value is one over this plus one.
    sample_size : int, optional
        The most sequences to compare. By default 3,000, and fewer if they are long.
    seed : int
        Fixes the sample and the permutations.
    **distance
        `method`, `costs` and the other options of `seqmine.distances.measure`, or a `measure`.

    Returns
    -------
    Discrepancy

    Examples
    --------
    >>> from seqmine import Sequences
    >>> paths = ["aaab", "aabb"] * 5 + ["bbbc", "bbcc"] * 5
    >>> data = Sequences.from_lists(paths, attributes={"cohort": [1] * 10 + [2] * 10})
    >>> discrepancy(data, "cohort", costs=2).sentences()
    ['“cohort” accounts for 67% of the discrepancy between the sequences (p = 0.001).']
    """
    data, permutations = whole_rows(data), whole_number("permutations", permutations, 1)
    measure = measure_of(data, **distance)
    sample = data.take(sample_of(data, measure, sample_size, _SEQUENCES, seed))
    found, notes = chosen_attributes(sample, attributes)
    if len(sample) < np.count_nonzero(data.weights):
        notes.append(f"The figures come from a sample of {len(sample):,} sequences.")
    categories = [one if isinstance(one, Category) else one.in_quarters() for one in found]
    categories = [one for one in categories if len(one.values) > 1]
    if not categories:
        return Discrepancy(pl.DataFrame([], _COLUMNS), pl.DataFrame([], _GROUPS), tuple(notes))
    points = Points.of(measure.pairwise(sample, spare_bytes=4))  # for the inner products
    if not points.largest:
        raise InputError("All sequences are the same, so there is no discrepancy to analyse.")
    test = _Test(points, sample.unit_index, permutations, seed)
    rows, scores, groups = [], [], []
    with progress("Permuting", len(categories)) as advance:
        for one in categories:
            grouped = Grouped(points, one.codes)
            of_centres, of_spreads = test.statistics(grouped)
            rows.append((*_figures(grouped), _p_value(of_centres), _p_value(of_spreads)))
            centred = of_centres - of_centres.mean(axis=1, keepdims=True)
            scores.append(centred / np.maximum(centred.std(axis=1, keepdims=True), _TIE))
            own = grouped.sums_of_squares()[0] / grouped.sizes
            columns = np.bincount(one.codes), grouped.sizes / len(sample), own
            groups += [(one.name, *row) for row in zip(one.values, *columns, strict=True)]
            advance()
    table = pl.DataFrame(list(_judged(categories, rows, np.array(scores))), _COLUMNS, orient="row")
    table = table.sort("r2", descending=True, maintain_order=True)
    return Discrepancy(table, pl.DataFrame(groups, _GROUPS, orient="row"), tuple(notes))


def _judged(
    categories: list[Category], rows: list[tuple[float, ...]], scores: np.ndarray
) -> Iterator[tuple[Any, ...]]:
    """Westfall and Young's max-T: a score must stand out among each permutation's highest.

    `scores` is attributes × ways of permuting × permutations.
    """
    highest = scores.max(axis=0)
    for one, row, score in zip(categories, rows, scores[..., :1], strict=True):
        is_confirmed = (highest >= score - _TIE).mean(axis=1).max() <= ALPHA
        words = (
            f"{'not confirmed: ' * (not is_confirmed)}{quoted(one.name)} accounts for "
            f"{percent(row[0])} of the discrepancy between the sequences (p = {row[-2]:.2g})."
        )
        verdict = "confirmed" if is_confirmed else "inconclusive"
        yield one.name, len(one.values), *row, verdict, capitalised(words)


def _p_value(statistics: np.ndarray) -> float:
    """The largest over the ways of permuting, which are the rows."""
    return float((statistics >= statistics[:, :1] - _TIE).mean(axis=1).max())


def _figures(grouped: Grouped) -> tuple[float, ...]:
    """R², F, Brown and Forsythe's F, Bartlett's and Levene's statistics, as TraMineR has them."""
    (within, total), sizes, weights = (
        grouped.sums_of_squares(),
        grouped.sizes,
        grouped.points.weights,
    )
    spreads, n, k, z = within / sizes, sizes.sum(), len(sizes), grouped.to_centres()
    with np.errstate(divide="ignore", invalid="ignore"):
        f, r2 = grouped.anova()
        f_bf = (total - within.sum()) / ((1 - sizes / n) @ spreads)
        bartlett = (n - k) * np.log((sizes - 1) @ spreads / (n - k)) - (sizes - 1) @ np.log(spreads)
        bartlett /= 1 + ((1 / (sizes - 1)).sum() - 1 / (n - k)) / (3 * (k - 1))
        means = np.bincount(grouped.labels, weights * z) / sizes
        between = sizes @ (means - np.average(z, weights=weights)) ** 2
        levene = f_ratio(between, weights @ (z - means[grouped.labels]) ** 2, sizes)
    return tuple(map(float, (max(r2, 0), f, f_bf, bartlett, levene)))


class _Test:
    """Statistics of the observed groups and of permuted ones.

    With weights there are two ways of permuting, and a difference must pass both. A weight that
    stays with its sequence is exact if it has nothing to do with the groups. But then a group of
    heavy sequences, as in an oversampled stratum, seems to differ, so in the second way a group's
    mean weight moves with its label.
    """

    def __init__(self, points: Points, units: np.ndarray, permutations: int, seed: int) -> None:
        self.points, self.units = points, units
        self.permutations, self.seed = permutations, seed
        # Gower's centring gives the inner products of the points around their common centre.
        means = Grouped(points, np.zeros(len(units), int)).mean_distances()[:, 0]
        means -= np.average(means, weights=points.mass) / 2
        self.products = np.add.outer(means, means, dtype=np.float32)
        self.products -= points.matrix
        self.products /= 2
        self.to_centre = np.maximum(means, 0)[points.inverse]
        self.order = np.argsort(points.inverse, kind="stable")
        self.starts = np.searchsorted(points.inverse[self.order], np.arange(len(points.matrix)))

    def statistics(self, grouped: Grouped) -> np.ndarray:
        """(Centres, spreads) × ways of permuting × permutations, the observed groups first."""
        means = grouped.sizes / np.bincount(grouped.labels)
        ways = [np.ones(len(means)), means][: 1 + int(np.ptp(self.points.weights) > 1e-9)]
        return np.stack([self._one_way(grouped, moving) for moving in ways], axis=1)

    def _one_way(self, grouped: Grouped, moving: np.ndarray) -> np.ndarray:
        """`moving` has, per group, the factor of a weight that moves with the label."""
        own, sizes = grouped.labels, grouped.sizes
        # A small group's centre lies nearer to its members, which is no sign of a small spread.
        unbiased = np.maximum(1 - np.bincount(own, self.points.weights**2) / sizes**2, 1e-9)
        z = grouped.to_centres() / unbiased[own]
        z -= np.average(z, weights=self.points.weights)
        found = []
        for labels in self._permuted(own, max(_CELLS // (len(sizes) * len(z)), 1)):
            weights = self.points.weights / moving[own] * moving[labels]
            members = (labels[:, None] == np.arange(len(sizes))[:, None]) * weights[:, None]
            masses = np.add.reduceat(members[..., self.order], self.starts, axis=2)
            flat = masses.reshape(-1, len(self.starts)).astype(np.float32)
            crossed, sums = (flat @ self.products).reshape(masses.shape), (members @ z)[..., None]
            of_centres = _ratio(members, masses, crossed, self.to_centre)
            found.append([of_centres, _ratio(members, sums, sums, z**2)])
        return np.hstack(found)

    def _permuted(self, labels: np.ndarray, at_once: int) -> Iterator[np.ndarray]:
        """Units exchange their values. If values vary within units, those of equal size do."""
        yield labels[None]
        rng, units = np.random.default_rng(self.seed), self.units
        sizes = np.bincount(units)
        of_unit = np.empty(len(sizes), labels.dtype)
        of_unit[units] = labels
        places = np.argsort(np.lexsort((units, sizes[units])))
        for first in range(0, self.permutations, at_once):
            n = min(at_once, self.permutations - first)
            keys = rng.random((n, len(sizes)))
            if (of_unit[units] == labels).all():
                yield of_unit[keys.argsort(axis=1)][:, units]
            else:
                within = rng.random((n, len(units)))
                yield labels[np.lexsort((within, (keys + sizes)[:, units]))][:, places]


def _ratio(members: np.ndarray, a: np.ndarray, b: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Per permutation, the sum of squares between the groups over what chance gives.

    `members` is permutations × groups × sequences of weights. The inner product of `a` and `b` is
    the square of a group's weighted sum, and `squares` has that of each sequence alone.
    """
    sizes = members.sum(axis=2)
    total = sizes.sum(axis=1)
    between = ((a * b).sum(axis=2) / sizes).sum(axis=1) - (a.sum(1) * b.sum(1)).sum(1) / total
    by_chance = ((members**2 @ squares) * (1 / sizes - 1 / total[:, None])).sum(axis=1)
    return between / (by_chance + 1e-12)
