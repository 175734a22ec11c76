"""Fit the weights of effects and the offsets of the rows, one after the other."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seqmine.effects import _kernels
from seqmine.effects.model import Effect, Stage
from seqmine.effects.options import Layout, Options, Outcome

_ROUNDS = 12  # bounds the time of a fit that `_TOLERANCE` has not ended
_LONGEST_STEP = 3.0  # in log odds
_RIDGE = 0.05  # a normal prior on a weight, whose deviation of 4.5 allows a factor of hundreds
# Fitting stops at a round that gains fewer nats, or a smaller share. Choices hang on far more.
_TOLERANCE, _RELATIVE_TOLERANCE = 0.1, 0.003
_CHAIN = 0.1  # its share in the rows that a search starts from, so that no step is impossible


def as_sums(values: np.ndarray) -> _kernels.Sums:
    return tuple(values.tolist())


class Factor(NamedTuple):
    """One outcome of an effect, with the steps that it touches.

    Where it touches all steps of its sources, the offsets undo its `mean` degree.
    """

    steps: np.ndarray
    degrees: np.ndarray
    outcome: Outcome
    mean: float = 0.0


@dataclass(eq=False)
class Fit:
    """The probabilities `p` of some steps' options, under the effects so far."""

    layout: Layout
    options: Options
    counts: np.ndarray  # per step, its weight
    p: np.ndarray
    marginals: np.ndarray  # per source and column, the expected steps that the offsets keep
    offsets: np.ndarray
    effects: tuple[Effect, ...] = ()
    factors: tuple[Factor, ...] = ()
    weights: tuple[float, ...] = ()

    @classmethod
    def start(cls, layout: Layout, options: Options, counts: np.ndarray) -> Fit:
        """From the chain, with its rows moved to those of these steps.

        What smoothing or sampling did to the rows is then no residual for a condition to explain.
        That move is for the search alone, and is no part of the offsets.
        """
        counts, everything = counts.astype(np.float32), np.arange(len(counts))
        shape = len(layout.slots), options.base.shape[1]
        expected, offsets = np.zeros(shape), np.zeros(layout.slots.shape)
        _kernels.sum_rows(options.base, options.rows, counts, everything, expected)
        observed = np.bincount(options.rows * shape[1] + options.hit, counts, expected.size)
        marginals = (1 - _CHAIN) * observed.reshape(shape) + _CHAIN * expected
        fit = cls(layout, options, counts, options.base.copy(), marginals, offsets)
        for _ in range(1 if layout.is_dense else 3):
            fit._keep_marginals(everything)
        offsets[:] = 0
        return fit

    def copy(self) -> Fit:
        return replace(self, p=self.p.copy(), offsets=self.offsets.copy())

    @property
    def stage(self) -> Stage:
        return Stage(self.effects, np.array(self.weights), self.offsets.round(6))

    def log_likelihood(self, steps: np.ndarray) -> float:
        """Up to what no effect changes, the share of a label within its column."""
        came = self.p.ravel().take(steps * self.p.shape[1] + self.options.hit[steps])
        return float((self.counts[steps] * np.log(came + np.float32(1e-30))).sum(dtype=float))

    def reorder_last(self, order: np.ndarray) -> None:
        """Put the last few factors into this order."""
        first = len(self.factors) - len(order)
        places = [*range(first), *(first + order).tolist()]
        self.factors = tuple(self.factors[place] for place in places)
        self.weights = tuple(self.weights[place] for place in places)

    def without_last(self) -> Fit:
        """The probabilities without the last effect, but with the offsets that it brought."""
        fit, effect = self.copy(), self.effects[-1]
        for index in range(-len(effect.outcomes) - len(effect.opposite), 0):
            steps, degrees, outcome, _ = self.factors[index]
            _kernels.tilt(fit.p, self.options.bits, steps, degrees, *outcome, -self.weights[index])
        return fit

    def add(self, factor: Factor, scope: np.ndarray, n_together: int = 1) -> None:
        """Fit one more factor, with those just before it, and the rows of the steps in `scope`."""
        self.factors, self.weights = (*self.factors, factor), (*self.weights, 0.0)
        self.settle(range(len(self.factors) - n_together, len(self.factors)), scope)

    def settle(self, chosen: range, scope: np.ndarray, rounds: int = _ROUNDS) -> None:
        weights, options, total = list(self.weights), self.options, 0.0
        for _ in range(rounds):
            gained = 0.0
            for index in chosen:
                steps, degrees, outcome, _ = self.factors[index]
                excess, _, _, variance = self._sums(self.factors[index])
                slope, curvature = excess - _RIDGE * weights[index], variance + _RIDGE
                # Newton's step, damped. Where few steps are expected, the logarithm is exact.
                change = math.copysign(
                    min(math.log1p(abs(slope) / curvature), _LONGEST_STEP), slope
                )
                nats = change * slope / 2
                if nats > _TOLERANCE / 4:
                    _kernels.tilt(self.p, options.bits, steps, degrees, *outcome, change)
                    weights[index] += change
                    gained += nats
            for _ in range(bool(gained) * (1 + any(self.factors[i].mean for i in chosen))):
                self._keep_marginals(scope)
            if gained < _TOLERANCE + _RELATIVE_TOLERANCE * (total := total + gained):
                break
        self.weights = tuple(weights)

    def _keep_marginals(self, scope: np.ndarray) -> None:
        """A step of iterative scaling. The columns that are no slots share one factor."""
        sums, n = np.zeros_like(self.marginals), self.offsets.shape[1]
        _kernels.sum_rows(self.p, self.options.rows, self.counts, scope, sums)
        change = np.log((self.marginals[:, :n] + 1e-9) / (sums[:, :n] + 1e-9))
        if sums.shape[1] > n:
            rests = (values[:, n:].sum(axis=1, keepdims=True) for values in (self.marginals, sums))
            change -= np.log((next(rests) + 1e-3) / (next(rests) + 1e-3))
        change[~sums.any(axis=1)] = 0
        change = change.clip(-_LONGEST_STEP, _LONGEST_STEP)
        factors = np.ones(sums.shape, np.float32)
        factors[:, :n] = np.exp(change)
        _kernels.scale_rows(self.p, self.options.rows, scope, factors)
        self.offsets += change

    def sums(self, steps: np.ndarray, outcome: int) -> np.ndarray:
        """The sums of a histogram for one outcome, over these steps."""
        return np.array(
            self._sums(Factor(steps, np.empty(0, np.float32), self.layout.outcomes[outcome]))
        )

    def _sums(self, factor: Factor) -> tuple[float, float, float, float]:
        arrays = self.p, self.options.bits, self.options.hit, self.counts
        degrees = factor.degrees - np.float32(factor.mean) if factor.mean else factor.degrees
        return _kernels.sum_outcome(*arrays, factor.steps, degrees, *factor.outcome)

    def of_slots(
        self, steps: np.ndarray, n_slots: int, degrees: np.ndarray | None = None
    ) -> np.ndarray:
        """`sums` of each of the first few slots. A step counts by its degree."""
        sums, counts = np.zeros((3, self.p.shape[1])), self.counts[steps]
        counts = counts if degrees is None else counts * degrees
        _kernels.sum_columns(self.p, self.options.hit, counts, steps, sums)
        came, expected, variance = sums[:, :n_slots]
        return np.column_stack([came - expected, expected, sums[0].sum() - expected, variance])

    def histogram(
        self,
        bins: np.ndarray,
        firsts: np.ndarray,
        n_bins: int,
        steps: np.ndarray,
        outcomes: np.ndarray,
    ) -> np.ndarray:
        sums = np.zeros((n_bins, _kernels.N_SUMS * len(outcomes)), np.float32)
        arrays = self.p, self.options.bits, self.options.hit, self.counts
        _kernels.histogram(bins, firsts, steps, *arrays, outcomes, sums)
        return sums
