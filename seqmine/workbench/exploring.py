"""The main jobs: mine one part of the data, and judge what was found on the other."""

import math
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any, NamedTuple

from seqmine.data import AnyData, Data, placed
from seqmine.data.partitions import beside
from seqmine.effects.explaining import Discovery, Plan, as_hypothesis
from seqmine.effects.explanation import Explanation
from seqmine.errors import InputError, whole_number
from seqmine.evidence import Estimate, Hypothesis, Target, estimate
from seqmine.evidence.curves import default_kappas
from seqmine.evidence.steps import NextState, as_target
from seqmine.evidence.verdicts import BASELINE
from seqmine.mining import Budget, Miner
from seqmine.mining.hindsight import known_attributes, may_be_outcome
from seqmine.pages import Intro
from seqmine.runtime import progress
from seqmine.targets import stop, wait
from seqmine.targets.outcomes import explainable
from seqmine.targets.stepwise import fitting_sample
from seqmine.workbench import wording
from seqmine.workbench.holdout import Holdout
from seqmine.workbench.mining import Miners, chosen_miners
from seqmine.workbench.ranking import ranked
from seqmine.workbench.result import Result
from seqmine.workbench.runs import Run, Size
from seqmine.workbench.trial import generator, listed, refuse_reserved_name
from seqmine.workbench.weighing import Weighed, Weighing

MAX_EFFECTS = 10
# Unasked, only the main effects on stops and waits are told, and so many steps show those.
_BRIEF_EFFECTS, _BRIEF_STEPS = 5, 40_000


def explore(
    data: AnyData,
    miners: Iterable[str | Miner] | None = None,
    hypotheses: Iterable[Hypothesis] = (),
    test: AnyData | None = None,
    seed: int = 0,
    *,
    target: Target | NextState | None = None,
    known: str | Iterable[str] = (),
    budget: Budget | None = None,
    explains: bool = True,
    client: Any = None,
) -> Result:
    """Mine half of the units, and explain the data and rank the findings on the others.

    Parameters
    ----------
    data : Sequences or a scan
        What to explore.
    miners : list of str or Miner, optional
        By default, all that are installed. One that fails is reported, and the others go on.
    hypotheses : list of Hypothesis
        Your own, to rank with the findings against a first-order chain.
    test : Sequences or a scan, optional
        All of `data` is then mined, and this judges.
    seed : int
        Fixes the split and every random choice.
    target : optional
        One of `seqmine.targets`, to explain before the next state, which the ranking is about.
        By default, stops and waits are explained after it, where the data has them.
    known : str or list of str
        Attributes that are known from a sequence's start, and so are never set aside as hindsight.
    budget : Budget, optional
        How much each miner may search and propose.
    explains : bool
        False gives the ranking alone, without an explanation or a combination.
    client : dask.distributed.Client, optional
        Its workers then hold and mine the data.

    Returns
    -------
    Result
        Its `explanations` have the sentences, and its `table()` the ranking.

    Examples
    --------
    >>> import seqmine as sm
    >>> result = explore(sm.Sequences.from_lists(["abx", "cby"] * 40), ["markov", "history"])
    >>> result.findings["order 2"].verdict, len(result.explanations["next"].rows)
    ('confirmed', 1)
    """
    stated = listed(hypotheses)
    refuse_reserved_name(stated)
    if as_target(target) is not None and not explains:
        raise InputError("A target is for the explanation. Leave out target or explains=False.")
    job = _Job.of(data, miners, test, seed, budget, client, target, known, stated)
    weighing, weighed = job.weighing, dict[str, Weighed]()

    def enter(one: Weighed) -> Hypothesis:
        hypothesis = replace(one.hypothesis, name=_free_name(one.hypothesis, weighed))
        weighed[hypothesis.name] = one._replace(hypothesis=hypothesis)
        return hypothesis

    for hypothesis in [weighing.baseline, *stated]:
        enter(weighing.weigh(weighing.score(hypothesis)))
    found = Miners(job.mining, job.seed, job.budget, weighing.weigh_mined)
    found.run(job.miners)
    mined, explanations = list(map(enter, found.kept)), {}
    if explains:
        # One miner's own rows say what its terms would.
        combines = len(job.miners) > 1 or bool(found.feature_sources)
        questions = [job.next_state, *([job.asked] if job.asked else [])]
        questions += job.unasked() if target is None else []
        discovery, *others = job.discover(found, mined, questions, combines=combines)
        explanations["next"] = explanation = job.tested(discovery, None)
        for question, other in zip(questions[1:], others, strict=True):
            assert question.target is not None
            if question is job.asked:
                tested = job.tested(other, question.target)
                explanations = {question.target.key: tested} | explanations
            else:
                with suppress(InputError):  # The test part may have nothing to say of it.
                    explanations[question.target.key] = job.tested(other, question.target)
        wholes = [explanation.hypothesis] if explanation.rows and combines else []
        if model := discovery.combination:
            wholes.append(as_hypothesis("combination", model, wording.combined(model)))
        with progress("Weighing the explanation"):
            for hypothesis in wholes:
                enter(weighing.weigh(weighing.score(hypothesis, is_new=True), explanation))
    by_name, outcome = ranked(weighed, weighing.holdout, explanations)
    curves = {name: one.measures.curve for name, one in weighed.items()}
    return Result(by_name, curves, job.run(found), outcome)


