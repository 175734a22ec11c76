"""Attributes as features."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from seqmine.data import Label, Sequences, text
from seqmine.data.columns import is_text
from seqmine.data.labels import encode_column, quoted
from seqmine.data.stand_ins import of_sequences, own_name
from seqmine.errors import InputError, flag
from seqmine.evidence import register
from seqmine.history.times import days_in_words
from seqmine.mining.features import FIRST_NAMED, MISSING, OTHER, Feature, Term, Timeline
from seqmine.mining.hindsight import is_plain
from seqmine.mining.phrases import duration, one_of, round_durations, whole, within

MOST_LABELS = 62  # the commonest; a rarer value has too few steps for a sentence of its own
Kind = Literal["label", "whole", "number", "date", "duration"]
_FEW_ROWS = 200  # Python looks up so many labels sooner than Polars starts.
_HELD = {"whole": "numbers", "number": "numbers", "date": "dates", "duration": "lengths of time"}


@register("history.attribute")
@dataclass(frozen=True, eq=False)
class Attribute(Feature):
    """An attribute of the sequence, or of the event that a step starts from."""

    attribute: str
    kind: Kind
    labels: tuple[str, ...] = ()
    # Its blanks are missing values, and don't stand for the value before.
    keeps_blanks: bool = field(default=False, metadata={"added": True})
    is_circumstance = True
    names_missing = True

    @property
    def miner(self) -> str:
        return "attributes"

    @property
    def name(self) -> str:
        return quoted(self.attribute)

    def values(self, timeline: Timeline) -> np.ndarray:
        """The same in any file, though reading judges by each file what its blanks mean."""
        data = timeline.data
        name = own_name(data, self.attribute)
        latest = {own: carried for carried, own in data.origin.latest.items()}
        name = name if self.keeps_blanks else latest.get(name, name)
        if (column := of_sequences(data, name)) is not None:
            values = self._of(column)[timeline.sequence]
        elif name in data.attributes:
            values = self._of(data.event_attributes[name])
        else:
            raise InputError(
                f"The model uses the attribute {quoted(name)}, which this data lacks. "
                "Add that column, or fit without it."
            )
        if self.keeps_blanks and name not in latest and name in data.given.columns:
            blank = np.uint8(MISSING) if self.labels else np.nan
            return np.where(data.given[name].to_numpy(), values, blank)
        return values

    @cached_property
    def _places(self) -> dict[str, int]:
        return {label: place for place, label in enumerate(self.labels, FIRST_NAMED)}

    def _bin(self, value: Label) -> int:
        return MISSING if value is None else self._places.get(text(value), OTHER)

    def _of(self, column: pl.Series) -> np.ndarray:
        if self.kind == "label" and is_text(column) and len(column) > _FEW_ROWS:
            places = column.cast(pl.String).cast(pl.Enum(self.labels), strict=False).to_physical()
            bins = (places + FIRST_NAMED).fill_null(OTHER).to_numpy()
            return np.where(column.is_null().to_numpy(), MISSING, bins).astype(np.uint8)
        if self.kind == "label":
            codes, found = encode_column(column)
            return np.array([self._bin(value) for value in found], np.uint8)[codes]
        if column.null_count() == len(column):
            return np.full(len(column), np.nan)
        try:
            if self.kind == "date":
                column = column.dt.date().to_physical()
            elif self.kind == "duration":
                column = column.dt.total_microseconds() / 1e6
            return column.cast(pl.Float64).to_numpy()
        except pl.exceptions.PolarsError:
            texts = column.drop_nulls().cast(pl.String)
            odd = texts.filter(texts.cast(pl.Float64, strict=False).is_null())
            raise InputError(
                f"{self.name} held {_HELD[self.kind]} when the model was fitted, and now has "
                f"values such as {quoted((odd if len(odd) else texts)[0])}. Correct them, or "
                f"mark them as missing with {flag('missing')}."
            ) from None

    def rounded(self, cuts: np.ndarray) -> np.ndarray:
        return round_durations(cuts) if self.kind == "duration" else super().rounded(cuts)

    def phrase(self, term: Term) -> str:
        if term.bins:
            return f"{self.name} is {one_of(term)}"
        words: dict[str, Callable[[Term], str]] = {
            "whole": whole,
            "number": within,
            "date": days_in_words,
        }
        found = within(term, duration) if self.kind == "duration" else words[self.kind](term)
        return f"{self.name} is {found}"


def attribute_features(data: Sequences) -> list[Feature]:
    of_events = (column for column in data.event_attributes if not _is_the_state(column, data))
    columns = [*data.sequence_attributes, *of_events]
    plain = (column for column in columns if is_plain(column.dtype) and column.dtype != pl.Time)
    raw = data.origin.latest.values()
    return [replace(f, keeps_blanks=f.attribute in raw) for f in map(_feature, plain) if f]


def _is_the_state(column: pl.Series, data: Sequences) -> bool:
    """Whether it has one text for each state. Numbers would add an order to the states."""
    if not is_text(column) or column.n_unique() != np.count_nonzero(np.bincount(data.codes)):
        return False
    return pl.DataFrame({"text": column, "state": data.codes}).n_unique() == column.n_unique()


def _feature(column: pl.Series) -> Attribute | None:
    name, dtype, known = column.name, column.dtype, column.alias("value").drop_nulls()
    if dtype in (pl.Date, pl.Datetime, pl.Duration):
        return Attribute(name, "duration" if dtype == pl.Duration else "date")
    if dtype.is_numeric() and known.n_unique() > 2:
        numbers = known.cast(pl.Float64)
        return Attribute(name, "whole" if (numbers.round() == numbers).all() else "number")
    codes, values = encode_column(known)
    common = np.argsort(-np.bincount(codes), kind="stable")[:MOST_LABELS]
    labels = tuple(text(values[code]) for code in np.sort(common) if values[code] is not None)
    return Attribute(name, "label", labels) if labels else None
