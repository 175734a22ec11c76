"""From a mining part and its hypotheses to an explanation that was tested on other data."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from seqmine.data import Data, Sequences, text
from seqmine.data.censoring import Censoring, censoring
from seqmine.effects.explanation import Explanation, beside, judged
from seqmine.effects.model import Conditions, EffectModel, Groups
from seqmine.effects.options import ALL_LABELS
from seqmine.effects.outcomes import Outlook, visitors
from seqmine.effects.search import Found, Search
from seqmine.effects.spreading import Spreads
from seqmine.effects.testing import Examiner, Measured, may_tell_the_date
from seqmine.errors import InputError
from seqmine.evidence import Estimate, Hypothesis, Target
from seqmine.evidence.estimator import ancestors
from seqmine.evidence.gains import Clusters, Gain
from seqmine.evidence.groups.base import describe
from seqmine.evidence.groups.basic import Limited
from seqmine.evidence.steps import Steps
from seqmine.mining import sampled
from seqmine.mining.features import Feature, Timeline
from seqmine.runtime import parallel_map

COMBINED = "combined"  # the miner of an explanation's and a combination's row in a ranking
# Events. An effect that so many don't show is too small for a list of ten.
SEARCHED, TESTED = 200_000, 600_000
_SPARSE = 80_000  # searched among many states, where each step's options cost more
_MOST_COMBINED = 40  # effects; on real logs, twenty more add about a hundredth
_MOST_GROUPS = 30  # of one hypothesis, as terms
# A hypothesis enters whole if it adds these nats, and this share of what the effects gain.
_SPREAD_NATS, _SPREAD_SHARE = 10.0, 0.03
_AS_MUCH = 0.8  # If one effect has this share of its gain, its ways are not many and small.

_BY_STEP = (
    "A sentence's figures are counts from data that played no part in finding it. "
    "“Expected” is by the current state and the sentences above it."
)
_BY_SEQUENCE = (
    "An outcome's figures count each held-out sequence once, at the first step where the condition "
    "holds. “Comparable” ones have come as far without that, and agree on the sentences above it. "
    "Only you can know whether an attribute is filled in after the outcome."
)

FeatureSource = Callable[[Sequences], list[Feature]]


class Discovery(NamedTuple):
    """The model to tell, its effects' rivals, and the model of all that helps, if there is more."""

    model: EffectModel
    found: list[Found]
    combination: EffectModel | None


@dataclass(frozen=True)
class Plan:
    """What a search draws on: miners' own features, and the groups of their hypotheses."""

    chain: Estimate
    sources: Sequence[FeatureSource]
    hypotheses: Sequence[Hypothesis]
    max_effects: int
    combines: bool
    target: Target | None = None
    hidden: tuple[str, ...] = ()  # attributes that the data keeps for the target alone
    most_steps: float = np.inf  # If the sample has more, about so many of them are searched.

    def discover(
        self, mining: Data, effort: float, rng: np.random.Generator, others: Sequence[Plan] = ()
    ) -> list[Discovery]:
        """For this plan and for the `others`, which share its sample and its features."""
        size = SEARCHED if len(self.chain.targets or self.chain.states) <= ALL_LABELS else _SPARSE
        sample = sampled(mining, max(size * effort, 2000), rng)
        return sample.map(_discover_each, [self, *others]).only()


def _discover_each(data: Sequences, plans: Sequence[Plan]) -> list[Discovery]:
    first, timeline = plans[0], Timeline(data)
    shown = data.without_attributes(first.hidden) if first.hidden else data
    features = [feature for source in first.sources for feature in source(shown)]
    features += group_features(first.hypotheses, timeline, Steps.of(data))
    return list(parallel_map(partial(_discover, timeline, features), plans))


