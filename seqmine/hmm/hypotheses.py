"""A model as a hypothesis: the predicted hidden state is the group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from seqmine.data import Alphabet, Label, Sequences
from seqmine.data.counting import pack
from seqmine.evidence import Belief, Hypothesis, Weights, register
from seqmine.evidence.beliefs.basic import codes_in
from seqmine.hmm import tables
from seqmine.hmm.base import Model
from seqmine.hmm.emissions import Emissions, with_gaps
from seqmine.hmm.trellis import Trellis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In other data, an event that the model rules out must not end its predictions.
_LEAST_LIKELIHOOD = 1e-30
_DESCRIBED = 4


@register("hmm.predicted")
@dataclass(frozen=True, eq=False)
class PredictedHidden:
    """The hidden state of a transition's target, as its source and the earlier events predict it.

    A label that the model never saw counts as a missing observation.
    """

    model: Model

    def assign(self, data: Sequences) -> np.ndarray:
        keys, index, offsets = self.model.observe(data, lenient=True)
        table = with_gaps(np.maximum(self.model.cells.at(keys), _LEAST_LIKELIHOOD))
        shares = Trellis(self.model.hidden, table, index, offsets).filtered(ahead=True)
        return shares.take(data.transitions.event, axis=0)

    def describe(self, group: Any) -> str:
        return f"the {self.model.part} is {self.model.names[int(group)]}"

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The hidden graph. A mixture has none, and shows how its clusters differ."""
        if self.model.kind == "mixture":
            return self.model.plot_emissions(ax=ax)
        return self.model.plot(ax=ax)


@register("hmm.emitted")
@dataclass(frozen=True, eq=False, repr=False)
class Emitted(Belief):
    """The belief that targets follow the emissions of one hidden state."""

    states: tuple[Label, ...]
    cells: Emissions  # with one column
    sketches: tuple[np.ndarray, ...]

    def __repr__(self) -> str:
        return f"<Belief: what a hidden state emits, over {len(self.states):,} states>"

    @property
    def fitted_on(self) -> tuple[np.ndarray, ...]:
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


def beliefs(model: Model, probabilities: np.ndarray) -> list[Belief]:
    """A belief per hidden state, from probabilities in the model's cells."""
    cells, sketches = model.cells, (model.report.sketch,) if model.report else ()
    return [
        Emitted(model.states, Emissions(cells.layout, column[:, None], cells.visits), sketches)
        for column in probabilities.T
    ]


def description(model: Model) -> str:
    """What the hidden states are, in a sentence."""
    typical = tables.emits(model, 2 if model.n_hidden <= 2 or not model.is_chain else 1)
    listed = "; ".join(typical[:_DESCRIBED]) + ("; …" if model.n_hidden > _DESCRIBED else "")
    if model.kind == "mixture":
        return f"sequences fall into {model.heading}, marked by {listed}"
    if model.kind == "regimes":
        return f"sequences switch between {model.heading}, marked by {listed}"
    return f"{model.heading} emit the events: {listed}"


def stated(model: Model, name: str) -> Hypothesis:
    """The hypothesis that events follow this model as it is."""
    parts = beliefs(model, model.cells.probabilities)
    return Hypothesis(name, parts, PredictedHidden(model), description=description(model))
