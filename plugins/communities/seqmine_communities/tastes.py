"""Beliefs for communities: the first-order chain, with each one's taste for targets.

A community goes to its places from anywhere. A row per community and source would have to learn
that again for every source, so a taste is one factor per target, on top of the pooled chain.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import seqmine as sm
from seqmine.data import Label, pack, tally
from seqmine.evidence import Targets

_ITERATIONS = 4


@dataclass(frozen=True)
class Tastes:
    """Arrivals as communities × targets: those `observed`, and those that the chain `expected`."""

    states: tuple[Label, ...]
    observed: np.ndarray
    expected: np.ndarray

    @classmethod
    def fit(cls, data: sm.Sequences, shares: np.ndarray, strength: float) -> Tastes:
        """EM for P(t | s) = Σ_k share_k · chain(t | s) · taste_k(t) / Z_k(s)."""
        n_states, (_, sources, targets) = len(data.alphabet), data.transitions
        keys, counts, pair = tally(pack(sources, targets, n_states), n_states**2)
        source, target = np.divmod(keys, n_states)
        chain = counts / np.bincount(source, counts)[source]
        shares = np.ascontiguousarray(shares.T)
        factors = np.ones((len(shares), n_states))
        for _ in range(_ITERATIONS):
            totals = _sums(source, chain * factors[:, target], n_states)[:, source]
            posterior = shares * (factors[:, target] / totals).take(pair, axis=1)
            cells = _sums(pair, posterior / posterior.sum(axis=0), len(keys))
            leaving = _sums(source, cells, n_states)[:, source]
            expected = _sums(target, leaving * chain / totals, n_states)
            tastes = cls(tuple(data.alphabet.labels), _sums(target, cells, n_states), expected)
            factors = tastes.factors(strength)
        return tastes

    def factors(self, strength: float) -> np.ndarray:
        """The tastes, shrunk toward 1 by a Gamma prior worth `strength` arrivals."""
        return (self.observed + strength) / (self.expected + strength)

    def beliefs(self, chain: sm.Belief, strength: float) -> list[sm.Belief]:
        return [chain * Targets(self.states, row, 1.0) for row in self.factors(strength)]

    def strongest(self) -> tuple[int, int]:
        """The community and the target with the surest excess, by Poisson deviance."""
        excess = np.maximum(self.observed - self.expected, 0)
        deviance = self.observed * np.log1p(excess / (self.expected + 1)) - excess
        return divmod(int(deviance.argmax()), deviance.shape[1])


def _sums(codes: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
    return np.array([np.bincount(codes, row, size) for row in rows])
