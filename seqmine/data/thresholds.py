"""Find an exact quantile of keys that lie in partitions, without moving the keys."""

from typing import NamedTuple

import numpy as np
import polars as pl

from seqmine.data.partitions import Data
from seqmine.data.sorting import sortable
from seqmine.data.stops import length_counts
from seqmine.runtime.parts import Parts

_BITS = 12
_FEW = 2**16


class Keyed(NamedTuple):
    keys: np.ndarray  # unsigned, of 64 bits
    weights: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray) -> Keyed:
        return cls(keys, np.ones(len(keys), np.int8))


def threshold(keyed: Parts[Keyed], weight: float) -> np.uint64:
    """The least key at which the weights of it and all lower ones add up to `weight`.

    Histograms fix its leading digits one by one, until few keys share them.
    """
    for shift in range(64 - _BITS, 0, -_BITS):
        counts, weights = keyed.map(_histogram, shift).total()
        digit = int(np.searchsorted(np.cumsum(weights), weight))
        weight -= weights[:digit].sum()
        keyed = keyed.map(_narrowed, shift, digit)
        if counts[digit] <= _FEW:
            break
    keys, weights = keyed.map(_distinct).total(_together)
    return keys[np.searchsorted(np.cumsum(weights), weight)]


def _digits(keyed: Keyed, shift: int) -> np.ndarray:
    return (keyed.keys >> np.uint64(shift)).view(np.int64) & (2**_BITS - 1)


def _histogram(keyed: Keyed, shift: int) -> np.ndarray:
    digits = _digits(keyed, shift)
    return np.array([np.bincount(digits, w, 2**_BITS) for w in (None, keyed.weights)])


def _narrowed(keyed: Keyed, shift: int, digit: int) -> Keyed:
    inside = _digits(keyed, shift) == digit
    return Keyed(keyed.keys[inside], keyed.weights[inside])


def _distinct(keyed: Keyed) -> Keyed:
    keys, places = np.unique(keyed.keys, return_inverse=True)
    return Keyed(keys, np.bincount(places, keyed.weights))


def _together(several: list[Keyed]) -> Keyed:
    return _distinct(Keyed(*map(np.concatenate, zip(*several, strict=True))))


def ordered_keys(numbers: np.ndarray) -> np.ndarray:
    """Unsigned keys in the order of these numbers."""
    return sortable(pl.Series(numbers, dtype=pl.Float64)).view(np.uint64) ^ np.uint64(2**63)


def median_length(data: Data) -> float:
    """The median number of events in a sequence."""
    (lengths, counts), n = length_counts(data), len(data)
    return float(lengths[counts.cumsum().searchsorted([(n + 1) // 2, n // 2 + 1])].mean())
