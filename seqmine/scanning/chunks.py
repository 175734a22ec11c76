"""Cut large files and bundle small ones, so that each task reads about as much."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple

from seqmine.errors import InputError
from seqmine.io.batches import Batch
from seqmine.io.formats import delimited, records
from seqmine.io.formats.cells import Lines
from seqmine.io.formats.detection import batches_of, find_format
from seqmine.io.formats.hive import with_folders
from seqmine.io.options import Options
from seqmine.io.readers import with_file
from seqmine.io.sources import Source
from seqmine.runtime.parts import Parts, Place
from seqmine.runtime.threads import one_thread

# The most that a task reads: characters of text, or cells of Parquet.
TASK_TEXT, TASK_CELLS = 2**26, 2**24
_PACKING = 8  # about how much smaller compressed text is
_TASKS_PER_THREAD = 4


class _Mark(NamedTuple):
    """A place in delimited text where a block and a row both begin."""

    position: int
    row: int


@dataclass(frozen=True)
class Chunk:
    """A file, or those of its batches that lie in a row. `load` is its share of a task."""

    source: Source
    load: float
    starts: range | None = None  # of batches of Parquet
    marks: tuple[_Mark | None, _Mark | None] | None = None  # None is an end of the text
    notes: tuple[str, ...] = ()  # those on a text that was cut, which no chunk can tell alone

    def batches(self, options: Options, notes: list[str]) -> Iterator[Batch]:
        notes += self.notes
        if self.marks is not None:
            found = _between(self.source, options, *self.marks)
        elif self.starts is not None:
            found = records.parquet(self.source, options, notes, self.starts)
        else:
            found = batches_of(self.source, options, notes)
        return (with_folders(with_file(batch, options)) for batch in found)


def tasks(sources: list[Source], options: Options, width: int, place: Place) -> list[list[Chunk]]:
    """What each task reads of a table of `width` columns. The workers look into the files."""
    n = _TASKS_PER_THREAD * place.n_threads
    bundles = Parts.of(_bundled(sources, list(map(_text_load, sources)), n), place)
    chunks = list(chain(*bundles.map(_chunks, options, width).collect()))
    return _bundled(chunks, [chunk.load for chunk in chunks], n)


def _bundled[T](items: Iterable[T], loads: list[float], least: int) -> list[list[T]]:
    """Runs of items with a load of at most 1, and about `least` runs even if all would fit one."""
    capacity, room = min(sum(loads) / least, 1), -1.0
    bundles: list[list[T]] = []
    for item, load in zip(items, loads, strict=True):
        if load > room:
            bundles.append([])
            room = capacity
        bundles[-1].append(item)
        room -= load
    return bundles


def _text_load(source: Source) -> float:
    packed = source.path.suffix.lower() != source.ending
    try:
        return source.path.stat().st_size * (_PACKING if packed else 1) / TASK_TEXT
    except OSError as error:
        raise InputError(
            f"Can't read {source.path}: {error.strerror}. The files must stay where they were "
            "scanned, and each worker must find them under the same path."
        ) from None


def _chunks(sources: list[Source], options: Options, width: int) -> list[Chunk]:
    found = []
    for source in sources:
        load, kind = _text_load(source), find_format(source, options)
        if kind == "parquet":
            found += _cut_parquet(source, width)
        elif kind == "delimited" and load > 1.5:
            found += _cut_text(source, options)
        else:
            found.append(Chunk(source, load))
    return found


def _cut_parquet(source: Source, width: int) -> list[Chunk]:
    starts = records.parquet_starts(source)
    size = max(TASK_CELLS // (max(width, 8) * starts.step), 1)
    cuts = [starts[first : first + size] for first in range(0, len(starts), size)]
    rows = [min(cut.stop, starts.stop) - cut.start for cut in cuts]
    return [Chunk(source, n / (size * starts.step), c) for c, n in zip(cuts, rows, strict=True)]


def _cut_text(source: Source, options: Options) -> list[Chunk]:
    """Only parsing tells where rows begin, since a quoted cell may hold line ends."""
    marks: list[_Mark] = []
    notes: list[str] = []
    size = 0

    def measured(blocks: Iterator[str]) -> Iterator[str]:
        nonlocal size
        for block in blocks:
            size += len(block)
            yield block

    with source.text(options.encoding) as text, one_thread():
        if not text.seekable():
            return [Chunk(source, 1)]
        lines = Lines(measured(source.blocks_of(text)))
        parser = delimited.past_header(lines, source, options, notes)
        for _ in delimited.batches_below(lines, parser, notes):
            if size >= TASK_TEXT and lines.is_at_block_end:
                marks.append(_Mark(text.tell(), parser.next_row))
                size = 0
    ends = pairwise([None, *(marks if size else marks[:-1]), None])
    first, *others = (Chunk(source, 1, marks=pair) for pair in ends)
    return [replace(first, notes=tuple(notes)), *others]


def _between(
    source: Source, options: Options, start: _Mark | None, stop: _Mark | None
) -> Iterator[Batch]:
    with source.text(options.encoding) as text:
        lines = Lines(source.blocks_of(text))
        parser = delimited.past_header(lines, source, options, [])
        if start is not None:
            lines.skip_block()
            text.seek(start.position)
            parser.next_row = start.row
        for batch in delimited.batches_below(lines, parser, []):
            yield batch
            if stop is not None and parser.next_row >= stop.row:
                return
