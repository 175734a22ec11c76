"""Cut the work into tiles, each of one block of sequences against another, for the threads."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from seqmine.distances.coded import Coded
from seqmine.runtime import parallel_map, progress

_MOST_SEQUENCES = 1024  # in a block, so that a tile stays in the cache
_LANES = 128  # A block has a multiple or a power of two below it, which fills the vector lanes.

Block = tuple[slice, Any]


class Method(ABC):
    """One way to compute distances. No distance depends on the blocks that its pair lies in."""

    most_steps = 2**16  # in a block, so that a tile takes about 0.1 s

    @abstractmethod
    def prepare(self, coded: Coded) -> Any:
        """What `tile` needs of a block, or None to have it cut in two."""

    @abstractmethod
    def tile(self, rows: Any, columns: Any) -> np.ndarray:
        """The distances between two prepared blocks, which may be the same object."""

    def against(self, references: Coded) -> Method:
        """The same method, for blocks that meet only these references."""
        return self

    def prefixes(self, coded: Coded, references: Coded) -> np.ndarray:
        """After each step, the distances between the sequence so far and the references so far."""
        found = np.empty((len(coded.codes), len(references)), np.float32)
        lengths, everyone = coded.lengths, np.arange(len(references))
        going = np.arange(len(coded))
        for step in range(lengths.max(initial=0)):
            going = going[lengths[going] > step]
            so_far = coded.starts(step + 1, going), references.starts(step + 1, everyone)
            found[coded.offsets[going] + step] = rectangle(self, *so_far)
        return found


def blocks(method: Method, coded: Coded) -> list[Block]:
    found, first, most = [], 0, _MOST_SEQUENCES
    while first < len(coded):
        fitting = np.searchsorted(coded.offsets, coded.offsets[first] + method.most_steps, "right")
        n = min(max(int(fitting) - 1 - first, 1), most)
        if n < len(coded) - first:
            n -= n % min(_LANES, 2 ** (n.bit_length() - 1))
        while (prepared := method.prepare(coded.span(first, first + n))) is None:
            n //= 2
        found.append((slice(first, first + n), prepared))
        first, most = first + n, min(2 * n, _MOST_SEQUENCES)
    return found


def tiles(
    method: Method, pairs: list[tuple[Block, Block]]
) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """The rows, the columns and the distances of each pair of blocks."""

    def work(pair: tuple[Block, Block]) -> tuple[slice, slice, np.ndarray]:
        (rows, a), (columns, b) = pair
        return rows, columns, method.tile(a, b).astype(np.float32, copy=False)

    return parallel_map(work, pairs)


def square(method: Method, distinct: Coded) -> np.ndarray:
    """The distances between all pairs."""
    found, own = np.empty((len(distinct), len(distinct)), np.float32), blocks(method, distinct)
    pairs = [(a, b) for i, a in enumerate(own) for b in own[i:]]
    with progress("Measuring distances", len(pairs)) as advance:
        for rows, columns, tile in tiles(method, pairs):
            found[rows, columns], found[columns, rows] = tile, tile.T
            advance()
    return found


def rectangle(method: Method, coded: Coded, references: Coded) -> np.ndarray:
    """The distances from each sequence to each reference."""
    (coded, inverse), (references, places) = coded.distinct(), references.distinct()
    found, theirs = np.empty((len(coded), len(references)), np.float32), blocks(method, references)
    ours = blocks(method.against(references), coded)
    for rows, columns, tile in tiles(method, [(a, b) for a in ours for b in theirs]):
        found[rows, columns] = tile
    return found[np.ix_(inverse, places)]
