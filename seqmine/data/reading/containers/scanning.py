"""The bulk of a large CSV file goes from bytes straight to categories and times, never to text."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from seqmine.data.reading.containers import _kernels
from seqmine.runtime.threads import parallel_map

_PADDING = 64
_UNTIDY = (b"\n ", b" \n", b"\n\n", b"\t", b"'", b'"')
# A column's table starts anew beyond this many labels, which bounds the work per block.
_MAX_KNOWN = 2**22
# Blocks share large arrays of times, whose memory, unlike that of small ones, is given back.
_TIMES_AT_ONCE = 2**22


def _words(text: np.ndarray) -> np.ndarray:
    return np.ndarray(len(text) - 7, "<u8", text, strides=(1,))


def _with_room(array: np.ndarray, used: int, size: int) -> np.ndarray:
    if len(array) >= size:
        return array
    larger = np.empty(2 * size, array.dtype)
    larger[:used] = array[:used]
    return larger


class _Labels:
    """A column's distinct cells so far. Each becomes a label once, however many blocks have it."""

    def __init__(self, dtype: pl.DataType) -> None:
        self.values = pl.Series(dtype=dtype)
        lines = np.empty(8, np.uint8)
        self._known = _kernels.Known(
            np.zeros(0, np.uint32), np.empty(0, np.uint64), np.zeros(1, np.int64), lines, lines
        )

    def _reserve(self, n_cells: int, n_bytes: int) -> None:
        (slots, keys, starts, lines, _), n = self._known, len(self.values)
        if crowded := len(slots) < 2 * (n + n_cells):
            slots = np.zeros(1 << (3 * (n + n_cells)).bit_length(), np.uint32)
        keys, starts = _with_room(keys, n, n + n_cells), _with_room(starts, n + 1, n + n_cells + 1)
        lines = _with_room(lines, starts[n], starts[n] + n_bytes + _PADDING)
        self._known = _kernels.Known(slots, keys, starts, lines, _words(lines))
        if crowded:
            _kernels.fill_slots(self._known, n)

    def encode(
        self, words: np.ndarray, marks: np.ndarray, place: int, width: int, n: int
    ) -> tuple[np.ndarray, bytes]:
        """A code per cell, and the new cells as lines, whose labels must then join `values`."""
        self._reserve(n, marks[n * width])
        keys, codes = np.empty(n, np.uint64), np.empty(n, np.uint32)
        _kernels.key_cells(words, marks, place, width, keys)
        known, before = self._known, len(self.values)
        after = _kernels.encode_cells(words, marks, place, width, keys, known, before, codes)
        return codes, known.lines[known.starts[before] : known.starts[after]].tobytes()


class Scanner:
    """Scans blocks of one file. Its buffers serve one block after the other."""

    def __init__(self, separator: str, tidy: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        self._separator, self._tidy = ord(separator), tidy
        self._marks = np.empty(0, np.int32)
        self._labels: dict[str, _Labels] = {}
        self._spare: defaultdict[int, np.ndarray] = defaultdict(lambda: np.empty(0, np.int64))

    def _load(self, block: bytes) -> None:
        if len(self._marks) < len(block) + _PADDING + 2:
            size = len(block) * 9 // 8 + _PADDING
            self._text = np.zeros(size + 8, np.uint8)
            self._words = _words(self._text)
            self._marks = np.empty(size + 2, np.int32)
        self._text[: len(block)] = np.frombuffer(block, np.uint8)

    def scan(self, text: str, types: Mapping[str, pl.DataType]) -> pl.DataFrame | None:
        """A block in these types, or None if anything in it is out of the ordinary."""
        self._load(block := text.encode())
        width = len(types)
        n = _kernels.find_marks(
            self._text, self._words, len(block), self._separator, width, self._marks
        )
        if n < 0 or (b'"' in block and not self._quotes_enclose_cells(len(block), n * width)):
            return None
        names = list(types)

        def column(place: int) -> pl.Series | None:
            dtype = types[names[place]]
            if isinstance(dtype, pl.Datetime | pl.Struct):
                return self._times(place, width, n, zoned=isinstance(dtype, pl.Struct))
            return self._cells(place, width, n, names[place], dtype)

        columns = dict(zip(names, parallel_map(column, range(width)), strict=True))
        return None if any(each is None for each in columns.values()) else pl.DataFrame(columns)

    def _quotes_enclose_cells(self, size: int, n_cells: int) -> bool:
        n_quotes = np.count_nonzero(self._text[:size] == ord('"'))
        return bool(n_quotes == 2 * _kernels.count_quoted(self._text, self._marks, n_cells))

    def _times(self, place: int, width: int, n: int, *, zoned: bool) -> pl.Series | None:
        if len(spare := self._spare[place]) < n:
            spare = np.empty(max(n, _TIMES_AT_ONCE), np.int64)
        walls, self._spare[place], offsets = spare[:n], spare[n:], np.empty(n, np.int16)
        cells = self._text, self._words, self._marks, place, width
        if not _kernels.parse_times(*cells, zoned, walls, offsets):
            return None
        wall = pl.Series("wall", walls).cast(pl.Datetime("us"))
        return pl.DataFrame({"wall": wall, "offset": offsets}).to_struct() if zoned else wall

    def _cells(
        self, place: int, width: int, n: int, name: str, dtype: pl.DataType
    ) -> pl.Series | None:
        labels = self._labels.pop(name, None) or _Labels(dtype)
        codes, new = labels.encode(self._words, self._marks, place, width, n)
        if new:
            lines = b"\n" + new
            distinct = pl.Series([new[:-1].decode()]).str.split("\n")[0].to_frame()
            if not lines.isascii() or any(sign in lines for sign in _UNTIDY):
                distinct = self._tidy(distinct)
            values = distinct.to_series()
            if (place == 0 and values.str.starts_with("#").any()) or (values == name).any():
                return None  # perhaps a comment, or the header once more
            labels.values = labels.values.append(values.cast(dtype)).rechunk()
        if dtype != pl.String and len(labels.values) < _MAX_KNOWN:
            self._labels[name] = labels
        return labels.values.gather(codes)
