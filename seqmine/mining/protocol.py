"""The contract between `explore` and a miner."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from seqmine.data import Sequences
from seqmine.errors import InputError, whole_number
from seqmine.evidence import Hypothesis


@dataclass(frozen=True)
class Budget:
    """The most hypotheses that a miner may propose, and a factor on the size of its search.

    It never counts seconds, so a seed fixes the result. On a cluster, `max_events` is the most that
    is brought into memory for a miner that doesn't take partitions.
    """

    max_hypotheses: int = 10
    effort: float = 1.0
    max_events: int = 10_000_000

    def __post_init__(self) -> None:
        whole_number("max_hypotheses", self.max_hypotheses, 1)
        whole_number("max_events", self.max_events, 2)
        if not 0 < self.effort < np.inf:
            raise InputError(f"effort must be a number above 0, not {self.effort!r}.")


@runtime_checkable
class Miner(Protocol):
    """Turns what it finds in sequences into hypotheses.

    On a cluster, a miner with `takes_partitions = True` gets `seqmine.data.Partitioned` as `data`.
    Any other gets `Sequences`, of at most `budget.max_events` events.
    """

    name: str

    def mine(
        self, data: Sequences, *, rng: np.random.Generator, budget: Budget
    ) -> Iterable[Hypothesis]:
        """The most promising first. Raise `NotApplicable` if the data offers nothing to mine."""
        ...
