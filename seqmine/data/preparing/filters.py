"""Steps that leave out sequences, events or states."""

import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from seqmine.data.counting import starts_of_runs
from seqmine.data.labels import Alphabet, Label, encode_column, text, usable_name
from seqmine.data.partitions import Data, Partitioned
from seqmine.data.preparing.rebuilding import (
    rebuilt,
    regrouped,
    sizes,
    without_lost_states,
)
from seqmine.data.preparing.selection import chosen_sequences
from seqmine.data.sequences import Sequences, rows
from seqmine.errors import InputError, as_list, counted, flag, listing, unknown, whole_number
from seqmine.runtime.parts import Parts

Condition = str | pl.Expr | Mapping[str, Any]

_ORDERS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_CONDITION = re.compile(r"\s*(.+?)\s*(<=|>=|!=|==?|<|>)\s*(.*?)\s*", re.DOTALL)


def filter_sequences[D: Data](
    data: D,
    where: Condition | Iterable[Condition] | None,
    since: Any,
    until: Any,
    having: Any,
    lacking: Any,
    ids: Any,
    min_events: int | None,
    max_events: int | None,
    cut: bool,
) -> D:
    period = [(">=", since, f"since {since}"), ("<", until, f"before {until}")]
    period = [limit for limit in period if limit[1] is not None]
    chosen = chosen_sequences(data, having, lacking, ids)
    if period and not cut:
        starts = [data.parts.map(_compare_starts, sign, bound) for sign, bound, _ in period]
        when = " and ".join(words for *_, words in period)
        chosen.insert(0, (starts[0].map(operator.and_, starts[-1]), f"with a start {when}"))
    if chosen:
        masks = data.parts.map(_in_all, *(mask for mask, _ in chosen))
        fix = f", or keep the period's events with {flag('cut')}" if period and not cut else ""
        data = _keep(data, masks, ", ".join(words for _, words in chosen), fix=fix)
    if isinstance(where, str | pl.Expr | Mapping) or not isinstance(where, Iterable | None):
        where = [where]
    for condition in where or ():
        data = _keep(data, _holds(data, condition), f"where {condition}")
    for sign, bound, words in period if cut else ():
        data = _keep(data, data.parts.map(_compare_times, sign, bound), words)
    if min_events is not None:
        enough = data.parts.map(_compare_lengths, ">=", whole_number("min_events", min_events))
        data = _keep(data, enough, f"with {min_events} or more events")
    if max_events is not None:
        few = data.parts.map(_compare_lengths, "<=", whole_number("max_events", max_events))
        data = _keep(data, few, f"with at most {counted(max_events, 'event')}")
    return data


def drop_states[D: Data](data: D, labels: Label | Iterable[Label]) -> D:
    labels, alphabet = as_list(labels), Alphabet(data.states)
    stays = np.ones(len(alphabet), bool)
    stays[[alphabet.code(label) for label in labels]] = False
    return _keep(data, data.parts.map(_by_state, stays), f"without {listing(labels)}", labels)


def _by_state(data: Sequences, of_states: np.ndarray) -> np.ndarray:
    return of_states[data.items]


def _in_all(data: Sequences, *of_sequences: np.ndarray) -> np.ndarray:
    """Per item, whether its sequence is under every mask."""
    return np.logical_and.reduce(of_sequences)[data.sequence_index[data.item_events]]


def _compare_starts(data: Sequences, sign: str, bound: Any) -> np.ndarray:
    first = (data.positions == 0)[data.item_events] & _compare_times(data, sign, bound)
    return np.bincount(data.sequence_index[data.item_events[first]], minlength=len(data)) > 0


def _compare_lengths(data: Sequences, sign: str, bound: int) -> np.ndarray:
    return _in_all(data, _ORDERS[sign](data.lengths, bound))


def _keep[D: Data](
    data: D, masks: Parts[np.ndarray], reason: str, dropped: Sequence[Label] = (), fix: str = ""
) -> D:
    """The items under the masks, in the events and sequences that still have any."""
    results = data.parts.map(_kept, masks).kept()
    parts = results.map(operator.itemgetter(0))
    n_sequences, n_events, _ = sizes(parts)
    if not n_events:
        raise InputError(f"Nothing is left {reason}. Loosen the filter{fix}.")
    note = (
        f"Kept {n_sequences:,} of {counted(len(data), 'sequence')} and "
        f"{n_events:,} of {counted(data.n_events, 'event')} {reason}."
    )
    lost, joins = results.map(operator.itemgetter(1)).total()
    if lost:
        note += f" These events lose {lost:,} of their items."
    if joins:
        note += f" This leaves {counted(joins, 'transition')} across events that were left out."
    return rebuilt(data, without_lost_states(parts, data, dropped), note)


