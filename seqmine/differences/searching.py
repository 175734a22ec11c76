"""Find effects of the date on the mining part, for all and for subgroups, and test them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from seqmine.data import Sequences, pack, tally
from seqmine.differences.questions import Asked
from seqmine.effects.candidates import Candidate, Prices
from seqmine.effects.conditions import Finder
from seqmine.effects.fitting import Fit
from seqmine.effects.model import Covers, EffectModel
from seqmine.effects.options import Layout
from seqmine.effects.search import Search
from seqmine.effects.testing import Examiner
from seqmine.evidence import estimate
from seqmine.evidence.gains import Clusters
from seqmine.evidence.steps import Steps
from seqmine.history.attributes import attribute_features
from seqmine.history.times import Date
from seqmine.mining.features import FIRST_NAMED, Binned, Term, Timeline

# Effects for each question: of all sequences, and of a subgroup. More would not be read.
_MOST_OF_ALL, _MOST_OF_SOME, _MOST_SUBGROUPS = 5, 2, 2
_FEWEST_STEPS = 40  # for a search; two periods of fewer have no rates to speak of
# A subgroup gets a search if one of its commonest rates departs from everyone's in some of these
# periods by this squared score. It only spares work: the test part decides.
_RATES, _PERIODS, _DEPARTURE = 30, 16, 12.0
# A change after any state is credited with this share of its gain, so that one which a single
# state mostly accounts for is told of that state.
_ANYWHERE = 0.7


@dataclass(frozen=True)
class Day(Date):
    n_ranges = 64  # A range of these holds an incident of three weeks in a log of four years.


DAY = Day()


class _DatePrices(Prices):
    def merit(self, candidate: Candidate, dispersion: float = 1.0) -> float:
        if candidate.source is None:
            candidate = candidate._replace(gain=_ANYWHERE * candidate.gain)
        return super().merit(candidate, dispersion)


class _DateFinder(Finder):
    """With one feature, there is time to try every range of dates for the commonest rates."""

    def __init__(self, covers: Covers, columns: Sequence[Binned], layout: Layout) -> None:
        super().__init__(covers, columns, layout)
        self.prices = _DatePrices(columns, self.outcomes)

    def roots(self, fit: Fit, allowed: np.ndarray) -> list[Candidate]:
        found, counts = super().roots(fit, allowed), fit.marginals[:, : len(self.outcomes)]
        variances = counts * (1 - counts / (fit.marginals.sum(axis=1, keepdims=True) + 1e-9))
        variances[:FIRST_NAMED] = 0
        for cell in np.argsort(-variances, axis=None, kind="stable")[:_RATES].tolist():
            row, outcome = divmod(cell, variances.shape[1])
            if variances[row, outcome] > 1:
                found += self.refinements(fit, outcome, [self.columns[0].term(row, row)], 1)
        return self.ranked(found)


class Searched(NamedTuple):
    asked: Asked
    model: EffectModel
    pairs: np.ndarray  # rows of the searched steps' sources, labels and counts


def search(data: Sequences, questions: Sequence[Asked]) -> list[Searched]:
    """The date is the only feature, so that no attribute which goes with it can take its place."""
    timeline, found = Timeline(data), list[Searched]()
    features = (f for f in attribute_features(data) if getattr(f, "kind", "") != "date")
    columns = [Binned.of(feature, feature.values(timeline), 2) for feature in features]
    days = DAY.values(timeline)
    for asked in questions:
        steps = asked.steps(timeline)
        if len(steps) >= _FEWEST_STEPS:
            found += _searched(asked, timeline, _MOST_OF_ALL)
            for whom in _subgroups(steps, days[steps.event], columns):
                found += _searched(asked.among(whom, timeline), timeline, _MOST_OF_SOME)
    return found


def _searched(asked: Asked, timeline: Timeline, most: int) -> Iterator[Searched]:
    steps = asked.steps(timeline)
    days = timeline.shared(DAY.values, DAY)[steps.event]
    if len(steps) >= _FEWEST_STEPS and np.ptp(steps.label) and np.ptp(days):
        found = Search(estimate(timeline.data, target=asked), steps, [DAY], timeline, _DateFinder)
        found.explain(most, 0)
        earlier = tuple((one.stage.weights, one.stage.offsets) for one in found.found[:-1])
        if found.found:
            keys, counts = np.unique_counts(pack(steps.source, steps.label, steps.n_codes))
            model = EffectModel(found.layout, found.fit.stage, None, earlier)
            yield Searched(asked, model, np.array([*np.divmod(keys, steps.n_codes), counts]))


def _subgroups(steps: Steps, days: np.ndarray, columns: Sequence[Binned]) -> list[Term]:
    """Those whose rates take a course that is least like everyone's, each of another attribute."""
    keys, sizes, pair = tally(pack(steps.source, steps.label, steps.n_codes), steps.n_codes**2)
    sources = keys // steps.n_codes
    common = np.argsort(-sizes * (1 - sizes / np.bincount(sources, sizes)[sources]), kind="stable")
    common = common[:_RATES]
    period = np.searchsorted(np.quantile(days, np.arange(1, _PERIODS) / _PERIODS), days, "right")
    used, base = np.unique_inverse(sources[common])
    places = np.full(steps.n_codes, len(used)), np.full(len(keys), len(common))
    places[0][used], places[1][common] = np.arange(len(used)), np.arange(len(common))
    cells = places[0][steps.source] * _PERIODS + period, places[1][pair] * _PERIODS + period
    best = []
    for column in columns:
        bins, shape = column.bins[steps.event], (-1, _PERIODS, column.n_bins)
        trials, hits = (
            np.bincount(
                pack(own, bins, column.n_bins), minlength=(n + 1) * _PERIODS * shape[2]
            ).reshape(shape)[:-1]
            for own, n in zip(cells, (len(used), len(common)), strict=True)
        )
        scores, sizes = _departures(hits, trials[base]), np.bincount(bins, minlength=shape[2])
        scores[: FIRST_NAMED if column.feature.labels else 1] = 0
        scores[(sizes < _FEWEST_STEPS) | (sizes > len(steps) - _FEWEST_STEPS)] = 0
        # A subgroup and its rest depart alike, so both of the best are searched.
        chosen = [b for b in np.argsort(-scores, kind="stable")[:2].tolist() if scores[b] > 0]
        if chosen and scores[chosen[0]] > _DEPARTURE:
            chosen = chosen if np.count_nonzero(scores) == 2 else chosen[:1]
            best.append((scores[chosen[0]], [column.term(b, b) for b in chosen]))
    best.sort(key=lambda one: -one[0])
    return [term for _, terms in best[:_MOST_SUBGROUPS] for term in terms]


