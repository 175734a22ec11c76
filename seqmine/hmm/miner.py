"""The miner of hidden regimes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from seqmine.data import Sequences
from seqmine.errors import NotApplicable, unknown, whole_number
from seqmine.evidence import Belief, Cells, Estimate, Hypothesis, estimator
from seqmine.hmm import hypotheses
from seqmine.hmm.base import Model
from seqmine.hmm.beliefs import emitted, shifted
from seqmine.hmm.models import KINDS
from seqmine.hmm.search import Fit, Search
from seqmine.mining import Budget, sample

# The search sees a tenth of the events, or more if there are many cells, within these bounds.
_SHARE, _EVENTS_PER_CELL, _SEARCHED_EVENTS = 0.1, 50, (16_000, 60_000)
_LEAST_EVENTS = 100
_COSTLY_EVENTS = 100_000  # Beyond this, showing how a plain HMM loses isn't worth the time.
_GREATEST_STRENGTH = 1e12


@dataclass(frozen=True)
class HMMMiner:
    """Hidden states: a regime-switching chain, a mixture of chains and a hidden Markov model.

    It proposes one model of each of the `kinds`, with 2 to `max_hidden` hidden states. On large
    data it leaves out a plain HMM that is sure to lose.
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
        wanted = max(_SHARE * data.n_events, _EVENTS_PER_CELL * len(data.alphabet) ** 2)
        size = np.clip(wanted, *_SEARCHED_EVENTS) * budget.effort
        part = sample(data, max(size, _LEAST_EVENTS), rng)
        search = Search(part, self.max_hidden, budget.effort, rng)
        fits = [search.best(kind) for kind in self.kinds if kind != "mixture" or len(data) > 1]
        if data.n_events > _COSTLY_EVENTS:
            fits = [fit for fit in fits if not search.is_hopeless(fit)]
        best = sorted(fits, key=lambda fit: fit.report.aic)[: budget.max_hypotheses]
        chain = estimator.estimate(data)
        return [_hypothesis(fit if part is data else fit.extended(data), chain) for fit in best]


def _hypothesis(fit: Fit, chain: Estimate) -> Hypothesis:
    """Beliefs come from EM's expected counts. Without a finding, a chain's are the baseline's."""
    model = fit.training.model(fit.run)
    beliefs: Belief | list[Belief]
    if fit.training.tilted:
        beliefs = shifted(model, fit.counts, chain)
    elif model.is_chain:
        cells = _cells(model, fit.counts)
        transitions = cells.take(cells.source < len(model.states))
        beliefs = estimator.fit(fit.training.data, transitions, range(model.n_hidden))
    else:
        beliefs = emitted(model, _emission_rows(model, fit.counts))
    grouping = hypotheses.PredictedHidden(model)
    return Hypothesis(model.heading, beliefs, grouping, description=hypotheses.description(model))


def _cells(model: Model, counts: np.ndarray) -> Cells:
    hidden, cell = np.nonzero(counts.T > 1e-9)
    source, target = model.cells.layout.source[cell], model.cells.layout.target[cell]
    group, source, target = (codes.astype(np.int32) for codes in (hidden, source, target))
    return Cells(group, source, target, counts[cell, hidden])


def _emission_rows(model: Model, counts: np.ndarray) -> np.ndarray:
    """States × hidden states, shrinking toward the states' frequencies."""
    cells, frequencies = _cells(model, counts), counts.sum(axis=1, keepdims=True) + 1
    frequencies /= frequencies.sum()
    strength = estimator.best_strength(cells, frequencies[cells.target, 0])[0]
    strength = min(strength, _GREATEST_STRENGTH)
    return (counts + strength * frequencies) / (counts.sum(axis=0) + strength)