def _kept(data: Sequences, mask: np.ndarray) -> tuple[Sequences, np.ndarray]:
    """What is left; and how many items its events lose, and how many transitions are new."""
    owners = data.item_events[mask]
    first = starts_of_runs(owners)
    events = owners[first]
    result = data.take_events(events, inherit=False)
    if lost := len(result.items) - len(owners):
        result = replace(result, item_attributes=rows(data.item_attributes, np.flatnonzero(mask)))
        result = regrouped(result, data.items[mask], np.cumsum(first) - 1)
    skips = (np.diff(events) > 1) & (result.positions[1:] > 0)
    return result, np.array([lost, np.count_nonzero(skips)])


def _holds(data: Data, condition: Condition) -> Parts[np.ndarray]:
    """Per item, whether the condition holds there. On a missing value, none does."""
    if isinstance(condition, pl.Expr):
        if isinstance(data, Partitioned) and not condition.meta.is_row_separable():
            raise InputError(
                f"The condition {condition} looks at several rows at once, which partitions don't "
                "allow. Compute such a value first, and compare with the number."
            )
        return data.parts.map(_evaluate, condition)
    if isinstance(condition, Mapping):
        return data.parts.map(_allowed, {name: as_list(v) for name, v in condition.items()})
    if not isinstance(condition, str) or not (parts := _CONDITION.fullmatch(condition)):
        raise InputError(f"Write a condition such as plan=pro or age>=30, not {condition!r}.")
    name, sign, value = parts.groups()
    columns = data.parts.map(_column, name)
    if sign in _ORDERS:
        return columns.map(_compare, sign, value)
    found = columns.map(_among, [value]).kept()
    if not found.map(np.count_nonzero).total():
        values = columns.map(_distinct).total(operator.itemgetter(0))
        raise unknown(f"value of {name}", value, map(text, values))
    return columns.map(_others, found) if sign == "!=" else found


def _allowed(data: Sequences, values: dict[str, list[Label]]) -> np.ndarray:
    tests = [_among(_column(data, name), given) for name, given in values.items()]
    return np.logical_and.reduce([np.ones(len(data.items), bool), *tests])


def _distinct(column: pl.Series) -> pl.Series:
    return column.drop_nulls().unique().sort()


def _others(column: pl.Series, found: np.ndarray) -> np.ndarray:
    return ~found & column.is_not_null().to_numpy()


def _column(data: Sequences, name: str) -> pl.Series:
    """A value per item. `state` is the item's own label, and not that of its itemset."""
    name = usable_name(name)
    if name in data.item_attributes.columns:
        return data.item_attributes[name]
    if name in ("state", data.origin.columns.get("state")) and name not in data.attributes:
        return Alphabet(data.states).column(name, data.items)
    return data.event_table([name], data.item_events).to_series()


def _among(column: pl.Series, values: list[Label]) -> np.ndarray:
    codes, labels = encode_column(column)
    return (Alphabet(values).encode(labels) >= 0)[codes]


def _evaluate(data: Sequences, expression: pl.Expr) -> np.ndarray:
    needed = dict.fromkeys(["position", *expression.meta.root_names()])
    table = pl.DataFrame([_column(data, name) for name in needed])
    try:
        found = table.with_columns(position=expression)["position"]
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The condition {expression} can't be evaluated: {error}") from None
    if found.dtype != pl.Boolean:
        raise InputError(f"The condition {expression} must be true or false, not {found.dtype}.")
    return found.fill_null(False).to_numpy()


def _compare_times(data: Sequences, sign: str, bound: Any) -> np.ndarray:
    """A bound with an offset from UTC is an instant, and one without is read on the local clock."""
    times = data.require_times("A filter by time")
    if times.dtype.is_temporal() and _moment(bound).tzinfo is None and data.clock is not None:
        times = data.clock
    return _compare(times.alias("time"), sign, bound)[data.item_events]


def _compare(column: pl.Series, sign: str, bound: Any) -> np.ndarray:
    if column.dtype == pl.Date:
        column = column.cast(pl.Datetime)
    if column.dtype == pl.Datetime:
        bound = _moment(bound)
        if bound.tzinfo is None:
            column = column.dt.replace_time_zone(None)
        else:
            column, bound = column.dt.epoch("us"), round(bound.timestamp() * 1e6)
    elif not column.dtype.is_numeric():
        raise InputError(f"{sign} needs numbers or times, but {column.name!r} holds neither.")
    else:
        try:
            bound = int(bound) if re.fullmatch(r"-?\d{1,18}", str(bound)) else float(bound)
        except TypeError, ValueError:
            raise InputError(f"{column.name!r} holds numbers, but {bound!r} is none.") from None
    return _ORDERS[sign](column, bound).fill_null(False).to_numpy()


def _moment(value: str | date) -> datetime:
    try:
        return datetime.fromisoformat(str(value))
    except ValueError:
        raise InputError(
            f"Write a time as 2024-03-31 or 2024-03-31T14:00, not {value!r}."
        ) from None
