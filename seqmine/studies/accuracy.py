"""How often a hypothesis's likeliest next state is the one that came."""

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import pack
from seqmine.evidence.scoring import Scoring

_MOST_CELLS = 2**23  # transitions × states
_FEWEST = 200
_BLOCK = 2**20


def sampled_transitions(data: Sequences, rng: np.random.Generator) -> np.ndarray:
    """All transitions, or a sample where there are too many to try every state after each."""
    size = min(data.n_transitions, max(_MOST_CELLS // len(data.alphabet), _FEWEST))
    return rng.choice(data.n_transitions, size, replace=False)


def accuracy(scoring: Scoring, transitions: np.ndarray) -> float:
    """The share of these transitions that are predicted. A tie of k states counts 1/k."""
    _, source, target = scoring.data.transitions
    # In the order of their sources, a block's transitions share their rows.
    transitions = transitions[np.argsort(source[transitions], kind="stable")]
    hits, height = 0.0, max(_BLOCK // scoring.n_states, 1)
    for start in range(0, len(transitions), height):
        block = transitions[start : start + height]
        predicted = _predictions(scoring, source[block], scoring.groups.parts.only().values[block])
        best = predicted >= predicted.max(axis=1, keepdims=True) * (1 - 1e-12)
        hits += float((best[np.arange(len(block)), target[block]] / best.sum(axis=1)).sum())
    return hits / len(transitions)


def _predictions(scoring: Scoring, source: np.ndarray, groups: np.ndarray) -> np.ndarray:
    if scoring.groups.is_certain:
        return _rows(scoring, groups, source)
    mixed = np.zeros((len(source), scoring.n_states))
    for group, share in enumerate(groups.T):
        mixed += share[:, None] * _rows(scoring, np.full(len(source), group), source)
    return mixed


def _rows(scoring: Scoring, group: np.ndarray, source: np.ndarray) -> np.ndarray:
    """φ as transitions × states. A row that states nothing is uniform."""
    n = scoring.n_states
    _, first, row = np.unique(pack(group, source, n), return_index=True, return_inverse=True)
    phi = scoring.hypothesis.probabilities(
        scoring.data.alphabet,
        scoring.groups.labels,
        np.repeat(group[first], n),
        np.repeat(source[first], n),
        np.tile(np.arange(n, dtype=source.dtype), len(first)),
    )
    return np.nan_to_num(phi, nan=1 / n).reshape(-1, n)[row]
