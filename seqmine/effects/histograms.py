"""The best term of every feature at once, from a histogram of the residuals over their bins."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqmine.effects import _kernels
from seqmine.effects.candidates import NAME_COST, Candidate
from seqmine.effects.fitting import Fit
from seqmine.mining.features import MISSING, OTHER, Binned, Term

_LEAST_GAIN = 1.0  # nats; below it, no term is worth evaluating exactly


def refits(outcomes: np.ndarray) -> np.ndarray:
    """Whether the rows' offsets undo an outcome's mean, so that the other steps gain too."""
    return (outcomes[:, 0] >= 0) | (outcomes[:, 1] == _kernels.STAY)


class Best(NamedTuple):
    """Features × outcomes: the best term's gain, and its fields as `_kernels.scan` gives them."""

    columns: Sequence[Binned]
    gains: np.ndarray
    fields: np.ndarray

    def candidate(self, feature: int, k: int, outcome: int, terms: Sequence[Term]) -> Candidate:
        """The term of the `k`th outcome that was scanned, after these other terms."""
        low, high, negated, shift = self.fields[feature, k].tolist()
        term = self.columns[feature].term(int(low), int(high), bool(negated))
        sign = 1 if shift > 0 else -1
        return Candidate((*terms, term), outcome, sign, float(self.gains[feature, k]), abs(shift))


class Table(NamedTuple):
    """The bins of some features at the searched steps, as the kernels take them."""

    columns: Sequence[Binned]
    bins: np.ndarray
    firsts: np.ndarray
    kinds: np.ndarray
    is_named: np.ndarray

    @classmethod
    def of(cls, columns: Sequence[Binned]) -> Table:
        firsts = np.cumsum([0, *(column.n_bins for column in columns)])
        is_named, kinds = np.ones(firsts[-1], bool), np.full(len(columns), _kernels.ORDERED)
        for index, column in enumerate(columns):
            is_named[firsts[index] + MISSING] = column.feature.names_missing
            if column.feature.labels:
                is_named[firsts[index] + OTHER] = False
                kinds[index] = _kernels.NOMINAL if column.feature.has_sets else _kernels.GROUPS
        bins = np.ascontiguousarray(np.array([column.bins for column in columns]).T)
        return cls(columns, bins, firsts, kinds, is_named)

    def sums(self, fit: Fit, steps: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
        """Bins × the sums of each outcome."""
        return fit.histogram(self.bins, self.firsts, self.firsts[-1], steps, outcomes)

    def totals(self, sums: np.ndarray) -> np.ndarray:
        """Outcomes × their sums."""
        return sums[: self.firsts[1]].sum(axis=0, dtype=float).reshape(-1, _kernels.N_SUMS)

    def best(self, sums: np.ndarray, scope: np.ndarray, outcomes: np.ndarray) -> Best:
        """`scope` has the sums of all steps whose rows the effect would change."""
        gains = np.full((len(self.columns), len(outcomes)), _LEAST_GAIN)
        fields = np.zeros((*gains.shape, 4))
        arrays = sums, self.firsts, self.kinds, self.is_named, scope
        _kernels.scan(*arrays, refits(outcomes), NAME_COST, gains, fields)
        return Best(self.columns, np.where(gains > _LEAST_GAIN, gains, 0), fields)
