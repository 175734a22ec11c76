"""How often a hypothesis's likeliest next state is the one that came."""

from collections import Counter
from functools import partial

import numpy as np

from seqmine.data import Alphabet, Data, Sequences
from seqmine.data.counting import pack
from seqmine.data.hashing import mix, seeded
from seqmine.data.thresholds import Keyed, threshold
from seqmine.evidence import Assignment, Hypothesis
from seqmine.evidence.scoring import Scoring
from seqmine.runtime import Parts

_MOST_CELLS = 2**23  # transitions × states
_FEWEST = 200
_BLOCK = 2**20


def sampled_transitions(data: Data, rng: np.random.Generator) -> Parts[np.ndarray]:
    """All transitions, or a sample where there are too many to try every state after each."""
    size = min(data.n_transitions, max(_MOST_CELLS // len(data.alphabet), _FEWEST))
    keyed = data.parts.map(_keyed, int(rng.integers(2**63))).kept()
    return keyed.map(_up_to, threshold(keyed, size)).kept()


def _keyed(part: Sequences, seed: int) -> Keyed:
    event = part.transitions.event
    sequences = seeded(part.id_hashes, seed)[part.sequence_index[event]]
    return Keyed.of(mix(sequences + part.positions[event].view(np.uint64)))


def _up_to(keyed: Keyed, cut: np.uint64) -> np.ndarray:
    return np.flatnonzero(keyed.keys <= cut)


def accuracy(scoring: Scoring, transitions: Parts[np.ndarray]) -> float:
    """The share of these transitions that are predicted. A tie of k states counts 1/k."""
    each = scoring.data.parts.map(_ties, scoring.hypothesis, scoring.groups.parts, transitions)
    ties = each.total(partial(sum, start=Counter()))
    return sum(n / k for k, n in sorted(ties.items()) if k) / ties.total()


def _ties(
    part: Sequences, hypothesis: Hypothesis, groups: Assignment, transitions: np.ndarray
) -> Counter[int]:
    """How often the target is one of k likeliest states, by k, which is 0 for a miss."""
    _, source, target = part.transitions
    # In the order of their sources, a block's transitions share their rows.
    transitions = transitions[np.argsort(source[transitions], kind="stable")]
    ties: Counter[int] = Counter()
    height = max(_BLOCK // len(part.alphabet), 1)
    for start in range(0, len(transitions), height):
        block = transitions[start : start + height]
        predicted = _predictions(hypothesis, part.alphabet, groups.take(block), source[block])
        best = predicted >= predicted.max(axis=1, keepdims=True) * (1 - 1e-12)
        ties.update((best[np.arange(len(block)), target[block]] * best.sum(axis=1)).tolist())
    return ties


def _predictions(
    hypothesis: Hypothesis, states: Alphabet, groups: Assignment, source: np.ndarray
) -> np.ndarray:
    """φ as transitions × states. A row that states nothing is uniform."""
    n = len(states)

    def rows(group: np.ndarray) -> np.ndarray:
        _, first, row = np.unique(pack(group, source, n), return_index=True, return_inverse=True)
        targets = np.tile(np.arange(n, dtype=source.dtype), len(first))
        cells = np.repeat(group[first], n), np.repeat(source[first], n), targets
        phi = hypothesis.probabilities(states, groups.labels, *cells)
        return np.nan_to_num(phi, nan=1 / n).reshape(-1, n)[row]

    if groups.is_certain:
        return rows(groups.values)
    mixed = np.zeros((len(source), n))
    for group, share in enumerate(groups.values.T):
        mixed += share[:, None] * rows(np.full(len(source), group))
    return mixed
