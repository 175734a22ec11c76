"""The estimator that all miners share, so that a ranking compares findings and not smoothing.

A group's row shrinks toward its parent's row, that toward the pooled first-order row, that toward
the states' frequencies, and those toward the uniform: p = (n + α·p_above) / (N + α). Each level's
strength α is chosen by evidence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from seqmine.data import Alphabet, AnyData, Data, Label, placed
from seqmine.errors import InputError
from seqmine.evidence.assigning import Assigned
from seqmine.evidence.beliefs.base import Term, Weights
from seqmine.evidence.beliefs.basic import codes_in
from seqmine.evidence.beliefs.belief import Belief
from seqmine.evidence.beliefs.weights import Even, Sparse
from seqmine.evidence.cells import Cells, gather
from seqmine.evidence.dirichlet import log_rising
from seqmine.evidence.groups.basic import as_grouping
from seqmine.evidence.kinds import register
from seqmine.evidence.overlap import Fitted, sketch
from seqmine.evidence.steps import Question, Target

_STRENGTHS = 10.0 ** (np.arange(-6, 22) / 3)  # Evidence is flat within such a step, a factor of 2.
# Shares of the parent's row. Above the first, a row is mostly compared with itself, so it has no
# say in the strength. Above the second, it adds too little to its parent to be worth keeping.
_VOTING, _NEARLY_ALL = 0.67, 0.9
_DISCOUNTS = (0.25, 0.5, 0.75, 0.9, 1.0)  # Pitman-Yor's; at 1, a label seen once counts as unseen
# Shrinking groups a little too much costs next to no gain, and makes the gain much surer.
_SLACK = 2.5  # nats
_FREQUENCIES, _POOLED = -1, 0  # the depths above the groups, whose own depths start at 1


@register("estimate.level")
@dataclass(frozen=True, eq=False)
class Level:
    """The counts at one depth, and the evidence, in nats, that they add to the level above."""

    depth: int
    cells: Cells
    strength: float
    evidence: float


class LevelCounts(NamedTuple):
    """Per queried cell: its count and its row's in one level, and their places there, or -1."""

    hits: np.ndarray
    totals: np.ndarray
    cell: np.ndarray
    row: np.ndarray
    strength: float

    def toward(self, phi: np.ndarray, firmness: float = 1.0) -> np.ndarray:
        """The counts, shrunk toward `phi` with `firmness` times the level's strength."""
        strength = firmness * self.strength
        return (self.hits + strength * phi) / (self.totals + strength)


