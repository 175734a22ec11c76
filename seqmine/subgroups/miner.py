"""The `subgroups` miner."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import ClassVar

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.data.sampling import sampled
from seqmine.errors import NotApplicable
from seqmine.evidence import Grouping, Hypothesis, estimate
from seqmine.mining import Budget, propose
from seqmine.subgroups.conditions import SearchSpace, is_numeric, ranges, why_nothing
from seqmine.subgroups.covers import Covers
from seqmine.subgroups.cuts import cut_points
from seqmine.subgroups.descriptions import OneOf, Split
from seqmine.subgroups.discovery import checked_search
from seqmine.subgroups.features import Feature
from seqmine.subgroups.quality import Evidence
from seqmine.subgroups.search import Rated, Search
from seqmine.subgroups.selection import best
from seqmine.subgroups.value_counts import ValueCounts

# The sample at an effort of 1. In a million events, the smallest subgroup has 10,000 transitions.
_MAX_EVENTS = 1_000_000
_MAX_VALUES = 30_000_000  # events × attributes, which bounds the memory for wide data
_LEAST_EVENTS = 10_000  # at any effort, so that the smallest subgroup has 100 transitions
_MAX_GROUPS = 24  # in a split: one for each hour of the day
# Width × conditions × cells, which is about a second. The beam narrows for data with many cells,
# but keeps one turn of candidates.
_MAX_COUNTS, _LEAST_WIDTH = 150_000_000, 4


@dataclass(frozen=True)
class SubgroupsMiner:
    """Subgroups, described by attributes, whose transitions differ from the rest's.

    It proposes the best descriptions as two groups, and in turn with them splits by single
    attributes, the position and the time elapsed last.
    """

    depth: int = 2
    width: int = 20
    attributes: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    name: str = "subgroups"
    takes_partitions: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True

    def mine(self, data: Data, *, rng: np.random.Generator, budget: Budget) -> Iterator[Hypothesis]:
        checked_search("beam", self.depth, self.width)
        if not (data.attributes or data.has_clock or self.attributes):
            raise NotApplicable(why_nothing(data, {}))
        events = min(_MAX_EVENTS, _MAX_VALUES / max(len(data.attributes), 1)) * budget.effort
        sample = sampled(data, max(events, _LEAST_EVENTS), rng)
        found = sample.map(_groupings, self, budget).only()
        proposed = (propose(data, *named) for named in found)
        return islice(chain.from_iterable(proposed), budget.max_hypotheses)


Named = tuple[str, Grouping]


def _groupings(data: Sequences, miner: SubgroupsMiner, budget: Budget) -> list[Named]:
    if not data.n_transitions:
        raise NotApplicable("no sequence has two events")
    space = SearchSpace.of(data, miner.attributes, miner.ignore)
    if not space.conditions:
        listed = (f"; {name}: {why}" for name, why in islice(space.set_aside.items(), 5))
        raise NotApplicable(why_nothing(data, space.set_aside) + "".join(listed))
    covers = Covers.of(data, space, Evidence().prepare(data))
    affordable = max(_MAX_COUNTS / (len(covers.conditions) * len(covers.totals)), _LEAST_WIDTH)
    search = Search(miner.depth, math.ceil(min(miner.width, affordable) * budget.effort))
    found = [_promising(covers, rated) for rated in search.run(covers)]

    described = _descriptions(covers, found, budget.max_hypotheses)
    splits = _splits(data, covers, found[0])
    # One strong attribute can fill the list of descriptions, so two splits follow each.
    turns = chain.from_iterable(zip_longest(described, splits, splits))
    return list(islice(_each_once(turns), budget.max_hypotheses))


def _each_once(candidates: Iterator[Named | None]) -> Iterator[Named]:
    seen = set()
    for named in candidates:
        if named is not None and named[0] not in seen:
            seen.add(named[0])
            yield named


def _promising(covers: Covers, rated: Rated) -> Rated:
    """Those that beat chance, and owe less than half of their gain to values being missing.

    A hypothesis has to put the transitions with missing values somewhere, and so gains from them.
    """
    rated = rated.take(rated.quality > covers.scorer.margin(len(covers.conditions)))
    if not covers.has_missing:
        return rated
    everything = np.full_like(covers.scopes, covers.everything)
    against_all = replace(covers, scopes=everything).rate(rated.members)[0]
    return rated.take(2 * rated.quality > against_all)


def _descriptions(covers: Covers, found: list[Rated], most: int) -> Iterator[Named]:
    """The best description, then those of several attributes that don't draw on the position."""
    timeless = np.array([not condition.feature.is_progress for condition in covers.conditions])
    others = [rated.take(timeless[rated.members].all(axis=1)) for rated in found]
    for pick in (picks := best(covers, found, 1) + best(covers, others, most)):
        description = covers.description(pick.members)
        if pick is picks[0] or len(description.conditions) > 1:
            yield str(description), description


def _splits(data: Sequences, covers: Covers, singles: Rated) -> Iterator[Named]:
    """For each feature, its best condition or a finer split, whichever has more evidence."""
    leaders: dict[Feature, np.ndarray] = {}
    for pick in best(covers, [singles], len(singles.size), diverse=False):
        leaders.setdefault(covers.conditions[pick.members[0]].feature, pick.members)
    for feature in sorted(leaders, key=lambda feature: feature.is_progress):
        description = covers.description(leaders[feature])
        options: list[Named] = [(str(description), description)]
        options += [(f"by {feature}", s) for s in _finer(data, feature, covers.min_size)]
        if len(options) > 1:
            options.sort(key=lambda named: -estimate(data, named[1]).evidence_gain)
        yield options[0]


def _finer(data: Sequences, feature: Feature, min_size: int) -> list[Split]:
    """Splits into more than two groups. With missing values, one would be a group of those."""
    counts = ValueCounts.of(data, [feature])
    profile = counts.profiles[feature]
    if len(profile.values) <= 2 or profile.has_missing:
        return []
    if not is_numeric(feature, profile):
        values = counts.common_values([feature], min_size)[feature][:_MAX_GROUPS]
        return [Split(tuple(OneOf(feature, (value,)) for value in values))] if values else []
    found = (cut_points(counts, [feature], n)[feature] for n in (3, 7, _MAX_GROUPS - 1))
    cuts = dict.fromkeys(map(tuple, found))
    return [Split(tuple(ranges(feature, profile, list(at)))) for at in cuts if len(at) > 1]
