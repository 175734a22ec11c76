"""A model as tables, with hidden states named after what they emit."""

import numpy as np
import polars as pl

from seqmine.data import Alphabet
from seqmine.data.wording import percent
from seqmine.hmm.decoding import Decoder

_NAMED, _LISTED = 2, 3
_MINOR = 0.2  # A cell with less than this share of the best one's distinction is left out.


def distinction(model: Decoder) -> np.ndarray:
    """Cells × hidden states: how far each stands out from the other hidden states' mean.

    It is the cell's term in the divergence from the mean of all, weighted by its source's visits.
    """
    cells = model.cells
    values, layout = cells.probabilities, cells.layout
    weights = cells.visits[layout.source, None] * layout.is_listed[:, None] * values
    if model.n_hidden == 1:
        return weights
    mean = values.mean(axis=1, keepdims=True)
    return weights * np.log(np.divide(values, mean, out=np.ones_like(values), where=weights > 0))


def highest(scores: np.ndarray, top: int) -> np.ndarray:
    """The places of the highest scores, highest first, and of equals the earliest."""
    bar = np.sort(scores)[-min(top, len(scores))]
    above, equal = np.flatnonzero(scores > bar), np.flatnonzero(scores == bar)
    return np.append(above[np.argsort(-scores[above], kind="stable")], equal)[:top]


def typical(model: Decoder, top: int) -> list[np.ndarray]:
    """Per hidden state, the cells that set it apart, likeliest first, or else its likeliest."""
    chosen = []
    for scores, values in zip(distinction(model).T, model.cells.probabilities.T, strict=True):
        best = highest(scores, top)
        best = best[scores[best] > max(_MINOR * scores[best[0]], 0)]
        if not len(best):
            best = (values * model.cells.layout.is_listed).argmax()[None]
        chosen.append(best[np.argsort(-values[best], kind="stable")])
    return chosen


def cell_name(model: Decoder, cell: int) -> str:
    """Such as "cart" in a plain HMM, and "cart → help" or "first home" in a chain."""
    layout, texts = model.cells.layout, model.alphabet.texts
    source, target = layout.source[cell], texts[layout.target[cell]]
    if not model.is_chain:
        return target
    return f"first {target}" if source == len(texts) else f"{texts[source]} → {target}"


def names(model: Decoder) -> tuple[str, ...]:
    return tuple(
        f"{hidden}: {', '.join(cell_name(model, cell) for cell in cells)}"
        for hidden, cells in enumerate(typical(model, _NAMED))
    )


def typical_emissions(model: Decoder) -> pl.DataFrame:
    """A row for each thing that a `hidden` state typically `emits`, with its `chance` in words."""
    rows = [
        (hidden, cell_name(model, cell), percent(model.cells.probabilities[cell, hidden]))
        for hidden, cells in enumerate(typical(model, _LISTED))
        for cell in cells
    ]
    return pl.DataFrame(rows, ["hidden", "emits", "chance"], orient="row")


def emits(model: Decoder) -> list[str]:
    """Per hidden state, its typical emissions with their probabilities."""
    words = pl.format("{} {}", "emits", "chance").str.join(", ")
    by_hidden = typical_emissions(model).group_by("hidden", maintain_order=True)
    return by_hidden.agg(words=words)["words"].to_list()


def overview(model: Decoder) -> pl.DataFrame:
    shares = [None] * model.n_hidden if model.report is None else model.report.shares
    return pl.DataFrame(
        {
            "hidden": np.arange(model.n_hidden),
            "name": model.names,
            "share": pl.Series(shares, dtype=pl.Float64),
            "start": model.start,
            "stay": model.transition.diagonal(),
            "emits": emits(model),
        }
    )


def transitions(model: Decoder) -> pl.DataFrame:
    (source, target), named = np.nonzero(model.transition), Alphabet(model.names)
    probability = pl.Series("probability", model.transition[source, target])
    return pl.DataFrame(
        [named.column("source", source), named.column("target", target), probability]
    )


def emissions(model: Decoder) -> pl.DataFrame:
    layout, values = model.cells.layout, model.cells.probabilities.T
    hidden, cell = np.nonzero(values)
    source = layout.source[cell] if model.is_chain else np.full(len(cell), layout.n_states)
    order = np.lexsort((-values[hidden, cell], source, hidden))
    labels = pl.Series([*model.alphabet.texts, None], dtype=pl.String)
    return pl.DataFrame(
        {
            "hidden": hidden,
            "name": Alphabet(model.names).column("name", hidden),
            "after": labels.gather(source),
            "state": labels.gather(layout.target[cell]),
            "probability": values[hidden, cell],
        }
    )[order]
