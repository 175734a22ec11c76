"""Collect batches into one compact table, and survey it on the way. Nothing is decided here."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple, Self, SupportsInt

import numpy as np
import polars as pl
import polars.selectors as cs

from seqmine.data.columns import categories, is_text
from seqmine.errors import InputError, counted, flag, listing
from seqmine.io import names
from seqmine.io.attribute_types import SAMPLE, Cells, sample
from seqmine.io.batches import Batch, joined, one_ahead
from seqmine.io.directions import Directions, find_directions, total_directions
from seqmine.io.options import Options
from seqmine.io.plans import Plan
from seqmine.io.spelling import MARKS_NOTE, only_values
from seqmine.io.times import TimeReader, Times, TimeSurvey, without_na
from seqmine.io.values import as_labels, is_diverse

_LABELS = ("sequence", "state", "unit", "source", "target", "basket")

Dtypes = list[tuple[str, pl.DataType]]


class Counts(dict[tuple[str, str], int]):
    """Notes with a number in them, which add up over partitions.

    Add a count even if it is 0, so that the notes have the same order on any partitioning.

    >>> counts = Counts()
    >>> counts.add("Left out {}.", 1, "row")
    >>> Counts.total([counts, counts]).notes
    ['Left out 2 rows.']
    """

    def add(self, sentence: str, n: SupportsInt, noun: str) -> None:
        self[sentence, noun] = self.get((sentence, noun), 0) + int(n)

    @classmethod
    def total(cls, several: list[Self]) -> Self:
        found = cls()
        for (sentence, noun), n in (*counts.items() for counts in several):
            found.add(sentence, n, noun)
        return found

    @property
    def notes(self) -> list[str]:
        return [text.replace("{}", counted(n, noun), 1) for (text, noun), n in self.items() if n]


@dataclass
class Table:
    """The rows that are fit for use: all of them, or those of a partition.

    A column of times is kept by its role: in `readings` as collected, and in `times` once the
    schema has been applied.
    """

    frame: pl.DataFrame
    plan: Plan
    readings: dict[str, pl.DataFrame]
    batches: list[Batch] = field(repr=False)  # without their frames, to tell where a row was
    numbers: np.ndarray | None = None  # in a partition, each row's place in the whole table
    times: dict[str, Times] = field(default_factory=dict)
    counts: Counts = field(default_factory=Counts)
    # What a check has computed and building needs too. In memory, it is thus computed once.
    memo: dict[str, Any] = field(default_factory=dict)

    def order_keys(self, rows: np.ndarray) -> np.ndarray | None:
        """Those of sequences that first appear in these rows."""
        return None if self.numbers is None else self.numbers[rows].astype(np.uint64)

    def get(self, role: str) -> pl.Series | None:
        return self[role] if role in self.plan.roles else None

    def __getitem__(self, role: str) -> pl.Series:
        return self.frame[self.plan.roles[role]]

    def cells(self) -> Cells:
        return self.memo.setdefault("cells", Cells(self.frame, self.numbers))

    @property
    def attributes(self) -> pl.DataFrame:
        """The columns with no role, and the count, which travels with its sequence."""
        return self.frame.drop(set(self.plan.taken) - {self.plan.roles.get("count")}, strict=False)

    def keeping(self, mask: pl.Series) -> Self:
        """Only some rows, once the schema has been applied."""
        kept, ends = mask.to_numpy(), np.cumsum([len(batch.rows) for batch in self.batches])
        parts = zip(self.batches, np.split(kept, ends[:-1]), strict=True)
        return replace(
            self,
            frame=self.frame.filter(mask),
            batches=[replace(batch, rows=np.asarray(batch.rows)[own]) for batch, own in parts],
            numbers=None if self.numbers is None else self.numbers[kept],
            times={
                role: Times(
                    each.instants.filter(mask),
                    None if each.local is None else each.local.filter(mask),
                )
                for role, each in self.times.items()
            },
            memo={},
        )

    def where(self, row: int) -> str:
        for batch in self.batches:
            if row < len(batch.rows):
                break
            row -= len(batch.rows)
        return batch.where(row)


class Survey(NamedTuple):
    """What rows tell one by one, in the order of the files. Surveys of chunks add up."""

    plan: Plan  # by which they were collected
    n_rows: int
    left_out: Counts
    dtypes: Dtypes
    n_given: Counter[str]  # per column, the cells that have a value
    samples: dict[str, list[str]]  # per column that has no role, and no type yet
    times: dict[str, TimeSurvey]  # by role
    phases: list[str | None]  # the lifecycle's values, in order of first appearance
    n_filled: Counter[str]  # as `n_given`, with the rows that were left out
    directions: Directions
    sources: dict[str, frozenset[str]]  # each file, and its columns

    @classmethod
    def total(cls, several: list[Self]) -> Self:
        plans, n_rows, left_out, dtypes, n_given, samples, times, phases, *_ = zip(
            *several, strict=True
        )
        values = {name: [each.get(name, []) for each in samples] for name in set(chain(*samples))}
        return cls(
            plans[0],
            sum(n_rows),
            Counts.total(list(left_out)),
            widest(list(dtypes)),
            sum(n_given, Counter()),
            {name: list(dict.fromkeys(chain(*lists)))[:SAMPLE] for name, lists in values.items()},
            {role: TimeSurvey.total([each[role] for each in times]) for role in times[0]},
            list(dict.fromkeys(chain(*phases))),
            sum((each.n_filled for each in several), Counter()),
            total_directions([each.directions for each in several]),
            _columns_by_file(pair for each in several for pair in each.sources.items()),
        )


def collect(batches: Iterator[Batch], plan: Plan, options: Options) -> tuple[Table, Survey]:
    """All batches as one table. Parsing, compacting and reading times each have a thread."""
    readers = {
        role: TimeReader(plan.roles[role], options, plan.examples.get(role, ""))
        for role in ("time", "end")
        if role in plan.roles
    }
    timed = {plan.roles[role] for role in readers} - {plan.roles.get(role) for role in _LABELS}
    frames, places, left_out = [], [], Counts()
    n_filled: Counter[str] = Counter()
    for batch in one_ahead(_cleaned(one_ahead(batches), plan, options, left_out, n_filled)):
        for role, reader in readers.items():
            reader.add(batch.frame[plan.roles[role]], batch.where)
        frames.append(pl.DataFrame([c for c in batch.frame if c.name not in timed]))
        places.append(replace(batch, frame=pl.DataFrame()))
    times = {role: reader.finish() for role, reader in readers.items()}
    frame = joined(frames)
    others = frame.drop(plan.taken, strict=False)
    flat = [c for c in others if not is_nested(c.dtype) and c.dtype != pl.Duration]
    table = Table(
        frame.drop(c.name for c in others if is_nested(c.dtype)),
        plan,
        {role: readings for role, (readings, _) in times.items()},
        places,
    )
    phases, untyped = table.get("lifecycle"), {name for b in places for name in b.untyped}
    is_sorted = plan.layout.groups_rows and "time" in times
    return table, Survey(
        plan,
        frame.height,
        left_out,
        plain_dtypes(frame),
        Counter({column.name: len(column) - column.null_count() for column in frame}),
        {column.name: sample(column) for column in flat if plan.is_text or column.name in untyped},
        {role: survey for role, (_, survey) in times.items()},
        [] if phases is None else phases.unique(maintain_order=True).cast(pl.String).to_list(),
        n_filled,
        find_directions(times["time"][0], table.get("sequence"), places) if is_sorted else {},
        _columns_by_file((b.source, f.columns) for b, f in zip(places, frames, strict=True)),
    )


def _columns_by_file(pairs: Iterable[tuple[str, Iterable[str]]]) -> dict[str, frozenset[str]]:
    found: dict[str, frozenset[str]] = {}
    for source, columns in pairs:
        found[source] = found.get(source, frozenset()).union(columns)
    return found


def is_nested(dtype: pl.DataType) -> bool:
    """Whether cells hold lists or objects, which are neither labels nor attributes."""
    return dtype.is_nested() or dtype in (pl.Object, pl.Binary)


def plain_dtypes(frame: pl.DataFrame) -> Dtypes:
    return [(column.name, pl.String() if is_text(column) else column.dtype) for column in frame]


def widest(schemas: list[Dtypes]) -> Dtypes:
    return list(joined([pl.DataFrame(schema=schema) for schema in schemas]).schema.items())


def _cleaned(
    batches: Iterator[Batch], plan: Plan, options: Options, left_out: Counts, n_filled: Counter[str]
) -> Iterator[Batch]:
    types: dict[str, pl.DataType] = {}
    for batch in batches:
        for count in batch.left_out:
            left_out.add(*count)
        if "time" not in plan.roles and options.time is None:
            _refuse_late_times(batch, plan)
        batch = replace(batch, frame=_tidied(batch, plan, left_out))
        n_filled.update({c.name: len(c) - c.null_count() for c in batch.frame})
        batch = _complete_rows(batch, plan, left_out)
        yield replace(batch, frame=_compacted(batch, plan, types))


def _tidied(batch: Batch, plan: Plan, counts: Counts) -> pl.DataFrame:
    """A batch under the first batch's names, with every kind of missing id or time as null."""
    frame = batch.frame
    if tuple(frame.columns) != plan.header:
        absent = {names.key(name): name for name in plan.header if name not in frame}
        others = [name for name in frame.columns if name not in plan.header]
        frame = frame.rename(
            {n: absent.pop(names.key(n)) for n in others if names.key(n) in absent}
        )
        if missing := [name for name in plan.taken if name not in frame]:
            raise InputError(f"{batch.source} lacks {listing(missing)}, which the first file has.")
    marked, frame = frame, plan.spelling.without_marks(frame)
    # Those among a panel's steps are counted as gaps.
    noted = set(frame.columns).difference(plan.steps)
    counts.add(
        MARKS_NOTE, sum(marked[name].count() - frame[name].count() for name in noted), "cell"
    )
    roles, changed = plan.roles, {}
    for role in ("time", "end"):
        if role in roles:
            changed[roles[role]] = without_na(frame[roles[role]], is_tidy=batch.is_tidy)
    if "date" in roles:
        changed[roles["time"]] = on_days(changed[roles["time"]], frame[roles["date"]])
    if batch.kind != "text":
        for name in [roles[role] for role in _LABELS if role in roles] + list(plan.steps):
            changed[name] = _labels(frame[name], batch, plan)
    frame = frame.with_columns(column.alias(name) for name, column in changed.items())
    return plan.spelling.with_whole_numbers(frame)


