"""Quality measures: how exceptional a subgroup's transitions are."""

import math
from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data.counting import offsets_of, starts_of_runs, take_segments
from seqmine.errors import InputError
from seqmine.evidence import Belief, Cells
from seqmine.evidence.assigning import count_all_pairs
from seqmine.evidence.cells import locate
from seqmine.runtime import Parts
from seqmine.subgroups import _scores

# The sizes of look-up tables. Values beyond them are computed each time.
_MAX_LOGS, _MAX_SLOTS = 2**20, 2**16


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
        # The best of n Bayes factors passes n·e² by chance at most once in 7 times (Markov).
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


class SummedScorer(Scorer):
    """A scorer that works on partitions: `cells` has the `cell` array of each."""

    cells: Parts[np.ndarray]
    n_cells: int

    @cached_property
    def cell(self) -> np.ndarray:  # type: ignore[override]
        return self.cells.only()


class RowScorer(SummedScorer):
    """Its cells lie in a row per source: `rows[r]:rows[r + 1]`. Only such a one takes weights."""

    rows: np.ndarray
    _slots: np.ndarray  # where each row's part of the memo starts
    _memo: np.ndarray

    def of_rows(self, chosen: np.ndarray) -> Self:
        """One for counts of only these rows' cells, which may have other totals."""
        scorer = copy(self)
        scorer.rows = offsets_of(np.diff(self.rows)[chosen])
        scorer._slots = offsets_of(np.diff(self._slots)[chosen])
        scorer._memo = np.zeros_like(self._memo[: scorer._slots[-1]])
        return scorer


def effective_counts(sums: np.ndarray, squares: np.ndarray, row_starts: np.ndarray) -> np.ndarray:
    """Sums of weights per cell, scaled so that each row adds up to its own (Σw)² / Σw².

    One scale for all the data would overstate a subgroup or a state that has the heavy sequences.

    >>> effective_counts(np.array([4.0, 2, 1]), np.array([8.0, 4, 1]), np.array([0, 2])).tolist()
    [2.0, 1.0, 1.0]
    """
    totals, spreads = (np.add.reduceat(values, row_starts, axis=-1) for values in (sums, squares))
    scales = np.divide(totals, spreads, out=np.zeros(totals.shape), where=spreads > 0)
    return np.maximum(sums * scales.repeat(np.diff(row_starts, append=sums.shape[-1]), axis=-1), 0)


def cells_of(scorer: Scorer) -> tuple[Parts[np.ndarray], int]:
    """The cells of each partition's transitions, and the number of cells."""
    if isinstance(scorer, SummedScorer):
        return scorer.cells, scorer.n_cells
    return Parts.of([scorer.cell]), int(scorer.cell.max()) + 1


def count_type(data: Data) -> type[np.signedinteger]:
    return np.int32 if data.n_transitions < 2**31 else np.int64


def logarithms(highest: int) -> np.ndarray:
    """ln n for the small numbers up to `highest`, and 0 for 0."""
    return np.log(np.maximum(np.arange(min(highest + 1, _MAX_LOGS)), 1))


@dataclass(frozen=True)
class Evidence(Quality):
    """The gain in log evidence, in nats, from giving the subgroup and the rest a chain each.

    It is the large-sample Bayes factor of the better of two accounts: all rows differ, or only
    some rows or single transitions do, each of which pays for being picked.
    """

    @property
    def meaning(self) -> str:
        return "the gain in log evidence"

    def prepare(self, data: Data) -> Scorer:
        return _EvidenceScorer(data)


@dataclass(frozen=True)
class Distance(Quality):
    """The z-score of `Σ_i N_i Σ_j |P_sub(j|i) − P_all(j|i)|` (Lemmerich et al. 2016).

    It is standardised against random samples with as many transitions from each source state.

    Parameters
    ----------
    belief : Belief, optional
        It takes the place of P_all, to find the subgroups that contradict it.
    match : bool
        Find those that come closer to the belief than the data as a whole does.

    Examples
    --------
    >>> import seqmine as sm
    >>> Distance(sm.beliefs.uniform(), match=True).meaning
    'the z-score of the closeness to the belief'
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

    def prepare(self, data: Data) -> Scorer:
        return _DistanceScorer(data, self)


def _merged_cells(part: Sequences, pairs: Cells, merged: np.ndarray) -> np.ndarray:
    return merged.take(locate(part, None, pairs))


class _EvidenceScorer(RowScorer):
    def __init__(self, data: Data) -> None:
        pairs = count_all_pairs(data)
        # Cells of one size have one expectation, so they lie side by side. Those of size 1 merge.
        order = np.lexsort((pairs.count, pairs.source))
        source, lone = pairs.source[order], pairs.count[order] == 1
        is_new = starts_of_runs(source) | ~lone
        merged = np.empty(len(pairs), np.int32)
        merged[order] = np.cumsum(is_new) - 1
        self.cells, self.n_cells = data.parts.map(_merged_cells, pairs, merged), int(is_new.sum())
        self.rows = np.flatnonzero(np.append(starts_of_runs(source[is_new]), True))
        self._has_lone = lone[is_new][self.rows[:-1]]
        self._slots = offsets_of(np.minimum(pairs.row_totals // 2 + 1, _MAX_SLOTS))
        self._memo = np.zeros(self._slots[-1])
        logs = logarithms(pairs.row_totals.max())
        self._xlogx = np.arange(len(logs)) * logs

    def of_rows(self, chosen: np.ndarray) -> Self:
        scorer = super().of_rows(chosen)
        scorer._has_lone = self._has_lone[chosen]
        return scorer

    def score(self, counts: np.ndarray, totals: np.ndarray, scope: np.ndarray) -> np.ndarray:
        out = np.empty(len(counts))
        tables = (self.rows, self._slots, self._memo, self._has_lone, self._xlogx)
        _scores.evidence(counts, totals, scope, *tables, np.zeros((3, len(out))), out)
        return out


class _DistanceScorer(RowScorer):
    def __init__(self, data: Data, measure: Distance) -> None:
        pairs = count_all_pairs(data)
        self.cells, self.n_cells = data.parts.map(locate, None, pairs), len(pairs)
        self.rows = np.append(pairs.row_starts, len(pairs))
        self._slots = offsets_of(np.minimum(pairs.row_totals + 1, _MAX_SLOTS))
        self._memo = np.zeros((self._slots[-1], 2))
        self._sign = -1 if measure.match else 1
        # A belief's weight on unseen cells adds the same to every sample, so it drops out.
        self._stated = np.empty(0)
        if measure.belief is not None:
            weights = measure.belief.weights(data.alphabet)
            self._stated = np.array(weights.probabilities(pairs.source, pairs.target), np.float64)

    def of_rows(self, chosen: np.ndarray) -> Self:
        scorer = super().of_rows(chosen)
        if len(self._stated):
            scorer._stated = self._stated[take_segments(self.rows, chosen)[0]]
        return scorer

    def score(self, counts: np.ndarray, totals: np.ndarray, scope: np.ndarray) -> np.ndarray:
        out = np.empty(len(counts))
        tables = (self.rows, self._slots, self._memo, self._stated)
        _scores.distance(counts, totals, scope, *tables, out)
        return self._sign * out

    def margin(self, n_conditions: int) -> float:
        return math.sqrt(math.log(n_conditions) + 1)