@register("estimate")
@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Belief):
    """Fitted beliefs for all the groups of a grouping. Without groups, it is the pooled belief."""

    states: Alphabet
    groups: Alphabet
    parents: np.ndarray
    levels: tuple[Level, ...]
    sketch: Fitted
    targets: Alphabet | None = None  # the labels that it predicts, unless these are the states

    @classmethod
    def uniform(cls, states: Alphabet, targets: Alphabet) -> Estimate:
        """The belief that has seen nothing."""
        return cls(states, Alphabet(()), np.empty(0, np.int32), (), np.empty(0, np.uint64), targets)

    def __repr__(self) -> str:
        return f"<Belief fitted for {len(self.groups):,} groups and {len(self.states):,} states>"

    @property
    def fitted_on(self) -> tuple[Fitted, ...]:
        return (self.sketch,)

    @property
    def evidence_gain(self) -> float:
        """The nats of evidence that the groups add to the pooled rows, on the fitted data."""
        return sum(level.evidence for level in self.levels if level.depth > _POOLED)

    def weights(self, alphabet: Alphabet) -> Weights:
        if self.targets is not None:
            raise InputError("This belief was fitted for a target. Give the same target= here.")
        return _Pooled(self, alphabet)

    def probabilities(
        self,
        alphabet: Alphabet,
        labels: Sequence[Label],
        group: np.ndarray,
        source: np.ndarray,
        target: np.ndarray,
    ) -> np.ndarray:
        """φ at cells whose groups index `labels` and whose states index `alphabet`.

        An unseen group or source backs off to the level above. Counts of targets that `alphabet`
        lacks are left out, so that each row sums to 1 over it.
        """
        phi = np.full(len(source), 1 / len(self.targets or alphabet))
        for level in self.counts_at(alphabet, labels, group, source, target):
            phi = level.toward(phi)
        return phi

    def counts_at(
        self,
        alphabet: Alphabet,
        labels: Sequence[Label],
        group: np.ndarray,
        source: np.ndarray,
        target: np.ndarray,
        *,
        only_groups: bool = False,
    ) -> Iterator[LevelCounts]:
        """What each level has counted of these cells and their rows, from the top down."""
        own = self.states.encode(alphabet.labels)
        if self.targets is None:
            present = codes_in(alphabet, self.states.labels) >= 0
            source, target = own[source], own[target]
        else:
            source, present = own[source], np.ones(len(self.targets), bool)
        n_codes, nothing = max(len(self.states), len(present)), np.zeros(len(source), np.int32)
        at_depth = ancestors(self.groups.encode(labels)[group], self.parents)
        for level in self.levels:
            groups = at_depth.get(level.depth) if level.depth > _POOLED else nothing
            if groups is not None and not (only_groups and level.depth <= _POOLED):
                cells = level.cells
                cells = cells if present.all() else cells.take(present[cells.target])
                sources = nothing if level.depth == _FREQUENCIES else source
                row, cell = cells.find(groups, sources, target, n_codes)
                hits, totals = np.append(cells.count, 0)[cell], np.append(cells.row_totals, 0)[row]
                yield LevelCounts(hits, totals, cell, row, level.strength)

    def pooled_rows(self, alphabet: Alphabet) -> tuple[Sparse, np.ndarray, np.ndarray]:
        """The first-order rows over these states, as own(s, y) + backoff(s) · frequency(y)."""
        above = replace(self, levels=tuple(x for x in self.levels if x.depth < _POOLED))
        labels = np.arange(len(self.targets or alphabet))
        zeros = np.zeros(len(labels), np.int32)
        frequencies = above.probabilities(alphabet, [object()], zeros, zeros, labels)
        n_codes, states = max(len(alphabet), len(labels)), np.arange(len(alphabet))
        level = next((x for x in self.levels if x.depth == _POOLED), None)
        if level is None:
            nothing = Sparse(n_codes, zeros[:0], zeros[:0], np.empty(0))
            return nothing, np.ones(len(alphabet)), frequencies
        codes, cells = alphabet.encode(self.states.labels), level.cells
        targets = codes[cells.target] if self.targets is None else cells.target
        counts = Sparse.summed(n_codes, codes[cells.source], targets, cells.count)
        scale = 1 / (counts.totals(states) + level.strength)
        own = replace(counts, values=counts.values * scale[counts.source])
        return own, level.strength * scale, frequencies


@dataclass(frozen=True, eq=False)
class _Pooled(Weights):
    fitted: Estimate
    alphabet: Alphabet

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        unseen = np.zeros(len(source), np.int32)
        return self.fitted.probabilities(self.alphabet, [object()], unseen, source, target)

    def totals(self, source: np.ndarray) -> np.ndarray:
        return np.ones(len(source))

    def terms(self, rows: np.ndarray) -> list[Term]:
        """A row is its own counts, plus the states' frequencies at the level's strength."""
        own, backoff, frequencies = self.fitted.pooled_rows(self.alphabet)
        return [Term((own,))] * bool(len(own.values)) + [Term((), backoff, frequencies)]

    def support(self) -> Weights:
        return Even(len(self.alphabet))


def depths_of(parents: np.ndarray) -> np.ndarray:
    """The depth of each group, followed by a 0 for the index -1."""
    depths = np.append(np.ones(len(parents), np.int32), np.int32(0))
    above = parents
    while (inside := above >= 0).any():
        depths[:-1] += inside
        above = np.where(inside, parents[above], -1)
    return depths