def _departures(hits: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """From rates × periods × groups: per group, the largest squared score of any run of periods."""
    rate = hits.sum(axis=2, keepdims=True) / np.maximum(trials.sum(axis=2, keepdims=True), 1)
    share = trials / np.maximum(trials.sum(axis=2, keepdims=True), 1)
    both = np.array([hits - rate * trials, rate * (1 - rate) * trials * (1 - share)])
    excess, variance = np.pad(both.cumsum(axis=2), [(0, 0), (0, 0), (1, 0), (0, 0)])
    # What the group departs by at all times is no change.
    excess -= variance * excess[:, -1:] / (whole := variance[:, -1:] + 1e-9)
    first, stop = np.triu_indices(_PERIODS + 1, 1)
    inside = variance[:, stop] - variance[:, first]
    scores = (excess[:, stop] - excess[:, first]) ** 2 / (inside * (1 - inside / whole) + 1)
    return np.asarray(scores.max(axis=(0, 1)))


def p_values(data: Sequences, found: Sequence[Searched]) -> list[float]:
    """Of each effect, within its subgroup, against the effects above it."""
    timeline, values = Timeline(data), []
    for asked, model, _ in found:
        steps = replace(asked, half=None if asked.half is None else 1).steps(timeline)
        if len(steps) < _FEWEST_STEPS:
            values += [1.0] * len(model.stage.effects)
        else:
            rows, _ = Examiner(model, steps, Clusters.of(steps)).measure()
            values += [row.rates.p_value for row in rows]
    return values
