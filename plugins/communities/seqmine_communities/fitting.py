"""Fit a topic model: run some chains, keep the best, and average its last samples."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import AnyData
from seqmine.errors import counted, unknown, whole_number
from seqmine.evidence import positive
from seqmine.runtime import parallel_map, progress
from seqmine_communities import plots
from seqmine_communities.sampler import Chain, Corpus, Emitted
from seqmine_communities.seeding import first_topics
from seqmine_communities.topics import MODELS, Topics, membership_table, posterior_shares
from seqmine_communities.visits import MINUTES, Visits

MAX_TOPICS = 1000
MAX_CELLS = 100_000_000
_PRIOR_RANGE = (1e-6, 1e6)  # within which the sampler's single precision holds every weight
_ROUND = 10  # sweeps between two points of the trace


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Communities(Topics):
    """Topics, the largest first, with the travellers that they were fitted on.

    `theta` holds the memberships as travellers × topics. `trace` has the columns chain, sweep and
    log_joint, which is ln P(visits, their topics) per visit.
    """

    travellers: pl.DataFrame
    theta: np.ndarray
    trace: pl.DataFrame

    @property
    def labels(self) -> np.ndarray:
        """Each traveller's main topic."""
        return self.theta.argmax(axis=1)

    def memberships(self, data: AnyData | None = None) -> pl.DataFrame:
        """A row per traveller of the fit or, given `data`, per new traveller."""
        if data is None:
            return membership_table(self.travellers, self.theta)
        return super().memberships(data)

    def table(self) -> pl.DataFrame:
        """The topics' table, with the number of travellers whose main topic each is."""
        members = pl.Series("travellers", np.bincount(self.labels, minlength=self.n_topics))
        return super().table().insert_column(1, members)

    def summary(self) -> str:
        return f"{super().summary()[:-1]} of {counted(self.travellers.height, 'traveller')}."

    def plot_trace(self, *, ax: Axes | None = None) -> Axes:
        """The chains' log joint by sweep. One that still rises at its end needs more sweeps."""
        return plots.trace(self.trace, ax)


def fit(
    data: AnyData,
    n_topics: int,
    model: str | None = None,
    *,
    days: str = "all",
    bins: int = 24,
    alpha: float = 0.1,
    beta: float = 0.1,
    sweeps: int = 200,
    restarts: int = 4,
    seed: int = 0,
) -> Communities:
    """Fit a topic model of the travellers' places, hours or both.

    Parameters
    ----------
    data : Sequences
        Each event is a visit, and the traveller is the unit.
    n_topics : int
        How many communities.
    model : {"slda", "tlda", "stlda"}, optional
        Topics of places, of hours or of both. By default both where visits have times of day, and
        else of places.
    days : {"all", "weekdays", "weekends"}
        Whose visits count.
    bins : int
        The parts into which the day is cut.
    alpha, beta : float
        The Dirichlet priors of memberships and of topics.
    sweeps, restarts : int
        `restarts` chains run for half of the `sweeps`, and the best runs on.
    seed : int
        Fixes the draws.

    Returns
    -------
    Communities
        The mean of the best chain's samples in its last quarter.

    Examples
    --------
    >>> from seqmine_communities import commuters, nmi
    >>> data, truth = commuters(60, 2)
    >>> nmi(fit(data, 2).labels, truth["community"]) > 0.9
    True
    """
    visits = Visits.checked(data, days)
    n_topics, sweeps = whole_number("n_topics", n_topics, 1), whole_number("sweeps", sweeps, 1)
    rngs = np.random.default_rng(whole_number("seed", seed)).spawn(
        whole_number("restarts", restarts, 1)
    )
    if MINUTES % whole_number("bins", bins, 1):
        raise sm.InputError(f"bins must divide the day's 1,440 minutes, as 24 does, not {bins}.")
    _check_size(visits, n_topics)
    priors = _prior("alpha", alpha), _prior("beta", beta)
    places = Emitted(visits.places, len(visits.data.alphabet))
    model = _model(model, visits, bins)
    hours = Emitted(visits.bins(bins), bins) if visits.has_hours(bins) else None
    wanted = (places if model != "tlda" else None, hours if model != "slda" else None)
    emitted = [facet for facet in wanted if facet is not None]
    corpus = Corpus(visits.offsets, emitted, n_topics)

    def start(number: int) -> Chain:
        chain = Chain(corpus, priors, rngs[number])
        if number % 2 == 0:  # Random starts suit travellers who each mix many topics.
            chain.lead(first_topics(visits.offsets, emitted, n_topics, chain.rng))
        return chain

    chains = list(parallel_map(start, range(restarts)))
    described = [corpus.arranged(facet) for facet in (places, hours) if facet is not None]
    (members, *counts), trace = _run(chains, sweeps, described)
    order = np.argsort(-counts[0].sum(axis=0), kind="stable")
    return Communities(
        model,
        visits.data.alphabet,
        counts[0].take(order, axis=1),
        None if hours is None else counts[1].take(order, axis=1),
        *priors,
        days,
        travellers=visits.table(),
        theta=posterior_shares(members.take(order, axis=1), priors[0]),
        trace=trace,
    )


