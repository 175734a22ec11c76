"""Features of a step's past, and terms: the conditions on one feature that explanations join."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from seqmine.data import Alphabet, Sequences
from seqmine.evidence import Assignment, Grouping, assign, register
from seqmine.evidence.steps import with_next_event

# The first bins of a feature. A named value, or a range, has a later one.
MISSING, OTHER, FIRST_NAMED = 0, 1, 2
_QUANTILE_SAMPLE = 4096  # values, which place a cut to within about 1% of the steps


@dataclass(frozen=True, eq=False)
class Timeline:
    """Sequences, with the arrays that their features share. Each has a value per event."""

    data: Sequences
    _shared: dict[int, tuple[object, Any]] = field(default_factory=dict)

    @cached_property
    def sequence(self) -> np.ndarray:
        return self.data.sequence_index

    @cached_property
    def first(self) -> np.ndarray:
        """The first event of its sequence."""
        return np.repeat(self.data.offsets[:-1], self.data.lengths)

    @cached_property
    def positions(self) -> np.ndarray:
        return np.arange(self.data.n_events) - self.first

    @cached_property
    def seconds(self) -> np.ndarray:
        self.data.require_times("A condition on time")
        return self.data.seconds

    @cached_property
    def _items(self) -> Alphabet:
        return Alphabet(self.data.states)

    def occurs(self, state: str) -> np.ndarray:
        """Whether the event is this state, or an itemset that holds it."""
        data, found = self.data, self.data.items == self._items.encode([state])[0]
        return (
            np.bincount(data.item_events, found, data.n_events) > 0 if data.has_itemsets else found
        )

    def bins_of_states(self, labels: Iterable[str]) -> np.ndarray:
        """The event's bin among these labels."""
        codes = self.data.alphabet.encode(labels)
        bins = np.full(len(self.data.alphabet) + 1, OTHER, np.uint8)
        bins[codes] = FIRST_NAMED + np.arange(len(codes))
        return bins[self.data.codes]

    @cached_property
    def _longer(self) -> Sequences:
        return with_next_event(self.data)

    def shared[T](self, compute: Callable[[Timeline], T], owner: object = None) -> T:
        """`compute(self)`, worked out once for each `owner`, which by default is the function."""
        owner = compute if owner is None else owner
        if id(owner) not in self._shared:  # Holding the owner keeps its id from another.
            self._shared[id(owner)] = owner, compute(self)
        return self._shared[id(owner)][1]

    def groups(self, grouping: Grouping) -> Assignment:
        """The group of the step that starts at the event."""
        return self.shared(lambda _: assign(grouping, self._longer), grouping)


class Feature(ABC):
    """Something that is known at each event, from that event, earlier ones and the attributes.

    A feature with `labels` is nominal, and its values are bins: `MISSING`, `OTHER`, and from
    `FIRST_NAMED` on its labels. Any other gives numbers, with NaN for a missing one.
    """

    # Numbers that are whole and from 0 to `cap`, which stands for all above it, need no cuts.
    cap: ClassVar[int | None] = None
    # Of any other number, for a first search; a chosen cut is then refined.
    n_ranges: ClassVar[int] = 32
    # It tells who or when, and not what the sequence has done.
    is_circumstance: ClassVar[bool] = False
    # It is the date, or stands for it, so its effects are changes over time.
    is_date: ClassVar[bool] = False
    # It speaks of the current state, without naming it.
    is_of_current_state: ClassVar[bool] = False
    # A term may name several labels, or all but some.
    has_sets: ClassVar[bool] = True
    # A term may say that the value is missing.
    names_missing: ClassVar[bool] = False
    # The share of a gain that it is credited with, so that of two equal terms the plainer wins.
    plainness: ClassVar[float] = 1.0

    labels: tuple[str, ...] = ()

    @property
    def miner(self) -> str:
        """Whose it is."""
        return "history"

    @property
    @abstractmethod
    def name(self) -> str:
        """A noun phrase, such as "the hour"."""

    @abstractmethod
    def values(self, timeline: Timeline) -> np.ndarray:
        """Per event."""

    @abstractmethod
    def phrase(self, term: Term) -> str:
        """The term as a clause that can follow "when"."""

    def degrees(self, timeline: Timeline, term: Term) -> np.ndarray | None:
        """Per event, the probability that the term holds, if that is uncertain."""
        return None

    def rounded(self, cuts: np.ndarray) -> np.ndarray:
        """Cuts as a sentence can give them exactly."""
        return significant(cuts, 3)


