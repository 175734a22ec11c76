"""Tilted chains: the hidden states share one chain, and each has only a taste for the targets.

P(target | source) is in proportion to chain(source, target) · taste(target). A hidden state then
costs a parameter per state, not per cell, so a weak regime shows before the noise is fitted.
All arrays are cells × hidden states, and smoothed so that none has a 0.
"""

import numpy as np

from seqmine.hmm.emissions import Layout

_ROUNDS = 4


def by_target(layout: Layout, values: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(layout.target, v, layout.n_states + 1) for v in values.T])


def tilted(layout: Layout, chain: np.ndarray, taste: np.ndarray) -> np.ndarray:
    weights = chain * taste.take(layout.target, axis=0)
    return weights / layout.row_sums(weights)


def update(layout: Layout, emission: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Weights from a round of proportional fitting: to the targets, then to the pooled cells."""
    totals, ones = layout.row_sums(counts), np.ones((counts.shape[1], 1))
    with np.errstate(invalid="ignore"):  # 0 / 0 at targets that no cell has
        change = by_target(layout, counts) / by_target(layout, emission * totals)
    emission = tilted(layout, emission, change)
    return emission * ((counts @ ones) / ((emission * totals) @ ones))


def tastes(layout: Layout, chain: np.ndarray, counts: np.ndarray, strength: float) -> np.ndarray:
    """Targets × hidden states: the tastes that fit `counts`, shrunk toward 1 by a gamma prior."""
    seen, totals = by_target(layout, counts), layout.row_sums(counts)
    taste = np.ones(seen.shape)
    for _ in range(_ROUNDS):
        implied = by_target(layout, tilted(layout, chain, taste) * totals)
        taste = (seen + strength) / (implied / taste + strength)
    return taste
