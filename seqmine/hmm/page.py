"""A model's hidden states on the card of its hypothesis."""

import numpy as np

from seqmine import pages
from seqmine.data.wording import percent
from seqmine.hmm import tables
from seqmine.hmm.decoding import Decoder

_MOST_HIDDEN, _MOST_CELLS = 6, 4


def parts(model: Decoder) -> pages.Content:
    """The commonest hidden states, each with the emissions that set it apart."""
    is_mixture = model.kind == "mixture"
    noun = "kind" if is_mixture else "phase"
    shares = model.start if model.report is None else model.report.shares
    shown = tables.highest(shares, _MOST_HIDDEN).tolist()
    values, typical = model.cells.probabilities, tables.typical(model, _MOST_CELLS)
    others = (values.sum(axis=1, keepdims=True) - values) / max(model.n_hidden - 1, 1)
    words = f"The model's chances of the states that set each {noun} apart."
    if model.is_chain:
        words += " For a → b, it is the chance that b comes next after a."
    found: list[pages.Content] = [pages.note(words)]
    for number, hidden in enumerate(shown, 1):
        title = f"{noun.capitalize()} {number} of {model.n_hidden}"
        if model.report is not None:
            title += f", with {percent(shares[hidden])} of the events"
        if not is_mixture:
            title += f". It goes on after {percent(model.transition[hidden, hidden])} of its steps"
        rows = [
            (_states(model, cell), values[cell, hidden], others[cell, hidden])
            for cell in typical[hidden]
        ]
        found.append(pages.profile(title, rows, "in the other" + "s" * (model.n_hidden > 2)))
    return found


def _states(model: Decoder, cell: np.intp) -> list[str]:
    layout, texts = model.cells.layout, [*model.alphabet.texts, "(start)"]
    return [texts[layout.source[cell]]] * model.is_chain + [texts[layout.target[cell]]]
