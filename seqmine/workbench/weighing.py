"""The one checked path from a hypothesis to its measures, for `compare` and `explore` alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from seqmine.data.censoring import Censoring, censoring
from seqmine.data.counting import pack, sum_by_key, sum_tallies
from seqmine.data.partitions import MIN_UNITS
from seqmine.data.sampling import sampled
from seqmine.effects.explaining import Test
from seqmine.effects.explanation import Explanation
from seqmine.effects.illustrations import Periods
from seqmine.effects.model import EffectModel
from seqmine.effects.search import Found
from seqmine.evidence import Assignment, Estimate, Hypothesis, Target
from seqmine.evidence.beliefs.stepwise import StepBelief
from seqmine.evidence.curves import Curve
from seqmine.evidence.matrix_labels import with_labels
from seqmine.evidence.quotes import Quote
from seqmine.evidence.quoting import fresh_quotes, repeated_quotes
from seqmine.evidence.scoring import Scoring
from seqmine.evidence.steps import Question, Steps
from seqmine.evidence.verdicts import ALPHA, BASELINE, Measures
from seqmine.mining.causality import FutureProbe, looks_ahead
from seqmine.runtime import Parts
from seqmine.workbench.details import Card
from seqmine.workbench.finding_models import Prediction
from seqmine.workbench.holdout import Holdout
from seqmine.workbench.portrait import MOST_EVENTS
from seqmine.workbench.trial import Trial, generator

_FIXED_BY_SOURCE = "its groups say nothing that the last state doesn't"
_NO_EFFECT = "none of its effects is confirmed"
_AT_THE_END = "its gain lies near the log's end, where only the quick steps have been seen"
# Groups that explain this share of which steps from a state are recent tell the date. Two halves
# of a log explain a quarter where a fifth of the steps are recent.
_DATED = 0.05
_MOST_GROUPS = 2**31


class Scored(NamedTuple):
    scoring: Scoring
    curve: Curve
    is_new: bool  # It was mined in this run.


class Weighed(NamedTuple):
    """All that a run keeps of a hypothesis. It refers to no data."""

    hypothesis: Hypothesis
    measures: Measures
    quotes: list[Quote]  # those that its beliefs suggest
    repeated: list[Quote]  # those of an earlier run, counted again
    card: Card | None
    prediction: Prediction
    is_new: bool


@dataclass(frozen=True, eq=False)
class Weighing:
    """Scores hypotheses on the test part of `holdout`, against `baseline`."""

    holdout: Holdout
    baseline: Hypothesis
    kappas: np.ndarray
    seed: int
    target: Target | None = None

    @cached_property
    def question(self) -> Question:
        return Question.of(self.holdout.test, self.target)

    @property
    def min_units(self) -> int:
        """Two units that were held out say more than blocks of them would."""
        return 2 if self.holdout.split == "units" else MIN_UNITS

    @cached_property
    def trial(self) -> Trial:
        quick = self.holdout.mining is not None
        return Trial(self._scoring(self.baseline), self.kappas, self.seed, quick, self.min_units)

    @cached_property
    def _probe(self) -> FutureProbe:
        return FutureProbe(self.holdout.whole, generator(self.seed, "future"))

    @cached_property
    def _periods(self) -> Periods:
        some = sampled(self.holdout.test, MOST_EVENTS, np.random.default_rng(0))
        return some.map(Periods.of).only()

    @cached_property
    def _recent(self) -> Parts[np.ndarray] | None:
        """Per transition, whether a slower one would have ended beyond the log's end."""
        log = self.holdout.log
        if not (self.target is None and log.has_times) or log.origin.step_names:
            return None
        recent = self.question.steps.map(_is_recent, censoring(log)).kept()
        return recent if recent.map(np.any).total(any) else None

    def _lies_at_the_end(self, scoring: Scoring) -> bool:
        """Whether its groups tell which steps are recent, and most of its gain is at those."""
        if (recent := self._recent) is None:
            return False
        groups = scoring.likeliest().groups.parts
        keys, counts = self.question.steps.map(_recent_by_group, groups, recent).total(sum_tallies)
        sources = sum_by_key(keys // _MOST_GROUPS, counts)[1]
        if _variance_left(counts) >= (1 - _DATED) * _variance_left(sources):
            return False
        nats = scoring.log_predictions().map(np.subtract, self.trial.baseline.log_predictions())
        others, own = recent.map(
            np.bincount, self.question.steps.map(Steps.weighted, nats), 2
        ).total()
        return bool(own > others)

    @property
    def _chain(self) -> Scoring | None:
        """The baseline, if it is a fitted first-order chain."""
        is_chain = isinstance(self.baseline.beliefs, Estimate) and self.baseline.groups is None
        return self.trial.baseline if is_chain else None

    def _scoring(self, hypothesis: Hypothesis) -> Scoring:
        hypothesis = with_labels(hypothesis, self.holdout.states)
        groups = self.holdout.assign_stated(hypothesis, self.question)
        return Scoring.of(hypothesis, self.question, groups)

    def score(self, hypothesis: Hypothesis, *, is_new: bool = False) -> Scored:
        """The evidence. A hypothesis `is_new` if it was mined in this run."""
        if hypothesis is self.baseline:
            scoring = self.trial.baseline
        elif is_new or isinstance(hypothesis.beliefs, StepBelief):
            scoring = Scoring.of(hypothesis, self.question)
        else:
            scoring = self._scoring(hypothesis)
        return Scored(scoring, self.trial.curve(scoring), is_new)

    def weigh(self, scored: Scored, told: Explanation | None = None) -> Weighed:
        """The gains, the checks, and the steps to quote.

        A model of effects has no groups to shuffle, and stands only if an effect `told` does.
        """
        scoring, curve, is_new = scored
        hypothesis = scoring.hypothesis
        is_mined = hypothesis.miner is not None
        has_groups = not (hypothesis.groups is None or isinstance(hypothesis.beliefs, StepBelief))
        measures = self.trial.measure(scoring, curve)
        may_hold = measures.gain.p_value(1) <= ALPHA and hypothesis.name != BASELINE
        objection = ""
        if told is not None and isinstance(hypothesis.beliefs, StepBelief):
            objection = _NO_EFFECT * all(row.verdict != "confirmed" for row in told.rows)
        if has_groups and (may_hold or not is_mined):
            measures = measures._replace(over_shuffled=self.trial.over_shuffled(scoring))
            if is_mined and measures.over_shuffled is None:
                objection = _FIXED_BY_SOURCE
            elif may_hold and not is_mined:
                objection = looks_ahead(hypothesis.groups, self.holdout.whole, self._probe)
            elif may_hold and self._lies_at_the_end(scoring):
                objection = _AT_THE_END
        in_sample = self.holdout.has_seen_test(hypothesis, is_new=is_new)
        measures = measures._replace(in_sample=in_sample, objection=objection)
        quotes: list[Quote] = []
        repeated: list[Quote] = []
        card = None
        if has_groups and (may_hold or not is_new):
            fixed, clusters = scoring.likeliest(), self.trial.clusters
            if is_mined:
                quotes = fresh_quotes(fixed, clusters, self._chain)
            if hypothesis.record is not None:
                repeated = repeated_quotes(fixed, clusters, hypothesis.record.quotes)
            quote = next((q for q in [*repeated, *quotes] if q.holds), None)
            if quote is not None and self.question.target is None:
                card = Card.of(fixed, quote, self._periods)
        return Weighed(hypothesis, measures, quotes, repeated, card, Prediction.of(scoring), is_new)

    def checked(self, mined: Hypothesis) -> Hypothesis:
        """A new finding whose groups look ahead is its miner's fault, and raises."""
        if mined.groups is not None and self._probe.is_seen_by(mined.groups):
            raise ValueError(f"the groups of {mined.name!r} depend on later events")
        return with_labels(mined, self.holdout.states)

    def weigh_mined(self, hypothesis: Hypothesis) -> Weighed:
        return self.weigh(self.score(self.checked(hypothesis), is_new=True))

    def explanation(
        self,
        model: EffectModel,
        target: Target | None,
        found: Sequence[Found] = (),
        earlier: Explanation | None = None,
    ) -> Explanation:
        """The model's rows, tested; beside those of an `earlier` test, if there was one."""
        holdout = self.holdout
        in_sample = holdout.has_seen_test(Hypothesis("effects", model), is_new=earlier is None)
        test = Test(holdout.test, holdout.log, self.min_units, in_sample, self.seed, target)
        return replace(test.of(model, found, earlier), _cases=holdout.data)


def _is_recent(steps: Steps, log: Censoring) -> np.ndarray:
    return log.is_recent(steps.data, steps.event)


def _recent_by_group(
    steps: Steps, groups: Assignment, recent: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Per source and group: the other steps, and the recent ones."""
    keys = pack(steps.source, groups.values, _MOST_GROUPS)
    return sum_by_key(keys, 1 * np.column_stack([~recent, recent]))


def _variance_left(counts: np.ndarray) -> float:
    """Of being recent, within these cells."""
    sizes = counts.sum(axis=1)
    return float((counts.prod(axis=1) / sizes).sum() / max((sizes - 1).sum(), 1))
