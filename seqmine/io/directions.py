"""Tell from adjacent rows whether a file runs backwards in time."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from seqmine.io.batches import Batch

# Events that were logged late put a few rows of a sorted export out of order.
_FALLS_PER_RISE = 10


class Direction(NamedTuple):
    """How often time falls and rises from a row to the next. Stretches of one file add up."""

    falls: int
    rises: int
    own_falls: int  # between two rows of one sequence
    own_rises: int
    first: tuple[Any, Any]  # the id and the time of a row
    last: tuple[Any, Any]

    def then(self, other: Self) -> Direction:
        (id_before, before), (id_after, after) = self.last, other.first
        fall, rise, own = int(after < before), int(after > before), id_before == id_after
        return Direction(
            self.falls + other.falls + fall,
            self.rises + other.rises + rise,
            self.own_falls + other.own_falls + fall * own,
            self.own_rises + other.own_rises + rise * own,
            self.first,
            other.last,
        )

    @property
    def is_backwards(self) -> bool:
        """Whether the whole file has its newest row first, or each sequence in it.

        A single fall may be a row that was added late.
        """
        if self.own_falls >= max(_FALLS_PER_RISE * self.own_rises, 2):
            return True
        needed = max(_FALLS_PER_RISE * self.rises, 2)
        return self.falls >= needed and self.own_rises <= self.own_falls


# By file, and by the reading of times: day first and month first may both be still open.
Directions = dict[tuple[str, str], Direction]


def file_spans(batches: list[Batch]) -> Iterator[tuple[str, slice]]:
    """Each file, and where its rows lie in the table of these batches."""
    start = 0
    for source, own in groupby(batches, lambda batch: batch.source):
        if (stop := start + sum(len(batch.rows) for batch in own)) > start:
            yield source, slice(start, stop)
        start = stop


def find_directions(
    readings: pl.DataFrame, ids: pl.Series | None, batches: list[Batch]
) -> Directions:
    ids = pl.repeat(0, readings.height, eager=True) if ids is None else ids
    own = (ids.to_physical()[1:] == ids.to_physical()[:-1]).fill_null(False).to_numpy()
    found = []
    for reading in readings.drop("offset", strict=False):
        if reading.null_count() == len(reading):
            continue
        times = reading.to_physical()
        if "offset" in readings:
            times = times - readings["offset"].cast(pl.Int64) * 60_000_000
        values = times.to_numpy()
        falls, rises = values[1:] < values[:-1], values[1:] > values[:-1]
        for source, rows in file_spans(batches):
            steps = slice(rows.start, rows.stop - 1)
            marks = falls[steps], rises[steps], falls[steps] & own[steps], rises[steps] & own[steps]
            ends = [(ids[row], values[row]) for row in (rows.start, rows.stop - 1)]
            direction = Direction._make([*map(int, map(np.count_nonzero, marks)), *ends])
            found.append({(source, reading.name): direction})
    return total_directions(found)


def total_directions(several: list[Directions]) -> Directions:
    total: Directions = {}
    for directions in several:
        for key, direction in directions.items():
            total[key] = total[key].then(direction) if key in total else direction
    return total
