"""A belief's weights over the codes of one alphabet."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqmine.errors import InputError
from seqmine.evidence.beliefs.brute_force import MOST_CELLS, Route, visit


class Term(NamedTuple):
    """The weights row[source] · column[target] · Π core(source, target). Only `row` has a sign."""

    cores: tuple[Weights, ...] = ()
    row: np.ndarray | float = 1.0
    column: np.ndarray | float = 1.0


class Weights(ABC):
    """A belief's weights over the codes of one alphabet. No S × S array need exist.

    `at` and `totals` are all that evidence needs. The other methods serve compositions: their
    defaults visit every cell, and a class overrides those that its structure makes cheaper.
    """

    symmetric = False

    @abstractmethod
    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The weight of each of these cells."""

    @abstractmethod
    def totals(self, source: np.ndarray) -> np.ndarray:
        """The sum of the weights in each of these rows, which may repeat."""

    def probabilities(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """φ(target | source), and NaN in a row that has no weight and so states nothing."""
        totals = self.totals(source)
        return self.at(source, target) / np.where(totals > 0, totals, np.nan)

    def block(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The weights from each of these sources to each of these targets."""
        flat = self.at(np.repeat(sources, len(targets)), np.tile(targets, len(sources)))
        return flat.reshape(len(sources), len(targets))

    def dot(self, sources: np.ndarray, targets: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each source, Σ weight · value over these distinct targets. No value is negative."""
        return visit(self, sources, targets, values)

    @property
    def ceiling(self) -> float:
        """No weight is higher."""
        return math.inf

    @property
    def threadsafe(self) -> bool:
        """Whether several threads may ask for blocks at once. A user's function may mind."""
        return False

    def route(
        self, sources: np.ndarray, targets: np.ndarray, values: np.ndarray, negligible: float
    ) -> Route:
        """How `dot` visits the cells. Its count leaves out a `negligible` share of each row."""
        return Route.through_all(len(sources), len(targets))

    def check_visit(self, n_cells: int) -> None:
        """Raise an `InputError` if evaluating this many cells would take too long."""
        if n_cells > MOST_CELLS:
            raise InputError(
                f"Summing the belief's rows takes {n_cells:,} weights, and the limit is "
                f"{MOST_CELLS:,}. Multiply it by links, by same_category or by a distance of short "
                "reach, so that fewer steps have weight."
            )

    def cells(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """Cells that hold all the weight of these distinct rows, if they are few enough to list."""
        return None

    def terms(self, rows: np.ndarray) -> list[Term]:
        """Simple terms that add up to the weights in these distinct rows."""
        return [Term((self,))]

    def support(self) -> Weights:
        """1 where the weight is positive, and 0 elsewhere."""
        return _Positive(self)


@dataclass(frozen=True, eq=False)
class _Positive(Weights):
    """Only ever a factor of a product, which sums its own rows."""

    part: Weights
    ceiling = 1.0

    @property
    def threadsafe(self) -> bool:
        return self.part.threadsafe

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.sign(self.part.at(source, target))

    def totals(self, source: np.ndarray) -> np.ndarray:
        raise TypeError("A mask has no totals of its own.")

    def block(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.sign(self.part.block(sources, targets))

    def cells(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        return self.part.cells(rows)

    def check_visit(self, n_cells: int) -> None:
        self.part.check_visit(n_cells)
