"""Sequences as rows of bytes, which are cheap to add, extend, remove and join."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
import polars as pl

import seqmine as sm
from seqmine.data import Label, offsets_of, text
from seqmine.patterns import Coded
from seqmine_incremental import _kernels

_BYTES = 4


@dataclass(frozen=True, eq=False)
class Joined:
    """Rows end to end. Sequences mostly come last and leave first, which needs no new join."""

    coded: Coded
    ids: pl.Series

    @classmethod
    def of(cls, rows: Mapping[str, bytes]) -> Joined:
        lengths = np.fromiter(map(len, rows.values()), np.int64, len(rows)) // _BYTES
        codes = np.frombuffer(bytearray().join(rows.values()), np.int32)
        return cls(Coded(codes, offsets_of(lengths)), pl.Series("sequence", list(rows), pl.String))

    def without_first(self, n: int) -> Joined:
        codes, offsets = self.coded.codes, self.coded.offsets[min(n, len(self.ids)) :]
        return Joined(Coded(codes[offsets[0] :], offsets - offsets[0]), self.ids[n:])

    def continued(self, rows: dict[str, bytes]) -> Joined:
        """All of `rows`, which start with these."""
        if not len(self.ids):
            return Joined.of(rows)
        last = list(islice(reversed(rows.items()), len(rows) - len(self.ids)))
        (codes, offsets), more = self.coded, Joined.of(dict(reversed(last)))
        offsets = np.append(offsets[:-1], offsets[-1] + more.coded.offsets)
        ids = pl.concat([self.ids, more.ids], rechunk=True)
        return Joined(Coded(np.append(codes, more.coded.codes), offsets), ids)


class Vocabulary:
    """Numbers for labels, which stay the same while other labels come and go."""

    def __init__(self) -> None:
        self.labels: list[Label] = []
        self.numbers: dict[str, int] = {}
        self._by_text = np.empty(0, np.int32)

    def rows(self, data: sm.Sequences) -> list[bytes]:
        """Each sequence in the codes of `Coded`, with the items of an event in order of text."""
        used = np.flatnonzero(np.bincount(data.items)).tolist()
        numbers, ranks = np.zeros((2, len(data.states)), np.int32)
        numbers[used] = [self._number(data.states[code]) for code in used]
        codes, offsets = numbers[data.items] << 1, data.offsets
        if data.item_offsets is not None:
            ranks[sorted(used, key=lambda code: text(data.states[code]))] = range(len(used))
            codes = codes[np.lexsort((ranks[data.items], data.item_events))] | 1
            codes[data.item_offsets[:-1]] -= 1
            offsets = data.item_offsets[offsets]
        flat = codes.tobytes()
        return [flat[start:stop] for start, stop in pairwise((_BYTES * offsets).tolist())]

    def pages(self, row: bytes) -> list[Label]:
        """The labels of a row's items."""
        return [self.labels[code >> 1] for code in memoryview(row).cast("i")]

    def _number(self, label: Label) -> int:
        number = self.numbers.setdefault(text(label), len(self.labels))
        if number == len(self.labels):
            self.labels.append(label)
        return number

    def by_text(self) -> np.ndarray:
        """All numbers, in the order of their labels' text."""
        if len(self._by_text) < len(self.labels):
            self._by_text = np.array([self.numbers[key] for key in sorted(self.numbers)], np.int32)
        return self._by_text

    def view(self, rows: Joined) -> View:
        """These rows as `Sequences`, whose states are the labels in them, sorted as text."""
        coded = rows.coded
        marks = np.zeros((len(self.labels), 2), bool)  # per number: starts an event, joins one
        _kernels.mark(coded.codes.view(np.uint32), marks.ravel())
        numbers = self.by_text()[(marks[:, 0] | marks[:, 1])[self.by_text()]]
        codes = np.full(len(self.labels), -1, np.int32)
        codes[numbers] = np.arange(len(numbers))
        items, itemsets = np.empty_like(coded.codes), marks[:, 1].any()
        _kernels.translate(coded.codes.view(np.uint32), codes, items)
        offsets, item_offsets = coded.as_sequences() if itemsets else (coded.offsets, None)
        states = tuple(map(self.labels.__getitem__, numbers.tolist()))
        data = sm.Sequences(offsets, items, states, rows.ids, item_offsets)
        return View(data, numbers, codes)


@dataclass(frozen=True, eq=False)
class View:
    """Sequences, and the way between their codes and the vocabulary's numbers."""

    data: sm.Sequences
    numbers: np.ndarray  # per state of `data`
    codes: np.ndarray  # per number, or -1 where `data` lacks it