def _discover(timeline: Timeline, features: list[Feature], plan: Plan) -> Discovery:
    steps = _steps(timeline.data, plan.target)
    if len(steps) > plan.most_steps:
        steps = steps.take(steps.keys(0) / 2**64 < plan.most_steps / len(steps))
    used = plan.target.time_used(steps) if plan.target else None
    search = Search(plan.chain, steps, features, timeline, time_used=used)
    spreads = Spreads(search, plan.hypotheses)

    def model(least_share: float) -> tuple[EffectModel, float]:
        """With what enters whole, if that adds this share; and the nats that it adds."""
        spread, nats = spreads.best(search.fit, _SPREAD_NATS + least_share * search.gain)
        earlier = tuple((one.stage.weights, one.stage.offsets) for one in search.found[:-1])
        return EffectModel(search.layout, search.fit.stage, spread, earlier), nats

    # What enters whole takes the last row, unless one more sentence says as much.
    search.explain(plan.max_effects - 1, plan.max_effects - 1)
    (told, spread_nats), before = model(_SPREAD_SHARE), search.gain
    search.explain(plan.max_effects, plan.max_effects - 1)
    if search.gain > before and search.gain - before >= _AS_MUCH * spread_nats:
        told = model(math.inf)[0]
    combination = None
    if plan.combines and (told.stage.effects or told.spread):
        search.extend(_MOST_COMBINED if search.layout.is_dense else _MOST_COMBINED // 2)
        combination = replace(model(0)[0], earlier=())
    return Discovery(told, search.found, combination)


def _steps(data: Sequences, target: Target | None) -> Steps:
    if not len(steps := Steps.labelled(data, target)):
        raise InputError(
            "Too few events have a label to search some and test on others. Give a longer log."
        )
    return steps


def group_features(
    hypotheses: Sequence[Hypothesis], timeline: Timeline, steps: Steps
) -> Iterator[Groups]:
    """Each grouping once. Its limit to some sources is for an effect's own source to set."""
    done = set()
    for hypothesis in hypotheses:
        grouping = hypothesis.groups
        grouping = grouping.grouping if isinstance(grouping, Limited) else grouping
        if grouping is None or id(grouping) in done or not getattr(grouping, "gives_terms", True):
            continue
        done.add(id(grouping))
        found = timeline.groups(grouping)
        values = found.values[steps.event]
        sizes = np.bincount(values if found.is_certain else values.argmax(axis=1))
        sizes[getattr(grouping, "groups_without_terms", [])] = 0
        if not len(largest := _largest(sizes, getattr(grouping, "parents", None))):
            continue
        labels = [found.labels[code] for code in largest.tolist()]
        groups = tuple(largest.tolist() if isinstance(found.labels, range) else map(text, labels))
        words = tuple(describe(grouping, label) for label in labels)
        yield Groups(grouping, groups, hypothesis.name, hypothesis.miner or "user", words)


def _largest(sizes: np.ndarray, parents: np.ndarray | None) -> np.ndarray:
    """The codes of the largest groups, less those that have one of the others within them."""
    codes = np.argsort(-sizes, kind="stable")[: min(_MOST_GROUPS, np.count_nonzero(sizes))]
    if parents is None:
        return np.sort(codes)
    wider = [above[above != codes] for above in ancestors(codes, parents).values()]
    return np.setdiff1d(codes, np.concatenate([codes[:0], *wider]))


def as_hypothesis(name: str, model: EffectModel, description: str) -> Hypothesis:
    """Its groups say which conditions hold."""
    return Hypothesis(
        name, model, Conditions(model.stage.effects), description=description, miner=COMBINED
    )


@dataclass(frozen=True)
class Test:
    """Unseen data, the `log` that it is part of, and how its steps are clustered.

    It is `in_sample` if it was seen after all. The `target` is fitted, and is watching no log.
    """

    data: Data
    log: Data
    min_units: int
    in_sample: bool
    seed: int
    target: Target | None = None

    def of(
        self, model: EffectModel, found: Sequence[Found] = (), earlier: Explanation | None = None
    ) -> Explanation:
        """The model's rows, tested; beside those of an `earlier` test, if there was one."""
        target, ending = self.target and self.target.watching(self.log), None
        if target is None and any(map(may_tell_the_date, model.stage.effects)):
            ending = None if self.log.origin.step_names else censoring(self.log)
        sample = sampled(self.data, TESTED, np.random.default_rng(self.seed))
        measuring = sample.map(_measure, model, found, self.min_units, target, ending)
        measures, gain, areas = measuring.only()
        noun = "sequence" if self.data.n_units == len(self.data) else "unit"
        rows = judged(model, measures, noun, target, in_sample=self.in_sample)
        described = (
            f"the explanation's {len(rows)} effects together"
            if len(rows) > 1
            else "the explanation's effect"
        )
        return Explanation(
            beside(rows, earlier.rows) if earlier and not self.in_sample else rows,
            gain,
            as_hypothesis("explanation", model, described),
            self._remarks(target, has_rows=bool(rows)),
            self.target,
            self._outlook(target, *areas) if target and areas else None,
        )

    def _remarks(self, target: Target | None, *, has_rows: bool) -> tuple[str, ...]:
        remarks = []
        if has_rows and self.in_sample:
            remarks.append("No row can be confirmed, since the test data was used to find them.")
        elif has_rows:
            remarks.append(_BY_SEQUENCE if target and target.per_sequence else _BY_STEP)
            if self.data.n_events > TESTED:
                remarks.append(f"They are from a sample of {TESTED:,} of its events.")
        return *remarks, *(target.remarks(self.log) if target else ())

    def _outlook(self, target: Target, under_way: np.ndarray, areas: np.ndarray) -> Outlook:
        counts, weighed = self.log.parts.map(visitors, target).total()
        seen, overall = np.flatnonzero(counts[:-1].any(axis=1)), weighed[-1] / weighed[-1].sum()
        states = tuple(self.log.alphabet.texts[code] for code in seen)
        weighed = None if self.log.weight is None else weighed[seen]
        visits = counts[seen].astype(int)
        return Outlook(target.labels, states, visits, under_way, areas, weighed, overall)


def _measure(
    data: Sequences,
    model: EffectModel,
    found: Sequence[Found],
    min_units: int,
    target: Target | None,
    ending: Censoring | None,
) -> tuple[list[Measured], Gain, tuple[np.ndarray, np.ndarray] | None]:
    steps = _steps(data, target)
    doubtful = None if target is None else target.doubtful(steps)
    if ending is not None:
        doubtful = ending.is_recent(data, steps.event)
    examiner = Examiner(model, steps, Clusters.of(steps, min_units), target, doubtful)
    return *examiner.measure(found), examiner.areas() if target and target.per_sequence else None
