"""The depth-first search, over batches of arrangements of one length."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from seqmine.data import offsets_of, starts_of_runs, take_segments
from seqmine.runtime import chunks, n_threads, parallel_map
from seqmine_events.intervals import _kernels as kernels
from seqmine_events.intervals._kernels import Intervals
from seqmine_events.intervals.pairs import FrequentPairs
from seqmine_events.intervals.results import Level

_BATCH = 20_000  # occurrences
_MAX_CELLS = 2**25  # of one table, and more in step with the data
_CELLS_PER_INTERVAL = 16
_MAX_HELD = 6  # tables' worth of occurrences that wait to be extended
_START = 1000  # intervals, which may show a search to be hopeless


class Outgrown(Exception):
    """The search passed a limit, which the message names."""


class _Batch(NamedTuple):
    level: Level
    offsets: np.ndarray
    rows: np.ndarray

    def cut(self, first: int, stop: int) -> _Batch:
        level = Level(*(column[first:stop] for column in self.level))
        return _Batch(level, self.offsets[first : stop + 1], self.rows)

    def take(self, chosen: np.ndarray) -> _Batch:
        rows, offsets = take_segments(self.offsets, chosen)
        return _Batch(self.level.take(chosen), offsets, self.rows[rows])

    def parts(self) -> list[_Batch]:
        return [self.cut(*bounds) for bounds in chunks(self.offsets, _BATCH)]


@dataclass(frozen=True)
class Search:
    """The limits of a search."""

    min_count: int
    max_length: float
    max_patterns: int
    max_work: int

    def run(self, data: Intervals) -> list[Level]:
        """All frequent arrangements, in batches of one length each."""
        if self.min_count == 1 and len(data.label) > 100 * _START:
            # All that the start holds is frequent, so the whole has no fewer arrangements. It may
            # have more room for occurrences, but also over 100 times as many intervals.
            self.run(_first(_START, data))
        data, singles = self._singles(data)
        levels, n_found = [singles.level], 0
        for level in self._longer(data, singles):
            levels.append(level)
            if (n_found := n_found + len(level.support)) > self.max_patterns:
                raise Outgrown(
                    f"finds more than {self.max_patterns:,} arrangements (--max-patterns)"
                )
        return levels

    def _longer(self, data: Intervals, singles: _Batch) -> Iterator[Level]:
        """A first pass finds the frequent pairs, and a second builds on those that can grow."""
        if self.max_length == 1:
            return
        pairs, any_pair = FrequentPairs(data, self.min_count), np.full(1, 255, np.uint8)
        goes_on = self.max_length > 2
        keep = kernels.ONE_PER_SEQUENCE if goes_on and pairs.needs_sequences else kernels.ONE
        for batch in replace(self, max_length=2)._descend(data, any_pair, singles, keep):
            yield batch.level
            if goes_on:
                pairs.add(*batch)
        table, firsts = pairs.in_triples()
        growing = singles.take(np.flatnonzero(np.isin(singles.level.labels[:, 0], firsts)))
        for batch in self._descend(data, table, growing, kernels.ONE):
            if batch.level.length > 2:
                yield batch.level

    def _descend(
        self, data: Intervals, pairs: np.ndarray, singles: _Batch, keep: int
    ) -> Iterator[_Batch]:
        """`keep` says which occurrences the arrangements of `max_length` come with."""
        stack, work = singles.parts(), 0
        while stack:
            tasks = [stack.pop() for _ in range(min(len(stack), n_threads()))]
            grown = list(parallel_map(partial(self._grow, data, pairs, keep), tasks))
            stack += [rest for _, rest, _ in grown if len(rest.level.support)]
            for batch, _, steps in grown:
                yield batch
                work += steps
                if batch.level.length < self.max_length:
                    stack += batch.parts()
            if work > self.max_work:
                raise Outgrown(f"takes more than {self.max_work:,} steps (--max-work)")
            _check_room(sum({id(b.rows): b.rows.size for b in stack}.values()) // _MAX_HELD, data)

    def _singles(self, data: Intervals) -> tuple[Intervals, _Batch]:
        """The intervals with frequent labels, and the arrangements of one of them."""
        order = np.argsort(data.label, kind="stable")
        label = data.label[order]
        distinct = starts_of_runs(label) | starts_of_runs(data.stop[order])
        support = np.bincount(label[distinct], minlength=data.n_labels)
        frequent = support >= self.min_count
        kept = frequent[data.label]
        place = offsets_of(kept).astype(np.int32)
        rows = place[order[frequent[label]]]
        start, end, label, item, stop = (column[kept] for column in data[:5])
        data = _with_twins(Intervals(start, end, label, item, place[stop], *data[5:]))
        rows = rows[~data.twin[rows], None]
        offsets = offsets_of(np.bincount(label[rows[:, 0]], minlength=data.n_labels)[frequent])
        labels = np.flatnonzero(frequent).astype(np.int32)[:, None]
        relations, examples = np.empty((len(labels), 0), np.uint8), data.item[rows[offsets[:-1]]]
        return data, _Batch(Level(labels, relations, support[frequent], examples), offsets, rows)

    def _grow(
        self, data: Intervals, pairs: np.ndarray, keep: int, batch: _Batch
    ) -> tuple[_Batch, _Batch, int]:
        """The extensions of as many arrangements as the tables hold, the others, and the steps."""
        old = batch.level
        keep = kernels.ALL if old.length + 1 < self.max_length else keep
        given = data, pairs, old.labels, batch.offsets, batch.rows
        room = 16 * max(batch.offsets[-1] - batch.offsets[0], 1024)
        # One common label is followed by most intervals. A table that fills up wastes the work.
        room = 1 << int(max(room, 2 * len(data.label) * (old.length == 1))).bit_length()
        sizes = {kernels.TRIE: 2**16, kernels.FOUND: 2**15, kernels.LINKS: room, kernels.ROWS: room}
        while True:
            tables = _tables(sizes, old.length, data.n_labels)
            status, done, n_found, steps = kernels.extend(
                *given, tables, self.min_count, keep, self.max_work
            )
            if done or status == kernels.DONE:
                children = _children(old, tables.found[:n_found], tables.rows, data)
                return children, batch.cut(done, len(old.support)), steps
            _check_room(sizes[status] * (old.length + 3), data)
            sizes[status] *= 4


def _first(n: int, data: Intervals) -> Intervals:
    start, end, label, item, stop, twin = (column[:n] for column in data[:6])
    return Intervals(start, end, label, item, np.minimum(stop, n), twin, *data[6:])


def _with_twins(data: Intervals) -> Intervals:
    """Put twins next to each other, and mark them. Labels that are too rare tell none apart."""
    columns = data.stop, data.start, data.end, data.label
    differs = np.logical_or.reduce([starts_of_runs(column) for column in columns])
    if differs.all() or np.bincount(data.item).max() == 1:
        return data._replace(twin=~differs)
    labels = pl.col("label").cast(pl.String).str.join(" ").over("item").rank("dense")
    kind = pl.DataFrame({"item": data.item, "label": data.label}).select(labels)["label"].to_numpy()
    order = np.lexsort((data.item, kind, np.cumsum(differs)))
    return data._replace(item=data.item[order], twin=~differs & ~starts_of_runs(kind[order]))


def _check_room(cells: int, data: Intervals) -> None:
    if cells > max(_MAX_CELLS, _CELLS_PER_INTERVAL * len(data.label)):
        raise Outgrown("meets more occurrences than it can hold")


def _tables(sizes: dict[int, int], length: int, n_labels: int) -> kernels.Tables:
    return kernels.Tables(
        np.zeros(n_labels, np.int32),
        np.empty(length, np.int64),
        np.empty((sizes[kernels.TRIE], kernels.NODE_WIDTH), np.int32),
        np.empty((sizes[kernels.LINKS], 3), np.int32),
        np.zeros(2 * sizes[kernels.LINKS], np.int32),
        np.empty((sizes[kernels.FOUND], kernels.N_FIELDS + length), np.int32),
        np.empty((sizes[kernels.ROWS], length + 1), np.int32),
    )


def _children(old: Level, found: np.ndarray, rows: np.ndarray, data: Intervals) -> _Batch:
    parents = found[:, kernels.PARENT]
    offsets = np.append(0, found[:, kernels.STOP]).astype(np.int64)
    examples = rows[offsets[:-1]]
    level = Level(
        np.column_stack([old.labels[parents], found[:, kernels.LABEL]]),
        np.hstack([old.relations[parents], found[:, kernels.N_FIELDS :].astype(np.uint8)]),
        found[:, kernels.SUPPORT].astype(np.int64),
        data.item[np.maximum(examples, ~examples)],
    )
    return _Batch(level, offsets, rows[: offsets[-1]].copy())
