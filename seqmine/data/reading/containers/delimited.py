"""CSV and its relatives. Polars parses regular blocks, and `csv` those that need care."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import polars as pl

from seqmine.data.reading import names
from seqmine.data.reading.batches import Batch, one_ahead
from seqmine.data.reading.containers.headers import ESCAPED, Header, find_header, is_remark
from seqmine.data.reading.options import Options, flag
from seqmine.data.reading.sources import MAX_LINE, Source
from seqmine.errors import InputError, counted

_SEPARATORS = ("\t", ",", ";", "|")
_SPACES = " \t\xa0\u3000"
_SAMPLE_ROWS = 200
_CELLS_AT_ONCE = 2**20
# Text goes on after a closing quote. Most TSV is written with no quoting, so such quotes are text.
_QUOTATION = re.compile(r'(?:^|\t)"[^"\t]+" *[^"\s]')


class _Lines:
    """Lines from blocks of text. A block is fetched only when a row goes on into it."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks
        self._block, self._place = "", 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if self.is_at_block_end:
            self._block, self._place = next(self._blocks), 0
        start, self._place = self._place, self._block.index("\n", self._place) + 1
        return self._block[start : self._place]

    @property
    def is_at_block_end(self) -> bool:
        return self._place == len(self._block)

    def rest_of_block(self) -> str:
        """What is left of this block, or else the next one. It is empty at the end."""
        if self.is_at_block_end:
            self._block, self._place = next(self._blocks, ""), 0
        return self._block[self._place :]

    def skip_block(self) -> None:
        self._place = len(self._block)


def _rows(lines: Iterator[str], separator: str, *, strict: bool) -> Iterator[list[str]]:
    """The cells of each row. Only a row with a quoted line end takes several lines.

    If `strict`, cells are as `_unquoted` takes them.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    for line in lines:
        if '"' not in line or (line.startswith("# ") and f'{separator}"' not in line):
            yield line.split() if separator == " " else line[:-1].split(separator)
        elif separator == "\t" and _QUOTATION.search(line):
            row = line[:-1].split(separator)
            yield _requoted(row, "") if strict else row
        else:
            # To `csv`, a space after a closing quote is an error.
            careful = strict and not re.search(f'" +($|{re.escape(separator)})', line)
            taken = [line]
            rest = chain([line], _recorded(lines, taken))
            row = next(csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=careful))
            yield _requoted(row, "".join(taken)) if strict else row


def _recorded(lines: Iterator[str], taken: list[str]) -> Iterator[str]:
    for line in lines:
        taken.append(line)
        yield line


def _requoted(cells: list[str], written: str) -> list[str]:
    """Quotes go back around cells whose own spaces or quotes would otherwise be taken off."""
    for place, cell in enumerate(cells):
        bare = cell.strip()
        if cell != bare and '"{}"'.format(cell.replace('"', '""')) in written:
            cells[place] = f'"{cell}"'
        elif bare.startswith('"'):
            cells[place] = f'"{bare}"'
    return cells


def sample_rows(text: str, separator: str) -> list[list[str]]:
    """The first rows: enough that are neither empty nor comments to tell the table's shape."""
    rows, wanted = [], _SAMPLE_ROWS
    for cells in islice(_rows(_Lines(iter([text])), separator, strict=False), 50 * _SAMPLE_ROWS):
        rows.append(cells)
        if not (wanted := wanted - (not is_remark(cells))):
            break
    return rows


def find_separator(text: str, options: Options) -> str:
    """The mark under which a row looks most like a header, and most rows are equally wide."""
    if options.separator:
        return options.separator
    if declared := re.match(r'"?sep=([\t,;|])', text):
        return declared[1]

    def fit(separator: str) -> tuple[int, float]:
        rows = [cells for cells in sample_rows(text, separator) if not is_remark(cells)]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        usual = (names.count_usual(cells, options.named) for cells in rows[:1] if len(cells) > 1)
        return min(sum(usual), 1), max(widths.values(), default=0) / max(len(rows), 1)

    fits = {separator: fit(separator) for separator in _SEPARATORS if separator in text}
    if not fits and fit(" ") == (1, 1):
        return " "
    best = max(fits, key=lambda mark: fits[mark][0] + fits[mark][1], default="\t")
    # If the first row is one name, this is a table of one column, whatever its cells hold.
    first = next((cells for cells in sample_rows(text, best) if not is_remark(cells)), [])
    alone = len(first) == 1 and names.count_usual(first, options.named)
    return "\x1f" if alone or not fits or not fits[best][1] else best


