"""Conditions in words: a short form for names and tables, and a clause for sentences."""

import math

from seqmine.data.calendar import UNITS, WEEKDAYS
from seqmine.data.labels import quoted
from seqmine.errors import counted
from seqmine.mining.phrases import number
from seqmine.subgroups.features import CLOCK, Feature

_DAYS: dict[tuple[str, ...], str] = {WEEKDAYS[:5]: "Monday to Friday"}


def clause(feature: Feature, predicate: str, *, holds: bool = True) -> str:
    """Such as "“age” is over 55", or "it is not a Monday"."""
    if feature.attribute is not None:
        subject = ("the first " if feature.at_start else "") + quoted(feature.attribute)
    elif feature.part == "elapsed":
        subject = "the time since the start"
    else:
        subject = "the start" if feature.at_start else "it"
    return f"{subject} is {'' if holds else 'not '}{predicate}"


def values_in_short(feature: Feature, values: tuple[str, ...]) -> str:
    return f"{feature} = {_DAYS.get(values) or ' or '.join(values)}"


def values_in_words(feature: Feature, values: tuple[str, ...]) -> str:
    """What follows "is". Only the user's own labels are quoted."""
    listed = _DAYS.get(values) or " or ".join(values)
    if feature.part == "weekday":
        return f"{'on ' if feature.attribute or feature.at_start else ''}a {listed}"
    if feature.part in ("month", "year"):
        return f"in {listed}" if feature.attribute or feature.at_start else listed
    if feature.part in ("hour", "position") and all(map(str.isdecimal, values)):
        each = (range_in_words(feature, int(v) - 1, int(v), False, True) for v in values)
        return " or ".join(each)
    return " or ".join(map(quoted, values))


def _whole_ends(low: float, high: float) -> tuple[float, float]:
    """The first and the last whole number above `low` and up to `high`."""
    first, last = (math.floor(end) if math.isfinite(end) else end for end in (low, high))
    return first + 1, last


def is_whole(feature: Feature, whole: bool) -> bool:
    return whole or feature.part in (*CLOCK, "year", "position")


def range_in_short(feature: Feature, low: float, high: float, seconds: bool, whole: bool) -> str:
    """Such as "age > 55", "visits = 2 to 4" or "hour = 8:00 to 8:59"."""
    first, last = _whole_ends(low, high)
    if feature.part == "hour":
        return f"{feature} = {max(first, 0)}:00 to {min(last, 23)}:59"
    lower, upper = (_duration(x, short=True) if seconds else f"{x:.15g}" for x in (low, high))
    if low == -math.inf:
        return f"{feature} ≤ {upper}"
    if high == math.inf:
        return f"{feature} > {lower}"
    if is_whole(feature, whole):
        return f"{feature} = {first}" + (f" to {last}" if last != first else "")
    return f"{feature} over {lower} up to {upper}"


def range_in_words(feature: Feature, low: float, high: float, seconds: bool, whole: bool) -> str:
    """What follows "is", such as "over 55" or "between 8:00 and 8:59"."""
    first, last = _whole_ends(low, high)
    # The wording for an upper bound, a lower bound, one value, and two bounds.
    forms: tuple[str, ...]
    if feature.part == "hour":
        forms = f"before {last + 1}:00", f"{first}:00 or later"
        forms += (f"between {first}:00 and {last}:59",) * 2
    elif feature.part == "year":
        forms = f"in {last} or before", f"in {first} or later", f"in {last}"
        forms += (f"in the years {first} to {last}",)
    elif feature.part == "position":  # Positions count from 0, and people from 1.
        forms = (
            "the first step" if last == 0 else f"one of the first {last + 1} steps",
            f"step {first + 1} or later",
            f"step {first + 1}",
            f"one of steps {first + 1} to {last + 1}",
        )
    else:
        is_instant = feature.part == "elapsed" and high == 0
        lower, upper = map(_duration if seconds else number, (low, high))
        forms = "zero" if is_instant else f"{upper} or less", f"over {lower}", number(last)
        forms += (f"from {number(first)} to {number(last)}",)
        if not whole:
            forms = (*forms[:2], *[f"over {lower} and at most {upper}"] * 2)
    return forms[0 if low == -math.inf else 1 if high == math.inf else 2 if first == last else 3]


def _duration(seconds: float, *, short: bool = False) -> str:
    """In the largest unit of which it is a whole number."""
    for word, letters, size in UNITS:
        if seconds and seconds % size == 0:
            n = int(seconds // size)
            return f"{n} {letters}" if short else counted(n, word)
    return f"{seconds:.15g} {'s' if short else 'seconds'}"
