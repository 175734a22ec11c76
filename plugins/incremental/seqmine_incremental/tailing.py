"""Read each line of a log once, however its files are renamed, copied or compressed.

A file is known by its content: by its first request, and by the last one that was read from it.
"""

import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import polars as pl
from xopen import xopen

from seqmine.data import flag, offsets_of
from seqmine.errors import InputError, whole_number
from seqmine_incremental import rotation
from seqmine_incremental.requests import parse

_BLOCK, _HEAD = 2**22, 2**16  # bytes that are read at a time, and searched for a first request
_FIRST_LINES = 9
_REMEMBERED = 1000  # files that are gone
_OTHER_COMPRESSIONS = (".Z", ".zip", ".lz4", ".lzo", ".lz", ".br", ".7z")
_UNUSED = -1  # in place of a cursor's number, for a file with no lines of this log

File = IO[bytes]


class _Unfinished(Exception):
    """A file can't be unpacked to its end, as while it is being compressed."""


@dataclass
class Cursor:
    """How far a file has been read. `offset` is None for one that was there before the start."""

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
    file: File
    cursor: Cursor
    stamp: tuple[int, ...]
    is_live: bool  # It is under the log's own name.


@dataclass
class Tail:
    """A log and the files that rotation leaves. Those that start before `since` are history."""

    log: Path
    cursors: list[Cursor] = field(default_factory=list)
    current: int | None = None  # the number of the cursor that was last seen under the log's name
    started: bool = False
    olddir: Path | None = None
    since: int | None = None
    notes: list[str] = field(default_factory=list)
    _schemes: set[tuple[Path, str]] = field(default_factory=set)  # under which read files turned up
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
        file, cursor, stamp, _ = opened
        with suppress(_Unfinished):
            while cursor.offset is not None and (lines := _lines(file, cursor.offset, _BLOCK)):
                starts = cursor.offset + offsets_of(np.fromiter(map(len, lines), np.int64))
                block = parse(lines).with_columns(at=starts[:-1])
                if opened.is_live and not self._is_same(file, cursor):
                    return  # It was emptied and refilled meanwhile.
                if (last := block.drop_nulls("time").tail(1)).height:
                    cursor.last_at, cursor.last = last["at"][0], _mark(last)
                cursor.offset = int(starts[-1])
                yield block
            self._finished[stamp] = cursor.number

    def knows_a_file(self) -> bool:
        """Whether a file that was read is here, under any name."""
        with ExitStack() as stack:
            for path, _ in self._paths():
                with suppress(OSError, _Unfinished):
                    file = _open(path, stack)[0]
                    if (head := _head(file)) is not None and self._was_read(file, head):
                        return True
        return False

    def start_time(self) -> int | None:
        """About when the file under the log's name begins."""
        with ExitStack() as stack, suppress(OSError, _Unfinished):
            return _start_time(_open(self.log, stack)[0])
        return None

    def _paths(self) -> Iterator[tuple[Path, bool]]:
        """The log comes first, so that it is open if it is renamed while the others are listed."""
        yield self.log, True
        for path, is_named in rotation.candidates(self.log, self.olddir):
            if os.access(path, os.F_OK) and path.is_file():
                yield path, is_named

    def _open_all(self, stack: ExitStack) -> list[Opened]:
        finished: dict[tuple[int, ...], int] = {}
        changed = list(self._changed(stack, finished))
        # Any `dateformat` is possible, so a file that was read shows what the others are called.
        for path, is_named, file, _, head in changed:
            if not is_named and self._was_read(file, head):
                self._schemes.add(rotation.scheme(path))
        found, current = [], self.current
        for path, is_named, file, stamp, head in changed:
            is_live = path == self.log
            if self.started and not is_named and rotation.scheme(path) not in self._schemes:
                finished[stamp] = _UNUSED
                continue
            with suppress(_Unfinished):
                if (cursor := self._cursor(file, head, is_live, is_named)) is not None:
                    order = (is_live, _start_time(file) or 0, stamp[-1])
                    found.append((order, Opened(file, cursor, stamp, is_live)))
                    current = cursor.number if is_live else current
        present = {*finished.values(), *(opened.cursor.number for _, opened in found)}
        if current != self.current and self.current not in {None, *present}:
            self.notes.append(
                f"{self.log} was replaced, and the earlier file is not beside it. Any lines that "
                "it got after the last look are missing. If rotation moves files to another "
                f"folder, name that with {flag('olddir')}."
            )
        old = self.cursors[:-_REMEMBERED]
        self.cursors[: len(old)] = [cursor for cursor in old if cursor.number in present]
        self._finished, self.current, self.started, self.since = finished, current, True, None
        return [opened for _, opened in sorted(found, key=lambda entry: entry[0])]

    def _changed(
        self, stack: ExitStack, finished: dict[tuple[int, ...], int]
    ) -> Iterator[tuple[Path, bool, File, tuple[int, ...], pl.DataFrame]]:
        """The files with requests that changed since they were read. The rest go to `finished`."""
        for path, is_named in self._paths():
            # A file may vanish in a rotation, and one of another name may be another user's.
            with suppress(_Unfinished, FileNotFoundError if is_named else OSError):
                stamp = _stamp(path.stat())
                if stamp in self._finished:
                    finished[stamp] = self._finished[stamp]
                    continue
                file, stamp = _open(path, stack)
                if (head := _head(file)) is not None:
                    yield path, is_named, file, stamp, head
                    continue
                finished[stamp] = _UNUSED
                if is_named:
                    self._check_empty(file, path)

    def _check_empty(self, file: File, path: Path) -> None:
        """A file without a request may be new, or else in a format that can't be read."""
        if path == self.log:
            if any(map(bytes.strip, _lines(file, 0, _HEAD))) and (not self.cursors or file.read(1)):
                raise InputError(
                    f"{path} doesn't start like an access log (common or combined format)."
                )
        elif self.started and path.suffix in _OTHER_COMPRESSIONS:
            self.notes.append(
                f"Can't unpack {path}, so any lines that only it has are missing. Rotate with "
                "delaycompress, or with gzip, bzip2, xz or zstd."
            )

    def _was_read(self, file: File, head: pl.DataFrame) -> bool:
        first = _mark(head)
        read = (cursor for cursor in self.cursors if cursor.last is not None)
        with suppress(_Unfinished):
            return any(cursor.first == first and self._is_same(file, cursor) for cursor in read)
        return False

    def _cursor(
        self, file: File, head: pl.DataFrame, is_live: bool, is_named: bool
    ) -> Cursor | None:
        """The file's cursor, which may be new, or None for a partial copy of what was read."""
        first = _mark(head)
        alike = [cursor for cursor in reversed(self.cursors) if cursor.first == first]
        if alike and not (self.started or is_named):
            return None  # It may be another log that starts alike.
        for cursor in alike:
            if (cursor.offset is not None or not is_live) and self._is_same(file, cursor):
                return cursor
        if not is_live and any(not _lines(file, cursor.last_at, 1) for cursor in alike):
            return None
        is_history = not self.started or (self.since is not None and head["time"][0] < self.since)
        number = self.cursors[-1].number + 1 if self.cursors else 0
        self.cursors.append(Cursor(number, first, None if is_history and not is_live else 0))
        return self.cursors[-1]

    @staticmethod
    def _is_same(file: File, cursor: Cursor) -> bool:
        if cursor.last is None:
            return True
        request = requests_at(file, [cursor.last_at]).drop_nulls("time")
        return request.height == 1 and _mark(request) == cursor.last


