"""Draw boxes in layers, joined by labelled arrows that go around them."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import to_rgb
lazy from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
lazy from matplotlib.path import Path
lazy from scipy.optimize import isotonic_regression

from seqmine.data.shortening import breadth
from seqmine.plotting.layers import Layout, lay_out
from seqmine.plotting.style import PALETTE, axes, literal

# Lengths are in inches.
_LINE, _PADDING, _SPACE, _LABEL_ROW, _SLOPE, _HEAD = 0.145, 0.07, 0.2, 0.26, 0.2, 0.09
_TITLE_SIZE, _TEXT_SIZE = 9, 8  # points
_DOWN, _UP, _STRESSED = PALETTE[0], "#7A5FA8", PALETTE[5]
_TONES = {"ink": "#333333", "faint": "#666666", "good": "#00704F", "bad": "#B23A00"}
_PORT = 0.16  # the side of a box grows by this for each arrow, once it is full


class Box(NamedTuple):
    title: str
    lines: list[tuple[str, str]]  # text and tone: "ink", "faint", "good" or "bad"
    shade: float  # from 0 to 1


class Arrow(NamedTuple):
    source: int
    target: int
    weight: float
    label: str
    stressed: bool


class Chart(NamedTuple):
    """Where boxes and arrows lie, in inches, with y downward from 0 to `bottom`."""

    frames: np.ndarray  # per box: the x and y of its middle, its width and its height
    courses: list[np.ndarray]  # per arrow, the points that it passes
    labels: list[tuple[float, float]]  # per arrow, where its label lies
    strengths: list[float]  # per arrow, from 0 to 1
    left: float
    right: float
    bottom: float
    leads_back: bool  # whether an arrow that is not stressed points up

    @classmethod
    def of(cls, boxes: Sequence[Box], arrows: Sequence[Arrow]) -> Chart:
        """Earlier arrows are the first to point down."""
        ends = np.array([arrow[:2] for arrow in arrows], int)
        degrees = np.bincount(ends.ravel(), minlength=len(boxes))
        widths = np.maximum([_box_width(box) for box in boxes], _PORT * degrees)
        heights = np.array(
            [_LINE * (box.title.count("\n") + 1 + len(box.lines)) + 2 * _PADDING for box in boxes]
        )
        labels = [_text_width(arrow.label, _TEXT_SIZE) + 0.14 for arrow in arrows]
        layout = lay_out((widths + _SPACE).tolist(), [arrow[:3] for arrow in arrows], labels)
        y, depths = _rows(layout, heights)
        x, n = layout.x, len(boxes)
        heaviest = max((arrow.weight for arrow in arrows), default=1)
        return cls(
            np.column_stack([x[:n], y[:n], widths, heights]),
            _courses(layout, y, depths, widths, heights),
            [(x[route[1]], y[route[1]]) for route in layout.routes],
            [(arrow.weight / heaviest) ** 0.5 for arrow in arrows],
            min((x[:n] - widths / 2).min(), x.min() - 0.3) - 0.1,
            max((x[:n] + widths / 2).max(), x.max() + 0.3) + 0.1,
            (y + depths / 2).max() + 0.2,
            any(y[arrow.target] < y[arrow.source] and not arrow.stressed for arrow in arrows),
        )

    def explained(self, note: str) -> str:
        return note + " Violet arrows lead back up." * self.leads_back


def draw_flowchart(
    boxes: Sequence[Box], arrows: Sequence[Arrow], note: str, ax: Axes | None = None
) -> Axes:
    """Stressed arrows are orange.

    A new figure gets the size that the chart needs. On given axes, the chart is scaled to fit.
    """
    chart = Chart.of(boxes, arrows)
    spare = max(5 - (chart.right - chart.left), 0) / 2
    left, right, floor = chart.left - spare, chart.right + spare, chart.bottom
    lines = textwrap.wrap(chart.explained(note), int(15 * (right - left)))
    size = right - left, floor + _LINE * len(lines) + 0.2
    scale = 1.0 if ax is None else float(np.divide(ax.bbox.size, size).min() / ax.figure.dpi)
    ax = axes(ax, size)
    ax.set(xlim=(left, right), ylim=(size[1] - 0.1, -0.1), aspect="equal")
    ax.set_axis_off()
    for drawn in zip(arrows, chart.courses, chart.labels, chart.strengths, strict=True):
        _draw_arrow(ax, *drawn, scale)
    for box, frame in zip(boxes, chart.frames.tolist(), strict=True):
        _draw_box(ax, box, frame, scale)
    ax.text(left + 0.1, floor, "\n".join(lines), va="top", size=_TEXT_SIZE * scale, c="#555555")
    return ax


def _text_width(words: str, size: float, bold: bool = False) -> float:
    """An estimate that needs no font."""
    return breadth(words) * size / 72 * (0.7 if bold else 0.6)


def _box_width(box: Box) -> float:
    lines = (_text_width(words, _TEXT_SIZE) for words, _ in box.lines)
    return max([_text_width(box.title, _TITLE_SIZE, bold=True), *lines]) + 2 * _PADDING


def _rows(layout: Layout, heights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per point, the middle and the height of its layer. Edges that run far sideways get room."""
    depths = np.full(layout.layers.max() + 1, _LABEL_ROW)
    np.maximum.at(depths, layout.layers[: len(heights)], heights)
    gaps = np.full(len(depths), _SLOPE)
    for a, b in (pair for route in layout.routes for pair in pairwise(route)):
        layer = min(layout.layers[a], layout.layers[b])
        gaps[layer] = max(gaps[layer], min(0.13 * abs(layout.x[a] - layout.x[b]), 5 * _SLOPE))
    middles = np.cumsum(depths + gaps) - gaps - depths / 2
    return middles[layout.layers], depths[layout.layers]


