"""Choose the number of hidden states."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.data import AnyData, Data, Sequences
from seqmine.data.partitions import MIN_UNITS, derived
from seqmine.data.splits import within_units
from seqmine.data.weighting import effective_weights, weighing_something
from seqmine.errors import InputError, flag, unknown
from seqmine.hmm import checks
from seqmine.hmm.base import Model
from seqmine.hmm.fitting import Settings, checked_size
from seqmine.plotting import PALETTE, axes
from seqmine.runtime import Tabular

CRITERIA = {"bic": "BIC", "aic": "AIC", "held_out": "held-out likelihood"}
_TRAINING_SHARE = 0.75  # most of the data, since the best size grows with it
_MANY_PARAMETERS = 100  # for each hidden state; BIC charges for rare ones as for those well seen


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Tabular):
    """A model for each number of hidden states, all fitted on the whole data.

    If that is the criterion, `held_out` has each one's held-out log-likelihood, and `std_errors`
    the standard error of its difference from the best.
    """

    models: Mapping[int, Model]
    criterion: str
    held_out: Mapping[int, float]
    std_errors: Mapping[int, float]

    @property
    def n_hidden(self) -> int:
        """The number that the criterion chooses; of equals, the smallest."""
        if self.criterion == "held_out":
            # Spare hidden states cost little, and would often win by chance without this margin.
            best = max(self.held_out.values())
            return next(n for n, own in self.held_out.items() if best - own <= self.std_errors[n])
        return min(self.models, key=lambda n: getattr(self.models[n].report, self.criterion))

    @property
    def model(self) -> Model:
        return self.models[self.n_hidden]

    def table(self) -> pl.DataFrame:
        """A row per `n_hidden`. `held_out` is null unless it is the criterion."""
        rows = [
            {
                "n_hidden": n,
                **{
                    name: getattr(model.report, name)
                    for name in ("log_likelihood", "parameters", "aic", "bic")
                },
                "held_out": self.held_out.get(n),
                "converged": model.report is not None and model.report.converged,
                "selected": n == self.n_hidden,
            }
            for n, model in self.models.items()
        ]
        return pl.DataFrame(rows, schema_overrides={"held_out": pl.Float64})

    def summary(self) -> str:
        most = max(self.models)
        edge = " That is the most that was tried, so more may be better."
        choice = f"By {CRITERIA[self.criterion]}, the best of 1 to {most} is {self.model.heading}."
        return choice + (edge if self.n_hidden == most else self._doubt())

    def _doubt(self) -> str:
        by_aic, report = replace(self, criterion="aic").n_hidden, self.model.report
        if self.criterion != "bic" or by_aic <= self.n_hidden or report is None:
            return ""
        if report.parameters < _MANY_PARAMETERS * self.n_hidden:
            return ""
        return (
            f" With so many parameters, BIC tends to choose too few, and AIC chooses {by_aic}. "
            f"To let held-out data decide, give {flag('criterion', 'held_out')}."
        )

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The criterion against the number of hidden states."""
        ax, table = axes(ax), self.table()
        best = table.filter("selected")
        ax.plot(table["n_hidden"], table[self.criterion], "o-", color=PALETTE[0])
        ax.plot(best["n_hidden"], best[self.criterion], "o", color=PALETTE[1], markersize=11)
        ax.set(xlabel=f"{self.model.part}s", ylabel=CRITERIA[self.criterion])
        ax.locator_params(axis="x", integer=True)
        return ax


def _half(part: Sequences, which: int) -> Sequences:
    return part.take_events(within_units(part)[which])


def _held_apart(data: Data, seed: int) -> tuple[Data, Data]:
    parts: tuple[Data, Data]
    if data.n_units >= MIN_UNITS:
        parts = data.split(_TRAINING_SHARE, seed=seed)
    else:
        parts = derived(data, _half, 0), derived(data, _half, 1)
    if not all(part.n_events for part in parts):
        raise InputError('There are too few events to hold some out. Choose by "bic" instead.')
    return parts


def _by_unit(part: Sequences, models: list[Model], weights: np.ndarray | None) -> np.ndarray:
    """Models × units."""
    scores = (model.log_likelihoods(part) * (1 if weights is None else weights) for model in models)
    return np.array([np.bincount(part.unit_index, own) for own in scores])


def _squares(scores: np.ndarray, best: int, means: np.ndarray) -> np.ndarray:
    centred = scores - means[:, None]
    return np.square(centred - centred[best]).sum(axis=1)


def _held_out(data: Data, sizes: range, settings: Settings) -> list[dict[int, float]]:
    """By size, the held-out log-likelihood, and the standard error of its gap to the best."""
    fitting, held = _held_apart(weighing_something(data), settings.seed)
    models = replace(settings, smoothing=max(settings.smoothing, 1)).fit_each(fitting, sizes, {})
    scores = held.parts.map(_by_unit, models, effective_weights(held)).kept()
    sums = scores.map(np.add.reduce, 1).total()
    errors = np.sqrt(scores.map(_squares, sums.argmax(), sums / held.n_units).total())
    return [dict(zip(sizes, values.tolist(), strict=True)) for values in (sums, errors)]


def select(
    data: AnyData,
    max_hidden: int = 6,
    criterion: str = "bic",
    *,
    kind: str = "hmm",
    missing: Any = (),
    smoothing: float = 0.0,
    max_iter: int = 200,
    tol: float | None = None,
    restarts: int = 5,
    seed: int = 0,
    client: Any = None,
) -> Selection:
    """Fit 1 to `max_hidden` hidden states, and choose by "bic", "aic" or "held_out".

    The held-out log-likelihood is that of a quarter of the units, under a model of the others
    with a `smoothing` of at least 1. With fewer than 4 units, it is that of each one's later half.
    It chooses the fewest hidden states that come within one standard error of the best.

    Parameters
    ----------
    data : Sequences or a scan
    max_hidden : int
        The most hidden states to try.
    criterion : {"bic", "aic", "held_out"}
    kind, missing, smoothing, max_iter, tol, restarts, seed, client
        As in `fit`.

    Returns
    -------
    Selection
        The chosen `model`, and a `table` of all that were tried.

    Examples
    --------
    >>> select(Sequences.from_lists(["ab" * 10] * 5), max_hidden=3).n_hidden
    2
    """
    if criterion not in CRITERIA:
        raise unknown("criterion", criterion, CRITERIA)
    sizes = range(1, checked_size("max_hidden", max_hidden) + 1)
    settings = Settings(kind, missing, smoothing, max_iter, tol, restarts, seed)
    data = checks.data(data, client)
    held_out = _held_out(data, sizes, settings) if criterion == "held_out" else [{}, {}]
    models = dict(zip(sizes, settings.fit_each(data, sizes, {}), strict=True))
    return Selection(models, criterion, *held_out)
