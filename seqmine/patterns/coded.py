"""Lists of patterns as flat arrays."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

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
        table = (2 * items[:, None] + (0, 1)).astype(np.int32).ravel()
        return Coded(table[self.codes], self.offsets)

    def as_sequences(self) -> tuple[np.ndarray, np.ndarray]:
        """The `offsets` and `item_offsets` of the patterns, read as sequences."""
        starts = np.append(np.flatnonzero(self.codes & 1 == 0), len(self.codes))
        return np.searchsorted(starts, self.offsets), starts
