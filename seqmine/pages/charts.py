"""Charts over time. Their lines are SVG that stretches, and their labels are HTML that doesn't."""

from __future__ import annotations

import base64
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes

from seqmine.data.calendar import MONTHS
from seqmine.data.shortening import shortened
from seqmine.pages.markup import Content, Html, percent_of, tag
from seqmine.pages.parts import cell
from seqmine.plotting.style import to_svg

_MOST_TICKS = 5  # as many as fit on a phone
_MARGIN, _LEAST_REACH = 0.08, 0.2  # shares of the points' range, and of the whole axis
# NumPy's units of time, and the multiples of each at which ticks may fall.
_CALENDAR = {"s": (1, 15), "m": (1, 5, 15), "h": (1, 3, 6, 12), "D": (1, 2, 7, 14)}
_CALENDAR |= {"M": (1, 2, 3, 6), "Y": (1, 2, 5, 10, 20, 50, 100, 1000, 100_000)}


class Scale(NamedTuple):
    """An axis from `low` to `high`, with a label at each tick."""

    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def of_numbers(
        cls, low: float, high: float, spelt: Callable[[float], str] = cell, least_step: float = 0
    ) -> Scale:
        """With ticks at round numbers."""
        high = high if high > low else low + 1
        least = max((high - low) / (_MOST_TICKS - 0.01), least_step)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= least)
        places = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        return cls(low, high, [(n * step, spelt(n * step)) for n in places])

    @classmethod
    def of_shares(cls, high: float = 1.0) -> Scale:
        """From 0 to a little above `high`, in percent."""
        return cls.of_numbers(0, min(1.1 * high, 1) or 1, lambda x: f"{100 * x:.3g}%")

    @classmethod
    def of_names(cls, names: Sequence[str], low: float, high: float) -> Scale:
        """The name at index i stands at i."""
        places = range(math.ceil(low), min(math.floor(high) + 1, len(names)))
        least = math.ceil(len(places) / (_MOST_TICKS + 1)) or 1
        # These strides keep the ticks of a monthly panel on the same months.
        places = places[:: next((n for n in (1, 2, 3, 4, 6, 12, 24, 60) if n >= least), least)]
        return cls(
            low, high, list(zip(places, shortened([names[i] for i in places], 8), strict=True))
        )

    @classmethod
    def of_dates(cls, low: float, high: float) -> Scale:
        """In seconds since 1970, with ticks at the starts of years, months, days or hours."""
        ends = np.array([low, max(high, low + 1)]).astype("datetime64[s]")
        for unit, steps in _CALENDAR.items():
            first, last = ends.astype(f"datetime64[{unit}]").astype(np.int64).tolist()
            if step := next((n for n in steps if last - first <= _MOST_TICKS * n), 0):
                break
        origin = 1970 * (unit == "Y")
        places = np.arange(first + 1 + -(first + 1 + origin) % step, last + 1, step)
        moments = places.astype(f"datetime64[{unit}]").astype("datetime64[s]")
        ticks = [(float(m.astype(np.int64)), _moment(str(m), unit)) for m in moments]
        return cls(low, max(high, low + 1), ticks)

    def place(self, values: np.ndarray | float) -> np.ndarray:
        """From 0 to 1."""
        return (np.asarray(values, float) - self.low) / (self.high - self.low or 1)


