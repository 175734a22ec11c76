"""Count patterns within sets of sequences, and keep the maximal ones.

A set is given by its lineage: set `s` is its parent `lineage[s, 0]` cut down to the holders of the
pattern `lineage[s, 1]`. Set 0 has all sequences. Both counting kernels write, set by set, a row
(set, pattern, count, key) to `out` for each frequent pattern, and return the number of rows. The
key is a hash of the sequences of the set that hold the pattern.
"""

from typing import NamedTuple

import numpy as np

from seqmine.runtime import kernel

_PAIRS, _NIBBLES = np.uint64(0x3333333333333333), np.uint64(0x0F0F0F0F0F0F0F0F)
_ODD, _BYTES = np.uint64(0x5555555555555555), np.uint64(0x0101010101010101)
_STIR, _SHAKE = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


class Lists(NamedTuple):
    """List `i` is `values[offsets[i]:offsets[i + 1]]`, rising."""

    values: np.ndarray
    offsets: np.ndarray


@kernel
def fill_bits(holders: Lists, bits: np.ndarray) -> None:
    for pattern in range(len(bits)):
        for sequence in holders.values[holders.offsets[pattern] : holders.offsets[pattern + 1]]:
            bits[pattern, sequence >> 6] |= np.uint64(1) << np.uint64(sequence & 63)


@kernel
def count_in_bits(
    bits: np.ndarray,
    salts: np.ndarray,
    lineage: np.ndarray,
    sets: np.ndarray,
    min_count: int,
    out: np.ndarray,
) -> int:
    """For common patterns: `bits` has a row per pattern, and a bit per sequence."""
    n_patterns, n_words = bits.shape
    members, n = np.empty(n_words, np.uint64), 0
    for own in sets:
        for word in range(n_words):
            members[word] = ~np.uint64(0)
        ancestor = own
        while ancestor:
            for word in range(n_words):
                members[word] &= bits[lineage[ancestor, 1], word]
            ancestor = lineage[ancestor, 0]
        for pattern in range(n_patterns):
            count = key = np.uint64(0)
            for word in range(n_words):
                # The compiler knows this sum of bits, and makes one instruction of it.
                x = members[word] & bits[pattern, word]
                x -= x >> np.uint64(1) & _ODD
                x = (x & _PAIRS) + (x >> np.uint64(2) & _PAIRS)
                count += (x + (x >> np.uint64(4)) & _NIBBLES) * _BYTES >> np.uint64(56)
            if np.int64(count) >= min_count:
                for word in range(n_words):
                    x = (members[word] & bits[pattern, word]) + salts[word]
                    x = (x ^ x >> np.uint64(30)) * _STIR
                    x = (x ^ x >> np.uint64(27)) * _SHAKE
                    key += x ^ x >> np.uint64(31)
                out[n, 0], out[n, 1], out[n, 2], out[n, 3] = own, pattern, count, key
                n += 1
    return n


@kernel
def transpose(lists: Lists, starts: np.ndarray) -> np.ndarray:
    """For each value, from its entry in `starts` on, the lists that have it. Moves `starts`."""
    owners = np.empty(len(lists.values), np.int32)
    for owner in range(len(lists.offsets) - 1):
        for value in lists.values[lists.offsets[owner] : lists.offsets[owner + 1]]:
            owners[starts[value]] = owner
            starts[value] += 1
    return owners


@kernel
def count_in_lists(
    table: tuple[Lists, Lists],
    salts: np.ndarray,
    lineage: np.ndarray,
    sets: np.ndarray,
    min_count: int,
    out: np.ndarray,
) -> int:
    """For rare patterns: `table` lists the sequences of each pattern, and the reverse."""
    holders, held = table
    n_patterns, n = len(holders.offsets) - 1, 0
    sums, met = np.zeros((n_patterns, 2), np.int64), np.empty(n_patterns + 1, np.int32)
    for own in sets:
        first, stop, n_met = 0, len(salts), 0
        if own:
            first, stop = holders.offsets[lineage[own, 1]], holders.offsets[lineage[own, 1] + 1]
        for place in range(first, stop):
            sequence = holders.values[place] if own else place
            patterns = held.values[held.offsets[sequence] : held.offsets[sequence + 1]]
            ancestor = lineage[own, 0]
            while ancestor and _has(patterns, lineage[ancestor, 1]):
                ancestor = lineage[ancestor, 0]
            if not ancestor:
                for pattern in patterns:
                    met[n_met] = pattern
                    n_met += sums[pattern, 0] == 0
                    sums[pattern, 0] += 1
                    sums[pattern, 1] += np.int64(salts[sequence])
        for pattern in met[:n_met]:
            if sums[pattern, 0] >= min_count:
                out[n, 0], out[n, 1] = own, pattern
                out[n, 2], out[n, 3] = sums[pattern, 0], sums[pattern, 1]
                n += 1
            sums[pattern, 0] = sums[pattern, 1] = 0
    return n


@kernel
def _has(rising: np.ndarray, value: int) -> bool:
    low, high = 0, len(rising) - 1
    while low < high:
        middle = (low + high) // 2
        if rising[middle] < value:
            low = middle + 1
        else:
            high = middle
    return rising[low] == value


@kernel
def keep_maximal(pairs: np.ndarray, parts: Lists) -> int:
    """Move the pairs whose pattern lies in no other of their set to the front, and count them.

    A pair is `set · n_patterns + pattern`. They rise, and larger patterns have lower numbers.
    `parts` lists the patterns that lie in each.
    """
    n_patterns, n = len(parts.offsets) - 1, 0
    covered_in = np.zeros(n_patterns, np.int64)
    for pair in pairs:
        own, pattern = pair // n_patterns + 1, pair % n_patterns
        if covered_in[pattern] != own:
            for part in parts.values[parts.offsets[pattern] : parts.offsets[pattern + 1]]:
                covered_in[part] = own
            pairs[n] = pair
            n += 1
    return n
