"""A start for the sampler from travellers who are unlike each other.

From a random start, a large community often takes two topics while two small ones share one, and
single-visit moves never undo that.
"""

from collections.abc import Sequence

import numpy as np

from seqmine.data import take_segments
from seqmine_communities.sampler import Emitted

_TRAVELLERS, _CANDIDATES, _CODES = 1000, 200, 1000
_FEW_VISITS = 10


def first_topics(
    offsets: np.ndarray, emitted: Sequence[Emitted], n_topics: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """For each facet, the visits of a sample as codes × topics, with one topic per traveller."""
    chosen = rng.permutation(len(offsets) - 1)[:_TRAVELLERS]
    visits, starts = take_segments(offsets, chosen)
    owners = np.repeat(np.arange(len(chosen)), np.diff(starts))
    sample = [Emitted(codes[visits], size) for codes, size in emitted]
    scores = np.sum([_affinities(owners, facet) for facet in sample], axis=0)
    # Long records count about as much as short ones, so that a quiet community gets a topic too.
    scores /= np.diff(starts)[:, None] + _FEW_VISITS
    np.fill_diagonal(scores, 0)
    topic = scores[:, _exemplars(scores, n_topics)].argmax(axis=1)[owners]
    return [facet.by(topic, n_topics) for facet in sample]


def _affinities(owners: np.ndarray, facet: Emitted) -> np.ndarray:
    """Travellers × candidates: the nats gained by predicting half from the candidate's visits."""
    totals = np.bincount(facet.codes, minlength=facet.size)
    common = np.argsort(-totals, kind="stable")[: min(_CODES, np.count_nonzero(totals))]
    column = np.full(facet.size, len(common))
    column[common] = np.arange(len(common))
    counts = Emitted(owners, int(owners[-1]) + 1).by(column[facet.codes], len(common) + 1)
    own = counts[:_CANDIDATES] / counts[:_CANDIDATES].sum(axis=1, keepdims=True)
    everyone = np.maximum(counts.sum(axis=0), 1) / len(owners)
    return counts @ np.log((own / everyone + 1) / 2).T


def _exemplars(scores: np.ndarray, n_topics: int) -> list[int]:
    """Greedily, the candidates that most raise the sum of every traveller's best score."""
    best, chosen = scores.min(axis=1, keepdims=True), []
    for _ in range(min(n_topics, scores.shape[1])):
        chosen.append(int(np.maximum(scores, best).sum(axis=0).argmax()))
        best = np.maximum(best, scores[:, chosen[-1:]])
    return chosen