def on_days(clocks: pl.Series, days: pl.Series) -> pl.Series:
    """Times of the day with their dates, as text."""
    day = only_values(days.cast(pl.String)).str.strip_suffix(" 00:00:00")
    return (day + " " + clocks.cast(pl.String)).alias(clocks.name)


def _refuse_late_times(batch: Batch, plan: Plan) -> None:
    added = set(map(names.key, batch.frame.columns)).difference(map(names.key, plan.header))
    if any(added & tier for tier in names.TIME):
        raise InputError(
            f"{batch.source} has times, which the first file lacks. Read them apart, or keep "
            f"the order of the rows with {flag('time', 'none')}."
        )


def _labels(column: pl.Series, batch: Batch, plan: Plan) -> pl.Series:
    is_path = column.name == plan.roles.get("state") and plan.layout.has_paths
    if is_path and isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)) if batch.kind == "typed" else column
    if is_nested(column.dtype):
        raise InputError(f"Column {column.name!r} must hold text or numbers, not {column.dtype}.")
    return as_labels(column, textual=batch.kind == "typed")


def _complete_rows(batch: Batch, plan: Plan, left_out: Counts) -> Batch:
    for columns in plan.required:
        if all(batch.frame[name].has_nulls() for name in columns):
            given = pl.any_horizontal(cs.by_name(columns).is_not_null())
            before, batch = len(batch.rows), batch.keeping(batch.frame.select(given).to_series())
            lacking = " or ".join(map(repr, columns))
            left_out.add(f"Left out {{}} with no {lacking}.", before - len(batch.rows), "row")
    return batch


def _compacted(batch: Batch, plan: Plan, types: dict[str, pl.DataType]) -> pl.DataFrame:
    """Text that repeats becomes categories, at 4 bytes a row. `types` remembers each choice."""
    frame = batch.frame
    if batch.kind == "frame":
        return frame
    texts = [column for column in frame if is_text(column)]
    labels = [plan.roles.get(role) for role in _LABELS]
    for column in texts:
        if column.name not in types:
            # Ids in random order are numbered faster once all are there.
            is_label = column.name in labels and column.name != plan.roles.get("sequence")
            repeats = is_label or not is_diverse(column)
            unsplit = plan.layout.has_paths and column.name == plan.roles["state"]
            timed = column.name in (plan.roles.get("time"), plan.roles.get("end"), *plan.steps)
            coded = repeats and not unsplit and not timed
            types[column.name] = categories() if coded else pl.String()
    return pl.DataFrame([c.cast(types[c.name]) if is_text(c) else c for c in frame])
