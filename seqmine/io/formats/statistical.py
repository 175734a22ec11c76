"""Data files of Stata, SPSS and R, with their value labels. They need the extra `stats`."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
lazy import pyreadstat
lazy import rdata

from seqmine.errors import InputError, flag, listing, needs_extra, unknown
from seqmine.io import names
from seqmine.io.batches import Batch
from seqmine.io.formats.arrow_types import flattened
from seqmine.io.options import Options
from seqmine.io.sources import Source
from seqmine.io.values import as_labels

Labels = Mapping[Any, str]  # by the value that each stands for


class _Table(NamedTuple):
    frame: pl.DataFrame
    labels: dict[str, Labels]  # by column


class _Labelled(NamedTuple):
    values: pl.Series
    labels: Labels


@contextmanager
def _reading(source: Source, program: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except ImportError:
        raise needs_extra(
            f"{source.name} is a file of {program}, which needs an extra", "stats"
        ) from None
    except Exception as error:  # On a damaged file, these libraries raise errors of any class.
        raise InputError(f"Can't read {source.name} as a file of {program}: {error}") from error


def stata(source: Source, options: Options, notes: list[str]) -> Iterator[Batch]:
    with _reading(source, "Stata"):
        table = _readstat("read_dta", source, options)
    yield _batch(table, source, options, notes)


def spss(source: Source, options: Options, notes: list[str]) -> Iterator[Batch]:
    with _reading(source, "SPSS"):
        table = _readstat("read_por" if source.ending == ".por" else "read_sav", source, options)
    yield _batch(table, source, options, notes)


def _readstat(function: str, source: Source, options: Options) -> _Table:
    """Stata's .a to .z and the values that SPSS declares missing come as nulls."""
    encoding = {"encoding": options.encoding} if options.encoding else {}
    with source.on_disk() as path:
        frame, about = getattr(pyreadstat, function)(path, output_format="polars", **encoding)
    return _Table(frame, about.variable_value_labels)


def r(source: Source, options: Options, notes: list[str]) -> Iterator[Batch]:
    with _reading(source, "R"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It warns of each class that it reads as its parent.
        ending = ".rds" if source.ending == ".rds" else ".rda"
        parsed = rdata.parser.parse_data(b"".join(source.byte_blocks()), extension=ending)
        encoding = options.encoding or parsed.extra.encoding or "utf-8"
        convert = partial(
            rdata.conversion.convert, constructor_dict=_R_CLASSES, default_encoding=encoding
        )
        # A workspace also holds functions and models, which need not be convertible.
        objects = _r_pairs(parsed.object, convert) or {"": parsed.object}
        classes = {
            name: _r_pairs(each.attributes, convert).get("class") for name, each in objects.items()
        }
        tables = {
            name: convert(objects[name])
            for name, given in classes.items()
            if given is not None and "data.frame" in convert(given)
        }
    if not tables:
        raise InputError(f"{source.name} holds no data frame. In R, save one with saveRDS.")
    if options.sheet is None and len(tables) > 1:
        raise InputError(
            f"{source.name} holds the data frames {listing(tables)}. Choose with {flag('sheet')}."
        )
    if (name := options.sheet or next(iter(tables))) not in tables:
        raise unknown("data frame", name, tables, source.name)
    yield _batch(tables[name], source, options, notes)


def _r_pairs(node: Any, convert: Callable[[Any], Any]) -> dict[str, Any]:
    """The unconverted values of a pairlist by name. R stores workspaces and attributes so."""
    pairs = {}
    while node is not None and node.info.type.name == "LIST":
        pairs[str(convert(node.tag))], node = node.value
    return pairs


def _r_vector(values: Any) -> pl.Series:
    """R's NA comes as a masked entry, as None or as NaN."""
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, list):
        return pl.Series([_r_vector(each).cast(pl.String) for each in values])
    array = values if isinstance(values, np.ndarray) else np.asarray(values)
    column = pl.Series(array.tolist())
    return column.fill_nan(None) if column.dtype.is_float() else column


def _r_factor(codes: Any, attributes: Mapping[str, Any]) -> pl.Series:
    return (
        _r_vector(attributes["levels"]).cast(pl.String).gather(_r_vector(codes).cast(pl.Int64) - 1)
    )


