"""The commands next-interval and next-occurrence."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import seqmine as sm
import seqmine_events as events
from seqmine.cli import Json, Output, Plot, Seed, Top, draw, emit, reads_data
from seqmine.errors import InputError
from seqmine_events.options import reads_labelled

Backtest = Annotated[
    bool, Option("--backtest", help="Measure the forecast on held-out data, beside a baseline.")
]


def _show(found: events.Forecast | events.Backtest, plot: Path | None, **options: Any) -> None:
    draw(plot, found.plot)
    emit(found.table(), summary=found.summary(), **options)


@reads_data
def next_interval(
    data: sm.Sequences,
    second_data: Annotated[
        str | None, Argument(metavar="[OPEN]", help="The sequences to predict, if not DATA's own.")
    ] = None,
    n_labels: Annotated[int, Option("--next", min=1, help="List so many next labels each.")] = 1,
    as_of: Annotated[
        str, Option(help="end: for the end of the data. last: right after each last event.")
    ] = "end",
    backtest: Backtest = False,
    seed: Seed = 0,
    top: Top = 20,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Predict the label, the start and the length of each sequence's next interval."""
    if backtest and second_data is not None:
        raise InputError("--backtest holds out a part of DATA. Leave out the second file.")
    asked: Any = data if second_data is None else second_data
    found = (
        events.backtest_intervals(data, seed=seed)
        if backtest
        else events.next_intervals(asked, data, top=n_labels, as_of=as_of)
    )
    _show(found, plot, json=json, top=top, output=output)


@reads_labelled
def next_occurrence(
    data: sm.Sequences,
    labelling: dict[str, Any],
    min_count: Annotated[int, Option(help="The fewest occurrences of a label.")] = 8,
    pooled: Annotated[
        bool | None,
        Option("--pooled/--per-sequence", help="Predict for all sequences together, or for each."),
    ] = None,
    backtest: Backtest = False,
    seed: Seed = 0,
    top: Top = 20,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Predict when each label next occurs, from its periods."""
    options = {"min_count": min_count, "pooled": pooled, **labelling}
    found = (
        events.backtest_occurrences(data, seed=seed, **options)
        if backtest
        else events.next_occurrences(data, **options)
    )
    _show(found, plot, json=json, top=top, output=output)
