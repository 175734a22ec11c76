"""The traces and events of an XES log, with their attributes as text.

A kernel picks out each block's elements, and Expat checks all but the plainest of them. No entity
is ever declared or fetched.
"""

import io
import json
import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np
import polars as pl

from seqmine.data.columns import compact
from seqmine.data.labels import with_usable_names
from seqmine.errors import InputError
from seqmine.io.formats import _kernels
from seqmine.io.formats.headers import MAX_COLUMNS
from seqmine.io.formats.records import MAX_DEPTH
from seqmine.io.sources import BLOCK, Source, check_line

_TYPES = {int(_kernels.packed(tag)): tag for tag in ("int", "float", "boolean", "date")}
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")


class Records:
    """The attributes of traces or of events."""

    def __init__(self) -> None:
        self.lines: list[np.ndarray] = []
        # Per key and block, the numbers of the records that have it, and their values.
        self.pieces: dict[str, list[tuple[np.ndarray, pl.Series]]] = {}
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, starts: np.ndarray, details: np.ndarray) -> np.ndarray:
        """Take the records that start in a block, and give each row the latest one's number."""
        numbers = np.cumsum(starts) + (self._count - 1)
        self.lines.append(details[starts])
        self._count += len(self.lines[-1])
        return numbers

    def table(self, first: str) -> pl.DataFrame:
        """A column for `first` and for each other key. Of a key that repeats, the last counts."""
        columns = {first: pl.repeat(None, len(self), dtype=pl.String, eager=True)}
        for key in list(self.pieces):
            numbers, values = zip(*self.pieces.pop(key), strict=True)
            owners, places = np.concatenate(numbers), np.full(len(self), -1)
            np.maximum.at(places, owners, np.arange(len(owners)))
            columns[key] = pl.concat([*values, pl.Series([None], dtype=pl.String)]).gather(places)
        return with_usable_names(pl.DataFrame(columns))


