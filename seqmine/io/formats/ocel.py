"""Object-centric event logs. Each object of one type gets the events that relate to it."""

import json
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import polars as pl

from seqmine.data.labels import with_usable_names
from seqmine.errors import InputError, counted, flag, listing, unknown
from seqmine.io.batches import Batch
from seqmine.io.formats.ocel_files import TYPE_PREFIX, Event, Log, Object, read_log
from seqmine.io.options import Options
from seqmine.io.sources import Source

COLUMNS = {"sequence": "ocel:oid", "state": "ocel:activity", "time": "ocel:timestamp"}


def batches(source: Source, options: Options, notes: list[str]) -> Iterator[Batch]:
    log = read_log(source, options)
    kind = _chosen_type(log, source, options)
    objects = {name: each for name, each in log.objects.items() if each.type == kind}
    rows = [
        (number, name, event)
        for number, event in enumerate(log.events, 1)
        for name in dict.fromkeys(event.objects)  # It may be there in several roles.
        if name in objects
    ]
    if not rows:
        raise InputError(f"{source.name} is OCEL, and has no events of the object type {kind!r}.")
    numbers, ids, events = zip(*rows, strict=True)
    notes.append(f"Each object of the type {kind!r} in this OCEL log is a sequence.")
    if shared := sum(n > 1 for n in Counter(numbers).values()):
        notes.append(f"Repeated {counted(shared, 'event')} for each object that takes part.")
    if others := len(log.events) - len(set(numbers)):
        notes.append(f"Left out {counted(others, 'event')} with no object of that type.")
    columns: dict[str, Any] = {
        COLUMNS["sequence"]: ids,
        COLUMNS["state"]: [event.activity for event in events],
        COLUMNS["time"]: [event.time for event in events],
    }
    for key in dict.fromkeys(key for event in events for key in event.values):
        columns.setdefault(key, [event.values.get(key) for event in events])
    for key, values in _lasting_values(objects, ids, events, notes).items():
        columns[f"{kind}:{key}" if key in columns else key] = list(map(values.get, ids))
    frame = pl.DataFrame(
        [pl.Series(key, list(map(_as_text, cells)), pl.String) for key, cells in columns.items()]
    )
    yield Batch(with_usable_names(frame), source.name, numbers, "text", "event")


def _chosen_type(log: Log, source: Source, options: Options) -> str:
    kinds = sorted({each.type for each in log.objects.values()})
    if not kinds:
        raise InputError(f"{source.name} is OCEL, but has no objects.")
    if options.sequence is None and len(kinds) == 1:
        return kinds[0]
    if not isinstance(options.sequence, str):
        raise InputError(
            f"{source.name} is OCEL, in which an event belongs to objects of several types. Choose "
            f"the type to follow with {flag('sequence')}: {listing(kinds, 30)}."
        )
    if (kind := options.sequence.removeprefix(TYPE_PREFIX)) not in kinds:
        raise unknown("OCEL object type", kind, kinds, source.name)
    return kind


def _lasting_values(
    objects: dict[str, Object], ids: tuple[str, ...], events: tuple[Event, ...], notes: list[str]
) -> dict[str, dict[str, Any]]:
    """Per attribute and object, its value, if every object has had it since its first event."""
    times: dict[str, list[Any]] = {}
    for name, event in zip(ids, events, strict=True):
        times.setdefault(name, []).append(event.time)
    found: dict[str, dict[str, Any]] = {}
    changing = set()
    for name, own in times.items():
        start = min(map(_instant, own))
        for key, value, since in sorted(objects[name].values, key=lambda each: _instant(each[2])):
            values = found.setdefault(key, {})
            if (name not in values and _instant(since) > start) or values.get(name, value) != value:
                changing.add(key)
            values[name] = value
    if changing:
        notes.append(f"Left out the objects' {listing(sorted(changing))}, as the values change.")
    return {key: values for key, values in found.items() if key not in changing}


def _instant(time: Any) -> datetime:
    """A value with no time is there from the start. An event's bad time is refused later."""
    try:
        parsed = datetime.fromisoformat(time)
    except TypeError, ValueError:
        parsed = datetime.min
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def _as_text(value: Any) -> str | None:
    if value is None or value == "" or value != value:  # NaN differs from itself.
        return None
    return value if isinstance(value, str) else json.dumps(value, default=str)
