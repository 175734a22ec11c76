"""Cut delimited text into rows of cells, one at a time, and tell its separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from seqmine.io import names
from seqmine.io.formats.headers import SAMPLE_ROWS, is_remark, without_remarks
from seqmine.io.options import Options
from seqmine.io.sources import MAX_LINE

_SEPARATORS = ("\t", ",", ";", "|")
# Text goes on after a closing quote. Most TSV is written with no quoting, so such quotes are text.
_QUOTATION = re.compile(r'(?:^|\t)"[^"\t]+" *[^"\s]')
# The share of lines that must fit the table to be rows. Real files have a few that are cut short.
_FITTING = 0.8
# A true cell's first and last line have tabs beside it. From here on, those two are a minority.
_MANY_LINES = 5
# A header with usual names is no title if it has ten rows of its own width below it.
_FIRST_LINES = re.compile(r"(?:.*\n){11}")


class Lines:
    """Lines from blocks of text. A block is fetched only when a row goes on into it."""

    def __init__(self, blocks: Iterator[str]) -> None:
        self._blocks = blocks
        self._block, self._place = "", 0

    def __iter__(self) -> Lines:
        return self

    def __next__(self) -> str:
        if self.is_at_block_end:
            self._block, self._place = next(self._blocks), 0
        start, self._place = self._place, self._block.index("\n", self._place) + 1
        return self._block[start : self._place]

    @property
    def is_at_block_end(self) -> bool:
        return self._place == len(self._block)

    def has_more(self) -> bool:
        if self.is_at_block_end:
            self._block, self._place = next(self._blocks, ""), 0
        return not self.is_at_block_end

    def rest_of_block(self) -> str:
        """What is left of this block, or else the next one. It is empty at the end."""
        return self._block[self._place :] if self.has_more() else ""

    def give_back(self, lines: list[str]) -> None:
        """The last lines that were taken will come again."""
        size = sum(map(len, lines))
        if size <= self._place:
            self._place -= size
        else:
            self._block, self._place = "".join([*lines, self._block[self._place :]]), 0

    def skip_block(self) -> None:
        self._place = len(self._block)


class UnclearQuotes(csv.Error):
    """Two lines may be two rows with a stray quote each, or one row with a cell of two lines."""


def split_rows(
    lines: Lines, separator: str, quotes: bool | None, width: int | None = None
) -> Iterator[list[str]]:
    """The cells of each row. Only a row with a quoted line end takes several lines.

    `quotes` is the option of `read`. Given the table's `width`, bad quoting raises `csv.Error`,
    and a cell whose own spaces or quotes must survive stripping keeps a pair of quotes.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    row: list[str] = []
    for line in lines:
        if '"' not in line or (line.startswith("# ") and f'{separator}"' not in line):
            row = _split(line, separator)
        elif quoted := _quoted_row(line, lines, separator, quotes, width, len(row)):
            row = quoted
        else:
            row = _requoted(_split(line, separator), "") if width else _split(line, separator)
        yield row


def _split(line: str, separator: str) -> list[str]:
    return line.split() if separator == " " else line[:-1].split(separator)


def _quoted_row(
    line: str, lines: Lines, separator: str, quotes: bool | None, width: int | None, above: int
) -> list[str] | None:
    """The row that starts in this line, or None if its quotes are text.

    While the table's `width` is unknown, that of the row `above` stands in.
    """
    is_tsv = separator == "\t" and quotes is None
    if quotes is False or (is_tsv and _QUOTATION.search(line)):
        return None
    # To `csv`, a space after a closing quote is an error.
    strict = bool(width) and not re.search(f'" +($|{re.escape(separator)})', line)
    taken = [line]
    rest = chain([line], _recorded(lines, taken))
    try:
        row = next(csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=strict))
    except csv.Error:
        if not (is_tsv and _are_rows(taken, separator, width or above)):
            raise
    else:
        if quotes or len(taken) == 1 or not _are_rows(taken, separator, width or above):
            return _requoted(row, "".join(taken)) if width else row
        if width and len(taken) == 2 and not is_tsv:
            raise UnclearQuotes
    lines.give_back(taken[1:])
    return None


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether the lines that a pair of quotes would join are rows of the table in themselves."""
    if len(lines) < _MANY_LINES and '"' in lines[-1] and lines[-1].count(separator) != width - 1:
        return False  # Of so few lines all must fit, and this settles most true cells quickly.
    filled = [line for line in lines if line.strip()]
    # In prose a space follows a comma, unless the file has one after every separator.
    prose = separator + " "
    if separator in ",;" and prose not in lines[0].partition('"')[0]:
        marks = [0 if prose in line else line.count(separator) for line in filled]
    else:
        marks = [line.count(separator) for line in filled]
    # Text has few tabs, so many lines with some are rows, even if they lack their last cells.
    least = 1 if separator == "\t" and len(filled) >= _MANY_LINES else width - 1
    return width > 1 and sum(least <= n < width for n in marks) >= _FITTING * len(filled)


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


def sample_rows(text: str, separator: str, quotes: bool | None = None) -> list[list[str]]:
    """The first rows: enough that are neither empty nor comments to tell the table's shape."""
    rows, wanted = [], SAMPLE_ROWS
    for cells in islice(split_rows(Lines(iter([text])), separator, quotes), 50 * SAMPLE_ROWS):
        rows.append(cells)
        if not (wanted := wanted - (not is_remark(cells))):
            break
    return [["", *rows[0]], *rows[1:]] if _has_row_names(text, rows, separator) else rows


