"""Divide data into the part that miners see and the part that judges them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from seqmine.data import Data, Partitioned, Sequences, take_segments
from seqmine.data.hashing import seeded
from seqmine.data.partitions import MIN_UNITS, derived, groups_ending, joined, like
from seqmine.data.splits import Halves, unit_cut, unit_order, within_units
from seqmine.errors import InputError
from seqmine.evidence import Assignment, Hypothesis
from seqmine.evidence.assigning import Assigned
from seqmine.evidence.overlap import overlaps, sketch
from seqmine.runtime import Parts


@dataclass(frozen=True, eq=False)
class Holdout:
    """`test` consists of the events `test_events` of `whole`, or is the user's own test data."""

    mining: Data
    test: Data
    split: str  # "units", "halves" or "given"
    set_aside: tuple[str, ...]
    whole: Data
    test_events: Parts[np.ndarray] | None

    @classmethod
    def of(cls, data: Data, test: Data | None, seed: int) -> Holdout:
        data.require_transitions("Exploring")
        few_units = data.n_active_units < MIN_UNITS
        if test is not None:
            test.require_transitions("The test data")
            mining, test = data, _with_states_of(data, test)
            split, whole, second = "given", test, None
        else:
            whole, halves = (
                (data, data.parts.map(within_units)) if few_units else _by_unit(data, seed)
            )
            both = whole.parts.map(_sides, halves, seed).kept()
            mining, test = (like(whole, both.map(_pick, i), regroup=False) for i in (0, 1))
            split, second = "halves" if few_units else "units", halves.map(_pick, 1)
            if not (mining.n_transitions and test.n_transitions):
                raise InputError(
                    "There are too few transitions to mine some and test on others. "
                    "Give more data, or weigh hypotheses of your own with compare."
                )
        set_aside = mining.parts.map(_constant_within_units).only() if few_units else ()
        if set_aside:
            mining = derived(mining, Sequences.without_attributes, set_aside)
        return cls(mining, test, split, set_aside, whole, second)

    def assign_stated(self, hypothesis: Hypothesis) -> Assigned:
        """A user's groups refer to the whole data, so assign there and keep the test part's."""
        if hypothesis.groups is None or self.test_events is None:
            return hypothesis.assigned(self.test)
        groups = hypothesis.assigned(self.whole)
        tested = groups.parts.map(_tested, self.whole.parts, self.test.parts, self.test_events)
        return replace(groups, parts=tested.kept())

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


def _by_unit(data: Data, seed: int) -> tuple[Data, Parts[Halves]]:
    """Half of the units and the others, and the data in partitions that each have some of both.

    If units without transitions crowd the others out of a half, they are left out.
    """
    for only_active in (False, True):
        cut = unit_cut(derived(data, _active) if only_active else data, 0.5, seed)
        active = np.array(data.parts.map(_active_on_each_side, seed, cut).collect())
        if (fewer := active.sum(axis=0).min()) >= 2:
            break
    groups = groups_ending((active.all(axis=1) & (fewer >= MIN_UNITS)).tolist())
    if len(groups) < len(active):
        data = Partitioned.of(data.parts.grouped(groups, joined))
    return data, data.parts.map(_halves, seed, cut, only_active)


def _in_active_unit(part: Sequences) -> np.ndarray:
    return part.active_units[part.unit_index]


def _active(part: Sequences) -> Sequences:
    return part.take(_in_active_unit(part))


def _active_on_each_side(part: Sequences, seed: int, cut: np.uint64) -> np.ndarray:
    is_second = np.zeros(part.n_units, np.int8)
    is_second[part.unit_index] = seeded(part.unit_hashes, seed) > cut
    return np.bincount(is_second[part.active_units], minlength=2)


def _halves(part: Sequences, seed: int, cut: np.uint64, only_active: bool) -> Halves:
    """Each in the order of the hashes, so that the order of the rows changes nothing."""
    order = unit_order(part, seed, np.flatnonzero(_in_active_unit(part)) if only_active else None)[
        0
    ]
    events, offsets = take_segments(part.offsets, order)
    middle = offsets[np.count_nonzero(seeded(part.unit_hashes[order], seed) <= cut)]
    return events[:middle], events[middle:]


def _sides(part: Sequences, halves: Halves, seed: int) -> list[Sequences]:
    sides = list(map(part.take_events, halves))
    if part.order_keys is None:
        return sides
    return [replace(side, order_keys=seeded(side.unit_hashes, seed)) for side in sides]


def _pick(pair: Any, index: int) -> Any:
    return pair[index]


def _tested(
    groups: Assignment, whole: Sequences, test: Sequences, events: np.ndarray
) -> Assignment:
    return groups.take(np.searchsorted(whole.transitions.event, events[test.transitions.event]))


def _with_states_of(data: Data, test: Data) -> Data:
    """The test data, counting the states of either, with those of `data` first."""
    if (test.alphabet.encode(data.alphabet.labels) < 0).all():
        raise InputError("The test data has none of the data's states. Read both the same way.")
    return derived(test, partial(replace, inherited=data.alphabet.extended(test.alphabet.labels)))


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