def _courses(
    layout: Layout, y: np.ndarray, depths: np.ndarray, widths: np.ndarray, heights: np.ndarray
) -> list[np.ndarray]:
    """Per edge, where it enters and leaves each layer. Edges spread out along a box's side."""
    sides = defaultdict(list)
    for route in layout.routes:
        for node, bend in (route[:2], route[:-3:-1]):
            sides[node, y[bend] > y[node]].append(bend)
    ports: dict[tuple[int, int], float] = {}
    for (node, _), bends in sides.items():
        bends.sort(key=layout.x.__getitem__)
        steps = np.arange(len(bends)) * min(0.2, 0.8 * widths[node] / len(bends))
        left, right = layout.x[node] + np.array([-0.4, 0.4]) * widths[node]
        nearest = isotonic_regression(layout.x[bends] - steps).x.clip(left, right - steps[-1])
        ports |= {(node, bend): x for bend, x in zip(bends, nearest + steps, strict=True)}
    courses = []
    for source, *bends, target in layout.routes:
        way = np.sign(y[target] - y[source]) / 2
        points = [(ports[source, bends[0]], y[source] + way * h[source]) for h in (heights, depths)]
        points += [(layout.x[b], y[b] + side * depths[b]) for b in bends for side in (-way, way)]
        ends = max(depths[target], heights[target] + 2 * _HEAD), heights[target]
        points += [(ports[target, bends[-1]], y[target] - way * end) for end in ends]
        courses.append(np.array(points))
    return courses


def arrow_shape(course: np.ndarray, strength: float) -> tuple[np.ndarray, np.ndarray]:
    """The start and the control points of its cubic Bézier curves, and the corners of its head."""
    tip, way = course[-1], np.sign(course[-1, 1] - course[0, 1])
    base, wing = tip - [0, way * _HEAD], np.array([0.035 + 0.045 * strength, 0])
    vertices = [course[0]]
    for start, end in pairwise([*course[:-1], base]):
        middle = (start[1] + end[1]) / 2
        vertices += [(start[0], middle), (end[0], middle), end]
    return np.array(vertices), np.array([tip, base - wing, base + wing])


def _draw_arrow(
    ax: Axes,
    arrow: Arrow,
    course: np.ndarray,
    at: tuple[float, float],
    strength: float,
    scale: float,
) -> None:
    hue = _STRESSED if arrow.stressed else _DOWN if course[-1, 1] > course[0, 1] else _UP
    colour = tuple(1 - (1 - np.array(to_rgb(hue))) * (0.5 + 0.5 * strength))
    curve, head = arrow_shape(course, strength)
    path = Path(curve, [Path.MOVETO] + [Path.CURVE4] * (len(curve) - 1))
    order = 1 + strength
    ax.add_patch(
        PathPatch(path, fill=False, ec=colour, lw=(0.7 + 4.3 * strength) * scale, zorder=order)
    )
    ax.add_patch(Polygon(head, color=colour, lw=0, zorder=order))
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.8 * scale}
    ax.text(
        *at,
        arrow.label,
        ha="center",
        va="center",
        size=_TEXT_SIZE * scale,
        linespacing=1,
        bbox=backing,
    )


def _draw_box(ax: Axes, box: Box, frame: Sequence[float], scale: float) -> None:
    x, y, width, height = frame
    fill = tuple(np.array([0.98, 0.99, 1]) - box.shade**0.5 * np.array([0.22, 0.12, 0.05]))
    corner, style = (x - width / 2, y - height / 2), "round,pad=0,rounding_size=0.06"
    ax.add_patch(
        FancyBboxPatch(
            corner, width, height, style, fc=fill, ec="#55616B", lw=0.8 * scale, zorder=2.5
        )
    )
    titles = [(words, "black") for words in literal(box.title).split("\n")]
    for row, (words, colour) in enumerate(titles + [(w, _TONES[t]) for w, t in box.lines]):
        size, weight = (_TITLE_SIZE, "bold") if row < len(titles) else (_TEXT_SIZE, "normal")
        middle = corner[1] + _PADDING + (row + 0.55) * _LINE
        ax.text(
            x, middle, words, ha="center", va="center", size=size * scale, weight=weight, c=colour
        )
