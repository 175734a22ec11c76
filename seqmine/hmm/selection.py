"""Choose the number of hidden states."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from seqmine.data import Sequences
from seqmine.data.splits import MIN_UNITS, within_units
from seqmine.errors import InputError, unknown
from seqmine.hmm import checks
from seqmine.hmm.base import Model
from seqmine.hmm.fitting import checked_size, fit
from seqmine.hmm.report import Report
from seqmine.runtime import Tabular, progress

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CRITERIA = {"bic": "BIC", "aic": "AIC", "held_out": "held-out likelihood"}
_TRAINING_SHARE = 0.75


def report_of(model: Model) -> Report:
    assert model.report is not None
    return model.report


def _within_error(losses: np.ndarray) -> bool:
    """Spare hidden states cost little, and would often win by chance without this margin."""
    return bool(losses.sum() <= np.sqrt(len(losses)) * losses.std())


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Tabular):
    """A model for each number of hidden states, all fitted on the whole data.

    `held_out` has the log-likelihood of each held-out unit, if that is the criterion.
    """

    models: Mapping[int, Model]
    criterion: str
    held_out: Mapping[int, np.ndarray]

    @property
    def n_hidden(self) -> int:
        """The number that the criterion chooses; of equals, the smallest."""
        if self.criterion == "held_out":
            best = max(self.held_out.values(), key=np.sum)
            return next(n for n, own in self.held_out.items() if _within_error(best - own))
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
                "held_out": self.held_out[n].sum() if self.held_out else None,
                "converged": report_of(model).converged,
                "selected": n == self.n_hidden,
            }
            for n, model in self.models.items()
        ]
        return pl.DataFrame(rows, schema_overrides={"held_out": pl.Float64})

    def summary(self) -> str:
        most = max(self.models)
        edge = " That is the most that was tried, so more may be better."
        choice = f"By {CRITERIA[self.criterion]}, the best of 1 to {most} is {self.model.heading}."
        return choice + edge * (self.n_hidden == most)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The criterion against the number of hidden states."""
        from seqmine.hmm.plots import plot_selection

        return plot_selection(self, ax)


def _held_apart(data: Sequences, seed: int) -> tuple[Sequences, Sequences]:
    if data.n_units >= MIN_UNITS:
        parts = data.split(_TRAINING_SHARE, seed=seed)
    else:
        earlier, later = within_units(data)
        parts = data.take_events(earlier), data.take_events(later)
    if not all(part.n_events for part in parts):
        raise InputError('There are too few events to hold some out. Choose by "bic" instead.')
    return parts


def select(
    data: Sequences,
    max_hidden: int = 6,
    criterion: str = "bic",
    *,
    kind: str = "hmm",
    missing: Any = (),
    smoothing: float = 0.0,
    max_iter: int = 200,
    tol: float = 1e-4,
    restarts: int = 5,
    seed: int = 0,
) -> Selection:
    """Fit 1 to `max_hidden` hidden states, and choose by "bic", "aic" or "held_out".

    The held-out log-likelihood is that of a quarter of the units, under a model of the others
    with a `smoothing` of at least 1. With fewer than 4 units, it is that of each one's later half.
    It chooses the fewest hidden states that come within one standard error of the best.
    """
    if criterion not in CRITERIA:
        raise unknown("criterion", criterion, CRITERIA)
    sizes = range(1, checked_size("max_hidden", max_hidden) + 1)
    parts = _held_apart(checks.sequences(data), seed) if criterion == "held_out" else None

    def fitted(part: Sequences, n: int, strength: float) -> Model:
        settings = (max_iter, tol, restarts, seed)
        return fit(part, n, None, *settings, kind=kind, missing=missing, smoothing=strength)

    models, held_out = {}, {}
    with progress("Choosing the number of hidden states", len(sizes)) as tick:
        for n in sizes:
            models[n] = fitted(data, n, smoothing)
            if parts:
                scores = fitted(parts[0], n, max(smoothing, 1)).log_likelihoods(parts[1])
                held_out[n] = np.bincount(parts[1].unit_index, scores)
            tick()
    return Selection(models, criterion, held_out)
