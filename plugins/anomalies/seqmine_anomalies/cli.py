"""The command `seqmine anomalies`."""

from __future__ import annotations

from typing import Annotated, Literal

from typer import Option

import seqmine as sm
import seqmine_anomalies
from seqmine.cli import (
    Json,
    Output,
    Plot,
    Top,
    draw,
    emit,
    reads_data,
)
from seqmine_anomalies.limits import MAX_K, MAX_PATHS
lazy from seqmine_anomalies.wording import ARROW


@reads_data
def command(
    data: sm.Sequences,
    k: Annotated[int, Option("--k", "-k", min=1, max=MAX_K, help="The steps in a path.")] = 2,
    fdr: Annotated[float, Option(help="The false discovery rate to keep.")] = 0.05,
    paths: Annotated[
        Literal["anomalous", "observed", "possible"], Option(help="Which paths to list.")
    ] = "anomalous",
    max_paths: Annotated[
        int, Option(min=1, help="Refuse to list more possible paths than this.")
    ] = MAX_PATHS,
    picture: Annotated[Literal["graph", "counts"], Option(help="What --plot draws.")] = "graph",
    top: Top = 20,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Find paths that occur more or less often than their shorter parts predict."""
    found = seqmine_anomalies.find(data, k, fdr=fdr)
    table = found.table(paths, max_paths=max_paths)
    draw(plot, lambda: found.plot(picture))
    shown = table.select("path", "observed", "expected", "ratio", "log10_p", "q_value", "anomaly")
    counts = ("n_possible", "n_observed", "n_over", "n_under")
    emit(
        table,
        json=json,
        summary=found.summary(),
        extra={name: getattr(found, name) for name in ("k", "fdr", *counts)},
        shown=None if json else shown.with_columns(shown["path"].list.join(ARROW)),
        top=top,
        output=output,
    )
