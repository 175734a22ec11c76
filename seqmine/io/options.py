"""The options of reading, which have the same names in Python and on the command line."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from seqmine.errors import InputError, as_list, flag, unknown

ROLES = (
    *("sequence", "state", "time", "end", "sorting", "unit"),
    *("source", "target", "basket", "count"),
)
GAPS = ("split", "state", "skip")
REQUESTS = ("pages", "all")
DATE_ORDERS = ("dmy", "mdy", "ymd")
NUMBER_FORMATS = ("number", "s", "ms", "us", "ns", "excel", "excel1904")
# As `decimal`, for a table that has decimal commas: its points may well mark thousands.
EITHER_MARK = ".,"
# Before the name of the weights in a written table, by which reading knows them from attributes.
WRITTEN_WEIGHTS = "sequence_weight:"
_YEAR = re.compile(r"[12]\d{3}(-(0?[1-9]|1[0-2]))?")

# A column's name. False or "none" says that no column has the role.
Column = str | Literal[False] | None


def directives(pattern: str | None) -> set[str]:
    """The letters of a pattern's fields, such as d for %d or %-d."""
    return set(re.findall(r"%[-_0#.:\d]*(.)", pattern or ""))


def lacks_year(pattern: str | None) -> bool:
    """Whether a pattern has the day within a year, but not the year."""
    fields = directives(pattern)
    return not fields.isdisjoint("mbBhj") and fields.isdisjoint("YyGg")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What `seqmine.read` was told. None leaves a choice to the reader."""

    layout: str | None = None
    sequence: Column = None
    state: Column = None
    time: Column = None
    end: Column = None
    sorting: Column = None
    lifecycle: Column = None
    unit: Column = None
    source: Column = None
    target: Column = None
    basket: Column = None
    count: Column = None
    weight: Column = None
    anonymous: bool | None = None
    columns: str | Sequence[str] | None = None
    gaps: str | None = None
    path_separator: str | None = None
    missing: Sequence[str] | None = None
    time_format: str | None = None
    year: int | str | None = None
    join: Any = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    quotes: bool | None = None
    requests: str | None = None

    @classmethod
    def checked(cls, given: Mapping[str, Any]) -> Options:
        known = [field.name for field in fields(cls)]
        for name in sorted(set(given).difference(known)):
            raise unknown("reading option", name, known)
        tabs = {
            name: "\t"
            for name in ("separator", "path_separator")
            if given.get(name) in ("tab", r"\t")
        }
        lists = {
            name: tuple(map(str, as_list(value)))
            for name in ("columns", "missing")
            if (value := given.get(name)) is not None
            and not (name == "columns" and isinstance(value, str))
        }
        options = cls(**{**given, **tabs, **lists})
        options._check_choices()
        options._check_text()
        return options

    def _check_choices(self) -> None:
        if self.gaps not in (None, *GAPS):
            raise unknown("way to treat gaps", self.gaps, GAPS)
        if self.requests not in (None, *REQUESTS):
            raise unknown("choice of requests", self.requests, REQUESTS)
        if self.quotes not in (None, True, False):
            raise InputError(f"quotes must be True or False, not {self.quotes!r}.")
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, ".,")
        formats = (*DATE_ORDERS, *NUMBER_FORMATS)
        if self.time_format not in (None, *formats) and "%" not in str(self.time_format):
            raise unknown("time format", self.time_format, (*formats, "%d %b %Y %H:%M"))
        if self.year is not None and not lacks_year(self.time_format):
            raise InputError(
                f"{flag('year')} is for dates that have none. Give their pattern, such as "
                f"%d %b %H:%M, with {flag('time_format')}."
            )
        if self.year is not None and not _YEAR.fullmatch(str(self.year)):
            raise InputError(
                f"{flag('year')} is a year such as 2018, or its first month, such as 2017-09, "
                f"and not {self.year!r}."
            )

    def _check_text(self) -> None:
        for role in (*ROLES, "lifecycle", "weight"):
            if (name := getattr(self, role)) is True or not isinstance(name, str | bool | None):
                raise InputError(f"{role} must be the name of a column, not {name!r}.")
        mark = self.separator
        if mark is not None and (len(str(mark).encode()) != 1 or mark in ('"', "\n", "\r")):
            raise InputError(f'separator must be one character, such as ";", or "tab": {mark!r}.')
        if self.path_separator == "":
            raise InputError('path_separator is empty. Give the text between steps, such as ";".')
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"There is no encoding {self.encoding!r}. Usual ones are cp1252 and utf-16."
            ) from None

    @property
    def named(self) -> list[str]:
        """The names of columns that the user gave."""
        names = [getattr(self, role) for role in (*ROLES, "weight")]
        spans = self.columns.split(",") if isinstance(self.columns, str) else self.columns or []
        names += [end for span in spans for end in span.split(":")]
        return [name for name in names if isinstance(name, str) and name not in ("", "none")]
