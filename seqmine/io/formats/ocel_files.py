"""The forms in which OCEL 1.0 and 2.0 are stored: JSON, XML, SQLite and CSV."""

import ast
import json
import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from seqmine.errors import InputError
from seqmine.io.batches import joined
from seqmine.io.formats import delimited
from seqmine.io.options import Options
from seqmine.io.sources import Source

TYPE_PREFIX = "ocel:type:"
_START = 2**16  # bytes in which a form shows
_HEADER = 2**12  # characters in which a table's first column of objects shows
_SIGNS = {
    "sqlite": r"SQLite format 3\0",
    "json": r'\{\s*"(ocel:(global-|events"|objects")|(object|event)Types")'
    r'|\{\s*"(events|objects)"\s*:\s*\[\s*\{.*"(objectId|objectTypes|relationships|attributes)"',
    "xml": r'<(?!.*<trace\b).*<(object-types|event-types|events|objects|global scope="log")[\s>/]',
    "csv": r"(?i)([^\n]*\n){0,30}?"  # titles above the header
    rf'(?=[^\n{{]*ocel:activity)([^\n{{]*[,;|\t])? *"?{TYPE_PREFIX}',
    "compact csv": r'"?id"?,"?activity"?,"?timestamp"?,([^\n]*,)?"?ot:',
}


class Event(NamedTuple):
    activity: Any
    time: Any
    objects: list[str]
    values: dict[str, Any]


class Object(NamedTuple):
    type: str
    values: list[tuple[str, Any, Any]]  # a name, a value, and the time from which it holds


class Log(NamedTuple):
    events: list[Event]
    objects: dict[str, Object]


def find_form(source: Source) -> str | None:
    """The form in which a file holds OCEL, if it does. Any SQLite database counts."""
    with source.open() as stream:
        start = stream.read(_START)
    text = start.decode(json.detect_encoding(start), "replace").lstrip()
    if not text.startswith(("{", "<")):
        text = text[:_HEADER]
    return next((form for form, sign in _SIGNS.items() if re.match(sign, text, re.DOTALL)), None)


def read_log(source: Source, options: Options) -> Log:
    readers = {"sqlite": _sqlite, "json": _json, "xml": _xml, "csv": _csv}
    if (form := find_form(source) or source.ending.strip(".").removesuffix("ocel")) not in readers:
        raise InputError(
            f"{source.name} is OCEL in a form that seqmine doesn't read. Export it as OCEL in "
            "JSON, XML or SQLite."
        )
    try:
        return readers[form](source, options)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{source.name} is not valid OCEL: {error} is missing.") from None
    except (
        *(AttributeError, RecursionError, SyntaxError, TypeError, ValueError),
        *(ParseError, sqlite3.Error),
    ) as error:
        raise InputError(f"{source.name} is not valid OCEL: {error}.") from None


def _undated(values: Iterable[tuple[str, Any]]) -> list[tuple[str, Any, Any]]:
    return [(key, value, None) for key, value in values]


def _json(source: Source, options: Options) -> Log:
    log = json.loads(source.document(options.encoding))
    if "ocel:events" in log:
        return _json_1(log)
    events = [
        Event(
            each["type"],
            each["time"],
            [str(link["objectId"]) for link in each.get("relationships") or []],
            {value["name"]: value["value"] for value in each.get("attributes") or []},
        )
        for each in log["events"]
    ]
    objects = {
        str(each["id"]): Object(
            str(each["type"]),
            [(v["name"], v["value"], v.get("time")) for v in each.get("attributes") or []],
        )
        for each in log["objects"]
    }
    return Log(events, objects)


def _json_1(log: dict[str, Any]) -> Log:
    events = [
        Event(
            each["ocel:activity"],
            each["ocel:timestamp"],
            list(map(str, each["ocel:omap"])),
            dict(each.get("ocel:vmap") or {}),
        )
        for each in log["ocel:events"].values()
    ]
    objects = {
        name: Object(str(each["ocel:type"]), _undated((each.get("ocel:ovmap") or {}).items()))
        for name, each in log["ocel:objects"].items()
    }
    for change in log.get("ocel:objectChanges", []):  # PM4Py adds these.
        key = change["ocel:field"]
        objects[change["ocel:oid"]].values.append((key, change[key], change["ocel:timestamp"]))
    return Log(events, objects)


