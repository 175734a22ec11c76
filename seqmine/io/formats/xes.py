"""XES event logs as a table, with a row per event."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from seqmine.data.columns import compact, plain
from seqmine.errors import InputError, counted, flag
from seqmine.io import names
from seqmine.io.attribute_types import with_type
from seqmine.io.batches import Batch
from seqmine.io.layouts.ids import distinct_ids
from seqmine.io.options import Options
from seqmine.io.sources import Source
from seqmine.io.values import without_empty_text
lazy from seqmine.io.formats.xes_elements import Log

CASE = "case:concept:name"
ORDER_ONLY = "seqmine:timestampsOnlyGiveOrder"  # an attribute of a log that had no dates
EXACT_TYPES = "seqmine:stringsAreText"  # an attribute of a log that gives each number its type
_NAME = "concept:name"
# The standard's extensions define these as names, and Disco repeats them without the prefix.
_NAMING = re.compile(r"(case:)?((concept|org|lifecycle|identity):.*|activity|resource)", re.I)
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


def batches(source: Source, options: Options, notes: list[str]) -> Iterator[Batch]:
    log = Log(source, options.encoding)
    if not len(owners := np.concatenate(log.owners)):
        raise InputError(f"{source.name} has no events. In XES, they lie within a log's traces.")
    if log.n_loose:
        notes.append(f"Left out {counted(log.n_loose, 'event')} outside any trace.")
    if empty := len(log.traces) - 1 - np.count_nonzero(np.diff(owners)):
        notes.append(f"Left out {counted(empty, 'trace')} with no events.")
    events, traces = (
        _typed(records.table(_NAME), log.types, options, notes)
        for records in (log.events, log.traces)
    )
    if ORDER_ONLY in log.keys:
        events = events.drop("time:timestamp", strict=False)
    if events[_NAME].null_count() == events.height:
        events = events.drop(_NAME)
    columns = {CASE: compact(_ids(traces, source, notes)).gather(owners), **events.to_dict()}
    for column in traces.drop(_NAME):
        name = f"case:{column.name}" if column.name in columns else column.name
        columns[name] = column.gather(owners)
    columns |= _classified(log.classifiers, columns, options, notes)
    lines = np.concatenate(log.events.lines)
    # Tools such as Disco store all but their own numbers as strings. Other logs mean their types.
    numeric = {key for key, kinds in log.types.items() if kinds & {"int", "float"}}
    is_exact = EXACT_TYPES in log.keys or bool(numeric - {"variant-index"})
    strings = [name for name in columns if name not in log.types and not _NAMING.fullmatch(name)]
    untyped = frozenset(() if is_exact and not options.decimal else strings)
    yield Batch(pl.DataFrame(columns), source.name, lines, "typed", "line", untyped=untyped)


def _classified(
    classifiers: dict[str, str], columns: dict[str, pl.Series], options: Options, notes: list[str]
) -> dict[str, pl.Series]:
    """The classifier that `state` names, as a column. Without one, a note offers them."""
    usable = {}
    for name, text in classifiers.items():
        # Keys are parted by spaces, and quoted if they have any. Some writers leave the quotes out.
        keys = (
            [text] if text in columns else [a or b for a, b in re.findall(r"'(.*?)'|(\S+)", text)]
        )
        if name and keys and name not in columns and all(key in columns for key in keys):
            usable[name] = [
                columns[key].cast(pl.String).alias(str(n)) for n, key in enumerate(keys)
            ]
    for name, parts in usable.items():
        if isinstance(options.state, str) and names.key(options.state) == names.key(name):
            labels = pl.concat_str(pl.all(), separator="+", ignore_nulls=True)
            return {name: pl.DataFrame(parts).select(labels).to_series()}
    if options.state is None and any(classifiers[name] != _NAME for name in usable):
        offered = ", ".join(f"{name!r} ({classifiers[name]})" for name in usable)
        notes.append(f"The log has the classifiers {offered}. Choose one with {flag('state')}.")
    return {}


def _typed(
    table: pl.DataFrame, kinds: dict[str, set[str]], options: Options, notes: list[str]
) -> pl.DataFrame:
    """Times stay text for now, so that their offsets are kept and errors name their line."""
    table = without_empty_text(table)
    timed = {"timetimestamp", "end", *map(names.key, options.named)}
    typed = [c for c in table if c.name in kinds and names.key(c.name) not in timed]
    return table.with_columns(_declared(column, kinds[column.name], notes) for column in typed)


def _declared(column: pl.Series, kinds: set[str], notes: list[str]) -> pl.Series:
    """As in XML Schema, a truth value may be 1 or 0, and a float INF, -INF or NaN."""
    cells, values = plain(column).str.strip_chars(), None
    if kinds == {"boolean"}:
        values = cells.str.to_lowercase().replace_strict(_TRUTH, default=None)
    elif kinds - {"int"} == {"float"} and not names.is_identifier(column.name):
        values = cells.cast(pl.Float64, strict=False)
    if values is not None and values.null_count() == column.null_count():
        return values
    return with_type(column, Options(decimal="."), notes)


def _ids(traces: pl.DataFrame, source: Source, notes: list[str]) -> pl.Series:
    """Each trace is a sequence of its own, even if its name is missing or repeats."""
    ids = f"{source.path.name}:" + pl.int_range(1, traces.height + 1, eager=True).cast(pl.String)
    given = traces[_NAME].cast(pl.String)
    ids = given.zip_with(given.is_not_null(), ids)
    if repeats := len(ids) - ids.n_unique():
        notes.append(
            f"{counted(repeats, 'trace')} with the name of an earlier one: #2, … is added."
        )
    return distinct_ids(ids)