def ancestors(
    group: np.ndarray, parents: np.ndarray, depths: np.ndarray | None = None
) -> dict[int, np.ndarray]:
    """By depth, each group's ancestor (or itself) there, and -1 where the group lies higher."""
    depths, found = depths_of(parents) if depths is None else depths, {}
    for depth in range(int(depths[group].max(initial=0)), 0, -1):
        here = depths[group] == depth
        found[depth] = np.where(here, group, -1)
        group = np.where(here, parents[group], group)
    return found


class _Summed(NamedTuple):
    depth: int
    cells: Cells
    above: np.ndarray  # for each cell, its place in the level above


def _sum_upwards(cells: Cells, parents: np.ndarray, n_states: int) -> list[_Summed]:
    """The counts at each depth, each including those below it, from the frequencies down."""
    depth_of_cell = depths_of(parents)[cells.group]
    deepest = int(depth_of_cell.max())
    levels, below = [], cells.take(depth_of_cell == deepest)
    for depth in range(deepest, 0, -1):
        own = cells.take(depth_of_cell == depth - 1)
        summed, places = gather(
            np.concatenate([np.maximum(parents[below.group], 0), own.group]),
            np.concatenate([below.source, own.source]),
            np.concatenate([below.target, own.target]),
            n_states,
            np.concatenate([below.count, own.count]),
        )
        levels.append(_Summed(depth, below, places[: len(below)]))
        below = summed
    frequencies, places = gather(None, below.group, below.target, n_states, below.count)
    levels.append(_Summed(_POOLED, below, places))
    levels.append(_Summed(_FREQUENCIES, frequencies, np.zeros(len(frequencies), np.int32)))
    return levels[::-1]


def gains_by_strength(
    cells: Cells, prior: np.ndarray, strengths: np.ndarray = _STRENGTHS
) -> np.ndarray:
    """Each strength's evidence for these prior means, over that of α = ∞. It is a sum over rows."""
    totals, scales = cells.row_totals, 1 / strengths
    evidence = log_rising(prior, cells.count, strengths, 0, scales)
    evidence -= log_rising(np.ones(len(totals)), totals, strengths, 0, scales)
    return evidence - np.sum(cells.count * np.log(prior))


def chosen_strength(
    gains: np.ndarray, strengths: np.ndarray = _STRENGTHS, *, slack: float = 0.0
) -> tuple[float, float]:
    """The strength with the most evidence, and its gain.

    With `slack`, the highest strength that gives up at most that many nats, and half of the gain.
    """
    gain = float(gains.max())
    if gain <= 1e-6:
        return np.inf, 0.0
    return float(strengths[gains >= gain - min(slack, gain / 2)].max()), gain


def best_strength(
    cells: Cells, prior: np.ndarray, strengths: np.ndarray = _STRENGTHS, *, slack: float = 0.0
) -> tuple[float, float]:
    """The chosen strength for these cells and prior means, and its gain."""
    return chosen_strength(gains_by_strength(cells, prior, strengths), strengths, slack=slack)


def shrink(
    depth: int, cells: Cells, prior: np.ndarray, wider: np.ndarray
) -> tuple[Level | None, np.ndarray]:
    """One level, unless it adds nothing, and φ at its cells.

    `prior` and `wider` hold, per cell, φ and the row's total at the level above.
    """
    totals = cells.per_cell(cells.row_totals)
    # A row that makes up most of its parent agrees with it whatever the truth is. It would always
    # favour an endless strength, and hide a small group that differs, so it has no vote.
    votes, adds = totals <= _VOTING * wider, totals < _NEARLY_ALL * wider
    slack = _SLACK if depth > _POOLED else 0.0
    strength, evidence = best_strength(cells.take(votes), prior[votes], slack=slack)
    if strength == np.inf:
        return None, prior
    kept, others = cells.take(adds), adds & ~votes
    evidence += best_strength(cells.take(others), prior[others], np.array([strength]))[1]
    phi = prior.copy()
    phi[adds] = (kept.count + strength * prior[adds]) / (totals[adds] + strength)
    return Level(depth, kept, strength, evidence), phi


