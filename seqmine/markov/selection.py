"""Choose the order of a chain.

With `reset` given, the figures are those of Singer et al. 2014. By default only transitions are
scored, since a longer context also knows how far a sequence has come, and so when it ends.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy.special import chdtrc
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, Data, listed, placed
from seqmine.data.labels import quoted
from seqmine.data.weighting import weighing_something
from seqmine.errors import InputError, unknown, whole_number
from seqmine.evidence.dirichlet import log_rising_factorial
from seqmine.evidence.verdicts import ALPHA, MIN_LOG_BAYES_FACTOR
from seqmine.markov import plots
from seqmine.markov.cross_validation import held_out_gains
from seqmine.markov.folds import folded_steps
from seqmine.markov.model import check_data, checked_order
from seqmine.markov.ngrams import Shards, under
from seqmine.markov.spectra import Spectra, Spectrum, spectra, summed
from seqmine.markov.steps import Steps, cautious_weights, weighted
from seqmine.runtime import Tabular

_NAMES = {
    "aic": "AIC",
    "bic": "BIC",
    "likelihood_ratio": "the likelihood-ratio test",
    "bayes_factor": "the Bayes factor",
    "cross_validation": "cross-validation",
}
# Prior counts per cell, from rows with one target to rows with equal chances. With the flat prior
# alone, contexts that occur once cost nothing, and so a high order wins on uniform noise.
_PRIOR_COUNTS = 4.0 ** np.arange(-8, 9)


@dataclass(frozen=True, eq=False, repr=False)
class OrderSelection(Tabular):
    """Chains of each order, scored on the same `n_observations` steps.

    An order is selected over a lower one only if it is better by more than `margin` nats. With a
    `weight`, `n_observations` is the effective number.
    """

    scores: pl.DataFrame
    n_observations: int
    margin: float = 0.0
    weight: str | None = None

    def table(self) -> pl.DataFrame:
        """A row per order. Tests and Bayes factors are against the order below."""
        return self.scores

    @property
    def selected(self) -> dict[str, int]:
        """The order that each criterion selects. A tie goes to the lower order."""
        scores = self.scores
        significant = scores.filter(pl.col("p_value") <= ALPHA / max(scores.height - 1, 1))
        nats = self._costs
        chosen = {name: int(np.argmax(n <= n.min() + self.margin)) for name, n in nats.items()}
        chosen["likelihood_ratio"] = max(significant["order"], default=0)
        return {name: chosen[name] for name in _NAMES if name in chosen}

    @property
    def _costs(self) -> dict[str, np.ndarray]:
        """The criteria that score each order, in nats. Lower is better."""
        scores = self.scores
        costs = {
            "aic": scores["aic"] / 2,
            "bic": scores["bic"] / 2,
            "bayes_factor": -scores["log_evidence"],
            "cross_validation": scores["cv_bits"] * self.n_observations * np.log(2),
        }
        return {name: cost.to_numpy() for name, cost in costs.items() if not cost.has_nulls()}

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
            names = [_NAMES[name] for name in selected if selected[name] == order]
            parts.append(f"{listed(names)} select{'s' * (len(names) == 1)} order {order}")
        steps = "observations"
        if self.weight is not None:
            steps = f"effective observations, weighted by {quoted(self.weight)}"
        return f"On {self.n_observations:,} {steps}, {'; '.join(parts)}."

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Each criterion by order, with a ring around the order that it selects."""
        bits, selected = 1 / (self.n_observations * np.log(2)), self.selected
        curves = {
            _NAMES[name].replace("the Bayes factor", "evidence"): (cost * bits, selected[name])
            for name, cost in self._costs.items()
        }
        return plots.draw_selection(curves, -self.scores["log_likelihood"].to_numpy() * bits, ax)


