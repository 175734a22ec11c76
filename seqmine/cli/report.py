from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import seqmine as sm
from seqmine.cli import Json, Plot, Writes
from seqmine.cli.ranking import Examples, Rows, emit_ranking, write_run


def command(
    run: Annotated[Path, Argument(help="A run that was saved with --save.")],
    page: Annotated[
        Path | None,
        Writes(),
        Option("--output", "-o", "--report", help="The page to write. By default, RUN as .html."),
    ] = None,
    examples: Examples = True,
    top: Rows = None,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Write the HTML page of a saved run, and print its ranking. It needs no data."""
    result = sm.load(run)
    with sm.runtime.protecting([run]):
        write_run(result, save=None, report=page or run.with_suffix(".html"), examples=examples)
        emit_ranking(result, json=json, top=top, plot=plot)
