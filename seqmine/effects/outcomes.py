"""What is counted by sequence, where all of a sequence's steps share one outcome."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from seqmine.data import Alphabet, Sequences, pack, starts_of_runs
from seqmine.evidence import Target, register
from seqmine.evidence.gains import Score
from seqmine.evidence.steps import Steps

_MOST_STEPS = 100  # that an AUC is given for
_FEWEST = 5  # sequences with an outcome, and without it, for an AUC


class Entries(NamedTuple):
    """The sequences in which a condition comes to hold, beside comparable ones where it hasn't."""

    steps: np.ndarray  # the first such step of each sequence that has comparable ones
    n_unmatched: int  # the sequences that have none, and are in neither rate
    observed: float
    comparable: float
    score: Score
    std_error: float  # of the difference of the two rates
    is_step_alone: bool  # The condition only says how far a sequence has come.


def _counts_before(flags: np.ndarray, sequence: np.ndarray) -> np.ndarray:
    """Per step, how many earlier steps of its sequence are flagged."""
    before, firsts = np.cumsum(flags) - flags, starts_of_runs(sequence)
    return np.asarray(before - before[firsts][np.cumsum(firsts) - 1])


def entries(
    inside: np.ndarray,
    came: np.ndarray,
    above: np.ndarray,
    sequence: np.ndarray,
    unit: np.ndarray,
    weight: np.ndarray | None = None,
) -> Entries:
    """Compare each sequence, at the first of these steps that is `inside`, with those like it.

    Those have come as far, haven't been inside yet, and have the same code in `above`. All that is
    known at that step, so a long sequence gains nothing from its many chances to be inside. The
    score is Mantel and Haenszel's, clustered by `unit`. `weight` has that of each step's sequence.
    """
    at_risk = _counts_before(inside, sequence) == 0
    position = _counts_before(np.ones(len(inside), bool), sequence)[at_risk]
    x, y, above, unit = inside[at_risk], came[at_risk].astype(float), above[at_risk], unit[at_risk]
    w = np.ones(len(x)) if weight is None else weight[at_risk]
    stratum = np.unique(pack(position, above, int(above.max()) + 1), return_inverse=True)[1]
    is_step_alone = bool(2 * np.count_nonzero(np.bincount(stratum, ~x)[stratum[x]]) < x.sum())
    stratum = above if is_step_alone else stratum
    sizes, sum_w, sum_x, sum_y = (np.bincount(stratum, v)[stratum] for v in (None, w, w * x, w * y))
    mean_x, mean_y = sum_x / sum_w, sum_y / sum_w
    pull = w * (x - mean_x)
    variances = pull**2 * mean_y * (1 - mean_y) * sizes / np.maximum(sizes - 1, 1)
    totals, informations = (np.bincount(unit, v) for v in (pull * (y - mean_y), variances))
    total, information = float(totals.sum()), float(informations.sum())
    spread = Score.spread_of(totals, informations, total, information)
    score = Score(total, information, spread, len(np.unique(unit[x])))
    others, hits = (np.bincount(stratum, w * values)[stratum[x]] for values in (~x, ~x * y))
    matched = others > 0 if others.any() else np.ones(len(hits), bool)
    comparable = np.divide(hits, others, out=y[x], where=others > 0)[matched]
    steps = np.flatnonzero(at_risk & inside)[matched]
    error = score.std_error / max(float(pull @ (x - mean_x)), 1e-9)
    rates = (float(np.average(v, weights=w[x][matched])) for v in (came[steps], comparable))
    return Entries(
        steps, int((~matched).sum()), next(rates), next(rates), score, error, is_step_alone
    )


def tells_time_left(inside: np.ndarray, scope: np.ndarray, used: np.ndarray | None) -> bool:
    """Whether the steps `inside` are just those of the `scope` in one stretch of a window."""
    if used is None or not inside.any() or not (rest := used[scope & ~inside]).size:
        return False
    return not ((rest >= used[inside].min()) & (rest <= used[inside].max())).any()


