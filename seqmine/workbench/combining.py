"""Do the findings add up? Combine those of different miners into one hypothesis."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from seqmine.data import Sequences
from seqmine.evidence import Estimate, Hypothesis
from seqmine.evidence.cells import count_assigned
from seqmine.evidence.estimator import fit
from seqmine.evidence.nesting import Layers, Nested, Stack
from seqmine.evidence.scoring import Scoring
from seqmine.evidence.verdicts import MIN_LOG_BAYES_FACTOR
from seqmine.mining import sample
from seqmine.runtime import parallel_map
from seqmine.workbench.runs import Part
from seqmine.workbench.trial import Trial

COMBINED = "combined"
SAMPLE_EVENTS = 200_000
_CANDIDATES_PER_MINER = 4
_LEAST_SHARE = 0.02  # of the evidence so far, for a part to be worth its words


def choose_parts(
    mining: Sequences, chain: Estimate, mined: Iterable[Hypothesis], rng: np.random.Generator
) -> list[Hypothesis]:
    """Greedily, at most one hypothesis of each miner, by the evidence that it adds."""
    by_miner: dict[str | None, list[Hypothesis]] = {}
    for hypothesis in mined:
        if hypothesis.groups is not None:
            by_miner.setdefault(hypothesis.miner, []).append(hypothesis)
    data = sample(mining, SAMPLE_EVENTS, rng)
    if len(by_miner) < 2 or not data.n_transitions:
        return []
    candidates = [h for found in by_miner.values() for h in _most_promising(found)]
    layers = {h.name: Layers.fitted(h.groups, data) for h in candidates}
    stack, chosen = Stack.start(chain, data), []

    def refine(hypothesis: Hypothesis) -> Stack:
        part, columns = layers[hypothesis.name]
        return stack.refined(columns, part.width)

    while candidates:
        tried = zip(candidates, list(parallel_map(refine, candidates)), strict=True)
        enough = stack.evidence + max(MIN_LOG_BAYES_FACTOR, _LEAST_SHARE * stack.evidence)
        useful = [(h, s) for h, s in tried if s.evidence >= enough]
        if not useful:
            break
        best, stack = max(useful, key=lambda pair: pair[1].evidence)
        chosen.append(best)
        candidates = [h for h, _ in useful if h.miner != best.miner]
    return chosen if len(chosen) > 1 else []


def _most_promising(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """By their evidence on the mining part where that is known, and else in the miner's order."""
    ranked = sorted(hypotheses, key=lambda h: -getattr(h.beliefs, "evidence_gain", np.inf))
    return ranked[:_CANDIDATES_PER_MINER]


def combine(
    parts: Sequence[Hypothesis], mining: Sequences, trial: Trial
) -> tuple[Scoring, tuple[Part, ...]]:
    """The product of the parts' groups, fitted on the mining part, and what each part adds."""
    tree, groups = Nested.of([part.groups for part in parts], mining)
    beliefs = fit(mining, count_assigned(mining, groups), groups.labels, tree.parents)
    whole = Hypothesis("combination", beliefs, tree, miner=COMBINED)
    scoring = Scoring.of(whole, trial.baseline.data)

    def predictions(n_parts: int) -> np.ndarray:
        if n_parts in (0, len(parts)):
            return (scoring if n_parts else trial.baseline).log_predictions()
        depth = tree.part_of_level.index(n_parts)
        fewer = replace(beliefs, levels=tuple(v for v in beliefs.levels if v.depth <= depth))
        return replace(scoring, hypothesis=replace(whole, beliefs=fewer)).log_predictions()

    steps = zip(parts, pairwise(map(predictions, range(len(parts) + 1))), strict=True)
    added = tuple(Part(h.name, trial.clusters.gain(after - before)) for h, (before, after) in steps)
    words = "; ".join(f"{part.hypothesis} ({part.gain.bits:+.2g})" for part in added)
    described = replace(whole, description=f"together, with the bits that each adds: {words}")
    return replace(scoring, hypothesis=described), added
