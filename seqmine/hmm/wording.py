"""Hidden states in plain words: by what each makes likelier, and without figures."""

from collections import Counter

import numpy as np

from seqmine.data.labels import listed, quoted
from seqmine.hmm import tables
from seqmine.hmm.decoding import Decoder

_NAMED = 2  # steps per hidden state
_DESCRIBED = 4  # hidden states


def _is_about_targets(model: Decoder, hidden: int, cells: np.ndarray) -> bool:
    """Whether these cells' targets are raised overall: by at least half of the cell's excess."""
    if not model.is_chain:
        return True
    layout, values = model.cells.layout, model.cells.probabilities
    is_move = layout.is_listed & (layout.source < layout.n_states)
    is_move &= layout.source != layout.target
    excess = model.cells.visits[layout.source] * (values[:, hidden] - values.mean(axis=1))
    overall = np.bincount(layout.target, excess * is_move)[layout.target[cells]]
    return bool(np.all(is_move[cells] & (overall >= excess[cells] / 2)))


def _target(model: Decoder, cell: int) -> str:
    return quoted(model.alphabet.texts[model.cells.layout.target[cell]])


def _step(model: Decoder, cell: int) -> str:
    layout, target = model.cells.layout, _target(model, cell)
    if not model.is_chain:
        return target
    if (source := layout.source[cell]) == layout.n_states:
        return f"starting with {target}"
    if source == layout.target[cell]:
        return f"staying in {target}"
    return f"going from {quoted(model.alphabet.texts[source])} to {target}"


def favoured(model: Decoder) -> list[str]:
    """Per hidden state, what can follow "favours", as briefly as keeps them all apart."""
    typical, foremost = tables.typical(model, _NAMED), tables.typical(model, 1)
    words = [
        listed(dict.fromkeys(_target(model, cell) for cell in cells))
        if _is_about_targets(model, hidden, cells)
        else _step(model, foremost[hidden][0])
        for hidden, cells in enumerate(typical)
    ]
    if len(set(words)) < len(words):
        words = [listed(_step(model, cell) for cell in cells) for cells in typical]
    counts = Counter(words)
    return [
        f"{word} ({model.part} {hidden})" if counts[word] > 1 else word
        for hidden, word in enumerate(words)
    ]


def clause(model: Decoder, favours: str) -> str:
    """What can follow "when"."""
    being = "of a kind" if model.kind == "mixture" else "in a phase"
    return f"the sequence is {being} that favours {favours}"


def description(model: Decoder) -> str:
    """What the model supposes. It reads as true of a rejected model too."""
    parts = "kinds of sequence" if model.kind == "mixture" else "phases"
    first, *others = favoured(model)[:_DESCRIBED]
    if not others:
        return f"it favours {first} throughout"
    each = ", another ".join([first, *others]) + (", …" if model.n_hidden > _DESCRIBED else "")
    return f"it supposes {model.n_hidden} {parts}: one favours {each}"