class Log:
    """Reads the direct attributes of a file's traces and events."""

    def __init__(self, source: Source, encoding: str | None) -> None:
        self.traces, self.events = Records(), Records()
        self.owners: list[np.ndarray] = []  # per block and event, the number of its trace
        self.types: dict[str, set[str]] = {}  # key → its tags, other than string
        self.classifiers: dict[str, str] = {}  # name → the keys that it joins
        self.keys: set[str] = set()  # of the log's own attributes
        self.n_loose = 0
        self._name = source.name
        try:
            try:
                self._parse(_in_utf8(source, encoding))
            except expat.ExpatError:  # It saw a shortened text. The whole one gives the true place.
                checker = self._checker()
                for block in _in_utf8(source, encoding):
                    checker.Parse(block, False)
                checker.Parse(b"", True)
                raise
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            hint = " A quote or a tag may be left open before there." * hasattr(error, "lineno")
            raise InputError(f"{source.name} is not XML that can be read: {error}.{hint}") from None

    def _refuse_doctype(self, *_: object) -> None:
        raise InputError(
            f"{self._name} has a DOCTYPE, which may declare entities. XES needs none: remove it."
        )

    def _checker(self) -> expat.XMLParserType:
        checker = expat.ParserCreate("utf-8")
        checker.StartDoctypeDeclHandler = self._refuse_doctype
        return checker

    def _parse(self, blocks: Iterator[bytes]) -> None:
        checker, state, rest = self._checker(), np.zeros(4, np.int64), b""
        state[_kernels.LINE] = 1
        for block in blocks:
            text = rest + block
            xml = np.frombuffer(text, np.uint8)
            most = np.count_nonzero(xml == ord("<"))
            kinds, details = np.empty(most, np.int8), np.empty(most, np.int64)
            ranges = np.empty((5, most), np.int32)
            n, used = _kernels.elements(xml, state, MAX_DEPTH, kinds, details, ranges)
            if state[_kernels.DEPTH] > MAX_DEPTH:
                checker.Parse(text[len(rest) : used], False)
                raise InputError(
                    f"{self._name} is nested more than {MAX_DEPTH} deep, which is the limit."
                )
            lighter = np.empty(len(block), np.uint8)
            size = _kernels.without_plain_tags(xml, len(rest), ranges, n, lighter)
            checker.Parse(lighter[:size].data, False)
            check_line(self._name, len(rest := text[used:]))
            self._take(xml, kinds[:n], details[:n], ranges[:4, :n])
        checker.Parse(b"", True)

    def _take(
        self, xml: np.ndarray, kinds: np.ndarray, details: np.ndarray, ranges: np.ndarray
    ) -> None:
        is_event = kinds == _kernels.EVENT
        traces = self.traces.add(kinds == _kernels.TRACE, details)
        events = self.events.add(is_event, details)
        self.owners.append(traces[is_event])
        self.n_loose += int(np.count_nonzero(kinds == _kernels.LOOSE_EVENT))

        def rows_of(kind: int) -> tuple[np.ndarray, pl.Series, pl.Series]:
            rows = np.flatnonzero(kinds == kind)
            key, key_stop, value, value_stop = (each[rows] for each in ranges)
            return rows, _categories(xml, key, key_stop), _texts(xml, value, value_stop)

        self.keys.update(rows_of(_kernels.OF_LOG)[1])
        self.classifiers.update(zip(*rows_of(_kernels.CLASSIFIER)[1:], strict=True))
        for kind, records, numbers in (
            (_kernels.OF_TRACE, self.traces, traces),
            (_kernels.OF_EVENT, self.events, events),
        ):
            rows, keys, values = rows_of(kind)
            frame = pl.DataFrame({"key": keys, "tag": details[rows]}).with_row_index("place")
            groups = frame.group_by("key", maintain_order=True).agg("place", pl.col("tag").unique())
            if len(records.pieces.keys() | set(groups["key"])) > MAX_COLUMNS:
                raise InputError(
                    f"{self._name} has more than {MAX_COLUMNS:,} attributes, which is the limit."
                )
            for key, places, tags in zip(*groups, strict=True):
                piece = numbers[rows[places.to_numpy()]], values.gather(places)
                records.pieces.setdefault(key, []).append(piece)
                if types := {_TYPES[tag] for tag in tags if tag in _TYPES}:
                    self.types.setdefault(key, set()).update(types)


def _in_utf8(source: Source, encoding: str | None) -> Iterator[bytes]:
    """Blocks of the file, without the spaces before its first sign."""
    with source.open() as stream:
        head = stream.peek(4)
        declared = _DECLARED.match(head)
        encoding = encoding or (declared[1].decode() if declared else json.detect_encoding(head))
        if encoding.lower() == "utf-8":
            blocks = iter(lambda: stream.read(BLOCK), b"")
        else:
            text = io.TextIOWrapper(stream, encoding)
            blocks = iter(lambda: text.read(BLOCK).encode(), b"")
        yield next(blocks, b"").lstrip()
        yield from blocks


def _categories(xml: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> pl.Series:
    """As `_texts`, where few are distinct."""
    equal = np.empty_like(firsts)
    _kernels.first_equals(xml, firsts, stops, equal)
    is_new = equal == np.arange(len(equal), dtype=equal.dtype)
    return compact(_texts(xml, firsts[is_new], stops[is_new])).gather(is_new.cumsum()[equal] - 1)


def _texts(xml: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> pl.Series:
    """The values of XML's attributes that lie in these ranges."""
    copied = np.zeros(int((stops - firsts).sum()) + len(firsts), np.uint8)
    _kernels.texts(xml, firsts, stops, copied)
    text = str(copied.data, "utf-8")
    texts = pl.Series([text]).str.split("\0")[0].head(len(firsts))
    if "&" not in text:
        return texts
    escaped = texts.filter(texts.str.contains("&", literal=True)).unique()
    quoted = escaped.str.replace_all('"', "&quot;", literal=True)
    try:
        elements = ElementTree.fromstring("<a>" + "".join('<a b="' + quoted + '"/>') + "</a>")
    except ElementTree.ParseError:
        return texts  # The check of the whole file refuses it, and names the line.
    return texts.replace(escaped, [element.get("b") for element in elements])
