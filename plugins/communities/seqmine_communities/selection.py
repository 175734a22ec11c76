"""Choose the number of topics by held-out perplexity."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import AnyData
from seqmine.errors import counted, whole_number
from seqmine.runtime import Tabular
from seqmine_communities import plots
from seqmine_communities.fitting import fit
from seqmine_communities.visits import Visits

_LEAST_TRAVELLERS = 10
# Larger data is sampled down to this many visits, but to no fewer travellers than this.
_ENOUGH_VISITS, _ENOUGH_TRAVELLERS = 1_000_000, 20_000
# Where travellers are all alike the standard error is 0, and the sampler's noise would choose.
_LEAST_GAIN = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Tabular):
    """`best` is the fewest topics whose perplexity is within a standard error of the lowest.

    A perplexity within 0.1% of the lowest is always close enough. `sampled` is the share of the
    travellers that were fitted or scored.
    """

    scores: pl.DataFrame
    best: int
    sampled: float = 1.0

    def table(self) -> pl.DataFrame:
        """topics, perplexity, std_error (of its excess over the lowest, by traveller), chosen."""
        return self.scores.with_columns(chosen=pl.col("topics") == self.best)

    def summary(self) -> str:
        tried = self.scores["topics"]
        edge = " That is the most that were tried, and more may predict better."
        basis = f", on a sample of {self.sampled:.0%} of the travellers" * (self.sampled < 1)
        choice = f"Held-out perplexity chooses {counted(self.best, 'topic')}{basis}."
        return choice + edge * (len(tried) > 1 and self.best == tried[-1])

    def plot(self, *, ax: Axes | None = None) -> Axes:
        return plots.perplexities(self.table(), ax)


def select(
    data: AnyData,
    n_topics: Iterable[int] = range(1, 9),
    model: str | None = None,
    *,
    held_out: float = 0.2,
    days: str = "all",
    sweeps: int = 100,
    restarts: int = 2,
    seed: int = 0,
    **options: Any,
) -> Selection:
    """Fit each number of topics, and score it on travellers that were held out.

    Data of over 2M visits and 40,000 travellers is sampled, by traveller.

    Parameters
    ----------
    data, model, days, sweeps, restarts, seed
        As for `fit`.
    n_topics : iterable of int
        The numbers to try.
    held_out : float
        The share of the travellers to score on.
    **options
        The other options of `fit`.

    Returns
    -------
    Selection
        Each number's perplexity, and the `best`.

    Examples
    --------
    >>> from seqmine_communities import commuters
    >>> select(commuters(60, 2).data, [1, 2]).best
    2
    """
    given = n_topics if isinstance(n_topics, Iterable) else [n_topics]
    sizes = sorted({whole_number("n_topics", size, 1) for size in given})
    if not sizes:
        raise sm.InputError("n_topics is empty. Give some numbers, such as range(1, 9).")
    if not 0 < held_out < 1:
        raise sm.InputError(f"held_out must lie between 0 and 1, not {held_out!r}.")
    visits = Visits.checked(data, days)
    if visits.n_travellers < _LEAST_TRAVELLERS:
        raise sm.InputError(
            f"Choosing the number of topics needs {_LEAST_TRAVELLERS} travellers, and there are "
            f"{visits.n_travellers}. State the number, and check the unit column."
        )
    used = visits.data.take_events(np.sort(visits.events))
    share = max(_ENOUGH_VISITS / len(visits.events), _ENOUGH_TRAVELLERS / visits.n_travellers)
    if share < 0.5:
        used = used.split(share, seed=whole_number("seed", seed) + 1)[0]
    test, training = used.split(held_out, seed=seed)
    unseen = Visits.of(test)
    options |= {"sweeps": sweeps, "restarts": restarts, "seed": seed}
    # The largest comes first, so that one past the limit is refused at once.
    completions = [
        fit(training, size, model, **options).completion(unseen) for size in sizes[::-1]
    ][::-1]
    nats, lengths = np.array([nats for nats, _ in completions]), completions[0][1]
    perplexity = np.exp(-nats.sum(axis=1) / lengths.sum())
    errors = perplexity * _std_errors(nats - nats[perplexity.argmin()], lengths)
    margins = np.maximum(errors, _LEAST_GAIN * perplexity)
    best = sizes[int((perplexity - margins <= perplexity.min()).argmax())]
    scores = pl.DataFrame({"topics": sizes, "perplexity": perplexity, "std_error": errors})
    return Selection(scores, best, share if share < 0.5 else 1.0)


def _std_errors(nats: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """For each row of travellers' sums, the standard error of its mean per visit."""
    residuals = nats - np.outer(nats.sum(axis=1) / lengths.sum(), lengths)
    return np.linalg.norm(residuals, axis=1) / lengths.sum()
