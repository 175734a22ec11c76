"""Beam search and exhaustive search over conjunctions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqmine.data.counting import offsets_of
from seqmine.subgroups.covers import Covers, distinct_sets

_BLOCK = 2**16  # candidates that exhaustive search rates at a time
_SAME_FEATURES = 4  # per turn, so that the default beam of 20 holds at least five sets of features


class Rated(NamedTuple):
    """Candidates with one number of conditions."""

    members: np.ndarray
    quality: np.ndarray
    size: np.ndarray

    def take(self, chosen: np.ndarray | slice) -> Rated:
        return Rated(*(part[chosen] for part in self))


@dataclass(frozen=True)
class Search:
    """Up to `depth` conditions. A beam extends `width` candidates at each level; None means all."""

    depth: int
    width: int | None

    def run(self, covers: Covers) -> Iterator[Rated]:
        """Every candidate that the search meets, once, in batches."""
        parents = np.empty((1, 0), np.int32)
        for level in range(1, self.depth + 1):
            extensible = []
            for members in self._children(covers, parents):
                rated = Rated(members, *covers.rate(members))
                yield rated
                if level < self.depth:
                    extensible.append(rated.take(rated.size >= covers.min_size))
            if not extensible:
                return
            rated = Rated(*map(np.concatenate, zip(*extensible, strict=True)))
            parents = rated.members if self.width is None else _beam(covers, rated, self.width)

    def _children(self, covers: Covers, parents: np.ndarray) -> Iterator[np.ndarray]:
        numbers = np.arange(len(covers.conditions))
        step = max(1, _BLOCK // len(numbers) if self.width is None else len(parents))
        for start in range(0, len(parents), step):
            block = parents[start : start + step]
            allowed = covers.compatible[block].all(axis=1)
            if self.width is None:
                allowed &= numbers > block.max(axis=1, initial=-1)[:, None]
            parent, added = np.nonzero(allowed)
            members = np.column_stack([block[parent], added.astype(np.int32)])
            yield members if self.width is None else members[np.sort(distinct_sets(members)[0])]


def _beam(covers: Covers, rated: Rated, width: int) -> np.ndarray:
    """The best candidates, taken a few per set of features, lest one's cut points fill the beam."""
    members = rated.members[np.argsort(-rated.quality, kind="stable")]
    features = distinct_sets(covers.feature_numbers[members])[1]
    order = np.argsort(features, kind="stable")
    turn = np.empty_like(order)
    turn[order] = np.arange(len(order)) - offsets_of(np.bincount(features))[features[order]]
    return members[np.argsort(turn // _SAME_FEATURES, kind="stable")[:width]]
