"""Read a column of times, with one format for all of it.

A `TimeReader` parses batches in every way that still fits, and tells what it saw in a `TimeSurvey`.
The surveys of all rows give the `TimeFormat`, which picks one of those readings.
"""

from collections.abc import Callable, Collection
from datetime import datetime
from itertools import chain, combinations
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from seqmine.data.columns import is_text, plain
from seqmine.errors import InputError, flag
from seqmine.io import dates, names
from seqmine.io.options import DATE_ORDERS, NUMBER_FORMATS, Options, directives, lacks_year
from seqmine.io.spelling import NO_VALUE, only_values
from seqmine.io.values import read_numbers

# Says where a batch's row is, for a message.
Where = Callable[[int], str]

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_PREFIXES = {"s": "", "ms": "milli", "us": "micro", "ns": "nano"}
_UNITS = {unit: f"{prefix}seconds since 1970, in UTC" for unit, prefix in _PREFIXES.items()}
_UNITS["excel"] = "Excel's numbers of days"
_UNITS["excel1904"] = "Excel's numbers of days, counted from 1904"
# Numbers count from 1970 if all of them then fall between 1985 and 2103.
_EPOCH_SECONDS = (5e8, 4.2e9)
_DAYS_TO_1970 = {"excel": 25569, "excel1904": 24107}
_EXCEL_DAYS = (25569, 73050)  # 1970 to 2099
_CLOCK_FIELDS = set("HkIlMSfpPRTXrzZ")  # A pattern of only these claims no date.
_MEANINGS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


class Times(NamedTuple):
    instants: pl.Series
    local: pl.Series | None = None  # the wall clock, where it differs from the instants

    def at(self, rows: np.ndarray) -> Times:
        return Times(self.instants[rows], None if self.local is None else self.local[rows])


class TimeSurvey(NamedTuple):
    """What some rows tell of how a column of times is written."""

    example: str  # the first text, which decides how the others are parsed
    styles: frozenset[object]  # of the examples, if readers took different ones
    kinds: frozenset[object]  # text of dates, numbers, or a time zone
    failures: dict[str, str]  # the message for each order of day and month that is ruled out
    differing: frozenset[tuple[str, str]]  # the pairs of orders that give different dates
    is_shifted: bool  # some offset from UTC is not zero
    extremes: tuple[Any, ...]  # of numbers

    @classmethod
    def total(cls, several: list[Self]) -> Self:
        examples, styles, kinds, failures, differing, shifted, extremes = zip(*several, strict=True)
        first_failures: dict[str, str] = {}
        for order, message in (*each.items() for each in failures):
            first_failures.setdefault(order, message)
        numbers = list(chain(*extremes))
        return cls(
            next(filter(None, examples), ""),
            frozenset(chain(*styles)),
            frozenset(chain(*kinds)),
            first_failures,
            frozenset(chain(*differing)),
            any(shifted),
            (min(numbers), max(numbers)) if numbers else (),
        )


def first_value(column: pl.Series) -> str:
    """The first text in a column that is no mark for a missing value, or else empty text."""
    if not is_text(column):
        return ""
    given = column.drop_nulls() if column.has_nulls() else column
    # The first cell mostly has a value. Where it has none, a few marks fill the column.
    cells = (cell for size in (1, 1000) for cell in dict.fromkeys(given.head(size).to_list()))
    return next((value for value in map(str.strip, cells) if value not in NO_VALUE), "")


def holds_dates(column: pl.Series) -> bool:
    return column.dtype in (pl.Datetime, pl.Date) or dates.is_date(first_value(column))


def holds_clocks(column: pl.Series) -> bool:
    return column.dtype == pl.Time or dates.is_clock(first_value(column))


