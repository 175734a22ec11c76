"""Find the files to read, unpack them within limits, and cut their text into blocks."""

import glob
import io
import json
import os
import re
import shutil
import sys
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import IO, Any

import polars as pl
from xopen import xopen

from seqmine.errors import InputError, flag
from seqmine.runtime.files import PathLike

BLOCK = 2**23
MAX_LINE = 2**27
MAX_DOCUMENT = 2**30  # JSON is parsed whole, and often saved as one line.
# Any file may unpack to FREE_UNPACKED bytes. Beyond that, it may grow by MAX_RATIO at most.
FREE_UNPACKED = 2**26
MAX_RATIO = 150

_PIECE = 2**18
_BYTE_ORDER_MARK = "\ufeff"
_PACKED = (".gz", ".bz2", ".xz", ".zst")
_NOT_DATA = re.compile(r"[._~]|(?i:readme|licen[cs]e)")


def check_unpacked(name: str, unpacked: int, packed: int) -> None:
    if unpacked > max(FREE_UNPACKED, MAX_RATIO * packed):
        raise InputError(
            f"{name} unpacks to more than {FREE_UNPACKED >> 20} MiB and {MAX_RATIO} times its "
            "size, which is the limit. If you trust it, unpack it yourself and read that."
        )


def check_line(name: str, length: int) -> None:
    if length > MAX_LINE:
        raise InputError(
            f"{name} has a line of more than {MAX_LINE:,} characters, which is the limit. "
            "Check that it is the right file, and that it has line ends."
        )


class _Unpacked(io.RawIOBase):
    """The unpacked bytes of a file. Errors of the unpacking libraries become messages."""

    def __init__(self, name: str, stream: IO[bytes], file: IO[bytes]) -> None:
        self._name, self._stream, self._file = name, stream, file
        self._size = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._stream.seekable()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()

    def readinto(self, buffer: Any) -> int:
        try:
            size = self._stream.readinto(buffer)  # type: ignore[attr-defined]
        except Exception as error:  # Each codec has an error class of its own.
            raise InputError(f"{self._name} is damaged or cut short: {error}.") from error
        self._size += size
        check_unpacked(self._name, self._size, self._file.tell())
        return size


@dataclass(frozen=True)
class Source:
    """One file, perhaps compressed or in a ZIP archive. It can be opened more than once."""

    name: str
    path: Path
    member: str | None = None

    @property
    def ending(self) -> str:
        """The ending that tells the format: `.csv` for `log.CSV.gz`."""
        name = PurePath((self.member or self.path.name).lower())
        return (name.with_suffix("") if name.suffix in _PACKED else name).suffix

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        with ExitStack() as stack:
            try:
                file = stack.enter_context(self.path.open("rb"))
                packed: IO[bytes] = file
                if self.member is not None:
                    packed = stack.enter_context(zipfile.ZipFile(file).open(self.member))
                stream = stack.enter_context(xopen(packed, "rb", threads=0))
            except (OSError, RuntimeError, ImportError, zipfile.BadZipFile) as error:
                reason = getattr(error, "strerror", None) or error
                raise InputError(f"Can't read {self.name}: {reason}.") from error
            yield io.BufferedReader(_Unpacked(self.name, stream, file))

    @property
    def is_plain_file(self) -> bool:
        """Whether its name shows that it is neither packed nor in an archive."""
        return self.member is None and self.path.suffix.lower() == self.ending != ""

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """The unpacked file, for a library that takes only paths."""
        if self.is_plain_file:
            yield self.path
        else:
            with self.open() as stream, _spooled(self.name, stream) as copy:
                yield copy.path

    @property
    def is_empty(self) -> bool:
        with self.open() as stream:
            return not stream.peek(1)

    def byte_blocks(self) -> Iterator[bytes]:
        with self.open() as stream:
            yield from iter(lambda: stream.read(BLOCK), b"")

    def blocks(self, encoding: str | None, size: int | None = None) -> Iterator[str]:
        """The text in blocks of whole lines, each of which ends in a line feed."""
        with self.text(encoding) as text:
            yield from self.blocks_of(text, size)

    @contextmanager
    def text(self, encoding: str | None) -> Iterator[io.TextIOWrapper]:
        with self.open() as stream:
            yield io.TextIOWrapper(stream, encoding or json.detect_encoding(stream.peek(4)))

    def blocks_of(self, text: io.TextIOWrapper, size: int | None = None) -> Iterator[str]:
        with self._decoding(text):
            mark = _BYTE_ORDER_MARK
            while block := self._block(text, size or BLOCK):
                yield unicodedata.normalize("NFC", block.removeprefix(mark))
                mark = ""

    def start(self, encoding: str | None, size: int) -> str:
        """Up to so many characters, however long the lines are."""
        with self.text(encoding) as text, self._decoding(text):
            return "".join(_pieces(text, size)).removeprefix(_BYTE_ORDER_MARK)

    def document(self, encoding: str | None) -> str:
        """All the text of a JSON document."""
        if len(text := self.start(encoding, MAX_DOCUMENT + 2)) > MAX_DOCUMENT:
            raise InputError(
                f"{self.name} has more than {MAX_DOCUMENT:,} characters of JSON, which is the "
                "limit. Save it in several files, or as JSON Lines or Parquet."
            )
        return unicodedata.normalize("NFC", text)

    @contextmanager
    def _decoding(self, text: io.TextIOWrapper) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not {text.encoding} text{_shown(error)}. Name its encoding, "
                f"such as {flag('encoding', 'cp1252')} for a Western Windows file."
            ) from None

    def _block(self, text: io.TextIOWrapper, size: int) -> str:
        pieces = _pieces(text, size)
        rest = text.readline(MAX_LINE + 1)
        check_line(self.name, len(rest))
        last = next(filter(None, [rest, *reversed(pieces)]), "\n")
        return "".join([*pieces, rest, "" if last.endswith("\n") else "\n"])


