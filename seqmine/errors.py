"""The errors that seqmine raises, and the wording that they share."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from numbers import Integral
from typing import SupportsInt


class InputError(ValueError):
    """Something that the user can fix. The message names the cause and the fix."""


class NotApplicable(Exception):
    """Raised by a miner that has nothing to work with in this data. The message says why."""


def counted(number: SupportsInt, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{int(number):,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[object], most: int = 12) -> str:
    """The first few names, quoted, for a message."""
    first = [repr(str(name)) for name in islice(names, most + 1)]
    return ", ".join(first[:most]) + (", …" if len(first) > most else "")


def unknown(what: str, name: object, known: Iterable[object], where: str = "") -> InputError:
    """The error for a name that is none of the `known` ones, with the nearest as a suggestion."""
    names = [str(other) for other in known]
    message = f"{where + ': ' if where else ''}There is no {what} {str(name)!r}."
    if close := get_close_matches(str(name), names[:5000], n=1):
        message += f" Did you mean {close[0]!r}?"
    choices = f" Choose from {listing(names)}." if names else " There are none to choose from."
    return InputError(message + choices)


def whole_number(name: str, value: object, least: int = 0) -> int:
    """`value` as an int, or an error that names the argument."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)
