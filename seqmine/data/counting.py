"""Count integer keys, and work with segments of arrays."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

# Binary searches at random are slow beyond the processor's cache, and many pay for a sort.
_CACHED, _WORTH_SORTING = 2**14, 2**12


class Tally(NamedTuple):
    """The distinct keys in rising order, their counts, and each input's place among them."""

    keys: np.ndarray
    counts: np.ndarray
    inverse: np.ndarray


def tally(keys: np.ndarray, size: int, *, inverse: bool = True) -> Tally:
    """Count keys that lie in `range(size)`, in memory that follows `len(keys)` and not `size`.

    With `inverse=False` that field is left empty, which is faster.

    >>> tally(np.array([7, 2, 7]), 10**12).inverse.tolist()
    [1, 0, 1]
    """
    n = len(keys)
    places = np.empty(n if inverse else 0, np.int32)
    if size <= 2 * n + 1024:
        counts = np.bincount(keys, minlength=size)
        present = counts > 0
        distinct = np.flatnonzero(present)
        if inverse:
            places = (np.cumsum(present, dtype=np.int32) - 1)[keys]
        return Tally(distinct, counts[distinct], places)

    bits = n.bit_length()
    if not inverse:
        ordered = keys.astype(np.uint32 if size <= 2**32 else np.int64)
        ordered.sort()
    elif size < 2 ** (63 - bits):
        # Sorting values is several times as fast as argsort, so the index rides in the low bits.
        ordered = np.left_shift(keys, bits, dtype=np.int64)
        ordered |= np.arange(n)
        ordered.sort()
        order = ordered & (2**bits - 1)
        ordered >>= bits
    else:
        order = np.argsort(keys)
        ordered = keys[order]
    first = starts_of_runs(ordered)
    if inverse:
        places[order] = np.cumsum(first, dtype=np.int32) - 1
    starts = np.flatnonzero(first)
    counts = np.empty(len(starts), np.int64)
    np.subtract(starts[1:], starts[:-1], out=counts[:-1])
    counts[-1:] = n - starts[-1:]
    return Tally(ordered.take(starts).astype(np.int64, copy=False), counts, places)


class Counts(NamedTuple):
    """The distinct keys in rising order, how often each occurs, and the sum of its weights.

    >>> one = Counts.of(np.array([7, 2, 7]), np.array([0.5, 1, 2]))
    >>> [field.tolist() for field in Counts.total([one, Counts.of(np.array([9, 2]))])]
    [[2, 7, 9], [2, 2, 1], [2.0, 2.5, 1.0]]
    """

    keys: np.ndarray
    counts: np.ndarray
    weights: np.ndarray

    @staticmethod
    def of(keys: np.ndarray, weights: np.ndarray | None = None) -> Counts:
        size = int(keys.max(initial=0)) + 1
        keys, counts, places = tally(keys, size, inverse=weights is not None)
        return Counts(keys, counts, counts if weights is None else np.bincount(places, weights))

    @staticmethod
    def total(several: Sequence[Counts]) -> Counts:
        """Those of several partitions as one."""
        keys, counts, weights = map(np.concatenate, zip(*several, strict=True))
        keys, _, places = tally(keys, int(keys.max(initial=0)) + 1)
        counts = np.bincount(places, counts).astype(np.int64)
        return Counts(keys, counts, np.bincount(places, weights))


def sum_by_key(keys: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in rising order, and the sum of the numbers (or rows) of each.

    It is fastest on sorted runs of keys, such as those of several partitions.
    """
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(starts_of_runs(keys := keys[order]))
    wide = np.float64 if values.dtype.kind == "f" else np.int64
    return keys[starts], np.add.reduceat(values.take(order, axis=0), starts, dtype=wide)


def sum_tallies(tallies: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Several pairs of distinct keys and their counts as one."""
    keys, counts = zip(*tallies, strict=True)
    return sum_by_key(np.concatenate(keys), np.concatenate(counts))


def pack(major: np.ndarray, minor: np.ndarray, n_minor: int) -> np.ndarray:
    """One key per pair. `np.divmod(keys, n_minor)` gives the pairs back."""
    keys = np.multiply(major, n_minor, dtype=np.int64)
    keys += minor
    return keys


def insertion_points(
    rising: np.ndarray, values: np.ndarray, side: Literal["left", "right"] = "left"
) -> np.ndarray:
    """As `np.searchsorted`, and up to ten times as fast for many values in no order."""
    if len(rising) > _CACHED and values.ndim == 1 and len(values) > _WORTH_SORTING:
        some = values[:: len(values) // 64]
        if (some[1:] < some[:-1]).any():
            if values.dtype.kind == "i" and values.min() >= 0:
                distinct, _, inverse = tally(values, int(values.max()) + 1)
                return rising.searchsorted(distinct, side).take(inverse)
            order, places = np.argsort(values), np.empty(len(values), np.int64)
            places[order] = rising.searchsorted(values[order], side)
            return places
    return rising.searchsorted(values, side)


def find(known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The place of each key in the rising array `known`, and -1 for one that is not there."""
    if len(known) == 0:
        return np.full(len(keys), -1)
    places = insertion_points(known[:-1], keys)
    places[known[places] != keys] = -1
    return places


def starts_of_runs(values: np.ndarray) -> np.ndarray:
    """True where a value differs from the one before it."""
    first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return first


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    """Where each segment starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def members(codes: np.ndarray, n: int = 0) -> list[np.ndarray]:
    """For each code, of at least `n`, the rising indices that have it."""
    ends = np.bincount(codes, minlength=n).cumsum()
    narrow = codes.astype(np.min_scalar_type(len(ends)), copy=False)  # 16 bits sort by radix.
    return np.split(np.argsort(narrow, kind="stable"), ends[:-1])


def take_segments(offsets: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the chosen segments' elements, and their new offsets."""
    return ranges(offsets[chosen], offsets[chosen + 1] - offsets[chosen])


def ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ranges of integers with these starts and lengths, joined, and their offsets."""
    offsets = offsets_of(lengths)
    index = np.repeat(starts - offsets[:-1], lengths)
    index += np.arange(offsets[-1])
    return index, offsets
