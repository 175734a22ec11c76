"""Split the groups of one grouping further by those of another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from seqmine.data import Alphabet, Data, Label, Sequences
from seqmine.data.counting import find, offsets_of, pack, tally
from seqmine.evidence.assigning import Assigned
from seqmine.evidence.cells import Cells, gather, summed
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
    def of(cls, grouping: Grouping, labels: Sequence[Label]) -> Layers:
        parents = getattr(grouping, "parents", None)
        return cls(grouping, Alphabet(labels if parents is None else range(len(parents))))

    @classmethod
    def fitted(cls, grouping: Grouping, data: Sequences) -> tuple[Layers, list[np.ndarray]]:
        """The layers with the groups that `data` has, and their columns for it."""
        found = assign(grouping, data)
        layers = cls.of(grouping, found.labels)
        return layers, layers.columns_of(found)

    @property
    def width(self) -> int:
        return len(self.labels) + 1

    def columns(self, data: Sequences) -> list[np.ndarray]:
        return self.columns_of(assign(self.grouping, data))

    def columns_of(self, found: Assignment) -> list[np.ndarray]:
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


class _Paths(NamedTuple):
    """The distinct rows of some columns, in order, and the cells, whose groups are those rows."""

    columns: list[np.ndarray]
    part_of_column: tuple[int, ...]
    cells: Cells


def _grown(
    columns: list[np.ndarray], widths: Sequence[int]
) -> tuple[list[np.ndarray], np.ndarray, list[np.ndarray]]:
    """The levels of the tree of these columns, each row's leaf, and the leaves' own rows."""
    levels, place = [], np.zeros(len(columns[0]), np.int32)
    for column, width in zip(columns, widths, strict=True):
        keys, place = _refined(place + 1, column, width)
        levels.append(keys)
    example = np.empty(len(levels[-1]), np.int64)
    example[place] = np.arange(len(place))
    return levels, place, [column[example] for column in columns]


def _paths(part: Sequences, layers: list[Layers], *found: Assignment) -> _Paths:
    owned = [(i, c) for i, some in enumerate(found) for c in layers[i].columns_of(some)]
    owners, columns = zip(*owned, strict=True)
    _, leaf, distinct = _grown(list(columns), [layers[owner].width for owner in owners])
    cells = gather(leaf, *part.transitions[1:], len(part.alphabet), inverse=False)[0]
    return _Paths(distinct, owners, cells)


def _all_paths(widths: list[int], n_states: int, several: list[_Paths]) -> _Paths:
    owners = several[0].part_of_column
    columns = list(map(np.concatenate, zip(*(paths.columns for paths in several), strict=True)))
    _, leaf, distinct = _grown(columns, [widths[owner] for owner in owners])
    firsts = offsets_of(np.array([len(paths.columns[0]) for paths in several]))
    cells = [
        replace(paths.cells, group=leaf[first + paths.cells.group])
        for paths, first in zip(several, firsts, strict=False)
    ]
    return _Paths(distinct, owners, summed(n_states, cells))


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
    def of(cls, groupings: Sequence[Grouping], data: Data) -> tuple[Nested, Cells]:
        """The tree of the combinations that occur in `data`, and the cells of `data` in it."""
        groups = [Assigned.of(grouping, data) for grouping in groupings]
        layers = list(map(Layers.of, groupings, (found.labels for found in groups)))
        widths = [part.width for part in layers]
        paths = data.parts.map(_paths, layers, *(found.parts for found in groups))
        columns, owners, cells = paths.total(partial(_all_paths, widths, len(data.alphabet)))
        levels = _grown(columns, [widths[owner] for owner in owners])[0]
        tree = cls(tuple(layers), owners, tuple(levels))
        return tree, replace(cells, group=cells.group + int(tree._before[-2]) + 1)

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
