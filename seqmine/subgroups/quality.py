"""Quality measures: how exceptional a subgroup's transitions are."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import offsets_of, starts_of_runs
from seqmine.errors import InputError
from seqmine.evidence import Belief, Cells
from seqmine.evidence.cells import gather
from seqmine.subgroups import _scores


class Scorer(ABC):
    """A measure made ready for one data set. It sees a subgroup only as counts of cells."""

    cell: np.ndarray  # per transition, a number from 0; none is left out

    @abstractmethod
    def score(self, counts: np.ndarray, totals: np.ndarray, scope: np.ndarray) -> np.ndarray:
        """The quality of each row of `counts`, as a part of `totals[scope]`. Above 0 is of note.

        `totals[0]` counts all transitions, and the other rows those with some attributes known.
        """

    def margin(self, n_conditions: int) -> float:
        """What a further condition, chosen from so many, may add to a quality by chance."""
        return math.log(n_conditions) + 2

    def remark(self, counts: np.ndarray) -> str:
        """What the measure has to say of a subgroup beyond its quality, as a clause."""
        return ""


class Quality(ABC):
    """A quality measure. With `whole_sequences`, a subgroup holds all of a sequence or none."""

    whole_sequences: ClassVar[bool] = False

    @property
    @abstractmethod
    def meaning(self) -> str:
        """What the number is, in a few words."""

    @abstractmethod
    def prepare(self, data: Sequences) -> Scorer:
        """The scorer for the transitions of `data`."""


@dataclass(frozen=True)
class Evidence(Quality):
    """The gain in log evidence, in nats, from giving the subgroup and the rest a chain each.

    It is the large-sample Bayes factor of the better of two accounts: all rows differ, or only
    some rows or single transitions do, each of which pays for being picked.
    """

    @property
    def meaning(self) -> str:
        return "the gain in log evidence"

    def prepare(self, data: Sequences) -> Scorer:
        return _EvidenceScorer(data)


@dataclass(frozen=True)
class Distance(Quality):
    """The z-score of Σ_i N_i Σ_j |P_sub(j|i) − P_all(j|i)| (Lemmerich et al. 2016).

    It is standardised against random samples with as many transitions from each source state.
    A `belief` takes the place of P_all, to find the subgroups that contradict it or, with
    `match`, that come closer to it than the data as a whole does.
    """

    belief: Belief | None = None
    match: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.belief, Belief) and (self.match or self.belief is not None):
            raise InputError("Give a belief from seqmine.beliefs to match or to contradict.")

    @property
    def meaning(self) -> str:
        if self.belief is None:
            return "the z-score of the distance from all transitions"
        return f"the z-score of the {'closeness to' if self.match else 'distance from'} the belief"

    def prepare(self, data: Sequences) -> Scorer:
        return _DistanceScorer(data, self)


def _pairs(data: Sequences) -> tuple[Cells, np.ndarray]:
    return gather(None, data.transitions.source, data.transitions.target, len(data.alphabet))


class _EvidenceScorer(Scorer):
    def __init__(self, data: Sequences) -> None:
        pairs, pair = _pairs(data)
        # Cells of one size have one expectation, so they lie side by side. Those of size 1 merge.
        order = np.lexsort((pairs.count, pairs.source))
        source, lone = pairs.source[order], pairs.count[order] == 1
        is_new = starts_of_runs(source) | ~lone
        merged = np.empty(len(pairs), np.int32)
        merged[order] = np.cumsum(is_new) - 1
        self.cell = merged[pair]
        self._lone = lone[is_new]
        self._rows = np.flatnonzero(np.append(starts_of_runs(source[is_new]), True))
        self._slots = offsets_of(pairs.row_totals // 2 + 1)
        self._memo = np.zeros(self._slots[-1])
        numbers = np.arange(pairs.row_totals.max() + 1.0)
        self._xlogx = numbers * np.log(np.maximum(numbers, 1))

    def score(self, counts: np.ndarray, totals: np.ndarray, scope: np.ndarray) -> np.ndarray:
        out = np.empty(len(counts))
        tables = (self._rows, self._slots, self._memo, self._lone, self._xlogx)
        _scores.evidence(counts, totals, scope, *tables, out)
        return out


class _DistanceScorer(Scorer):
    def __init__(self, data: Sequences, measure: Distance) -> None:
        pairs, self.cell = _pairs(data)
        self._rows = np.append(pairs.row_starts, len(pairs))
        self._slots = offsets_of(pairs.row_totals + 1)
        self._memo = np.zeros((self._slots[-1], 2))
        self._sign = -1 if measure.match else 1
        # A belief's weight on unseen cells adds the same to every sample, so it drops out.
        self._stated = np.empty(0)
        if measure.belief is not None:
            weights = measure.belief.weights(data.alphabet)
            self._stated = np.array(weights.probabilities(pairs.source, pairs.target), np.float64)

    def score(self, counts: np.ndarray, totals: np.ndarray, scope: np.ndarray) -> np.ndarray:
        out = np.empty(len(counts))
        tables = (self._rows, self._slots, self._memo, self._stated)
        _scores.distance(counts, totals, scope, *tables, out)
        return self._sign * out

    def margin(self, n_conditions: int) -> float:
        return math.sqrt(math.log(n_conditions) + 1)
