"""Groups of states that stand among like neighbours, and that a first fit can take as one.

The states are placed by the leading singular vectors of their normalised transition counts, and
grouped by spherical k-means. Single states must not matter here: EM on all of them follows.
"""

import numpy as np
from scipy import sparse

from seqmine.data.counting import Counts, pack
from seqmine.hmm.observations import Observations, Steps

_DIMENSIONS = 24  # for the states before, and as many for the states after
_POWER_ROUNDS, _PRODUCTS_PER_ROUND = 10, 5  # The vectors are made orthogonal after each round.
_DAMPING = 0.2  # of the mean count, added to each state's, so that rare ones don't lead
_KMEANS_ROUNDS = 5
_BLOCK = 4096  # states that are compared with all centres at a time


def _pairs(steps: Steps, n_states: int) -> Counts:
    """The transitions. The state `n_states` is a gap, or the start."""
    before = np.roll(steps.cell, 1)
    before[steps.offsets[:-1][np.diff(steps.offsets) > 0]] = n_states
    return Counts.of(pack(before, steps.cell, n_states + 1), steps.event_weights)


def _directions(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 0)


def embedded(observations: Observations, rng: np.random.Generator) -> np.ndarray:
    """A unit vector per state of a plain HMM, or zeros for one that is in no transition."""
    n = len(observations.counts)
    keys, _, counts = observations.parts.map(_pairs, n).total(Counts.total)
    pairs = sparse.csr_array((counts, np.divmod(keys, n + 1)), (n + 1, n + 1))[:n, :n]
    damping = _DAMPING * observations.counts.mean()
    rows, columns = (sparse.diags_array((pairs.sum(axis) + damping) ** -0.5) for axis in (1, 0))
    forward = (rows @ pairs @ columns).astype(np.float32)
    backward, targets = forward.T.tocsr(), rng.standard_normal((n, _DIMENSIONS), np.float32)
    for _ in range(_POWER_ROUNDS):
        for _ in range(_PRODUCTS_PER_ROUND):
            targets = backward @ (forward @ targets)
        targets = np.linalg.qr(targets).Q
    return _directions(np.hstack([forward @ targets, targets]))


def grouped(
    points: np.ndarray, weights: np.ndarray, n_groups: int, rng: np.random.Generator
) -> np.ndarray:
    """Each point's group, numbered from 0. Heavy points tend to get a group of their own."""
    states = np.arange(len(points))
    # A draw by weight without replacement, in which points without weight come last.
    centres = points[np.argsort(-weights / rng.exponential(size=len(points)))[:n_groups]]
    blocks = np.split(points, states[_BLOCK::_BLOCK])
    for _ in range(_KMEANS_ROUNDS):
        group = np.concatenate([(block @ centres.T).argmax(axis=1) for block in blocks])
        members = sparse.csr_array((weights.astype(np.float32), (group, states)))
        centres = _directions(members @ points)
    return np.unique_inverse(group).inverse_indices
