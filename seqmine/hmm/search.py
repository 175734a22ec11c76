"""The miner's search: a quick fit on a sample, extended to all the data."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.evidence import estimate
from seqmine.hmm import tilting
from seqmine.hmm.base import Model
from seqmine.hmm.em import Run
from seqmine.hmm.persistence import persistent_start
from seqmine.hmm.report import Report
from seqmine.hmm.training import Training

_RESTARTS = 2
_UPDATES = 30
_TOLERANCE = 2e-5  # nats per event
_SMOOTHING = 5.0
_TASTE_STRENGTH = 10.0
# Extending makes as many updates as this many events allow, within bounds.
_EXTENDING_EVENTS, _EXTENDING_UPDATES = 1e6, (1, 8)
# What a parameter must gain, in nats. The AIC asks for 1, and hidden states overfit a little more.
_TO_FREE_MATRICES, _TO_ADD_STATE = 1.2, 2.0
_EVENTS_PER_FREE_CELL = 5


@dataclass(frozen=True)
class Found:
    """A model, its expected counts as cells × hidden states, and whether it is a tilted chain."""

    model: Model
    counts: np.ndarray
    tilted: bool

    def extended(self, data: Data) -> Found:
        """The same model, fitted on all of `data`."""
        new = Training.after(data, self.model, smoothing=_SMOOTHING, tilted=self.tilted)
        assert new.init is not None
        start, old = new.init, self.model.cells.layout
        if self.tilted:  # The cells that the sample lacks follow their targets' tastes too.
            chain = old.pooled(self.counts.sum(axis=1))
            tastes = tilting.tastes(old, chain, self.counts, _TASTE_STRENGTH)
            start = start._replace(emission=tilting.tilted(new.layout, new.pooled, tastes))
        updates = int(np.clip(_EXTENDING_EVENTS // data.n_events, *_EXTENDING_UPDATES))
        [run] = new.best([[start]], updates, _TOLERANCE * data.n_events, accelerated=True)
        return Fit(new, run).found()


@dataclass(frozen=True)
class Fit:
    training: Training
    run: Run

    @cached_property
    def report(self) -> Report:
        return self.training.report(self.run)

    @property
    def counts(self) -> np.ndarray:
        """Expected counts: cells × hidden states, in the model's order."""
        return self.run.point.expected.emitted[:-1, self.training.order(self.run)]

    def risk(self, cost: float) -> float:
        return cost * self.report.parameters - self.report.log_likelihood

    def found(self) -> Found:
        return Found(self.training.model(self.run), self.counts, self.training.tilted)


@dataclass(frozen=True)
class Search:
    data: Sequences
    max_hidden: int
    effort: float
    rng: np.random.Generator

    def best(self, kind: str) -> Fit:
        training = Training.of(self.data, kind, smoothing=_SMOOTHING)
        return self._best_hmm(training) if kind == "hmm" else self._best_chain(training)

    def is_hopeless(self, fit: Fit) -> bool:
        """Whether a plain HMM adds less to the states' frequencies than a first-order chain."""
        if fit.training.kind != "hmm":
            return False
        frequencies = fit.training.counts @ np.log(fit.training.pooled[:, 0])
        return fit.report.log_likelihood - frequencies < self._chain_evidence

    @cached_property
    def _chain_evidence(self) -> float:
        if not self.data.n_transitions:
            return 0.0
        return sum(level.evidence for level in estimate(self.data).levels if level.depth == 0)

    def _best_hmm(self, training: Training) -> Fit:
        """It mostly needs all its states. If even that loses to a plain chain, fewer will too."""
        largest = self._fit(training, self.max_hidden)
        if self.is_hopeless(largest):
            return largest
        return self._improved(largest, range(self.max_hidden - 1, 1, -1))

    def _best_chain(self, training: Training) -> Fit:
        """A tilted chain, or a free matrix per hidden state where the data can afford one."""
        fits = [self._fit(replace(training, tilted=True), 2)]
        if self.data.n_events >= _EVENTS_PER_FREE_CELL * np.count_nonzero(training.counts):
            fits.append(self._fit(training, 2))
        best = min(fits, key=lambda fit: fit.risk(_TO_FREE_MATRICES))
        return self._improved(best, range(3, self.max_hidden + 1))

    def _fit(self, training: Training, n_hidden: int) -> Fit:
        restarts = max(round(_RESTARTS * self.effort), 1)
        if n_hidden == 2 and training.kind != "hmm":
            # A tilted chain has few local optima, and needs no random start by default.
            starts = [persistent_start(training, self.rng)]
            starts += training.random_starts(2, max(restarts - 1 - training.tilted, 0), self.rng)
        else:
            starts = training.random_starts(n_hidden, restarts, self.rng)
        [run] = training.best([starts], _UPDATES, _TOLERANCE * self.data.n_events, accelerated=True)
        return Fit(training, run)

    def _improved(self, best: Fit, sizes: range) -> Fit:
        """Try these numbers of hidden states in turn, for as long as that pays."""
        for n_hidden in sizes:
            other = self._fit(best.training, n_hidden)
            if other.risk(_TO_ADD_STATE) >= best.risk(_TO_ADD_STATE):
                break
            best = other
        return best
