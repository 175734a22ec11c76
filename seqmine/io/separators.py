"""Tell what separates the steps of a path."""

import polars as pl

from seqmine.data.columns import is_text, plain
from seqmine.errors import InputError, flag, listing
from seqmine.io.list_cells import notation

_MARKS = ("\t", "->", "=>", "→", ">", ";", "|", ",")
_SAMPLE = 2000
_FEWEST_LONG = 3


def _shares(paths: pl.Series) -> dict[str, float]:
    """Per mark that occurs, the share of paths that have it. An arrow's tip is not a mark."""
    cells, shares = plain(paths.drop_nulls().head(_SAMPLE)).cast(pl.String), {}
    for mark in _MARKS:
        if having := cells.str.contains(mark, literal=True).sum():
            shares[mark] = int(having) / len(cells)
            cells = cells.str.replace_all(mark, "", literal=True)
    return shares


def is_path_column(column: pl.Series) -> bool:
    """Whether so many cells have several steps that the column doesn't hold addresses."""
    if not is_text(column):
        return False
    if _joins_other_cells(cells := plain(column.head(_SAMPLE))):
        return True
    if _are_addresses(cells):
        return False
    return max(_shares(column).values(), default=0) >= 0.25 or _has_dashed_states(column)


def _joins_other_cells(cells: pl.Series) -> bool:
    """Whether most steps of the longer paths are whole paths too, as where most visitors bounce."""
    if not (shares := _shares(cells)):
        return False
    paths = cells.drop_nulls().unique().str.split(max(shares, key=shares.__getitem__))
    is_long = paths.list.len() > 1
    steps, whole = (paths.filter(own).explode().str.strip_chars() for own in (is_long, ~is_long))
    return is_long.sum() >= _FEWEST_LONG and 2 * steps.is_in(whole.implode()).sum() > len(steps)


def _are_addresses(cells: pl.Series) -> bool:
    """Whether each cell is one URL. It may hold a mark, but hardly one that a next URL follows."""
    joins = cells.str.contains(r"^[^?#]*[;|,\t](/|https?:)").sum()
    return cells.str.contains("^(/|http)[^>→ ]*$").all() and 4 * joins < cells.count()


def _has_dashed_states(paths: pl.Series) -> bool:
    """Whether dashes join states, as in TraMineR's J-J-H. No label repeats a word so."""
    steps = paths.drop_nulls().head(_SAMPLE).cast(pl.String).str.split("-")
    return 4 * int((steps.list.n_unique() < steps.list.len()).sum()) >= max(len(steps), 1)


def find_path_separator(paths: pl.Series, where: str) -> str:
    """The notation of lists, or the mark that most paths have, or else a space.

    >>> find_path_separator(pl.Series(["a > b, c", "b > a"]), "")
    '>'
    """
    if written := notation(paths):
        return written
    if not (shares := _shares(paths)) and _has_dashed_states(paths):
        return "-"
    best = max(shares.values(), default=0)
    likely = [mark for mark, share in shares.items() if share == best]
    # Labels hold commas far more often than any other of the marks.
    likely = [mark for mark in likely if mark != ","] or likely
    spaced = paths.drop_nulls().head(_SAMPLE).cast(pl.String).str.contains(r"\S \S")
    if likely and 2 * best * len(spaced) < spaced.sum():
        likely.append(" ")
    dashed = paths.drop_nulls().head(_SAMPLE).cast(pl.String).str.contains(r"^\S+-\S+$")
    if not likely and not spaced.any() and 2 * dashed.sum() > len(dashed):
        likely = ["-", " "]
    if len(likely) > 1:
        raise InputError(
            f"Each of {listing(likely)} may separate the steps in {where}. "
            f"Choose with {flag('path_separator')}."
        )
    return likely[0] if likely else " "
