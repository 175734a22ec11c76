"""Choose the order of a chain, as in Singer et al. 2014."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl
from scipy.special import chdtrc, gammaln

from seqmine.data import Sequences
from seqmine.data.splits import unit_order
from seqmine.errors import InputError, unknown, whole_number
from seqmine.evidence.verdicts import LEVEL
from seqmine.markov import plots
from seqmine.markov.counts import Counts
from seqmine.markov.grams import Spectrum, spectra
from seqmine.markov.model import Rows, check_data, checked_order, observed
from seqmine.markov.trie import stream_of
from seqmine.runtime import Tabular, progress

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NAMES = {
    "aic": "AIC",
    "bic": "BIC",
    "likelihood_ratio": "the likelihood-ratio test",
    "bayes_factor": "the Bayes factor",
    "cross_validation": "cross-validation",
}


@dataclass(frozen=True, eq=False, repr=False)
class OrderSelection(Tabular):
    """Chains of each order, scored on the same `n_observations` steps."""

    scores: pl.DataFrame
    n_observations: int

    def table(self) -> pl.DataFrame:
        """A row per order. Tests and Bayes factors are against the order below."""
        return self.scores

    @property
    def selected(self) -> dict[str, int]:
        """The order that each criterion selects. A tie goes to the lower order."""
        scores = self.scores
        significant = scores.filter(pl.col("p_value") <= LEVEL / max(scores.height - 1, 1))
        chosen = {
            "aic": scores["aic"].arg_min(),
            "bic": scores["bic"].arg_min(),
            "likelihood_ratio": max(significant["order"], default=0),
            "bayes_factor": scores["log_evidence"].arg_max(),
            "cross_validation": scores["cv_bits"].arg_min(),
        }
        return {name: order for name, order in chosen.items() if order is not None}

    def best(self, criterion: str = "bic") -> int:
        """The order that one of the criteria in `selected` selects."""
        if criterion == "cross_validation" and criterion not in self.selected:
            raise InputError("There was no cross-validation. Give folds= to select_order.")
        if criterion not in self.selected:
            raise unknown("criterion", criterion, self.selected)
        return self.selected[criterion]

    def summary(self) -> str:
        selected, parts = self.selected, []
        for order in sorted(set(selected.values())):
            *others, last = (_NAMES[name] for name in selected if selected[name] == order)
            names = f"{', '.join(others)} and {last} select" if others else f"{last} selects"
            parts.append(f"{names} order {order}")
        return f"On {self.n_observations:,} observations, {'; '.join(parts)}."

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Each criterion by order, with a ring around the order that it selects."""
        return plots.draw_selection(self.scores, self.n_observations, ax)


def select_order(
    data: Sequences,
    max_order: int = 5,
    *,
    reset: bool = True,
    parameters: Literal["textbook", "observed"] = "textbook",
    folds: int | None = None,
    seed: int = 0,
) -> OrderSelection:
    """Score the orders 0 to `max_order` by AIC, BIC, likelihood ratio and Bayes factor.

    A chain has S − 1 parameters for each of its S^k contexts or, with `parameters="observed"`,
    for each that occurs. `folds` adds cross-validation over units. Without `reset`, all orders
    predict only the events that have `max_order` events before them.

    >>> data = Sequences.from_lists(["aabb" * 10] * 20)
    >>> select_order(data, max_order=3).best("bic")
    2
    """
    max_order = checked_order("max_order", max_order)
    check_data(data, max_order, reset)
    if parameters not in ("textbook", "observed"):
        raise unknown("way to count parameters", parameters, ("textbook", "observed"))
    size, orders = len(data.alphabet) + reset, range(max_order + 1)
    held_out = None
    if folds is not None:
        folds, seed = whole_number("folds", folds, 2), whole_number("seed", seed)
        held_out = _cross_validate(data, max_order, reset, folds, seed)

    counted = spectra(data, max_order, reset)
    n = int(counted[0][1].counts[0])
    contexts = [int(rows.times.sum()) for _, rows in counted]
    free = [(contexts[k] if parameters == "observed" else size**k) * (size - 1) for k in orders]
    count = np.array([exact if exact < 1e300 else np.inf for exact in free], np.float64)
    fit = np.array([_entropy_term(cells) - _entropy_term(rows) for cells, rows in counted])
    evidence = np.array([_rising(cells, 1) - _rising(rows, size) for cells, rows in counted])
    ratio = np.maximum(2 * np.diff(fit), 0)
    degrees = np.array([min(more - fewer, 1e30) for fewer, more in pairwise(free)], np.float64)
    p_values = np.where(degrees > 0, chdtrc(degrees, ratio), 1.0)
    scores = {
        "log_likelihood": fit,
        "parameters": count,
        "aic": 2 * count - 2 * fit,
        "bic": np.log(n) * count - 2 * fit,
        "log_evidence": evidence,
        "log_bayes_factor": [None, *np.diff(evidence)],
        "likelihood_ratio": [None, *ratio],
        "p_value": [None, *p_values],
        "cv_bits": [None] * len(orders) if held_out is None else held_out,
    }
    columns = [pl.Series(name, values, pl.Float64) for name, values in scores.items()]
    table = pl.DataFrame([pl.Series("order", orders), *columns, pl.Series("contexts", contexts)])
    return OrderSelection(table, n)


def _entropy_term(spectrum: Spectrum) -> float:
    """Σ n·ln n."""
    return float(spectrum.times @ (spectrum.counts * np.log(spectrum.counts)))


def _rising(spectrum: Spectrum, prior: int) -> float:
    """Σ ln Γ(prior + n) − ln Γ(prior)."""
    return float(spectrum.times @ (gammaln(prior + spectrum.counts) - gammaln(prior)))


def _cross_validate(
    data: Sequences, max_order: int, reset: bool, folds: int, seed: int
) -> np.ndarray:
    """Per order, the mean of −log2 p over held-out observations, smoothed by backing off."""
    stream, positions = stream_of(data, data.alphabet), observed(data, max_order, reset)
    fold = _folds(data, positions, folds, seed)
    nats = np.zeros(max_order + 1)
    with progress("Cross-validating", folds) as advance:
        for held in (fold == index for index in range(folds)):
            counts = Counts.grow(stream, positions[~held], max_order, starts=reset)
            rows = Rows.smoothed(counts, len(data.alphabet) + reset, "backoff")
            nodes, targets = counts.trie.locate(stream, positions[held]), stream[positions[held]]
            by_depth = [np.log(p).sum() for p in rows.by_depth(nodes, targets)]
            nats -= np.pad(by_depth, (0, max_order + 1 - len(by_depth)), "edge")
            advance()
    return nats / len(positions) / np.log(2)


def _folds(data: Sequences, positions: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each observation's fold: whole units or, with too few of them, contiguous blocks."""
    if len(positions) < folds:
        raise InputError(f"{folds} folds need as many observations. Give fewer, or more data.")
    opening = data.offsets + np.arange(len(data) + 1)
    unit = data.unit_index[np.searchsorted(opening, positions) - 1]
    active = np.bincount(unit, minlength=data.n_units) > 0
    if np.count_nonzero(active) >= folds:
        order, starts = unit_order(data, seed)
        shuffled = data.unit_index[order[starts]]
        fold = np.empty(data.n_units, np.int64)
        fold[shuffled] = np.cumsum(active[shuffled]) % folds
        return fold[unit]
    return np.arange(len(positions)) * folds // len(positions)
