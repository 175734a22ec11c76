"""Baum-Welch: the updates, their acceleration, and the race between restarts."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqmine.hmm.emissions import Layout, Parameters
from seqmine.hmm.logspace import log
from seqmine.hmm.observations import Job, Observations, Request, Sums

# The shares of max_iter after which the worse half of the restarts is dropped.
_ROUNDS = (0.1, 0.2, 0.4)
_LEAST_ROUND = 5  # updates; before these, the objective says little about where a start ends
_LEAP_GROWTH = 2.0  # The longest extrapolation doubles after a success, and halves after a failure.
_LENGTHS_PER_OCTAVE = 4  # Its length is rounded to this grid: see `Run._leap`.
# A smaller relative difference may come from the order of a sum, and so decides nothing.
_ROUNDING = 1e-11


class Point(NamedTuple):
    """Parameters, their expected counts, and their log-likelihood plus the prior's log density."""

    parameters: Parameters
    expected: Sums
    objective: float


def _rescaled(weights: np.ndarray, sums: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.divide(weights, sums, out=otherwise.copy(), where=sums > 0)


def _proportional_fit(layout: Layout, emission: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Weights after matching each hidden state's targets, and then the cells of all together."""
    factors, totals, ones = layout.factors, layout.row_sums(counts), np.ones((counts.shape[1], 1))
    with np.errstate(invalid="ignore"):  # 0 / 0 at targets that no cell has
        change = factors.by_target(counts) / factors.by_target(emission * totals)
    emission = factors.applied(emission, change)
    return emission * ((counts @ ones) / ((emission * totals) @ ones))


@dataclass(frozen=True, eq=False)
class Problem:
    """What to fit. `prior` holds pseudo-counts, which are 0 at structural zeros.

    If `tilted`, the hidden states share one chain, and differ by a factor per target.
    """

    layout: Layout
    prior: Parameters | None = None
    fixed: Collection[str] = ()
    tilted: bool = False

    @cached_property
    def _smoothed(self) -> list[np.ndarray]:
        return [part > 0 for part in self.prior or ()]

    def evaluate(self, parameters: Parameters, counts: Sums | None = None) -> Job[Point]:
        """The expectation step. After the last update, the `counts` that it came from will do."""
        expected = yield Request(parameters, counts is None)
        if counts is not None:
            expected = counts._replace(log_likelihood=expected.log_likelihood)
        objective = expected.log_likelihood
        if self.prior is not None:
            for prior, values, used in zip(self.prior, parameters, self._smoothed, strict=True):
                objective += (prior[used] * log(values[used])).sum()
        return Point(parameters, expected, float(objective))

    def normalised(self, weights: Parameters, before: Parameters) -> Parameters:
        """Rows that sum to 1. Those that are fixed, or have no weight, stay as `before`."""
        hidden = _rescaled(weights.hidden, weights.hidden.sum(axis=1, keepdims=True), before.hidden)
        if "start" in self.fixed:
            hidden[-1] = before.hidden[-1]
        if "transition" in self.fixed:
            hidden[:-1] = before.hidden[:-1]
        if "emission" in self.fixed:
            return Parameters(hidden, before.emission)
        sums = self.layout.row_sums(weights.emission)
        return Parameters(hidden, _rescaled(weights.emission, sums, before.emission))

    def maximise(self, point: Point) -> Parameters:
        """The maximisation step."""
        counts = Parameters(point.expected.moves, point.expected.emitted[:-1])
        if self.prior is not None:
            counts = Parameters(*map(np.add, counts, self.prior, strict=True))
        if self.tilted:
            weights = _proportional_fit(self.layout, point.parameters.emission, counts.emission)
            counts = counts._replace(emission=weights)
        return self.normalised(counts, point.parameters)


@dataclass(eq=False)
class Run:
    """EM from one start. It has converged once a plain update gains less than `tol`."""

    problem: Problem
    point: Point
    tol: float
    accelerated: bool
    converged: bool = False
    history: list[float] = field(default_factory=list)  # the objective before each update
    _longest_leap: float = 2.0
    _before: Parameters | None = None  # set if a plain update led from there to `point`

    def advance(self, n_updates: int, max_iter: int, tick: Callable[[], None]) -> Job[None]:
        """Go on until `n_updates` are made, of `max_iter` in all."""
        while len(self.history) < n_updates and not self.converged:
            self.history.append(self.point.objective)
            update = self.problem.maximise(self.point)
            if self._before is None or not (yield from self._leap(self._before, update)):
                self._before = self.point.parameters if self.accelerated else None
                counts = self.point.expected if len(self.history) == max_iter else None
                self.point = yield from self.problem.evaluate(update, counts)
                self.converged = self.tol > 0 and self.point.objective - self.history[-1] < self.tol
            tick()

    def _leap(self, before: Parameters, update: Parameters) -> Job[bool]:
        """Extrapolate from two updates (SQUAREM, Varadhan and Roland 2008), if that gains.

        It works on square roots, so that no probability turns negative and zeros stay zero.
        """
        roots = [list(map(np.sqrt, part)) for part in (before, self.point.parameters, update)]
        slopes = [b - a for a, b, _ in zip(*roots, strict=True)]
        bends = [c - 2 * b + a for a, b, c in zip(*roots, strict=True)]
        slope, bend = (sum(float(np.square(x).sum()) for x in part) for part in (slopes, bends))
        if not 0 < bend < slope:
            return False
        # With a continuous length, leaps are chaotic: a rounding error grows into another optimum.
        octaves = np.round(np.log2(slope / bend) / 2 * _LENGTHS_PER_OCTAVE) / _LENGTHS_PER_OCTAVE
        if (length := min(2**octaves, self._longest_leap)) == 1:
            return False
        weights = (
            np.square(root + 2 * length * step + length**2 * change)
            for root, step, change in zip(roots[0], slopes, bends, strict=True)
        )
        leap = self.problem.normalised(Parameters(*weights), update)
        point = yield from self.problem.evaluate(leap)
        if not point.objective >= self.point.objective:
            self._longest_leap = max(length / _LEAP_GROWTH, 2.0)
            return False
        self._longest_leap = max(self._longest_leap, length * _LEAP_GROWTH)
        self.point, self._before = point, None
        return True


def _stages(n_runs: int, max_iter: int) -> list[tuple[int, int]]:
    """How many runs go on to how many updates."""
    ends = [min(max(round(share * max_iter), _LEAST_ROUND), max_iter) for share in _ROUNDS]
    return [*((-(-n_runs // 2**i), end) for i, end in enumerate(ends)), (1, max_iter)]


def most_updates(n_runs: int, max_iter: int) -> int:
    """The updates that a race makes if no run converges."""
    runs, ends = zip(*_stages(n_runs, max_iter), strict=True)
    return int(np.dot(runs, np.diff(ends, prepend=0)))


def _best(runs: list[Run], n: int) -> list[Run]:
    """The `n` best, in their order. Of equals, the earlier one wins."""
    left = list(runs)
    for _ in range(min(n, len(runs))):
        top = max(run.point.objective for run in left)
        bar = top - _ROUNDING * (1 + abs(top))
        left.remove(next(run for run in left if not run.point.objective < bar))
    return [run for run in runs if run not in left]


def race(
    observations: Observations,
    heats: list[list[Run]],
    max_iter: int,
    tick: Callable[[], None] = lambda: None,
) -> list[Run]:
    """The best run of each heat, whose worse half is dropped three times."""
    n_hidden = max(heat[0].point.parameters.hidden.shape[1] for heat in heats)
    for stage in zip(*(_stages(len(heat), max_iter) for heat in heats), strict=True):
        heats = [_best(heat, n_runs) for heat, (n_runs, _) in zip(heats, stage, strict=True)]
        jobs = [run.advance(stage[0][1], max_iter, tick) for heat in heats for run in heat]
        observations.finish(jobs, n_hidden)
    return [winner for [winner] in heats]
