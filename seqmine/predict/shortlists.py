"""Among many states, the few that can be the likeliest next.

A head treats most states alike: it multiplies their probabilities in the chain by one factor. If it
may lower m others, its `top` likeliest are among those that it treats apart and the chain's
`top` + m likeliest.
"""

from dataclasses import dataclass

import numpy as np

from seqmine.data import pack, starts_of_runs
from seqmine.data.counting import find, ranges
from seqmine.effects._kernels import SEEN
from seqmine.effects.options import Layout, Options, Placed

_ROUNDING = 1e-6  # Frequencies so near each other may give one probability in single precision.


@dataclass(frozen=True, eq=False)
class Pairs:
    """Distinct pairs of a step and one of `width` labels, in order."""

    keys: np.ndarray
    step: np.ndarray
    label: np.ndarray
    width: int

    @classmethod
    def of(cls, parts: list[tuple[np.ndarray, np.ndarray]], width: int) -> Pairs:
        keys = np.sort(np.concatenate([pack(step, label, width) for step, label in parts]))
        keys = keys[starts_of_runs(keys)]
        step, label = np.divmod(keys, width)
        return cls(keys, step, label, width)

    def find(self, step: np.ndarray, label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these pairs are here, and their places."""
        places = find(self.keys, pack(step, label, self.width))
        return places >= 0, places[places >= 0]


@dataclass(frozen=True, eq=False)
class RankedChain:
    """Each source's `successors` from its place in `starts`, and all states, the likeliest first.

    Ties go by code. The first `reach[n]` of the `commonest` hold the n + 1 likeliest, however
    their probabilities round.
    """

    starts: np.ndarray
    successors: np.ndarray
    commonest: np.ndarray
    reach: np.ndarray

    @classmethod
    def of(cls, layout: Layout) -> RankedChain:
        starts, targets, own, backoff, frequencies = layout.over_own_states[0]
        sources = np.repeat(np.arange(len(backoff)), np.diff(starts))
        p = (own + backoff[sources] * frequencies[targets]).astype(np.float32)
        commonest = np.argsort(-frequencies, kind="stable")
        rising = -frequencies[commonest]
        first = rising.searchsorted(rising * (1 + _ROUNDING))
        stop = rising.searchsorted(rising * (1 - _ROUNDING), "right")
        reach = np.where(rising[first] == rising[stop - 1], np.arange(len(rising)) + 1, stop)
        return cls(starts, targets[np.lexsort((targets, -p, sources))], commonest, reach)

    def shortlist(
        self,
        placed: Placed,
        events: np.ndarray,
        options: Options,
        raised: list[tuple[np.ndarray, np.ndarray]],
        top: int,
    ) -> Pairs:
        """The pairs that hold each step's `top` likeliest, and one more for the new state."""
        step, column = np.nonzero(options.labels >= 0)
        parts, width = [(step, options.labels[step, column])], len(self.commonest)
        if placed.layout.relations & SEEN:
            firsts = events - placed.data.positions[events]
            parts.append(_segments(placed.codes, firsts, events + 1 - firsts))
        apart = Pairs.of(parts, width)
        n = np.minimum(np.bincount(apart.step, minlength=len(events)) + min(top, width) + 1, width)
        firsts, stops = self.starts[placed.codes[events]], self.starts[placed.codes[events] + 1]
        own = _segments(self.successors, firsts, np.minimum(stops - firsts, n))
        common = _segments(self.commonest, np.zeros_like(n), self.reach[n - 1])
        return Pairs.of([(apart.step, apart.label), own, common, *raised], width)


def _segments(
    labels: np.ndarray, firsts: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The steps and labels of a range of `labels` for each step."""
    return np.repeat(np.arange(len(firsts)), lengths), labels[ranges(firsts, lengths)[0]]


def by_pair(
    placed: Placed, events: np.ndarray, options: Options, p: np.ndarray, pairs: Pairs
) -> tuple[np.ndarray, np.ndarray]:
    """As `Placed.by_label`, where each step has labels of its own."""
    factors = p / np.maximum(options.base, 1e-30)
    base, bits, _ = placed.relate(events[pairs.step], pairs.label[:, None])
    each = factors[pairs.step, np.where(bits[:, 0] & SEEN, -2, -1)].astype(float)
    step, column = np.nonzero((options.labels >= 0) & (options.base > 0))
    is_here, places = pairs.find(step, options.labels[step, column])
    each[places] = factors[step, column][is_here]
    return each, base[:, 0]
