"""Subgroups of whole sequences, each with a chain of its own best order (Schouten et al. 2022)."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data.counting import pack, starts_of_runs, sum_tallies, tally
from seqmine.errors import InputError, unknown, whole_number
from seqmine.subgroups import _scores
from seqmine.subgroups.quality import Quality, Scorer, SummedScorer, count_type, logarithms

CRITERIA = ("aic", "aicc", "bic")


@dataclass(frozen=True)
class VaryingOrder(Quality):
    """How much better a subgroup's own chain scores on it than the chain of all sequences.

    A chain's score is 2·ln L less a penalty, and each chain takes its best order.

    Parameters
    ----------
    criterion : {"aic", "aicc", "bic"}
        The penalty.
    max_order : int
        The highest order that is tried.

    Examples
    --------
    >>> VaryingOrder("bic", max_order=2).meaning
    'the gain in BIC'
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

    def prepare(self, data: Data) -> Scorer:
        return _OrderScorer(data, self)


class _Level(NamedTuple):
    """The cells of one order. Each is a run of the next order's cells, from its entry in `runs`."""

    gram: np.ndarray
    context: np.ndarray
    beyond: np.ndarray
    runs: np.ndarray


def _windows(part: Sequences, max_order: int) -> tuple[np.ndarray, int]:
    """A key per transition, and their bound.

    Its digits are the earlier states, the source, the target, and the target's position as far as
    the orders tell positions apart. Keys are few, as an order has fewer parameters than events.
    """
    event, _, target = part.transitions
    position, n_states = np.minimum(part.positions[event] + 1, max_order + 1), len(part.alphabet)
    keys = np.zeros(len(event), np.int64)
    for lag in range(max_order, 0, -1):
        earlier = part.codes.take(event + 1 - lag, mode="clip") * (position >= lag)
        keys = pack(keys, earlier, n_states)
    keys = pack(pack(keys, target, n_states), position, max_order + 2)
    return keys, n_states ** (max_order + 1) * (max_order + 2)


def _count_windows(part: Sequences, max_order: int) -> tuple[np.ndarray, np.ndarray]:
    return tally(*_windows(part, max_order), inverse=False)[:2]


def _cells(part: Sequences, max_order: int, windows: np.ndarray, cell: np.ndarray) -> np.ndarray:
    own = tally(*_windows(part, max_order))
    return cell[windows.searchsorted(own.keys)].take(own.inverse)