def select_order(
    data: AnyData,
    max_order: int = 5,
    *,
    reset: bool | None = None,
    parameters: Literal["textbook", "observed"] = "textbook",
    folds: int | None = None,
    seed: int = 0,
    client: Any = None,
) -> OrderSelection:
    """Score the orders 0 to `max_order` by AIC, BIC, likelihood ratio and Bayes factor.

    Parameters
    ----------
    data : Sequences or a scan
    max_order : int
        The highest order to score.
    reset : bool, optional
        By default all orders predict the transitions, so that the lengths of the sequences
        don't count as memory. True adds the first states and the ends, as in Singer et al. 2014.
        False leaves only the events that have `max_order` events before them.
    parameters : {"textbook", "observed"}
        Whether to count parameters for all possible contexts, or for those that occur.
    folds : int, optional
        Adds cross-validation, with so many folds of whole units.
    seed : int
        Fixes the folds.
    client : dask.distributed.Client, optional
        Its workers then hold and count the data.

    Returns
    -------
    OrderSelection
        A row per order, and the order that each criterion has `selected`.

    Examples
    --------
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
    data = weighing_something(placed(data, client))
    check_data(data, max_order, reset)
    if reset is None:
        data.require_transitions("Choosing an order")
    skip = 1 if reset is None else None if reset else max_order
    n_targets = len(data.alphabet) + bool(reset)
    counted, gains = _counted(data, max_order, skip, folds, seed)
    if parameters == "observed":
        contexts = [int(rows.times.sum()) for _, rows in counted]
    else:
        contexts = [n_targets**order for order in range(max_order + 1)]
        if reset is None:  # A shorter history is a context too, and none outgrows its sequence.
            longest = data.max_length
            contexts[1:] = accumulate(n * (k < longest) for k, n in enumerate(contexts) if k)
    free = [n * (n_targets - 1) for n in contexts]
    found = _scored(counted, gains, n_targets, free, textbook=reset is not None)
    return replace(found, weight=data.weight)


def _counted(
    data: Data, max_order: int, skip: int | None, folds: int | None, seed: int
) -> tuple[Spectra, np.ndarray | None]:
    """The spectra and, with `folds`, the held-out gains. `skip` is as in `Steps.of`."""
    steps = folded_steps(data, skip, folds, seed) if folds else data.parts.map(Steps.of, skip)
    steps = weighted(steps, data, skip, cautious_weights(data))
    if len(steps) == 1:
        counted, n_shared = steps.map(spectra, max_order).only(), 0
    else:
        shards = Shards.of(data, steps, max_order)
        counted, n_shared = spectra(shards.head, shards.depth - 1), shards.depth
        counted += shards.parts.map(spectra, max_order).total(summed)[n_shared:]
        steps = shards.parts.map(under, shards.head, shards.depth)
    if folds is None:
        return counted, None
    n_targets = len(data.alphabet) + (skip is None)
    return counted, held_out_gains(steps, n_shared, max_order, folds, n_targets)


def _scored(
    counted: Spectra, gains: np.ndarray | None, n_targets: int, free: list[int], *, textbook: bool
) -> OrderSelection:
    n, orders = counted[0][1].counts[0].item(), range(len(counted))
    count = np.array([exact if exact < 1e300 else np.inf for exact in free], np.float64)
    fit = np.array([_entropy_term(cells) - _entropy_term(rows) for cells, rows in counted])
    priors = np.ones(1) if textbook else _PRIOR_COUNTS
    evidence = np.array([_log_evidence(*pair, n_targets, priors) for pair in counted])
    ratio = np.maximum(2 * np.diff(fit), 0)
    degrees = np.array([min(more - fewer, 1e30) for fewer, more in pairwise(free)], np.float64)
    # On noise, a cell of count n adds up to 1 / 2n more to the ratio than χ² allows for. Over
    # thousands of sparse cells that passes any level, so it joins the degrees of freedom.
    excess = (
        0.0
        if textbook
        else np.array([c.times @ (0.5 / np.maximum(c.counts, 1)) for c, _ in counted[1:]])
    )
    scores = {
        "log_likelihood": fit,
        "parameters": count,
        "aic": 2 * count - 2 * fit,
        "bic": np.log(max(n, 1)) * count - 2 * fit,
        "log_evidence": evidence,
        "log_bayes_factor": [None, *np.diff(evidence)],
        "likelihood_ratio": [None, *ratio],
        "p_value": [None, *np.where(degrees > 0, chdtrc(degrees + excess, ratio), 1.0)],
        "cv_bits": [None] * len(orders)
        if gains is None
        else (np.log(n_targets) - gains / n) / np.log(2),
    }
    columns = [pl.Series(name, values, pl.Float64) for name, values in scores.items()]
    contexts = pl.Series("contexts", [int(rows.times.sum()) for _, rows in counted])
    table = pl.DataFrame([pl.Series("order", orders), *columns, contexts])
    return OrderSelection(table, max(round(n), 1), 0.0 if textbook else MIN_LOG_BAYES_FACTOR)


def _entropy_term(spectrum: Spectrum) -> float:
    """Σ n·ln n."""
    return float(spectrum.times @ (spectrum.counts * np.log(spectrum.counts)))


def _log_evidence(cells: Spectrum, rows: Spectrum, n_targets: int, priors: np.ndarray) -> float:
    """The evidence under a symmetric Dirichlet prior, averaged over these prior counts."""
    each = log_rising_factorial(priors[:, None], cells.counts) @ cells.times
    each -= log_rising_factorial(priors[:, None] * n_targets, rows.counts) @ rows.times
    return float(np.logaddexp.reduce(each) - np.log(len(priors)))
