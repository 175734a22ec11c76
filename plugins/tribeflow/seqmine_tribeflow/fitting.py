"""Fit TribeFlow: find the environments, choose the settings, and average the last sweeps."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

import seqmine as sm
from seqmine.data import AnyData, UnitHistories, pack, unweighted
from seqmine.errors import whole_number
from seqmine.evidence import Boundaries
from seqmine.runtime import progress
from seqmine_tribeflow._kernels import Trail
from seqmine_tribeflow.environments import Environments
from seqmine_tribeflow.following import Follower
from seqmine_tribeflow.habits import Habits
from seqmine_tribeflow.model import Check, TribeFlow
from seqmine_tribeflow.sampler import Chain
from seqmine_tribeflow.search import Advance, sampled, searched
from seqmine_tribeflow.trails import (
    disjoint,
    moves_to,
    trail_of,
    wait_edges,
    waits_before,
    with_single_items,
)
from seqmine_tribeflow.tuning import Trial, held_out, tuned_habits

# The limits keep a table of items × environments under 200 MB.
MOST_ENVIRONMENTS, MOST_CELLS = 1000, 50_000_000
_FIRST_ENVIRONMENTS = 100  # as in the paper
_LEAST_MOVES = 10  # for each of those
_LEAST_NATS = 3.0  # Several environments must predict the held-out moves 20 times as well as one.
_REPEAT_PRIOR = 10.0  # transitions at the overall rate of repeats, for an item that is seldom seen


class _Means(NamedTuple):
    items: np.ndarray
    waits: np.ndarray

    def pooled(self) -> _Means:
        return _Means(*(counts.sum(axis=1, keepdims=True) for counts in self))


def fit(
    data: AnyData,
    n_environments: int | None = None,
    *,
    max_environments: int = 300,
    sweeps: int = 200,
    waits: bool = True,
    habits: bool = True,
    seed: int = 0,
) -> TribeFlow:
    """Find the latent environments that users move between.

    Parameters
    ----------
    data : Sequences
        Each state is an item, and each unit a user.
    n_environments : int, optional
        How many. By default, splitting and merging choose.
    max_environments : int
        The most that they may choose.
    sweeps : int
        The length of the Gibbs chain.
    waits : bool
        Whether each environment also has its own times between events, where the data has times.
    habits : bool
        Whether predictions also use the routes between single items, and a user's returns to
        earlier items. Without them they come from the environments alone, as in the paper.
    seed : int
        The same seed gives the same model.

    Returns
    -------
    TribeFlow
        A `seqmine.Model`, with its `environments`.

    Examples
    --------
    >>> from seqmine_tribeflow import listeners
    >>> len(fit(listeners(100, 3, n_items=90).data).environments)
    3
    """
    found = with_single_items(unweighted(data, "Fitting TribeFlow"))
    sweeps = whole_number("sweeps", sweeps, 1)
    most = _most_environments(len(found.alphabet), n_environments, max_environments)
    rng, histories = np.random.default_rng(whole_number("seed", seed)), UnitHistories.of(found)
    edges = wait_edges(found) if waits else np.empty(0)
    trail = trail_of(histories, found.alphabet, edges)
    if not len(places := np.flatnonzero(trail.is_move)):
        raise sm.InputError(
            "TribeFlow learns from moves between items, but no sequence changes its state."
        )
    held = held_out(histories, trail, rng)
    is_fitted = ~np.isin(places, held, assume_unique=True)
    moves, judged = moves_to(trail, places), disjoint(trail)[places[is_fitted]]
    fitted = moves.take(is_fitted)
    is_seen = sampled(fitted, len(found.alphabet), rng)
    width = n_environments or min(_FIRST_ENVIRONMENTS, most, len(judged) // _LEAST_MOVES + 1)
    chain = Chain.at_random(fitted.take(is_seen), len(found.alphabet), len(edges) + 1, width, rng)

    # Half of the sweeps find the environments, an eighth the settings, and the rest the result.
    searching, tuning = sweeps // 2, sweeps // 8
    with progress("Finding environments", sweeps) as advance:
        limit = None if n_environments else most
        chain = searched(chain, judged[is_seen], searching, limit, advance)
        if not is_seen.all():
            chain = chain.extended(fitted, is_seen)
            chain.sweep()
            chain.priors = chain.learnt_priors(judged)
        means = _averaged(chain, tuning, advance)
        trial = Trial.of(means.items, means.waits, trail, held)
        as_one = Trial.of(*means.pooled(), trail, held)
        nats = np.log(trial.with_waits / as_one.with_waits).sum()
        if n_environments is None and len(held) and nats < _LEAST_NATS:
            chain, trial = chain.relabelled(np.zeros_like(chain.environment), 1), as_one
        bits = np.log2(trial.of_targets / as_one.of_targets).sum() / max(len(held), 1)
        kept = Habits.none(len(found.alphabet))
        if habits:
            kept = tuned_habits(kept.counting(chain.moves), trail, held, trial.of_targets)
            kept = kept.counting(moves)

        chain = chain.extended(moves, is_fitted)
        means = _averaged(chain, sweeps - searching - tuning, advance)
    boundaries, order = Boundaries.of(found), np.argsort(-means.waits.sum(axis=0), kind="stable")
    environment = np.argsort(order).astype(np.uint16)[chain.environment]
    lasted = waits_before(found)[histories.events[places]] if found.has_times else None
    environments = Environments(
        boundaries.states,
        np.ascontiguousarray(means.items[:, order]),
        np.ascontiguousarray(means.waits[:, order]),
        edges,
        _medians(lasted, environment, chain.width),
        _switches(trail, places, environment, chain.width),
        found.has_clock,
    )
    if habits:
        laws = trial.settings.laws(environments.item_counts, environments.wait_counts)
        kept = kept.avoiding(Follower(laws, trail), places)
    check = Check(len(held), float(bits))
    return TribeFlow(environments, trial.settings, kept, _repeats(found), boundaries, check)


def _most_environments(n_items: int, n_environments: int | None, max_environments: int) -> int:
    limit = max(min(MOST_ENVIRONMENTS, MOST_CELLS // max(n_items, 1)), 1)
    if n_environments is None:
        return min(whole_number("max_environments", max_environments, 1), limit)
    if whole_number("n_environments", n_environments, 1) > limit:
        raise sm.InputError(
            f"With {n_items:,} items, the limit is {limit:,} environments, not {n_environments:,}."
        )
    return n_environments


def _averaged(chain: Chain, sweeps: int, advance: Advance) -> _Means:
    items, waits = np.zeros(chain.items.shape, np.float32), np.zeros(chain.waits.shape)
    for _ in range(sweeps := max(sweeps, 1)):
        chain.sweep()
        items += chain.items
        waits += chain.waits
        advance()
    return _Means(items / sweeps, waits / sweeps)


def _medians(waits: np.ndarray | None, environment: np.ndarray, width: int) -> np.ndarray:
    medians = np.full(width, np.nan)
    if waits is not None:
        found = pl.DataFrame({"k": environment, "wait": waits}).group_by("k").median()
        medians[found["k"].to_numpy()] = found["wait"].to_numpy()
    return medians


def _switches(trail: Trail, places: np.ndarray, environment: np.ndarray, width: int) -> np.ndarray:
    """Environments × environments: how often a user's move in one is followed by one in another."""
    pairs = pack(environment[:-1], environment[1:], width)[np.diff(trail.first[places]) == 0]
    return np.bincount(pairs, minlength=width**2).reshape(width, width)


def _repeats(data: sm.Sequences) -> np.ndarray:
    _, source, target = data.transitions
    again, steps = (
        np.bincount(codes, minlength=len(data.alphabet) + 1)
        for codes in (source[source == target], source)
    )
    overall = (again.sum() + 0.5) / (steps.sum() + 1)
    return (again + _REPEAT_PRIOR * overall) / (steps + _REPEAT_PRIOR)
