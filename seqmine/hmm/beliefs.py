"""Beliefs that come from a model's hidden states."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqmine.data import Alphabet, Label
from seqmine.data.counting import pack
from seqmine.evidence import Belief, Estimate, Weights, register
from seqmine.evidence.beliefs.basic import codes_in
from seqmine.evidence.beliefs.weights import Sparse
from seqmine.evidence.overlap import Fitted
from seqmine.hmm.decoding import Decoder
from seqmine.hmm.emissions import Emissions


@register("hmm.emitted")
@dataclass(frozen=True, eq=False, repr=False)
class Emitted(Belief):
    """The belief that targets follow the emissions of one hidden state."""

    states: tuple[Label, ...]
    cells: Emissions  # with one column
    sketches: tuple[Fitted, ...]

    def __repr__(self) -> str:
        return f"<Belief: what a hidden state emits, over {len(self.states):,} states>"

    @property
    def fitted_on(self) -> tuple[Fitted, ...]:
        return self.sketches

    def weights(self, alphabet: Alphabet) -> Weights:
        present = codes_in(alphabet, self.states) >= 0
        return _EmittedWeights(self.cells, Alphabet(self.states).encode(alphabet.labels), present)


@dataclass(frozen=True, eq=False)
class _EmittedWeights(Weights):
    emissions: Emissions
    own: np.ndarray  # for each state of the data, its code in the model or -1
    present: np.ndarray  # for each state of the model, whether the data has it

    def _rows(self, source: np.ndarray) -> np.ndarray:
        return self.own[source] if self.emissions.layout.n_sources > 1 else np.zeros_like(source)

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        rows, columns = self._rows(source), self.own[target]
        keys = pack(np.maximum(rows, 0), np.maximum(columns, 0), len(self.present) + 1)
        return self.emissions.at(keys)[:, 0] * ((rows >= 0) & (columns >= 0))

    def totals(self, source: np.ndarray) -> np.ndarray:
        layout = self.emissions.layout
        inside = np.append(self.present, False)[layout.target].astype(np.float64)
        widths = np.where(layout.is_listed, inside, self.present.sum() - layout.row_sums(inside))
        sums = np.bincount(
            layout.source, self.emissions.probabilities[:, 0] * widths / layout.widths
        )
        return np.append(sums, 0)[self._rows(source)]


def emitted(model: Decoder, probabilities: np.ndarray) -> list[Belief]:
    """A belief per hidden state, from probabilities in the model's cells."""
    cells, sketches = model.cells, (model.report.sketch,) if model.report else ()
    return [
        Emitted(model.states, Emissions(cells.layout, column[:, None], cells.visits), sketches)
        for column in probabilities.T
    ]


@register("hmm.shifted")
@dataclass(frozen=True, eq=False, repr=False)
class Shifted(Belief):
    """A fitted chain with some cells multiplied by 1 + `excess`. It keeps the chain's smoothing."""

    chain: Estimate
    source: np.ndarray
    target: np.ndarray
    excess: np.ndarray

    def __repr__(self) -> str:
        return f"<Belief: a fitted chain, shifted in {len(self.excess):,} cells>"

    @property
    def fitted_on(self) -> tuple[Fitted, ...]:
        return self.chain.fitted_on

    def weights(self, alphabet: Alphabet) -> Weights:
        codes = codes_in(alphabet, self.chain.states.labels)
        excess = Sparse.summed(len(alphabet), codes[self.source], codes[self.target], self.excess)
        return _ShiftedWeights(self.chain.weights(alphabet), excess)


@dataclass(frozen=True, eq=False)
class _ShiftedWeights(Weights):
    chain: Weights
    excess: Sparse

    @cached_property
    def _totals(self) -> np.ndarray:
        added = self.chain.at(self.excess.source, self.excess.target) * self.excess.values
        return 1 + np.bincount(self.excess.source, added, self.excess.n_states)

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.chain.at(source, target) * (1 + self.excess.at(source, target))

    def totals(self, source: np.ndarray) -> np.ndarray:
        return self._totals.take(source)


def shifted(model: Decoder, counts: np.ndarray, chain: Estimate) -> list[Belief]:
    """A belief per hidden state: `chain`, changed as that state differs from the mean of all.

    `counts` are the model's expected counts, and `chain` was fitted on the same states.
    """
    layout, values = model.cells.layout, model.cells.probabilities
    cells = np.flatnonzero(layout.is_listed & (layout.source < layout.n_states))
    values, totals = values[cells], layout.row_sums(counts)[cells]
    mean = (values * totals).sum(axis=1) / totals.sum(axis=1)
    source, target = layout.source[cells].astype(np.int32), layout.target[cells].astype(np.int32)
    return [Shifted(chain, source, target, column / mean - 1) for column in values.T]