class TimeReader:
    """Collects one column. Each order of day and month is kept until a value rules it out."""

    def __init__(self, name: str, options: Options, example: str = "") -> None:
        self._name, self._format, self._decimal = name, options.time_format, options.decimal
        self._year = options.year
        self._example = example  # by default the first text
        self._values: list[pl.Series] = []
        self._readings: dict[str, list[pl.DataFrame]] = {}
        self._failures: dict[str, str] = {}  # the message for each order that is ruled out

    def add(self, column: pl.Series, where: Where) -> None:
        if column.null_count() == len(column) and self._readings:
            for parts in self._readings.values():
                parts.append(parts[0].clear(len(column)))
        elif column.null_count() == len(column):
            self._values.append(pl.repeat(None, len(column), eager=True))
        elif not is_text(column):
            self._values.append(self._typed(column, where))
        else:
            self._add_text(plain(column), where)

    def _add_text(self, cells: pl.Series, where: Where) -> None:
        example = self._example = self._example or cells.drop_nulls()[0]
        if "%" in (self._format or ""):
            self._values.append(self._by_pattern(cells, where))
        elif dates.forms(example):
            self._add_dates(cells, example, where)
        elif dates.is_clock(example):
            parsed = dates.parse_all("1970-01-01 " + cells, "ymd", "%Y-%m-%d")
            if isinstance(parsed, int):
                raise self._unreadable(cells, parsed, where)
            self._values.append(parsed["wall"].dt.epoch("us") / 1e6)
        else:
            self._values.append(self._numbers(cells, where))

    def _unreadable(self, cells: pl.Series, row: int, where: Where) -> InputError:
        value = str(cells[row])
        like = f" in the way of {self._example!r}" if self._example not in ("", value) else ""
        pattern = "a pattern such as %d.%m.%Y"
        if "%" in (self._format or ""):
            like = f" by the pattern {self._format!r}" + f" in {self._year}" * bool(self._year)
            pattern = "another pattern"
        return InputError(
            f"{where(row)}: Can't read {value[:60]!r} in column {self._name!r} as a time{like}. "
            f"Mend it, give {pattern} with {flag('time_format')}, "
            f"or keep the order of the rows with {flag('time', 'none')}."
        )

    def _all_read(self, cells: pl.Series, values: pl.Series, where: Where) -> pl.Series:
        unread = (
            ~values.is_finite().fill_null(False) if values.dtype.is_float() else values.is_null()
        )
        if (unread := unread & cells.is_not_null()).any():
            raise self._unreadable(cells, unread.arg_true()[0], where)
        return values

    def _typed(self, column: pl.Series, where: Where) -> pl.Series:
        if column.dtype == pl.Date:
            return column.cast(pl.Datetime("us"))
        if isinstance(column.dtype, pl.Datetime):
            return column.dt.cast_time_unit("us") if column.dtype.time_unit == "ms" else column
        if column.dtype.is_temporal():
            return column.cast(pl.Duration("us")).to_physical() / 1e6
        if not column.dtype.is_numeric():
            raise self._unreadable(column, dates.first_given(column), where)
        if "%" in (self._format or ""):
            return self._by_pattern(column.cast(pl.String), where)
        wide = column.cast(pl.Int64 if column.dtype.is_integer() else pl.Float64, strict=False)
        return self._all_read(column, wide, where)

    def _by_pattern(self, cells: pl.Series, where: Where) -> pl.Series:
        fields, pattern = directives(self._format), self._format
        if lacks_year(pattern):
            return self._all_read(cells, self._in_year(cells), where)
        values = self._all_read(cells, self._parsed(cells, str(pattern)), where)
        if not fields <= _CLOCK_FIELDS and (early := values.dt.year() < 100).any():
            row = early.arg_true()[0]
            fix = "Write %y for a year of two digits" if "Y" in fields else "Give the whole date"
            raise InputError(
                f"{where(row)}: By the pattern {pattern!r}, {cells[row]!r} lies in the year "
                f"{values[row].year}. {fix}, or leave out {flag('time_format')}."
            )
        return values

    def _in_year(self, cells: pl.Series) -> pl.Series:
        """Dates with no year, within the twelve months that the option `year` names."""
        if self._year is None:
            raise InputError(
                f"The times in column {self._name!r} have no year, on which their order and "
                f"weekdays depend. Give it with {flag('year')}: as 2018, or as 2017-09 for the "
                "twelve months from September 2017."
            )
        year, month = map(int, f"{self._year}-1".split("-")[:2])
        early, late = (
            self._parsed(f"{each} " + cells, f"%Y {self._format}") for each in (year, year + 1)
        )
        start, stop = (
            pl.lit(datetime(each, month, 1)).cast(early.dtype) for each in (year, year + 1)
        )
        within = pl.when(early >= start).then(early).when(late < stop).then(late)
        return pl.select(within).to_series()

    def _parsed(self, cells: pl.Series, pattern: str) -> pl.Series:
        try:
            return cells.str.to_datetime(pattern, time_unit="us", strict=False)
        except pl.exceptions.PolarsError as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"{self._format!r} is no time_format: {reason}") from None

    def _numbers(self, cells: pl.Series, where: Where) -> pl.Series:
        readings = read_numbers(cells, self._decimal)
        values = self._all_read(cells, readings[0], where)
        if len(readings) > 1:
            row = (readings[0] != readings[1]).arg_true()[0]
            raise InputError(
                f"{where(row)}: The mark in the time {cells[row]!r} may be for decimals or "
                f"thousands. Give the decimal mark with {flag('decimal')}."
            )
        return values

    def _add_dates(self, cells: pl.Series, example: str, where: Where) -> None:
        forms = dates.forms(example)
        if not self._readings:
            self._readings = {order: [] for order in _orders(example, self._format)}
        # Batches without any time have been waiting for the kind of the column to show.
        if self._values and all(part.dtype == pl.Null for part in self._values):
            blank = sum(map(len, self._values))
            cells = pl.repeat(None, blank, dtype=pl.String, eager=True).append(cells)
            self._values, where = [], _shifted(where, blank)
        failed = [dates.first_given(cells)]
        for order in list(self._readings):
            parsed = dates.parse_all(cells, order, forms[order].date)
            if isinstance(parsed, int):
                failed.append(parsed)
                self._failures[order] = str(self._unreadable(cells, parsed, where))
                del self._readings[order]
            else:
                self._readings[order].append(self._with_like_zones(parsed, cells, where))
        if not self._readings:
            raise self._unreadable(cells, max(failed), where)

    def _with_like_zones(
        self, parsed: pl.DataFrame, cells: pl.Series, where: Where
    ) -> pl.DataFrame:
        offsets, zoned = parsed["offset"], _is_zoned(self._example)
        if offsets.null_count() != (cells.null_count() if zoned else len(cells)):
            row = (cells.is_not_null() & (offsets.is_not_null() != zoned)).arg_true()[0]
            raise InputError(
                f"{where(row)}: Of the times {self._example!r} and {cells[row]!r} only one has an "
                "offset from UTC, so they can't be ordered. Give an offset to all or to none."
            )
        return parsed if zoned else parsed["wall"].to_frame()

    def finish(self) -> tuple[pl.DataFrame, TimeSurvey]:
        """The readings, as a column per order of day and month or else as `value`; the survey."""
        kinds = {_kind(part.dtype) for part in self._values if part.dtype != pl.Null}
        refuse_mixed_times(self._name, kinds := kinds | ({"text"} if self._readings else set()))
        columns: dict[str, pl.Series] = {}
        orders = list(self._readings)
        for order in orders:
            parsed = pl.concat(self._readings.pop(order), rechunk=True)
            columns |= parsed.rename({"wall": order}).to_dict()
        if not orders:
            parts = [part.to_frame("value") for part in self._values]
            columns["value"] = pl.concat(parts, how="vertical_relaxed", rechunk=True).to_series()
        pairs = combinations(orders, 2)
        survey = TimeSurvey(
            self._example,
            frozenset([_style(self._example)] if self._example else []),
            frozenset(kinds),
            self._failures,
            frozenset((a, b) for a, b in pairs if not columns[a].equals(columns[b])),
            "offset" in columns and (columns["offset"] != 0).any(),
            (columns["value"].min(), columns["value"].max()) if kinds == {"number"} else (),
        )
        return pl.DataFrame(columns), survey


