"""Do the findings add up? Combine those of different miners into one hypothesis."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from seqmine.data import Data, Sequences
from seqmine.evidence import Estimate, Grouping, Hypothesis
from seqmine.evidence.estimator import fit
from seqmine.evidence.nesting import Layers, Nested, Stack
from seqmine.evidence.scoring import Scoring
from seqmine.evidence.verdicts import MIN_LOG_BAYES_FACTOR
from seqmine.mining import sampled
from seqmine.runtime import Parts, parallel_map
from seqmine.workbench.runs import Part
from seqmine.workbench.trial import Trial

COMBINED = "combined"
SAMPLE_EVENTS = 200_000
_CANDIDATES_PER_MINER = 4
_LEAST_SHARE = 0.02  # of the evidence so far, for a part to be worth its words


def choose_parts(
    mining: Data, chain: Estimate, mined: Iterable[Hypothesis], rng: np.random.Generator
) -> list[Hypothesis]:
    """Greedily, at most one hypothesis of each miner, by the evidence that it adds."""
    by_miner: dict[str | None, list[Hypothesis]] = {}
    for hypothesis in mined:
        if hypothesis.groups is not None:
            by_miner.setdefault(hypothesis.miner, []).append(hypothesis)
    if len(by_miner) < 2:
        return []
    candidates = [h for found in by_miner.values() for h in _most_promising(found)]
    groupings, miners = [h.groups for h in candidates], [h.miner for h in candidates]
    chosen = sampled(mining, SAMPLE_EVENTS, rng).map(_greedy, chain, groupings, miners).only()
    return [candidates[index] for index in chosen] if len(chosen) > 1 else []


def _greedy(
    data: Sequences, chain: Estimate, groupings: list[Grouping], miners: list[str]
) -> list[int]:
    if not data.n_transitions:
        return []
    layers = [Layers.fitted(grouping, data) for grouping in groupings]
    stack, candidates, chosen = Stack.start(chain, data), list(range(len(layers))), []

    def refine(index: int) -> Stack:
        part, columns = layers[index]
        return stack.refined(columns, part.width)

    while candidates:
        tried = zip(candidates, list(parallel_map(refine, candidates)), strict=True)
        enough = stack.evidence + max(MIN_LOG_BAYES_FACTOR, _LEAST_SHARE * stack.evidence)
        useful = [(index, s) for index, s in tried if s.evidence >= enough]
        if not useful:
            break
        best, stack = max(useful, key=lambda pair: pair[1].evidence)
        chosen.append(best)
        candidates = [index for index, _ in useful if miners[index] != miners[best]]
    return chosen


def _most_promising(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """By their evidence on the mining part where that is known, and else in the miner's order."""
    ranked = sorted(hypotheses, key=lambda h: -getattr(h.beliefs, "evidence_gain", np.inf))
    return ranked[:_CANDIDATES_PER_MINER]


def combine(
    parts: Sequence[Hypothesis], mining: Data, trial: Trial
) -> tuple[Scoring, tuple[Part, ...]]:
    """The product of the parts' groups, fitted on the mining part, and what each part adds."""
    tree, cells = Nested.of([part.groups for part in parts], mining)
    beliefs = fit(mining, cells, range(len(tree.parents)), tree.parents)
    whole = Hypothesis("combination", beliefs, tree, miner=COMBINED)
    scoring = Scoring.of(whole, trial.baseline.data)

    def sums(n_parts: int) -> Parts[np.ndarray]:
        """Of the predictions with the first few parts."""
        some = scoring
        if n_parts < len(parts):
            depth = tree.part_of_level.index(n_parts)
            fewer = replace(beliefs, levels=tuple(v for v in beliefs.levels if v.depth <= depth))
            some = Scoring.of(replace(whole, beliefs=fewer), scoring.data, scoring.groups)
        return trial.sums(some.log_predictions()).kept()

    steps = pairwise([trial.baseline_sums, *map(sums, range(1, len(parts) + 1))])
    gains = (trial.gain(after, before) for before, after in steps)
    added = tuple(map(Part, (part.name for part in parts), gains))
    words = "; ".join(f"{part.hypothesis} ({part.gain.bits:+.2g})" for part in added)
    described = f"together, with the bits that each adds: {words}"
    scoring.hypothesis = replace(whole, description=described)
    return scoring, added
