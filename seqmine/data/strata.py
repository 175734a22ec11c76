"""What `by=` means in tables and plots: an attribute, a typology, or a label per sequence."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from seqmine.data.counting import members
from seqmine.data.labels import encode_column, text
from seqmine.data.sequences import Sequences
from seqmine.errors import InputError, counted, unknown

MISSING = "(missing)"


class Strata(NamedTuple):
    """Each sequence's group, as its place in `labels`."""

    codes: np.ndarray
    labels: list[str]
    name: str  # of the attribute, or empty

    def column(self) -> pl.Series:
        """Each sequence's label, which as `by` makes these groups again."""
        return pl.Series(self.name, self.labels, pl.Enum(self.labels)).gather(self.codes)

    def members(self) -> list[np.ndarray]:
        """Per group, the indices of its sequences."""
        return members(self.codes, len(self.labels))


def per_sequence(data: Sequences, given: Any, argument: str) -> pl.Series:
    """A value for each sequence: an attribute by its name, a dict by id, or the values in order."""
    if isinstance(given, str):
        if given in data.event_attributes.columns:
            raise InputError(
                f"{argument} needs one value for each sequence, but {given!r} belongs to events."
            )
        if given not in data.sequence_attributes.columns:
            raise unknown("attribute", given, data.sequence_attributes.columns, where=argument)
        return data.sequence_attributes[given]
    if isinstance(given, Mapping):
        by_id = {text(key): value for key, value in given.items()}
        given = [by_id.get(text(key)) for key in data.ids]
    if not isinstance(given, Iterable) or getattr(given, "ndim", 1) != 1:
        raise InputError(f"{argument} must be an attribute's name, or a value for each sequence.")
    if not isinstance(given, pl.Series):
        values = given.tolist() if hasattr(given, "tolist") else list(given)
        given = pl.Series([None if _is_nan(value) else value for value in values], strict=False)
    if given.dtype.is_nested() or given.dtype == pl.Object:
        raise InputError(f"{argument} must hold plain values, such as numbers or words.")
    if len(given) != len(data):
        raise InputError(
            f"{argument} has {counted(len(given), 'value')} for {counted(len(data), 'sequence')}. "
            "Give one for each, in their order."
        )
    return given


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and np.isnan(value)


def strata(data: Sequences, by: Any) -> Strata:
    """The groups in sorted or declared order, with missing values last. Without `by`, one group."""
    if by is None:
        return Strata(np.zeros(len(data), np.int32), [""], "")
    if hasattr(by, "labels_of"):  # a typology
        by = pl.Series("type", by.labels_of(data))
    column = per_sequence(data, by, "by")
    codes, values = encode_column(column)
    declared = column.dtype.categories.to_list() if isinstance(column.dtype, pl.Enum) else values
    present = set(values)
    order = [value for value in declared if value is not None and value in present]
    order += [None] * (None in present)
    places = {value: place for place, value in enumerate(order)}
    labels = [MISSING if value is None else text(value) for value in order]
    return Strata(np.array([places[value] for value in values], int)[codes], labels, column.name)
