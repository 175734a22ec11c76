"""The errors that seqmine raises, and the wording that they share."""

import math
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice
from numbers import Integral, Real
from traceback import walk_tb
from typing import Any, SupportsInt

# A plugin's fault often surfaces inside one of these, but it is mended in the plugin.
_LIBRARIES = {"numpy", "scipy", "polars", "numba", "matplotlib", "typer", "dask", "distributed"}
_LIBRARIES |= {"rich", "loky", "cloudpickle", *sys.stdlib_module_names}


class InputError(ValueError):
    """Something that the user can fix. The message names the cause and the fix."""


class UnknownKind(InputError):
    """A saved value of a kind that nothing has registered."""


class NotApplicable(Exception):
    """Raised by a miner that has nothing to work with in this data. The message says why."""


class NothingFound(NotApplicable):
    """Raised by a miner that searched the data in vain. A study counts that as a run."""


def counted(number: SupportsInt, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{int(number):,} {noun}{'' if number == 1 else 's'}"


def capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def listing(names: Iterable[object], top: int = 12) -> str:
    """The first few names, quoted, for a message."""
    first = [repr(str(name)) for name in islice(names, top + 1)]
    return ", ".join(first[:top]) + (", …" if len(first) > top else "")


def unknown(what: str, name: object, known: Iterable[object], where: str = "") -> InputError:
    """The error for a name that is none of the `known` ones, with the nearest as a suggestion."""
    names = [str(other) for other in known]
    message = f"{where + ': ' if where else ''}There is no {what} {str(name)!r}."
    if close := get_close_matches(str(name), names[:5000], n=1):
        message += f" Did you mean {close[0]!r}?"
    choices = f" Choose from {listing(names)}." if names else " There are none to choose from."
    return InputError(message + choices)


def needs_extra(what: str, extra: str) -> InputError:
    return InputError(f'{what}. In the checkout, run: pip install ".[{extra}]"')


def as_list(given: Any) -> list[Any]:
    """One name or several, as a list. Text is one name, and never its letters."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def whole_number(name: str, value: object, least: int = 0) -> int:
    """`value` as an int, or an error that names the argument."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def positive(name: str, value: Any, *, may_be_zero: bool = False) -> float:
    """`value` as a finite number above 0, or an error that names the argument."""
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not is_number or value < 0 or (value == 0 and not may_be_zero):
        bound = "of at least" if may_be_zero else "above"
        raise InputError(f"{name} must be a number {bound} 0, not {value!r}.")
    return float(value)


def failure(error: BaseException) -> str:
    """An unexpected error with the file and line to look at, and no full stop.

    That is the last line that ran in the plugin's package or, with no plugin involved, in seqmine.
    """
    words = f"{type(error).__name__}: {error}".removesuffix(": ").removesuffix(".")
    if isinstance(error, SyntaxError) and error.filename:
        return f"{type(error).__name__}: {error.msg}. See {error.filename}, line {error.lineno}"
    places = {}
    for frame, line in walk_tb(error.__traceback__):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        file = frame.f_code.co_filename
        if file == "<dynamic-code>":  # cloudpickle's name for a script's or a notebook's code
            file = frame.f_globals.get("__file__", frame.f_code.co_qualname)
        if package not in _LIBRARIES and not file.startswith("<frozen"):
            places[package] = f"{file}, line {line}"
    own = places.pop("seqmine", None)
    place = next(iter(places.values()), own)
    return f"{words}. See {place}" if place else words


def flag(name: str, value: str = "") -> str:
    """An option as a message names it, for Python and for the command line.

    >>> flag("min_count"), flag("time", "none")
    ('min_count= (--min-count)', 'time="none" (--time none)')
    """
    dashed = "--" + name.replace("_", "-")
    return f'{name}="{value}" ({dashed} {value})' if value else f"{name}= ({dashed})"
