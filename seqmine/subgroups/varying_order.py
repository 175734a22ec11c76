"""Subgroups of whole sequences, each with a chain of its own best order (Schouten et al. 2022)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import pack, tally
from seqmine.errors import InputError, unknown, whole_number
from seqmine.subgroups import _scores
from seqmine.subgroups.quality import Quality, Scorer

CRITERIA = ("aic", "aicc", "bic")


@dataclass(frozen=True)
class VaryingOrder(Quality):
    """How much better a subgroup's own chain scores on it than the chain of all sequences.

    A chain's score is 2·ln L less the penalty of the `criterion`, and each takes its best order.
    """

    criterion: str = "aic"
    max_order: int = 4
    whole_sequences: ClassVar[bool] = True

    def __post_init__(self) -> None:
        whole_number("max_order", self.max_order, 1)
        if self.criterion not in CRITERIA:
            raise unknown("criterion", self.criterion, CRITERIA)

    @property
    def meaning(self) -> str:
        return f"the gain in {self.criterion.upper().replace('CC', 'Cc')}"

    def prepare(self, data: Sequences) -> Scorer:
        return _OrderScorer(data, self)


class _OrderScorer(Scorer):
    def __init__(self, data: Sequences, measure: VaryingOrder) -> None:
        self._criterion = measure.criterion
        n_states = len(data.alphabet)
        size = data.n_transitions + np.count_nonzero(data.lengths > 1)
        orders = range(1, min(measure.max_order, int(data.lengths.max()) - 1, 62) + 1)
        parameters = [n for o in orders if (n := n_states**o * (n_states - 1)) < size - 1]
        if not parameters:
            raise InputError(
                f"A chain over {n_states:,} states has more parameters than these {size:,} events "
                f"can fit, so {measure.criterion} doesn't apply. Use the quality 'evidence'."
            )
        self._parameters = np.array(parameters, np.float64)
        self._number_cells(data)
        self._logs = np.log(np.maximum(np.arange(data.n_transitions + 1), 1))
        self._order = self._best_order(np.bincount(self.cell).astype(np.int32))

    def _number_cells(self, data: Sequences) -> None:
        """A cell is a target with as many of the states before it as the highest order uses."""
        event, source, target = data.transitions
        position, width = data.positions[event] + 1, len(data.alphabet) + 1
        context = np.zeros(len(event), np.int32)
        contexts, grams = [context], [tally(source, width).inverse]
        for back in range(len(self._parameters)):
            state = np.where(position > back, data.codes[event - back] + 1, 0)
            context = tally(pack(context, state, width), len(event) * width).inverse
            contexts.append(context)
            grams.append(tally(pack(context, target, width), len(event) * width).inverse)
        # At order 1, no context shows which transitions are the first of their sequence.
        self.cell = tally(pack(grams[-1], position == 1, 2), 2 * len(event)).inverse
        example = np.empty(self.cell.max() + 1, np.int64)
        example[self.cell] = np.arange(len(event))
        self._grams = np.array([gram[example] for gram in grams], np.uint32)
        self._contexts = np.array([context[example] for context in contexts], np.uint32)
        self._position = position[example]

    def _chain_scores(
        self, counts: np.ndarray, fitted: np.ndarray, scope: np.ndarray, n_orders: int
    ) -> np.ndarray:
        """Subgroups × orders, and −∞ where there are too few events for the parameters."""
        fits = np.empty((len(counts), n_orders))
        tables = (self._grams, self._contexts, self._position, self._logs)
        _scores.log_likelihoods(counts, fitted, scope, *tables, fits)
        size = (counts.sum(axis=1) + counts[:, self._position == 1].sum(axis=1))[:, None]
        k = self._parameters[:n_orders]
        penalty = k * np.log(np.maximum(size, 1)) if self._criterion == "bic" else 2 * k
        if self._criterion == "aicc":
            penalty = penalty + 2 * k * (k + 1) / np.maximum(size - k - 1, 1)
        return np.where(k < size - 1, 2 * fits - penalty, -np.inf)

    def _own_scores(self, counts: np.ndarray) -> np.ndarray:
        return self._chain_scores(counts, counts, np.arange(len(counts)), len(self._parameters))

    def _best_order(self, counts: np.ndarray) -> int:
        return int(self._own_scores(counts[None]).argmax()) + 1

    def score(self, counts: np.ndarray, totals: np.ndarray, scope: np.ndarray) -> np.ndarray:
        reference = self._chain_scores(counts, totals, scope, self._order)[:, -1]
        return self._own_scores(counts).max(axis=1) - np.where(
            reference > -np.inf, reference, np.inf
        )

    def margin(self, n_conditions: int) -> float:
        return 2 * super().margin(n_conditions)

    def remark(self, counts: np.ndarray) -> str:
        return f"its best order is {self._best_order(counts)}, that of all sequences {self._order}"
