"""The context, the place and the time of events, each at every level of its hierarchy."""

from __future__ import annotations

import calendar
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple, TypedDict

import numpy as np
import polars as pl

import seqmine as sm
from seqmine.data import Alphabet, pack, tally, text
from seqmine.errors import InputError, unknown
from seqmine_events.times import DAYS

# Each label's parent, or the separator between the levels within the labels.
Hierarchy = Mapping[Any, Any] | str | None
Lineage = tuple[str, ...]  # a label, its parent, and so on to the top

_PARTS = ["night"] * 6 + ["morning"] * 6 + ["afternoon"] * 6 + ["evening"] * 4 + ["night"] * 2
_CALENDAR: dict[str, list[Lineage]] = {
    "hour": [(f"{hour:02}:00", part) for hour, part in enumerate(_PARTS)],
    "day": [(day, "weekday" if i < 5 else "weekend") for i, day in enumerate(DAYS)],
    "month": [(calendar.month_name[i + 1], f"Q{i // 3 + 1}") for i in range(12)],
}


@dataclass(frozen=True, eq=False)
class Facet:
    """One aspect of the events: a leaf per item, or -1, and the labels that each leaf stands for.

    `levels` has a row of codes into `names` per leaf, padded with -1, and a last row of -1 alone.
    """

    leaves: np.ndarray
    levels: np.ndarray
    names: Alphabet

    @classmethod
    def of(cls, leaves: np.ndarray, lineages: Sequence[Lineage]) -> Facet:
        names = Alphabet(sorted({name for line in lineages for name in line}))
        levels = np.full((len(lineages) + 1, max(map(len, lineages), default=1)), -1, np.int32)
        for row, line in zip(levels, lineages, strict=False):
            row[: len(line)] = names.encode(line)
        return cls(leaves, levels, names)

    def pairs(self, items: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """For each label of each item (or of `items`), the item's place and the label's code."""
        codes = self.levels.take(self.leaves if items is None else self.leaves[items], axis=0)
        cells = np.flatnonzero(codes >= 0)
        return cells // codes.shape[1], codes.ravel()[cells]

    def holds(self, code: int) -> np.ndarray:
        """Per item, whether it has this label at some level."""
        return (self.levels == code).any(axis=1)[self.leaves]


def term(name: str, value: str) -> str:
    """A label, with its facet's name where it would mean little alone, as a flag's does."""
    is_word = any(map(str.isalpha, value)) and value not in ("true", "false")
    return value if is_word or name in _CALENDAR else f"{name}={value}"


def attribute(data: sm.Sequences, name: str, hierarchy: Hierarchy = None) -> Facet:
    """The facet of an attribute, or of the states if `name` is "state"."""
    if name in ("state", data.origin.columns.get("state")):
        return Facet.of(data.items, _lineages(list(map(text, data.states)), hierarchy))
    owners = None
    if name in data.item_attributes.columns:
        column = data.item_attributes[name]
    elif name in data.sequence_attributes.columns and name not in data.event_attributes.columns:
        column, owners = data.sequence_attributes[name], data.sequence_index[data.item_events]
    else:
        column = data.event_table([name], data.item_events).to_series()
    column = column.fill_nan(None) if column.dtype.is_float() else column
    column = (
        column.cast(pl.String) if isinstance(column.dtype, pl.Categorical | pl.Enum) else column
    )
    values = column.drop_nulls().unique().sort()
    leaves = column.rank("dense").cast(pl.Int32).fill_null(0).to_numpy() - 1
    leaves = leaves.astype(np.min_scalar_type(-len(values) - 1))  # There may be 100s of facets.
    lineages = _lineages(list(map(text, values)), hierarchy)
    return Facet.of(leaves if owners is None else leaves[owners], lineages)


def time_slots(data: sm.Sequences, scale: str) -> Facet:
    """The hour within its part of the day, the day within the week's, or the month's quarter."""
    if scale not in _CALENDAR:
        raise unknown("calendar scale", scale, _CALENDAR)
    if data.clock is None:
        raise InputError(f"These events have no dates, so they have no {scale}.")
    when = data.clock.dt
    slot = (
        when.hour() if scale == "hour" else (when.weekday if scale == "day" else when.month)() - 1
    )
    return Facet.of(slot.to_numpy()[data.item_events], _CALENDAR[scale])


def _lineages(labels: list[str], hierarchy: Hierarchy) -> list[Lineage]:
    if hierarchy is None:
        return [(label,) for label in labels]
    leaves = sm.Sequences.from_lists([labels])
    how: dict[str, Any] = {"separator" if isinstance(hierarchy, str) else "parents": hierarchy}
    levels = []
    for level in count(1):
        levels.append(list(map(text, leaves.roll_up(level=level, **how).to_lists()[0])))
        if levels[-1] == labels:
            break
    return [tuple(dict.fromkeys(line)) for line in zip(*reversed(levels), strict=True)]


class Labelling(TypedDict, total=False):
    """How events get their labels. See `labelled`."""

    hierarchy: Hierarchy
    place: str | None
    place_hierarchy: Hierarchy
    calendar: str | Iterable[str]


class Labelled(NamedTuple):
    """A row per item and label that it goes by. The names are in the order of their text."""

    item: np.ndarray
    code: np.ndarray
    names: Alphabet


def labelled(
    data: sm.Sequences,
    *,
    hierarchy: Hierarchy = None,
    place: str | None = None,
    place_hierarchy: Hierarchy = None,
    calendar: str | Iterable[str] = (),
) -> Labelled:
    """Each item as its state and that one's ancestors, each also with a place and a time slot."""
    if place is None and place_hierarchy is not None:
        raise InputError("A hierarchy of places needs the attribute that has the place.")
    context = attribute(data, "state", hierarchy)
    rows = Labelled(*context.pairs(), context.names)
    if place is not None:
        rows = _qualified(rows, attribute(data, place, place_hierarchy), "{} @ {}")
    for scale in one_or_more(calendar):
        rows = _qualified(rows, time_slots(data, scale), "{} ({})")
    return rows


def one_or_more(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _qualified(rows: Labelled, facet: Facet, form: str) -> Labelled:
    """The rows as they are, and again with each label that their item has in `facet`."""
    row, code = facet.pairs(rows.item)
    width = len(facet.names)
    keys, _, inverse = tally(pack(rows.code[row], code, width), len(rows.names) * width)
    plain, added = rows.names.texts, facet.names.texts
    texts = plain + [form.format(plain[key // width], added[key % width]) for key in keys.tolist()]
    names = Alphabet(sorted(set(texts)))
    codes = names.encode(texts)[np.concatenate([rows.code, inverse + len(plain)])]
    return Labelled(np.concatenate([rows.item, rows.item[row]]), codes, names)
