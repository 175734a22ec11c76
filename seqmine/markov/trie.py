"""Contexts as a tree, in integer codes.

A node stands for the latest few states, and its children each add one earlier state. Sequences
lie in one *stream*, with the reset state before, between and after them. Its code follows the
states' codes. A context that reaches it can't grow, so one reset stands for any number of them.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from seqmine.data import Alphabet, Sequences
from seqmine.data.counting import offsets_of, pack, tally
from seqmine.data.labels import quoted
from seqmine.evidence import register
from seqmine.markov import _kernels
from seqmine.markov.steps import Steps
from seqmine.runtime import parallel_map

START, ARROW = "⟨start⟩", " → "
_TIMES = {1: "", 2: " twice"}
_CHUNK = 2**18  # positions per task; it changes the speed only


@register("markov.trie")
@dataclass(frozen=True, eq=False, repr=False)
class Trie:
    """Nodes in order of depth, parent and symbol. Node 0 is the empty context.

    It finds the longest of many paths in which a sequence so far ends.

    Examples
    --------
    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists(["abcb"])
    >>> trie, _ = Trie.of(np.array([0, 1]), np.array([0, 2]))  # the path a → b
    >>> [trie.words(node, data.alphabet) for node in trie.at_transitions(data, data.alphabet)]
    [[], ['a', 'b'], []]
    """

    parents: np.ndarray
    symbols: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, offsets: np.ndarray) -> tuple[Trie, np.ndarray]:
        """The tree of the paths `codes[offsets[i]:offsets[i + 1]]`, and each path's node."""
        lengths, width = np.diff(offsets), int(codes.max(initial=0)) + 1
        nodes, levels, n_nodes = np.zeros(len(lengths), np.int64), [np.empty(0, np.int64)], 1
        for back in range(1, int(lengths.max(initial=0)) + 1):
            longer = np.flatnonzero(lengths >= back)
            earlier = codes[offsets[longer + 1] - back]
            keys, _, places = tally(pack(nodes[longer], earlier, width), n_nodes * width)
            nodes[longer], n_nodes = n_nodes + places, n_nodes + len(keys)
            levels.append(keys)
        return cls.from_keys(np.concatenate(levels), width), nodes

    @classmethod
    def from_keys(cls, keys: np.ndarray, width: int) -> Trie:
        """From `parent * width + symbol` of each node but the root."""
        return cls(*(np.append(-1, column).astype(np.int32) for column in np.divmod(keys, width)))

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def first_child(self) -> np.ndarray:
        return offsets_of(np.bincount(self.parents[1:], minlength=len(self))) + 1

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes at each depth."""
        levels = [slice(0, 1)]
        while (start := levels[-1].stop) < len(self):
            levels.append(slice(start, int(self.first_child[start])))
        return levels

    @property
    def depth(self) -> int:
        return len(self.levels) - 1

    @cached_property
    def depths(self) -> np.ndarray:
        sizes = [level.stop - level.start for level in self.levels]
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def locate(self, stream: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """The longest known context of the symbol at each of these positions."""
        nodes, first_child = np.empty(len(positions), np.int32), self.first_child

        def part(start: int) -> None:
            some, work = slice(start, start + _CHUNK), np.empty((4, 128), np.int64)
            _kernels.locate(stream, positions[some], first_child, self.symbols, work, nodes[some])

        list(parallel_map(part, range(0, len(positions), _CHUNK)))
        return nodes

    def at_transitions(self, data: Sequences, states: Alphabet) -> np.ndarray:
        """Per transition, the longest context that ends in its source. Symbols index `states`."""
        steps = Steps.of(data, 1, states)
        return self.locate(steps.stream, steps.positions)

    def histories(self, nodes: np.ndarray) -> np.ndarray:
        """A row per node with its symbols, earliest first, filled up with -1."""
        rows = np.empty((len(nodes), self.depth), np.int32)
        for column in rows.T:
            column[:], nodes = self.symbols[nodes], np.maximum(self.parents[nodes], 0)
        return rows

    def following(self, nodes: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The longest known context once each target has followed its node."""
        width = self.depth + 2
        windows = np.full((len(nodes), width), -1, np.int32)
        windows[:, 1:-1] = self.histories(nodes)
        ends = np.arange(len(nodes)) * width + self.depths[nodes] + 1
        windows.ravel()[ends] = targets
        return self.locate(windows.ravel(), ends + 1)

    def words(self, node: int, states: Alphabet) -> list[str]:
        """A node's states as text, earliest first."""
        words = []
        while node > 0:
            symbol, node = self.symbols[node], self.parents[node]
            words.append(states.texts[symbol] if symbol < len(states) else START)
        return words

    def describe(self, node: int, states: Alphabet) -> str:
        """A clause that can follow "when"."""
        words = self.words(node, states)
        if not words:
            return "the last event is a rare one"
        is_whole, words = words[0] == START, words[words[0] == START :]
        runs = [(quoted(word), len(list(run))) for word, run in groupby(words)]
        path = ", then ".join(word + _TIMES.get(n, f" {n} times") for word, n in runs)
        if is_whole:
            return f"the sequence so far is just {path}"
        if len(words) == 1:
            return f"the last event is {path}"
        if len(runs) == 1:
            path = f"{'both' if len(words) == 2 else 'all'} {runs[0][0]}"
        return f"the last {len(words)} events are {path}"

    def with_ancestors(self, chosen: np.ndarray) -> np.ndarray:
        """True for the root, the chosen nodes, and the nodes on the way to them."""
        kept = chosen.copy()
        for level in self.levels[:0:-1]:
            kept[self.parents[level][kept[level]]] = True
        kept[0] = True
        return kept

    def keeping(self, kept: np.ndarray) -> Trie:
        """The nodes where `kept` is true, which it must be for their parents too."""
        numbers = np.append(np.cumsum(kept, dtype=np.int32) - 1, np.int32(-1))
        return Trie(numbers[self.parents[kept]], self.symbols[kept])

    def longest_kept(self, kept: np.ndarray) -> np.ndarray:
        """Per node, its longest suffix among the nodes of `keeping(kept)`."""
        numbers = np.cumsum(kept, dtype=np.int32) - 1
        for level in self.levels[1:]:
            numbers[level] = np.where(kept[level], numbers[level], numbers[self.parents[level]])
        return numbers
