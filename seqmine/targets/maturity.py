"""Which sequences began too near the log's end to tell their outcome."""

from dataclasses import dataclass

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.errors import counted
from seqmine.mining.phrases import span

# A sequence is old enough once this share of the outcomes that ever come have come by its age.
_TOLD = 0.99
# Where outcomes take about as long as the log lasts, the oldest fifth of the sequences is kept.
_KEPT = 0.2
# Younger sequences count too, down to the age at which more than this share is still undecided.
_UNDECIDED = 0.02
# In a cohort, such as a course, this share of the sequences was watched for this share of the time.
_COHORT, _NEARLY = 0.95, 0.8


def starts(data: Sequences) -> np.ndarray:
    """Per sequence, the time of its first event."""
    found, filled = np.full(len(data), np.inf), data.lengths > 0
    found[filled] = data.seconds[data.offsets[:-1][filled]]
    return found


def _decided_from(ages: np.ndarray, is_undecided: np.ndarray) -> float:
    """The least age at which nearly all sequences have their outcome, or have stopped without."""
    distinct, places = np.unique(ages, return_inverse=True)
    leads = np.cumsum(np.bincount(places, _UNDECIDED - is_undecided)[::-1])[::-1]
    return float(distinct[leads.argmax()]) if leads.max() > 0 else np.inf


@dataclass(frozen=True)
class Maturity:
    """Sequences with less than `kept_from` between their start and the log's `end` are left out.

    Those with less than `needed`, if that is more, are doubtful.
    """

    end: float = np.inf
    needed: float = 0.0
    kept_from: float = 0.0

    @classmethod
    def of(cls, end: float, ages: np.ndarray, waits: np.ndarray, is_open: np.ndarray) -> Maturity:
        """From how long each sequence took to its outcome; NaN if that hasn't come by its age."""
        came = ~np.isnan(waits)
        if not (came.any() and (is_open & ~came).any()):
            return cls()
        # Kaplan and Meier's estimate, since the slow outcomes of young sequences are unseen.
        watched = np.sort(np.where(came, waits, ages))
        times, counts = np.unique_counts(waits[came])
        order = np.argsort(times)
        times, counts = times[order], counts[order]
        told = 1 - np.cumprod(1 - counts / (len(watched) - watched.searchsorted(times)))
        needed = float(times[told.searchsorted(_TOLD * told[-1])])
        needed = min(needed, _decided_from(ages, is_open & ~came))
        kept_from = min(needed, float(np.quantile(ages, 1 - _KEPT, method="lower")))
        if np.mean(ages >= _NEARLY * kept_from) >= _COHORT > np.mean(ages >= kept_from):
            kept_from *= _NEARLY  # To leave out only those who came a little late would be a bias.
        return cls(end, needed, kept_from)

    def _is_under(self, data: Sequences, age: float) -> np.ndarray:
        return self.end - starts(data) < age if age else np.zeros(len(data), bool)

    def is_young(self, data: Sequences) -> np.ndarray:
        """Per sequence, whether it is left out."""
        return self._is_under(data, self.kept_from)

    def is_doubtful(self, data: Sequences) -> np.ndarray:
        return self._is_under(data, self.needed)

    def remarks(self, data: Data) -> list[str]:
        lines = []
        if n := data.parts.map(self.is_young).map(np.count_nonzero).total():
            lines.append(
                f"Left out as too young to tell, whatever their outcome: {counted(n, 'sequence')} "
                f"that began less than {span(self.kept_from, data.has_clock)} before the log's "
                "end. They are neither searched nor tested. If all are over, say so with "
                "data.finished() (--finished)."
            )
        if self.needed > self.kept_from:
            lines.append(
                f"Outcomes take up to {span(self.needed, data.has_clock)}, and not all sequences "
                "were watched so long, so some may be still to come. For exact rates, ask "
                "whether a state is reached within a shorter time."
            )
        return lines