def _pieces(text: io.TextIOWrapper, size: int) -> list[str]:
    """Small pieces are decoded within the processor's cache, and in memory that is used again."""
    sizes = (min(_PIECE, size - done) for done in range(0, size, _PIECE))
    return list(takewhile(bool, map(text.read, sizes)))


def _shown(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return ""
    return f", at {error.object[max(error.start - 15, 0) : error.end + 15]!r}"[:90]


def _naturally(path: object) -> list[Any]:
    """A sort key that puts part-2 before part-10."""
    parts = re.split(r"([0-9]+)", str(path))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _is_data(path: PurePath) -> bool:
    return not any(_NOT_DATA.match(part) for part in path.parts)


def find_files(given: PathLike) -> list[Path]:
    """The files that a path, a folder or a glob stands for. There may be none."""
    path = Path(given).expanduser()
    if given == "":
        return []
    if os.path.isdir(path):  # noqa: PTH112 (Path's tests raise on a name that is too long)
        found = [file for file in path.rglob("*") if _is_data(file.relative_to(path))]
    elif os.path.exists(path):  # noqa: PTH110
        return [path]
    else:
        found = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    return sorted(filter(Path.is_file, found), key=_naturally)


def _members(path: Path) -> list[Source]:
    try:
        with zipfile.ZipFile(path) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"Can't read {path}: {error}.") from error
    check_unpacked(str(path), sum(entry.file_size for entry in entries), path.stat().st_size)
    names = sorted((entry.filename for entry in entries), key=_naturally)
    return [Source(f"{path}/{name}", path, name) for name in names if _is_data(PurePath(name))]


@contextmanager
def _spooled(name: str, stream: IO[bytes]) -> Iterator[Source]:
    """A stream can be read only once, but its format is told from its start. So keep a copy."""
    with TemporaryDirectory(prefix="seqmine-") as folder:
        copy = Path(folder, "input")
        with copy.open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield Source(name, copy)


@contextmanager
def opened(given: PathLike | list[PathLike]) -> Iterator[list[Source]]:
    """The sources behind a path, a folder, a glob, `-` for standard input, or a list of these."""
    with ExitStack() as stack:
        parts = given if isinstance(given, list | tuple) and given else [given]
        found = (source for part in parts for source in _sources(part, stack))
        yield list({(source.path.resolve(), source.member): source for source in found}.values())


def _sources(given: object, stack: ExitStack) -> list[Source]:
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f"Give the path of a file, not a {type(given).__name__}. "
            "For a data frame, use Sequences.from_frame."
        )
    if given == "-":
        return [stack.enter_context(_spooled("standard input", sys.stdin.buffer))]
    sources = []
    for path in find_files(given):
        if path.is_fifo():
            sources.append(
                stack.enter_context(_spooled(str(path), stack.enter_context(path.open("rb"))))
            )
        else:
            sources += (
                _members(path) if path.suffix.lower() == ".zip" else [Source(str(path), path)]
            )
    if not sources:
        raise InputError(f"There is no file to read at {os.fspath(given)}. Check the path.")
    return sources


def lines_of(block: str) -> pl.Series:
    """The lines of a block of text, each of which ends in a line feed."""
    return pl.Series([block]).str.split("\n").explode(empty_as_null=False)[:-1]
