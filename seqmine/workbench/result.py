"""The result of `compare` and of `explore`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

from seqmine.effects.explanation import Explanation
from seqmine.errors import InputError, unknown
from seqmine.evidence import Estimate, Hypothesis, Model
from seqmine.evidence.boundaries import Boundaries
from seqmine.evidence.curves import Curve
from seqmine.evidence.plots import plot_curves
from seqmine.evidence.verdicts import BASELINE, Finding
from seqmine.pages import Page, Reported
from seqmine.runtime.files import PathLike
from seqmine.workbench import wording
from seqmine.workbench.details import Details
from seqmine.workbench.finding_models import FindingModel, Prediction
from seqmine.workbench.page import page_of
from seqmine.workbench.runs import Run
from seqmine.workbench.saving import save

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


class Outcome(NamedTuple):
    findings: dict[str, Finding]
    details: Details


class Pending(Protocol):
    """The gains and verdicts of a `compare`, which one who wants only its curves need not await."""

    def outcome(self) -> Outcome: ...


@dataclass(frozen=True, eq=False, repr=False)
class Result(Reported):
    """Hypotheses by name, ranked by how well they predict the test sequences.

    It pickles and saves as plain data, without the sequences.
    """

    hypotheses: Mapping[str, Hypothesis]
    evidence: Mapping[str, Curve]
    run: Run
    _outcome: Outcome | Pending

    def _settled(self) -> Outcome:
        if isinstance(outcome := self._outcome, Outcome):
            return outcome
        object.__setattr__(self, "_outcome", outcome.outcome())
        return self._settled()

    def __getstate__(self) -> dict[str, Any]:
        self._settled()
        return vars(self)

    @property
    def findings(self) -> dict[str, Finding]:
        """All that is known of each hypothesis, with the reason for its verdict, best first."""
        return self._settled().findings

    @property
    def details(self) -> Details:
        """The data in brief, examples of each finding's step, and which findings are folded."""
        return self._settled().details

    @property
    def explanations(self) -> Mapping[str, Explanation]:
        """By question: "next", and "stop" and "wait" where they apply, or the target's `key`."""
        record = self.hypotheses[BASELINE].record
        return record.explanations if record else {}

    def model(self, name: str) -> Model:
        """A hypothesis of this run as a model that predicts, generates and saves.

        Parameters
        ----------
        name : str
            A name in the table's column `hypothesis`, or "baseline".

        Returns
        -------
        Model
            It predicts as the hypothesis did for its gain.

        Examples
        --------
        >>> import seqmine as sm
        >>> result = sm.explore(sm.Sequences.from_lists(["abcx", "dbcy"] * 20), ["markov"])
        >>> case = sm.Sequences.from_lists(["dbc"])
        >>> result.model("order 3").predict_next(case, top=1)["state"].to_list()
        ['y']
        """
        if name not in self.hypotheses:
            raise unknown("hypothesis", name, self.hypotheses)
        hypothesis, details = self.hypotheses[name], self.details
        if any(getattr(one.beliefs, "targets", None) for one in self.hypotheses.values()):
            raise InputError("This run is about another target, and a model predicts next states.")
        if details.boundaries is not None:
            return FindingModel(hypothesis, details.boundaries, details.predictions[name])
        # Older saved runs know their states only from the baseline, and κ only from the curves.
        chain, curve = self.hypotheses[BASELINE].beliefs, self.evidence[name]
        if not isinstance(chain, Estimate):
            raise InputError("This run doesn't list its states. Give it to compare once more.")
        kappa = float(curve.kappas[curve.log_evidence.argmax()])
        return FindingModel(hypothesis, Boundaries.unknown(chain.states), Prediction(kappa))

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
        """The sentences of the explanation, a line each, and then what leads the ranking."""
        return wording.answer(self)

    def notes(self) -> list[str]:
        """How the run was made, which miners failed, and how to read the verdicts."""
        return wording.notes(self)

    def plot(
        self,
        names: str | Iterable[str] | None = None,
        *,
        relative: bool | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The evidence curves of the baseline and of these hypotheses, by default the best eight.

        `relative` draws their differences from the baseline, which is the default for `explore`.
        """
        names = [names] if isinstance(names, str) else names
        shown = list(self.findings)[:8] if names is None else list(names)
        for name in set(shown).difference(self.evidence):
            raise unknown("hypothesis", name, self.evidence)
        curves = {name: self.evidence[name] for name in [*shown, BASELINE]}
        relative = self.run.job == "explore" if relative is None else relative
        return plot_curves(curves, relative=relative, ax=ax)

    def save(self, path: PathLike, *, examples: bool = True) -> None:
        """Write the run as JSON, for `seqmine.load`. `examples` keeps a few example sequences."""
        save(self, path, examples=examples)

    def report(self, path: PathLike, *, examples: bool = True) -> None:
        """Write one HTML page that works offline. `examples` shows a few example sequences."""
        page_of(self, examples=examples).write(path)

    def _page(self) -> Page:
        return page_of(self)

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes()])
