from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option
lazy import polars as pl

import seqmine as sm
from seqmine.cli import (
    TABLE,
    Json,
    Output,
    Plot,
    Report,
    Seed,
    Top,
    emit,
    reads_data_at_scale,
    tabulate,
    write,
)
from seqmine.cli.ranking import HEADINGS, Examples, Save, of_run, write_run
from seqmine.errors import InputError, listing
from seqmine.runtime.files import check_inputs
lazy from seqmine.evidence.paper import plot_with_controls, shuffled_curve
lazy from seqmine.workbench.bayes_factors import crossings, dependence_on_kappa, kass_raftery
lazy from seqmine.workbench.hypotheses_file import HypothesesFile
lazy from seqmine.workbench.saving import Absent

if TYPE_CHECKING:
    from seqmine.evidence.curves import Curve

_MOST_LAPSED = 5  # named in the summary; the table has them all


@reads_data_at_scale
def command(
    data: sm.data.Data,
    hypotheses: Annotated[
        Path,
        Argument(metavar="HYPOTHESES", help="A TOML file of hypotheses, or a saved run (.json)."),
    ],
    baseline: Annotated[
        str | None,
        Option(help="The hypothesis to measure against. By default the file's, or else uniform."),
    ] = None,
    shuffled: Annotated[
        bool, Option("--shuffled", help="Also weigh each hypothesis with its groups shuffled.")
    ] = False,
    curves: Annotated[
        Path | None, TABLE, Option(help="Write the evidence at each κ to a table file.")
    ] = None,
    seed: Seed = 0,
    report: Report = None,
    save: Save = None,
    examples: Examples = True,
    top: Top = 15,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Rank your own hypotheses by their evidence, or test a saved run's findings on new data."""
    if shuffled and not isinstance(data, sm.Sequences):
        raise InputError("--shuffled needs the data in memory. Leave out --workers or --scheduler.")
    if hypotheses.suffix.lower() == ".json":
        saved = sm.load(hypotheses)
        stated = _testable(saved, hypotheses, baseline)
    else:
        stated, saved = sm.read_hypotheses(hypotheses, data), None
    check_inputs(stated.inputs)
    baseline = baseline or stated.baseline
    rivals = list(stated)
    if baseline not in (None, "baseline"):
        rivals = [replace(h, name="former baseline") if h.name == "baseline" else h for h in rivals]
    result = sm.compare(data, rivals, stated.kappas, baseline, seed)
    controls = _controls(data, result, seed) if shuffled else {}
    with sm.runtime.protecting(stated.inputs):
        write_run(result, save=save, report=report, examples=examples)
        write(plot, lambda path: _draw(result, controls, path))
        tabulate(curves, result.curves)
        _emit(result, controls, saved, json=json, top=top, output=output)


def _left_out(saved: sm.Result) -> dict[str, str]:
    """The hypotheses that can't be tested again, each with the reason."""
    beliefs = {name: hypothesis.beliefs for name, hypothesis in saved.hypotheses.items()}
    return {name: b.reason for name, b in beliefs.items() if isinstance(b, Absent)}


def _testable(saved: sm.Result, path: Path, baseline: str | None) -> HypothesesFile:
    if not isinstance(saved, sm.Result):
        raise InputError(f"{path} holds a model. Give a run that --save wrote.")
    left_out = _left_out(saved)
    if (baseline or "baseline") in left_out:
        raise InputError(
            f"Only the results of the baseline are in {path}, so it can't be tested again. "
            "Choose another hypothesis with --baseline."
        )
    kept = tuple(h for name, h in saved.hypotheses.items() if name not in left_out)
    return HypothesesFile(kept, None, None, (path,))


def _lapsed(result: sm.Result, saved: sm.Result) -> list[str]:
    """The hypotheses that the saved run confirmed, and that unseen data now doesn't."""
    now = result.findings
    was = (name for name, f in saved.findings.items() if f.verdict == "confirmed" and name in now)
    return [
        name
        for name in was
        if now[name].verdict in ("rejected", "inconclusive") and not now[name].in_sample
    ]


def _notes_on_left_out(saved: sm.Result) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in _left_out(saved).items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Left out {listing(names)}. {reason}" for reason, names in by_reason.items()]


def _controls(data: sm.data.Data, result: sm.Result, seed: int) -> dict[str, Curve]:
    return {
        name: shuffled_curve(data, hypothesis, result.evidence[name].kappas, seed=seed)
        for name, hypothesis in result.hypotheses.items()
        if hypothesis.groups is not None
    }


def _draw(result: sm.Result, controls: dict[str, Curve], path: Path) -> None:
    best = {name: result.evidence[name] for name in [*list(result.findings)[:8], "baseline"]}
    sm.plotting.save(plot_with_controls(best, controls) if controls else result.plot(), path)


def _table(result: sm.Result, controls: dict[str, Curve]) -> pl.DataFrame:
    """The ranking, with each Bayes factor in words and each verdict's reason."""
    findings = result.findings.values()
    readings = [
        None if f.verdict == "baseline" else kass_raftery(f.log_bayes_factor, f.sampling_error)
        for f in findings
    ]
    table = result.table().with_columns(
        pl.Series("reading", readings, pl.String), pl.Series("reason", [f.reason for f in findings])
    )
    if not controls:
        return table
    leads = [
        f.log_evidence - controls[f.name].average()[0] if f.name in controls else None
        for f in findings
    ]
    return table.with_columns(pl.Series("log_bayes_factor_over_shuffled", leads, pl.Float64))


def _emit(
    result: sm.Result,
    controls: dict[str, Curve],
    saved: sm.Result | None,
    *,
    json: bool,
    top: int,
    output: Path | None,
) -> None:
    table = _table(result, controls)
    headings = {
        "hypothesis": "hypothesis",
        **HEADINGS,
        "reading": "Kass–Raftery",
        "log_bayes_factor_over_shuffled": "over shuffled",
        "verdict": "verdict",
    }
    lapsed = [] if saved is None else _lapsed(result, saved)
    remark = (
        pl.when(pl.col("hypothesis").is_in(lapsed) & (pl.col("description") != ""))
        .then(pl.format("{}; {}", "reason", "description"))
        .when(pl.col("verdict").is_in(["rejected", "inconclusive"]))
        .then("reason")
    )
    shown = table.select(
        *(pl.col(name).alias(words) for name, words in headings.items() if name in table.columns),
        remark=remark.otherwise("description"),
    )
    extra = {
        **of_run(result),
        "crossings": [[lead._asdict() for lead in leads] for leads in crossings(result)],
        "curves": result.curves().to_dicts(),
    }
    notes = [*dependence_on_kappa(result), *result.notes()]
    notes += [] if saved is None else _notes_on_left_out(saved)
    summary = result.summary()
    if lapsed:
        summary += f" No longer confirmed: {listing(lapsed, _MOST_LAPSED)}."
    emit(
        table,
        json=json,
        summary=summary,
        notes=notes,
        extra=extra,
        shown=shown,
        top=top,
        output=output,
    )
