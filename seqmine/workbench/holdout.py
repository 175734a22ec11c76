"""Divide data into the part that miners see and the part that judges them."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from seqmine.data import Alphabet, Data, Partitioned, Sequences, take_segments
from seqmine.data.hashing import seeded
from seqmine.data.partitions import MIN_UNITS, derived, groups_ending, joined, like
from seqmine.data.splits import Halves, unit_cut, unit_order, within_units
from seqmine.data.weighting import weighing_something
from seqmine.errors import InputError
from seqmine.evidence import Assignment, Hypothesis
from seqmine.evidence.assigning import Assigned
from seqmine.evidence.gains import N_BLOCKS
from seqmine.evidence.overlap import Fitted, Sketch, seen_events, sketch
from seqmine.evidence.steps import Question, Steps
from seqmine.mining.hindsight import screen_attributes
from seqmine.runtime import Parts

# With fewer unseen transitions than one for each block of a test, nothing is left to test on.
_FEWEST_UNSEEN = N_BLOCKS


@dataclass(frozen=True, eq=False)
class Holdout:
    """`test` consists of the events `test_events` of `whole`, or else is all of it."""

    data: Data  # as the user gave it
    mining: Data | None
    test: Data
    split: str  # "units", "halves", "given" or, without a mining part, "none"
    whole: Data
    test_events: Parts[np.ndarray] | None = None
    set_aside: Mapping[str, str] = field(default_factory=dict)  # attribute → reason
    n_seen: int = 0  # the transitions left out of `test`, because something was fitted on them
    covering: frozenset[bytes] = frozenset()  # the fitted data sets that leave nothing to test on
    unscreened: Data | None = None  # the mining part with all its attributes

    @classmethod
    def of(cls, data: Data, test: Data | None, seed: int, named: Container[str] = ()) -> Holdout:
        """A test part, and a mining part without hindsight, unless the user `named` it."""
        data.require_transitions("Exploring")
        few_units = data.n_active_units < MIN_UNITS
        if test is not None:
            test.require_transitions("The test data")
            if data.weight is not None and test.weight is None:
                raise InputError(
                    f"The data is weighted by {data.weight!r}, and the test data is not. Give it "
                    "weights too, if only ones."
                )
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
        mining = weighing_something(mining)
        if not mining.n_transitions:
            raise InputError(
                "Too few sequences have a weight above 0 to mine some and test others."
            )
        screened = screen_attributes(data).items()
        holdout = cls(data, mining, test, split, whole, second, unscreened=mining)
        return holdout.setting_aside({name: why for name, why in screened if name not in named})

    def setting_aside(self, reasons: Mapping[str, str]) -> Holdout:
        """With a mining part that lacks these attributes too."""
        if not reasons or self.unscreened is None:
            return self
        set_aside = {**self.set_aside, **reasons}
        mining = derived(self.unscreened, Sequences.without_attributes, tuple(set_aside))
        return replace(self, mining=mining, set_aside=set_aside)

    @classmethod
    def for_testing(cls, data: Data) -> Holdout:
        """All of the data as the test part."""
        return cls(data, None, data, "none", data)

    @property
    def log(self) -> Data:
        """All of the log that the test part is from."""
        return self.whole if self.split == "given" else self.data

    @property
    def states(self) -> Alphabet:
        """Those that a matrix without labels refers to."""
        return self.data.alphabet

    def without_seen(self, hypotheses: Iterable[Hypothesis]) -> Holdout:
        """With only those test events that neither the miners nor these beliefs have seen."""
        with_records_last = sorted(hypotheses, key=lambda h: h.record is not None)
        fitted = {_key(s): (s, h.record) for h in with_records_last for s in _sketches(h)}
        if self.mining is not None and (fitted or self.split == "given"):
            own = sketch(self.mining)
            fitted.pop(_key(own), None)
            if self.split == "given":
                fitted[_key(own)] = own, None
        seen, covering = {}, set()
        for key, (fitted_on, record) in fitted.items():
            if (events := seen_events(fitted_on, self.whole)) is None:
                continue
            # The data that an earlier run was tested on is no news either.
            if record and (tested := seen_events(record.tested_on, self.whole)) is not None:
                events = events.map(np.logical_or, tested)
            if self._less(events).n_transitions < _FEWEST_UNSEEN:
                covering.add(key)
            else:
                seen[key] = events
        if not seen:
            return replace(self, covering=frozenset(covering))
        events = reduce(lambda a, b: a.map(np.logical_or, b), seen.values())
        if (test := self._less(events)).n_transitions < _FEWEST_UNSEEN:
            return replace(self, covering=frozenset({*covering, *seen}))
        n_seen = self.test.n_transitions - test.n_transitions
        fewer = replace(self, test=test, n_seen=n_seen, covering=frozenset(covering))
        if len(test.parts) < len(self.whole.parts):  # Partitions that had nothing left were joined.
            return replace(fewer, whole=test, test_events=None)
        return replace(fewer, test_events=events.map(_unseen, self.test_events).kept())

    def _less(self, seen: Parts[np.ndarray]) -> Data:
        return derived(self.test, _without_events, seen, self.test_events)

    def has_seen_test(self, hypothesis: Hypothesis, *, is_new: bool) -> bool:
        """Whether its beliefs, or the miner that has just found it, saw all of the test part."""
        if not self.covering:
            return False
        mined = [sketch(self.mining)] if is_new and self.mining is not None else []
        return any(_key(fitted) in self.covering for fitted in [*mined, *_sketches(hypothesis)])

    def assign_stated(self, hypothesis: Hypothesis, question: Question) -> Assigned:
        """A user's groups refer to the whole data, so assign there and keep the test part's."""
        if hypothesis.groups is None or self.test_events is None or question.target is not None:
            return hypothesis.assigned(question)
        groups = hypothesis.assigned(self.whole)
        tested = groups.parts.map(_tested, self.whole.parts, question.steps, self.test_events)
        return replace(groups, parts=tested.kept())


def _sketches(hypothesis: Hypothesis) -> list[Fitted]:
    return [fitted for part in hypothesis.parts for fitted in part.fitted_on]


def _key(fitted: Fitted) -> bytes:
    return (fitted.keys if isinstance(fitted, Sketch) else fitted).tobytes()


def _unseen(seen: np.ndarray, events: np.ndarray | None) -> np.ndarray:
    return np.flatnonzero(~seen) if events is None else events[~seen[events]]


def _without_events(test: Sequences, seen: np.ndarray, events: np.ndarray | None) -> Sequences:
    return test.take_events(np.flatnonzero(~(seen if events is None else seen[events])))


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


def _tested(groups: Assignment, whole: Sequences, steps: Steps, events: np.ndarray) -> Assignment:
    return groups.take(np.searchsorted(whole.transitions.event, events[steps.event]))


def _with_states_of(data: Data, test: Data) -> Data:
    """The test data, counting the states of either, with those of `data` first."""
    if (test.alphabet.encode(data.alphabet.labels) < 0).all():
        raise InputError("The test data has none of the data's states. Read both the same way.")
    return derived(test, partial(replace, inherited=data.alphabet.extended(test.alphabet.labels)))
