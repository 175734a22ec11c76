"""Write files without ever losing one."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import polars.selectors as cs

from seqmine.errors import InputError, unknown

PathLike = str | os.PathLike[str]

_inputs: list[Path] = []


@contextmanager
def protecting(paths: Iterable[PathLike]) -> Iterator[None]:
    """Within this block, refuse to write over these files: they are a command's input."""
    before = len(_inputs)
    _inputs.extend(map(Path, paths))
    try:
        yield
    finally:
        del _inputs[before:]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path of the same name. It replaces `path` only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if target.exists():
        if not target.is_file():
            raise InputError(f"{path} is not a plain file. Name a file to write.")
        if any(given.exists() and target.samefile(given) for given in _inputs):
            raise InputError(f"{path} is an input of this command. Write to another file.")
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".seqmine-") as folder:
            scratch = Path(folder, target.name)
            yield scratch
            with scratch.open("rb+") as written:  # or a power cut could leave an empty file
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror or error}.") from error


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
    """The parts of a table, one after the other. Readers strip spaces that are not in quotes."""
    with path.open("wb") as file:
        for place, flat in enumerate(map(_for_spreadsheets, parts)):
            padded = any(each.str.contains(r"^\s|\s$").any() for each in flat.select(cs.string()))
            flat.write_csv(
                file,
                include_header=place == 0,
                separator=separator,
                quote_style="non_numeric" if padded else "necessary",
            )


def _for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    """Lists become text, and an apostrophe keeps a spreadsheet from running text as a formula."""
    formula, quoted = r"^('*[=+\-@\t\r])", "'${1}"
    flat = table.with_columns(
        cs.list().cast(pl.List(pl.String)).list.join(", "),
        (cs.categorical() | cs.enum()).cast(pl.String),
    ).with_columns(cs.string().str.replace(formula, quoted))
    flat.columns = pl.Series(flat.columns, dtype=pl.String).str.replace(formula, quoted).to_list()
    return flat
