"""Read each line of a log once, however its files are renamed, copied or compressed.

A file is known by its content: by its first request, and by the last one that was read from it.
"""

from __future__ import annotations

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from seqmine.data import offsets_of
from seqmine.errors import InputError, whole_number
from seqmine_incremental.requests import parse

_BLOCK, _HEAD = 2**22, 2**16  # bytes that are read at a time, and searched for a first request
_REMEMBERED = 1000  # files that are gone
_UNFINISHED = (EOFError, gzip.BadGzipFile, zlib.error)  # A file is still being compressed.


@dataclass
class Cursor:
    """How far a file has been read. `offset` is None for one that was rotated before the start."""

    number: int
    first: int  # the mark of its first request
    offset: int | None = 0
    last_at: int = 0
    last: int | None = None  # the mark of the request at `last_at`

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None or name not in ("offset", "last"):
                whole_number(name, value)


class Opened(NamedTuple):
    file: BufferedIOBase
    cursor: Cursor
    stamp: tuple[int, ...]


@dataclass
class Tail:
    """A log and the files that rotation leaves beside it."""

    log: Path
    cursors: list[Cursor] = field(default_factory=list)
    current: int | None = None  # the number of the cursor that was last seen under the log's name
    started: bool = False
    notes: list[str] = field(default_factory=list)
    _finished: dict[tuple[int, ...], int] = field(default_factory=dict)  # stamp → cursor's number

    @contextmanager
    def changed_files(self) -> Iterator[list[Opened]]:
        """The files that may have new lines, the oldest first."""
        with ExitStack() as stack:
            try:
                yield self._open_all(stack)
            except OSError as error:
                name = error.filename or self.log
                raise InputError(f"Can't read {name}: {error.strerror}.") from None

    def blocks(self, opened: Opened) -> Iterator[pl.DataFrame]:
        """The new whole lines, parsed, with their offsets as `at`. Each block moves the cursor."""
        file, cursor, stamp = opened
        with suppress(*_UNFINISHED):
            while cursor.offset is not None and (lines := _lines(file, cursor.offset, _BLOCK)):
                starts = cursor.offset + offsets_of(np.fromiter(map(len, lines), np.int64))
                block = parse(lines).with_columns(at=starts[:-1])
                if not isinstance(file, gzip.GzipFile) and not self._is_same(file, cursor):
                    return  # It was emptied and refilled meanwhile.
                if (last := block.drop_nulls("time").tail(1)).height:
                    cursor.last_at, cursor.last = last["at"][0], _mark(last)
                cursor.offset = int(starts[-1])
                yield block
            self._finished[stamp] = cursor.number

    def _paths(self) -> list[Path]:
        """Such as access.log.1, access.log.2.gz and access.log-20270102, and then the log."""
        rotated = re.compile(re.escape(self.log.name) + r"[._-]\d[\d._-]*(\.gz)?")
        beside = (path for path in self.log.parent.iterdir() if rotated.fullmatch(path.name))
        return [*sorted(filter(Path.is_file, beside)), self.log]

    def _open_all(self, stack: ExitStack) -> list[Opened]:
        found, finished, current = [], {}, self.current
        for path in self._paths():
            with suppress(FileNotFoundError, *_UNFINISHED):  # It is being rotated just now.
                stamp = _stamp(path.stat())
                if stamp in self._finished:
                    finished[stamp] = self._finished[stamp]
                    continue
                file = stack.enter_context(_open(path))
                stamp = _stamp(os.fstat(file.fileno()))
                if (head := self._head(file, path)) is None:
                    continue
                if (cursor := self._cursor(file, _mark(head), path)) is not None:
                    found.append((head["time"][0], stamp[-1], Opened(file, cursor, stamp)))
                    current = cursor.number if path == self.log else current
        present = {*finished.values(), *(opened.cursor.number for *_, opened in found)}
        if current != self.current and self.current not in {None, *present}:
            self.notes.append(
                f"{self.log} was replaced, and the earlier file is not beside it. Any lines that "
                "it got after the last look are missing."
            )
        old = self.cursors[:-_REMEMBERED]
        self.cursors[: len(old)] = [cursor for cursor in old if cursor.number in present]
        self._finished, self.current, self.started = finished, current, True
        return [opened for *_, opened in sorted(found, key=lambda entry: entry[:2])]

    def _head(self, file: BufferedIOBase, path: Path) -> pl.DataFrame | None:
        """The file's first request, or None if it has none yet."""
        lines = _lines(file, 0, _HEAD)
        for some in (lines[:1], lines):
            if (first := parse(some).drop_nulls("time").head(1)).height:
                return first
        if path == self.log and any(map(bytes.strip, lines)) and (not self.cursors or file.read(1)):
            raise InputError(
                f"{path} doesn't start like an access log (common or combined format)."
            )
        return None

    def _cursor(self, file: BufferedIOBase, first: int, path: Path) -> Cursor | None:
        """The file's cursor, which may be new, or None for a partial copy of what was read."""
        alike = [cursor for cursor in reversed(self.cursors) if cursor.first == first]
        for cursor in alike:
            if self._is_same(file, cursor):
                return cursor
        if path != self.log and any(not _lines(file, cursor.last_at, 1) for cursor in alike):
            return None
        number = self.cursors[-1].number + 1 if self.cursors else 0
        self.cursors.append(Cursor(number, first, 0 if self.started or path == self.log else None))
        return self.cursors[-1]

    @staticmethod
    def _is_same(file: BufferedIOBase, cursor: Cursor) -> bool:
        if cursor.last is None:
            return True
        request = requests_at(file, [cursor.last_at]).drop_nulls("time")
        return request.height == 1 and _mark(request) == cursor.last


def requests_at(file: BufferedIOBase, offsets: list[int]) -> pl.DataFrame:
    """The parsed lines that start at these offsets."""
    return parse([b"".join(_lines(file, offset, 0)) for offset in offsets])


def _open(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb")


def _lines(file: BufferedIOBase, offset: int, size: int) -> list[bytes]:
    """About `size` bytes of whole lines from this offset, and at least one if there is one."""
    file.seek(offset)
    lines = file.readlines(max(size, 1))
    return lines if not lines or lines[-1].endswith(b"\n") else lines[:-1]


def _mark(request: pl.DataFrame) -> int:
    """A checksum of a request without who made it, so that no address can be tried on it."""
    fields = request.select("timestamp", "method", "page", "status", "bytes").row(0)
    return zlib.crc32("\n".join(field or "" for field in fields).encode())


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
