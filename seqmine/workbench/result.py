"""The result of `compare` and of `explore`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from seqmine.data import Sequences
from seqmine.errors import whole_number
from seqmine.evidence import Hypothesis, register
from seqmine.evidence.curves import Curve
from seqmine.evidence.plots import plot_curves
from seqmine.evidence.verdicts import BASELINE, Finding
from seqmine.runtime import Tabular
from seqmine.workbench import wording

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS = {
    "hypothesis": pl.String,
    "miner": pl.String,
    "log_evidence": pl.Float64,
    "log_bayes_factor": pl.Float64,
    "gain_bits": pl.Float64,
    "gain_se": pl.Float64,
    "verdict": pl.String,
    "description": pl.String,
}


@register("run.size")
@dataclass(frozen=True)
class Size:
    units: int
    sequences: int
    transitions: int

    @classmethod
    def of(cls, data: Sequences) -> Size:
        return cls(data.n_units, len(data), data.n_transitions)


@register("run.miner")
@dataclass(frozen=True)
class MinerReport:
    """How a miner fared. `status` is "ok", "not applicable" or "failed"."""

    name: str
    status: str
    n_hypotheses: int
    message: str = ""


@register("run")
@dataclass(frozen=True)
class Run:
    """How a result was made. `split` is "units", "halves" (of each unit), "given" or "none"."""

    job: str
    seed: int
    test: Size
    mining: Size | None = None
    split: str = "none"
    set_aside: tuple[str, ...] = ()
    miners: tuple[MinerReport, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Result(Tabular):
    """Hypotheses by name, ranked by how well they predict the test sequences."""

    hypotheses: Mapping[str, Hypothesis]
    evidence: Mapping[str, Curve]
    run: Run
    _rank: Callable[[], list[Finding]]

    @cached_property
    def findings(self) -> dict[str, Finding]:
        """All that is known of each hypothesis, with the reason for its verdict, best first."""
        return {finding.name: finding for finding in self._rank()}

    def table(self) -> pl.DataFrame:
        """A row per hypothesis, best gain first."""
        rows = [
            (
                name,
                self.hypotheses[name].miner or (BASELINE if name == BASELINE else "user"),
                finding.log_evidence,
                finding.log_bayes_factor,
                finding.gain.bits,
                finding.gain.std_error,
                finding.verdict,
                wording.description(self.hypotheses[name], finding),
            )
            for name, finding in self.findings.items()
        ]
        return pl.DataFrame(rows, _COLUMNS, orient="row").fill_nan(None)

    def curves(self) -> pl.DataFrame:
        """The evidence at each κ. `std_error` is 0 where exact, and null where approximate."""
        curves = self.evidence.values()
        return pl.DataFrame(
            {
                "hypothesis": [name for name, curve in self.evidence.items() for _ in curve.kappas],
                "kappa": np.concatenate([curve.kappas for curve in curves]),
                "log_evidence": np.concatenate([curve.log_evidence for curve in curves]),
                "std_error": np.concatenate([curve.std_error for curve in curves]),
            },
            nan_to_null=True,
        )

    def summary(self) -> str:
        """What holds up, in a sentence."""
        return wording.answer(self)

    def notes(self) -> list[str]:
        """How the run was made, which miners failed, and how to read the verdicts."""
        return wording.notes(self)

    def plot(self, *, top: int = 8, relative: bool | None = None, ax: Axes | None = None) -> Axes:
        """The evidence curves of the baseline and of the `top` hypotheses.

        `relative` draws their differences from the baseline, which is the default for `explore`.
        """
        shown = [name for name in self.findings if name != BASELINE][: whole_number("top", top, 1)]
        curves = {name: self.evidence[name] for name in [*shown, BASELINE]}
        relative = self.run.job == "explore" if relative is None else relative
        return plot_curves(curves, relative=relative, ax=ax)

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes()])
