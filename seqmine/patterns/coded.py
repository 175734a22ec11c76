"""Lists of patterns as flat arrays."""

from typing import NamedTuple

import numpy as np
import polars as pl

from seqmine.data.counting import take_segments


class Coded(NamedTuple):
    """Pattern `i` is `codes[offsets[i]:offsets[i + 1]]`.

    `code >> 1` is the item, and `code & 1` says that it is in the itemset of the one before.
    """

    codes: np.ndarray
    offsets: np.ndarray

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, chosen: np.ndarray) -> Coded:
        places, offsets = take_segments(self.offsets, chosen)
        return Coded(self.codes[places], offsets)

    def renamed(self, items: np.ndarray) -> Coded:
        """The same patterns, with `items[i]` for item `i`."""
        codes = (items.astype(np.int32)[:, None] << 1 | np.arange(2, dtype=np.int32)).ravel()
        return Coded(codes.take(self.codes), self.offsets)

    def cut(self, starts: np.ndarray, stops: np.ndarray) -> tuple[Coded, np.ndarray]:
        """The distinct pieces `codes[start:stop]` in lexicographic order, and which each one is."""
        pieces = byte_slices(self.codes.astype(">u4").tobytes(), 4 * starts, 4 * (stops - starts))
        which = pieces.rank("dense").to_numpy().astype(np.int64) - 1
        examples = np.empty(which.max(initial=-1) + 1, np.int64)
        examples[which] = np.arange(len(which))
        bounds = np.column_stack([starts[examples], stops[examples]]).ravel()
        return Coded(self.codes, bounds).take(2 * np.arange(len(examples))), which

    def as_sequences(self) -> tuple[np.ndarray, np.ndarray]:
        """The `offsets` and `item_offsets` of the patterns, read as sequences."""
        starts = np.append(np.flatnonzero(self.codes & 1 == 0), len(self.codes))
        return np.searchsorted(starts, self.offsets), starts


def narrowed(numbers: np.ndarray) -> np.ndarray:
    """The same numbers in the narrowest type that holds them, for sending between workers."""
    if numbers.min(initial=0) < 0 or (most := numbers.max(initial=0)) >= 2**31:
        return numbers
    return numbers.astype(np.min_scalar_type(most) if most < 2**16 else np.int32)


def byte_slices(data: bytes, starts: np.ndarray, lengths: np.ndarray) -> pl.Series:
    """A binary column of pieces of `data`."""
    if not len(starts):
        return pl.Series([], dtype=pl.Binary)
    return pl.select(pl.lit(data).bin.slice(pl.Series(starts), pl.Series(lengths))).to_series()