def requests_at(file: File, offsets: list[int]) -> pl.DataFrame:
    """The parsed lines that start at these offsets."""
    return parse([b"".join(_lines(file, offset, 0)) for offset in offsets])


def _open(path: Path, stack: ExitStack) -> tuple[File, tuple[int, ...]]:
    """The unpacked file, and its stamp."""
    packed = stack.enter_context(path.open("rb"))
    return stack.enter_context(xopen(packed, "rb", threads=0)), _stamp(os.fstat(packed.fileno()))


def _head(file: File) -> pl.DataFrame | None:
    """The file's first request, or None if it has none yet."""
    for size in (0, _HEAD):
        if (first := parse(_lines(file, 0, size)).drop_nulls("time").head(1)).height:
            return first
    return None


def _start_time(file: File) -> int | None:
    """The median time of the first requests, which a stray date among them doesn't move."""
    times = parse(_lines(file, 0, _HEAD)[:_FIRST_LINES])["time"].drop_nulls().sort()
    return times[(len(times) - 1) // 2] if len(times) else None


def _lines(file: File, offset: int, size: int) -> list[bytes]:
    """About `size` bytes of whole lines from this offset, and at least one if there is one."""
    try:
        file.seek(offset)
        lines = file.readlines(max(size, 1))
    except Exception as error:  # Each codec has an error class of its own.
        if getattr(error, "errno", None):
            raise
        raise _Unfinished from error
    return lines if not lines or lines[-1].endswith(b"\n") else lines[:-1]


def _mark(request: pl.DataFrame) -> int:
    """A checksum of a request without who made it, so that no address can be tried on it."""
    fields = request.select("timestamp", "method", "page", "status", "bytes").row(0)
    return zlib.crc32("\n".join(field or "" for field in fields).encode())


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
