"""A fitted typology, and what it says."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine import plotting
from seqmine.data import AnyData, Sequences, listed, pack, quoted
from seqmine.data.wording import percent
from seqmine.errors import counted, flag, unknown, whole_number
from seqmine.io.layouts.wide import GAP
from seqmine.pages import Page
from seqmine.runtime.files import PathLike
from seqmine.typology import discrepancies, membership, plots, typical
from seqmine.typology.medoids import Medoids, labelled, path_of
from seqmine.typology.page import of_typology
from seqmine.typology.validation import Procedure, Sharpness, stability_word

PLOTS = (*plots.PANELS, "medoids", "representatives", "quality", "covariates")
_ALGORITHM_NAMES = {"pam": "PAM", "ward": "Ward's method", "ward2": "Ward's method on squares"}
# Kaufman and Rousseeuw's (1990) reading of a mean silhouette, by the upper end of each range.
_STRUCTURES = {0.25: "no substantial", 0.5: "a weak", 0.7: "a reasonable", np.inf: "a strong"}
_NAMED_SHARE, _NAMED_STATES = 0.15, 3  # of a type's states, those that its sentence names
_BY_LENGTH = 0.1  # Types that account for this share of the variance in observed steps get a note.


@dataclass(frozen=True, eq=False, repr=False)
class Typology(Medoids):
    """Types of sequences, numbered from 0 by falling share. The checks run when first asked for.

    Attributes
    ----------
    labels, distances : array
        For each sequence of `data`, its type and its distance to that type's medoid.
    medoids : tuple of labels
        For each type, the id of its most central sequence.
    silhouette : float
        The weighted mean silhouette width.
    silhouettes : tuple of float
        The same for each type.
    """

    data: Sequences
    labels: np.ndarray
    distances: np.ndarray
    silhouette: float
    silhouettes: tuple[float, ...]
    _sample: np.ndarray  # the sequences that were clustered
    _quality: pl.DataFrame
    _procedure: Procedure
    _known: dict[Any, Any] = field(default_factory=dict)

    @property
    def total(self) -> float:
        """The sum of weight × distance to the medoid, which PAM makes small."""
        return float(self.data.weights @ self.distances)

    def table(self) -> pl.DataFrame:
        """A row per `type`.

        It has its `sequences` and weighted `share`, the `medoid`'s id and `path`, its mean
        `silhouette`, its `stability` from 0 to 1, and a `sentence`.
        """
        stability = self.stability()
        channels = self.channels_of(self.data)
        states = zip(*map(self._main_states, channels.values()), strict=True)
        named = [dict(zip(channels, own, strict=True)) for own in states]
        sentences = map(self._sentence, range(self.n_types), named, stability, strict=True)
        return (
            super()
            .table()
            .with_columns(
                silhouette=pl.Series(self.silhouettes),
                stability=pl.Series(stability, nan_to_null=True),
                sentence=pl.Series(list(sentences)),
            )
        )

    def summary(self) -> str:
        """How many types there are, and how well they are set apart."""
        structure = next(words for end, words in _STRUCTURES.items() if self.silhouette <= end)
        numbers = self._procedure.numbers
        choice = f", the best of {len(numbers)} numbers of types from {numbers[0]} to {numbers[-1]}"
        return (
            f"{super().summary()} Their silhouette is {self.silhouette:.2f}"
            f"{choice * (len(numbers) > 1)}: {structure} structure."
        )

    def sentences(self) -> list[str]:
        """What each type is, whether they are sharper than a chain's, and who is in which."""
        found = [*self.table()["sentence"], *self.cautions(), self.sharpness().summary()]
        if (effects := self.covariates()).attributes:
            found += [effects.summary(), *effects.sentences()]
        return found

    def cautions(self) -> list[str]:
        """A sentence if the types of a panel differ much in how many steps were observed."""
        data, weights = self.data, self.data.weights
        if not data.origin.step_names:  # In a log, the length is part of what happened.
            return []
        channels = self.channels_of(data).values()
        is_seen = np.mean([own.codes != own.alphabet.encode([GAP])[0] for own in channels], axis=0)
        seen = np.bincount(data.sequence_index, is_seen, len(data))
        means = np.bincount(self.labels, weights * seen) / np.bincount(self.labels, weights)
        mean = np.average(seen, weights=weights)
        between, total = weights @ (means[self.labels] - mean) ** 2, weights @ (seen - mean) ** 2
        if np.ptp(means) < 1 or between < _BY_LENGTH * total:
            return []
        return [
            f"The types differ in how much of them was observed: from {means.min():.1f} steps on "
            f"average in type {means.argmin()} to {means.max():.1f} in type {means.argmax()}. "
            "They may reflect gaps and dropping out: compare them with the types of the steps that "
            f"most have, by {flag('columns')}."
        ]

    def notes(self) -> list[str]:
        """The method, and what was sampled or left out."""
        weights = "" if self.data.weight is None else f", weighted by {quoted(self.data.weight)}"
        algorithm = _ALGORITHM_NAMES[self._procedure.algorithm]
        notes = [f"Distances: {self.measure.summary()} Types: {algorithm}{weights}."]
        if len(channels := self.channels_of(self.data)) > 1:
            notes.append(f"A step of a path reads {' & '.join(map(quoted, channels))}.")
        if unweighted := np.count_nonzero(self.data.weights == 0):
            notes.append(
                f"The counts include {counted(unweighted, 'sequence')} of weight 0, each in its "
                "nearest medoid's type. No other figure does."
            )
        if len(self._sample) < np.count_nonzero(self.data.weights):
            notes.append(
                f"The medoids, silhouettes and shares of states come from a sample of "
                f"{len(self._sample):,} sequences. Each other one has its nearest medoid's type."
            )
        return notes

    def __repr__(self) -> str:
        return "\n".join([self.summary(), *self.sentences()])

    def _page(self) -> Page:
        return of_typology(self, self.covariates())

    def report(self, path: PathLike, attributes: str | Iterable[str] | None = None) -> None:
        """Write one HTML page that works offline, by default with all attributes' effects."""
        of_typology(self, self.covariates(attributes)).write(path)

    def quality(self) -> pl.DataFrame:
        """A row for each `n_types` that was tried, with the measures of `typology.quality`."""
        return self._quality

    def stability(self, n_resamples: int = 50) -> np.ndarray:
        """Per type, the mean Jaccard index with its best match when the units are resampled.

        A type is stable from 0.75, and unstable below 0.6.
        """
        n = whole_number("n_resamples", n_resamples, 1)
        return self._once(
            ("stability", n), lambda: self._procedure.stability(self.data, self.labels, n)
        )

    def sharpness(self, n_draws: int = 99) -> Sharpness:
        """The silhouette beside those of sequences from a chain per step, which has no types.

        It makes fewer than `n_draws` where the rest could no longer confirm the types.
        """
        n = whole_number("n_draws", n_draws, 1)
        return self._once(("sharpness", n), lambda: self._procedure.sharpness(self.data, n))

    def covariates(self, attributes: str | Iterable[str] | None = None) -> membership.Covariates:
        """The effects of attributes on being in each type, as `typology.covariates` gives them."""

        def fitted() -> membership.Covariates:
            return membership.covariates(self.data, self, attributes, seed=self._procedure.seed)

        return self._once("covariates", fitted) if attributes is None else fitted()

    def discrepancy(
        self, attributes: str | Iterable[str] | None = None, **options: Any
    ) -> discrepancies.Discrepancy:
        """`typology.discrepancy` of the same sequences, under the same measure."""
        options = {"seed": self._procedure.seed, "measure": self.measure, **options}
        return discrepancies.discrepancy(self.data, attributes, **options)

    def representatives(self, **options: Any) -> pl.DataFrame:
        """`typology.representatives` of each type, under the same measure."""
        options = {"seed": self._procedure.seed, "measure": self.measure, **options}
        found = typical.representatives(self.data, self.labels, **options)
        return found.rename({"group": "type"}).cast({"type": pl.Int64})

    def assign(self, data: AnyData | None = None) -> pl.DataFrame:
        """`sequence`, `type` and `distance` of the fitted sequences, or of new ones by medoid."""
        if data is None or data is self.data:
            return labelled(self.data, self.labels, self.distances)
        return super().assign(data)

    def labels_of(self, data: Sequences) -> np.ndarray:
        return self.labels if data is self.data else super().labels_of(data)

    def plot(
        self, kind: str = "distribution", *, channel: str | None = None, **options: Any
    ) -> Axes:
        """Draw the types.

        Parameters
        ----------
        kind : str
            A panel per type with the "distribution" of states, an "index" of its sequences, the
            "frequency" of its commonest ones or its "modal" states; the "medoids" or the
            "representatives"; the "quality" by number of types; or the effects of the "covariates".
        channel : str, optional
            The one channel to draw. By default, panels show all channels side by side, and the
            medoids and representatives the first.
        **options
            For the plot of that name in `seqmine.plotting`, such as `colours` or `ax`.

        Returns
        -------
        Axes

        Examples
        --------
        >>> import seqmine as sm
        >>> types = sm.typology.fit(sm.Sequences.from_lists(["aaa", "aab", "bbb"]), 2)
        >>> types.plot().get_title().splitlines()
        ['type: 0', 'n = 2, 67%']
        """
        if kind not in PLOTS:
            raise unknown("kind of plot", kind, PLOTS)
        if kind == "quality":
            return plots.quality(self._quality, self.n_types, **options)
        if kind == "covariates":
            return self.covariates().plot(**options)
        options["by"] = pl.Series("type", self.labels)
        channels = self.channels_of(self.data)
        if channel is not None:
            if channel not in channels:
                raise unknown("channel", channel, channels)
            channels = {channel: channels[channel]}
        data = next(iter(channels.values()))
        if kind == "medoids":
            ax = plotting.representative_plot(data, self.medoids, shares=self.shares, **options)
            ax.set_title("Each type's medoid, and the type's share", fontsize=10)
            return ax
        if kind == "representatives":
            ids, shares = self.representatives().select("sequence", "coverage")
            ax = plotting.representative_plot(data, ids, shares=shares, **options)
            ax.set_title("Representatives, and the share of its type that each adds", fontsize=10)
            return ax
        return plots.panels(kind, channels, **options)

    def _once[T](self, key: Any, compute: Callable[[], T]) -> T:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]

    def _main_states(self, channel: Sequences) -> list[str]:
        """For each type, its commonest states with their weighted shares of its events."""
        data, n = channel.take(self._sample), len(channel.alphabet)
        owners = data.sequence_index
        cells = pack(self.labels[self._sample][owners], data.codes, n)
        times = np.bincount(cells, data.weights[owners], self.n_types * n).reshape(-1, n)
        found = []
        for row in times / np.maximum(times.sum(axis=1, keepdims=True), 1e-300):
            codes = np.argsort(-row, kind="stable")[:_NAMED_STATES]
            least = min(_NAMED_SHARE, row.max() or 1)
            named = [(data.alphabet.texts[c], row[c]) for c in codes if row[c] >= least]
            parts = [
                f"{percent(share)}{' of its steps' * (place == 0)} in "
                f"{'state ' * name.isdecimal()}{name}"
                for place, (name, share) in enumerate(named)
            ]
            found.append(listed(parts) if parts else "")
        return found

    def _sentence(self, number: int, states: dict[str, str], stability: float) -> str:
        share = percent(self.shares[number]) + " by weight" * (self.data.weight is not None)
        words = f"Type {number} has {counted(self.counts[number], 'sequence')} ({share})"
        for name, main in states.items():
            if main:
                words += (
                    f", with {main}" if len(states) == 1 else f". In {quoted(name)} it has {main}"
                )
        words += f". Its medoid is {path_of(self.references[number])}."
        if np.isnan(stability):
            return f"{words} It is too rare to judge its stability."
        return f"{words} It is {stability_word(stability)} under resampling ({stability:.2f})."
