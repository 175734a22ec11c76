"""Loops over covers, which are rows of bits with one bit per transition."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from seqmine.runtime import kernel


@intrinsic  # type: ignore[untyped-decorator]
def _popcount(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@kernel
def transpose(matrix: np.ndarray, order: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Bit i of row `rows[j]` of `out` becomes bit j of row `order[i]` of `matrix`."""
    block = np.empty(64, np.uint64)
    for word in range(out.shape[1]):
        first = 64 * word
        filled = min(64, len(order) - first)
        for column in range(matrix.shape[1]):
            for i in range(filled):
                block[i] = matrix[np.uint64(order[first + i]), column]
            for i in range(filled, 64):
                block[i] = 0
            # Swap the off-diagonal quarters of ever smaller squares.
            width, mask = 32, np.uint64(0xFFFFFFFF)
            while width:
                shift = np.uint64(width)
                for pair in range(32):
                    low = np.uint64(pair + (pair & -width))
                    high = low + shift
                    swapped = ((block[low] >> shift) ^ block[high]) & mask
                    block[low] ^= swapped << shift
                    block[high] ^= swapped
                width >>= 1
                mask ^= mask << np.uint64(width)
            for j in range(min(64, len(rows) - 64 * column)):
                out[rows[64 * column + j], word] = block[j]


@kernel
def count_cells(bits: np.ndarray, members: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    """out[k, c] = the number of bits from `ends[c - 1]` to `ends[c]` in all rows `members[k]`.

    The last word of a row lies beyond all ends. Candidates that follow each other and differ
    only in their last member share the work on the others.
    """
    n_words, last = bits.shape[1], members.shape[1] - 1
    parent = np.empty(n_words, np.uint64)
    before = np.empty(n_words, np.uint32)
    one = np.uint64(1)
    for k in range(len(members)):
        is_new = k == 0
        for m in range(last):
            is_new = is_new or members[k, m] != members[k - 1, m]
        if is_new:
            for w in range(n_words):
                parent[w] = ~np.uint64(0)
            for m in range(last):
                row = bits[members[k, m]]
                for w in range(n_words):
                    parent[w] &= row[w]
        row = bits[members[k, last]]
        running = np.uint64(0)
        for w in range(n_words):
            before[w] = running
            running += _popcount(parent[w] & row[w])
        running = np.uint64(0)
        for c in range(len(ends)):
            at, below = ends[c] >> np.uint64(6), (one << (ends[c] & np.uint64(63))) - one
            upto = before[at] + _popcount(parent[at] & row[at] & below)
            out[k, c] = upto - running
            running = upto


@kernel
def lend(starts: np.ndarray, donors: np.ndarray, phases: np.ndarray, out: np.ndarray) -> None:
    """Fill each segment with the indices of its donor, round and round from a phase in [0, 1)."""
    for segment in range(len(donors)):
        first, stop = starts[donors[segment]], starts[donors[segment] + 1]
        index = first + int(phases[segment] * (stop - first))
        for i in range(starts[segment], starts[segment + 1]):
            out[i] = index
            index = index + 1 if index + 1 < stop else first
