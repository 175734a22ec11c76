"""The sequences to measure against, in the forms that users give them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from numbers import Integral
from typing import Any

import numpy as np

from seqmine.data import Sequences
from seqmine.distances.channels import Channel
from seqmine.errors import InputError, as_list


def chosen(references: Any, data: Sequences) -> np.ndarray | None:
    """The references' positions in `data`, or None if they are sequences of their own."""
    if isinstance(references, Sequences | Mapping):
        return None
    given = as_list(references)
    if not given:
        raise InputError("There are no references. Give ids, or lists of labels.")
    if not all(isinstance(each, str | Integral) for each in given):
        return None
    numbered = replace(data, order_keys=np.arange(len(data)))
    return numbered.take(given).order_keys


def as_sequences(references: Any, data: Sequences, channels: Sequence[Channel]) -> Sequences:
    if isinstance(references, Sequences):
        return references
    if (positions := chosen(references, data)) is not None:
        return data.take(positions)
    ids = list(references) if isinstance(references, Mapping) else None
    given = [as_list(each) for each in (references.values() if ids else references)]
    entries = [len(list(takewhile(lambda event: event is None, each))) for each in given]
    lists = [each[entry:] for each, entry in zip(given, entries, strict=True)]
    times = [range(entry, len(each)) for each, entry in zip(given, entries, strict=True)]
    attributes = {}
    if (n := len(channels)) > 1:
        if not all(isinstance(e, tuple) and len(e) == n for events in lists for e in events):
            raise InputError(f"With {n} channels, a reference's events are tuples of {n} states.")
        lists, *others = ([[e[i] for e in events] for events in lists] for i in range(n))
        attributes = {c.attribute: own for c, own in zip(channels[1:], others, strict=True)}
    found = Sequences.from_lists(lists, ids=ids, times=times, attributes=attributes)
    # As in a panel, an event's time is its step.
    return replace(found, origin=replace(found.origin, columns={"columns": "steps"}))
