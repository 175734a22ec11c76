"""CSV and its relatives. Polars parses regular blocks, and `csv` those that need care."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from seqmine.errors import InputError, counted, flag
from seqmine.io.batches import Batch, one_ahead
from seqmine.io.formats.cells import (
    Lines,
    UnclearQuotes,
    find_separator,
    is_na_bare,
    sample_rows,
    split_rows,
    telling_start,
)
from seqmine.io.formats.headers import ESCAPED, Header, find_header, has_hashed_id
from seqmine.io.options import Options
from seqmine.io.sources import Source
from seqmine.io.values import without_empty_text

_SPACES = " \t\xa0\u3000"
_CELLS_AT_ONCE = 2**20
_QUOTES, _NO_QUOTES = "quotes=True (--quotes)", "quotes=False (--no-quotes)"
_OWN_QUOTED_HEADER = re.compile('"sequence"[,\t]"state"')  # seqmine writes no stray quotes.
_HASH_LINE = re.compile(r"\n(#.*)")


def batches(source: Source, options: Options, notes: list[str]) -> Iterator[Batch]:
    lines = Lines(one_ahead(source.blocks(options.encoding)))
    return batches_below(lines, past_header(lines, source, options, notes), notes)


def past_header(lines: Lines, source: Source, options: Options, notes: list[str]) -> _Parser:
    """Read up to the first row of data, and give the parser of the rows."""
    start = lines.rest_of_block() or "\n"
    if options.quotes is None and _OWN_QUOTED_HEADER.match(start):
        options = replace(options, quotes=True)
    head = telling_start(start, options)
    separator = find_separator(head, options)
    header = find_header(sample_rows(head, separator, options.quotes), options, source.name, notes)
    deque(islice(split_rows(lines, separator, options.quotes), header.first_row), 0)
    parser = _Parser(source.name, header, separator, options.quotes)
    parser.is_na_bare = is_na_bare(start, separator)
    return parser


def batches_below(lines: Lines, parser: _Parser, notes: list[str]) -> Iterator[Batch]:
    if not lines.has_more():
        yield Batch(pl.DataFrame(schema=parser.schema), parser.source, [])
    while text := lines.rest_of_block():
        if (batch := parser.regular(text)) is not None:
            lines.skip_block()
        yield without_fillers(replace(batch or parser.careful(lines), is_na_bare=parser.is_na_bare))
    if parser.n_comments:
        notes.append(f"Skipped {counted(parser.n_comments, 'comment')} among the rows.")


class _Parser:
    def __init__(self, source: str, header: Header, separator: str, quotes: bool | None) -> None:
        self.source, self.separator, self.quotes = source, separator, quotes
        self.schema = dict.fromkeys(header.names, pl.String)
        self.next_row, self.n_comments = header.first_row + 1, 0
        self.is_na_bare: bool | None = None
        mark = f"\\x{ord(separator):02x}"
        quoted, inner, outer = '"(?:[^"]|"")*"', f'[^"\n{mark}]', rf'[^"\s{mark}]'
        self._opening_quote = rf'(?:^|[\n{mark}])\s*"'  # Any other is text, as in 5" disk.
        self._well_quoted = rf"\A(?:(?:{quoted}|{inner}*)[\n{mark}])*\z"
        self._unpadded = rf"\A(?:(?:{quoted}|{outer}(?:{inner}*{outer})?)?[\n{mark}])*\z"
        self._quoted_space = rf'(?:^|[\n{mark}])"\s|\s"[\n{mark}]'

    def _is_untidy(self, text: str, block: pl.Series) -> bool:
        """Whether a cell may have spaces around it, be empty within quotes, or be escaped."""
        edges = [sign for sign in (self.separator, "\n", '"') if sign in text]
        spaces = [sign for sign in _SPACES if sign != self.separator and sign in text]
        signs = [pair for e in edges for space in spaces for pair in (e + space, space + e)]
        signs += [edge + "'" for edge in edges if "'" in text] + ['""'] * ('"' in edges)
        # The fewer the signs, the faster the search.
        pattern = "|".join(map(pl.escape_regex, signs))
        found = bool(pattern and block.str.contains(pattern)[0])
        return found or text[0].isspace() or text[0] == "'"

    def _without_comments(self, text: str) -> tuple[str, int]:
        """Each becomes an empty row, so that the others keep their numbers."""
        pieces = _HASH_LINE.split("\n" + text)
        hashed = pieces[1::2]
        kept = ["" if self._is_comment(line.split(self.separator)) else line for line in hashed]
        pieces[1::2] = ["\n" + line for line in kept]
        return "".join(pieces)[1:], kept.count("")

    def regular(self, text: str) -> Batch | None:
        """A whole block at once, unless it has stray quotes or rows that don't fit."""
        hashed = "#" in text and _HASH_LINE.search("\n" + text)
        # A comment may hold a quote, and a quoted cell a line that looks like a comment.
        if self.separator == " " or (hashed and '"' in text):
            return None
        text, n_comments = self._without_comments(text) if hashed else (text, 0)
        block = pl.Series([text, None])  # Polars would copy a lone value for each search.
        quoted = (
            self.quotes is not False and '"' in text and block.str.contains(self._opening_quote)[0]
        )
        if quoted and not block.str.contains(self._well_quoted)[0]:
            return None
        # Each cell ends in a character. Short lines under a wide header would fill the memory.
        if len(self.schema) > 8 and text.count("\n") * len(self.schema) > 2 * len(text):
            return None
        try:
            frame = pl.read_csv(
                text.encode(),
                has_header=False,
                schema=self.schema,
                separator=self.separator,
                quote_char='"' if quoted else None,
                missing_columns="insert",
            )
        except pl.exceptions.PolarsError:
            return None
        if quoted and self.quotes is None and self._may_hide_rows(frame, block):
            return None
        if untidy := self._is_untidy(text, block):
            if not block.str.contains(self._quoted_space)[0]:
                frame = frame.select(pl.all().str.strip_chars())
            elif not block.str.contains(self._unpadded)[0]:
                return None  # Polars doesn't tell which spaces were within quotes.
            frame = _as_text(frame)
        self.next_row, self.n_comments = self.next_row + frame.height, self.n_comments + n_comments
        rows = range(self.next_row - frame.height, self.next_row)
        return Batch(frame, self.source, rows, is_tidy=not untidy)

    def _may_hide_rows(self, frame: pl.DataFrame, block: pl.Series) -> bool:
        """Whether a cell has line ends, and a fair share of the separators of as many rows."""
        if block.str.count_matches("\n", literal=True)[0] == frame.height:
            return False
        cells = pl.all().str
        ends = cells.count_matches("\n", literal=True)
        marks = cells.count_matches(pl.escape_regex(self.separator) + "(?:[^ ]|$)")
        hides = (ends > 0) & (4 * marks >= ends * (frame.width - 1))
        return frame.select(pl.any_horizontal(hides).any()).item()

    def careful(self, lines: Lines) -> Batch:
        """Row by row, until one ends with a block."""
        rows, numbers, width = [], [], len(self.schema)
        try:
            for cells in split_rows(lines, self.separator, self.quotes, width):
                if self._is_comment(cells):
                    self.n_comments += 1
                elif any(cells):
                    rows.append(self._fitted(cells))
                    numbers.append(self.next_row)
                self.next_row += 1
                if lines.is_at_block_end or len(rows) * width >= _CELLS_AT_ONCE:
                    break
        except UnclearQuotes:
            raise InputError(
                f"{self.source}, row {self.next_row}: Quotes join this line and the next, though "
                f"each is a whole row. If quotes are text in this file, give {_NO_QUOTES}. If a "
                f"cell does have two lines, give {_QUOTES}."
            ) from None
        except csv.Error as error:
            raise InputError(
                f"{self.source}, row {self.next_row}: A quoted cell doesn't end as it should "
                f'({error}). Close it with ", and write a quote within it as "". '
                f"If quotes are text in this file, give {_NO_QUOTES}."
            ) from None
        frame = pl.DataFrame(rows, self.schema, orient="row")
        return Batch(_unquoted(frame), self.source, np.array(numbers, int))

    def _is_comment(self, cells: list[str]) -> bool:
        """An id or a label may start with a hash too, but then the row fits and is no prose."""
        if not cells or not cells[0].startswith("#") or has_hashed_id(cells):
            return False
        prose = cells[0].startswith("# ") and all(cell.startswith(" ") for cell in cells[1:])
        return prose or len(cells) != len(self.schema)

    def _fitted(self, cells: list[str]) -> list[str]:
        width = len(self.schema)
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(
                f"{self.source}, row {self.next_row}: There are {len(cells)} cells, but the header "
                f"has {width}. Put quotes around cells that hold {self.separator!r}, name another "
                f"{flag('separator')}, or if each line is a path, give {flag('layout', 'lines')}."
            )
        return cells[:width] + [""] * (width - len(cells))


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return without_empty_text(frame).select(pl.all().str.replace(ESCAPED, "${1}"))


def _unquoted(frame: pl.DataFrame) -> pl.DataFrame:
    """Without the spaces around cells, and then without a pair of quotes around them."""
    cells = pl.all().str.strip_chars()
    quoted = cells.str.starts_with('"')
    inner = cells.str.strip_prefix('"').str.strip_suffix('"')
    return _as_text(frame.select(pl.when(quoted).then(inner).otherwise(cells)))


def without_fillers(batch: Batch) -> Batch:
    """Without empty rows, and without the headers of files that were joined end to end."""
    frame = batch.frame
    if all(column.has_nulls() for column in frame):
        batch = batch.keeping(frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series())
    if frame.width > 1 and (frame.to_series(1) == frame.columns[1]).any():
        differs = [column.ne_missing(column.name) for column in batch.frame]
        batch = batch.keeping(pl.select(pl.any_horizontal(differs)).to_series())
    return batch
