"""Text, bars, tables and paths. All of it is real text, which wraps at any width."""

import math
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from seqmine.data.shortening import shortened
from seqmine.data.wording import percent
from seqmine.errors import counted
from seqmine.pages.markup import Content, Html, joined, percent_of, tag

_LONGEST_LABEL, _LONGEST_ADDRESS = 80, 200  # letters of a state in a path, with and without spaces


def paragraph(*content: Content) -> Html:
    return tag("p", *content)


def answer(*content: Content) -> Html:
    """What a reader should take away."""
    return tag("p.answer", *content)


def note(*content: Content) -> Html:
    """Small print."""
    return tag("p.note", *content)


def warning(*content: Content) -> Html:
    return tag("p.warning", *content)


def heading(*content: Content) -> Html:
    """Of a part of a section."""
    return tag("h3", *content)


def folded(summary: str, *content: Content) -> Html:
    """What opens on a click or a key, and is always printed.

    The content follows the `details`, since browsers don't print the inside of a closed one.
    """
    return joined(tag("details", tag("summary", summary)), tag("div.folded", *content))


def tiles(figures: Iterable[tuple[str, str]]) -> Html:
    """A row of large figures, each with what it counts."""
    return tag("ul.tiles", (tag("li", tag("b", value), " ", name) for value, name in figures))


def facts(pairs: Iterable[tuple[str, Content]]) -> Html:
    """Names and their values. Those without a value are left out."""
    return tag("dl", ([tag("dt", name), tag("dd", value)] for name, value in pairs if value))


class Bar(NamedTuple):
    """`words` give the `value` for people. `tone` is "main", "plain", "good" or "bad"."""

    label: Content
    value: float
    words: Content
    tone: str = "main"
    interval: tuple[float, float] | None = None


def bars(rows: Sequence[Bar], high: float | None = None, low: float | None = None) -> Html:
    """A row per bar. The scale includes 0, and by default reaches the longest bar or interval."""
    ends = [x for bar in rows for x in (bar.value, *(bar.interval or ())) if math.isfinite(x)]
    low = min([0.0, *ends]) if low is None else low
    span = (max([0.0, *ends]) if high is None else high) - low or 1.0

    def stretch(element: str, one: float, other: float) -> Html | None:
        if not math.isfinite(one + other):
            return None
        left, right = (min(max((x - low) / span, 0), 1) for x in sorted([one, other]))
        return tag(element, style=f"left:{percent_of(left)};width:{percent_of(right - left)}")

    def row(bar: Bar) -> Html:
        whisker = stretch("i.interval", *bar.interval) if bar.interval else None
        track = tag("span.track", stretch(f"i.{bar.tone}", 0, bar.value), whisker)
        return tag("li", tag("span.label", bar.label), " ", track, tag("span.value", bar.words))

    return tag("ul.bars", map(row, rows))


def table(
    names: Sequence[str], rows: Iterable[Sequence[Content]], numbers: Collection[int] = ()
) -> Html:
    """The columns at the places `numbers` are flush right. On a phone, each row is a block."""
    kinds = [".number" * (place in numbers) for place in range(len(names))]
    head = (tag(f"th{kind}", name, scope="col") for kind, name in zip(kinds, names, strict=True))
    body = (
        tag(
            "tr", (tag(f"td{k}", c, data_name=n) for k, c, n in zip(kinds, row, names, strict=True))
        )
        for row in rows
    )
    wide = ".wide" * (len(names) > 2)
    return tag(f"table{wide}", tag("thead", tag("tr", head)), tag("tbody", body))


def cell(value: Any) -> str:
    """Any value of a frame, for people."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        is_whole = isinstance(value, int) or abs(value) >= 100
        return (f"{value:,.0f}" if is_whole else f"{value:.3g}").replace("-", "−")
    return ", ".join(map(cell, value)) if isinstance(value, list) else str(value)


def frame(
    data: pl.DataFrame, words: Mapping[str, Callable[[Any], Content]] | None = None, top: int = 50
) -> Html:
    """The first `top` rows as a table. `words` has a function for each column that needs one."""
    spelt = [(words or {}).get(name, cell) for name in data.columns]
    rows = [
        [cell(x) if x is None else spell(x) for spell, x in zip(spelt, row, strict=True)]
        for row in data.head(top).iter_rows()
    ]
    numbers = [i for i, kind in enumerate(data.dtypes) if kind.is_numeric() or kind == pl.Duration]
    names = [name.replace("_", " ") for name in data.columns]
    rest = f"The result's table has {counted(data.height - top, 'more row')}."
    return joined(table(names, rows, numbers), note(rest) if data.height > top else None)


def counted_state(state: str, figure: str) -> Html:
    """One of a row of states, each with its count or share."""
    return joined(tag("span.counted", path([state]), " ", figure), " ")


def _label(state: str) -> str:
    """One that is cut gets a checksum, to read alike all over a page and like no other."""
    if len(state) <= (_LONGEST_LABEL if " " in state else _LONGEST_ADDRESS):
        return state
    checksum = zlib.crc32(state.encode(errors="replace")) >> 12
    return f"{shortened([state], _LONGEST_LABEL)[0]} #{checksum:05x}"


def path(states: Sequence[str], marked: Collection[int] = (), after: str = "") -> Html:
    """States joined by arrows, with those at the places `marked` highlighted. "…" is a gap."""
    chips = [
        name if name == "…" else tag("mark" if place in marked else "span.state", tag("bdi", name))
        for place, name in enumerate(map(_label, states))
    ]
    steps = ([" → " * bool(place), chip] for place, chip in enumerate(chips))
    return tag("span.path", steps, f" {after}" * bool(after))


def profile(title: str, rows: Iterable[tuple[Sequence[str], float, float]], rest: str) -> Html:
    """What sets a group apart. A row has a path, its chance in the group, and in the `rest`."""
    marks = [
        Bar(path(states), own, f"{percent(own)}, against {percent(other)} {rest}")
        for states, own, other in rows
    ]
    return joined(tag("h4", title), tag("div.paths", bars(marks, 1)))