def _has_row_names(text: str, rows: list[list[str]], separator: str) -> bool:
    """Whether each row starts with a name of its own, which has no heading, as R writes tables."""
    header, *below = [cells for cells in rows if cells != [""]] or [[]]
    if len(header) < 2 or header != rows[0] or {len(cells) for cells in below} != {len(header) + 1}:
        return False
    if len({cells[0] for cells in below}) < len(below) or not any(cells[-1] for cells in below):
        return False
    # Without R's quotes, a further comma may mark decimals, and a further space be in a label.
    is_quoted = re.match(r'"[^\n]*"\n"', text) is not None
    is_numbered = [cells[0] for cells in below] == [str(row + 1) for row in range(len(below))]
    return is_quoted or (separator in "\t " and is_numbered and names.count_usual(header) > 0)


def is_na_bare(text: str, separator: str) -> bool | None:
    """Whether NA stands without quotes, in a file with text in quotes and one kind of NA."""
    edge = f"[\n{re.escape(separator)}]"
    if not re.match(rf'(?:"[^"\n]*"{re.escape(separator)})*"[^"\n]*"\n', text) or "NA" not in text:
        return None
    is_bare = re.search(f"NA(?<={edge}NA){edge}", text) is not None
    return None if is_bare == ('"NA"' in text) else is_bare


def telling_start(text: str, options: Options) -> str:
    """As much of the text as its separator and header need: few lines, if they leave no doubt."""
    if options.header is False or not (found := _FIRST_LINES.match(text)):
        return text
    header, *below = found[0].split("\n")[:-1]
    marks = [mark for mark in _SEPARATORS if mark in header]
    if len(marks) != 1 or options.separator not in (None, *marks) or header.startswith("#"):
        return text
    cells = header.split(marks[0])
    is_even = all(line.count(marks[0]) == len(cells) - 1 for line in below)
    is_closed = not any(line.count('"') % 2 for line in (header, *below))
    is_named = all(map(str.strip, cells[1:])) and names.count_usual(cells, options.named) >= 2
    return found[0] if is_even and is_closed and is_named else text


def find_separator(text: str, options: Options) -> str:
    """The mark under which a row looks most like a header, and most rows are equally wide."""
    if options.separator:
        return options.separator
    if declared := re.match(r'"?sep=([\t,;|])', text):
        return declared[1]

    def fit(separator: str) -> tuple[int, float]:
        rows = without_remarks(sample_rows(text, separator, options.quotes))
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        usual = (names.count_usual(cells, options.named) for cells in rows[:1] if len(cells) > 1)
        return min(sum(usual), 1), max(widths.values(), default=0) / max(len(rows), 1)

    fits = {separator: fit(separator) for separator in _SEPARATORS if separator in text}
    if not fits and fit(" ") == (1, 1):
        return " "
    best = max(fits, key=lambda mark: fits[mark][0] + fits[mark][1], default="\t")
    # If the first row is one name, this is a table of one column, whatever its cells hold.
    first = next(iter(without_remarks(sample_rows(text, best, options.quotes))), [])
    alone = len(first) == 1 and names.count_usual(first, options.named)
    return "\x1f" if alone or not fits or not fits[best][1] else best
