"""The time to the next event as a target: its eighth among the waits after the same state."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from seqmine.data import Alphabet, Sequences, offsets_of
from seqmine.evidence import register
from seqmine.targets.stepwise import Wait, varying_waits

_CLASSES, _POINTS = 8, 64
_FEWEST_WAITS = 16  # after a state, for it to have quantiles of its own
_MOST_STATES = 1000  # the commonest of those


@register("predict.waits")
@dataclass(frozen=True, eq=False)
class WaitClasses(Wait):
    """`usual` has evenly spaced quantiles of the waits: a row per state, then one for any other."""

    evens_months: ClassVar[bool] = False  # A prediction is of the real wait.
    # A class has the bit k if it is slower than class k, so that an effect can move all those.
    bits: ClassVar[np.ndarray] = 2 ** np.arange(_CLASSES) - 1
    relations: ClassVar[tuple[int, ...]] = tuple(2**k for k in range(_CLASSES - 1))

    @property
    def labels(self) -> Alphabet:
        return Alphabet([f"eighth {k + 1}" for k in range(_CLASSES)])

    def _usual_waits(self, data: Sequences) -> tuple[tuple[str, ...], np.ndarray]:
        lengths, source = varying_waits(data), data.transitions.source
        sizes = np.bincount(source)
        n_own = min(_MOST_STATES, np.sum(sizes >= _FEWEST_WAITS))
        states = np.argsort(-sizes, kind="stable")[:n_own]
        levels = (np.arange(_POINTS) + 0.5) / _POINTS
        places = offsets_of(sizes)[states, None] + (levels * sizes[states, None]).astype(np.int64)
        own = lengths[np.lexsort((lengths, source))][places]
        common = np.quantile(lengths, levels, method="inverted_cdf")
        return tuple(data.alphabet.texts[code] for code in states), np.vstack([own, common])

    def _classes(self, rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        assert self.usual is not None
        size = _POINTS // _CLASSES
        cuts = self.usual[:, size - 1 : -1 : size].T
        return np.asarray(sum(lengths > cut[rows] for cut in cuts))

    def quantiles(self, rows: np.ndarray, p: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Events × levels. Each class's probability is spread evenly over its points."""
        assert self.usual is not None
        points = self.usual[rows]
        classes = self._classes(rows[:, None], points)
        cells = classes + _CLASSES * np.arange(len(rows))[:, None]
        running = (p.ravel()[cells] / np.bincount(cells.ravel())[cells]).cumsum(axis=1)
        places = (running[:, None, :] < levels[:, None] * running[:, None, -1:]).sum(axis=2)
        return np.take_along_axis(points, places, axis=1)