def _discounted(level: Level, n_labels: int) -> Level:
    """The frequencies, less a discount d that goes to all labels alike, if there is a long tail.

    One strength can't fit both a few common states and many rare ones. This is the Pitman-Yor
    estimate, p = (n − d + (α + d·T) / S) / (N + α) with T labels seen, where d and α predict each
    count best when it is left out.
    """
    counts, repeats = np.unique(level.cells.count.round(), return_counts=True)
    counts, repeats = counts[counts > 0], repeats[counts > 0]
    total, n_seen = counts @ repeats, repeats.sum()
    if not len(counts) or counts[0] > 1 or total < 2:
        return level

    def left_out(discount: float, strength: float) -> float:
        spare = (strength + discount * (n_seen - (counts == 1))) / n_labels
        p = (np.maximum(counts - 1 - discount, 0) + spare) / (total - 1 + strength)
        return float((counts * repeats) @ np.log(p))

    best = max(product(_DISCOUNTS, _STRENGTHS), key=lambda pair: left_out(*pair))
    if left_out(*best) < left_out(0, level.strength) + _SLACK:
        return level
    kept = np.maximum(level.cells.count - best[0], 0)
    strength = float(best[1] + level.cells.count.sum() - kept.sum())
    return replace(level, cells=replace(level.cells, count=kept), strength=strength)


def fit(
    data: Data | Question, cells: Cells, labels: Sequence[Label], parents: np.ndarray | None = None
) -> Estimate:
    """The estimate from the counts of `data` under groups with these labels and parents."""
    if parents is None:
        parents = np.full(len(labels), -1, np.int32)
    elif len(parents) < len(labels) or (parents >= np.arange(len(parents))).any():
        raise InputError("parents needs an entry for each group: an earlier group's number, or -1.")
    else:
        labels = range(len(parents))
    levels = []
    question = Question.of(data)
    n_labels = len(question.labels)
    phi, totals = np.array([1 / n_labels]), np.array([np.inf])
    for depth, summed, above in _sum_upwards(cells, parents, question.n_codes):
        level, phi = shrink(depth, summed, phi[above], totals[above])
        if level is not None and depth == _FREQUENCIES and not question.is_weighted:
            level = _discounted(level, n_labels)
            counts, strength = level.cells.count, level.strength
            phi = (counts + strength / n_labels) / (counts.sum() + strength)
        totals = summed.per_cell(summed.row_totals)
        if level is not None:
            levels.append(level)
    states, targets = question.data.alphabet, None if question.target is None else question.labels
    return Estimate(
        states, Alphabet(labels), parents, tuple(levels), sketch(question.data), targets
    )


def estimate(
    data: AnyData,
    grouping: Any = None,
    *,
    target: Target | None = None,
    weight: str | None = None,
    client: Any = None,
) -> Estimate:
    """Fit beliefs for all groups, backing off for groups and labels that `data` lacks.

    Parameters
    ----------
    data : Sequences or a scan
        What to learn from. Test the belief on other data.
    grouping : optional
        Anything that `Hypothesis` takes as `groups`. Without it, this is the first-order chain.
    target : seqmine.evidence.Target, optional
        What to predict, if not the next state.
    weight : str, optional
        The attribute that holds each sequence's weight. By default, the data's own weights.
    client : dask.distributed.Client, optional
        Its workers then hold and count the data.

    Returns
    -------
    Belief
        For `Hypothesis(name, estimate(data, grouping), groups=grouping)`.

    Examples
    --------
    >>> import seqmine as sm
    >>> estimate(sm.Sequences.from_lists(["abc", "acb"]), sm.groups.previous())
    <Belief fitted for 4 groups and 3 states>
    """
    data = placed(data, client)
    data = data if weight is None else data.with_weights(weight)
    if target is None:
        data.require_transitions("Estimating a belief")
    question = Question.of(data, target)
    grouping = None if grouping is None else as_grouping(grouping)
    groups = Assigned.of(grouping, question)
    return fit(question, groups.count(question), groups.labels, getattr(grouping, "parents", None))
