"""Row totals of composed weights, without visiting every cell.

A composition expands into terms. A term with a sparse factor is summed over that factor's cells,
one with shared features feature by feature, and one with a single factor by that factor's own rule.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from typing import Any

import numpy as np
lazy from scipy.sparse import csc_array

from seqmine.evidence.beliefs.base import Term, Weights
from seqmine.evidence.beliefs.brute_force import Route
from seqmine.evidence.beliefs.weights import Sparse

_MOST_LISTED = 2**22  # cells of a sparse belief to list, which bounds the memory
_MOST_REVISITED = 2**27  # cells to sum again one by one, where subtraction has cancelled digits
_MOST_PASSES = 2  # over the cells, by feature, before one pass with all features is quicker
_CANCELLED, _ROUNDING = 1e-5, 1e-14


class RowValues:
    """A number per row, worked out when it is first asked for."""

    def __init__(self, n_states: int) -> None:
        self.values = np.full(n_states, np.nan)

    def get(self, source: np.ndarray, work_out: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        wanted = np.zeros(len(self.values), bool)
        wanted[source] = True
        if len(rows := np.flatnonzero(wanted & np.isnan(self.values))):
            self.values[rows] = work_out(rows)
        return self.values.take(source)


@dataclass(frozen=True, eq=False)
class Summed(Weights):
    """Weights whose totals come from their terms, for the rows that occur only."""

    n_states: int

    @cached_property
    def _totals(self) -> RowValues:
        return RowValues(self.n_states)

    def totals(self, source: np.ndarray) -> np.ndarray:
        return self._totals.get(source, self._sum_rows)

    def _sum_rows(self, rows: np.ndarray) -> np.ndarray:
        n, ones = self.n_states, np.ones(self.n_states)
        parts = np.array([times(term, rows, ones) for term in simplified(self, rows, n)])
        sums, size = parts.sum(axis=0), np.abs(parts).sum(axis=0)
        # Where a mask removes nearly all of a row, the subtraction leaves mostly rounding error.
        doubtful = sums < _CANCELLED * size
        if np.count_nonzero(doubtful) * n > _MOST_REVISITED:
            sums[empty := sums <= _ROUNDING * size] = 0
            doubtful &= ~empty
        if doubtful.any():
            sums[doubtful] = Weights.dot(self, rows[doubtful], np.arange(n), ones)
        return sums


def simplified(weights: Weights, rows: np.ndarray, n_states: int) -> list[Term]:
    """The terms of these rows, with each product that has few cells worked out at those."""
    terms = []
    for term in weights.terms(rows):
        if len(term.cores) > 1:
            whole = Multiplied(n_states, term.cores)
            if (sparse := listed(whole, rows, n_states)) is not None:
                term = term._replace(cores=(sparse,))
        terms.append(term)
    return terms


def listed(weights: Weights, rows: np.ndarray, n_states: int) -> Sparse | None:
    """These rows as sparse weights, if they have few enough cells."""
    cells = weights.cells(rows)
    return None if cells is None else Sparse.summed(n_states, *cells, weights.at(*cells))


def times(term: Term, rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """These rows of the term's matrix, times a vector that has no negative entry."""
    values = term.column * vector
    targets = np.flatnonzero(values)
    scale = np.broadcast_to(term.row, len(vector))[rows]
    return scale * _dot(term.cores, rows, targets, values[targets], len(vector))


def _dot(
    cores: tuple[Weights, ...], sources: np.ndarray, targets: np.ndarray, values: np.ndarray, n: int
) -> np.ndarray:
    if not (cores and len(targets)):
        return np.full(len(sources), values.sum())
    if len(cores) == 1:
        return cores[0].dot(sources, targets, values)
    shared = [core for core in cores if isinstance(core, Inner)]
    if not shared:
        return Multiplied(n, cores).dot(sources, targets, values)
    inner = min(shared, key=lambda core: core.features.size)
    index = next(place for place, core in enumerate(cores) if core is inner)
    rest, sums = cores[:index] + cores[index + 1 :], np.zeros(len(sources))
    if len(shared) < len(cores) and inner.overlap(sources, targets) > _MOST_PASSES:
        return Multiplied(n, cores).dot(sources, targets, values)
    for (rows, left), (columns, right) in zip(
        inner.by_feature(sources), inner.by_feature(targets), strict=True
    ):
        if len(rows):
            part = _dot(rest, sources[rows], targets[columns], values[columns] * right, n)
            sums[rows] += left * part
    return sums


