"""Weighted PageRank: where a walker who follows a belief spends their time."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import Alphabet, AnyData, Label, placed, text
from seqmine.errors import InputError, positive, whole_number
from seqmine.evidence.beliefs import Belief, Weights, targets
from seqmine.evidence.beliefs.base import Term
from seqmine.evidence.beliefs.brute_force import BLOCK
from seqmine.evidence.beliefs.sums import Summed, simplified, times
from seqmine.evidence.beliefs.tables import is_list, numbered
from seqmine.evidence.beliefs.weights import Dense, Sparse
from seqmine.plotting import PALETTE, axes, captions
from seqmine.runtime import Tabular, progress

MOST_DAMPING = 0.999
_DENSE_STATES = 5000  # 200 MB


@dataclass(frozen=True, eq=False, repr=False)
class PageRank(Tabular):
    """Each state's share of the walker's time. `ranks[label]` gives one."""

    alphabet: Alphabet
    scores: np.ndarray
    damping: float

    def __getitem__(self, state: Label) -> float:
        return float(self.scores[self.alphabet.code(state)])

    def items(self) -> list[tuple[Label, float]]:
        """Each state with its score, so that `seqmine.beliefs.targets` takes the result."""
        return list(zip(self.alphabet.labels, self.scores.tolist(), strict=True))

    def table(self) -> pl.DataFrame:
        """`state` and `pagerank`, highest first."""
        order = np.argsort(-self.scores, kind="stable")
        scores = pl.Series("pagerank", self.scores[order])
        return pl.DataFrame([self.alphabet.column("state", order), scores])

    def summary(self) -> str:
        best = int(self.scores.argmax())
        return (
            f"PageRank of {len(self.scores):,} states, with damping {self.damping:g}: "
            f"“{text(self.alphabet.labels[best])}” leads with {self.scores[best]:.2%}."
        )

    def plot(self, *, top: int = 20, ax: Axes | None = None) -> Axes:
        """Bars for the `top` states."""
        shown = self.table().head(whole_number("top", top, 1))
        ax = axes(ax, (7, 1 + 0.25 * shown.height))
        ax.barh(range(shown.height), shown["pagerank"].to_numpy(), color=PALETTE[0])
        ax.set_yticks(range(shown.height), captions(shown["state"]))
        ax.set_ylim(shown.height - 0.4, -0.6)
        ax.set_xlabel("PageRank")
        return ax


@dataclass(frozen=True, eq=False)
class _Transposed(Summed):
    """Weights that are visited again in each of some rounds."""

    part: Weights
    rounds: int

    def at(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self.part.at(target, source)

    def block(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.part.block(targets, sources).T

    def check_visit(self, n_cells: int) -> None:
        self.part.check_visit(n_cells * self.rounds)


def _transposed(core: Weights, n: int, rounds: int) -> Weights:
    if isinstance(core, Sparse):
        return Sparse.summed(n, core.target, core.source, core.values)
    if isinstance(core, Dense):
        return Dense(np.ascontiguousarray(core.values.T))
    return core if core.symmetric else _Transposed(n, core, rounds)


def _inflow(weights: Weights, n: int, rounds: int) -> Callable[[np.ndarray], np.ndarray]:
    """The function x → xᵀW, for an x with no negative entry."""
    states = np.arange(n)
    terms = simplified(weights, states, n)
    listed = all(isinstance(core, Sparse | Dense) for term in terms for core in term.cores)
    if n <= _DENSE_STATES and not listed:
        whole = np.empty((n, n))
        for rows in np.array_split(states, n * n // BLOCK + 1):
            whole[rows] = weights.block(rows, states)
        return whole.T.dot
    flipped = [
        Term(
            tuple(_transposed(core, n, rounds) for core in term.cores),
            term.column * (-1 if np.min(term.row) < 0 else 1),
            np.abs(term.row),
        )
        for term in terms
    ]
    return lambda x: np.maximum(sum(times(term, states, x) for term in flipped), 0)


def _alphabet(model: Any, states: Any, client: Any) -> Alphabet:
    states = getattr(model, "states", None) if states is None else states
    if isinstance(states, AnyData):
        return placed(states, client, "states").alphabet
    if isinstance(states, Alphabet):
        return states
    if not is_list(states) or not (labels := numbered(list(states))[0]):
        raise InputError("Say which states to rank: give the data, or a list of labels, as states.")
    return Alphabet(labels)


def pagerank(
    model: Any,
    states: AnyData | Iterable[Label] | None = None,
    *,
    damping: float = 0.85,
    teleport: Any = None,
    tol: float = 1e-10,
    client: Any = None,
) -> PageRank:
    """Rank states by the time that a walker spends in each.

    Parameters
    ----------
    model : Belief or a fitted first-order chain
        What the walker follows. Where it states nothing, they jump.
    states : Sequences, a scan or list of labels, optional
        It may be left out where the model lists its own.
    damping : float
        The probability of following the model, and not jumping.
    teleport : dict, optional
        `{state: weight}` for where a jump lands. By default anywhere.
    tol : float
        The most that the scores' errors sum to.
    client : dask.distributed.Client, optional
        Its workers then hold the data.

    Returns
    -------
    PageRank
        A score per state. The scores sum to 1.

    Examples
    --------
    >>> import seqmine as sm
    >>> round(sm.pagerank(sm.beliefs.links([("a", "b"), ("c", "b")]))["b"], 3)
    0.574
    """
    belief = model.belief() if hasattr(model, "belief") else model
    if not isinstance(belief, Belief):
        raise InputError(
            f"pagerank takes a belief or a fitted chain, not a {type(model).__name__}. "
            "For a graph, use seqmine.beliefs.links(graph) or seqmine.beliefs.table(graph)."
        )
    if damping != 0 and positive("damping", damping) > MOST_DAMPING:
        raise InputError(f"damping must lie between 0 and {MOST_DAMPING}, not {damping!r}.")
    alphabet = _alphabet(belief if hasattr(belief, "states") else model, states, client)
    codes = np.arange(len(alphabet))
    jump = np.ones(len(alphabet))
    if teleport is not None:
        jump = targets(teleport).weights(alphabet).at(codes, codes)
        if not jump.any():
            raise InputError("teleport gives no weight to any of the states.")
    scores = _iterate(belief.weights(alphabet), jump / jump.sum(), damping, positive("tol", tol))
    return PageRank(alphabet, scores, damping)


def _iterate(weights: Weights, jump: np.ndarray, damping: float, tol: float) -> np.ndarray:
    """Each round shrinks the error, which starts at 2 or less, by the factor `damping` or more."""
    rounds = int(np.log(tol / 2) / np.log(damping)) + 1 if damping else 0
    totals, inflow = weights.totals(np.arange(len(jump))), _inflow(weights, len(jump), rounds)
    scale = damping / np.where(totals > 0, totals, np.inf)
    scores = jump
    with progress("Ranking states", rounds) as advance:
        for _ in range(rounds):
            followed = inflow(scores * scale)
            before, scores = scores, followed + (1 - followed.sum()) * jump
            if np.abs(scores - before).sum() * damping / (1 - damping) <= tol:
                break
            advance()
    return scores
