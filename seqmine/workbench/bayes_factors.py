"""Read Bayes factors: how strong they are, and where the order of hypotheses depends on κ."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from seqmine.workbench.result import Result

# Kass and Raftery (1995) grade 2 ln BF at 2, 6 and 10.
_GRADES = ((5.0, "very strong"), (3.0, "strong"), (1.0, "positive"))
_MOST_SAID = 4


def kass_raftery(log_bayes_factor: float, error: float = 0.0) -> str:
    """The strength of a Bayes factor in words, after taking off twice its sampling error.

    >>> kass_raftery(4.0), kass_raftery(-12.0), kass_raftery(0.5)
    ('strong', 'very strong against', 'bare mention')
    """
    for least, words in _GRADES:
        if abs(log_bayes_factor) - 2 * error >= least:
            return words if log_bayes_factor > 0 else f"{words} against"
    return "bare mention"


class Lead(NamedTuple):
    """A hypothesis that has more evidence than its rival at the κ from `low` to `high`."""

    hypothesis: str
    low: float
    high: float


def _leads(result: Result, first: str, second: str) -> Iterator[Lead]:
    a, b = result.evidence[first], result.evidence[second]
    difference = a.log_evidence - b.log_evidence
    noise = 2 * np.nan_to_num(np.hypot(a.std_error, b.std_error))
    clear = (np.abs(difference) - noise >= _GRADES[-1][0]) & (a.kappas > 0)
    points = sorted(zip(a.kappas[clear].tolist(), difference[clear] > 0, strict=True))
    for ahead, run in groupby(points, key=lambda point: point[1]):
        kappas = [kappa for kappa, _ in run]
        yield Lead(first if ahead else second, kappas[0], kappas[-1])


def crossings(result: Result) -> list[list[Lead]]:
    """For each pair whose curves cross, best pair first, which of the two leads at which κ.

    A lead counts from 1 nat beyond twice the sampling error, and not at κ = 0, where no belief
    plays a part.
    """
    pairs = (list(_leads(result, *pair)) for pair in combinations(result.findings, 2))
    return [leads for leads in pairs if len(leads) > 1]


def _range(lead: Lead) -> str:
    low, high = (f"{k:,.0f}" if 100 <= k < 1e9 else f"{k:.3g}" for k in (lead.low, lead.high))
    return f"κ = {low}" if low == high else f"κ = {low} to {high}"


def dependence_on_kappa(result: Result) -> list[str]:
    """Lines that say where the order by evidence depends on κ."""
    found = crossings(result)
    if not found:
        return ["The order by evidence doesn't depend on κ: no two curves clearly cross."]
    lines = ["The order by evidence depends on κ:"]
    for first, second, *later in found[:_MOST_SAID]:
        turns = [f"“{first.hypothesis}” leads at {_range(first)}"]
        turns += [f"“{lead.hypothesis}” at {_range(lead)}" for lead in (second, *later)]
        lines.append(f"  {', and '.join(turns)}.")
    if len(found) > _MOST_SAID:
        lines.append(f"  Pairs further down that cross: {len(found) - _MOST_SAID}.")
    return lines
