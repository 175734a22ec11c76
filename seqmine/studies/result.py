"""The result of a study."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import betaincinv
lazy from matplotlib.axes import Axes

from seqmine.errors import InputError, counted, unknown
from seqmine.evidence.verdicts import ALPHA
from seqmine.pages import Page, Reported
from seqmine.runtime.files import PathLike
from seqmine.studies.cells import FAILED, NOT_APPLICABLE, OK
from seqmine.studies.page import page_of
from seqmine.studies.plots import plot_additions, plot_power
from seqmine.studies.ranks import CLEAR, Ranks

_OK, _NOT_APPLICABLE, _FAILED = (pl.col("status") == s for s in (OK, NOT_APPLICABLE, FAILED))
_COUNTS = {"runs": _OK.sum(), "failed": _FAILED.sum()}
_AVERAGED = ("log_bayes_factor", "gain_bits", "accuracy", "cpu_seconds", "memory_mb")
# Splits of one dataset overlap. However they do, a mean's error is at most the mean of the errors.
_ADDED = ("added_bits", "added_se", "joint_bits")
_REASONS_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Study(Reported):
    """A study's cells. `n_reused` came from the journal; `files` were read, or are the journal.

    With `adds`, it measured what each miner adds to the others.
    """

    cells: pl.DataFrame
    n_reused: int = 0
    files: tuple[Path, ...] = ()
    adds: bool = False

    def table(self) -> pl.DataFrame:
        """A row per cell, by dataset, repeat and miner."""
        return self.cells

    def means(self) -> pl.DataFrame:
        """A row per dataset and miner, with the means over its `runs`, the cells that are ok."""
        averaged = (*_ADDED, *_AVERAGED) if self.adds else _AVERAGED
        return self.cells.group_by("dataset", "miner", maintain_order=True).agg(
            pl.col(averaged).filter(_OK).mean(), **_COUNTS, not_applicable=_NOT_APPLICABLE.sum()
        )

    def ranks(self, by: str | None = None) -> Ranks:
        """The miners' mean ranks over the datasets, with Friedman's test.

        By default by `added_bits` if the study measured that, and else by `gain_bits`.
        """
        if by is None:
            by = "added_bits" if self.adds else "gain_bits"
        if by == "added_bits":
            self._need_additions()
        return Ranks.of(self.cells, by)

    def _need_additions(self) -> None:
        if not self.adds:
            raise InputError("This study didn't measure what miners add. Run it with adds=True.")

    def power(self) -> pl.DataFrame:
        """On generated data, how often a miner had a finding confirmed, by the size of the effect.

        The `rate` is the false-alarm rate at effect 0, and the power elsewhere. `low` and `high`
        bound its exact 95% interval (Clopper and Pearson). A cell that failed, or to which the
        miner didn't apply, is not among the `runs`.
        """
        counts = (
            self.cells.filter(pl.col("effect").is_not_null())
            .group_by("generator", "effect", "miner", maintain_order=True)
            .agg(
                **_COUNTS,
                found=(_OK & (pl.col("n_confirmed") > 0)).sum(),
                not_applicable=_NOT_APPLICABLE.sum(),
            )
        )
        k, n = (counts[name].to_numpy().astype(float) for name in ("found", "runs"))
        is_null = pl.col("effect") == 0
        return counts.with_columns(
            measure=pl.when(is_null).then(pl.lit("false alarms")).otherwise(pl.lit("power")),
            rate=(pl.col("found") / pl.col("runs")).fill_nan(None),
            low=np.where(k > 0, betaincinv(k, n - k + 1, ALPHA / 2), 0.0),
            high=np.where(k < n, betaincinv(k + 1, n - k, 1 - ALPHA / 2), 1.0),
        )

    def summary(self) -> str:
        datasets, miners = (self.cells[name].n_unique() for name in ("dataset", "miner"))
        words = (
            f"{counted(self.cells.height, 'cell')}: "
            f"{counted(miners, 'miner')} on {counted(datasets, 'dataset')}."
        )
        if self.n_reused:
            words += f" {self.n_reused:,} came from the journal."
        if n_failed := self.cells.filter(_FAILED).height:
            words += f" {n_failed:,} failed."
        if n_declined := self.cells.filter(_NOT_APPLICABLE).height:
            words += f" In {n_declined:,}, the miner didn't apply."
        return " ".join([words, *self._who_adds()]) if self.adds else words

    def _who_adds(self) -> list[str]:
        is_clear = pl.col("added_bits") > CLEAR * pl.col("added_se")
        counts = (
            self.means()
            .drop_nulls("added_bits")
            .group_by("miner", maintain_order=True)
            .agg(clear=is_clear.sum(), measured=pl.len())
            .sort("clear", descending=True, maintain_order=True)
            .rows()
        )
        adding = [f"{miner} on {k:,} of {counted(n, 'dataset')}" for miner, k, n in counts if k]
        others = [miner for miner, k, _ in counts if not k]
        sentences = (
            (adding, f"Adding clearly to the other miners: {', '.join(adding)}."),
            (others, f"Adding nothing clear beyond what the others find: {', '.join(others)}."),
        )
        return [sentence for names, sentence in sentences if names]

    def notes(self) -> list[str]:
        """The first few reasons why cells failed, and why miners didn't apply."""
        reasons = [(_FAILED, "failed"), (_NOT_APPLICABLE, "didn't apply")]
        if self.adds:
            reasons.append((_OK & pl.col("added_bits").is_null(), "has no added_bits"))
        return [
            f"{miner} {what} in {counted(n, 'cell')}, first on {dataset}: {message}"
            for status, what in reasons
            for miner, message, n, dataset in self.cells.filter(status)
            .group_by("miner", "message", maintain_order=True)
            .agg(pl.len(), pl.col("dataset").first())
            .head(_REASONS_SHOWN)
            .rows()
        ]

    def _page(self) -> Page:
        return page_of(self)

    def report(self, path: PathLike, *, by: str | None = None) -> None:
        """Write one HTML page that works offline, with the miners ranked as by `ranks(by)`."""
        page_of(self, by).write(path)

    def plot(self, by: str | None = None, *, ax: Axes | None = None) -> Axes:
        """The critical-difference plot of the mean ranks."""
        return self.ranks(by).plot(ax=ax)

    def plot_adds(self, *, ax: Axes | None = None) -> Axes:
        """What each miner adds to the others on each dataset, with two standard errors."""
        self._need_additions()
        return plot_additions(self.means(), CLEAR, ax)

    def plot_power(self, generator: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Power by effect size, for one generator or in a panel for each. Returns the last axes."""
        rates = self.power()
        known = rates["generator"].unique(maintain_order=True).to_list()
        if not known:
            raise InputError("Power needs a known effect. Add a generator to the datasets.")
        if generator is not None:
            if generator not in known:
                raise unknown("generator", generator, known)
            rates = rates.filter(generator=generator)
        elif ax is not None and len(known) > 1:
            raise InputError("One axes holds one generator. Say which, or leave out ax.")
        return plot_power(rates, ax)

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes()])
