"""The miner of hidden regimes."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from seqmine.data import Data
from seqmine.errors import NotApplicable, as_list, unknown, whole_number
from seqmine.evidence import Belief, Cells, Estimate, Hypothesis, estimator
from seqmine.hmm.base import Model, PredictedHidden
from seqmine.hmm.beliefs import emitted, shifted
from seqmine.hmm.models import KINDS
from seqmine.hmm.observations import state_counts
from seqmine.hmm.search import Found, Goal, extended, search
from seqmine.hmm.wording import description
from seqmine.mining import Budget, sampled

# The search sees a tenth of the events, or more if there are many cells, within these bounds.
_SHARE, _EVENTS_PER_CELL, _SEARCHED_EVENTS = 0.1, 50, (16_000, 60_000)
_LEAST_EVENTS = 100  # whatever the effort
_COSTLY_EVENTS = 100_000  # Beyond this, showing how a plain HMM loses isn't worth the time.
_GREATEST_STRENGTH = 1e12  # stands for infinity, which would give inf / inf


@dataclass(frozen=True)
class HMMMiner:
    """Hidden states: a regime-switching chain, a mixture of chains and a hidden Markov model.

    It proposes one model of each of the `kinds`, with 2 to `max_hidden` hidden states. On large
    data it leaves out a plain HMM that is sure to lose.
    """

    max_hidden: int = 4
    kinds: tuple[str, ...] = ("regimes", "mixture", "hmm")
    name: str = "hmm"
    takes_partitions: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True

    def __post_init__(self) -> None:
        whole_number("max_hidden", self.max_hidden, 2)
        for kind in as_list(self.kinds):
            if kind not in KINDS:
                raise unknown("kind of model", kind, KINDS)

    def mine(self, data: Data, *, rng: np.random.Generator, budget: Budget) -> list[Hypothesis]:
        if not data.n_transitions or np.count_nonzero(state_counts(data)) < 2:
            raise NotApplicable("hidden states need transitions, and two different states")
        wanted = max(_SHARE * data.n_events, _EVENTS_PER_CELL * len(data.alphabet) ** 2)
        size = max(np.clip(wanted, *_SEARCHED_EVENTS) * budget.effort, _LEAST_EVENTS)
        kinds = [kind for kind in as_list(self.kinds) if kind != "mixture" or len(data) > 1]
        chain = estimator.estimate(data)
        gain = sum(level.evidence for level in chain.levels if level.depth == 0) / data.n_events
        goal = Goal(kinds, self.max_hidden, budget, gain, data.n_events <= _COSTLY_EVENTS)
        best = sampled(data, size, rng).map(search, goal, rng).only()
        best = extended(best, data) if data.n_events > size else [_over(f, data) for f in best]
        return [_hypothesis(found, data, chain) for found in best]


def _over(found: Found, data: Data) -> Found:
    """The model with the data's own alphabet, so that its labels need no matching by text."""
    states: Any = data.alphabet
    return replace(found, model=replace(found.model, states=states))


def _hypothesis(fit: Found, data: Data, chain: Estimate) -> Hypothesis:
    """Beliefs come from EM's expected counts. Chains that don't differ give the baseline's."""
    model = fit.model
    beliefs: Belief | list[Belief]
    if fit.tilted:
        beliefs = shifted(model, fit.counts, chain)
    elif model.is_chain:
        cells = _cells(model, fit.counts)
        transitions = cells.take(cells.source < len(model.states))
        beliefs = estimator.fit(data, transitions, range(model.n_hidden))
    else:
        beliefs = emitted(model, _emission_rows(model, fit.counts))
    return Hypothesis(
        model.heading, beliefs, PredictedHidden(model), description=description(model)
    )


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
