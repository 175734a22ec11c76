"""What a grouping is, and the checked form of its result."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta
from numbers import Number
from typing import Any, Protocol, runtime_checkable

import numpy as np
import polars as pl

from seqmine.data import Alphabet, Label, Sequences, text
from seqmine.data.labels import encode_column
from seqmine.errors import InputError

TOLERANCE = 1e-5  # admits probabilities that were rounded to six digits, or kept as float32


@runtime_checkable
class Grouping(Protocol):
    """Puts each transition into a group, from its source event, earlier events and attributes.

    A grouping may also have:

    - `describe(group) -> str`, a clause that can follow "when", such as "plan = pro";
    - `parents`, an array with the wider group that each integer group is a part of, or -1.
      A parent's number is below its children's. The estimator shrinks a group toward its parent.
    """

    def assign(self, data: Sequences) -> np.ndarray:
        """Per transition, a group's label or number, or a row with each group's probability."""
        ...


@dataclass(frozen=True, eq=False)
class Assignment:
    """The groups of some transitions.

    `values` has an index into `labels` per transition, or is transitions × groups of probabilities.
    Transitions marked `pooled` are in no group. They count as the first, which is harmless
    because a source's transitions are pooled all or none.
    """

    labels: Sequence[Label]
    values: np.ndarray
    pooled: np.ndarray | None = None

    @property
    def is_certain(self) -> bool:
        return self.values.ndim == 1

    def take(self, transitions: np.ndarray) -> Assignment:
        pooled = None if self.pooled is None else self.pooled[transitions]
        return Assignment(self.labels, self.values[transitions], pooled)

    def pooling(self, pooled: np.ndarray) -> Assignment:
        """The same groups, with these transitions pooled."""
        values = self.values.copy()
        values[pooled] = 0 if self.is_certain else np.arange(len(self.labels)) == 0
        return Assignment(self.labels, values, pooled)

    def to_array(self) -> np.ndarray:
        """The form that `Grouping.assign` returns. A pooled transition has the group -1 or None."""
        if not self.is_certain:
            return self.values
        if isinstance(self.labels, range):
            return self.values if self.pooled is None else np.where(self.pooled, -1, self.values)
        groups = np.fromiter(self.labels, object, len(self.labels))[self.values]
        if self.pooled is not None:
            groups[self.pooled] = None
        return groups

    @classmethod
    def of(
        cls, groups: np.ndarray | pl.Series, labels: Sequence[Label] | None = None
    ) -> Assignment:
        """From a label per transition, or from probabilities, whose columns `labels` may name."""
        if isinstance(groups, np.ndarray):
            if groups.ndim == 2:
                return cls(labels or range(groups.shape[1]), _checked_probabilities(groups))
            if groups.ndim != 1:
                raise InputError("Groups need a label, or a row of probabilities, per transition.")
            if groups.dtype.kind in "iu" and groups.min(initial=0) >= 0:
                n_groups = int(groups.max(initial=0)) + 1
                if n_groups < 2**31 and n_groups <= 16 * len(groups) + 2**20:
                    return cls(range(n_groups), groups.astype(np.int32, copy=False))
            if groups.dtype == object:
                return _of_objects(groups.tolist())
            groups = pl.Series(groups)
        if groups.dtype.is_nested():
            raise InputError(f"A group must be a plain value, but {groups.name!r} holds lists.")
        values, found = encode_column(groups)
        return _ordered(found, values) if found[:2] == (None, "") else cls(found, values)


def _of_objects(groups: list[Any]) -> Assignment:
    index: dict[Label, int] = {}
    try:
        codes = [index.setdefault(label, len(index)) for label in groups]
    except TypeError as error:
        raise InputError(f"A group must be a plain value or a tuple ({error}).") from None
    return _ordered(tuple(index), np.array(codes, np.int32))


def _ordered(labels: Sequence[Label], codes: np.ndarray) -> Assignment:
    distinct = in_order(labels)
    return Assignment(distinct, Alphabet(distinct).encode(labels)[codes])


def in_order(labels: Iterable[Label]) -> tuple[Label, ...]:
    """One label for each text, in the order of a column's values: missing, then rising."""
    first: dict[str, Label] = {}
    for label in sorted(labels, key=natural):
        first.setdefault(text(label), label)
    return tuple(first.values())


def natural(label: Label) -> tuple[Any, ...]:
    """A key that sorts labels of any types."""
    if label is None:
        return (0,)
    if isinstance(label, Number) and label == label:  # NaN can't be sorted among numbers.
        return 1, label
    if isinstance(label, tuple):
        return 4, tuple(map(natural, label))
    if isinstance(label, bytes | date | time | timedelta):
        return 3, type(label).__name__, label
    return 2, text(label)


def improper_row(values: np.ndarray) -> int | None:
    """The first row that is no probability distribution."""
    sums_to_one = np.abs(values @ np.ones(values.shape[1]) - 1) <= TOLERANCE
    if values.min(initial=0) >= 0 and sums_to_one.all():
        return None
    return int(((values < 0).any(axis=1) | ~sums_to_one).argmax())


def _checked_probabilities(groups: np.ndarray) -> np.ndarray:
    try:
        values = np.require(groups, np.float64, ["C", "W"])
    except TypeError, ValueError:
        raise InputError("The probabilities of groups must be numbers.") from None
    if (row := improper_row(values)) is not None:
        raise InputError(
            f"The group probabilities in row {row} (counting transitions from 0) are "
            f"{values[row].tolist()}. Each row must sum to 1, with no negative or missing value."
        )
    sums = values @ np.ones(values.shape[1])
    return values if (np.abs(sums - 1) < 1e-12).all() else values / sums[:, None]


class Encoded(ABC):
    """A base for groupings that can number their groups themselves, which is faster."""

    @abstractmethod
    def encode(self, data: Sequences) -> Assignment:
        """The groups of `data.transitions`."""

    def assign(self, data: Sequences) -> np.ndarray:
        return self.encode(data).to_array()


def assign(grouping: Grouping | None, data: Sequences) -> Assignment:
    """The checked groups of `data.transitions`. Without a grouping, all are in one group."""
    if grouping is None:
        return Assignment(range(1), np.zeros(data.n_transitions, np.int32))
    if isinstance(grouping, Encoded):
        found = grouping.encode(data)
    else:
        found = Assignment.of(np.asarray(grouping.assign(data)))
    check_length(found, data.n_transitions)
    return found


def check_length(found: Assignment, n_transitions: int) -> None:
    if len(found.values) != n_transitions:
        raise InputError(
            f"The groups have the length {len(found.values):,}, but the data has "
            f"{n_transitions:,} transitions. Give a row for each, by sequence, then position."
        )


def describe(grouping: Grouping | None, group: Label) -> str:
    """A group in words, as a clause that can follow "when"."""
    if hasattr(grouping, "describe"):
        return grouping.describe(group)  # type: ignore[union-attr]
    return f"the group is {text(group)}"
