"""The miner `history`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, cast

import numpy as np

from seqmine.data import Data, Label, Sequences, pack, tally, text
from seqmine.data.calendar import MONTHS, WEEKDAYS, month_in
from seqmine.errors import NotApplicable, NothingFound, whole_number
from seqmine.evidence import Assignment, Estimate, Hypothesis, register
from seqmine.evidence.cells import count_pairs
from seqmine.evidence.groups.base import Encoded
from seqmine.evidence.steps import Steps
from seqmine.history import past, times
from seqmine.history.attributes import MOST_LABELS, attribute_features
from seqmine.mining import Budget, propose, sampled
from seqmine.mining.features import FIRST_NAMED, MISSING, OTHER, Binned, Feature, Timeline

_COUNTED_STATES = (
    24  # the commonest; each brings three features, and the search's time follows those
)
_COMMON = 0.005  # of the events, for one of many states to be among those
_SAMPLE = 60_000  # events that the features are ranked on
_RANGES = 8  # of a number, in a hypothesis: the shared estimator doesn't smooth across them


@register("history.groups")
@dataclass(frozen=True, eq=False)
class ByFeature(Encoded):
    """A group for each bin of a feature."""

    feature: Feature
    cuts: np.ndarray
    gives_terms: ClassVar[bool] = False  # The feature itself gives better ones.

    @property
    def subject(self) -> str:
        return self.feature.name

    def binned(self, values: np.ndarray) -> Binned:
        feature = self.feature
        if feature.labels or feature.cap is not None:
            return Binned.of(feature, values)
        return Binned.at(feature, values, self.cuts)

    def encode(self, data: Sequences) -> Assignment:
        binned = self.binned(self.feature.values(Timeline(data))[data.transitions.event])
        return Assignment(range(binned.n_bins), binned.bins.astype(np.int32))

    def describe(self, group: Label) -> str:
        return self.between(int(text(group)), int(text(group)))

    def between(self, first: int, last: int) -> str:
        """These bins in words."""
        if last == MISSING and not self.feature.names_missing:
            return f"there is nothing to give {self.feature.name} yet"
        if last == OTHER and self.feature.labels:
            return f"{self.feature.name} is a rare one"
        return str(self.binned(np.empty(0)).term(first, last))


@dataclass(frozen=True)
class HistoryMiner:
    """The plain past: what has happened so far, repeats, spells, pauses, the step and the date.

    It proposes a split by each of the `max_findings` most telling features, and gives explanations
    all of them as terms.
    """

    max_findings: int = 4
    name: ClassVar[str] = "history"
    takes_partitions: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True

    def __post_init__(self) -> None:
        whole_number("max_findings", self.max_findings, 1)

    def features(self, data: Sequences) -> list[Feature]:
        """The features that this data has, for the terms of an explanation."""
        return [*_of_past(data), *_of_times(data), *attribute_features(data)]

    def mine(self, data: Data, *, rng: np.random.Generator, budget: Budget) -> Iterator[Hypothesis]:
        if not data.n_transitions:
            raise NotApplicable("no sequence has more than one event")
        sample = sampled(data, max(_SAMPLE * budget.effort, 1000), rng)
        if not (found := sample.map(_most_telling, self.max_findings).only()):
            raise NothingFound("no plain feature of the past changes what comes next")
        proposed = (propose(data, f"by {one.feature.name}", one) for one in found)
        best = (
            max(some, key=lambda h: cast(Estimate, h.beliefs).evidence_gain) for some in proposed
        )
        return islice(best, budget.max_hypotheses)


def commonest(codes: np.ndarray, labels: list[str], most: int) -> tuple[str, ...]:
    counts = np.bincount(codes)
    order = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
    return tuple(labels[code] for code in np.sort(order))


def _of_past(data: Sequences) -> Iterator[Feature]:
    states = commonest(data.codes, data.alphabet.texts, MOST_LABELS)
    n_common = int(np.sum(np.bincount(data.items) >= _COMMON * len(data.items)))
    n_counted = len(data.states) if len(data.states) <= _COUNTED_STATES else max(n_common, 4)
    items = commonest(data.items, list(map(text, data.states)), min(n_counted, _COUNTED_STATES))
    yield past.EarlierState(1, states)
    if data.max_length > 2:  # A trip has had only its first state, which `FirstState` says.
        yield from map(past.Count, items)
    yield from (past.Position(), past.Spell(), past.Repeats(), past.FirstState(states))
    yield from (past.EarlierState(back, states) for back in (2, 3))
    yield from map(past.Recency, items)
    if data.n_units < len(data):
        yield from (past.EarlierSequences(), past.LastEnding(states))
        yield from map(past.EarlierSequences, items)


def _of_times(data: Sequences) -> Iterator[Feature]:
    if names := data.origin.step_names:
        if all(month_in(name) is not None for name in names):
            yield times.PanelMonth()
        yield times.PanelStep(names)
    elif data.has_times:
        if data.has_clock:
            yield from (times.Date(), times.Hour())
            days = np.ptp(data.seconds) / 86_400  # A day or month that never recurs is a date.
            yield from (
                times.Calendar(names) for names, n in ((WEEKDAYS, 7), (MONTHS, 365)) if days > n
            )
        elif len(np.unique(data.seconds[data.offsets[:-1][data.lengths > 0]])) > 1:
            yield times.Time()  # If all start together, it is the time since the start.
        yield from (times.Pause(since_start, data.has_clock) for since_start in (False, True))


def _most_telling(data: Sequences, most: int) -> list[ByFeature]:
    """By Akaike's criterion, the best of each kind of feature. The miner `markov` has the lags."""
    timeline, steps = Timeline(data), Steps.labelled(data, None)
    event, (pairs, pair) = steps.event, count_pairs(steps)

    def sizes(keys: np.ndarray, n_keys: int) -> np.ndarray:
        found = tally(keys, n_keys, inverse=steps.weight is not None)
        return found.counts if steps.weight is None else np.bincount(found.inverse, steps.weight)

    def fit(bins: np.ndarray, width: int) -> float:
        cells = sizes(pack(pair, bins, width), len(pairs) * width)
        rows = sizes(pack(steps.source, bins, width), len(data.alphabet) * width)
        return float(cells @ np.log(cells) - rows @ np.log(rows)) - (len(cells) - len(rows))

    pooled, best = fit(np.zeros(len(event), np.uint8), 1), dict[type, Any]()
    for feature in (*_of_past(data), *_of_times(data)) if len(event) else ():
        if not isinstance(feature, past.EarlierState):
            n_ranges = None if isinstance(feature, times.PanelStep) else _RANGES
            binned = Binned.of(feature, feature.values(timeline)[event], n_ranges)
            gain = fit(binned.bins, max(binned.n_bins, FIRST_NAMED)) - pooled
            if gain > best.get(type(feature), (1e-6,))[0]:
                best[type(feature)] = gain, ByFeature(feature, binned.cuts)
    return [grouping for _, grouping in sorted(best.values(), key=lambda one: -one[0])[:most]]
