"""Containers whose values have types: Parquet, JSON Lines, and data frames."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
import polars as pl
lazy import narwhals as nw

from seqmine.data.labels import with_usable_names
from seqmine.errors import InputError
from seqmine.io.batches import Batch, joined
from seqmine.io.formats import hive
from seqmine.io.formats.arrow_types import any_zone, flattened, has_part_hours
from seqmine.io.options import Options
from seqmine.io.sources import Source, lines_of

MAX_DEPTH = 100
_PARQUET_ROWS = 2**19


def _failed(source: str, kind: str, error: Exception) -> InputError:
    reason = str(error).splitlines()[0][:200].replace("InternalError(TapeError)", "it is malformed")
    return InputError(f"Can't read {source} as {kind}: {reason}")


@contextmanager
def _scanned(source: Source) -> Iterator[tuple[Callable[[int], pl.DataFrame], range]]:
    """What reads a batch of a Parquet file from its first row, and the first row of each."""
    direct = source.is_plain_file
    content = source.path if direct else b"".join(source.byte_blocks())

    def rows_from(start: int) -> pl.DataFrame:
        with zones():
            frame = flattened(scan.slice(start, _PARQUET_ROWS).collect(engine="in-memory"))
        return frame.with_columns(folders)

    try:
        zones = any_zone if has_part_hours(content) else nullcontext
        with zones():
            scan = pl.scan_parquet(content, glob=False)
            n_rows = scan.select(pl.len()).collect().item()
            folders = hive.parquet_columns(source.path, source.name, scan) if direct else []
        yield rows_from, range(0, n_rows or 1, _PARQUET_ROWS)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise _failed(source.name, "Parquet", error) from None


def parquet_starts(source: Source) -> range:
    with _scanned(source) as (_, starts):
        return starts


def parquet(
    source: Source, options: Options, notes: list[str], starts: range | None = None
) -> Iterator[Batch]:
    with _scanned(source) as (rows_from, all_starts):
        for start in starts or all_starts:
            frame = rows_from(start)
            yield Batch(frame, source.name, range(start + 1, start + frame.height + 1), "typed")


def _check_depth(lines: pl.Series, source: str) -> None:
    brackets = lines.filter(lines.str.count_matches(r"[\[{]") > MAX_DEPTH)
    for line in brackets.str.replace_all(r'"(?:[^"\\]|\\.)*"|[^\[\]{}"]+', ""):
        opens = np.isin(np.frombuffer(line.encode(), np.uint8), list(b"[{"))
        if (
            np.cumsum(np.where(opens, np.int8(1), np.int8(-1)), dtype=np.int32).max(initial=0)
            > MAX_DEPTH
        ):
            raise InputError(f"{source} is nested more than {MAX_DEPTH} deep, which is the limit.")


def _as_json(lines: pl.Series) -> bytes:
    # Python's json module writes these words, though JSON has none of them.
    if lines.str.contains("NaN|Infinity").any():
        lines = lines.str.replace_all(r'([^\\]"\s*:\s*)(NaN|-?Infinity)', "${1}null")
    return bytes(lines.str.join("\n").item(), "utf-8")


def _parse_lines(lines: pl.Series) -> pl.DataFrame:
    return flattened(pl.read_ndjson(_as_json(lines), infer_schema_length=None))


def _first_bad_line(lines: pl.Series) -> int:
    def fails(last: int) -> bool:
        try:
            _parse_lines(lines[: last + 1])
        except pl.exceptions.PolarsError:
            return True
        return False

    return bisect_left(range(len(lines) - 1), True, key=fails)


def json_lines(source: Source, options: Options, notes: list[str]) -> Iterator[Batch]:
    """One batch, since a key may first occur in any line."""
    frames, numbers, first = [], [], 1
    for block in source.blocks(options.encoding):
        lines = lines_of(block).str.strip_chars()
        used = (lines != "") & ~lines.str.starts_with("#")
        rows, first = used.arg_true().to_numpy() + first, first + len(lines)
        if not len(lines := lines.filter(used)):
            continue
        _check_depth(lines, source.name)
        try:
            frames.append(_parse_lines(lines))
        except pl.exceptions.PolarsError as error:
            place = f"{source.name}, line {rows[_first_bad_line(lines)]},"
            raise _failed(place, "JSON Lines, with an object per line", error) from None
        numbers.append(rows)
    if not frames:
        raise InputError(f"{source.name} is empty: it has no events.")
    yield Batch(joined(frames), source.name, np.concatenate(numbers), "typed", "line")


def json_array(source: Source, options: Options, notes: list[str]) -> Iterator[Batch]:
    text = pl.Series([source.document(options.encoding)])
    _check_depth(text, source.name)
    try:
        frame = flattened(pl.read_json(_as_json(text), infer_schema_length=None))
    except pl.exceptions.PolarsError as error:
        raise _failed(source.name, "a JSON list of objects", error) from None
    yield Batch(frame, source.name, range(1, frame.height + 1), "typed", "object")


def as_polars(frame: Any) -> pl.DataFrame:
    """Anyone's data frame, or a mapping of names to columns."""
    try:
        return with_usable_names(_converted(frame))
    except pl.exceptions.ComputeError as error:
        if "time zone" not in str(error):
            raise
    with any_zone():
        return flattened(_converted(frame))


def _converted(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect(engine="in-memory")
    try:
        if isinstance(frame, Mapping):
            return pl.DataFrame(dict(frame), strict=False)
        table = nw.from_native(frame)
        table = table.collect() if isinstance(table, nw.LazyFrame) else table
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"Can't use this {type(frame).__name__} as a data frame: {error}. Give a pandas, "
            "Polars or Arrow table. For a file use seqmine.read, and for lists from_lists."
        ) from None
    if not table.implementation.is_pandas_like():
        return table.to_polars()
    native = table.to_native()
    if native.index.name is None and native.index.dtype.kind == "M":
        native = native.rename_axis("index")
    if any(name is not None and name not in native.columns for name in native.index.names):
        native = native.reset_index()
    return pl.DataFrame([_from_pandas(str(name), column) for name, column in native.items()])


def _from_pandas(name: str, column: Any) -> pl.Series:
    if str(column.dtype).startswith("period"):
        column = column.dt.start_time
    try:
        return pl.Series(name, column, nan_to_null=True)
    except ImportError, TypeError, ValueError:  # PyArrow is absent, or the types are mixed.
        values = column.astype(object).where(column.notna(), None).tolist()
        return pl.Series(name, values, strict=False)


def frame_batch(frame: Any) -> Batch:
    table = flattened(as_polars(frame))
    return Batch(table, "The frame", range(table.height), "frame")
