"""The files of a command: all outputs are checked before the work, and fail one by one after it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import Signature
from pathlib import Path
from typing import Any

from typer import Exit
lazy import polars as pl
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.cli.terminal import say
from seqmine.errors import InputError, failure, unknown
from seqmine.runtime.files import planning

TABLES = (".csv", ".tsv", ".json", ".parquet")
PICTURES = (
    *(".png", ".svg", ".pdf", ".eps", ".ps", ".svgz", ".pgf", ".jpg", ".jpeg", ".tif", ".tiff"),
    *(".webp", ".avif", ".gif", ".raw", ".rgba"),
)

_failed: list[Path] = []


@dataclass(frozen=True)
class Writes:
    """Marks a command's parameter as a file to write, with one of these endings or else any.

    As in `Annotated[Path | None, Writes((".csv",)), Option(help="…")]`.
    """

    endings: tuple[str, ...] = ()

    def check(self, path: Path) -> None:
        if self.endings and not path.name.lower().endswith(self.endings):
            raise unknown("format", path.suffix.lower(), self.endings, where=str(path))


TABLE, PICTURE = Writes(TABLES), Writes(PICTURES)


@contextmanager
def checked_outputs(signature: Signature, given: Mapping[str, Any]) -> Iterator[None]:
    """Check the outputs among a command's arguments. If one fails later, end with the status 2."""
    outputs, others = [], []
    for name, value in given.items():
        notes = getattr(signature.parameters[name].annotation, "__metadata__", ())
        mark = next((note for note in notes if isinstance(note, Writes)), None)
        for path in value if isinstance(value, list) else [value]:
            if mark is not None and path is not None:
                outputs.append((Path(path), mark))
            elif isinstance(path, Path):
                others.append(path)
    _failed.clear()
    with planning([path for path, _ in outputs], others):
        for path, mark in outputs:
            mark.check(path)
        yield
    if _failed:
        raise Exit(2)


def write(path: Path | None, writer: Callable[[Path], object]) -> bool:
    """Call `writer(path)` if there is a path, and say whether that worked.

    An error is printed at once, but the command goes on to its table and its other outputs.
    """
    if path is None:
        return False
    try:
        writer(path)
    except Exception as error:
        words = str(error) if isinstance(error, InputError) else f"{failure(error)}."
        if str(path) not in words:
            words = f"{path} is not written. {words}"
        say(f"Error: {words}", style="red", stderr=True)
        _failed.append(path)
        return False
    return True


def publish(path: Path | None, writer: Callable[[Path], object]) -> None:
    """As `write`, and say where the file is."""
    if write(path, writer):
        say(f"Wrote {path}", style="dim", stderr=True)


def draw(path: Path | None, plot: Callable[[], Axes]) -> bool:
    """As `write`, for the picture that `plot()` draws."""
    return write(path, lambda file: sm.plotting.save(plot(), file))


def tabulate(path: Path | None, table: Callable[[], pl.DataFrame]) -> bool:
    """As `write`, for the table that `table()` returns."""
    return write(path, lambda file: sm.runtime.write_table(table(), file))