def _levels(windows: np.ndarray, n_states: int, max_order: int) -> tuple[list[_Level], np.ndarray]:
    """The cells of the orders from 0, which predicts first states, and each window's finest."""
    states, position = np.divmod(windows, max_order + 2)
    target, source, width = states % n_states, states // n_states % n_states, n_states + 1

    def refined(numbers: np.ndarray, states: np.ndarray) -> np.ndarray:
        return tally(pack(numbers, states, width), (int(numbers.max()) + 1) * width).inverse

    levels: list[_Level] = []
    cell = context = np.zeros(len(windows), np.int32)
    for order in range(max_order + 1):
        added = source
        if order:
            earlier = np.where(position >= order, states // n_states**order % n_states + 1, 0)
            context, added = refined(context, earlier), target if order == 1 else earlier
        beyond = np.sign(position - max(order, 1))
        coarser, cell = cell, refined(refined(cell, added), beyond > 0)
        example = np.empty(cell.max() + 1, np.int64)
        example[cell] = np.arange(len(windows))
        if order:
            levels[-1] = levels[-1]._replace(runs=np.flatnonzero(starts_of_runs(coarser[example])))
        gram = refined(context[example], (target if order else source)[example])
        numbers = (gram.astype(np.uint32), context[example].astype(np.uint32))
        levels.append(_Level(*numbers, beyond[example].astype(np.int8), np.arange(len(example))))
    return levels, cell


def _n_begun(part: Sequences) -> int:
    return int(np.count_nonzero(part.lengths > 1))


class _OrderScorer(SummedScorer):
    def __init__(self, data: Data, measure: VaryingOrder) -> None:
        self._criterion = measure.criterion
        n_states = len(data.alphabet)
        size = data.n_transitions + data.parts.map(_n_begun).total()
        orders = range(1, min(measure.max_order, data.max_length - 1, 62) + 1)
        parameters = [n for o in orders if (n := n_states**o * (n_states - 1)) < size - 1]
        if not parameters:
            raise InputError(
                f"A chain over {n_states:,} states has more parameters than these {size:,} events "
                f"can fit, so {measure.criterion} doesn't apply. Use the quality 'evidence'."
            )
        self._parameters = np.array(parameters, np.float64)
        order = len(parameters)
        windows, counts = data.parts.map(_count_windows, order).total(sum_tallies)
        self._levels, cell = _levels(windows, n_states, order)
        self.cells, self.n_cells = data.parts.map(_cells, order, windows, cell), len(windows)
        self._logs = logarithms(data.n_transitions)
        totals = np.bincount(cell, counts).astype(count_type(data))
        self._order = self._best_order(totals)

    def _by_order(self, counts: np.ndarray) -> list[np.ndarray]:
        summed = [counts]
        for level in self._levels[-2::-1]:
            summed.append(np.add.reduceat(summed[-1], level.runs, axis=1, dtype=counts.dtype))
        return summed[::-1]

    def _n_events(self, counts: list[np.ndarray]) -> np.ndarray:
        """A sequence's first transition brings two events, and the others one each."""
        return counts[0] @ (2 - self._levels[0].beyond)

    def _chain_scores(
        self, counts: list[np.ndarray], fitted: list[np.ndarray], scope: np.ndarray, n_orders: int
    ) -> np.ndarray:
        """Subgroups × orders from 1, and −∞ where there are too few events for the parameters.

        A sequence's first events are predicted by the highest order that their position allows.
        """
        k = self._parameters[:n_orders]
        # AICc's correction counts the events that a chain is fitted on. With the subgroup's events
        # for the chain of all, it would explode for subgroups with barely more than k events.
        spare = self._n_events(fitted)[scope, None] - k - 1
        sums = np.zeros((len(scope), n_orders + 1, 2))
        for order, level in enumerate(self._levels[: n_orders + 1]):
            able = spare[:, max(order - 1, 0)] > 0
            out, tables = np.empty((np.count_nonzero(able), 2)), (*level[:3], self._logs)
            _scores.log_likelihoods(counts[order][able], fitted[order], scope[able], *tables, out)
            sums[able, order] = out
        fits = (sums[..., 0].cumsum(axis=1) + sums[..., 1])[:, 1:]
        penalty = 2 * k
        if self._criterion == "bic":
            penalty = k * np.log(np.maximum(self._n_events(counts), 1))[:, None]
        if self._criterion == "aicc":
            penalty = penalty + 2 * k * (k + 1) / np.maximum(spare, 1)
        return np.where(spare > 0, 2 * fits - penalty, -np.inf)

    def _own_scores(self, counts: list[np.ndarray]) -> np.ndarray:
        return self._chain_scores(counts, counts, np.arange(len(counts[0])), len(self._parameters))

    def _best_order(self, counts: np.ndarray) -> int:
        return int(self._own_scores(self._by_order(counts[None])).argmax()) + 1

    def score(self, counts: np.ndarray, totals: np.ndarray, scope: np.ndarray) -> np.ndarray:
        inside = self._by_order(counts)
        common = self._chain_scores(inside, self._by_order(totals), scope, self._order)[:, -1]
        return self._own_scores(inside).max(axis=1) - np.where(common > -np.inf, common, np.inf)

    def margin(self, n_conditions: int) -> float:
        # By chance, twice the gain in ln L varies as a χ² with a degree for each parameter.
        nats = super().margin(n_conditions)
        return 2 * nats + math.sqrt(2 * self._parameters[0] * nats)

    def remark(self, counts: np.ndarray) -> str:
        return f"its best order is {self._best_order(counts)}, that of all sequences {self._order}"
