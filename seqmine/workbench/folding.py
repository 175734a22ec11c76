"""Fold each finding that says nothing new under the better one that says it already."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.evidence import Estimate, Grouping, Hypothesis
from seqmine.evidence.gains import Clusters
from seqmine.evidence.nesting import Layers, Stack
from seqmine.evidence.verdicts import LEVEL
from seqmine.mining import sampled
from seqmine.runtime import parallel_map
from seqmine.workbench.combining import SAMPLE_EVENTS

_NEAREST = 2
_LEAST_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class _Fitted:
    """A finding's groups on the mining and the test part, and its gain on each transition."""

    name: str
    columns: list[np.ndarray]
    width: int
    stack: Stack
    nats: np.ndarray

    def likeness(self, other: "_Fitted") -> float:
        return float(self.nats @ other.nats / (np.linalg.norm(other.nats) or 1))


def fold(
    ranked: Sequence[Hypothesis],
    chain: Estimate,
    mining: Data,
    test: Data,
    min_units: int,
    rng: np.random.Generator,
) -> dict[str, str]:
    """For each finding that adds no gain on top of a better one, the name of that one.

    A finding is tried against the better ones whose gains fall on the most similar transitions.
    To stand on its own, the product of the two groupings, fitted on the mining part, must beat
    the better one on the test part: significantly, and by a quarter of the finding's own gain.
    """
    learned, held_out = (sampled(part, SAMPLE_EVENTS, rng) for part in (mining, test))
    groupings = {hypothesis.name: hypothesis.groups for hypothesis in ranked}
    return learned.map(_fold, held_out, groupings, chain, min_units).only()


def _fold(
    mining: Sequences, test: Sequences, ranked: dict[str, Grouping], chain: Estimate, min_units: int
) -> dict[str, str]:
    if not (mining.n_transitions and test.n_transitions):
        return {}
    start, clusters = Stack.start(chain, mining, test), Clusters.of(test, min_units)
    held_out = slice(mining.n_transitions, None)

    def fitted(name: str) -> _Fitted:
        layers, learned = Layers.fitted(ranked[name], mining)
        columns = list(map(np.concatenate, zip(learned, layers.columns(test), strict=True)))
        stack = start.refined(columns, layers.width)
        return _Fitted(name, columns, layers.width, stack, np.log(stack.phi / start.phi))

    def adds(finding: _Fitted, leader: _Fitted) -> bool:
        least = _LEAST_SHARE * clusters.gain(finding.nats[held_out]).bits

        def gains(outer_and_inner: tuple[_Fitted, _Fitted]) -> bool:
            outer, inner = outer_and_inner
            both = outer.stack.refined(inner.columns, inner.width)
            gain = clusters.gain(np.log(both.phi / leader.stack.phi)[held_out])
            return gain.bits >= least and gain.p_value(1) <= LEVEL / 2

        # The inner grouping is learned in pieces, and so more weakly: try each on the outside.
        return any(parallel_map(gains, [(finding, leader), (leader, finding)]))

    leaders: list[_Fitted] = []
    folded = {}
    for finding in parallel_map(fitted, ranked):
        nearest = sorted(leaders, key=finding.likeness, reverse=True)[:_NEAREST]
        if leader := next((other for other in nearest if not adds(finding, other)), None):
            folded[finding.name] = leader.name
        else:
            leaders.append(finding)
    return folded
