"""The miner's search: a quick fit on a sample, extended to all the data."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.hmm.base import Model
from seqmine.hmm.em import Run
from seqmine.hmm.initialisation import persistent_start
from seqmine.hmm.observations import Observations
from seqmine.hmm.report import Report
from seqmine.hmm.training import Training
from seqmine.mining import Budget

# The search has to be quick, and need not be exact: the test part judges what it finds.
_RESTARTS = 2
_UPDATES = 30
_TOLERANCE = 2e-5  # nats per event
_SMOOTHING = 5.0  # imagined events per row, so that the sample rules out no step of other data
# A start for all the data: a target with fewer arrivals than this keeps a factor near 1.
_FACTOR_STRENGTH, _FACTOR_ROUNDS = 10.0, 4
# Extending makes as many updates as this many events allow, within bounds.
_EXTENDING_EVENTS, _EXTENDING_UPDATES = 1e6, (1, 8)
# What a parameter must gain, in nats. The AIC asks for 1, and hidden states overfit a little more.
_TO_FREE_MATRICES, _TO_ADD_STATE = 1.2, 2.0
_EVENTS_PER_FREE_CELL = 5  # With fewer, a matrix per hidden state would mostly fit noise.


@dataclass(frozen=True)
class Found:
    """A model, its expected counts as cells × hidden states, and whether it is tilted.

    The hidden states of a tilted chain share one matrix, and differ by a factor per target.
    """

    model: Model
    counts: np.ndarray
    tilted: bool


@dataclass(frozen=True)
class _Fit:
    training: Training
    run: Run

    @cached_property
    def report(self) -> Report:
        return self.training.report(self.run)

    def risk(self, cost: float) -> float:
        return cost * self.report.parameters - self.report.log_likelihood

    def found(self) -> Found:
        counts = self.run.point.expected.emitted[:-1, self.training.order(self.run)]
        return Found(self.training.model(self.run), counts, self.training.tilted)


@dataclass(frozen=True)
class Goal:
    kinds: list[str]
    max_hidden: int
    budget: Budget
    chain_gain: float  # nats per event that all the data's chain adds to the states' frequencies
    keeps_losers: bool


def search(sample: Sequences, goal: Goal, rng: np.random.Generator) -> list[Found]:
    """The best model of each kind, by rising AIC."""
    own, fits = _Search(sample, goal, deepcopy(rng)), []
    for kind in goal.kinds:
        training = Training.of(sample, kind, smoothing=_SMOOTHING)
        fits += own.best_hmm(training) if kind == "hmm" else [own.best_chain(training)]
    fits.sort(key=lambda fit: fit.report.aic)
    return [fit.found() for fit in fits[: goal.budget.max_hypotheses]]


@dataclass(frozen=True)
class _Search:
    """With k hidden states, no prediction is above k times the mean of their emissions.

    So they gain at most ln k nats per event, and a model that would need more is not tried.
    """

    data: Sequences
    goal: Goal
    rng: np.random.Generator

    def best_hmm(self, training: Training) -> list[_Fit]:
        """Start with the most hidden states: if these lose to a plain chain, fewer will too."""
        most, goal = self.goal.max_hidden, self.goal
        if goal.chain_gain > np.log(most) and not goal.keeps_losers:
            return []
        largest = self._fit(training, most)
        gain = largest.report.log_likelihood - training.counts @ np.log(training.pooled[:, 0])
        if gain < goal.chain_gain * self.data.n_events:
            return [largest] if goal.keeps_losers else []
        return [self._improved(largest, range(most - 1, 1, -1))]

    def best_chain(self, training: Training) -> _Fit:
        """A tilted chain, or a free matrix per hidden state where the data can afford one."""
        fits = [self._fit(replace(training, tilted=True), 2)]
        if self.data.n_events >= _EVENTS_PER_FREE_CELL * np.count_nonzero(training.counts):
            fits.append(self._fit(training, 2))
        best = min(fits, key=lambda fit: fit.risk(_TO_FREE_MATRICES))
        return self._improved(best, range(3, self.goal.max_hidden + 1))

    def _fit(self, training: Training, n_hidden: int) -> _Fit:
        restarts = max(round(_RESTARTS * self.goal.budget.effort), 1)
        if n_hidden == 2 and training.kind != "hmm":
            # A tilted chain has few local optima, and needs no random start by default.
            starts = [persistent_start(training, self.rng)]
            starts += training.random_starts(2, max(restarts - 1 - training.tilted, 0), self.rng)
        else:
            starts = training.random_starts(n_hidden, restarts, self.rng)
        [run] = training.best([starts], _UPDATES, _TOLERANCE * self.data.n_events, accelerated=True)
        return _Fit(training, run)

    def _improved(self, best: _Fit, sizes: range) -> _Fit:
        """Try these numbers of hidden states in turn, for as long as that pays."""
        for n_hidden in sizes:
            added = best.training.n_parameters(n_hidden) - best.report.parameters
            if _TO_ADD_STATE * added > self.data.n_events * np.log(n_hidden):
                break
            other = self._fit(best.training, n_hidden)
            if other.risk(_TO_ADD_STATE) >= best.risk(_TO_ADD_STATE):
                break
            best = other
        return best


def extended(sampled: list[Found], data: Data) -> list[Found]:
    """The same models, fitted on all of `data`, whose cells include those of its sample."""
    observed = {
        is_chain: Observations.of(data, data.alphabet, (), is_chain=is_chain)
        for is_chain in {found.model.is_chain for found in sampled}
    }
    return [_extended(found, observed[found.model.is_chain]) for found in sampled]


def _extended(found: Found, observations: Observations) -> Found:
    model, n_events = found.model, observations.data.n_events
    new = Training.after(observations, model, smoothing=_SMOOTHING, tilted=found.tilted)
    assert new.init is not None
    start, old = new.init, model.cells.layout
    if found.tilted:  # The cells that the sample lacks get their targets' factors too.
        chain = old.pooled(found.counts.sum(axis=1))
        observed = old.factors.by_target(found.counts)
        factors = np.ones(observed.shape)
        for _ in range(_FACTOR_ROUNDS):
            expected = old.factors.expected(chain, factors, found.counts)
            factors = old.factors.shrunk(observed, expected, _FACTOR_STRENGTH)
        start = start._replace(emission=new.layout.factors.applied(new.pooled, factors))
    updates = int(np.clip(_EXTENDING_EVENTS // n_events, *_EXTENDING_UPDATES))
    [run] = new.best([[start]], updates, _TOLERANCE * n_events, accelerated=True)
    return _Fit(new, run).found()
