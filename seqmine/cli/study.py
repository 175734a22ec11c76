from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option
lazy import polars as pl

import seqmine as sm
from seqmine.cli import (
    PICTURE,
    Json,
    Output,
    Plot,
    Report,
    Scheduler,
    draw,
    emit,
    open_client,
    publish,
    say,
    show_table,
)
from seqmine.cli.advice import options_as_keys
from seqmine.errors import InputError
lazy from seqmine.studies.study_file import has_scans

Measure = Literal[
    "gain_bits",
    "added_bits",
    "log_evidence",
    "log_bayes_factor",
    "accuracy",
    "top_3",
    "reciprocal_rank",
    "calibration_error",
    "seconds",
    "cpu_seconds",
    "memory_mb",
]


def command(
    file: Annotated[Path, Argument(metavar="STUDY", help="A TOML file of datasets and miners.")],
    workers: Annotated[
        int | None, Option(min=1, help="How many processes. By default, one per core.")
    ] = None,
    scheduler: Scheduler = None,
    repeats: Annotated[int | None, Option(min=1, help="Replaces the file's number.")] = None,
    seed: Annotated[int | None, Option(min=0, help="Replaces the file's seed.")] = None,
    journal: Annotated[
        Path | None, Option(help="Keeps the finished cells. By default, STUDY.journal.")
    ] = None,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Run failed cells again.")] = False,
    timeout: Annotated[float | None, Option(help="The most seconds for a cell.")] = None,
    adds: Annotated[
        bool, Option("--adds", help="Measure what each miner adds to the others.")
    ] = False,
    by: Annotated[
        Measure | None,
        Option(help="What to rank the miners by. By default gain_bits, or with --adds added_bits."),
    ] = None,
    report: Report = None,
    plot: Plot = None,
    adds_plot: Annotated[
        Path | None,
        PICTURE,
        Option(help="Draw what each miner adds to a .png, .svg or .pdf file."),
    ] = None,
    power_plot: Annotated[
        Path | None,
        PICTURE,
        Option(help="Draw the power by effect size to a .png, .svg or .pdf file."),
    ] = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Compare miners on repeated splits of several datasets. A stopped study resumes."""
    if file.suffix.lower() != ".toml":
        raise InputError(f"A study is a .toml file that lists datasets and miners, not {file}.")
    # Plain processes need no Dask, but a scan stays out of memory only on a cluster.
    spread = scheduler is not None or has_scans(file)
    with options_as_keys(), open_client(workers if spread else None, scheduler) as client:
        study = sm.study(
            file,
            repeats=repeats,
            seed=seed,
            adds=adds or by == "added_bits" or adds_plot is not None or None,
            workers=None if spread else workers,
            journal=journal,
            retry_failed=retry_failed,
            timeout=timeout,
            client=client,
        )
    ranks, power = study.ranks(by), study.power()
    test = {name: getattr(ranks, name) for name in ("statistic", "p_value", "critical_difference")}
    extra = {"ranks": ranks.table().to_dicts(), "friedman": test, "power": power.to_dicts()}
    with sm.runtime.protecting(study.files):
        publish(report, lambda path: study.report(path, by=by))
        draw(plot, ranks.plot)
        draw(adds_plot, study.plot_adds)
        draw(power_plot, study.plot_power)
        emit(
            study.table(),
            json=json,
            summary=study.summary(),
            notes=study.notes(),
            extra=extra,
            shown=_narrowed(study.means()),
            output=output,
        )
    if json:
        return
    if power.height:
        say("\nHow often a finding was confirmed, with 95% intervals:\n", style="bold")
        show_table(_narrowed(power))
    say(f"\n{ranks.summary()}\n", style="bold")
    show_table(ranks.table())


def _narrowed(table: pl.DataFrame) -> pl.DataFrame:
    """Without the counts of cells that didn't run, if there are none."""
    return table.drop(name for name in ("failed", "not_applicable") if not table[name].sum())
