"""Each format gives its table in batches of rows."""

import operator
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from seqmine.data.columns import is_text, plain
from seqmine.errors import InputError
from seqmine.runtime.threads import n_threads, parallel_map


@dataclass(frozen=True)
class Batch:
    """Some rows of a table, with their numbers in the file."""

    frame: pl.DataFrame
    source: str
    rows: Sequence[int] | np.ndarray
    # Text cells get types. A typed file keeps its types but for ids and labels, a frame all.
    kind: Literal["text", "typed", "frame"] = "text"
    row_word: str = "row"
    is_tidy: bool = False  # known to have no empty text, and no spaces around any
    # Rows that the format left out: a note with {} for their count, the count, and its noun.
    left_out: tuple[tuple[str, int, str], ...] = ()
    # Where text is in quotes, as R writes it, a bare NA is missing and a quoted one is a label.
    is_na_bare: bool | None = None
    days_from_1904: bool = False  # from a workbook in that date system
    untyped: frozenset[str] = frozenset()  # columns of a typed file that get types as text does

    def where(self, row: int) -> str:
        return f"{self.source}, {self.row_word} {self.rows[row]}"

    def keeping(self, mask: pl.Series) -> Batch:
        if mask.all():
            return self
        rows = self.rows
        numbers = np.arange(rows.start, rows.stop) if isinstance(rows, range) else np.asarray(rows)
        return replace(self, frame=self.frame.filter(mask), rows=numbers[mask.to_numpy()])


def one_ahead[T](items: Iterator[T]) -> Iterator[T]:
    """The same items. Another thread makes the next while the caller works on this one."""
    if n_threads() == 1:
        yield from items
        return
    pool = ThreadPoolExecutor(1)
    try:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
    finally:
        pool.shutdown(wait=False)


def at_once[T, U](first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    """The results of two jobs, each of which may have a core."""
    jobs: list[Callable[[], Any]] = [first, second]
    one, other = parallel_map(operator.call, jobs)
    return one, other


def joined(frames: list[pl.DataFrame]) -> pl.DataFrame:
    # Categories have no common type with the numbers of another file, but text has.
    columns = [column for frame in frames for column in frame]
    coded = {column.name for column in columns if isinstance(column.dtype, pl.Categorical)}
    if mixed := coded.intersection(column.name for column in columns if not is_text(column)):
        frames = [pl.DataFrame([plain(c) if c.name in mixed else c for c in f]) for f in frames]
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"A column changes its type within the data: {reason}") from None