def _r_dates(days: Any, attributes: Mapping[str, Any]) -> pl.Series:
    return _r_vector(days).cast(pl.Float64).floor().cast(pl.Int32, strict=False).cast(pl.Date)


def _r_times(seconds: Any, attributes: Mapping[str, Any]) -> pl.Series:
    """Without a zone, R shows times in that of the machine, which the file doesn't tell."""
    micros = (_r_vector(seconds).cast(pl.Float64) * 1e6).round().cast(pl.Int64, strict=False)
    zone = str(attributes.get("tzone", [""])[0]) or "UTC"
    return micros.cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)


def _r_integer64(values: Any, attributes: Mapping[str, Any]) -> pl.Series:
    """The package bit64 stores integers in the bits of doubles, with the least one for NA."""
    bits = np.asarray(values, np.float64).view(np.int64)
    return pl.Series(bits).replace(np.iinfo(np.int64).min, None)


def _r_labelled(values: Any, attributes: Mapping[str, Any]) -> _Labelled:
    """The package haven keeps the value labels of Stata and SPSS as a vector with names."""
    column, labels = _r_vector(values), attributes.get("labels")
    if "na_values" in attributes:
        column = column.replace(_r_vector(attributes["na_values"]), None)
    if "na_range" in attributes:
        column = column.set(column.is_between(*attributes["na_range"]).fill_null(False), None)
    if labels is None:
        return _Labelled(column, {})
    words = labels.coords[labels.dims[0]].values.tolist()
    return _Labelled(column, dict(zip(labels.values.tolist(), words, strict=True)))


def _r_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> _Table:
    table, labels = {}, {}
    if (row_names := _r_vector(attributes["row.names"])).dtype == pl.String:
        table["column_1"] = row_names  # as when R writes them to CSV
    # TraMineR's sequences name their marks for a gap and for the time after the end.
    marks = [str(attributes[key][0]) for key in ("nr", "void") if key in attributes]
    for name, values in columns.items():
        if isinstance(values, _Labelled):
            values, labels[str(name)] = values
        column = values.frame.to_struct() if isinstance(values, _Table) else _r_vector(values)
        table[str(name)] = column.replace(marks, None) if marks else column
    return _Table(pl.DataFrame(table), labels)


_R_CLASSES: Any = {
    "data.frame": _r_frame,
    "factor": _r_factor,
    "Date": _r_dates,
    "POSIXct": _r_times,
    "integer64": _r_integer64,
    "haven_labelled": _r_labelled,
}


def _batch(table: _Table, source: Source, options: Options, notes: list[str]) -> Batch:
    """Columns with the same labels, such as the waves of a panel, all get them or all don't."""
    frame = table.frame
    groups: dict[tuple[Any, ...], list[str]] = {}
    for name, labels in table.labels.items():
        groups.setdefault(tuple(labels.items()), []).append(name)
    labelled = replace(options, time=None, end=None, count=None, weight=None)
    named = set(map(names.key, labelled.named))
    measures = []
    for pairs, group in groups.items():
        words = _distinct({_code(value): label for value, label in pairs})
        codes = [as_labels(frame[name], textual=True) for name in group]
        used = set().union(*(column.drop_nulls().unique() for column in codes))
        # An age with a label for 99 alone is a number, but not a scale of five with named ends.
        is_coded = 3 * len(used.intersection(words)) >= len(used)
        if is_coded or named.intersection(map(names.key, group)):
            frame = frame.with_columns(column.replace(words) for column in codes)
        elif not used.isdisjoint(words):
            measures += group
    if measures:
        notes.append(f"Kept the numbers of {listing(measures)}, as few of them have a label.")
    frame = frame.with_columns(pl.col(pl.String).replace("", None))
    return Batch(flattened(frame), source.name, range(1, frame.height + 1), "typed")


def _code(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _distinct(labels: dict[str, str]) -> dict[str, str]:
    """Values that share a label stay apart, as two people with one name must."""
    counts = Counter(labels.values())
    return {
        code: label if counts[label] == 1 else f"{label} ({code})"
        for code, label in labels.items()
        if label
    }
