"""Count transitions by group, source and target."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from seqmine.data import Sequences
from seqmine.data.counting import find, pack, starts_of_runs, tally
from seqmine.evidence.groups.base import Assignment
from seqmine.evidence.kinds import register
from seqmine.evidence.steps import Steps

_ABOVE_CODES = 2**31


@register("cells")
@dataclass(frozen=True, eq=False, repr=False)
class Cells:
    """The cells that occur, in order of group, source and target. A row is a group and a source."""

    group: np.ndarray
    source: np.ndarray
    target: np.ndarray
    count: np.ndarray

    def __len__(self) -> int:
        return len(self.count)

    @cached_property
    def row_starts(self) -> np.ndarray:
        """The first cell of each row."""
        return np.flatnonzero(starts_of_runs(self.source) | starts_of_runs(self.group))

    @cached_property
    def row_offsets(self) -> np.ndarray:
        return np.append(self.row_starts, len(self))

    @cached_property
    def row_totals(self) -> np.ndarray:
        return np.add.reduceat(self.count, self.row_starts)

    def per_cell(self, row_values: np.ndarray) -> np.ndarray:
        """A value per row, repeated for each of its cells."""
        return np.repeat(row_values, np.diff(self.row_offsets))

    def take(self, chosen: np.ndarray | slice) -> Cells:
        return Cells(*(a[chosen] for a in (self.group, self.source, self.target, self.count)))

    @cached_property
    def _row_keys(self) -> np.ndarray:
        return pack(self.group[self.row_starts], self.source[self.row_starts], _ABOVE_CODES)

    def find_rows(self, group: np.ndarray, source: np.ndarray) -> np.ndarray:
        """The row of each of these, or -1. A code of -1 matches nothing."""
        return find(self._row_keys, pack(group, source, _ABOVE_CODES))

    def find(
        self, group: np.ndarray, source: np.ndarray, target: np.ndarray, n_states: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The row and the cell of each of these, or -1. A code of -1 matches nothing."""
        row, width = self.find_rows(group, source), n_states + 1
        own_rows = self.per_cell(np.arange(len(self.row_starts)))
        return row, find(pack(own_rows, self.target, width), pack(row, target, width))

    def regrouped(self, group: np.ndarray | None, n_states: int) -> tuple[Cells, np.ndarray]:
        """The sums under new groups (None for one), and where each of these cells went."""
        return gather(group, self.source, self.target, n_states, self.count)


def gather(
    group: np.ndarray | None,
    source: np.ndarray,
    target: np.ndarray,
    n_states: int,
    weights: np.ndarray | None = None,
    *,
    inverse: bool = True,
) -> tuple[Cells, np.ndarray]:
    """Sum transitions, or weighted cells, into cells. Also gives each input's cell."""
    n_groups = 1 if group is None else int(group.max(initial=0)) + 1
    rows = source if group is None or n_groups == 1 else pack(group, source, n_states)
    n_rows, known_rows = n_groups * n_states, None
    if n_rows * n_states >= 2**62:
        known_rows, _, rows = tally(rows, n_rows)
        n_rows = len(known_rows)
    wanted = inverse or weights is not None
    keys, counts, places = tally(pack(rows, target, n_states), n_rows * n_states, inverse=wanted)
    rows = keys // n_states
    keys -= rows * n_states
    groups = np.zeros(len(keys), np.int32)
    if n_groups > 1 or known_rows is not None:
        groups[:], rows = np.divmod(rows if known_rows is None else known_rows[rows], n_states)
    sums = counts if weights is None else np.bincount(places, weights).astype(weights.dtype)
    return Cells(groups, rows.astype(np.int32), keys.astype(np.int32), sums), places


_pairs: WeakKeyDictionary[Sequences | Steps, tuple[Cells, np.ndarray]] = WeakKeyDictionary()


def _gathered(
    steps: Steps, group: np.ndarray | None, *, inverse: bool = True
) -> tuple[Cells, np.ndarray]:
    return gather(group, steps.source, steps.label, steps.n_codes, steps.weight, inverse=inverse)


def count_pairs(part: Sequences | Steps, *, inverse: bool = True) -> tuple[Cells, np.ndarray]:
    """The counts without groups, and each step's cell. All hypotheses share them."""
    if part not in _pairs or (inverse and not len(_pairs[part][1])):
        _pairs[part] = _gathered(Steps.of(part), None, inverse=inverse)
    return _pairs[part]


def count_assigned(part: Sequences | Steps, assignment: Assignment) -> Cells:
    """The counts under these groups. Probabilistic groups give expected counts."""
    steps = Steps.of(part)
    if assignment.is_certain:
        return _gathered(steps, assignment.values, inverse=False)[0]
    pairs, places = count_pairs(part)
    expected = np.array([np.bincount(places, steps.weighted(p)) for p in assignment.values.T])
    group, pair = np.nonzero(expected > 1e-9)
    sums = expected[group, pair]
    return Cells(group.astype(np.int32), pairs.source[pair], pairs.target[pair], sums)


def summed(n_states: int, several: list[Cells]) -> Cells:
    """The cells of several partitions as one."""
    group, source, target, counts = (
        np.concatenate([getattr(cells, name) for cells in several])
        for name in ("group", "source", "target", "count")
    )
    return gather(group, source, target, n_states, counts)[0]


def locate(part: Sequences | Steps, groups: Assignment | None, cells: Cells) -> np.ndarray:
    """Each step's place among `cells`, which are those of the data that `part` is of."""
    steps = Steps.of(part)
    own, places = count_pairs(part) if groups is None else _gathered(steps, groups.values)
    if len(own) == len(cells):
        return places
    return cells.find(own.group, own.source, own.target, steps.n_codes)[1].astype(np.int32)[places]
