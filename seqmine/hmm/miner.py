"""The miner of hidden regimes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from seqmine.data import Sequences
from seqmine.errors import NotApplicable, unknown, whole_number
from seqmine.evidence import Belief, Cells, Hypothesis, estimator
from seqmine.hmm import hypotheses
from seqmine.hmm.base import Model
from seqmine.hmm.em import race
from seqmine.hmm.fitting import Training, warm_start
from seqmine.hmm.models import KINDS
from seqmine.hmm.selection import report_of
from seqmine.mining import Budget, sample

_SEARCHED_EVENTS = 40_000
_RESTARTS = 3
_UPDATES = 30
_POLISHING_UPDATES = 5
_TOLERANCE = 2e-5  # nats per event
_SMOOTHING = 10.0


@dataclass(frozen=True)
class HMMMiner:
    """Hidden states: a regime-switching chain, a mixture of chains and a hidden Markov model.

    It proposes one model of each of the `kinds`, with 2 to `max_hidden` hidden states: it adds
    one while that improves the BIC.
    """

    max_hidden: int = 4
    kinds: tuple[str, ...] = ("regimes", "mixture", "hmm")
    name: str = "hmm"

    def __post_init__(self) -> None:
        whole_number("max_hidden", self.max_hidden, 2)
        for kind in self.kinds:
            if kind not in KINDS:
                raise unknown("kind of model", kind, KINDS)

    def mine(
        self, data: Sequences, *, rng: np.random.Generator, budget: Budget
    ) -> list[Hypothesis]:
        if not data.n_transitions or data.codes.min() == data.codes.max():
            raise NotApplicable("hidden states need transitions, and two different states")
        part = sample(data, max(_SEARCHED_EVENTS * budget.effort, 100), rng)
        kinds = [kind for kind in self.kinds if kind != "mixture" or len(part) > 1]
        models = [
            self._search(Training.of(part, kind, smoothing=_SMOOTHING), budget.effort, own)
            for kind, own in zip(kinds, rng.spawn(len(kinds)), strict=True)
        ]
        models.sort(key=lambda model: report_of(model).bic)
        return [_hypothesis(data, model) for model in models[: budget.max_hypotheses]]

    def _search(self, training: Training, effort: float, rng: np.random.Generator) -> Model:
        restarts, tol = max(round(_RESTARTS * effort), 1), _TOLERANCE * training.data.n_events

        def fitted(n_hidden: int) -> Model:
            runs = training.random_runs(n_hidden, restarts, tol, rng)
            return training.model(race(runs, _UPDATES))

        best = fitted(2)
        for n_hidden in range(3, self.max_hidden + 1):
            if report_of(larger := fitted(n_hidden)).bic >= report_of(best).bic:
                break
            best = larger
        return best


def _hypothesis(data: Sequences, found: Model) -> Hypothesis:
    """Polish a model on all the data. Its beliefs are the expected counts of EM, smoothed."""
    tol = _TOLERANCE * data.n_events
    training, run, masks = warm_start(data, found, (), tol, smoothing=_SMOOTHING)
    model = training.model(race([run], _POLISHING_UPDATES), masks)
    counts = run.point.expected.emitted[:-1]
    beliefs = _chains(data, model, counts) if model.is_chain else _emission_rows(model, counts)
    grouping = hypotheses.PredictedHidden(model)
    return Hypothesis(model.heading, beliefs, grouping, description=hypotheses.description(model))


def _cells(model: Model, counts: np.ndarray) -> Cells:
    hidden, cell = np.nonzero(counts.T > 1e-9)
    source, target = model.cells.layout.source[cell], model.cells.layout.target[cell]
    return Cells(*(a.astype(np.int32) for a in (hidden, source, target)), counts[cell, hidden])


def _chains(data: Sequences, model: Model, counts: np.ndarray) -> Belief:
    """A matrix per hidden state, shrinking toward the first-order chain."""
    cells = _cells(model, counts)
    return estimator.fit(data, cells.take(cells.source < len(model.states)), range(model.n_hidden))


def _emission_rows(model: Model, counts: np.ndarray) -> list[Belief]:
    """A row per hidden state, shrinking toward the states' frequencies."""
    cells, frequencies = _cells(model, counts), counts.sum(axis=1, keepdims=True) + 1
    frequencies /= frequencies.sum()
    strength = min(estimator.best_strength(cells, frequencies[cells.target, 0])[0], 1e12)
    rows = (counts + strength * frequencies) / (counts.sum(axis=0) + strength)
    return hypotheses.beliefs(model, rows)
