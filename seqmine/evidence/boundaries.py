"""How sequences begin and end, which no hypothesis about transitions says."""

from dataclasses import dataclass

import numpy as np

from seqmine.data import Alphabet, Data, Label, Sequences, text
from seqmine.data.thresholds import median_length
from seqmine.data.weighting import effective_weights, weighted_visits
from seqmine.evidence.kinds import register

_PRIOR_VISITS = 1.0  # at the overall rate of ending, for a state that was seldom seen


def plain(label: Label) -> Label:
    """The label if a file can hold it, and else its text, which matches it."""
    if isinstance(label, frozenset):
        return frozenset(map(plain, label))
    return label if label is None or isinstance(label, bool | int | float | str) else text(label)


@register("run.boundaries")
@dataclass(frozen=True, eq=False)
class Boundaries:
    """Per state, how often a sequence `starts` with it, and the chance that one `ends` there.

    Where only the observation ends, as in a panel, `ends` is None, and `length` is the median.
    """

    states: Alphabet
    starts: np.ndarray
    ends: np.ndarray | None
    length: int

    @classmethod
    def of(cls, data: Data) -> Boundaries:
        starts, stops, visits = data.parts.map(weighted_visits, effective_weights(data)).total()
        labels = data.alphabet.labels
        states = Alphabet(
            labels if all(type(s) is str for s in labels) else tuple(map(plain, labels))
        )
        if not data.has_stops:
            return cls(states, starts, None, max(round(median_length(data)), 1))
        ends = (stops + _PRIOR_VISITS * stops.sum() / visits.sum()) / (visits + _PRIOR_VISITS)
        return cls(states, starts, ends, 0)

    @classmethod
    def unknown(cls, states: Alphabet) -> Boundaries:
        return cls(states, np.ones(len(states)), None, 0)

    def chances_of_ending(self, data: Sequences) -> np.ndarray:
        """At each sequence's last event. The alphabet of `data` begins with `states`."""
        if self.ends is None:
            return np.zeros(len(data))
        last = np.minimum(data.codes[data.offsets[1:] - 1], len(self.ends))
        return np.append(self.ends, self.ends.mean())[last]
