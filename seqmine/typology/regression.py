"""A multinomial logit for memberships that may be uncertain, with errors clustered by unit.

Sequence i is in type k with the probability π_k(x_i) = softmax(x_i β)_k, and its events have the
likelihood L_ik there. β maximises Σ w_i ln Σ_k π_k(x_i) L_ik while the types are held fixed. That
is the two-step estimator of latent class analysis, and the plain logit where L is 0 or 1.
Regressing the likeliest type instead would shrink each effect by the share of wrong labels.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import chdtrc, softmax

# A normal prior with a deviation of 10 on each log odds ratio. It keeps them finite where a type
# lacks a value altogether, and moves others by about a thousandth.
_PRECISION = 0.01


@dataclass(frozen=True, eq=False)
class Regression:
    """`x` is sequences × terms, of which the first is 1. The first type is the base."""

    x: np.ndarray
    memberships: np.ndarray
    weights: np.ndarray
    units: np.ndarray  # numbered from 0 without gaps

    @cached_property
    def shares(self) -> np.ndarray:
        return np.average(self.memberships, axis=0, weights=self.weights)

    @cached_property
    def _likelihoods(self) -> np.ndarray:
        """By Bayes' rule, up to a factor per sequence."""
        return self.memberships / self.shares

    @cached_property
    def _prior(self) -> np.ndarray:
        """Its precision matrix. It centres on the mean of the types, so the base doesn't matter."""
        n_types, terms = len(self.shares), np.arange(self.x.shape[1])
        return _PRECISION * np.kron(np.eye(n_types - 1) - 1 / n_types, np.diag(terms > 0))

    @cached_property
    def by_unit(self) -> csr_array:
        """Multiplying by it sums weighted rows within each unit."""
        return csr_array((self.weights, (self.units, np.arange(len(self.units)))))

    def _probabilities(self, beta: np.ndarray, x: np.ndarray) -> np.ndarray:
        slopes = beta.reshape(-1, x.shape[1])
        return softmax(x @ np.vstack([np.zeros(x.shape[1]), slopes]).T, axis=1)

    def _before_and_after(self, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The types' probabilities from x alone and given the events, and each likelihood."""
        before = self._probabilities(beta, self.x)
        joint = before * self._likelihoods
        likelihood = np.maximum(joint.sum(axis=1), 1e-300)
        return before, joint / likelihood[:, None], likelihood

    def _loss(self, beta: np.ndarray) -> tuple[float, np.ndarray]:
        before, after, likelihood = self._before_and_after(beta)
        pull, residuals = self._prior @ beta, self.weights * (after - before)[:, 1:].T
        return beta @ pull / 2 - self.weights @ np.log(likelihood), pull - (
            residuals @ self.x
        ).ravel()

    def _information(self, beta: np.ndarray) -> np.ndarray:
        """What known memberships would tell, less what their uncertainty takes away."""
        before, after, _ = self._before_and_after(beta)
        n, n_terms = len(self.shares) - 1, self.x.shape[1]
        blocks = np.empty((n, n_terms, n, n_terms))
        for a in range(n):
            for b in range(a + 1):
                one, two = (p[:, a + 1] * ((a == b) - p[:, b + 1]) for p in (before, after))
                blocks[a, :, b] = blocks[b, :, a] = (
                    self.x.T * (self.weights * (one - two))
                ) @ self.x
        return blocks.reshape(self._prior.shape) + self._prior

    @cached_property
    def beta(self) -> np.ndarray:
        """For each type but the first, its log odds ratio of each term."""
        start = np.zeros((len(self.shares) - 1, self.x.shape[1]))
        start[:, 0] = np.log(self.shares[1:] / self.shares[0])
        options = {"gtol": 1e-8 * len(self.x)}
        return minimize(
            self._loss, start.ravel(), (), "trust-exact", True, self._information, options=options
        ).x

    @cached_property
    def covariance(self) -> np.ndarray:
        """The sandwich estimate for β, in which a weight is no count of observations."""
        before, after, _ = self._before_and_after(self.beta)
        residuals = (after - before).T[1:]
        scores = np.hstack([self.by_unit @ (self.x * r[:, None]) for r in residuals])
        bread = np.linalg.pinv(self._information(self.beta), hermitian=True)
        small_sample = len(scores) / (len(scores) - self.x.shape[1])
        return bread @ (small_sample * scores.T @ scores + self._prior) @ bread

    def p_value_of_last(self) -> float:
        """Wald's test that the last term changes no type's odds."""
        last = slice(self.x.shape[1] - 1, None, self.x.shape[1])
        beta = self.beta[last]
        return float(chdtrc(len(beta), beta @ np.linalg.solve(self.covariance[last, last], beta)))

    def mean_shares(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The types' shares if the sequences had these terms, and their derivatives by β."""
        p, weights = self._probabilities(self.beta, x), self.weights / self.weights.sum()
        identity = np.eye(len(self.shares))
        slopes = [(p.T * weights * (identity[:, [b]] - p[:, b])) @ x for b in range(1, p.shape[1])]
        return weights @ p, np.hstack(slopes)

    def errors_without_effects(self) -> np.ndarray:
        """Terms × types: the standard error of an effect on the share, if no term had any.

        The sandwich is near 0 for a small group that by chance lacks a type. This one is not.
        """
        residuals = self.memberships - self.shares
        information = (residuals.T * self.weights) @ residuals / self.weights.sum()
        by_odds = np.diag(self.shares) - np.outer(self.shares, self.shares)
        residuals = residuals @ np.linalg.pinv(information, 1e-12, hermitian=True) @ by_odds
        influence = self.x @ np.linalg.inv((self.x.T * self.weights) @ self.x)
        (own, shared), (n_own, n_shared), (r_own, r_shared) = (
            self._products(one) for one in (influence, np.ones((len(self.x), 1)), residuals)
        )
        within_units = np.maximum(r_shared, 0) / np.maximum(n_shared, 1e-6 * n_own)
        variance = np.outer(own, r_own / n_own) + np.outer(np.maximum(shared, 0), within_units)
        return np.sqrt(variance)

    def _products(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Per weighted column: its sum of squares, and of the products within units."""
        squares = self.weights**2 @ values**2
        return squares, ((self.by_unit @ values) ** 2).sum(axis=0) - squares
