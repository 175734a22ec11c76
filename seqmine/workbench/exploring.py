"""The main job: mine one part of the data, and rank the findings on the other."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count, islice

from seqmine.data import Sequences
from seqmine.data.splits import MIN_UNITS
from seqmine.errors import InputError, NotApplicable, unknown, whole_number
from seqmine.evidence import Hypothesis, estimate
from seqmine.evidence.curves import default_kappas
from seqmine.evidence.scoring import Scoring
from seqmine.evidence.verdicts import BASELINE, Measures, judge
from seqmine.mining import Budget, Miner, load_miner
from seqmine.mining.causality import FutureProbe
from seqmine.mining.registry import miner_names
from seqmine.runtime import progress
from seqmine.workbench.holdout import Holdout
from seqmine.workbench.result import MinerReport, Result, Run, Size
from seqmine.workbench.trial import Trial, checked_data, generator, listed, refuse_reserved_name


def explore(
    data: Sequences,
    miners: Iterable[str | Miner] | None = None,
    hypotheses: Iterable[Hypothesis] = (),
    test: Sequences | None = None,
    seed: int = 0,
    *,
    budget: Budget | None = None,
) -> Result:
    """Mine half of the units, and rank the findings on the others against a first-order chain.

    `miners` are names or objects; by default, all that are installed. Your own `hypotheses` are
    ranked with the findings. Given `test`, all of `data` is mined, and `test` judges.
    A miner that fails is reported in the result, and the others go on.
    """
    chosen, stated = _chosen(miners), listed(hypotheses)
    refuse_reserved_name(stated)
    test = None if test is None else checked_data(test, "test")
    holdout = Holdout.of(checked_data(data), test, whole_number("seed", seed))

    chain = Hypothesis(BASELINE, estimate(holdout.mining), description="a first-order chain")
    trial = Trial(
        Scoring.of(chain, holdout.test),
        default_kappas(len(holdout.test.alphabet)),
        seed,
        quick=True,
        min_units={"units": 2, "halves": MIN_UNITS, "given": MIN_UNITS}[holdout.split],
    )
    state = _Exploration(holdout, trial, budget or Budget())
    state.add([state.weigh(trial.baseline)])
    state.add(state.weigh(Scoring.of(h, holdout.test, holdout.assign_stated(h))) for h in stated)
    reports = tuple(map(state.run, chosen))

    sizes = {"test": Size.of(holdout.test), "mining": Size.of(holdout.mining)}
    run = Run("explore", seed, split=holdout.split, set_aside=holdout.set_aside, **sizes)
    curves = {name: measures.curve for name, measures in state.measures.items()}
    return Result(
        state.hypotheses, curves, replace(run, miners=reports), partial(judge, state.measures)
    )


def _chosen(miners: Iterable[str | Miner] | None) -> list[str | Miner]:
    if miners is None:
        return list(miner_names())
    single = isinstance(miners, str) or not isinstance(miners, Iterable)
    chosen: list[str | Miner] = []
    for miner in [miners] if single else miners:
        if isinstance(miner, str):
            if miner not in miner_names():
                raise unknown("miner", miner, miner_names())
        elif isinstance(miner, type) or not isinstance(miner, Miner):
            raise InputError(
                f"{miner!r} is no miner. Give a name, or an object with name and mine()."
            )
        if miner not in chosen:
            chosen.append(miner)
    return chosen


@dataclass
class _Exploration:
    holdout: Holdout
    trial: Trial
    budget: Budget
    hypotheses: dict[str, Hypothesis] = field(default_factory=dict)
    measures: dict[str, Measures] = field(default_factory=dict)

    @cached_property
    def _probe(self) -> FutureProbe:
        return FutureProbe(self.holdout.mining, generator(self.trial.seed, "future"))

    def weigh(self, scoring: Scoring) -> tuple[Hypothesis, Measures]:
        in_sample = self.holdout.has_seen_test(scoring.hypothesis)
        measures = self.trial.measure(scoring, self.trial.curve(scoring), in_sample=in_sample)
        return scoring.hypothesis, measures

    def add(self, weighed: Iterable[tuple[Hypothesis, Measures]]) -> None:
        for hypothesis, measures in weighed:
            name = _free_name(hypothesis, self.hypotheses)
            self.hypotheses[name] = replace(hypothesis, name=name)
            self.measures[name] = measures

    def run(self, miner: str | Miner) -> MinerReport:
        """Mine and weigh. A miner that fails on the way adds nothing."""
        name = miner if isinstance(miner, str) else miner.name
        try:
            with progress(f"Mining with {name}"):
                miner = load_miner(miner) if isinstance(miner, str) else miner
                rng = generator(self.trial.seed, name)
                found = miner.mine(self.holdout.mining, rng=rng, budget=self.budget)
                proposed = islice(found, self.budget.max_hypotheses)
                weighed = [self._weigh_mined(hypothesis, name) for hypothesis in proposed]
        except NotApplicable as reason:
            return MinerReport(name, "not applicable", 0, str(reason))
        except (Exception, SystemExit) as error:
            return MinerReport(name, "failed", 0, f"{type(error).__name__}: {error}")
        self.add(weighed)
        return MinerReport(name, "ok", len(weighed))

    def _weigh_mined(self, hypothesis: Hypothesis, miner: str) -> tuple[Hypothesis, Measures]:
        if not isinstance(hypothesis, Hypothesis):
            raise TypeError(f"mine() must yield hypotheses, not a {type(hypothesis).__name__}")
        if hypothesis.groups is not None and self._probe.is_seen_by(hypothesis.groups):
            raise ValueError(f"the groups of {hypothesis.name!r} depend on later events")
        return self.weigh(Scoring.of(replace(hypothesis, miner=miner), self.holdout.test))


def _free_name(hypothesis: Hypothesis, taken: Container[str]) -> str:
    if hypothesis.name not in taken:
        return hypothesis.name
    suffixes = (f"{hypothesis.miner} {n}" if n > 1 else hypothesis.miner for n in count(1))
    return next(name for s in suffixes if (name := f"{hypothesis.name} ({s})") not in taken)