def significant(values: np.ndarray, digits: int) -> np.ndarray:
    """Rounded to this many digits, but never beyond whole numbers."""
    places = digits - 1 - np.floor(np.log10(np.abs(np.where(values == 0, 1, values))))
    scale = 10.0 ** np.maximum(places, 0)
    return np.round(values * scale) / scale


@register("term")
@dataclass(frozen=True)
class Term:
    """A feature has one of `bins` or, without those, a value from `low` to under `high`."""

    feature: Feature
    bins: tuple[int, ...] = ()
    negated: bool = False
    low: float = -math.inf
    high: float = math.inf

    def __str__(self) -> str:
        return self.feature.phrase(self)

    @property
    def labels(self) -> list[str]:
        return [self.feature.labels[b - FIRST_NAMED] for b in self.bins if b >= FIRST_NAMED]

    @property
    def pattern(self) -> object:
        """The same for terms that say one thing of different states, such as "has not had"."""
        return (type(self.feature), self.low, self.high) if self.feature.cap else self

    def holds(self, values: np.ndarray) -> np.ndarray:
        """At these values of its feature."""
        if not self.bins:
            inside = values >= self.low
            return inside if self.high == math.inf else inside & (values < self.high)
        if not self.feature.labels:  # The one bin of a number that a term can name is MISSING.
            return np.isnan(values) != self.negated
        chosen = np.zeros(FIRST_NAMED + len(self.feature.labels), bool)
        chosen[list(self.bins)] = True
        return (chosen != self.negated)[values]


@dataclass(frozen=True, eq=False)
class Binned:
    """A feature's bins at some events. Of a number, bin 1 + i begins at `cuts[i - 1]`."""

    feature: Feature
    bins: np.ndarray
    cuts: np.ndarray

    @classmethod
    def of(cls, feature: Feature, values: np.ndarray, n_ranges: int | None = None) -> Binned:
        if feature.labels:
            return cls(feature, values.astype(np.uint8, copy=False), np.empty(0))
        if feature.cap is not None:
            return cls(feature, (values + 1).astype(np.uint8), np.arange(1.0, feature.cap + 1))
        some = values[:: max(len(values) // _QUANTILE_SAMPLE, 1)]
        return cls.at(feature, values, cuts_among(feature, some, n_ranges or feature.n_ranges))

    @classmethod
    def at(cls, feature: Feature, values: np.ndarray, cuts: np.ndarray) -> Binned:
        bins = (np.searchsorted(cuts, values, "right") + 1).astype(np.uint8)
        bins[np.isnan(values)] = MISSING
        return cls(feature, bins, cuts)

    @property
    def n_bins(self) -> int:
        return FIRST_NAMED + len(self.feature.labels) + len(self.cuts)

    def term(self, first: int, last: int, negated: bool = False) -> Term:
        """The term for these bins."""
        if self.feature.labels or last == MISSING:
            return Term(self.feature, tuple(range(first, last + 1)), negated)
        edges = [-math.inf, *self.cuts.tolist(), math.inf]
        return Term(self.feature, low=edges[first - 1], high=edges[last])


def cuts_among(feature: Feature, values: np.ndarray, n_ranges: int) -> np.ndarray:
    """Round cuts that part these values into at most `n_ranges` of about equal size."""
    values = np.sort(values[np.isfinite(values)])
    if not len(values):
        return np.empty(0)
    cuts = np.unique(values)[1:]
    if len(cuts) >= n_ranges:
        # A value that fills several ranges also gets a cut above it.
        cuts = values[len(values) * np.arange(1, n_ranges) // n_ranges]
        heavy = cuts[1:][np.diff(cuts) == 0]
        above = values[np.minimum(values.searchsorted(heavy, "right"), len(values) - 1)]
        cuts = np.append(cuts, above)
    cuts = np.unique(feature.rounded(cuts.astype(np.float64)))
    return cuts[(cuts > values[0]) & (cuts <= values[-1])]
