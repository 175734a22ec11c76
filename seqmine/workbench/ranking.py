"""From weighed hypotheses to verdicts, sentences and the details of a result."""

from collections.abc import Mapping
from dataclasses import replace

from seqmine.effects.explaining import COMBINED
from seqmine.effects.explanation import Explanation
from seqmine.evidence import Hypothesis
from seqmine.evidence.beliefs.stepwise import StepBelief
from seqmine.evidence.boundaries import Boundaries
from seqmine.evidence.overlap import sketch
from seqmine.evidence.quotes import Record
from seqmine.evidence.verdicts import BASELINE, Finding, judge
from seqmine.workbench.descriptions import described
from seqmine.workbench.details import Change, Details, Overview
from seqmine.workbench.holdout import Holdout
from seqmine.workbench.portrait import Portrait
from seqmine.workbench.result import Outcome
from seqmine.workbench.weighing import Weighed


def ranked(
    weighed: Mapping[str, Weighed], holdout: Holdout, explanations: Mapping[str, Explanation]
) -> tuple[dict[str, Hypothesis], Outcome]:
    """The hypotheses with their sentences, and their findings."""
    findings = {f.name: f for f in judge({name: w.measures for name, w in weighed.items()})}
    hypotheses = {name: w.hypothesis for name, w in weighed.items()}
    changes: list[Change] = []
    for name, finding in findings.items():
        if hypotheses[name].miner is not None and not isinstance(
            hypotheses[name].beliefs, StepBelief
        ):
            hypotheses[name], some = described(weighed[name], finding.verdict, sketch(holdout.test))
            changes += some
    if explanations:
        record = Record("", (), sketch(holdout.test), explanations)
        hypotheses[BASELINE] = replace(hypotheses[BASELINE], record=record)
    is_given = holdout.split == "given"
    details = Details(
        Overview.of(holdout.data),
        Overview.of(holdout.whole) if is_given else None,
        {
            name: one.card
            for name, one in weighed.items()
            if one.card and (findings[name].verdict == "confirmed" or not one.is_new)
        },
        _repeats(hypotheses, findings),
        Boundaries.of(holdout.test if holdout.mining is None else holdout.mining),
        {name: one.prediction for name, one in weighed.items()},
        tuple(changes),
        Portrait.of(holdout.data) if explanations else None,
    )
    return hypotheses, Outcome(findings, details)


def _repeats(
    hypotheses: Mapping[str, Hypothesis], findings: Mapping[str, Finding]
) -> dict[str, str]:
    """For each mined finding that repeats a better one, the name of that one.

    It does if it has the same figures, as when two miners find one split. A confirmed one also
    does if it quotes the same step, or is a version that is limited to some sources.
    """
    leaders: dict[object, str] = {}
    repeats = {}
    for name, finding in findings.items():
        groups, record = hypotheses[name].groups, hypotheses[name].record
        keys: list[object] = []
        if hypotheses[name].miner not in (None, COMBINED) and finding.gain.bits:
            figures = finding.log_bayes_factor, finding.gain.bits
            keys.append((finding.verdict, *(f"{figure:.6g}" for figure in figures)))
        if finding.verdict == "confirmed" and record is not None:
            keys.append(id(getattr(groups, "grouping", groups)))
            keys += [(quote.source, quote.target) for quote in record.quotes[:1]]
        leader = next((leaders[key] for key in keys if key in leaders), name)
        leaders = dict.fromkeys(keys, leader) | leaders
        if leader != name:
            repeats[name] = leader
    return repeats
