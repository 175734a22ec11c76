"""Conditions, and the groupings made of them. All are plain data, and apply to new sequences."""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from seqmine.data import Label, Sequences
from seqmine.data.labels import listed, quoted
from seqmine.evidence import Cells, register
from seqmine.evidence.cells import gather
from seqmine.subgroups import wording
from seqmine.subgroups.features import Column, Feature

_MOST_NAMED = 5  # values in a clause


@register("subgroups.one_of")
@dataclass(frozen=True)
class OneOf:
    """The value, as text, is one of `values`. If the data had just one `other`, denials name it."""

    feature: Feature
    values: tuple[str, ...]
    other: str | None = field(default=None, compare=False, metadata={"added": True})

    def __str__(self) -> str:
        return wording.values_in_short(self.feature, self.values)

    @property
    def predicate(self) -> str:
        """The words that follow "is"."""
        return wording.values_in_words(self.feature, self.values)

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
    """`low` < value ≤ `high`. It prints as durations with `seconds`, and as counts with `whole`.

    It `is_complete` if the data had no missing value, so that all others lie outside it.
    """

    feature: Feature
    low: float = -math.inf
    high: float = math.inf
    seconds: bool = False
    whole: bool = field(default=False, compare=False, metadata={"added": True})
    is_complete: bool = field(default=False, compare=False, metadata={"added": True})

    def __str__(self) -> str:
        return wording.range_in_short(self.feature, self.low, self.high, self.seconds, self.whole)

    @property
    def predicate(self) -> str:
        """The words that follow "is"."""
        return wording.range_in_words(self.feature, self.low, self.high, self.seconds, self.whole)

    def holds(self, column: Column) -> np.ndarray:
        if self.low == -math.inf:
            return column.numbers <= self.high
        return (column.numbers > self.low) & (column.numbers <= self.high)


@register("subgroups.is_missing")
@dataclass(frozen=True)
class IsMissing:
    """The value has not been given. No other condition holds for such a value."""

    feature: Feature
    predicate: ClassVar[str] = "missing"

    def __str__(self) -> str:
        return f"{self.feature} is missing"

    def holds(self, column: Column) -> np.ndarray:
        return ~column.known


Condition = OneOf | Range | IsMissing


@register("subgroups.description")
@dataclass(frozen=True)
class Description:
    """A conjunction of conditions. As a grouping, it puts the transitions it covers in group 1.

    Parameters
    ----------
    conditions : tuple of OneOf, Range or IsMissing
        All of them must hold.

    Examples
    --------
    >>> import seqmine as sm
    >>> older = Description((Range(Feature("age"), low=55),))
    >>> data = sm.Sequences.from_lists(["abc", "ab"], attributes={"age": [60, 30]})
    >>> older.covers(data).tolist()
    [True, True, False]
    >>> str(older), older.describe(1)
    ('age > 55', '“age” is over 55')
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

    @property
    def groups_without_terms(self) -> list[int]:
        """The rest reads "A or B", which claims an effect of each, though one may have it all."""
        return [0] if len(self.conditions) > 1 else []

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
        """A clause that can follow "when"."""
        if group:
            return " and ".join(wording.clause(c.feature, c.predicate) for c in self.conditions)
        return " or ".join(map(_denied, self.conditions))


def _denied(condition: Condition) -> str:
    """The opposite clause. It says what the value is, where that is plainer than what it isn't."""
    feature = condition.feature
    if isinstance(condition, OneOf) and condition.other is not None:
        return wording.clause(feature, wording.values_in_words(feature, (condition.other,)))
    if isinstance(condition, Range) and (sides := _outside(condition)):
        return wording.clause(feature, sides)
    return wording.clause(feature, condition.predicate, holds=False)


def _outside(inside: Range) -> str:
    """What follows "is"; nothing where "not over 7" or "not from 1 to 3" says it best."""
    is_complete = inside.is_complete or inside.feature.attribute is None
    if inside.high == math.inf:
        return replace(inside, low=-math.inf, high=inside.low).predicate * is_complete
    above = replace(inside, low=inside.high, high=math.inf).predicate
    above += " or missing" * (not is_complete)
    if inside.low == -math.inf:
        return above
    if wording.is_whole(inside.feature, inside.whole):
        return ""
    return f"{replace(inside, low=-math.inf, high=inside.low).predicate}, or {above}"


def count_sides(
    data: Sequences, description: Description, weights: np.ndarray | None = None
) -> list[Cells]:
    """The cells of the subgroup, as group 1, and of the rest for which it can be told.

    With `weights`, the same cells follow with the sums of those, and of their squares.
    """
    covered, known = description._told(data)
    columns = (covered.view(np.int8), *data.transitions[1:])
    group, source, target = columns if known.all() else (column[known] for column in columns)
    cells, cell = gather(group, source, target, len(data.alphabet), inverse=weights is not None)
    if weights is None:
        return [cells]
    own = weights[data.sequence_index[data.transitions.event[known]]]
    return [cells, *(replace(cells, count=np.bincount(cell, w)) for w in (own, own**2))]


@register("subgroups.split")
@dataclass(frozen=True)
class Split:
    """A group for each of some disjoint conditions on one feature, and group 0 for the rest."""

    conditions: tuple[Condition, ...]

    @property
    def subject(self) -> str:
        feature = self.conditions[0].feature
        return f"the {feature}" if feature.part else quoted(feature.name)

    def assign(self, data: Sequences) -> np.ndarray:
        column = self.conditions[0].feature.column(data)
        groups = np.zeros(len(column.values), np.int32)
        for number, condition in enumerate(self.conditions, 1):
            groups += condition.holds(column) * np.int32(number)
        return column.per_transition(groups)

    def describe(self, group: Label) -> str:
        """A clause that can follow "when"."""
        first = self.conditions[0]
        if group:
            return wording.clause(first.feature, self.conditions[int(str(group)) - 1].predicate)
        if isinstance(first, Range):  # The ranges of a split cover all numbers.
            return wording.clause(first.feature, IsMissing.predicate)
        names = [condition.predicate for condition in self.conditions]
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} other common values"]
        if len(names) > 3:
            return wording.clause(first.feature, f"none of {listed(names)}")
        if len(names) > 1:
            return wording.clause(first.feature, f"neither {' nor '.join(names)}")
        return wording.clause(first.feature, names[0], holds=False)
