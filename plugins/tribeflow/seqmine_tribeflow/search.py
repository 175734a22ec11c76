"""The search for environments: rounds of sweeps, splits and mergers, on a sample of large data."""

from collections.abc import Callable

import numpy as np

from seqmine.data import starts_of_runs
from seqmine_tribeflow._kernels import Moves
from seqmine_tribeflow.resizing import dissolved, exchanged, resized
from seqmine_tribeflow.sampler import Chain

_ROUND_SWEEPS, _MOST_ROUNDS = 5, 20  # between two rounds of splitting and merging
# A sample of so many moves has hundreds of an environment that is a thousandth of the data.
_SAMPLED_MOVES, _MOVES_PER_ITEM = 500_000, 20
_PIECE = 1_000  # moves; a longer history is sampled in pieces, so that its whole course is seen

Advance = Callable[[], None]


def sampled(moves: Moves, n_items: int, rng: np.random.Generator) -> np.ndarray:
    """Per move, whether the search sees it. A sample must be at most half of them to pay."""
    share = max(_SAMPLED_MOVES, _MOVES_PER_ITEM * n_items) / max(len(moves.user), 1)
    if share > 0.5:
        return np.ones(len(moves.user), bool)
    index = np.arange(len(moves.user))
    position = index - np.maximum.accumulate(index * starts_of_runs(moves.user))
    piece = np.cumsum(position % _PIECE == 0) - 1
    return (rng.permutation(piece[-1] + 1) < share * (piece[-1] + 1))[piece]


def searched(
    chain: Chain, judged: np.ndarray, sweeps: int, most: int | None, advance: Advance
) -> Chain:
    """Sweep in rounds. After each, learn the priors, and split and merge up to `most`."""
    n_rounds = min(max(sweeps // _ROUND_SWEEPS, 1), _MOST_ROUNDS)
    for number, some in enumerate(np.array_split(range(sweeps), n_rounds)):
        for _ in some:
            chain.sweep()
            advance()
        by_wait = number % 2 == 0
        chain.priors = chain.learnt_priors(judged)
        if most is None:
            chain = exchanged(chain, judged, by_wait)
        else:
            chain = resized(chain, judged, by_wait, most)
    return chain if most is None else dissolved(chain, judged)
