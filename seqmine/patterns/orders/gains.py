"""What a split of the transitions adds to prediction, fast enough to try thousands."""

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import pack, starts_of_runs, tally
from seqmine.evidence.dirichlet import gain_table
from seqmine.patterns.orders._kernels import Moves, split_gains

_STRENGTHS = np.array([2.0, 20.0, 200.0])
_FEWEST = 8  # transitions that a context needs for a split of it to show anything
_CHANCE = 2.0  # nats that a context pays for being split at all, and for its choice of strength


class Gains:
    """The evidence for splitting contexts: at first the source states, then parts of them.

    As in the shared estimator, a group's row has a Dirichlet prior with its context's shares p as
    the mean. Against p itself, the evidence is Σ(cells) Σ(i < n) ln(1 + i/αp) − Σ(rows) Σ(i < N)
    ln(1 + i/α). Both inner sums are tabulated, so a split costs no logarithm.

    A change in one target's odds drowns in that sum, and yet a split limited to its source profits
    from it. So the likelihood ratio of one target, once all steps are done, may stand in for it.
    """

    def __init__(self, data: Sequences, context: np.ndarray | None = None) -> None:
        event, source, target = data.transitions
        self._data, context = data, source if context is None else context
        keys = pack(context, target, len(data.alphabet))
        order = np.argsort(keys)
        pairs = np.append(np.flatnonzero(starts_of_runs(keys[order])), len(keys))
        first = np.flatnonzero(starts_of_runs(context[order[pairs[:-1]]]))
        contexts = np.append(first, len(pairs) - 1)
        totals, n_targets = np.diff(pairs[contexts]), np.diff(contexts)
        # Per event, the number of its transition's context. A last event has one more than any.
        self._context = np.full(data.n_events, len(totals), np.int32)
        self._context[event[order]] = np.repeat(np.arange(len(totals)), totals)
        row_costs = gain_table(totals.max(keepdims=True), np.ones(1), _STRENGTHS)
        self._moves = Moves(
            event[order].astype(np.uint32),
            pairs,
            contexts,
            gain_table(np.diff(pairs), np.diff(pairs) / np.repeat(totals, n_targets), _STRENGTHS),
            np.vstack([np.zeros(len(_STRENGTHS)), row_costs]),
            np.arange(totals.max() + 1) * np.log(np.arange(totals.max() + 1).clip(1)),
            float(np.log(len(pairs))),
        )
        #: The contexts that a split could improve.
        self.open = np.flatnonzero((totals >= _FEWEST) & (n_targets > 1) & (n_targets < totals))
        #: The source state of each context.
        self.source = source[order[pairs[first]]]

    def of(self, done: np.ndarray, n_steps: int, contexts: np.ndarray) -> np.ndarray:
        """The nats gained in each of these contexts from knowing the steps done at each event."""
        split = np.ones(len(contexts), bool)
        if 8 * np.count_nonzero(done) < len(done):  # A rare pattern leaves most contexts whole.
            under_way = self._context[np.flatnonzero(done > 0)]
            split = np.bincount(under_way, minlength=len(self.source))[contexts] > 0
        gains = np.zeros(len(contexts))
        gains[split] = split_gains(self._moves, done, 2**n_steps - 1, contexts[split])
        return np.maximum(gains - _CHANCE, 0)

    def given(self, done: np.ndarray, n_steps: int) -> Gains:
        """The gains that remain once these steps have split the contexts in which they help."""
        helps = np.zeros(len(self.source), bool)
        helps[self.open] = self.of(done, n_steps, self.open) > 0
        event = self._data.transitions.event
        context = self._context[event]
        keys = pack(context, done[event] * helps[context], 256)
        return Gains(self._data, tally(keys, 256 * len(helps)).inverse)
