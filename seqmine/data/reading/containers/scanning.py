"""The bulk of a large CSV file goes from bytes straight to categories and times, never to text."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from seqmine.data.reading.containers import _kernels
from seqmine.runtime.threads import parallel_map

_PADDING = 32
_UNTIDY = (b"\n ", b" \n", b"\n\n", b"\t", b"'")


class Scanner:
    """Scans blocks of one file. Its buffers serve one block after the other."""

    def __init__(self, separator: str, tidy: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        self._separator, self._tidy = ord(separator), tidy
        self._marks = np.empty(0, np.int32)

    def _load(self, block: bytes) -> None:
        if len(self._marks) < len(block) + 2:
            size = len(block) * 9 // 8 + _PADDING
            self._text = np.zeros(size + 8, np.uint8)
            self._words = np.ndarray(size, "<u8", self._text, strides=(1,))
            self._marks = np.empty(size - _PADDING + 2, np.int32)
        self._text[: len(block)] = np.frombuffer(block, np.uint8)

    def scan(self, text: str, types: Mapping[str, pl.DataType]) -> pl.DataFrame | None:
        """A block in these types, or None if anything in it is out of the ordinary."""
        self._load(block := text.encode())
        width = len(types)
        n = _kernels.find_marks(
            self._text, self._words, len(block), self._separator, width, self._marks
        )
        if n < 0:
            return None
        names = list(types)

        def column(place: int) -> pl.Series | None:
            dtype = types[names[place]]
            if isinstance(dtype, pl.Datetime | pl.Struct):
                return self._times(place, width, n, zoned=isinstance(dtype, pl.Struct))
            return self._cells(place, width, n, names[place], dtype)

        columns = dict(zip(names, parallel_map(column, range(width)), strict=True))
        return None if any(each is None for each in columns.values()) else pl.DataFrame(columns)

    def _times(self, place: int, width: int, n: int, *, zoned: bool) -> pl.Series | None:
        walls, offsets = np.empty(n, np.int64), np.empty(n, np.int16)
        cells = self._text, self._words, self._marks, place, width
        if not _kernels.parse_times(*cells, zoned, walls, offsets):
            return None
        wall = pl.Series("wall", walls.view("datetime64[us]"))
        return pl.DataFrame({"wall": wall, "offset": offsets}).to_struct() if zoned else wall

    def _cells(
        self, place: int, width: int, n: int, name: str, dtype: pl.DataType
    ) -> pl.Series | None:
        codes, labels = np.empty(n, np.uint32), np.empty(self._marks[n * width] + 1, np.uint8)
        size = _kernels.encode_cells(
            self._text, self._words, self._marks, place, width, codes, labels
        )
        lines = b"\n" + labels[:size].tobytes()
        if (place == 0 and b"\n#" in lines) or f"\n{name}\n".encode() in lines:
            return None  # perhaps a comment, or the header once more
        distinct = pl.read_lines(lines)[1:]
        if not lines.isascii() or any(sign in lines for sign in _UNTIDY):
            distinct = self._tidy(distinct)
        return distinct.to_series().cast(dtype).rechunk().gather(codes)