def reach(points: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """The part of an axis that its points need.

    It keeps a fifth at least, so that a log of several years gets ticks with a year.

    >>> reach(np.array([10, 12]), 0, 100)
    (1.0, 21.0)
    """
    first, last = float(points.min()), float(points.max())
    width = min(max((1 + 2 * _MARGIN) * (last - first), _LEAST_REACH * (high - low)), high - low)
    start = min(max((first + last - width) / 2, low), high - width)
    return start, start + width


def _moment(iso: str, unit: str) -> str:
    day, time = iso.split("T")
    year, month, number = day.rsplit("-", 2)
    name = MONTHS[int(month) - 1][:3]
    dates = {"Y": year, "M": f"{name} {year}", "D": f"{int(number)} {name}", "s": time}
    return dates.get(unit) or (dates["D"] if time == "00:00:00" else time[:5])


class Line(NamedTuple):
    """`colour` is a tone, as for a bar, or a colour of the palette. NaN in `y` leaves a gap."""

    name: str
    x: np.ndarray
    y: np.ndarray
    colour: str = "main"
    is_dashed: bool = False
    margins: np.ndarray | None = None  # on either side of `y`, drawn as a band


def _colour(name: str) -> str:
    return name if name.startswith("#") else f"var(--{name})"


def _points(x: Scale, y: Scale, xs: np.ndarray, ys: np.ndarray) -> list[str]:
    pairs = zip(1000 * x.place(xs), 1000 - 1000 * y.place(ys), strict=True)
    return [f"{a:.0f} {b:.0f}" if math.isfinite(a + b) else "" for a, b in pairs]


def _chart(
    title: str, x: Scale, y: Scale, shapes: Content, keys: Iterable[tuple[str, str, bool]]
) -> Html:
    grid = tag(
        "path.grid", d="".join(f"M0 {1000 - 1000 * y.place(at):.0f}H1000" for at, _ in y.ticks)
    )
    drawing = tag("svg", grid, shapes, viewBox="0 0 1000 1000", preserveAspectRatio="none")
    levels = (
        tag("span.y", words, style=f"bottom:{percent_of(y.place(at).item())}")
        for at, words in y.ticks
    )
    marks = (
        tag("span.x", words, style=f"left:{percent_of(x.place(at).item())}")
        for at, words in x.ticks
    )
    legend = (
        tag(
            "li",
            tag("i" + ".dashed" * is_dashed, style=f"color:{_colour(colour)}"),
            tag("bdi", name),
        )
        for name, colour, is_dashed in keys
    )
    plot = tag("div.plot", levels, marks, drawing, role="img", aria_label=title)
    return tag("figure", tag("figcaption", title), plot, tag("ul.legend", legend))


def series(
    title: str,
    lines: Sequence[Line],
    x: Scale,
    y: Scale | None = None,
    shaded: tuple[float, float] | None = None,
) -> Html:
    """Lines with a dot at each point, by default of shares. `shaded` is a range of x to stress."""
    y = y or Scale.of_shares(max(float(np.nanmax(line.y, initial=0)) for line in lines))
    shapes = []
    if shaded is not None:
        left, right = (1000 * x.place(np.array(shaded))).clip(0, 1000)
        width = f"{max(right - left, 4):.0f}"
        shapes.append(tag("rect.shaded", x=f"{left:.0f}", width=width, y=0, height=1000))
    for line in lines[::-1]:
        style, points = f"color:{_colour(line.colour)}", _points(x, y, line.x, line.y)
        if line.margins is not None:
            edges = np.concatenate([line.y + line.margins, (line.y - line.margins)[::-1]])
            band = _points(x, y, np.concatenate([line.x, line.x[::-1]]), edges.clip(y.low, y.high))
            shapes.append(tag("polygon.band", points=" ".join(band), style=style))
        moves = zip(["", *points], points, strict=False)
        course = "".join(f"{'L' if last else 'M'}{point}" for last, point in moves if point)
        shapes.append(tag("path" + ".dashed" * line.is_dashed, d=course, style=style))
        if not line.is_dashed or "L" not in course:
            dots = "".join(f"M{point}h0" for point in points if point)
            shapes.append(tag("path.dots", d=dots, style=style))
    keys = [(line.name, line.colour, line.is_dashed) for line in lines if line.name]
    return _chart(title, x, y, shapes, keys)


def states_over_time(
    title: str,
    names: Sequence[str],
    colours: Sequence[str],
    counts: np.ndarray,
    x: Scale,
    total: float = 0,
) -> Html:
    """The share of each state in each period. `counts` is states × equal periods of `x`.

    The shares are of the `total`, and by default of each period's own.
    """
    y, edges = Scale.of_shares(), np.linspace(x.low, x.high, counts.shape[1] + 1)
    tops = counts.cumsum(axis=0) / (total or np.where(counts.any(axis=0), counts.sum(axis=0), 1))
    corners = np.repeat(edges, 2)
    layers = [
        tag("polygon", points=" ".join(_points(x, y, corners, np.pad(top.repeat(2), 1))), fill=fill)
        for top, fill in zip(tops, colours, strict=True)
    ]
    keys = [
        (name, colour, False) for name, colour in zip(shortened(names, 80), colours, strict=True)
    ]
    return tag("div.layers", _chart(title, x, y, layers[::-1], keys[::-1]))


def picture(title: str, ax: Axes) -> Html:
    """A Matplotlib drawing as an image, so that nothing in it can touch the page.

    It shrinks only as far as its text stays readable, and then scrolls.
    """
    width = round(96 * ax.figure.bbox.width / ax.figure.dpi)
    source = f"data:image/svg+xml;base64,{base64.b64encode(to_svg(ax)).decode()}"
    image = tag("img", alt=title, src=source, width=width, style=f"--least:{0.85 * width:.0f}px")
    return tag("figure", tag("figcaption", title), tag("div.picture", image, tabindex=0))
