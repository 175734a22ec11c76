"""The methods of the MixedTrails and HypTrails papers, for reproducing their results.

`seqmine.compare` uses none of them. Each curve suits `plot_curves`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import Alphabet, AnyData, Sequences, in_memory
from seqmine.data.counting import offsets_of
from seqmine.data.weighting import unweighted
from seqmine.errors import InputError, whole_number
from seqmine.evidence.assigning import Assigned, count
from seqmine.evidence.beliefs import Belief, mixture
from seqmine.evidence.beliefs.sums import listed
from seqmine.evidence.beliefs.weights import Sparse
from seqmine.evidence.cells import gather
from seqmine.evidence.curves import Curve, checked_kappas
from seqmine.evidence.dirichlet import log_evidence
from seqmine.evidence.estimator import Estimate
from seqmine.evidence.groups.shuffling import shuffle
from seqmine.evidence.hypothesis import Hypothesis
from seqmine.evidence.plots import plot_curves
from seqmine.evidence.scoring import Scoring
from seqmine.plotting import legend
from seqmine.runtime import progress

__all__ = [
    "direct_sampling",
    "mixed",
    "plot_curves",
    "plot_with_controls",
    "roulette_curve",
    "shuffled_curve",
    "trial_roulette",
]

MOST_DENSE_STATES = 5000
_MOST_CHIPS = 10**15


def _loaded(data: AnyData, purpose: str) -> Sequences:
    found = unweighted(data, purpose)
    found.require_transitions(purpose)
    return found


def mixed(data: AnyData, hypothesis: Hypothesis, name: str | None = None) -> Hypothesis:
    """The hypothesis after the paper's mixing step, which blends the beliefs of uncertain groups.

    Group g gets Σ_h W(g, h)·φ_h, with W(g, h) = Σ γ_g·γ_h / Σ γ_g over the transitions of `data`.
    Fixed groups keep their beliefs.

    Parameters
    ----------
    data : Sequences
        The transitions to sum over.
    hypothesis : Hypothesis
        With a stated belief for each group.
    name : str, optional
        By default the old name, followed by ", mixed".

    Returns
    -------
    Hypothesis

    Examples
    --------
    >>> import seqmine as sm
    >>> data, beliefs = sm.Sequences.from_lists(["aab"]), [sm.beliefs.uniform()] * 2
    >>> mixed(data, sm.Hypothesis("either", beliefs, groups=[[0.5, 0.5]] * 2)).name
    'either, mixed'
    """
    assignment = hypothesis.assign(in_memory(data, "Mixing beliefs"))
    renamed = replace(hypothesis, name=name or f"{hypothesis.name}, mixed")
    if assignment.is_certain:
        return renamed
    if isinstance(hypothesis.beliefs, Estimate):
        raise InputError("Mixing needs a stated belief for each group, not a fitted estimate.")
    if isinstance(hypothesis.beliefs, Belief):
        return renamed
    labels, gamma = assignment.labels, assignment.values
    parts = [hypothesis.parts[index] for index in _places(hypothesis, labels)]
    together = gamma.T @ gamma + np.diag(~gamma.any(axis=0))  # An empty group keeps its belief.
    beliefs = {label: mixture(parts, row) for label, row in zip(labels, together, strict=True)}
    return replace(renamed, beliefs=beliefs)


def _places(hypothesis: Hypothesis, labels: Iterable[object]) -> np.ndarray:
    """For each column of probabilities, the index of its belief."""
    if not isinstance(hypothesis.beliefs, Mapping):
        return np.arange(len(hypothesis.parts))
    keys = Alphabet(tuple(hypothesis.beliefs))
    with hypothesis.named_in_errors():
        return np.array([keys.code(label, "belief for the group") for label in labels])


def direct_sampling(
    data: AnyData,
    hypothesis: Hypothesis,
    kappas: Iterable[float] | None = None,
    *,
    samples: int = 50,
    seed: int = 0,
) -> Curve:
    """The paper's estimate: the mean evidence over assignments drawn from their prior.

    On all but tiny data the estimate is far too low, and its standard error doesn't show that.

    Parameters
    ----------
    data : Sequences
        The test data.
    hypothesis : Hypothesis
        Its beliefs count as given, so pass `mixed(data, hypothesis)` for the paper's whole method.
    kappas : list of float, optional
        The concentrations, as in `seqmine.compare`.
    samples : int
        How many assignments to draw.
    seed : int
        Fixes the draws.

    Returns
    -------
    Curve

    Examples
    --------
    >>> import seqmine as sm
    >>> either = sm.Hypothesis("either", [sm.beliefs.uniform()] * 2, groups=[[0.5, 0.5]])
    >>> direct_sampling(sm.Sequences.from_lists(["ab"]), either, [1]).log_evidence.round(2).tolist()
    [-0.69]
    """
    data = _loaded(data, "Direct sampling")
    n_states, rng = len(data.alphabet), np.random.default_rng(whole_number("seed", seed))
    grid, samples = checked_kappas(kappas, n_states), whole_number("samples", samples, 1)
    assignment = hypothesis.assign(data)
    if assignment.is_certain:
        return Scoring.of(hypothesis, data, Assigned.given(assignment)).curve(grid, rng)

    pairs, pair = gather(None, *data.transitions[1:], n_states)
    n_groups = len(assignment.labels)
    group = np.repeat(np.arange(n_groups), len(pairs))
    source, target = np.tile(pairs.source, n_groups), np.tile(pairs.target, n_groups)
    phi = hypothesis.probabilities(data.alphabet, assignment.labels, group, source, target)
    row_starts = np.add.outer(np.arange(n_groups) * len(pairs), pairs.row_starts).ravel()
    phi, stated = np.nan_to_num(phi), ~np.isnan(phi[row_starts])
    bounds = np.ascontiguousarray(assignment.values.cumsum(axis=1).T[:-1])

    drawn = np.empty((samples, len(grid)))
    with progress("Drawing assignments", samples) as advance:
        for values in drawn:
            chosen = (rng.random(len(pair)) >= bounds).sum(axis=0)
            counts = np.bincount(chosen * len(pairs) + pair, minlength=len(phi))
            totals = np.add.reduceat(counts, row_starts)
            cells, rows = np.flatnonzero(counts), np.flatnonzero(totals)
            seen = phi[cells], counts[cells], stated[rows], totals[rows]
            values[:] = log_evidence(*seen, grid, n_states)
            advance()
    shares = np.exp(drawn - drawn.max(axis=0))
    mean = shares.mean(axis=0)
    return Curve(grid, drawn.max(axis=0) + np.log(mean), _error_of_mean(shares) / mean)


def _error_of_mean(draws: np.ndarray) -> np.ndarray:
    if len(draws) == 1:
        return np.full(draws.shape[1], np.nan)
    return draws.std(axis=0, ddof=1) / np.sqrt(len(draws))


def shuffled_curve(
    data: AnyData,
    hypothesis: Hypothesis,
    kappas: Iterable[float] | None = None,
    *,
    shuffles: int = 5,
    within_source: bool = False,
    seed: int = 0,
) -> Curve:
    """The paper's control: the mean log evidence with the groups shuffled.

    Groups that matter have a curve well above it.

    Parameters
    ----------
    data, kappas, seed
        As for `direct_sampling`.
    hypothesis : Hypothesis
        It must have groups.
    shuffles : int
        How many to average.
    within_source : bool
        As for `seqmine.groups.shuffled`.

    Returns
    -------
    Curve

    Examples
    --------
    >>> import seqmine as sm
    >>> early = sm.Hypothesis("early", sm.beliefs.uniform(), groups=sm.groups.position(1))
    >>> shuffled_curve(sm.Sequences.from_lists(["aba"]), early, [1]).log_evidence.round(2).tolist()
    [-1.39]
    """
    if hypothesis.groups is None:
        raise InputError(f"Hypothesis {hypothesis.name!r} has no groups to shuffle.")
    data = _loaded(data, "The curve with shuffled groups")
    grid = checked_kappas(kappas, len(data.alphabet))
    whole, rng = hypothesis.assign(data), np.random.default_rng(whole_number("seed", seed))
    drawn = np.empty((whole_number("shuffles", shuffles, 1), len(grid)))
    within = data.transitions.source if within_source else None
    with progress("Shuffling groups", len(drawn)) as advance:
        for values in drawn:
            scoring = Scoring.of(hypothesis, data, Assigned.given(shuffle(whole, rng, within)))
            values[:] = scoring.curve(grid, rng).log_evidence
            advance()
    return Curve(grid, drawn.mean(axis=0), _error_of_mean(drawn))


def plot_with_controls(
    curves: Mapping[str, Curve], controls: Mapping[str, Curve], *, ax: Axes | None = None
) -> Axes:
    """Evidence curves, and in the same colour but dotted, the shuffled curves of the same names.

    Parameters
    ----------
    curves, controls : dict of Curve
        By name. A curve need not have a control.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import seqmine as sm
    >>> data = sm.Sequences.from_lists(["aab", "abb"])
    >>> early = sm.Hypothesis("early", sm.beliefs.uniform(), groups=sm.groups.position(1))
    >>> curve, control = direct_sampling(data, early), shuffled_curve(data, early)
    >>> ax = plot_with_controls({"early": curve}, {"early": control})
    """
    ax = plot_curves(curves, ax=ax)
    key: Any = ax.get_legend()
    for name, line in zip(curves, key.legend_handles, strict=True):
        if (control := controls.get(name)) is not None:
            order = np.argsort(control.kappas)
            ax.plot(control.kappas[order], control.log_evidence[order], ":", color=line.get_color())
    dotted = ax.plot([], [], ":", color="black")
    legend(ax, [*key.legend_handles, *dotted], [*curves, "with groups shuffled"], width=32)
    return ax


def _every_cell(data: Sequences, belief: Belief) -> Sparse:
    if not isinstance(belief, Belief):
        raise InputError("Trial roulette takes a belief, such as seqmine.beliefs.matrix(weights).")
    n, weights = len(data.alphabet), belief.weights(data.alphabet)
    if (sparse := listed(weights, np.arange(n), n)) is not None:
        return sparse
    if n > MOST_DENSE_STATES:
        raise InputError(
            f"Trial roulette lists every cell, so beyond {MOST_DENSE_STATES:,} states it needs a "
            "sparse belief. Multiply this one by links, or use seqmine.compare."
        )
    values = weights.block(np.arange(n), np.arange(n))
    source, target = np.nonzero(values)
    return Sparse.summed(n, source, target, values[source, target])


def _apportioned(weights: Sparse, chips: int, per_row: bool, seed: int) -> Sparse:
    """Each cell gets the whole part of its share, and the largest remainders get one more."""
    if whole_number("chips", chips) > _MOST_CHIPS:
        raise InputError(f"chips must be at most {_MOST_CHIPS:.0e}, to be counted exactly.")
    pile = weights.source if per_row else np.zeros(len(weights.source), np.int32)
    totals = np.bincount(pile, weights.values)
    shares = weights.values * chips / np.where(totals > 0, totals, np.inf)[pile]
    whole = np.floor(shares)
    spare = np.where(totals > 0, chips - np.bincount(pile, whole), 0)
    luck = np.random.default_rng(whole_number("seed", seed)).random(len(pile))
    order = np.lexsort((luck, whole - shares, pile))
    rank = np.arange(len(pile)) - offsets_of(np.bincount(pile))[pile]
    whole[order] += rank < spare[pile]
    return replace(weights, values=whole)


def trial_roulette(
    data: AnyData, belief: Belief, chips: int, *, per_row: bool = False, seed: int = 0
) -> pl.DataFrame:
    """HypTrails' elicitation of a prior: each cell's is its whole chips plus 1.

    Parameters
    ----------
    data : Sequences
        Gives the states.
    belief : Belief
        The chips go to the cells in proportion to its weights over the whole matrix, so a heavy row
        is believed more firmly.
    chips : int
        How many in all.
    per_row : bool
        Give that many to each row that has weight instead.
    seed : int
        Breaks ties between remainders.

    Returns
    -------
    polars.DataFrame
        `source`, `target` and `chips`.

    Examples
    --------
    >>> import seqmine as sm
    >>> belief = sm.beliefs.table({"a": {"a": 1, "b": 3}})
    >>> trial_roulette(sm.Sequences.from_lists(["ab"]), belief, 8).rows()
    [('a', 'a', 2), ('a', 'b', 6)]
    """
    data = in_memory(data, "Trial roulette")
    given = _apportioned(_every_cell(data, belief), chips, per_row, seed)
    some = given.values > 0
    return pl.DataFrame(
        [
            data.alphabet.column("source", given.source[some]),
            data.alphabet.column("target", given.target[some]),
            pl.Series("chips", given.values[some].astype(np.int64)),
        ]
    )


def roulette_curve(
    data: AnyData, belief: Belief, chips: Iterable[int], *, per_row: bool = False, seed: int = 0
) -> Curve:
    """The exact evidence under `trial_roulette`, with each number of chips in place of κ.

    Parameters
    ----------
    data, belief, per_row, seed
        As for `trial_roulette`.
    chips : list of int
        The numbers of chips.

    Returns
    -------
    Curve

    Examples
    --------
    >>> import seqmine as sm
    >>> data, belief = sm.Sequences.from_lists(["ab"]), sm.beliefs.links([("a", "b")])
    >>> np.exp(roulette_curve(data, belief, [0, 8]).log_evidence).round(2).tolist()
    [0.5, 0.9]
    """
    data = _loaded(data, "Trial roulette")
    grid = checked_kappas(chips, len(data.alphabet))
    weights, cells, values = _every_cell(data, belief), count(data), []
    for amount in grid.tolist():
        given = _apportioned(weights, int(amount) if amount.is_integer() else amount, per_row, seed)
        in_rows = given.totals(cells.source[cells.row_starts])
        seen = given.at(cells.source, cells.target), cells.count, in_rows, cells.row_totals
        values.append(log_evidence(*seen, np.ones(1), len(data.alphabet)))
    return Curve(grid, np.concatenate(values), np.zeros(len(grid)))
