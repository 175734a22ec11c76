"""Hashes that are the same on every machine and with every version of every library."""

import numpy as np
import polars as pl

from seqmine.data.counting import offsets_of

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BLOCK = 2**17


def mix(values: np.ndarray) -> np.ndarray:
    """Scramble integers with the output function of SplitMix64."""
    bits = values.astype(np.uint64) + _GOLDEN
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def hash_sets(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A hash per segment that ignores the order within it."""
    sums = np.zeros(len(values) + 1, np.uint64)
    np.cumsum(mix(values), out=sums[1:])
    return np.diff(sums[offsets])


def hash_lists(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A hash per segment that depends on the order within it."""
    positions = np.arange(len(values)) - np.repeat(offsets[:-1], np.diff(offsets))
    return hash_sets(positions.view(np.uint64) * _GOLDEN + values.astype(np.uint64), offsets)


def hash_letters(column: pl.Series) -> np.ndarray:
    """A hash per value, of its text, for `seeded` to finish."""
    hashes = np.empty(len(column), np.uint64)
    for start in range(0, len(column), _BLOCK):
        block = column[start : start + _BLOCK].cast(pl.String).fill_null("")
        letters = np.frombuffer(block.str.join("").item().encode(), np.uint8)
        offsets = offsets_of(block.str.len_bytes().to_numpy())
        hashes[start : start + _BLOCK] = hash_lists(letters, offsets)
    return hashes


def seeded(hashes: np.ndarray, seed: int) -> np.ndarray:
    return mix(hashes ^ mix(np.array([seed % 2**64], np.uint64)))


def hash_texts(column: pl.Series, seed: int = 0) -> np.ndarray:
    """A hash per value, of the seed and the value's text."""
    return seeded(hash_letters(column), seed)
