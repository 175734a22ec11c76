"""How often the cells and rows of every order occur, from as few sorts as 64 bits allow.

An observation's key is its symbol followed by ever earlier ones, so after one sort the cells of
each order are the runs of a prefix. Likelihood and evidence need only the lengths of these runs.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import tally
from seqmine.markov._kernels import append_symbols, merge_runs
from seqmine.runtime import progress

_BINS = 1024


class Spectrum(NamedTuple):
    """`times[i]` cells, or rows, have the count `counts[i]`."""

    counts: np.ndarray
    times: np.ndarray

    def joined(self, other: "Spectrum") -> "Spectrum":
        return Spectrum(*map(np.concatenate, zip(self, other, strict=True)))


def spectra(data: Sequences, max_order: int, reset: bool) -> list[tuple[Spectrum, Spectrum]]:
    """Per order from 0, the spectra of its cells and of its rows.

    A context of order k is a cell of order k − 1, one step earlier.
    """
    if reset:
        # Only the closing resets are followed by nothing, and only the opening ones follow nothing.
        ends, rows = _prefixes(data, (0, 1), max_order + 1, len(data))
        cells = list(map(Spectrum.joined, ends, rows))
        rows = [row.joined(_single(len(data))) for row in rows[:-1]]
    else:
        cells = _prefixes(data, (max_order, 0), max_order + 1, 0)[1]
        rows = _prefixes(data, (max_order - 1, -1), max_order, 0)[1]
    return list(zip(cells, [_single(cells[0].counts @ cells[0].times), *rows], strict=True))


def _single(count: int) -> Spectrum:
    return Spectrum(np.array([count]), np.array([1]))


def _prefixes(
    data: Sequences, span: tuple[int, int], length: int, split: int
) -> tuple[list[Spectrum], list[Spectrum]]:
    """Per prefix of 1 to `length` symbols, the spectra of the `split` lowest keys and the rest."""
    low: list[Spectrum] = []
    high: list[Spectrum] = []
    bits = len(data.alphabet).bit_length()
    with progress("Counting contexts", length) as advance:
        for keys, ends, width in _sorted_keys(data, span, length, bits):
            cut = int(np.searchsorted(ends, ends.dtype.type(split), "right"))
            ends[cut:] -= split
            low += _merged(keys[:cut], ends[:cut], width, bits)
            high += _merged(keys[cut:], ends[cut:], width, bits)
            advance(width)
    return low, high


def _sorted_keys(
    data: Sequences, span: tuple[int, int], length: int, bits: int
) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """Sorted keys, their running counts, and how many new symbols they hold.

    Where the symbols don't fit one key, the next key starts with the rank of the one before.
    """
    n = int(np.maximum(data.lengths + span[1] - span[0], 0).sum())
    counter = np.int32 if n < 2**31 else np.int64
    keys = np.zeros(n, np.int32 if length * bits < 32 else np.int64)
    lag = used = 0
    while lag < length:
        width = length - lag
        if used + width * bits > 63:
            width = max(1, (62 - n.bit_length() - used) // bits)  # Leaves room for a fast `tally`.
        append_symbols(data.codes, data.offsets, span, lag, width, bits, keys)
        lag += width
        if lag == length:
            keys.sort()
            yield keys, np.arange(1, n + 1, dtype=counter), width
        else:
            distinct, counts, ranks = tally(keys, 2 ** (used + width * bits))
            keys[:], used = ranks, len(distinct).bit_length()
            yield distinct, np.cumsum(counts, dtype=counter), width


def _merged(keys: np.ndarray, ends: np.ndarray, width: int, bits: int) -> list[Spectrum]:
    """The spectra of the last `width` prefixes, the shortest first. It overwrites both arrays."""
    found = []
    for dropped in range(width):
        histogram = np.zeros(_BINS + 1, np.int64)
        if len(keys):
            n = merge_runs(keys, ends, bits if dropped else 0, histogram)
            keys, ends = keys[:n], ends[:n]
        counts = np.flatnonzero(histogram[:-1])
        spectrum = Spectrum(counts, histogram[counts])
        if histogram[-1]:
            counts = np.diff(ends, prepend=ends.dtype.type(0))
            spectrum = spectrum.joined(Spectrum(*np.unique_counts(counts[counts >= _BINS])))
        found.append(spectrum)
    return found[::-1]