def _model(model: str | None, visits: Visits, bins: int) -> str:
    if model is None:
        return "stlda" if visits.has_hours(bins) else "slda"
    if (name := str(model).lower()) not in MODELS:
        raise unknown("model", model, MODELS)
    if name != "slda" and not np.ptp(visits.bins(bins)):
        raise sm.InputError(
            f"{name.upper()} needs times of day, but all visits fall into one bin. "
            "Use more bins, or the model slda."
        )
    return name


def _prior(name: str, value: float) -> float:
    least, most = _PRIOR_RANGE
    if not least <= positive(name, value) <= most:
        raise sm.InputError(f"{name} must lie between {least:g} and {most:g}, not {value!r}.")
    return float(value)


def _check_size(visits: Visits, n_topics: int) -> None:
    n_places = len(visits.data.alphabet)
    most = min(MAX_TOPICS, MAX_CELLS // (visits.n_travellers + n_places))
    if n_topics > most:
        raise sm.InputError(
            f"The limit for {visits.n_travellers:,} travellers and {n_places:,} places is "
            f"{most:,} topics, not {n_topics:,}. Ask for fewer."
        )


def _run(
    chains: list[Chain], sweeps: int, described: Sequence[Emitted]
) -> tuple[list[np.ndarray], pl.DataFrame]:
    """The best chain's mean counts, of travellers and of what is `described`, and the trace."""
    running, half = dict(enumerate(chains)), sweeps // 2
    chains.clear()  # so that the losers' memory is freed
    stops = sorted({*range(_ROUND, sweeps, _ROUND), half, sweeps} - {0})
    rows = [(number, 0, chain.log_joint()) for number, chain in running.items()]
    samples = [stop for stop in stops if stop > 0.75 * sweeps]
    sums: list[np.ndarray | int] = [0] * (1 + len(described))
    with progress("Sampling topics", half * len(running) + sweeps - half) as advance:
        for start, stop in zip([0, *stops], stops, strict=False):
            if start == half:
                best = max(rows[-len(running) :], key=lambda row: row[2])[0]
                running = {best: running[best]}
            values = _advance(list(running.values()), stop - start, advance)
            rows += [(number, stop, value) for number, value in zip(running, values, strict=True)]
            if stop in samples:
                (chain,) = running.values()
                counts = [chain.travellers, *map(chain.count, described)]
                sums = [
                    total + count / len(samples) for total, count in zip(sums, counts, strict=True)
                ]
    trace = pl.DataFrame(rows, ["chain", "sweep", "log_joint"], orient="row").sort("chain", "sweep")
    return list(map(np.asarray, sums)), trace.with_columns(
        pl.col("log_joint") / len(chain.topic_of)
    )


def _advance(chains: list[Chain], sweeps: int, advance: Callable[[], None]) -> list[float]:
    """Sweep each chain, and give its log joint. Threads go to the shards, or else to the chains."""

    def run(chain: Chain) -> float:
        for _ in range(sweeps):
            chain.sweep()
            advance()
        return chain.log_joint()

    sharded = len(chains[0].corpus.shards) > 1
    return list(map(run, chains) if sharded else parallel_map(run, chains))
