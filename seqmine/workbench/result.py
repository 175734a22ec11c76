"""The result of `compare` and of `explore`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from seqmine.errors import unknown
from seqmine.evidence import Hypothesis
from seqmine.evidence.curves import Curve
from seqmine.evidence.plots import plot_curves
from seqmine.evidence.verdicts import BASELINE, Finding
from seqmine.runtime import Tabular
from seqmine.runtime.files import PathLike
from seqmine.workbench import wording
from seqmine.workbench.details import Details
from seqmine.workbench.runs import Run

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


@dataclass(frozen=True, eq=False, repr=False)
class Result(Tabular):
    """Hypotheses by name, ranked by how well they predict the test sequences."""

    hypotheses: Mapping[str, Hypothesis]
    evidence: Mapping[str, Curve]
    run: Run
    _rank: Callable[[], list[Finding]]
    _detail: Callable[[Result], Details]

    @cached_property
    def findings(self) -> dict[str, Finding]:
        """All that is known of each hypothesis, with the reason for its verdict, best first."""
        return {finding.name: finding for finding in self._rank()}

    @cached_property
    def details(self) -> Details:
        """The data in brief, where each finding's groups differ, and which findings are folded."""
        return self._detail(self)

    def settled(self) -> Result:
        """The same result, fully worked out, so that it needs neither the data nor its cluster."""
        findings, details = list(self.findings.values()), self.details
        return replace(self, _rank=lambda: findings, _detail=lambda _: details)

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

    def plot(
        self,
        names: Iterable[str] | None = None,
        *,
        relative: bool | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The evidence curves of the baseline and of these hypotheses, by default the best eight.

        `relative` draws their differences from the baseline, which is the default for `explore`.
        """
        shown = list(self.findings)[:8] if names is None else list(names)
        for name in set(shown).difference(self.evidence):
            raise unknown("hypothesis", name, self.evidence)
        curves = {name: self.evidence[name] for name in [*shown, BASELINE]}
        relative = self.run.job == "explore" if relative is None else relative
        return plot_curves(curves, relative=relative, ax=ax)

    def save(self, path: PathLike, *, examples: bool = True) -> None:
        """Write the run as JSON, for `seqmine.load`. `examples` keeps a few example sequences."""
        from seqmine.workbench.saving import save

        save(self, path, examples=examples)

    def report(self, path: PathLike, *, examples: bool = True) -> None:
        """Write one HTML page that works offline. `examples` shows a few example sequences."""
        from seqmine.workbench.report import write_report

        write_report(self, path, examples=examples)

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes()])
