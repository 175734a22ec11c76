"""What it tells that nothing has begun since a sequence's last start or end."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqmine.data import find, starts_of_runs
from seqmine_events.forecasts.moments import joined, numbered

CANDIDATES = 20  # labels at least, since one that was unlikely at first may be all that is left
# If a smaller share of a label's waits outlast the silence, their median replaces the model's.
_TELLING = 0.9
_OPEN_SHARE = 0.01  # If fewer have gone on after so long a silence, a sequence is over.


class _Beyond(NamedTuple):
    """Per query, the number of its key's waits, of those that outlast it, and their median."""

    n: np.ndarray
    n_longer: np.ndarray
    median: np.ndarray


class _Waits(NamedTuple):
    keys: np.ndarray
    ordered: np.ndarray  # the key's place + i · the wait, which sorts by both

    @classmethod
    def of(cls, keys: np.ndarray, waits: np.ndarray) -> _Waits:
        distinct, places = numbered(keys)
        return cls(distinct, np.sort(places + 1j * waits))

    def beyond(self, keys: np.ndarray, silence: np.ndarray) -> _Beyond:
        place = find(self.keys, keys)
        first, longer, stop = (
            self.ordered.searchsorted(point, "right")
            for point in (place - 0.5, place + 1j * silence, place + 0.5)
        )
        median = self.ordered.imag.take((longer + stop - 1) // 2, mode="clip")
        return _Beyond(stop - first, stop - longer, median)


@dataclass(frozen=True, eq=False)
class Silences:
    """The known waits after each last start or end: all, and those for each next label.

    `unended` has how long each known sequence had been silent when its log ended.
    """

    after: _Waits
    for_label: _Waits
    unended: _Waits

    @classmethod
    def of(
        cls,
        last: np.ndarray,
        label: np.ndarray,
        waits: np.ndarray,
        unended: tuple[np.ndarray, np.ndarray],
    ) -> Silences:
        for_label = _Waits.of(joined(last, label), waits)
        return cls(_Waits.of(last, waits), for_label, _Waits.of(*unended))

    @property
    def longest(self) -> float:
        return float(self.after.ordered.imag.max())

    def may_go_on(self, last: np.ndarray, silence: np.ndarray) -> np.ndarray:
        """Whether more than a few of the sequences that were silent for so long have gone on."""
        went_on, stayed = (own.beyond(last, silence).n_longer for own in (self.after, self.unended))
        return np.asarray((silence == 0) | (went_on > _OPEN_SHARE * (went_on + stayed)))

    def _outlasting(
        self, last: np.ndarray, label: np.ndarray, silence: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The share of a label's waits that outlast the silence, and their median."""
        pooled = self.after.beyond(last, silence)
        own = self.for_label.beyond(joined(last, label), silence)
        shares = (own.n_longer + pooled.n_longer / np.maximum(pooled.n, 1)) / (own.n + 1)
        median = np.where(own.n_longer > 0, own.median, pooled.median)
        return np.where(silence > 0, shares, 1.0), median

    def likeliest(
        self, last: np.ndarray, silence: np.ndarray, rows: tuple[np.ndarray, ...], top: int
    ) -> tuple[np.ndarray, ...]:
        """The rows of `Mixture.forecast` after each case's silence, by Bayes' rule."""
        case, label, p, kind = rows
        weighed = p * self._outlasting(last[case], label, silence[case])[0]
        scales = np.bincount(case, p) / np.maximum(np.bincount(case, weighed), 1e-300)
        p = np.minimum(weighed * scales[case], 1)
        order = np.lexsort((-p, case))
        firsts = starts_of_runs(case)
        kept = order[np.arange(len(case)) - np.flatnonzero(firsts)[np.cumsum(firsts) - 1] < top]
        return case[kept], label[kept], p[kept], kind[kept]

    def waits(
        self, last: np.ndarray, label: np.ndarray, silence: np.ndarray, usual: np.ndarray
    ) -> np.ndarray:
        """The median wait, given that it outlasts the silence. Without one, it is `usual`."""
        shares, median = self._outlasting(last, label, silence)
        return np.where((silence == 0) | ((shares >= _TELLING) & (usual > silence)), usual, median)
