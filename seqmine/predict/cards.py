"""A predictor's report card: how it does on unseen steps, beside a first-order chain."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes
lazy from matplotlib.ticker import PercentFormatter

from seqmine.errors import capitalised, counted, unknown
from seqmine.evidence.gains import Gain
from seqmine.evidence.measures import TOP, Tally
from seqmine.evidence.verdicts import ALPHA
from seqmine.mining.phrases import span
from seqmine.pages import Intro, Page, Reported
from seqmine.plotting import GREY, PALETTE, axes
from seqmine.predict.page import of_card
lazy from seqmine.plotting.style import literal

_NAMES = {"model": PALETTE[0], "chain": GREY}
_FEWEST_PLOTTED = 5  # steps in a tenth of the probabilities


@dataclass(frozen=True, eq=False)
class Marks:
    """One target's measures. Each pair has the model's, and then the chain's.

    `interval` holds the model's true `headline` measure 19 times in 20.
    """

    topic: str
    claim: str  # what a calibrated rate is the rate of
    n_steps: int
    n_units: int
    gain: Gain
    tallies: tuple[Tally, Tally]
    measures: dict[str, tuple[float, float]]
    interval: tuple[float, float]
    is_dated: bool = True

    @property
    def headline(self) -> str:
        """The measure that its sentence gives."""
        return next(name for name in ("wait_error", "auc", "accuracy") if name in self.measures)

    def in_words(self, measure: str, value: float) -> str:
        if measure == "wait_error":
            return span(value, self.is_dated)
        if measure == "calibration_error":
            return f"{100 * value:.1f} points"
        return f"{value:.3f}" if measure in ("bits", "auc", "reciprocal_rank") else f"{value:.1%}"

    @property
    def _trails(self) -> bool:
        """Whether the chain is as good or better by the headline measure."""
        ours, theirs = self.measures[self.headline]
        return bool(ours >= theirs if self.headline == "wait_error" else ours <= theirs)

    def sentence(self) -> str:
        measures, gain, headline = self.measures, self.gain, self.headline
        ours, theirs, low, high = (
            f"{value:.2f}" if headline == "auc" else self.in_words(headline, value)
            for value in (*measures[headline], *self.interval)
        )
        beside = f"(95% interval {low} to {high}; {theirs} by the current state alone)"
        if headline == "wait_error":
            words = (
                f"the predicted wait is off by {ours} on average {beside}, "
                f"and {measures['wait_coverage'][0]:.0%} of the waits lie in their range"
            )
        elif headline == "auc":
            words = f"the AUC is {ours} {beside}"
        else:
            words = f"the first guess is right {ours} of the time {beside}"
        if gain.p_value(1) < ALPHA:
            judged = "Judged by the chances that it gives, it" if self._trails else "It"
            verdict = f"{judged} gains {gain.bits:.3f} bits a step."
        elif gain.p_value(-1) < ALPHA:
            verdict = (
                "Judged by the chances that it gives, it is worse than the current state alone, "
                f"by {-gain.bits:.3f} bits a step."
            )
        else:
            verdict = "It is not clearly better than the current state alone."
        return f"For {self.topic}, {words}. {verdict}"

    def calibration_sentence(self) -> str:
        error, by_chance = self.measures["calibration_error"][0], self.tallies[0].error_by_chance
        return (
            f"Predicted and observed rates differ by {100 * error:.1f} points on average, "
            f"where chance alone would give {100 * by_chance:.1f} or more."
        )


@dataclass(frozen=True, eq=False, repr=False)
class ReportCard(Reported):
    """`marks` go by their targets' keys, with the one that was asked for first."""

    marks: dict[str, Marks]
    intro: Intro
    basis: str  # which steps were scored
    remarks: tuple[str, ...] = ()

    @property
    def main(self) -> Marks:
        return next(iter(self.marks.values()))

    def _of(self, target: str | None) -> Marks:
        if target is not None and target not in self.marks:
            raise unknown("target", target, self.marks)
        return self.main if target is None else self.marks[target]

    @property
    def gain_bits(self) -> float:
        """What a step gains over the chain, for the target that was asked for."""
        return self.main.gain.bits

    def measure(self, name: str, target: str | None = None) -> float:
        """The model's value of one of the table's measures, by default for the first target."""
        if name not in (measures := self._of(target).measures):
            raise unknown("measure", name, measures)
        return measures[name][0]

    def intervals(self) -> pl.DataFrame:
        """Per `target`, its sentence's `measure`, with the 95% interval from `low` to `high`."""
        rows = [(key, one.headline, *one.interval) for key, one in self.marks.items()]
        return pl.DataFrame(rows, ["target", "measure", "low", "high"], orient="row")

    def table(self) -> pl.DataFrame:
        """A row per `target` and `measure`, with the values of the `model` and of the `chain`.

        With dates, `wait_error` is in seconds.
        """
        rows = [
            (key, name, *pair)
            for key, one in self.marks.items()
            for name, pair in one.measures.items()
        ]
        schema = {"target": pl.String, "measure": pl.String} | dict.fromkeys(_NAMES, pl.Float64)
        return pl.DataFrame(rows, schema, orient="row")

    def table_in_words(self) -> pl.DataFrame:
        """The same table for people, with percentages and lengths of time."""
        table = self.table()
        return table.with_columns(
            pl.Series(side, [self.marks[key].in_words(name, value) for key, name, value in rows])
            for side in _NAMES
            for rows in [table.select("target", "measure", side).rows()]
        )

    def calibration(self, target: str | None = None) -> pl.DataFrame:
        """For each `predictor` and tenth: its `steps`, and the `predicted` and `observed` rates."""
        rows = [
            (name, size, predicted / size, observed / size)
            for name, tally in zip(_NAMES, self._of(target).tallies, strict=True)
            for size, predicted, observed, _ in tally.bins.T.tolist()
            if size
        ]
        names = ["steps", "predicted", "observed"]
        schema = {"predictor": pl.String} | dict.fromkeys(names, pl.Float64)
        return pl.DataFrame(rows, schema, orient="row")

    def plotted(self, predictor: str, target: str | None = None) -> pl.DataFrame:
        """The rows of `calibration` for the "model" or the "chain" that have enough steps."""
        own = self.calibration(target).filter(predictor=predictor)
        return own.filter(pl.col("steps") >= _FEWEST_PLOTTED)

    @property
    def tested(self) -> str:
        return f"Tested on {counted(self.main.n_steps, 'step')} {self.basis}."

    def sentences(self) -> list[str]:
        """The lines of the summary."""
        first, *others = (one.sentence() for one in self.marks.values())
        return [self.tested, f"{first} {self.main.calibration_sentence()}", *others]

    def _page(self) -> Page:
        return of_card(self)

    def summary(self) -> str:
        return "\n".join(self.sentences())

    def notes(self) -> list[str]:
        """How to read the table, and what the model or the test left out."""
        reading = (
            "bits is the mean surprise at what came, so less is better. The chain knows the "
            "current state only."
        )
        if f"top_{TOP}" in self.main.measures:
            reading += f" top_{TOP} is how often what came was among the {TOP} likeliest."
        return [reading, *self.remarks]

    def plot(self, target: str | None = None, *, ax: Axes | None = None) -> Axes:
        """The calibration plot: observed against predicted rates, with areas by their steps."""
        marks, ax = self._of(target), axes(ax, (5.2, 5))
        ax.plot([0, 1], [0, 1], color="black", linewidth=0.6)
        for name, colour in reversed(_NAMES.items()):
            _, steps, predicted, observed = self.plotted(name, target)
            ax.plot(predicted, observed, color=colour, label=name)
            areas = 12 + 500 * np.asarray(steps) / marks.tallies[0].size
            ax.scatter(predicted, observed, areas, color=colour, zorder=3, clip_on=False)
        ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Predicted", ylabel="Observed")
        title = f"{capitalised(marks.topic)}: the chance that {marks.claim}"
        ax.set_title(literal(title), fontsize=10, wrap=True, pad=14)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        ax.legend(frameon=False, reverse=True)
        return ax
