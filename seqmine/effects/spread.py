"""Hypotheses that enter an explanation whole, as many small effects that no sentence can list."""

from dataclasses import dataclass

import numpy as np

from seqmine.data import find, pack
from seqmine.evidence import Estimate, Hypothesis, register
from seqmine.evidence.estimator import ancestors
from seqmine.mining.features import Timeline

_SOURCES = 256  # above every bin of a source


def rows_by_depth(
    hypothesis: Hypothesis, timeline: Timeline, events: np.ndarray, sources: np.ndarray
) -> dict[int, np.ndarray]:
    """For each depth of its groups, a key per step for its group and source; below 0 for none."""
    found, fitted = timeline.groups(hypothesis.groups), hypothesis.beliefs
    assert isinstance(fitted, Estimate)
    groups = ancestors(fitted.groups.encode(found.labels)[found.values[events]], fitted.parents)
    return {depth: pack(groups[depth], sources, _SOURCES) for depth in sorted(groups)}


@register("effects.multipliers")
@dataclass(frozen=True, eq=False)
class Multipliers:
    """For some rows of a hypothesis's groups at one depth, a factor on each slot's probability."""

    hypothesis: Hypothesis
    depth: int
    keys: np.ndarray
    factors: np.ndarray


@register("effects.spread")
@dataclass(frozen=True, eq=False)
class Spread:
    """Among few states, `multipliers` tilt the effects' prediction for each group.

    Then the rows of `counted`, if there is one, shrink toward the result in the place of the chain.
    `firmness` multiplies its strengths, since that is a better prior than the chain was.
    """

    multipliers: tuple[Multipliers, ...] = ()
    counted: Hypothesis | None = None
    firmness: float = 1.0

    @property
    def hypotheses(self) -> list[Hypothesis]:
        every = [*(one.hypothesis for one in self.multipliers), self.counted]
        return list({h.name: h for h in every if h is not None}.values())

    def tilted(
        self, p: np.ndarray, sources: np.ndarray, timeline: Timeline, events: np.ndarray
    ) -> np.ndarray:
        """From the effects' probabilities of the columns, at steps with these bins of sources."""
        if not self.multipliers:
            return p
        p, names = p.copy(), {one.hypothesis.name: one.hypothesis for one in self.multipliers}
        rows = {name: rows_by_depth(h, timeline, events, sources) for name, h in names.items()}
        for one in self.multipliers:
            if (keys := rows[one.hypothesis.name].get(one.depth)) is not None:
                places = find(one.keys, keys)
                p[places >= 0, : one.factors.shape[1]] *= one.factors[places[places >= 0]]
        return p / p.sum(axis=1, keepdims=True)

    def refined(
        self, phi: np.ndarray, timeline: Timeline, events: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        """From the tilted probabilities of these labels at these events."""
        if self.counted is None:
            return phi
        found, fitted = timeline.groups(self.counted.groups), self.counted.beliefs
        assert isinstance(fitted, Estimate)
        data = timeline.data
        cells = found.values[events], data.codes[events], labels
        for level in fitted.counts_at(data.alphabet, found.labels, *cells, only_groups=True):
            phi = level.toward(phi, self.firmness)
        return phi