class TimeFormat(NamedTuple):
    """How a column of times is read."""

    name: str
    reading: str = "value"  # or an order of day and month
    unit: str = "number"  # what numbers count
    is_zoned: bool = False
    is_shifted: bool = False
    note: str = ""

    @classmethod
    def of(
        cls, name: str, survey: TimeSurvey, given: str | None, *, from_1904: bool = False
    ) -> Self:
        """The format that fits all rows. `given` is the option `time_format`."""
        refuse_mixed_times(name, survey.kinds)
        if "text" in survey.kinds:
            order = _only_order(name, survey, given)
            return cls(name, order, "number", _is_zoned(survey.example), survey.is_shifted)
        if dates.is_clock(survey.example):
            return cls(name, note=f"{name!r} has no dates: read as seconds of one day.")
        if not survey.extremes:
            return cls(name)
        unit = given if given in NUMBER_FORMATS else _guessed_unit(name, survey.extremes)
        unit = "excel1904" if unit == "excel" and from_1904 else unit
        note = "" if unit == "number" else f"Read {name!r} as {_UNITS[unit]}."
        return cls(name, unit=unit, note=note)

    def times(self, readings: pl.DataFrame) -> Times:
        """The times of some rows, from what their `TimeReader` gave."""
        if self.reading not in readings:  # These rows have no date.
            types = {self.reading: pl.Datetime("us"), "offset": pl.Int16()}
            readings = pl.DataFrame(schema=types).clear(readings.height)
        values = readings[self.reading].alias(self.name).rechunk()  # for NumPy to view
        if self.is_zoned:
            utc = values.to_physical() - readings["offset"].rechunk().cast(pl.Int64) * 60_000_000
            return Times(utc.cast(pl.Datetime("us", "UTC")), values if self.is_shifted else None)
        if self.unit == "number":
            return Times(values)
        if (
            self.unit in _DAYS_TO_1970
        ):  # A float of days is exact to the millisecond, and no further.
            ms = ((values - _DAYS_TO_1970[self.unit]) * 86_400_000.0).round()
            return Times(self._from_microseconds(ms * 1000))
        if self.unit == "ns":
            instants = values.cast(pl.Int64, strict=False).cast(pl.Datetime("ns"))
        else:
            instants = self._from_microseconds(values * (1e6 / _PER_SECOND[self.unit]))
        return Times(instants.dt.replace_time_zone("UTC"))

    def _from_microseconds(self, values: pl.Series) -> pl.Series:
        if not values.is_between(-6e16, 2.5e17).all():  # about the years 69 to 9892
            raise InputError(
                f"Column {self.name!r} has numbers that are no dates in {self.unit!r}."
            )
        return values.round().cast(pl.Int64).cast(pl.Datetime("us"))


