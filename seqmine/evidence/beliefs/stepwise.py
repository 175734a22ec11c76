"""Beliefs that have a row of their own for every step."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from seqmine.data import Alphabet, Sequences
from seqmine.errors import InputError
from seqmine.evidence.beliefs.base import Weights
from seqmine.evidence.beliefs.belief import Belief
from seqmine.evidence.steps import Steps


class StepBelief(Belief):
    """A belief that looks at a step's past itself, and so needs no groups.

    In its evidence each step is a row of its own, which learns nothing from the others.
    """

    # It stands for all that can be predicted, so a run measures its explanation against it.
    is_yardstick: ClassVar[bool] = False

    def weights(self, alphabet: Alphabet) -> Weights:
        raise InputError("This belief differs from step to step, so it can't be mixed with others.")

    @abstractmethod
    def at_steps(self, steps: Steps) -> np.ndarray:
        """φ of each step's label."""

    @abstractmethod
    def rows(self, data: Sequences, events: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Blocks of places in `events`, each with φ of every label after those events."""

    def for_generating(self, bare: Sequences, seed: int) -> StepBelief:
        """The belief for sequences such as `bare`, which have neither attributes nor times."""
        return self


def renewal(changes: float, pairs: float, sizes: np.ndarray) -> float:
    """How often to draw anew among groups of these sizes, to have `changes` in `pairs` of steps.

    A new draw differs from the last with the chance 1 − Σ share².
    """
    if not changes:
        return 0.0
    differs = 1 - float(np.square(sizes / sizes.sum()).sum())
    return float(changes / max(pairs * differs, changes))
