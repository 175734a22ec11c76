"""Print the result of `explore` or `compare`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import seqmine as sm
from seqmine.cli.output import emit

if TYPE_CHECKING:
    from seqmine.workbench import Result


def emit_ranking(
    result: Result, *, json: bool, top: int, output: Path | None, plot: Path | None
) -> None:
    import polars as pl

    table = result.table()
    shown = table.select(
        "hypothesis",
        "miner",
        pl.col("gain_bits").alias("gain (bits)"),
        pl.col("gain_se").alias("±"),
        pl.col("log_bayes_factor").alias("ln BF"),
        "verdict",
        "description",
    )
    if plot is not None:
        sm.plotting.save(result.plot(), plot)
    emit(
        table,
        json=json,
        summary=result.summary(),
        notes=result.notes(),
        extra={"run": asdict(result.run)},
        shown=shown,
        top=top,
        output=output,
    )
