"""The main job: mine one part of the data, and rank the findings on the other."""

from collections.abc import Container, Iterable
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from functools import cached_property, partial
from itertools import count, islice

from seqmine.data import Sequences
from seqmine.data.splits import MIN_UNITS
from seqmine.errors import InputError, NotApplicable, unknown, whole_number
from seqmine.evidence import Estimate, Hypothesis, estimate
from seqmine.evidence.curves import default_kappas
from seqmine.evidence.pinning import pinned
from seqmine.evidence.scoring import Scoring
from seqmine.evidence.verdicts import BASELINE, Measures, judge
from seqmine.mining import Budget, Miner, load_miner
from seqmine.mining.causality import FutureProbe
from seqmine.mining.registry import miner_names
from seqmine.runtime import progress
from seqmine.workbench.combining import COMBINED, choose_parts, combine
from seqmine.workbench.details import Card, Details, Overview
from seqmine.workbench.folding import fold
from seqmine.workbench.holdout import Holdout
from seqmine.workbench.result import Result
from seqmine.workbench.runs import MinerReport, Part, Run, Size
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
    ranked with the findings, and so is a combination of findings from different miners. Given
    `test`, all of `data` is mined, and `test` judges. A miner that fails is reported in the
    result, and the others go on.
    """
    chosen, stated = _chosen(miners), listed(hypotheses)
    refuse_reserved_name(stated)
    test = None if test is None else checked_data(test, "test")
    holdout = Holdout.of(checked_data(data), test, whole_number("seed", seed))
    work = _Exploration(data, holdout, estimate(holdout.mining), seed, budget or Budget())
    work.add([work.weigh(work.trial.baseline)])
    work.add(map(work.weigh_stated, stated))
    reports = tuple(map(work.run, chosen))
    run = Run(
        "explore",
        seed,
        Size.of(holdout.test),
        Size.of(holdout.mining),
        holdout.split,
        holdout.set_aside,
        reports,
        work.combine(),
        asdict(work.budget),
    )
    curves = {name: measures.curve for name, measures in work.measures.items()}
    return Result(work.hypotheses, curves, run, partial(judge, work.measures), work.detail)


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
                f"{miner!r} is no miner. Give a name, or an object with name and mine."
            )
        if miner not in chosen:
            chosen.append(miner)
    return chosen


@dataclass
class _Exploration:
    data: Sequences
    holdout: Holdout
    chain: Estimate
    seed: int
    budget: Budget
    hypotheses: dict[str, Hypothesis] = field(default_factory=dict)
    measures: dict[str, Measures] = field(default_factory=dict)
    mined: list[str] = field(default_factory=list)

    @cached_property
    def trial(self) -> Trial:
        test = self.holdout.test
        baseline = Hypothesis(BASELINE, self.chain, description="a first-order chain")
        # Two units that were held out say more than blocks of them would.
        min_units = 2 if self.holdout.split == "units" else MIN_UNITS
        kappas = default_kappas(len(test.alphabet))
        return Trial(Scoring.of(baseline, test), kappas, self.seed, quick=True, min_units=min_units)

    @cached_property
    def _probe(self) -> FutureProbe:
        return FutureProbe(self.holdout.mining, generator(self.seed, "future"))

    def weigh(self, scoring: Scoring, *, in_sample: bool = False) -> tuple[Hypothesis, Measures]:
        measures = self.trial.measure(scoring, self.trial.curve(scoring), in_sample=in_sample)
        return scoring.hypothesis, measures

    def weigh_stated(self, hypothesis: Hypothesis) -> tuple[Hypothesis, Measures]:
        hypothesis = pinned(hypothesis, self.data.alphabet)
        scoring = Scoring.of(hypothesis, self.holdout.test, self.holdout.assign_stated(hypothesis))
        return self.weigh(scoring, in_sample=self.holdout.has_seen_test(hypothesis))

    def _weigh_mined(self, hypothesis: Hypothesis, miner: str) -> tuple[Hypothesis, Measures]:
        if not isinstance(hypothesis, Hypothesis):
            raise TypeError(f"mine() must yield hypotheses, not a {type(hypothesis).__name__}")
        if hypothesis.groups is not None and self._probe.is_seen_by(hypothesis.groups):
            raise ValueError(f"the groups of {hypothesis.name!r} depend on later events")
        hypothesis = pinned(replace(hypothesis, miner=miner), self.holdout.mining.alphabet)
        scoring = Scoring.of(hypothesis, self.holdout.test)
        return self.weigh(scoring, in_sample=self.holdout.tests_on_mined)

    def add(self, weighed: Iterable[tuple[Hypothesis, Measures]]) -> list[str]:
        """Enter hypotheses into the ranking, and return the names that they got."""
        names = []
        for hypothesis, measures in weighed:
            names.append(name := _free_name(hypothesis, self.hypotheses))
            self.hypotheses[name] = replace(hypothesis, name=name)
            self.measures[name] = measures
        return names

    def run(self, miner: str | Miner) -> MinerReport:
        """Mine and weigh. A miner that fails on the way adds nothing."""
        name = miner if isinstance(miner, str) else miner.name
        try:
            with progress(f"Mining with {name}"):
                miner = load_miner(miner) if isinstance(miner, str) else miner
                rng = generator(self.seed, name)
                found = miner.mine(self.holdout.mining, rng=rng, budget=self.budget)
                proposed = islice(found, self.budget.max_hypotheses)
                weighed = [self._weigh_mined(hypothesis, name) for hypothesis in proposed]
        except NotApplicable as reason:
            return MinerReport(name, "not applicable", 0, str(reason))
        except (Exception, SystemExit) as error:
            return MinerReport(name, "failed", 0, f"{type(error).__name__}: {error}")
        self.mined += self.add(weighed)
        return MinerReport(name, "ok", len(weighed), settings=_settings(miner))

    def combine(self) -> tuple[Part, ...]:
        with progress("Combining the findings"):
            mined = [self.hypotheses[name] for name in self.mined]
            rng = generator(self.seed, COMBINED)
            parts = choose_parts(self.holdout.mining, self.chain, mined, rng)
            if not parts:
                return ()
            scoring, added = combine(parts, self.holdout.mining, self.trial)
            self.add([self.weigh(scoring, in_sample=self.holdout.tests_on_mined)])
        return added

    def detail(self, result: Result) -> Details:
        holdout = self.holdout
        holding = [name for name, f in result.findings.items() if f.verdict == "confirmed"]
        grouped = [h for name in holding if (h := self.hypotheses[name]).groups is not None]
        with progress("Telling the findings apart"):
            folded = fold(
                [hypothesis for hypothesis in grouped if hypothesis.name in self.mined],
                *(self.chain, holdout.mining, holdout.test, self.trial.min_units),
                generator(self.seed, "folded"),
            )
            shown = [h for h in grouped if h.name not in folded and h.miner != COMBINED]
            cards = {hypothesis.name: self._card(hypothesis) for hypothesis in shown}
        test = Overview.of(holdout.test) if holdout.split == "given" else None
        return Details(Overview.of(self.data), test, {n: c for n, c in cards.items() if c}, folded)

    def _card(self, hypothesis: Hypothesis) -> Card | None:
        """A mined finding is shown on the mining part, which its sentence describes too."""
        if hypothesis.name in self.mined:
            return Card.of(hypothesis, self.holdout.mining, hypothesis.assign(self.holdout.mining))
        return Card.of(hypothesis, self.holdout.test, self.holdout.assign_stated(hypothesis))


def _settings(miner: object) -> dict[str, str]:
    if not is_dataclass(miner):
        return {}
    names = [f.name for f in fields(miner) if f.name != "name"]
    return {name: repr(getattr(miner, name, None))[:200] for name in names}


def _free_name(hypothesis: Hypothesis, taken: Container[str]) -> str:
    if hypothesis.name not in taken:
        return hypothesis.name
    suffixes = (f"{hypothesis.miner} {n}" if n > 1 else hypothesis.miner for n in count(1))
    return next(name for s in suffixes if (name := f"{hypothesis.name} ({s})") not in taken)
