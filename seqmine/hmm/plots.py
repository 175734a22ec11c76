"""Pictures of a model: its hidden graph, its emissions, and decoded sequences."""

from __future__ import annotations

import numpy as np
lazy from matplotlib.axes import Axes

from seqmine.data import Sequences
from seqmine.data.counting import offsets_of
from seqmine.errors import InputError, whole_number
from seqmine.hmm import tables
from seqmine.hmm.decoding import Decoder
from seqmine.plotting import PALETTE, draw_graph, draw_heatmap, draw_strips

_MOST_NODES = 12
_MOST_ARROWS = 30
_FAINTEST_ARROW = 0.005
_MOST_ROWS, _MOST_COLUMNS = 30, 24
_MOST_STEPS = 500


def _commonest(model: Decoder, most: int) -> np.ndarray:
    shares = model.start if model.report is None else model.report.shares
    return np.sort(tables.highest(shares, most))


def _title(model: Decoder, n_shown: int) -> str:
    return model.heading if n_shown == model.n_hidden else f"{n_shown} of {model.heading}"


def plot_graph(model: Decoder, ax: Axes | None) -> Axes:
    shown = _commonest(model, _MOST_NODES)
    moves = model.transition[np.ix_(shown, shown)]
    edges = [(int(a), int(b), float(moves[a, b])) for a, b in np.argwhere(moves >= _FAINTEST_ARROW)]
    arrows = sorted((edge for edge in edges if edge[0] != edge[1]), key=lambda edge: -edge[2])
    loops = [edge for edge in edges if edge[0] == edge[1]]
    ax = draw_graph([model.names[k] for k in shown], loops + arrows[:_MOST_ARROWS], ax=ax)
    ax.set_title(f"Moves between {_title(model, len(shown))}")
    return ax


def plot_emissions(model: Decoder, ax: Axes | None) -> Axes:
    shown, listed = _commonest(model, _MOST_ROWS), np.flatnonzero(model.cells.layout.is_listed)
    scores = tables.distinction(model)[np.ix_(listed, shown)]
    # Hidden states take turns to choose their most telling cells.
    turns = np.column_stack([tables.highest(own, _MOST_COLUMNS) for own in scores.T]).ravel()
    chosen = np.array(list(dict.fromkeys(turns.tolist()))[:_MOST_COLUMNS])
    cells = listed[chosen[np.argsort(scores[chosen].argmax(axis=1), kind="stable")]]
    ax = draw_heatmap(
        model.cells.probabilities[np.ix_(cells, shown)].T,
        [model.names[k] for k in shown],
        [tables.cell_name(model, cell) for cell in cells],
        scale="probability",
        ax=ax,
    )
    which = "Emissions" if len(cells) == len(listed) else "The most telling emissions"
    ax.set_title(f"{which} of {_title(model, len(shown))}")
    return ax


def plot_decoded(model: Decoder, data: Sequences, n_sequences: int, ax: Axes | None) -> Axes:
    begun = np.flatnonzero(data.lengths)[: whole_number("n_sequences", n_sequences, 1)]
    if not len(begun):
        raise InputError("There are no events to decode.")
    some = data.take(begun)
    path = model.viterbi(some)[some.positions < _MOST_STEPS]
    offsets = offsets_of(np.minimum(some.lengths, _MOST_STEPS))
    coloured = (model.names[k] for k in _commonest(model, len(PALETTE)))
    colours = dict(zip(coloured, PALETTE, strict=False))
    ax = draw_strips(path, offsets, model.names, colours=colours, ax=ax)
    ax.set_title(f"The most probable {model.part} at each step")
    return ax
