"""One look for every plot."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seqmine.data import Label, text
from seqmine.errors import unknown
from seqmine.runtime.files import PathLike, replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, then four of Paul Tol's: both sets suit colour-blind readers.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"),
    *("#332288", "#882255", "#999933", "#44AA99"),
)
GREY = "#BBBBBB"


def colours(n: int) -> list[str]:
    """Colours for `n` things in order of importance. Those beyond the palette are grey."""
    return [*PALETTE[:n], *[GREY] * (n - len(PALETTE))]


def axes(ax: Axes | None = None, size: tuple[float, float] = (7.5, 4.5)) -> Axes:
    """The given axes, or those of a new figure of this size in inches."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def caption(label: Label, width: int = 28, lines: int = 1) -> str:
    """A user's label for Matplotlib: wrapped, cut to fit, and never read as mathematics."""
    words = re.sub(r"[\x00-\x1f]", " ", text(label))
    rows = textwrap.wrap(words, width) if lines > 1 else [words]
    if len(rows) > lines or (rows and len(rows[-1]) > width):
        rows = [*rows[: lines - 1], " ".join(rows[lines - 1 :])[: width - 1] + "…"]
    return "\n".join(rows).replace("$", r"\$")


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[Label], width: int = 28) -> None:
    """A legend to the right of the axes."""
    names = [caption(label, width, lines=2) for label in labels]
    ax.legend(handles, names, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)


def save(ax: Axes, path: PathLike) -> None:
    """Write the figure that holds `ax`, in the format of the file's ending, and close it."""
    from matplotlib import pyplot

    figure = ax.get_figure(root=True)
    assert figure is not None
    try:
        ending, formats = Path(path).suffix[1:].lower(), figure.canvas.get_supported_filetypes()
        if ending not in formats:
            raise unknown("picture format", ending, ("png", "svg", "pdf"), where=str(path))
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=130)
    finally:
        pyplot.close(figure)
