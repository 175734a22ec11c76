"""XES event logs, streamed through Expat. No entity is ever expanded or fetched."""

from collections import defaultdict
from collections.abc import Iterator
from xml.parsers import expat

import numpy as np
import polars as pl

from seqmine.data.reading import names
from seqmine.data.reading.attributes import with_type
from seqmine.data.reading.batches import Batch, counted, joined
from seqmine.data.reading.containers.records import MAX_DEPTH
from seqmine.data.reading.layouts.owners import distinct_ids
from seqmine.data.reading.options import Options
from seqmine.data.reading.sources import Source, check_line
from seqmine.data.reading.values import compact
from seqmine.errors import InputError

CASE = "case:concept:name"
_TYPED = frozenset({"int", "float", "boolean", "date"})
_VALUES = _TYPED | {"string", "id"}


class _Records:
    """The attributes of traces or of events. Values leave Python's memory after each block."""

    def __init__(self) -> None:
        self.lines: list[int] = []
        self.waiting: list[dict[str, str]] = []
        self.frames: list[pl.DataFrame] = []
        self.typed: set[str] = set()  # the keys with values that are not strings

    def flush(self, *, keep_last: bool) -> None:
        done = self.waiting[: len(self.waiting) - keep_last]
        del self.waiting[: len(done)]
        if done:
            keys = dict.fromkeys(key for record in done for key in record)
            columns = {key: [record.get(key) for record in done] for key in keys}
            schema = dict.fromkeys(keys, pl.String)
            self.frames.append(pl.DataFrame(columns, schema, height=len(done)))

    def table(self) -> pl.DataFrame:
        self.flush(keep_last=False)
        return joined(self.frames)


class _Handler:
    """Takes the direct attributes of traces and events. `open` has an entry per open element."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.traces, self.events = _Records(), _Records()
        self.owners: list[int] = []
        self.depth = self.n_loose = 0
        self.open: dict[int, _Records | None] = defaultdict(lambda: None)
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.parser.StartDoctypeDeclHandler = self.refuse_doctype

    def refuse_doctype(self, *_: object) -> None:
        raise InputError(
            f"{self.source} has a DOCTYPE, which may declare entities. XES needs none: remove it."
        )

    def start(self, tag: str, given: dict[str, str]) -> None:
        records = self.open[self.depth]
        self.depth += 1
        if ":" in tag:
            tag = tag.rpartition(":")[2]
        if tag not in _VALUES:
            self._start_container(tag, records)
            return
        self.open[self.depth] = None
        if records is not None and (key := given.get("key")):
            if value := given.get("value"):
                records.waiting[-1][key] = value
            if tag in _TYPED:
                records.typed.add(key)
        elif self.depth > MAX_DEPTH:
            self._start_container(tag, None)

    def _start_container(self, tag: str, parent: _Records | None) -> None:
        if self.depth > MAX_DEPTH:
            raise InputError(
                f"{self.source} is nested more than {MAX_DEPTH} deep, which is the limit."
            )
        records = None
        if tag == "event" and parent is self.traces:
            records = self.events
            self.owners.append(len(self.traces.lines) - 1)
        elif self.depth == 2:
            records = self.traces if tag == "trace" else None
            self.n_loose += tag == "event"
        self.open[self.depth] = records
        if records is not None:
            records.waiting.append({})
            records.lines.append(self.parser.CurrentLineNumber)

    def end(self, _: str) -> None:
        self.depth -= 1

    def parse(self, blocks: Iterator[bytes]) -> None:
        fed = 0
        try:
            for block in blocks:
                self.parser.Parse(block if fed else block.lstrip(), False)
                fed += len(block)
                check_line(self.source, fed - self.parser.CurrentByteIndex)
                self.traces.flush(keep_last=True)
                self.events.flush(keep_last=True)
            self.parser.Parse(b"", True)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise InputError(f"{self.source} is not XML that can be read: {error}.") from None


def batches(source: Source, options: Options, notes: list[str]) -> Iterator[Batch]:
    log = _Handler(source.name)
    log.parse(source.byte_blocks())
    if not log.owners:
        raise InputError(f"{source.name} has no events. In XES, they lie within a log's traces.")
    if log.n_loose:
        notes.append(f"Left out {counted(log.n_loose, 'event')} outside any trace.")
    if empty := len(log.traces.lines) - len(set(log.owners)):
        notes.append(f"Left out {counted(empty, 'trace')} with no events.")
    events, traces = (_typed(records, options, notes) for records in (log.events, log.traces))
    owners = np.array(log.owners)
    columns = {CASE: compact(_ids(traces, source, notes)).gather(owners), **events.to_dict()}
    for column in traces.drop("concept:name", strict=False):
        name = f"case:{column.name}" if column.name in columns else column.name
        columns[name] = column.gather(owners)
    yield Batch(pl.DataFrame(columns), source.name, np.array(log.events.lines), "typed", "line")


def _typed(records: _Records, options: Options, notes: list[str]) -> pl.DataFrame:
    """Times stay text for now, so that their offsets are kept and errors name their line."""
    table = records.table()
    timed = {"timetimestamp", "end", *map(names.key, options.named)}
    typed = [c for c in table if c.name in records.typed and names.key(c.name) not in timed]
    return table.with_columns(with_type(column, Options(decimal="."), notes) for column in typed)


def _ids(traces: pl.DataFrame, source: Source, notes: list[str]) -> pl.Series:
    """Each trace is a sequence of its own, even if its name is missing or repeats."""
    ids = f"{source.path.name}:" + pl.int_range(1, traces.height + 1, eager=True).cast(pl.String)
    if "concept:name" in traces:
        given = traces["concept:name"].cast(pl.String)
        ids = given.zip_with(given.is_not_null(), ids)
    if repeats := len(ids) - ids.n_unique():
        notes.append(
            f"{counted(repeats, 'trace')} with the name of an earlier one: #2, … is added."
        )
    return distinct_ids(ids)
