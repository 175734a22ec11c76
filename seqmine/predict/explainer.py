"""What a predictor may learn from: attributes, miners' features, and the explanation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

from seqmine.data import Sequences
from seqmine.effects.explaining import Plan
from seqmine.effects.options import ALL_LABELS
from seqmine.errors import InputError
from seqmine.evidence import Boundaries, Hypothesis, Target, estimate
from seqmine.history.miner import HistoryMiner
from seqmine.mining import Budget, Miner, screen_attributes
from seqmine.mining.causality import FutureProbe
from seqmine.mining.features import Feature
from seqmine.mining.hindsight import known_attributes
from seqmine.workbench.exploring import MAX_EFFECTS
from seqmine.workbench.finding_models import FindingModel, Prediction
from seqmine.workbench.mining import Miners
from seqmine.workbench.trial import generator

# Of a budget. A forest finds the details itself, so the miners need only the main structures.
_MINING_EFFORT, _MOST_HYPOTHESES = 0.25, 6
_FULL_TRUST = 1e15  # the κ at which a hypothesis predicts with its own beliefs alone


def hindsight(data: Sequences, known: str | Iterable[str]) -> dict[str, str]:
    """The attributes to leave out, each with a reason, but for those that are `known`."""
    kept = known_attributes(data, known)
    return {name: why for name, why in screen_attributes(data).items() if name not in kept}


def checked_miners(
    data: Sequences, miners: list[str | Miner], budget: Budget, seed: int
) -> Miners[Hypothesis]:
    """After their run. One whose groups look ahead has failed."""
    probe = FutureProbe(data, generator(seed, "future"))

    def causal(hypothesis: Hypothesis) -> Hypothesis:
        if hypothesis.groups is not None and probe.is_seen_by(hypothesis.groups):
            raise InputError(f"the groups of {hypothesis.name!r} depend on later events")
        return hypothesis

    found = Miners(data, seed, budget, causal)
    found.run(miners, terms_only=True)
    return found


def mined_features(
    train: Sequences, shown: Sequences, miners: list[str | Miner], budget: Budget, seed: int
) -> tuple[list[Hypothesis], list[Feature], list[str]]:
    """The hypotheses of `train`, all features of `shown`, and a line on each miner that failed."""
    features = HistoryMiner().features(shown)
    if len(shown.alphabet) < ALL_LABELS:  # Their groups only join the features that are there.
        miners = [miner for miner in miners if miner not in ("history", "subgroups")]
    if not (miners and train.n_transitions):
        return [], features, []
    most = min(budget.max_hypotheses, _MOST_HYPOTHESES)
    smaller = replace(budget, effort=budget.effort * _MINING_EFFORT, max_hypotheses=most)
    found = checked_miners(train, miners, smaller, seed)
    for source in found.feature_sources:
        if not isinstance(getattr(source, "__self__", None), HistoryMiner):
            features += source(shown)
    failed = (report for report in found.reports if report.status == "failed")
    return found.kept, features, [f"The miner {r.name} failed: {r.message}" for r in failed]


@dataclass(frozen=True)
class Explainer:
    """The model of the few effects that `explain` would tell of the next state."""

    miners: list[str | Miner]
    budget: Budget
    name: ClassVar[str] = "explanation"

    def fit(self, data: Sequences, target: Target | None, *, seed: int) -> FindingModel:
        found = checked_miners(data, self.miners, self.budget, seed)
        sources = found.feature_sources or [HistoryMiner().features]
        plan = Plan(estimate(data), sources, found.kept, MAX_EFFECTS, combines=False)
        [discovery] = plan.discover(data, self.budget.effort, generator(seed, "effects"))
        hypothesis = Hypothesis(self.name, discovery.model)
        return FindingModel(hypothesis, Boundaries.of(data), Prediction(_FULL_TRUST))
