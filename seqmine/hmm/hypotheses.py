"""A model as a hypothesis: the predicted hidden state is the group."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from seqmine.data import Sequences
from seqmine.evidence import Hypothesis, register
from seqmine.hmm import tables
from seqmine.hmm.base import Model
from seqmine.hmm.beliefs import emitted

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
        model = self.model
        observed = model.observe(data, lenient=True)
        shares = observed.under(model.hidden, model.cells, _LEAST_LIKELIHOOD).filtered(ahead=True)
        return shares.take(data.transitions.event, axis=0)

    def describe(self, group: Any) -> str:
        return f"the {self.model.part} is {self.model.names[int(group)]}"

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The hidden graph. A mixture has none, and shows how its clusters differ."""
        if self.model.kind == "mixture":
            return self.model.plot_emissions(ax=ax)
        return self.model.plot(ax=ax)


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
    parts = emitted(model, model.cells.probabilities)
    return Hypothesis(name, parts, PredictedHidden(model), description=description(model))
