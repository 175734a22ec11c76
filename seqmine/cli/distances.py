from __future__ import annotations

from typing import Annotated, Any

from typer import Option

import seqmine as sm
from seqmine.cli import Json, Output, Top, emit, reads_data
from seqmine.cli.distance_options import distance_options
lazy from seqmine.distances.results import labelled, require_square_table
lazy from seqmine.typology.points import drawn

_CORNER = 6  # columns of the matrix that a terminal has room for
_SUMMARISED = 10_000  # sequences, whose pairs take seconds; ten times as many would take 40 GB


@reads_data
@distance_options
def command(
    data: sm.Sequences,
    distance: dict[str, Any],
    to: Annotated[
        list[str] | None,
        Option(help="Measure to this sequence only. Repeat it for several.", metavar="ID"),
    ] = None,
    nearest: Annotated[
        int | None,
        Option(
            min=1, help="List the N nearest to each sequence, or to those of --to.", metavar="N"
        ),
    ] = None,
    top: Top = 10,
    output: Output = None,
    json: Json = False,
) -> None:
    """Measure how far apart sequences are: all pairs, to chosen ones, or the nearest."""
    measure = sm.distances.measure(data, **distance)
    summary, notes = measure.summary(), []
    if nearest is not None:
        neighbours = measure.nearest(data, to or None, top=nearest)
        table, summary = neighbours.table(), neighbours.summary()
    elif to:
        table = labelled(measure.between(data, to), data.id_column, to)
    elif output is not None or json:
        require_square_table(len(data))
        found = measure.pairwise(data)
        table, summary = found.square_table(), found.summary()
    else:
        some = data.take(drawn(data, _SUMMARISED, seed=0)) if len(data) > _SUMMARISED else data
        summary, first = measure.pairwise(some).summary(), data[:_CORNER]
        table = labelled(measure.between(data, first), data.id_column, first.ids)
        if some is not data:
            notes.append(f"They are a sample of the {len(data):,}. For all pairs, give --output.")
    shown = table if nearest or to else table[:, : _CORNER + 1]
    if not (nearest or to or json) and len(data) > _CORNER:
        notes.append(f"These are the first {_CORNER} of {len(data):,} columns.")
    emit(table, json=json, summary=summary, notes=notes, shown=shown, top=top, output=output)