def _told(labels: Alphabet) -> range:
    """Of two labels, the first is only the other's opposite."""
    return range(len(labels) == 2, len(labels))


@register("effects.outlook")
@dataclass(frozen=True, eq=False)
class Outlook:
    """How an outcome looks along the way. Each array has a column per label."""

    labels: Alphabet
    states: tuple[str, ...]
    visitors: np.ndarray  # per state, the sequences that have it before their outcome
    under_way: np.ndarray  # per step, the test part's sequences whose outcome is still to come
    areas: np.ndarray  # per step, the area under the ROC curve among those
    # With weights: like `visitors`, with each sequence counted by its weight.
    weighed: np.ndarray | None = field(default=None, metadata={"added": True})
    overall: np.ndarray | None = field(default=None, metadata={"added": True})  # the labels' shares

    def risks(self) -> pl.DataFrame:
        sizes = self.visitors.sum(axis=1)
        sums = self.visitors if self.weighed is None else self.weighed
        rows = [
            (state, self.labels.texts[label], int(size), own[label] / own.sum())
            for label in _told(self.labels)
            for state, size, own in zip(self.states, sizes, sums, strict=True)
        ]
        schema = {
            "state": pl.String,
            "outcome": pl.String,
            "sequences": pl.Int64,
            "rate": pl.Float64,
        }
        table = pl.DataFrame(rows, schema, orient="row")
        return table.sort("outcome", "rate", "state", descending=[False, True, False])

    def aucs(self, fewest: int = _FEWEST) -> pl.DataFrame:
        rows = [
            (step + 1, self.labels.texts[label], int(counts.sum()), self.areas[step, label])
            for label in _told(self.labels)
            for step, counts in enumerate(self.under_way)
            if min(counts[label], counts.sum() - counts[label]) >= fewest
        ]
        schema = {"step": pl.Int64, "outcome": pl.String, "sequences": pl.Int64, "auc": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")


def visitors(part: Sequences, target: Target) -> np.ndarray:
    """States × labels: the sequences that have the state among their steps; then their weights.

    A last row has all sequences.
    """
    steps, n = Steps.labelled(part, target), len(part.alphabet)
    firsts = np.unique(pack(steps.sequence, steps.source, n), return_index=True)[1]
    starts, shape = np.flatnonzero(starts_of_runs(steps.sequence)), (n + 1, len(target.labels))
    rows, counted = (
        np.append(steps.source[firsts], np.full(len(starts), n)),
        np.append(firsts, starts),
    )
    cells = pack(rows, steps.label[counted], shape[1])
    weights = None, part.weights[steps.sequence[counted]]
    return np.array([np.bincount(cells, w, shape[0] * shape[1]).reshape(shape) for w in weights])


def areas_by_step(steps: Steps, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions × labels: the sequences, and the AUC of these probabilities among them."""
    position = steps.event - steps.data.offsets[steps.sequence]
    early = position < _MOST_STEPS
    position, label, width = position[early], steps.label[early], p.shape[1]
    n = int(position.max(initial=0)) + 1
    counts = np.bincount(pack(position, label, width), minlength=n * width).reshape(n, width)
    areas, weight = np.zeros(counts.shape), steps.data.weights[steps.sequence[early]]
    for column in range(width):
        # Rounded, so that equal probabilities tie whatever the order of their factors.
        levels, level = np.unique_inverse(p[early, column].astype(float).round(6))
        keys, tie = np.unique_inverse(pack(position, level, len(levels)))
        own, others = (np.bincount(tie, weight * ((label == column) == y)) for y in (True, False))
        at = keys // len(levels)
        all_own, all_others = np.bincount(at, own, n), np.bincount(at, others, n)
        lower = np.cumsum(others) - others / 2 - (np.cumsum(all_others) - all_others)[at]
        pairs = all_own * all_others
        np.divide(np.bincount(at, own * lower, n), pairs, out=areas[:, column], where=pairs > 0)
    return counts, areas
