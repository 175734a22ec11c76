"""A table's rows as compressed bytes, which is how they wait for the others and travel."""

import io
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from seqmine.data.columns import categories, compact, is_text, plain
from seqmine.data.counting import starts_of_runs
from seqmine.io.batches import Batch
from seqmine.io.plans import Plan
from seqmine.io.tables import Dtypes, Table

# The table's own columns begin with this, so that they can't clash with those added here.
_OWN = "."
_SAMPLE = 10_000


class Piece(NamedTuple):
    content: bytes
    places: tuple[tuple[str, str], ...]  # by the column `batch`: the file, and its word for a row
    # Polars finds a column's categories by their name, and fails if one thread frees them while
    # another looks them up. So a piece keeps them alive, by holding their types.
    dtypes: tuple[pl.DataType, ...]

    @classmethod
    def of(cls, frame: pl.DataFrame, places: tuple[tuple[str, str], ...]) -> Piece:
        file = io.BytesIO()
        frame.write_parquet(file, compression="zstd", compression_level=1, statistics=False)
        return cls(file.getvalue(), places, tuple(frame.dtypes))

    @property
    def frame(self) -> pl.DataFrame:
        return pl.read_parquet(self.content)


def flattened(table: Table) -> tuple[pl.DataFrame, tuple[tuple[str, str], ...]]:
    """One frame with the cells, the times and where each row was, and the places of batches."""
    columns = [_for_travel(column).alias(_OWN + column.name) for column in table.frame]
    for role, readings in table.readings.items():
        columns += [column.alias(f"{role} {column.name}") for column in readings]
    sizes = [len(batch.rows) for batch in table.batches]
    rows = np.concatenate([_numbers(batch.rows) for batch in table.batches])
    columns += [pl.Series("batch", np.arange(len(sizes), dtype=np.int32).repeat(sizes))]
    frame = pl.DataFrame([*columns, pl.Series("row", rows)])
    return frame, tuple((batch.source, batch.row_word) for batch in table.batches)


def _numbers(rows: Iterable[int]) -> np.ndarray:
    if isinstance(rows, range):
        return np.arange(rows.start, rows.stop)
    return np.asarray(rows, np.int64)


def _for_travel(column: pl.Series) -> pl.Series:
    """Text as categories only if they are few, since each piece takes its own along."""
    if not is_text(column):
        return column
    if 10 * column.gather_every(len(column) // _SAMPLE + 1).n_unique() > _SAMPLE:
        return plain(column)
    return compact(column) if column.dtype == pl.String else column


def cells(frame: pl.DataFrame, name: str) -> pl.Series:
    return frame[_OWN + name]


def groups(homes: np.ndarray) -> dict[int, np.ndarray]:
    """The indices of each value, rising."""
    narrow = homes.astype(np.min_scalar_type(homes.max(initial=0)))  # sorted by counting
    order = np.argsort(narrow, kind="stable")
    starts = np.flatnonzero(starts_of_runs(narrow[order]))
    return dict(zip(narrow[order[starts]].tolist(), np.split(order, starts)[1:], strict=True))


def as_table(pieces: list[Piece], dtypes: Dtypes, plan: Plan) -> Table:
    """The rows of these pieces, which have a column `number`, with the types of all pieces."""
    coded: dict[str, pl.DataType] = {}
    frames: list[pl.DataFrame] = []
    batches = []
    for piece in pieces:
        frame = piece.frame
        if not frames:
            few = [column.name for column in frame if isinstance(column.dtype, pl.Categorical)]
            coded = {name: categories() for name in few}
        batches += _batches(frame, piece.places)
        # Numbers of another file become categories only by way of text.
        frame = frame.cast({c.name: pl.String for c in frame if c.name in coded and not is_text(c)})
        columns = (
            (pl.col(name) if name in frame else pl.lit(None).alias(name)).cast(
                coded.get(name, kind)
            )
            for name, kind in dtypes
            if name not in ("batch", "row")
        )
        frames.append(frame.select(*columns, "number"))
    frame = pl.concat(frames)
    own = [column.alias(column.name[1:]) for column in frame if column.name.startswith(_OWN)]
    readings: dict[str, pl.DataFrame] = {
        role: frame.select(cs.starts_with(f"{role} ")).rename(lambda name: name.split()[1])
        for role in ("time", "end")
        if role in plan.roles
    }
    return Table(pl.DataFrame(own), plan, readings, batches, frame["number"].to_numpy())


def _batches(frame: pl.DataFrame, places: tuple[tuple[str, str], ...]) -> list[Batch]:
    rows = frame["row"].to_numpy()
    return [
        Batch(pl.DataFrame(), places[batch][0], rows[index], row_word=places[batch][1])
        for batch, index in groups(frame["batch"].to_numpy()).items()
    ]
