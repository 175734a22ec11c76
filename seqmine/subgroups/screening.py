"""Choose the features to describe by, and say why the others are set aside."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from seqmine.data import Sequences
from seqmine.data.hashing import hash_lists
from seqmine.data.splits import MIN_UNITS
from seqmine.errors import unknown
from seqmine.subgroups.features import PROGRESS, Column, Feature, derived_names, features_of

ONE_VALUE = "it has only one value"
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|guid|index))$|[a-z](Id|ID)$")
_MANY = 20  # values: up to here, a column that tells sequences apart may be a plain category
_AGREEMENT = 0.8


def is_named_as_id(feature: Feature) -> bool:
    return not feature.part and _ID_NAME.search(feature.name) is not None


def screen(
    data: Sequences,
    attributes: Iterable[str] | None = None,
    ignore: Iterable[str] = (),
    *,
    at_start: bool = False,
) -> tuple[dict[Feature, Column], dict[str, str]]:
    """The usable features with their values, and the reason for each name that is set aside.

    What `attributes` names is set aside only if no condition can be made of it.
    """
    available = [*data.attributes, *derived_names(data)]
    ignored = _checked(ignore, available)
    names = available if attributes is None else _checked(attributes, available)
    checks = _Checks(data)
    usable: dict[Feature, Column] = {}
    set_aside: dict[str, str] = {}
    for name in names:
        is_progress = name in PROGRESS and name not in data.attributes
        if name in ignored or (is_progress and at_start):
            continue
        reason = None
        if name in data.attributes:
            column = Feature(name, at_start=at_start).column(data)
            reason = _unusable(column) or (
                checks.suspect(name, column) if attributes is None else None
            )
        if reason:
            set_aside[name] = reason
            continue
        for feature in features_of(data, name, at_start):
            plain = feature.attribute is not None and not feature.part
            usable[feature] = column if plain else feature.column(data)
    return usable, set_aside


def _checked(names: Iterable[str], available: list[str]) -> list[str]:
    given = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    for name in given:
        if name not in available:
            raise unknown("attribute", name, available)
    return given


def _unusable(column: Column) -> str | None:
    dtype = column.values.dtype
    if dtype.is_nested() or dtype in (pl.Object, pl.Binary):
        return "it holds no plain values"
    if column.n_distinct == 0:
        return "it is always missing"
    if column.n_distinct == 1 and not column.values.has_nulls():
        return ONE_VALUE
    return None


@dataclass
class _Checks:
    """Signs that an attribute names a unit, or knows what a transition can't."""

    data: Sequences

    def suspect(self, name: str, column: Column) -> str | None:
        if self._lies_ahead(name, column):
            return "its times lie after the event"
        if self._restates(name, column):
            return "it restates the sequence"
        if self._identifies(name, column):
            return "it is an identifier"
        if self._n_units < MIN_UNITS and self._is_constant_within_units(column):
            return f"with fewer than {MIN_UNITS} units, it only says which unit it is"
        return None

    @cached_property
    def _n_units(self) -> int:
        return self.data.n_active_units

    @cached_property
    def _hashes(self) -> pl.Series:
        return pl.Series("path", hash_lists(self.data.codes, self.data.offsets))

    @cached_property
    def _last_events(self) -> np.ndarray:
        return np.maximum(self.data.offsets[1:] - 1, 0)

    @cached_property
    def _next_states(self) -> pl.Series:
        return self.data.alphabet.column("next", self.data.transitions.target)

    @cached_property
    def _last_states(self) -> pl.Series:
        return self.data.alphabet.column("last", self.data.codes[self._last_events])

    @cached_property
    def _extents(self) -> list[np.ndarray]:
        """Per sequence, its length and, with times, its duration."""
        data = self.data
        if data.times is None:
            return [data.lengths]
        first = np.minimum(data.offsets[:-1], self._last_events)
        return [data.lengths, data.seconds[self._last_events] - data.seconds[first]]

    def _lies_ahead(self, name: str, column: Column) -> bool:
        times, clock = self.data.times, self.data.clock
        if times is None or clock is None or column.values.dtype not in (pl.Datetime, pl.Date):
            return False
        events = self.data.transitions.event
        values = self.data.event_table([name], events).to_series()
        if getattr(values.dtype, "time_zone", None) is None:
            times = clock.dt.replace_time_zone(None)
        return (values.dt.epoch("us") > times.gather(events).dt.epoch("us")).any()

    def _restates(self, name: str, column: Column) -> bool:
        dtype = column.values.dtype
        if not (dtype.is_float() or dtype.is_temporal() or dtype == pl.Boolean):
            later = self._next_states if column.repeats is None else self._last_states
            if _mostly_equal(column, later):
                return True
        if column.repeats is None:
            return False
        if dtype.is_numeric() or dtype == pl.Duration:
            values = column.numbers[column.known]
            if any(_in_line(values, extent[column.known]) for extent in self._extents):
                return True
        named = "variant" in name.lower()
        if column.n_distinct > _MANY:
            return named or self._numbers_paths(column)
        return named and self._numbers_paths(column)

    def _numbers_paths(self, column: Column) -> bool:
        """Whether sequences share a value when, and only when, they are the same."""
        pairs = pl.DataFrame([column.values.alias("value"), self._hashes]).drop_nulls()
        repeated = pairs.height - pairs.n_unique()
        fewest = min(column.n_distinct, pairs["path"].n_unique())
        return repeated > 2 and repeated >= _AGREEMENT * (pairs.height - fewest)

    def _identifies(self, name: str, column: Column) -> bool:
        dtype, n, rows = column.values.dtype, column.n_distinct, column.values.count()
        if n <= _MANY or dtype.is_temporal():
            return False
        if is_named_as_id(Feature(name)):
            return True
        if dtype.is_numeric():  # Only a running number; a measurement may differ in every row too.
            span = np.nanmax(column.numbers) - np.nanmin(column.numbers)
            return dtype.is_integer() and n == rows and float(span) < 3 * n
        return n > rows / 2 or (n >= self._n_units and self._pairs_with_units(column).height == n)

    def _pairs_with_units(self, column: Column) -> pl.DataFrame:
        unit = self.data.unit_index
        if column.repeats is None:
            unit = np.repeat(unit, np.maximum(self.data.lengths - 1, 0))
        return pl.DataFrame({"value": column.values, "unit": unit}).drop_nulls().unique()

    def _is_constant_within_units(self, column: Column) -> bool:
        return self._pairs_with_units(column)["unit"].is_unique().all()


def _mostly_equal(column: Column, states: pl.Series) -> bool:
    if column.n_distinct < 2:
        return False
    start = Column(column.values[:10_000], None)
    same = (start.texts == states[:10_000]).sum()
    return same > _MANY and same >= 0.99 * start.values.count()


def _in_line(values: np.ndarray, extent: np.ndarray) -> bool:
    """Whether one rises in step with the other. Two values would do so by chance."""
    with np.errstate(all="ignore"):
        in_step = len(values) > _MANY and np.corrcoef(values, extent)[0, 1] > 0.9999
    return bool(in_step) and len(np.unique(extent)) > 2