def explain(
    data: AnyData,
    target: Target | NextState | None = None,
    test: AnyData | None = None,
    max_effects: int = MAX_EFFECTS,
    seed: int = 0,
    miners: Iterable[str | Miner] | None = None,
    *,
    known: str | Iterable[str] = (),
    budget: Budget | None = None,
    client: Any = None,
) -> Explanation:
    """Say in a few sentences what a target depends on, and test each on unseen units.

    Parameters
    ----------
    data : Sequences or a scan
        What to explain. Half of its units are searched, and the others judge.
    target : optional
        One of `seqmine.targets`; by default the next state.
    test : Sequences or a scan, optional
        All of `data` is then searched, and this judges.
    max_effects : int
        The most rows.
    seed : int
        Fixes the split and every random choice.
    miners : list of str or Miner, optional
        Whose terms the conditions may use. By default, all that are installed.
    known : str or list of str
        Attributes that are known from a sequence's start, and so are never set aside as hindsight.
    budget : Budget, optional
        How much each miner may search and propose.
    client : dask.distributed.Client, optional
        Its workers then hold and mine the data.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> import seqmine as sm
    >>> found = explain(sm.Sequences.from_lists(["abx", "cby"] * 40), miners=["history"])
    >>> found.table()["verdict"].to_list()
    ['confirmed']
    """
    max_effects = whole_number("max_effects", max_effects, 1)
    job = _Job.of(data, miners, test, seed, budget, client, target, known)
    found = Miners(job.mining, job.seed, job.budget, job.weighing.checked)
    found.run(job.miners, terms_only=True)
    question = (job.asked or job.next_state)._replace(max_effects=max_effects)
    [discovery] = job.discover(found, found.kept, [question], combines=False)
    explanation = job.tested(discovery, question.target)
    remarks = (*explanation.remarks, *wording.of_run(job.run(found)))
    return replace(explanation, remarks=remarks, intro=Intro.of(job.weighing.holdout.data))


class _Question(NamedTuple):
    """A target that is fitted on the mining part, and its rates after each state there."""

    target: Target | None
    chain: Estimate
    max_effects: int = MAX_EFFECTS
    most_steps: float = math.inf

    @classmethod
    def of(cls, target: Target, holdout: Holdout) -> _Question:
        assert holdout.unscreened is not None
        target = target.watching(holdout.data).fitted(holdout.unscreened)
        return cls(target, estimate(holdout.unscreened, target=target))


