"""Whether the end of a sequence is an event, a *stop*, or only the end of its observation."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from seqmine.data.counting import sum_tallies

END = "⟨end⟩"

# If this share of the sequences has the greatest length, they were observed for a fixed time. A few
# may be incomplete. A wide table states the window by its columns, so it may lose up to half.
_FULL, _FULL_IF_WIDE = 0.9, 0.5
# A state is final if this share of its events end a sequence. In a window of two events, any
# state has about a half.
_FINAL = 0.9


def has_stops(data: Any) -> bool:
    """False if the sequences fill a fixed window, unless most of them end in a final state."""
    if data.origin.has_stops is not None:
        return bool(data.origin.has_stops)
    if data.n_transitions == 0:
        return True
    share = _FULL_IF_WIDE if "columns" in data.origin.columns else _FULL
    if length_counts(data)[1, -1] < share * len(data):
        return True
    events, ends = data.parts.map(events_and_ends).total()
    # A state that occurs once at the end of a window shows nothing.
    return bool(2 * ends[(ends >= _FINAL * events) & (ends > 1)].sum() > len(data))


def with_stops[T](part: T, stops: bool) -> T:
    """The same sequences, with their caches, and with this answer fixed in their origin."""
    marked: Any = copy.copy(part)
    object.__setattr__(marked, "origin", replace(marked.origin, has_stops=stops))
    vars(marked).pop("has_stops", None)
    return marked


def events_and_ends(part: Any) -> np.ndarray:
    """Per state of the alphabet: a row of its events, and a row of the sequences that it ends."""
    last = part.codes[part.offsets[1:][part.lengths > 0] - 1]
    return np.array([np.bincount(c, minlength=len(part.alphabet)) for c in (part.codes, last)])


def length_counts(data: Any) -> np.ndarray:
    """A row of the distinct lengths, in increasing order, and a row of how many have each."""
    return np.array(data.parts.map(_lengths).total(sum_tallies), np.int64)


def _lengths(part: Any) -> tuple[np.ndarray, np.ndarray]:
    return np.unique_counts(part.lengths)
