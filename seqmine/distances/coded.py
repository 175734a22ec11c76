"""Sequences as the methods take them: a code per step and channel, each distinct sequence once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from seqmine.data import Alphabet, Sequences, offsets_of, pack, take_segments, tally
from seqmine.data.counting import ranges
from seqmine.distances.channels import Channel, channel_codes
from seqmine.errors import InputError, listing
from seqmine.io.layouts.wide import GAP

ABSENT = 2**31 - 1  # the code of a gap, in a channel whose `states` don't have it


@dataclass(frozen=True)
class Coded:
    """Sequence `i` has the rows `offsets[i]:offsets[i + 1]` of `codes`, steps × channels."""

    codes: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def owners(self) -> np.ndarray:
        """Per step, the index of its sequence."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def positions(self) -> np.ndarray:
        return np.arange(len(self.codes)) - np.repeat(self.offsets[:-1], self.lengths)

    def take(self, chosen: np.ndarray) -> Coded:
        steps, offsets = take_segments(self.offsets, chosen)
        return Coded(self.codes[steps], offsets)

    def span(self, first: int, stop: int) -> Coded:
        offsets = self.offsets[first : stop + 1]
        return Coded(self.codes[offsets[0] : offsets[-1]], offsets - offsets[0])

    def starts(self, n_steps: int, chosen: np.ndarray) -> Coded:
        """At most the first `n_steps` of the chosen sequences."""
        lengths = np.minimum(self.offsets[chosen + 1] - self.offsets[chosen], n_steps)
        steps, offsets = ranges(self.offsets[chosen], lengths)
        return Coded(self.codes[steps], offsets)

    def distinct(self) -> tuple[Coded, np.ndarray]:
        """The distinct sequences, and the row of each sequence among them.

        They are sorted by their class of length, and then so that neighbours start alike.
        """
        narrow = self.codes.astype(np.min_scalar_type(-2 - int(self.codes.max(initial=0))))
        raw, bounds = narrow.tobytes(), self.offsets * narrow.itemsize * narrow.shape[1]
        # The lengths in a class differ by a factor of at most √2.
        classes = (2 * np.log2(self.lengths + 1)).astype(np.uint8).tobytes()
        keys = [classes[i : i + 1] + raw[a:b] for i, (a, b) in enumerate(pairwise(bounds.tolist()))]
        inverse = pl.Series(keys, dtype=pl.Binary).rank("dense").to_numpy().astype(np.int64) - 1
        members = np.empty(inverse.max(initial=-1) + 1, np.int64)
        members[inverse] = np.arange(len(self))
        return self.take(members), inverse


def gap_codes(channels: Sequence[Channel]) -> np.ndarray:
    return np.array(
        [c.states.index(GAP) if GAP in c.states else ABSENT for c in channels], np.int32
    )


def encode(channels: Sequence[Channel], sets: Sequence[Sequences]) -> list[Coded]:
    """Sets of sequences in the same codes. States new to a channel get codes past its own."""
    gaps = gap_codes(channels)
    tables = [np.empty((data.n_events, len(channels)), np.int32) for data in sets]
    for column, channel in enumerate(channels):
        alphabet = Alphabet(channel.states)
        for data, table in zip(sets, tables, strict=True):
            codes, labels = channel_codes(data, channel.attribute)
            used = np.flatnonzero(np.bincount(codes, minlength=len(labels))).tolist()
            alphabet = alphabet.extended(labels[code] for code in used if labels[code] != GAP)
            recoded = alphabet.encode(labels)
            table[:, column] = np.where(recoded < 0, gaps[column], recoded)[codes]
        if channel.is_closed and (new := alphabet.texts[len(channel.states) :]):
            raise InputError(
                f"The costs lack {listing(new)}. They are for {listing(channel.states)}."
            )
    return [Coded(table, data.offsets) for table, data in zip(tables, sets, strict=True)]


def aligned(coded: Coded, steps: np.ndarray, filling: np.ndarray) -> Coded:
    """With each event at its step. Before a late entry into a panel stands the `filling`."""
    lengths, filled = np.zeros(len(coded), np.int64), coded.lengths > 0
    lengths[filled] = steps[coded.offsets[1:][filled] - 1] + 1
    offsets = offsets_of(lengths)
    if offsets[-1] == len(coded.codes):
        return coded
    codes = np.tile(filling, (offsets[-1], 1))
    codes[offsets[coded.owners] + steps] = coded.codes
    return Coded(codes, offsets)


def tokens_of(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of a table of codes, and the number of each row among them."""
    tokens, n = np.zeros(len(rows), np.int32), 1
    for column in rows.T:
        size = int(column.max(initial=0)) + 1
        found = tally(pack(tokens, column, size), n * size)
        tokens, n = found.inverse, len(found.counts)
    members = np.empty(n, np.int64)
    members[tokens] = np.arange(len(rows))
    return rows[members], tokens
