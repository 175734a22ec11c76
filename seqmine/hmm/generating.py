"""Draw sequences from a model, and predict what comes next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from seqmine.data import Sequences
from seqmine.data.counting import offsets_of, starts_of_runs
from seqmine.data.lists import from_event_codes
from seqmine.errors import InputError, whole_number
from seqmine.hmm._kernels import sample_batch

if TYPE_CHECKING:
    from seqmine.hmm.base import Model

_BLOCK_CELLS = 2**22


def _running_sums(rows: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.cumulative_sum(rows, axis=1, include_initial=True))


def simulate(
    model: Model, n_sequences: int, length: Any, seed: int
) -> tuple[Sequences, np.ndarray]:
    n, lengths = whole_number("n_sequences", n_sequences, 1), np.asarray(length)
    fits = lengths.shape in ((), (n,)) and lengths.dtype.kind in "iu"
    if not (fits and lengths.min() >= 0 and lengths.any()):
        raise InputError(f"length must be a whole number above 0, or a list of {n} lengths.")
    offsets, layout = offsets_of(np.broadcast_to(lengths, n)), model.cells.layout
    uniform = np.random.default_rng(whole_number("seed", seed)).random((offsets[-1], 3))
    path, codes = np.empty(offsets[-1], np.int64), np.empty(offsets[-1], np.int32)
    sums = _running_sums(model.hidden), _running_sums(model.cells.probabilities.T)
    sample_batch(
        *sums, layout.offsets, layout.target, layout.n_states, offsets, uniform, path, codes
    )
    return from_event_codes(codes, offsets, model.states), path


def _last_sources(model: Model, data: Sequences) -> np.ndarray:
    """Per sequence, the row that emits its next event, or -1 if a missing event hides that."""
    if not model.is_chain:
        return np.zeros(len(data), np.int32)
    sources, begun = np.full(len(data), len(model.states)), data.lengths > 0
    last = data.codes[data.offsets[1:][begun] - 1]
    sources[begun] = model.alphabet.encode(data.alphabet.labels)[last]
    return sources


def _candidates(model: Model, source: int, top: int) -> tuple[np.ndarray, np.ndarray]:
    """A row's listed targets and `top` of the others, with their probabilities by hidden state."""
    layout = model.cells.layout
    cells = np.arange(layout.offsets[source], layout.offsets[source + 1])
    targets = layout.target[cells]
    if not layout.is_listed[cells[-1]]:
        others = np.setdiff1d(np.arange(min(len(cells) + top, layout.n_states)), targets)[:top]
        targets = np.concatenate([targets[:-1], others])
        cells = np.concatenate([cells[:-1], np.full(len(others), cells[-1])])
    return targets, model.cells.probabilities[cells] / layout.widths[cells, None]


def _likeliest(
    model: Model, shares: np.ndarray, sources: np.ndarray, top: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Sequences, states and probabilities, for the sequences that end in one source at a time."""
    order = np.argsort(sources, kind="stable")
    for alike in np.split(order, np.flatnonzero(starts_of_runs(sources[order]))[1:]):
        if sources[alike[0]] < 0:
            continue
        targets, values = _candidates(model, sources[alike[0]], top)
        n, size = min(top, len(targets)), max(_BLOCK_CELLS // len(targets), 1)
        for block in np.split(alike, range(size, len(alike), size)):
            mixed = shares[block] @ values.T
            best = np.argpartition(-mixed, n - 1, axis=1)[:, :n]
            yield block.repeat(n), targets[best].ravel(), np.take_along_axis(mixed, best, 1).ravel()


def predict_next(model: Model, data: Sequences, top: int) -> pl.DataFrame:
    found = _likeliest(model, model.next_hidden(data), _last_sources(model, data), top)
    nothing = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    sequence, state, probability = map(np.concatenate, zip(nothing, *found, strict=True))
    order = np.lexsort((state, -probability, sequence))
    order = order[probability[order] > 0]
    return pl.DataFrame(
        [
            data.id_column.gather(sequence[order]).alias("sequence"),
            model.alphabet.column("state", state[order]),
            pl.Series("probability", probability[order]),
        ]
    )
