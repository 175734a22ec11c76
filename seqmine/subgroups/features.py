"""What a condition can look at: an attribute, a part of a time, the position, the time elapsed."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from seqmine.data import Data, Partitioned, Sequences
from seqmine.data.calendar import MONTHS, WEEKDAYS
from seqmine.data.stand_ins import of_sequences, own_name
from seqmine.errors import InputError, unknown
from seqmine.evidence import register

PROGRESS = ("position", "elapsed")
CLOCK = ("hour", "weekday", "month")
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|guid|index))$|[a-z](Id|ID)$")


@dataclass(frozen=True, eq=False)
class Column:
    """A feature's values: one per transition or, with `repeats`, one per sequence."""

    values: pl.Series
    repeats: np.ndarray | None = None

    @property
    def is_ordered(self) -> bool:
        return self.values.dtype.is_numeric() or self.values.dtype == pl.Duration

    @cached_property
    def texts(self) -> pl.Series:
        texts = self.values.cast(pl.String)
        return texts.str.strip_suffix(".0") if self.values.dtype.is_float() else texts

    @cached_property
    def coded(self) -> tuple[pl.Series, np.ndarray]:
        """Distinct texts, and each value's place among them. A missing one comes after them."""
        values, dtype = self.values, self.values.dtype
        if dtype == pl.Boolean:
            labels = pl.Series(["false", "true"])
        elif isinstance(dtype, pl.Enum):
            labels = dtype.categories
        else:
            labels = self.texts.unique().drop_nulls()
            values = self.texts.cast(pl.Enum(labels))
        return labels, values.to_physical().cast(pl.Int32).fill_null(len(labels)).to_numpy()

    @cached_property
    def numbers(self) -> np.ndarray:
        """The values as floats, with NaN for a missing one. A duration is in seconds."""
        if self.values.dtype == pl.Duration:
            return self.values.dt.total_microseconds().cast(pl.Float64).to_numpy() / 1e6
        try:
            return self.values.cast(pl.Float64).to_numpy()
        except pl.exceptions.PolarsError:
            name = self.values.name[1:]
            raise InputError(f"{name!r} must hold numbers, and holds text.") from None

    @cached_property
    def known(self) -> np.ndarray:
        return self.values.is_not_null().to_numpy()

    def per_transition(self, array: np.ndarray) -> np.ndarray:
        return array if self.repeats is None else np.repeat(array, self.repeats)


@register("subgroups.feature")
@dataclass(frozen=True)
class Feature:
    """A value that is known at a transition's source event or, `at_start`, at the first event.

    It is an `attribute`, or its `part` (hour, weekday, month or year) if it holds times. Without
    an attribute, `part` is one of position, elapsed, hour, weekday and month, of the event itself.
    """

    attribute: str | None
    part: str = ""
    at_start: bool = False

    def __str__(self) -> str:
        if self.attribute is None:
            return self.part
        return f"{self.part} of {self.attribute}" if self.part else self.attribute

    @property
    def name(self) -> str:
        """The name by which `attributes=` and `ignore=` know it."""
        return self.part if self.attribute is None else self.attribute

    @property
    def is_progress(self) -> bool:
        """Whether it only says how far the sequence has got."""
        return self.attribute is None and self.part in PROGRESS

    @property
    def is_named_as_id(self) -> bool:
        return not self.part and _ID_NAME.search(self.name) is not None

    def column(self, data: Sequences) -> Column:
        name = self.attribute and own_name(data, self.attribute)
        if name != self.attribute:
            return replace(self, attribute=name).column(data)
        if name is not None and (own := of_sequences(data, name)) is not None:
            values = own
        elif self.at_start:
            values = self._at(data, np.minimum(data.offsets[:-1], data.n_events - 1))
        else:
            return Column(self._part_of(self._at(data, data.transitions.event)))
        return Column(self._part_of(values), np.maximum(data.lengths - 1, 0))

    def _at(self, data: Sequences, events: np.ndarray) -> pl.Series:
        if self.attribute is not None:
            return data.event_table([self.attribute], events).to_series()
        if self.part == "position":
            return pl.Series(data.steps[events])
        if self.part not in (*PROGRESS, *CLOCK):
            raise unknown("feature", self.part, (*PROGRESS, *CLOCK))
        times = data.times if self.part == "elapsed" else data.clock
        if times is None:
            raise InputError(f"A condition on {self.part!r} needs times. Name a time column.")
        if self.part == "elapsed":
            return times.gather(events) - times.gather(data.offsets[data.sequence_index[events]])
        return times.gather(events)

    def _part_of(self, values: pl.Series) -> pl.Series:
        values = values.alias(f" {self}")  # Polars would take a name such as ^a.*$ for a pattern.
        if self.part in ("", *PROGRESS):
            return values.fill_nan(None) + 0.0 if values.dtype.is_float() else values  # no -0
        if not values.dtype.is_temporal():
            raise InputError(f"A condition on {str(self)!r} needs times, not {values.dtype}.")
        if self.part == "weekday":
            return pl.Series(WEEKDAYS, dtype=pl.Enum(WEEKDAYS)).gather(values.dt.weekday() - 1)
        if self.part == "month":
            return pl.Series(MONTHS, dtype=pl.Enum(MONTHS)).gather(values.dt.month() - 1)
        return values.dt.hour() if self.part == "hour" else values.dt.year()


def derived_names(data: Data) -> list[str]:
    """The features that events have without attributes. An attribute hides one of its name."""
    names = [*PROGRESS[: 1 + data.has_times], *(CLOCK if data.has_clock else ())]
    return [name for name in names if name not in data.attributes]


def attribute_types(data: Data) -> dict[str, pl.DataType]:
    some = data.blank if isinstance(data, Partitioned) else data
    return {**some.sequence_attributes.schema, **some.event_attributes.schema}


def features_of(name: str, dtype: pl.DataType | None, at_start: bool) -> list[Feature]:
    """The features that go by this name: one, or the parts of an attribute that holds times."""
    if dtype is None:
        return [Feature(None, name, at_start)]
    parts = {pl.Datetime: (*CLOCK, "year"), pl.Date: (*CLOCK[1:], "year"), pl.Time: CLOCK[:1]}
    found = next((names for kind, names in parts.items() if dtype == kind), ("",))
    return [Feature(name, part, at_start) for part in found]
