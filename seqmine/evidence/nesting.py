"""Split the groups of one grouping further by those of another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqmine.data import Alphabet, Label, Sequences
from seqmine.data.counting import find, offsets_of, pack, tally
from seqmine.evidence.cells import gather
from seqmine.evidence.estimator import Estimate, ancestors, depths_of, shrink
from seqmine.evidence.groups.base import Assignment, Encoded, Grouping, assign, describe
from seqmine.evidence.kinds import register

_SURE = 0.8


@register("groups.layers")
@dataclass(frozen=True, eq=False)
class Layers:
    """A grouping as columns of codes, from coarse to fine, in which 0 stands for no group.

    Groups with parents give a column per depth. Probabilistic groups give the most probable
    group, and then whether it is a sure one.
    """

    grouping: Grouping
    labels: Alphabet

    @classmethod
    def fitted(cls, grouping: Grouping, data: Sequences) -> tuple[Layers, list[np.ndarray]]:
        """The layers with the groups that `data` has, and their columns for it."""
        found, parents = assign(grouping, data), getattr(grouping, "parents", None)
        layers = cls(grouping, Alphabet(found.labels if parents is None else range(len(parents))))
        return layers, layers._columns(found)

    @property
    def width(self) -> int:
        return len(self.labels) + 1

    def columns(self, data: Sequences) -> list[np.ndarray]:
        return self._columns(assign(self.grouping, data))

    def _columns(self, found: Assignment) -> list[np.ndarray]:
        best = found.values if found.is_certain else found.values.argmax(axis=1)
        group = self.labels.encode(found.labels)[best]
        if found.pooled is not None:
            group[found.pooled] = -1
        if not found.is_certain:
            sure = np.take_along_axis(found.values, best[:, None], 1)[:, 0] > _SURE
            return [group + 1, (group + 1) * sure]
        parents = getattr(self.grouping, "parents", None)
        if parents is None:
            return [group + 1]
        at_depth, nowhere = ancestors(group, parents), np.full_like(group, -1)
        return [at_depth.get(d + 1, nowhere) + 1 for d in range(depths_of(parents).max())]


def _refined(node: np.ndarray, column: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs of a node and a code, as keys, and each transition's place among them."""
    keys, _, places = tally(pack(node, column, width), (int(node.max(initial=0)) + 1) * width)
    return keys, places


@register("groups.nested")
@dataclass(frozen=True, eq=False, repr=False)
class Nested(Encoded):
    """The product of some groupings, as a tree with a level for each of their columns.

    A level lists its nodes as keys: the parent's place in the level above, counted from 1, times
    the part's width, plus the code. A transition's group is the deepest node that it reaches.
    Group 0 holds those that reach none.
    """

    parts: tuple[Layers, ...]
    part_of_level: tuple[int, ...]
    levels: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, groupings: Sequence[Grouping], data: Sequences) -> tuple[Nested, Assignment]:
        """The tree of the combinations that occur in `data`, and the groups of `data` in it."""
        parts: list[Layers] = []
        part_of_level, levels = [], []
        place = np.ones(data.n_transitions, np.int32)
        for grouping in groupings:
            layers, columns = Layers.fitted(grouping, data)
            for column in columns:
                keys, place = _refined(place, column, layers.width)
                place += 1
                part_of_level.append(len(parts))
                levels.append(keys)
            parts.append(layers)
        tree = cls(tuple(parts), tuple(part_of_level), tuple(levels))
        return tree, Assignment(range(len(tree.parents)), place + int(tree._before[-2]))

    @cached_property
    def _before(self) -> np.ndarray:
        """The number of nodes above each level."""
        return offsets_of(np.array([len(keys) for keys in self.levels]))

    @cached_property
    def parents(self) -> np.ndarray:
        parents = [np.full(1 + len(self.levels[0]), -1)]
        for level, keys in enumerate(self.levels[1:]):
            width = self.parts[self.part_of_level[level + 1]].width
            parents.append(keys // width + self._before[level])
        return np.concatenate(parents).astype(np.int32)

    def encode(self, data: Sequences) -> Assignment:
        group, place = np.zeros(data.n_transitions, np.int32), np.ones(data.n_transitions, np.int32)
        columns = ((part, column) for part in self.parts for column in part.columns(data))
        for (part, column), known, before in zip(columns, self.levels, self._before, strict=False):
            keys, places = _refined(place, column, part.width)
            place = (find(known, keys) + 1).astype(np.int32)[places]
            group = np.where(place > 0, place + int(before), group)
        return Assignment(range(len(self.parents)), group)

    def describe(self, group: Label) -> str:
        assert isinstance(group, int)
        clauses: dict[int, str] = {}
        while group > 0:
            level = int(np.searchsorted(self._before, group)) - 1
            index = self.part_of_level[level]
            part = self.parts[index]
            if code := int(self.levels[level][group - 1 - self._before[level]] % part.width):
                clauses.setdefault(index, describe(part.grouping, part.labels.labels[code - 1]))
            group = int(self.parents[group])
        return "; ".join(clauses[index] for index in sorted(clauses)) or "nothing else applies"


@dataclass(frozen=True, eq=False)
class Stack:
    """The shared estimator's predictions, refined by one grouping after another.

    Only transitions of weight 1 are learned from. Those of weight 0 are merely predicted.
    """

    n_states: int
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    node: np.ndarray
    phi: np.ndarray
    row_total: np.ndarray
    evidence: float = 0.0  # in nats, over the first-order chain

    @classmethod
    def start(cls, chain: Estimate, learned: Sequences, held_out: Sequences | None = None) -> Stack:
        """From the chain's predictions. The alphabet of `held_out` extends that of `learned`."""
        parts = [learned] if held_out is None else [learned, held_out]
        alphabet = parts[-1].alphabet
        source = np.concatenate([part.transitions.source for part in parts])
        target = np.concatenate([part.transitions.target for part in parts])
        weight = (np.arange(len(source)) < learned.n_transitions).astype(np.int64)
        pairs, pair = gather(None, source, target, len(alphabet), weight)
        phi = chain.weights(alphabet).probabilities(pairs.source, pairs.target)[pair]
        totals = pairs.per_cell(pairs.row_totals)[pair]
        return cls(len(alphabet), source, target, weight, np.zeros_like(source), phi, totals)

    def refined(self, columns: Sequence[np.ndarray], width: int) -> Stack:
        node, phi, totals, evidence = self.node, self.phi, self.row_total, self.evidence
        for column in columns:
            node = _refined(node, column, width)[1]
            cells, cell = gather(node, self.source, self.target, self.n_states, self.weight)
            example = np.empty(len(cells), np.int64)
            example[cell] = np.arange(len(cell))
            level, shrunk = shrink(1, cells, phi[example], totals[example])
            phi, totals = shrunk[cell], cells.per_cell(cells.row_totals)[cell]
            evidence += level.evidence if level else 0.0
        fixed = self.n_states, self.source, self.target, self.weight
        return Stack(*fixed, node, phi, totals, evidence)
