"""Arrangements, and sets of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, overload

import numpy as np
import polars as pl
lazy from matplotlib.axes import Axes

import seqmine as sm
from seqmine.data import Alphabet, Label, offsets_of
from seqmine.errors import counted, whole_number
from seqmine.plotting import state_colours
from seqmine.runtime import Tabular
from seqmine_events import times
from seqmine_events.intervals.plots import draw_bars

RELATIONS = ("before", "meets", "overlaps", "finished by", "contains", "starts", "equals")
_BEFORE, _MEETS = 0, 1


class Level(NamedTuple):
    """Arrangements of one length, a row each. `examples` has the items of one occurrence."""

    labels: np.ndarray
    relations: np.ndarray
    support: np.ndarray
    examples: np.ndarray

    @property
    def length(self) -> int:
        return self.labels.shape[1]

    def take(self, rows: np.ndarray) -> Level:
        return Level(*(column[rows] for column in self))

    def in_order(self) -> Level:
        """By labels and then by relations, so that the order of the sequences changes nothing."""
        keys = np.hstack([self.labels.astype(">u4").view(np.uint8), self.relations])
        return self.take(np.argsort(keys.view(f"S{keys.shape[1]}").ravel()))

    def table(self, names: Alphabet) -> pl.DataFrame:
        def lists(name: str, alphabet: Alphabet, codes: np.ndarray) -> pl.Series:
            if codes.size == 0:
                return pl.Series(name, [[]] * len(codes), pl.List(pl.String))
            return alphabet.column(name, codes.ravel()).reshape(codes.shape).arr.to_list()

        return pl.DataFrame(
            [
                self.texts(names).alias("pattern"),
                pl.Series("support", self.support),
                pl.Series("length", np.full(len(self.support), self.length)),
                lists("labels", names, self.labels),
                lists("relations", Alphabet(RELATIONS), self.relations),
            ]
        )

    def texts(self, names: Alphabet) -> pl.Series:
        """Such as "a overlaps b; b before c", leaving out each "before" that the others imply."""
        shown = [self._numbered(names, i) for i in range(self.length)]
        words, clauses = pl.Series([f" {word} " for word in RELATIONS]), []
        for pair, (i, j) in enumerate(_pairs(self.length)):
            relation = self.relations[:, pair]
            said = np.ones(len(relation), bool)
            if i < j - 1:
                said = (relation != _BEFORE) | (self.relations[:, pair - j + 1] > _MEETS)
            if said.any():
                parts = [pl.lit(part) for part in (shown[i], words.gather(relation), shown[j])]
                clauses.append(pl.when(pl.Series(said)).then(pl.concat_str(parts)))
        if not clauses:
            return shown[0]
        return pl.select(pl.concat_str(clauses, separator="; ", ignore_nulls=True)).to_series()

    def _numbered(self, names: Alphabet, i: int) -> pl.Series:
        """The label of interval `i`, with a number where the arrangement has it more than once."""
        same = self.labels == self.labels[:, [i]]
        number = same[:, : i + 1].sum(axis=1) * (same.sum(axis=1) > 1)
        marks = pl.Series(["", *(f"#{n + 1}" for n in range(self.length))])
        return names.column("", self.labels[:, i]) + marks.gather(number)


def _pairs(length: int) -> list[tuple[int, int]]:
    return [(i, j) for j in range(length) for i in range(j)]


class Example(NamedTuple):
    """One occurrence: the id of its sequence, and the index of each interval's event."""

    sequence: Label
    events: tuple[int, ...]


@dataclass(frozen=True)
class Arrangement:
    """Labels of intervals, and the relations of the pairs (0, 1), (0, 2), (1, 2), (0, 3), …"""

    labels: tuple[str, ...]
    relations: tuple[str, ...]
    support: int
    example: Example = field(compare=False)
    _found_in: Arrangements = field(compare=False, repr=False)

    def __str__(self) -> str:
        return self._found_in.table()["pattern"][0]

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """A bar for each interval."""
        return self._found_in.plot(ax=ax)


