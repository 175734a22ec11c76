"""Choose the order of a chain, as in Singer et al. 2014."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
from scipy.special import chdtrc, gammaln

from seqmine.data import AnyData, Data, placed
from seqmine.errors import InputError, unknown, whole_number
from seqmine.evidence.verdicts import LEVEL
from seqmine.markov import plots
from seqmine.markov.folds import folded_steps
from seqmine.markov.grams import Grams, Shards
from seqmine.markov.model import check_data, checked_order
from seqmine.markov.spectra import Spectra, Spectrum, spectra, summed_spectra
from seqmine.markov.steps import Steps
from seqmine.markov.validation import held_out_gains
from seqmine.runtime import Tabular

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
    data: AnyData,
    max_order: int = 5,
    *,
    reset: bool = True,
    parameters: Literal["textbook", "observed"] = "textbook",
    folds: int | None = None,
    seed: int = 0,
    client: Any = None,
) -> OrderSelection:
    """Score the orders 0 to `max_order` by AIC, BIC, likelihood ratio and Bayes factor.

    A chain has S − 1 parameters for each of its S^k contexts or, with `parameters="observed"`,
    for each that occurs. `folds` adds cross-validation over units. Without `reset`, all orders
    predict only the events that have `max_order` events before them. With a Dask `client`, its
    workers hold and count the data.

    >>> from seqmine import Sequences
    >>> data = Sequences.from_lists(["aabb" * 10] * 20)
    >>> select_order(data, max_order=3).best("bic")
    2
    """
    max_order = checked_order("max_order", max_order)
    if parameters not in ("textbook", "observed"):
        raise unknown("way to count parameters", parameters, ("textbook", "observed"))
    if folds is not None:
        folds, seed = whole_number("folds", folds, 2), whole_number("seed", seed)
    data = placed(data, client)
    check_data(data, max_order, reset)
    counted, gains = _counted(data, max_order, reset, folds, seed)
    return _scored(counted, gains, len(data.alphabet) + reset, parameters)


def _counted(
    data: Data, max_order: int, reset: bool, folds: int | None, seed: int
) -> tuple[Spectra, np.ndarray | None]:
    """The spectra and, with `folds`, the held-out gains."""
    skip = None if reset else max_order
    steps = folded_steps(data, skip, folds, seed) if folds else data.parts.map(Steps.of, skip)
    if len(steps) == 1:
        counted, n_shared = data.parts.map(spectra, max_order, reset).only(), 0
    else:
        shards = Shards.of(data, steps, max_order)
        counted, n_shared = summed_spectra(shards), shards.head.order + 1
        steps = shards.parts.map(Grams.under, shards.head).map(Grams.steps)
    if folds is None:
        return counted, None
    return counted, held_out_gains(steps, n_shared, max_order, folds, len(data.alphabet) + reset)


def _scored(
    counted: Spectra, gains: np.ndarray | None, size: int, parameters: str
) -> OrderSelection:
    n, orders = int(counted[0][1].counts[0]), range(len(counted))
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
        "cv_bits": [None] * len(orders)
        if gains is None
        else (np.log(size) - gains / n) / np.log(2),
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
