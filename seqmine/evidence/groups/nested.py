"""The groups of the row `combination` in runs saved in format 1 and 2, for testing them again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqmine.data import Alphabet, Label, Sequences
from seqmine.data.counting import find, offsets_of, pack, tally
from seqmine.evidence.estimator import ancestors, depths_of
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

    @property
    def width(self) -> int:
        return len(self.labels) + 1

    def columns(self, data: Sequences) -> list[np.ndarray]:
        found = assign(self.grouping, data)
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
