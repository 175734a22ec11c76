"""Fitted topics: their places and hours, and what they say about any travellers."""

from __future__ import annotations

import os
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import Alphabet, AnyData, listed, pack, quoted, tally
from seqmine.errors import counted, whole_number
from seqmine.evidence import dump, restore
from seqmine.runtime import Format, Tabular, chunks, parallel_map
from seqmine_communities import _kernels, plots
from seqmine_communities.visits import Visits, bin_names

MODELS = {"slda": "place", "tlda": "hour", "stlda": "place and hour"}
_FORMAT = Format("seqmine.communities", 1, "a saved set of topics")
_CHUNK_CELLS = 2**19

Likelihoods = tuple[np.ndarray, np.ndarray]  # a code per visit, and a table of codes × topics


@sm.register("communities.topics")
@dataclass(frozen=True, eq=False, repr=False)
class Topics(Tabular):
    """The visits of each topic, as places × topics and as time bins × topics.

    `model` says which of the two a topic emits. The other only describes it, and `hour_counts`
    is None for data without a clock.
    """

    model: str
    states: Alphabet
    place_counts: np.ndarray
    hour_counts: np.ndarray | None
    alpha: float
    beta: float
    days: str = "all"

    def __post_init__(self) -> None:
        # Kernels index by these shapes, and a file may have been edited.
        hours = self.place_counts if self.hour_counts is None else self.hour_counts
        fits = self.place_counts.shape == (len(self.states), *hours.shape[1:]) and hours.ndim == 2
        if not fits or self.model not in MODELS:
            raise sm.InputError("The topics' model, places and counts don't agree.")

    @property
    def n_topics(self) -> int:
        return self.place_counts.shape[1]

    @property
    def shares(self) -> np.ndarray:
        """Each topic's share of the visits."""
        return self.place_counts.sum(axis=0) / self.place_counts.sum()

    @property
    def place_probabilities(self) -> np.ndarray:
        """Places × topics, in the order of `states`. Each column sums to 1."""
        return self._smoothed(self.place_counts)[:-1]

    @property
    def hour_probabilities(self) -> np.ndarray:
        """Time bins × topics, from midnight on. Each column sums to 1."""
        if self.hour_counts is None:
            raise sm.InputError("These topics have no hours. Fit them on dates with times of day.")
        return self._smoothed(self.hour_counts)[:-1]

    def _smoothed(self, counts: np.ndarray) -> np.ndarray:
        """The posterior means, and a last row for a code that is never counted."""
        totals = counts.sum(axis=0) + len(counts) * self.beta
        return (np.pad(counts, ((0, 1), (0, 0))) + self.beta) / totals

    def places(self, top: int | None = 10) -> pl.DataFrame:
        """Each topic's likeliest places, or with `top=None` all: topic, place, probability."""
        phi = self.place_probabilities
        most = None if top is None else whole_number("top", top, 1)
        best = np.argsort(-phi, axis=0, kind="stable")[:most].T
        topic, place = np.repeat(np.arange(self.n_topics), best.shape[1]), best.ravel()
        names = self.states.column("place", place)
        return pl.DataFrame({"topic": topic, "place": names, "probability": phi[place, topic]})

    def hours(self) -> pl.DataFrame:
        """Each topic's time bins: topic, start, probability."""
        psi = self.hour_probabilities
        topic = np.repeat(np.arange(self.n_topics), len(psi))
        starts = bin_names(len(psi)) * self.n_topics
        return pl.DataFrame({"topic": topic, "start": starts, "probability": psi.T.ravel()})

    def table(self) -> pl.DataFrame:
        """A row per topic: topic, share, places (the five likeliest) and peak (the busiest bin)."""
        places = self.places(5).group_by("topic", maintain_order=True).agg(places="place")
        return places.select(
            "topic",
            pl.Series("share", self.shares),
            pl.col("places").list.join(", "),
            pl.Series("peak", self._peaks(), pl.String),
        )

    def _peaks(self) -> list[str | None]:
        if self.hour_counts is None:
            return [None] * self.n_topics
        names = bin_names(len(self.hour_counts))
        return [names[index] for index in self.hour_counts.argmax(axis=0)]

    def _marks(self, topic: int) -> list[str]:
        """The one or two places that set a topic apart."""
        own, everyone = self.place_counts[:, topic], self.place_counts.sum(axis=1)
        # Each place's term in the divergence of this topic from all visits.
        marks = own * np.log((own + self.beta) / (everyone * self.shares[topic] + self.beta))
        best = np.argsort(-marks, kind="stable")[:2]
        return [self.states.texts[p] for p in best if p == best[0] or marks[p] > 0]

    def _with_hour(self, topic: int, where: str) -> str:
        when = f"around {self._peaks()[topic]}"
        return {"slda": where, "tlda": when, "stlda": f"{where} {when}"}[self.model]

    def name(self, topic: int) -> str:
        """A topic by what marks it, such as "harbour, mall around 08:00"."""
        return self._with_hour(topic, ", ".join(self._marks(topic)))

    def favoured(self, topic: int) -> str:
        """What marks a topic, as words that can follow "toward"."""
        marks = self._with_hour(topic, listed(map(quoted, self._marks(topic))))
        return f"times {marks}" if self.model == "tlda" else marks

    def summary(self) -> str:
        topics = f"{counted(self.n_topics, 'topic')} by {MODELS[self.model]}"
        days = "" if self.days == "all" else f" on {self.days}"
        visits = counted(round(self.place_counts.sum()), "visit")
        return f"{topics} ({self.model.upper()}), from {visits}{days}."

    def memberships(self, data: AnyData) -> pl.DataFrame:
        """A row per traveller: traveller, visits, the main topic, and topic_0, topic_1, …

        The topics stay fixed. A place that they never saw says nothing about a traveller.
        """
        visits = Visits.checked(data, self.days)
        return membership_table(visits.table(), self._infer(visits))

    def perplexity(self, data: AnyData) -> float:
        """Of the later half of each new traveller's visits, given the earlier half."""
        nats, n_visits = self.completion(Visits.checked(data, self.days))
        return float(np.exp(-nats.sum() / n_visits.sum()))

    def completion(self, visits: Visits) -> tuple[np.ndarray, np.ndarray]:
        """Per traveller, ln P(later half | earlier half), and the visits in the later half."""
        earlier, later = visits.halves()
        if not later.n_travellers:
            raise sm.InputError(
                "Perplexity needs held-out travellers with two visits or more, and there are none. "
                "Check that the unit column names the traveller."
            )
        theta, owners = self._infer(earlier), later.owners
        (places, phi), (bins, psi) = self.likelihoods(later, neutral=False)
        p = sum(theta[owners, k] * phi[places, k] * psi[bins, k] for k in range(self.n_topics))
        return np.bincount(owners, np.log(p)), later.lengths

    def likelihoods(
        self, visits: Visits, *, neutral: bool = True, hours: bool = True
    ) -> tuple[Likelihoods, Likelihoods]:
        """Those of the places and of the time bins. What is not emitted has the likelihood 1.

        If `neutral`, so has an unseen place, which smoothing would hand to the smallest topic.
        """
        by_place = by_hour = np.zeros(len(visits.events), np.int32), np.ones((1, self.n_topics))
        if self.model != "tlda":
            phi = self._smoothed(self.place_counts)
            if neutral:
                phi[np.append(~self.place_counts.any(axis=1), True)] = 1
            by_place = visits.places, phi[self.states.encode(visits.data.alphabet.labels)]
        if self.model != "slda" and hours:
            psi = self.hour_probabilities
            by_hour = visits.bins(len(psi)), psi
        return by_place, by_hour

    def _infer(self, visits: Visits) -> np.ndarray:
        (places, phi), (bins, psi) = self.likelihoods(visits)
        counts, n_kinds = np.zeros((visits.n_travellers, self.n_topics)), len(phi) * len(psi)

        def settle(part: tuple[int, int]) -> None:
            bounds = visits.offsets[part[0] : part[1] + 1]
            some, n = slice(bounds[0], bounds[-1]), len(bounds) - 1
            kinds = pack(places[some], bins[some], len(psi))
            keys = pack(np.repeat(np.arange(n), np.diff(bounds)), kinds, n_kinds)
            distinct, repeats, _ = tally(keys, n * n_kinds, inverse=False)
            place, hour = np.divmod(distinct % n_kinds, len(psi))
            starts = np.searchsorted(distinct, np.arange(n + 1) * n_kinds)
            rows = phi[place] * psi[hour]
            _kernels.settle(starts, repeats, rows, self.alpha, counts[slice(*part)])

        list(parallel_map(settle, chunks(visits.offsets, _CHUNK_CELLS // self.n_topics)))
        return posterior_shares(counts, self.alpha)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """The topics' main places as a heat map, or for TLDA their hours."""
        return self.plot_hours(ax=ax) if self.model == "tlda" else plots.places(self, ax)

    def plot_hours(self, *, ax: Axes | None = None) -> Axes:
        """Each topic over the day."""
        return plots.hours(self, ax)

    def plot_map(self, coordinates: Any, *, ax: Axes | None = None) -> Axes:
        """Each place as a pie of its topics. `coordinates` are as in `sm.beliefs.distance`."""
        return plots.on_coordinates(self, coordinates, ax)

    def alone(self) -> Topics:
        """The topics as plain data, without the travellers of a fit."""
        return Topics(*(getattr(self, field.name) for field in fields(Topics)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the topics as JSON, for `load`. The travellers are left out."""
        topics = replace(self.alone(), states=Alphabet(self.states.texts))
        _FORMAT.write(path, {"topics": dump(topics)})


def load(path: str | os.PathLike[str]) -> Topics:
    """Read saved topics.

    Parameters
    ----------
    path : str or Path
        A file that `save` wrote.

    Returns
    -------
    Topics

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from seqmine_communities import commuters, fit
    >>> with TemporaryDirectory() as folder:
    ...     fit(commuters(60, 2).data, 2).save(f"{folder}/topics.json")
    ...     load(f"{folder}/topics.json").n_topics
    2
    """
    with _FORMAT.opened(path) as saved:
        if not isinstance(topics := restore(saved["topics"]), Topics):
            raise TypeError("it holds no topics")
    return topics


def posterior_shares(counts: np.ndarray, alpha: float) -> np.ndarray:
    """Memberships, from visits as travellers × topics."""
    return (counts + alpha) / (counts.sum(axis=1, keepdims=True) + counts.shape[1] * alpha)


def membership_table(travellers: pl.DataFrame, theta: np.ndarray) -> pl.DataFrame:
    columns = {f"topic_{k}": theta[:, k] for k in range(theta.shape[1])}
    return travellers.hstack(pl.DataFrame({"topic": theta.argmax(axis=1), **columns}))
