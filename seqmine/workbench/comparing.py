"""Rank the user's own hypotheses."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from seqmine.data import AnyData, Partitioned, placed
from seqmine.errors import unknown, whole_number
from seqmine.evidence import Belief, Hypothesis, beliefs
from seqmine.evidence.curves import Curve, checked_kappas
from seqmine.evidence.overlap import overlaps
from seqmine.evidence.pinning import pinned
from seqmine.evidence.scoring import Scoring
from seqmine.evidence.verdicts import BASELINE, Finding, judge
from seqmine.runtime import progress
from seqmine.workbench.details import Card, Details, Overview
from seqmine.workbench.result import Result
from seqmine.workbench.runs import Run, Size
from seqmine.workbench.trial import Trial, listed, refuse_reserved_name


def compare(
    data: AnyData,
    hypotheses: Iterable[Hypothesis],
    kappas: Iterable[float] | None = None,
    baseline: Hypothesis | Belief | str | None = None,
    seed: int = 0,
    *,
    client: Any = None,
) -> Result:
    """Weigh hypotheses on all of `data`, which should have had no part in making them.

    `kappas` is the grid of concentrations. `baseline` is a hypothesis, a belief, or the name of
    one of the hypotheses; by default it is the one named `baseline`, as in a saved run, or else
    the uniform belief over all states. With a Dask `client`, its workers hold and count the data.
    """
    base, rivals = _with_baseline(listed(hypotheses), baseline)
    seed, data = whole_number("seed", seed), placed(data, client)
    data.require_transitions("Comparing hypotheses")
    grid = checked_kappas(kappas, len(data.alphabet))
    scorings, curves = {}, {}
    with progress("Weighing hypotheses", 1 + len(rivals)) as advance:
        for hypothesis in [base, *rivals]:
            scoring = scorings[hypothesis.name] = Scoring.of(
                pinned(hypothesis, data.alphabet), data
            )
            trial = Trial(scorings[BASELINE], grid, seed)
            curves[hypothesis.name] = trial.curve(scoring)
            advance()
    run = Run("compare", seed, test=Size.of(data))
    by_name = {name: scoring.hypothesis for name, scoring in scorings.items()}
    result = Result(
        by_name, curves, run, partial(_rank, trial, scorings, curves), partial(_detail, scorings)
    )
    return result.settled() if isinstance(data, Partitioned) else result


def _with_baseline(
    hypotheses: list[Hypothesis], baseline: Hypothesis | Belief | str | None
) -> tuple[Hypothesis, list[Hypothesis]]:
    """The baseline under its reserved name, and the other hypotheses."""
    by_name = {hypothesis.name: hypothesis for hypothesis in hypotheses}
    if baseline is None:
        baseline = by_name.get(BASELINE)
    elif isinstance(baseline, str):
        if baseline not in by_name:
            raise unknown("hypothesis", baseline, by_name, where="baseline")
        baseline = by_name[baseline]
    rivals = [hypothesis for hypothesis in hypotheses if hypothesis is not baseline]
    refuse_reserved_name(rivals)
    if baseline is None:
        return Hypothesis(BASELINE, beliefs.uniform(), description="the uniform belief"), rivals
    if not isinstance(baseline, Hypothesis):
        return Hypothesis(BASELINE, baseline, description="the given baseline"), rivals
    words = f"“{baseline.name}”" if baseline.name != BASELINE else baseline.description
    return replace(baseline, name=BASELINE, description=words or "the given baseline"), rivals


def _rank(
    trial: Trial, scorings: Mapping[str, Scoring], curves: Mapping[str, Curve]
) -> list[Finding]:
    measures = {}
    for name, scoring in scorings.items():
        sketches = [sketch for part in scoring.hypothesis.parts for sketch in part.fitted_on]
        in_sample = any(overlaps(sketch, scoring.data) for sketch in sketches)
        measures[name] = trial.measure(scoring, curves[name], in_sample=in_sample)
    return judge(measures)


def _detail(scorings: Mapping[str, Scoring], _: Result) -> Details:
    cards = {name: Card.of(s.hypothesis, s.data, s.groups) for name, s in scorings.items()}
    overview = Overview.of(scorings[BASELINE].data)
    return Details(overview, None, {name: card for name, card in cards.items() if card}, {})