@dataclass(frozen=True, eq=False)
class Inner(Summed):
    """The inner products of the states' features: a NumPy or CSR array with no negative entry."""

    features: Any
    symmetric, threadsafe = True, True

    @cached_property
    def ceiling(self) -> float:
        return float((self.features**2).sum(axis=1).max())

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        step = max(1, 2**20 * self.n_states // max(self.features.size, self.n_states))
        found = np.empty(len(source))
        for start in range(0, len(source), step):
            some = slice(start, start + step)
            found[some] = (self.features[source[some]] * self.features[target[some]]).sum(axis=1)
        return found

    def block(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        products = self.features[sources] @ self.features[targets].T
        return products if isinstance(products, np.ndarray) else products.toarray()

    def dot(self, sources: np.ndarray, targets: np.ndarray, values: np.ndarray) -> np.ndarray:
        return self.features[sources] @ (self.features[targets].T @ values)

    def cells(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        if isinstance(self.features, np.ndarray):
            return None
        own = self.features[rows]
        if np.bincount(self.features.indices)[own.indices].sum() > _MOST_LISTED:
            return None
        place, target = (own @ self.features.T).nonzero()
        return rows[place], target

    def support(self) -> Weights:
        if isinstance(self.features, np.ndarray) or np.diff(self.features.indptr).max() > 1:
            return super().support()
        return replace(self, features=self.features.sign())

    def overlap(self, sources: np.ndarray, targets: np.ndarray) -> float:
        """The number of features that a source and a target both have, on average."""
        left, right = ((self.features[some] != 0).sum(axis=0) for some in (sources, targets))
        return float(left @ right / max(len(sources) * len(targets), 1))

    def by_feature(self, states: np.ndarray) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        """For each feature, the places in `states` of those that have it, and their amounts."""
        columns = csc_array(self.features[states])
        cuts = columns.indptr[1:-1]
        return zip(np.split(columns.indices, cuts), np.split(columns.data, cuts), strict=True)


@dataclass(frozen=True, eq=False)
class Multiplied(Summed):
    """The product of some weights, cell by cell."""

    factors: tuple[Weights, ...]

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return math.prod((factor.at(source, target) for factor in self.factors), start=np.ones(1))

    def block(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return reduce(np.multiply, (factor.block(sources, targets) for factor in self.factors))

    @property
    def ceiling(self) -> float:
        return math.prod(factor.ceiling for factor in self.factors)

    @property
    def threadsafe(self) -> bool:
        return all(factor.threadsafe for factor in self.factors)

    def route(
        self, sources: np.ndarray, targets: np.ndarray, values: np.ndarray, negligible: float
    ) -> Route:
        routes = (factor.route(sources, targets, values, negligible) for factor in self.factors)
        return min(routes, key=lambda route: route.n_cells)

    def cells(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        sparse_first = sorted(self.factors, key=lambda factor: not isinstance(factor, Sparse))
        return next(filter(None, (factor.cells(rows) for factor in sparse_first)), None)

    def check_visit(self, n_cells: int) -> None:
        for factor in self.factors:
            factor.check_visit(n_cells)

    def terms(self, rows: np.ndarray) -> list[Term]:
        if (sparse := listed(self, rows, self.n_states)) is not None:
            return [Term((sparse,))]
        return [
            Term(
                tuple(core for term in chosen for core in term.cores),
                math.prod(term.row for term in chosen),
                math.prod(term.column for term in chosen),
            )
            for chosen in product(*(factor.terms(rows) for factor in self.factors))
        ]

    def support(self) -> Weights:
        return Multiplied(self.n_states, tuple(factor.support() for factor in self.factors))


@dataclass(frozen=True, eq=False)
class Complement(Summed):
    """1 where a mask is 0, and 0 where it is 1."""

    mask: Weights

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return 1 - self.mask.at(source, target)

    def block(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return 1 - self.mask.block(sources, targets)

    def terms(self, rows: np.ndarray) -> list[Term]:
        return [Term(), *(term._replace(row=-term.row) for term in self.mask.terms(rows))]

    def support(self) -> Weights:
        return self


@dataclass(frozen=True, eq=False)
class Mixed(Summed):
    """A sum of some weights, each with its rows scaled to sum to its share."""

    parts: tuple[Weights, ...]
    shares: tuple[float, ...]

    @cached_property
    def _part_totals(self) -> list[RowValues]:
        return [RowValues(self.n_states) for _ in self.parts]

    def _scaled(self, source: np.ndarray) -> Iterable[tuple[Weights, np.ndarray]]:
        for part, share, known in zip(self.parts, self.shares, self._part_totals, strict=True):
            totals = known.get(source, part.totals)
            yield part, share / np.where(totals > 0, totals, np.inf)

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        parts = (scale * part.at(source, target) for part, scale in self._scaled(source))
        return sum(parts, np.zeros(1))

    def totals(self, source: np.ndarray) -> np.ndarray:
        return np.array(self.shares) @ [scale > 0 for _, scale in self._scaled(source)]

    def block(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        parts = (s[:, None] * part.block(sources, targets) for part, s in self._scaled(sources))
        return sum(parts, np.zeros(1))

    def terms(self, rows: np.ndarray) -> list[Term]:
        return [
            term._replace(row=term.row * np.bincount(rows, scale, self.n_states))
            for part, scale in self._scaled(rows)
            for term in part.terms(rows)
        ]

    def support(self) -> Weights:
        outside = tuple(Complement(self.n_states, part.support()) for part in self.parts)
        return Complement(self.n_states, Multiplied(self.n_states, outside))
