from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument
lazy import polars as pl

import seqmine as sm
from seqmine.cli import Json, Writes, emit, reads_data, say
from seqmine.errors import counted
lazy from seqmine.io.writers import losses

_ENDINGS = (".csv", ".tsv", ".parquet", ".spmf", ".xes")
_DATA = Writes((*_ENDINGS, *(f"{ending}.gz" for ending in _ENDINGS)))
_FILE = "The .csv, .tsv, .parquet, .spmf or .xes file to write. Add .gz to compress it."


@reads_data
def command(
    data: sm.Sequences, file: Annotated[Path, _DATA, Argument(help=_FILE)], json: Json = False
) -> None:
    """Write the data, once it is read and prepared, in another format."""
    data.write(file)
    sequences, events = counted(len(data), "sequence"), counted(data.n_events, "event")
    summary = f"Wrote {sequences} with {events} to {file}."
    if lost := losses(data, file):
        summary += f" Its format has no place for their {', '.join(lost)}."
    if json:
        table = pl.DataFrame({"file": str(file), "sequences": len(data), "events": data.n_events})
        emit(table, json=True, summary=summary, notes=data.origin.notes)
    else:
        say(summary)
