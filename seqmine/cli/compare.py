from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import seqmine as sm
from seqmine.cli import Json, Output, Plot, Seed, Top, emit, reads_data

if TYPE_CHECKING:
    import polars as pl

    from seqmine.evidence.curves import Curve


@reads_data
def command(
    data: sm.Sequences,
    hypotheses: Annotated[Path, Argument(metavar="HYPOTHESES", help="A TOML file of hypotheses.")],
    baseline: Annotated[
        str | None,
        Option(help="The hypothesis to measure against. By default the file's, or else uniform."),
    ] = None,
    shuffled: Annotated[
        bool, Option("--shuffled", help="Also weigh each hypothesis with its groups shuffled.")
    ] = False,
    curves: Annotated[
        Path | None, Option(help="Write the evidence at each κ to a table file.")
    ] = None,
    seed: Seed = 0,
    top: Top = 15,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Rank your own hypotheses, stated in a file, by their evidence."""
    stated = sm.read_hypotheses(hypotheses, data)
    result = sm.compare(data, stated, stated.kappas, baseline or stated.baseline, seed)
    controls = _controls(data, result, seed) if shuffled else {}
    with sm.runtime.protecting(stated.inputs):
        if plot is not None:
            _draw(result, controls, plot)
        if curves is not None:
            sm.runtime.write_table(result.curves(), curves)
        _emit(result, controls, json=json, top=top, output=output)


def _controls(data: sm.Sequences, result: sm.Result, seed: int) -> dict[str, Curve]:
    from seqmine.evidence.paper import shuffled_curve

    return {
        name: shuffled_curve(data, hypothesis, result.evidence[name].kappas, seed=seed)
        for name, hypothesis in result.hypotheses.items()
        if hypothesis.groups is not None
    }


def _draw(result: sm.Result, controls: dict[str, Curve], path: Path) -> None:
    from seqmine.evidence.plots import plot_curves

    if not controls:
        sm.plotting.save(result.plot(), path)
        return
    drawn = {}
    for name in [*list(result.findings)[:6], "baseline"]:
        drawn[name] = result.evidence[name]
        if name in controls:
            drawn[f"{name} (shuffled)"] = controls[name]
    sm.plotting.save(plot_curves(drawn), path)


def _table(result: sm.Result, controls: dict[str, Curve]) -> pl.DataFrame:
    """The ranking, with each Bayes factor in words and each verdict's reason."""
    import polars as pl

    from seqmine.workbench.bayes_factors import kass_raftery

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
    result: sm.Result, controls: dict[str, Curve], *, json: bool, top: int, output: Path | None
) -> None:
    import polars as pl

    from seqmine.workbench.bayes_factors import crossings, dependence_on_kappa

    table = _table(result, controls)
    headings = {
        "hypothesis": "hypothesis",
        "gain_bits": "gain (bits)",
        "gain_se": "±",
        "log_bayes_factor": "ln BF",
        "reading": "Kass–Raftery",
        "log_bayes_factor_over_shuffled": "over shuffled",
        "verdict": "verdict",
    }
    remark = pl.when(pl.col("verdict").is_in(["rejected", "inconclusive"])).then("reason")
    shown = table.select(
        *(pl.col(name).alias(words) for name, words in headings.items() if name in table.columns),
        remark=remark.otherwise("description"),
    )
    extra = {
        "run": asdict(result.run),
        "crossings": [[lead._asdict() for lead in leads] for leads in crossings(result)],
        "curves": result.curves().to_dicts(),
    }
    emit(
        table,
        json=json,
        summary=result.summary(),
        notes=[*dependence_on_kappa(result), *result.notes()],
        extra=extra,
        shown=shown,
        top=top,
        output=output,
    )