class _WithoutDoctype(TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise ValueError("it has a DOCTYPE, which may declare entities. Remove it")


def _xml(source: Source, options: Options) -> Log:
    parser = XMLParser(target=_WithoutDoctype(), encoding=options.encoding)
    for block in source.byte_blocks():
        parser.feed(block)
    root = parser.close()
    events, objects = root.findall("{*}events/{*}event"), root.findall("{*}objects/{*}object")
    if events and "type" not in events[0].attrib:
        return Log(list(map(_xml_1_event, events)), dict(map(_xml_1_object, objects)))

    def values(element: Element) -> list[tuple[str, Any, Any]]:
        found = element.iterfind("{*}attributes/*")
        return [(each.attrib["name"], each.text, each.get("time")) for each in found]

    def event(element: Element) -> Event:
        related = [link.attrib["object-id"] for link in element.iterfind("{*}objects/*")]
        given = {key: value for key, value, _ in values(element)}
        return Event(element.attrib["type"], element.attrib["time"], related, given)

    named = {each.attrib["id"]: Object(each.attrib["type"], values(each)) for each in objects}
    return Log(list(map(event, events)), named)


def _keyed(element: Element) -> dict[str, Any]:
    """OCEL 1.0 writes attributes as XES does. A list becomes pairs of key and value."""
    return {
        child.attrib["key"].removeprefix("ocel:"): child.get(
            "value", [(each.get("key", ""), each.get("value")) for each in child]
        )
        for child in element
    }


def _xml_1_event(element: Element) -> Event:
    given = _keyed(element)
    related = [name for _, name in given.get("omap", [])]
    return Event(given["activity"], given["timestamp"], related, dict(given.get("vmap", [])))


def _xml_1_object(element: Element) -> tuple[str, Object]:
    given = _keyed(element)
    return given["id"], Object(given["type"], _undated(given.get("ovmap", [])))


def _own(row: dict[str, Any]) -> dict[str, Any]:
    """The attributes in a row of a table, without the standard's columns."""
    return {k: v for k, v in row.items() if v is not None and not k.startswith(("ocel:", "ocel_"))}


def _csv(source: Source, options: Options) -> Log:
    """A row per event, with a column per type of object. It holds lists as Python writes them."""
    frame = joined([batch.frame for batch in delimited.batches(source, options, [])])
    frame = frame.rename(lambda name: re.sub(r"(?i)^ocel:\w+", lambda m: m[0].lower(), name))
    kinds = [name for name in frame.columns if name.startswith(TYPE_PREFIX)]
    log = Log([], {})
    for row in frame.iter_rows(named=True):
        related = []
        for column in kinds:
            cell = row[column] or "[]"
            for name in map(str, ast.literal_eval(cell) if cell[0] in "[{" else [cell]):
                kind = column.removeprefix(TYPE_PREFIX)
                related.append(name)
                if log.objects.setdefault(name, Object(kind, [])).type != kind:
                    raise ValueError(f"the object {name!r} has two types")
        log.events.append(Event(row["ocel:activity"], row["ocel:timestamp"], related, _own(row)))
    return log


class _Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        listed = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self.tables = {name.lower(): name for (name,) in listed}

    def rows(self, table: str) -> list[dict[str, Any]]:
        quoted = self.tables[table.lower()].replace('"', '""')
        cursor = self._connection.execute(f'SELECT * FROM "{quoted}"')
        columns = [column[0] for column in cursor.description]
        return [dict(zip(columns, row, strict=True)) for row in cursor]

    def rows_of_types(self, family: str) -> list[dict[str, Any]]:
        """OCEL 2.0 has a table of attributes for each type of event and of object."""
        kinds = self.rows(f"{family}_map_type")
        return [row for kind in kinds for row in self.rows(f"{family}_{kind['ocel_type_map']}")]

    def related(self, table: str, event: str, target: str) -> dict[Any, list[str]]:
        found: dict[Any, list[str]] = {}
        for row in self.rows(table):
            found.setdefault(row[event], []).append(str(row[target]))
        return found


def _sqlite(source: Source, options: Options) -> Log:
    with source.on_disk() as path:
        address = f"{path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            database = _Database(connection)
            if "event_object" in database.tables:
                return _sqlite_2(database)
            if {"events", "objects", "relations"} <= database.tables.keys():
                return _sqlite_1(database)
    raise InputError(
        f"{source.name} is an SQLite database, but has no OCEL log. Export the table of events as "
        "CSV, or give it to Sequences.from_frame."
    )


def _sqlite_2(database: _Database) -> Log:
    related = database.related("event_object", "ocel_event_id", "ocel_object_id")
    details = {row["ocel_id"]: row for row in database.rows_of_types("event")}
    events = []
    for row in database.rows("event"):
        own = details[row["ocel_id"]]
        objects = related.get(row["ocel_id"], [])
        events.append(Event(row["ocel_type"], own["ocel_time"], objects, _own(own)))
    named = {str(r["ocel_id"]): Object(str(r["ocel_type"]), []) for r in database.rows("object")}
    for row in database.rows_of_types("object"):
        since = row.get("ocel_time")
        named[str(row["ocel_id"])].values.extend((*pair, since) for pair in _own(row).items())
    return Log(events, named)


def _sqlite_1(database: _Database) -> Log:
    related = database.related("relations", "ocel:eid", "ocel:oid")
    events = [
        Event(r["ocel:activity"], r["ocel:timestamp"], related.get(r["ocel:eid"], []), _own(r))
        for r in database.rows("events")
    ]
    objects = {
        str(row["ocel:oid"]): Object(str(row["ocel:type"]), _undated(_own(row).items()))
        for row in database.rows("objects")
    }
    return Log(events, objects)
