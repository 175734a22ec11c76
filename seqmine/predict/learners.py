"""Plugins' learners, from the entry-point group `seqmine.predictors`, and their shares."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

import numpy as np

from seqmine.data import Alphabet, Sequences
from seqmine.errors import InputError, unknown
from seqmine.evidence import Target
from seqmine.runtime.plugins import installed

_ROUNDS = 60
_OWN_SHARE = 0.01  # at least, since a plugin's model may give a step no chance at all


@runtime_checkable
class Learned(Protocol):
    """What a learner fits. It must be `seqmine.register`ed, for the predictor to be saved."""

    @property
    def states(self) -> Alphabet:
        """What it predicts: states, or a target's labels."""
        ...

    def next_probabilities(self, data: Sequences, events: np.ndarray) -> np.ndarray:
        """These events × `states`, from what is known at each."""
        ...

    def log_probabilities(self, data: Sequences) -> np.ndarray:
        """Of each transition. It is called only on a model of the next state."""
        ...


@runtime_checkable
class Learner(Protocol):
    """Fits a model that `seqmine.predict.fit` mixes into its own, where that gains."""

    @property
    def name(self) -> str: ...

    def fit(self, data: Sequences, target: Target | None, *, seed: int) -> Learned:
        """For a fitted target, or None for the next state. It may raise `NotApplicable`.

        The data has no hindsight, except for the attributes that `target.forbidden` lists.
        """
        ...


def chosen_learners(learners: Iterable[str | Learner] | str | None) -> list[Learner]:
    entries = {entry.name: entry for entry in installed("seqmine.predictors")}
    if learners is None:
        learners = sorted(entries)
    chosen = []
    for learner in [learners] if isinstance(learners, str | Learner) else learners:
        if isinstance(learner, str):
            if learner not in entries:
                raise unknown("learner", learner, entries)
            learner = entries[learner].load()()
        if isinstance(learner, type) or not isinstance(learner, Learner):
            raise InputError(f"{learner!r} is no learner. Give a name, or an object with fit.")
        chosen.append(learner)
    return chosen


def best_shares(p: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mixture of these models × steps with the highest likelihood, by EM."""
    shares = np.full(len(p), 1 / len(p))
    for _ in range(_ROUNDS):
        shares *= (p * (counts / (shares @ p))).sum(axis=1) / counts.sum()
    shares *= 1 - _OWN_SHARE
    shares[0] += _OWN_SHARE
    return shares
