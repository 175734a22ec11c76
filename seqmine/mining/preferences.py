"""Beliefs for groups that favour some states: the first-order chain, with each one's preference.

Such a group goes to its states from anywhere. A row per group and source would have to learn that
again for every source, so a preference is one factor per target, on top of the pooled chain.
"""

from dataclasses import dataclass

import numpy as np

from seqmine.data import Label, Sequences, pack, tally
from seqmine.evidence import Belief, TargetFactors, Targets

_ITERATIONS = 4  # The groups' shares are given, so only the factors have to settle.
_STRENGTHS = (1.0, 5.0, 25.0, 125.0)  # imagined arrivals, from hardly any shrinkage to much


@dataclass(frozen=True)
class Preferences:
    """Arrivals as groups × targets: those `observed`, and those that the chain `expected`."""

    states: tuple[Label, ...]
    observed: np.ndarray
    expected: np.ndarray

    @classmethod
    def fit(cls, data: Sequences, shares: np.ndarray, strength: float = 5.0) -> Preferences:
        """EM for P(t | s) = Σ_k share_k · chain(t | s) · preference_k(t) / Z_k(s).

        `shares` has each transition's probability of each group.
        """
        n_states, (_, sources, targets) = len(data.alphabet), data.transitions
        keys, counts, pair = tally(pack(sources, targets, n_states), n_states**2)
        source, target = np.divmod(keys, n_states)
        cells = TargetFactors(source, target, n_states)
        chain = (counts / cells.row_sums(counts))[:, None]
        shares = np.ascontiguousarray(shares.T)
        factors = np.ones((n_states, len(shares)))
        for _ in range(_ITERATIONS):
            posterior = shares * cells.applied(chain, factors).T.take(pair, axis=1)
            posterior /= posterior.sum(axis=0)
            own = np.column_stack([np.bincount(pair, row, len(keys)) for row in posterior])
            observed, expected = cells.by_target(own), cells.expected(chain, factors, own)
            factors = cells.shrunk(observed, expected, strength)
        return cls(tuple(data.alphabet.labels), observed.T, expected.T)

    def factors(self, strength: float) -> np.ndarray:
        """Groups × targets, shrunk toward 1 by a prior worth `strength` arrivals."""
        return TargetFactors.shrunk(self.observed, self.expected, strength)

    def beliefs(self, chain: Belief, strength: float) -> list[Belief]:
        return [chain * Targets(self.states, row, 1.0) for row in self.factors(strength)]

    def best_strength(
        self, chain: Belief, check: Sequences, shares: np.ndarray
    ) -> tuple[float, float]:
        """The most nats gained over `chain` on other sequences, and the strength that gains them.

        `check` has the alphabet of the fitted data, and `shares` a row per transition of it.
        """
        _, source, target = check.transitions

        def nats(strength: float) -> float:
            beliefs = self.beliefs(chain, strength)
            totals = [belief.weights(check.alphabet).totals(source) for belief in beliefs]
            ratios = self.factors(strength)[:, target] / totals
            return float(np.log((shares.T * ratios).sum(axis=0)).sum())

        return max((nats(strength), strength) for strength in _STRENGTHS)
