"""Divide data into the part that miners see and the part that judges them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from seqmine.data import Sequences
from seqmine.data.splits import MIN_UNITS, by_unit, within_units
from seqmine.errors import InputError
from seqmine.evidence import Assignment, Hypothesis
from seqmine.evidence.gains import active_units
from seqmine.evidence.overlap import overlaps, sketch


@dataclass(frozen=True, eq=False)
class Holdout:
    """`test` consists of the events `test_events` of `whole`, or is the user's own test data."""

    mining: Sequences
    test: Sequences
    split: str  # "units", "halves" or "given"
    set_aside: tuple[str, ...]
    whole: Sequences
    test_events: np.ndarray | None

    @classmethod
    def of(cls, data: Sequences, test: Sequences | None, seed: int) -> Holdout:
        data.require_transitions("Exploring")
        few_units = np.count_nonzero(active_units(data)) < MIN_UNITS
        if test is not None:
            test.require_transitions("The test data")
            mining, test = _with_one_alphabet(data, test)
            split, whole, second = "given", test, None
        else:
            first, second = within_units(data) if few_units else _by_active_unit(data, seed)
            mining, test = data.take_events(first), data.take_events(second)
            split, whole = "halves" if few_units else "units", data
            if not (mining.n_transitions and test.n_transitions):
                raise InputError(
                    "There are too few transitions to mine some and test on others. "
                    "Give more data, or weigh hypotheses of your own with compare."
                )
        set_aside = _constant_within_units(mining) if few_units else ()
        return cls(mining.without_attributes(set_aside), test, split, set_aside, whole, second)

    def assign_stated(self, hypothesis: Hypothesis) -> Assignment:
        """A user's groups refer to the whole data, so assign there and keep the test part's."""
        assignment = hypothesis.assign(self.whole)
        if self.test_events is None:
            return assignment
        events = self.test_events[self.test.transitions.event]
        return assignment.take(np.searchsorted(self.whole.transitions.event, events))

    @cached_property
    def tests_on_mined(self) -> bool:
        """Whether the user's own test data is, holds or lies within the data that is mined."""
        return self.split == "given" and overlaps(sketch(self.mining), self.test)

    def has_seen_test(self, hypothesis: Hypothesis) -> bool:
        """Whether a belief was fitted on the whole data, or on any part but the mining part."""
        return any(
            overlaps(fitted_on, self.test)
            if np.array_equal(fitted_on, sketch(self.mining))
            else overlaps(fitted_on, self.whole)
            for part in hypothesis.parts
            for fitted_on in part.fitted_on
        )


def _by_active_unit(data: Sequences, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Split by unit. If units without transitions crowd the others out of a part, ignore them."""
    parts = by_unit(data, 0.5, seed)
    active = active_units(data)[data.unit_index]
    if active.all():
        return parts
    owner = data.sequence_index
    units = [np.unique(data.unit_index[owner[part[active[owner[part]]]]]) for part in parts]
    if min(map(len, units)) >= 2:
        return parts
    events = np.flatnonzero(active[owner])
    first, second = by_unit(data.take_events(events), 0.5, seed)
    return events[first], events[second]


def _with_one_alphabet(data: Sequences, test: Sequences) -> tuple[Sequences, Sequences]:
    """Both, counting the states of either, with those of `data` first."""
    if (test.alphabet.encode(data.alphabet.labels) < 0).all():
        raise InputError("The test data has none of the data's states. Read both the same way.")
    shared = data.alphabet.extended(test.alphabet.labels)
    return data, replace(test, inherited=shared)


def _constant_within_units(data: Sequences) -> tuple[str, ...]:
    """With few units, such attributes only say which unit it is."""
    constant: list[str] = []
    tables = (
        (data.sequence_attributes, data.unit_index),
        (data.event_attributes, data.unit_index[data.sequence_index]),
    )
    for table, unit in tables:
        if table.width:
            values = pl.all().drop_nulls().n_unique().over(pl.lit(pl.Series(unit))).max()
            constant += [
                name for name, n in table.select(values).row(0, named=True).items() if n < 2
            ]
    return tuple(constant)
