"""Count what follows each context, and weigh each context against its shorter one."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqmine.data.counting import find, offsets_of, pack
from seqmine.evidence import Cells, register
from seqmine.evidence.dirichlet import log_bayes_factors
from seqmine.evidence.estimator import best_strength
from seqmine.markov.steps import Level, Steps
from seqmine.markov.trie import Trie
from seqmine.runtime import progress

# From a row that is unlike its parent's to one that differs by a percent. Any such mixture keeps
# the test's level, so the choice affects only its power.
_CONCENTRATIONS = np.array([0.5, 4.0, 32.0, 256.0, 2048.0])


class Raised(NamedTuple):
    """Per node, the target that it raises most surely over the rest of its parent's counts."""

    node: np.ndarray
    target: np.ndarray
    inside: np.ndarray
    outside: np.ndarray


@register("markov.counts")
@dataclass(frozen=True, eq=False, repr=False)
class Counts:
    """The cells that occur, in order of node and target. A node includes its children's counts."""

    trie: Trie
    node: np.ndarray
    target: np.ndarray
    count: np.ndarray
    width: int  # the number of symbols, with the reset

    @classmethod
    def grow(cls, steps: Steps, depth: int, starts: bool, min_count: int = 1) -> Counts:
        """Count the steps under each context of up to `depth` symbols that occurs often enough.

        With `starts`, a context may reach back to the reset before its sequence.
        """
        level, first, above, found = Level.root(steps), 0, 0, []
        with progress("Counting contexts", depth + 1) as advance:
            while len(level.symbols):
                node, target = level.groups.unpacked(level.cells)
                count = level.cells.counts.astype(np.result_type(level.cells.counts, np.int64))
                columns = level.parents + above, level.symbols, node + first, target
                found.append([*(column.astype(np.int32) for column in columns), count])
                above, first = first, first + len(level.symbols)
                advance()
                if len(found) > depth:
                    break
                level = level.deeper(starts=starts, min_count=min_count, places=False)[0]
        parents, symbols, node, target, count = map(np.concatenate, zip(*found, strict=True))
        return cls(Trie(parents, symbols), node, target, count, steps.reset + 1)

    @cached_property
    def first_cell(self) -> np.ndarray:
        return offsets_of(np.bincount(self.node))

    @cached_property
    def totals(self) -> np.ndarray:
        return np.bincount(self.node, self.count, len(self.trie)).astype(self.count.dtype)

    @cached_property
    def _keys(self) -> np.ndarray:
        return pack(self.node, self.target, self.width + 1)

    def cell(self, nodes: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The index of each of these cells, and -1 for one that never occurred."""
        return find(self._keys, pack(nodes, targets, self.width + 1))

    @cached_property
    def _above(self) -> np.ndarray:
        """Per cell, the parent's cell with the same target. The root counts as its own parent."""
        return self.cell(np.maximum(self.trie.parents[self.node], 0), self.target)

    @cached_property
    def _splits(self) -> np.ndarray:
        """Per node, whether it has fewer steps than its parent. If not, their rows are equal."""
        return self.totals < np.append(self.totals, np.inf)[self.trie.parents]

    def keeping(self, kept: np.ndarray) -> Counts:
        cells, numbers = kept[self.node], np.cumsum(kept, dtype=np.int32) - 1
        trie, node = self.trie.keeping(kept), numbers[self.node[cells]]
        return Counts(trie, node, self.target[cells], self.count[cells], self.width)

    def without_ends(self) -> Counts:
        """The same nodes, with only the steps at which a sequence goes on."""
        cells = self.target != self.width - 1
        return Counts(
            self.trie, self.node[cells], self.target[cells], self.count[cells], self.width
        )

    def shrinkage(self, n_targets: int) -> tuple[np.ndarray, np.ndarray]:
        """The weight N / (N + α) of each node's own counts, and each depth's gain in evidence.

        A row is (n + α·p_parent) / (N + α), and each depth has the α with the most evidence.
        """
        trust, gains = np.zeros(len(self.trie)), np.zeros(self.trie.depth + 1)
        phi = np.full(len(self.node), 1 / n_targets)
        for depth, level in enumerate(self.trie.levels):
            cells = np.arange(self.first_cell[level.start], self.first_cell[level.stop])
            phi[cells] = phi[self._above[cells]]
            cells = cells[self._splits[self.node[cells]]]
            node, count = self.node[cells], self.count[cells]
            rows = Cells(node, node, self.target[cells], count)
            strength, gains[depth] = best_strength(rows, phi[cells])
            trust[node] = self.totals[node] / (self.totals[node] + strength)
            phi[cells] += trust[node] * (count / self.totals[node] - phi[cells])
        return trust, gains

    @cached_property
    def _tested(self) -> np.ndarray:
        return self._splits & (self.totals > 1) & (self.trie.depths > 0)

    def tests(self) -> np.ndarray:
        """Per depth, how many nodes `significant` tests."""
        return np.bincount(self.trie.depths[self._tested], minlength=self.trie.depth + 1)

    def significant(self, alpha: float, tests: np.ndarray | None = None) -> np.ndarray:
        """Per node, whether it surely differs from its parent.

        Under the parent's row, a Bayes factor exceeds t with a probability of at most 1 / t, so
        t = tests / alpha keeps the chance of any false context near or below `alpha`. Give `tests`
        where more nodes were tested than these.
        """
        trie, tested, tests = self.trie, self._tested, self.tests() if tests is None else tests
        cells = np.flatnonzero(tested[self.node])
        node, count, above = self.node[cells], self.count[cells], self._above[cells]
        phi = self.count[above] / self.totals[self.node[above]]
        needed = np.log(np.maximum(tests * (len(tests) - 1), 1) / alpha)[trie.depths]
        # No Bayes factor exceeds the likelihood ratio, which rules out most nodes cheaply.
        ratio = np.bincount(node, count * np.log(count / self.totals[node] / phi), len(trie))
        kept = tested & (ratio > needed)
        if (cells := kept[node]).any():
            factors = log_bayes_factors(node[cells], count[cells], phi[cells], _CONCENTRATIONS)
            kept[kept] = factors > needed[kept]
        return kept

    def raised(self, eligible: np.ndarray, most: int | None = None) -> Raised:
        """What the `eligible` nodes raise, the surest first, or only the `most` surest."""
        cells = np.flatnonzero((eligible & self._splits)[self.node] & (self.node > 0))
        node, count, above = self.node[cells], self.count[cells], self._above[cells]
        row, column, total = self.totals[node], self.count[above], self.totals[self.node[above]]
        expected = row / total * column
        surprise = np.where(count > expected, count * (np.log(count / expected) - 1) + expected, 0)
        peak = np.zeros(len(self.trie))
        np.maximum.at(peak, node, surprise)
        best = np.flatnonzero((surprise == peak[node]) & (surprise > 1e-12))
        best = best[np.diff(node[best], prepend=-1) > 0]
        best = best[np.argsort(-surprise[best])[:most]]
        outside = (column[best] - count[best]) / (total[best] - row[best])
        return Raised(node[best], self.target[cells[best]], count[best] / row[best], outside)