@dataclass(frozen=True)
class _Job:
    miners: list[str | Miner]
    mining: Data
    chain: Estimate
    weighing: Weighing
    seed: int
    budget: Budget
    asked: _Question | None

    @classmethod
    def of(
        cls,
        data: AnyData,
        miners: Iterable[str | Miner] | None,
        test: AnyData | None,
        seed: int,
        budget: Budget | None,
        client: Any,
        target: Target | NextState | None,
        known: str | Iterable[str],
        stated: Iterable[Hypothesis] = (),
    ) -> _Job:
        chosen, seed, data = chosen_miners(miners), whole_number("seed", seed), placed(data, client)
        named = [name for miner in chosen for name in getattr(miner, "attributes", None) or ()]
        named += known_attributes(data, known)
        test = None if test is None else beside(data, test, "test")
        if (target := as_target(target)) is not None:
            target = target.unwatched().watching(data)
        holdout, asked = Holdout.of(data, test, seed, named).without_seen(stated), None
        if target is not None:
            asked = _Question.of(target, holdout)
            assert asked.target is not None
            holdout = holdout.setting_aside(asked.target.forbidden(data))
        assert holdout.mining is not None
        chain, kappas = estimate(holdout.mining), default_kappas(len(holdout.test.alphabet))
        baseline = Hypothesis(BASELINE, chain, description="a first-order chain")
        weighing = Weighing(holdout, baseline, kappas, seed)
        return cls(chosen, holdout.mining, chain, weighing, seed, budget or Budget(), asked)

    @property
    def next_state(self) -> _Question:
        return _Question(None, self.chain)

    def unasked(self) -> list[_Question]:
        """Why sequences stop, and what makes steps slow, where the data can say."""
        questions = []
        for target in (stop(), wait()):
            with suppress(InputError):
                question = _Question.of(target, self.weighing.holdout)
                steps = _BRIEF_STEPS * max(self.budget.effort, 1)
                questions.append(question._replace(max_effects=_BRIEF_EFFECTS, most_steps=steps))
        return questions

    def discover(
        self, found: Miners, mined: list[Hypothesis], questions: list[_Question], *, combines: bool
    ) -> list[Discovery]:
        holdout = self.weighing.holdout
        mining, hidden = self.mining, tuple[str, ...]()
        if self.asked and holdout.unscreened is not None:  # An outcome's column gives the labels.
            mining, hidden = holdout.unscreened, tuple(holdout.set_aside)
        if combines:  # A ranking goes on without an attribute that the test data lacks.
            hidden += tuple(a for a in self.mining.attributes if a not in holdout.test.attributes)
        first, *others = (
            Plan(
                chain,
                found.feature_sources,
                mined,
                most,
                combines and not target,
                target,
                hidden,
                steps,
            )
            for target, chain, most, steps in questions
        )
        with progress("Explaining"):
            return first.discover(
                mining, self.budget.effort, generator(self.seed, "effects"), others
            )

    def tested(self, discovery: Discovery, target: Target | None) -> Explanation:
        with progress("Testing the explanation"):
            free = target and target.unwatched()
            return self.weighing.explanation(discovery.model, free, discovery.found)

    def run(self, found: Miners) -> Run:
        holdout = self.weighing.holdout
        return Run(
            "explore",
            self.seed,
            Size.of(holdout.test),
            Size.of(self.mining),
            holdout.split,
            tuple(holdout.set_aside),
            tuple(found.reports),
            options=asdict(self.budget),
            reasons=holdout.set_aside,
            seen_transitions=holdout.n_seen,
            outcomes=() if self.asked else _outcomes(holdout),
            weight=holdout.test.weight or "",
        )


def _outcomes(holdout: Holdout) -> tuple[str, ...]:
    """The attributes of sequences that were set aside as hindsight."""
    names = [name for name, why in holdout.set_aside.items() if may_be_outcome(why)]
    if not names:
        return ()
    return fitting_sample(holdout.data).map(explainable, names).only()


def _free_name(hypothesis: Hypothesis, taken: Container[str]) -> str:
    if hypothesis.name not in taken:
        return hypothesis.name
    suffixes = (f"{hypothesis.miner} {n}" if n > 1 else hypothesis.miner for n in count(1))
    return next(name for s in suffixes if (name := f"{hypothesis.name} ({s})") not in taken)
