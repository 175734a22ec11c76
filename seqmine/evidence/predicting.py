"""What a hypothesis predicts: of the steps that happened, and of every state that might have."""

from collections.abc import Iterator

import numpy as np

from seqmine.data import Sequences, pack
from seqmine.evidence.beliefs.stepwise import StepBelief
from seqmine.evidence.cells import gather
from seqmine.evidence.groups.base import Assignment
from seqmine.evidence.hypothesis import Hypothesis
from seqmine.evidence.steps import Steps

_BLOCK = 2**20  # probabilities at a time


def filled(phi: np.ndarray, n_states: int) -> np.ndarray:
    """A row that states nothing predicts as the uniform belief does."""
    return np.where(np.isnan(phi), 1 / n_states, phi)


def prior_mean(phi: np.ndarray, kappa: float, n_states: int) -> np.ndarray:
    """(κφ + 1) / (κ + S)."""
    return (kappa * filled(phi, n_states) + 1) / (kappa + n_states)


def _shares(groups: Assignment) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each step's group and its probability, once for each group that a step may have."""
    if groups.is_certain:
        yield groups.values, np.ones(len(groups.values))
    else:
        for group, share in enumerate(groups.values.T):
            yield np.full(len(share), group, np.int32), share


def observed_probabilities(hypothesis: Hypothesis, data: Sequences) -> np.ndarray:
    """φ of each transition."""
    if isinstance(hypothesis.beliefs, StepBelief):
        return hypothesis.beliefs.at_steps(Steps.of(data))
    groups = hypothesis.assign(data)
    n, phi = len(data.alphabet), np.zeros(data.n_transitions)
    for group, share in _shares(groups):
        cells, cell = gather(group, *data.transitions[1:], n)
        own = hypothesis.probabilities(
            data.alphabet, groups.labels, cells.group, cells.source, cells.target
        )
        phi += share * filled(own, n)[cell]
    return phi


def next_rows(
    hypothesis: Hypothesis, data: Sequences, groups: Assignment, transitions: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """φ of every state at these transitions, whose groups these are, a block at a time.

    It yields places in `transitions`, and an array of those × states.
    """
    if isinstance(hypothesis.beliefs, StepBelief):
        yield from hypothesis.beliefs.rows(data, data.transitions.event[transitions])
        return
    n, sources = len(data.alphabet), data.transitions.source[transitions]
    # In the order of their sources, a block's transitions share their rows.
    order, height = np.argsort(sources, kind="stable"), max(_BLOCK // n, 1)
    for start in range(0, len(order), height):
        chosen = order[start : start + height]
        source, phi = sources[chosen], np.zeros((len(chosen), n))
        for group, share in _shares(groups.take(chosen)):
            _, first, row = np.unique(pack(group, source, n), True, True)
            targets = np.tile(np.arange(n, dtype=source.dtype), len(first))
            cells = np.repeat(group[first], n), np.repeat(source[first], n), targets
            own = hypothesis.probabilities(data.alphabet, groups.labels, *cells)
            phi += share[:, None] * filled(own, n).reshape(-1, n)[row]
        yield chosen, phi
