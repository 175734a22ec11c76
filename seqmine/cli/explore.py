from __future__ import annotations

from typing import Annotated

from typer import Option

import seqmine as sm
from seqmine.cli import Json, Output, Plot, Seed, Top, reads_data
from seqmine.cli.ranking import emit_ranking


@reads_data
def command(
    data: sm.Sequences,
    miners: Annotated[
        list[str] | None,
        Option("--miners", "--miner", "-m", help="Miners to run, with commas. By default, all."),
    ] = None,
    max_hypotheses: Annotated[int, Option(min=1, help="The most that a miner may propose.")] = 10,
    effort: Annotated[float, Option(help="A factor on the size of each miner's search.")] = 1.0,
    seed: Seed = 0,
    top: Top = 15,
    plot: Plot = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Mine the data, and rank the findings on held-out sequences."""
    names = [name.strip() for given in miners for name in given.split(",")] if miners else None
    result = sm.explore(data, names, seed=seed, budget=sm.Budget(max_hypotheses, effort))
    emit_ranking(result, json=json, top=top, output=output, plot=plot)
