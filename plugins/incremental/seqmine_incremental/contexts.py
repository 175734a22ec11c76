"""Frequent paths, arranged so as to find the longest in which a sequence so far ends."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import seqmine as sm
from seqmine.data import Alphabet, find, pack
from seqmine.patterns import Coded


@sm.register("incremental.contexts")
@dataclass(frozen=True, eq=False, repr=False)
class Contexts:
    """A tree in which a path's parent is the path without its first page.

    Node 0 is the empty path. Node `i + 1` has `keys[i] = parent * width + first page`, and the
    keys rise, so shorter paths come first.
    """

    states: Alphabet
    keys: np.ndarray

    @classmethod
    def of(cls, states: Alphabet, paths: Coded) -> tuple[Contexts, np.ndarray]:
        """The tree of these paths, among which are all their endings, and each path's node."""
        lengths, nodes = paths.lengths, np.zeros(len(paths.lengths), np.int64)
        levels, n_nodes = [np.empty(0, np.int64)], 1
        for back in range(1, int(lengths.max(initial=0)) + 1):
            going = np.flatnonzero(lengths >= back)
            pages = paths.codes[paths.offsets[going + 1] - back] >> 1
            keys, places = np.unique(
                pack(nodes[going], pages, len(states) + 1), return_inverse=True
            )
            nodes[going] = n_nodes + places
            levels.append(keys)
            n_nodes += len(keys)
        return cls(states, np.concatenate(levels)), nodes

    @property
    def width(self) -> int:
        """One more than the states, so that the key of an unknown page, -1, is no node's."""
        return len(self.states) + 1

    @property
    def parents(self) -> np.ndarray:
        """Per node, its parent. The empty path is its own."""
        return np.append(0, self.keys // self.width)

    def keeping(self, nodes: np.ndarray) -> Contexts:
        """The tree of just these nodes and their ancestors."""
        kept, parents = np.zeros(len(self.keys) + 1, bool), self.parents
        while len(nodes := nodes[nodes > 0]):
            kept[nodes] = True
            nodes = parents[nodes]
        keys = pack(np.cumsum(kept)[parents[1:]], self.keys % self.width, self.width)
        return Contexts(self.states, keys[kept[1:]])

    def child(self, node: int, page: int) -> int:
        """The node of the path with this page in front, or 0 if that is not frequent."""
        key = node * self.width + page
        place = int(self.keys.searchsorted(key))
        return place + 1 if place < len(self.keys) and self.keys[place] == key else 0

    def path(self, node: int) -> list[str]:
        pages = []
        while node:
            node, page = divmod(int(self.keys[node - 1]), self.width)
            pages.append(self.states.texts[page])
        return pages

    def locate(self, codes: np.ndarray, ends: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The longest path that ends at each of `ends` in `codes`, of at most `lengths` pages."""
        nodes, going, back = np.zeros(len(ends), np.int64), np.flatnonzero(lengths > 0), 0
        while len(going):
            found = find(self.keys, pack(nodes[going], codes[ends[going] - back], self.width)) + 1
            back += 1
            nodes[going[found > 0]] = found[found > 0]
            going = going[(found > 0) & (lengths[going] > back)]
        return nodes

    def at_transitions(self, data: sm.Sequences) -> np.ndarray:
        """Per transition, the longest path that ends in its source."""
        codes, events = self.states.encode(data.alphabet.labels)[data.codes], data.transitions.event
        return self.locate(codes, events, data.positions[events] + 1)
