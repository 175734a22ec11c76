"""One look for every plot."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from matplotlib import pyplot, rc_context
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from seqmine.data import Label, Sequences
from seqmine.data.labels import main_states
from seqmine.data.shortening import in_order, shortened
from seqmine.errors import unknown
from seqmine.io.layouts.wide import GAP
from seqmine.runtime.files import PathLike, replacing
lazy from seqmine.plotting.figures import FallbackFigure, add_fallback_fonts

# Okabe and Ito's colours, then four of Paul Tol's: both sets suit colour-blind readers.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"),
    *("#332288", "#882255", "#999933", "#44AA99"),
)
GREY = "#BBBBBB"
_GAP_COLOUR = "#E4E4E4"  # between the grey of rare states and the white of no event


def colours(n: int) -> list[str]:
    """Colours for `n` things in order of importance. Those beyond the palette are grey."""
    return [*PALETTE[:n], *[GREY] * (n - len(PALETTE))]


def state_colours(data: Sequences) -> dict[str, str]:
    """The colours of the commonest states, which are the same for every subset of one data set.

    Parameters
    ----------
    data : Sequences
        A data set, or what was filtered, split or taken from one.

    Returns
    -------
    dict
        A colour by the state's text. A gap is pale and comes last, and any other state is `GREY`.

    Examples
    --------
    >>> data = Sequences.from_lists(["aab", "bb"])
    >>> state_colours(data.take([1]))["b"] == state_colours(data)["b"]
    True
    """
    names = main_states(data.codes, data.alphabet.labels, data.origin.main_states)
    found = {name: c for name, c in zip(names, PALETTE, strict=True) if name not in ("", GAP)}
    return found | ({GAP: _GAP_COLOUR} if GAP in data.alphabet.texts else {})


def new_figure(size: tuple[float, float]) -> Figure:
    return pyplot.figure(figsize=size, layout="constrained", FigureClass=FallbackFigure)


def axes(ax: Axes | None = None, size: tuple[float, float] = (7.5, 4.5)) -> Axes:
    """The given axes, or those of a new figure of this size in inches."""
    if ax is None:
        ax = new_figure(size).subplots()
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(words: str) -> str:
    """For Matplotlib, which reads the text between two dollar signs as mathematics."""
    return in_order(words).replace("$", r"\$")


def captions(labels: Iterable[Label], width: int = 28, lines: int = 1) -> list[str]:
    """Users' labels for Matplotlib: wrapped, cut so that they stay distinct, and kept as text."""
    return list(map(literal, shortened(labels, width, lines)))


def captions_by_label(labels: Iterable[Label], width: int = 28, lines: int = 1) -> dict[Label, str]:
    """The same, for labels that recur within a plot."""
    distinct = list(dict.fromkeys(labels))
    return dict(zip(distinct, captions(distinct, width, lines), strict=True))


def caption(label: Label, width: int = 28, lines: int = 1) -> str:
    """The same for a label that stands alone."""
    return captions([label], width, lines)[0]


def legend(ax: Axes, handles: Sequence[Any], labels: Sequence[Label], width: int = 28) -> None:
    """A legend to the right of the axes."""
    names = captions(labels, width, lines=2)
    ax.legend(handles, names, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=9)


def save(ax: Axes, path: PathLike) -> None:
    """Write the figure that holds `ax`, and close it.

    Parameters
    ----------
    ax : Axes
        What a plot returned.
    path : path
        Its ending gives the format, such as `.png`, `.svg` or `.pdf`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     save(axes(), Path(folder, "empty.svg"))
    """
    with _finished(ax) as figure:
        ending = Path(path).suffix[1:].lower()
        if ending not in figure.canvas.get_supported_filetypes():
            raise unknown("picture format", ending, ("png", "svg", "pdf"), where=str(path))
        with replacing(path) as scratch:
            figure.savefig(scratch, dpi=130)


def to_svg(ax: Axes) -> bytes:
    """The figure that holds `ax`, which is then closed. The viewer's fonts draw its text."""
    buffer = io.BytesIO()
    settings = rc_context({"svg.fonttype": "none", "svg.hashsalt": "seqmine"})
    with _finished(ax) as figure, settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()


@contextmanager
def _finished(ax: Axes) -> Iterator[Figure]:
    """The figure, with installed fonts to fall back on for scripts that the first one lacks."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    add_fallback_fonts(figure)  # The figure may be the user's own.
    try:
        yield figure
    finally:
        pyplot.close(figure)
