from typing import Annotated

from typer import Argument
lazy import polars as pl

import seqmine as sm
from seqmine.cli import Json, emit


def command(
    name: Annotated[
        str | None, Argument(help="Download this dataset's files, and say where they are.")
    ] = None,
    json: Json = False,
) -> None:
    """List the datasets that every command accepts by name."""
    if name is None:
        emit(sm.datasets.table(), json=json)
        return
    files = sm.datasets.fetch(name)
    table = pl.DataFrame({"part": list(files), "file": list(map(str, files.values()))})
    about = sm.datasets.table().row(by_predicate=pl.col("name") == name, named=True)
    notes = [f"Credit: {about['credit']}.", f"Licence: {about['licence']}."]
    notes += [] if files else ["It needs no download."]
    emit(table, json=json, summary=f"{about['description']}.", notes=notes)