def batches(source: Source, options: Options, notes: list[str]) -> Iterator[Batch]:
    lines = _Lines(one_ahead(source.blocks(options.encoding)))
    start = lines.rest_of_block() or "\n"
    separator = find_separator(start, options)
    header = find_header(sample_rows(start, separator), options, source.name)
    if header.n_titles:
        notes.append(f"Skipped {counted(header.n_titles, 'row')} above the header.")
    deque(islice(_rows(lines, separator, strict=False), header.first_row), 0)
    parser = _Parser(source.name, header, separator)
    if not lines.rest_of_block():
        yield Batch(pl.DataFrame(schema=parser.schema), source.name, [])
    while text := lines.rest_of_block():
        if (batch := parser.regular(text)) is not None:
            lines.skip_block()
        yield without_fillers(batch or parser.careful(lines))
    if parser.n_comments:
        notes.append(f"Skipped {counted(parser.n_comments, 'comment')} among the rows.")


class _Parser:
    def __init__(self, source: str, header: Header, separator: str) -> None:
        self.source, self.separator = source, separator
        self.schema = dict.fromkeys(header.names, pl.String)
        self.next_row, self.n_comments = header.first_row + 1, 0
        mark = f"\\x{ord(separator):02x}"
        quoted, inner, outer = '"(?:[^"]|"")*"', f'[^"\n{mark}]', rf'[^"\s{mark}]'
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
        return text[0].isspace() or text[0] == "'" or (signs and block.str.contains(pattern)[0])

    def regular(self, text: str) -> Batch | None:
        """A whole block at once, unless it has comments, stray quotes or rows that don't fit."""
        if self.separator == " " or ("#" in text and re.search(r"(?m)^#", text)):
            return None
        block = pl.Series([text, None])  # Polars would copy a lone value for each search.
        if '"' in text and not block.str.contains(self._well_quoted)[0]:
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
                quote_char='"' if '"' in text else None,
                missing_columns="insert",
            )
        except pl.exceptions.PolarsError:
            return None
        if untidy := self._is_untidy(text, block):
            if not block.str.contains(self._quoted_space)[0]:
                frame = frame.select(pl.all().str.strip_chars())
            elif not block.str.contains(self._unpadded)[0]:
                return None  # Polars doesn't tell which spaces were within quotes.
            frame = _as_text(frame)
        self.next_row += frame.height
        rows = range(self.next_row - frame.height, self.next_row)
        return Batch(frame, self.source, rows, is_tidy=not untidy)

    def careful(self, lines: _Lines) -> Batch:
        """Row by row, until one ends with a block."""
        rows, numbers, width = [], [], len(self.schema)
        try:
            for cells in _rows(lines, self.separator, strict=True):
                if self._is_comment(cells):
                    self.n_comments += 1
                elif any(cells):
                    rows.append(self._fitted(cells))
                    numbers.append(self.next_row)
                self.next_row += 1
                if lines.is_at_block_end or len(rows) * width >= _CELLS_AT_ONCE:
                    break
        except csv.Error as error:
            raise InputError(
                f"{self.source}, row {self.next_row}: A quoted cell doesn't end as it should "
                f'({error}). Close it with ", and write a quote within it as "".'
            ) from None
        frame = pl.DataFrame(rows, self.schema, orient="row")
        return Batch(_unquoted(frame), self.source, np.array(numbers, int))

    def _is_comment(self, cells: list[str]) -> bool:
        """An id or a label may start with a hash too, but then the row fits and is no prose."""
        if not cells or not cells[0].startswith("#"):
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


def stripped(frame: pl.DataFrame) -> pl.DataFrame:
    """Without spaces around cells, and with empty cells as null."""
    return _nulled(frame.select(pl.all().str.strip_chars()))


def _nulled(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(pl.when(pl.all() != "").then(pl.all()))


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return _nulled(frame).select(pl.all().str.replace(ESCAPED, "${1}"))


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
