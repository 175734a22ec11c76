"""Baum-Welch: the updates, their acceleration, and the race between restarts."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from seqmine.hmm import tilting
from seqmine.hmm.emissions import Layout, Observed, with_gaps
from seqmine.hmm.logspace import log
from seqmine.hmm.trellis import Expected, Trellis, split
from seqmine.runtime import parallel_map

# The shares of max_iter after which the worse half of the restarts is dropped.
_ROUNDS = (0.1, 0.2, 0.4)
_LEAST_ROUND = 5
_LEAP_GROWTH = 2.0


class Parameters(NamedTuple):
    """The transition matrix with the start as a last row, and cells × hidden states."""

    hidden: np.ndarray
    emission: np.ndarray


class Point(NamedTuple):
    """Parameters, their expected counts, and their log-likelihood plus the prior's log density."""

    parameters: Parameters
    expected: Expected
    objective: float


def _rescaled(weights: np.ndarray, sums: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    return np.divide(weights, sums, out=otherwise.copy(), where=sums > 0)


@dataclass(frozen=True, eq=False)
class Problem:
    """What to fit. `prior` holds pseudo-counts, which are 0 at structural zeros.

    If `tilted`, the emissions are those of `seqmine.hmm.tilting`.
    """

    layout: Layout
    observed: Observed
    prior: Parameters | None = None
    fixed: Collection[str] = ()
    tilted: bool = False

    @cached_property
    def _smoothed(self) -> list[np.ndarray]:
        return [part > 0 for part in self.prior or ()]

    def trellis(self, parameters: Parameters) -> Trellis:
        _, index, offsets = self.observed
        return Trellis(parameters.hidden, with_gaps(parameters.emission), index, offsets)

    def evaluate(self, parameters: Parameters, counts: Expected | None = None) -> Point:
        """The expectation step. After the last update, the `counts` that it came from will do."""
        trellis = self.trellis(parameters)
        if counts is None:
            expected = trellis.expect()
        else:
            expected = counts._replace(log_likelihoods=trellis.log_likelihoods())
        objective = expected.log_likelihoods.sum()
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
            counts = Parameters(*map(np.add, counts, self.prior))
        if self.tilted:
            weights = tilting.update(self.layout, point.parameters.emission, counts.emission)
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

    def advance(self, n_updates: int, max_iter: int, tick: Callable[[], None]) -> Run:
        """Go on until `n_updates` are made, of `max_iter` in all."""
        while len(self.history) < n_updates and not self.converged:
            self.history.append(self.point.objective)
            update = self.problem.maximise(self.point)
            if self._before is None or not self._leap(self._before, update):
                self._before = self.point.parameters if self.accelerated else None
                counts = self.point.expected if len(self.history) == max_iter else None
                self.point = self.problem.evaluate(update, counts)
                self.converged = self.tol > 0 and self.point.objective - self.history[-1] < self.tol
            tick()
        return self

    def _leap(self, before: Parameters, update: Parameters) -> bool:
        """Extrapolate from two updates (SQUAREM, Varadhan and Roland 2008), if that gains.

        It works on square roots, so that no probability turns negative and zeros stay zero.
        """
        roots = [list(map(np.sqrt, part)) for part in (before, self.point.parameters, update)]
        slopes = [b - a for a, b, _ in zip(*roots, strict=True)]
        bends = [c - 2 * b + a for a, b, c in zip(*roots, strict=True)]
        slope, bend = (sum(float(np.square(x).sum()) for x in part) for part in (slopes, bends))
        if not 0 < bend < slope:
            return False
        length = min((slope / bend) ** 0.5, self._longest_leap)
        weights = (
            np.square(root + 2 * length * step + length**2 * change)
            for root, step, change in zip(roots[0], slopes, bends, strict=True)
        )
        point = self.problem.evaluate(self.problem.normalised(Parameters(*weights), update))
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


def race(runs: list[Run], max_iter: int, tick: Callable[[], None] = lambda: None) -> Run:
    """The best of these runs, of which the worse half is dropped three times."""
    n_hidden = runs[0].point.parameters.hidden.shape[1]
    # The cores share the runs only where they can't share the sequences.
    each = map if len(split(runs[0].problem.observed.offsets, n_hidden)) > 1 else parallel_map
    for n_runs, end in _stages(len(runs), max_iter):
        advance = partial(Run.advance, n_updates=end, max_iter=max_iter, tick=tick)
        runs = sorted(each(advance, runs[:n_runs]), key=lambda run: -run.point.objective)
    return runs[0]
