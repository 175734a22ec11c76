"""Which events were watched long enough to tell what follows them, and what that was."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqmine.data import Sequences
from seqmine.data.censoring import Censoring
from seqmine.data.months import monthly_waits

KINDS = STEP, STOPS, WAIT, REACH = "step", "stop", "wait", "reach"
STOP, UNKNOWN = -1, -2


class Sequels(NamedTuple):
    """Per event: the next state's code, `STOP` or `UNKNOWN`; and the wait for it, or NaN."""

    codes: np.ndarray
    waits: np.ndarray


@dataclass(frozen=True, eq=False)
class Watch:
    """Events within their state's horizon of the log's end are left out, finished or not.

    A horizon beyond `longest` would leave too little. It is cut to that, and a longer pause then
    counts as a stop wherever it lies, so that early and late events are still judged alike.
    """

    ends: Censoring
    longest: float
    has_stops: bool
    in_months: bool  # whether waits are counted in months of equal length

    @property
    def is_cut(self) -> np.ndarray:
        """Per state."""
        return self.ends.horizons > self.longest

    def sequels(self, part: Sequences) -> Sequels:
        event, source, target = part.transitions
        codes = np.full(part.n_events, STOP if self.has_stops else UNKNOWN, np.int32)
        codes[event] = target
        waits = np.full(part.n_events, np.nan)
        if part.has_times:
            # Rounding to microseconds keeps equal waits equal.
            waits[event] = np.diff(part.seconds)[event].round(6 if part.has_clock else 12)
            if self.in_months:
                waits[event] = monthly_waits(part, event)
            codes[event[self.is_cut[source] & (waits[event] > self.longest)]] = STOP
            horizons = np.minimum(self.ends.horizons, self.longest)
            codes[Censoring(self.ends.end, horizons).is_recent(part)] = UNKNOWN
            waits[codes < 0] = np.nan
        return Sequels(codes, waits)
