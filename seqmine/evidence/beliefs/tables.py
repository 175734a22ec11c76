"""Take the user's side tables, in any usual form, apart into labels and numbers."""

import math
from collections.abc import Iterable, Mapping, Set
from typing import Any, Literal, get_args

import narwhals as nw
import numpy as np

from seqmine.data import Alphabet, Label, text
from seqmine.data.lists import values_of
from seqmine.errors import InputError, listing, unknown

Repeats = Literal["error", "mean", "first", "last"]
Table = dict[str, list[Any]]


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _is_row(value: object) -> bool:
    return is_list(value) and hasattr(value, "__getitem__")


def is_keyed(table: Any) -> bool:
    """Whether it is a mapping, or a pandas series."""
    return hasattr(table, "items") and not nw.dependencies.is_into_dataframe(table)


def columns_of(table: Any, wanted: str, width: int | None = None) -> Table:
    """The columns of a frame, of rows, or of a mapping from a label to the rest of its row."""
    if nw.dependencies.is_into_dataframe(table):
        columns = _frame_columns(table)
    else:
        if is_keyed(table):
            table = [(key, *row) if is_list(row) else (key, row) for key, row in table.items()]
        rows: list[Any] = list(table) if is_list(table) else [None]
        if not all(map(_is_row, {type(row): row for row in rows}.values())):
            raise InputError(f"Give a data frame, a dict or a list of rows, with {wanted}.")
        if len(set(map(len, rows))) > 1:
            odd = next(n for n, row in enumerate(rows, 1) if len(row) != len(rows[0]))
            raise InputError(f"Row {odd} differs in length from the first. Each needs {wanted}.")
        places = range(len(rows[0]) if rows else 0)
        columns = {f"column {n + 1}": [row[n] for row in rows] for n in places}
    if not any(columns.values()):
        raise InputError(f"The table has no rows, so it names no state. It needs {wanted}.")
    if len(columns) < 2 or width not in (None, len(columns)):
        raise InputError(
            f"The table has the columns {listing(columns)}. Choose those with {wanted}."
        )
    return columns


def _frame_columns(table: Any) -> Table:
    frame = nw.from_native(table, eager_only=True)
    index = nw.maybe_get_index(frame)
    # A pandas index holds labels if it has a name or text; other indices are row numbers.
    if index is not None and (any(index.names) or index.dtype.kind not in "iu"):
        frame = nw.from_native(table.reset_index(), eager_only=True)
    return {str(column.name): values_of(column) for column in frame.iter_columns()}


def pairs_of(table: Any, wanted: str) -> tuple[list[Label], list[Label]]:
    """Two columns of labels, less the rows with a gap. A mapping may list several for a key."""
    if isinstance(table, Set):  # A graph's edges are a mapping too, to their attributes.
        table = list(table)
    elif is_keyed(table):
        table = [(key, v) for key, row in table.items() for v in (row if is_list(row) else [row])]
    left, right = map(_labels, columns_of(table, wanted, 2).values())
    if any(map(_is_gap, {*left, *right})):
        kept = [n for n in range(len(left)) if not (_is_gap(left[n]) or _is_gap(right[n]))]
        return [left[n] for n in kept], [right[n] for n in kept]
    return left, right


def _is_gap(value: object) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _labels(values: list[Any]) -> list[Label]:
    try:
        set(values)
    except TypeError as error:
        raise InputError(
            f"A label must be a plain value, such as text, or a frozenset for an itemset ({error})."
        ) from None
    return values


def numbers_of(columns: Table, *, first: int = 1, signed: bool = True) -> np.ndarray:
    """The columns from `first` on, as rows × columns of finite floats. Those before are labels."""
    labels, *_ = map(_labels, list(columns.values())[:first])
    found = []
    for name, column in list(columns.items())[first:]:
        try:
            values = np.fromiter(column, np.float64)
        except TypeError, ValueError:
            values = np.array(list(map(_number, column)))
        if (bad := ~np.isfinite(values) | (values < (-np.inf if signed else 0))).any():
            row = int(bad.argmax())
            raise InputError(
                f"Row {row + 1} ({text(labels[row])!r}) has {column[row]!r} in {name!r}. "
                f"It must be a finite number{'' if signed else ', and not negative'}."
            )
        found.append(values)
    return np.column_stack(found)


def _number(value: Any) -> float:
    try:
        return float(value)
    except TypeError, ValueError:
        return math.nan


def numbered(labels: list[Label]) -> tuple[tuple[Label, ...], np.ndarray]:
    """The distinct labels in order of appearance, and each label's place among them."""
    equal = dict.fromkeys(labels, 0)
    distinct = Alphabet(()).extended(equal)
    equal.update(zip(list(equal), distinct.encode(equal).tolist(), strict=True))
    return tuple(distinct.labels), np.fromiter(map(equal.__getitem__, labels), np.int32)


def per_state(
    columns: Table, repeats: Repeats, *, signed: bool = True
) -> tuple[tuple[Label, ...], np.ndarray]:
    """The labels of the first column, once each, with a row of numbers for each."""
    return merged(next(iter(columns.values())), numbers_of(columns, signed=signed), repeats)


def merged(
    labels: list[Label], values: np.ndarray, repeats: Repeats
) -> tuple[tuple[Label, ...], np.ndarray]:
    """One row of values per distinct label. Rows that agree need no choice of `repeats`."""
    if repeats not in get_args(Repeats):
        raise unknown("choice", repeats, get_args(Repeats), where="repeats")
    states, codes = numbered(_labels(labels))
    if repeats == "mean":
        sums = np.column_stack([np.bincount(codes, column) for column in values.T])
        return states, sums / np.bincount(codes)[:, None]
    order = np.arange(len(codes))[:: -1 if repeats == "last" else 1]
    chosen = values[order[np.unique(codes[order], return_index=True)[1]]]
    if repeats == "error" and (differs := (chosen[codes] != values).any(axis=1)).any():
        raise InputError(
            f"The table has rows that disagree for {listing(states[c] for c in codes[differs])}. "
            'Keep one row for each state, or set repeats to "mean", "first" or "last".'
        )
    return states, chosen
