"""Paths that are written as a list, or as spells with their lengths."""

import ast
import json
import re

import numpy as np
import polars as pl

from seqmine.data.columns import is_text, plain
from seqmine.errors import InputError, flag

# These stand in the place of a separator.
LISTS, SPELLS = "[a, b]", "(a,2)-(b,1)"
# A few digits can ask for any number of steps. This many, in one go, take about 3 GB.
MAX_STEPS = 200_000_000
_SAMPLE = 2000
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_BARE = r"""[^\s,"'\[\]{}](?:[^,"\[\]{}]*[^\s,"\[\]{}])?"""
_STEP = f"{_QUOTED}|{_BARE}"
# NumPy leaves out the commas. R has c(…), and PostgreSQL has braces.
_OPENING, _CLOSING = r"(?:\[|\{|c?\()", r"[\]})]"
_INSIDE = rf"^\s*(?:(?:(?:{_QUOTED})\s*,?|{_BARE}\s*,)\s*)*(?:{_BARE})?\s*$"
# A step of a path may have brackets of its own, as in "(direct) > (none)".
_BRACKETED_STEP = r"^(\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\})\s*[->→;|=]"
_NONE = ("None", "null", "NULL", "nan", "NaN", "NA")  # without quotes
_SPELL = r"\(([^()]*),\s*(\d{1,9})\)"


def notation(paths: pl.Series) -> str | None:
    """`LISTS` or `SPELLS`, if the first cells are written so.

    >>> notation(pl.Series(["['a', 'b']", "[]"])), notation(pl.Series(["[start]", "[end]"]))
    ('[a, b]', None)
    """
    if not is_text(paths) or not len(cells := plain(paths.head(_SAMPLE).drop_nulls())):
        return None
    cells = cells.str.strip_chars()
    if cells.str.contains(rf"^{_SPELL}(-{_SPELL})*$").all():
        return SPELLS
    if cells.str.starts_with('c("').any():  # R writes a list of one as the label alone.
        return LISTS
    bracketed = cells.filter(cells.str.contains(rf"(?s)^{_OPENING}.*{_CLOSING}$"))
    are_steps = bracketed.str.replace_all(_QUOTED, "").str.contains(_BRACKETED_STEP).any()
    has_steps = bracketed.str.contains(r"""[,"']|^\[[\d\s]+\]$""").any()
    return LISTS if 2 * len(bracketed) > len(cells) and has_steps and not are_steps else None


def as_lists(paths: pl.Series, written: str) -> tuple[pl.Series, np.ndarray]:
    """All steps, with null for a missing one, and the number in each path."""
    cells = plain(paths).str.strip_chars()
    return _spells(cells) if written == SPELLS else _lists(cells)


def _refuse(cells: pl.Series, fits: pl.Series, written: str) -> None:
    if not fits.all():
        raise InputError(
            f"Can't read the path {cells.filter(~fits)[0][:60]!r} like the others, as {written}. "
            f"It must be whole, and not nested. Mend it, or give the {flag('path_separator')}."
        )


def _lists(cells: pl.Series) -> tuple[pl.Series, np.ndarray]:
    inside = cells.str.replace(rf"(?s)^{_OPENING}(.*){_CLOSING}$", "${1}")
    if (spaced := cells.str.contains(r"^\[[-\d.\s]+\]$")).any():
        inside = inside.str.strip_chars().str.replace_all(r"\s+", ",").zip_with(spaced, inside)
    _refuse(cells, inside.str.contains(_INSIDE), LISTS)
    found = inside.str.extract_all(_STEP)
    steps = found.explode(empty_as_null=False)
    distinct = steps.unique(maintain_order=True)
    labels = pl.Series(list(map(_label, distinct)), dtype=pl.String)
    steps = steps.replace_strict(distinct, labels, return_dtype=pl.String) if len(steps) else steps
    return steps, found.list.len().to_numpy(writable=True)


def _label(step: str) -> str | None:
    if step.startswith("..."):
        raise InputError("A list was cut short with '...' when it was written. Export it whole.")
    if step[0] not in "\"'":
        return None if step in _NONE else re.sub(r"^(-?\d+)\.0*$", r"\1", step)
    if "\\" not in step:
        return step[1:-1]
    try:  # Only JSON writes a character as two escapes, and only Python has \x.
        return str(json.loads(step) if step[0] == '"' else ast.literal_eval(step))
    except ValueError, SyntaxError:
        return re.sub(r"\\(.)", r"\1", step[1:-1])


def _spells(cells: pl.Series) -> tuple[pl.Series, np.ndarray]:
    _refuse(cells, cells.str.contains(rf"^{_SPELL}(-{_SPELL})*$"), SPELLS)
    found = cells.str.extract_all(_SPELL)
    states, lengths = found.explode().str.extract_groups(_SPELL).struct.unnest()
    counts = lengths.cast(pl.Int64).to_numpy()
    if counts.sum() > MAX_STEPS:
        raise InputError(f"The spells last {counts.sum():,} steps, and the limit is {MAX_STEPS:,}.")
    ends = np.cumsum(counts)[found.list.len().cum_sum().to_numpy() - 1]
    steps = states.str.strip_chars().gather(
        np.repeat(np.arange(len(counts), dtype=np.uint32), counts)
    )
    return steps, np.diff(ends, prepend=0)
