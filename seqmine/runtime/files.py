"""Write files all or nothing, and never over a command's inputs."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

lazy import polars as pl
lazy import polars.selectors as cs

from seqmine.errors import InputError, unknown

PathLike = str | os.PathLike[str]

_inputs: list[Path] = []
_outputs: list[Path] = []


@contextmanager
def _listed(known: list[Path], paths: Iterable[PathLike]) -> Iterator[None]:
    before = len(known)
    known.extend(map(Path, paths))
    try:
        yield
    finally:
        del known[before:]


@contextmanager
def protecting(paths: Iterable[PathLike]) -> Iterator[None]:
    """Within this block, refuse to write over these files: they are a command's input."""
    with _listed(_inputs, paths):
        check_inputs(_inputs)
        yield


@contextmanager
def planning(outputs: Sequence[Path], inputs: Iterable[PathLike] = ()) -> Iterator[None]:
    """Check that the outputs can all be written. Within this block, `check_inputs` knows them."""
    for path in outputs:
        with _scratch_for(path) as (_, scratch):
            scratch.touch()
    for first, second in combinations(outputs, 2):
        if _is_same(first, second):
            raise InputError(f"{second} is named for two outputs. Give each a file of its own.")
    with _listed(_outputs, outputs):
        check_inputs(inputs)
        yield


def check_inputs(paths: Iterable[PathLike]) -> None:
    """Raise if the running command is going to write over one of these files."""
    paths = list(paths)
    for output in _outputs:
        _refuse_among(paths, output)


def _refuse_among(inputs: Iterable[PathLike], output: PathLike) -> None:
    if any(_is_same(given, output) for given in inputs):
        raise InputError(f"{output} is an input of this command. Write to another file.")


def _resolved(path: PathLike) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (Path's can raise)


def _is_same(first: PathLike, second: PathLike) -> bool:
    first, second = _resolved(first), _resolved(second)
    try:
        return first.samefile(second)
    except OSError:  # One of them doesn't exist yet.
        return first == second


@contextmanager
def _scratch_for(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """The file behind `path`, and a path of the same name in a temporary folder beside it."""
    target = _resolved(path)
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not a plain file. Name a file to write.")
        with TemporaryDirectory(dir=target.parent, prefix=".seqmine-") as folder:
            yield target, Path(folder, target.name)
    except Exception as error:
        if isinstance(error, InputError) or (cause := _system_error(error)) is None:
            raise
        raise InputError(f"Can't write {path}: {cause}.") from error


def _system_error(error: BaseException | None) -> str | None:
    """The system's error behind this one. Matplotlib and Polars wrap it in errors of their own."""
    while error is not None:
        if isinstance(error, OSError):
            return error.strerror or str(error)
        if "(os error " in str(error):
            return str(error).rpartition(": ")[2]
        error = error.__context__
    return None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path of the same name. It replaces `path` only if the block succeeds."""
    _refuse_among(_inputs, path)
    with _scratch_for(path) as (target, scratch):
        yield scratch
        # Without a sync before the rename, a power cut may leave the file empty.
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)


def write_table(table: pl.DataFrame, path: PathLike) -> None:
    """Write a table as CSV, TSV, JSON or Parquet, by the file's ending."""
    writers: dict[str, Callable[[Path], object]] = {
        ".csv": lambda file: write_delimited([table], file, ","),
        ".tsv": lambda file: write_delimited([table], file, "\t"),
        ".json": table.write_json,
        ".parquet": table.write_parquet,
    }
    ending = Path(path).suffix.lower()
    if ending not in writers:
        raise unknown("table format", ending, writers, where=str(path))
    with replacing(path) as scratch:
        writers[ending](scratch)


def write_delimited(parts: Iterable[pl.DataFrame], path: Path, separator: str) -> None:
    """The parts of a table, one after the other.

    Readers strip spaces that are not in quotes, and may take a lone pair of quotes around a line
    end for stray ones. So with such cells, all text is in quotes.
    """
    with path.open("wb") as file:
        for place, flat in enumerate(map(_for_spreadsheets, parts)):
            spaced = any(
                each.str.contains(r"^\s|\s$|\n").any() for each in flat.select(cs.string())
            )
            flat.write_csv(
                file,
                include_header=place == 0,
                separator=separator,
                quote_style="non_numeric" if spaced else "necessary",
            )


def _for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    """Lists become text and durations seconds. An apostrophe keeps text from being a formula."""
    formula, quoted = r"^('*[=+\-@\t\r])", "'${1}"
    flat = table.with_columns(
        cs.list().cast(pl.List(pl.String)).list.join(", "),
        (cs.categorical() | cs.enum()).cast(pl.String),
        cs.duration().dt.total_seconds(fractional=True),
    ).with_columns(cs.string().str.replace(formula, quoted))
    flat.columns = pl.Series(flat.columns, dtype=pl.String).str.replace(formula, quoted).to_list()
    return flat
