"""A row per sequence, and a column per time step."""

from dataclasses import replace

import numpy as np
import polars as pl

from seqmine.data.counting import starts_of_runs
from seqmine.data.reading.batches import Table, counted
from seqmine.data.reading.layouts.rows import from_rows
from seqmine.data.reading.values import compact, is_text, plain
from seqmine.data.sequences import Sequences


def build(table: Table) -> Sequences:
    steps = [plain(table.frame[name]).to_frame("state") for name in table.plan.steps]
    cells = pl.concat(steps, how="vertical_relaxed").to_series()
    given = cells.is_not_null()
    if is_text(cells):
        given &= cells != "NA"
        cells = compact(cells)
    n = table.frame.height
    present = given.to_numpy().reshape(len(steps), n).T
    row, step = np.nonzero(present)
    if gaps := np.count_nonzero((np.diff(step) > 1) & ~starts_of_runs(row)[1:]):
        table.notes.append(
            f"Skipped {counted(gaps, 'gap')} within sequences: the states around one are adjacent."
        )
    data = from_rows(table, cells.gather(step * n + row), present.sum(axis=1))
    return replace(data, times=pl.Series("time", step))
