"""Ways to hold weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqmine.data.counting import offsets_of, pack, take_segments, tally
from seqmine.errors import InputError
from seqmine.evidence._kernels import look_up
from seqmine.evidence.beliefs.base import Term, Weights


def checked(weights: object, what: str) -> np.ndarray:
    """A copy of the weights as floats, or an error if one is negative, infinite or NaN."""
    try:
        values = np.array(weights, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers only ({error}).") from None
    if values.size and not 0 <= values.min() <= values.max() < np.inf:
        place = tuple(np.argwhere(~((values >= 0) & (values < np.inf)))[0].tolist())
        cause = (
            "NaN" if np.isnan(values[place]) else "negative" if values[place] < 0 else "infinite"
        )
        raise InputError(
            f"{what} has a weight that is {cause}, at index {list(place)}. "
            "Weights are finite and at least 0: use 0 for a step that you don't expect."
        )
    if values.size and values.max() > np.finfo(np.float64).max / values.size:
        raise InputError(f"{what} has weights too large to add up. Divide them by the largest.")
    return values


@dataclass(frozen=True, eq=False)
class Even(Weights):
    """The weight 1 everywhere, and `diagonal` from each state to itself."""

    n_states: int
    diagonal: float = 1.0

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.where(source == target, self.diagonal, 1.0)

    def totals(self, source: np.ndarray) -> np.ndarray:
        return np.full(len(source), self.n_states - 1 + self.diagonal)

    def terms(self, rows: np.ndarray) -> list[Term]:
        if self.diagonal == 1:
            return [Term()]
        return [Term(), Term((Sparse.identity(self.n_states),), self.diagonal - 1)]

    def support(self) -> Weights:
        return replace(self, diagonal=float(self.diagonal > 0))


@dataclass(frozen=True, eq=False)
class Columns(Weights):
    """A weight for each target, whatever the source."""

    values: np.ndarray

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.values.take(target)

    def totals(self, source: np.ndarray) -> np.ndarray:
        return np.full(len(source), self.values.sum())

    def terms(self, rows: np.ndarray) -> list[Term]:
        return [Term(column=self.values)]

    def support(self) -> Weights:
        return Columns(np.sign(self.values))


@dataclass(frozen=True, eq=False)
class Dense(Weights):
    """An S × S array."""

    values: np.ndarray

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.values.take(pack(source, target, len(self.values)))

    def totals(self, source: np.ndarray) -> np.ndarray:
        return self.values.sum(axis=1).take(source)

    def block(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.values[np.ix_(sources, targets)]

    def dot(self, sources: np.ndarray, targets: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (self.values @ np.bincount(targets, values, len(self.values))).take(sources)


@dataclass(frozen=True, eq=False)
class Sparse(Weights):
    """Distinct cells, in order of source and then target."""

    n_states: int
    source: np.ndarray
    target: np.ndarray
    values: np.ndarray

    @classmethod
    def summed(
        cls, n_states: int, source: np.ndarray, target: np.ndarray, values: np.ndarray
    ) -> Sparse:
        """From cells in any order. Repeats add up, and a cell with a code of -1 is dropped."""
        known = (source >= 0) & (target >= 0)
        if not known.all():
            source, target, values = source[known], target[known], values[known]
        keys = pack(source, target, n_states)
        if not (keys[1:] > keys[:-1]).all():
            keys, _, inverse = tally(keys, n_states**2)
            (source, target), values = np.divmod(keys, n_states), np.bincount(inverse, values)
        return cls(n_states, _int32(source), _int32(target), np.asarray(values, np.float64))

    @classmethod
    def identity(cls, n_states: int) -> Sparse:
        codes = np.arange(n_states, dtype=np.int32)
        return cls(n_states, codes, codes, np.ones(n_states))

    @cached_property
    def _starts(self) -> np.ndarray:
        return offsets_of(np.bincount(self.source, minlength=self.n_states))

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        found = np.zeros(len(source))
        look_up(self._starts, self.target, self.values, _int32(source), _int32(target), found)
        return found

    def totals(self, source: np.ndarray) -> np.ndarray:
        return np.bincount(self.source, self.values, self.n_states).take(source)

    def dot(self, sources: np.ndarray, targets: np.ndarray, values: np.ndarray) -> np.ndarray:
        per_cell = np.bincount(targets, values, self.n_states).take(self.target) * self.values
        return np.bincount(self.source, per_cell, self.n_states).take(sources)

    def cells(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chosen = take_segments(self._starts, rows)[0]
        return self.source[chosen], self.target[chosen]

    def support(self) -> Weights:
        return replace(self, values=np.sign(self.values))


def _int32(codes: np.ndarray) -> np.ndarray:
    return np.require(codes, np.int32, ["C", "W"])
