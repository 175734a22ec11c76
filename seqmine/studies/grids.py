"""Grids of parameters, and the labels of their points."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from seqmine.errors import InputError


def alternatives(value: Any) -> list[Any]:
    """The items of a list, or else the one value."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


def points(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every combination of the parameters' values."""
    for name, values in grid.items():
        if not values:
            raise InputError(f"{name} is an empty list. Give at least one value.")
        if any(value in values[:n] for n, value in enumerate(values)):
            raise InputError(f"{name} lists a value twice: {values!r}. Give each once.")
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def labelled(name: str, parameters: Mapping[str, Any]) -> str:
    """The label of a point of a grid.

    >>> labelled("markov", {"max_order": 3})
    'markov (max_order=3)'
    """
    shown = (f"{key}={getattr(value, '__name__', value)}" for key, value in parameters.items())
    return f"{name} ({', '.join(shown)})" if parameters else name


def by_label[T](what: str, given: Any, entry: Callable[[Any], tuple[str, T]]) -> dict[str, T]:
    """Flatten lists and dicts. A dict's key replaces the label that `entry` gives an item."""
    found: dict[str, T] = {}
    for label, item in _flattened(given, None):
        own, built = entry(item)
        if (label := label or own) in found:
            raise InputError(f"Two {what} have the label {label!r}. Give each a label of its own.")
        found[label] = built
    if not found:
        raise InputError(f"There are no {what}. Give at least one.")
    return found


def _flattened(given: Any, label: str | None) -> Iterator[tuple[str | None, Any]]:
    if isinstance(given, Mapping):
        for key, item in given.items():
            yield from _flattened(item, f"{label}: {key}" if label else str(key))
    elif isinstance(given, list | tuple | Iterator) and not hasattr(given, "_fields"):
        for item in given:
            yield from _flattened(item, label)
    else:
        yield label, given
