"""What the analyses share: which sequences are open, which events hold a state, and wording."""

from datetime import timedelta

import numpy as np

from seqmine.data import Alphabet, Data, Label, Sequences
from seqmine.data.calendar import UNITS
from seqmine.data.censoring import Censoring, censoring
from seqmine.errors import counted
from seqmine.io.lifecycle import timed_phase

OPEN = "⟨open⟩"


def open_ends(data: Data) -> Censoring:
    """Which sequences to report as open. In a panel all are cut alike, so none is singled out."""
    return censoring(data) if data.has_stops else Censoring(np.inf, np.zeros(len(data.alphabet)))


def count_open(part: Sequences, ends: Censoring) -> int:
    return int(np.count_nonzero(ends.is_open(part)))


def holding(data: Data, state: Label) -> np.ndarray:
    """Per code of the alphabet, whether it is this state, or an itemset that has it."""
    if not data.has_itemsets:
        return np.arange(len(data.alphabet)) == data.alphabet.code(state)
    wanted = data.states[Alphabet(data.states).code(state)]
    sets = (label if isinstance(label, frozenset) else (label,) for label in data.alphabet.labels)
    return np.fromiter((wanted in items for items in sets), bool)


def length_of_time(value: timedelta | float, *, short: bool = False) -> str:
    """A duration in the largest unit that it fills, or a plain number.

    >>> length_of_time(timedelta(hours=36)), length_of_time(timedelta(minutes=1), short=True)
    ('1.5 days', '1 min')
    """
    if not isinstance(value, timedelta):
        return _rounded(value)
    name, sign, size = unit_of(value)
    number = _rounded(value.total_seconds() / size)
    return f"{number} {sign}" if short else f"{number} {name}{'s' * (number != '1')}"


def unit_of(value: timedelta) -> tuple[str, str, float]:
    """The name, the sign and the seconds of the largest unit that a duration fills."""
    return next((unit for unit in UNITS if value.total_seconds() >= unit[2]), UNITS[-1])


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"


def has_ends(data: Data) -> bool:
    return bool(data.parts.map(_has_ends).total(any))


def _has_ends(part: Sequences) -> bool:
    return part.ends is not None


def span_of_waits(data: Data) -> str:
    """Where activities last, a sentence on which of them a wait includes. Else empty text."""
    phase = "start" if has_ends(data) else timed_phase(data)
    if phase is None or not data.has_times:
        return ""
    point, which = ("start", "first") if phase == "start" else ("completion", "second")
    return f"A wait runs from {point} to {point}, so it includes the {which} activity itself."


def may_be_open(n: int) -> str:
    return f"{counted(n, 'sequence')} may still be open at the log's end"
