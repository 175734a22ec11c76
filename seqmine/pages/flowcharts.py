"""A flowchart whose boxes and figures are HTML, over arrows in SVG."""

from collections.abc import Sequence

import numpy as np

from seqmine.pages.markup import Html, tag
from seqmine.plotting.flowcharts import Arrow, Box, Chart, arrow_shape

_EMS = 9  # to an inch of the layout, whose text is 8 points


def _ems(**lengths: float) -> str:
    return ";".join(f"{name}:{_EMS * inches:.2f}em" for name, inches in lengths.items())


def flowchart(boxes: Sequence[Box], arrows: Sequence[Arrow], chart: Chart) -> Html:
    """`chart` is their layout. All of it shrinks together, to the width that there is."""
    width, height, corner = chart.right - chart.left, chart.bottom, np.array([chart.left, 0])

    def spelt(points: np.ndarray) -> list[str]:
        return [f"{x:.2f} {y:.2f}" for x, y in points - corner]

    shapes, labels = [], []
    for arrow, course, (x, y), strength in zip(
        arrows, chart.courses, chart.labels, chart.strengths, strict=True
    ):
        curve, head = map(spelt, arrow_shape(course, strength))
        tone = "bad" if arrow.stressed else "main" if course[-1, 1] > course[0, 1] else "back"
        line = tag(
            "path",
            d=f"M{curve[0]}C{' '.join(curve[1:])}",
            stroke_width=f"{0.012 + 0.06 * strength:.3f}",
        )
        style = f"color:var(--{tone});opacity:{0.55 + 0.45 * strength:.2f}"
        shapes.append(tag("g", line, tag("polygon", points=" ".join(head)), style=style))
        labels.append(tag("span.figure", arrow.label, style=_ems(left=x - chart.left, top=y)))
    for box, (x, y, across, down) in zip(boxes, chart.frames, strict=True):
        lines = [tag("b", box.title, dir="auto"), *(tag(f"span.{t}", w) for w, t in box.lines)]
        place = _ems(left=x - chart.left, top=y, width=across, height=down)
        labels.append(tag("div.box", lines, style=f"{place};--shade:{25 * box.shade**0.5:.0f}%"))
    drawing = tag("svg", shapes, viewBox=f"0 0 {width:.2f} {height:.2f}", aria_hidden="true")
    size = f"--across:{_EMS * width:.1f};--down:{_EMS * height:.1f}"
    return tag("div.flow", tag("div", drawing, labels, style=size))
