"""Tell a file's format from its ending and its first bytes."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from seqmine.errors import InputError, flag, listing
from seqmine.io import dates, names
from seqmine.io.batches import Batch
from seqmine.io.formats import delimited, ocel, ocel_files, records, statistical, weblog, xes
from seqmine.io.formats.cells import find_separator, sample_rows
from seqmine.io.formats.headers import without_remarks
from seqmine.io.layouts import LAYOUTS, TEXT_LAYOUTS
from seqmine.io.layouts.spmf import looks_like_spmf
from seqmine.io.options import Options
from seqmine.io.series import find_series
from seqmine.io.sources import Source
from seqmine.io.values import is_number
lazy from seqmine.io.formats import excel

_BY_ENDING = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), "excel"),
    **dict.fromkeys((".jsonl", ".ndjson"), "json lines"),
    **{".parquet": "parquet", ".xes": "xes", ".spmf": "spmf", ".ngram": "lines"},
    **dict.fromkeys((".jsonocel", ".xmlocel"), "ocel"),
    **dict.fromkeys((".sav", ".zsav", ".por"), "spss"),
    **dict.fromkeys((".rds", ".rda", ".rdata"), "r"),
    ".dta": "stata",
}
_BY_MAGIC = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
    b"$FL2": "spss",
    b"$FL3": "spss",
    b"RDX2": "r",
    b"RDX3": "r",
}
_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".psv")
_SAMPLE = 2**16
_WIDEST = 2**19  # characters in a header


def _excel(source: Source, options: Options, notes: list[str]) -> Iterator[Batch]:
    return excel.batches(source, options, notes)


_CONTAINERS: dict[str, Callable[[Source, Options, list[str]], Iterator[Batch]]] = {
    "delimited": delimited.batches,
    "excel": _excel,
    "parquet": records.parquet,
    "json lines": records.json_lines,
    "json": records.json_array,
    "xes": xes.batches,
    "log": weblog.batches,
    "ocel": ocel.batches,
    "stata": statistical.stata,
    "spss": statistical.spss,
    "r": statistical.r,
}


def batches_of(source: Source, options: Options, notes: list[str]) -> Iterator[Batch]:
    kind = find_format(source, options)
    if kind not in _CONTAINERS:
        raise InputError(f"{source.name} has a sequence per line, and is no table.")
    return _CONTAINERS[kind](source, options, notes)


def find_format(source: Source, options: Options) -> str:
    """The name of a container, or `lines` or `spmf`, which are no tables."""
    if options.layout in TEXT_LAYOUTS:
        return options.layout
    if source.ending in _BY_ENDING:
        return _BY_ENDING[source.ending]
    with source.open() as stream:
        start = stream.read(256)
    if start[:4] in _BY_MAGIC:
        return _BY_MAGIC[start[:4]]
    if start.startswith(b"<stata_dta>"):
        return "stata"
    # To `read_table`, and for a side table, OCEL's CSV is a table like any other.
    as_table = source.ending in _TABLE_ENDINGS and options.layout and options.sequence is None
    if not as_table and ocel_files.find_form(source):
        return "ocel"
    if re.match(rb"(\xef\xbb\xbf)?\s*<(\?xml|!|log\b)", start):
        return "xes"
    if source.ending in _TABLE_ENDINGS:
        return "delimited"
    if b"\0" in start and not (options.encoding or start.startswith((BOM_UTF16_BE, BOM_UTF16_LE))):
        raise InputError(
            f"{source.name} is not text, nor in a format that seqmine reads. If it is UTF-16 "
            f"with no byte order mark, give {flag('encoding', 'utf-16-le')}."
        )
    if re.match(r'\s*\[\s*\{\s*"', source.start(options.encoding, _SAMPLE)):
        return "json"
    return _text_format(next(source.blocks(options.encoding, _SAMPLE), "\n"), source, options)


def _text_format(text: str, source: Source, options: Options) -> str:
    lines = [line[:_SAMPLE].strip() for line in text.split("\n", 1000)[:1000]]
    lines = [line for line in lines if line and not line.startswith("#")] or [""]
    if re.match(r'\{\s*"', lines[0]):
        return "json lines"
    if source.ending == ".json":
        return "json"
    if weblog.parse_lines(pl.Series(lines))["client"].count() * 2 >= len(lines):
        return "log"
    if looks_like_spmf(lines):
        return "spmf"
    text = text if len(text) <= _WIDEST else text[:_WIDEST] + "\n"
    if _is_table(text, options):
        return "delimited"
    if not options.path_separator and (columns := _unknown_columns(text, options)):
        raise InputError(
            f"{source.name} looks like a table, whose first row is {listing(columns)}. Name its "
            f"columns with {flag('sequence')} and {flag('state')}, or if each line is a sequence, "
            f"give {flag('layout', 'lines')}."
        )
    return "lines"


def _is_table(text: str, options: Options) -> bool:
    """Text is a table if columns were named, if it has a header, or if it has dates."""
    asked = options.header or options.gaps or replace(options, count=None, weight=None).named
    if options.layout in LAYOUTS or asked:
        return True
    rows = _first_rows(text, find_separator(text, options))
    if any(dates.forms(cell) for cells in rows[:10] for cell in cells[:100]):
        return True
    # A path of pages may have two that are named like columns, but others visit them too.
    for place, cells in enumerate(rows[:10]):
        others = {cell for row in rows[:place] + rows[place + 1 :] for cell in row}
        own = [cell for cell in cells if cell not in others]
        if names.count_usual(set(own)) >= 2 or (others and _names_steps(own, rows[place + 1 :])):
            return all(len(row) <= len(cells) for row in rows)
    return False


def _first_rows(text: str, separator: str) -> list[list[str]]:
    rows = without_remarks(sample_rows(text, separator))
    return [[cell.strip() for cell in cells] for cells in rows]


def _unknown_columns(text: str, options: Options) -> list[str]:
    """The first row, if the rows are equally wide and their cells are unlike the steps of paths.

    Any step of a path may have any label, but a table's columns hold different kinds of value,
    and its header has names that no row repeats.
    """
    separator = find_separator(text, options)
    rows = _first_rows(text, separator if separator in text else " ")
    if len(rows) < 3 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
        return []
    if re.match(r"[\[{(]|c\(", rows[0][0]):  # a list, or spells
        return []
    first, *below = [row[:-1] for row in rows] if options.count else rows
    columns = [set(column) - {""} for column in zip(*below, strict=True)]
    numeric = [all(map(is_number, column)) for column in columns if column]
    worded = [not any(map(is_number, column)) for column in columns if column]
    values = set().union(*columns)
    is_header = len(set(first) - values) == len(first) > 1 and not any(map(is_number, first))
    # Among few rows or rare labels, a path may well share no label with the others.
    repeats = any(2 * len(column) <= len(below) for column in columns)
    apart = sum(map(len, columns)) == len(values)
    is_table = (any(numeric) and (is_header or any(worded))) or (is_header and repeats and apart)
    return rows[0] if is_table else []


def _names_steps(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row has names such as t1, t2, … unlike the rows below, or after an id."""
    if not below or not (runs := find_series(cells)):
        return False
    after_id = cells[0] not in runs[0] and names.count_usual(cells[:1]) > 0
    rectangle = all(len(row) == len(cells) for row in below)
    return after_id or (rectangle and not any(map(find_series, below)))
