"""Signs that an attribute names a unit, or knows what a transition can't.

They are read off a sample of rows that is drawn by hashes, and in no order, so that the
partitioning changes nothing.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from seqmine.data import Data, Sequences
from seqmine.data.counting import take_segments
from seqmine.data.hashing import hash_lists, mix, seeded
from seqmine.data.partitions import MIN_UNITS
from seqmine.data.sequences import as_seconds
from seqmine.subgroups.features import Column, Feature

_ROWS = 20_000
_MANY = 20  # values: up to here, a column that tells sequences apart may be a plain category
_AGREEMENT = 0.8


class _Sample(NamedTuple):
    """Some sequences or transitions, with the attributes that have a value for each of them."""

    facts: pl.DataFrame
    values: pl.DataFrame


class _Seen(NamedTuple):
    sequences: _Sample
    transitions: _Sample
    certain: dict[str, str]  # what a look at all the rows has shown


def suspicions(data: Data, features: list[Feature]) -> dict[str, str]:
    """The reason for each of these attributes that is suspect."""
    if not features:
        return {}
    shares = [min(_ROWS / n, 1) for n in (len(data), data.n_transitions)]
    few = data.n_active_units < MIN_UNITS
    *samples, certain = data.parts.map(_seen, features, shares, few).total(_together)
    found = {}
    for sample, share in zip(samples, shares, strict=True):
        for values in sample.values:
            rows = _Rows(Column(values.drop_nulls()), sample.facts.filter(values.is_not_null()))
            if rows.restate():
                found[values.name] = "it restates the sequence"
            elif rows.identify(share):
                found[values.name] = "it is an identifier"
    return found | certain


def _seen(part: Sequences, features: list[Feature], shares: list[float], few: bool) -> _Seen:
    values: tuple[list[pl.Series], list[pl.Series]] = ([], [])
    rows: dict[bool, np.ndarray] = {}
    certain = {}
    for feature in features:
        column = feature.column(part)
        if (level := column.repeats is None) not in rows:
            rows[level] = _drawn(part, shares[level], of_transitions=level)
        values[level].append(column.values.gather(rows[level]))
        if _lies_ahead(part, feature.name, column):
            certain[feature.name] = "its times lie after the event"
        elif few and _is_constant_within_units(part, column):
            certain[feature.name] = (
                f"with fewer than {MIN_UNITS} units, it only says which unit it is"
            )
    facts = (
        _of_sequences(part, rows[False]) if values[False] else None,
        _of_transitions(part, rows[True]) if values[True] else None,
    )
    first, second = (_Sample(*map(pl.DataFrame, pair)) for pair in zip(facts, values, strict=True))
    return _Seen(first, second, certain)


def _drawn(part: Sequences, share: float, *, of_transitions: bool) -> np.ndarray:
    if share == 1:
        return np.arange(part.n_transitions) if of_transitions else np.flatnonzero(part.lengths)
    keys, bound = seeded(part.id_hashes, 0), np.uint64(share * 2**64)
    if not of_transitions:
        return np.flatnonzero((keys < bound) & (part.lengths > 0))
    keys = np.repeat(keys, part.lengths) + part.positions.view(np.uint64)
    return np.flatnonzero(mix(keys[part.transitions.event]) < bound)


def _of_sequences(part: Sequences, chosen: np.ndarray) -> dict[str, pl.Series | np.ndarray]:
    events, offsets = take_segments(part.offsets, chosen)
    first, last = part.offsets[chosen], part.offsets[chosen + 1] - 1
    facts: dict[str, pl.Series | np.ndarray] = {
        "unit": part.unit_hashes[chosen],
        "later": part.alphabet.column("", part.codes[last]),
        "path": hash_lists(part.codes[events], offsets),
        "length": np.diff(offsets),
    }
    if part.times is not None:
        facts["duration"] = as_seconds(part.times[last]) - as_seconds(part.times[first])
    return facts


def _of_transitions(part: Sequences, chosen: np.ndarray) -> dict[str, pl.Series | np.ndarray]:
    event, _, target = part.transitions
    return {
        "unit": part.unit_hashes[part.offsets.searchsorted(event[chosen], "right") - 1],
        "later": part.alphabet.column("", target[chosen]),
    }


def _together(several: list[_Seen]) -> _Seen:
    sequences, transitions, certain = zip(*several, strict=True)
    first, second = (
        _Sample(*map(pl.concat, zip(*samples, strict=True))) for samples in (sequences, transitions)
    )
    return _Seen(first, second, {name: why for some in certain for name, why in some.items()})


def _lies_ahead(part: Sequences, name: str, column: Column) -> bool:
    times, clock = part.times, part.clock
    if times is None or clock is None or column.values.dtype not in (pl.Datetime, pl.Date):
        return False
    events = part.transitions.event
    values = part.event_table([name], events).to_series()
    if getattr(values.dtype, "time_zone", None) is None:
        times = clock.dt.replace_time_zone(None)
    return (values.dt.epoch("us") > times.gather(events).dt.epoch("us")).any()


def _is_constant_within_units(part: Sequences, column: Column) -> bool:
    unit = part.unit_index
    if column.repeats is None:
        unit = np.repeat(unit, np.maximum(part.lengths - 1, 0))
    pairs = pl.DataFrame({"value": column.values, "unit": unit}).drop_nulls().unique()
    return pairs["unit"].is_unique().all()


@dataclass(frozen=True)
class _Rows:
    """The sampled rows in which an attribute is known."""

    column: Column
    facts: pl.DataFrame

    @cached_property
    def _n_distinct(self) -> int:
        return self.column.values.n_unique()

    def _n_pairs(self, fact: str) -> int:
        return self.facts.select(fact, value=self.column.values).n_unique()

    def restate(self) -> bool:
        if self._n_distinct < 2:
            return False
        if self._equal_later_states():
            return True
        if "path" not in self.facts:
            return False
        extents = (self.facts[name] for name in ("length", "duration") if name in self.facts)
        if self.column.is_ordered and any(map(self._follow, extents)):
            return True
        named = "variant" in self.column.values.name.lower()
        if self._n_distinct > _MANY:
            return named or self._number_paths()
        return named and self._number_paths()

    def _equal_later_states(self) -> bool:
        dtype = self.column.values.dtype
        if dtype.is_float() or dtype.is_temporal() or dtype == pl.Boolean:
            return False
        same = (self.column.texts == self.facts["later"]).sum()
        return same > _MANY and same >= 0.99 * self.facts.height

    def _follow(self, extent: pl.Series) -> bool:
        """Whether the values rise in step with it. Two values would do so by chance."""
        with np.errstate(all="ignore"):
            in_step = (
                len(extent) > _MANY and np.corrcoef(self.column.numbers, extent)[0, 1] > 0.9999
            )
        return bool(in_step) and extent.n_unique() > 2

    def _number_paths(self) -> bool:
        """Whether sequences share a value when, and only when, they are the same."""
        repeated = self.facts.height - self._n_pairs("path")
        fewest = min(self._n_distinct, self.facts["path"].n_unique())
        return repeated > 2 and repeated >= _AGREEMENT * (self.facts.height - fewest)

    def identify(self, share: float) -> bool:
        values, n, rows = self.column.values, self._n_distinct, self.facts.height
        if n <= _MANY or values.dtype.is_temporal():
            return False
        if Feature(values.name).is_named_as_id:
            return True
        if values.dtype.is_numeric():
            # Only a running number; a measurement may differ in every row too.
            is_unique = values.dtype.is_integer() and n == rows
            return is_unique and float(np.ptp(self.column.numbers)) < 3 * rows / share
        names_units = MIN_UNITS <= self.facts["unit"].n_unique() <= n and self._n_pairs("unit") == n
        return names_units or self._n_in_all(share) > rows / share / 2

    def _n_in_all(self, share: float) -> float:
        """The distinct values in all rows, judged by those that the sample has once and twice."""
        counts = self.column.values.unique_counts()
        once, twice = (int((counts == n).sum()) for n in (1, 2))
        if share == 1 or not once:
            return self._n_distinct
        return self._n_distinct + once**2 / (2 * twice + once * share / (1 - share))
