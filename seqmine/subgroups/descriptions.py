"""Conditions, and the groupings made of them. All are plain data, and apply to new sequences."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from seqmine.data import Label, Sequences
from seqmine.evidence import Cells, register
from seqmine.evidence.cells import gather
from seqmine.subgroups.features import WEEKDAYS, Column, Feature

_DURATIONS = {"d": 86_400, "h": 3_600, "min": 60}
_DAYS: dict[tuple[str, ...], str] = {WEEKDAYS[:5]: "Monday to Friday"}


@register("subgroups.one_of")
@dataclass(frozen=True)
class OneOf:
    """The value, as text, is one of `values`."""

    feature: Feature
    values: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.feature} = {_DAYS.get(self.values) or ' or '.join(self.values)}"

    def holds(self, column: Column) -> np.ndarray:
        labels, codes = column.coded
        found = np.zeros(len(codes), bool)
        for value in self.values:
            if (code := labels.index_of(value)) is not None:
                found |= codes == code
        return found


@register("subgroups.range")
@dataclass(frozen=True)
class Range:
    """`low` < value ≤ `high`. With `seconds`, the bounds print as durations."""

    feature: Feature
    low: float = -math.inf
    high: float = math.inf
    seconds: bool = False

    def __str__(self) -> str:
        if self.low == -math.inf:
            return f"{self.feature} ≤ {self._bound(self.high)}"
        if self.high == math.inf:
            return f"{self.feature} > {self._bound(self.low)}"
        return f"{self._bound(self.low)} < {self.feature} ≤ {self._bound(self.high)}"

    def _bound(self, value: float) -> str:
        if not self.seconds:
            return f"{value:.15g}"
        for unit, size in _DURATIONS.items():
            if value and value % size == 0:
                return f"{value / size:.15g} {unit}"
        return f"{value:.15g} s"

    def holds(self, column: Column) -> np.ndarray:
        if self.low == -math.inf:
            return column.numbers <= self.high
        return (column.numbers > self.low) & (column.numbers <= self.high)


@register("subgroups.is_missing")
@dataclass(frozen=True)
class IsMissing:
    """The value has not been given. No other condition holds for such a value."""

    feature: Feature

    def __str__(self) -> str:
        return f"{self.feature} is missing"

    def holds(self, column: Column) -> np.ndarray:
        return ~column.known


Condition = OneOf | Range | IsMissing


@register("subgroups.description")
@dataclass(frozen=True)
class Description:
    """A conjunction of conditions. As a grouping, it puts the transitions it covers in group 1.

    >>> import seqmine as sm
    >>> older = Description((Range(Feature("age"), low=55),))
    >>> data = sm.Sequences.from_lists(["abc", "ab"], attributes={"age": [60, 30]})
    >>> str(older), older.covers(data).tolist()
    ('age > 55', [True, True, False])
    """

    conditions: tuple[Condition, ...]

    @classmethod
    def of(cls, conditions: list[Condition]) -> Description:
        """The same conjunction, with two bounds on one feature joined into a range."""
        joined: dict[Feature, Condition] = {}
        for new in conditions:
            old = joined.setdefault(new.feature, new)
            if isinstance(old, Range) and isinstance(new, Range):
                low, high = max(old.low, new.low), min(old.high, new.high)
                joined[new.feature] = replace(old, low=low, high=high)
        return cls(tuple(joined.values()))

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions))

    def covers(self, data: Sequences) -> np.ndarray:
        """Per transition, whether all conditions hold."""
        return self._told(data)[0]

    def can_tell(self, data: Sequences) -> np.ndarray:
        """Per transition, whether the values that the conditions compare are known."""
        return self._told(data)[1]

    def _told(self, data: Sequences) -> tuple[np.ndarray, np.ndarray]:
        covered, known = np.ones((2, data.n_transitions), bool)
        for condition in self.conditions:
            column = condition.feature.column(data)
            covered &= column.per_transition(condition.holds(column))
            if column.values.has_nulls() and not isinstance(condition, IsMissing):
                known &= column.per_transition(column.known)
        return covered, known

    def assign(self, data: Sequences) -> np.ndarray:
        return self.covers(data).astype(np.int32)

    def describe(self, group: Label) -> str:
        return str(self) if group else f"not ({self})"


def count_sides(data: Sequences, description: Description) -> Cells:
    """The cells of the subgroup, as group 1, and of the rest for which it can be told."""
    covered, known = description._told(data)
    columns = (covered.view(np.int8), *data.transitions[1:])
    group, source, target = columns if known.all() else (column[known] for column in columns)
    return gather(group, source, target, len(data.alphabet), inverse=False)[0]


@register("subgroups.split")
@dataclass(frozen=True)
class Split:
    """A group for each of some disjoint conditions on one feature, and group 0 for the rest."""

    conditions: tuple[Condition, ...]

    def assign(self, data: Sequences) -> np.ndarray:
        column = self.conditions[0].feature.column(data)
        groups = np.zeros(len(column.values), np.int32)
        for number, condition in enumerate(self.conditions, 1):
            groups += condition.holds(column) * np.int32(number)
        return column.per_transition(groups)

    def describe(self, group: Label) -> str:
        if group:
            return str(self.conditions[int(str(group)) - 1])
        return f"{self.conditions[0].feature} has another value"