@dataclass(frozen=True, eq=False, repr=False)
class Arrangements(Tabular):
    """Arrangements by falling support, and then by rising length. Sized, indexed and sliced."""

    data: sm.Sequences
    names: Alphabet
    levels: tuple[Level, ...]
    order: np.ndarray  # indices into the levels' rows, laid end to end
    min_count: int
    tolerance: float  # in microseconds, if the times are dates

    @classmethod
    def ranked(
        cls, data: sm.Sequences, names: Alphabet, found: list[Level], least: int, tolerance: float
    ) -> Arrangements:
        found = sorted((part for part in found if len(part.support)), key=lambda x: x.length)
        levels = tuple(
            Level(*map(np.concatenate, zip(*parts, strict=True))).in_order()
            for _, parts in groupby(found, key=lambda x: x.length)
        )
        supports = np.concatenate([np.empty(0, np.int64), *(level.support for level in levels)])
        return cls(data, names, levels, np.argsort(-supports, kind="stable"), least, tolerance)

    def __len__(self) -> int:
        return len(self.order)

    def __iter__(self) -> Iterator[Arrangement]:
        return map(self.__getitem__, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Arrangement: ...
    @overload
    def __getitem__(self, index: slice) -> Arrangements: ...
    def __getitem__(self, index: int | slice) -> Arrangement | Arrangements:
        if isinstance(index, slice):
            return replace(self, order=self.order[index])
        firsts, item_events = self._lookups
        number = int(np.searchsorted(firsts, self.order[index], side="right")) - 1
        level, row = self.levels[number], self.order[index] - firsts[number]
        events = item_events[level.examples[row]].tolist()
        sequence = int(np.searchsorted(self.data.offsets, events[0], side="right")) - 1
        return Arrangement(
            tuple(self.names.texts[code] for code in level.labels[row]),
            tuple(RELATIONS[code] for code in level.relations[row]),
            int(level.support[row]),
            Example(self.data.ids[sequence], tuple(events)),
            replace(self, order=self.order[[index]]),
        )

    @cached_property
    def _lookups(self) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.array([len(level.support) for level in self.levels], np.int64)
        return offsets_of(sizes), self.data.item_events

    def table(self) -> pl.DataFrame:
        """The columns are pattern, support, fraction, length, labels and relations."""
        schema = {"pattern": pl.String, "support": pl.Int64, "length": pl.Int64}
        lists = dict.fromkeys(("labels", "relations"), pl.List(pl.String))
        firsts, wanted = self._lookups[0], np.sort(self.order)
        parts = np.split(wanted, np.searchsorted(wanted, firsts[1:]))
        tables = [
            level.take(rows - first).table(self.names)
            for level, rows, first in zip(self.levels, parts, firsts, strict=False)
            if len(rows)
        ]
        table = pl.concat([pl.DataFrame(schema={**schema, **lists}), *tables])
        table = table[np.searchsorted(wanted, self.order)]
        return table.insert_column(2, (table["support"] / len(self.data)).alias("fraction"))

    def summary(self) -> str:
        found = "1 arrangement occurs" if len(self) == 1 else f"{len(self):,} arrangements occur"
        return f"{found} in at least {self.min_count:,} of {counted(len(self.data), 'sequence')}."

    def plot(self, top: int = 10, *, ax: Axes | None = None) -> Axes:
        """The first arrangements as bars, which keep the order of the ends and not the lengths."""
        shown = self[: whole_number("top", top, 1)]
        starts, ends = times.spans(self.data, "Drawing")
        bars = [np.array([starts[e], ends[e]]) for e in (list(a.example.events) for a in shown)]
        labels, supports = [a.labels for a in shown], [a.support for a in shown]
        return draw_bars(labels, bars, supports, self.tolerance, state_colours(self.data), ax)