def refuse_mixed_times(name: str, kinds: Collection[object]) -> None:
    if len(kinds) > 1:
        raise InputError(f"The files hold different kinds of time in column {name!r}.")


def _orders(example: str, given: str | None) -> list[str]:
    """The orders of day and month that a date may have, less those that `given` rules out."""
    orders = list(dates.forms(example))
    return [o for o in orders if o == given or len(orders) == 1 or given not in DATE_ORDERS]


def _only_order(name: str, survey: TimeSurvey, given: str | None) -> str:
    orders = [order for order in _orders(survey.example, given) if order not in survey.failures]
    if not orders:
        raise InputError(list(survey.failures.values())[-1])
    if not survey.differing.isdisjoint(combinations(orders, 2)):
        choices = (f"{flag('time_format', order)} for {_MEANINGS[order]}" for order in orders)
        raise InputError(
            f"Day and month can't be told apart in column {name!r}, as in "
            f"{survey.example!r}. Give {', or '.join(choices)}."
        )
    return orders[0]


def _shifted(where: Where, by: int) -> Where:
    return lambda row: where(row - by)


def _kind(dtype: pl.DataType) -> object:
    return dtype.time_zone if isinstance(dtype, pl.Datetime) else "number"


def _is_zoned(example: str) -> bool:
    return any(form.zone_length for form in dates.forms(example).values())


def _style(example: str) -> object:
    """All that a column's first text decides."""
    patterns = tuple(form.date for form in dates.forms(example).values())
    return patterns, _is_zoned(example), dates.is_clock(example)


def epoch_seconds(low: float, high: float) -> float | None:
    """The seconds between two numbers, if both may count from 1970."""
    scale = _PER_SECOND.get(_guessed_unit("", (low, high)))
    return None if scale is None else (high - low) / scale


def _guessed_unit(name: str, extremes: tuple[Any, ...]) -> str:
    spans = {unit: [end * scale for end in _EPOCH_SECONDS] for unit, scale in _PER_SECOND.items()}
    # A plain "time" in this range may as well be the seconds of a day.
    if "date" in names.key(name) or "stamp" in names.key(name) or names.words(name)[-1:] == ["at"]:
        spans["excel"] = list(_EXCEL_DAYS)
    fits = (
        unit for unit, (low, high) in spans.items() if low <= extremes[0] and extremes[1] <= high
    )
    return next(fits, "number")


def without_na(column: pl.Series, *, is_tidy: bool) -> pl.Series:
    """A column of times in which NaN, empty text and marks such as R's NA are missing."""
    if column.dtype.is_float():
        return column.fill_nan(None)
    if not is_text(column):
        return column
    return only_values(plain(column) if is_tidy else plain(column).str.strip_chars())
