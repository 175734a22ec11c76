"""The contract between `explore` and a miner."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import take_segments
from seqmine.data.splits import unit_order
from seqmine.errors import InputError, whole_number
from seqmine.evidence import Hypothesis


@dataclass(frozen=True)
class Budget:
    """The most hypotheses that a miner may propose, and a factor on the size of its search.

    It never counts seconds, so a seed fixes the result.
    """

    max_hypotheses: int = 10
    effort: float = 1.0

    def __post_init__(self) -> None:
        whole_number("max_hypotheses", self.max_hypotheses, 1)
        if not 0 < self.effort < np.inf:
            raise InputError(f"effort must be a number above 0, not {self.effort!r}.")


@runtime_checkable
class Miner(Protocol):
    """Turns what it finds in sequences into hypotheses."""

    name: str

    def mine(
        self, data: Sequences, *, rng: np.random.Generator, budget: Budget
    ) -> Iterable[Hypothesis]:
        """The most promising first. Raise `NotApplicable` if the data offers nothing to mine."""
        ...


def sample(data: Sequences, max_events: float, rng: np.random.Generator) -> Sequences:
    """`data` if it is small enough, or else random units of it, of which the last is cut short."""
    if data.n_events <= max_events:
        return data
    order = unit_order(data, int(rng.integers(2**63)))[0]
    enough = np.searchsorted(np.cumsum(data.lengths[order]), max_events) + 1
    return data.take_events(take_segments(data.offsets, order[:enough])[0][: int(max_events)])
